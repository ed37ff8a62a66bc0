"""A real cluster of two worker processes, on loopback."""

import os

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import polars_densel as dn
from polars_densel import dask

STEPS = [dn.Clean(), dn.Select(threshold=0.5), dn.Discretize(), dn.MCA(n_components=3)]


@pytest.fixture(scope="module")
def client():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POLARS_MAX_THREADS", "1")
        cluster = LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        )
        with cluster, Client(cluster) as client:
            yield client


@pytest.fixture(scope="module")
def frame():
    """Sorted by class, and with a level that only the last rows have."""
    random = np.random.default_rng(0)
    y = np.sort(random.integers(3, size=60_000))
    colour = np.where(random.random(len(y)) < 0.2 + 0.3 * y, "red", "blue")
    colour[-50:] = "gold"
    columns = {
        "row": range(len(y)),
        "smooth": random.normal(y),
        "skewed": random.lognormal(2 * y, 2),
        "count": pl.Series(random.poisson(3 + 2 * y)).cast(pl.String),
        "noise": random.normal(size=len(y)),
        "colour": pl.Series(colour, dtype=pl.Categorical),
        "y": y,
    }
    return pl.DataFrame(columns)


@pytest.fixture(scope="module")
def paths(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    parts = [frame.clear(), *frame.iter_slices(11_000)]
    for number, part in enumerate(parts):
        part.write_parquet(folder / f"{number}.parquet")
    return sorted(folder.iterdir())


@pytest.mark.parametrize("steps", [STEPS, [dn.Clean(), dn.Select(k=3)]], ids=["chain", "k"])
def test_the_recipe_is_the_same_as_in_memory(client, frame, paths, steps):
    assert dask.fit(client, paths, *steps, target="y") == frame.densel.fit(*steps, target="y")


def test_lazy_frames_and_hive_folders(client, frame, tmp_path):
    steps, rows = STEPS[2:], frame.select("smooth", "colour", "y")
    for (label,), part in rows.partition_by("y", as_dict=True, include_key=False).items():
        part.write_parquet(tmp_path / f"y={label}" / "0.parquet", mkdir=True)
    expected = rows.densel.fit(*steps, target="y")
    assert dask.fit(client, tmp_path, *steps, target="y") == expected
    frames = [part.lazy() for part in rows.iter_slices(25_000)]
    assert dask.fit(client, frames, *steps, target="y") == expected


def test_apply_writes_every_file_and_overwrites_none(client, frame, paths, tmp_path):
    recipe = frame.densel.fit(*STEPS, target="y")
    written = dask.apply(client, paths, recipe, tmp_path / "out")
    assert written == sorted((tmp_path / "out").iterdir())
    assert_frame_equal(pl.read_parquet(written), frame.densel.apply(recipe))
    with pytest.raises(dn.OptionError, match="already holds"):
        dask.apply(client, paths, recipe, tmp_path / "out")


@pytest.mark.parametrize("damage", ["absent", "cut short", "garbled", "other columns"])
def test_an_unreadable_file_is_named(client, paths, tmp_path, damage):
    bad, whole = tmp_path / "bad.parquet", paths[1].read_bytes()
    if damage == "other columns":
        pl.DataFrame({"y": [1]}).write_parquet(bad)
    elif damage != "absent":
        bad.write_bytes(whole[:500] if damage == "cut short" else bytes(9000) + whole[9000:])
    with pytest.raises(dn.DenselError, match=r"bad\.parquet"):
        dask.fit(client, [*paths, bad], *STEPS, target="y")


def test_the_published_density_is_refused(client, paths):
    with pytest.raises(dn.OptionError, match="cluster"):
        dask.fit(client, paths, dn.Select(density="r"), target="y")


def test_a_worker_that_dies_leaves_the_result_unchanged(client, frame, paths, tmp_path):
    reads = tmp_path / "reads"

    def die_at_the_second_read(rows):
        with reads.open("a") as log:
            log.write("x")
        if reads.stat().st_size == 2:
            os._exit(1)
        return rows

    frames = [pl.scan_parquet(path) for path in paths]
    frames[3] = frames[3].map_batches(die_at_the_second_read)
    assert dask.fit(client, frames, *STEPS, target="y") == frame.densel.fit(*STEPS, target="y")
    assert reads.stat().st_size > 2
