"""A real cluster of two worker processes, on loopback."""

import os
import subprocess
import sys
import threading
import time
from datetime import date

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal
from support import unwarned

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


@pytest.mark.parametrize("k", [None, 2])
def test_a_numeric_target(client, frame, paths, k):
    with unwarned():
        expected = frame.densel.fit(dn.Select(k=k), target="smooth")
        assert dask.fit(client, paths, dn.Select(k=k), target="smooth") == expected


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


def test_repeated_rows_give_the_recipe_of_one_machine(client):
    """With so few distinct rows, the sample is drawn by row number."""
    random = np.random.default_rng(1)
    y = random.integers(2, size=150_000)
    columns = {name: random.poisson(2 + y) + random.choice([0, 0.5], len(y)) for name in "abc"}
    rows = pl.DataFrame({**columns, "y": y})
    frames = [rows[:70_001].lazy(), rows.clear().lazy(), rows[70_001:].lazy()]
    step = dn.Select(k=2)
    assert dask.fit(client, frames, step, target="y") == rows.densel.fit(step, target="y")


def test_lazy_parts_may_hold_steps_and_splits(client, frame, tmp_path):
    rows = frame.select("smooth", "skewed", "count", "y").gather_every(20)
    frames = rows.lazy().densel.clean().densel.split("y", seed=0)
    whole = pl.concat(frames).collect()
    recipe = dask.fit(client, frames, dn.Discretize(), target="y")
    assert recipe == whole.densel.fit(dn.Discretize(), target="y")
    written = dask.apply(client, frames, recipe, tmp_path)
    assert_frame_equal(pl.read_parquet(written), whole.densel.apply(recipe))


AS_IS = dn.Recipe(())


def write(folder, *names):
    for number, name in enumerate(names):
        pl.DataFrame({"x": [2 * number, 2 * number + 1]}).write_parquet(folder / name, mkdir=True)


def copied(client, parts, folder, recipe=AS_IS):
    """Polars refuses to read the files together unless they have one schema."""
    return pl.read_parquet(dask.apply(client, parts, recipe, folder), glob=False)


LAYOUTS = {
    "folders named like files": ["a.parquet/0.parquet", "a.parquet/b.parquet/0.parquet"],
    "order": ["a/0.parquet", "a-b/0.parquet", "a.parquet", "B.parquet", "10.parquet", "9.parquet"],
    "another extension": ["0.parq", "deep/1.parq"],
    "no extension": ["000000_0", "000001_0"],
    "hidden names": ["_0.parquet", ".more/1.parquet", "2.parquet"],
    "wildcards in names": ["[0].parquet", "0.parquet"],
    "a key that ends as text": ["k=01/0.parquet", "k=02/0.parquet", "k=x/0.parquet"],
    "a key that ends as a float": ["k=1/0.parquet", "k=1/1.parquet", "k=2.5/0.parquet"],
    "null and escaped": ["k=__HIVE_DEFAULT_PARTITION__/0.parquet", "k=a%2Fb%20%C3%A9/0.parquet"],
    "dates and truth": ["d=2024-02-29/b=true/0.parquet", "d=2024-03-01/b=false/0.parquet"],
    "a key that is stored too": ["x=5/0.parquet", "x=6/0.parquet"],
    "a key below a plain folder": ["a/k=1/0.parquet", "b/k=2/j=3.parquet"],
    "a key that the first file lacks": ["0.parquet", "k=1/0.parquet"],
}


@pytest.mark.parametrize("names", LAYOUTS.values(), ids=LAYOUTS)
def test_a_folder_is_read_as_polars_reads_it(client, tmp_path, names):
    folder = tmp_path / "x=9" / "k=9" / "in"
    write(folder, *names)
    (folder / "_SUCCESS").touch()
    assert_frame_equal(copied(client, folder, tmp_path / "out"), pl.scan_parquet(folder).collect())


def test_a_stray_file_does_not_change_the_order(client, tmp_path):
    write(tmp_path / "in", *LAYOUTS["order"])
    expected = pl.read_parquet(tmp_path / "in")
    (tmp_path / "in/notes.txt").write_text("not data")
    assert_frame_equal(copied(client, tmp_path / "in", tmp_path / "out"), expected)


@pytest.mark.parametrize(
    "parts",
    [
        "in",
        ["in/"],
        "in/k=1",
        "in/k=1/..",
        "in/k=1/j=1/0.parquet",
        "in/**/*.parquet",
        "in/k=[2]/*/*.parquet",
        ["in/k=2", "in/k=1"],
        ["in/k=2/j=1/0.parquet", "in/*.none", "in/k=1/*/*", "in/k=2/j=1/0.parquet"],
        "~/in",
    ],
    ids=str,
)
def test_paths_mean_what_they_mean_to_polars(client, tmp_path, monkeypatch, parts):
    here = tmp_path / ("home" if "~" in parts else "[here]")
    write(here / "in", "k=1/j=1/0.parquet", "k=1/j=2/0.parquet", "k=2/j=1/0.parquet")
    monkeypatch.chdir(here)
    monkeypatch.setenv("HOME", str(here))
    assert_frame_equal(copied(client, parts, "out"), pl.scan_parquet(parts).collect())


def test_a_name_that_exists_is_not_a_pattern(client, tmp_path):
    write(tmp_path, "[1].parquet", "1.parquet")
    assert copied(client, tmp_path / "[1].parquet", tmp_path / "out")["x"].to_list() == [0, 1]


def test_an_absent_file_is_named_wherever_the_caller_is(client, tmp_path, monkeypatch):
    write(tmp_path / "[here]", "0.parquet")
    monkeypatch.chdir(tmp_path / "[here]")
    with pytest.raises(dn.DataError, match=r"absent\.parquet"):
        dask.fit(client, ["0.parquet", "absent.parquet"], dn.Clean())


def test_links_are_followed(client, tmp_path):
    write(tmp_path, "in/k=1/0.parquet", "far/0.parquet", "blob")
    (tmp_path / "in/k=2").symlink_to(tmp_path / "far")
    (tmp_path / "in/k=1/1.parquet").symlink_to(tmp_path / "blob")
    (tmp_path / "link").symlink_to(tmp_path / "in")
    expected = pl.DataFrame({"x": [0, 1, 4, 5, 2, 3], "k": [1, 1, 1, 1, 2, 2]})
    assert_frame_equal(copied(client, tmp_path / "link", tmp_path / "out"), expected)
    (tmp_path / "in/notes.txt").write_text("Polars refuses the folder now.")
    assert_frame_equal(copied(client, tmp_path / "link", tmp_path / "again"), expected)


def test_what_spark_leaves_beside_the_data_is_skipped(client, tmp_path):
    folder = tmp_path / "sales.parquet"
    write(folder, "_k=1/0.snappy.parquet", "_k=b/0.snappy.parquet", "_temporary/0/0.parquet")
    write(folder, "_common_metadata")
    for name in ["_SUCCESS", "._SUCCESS.crc", "_k=1/.0.snappy.parquet.crc", "README.md"]:
        (folder / name).write_text("not data")
    expected = pl.DataFrame({"x": range(4), "_k": ["1", "1", "b", "b"]})
    assert_frame_equal(copied(client, folder, tmp_path / "out"), expected)


def test_a_stored_key_keeps_its_type_and_place(client, tmp_path):
    for code in ["007", "010"]:
        part = pl.DataFrame({"code": [code], "x": [1]})
        part.write_parquet(tmp_path / f"in/code={code}/0.parquet", mkdir=True)
    assert copied(client, tmp_path / "in", tmp_path / "out").rows() == [("007", 1), ("010", 1)]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["0.parquet", "1.pq"], "extensions"),
        (["k=1/0.parquet", "j=1/0.parquet"], "same keys"),
        (["k=1/0.parquet", "z.parquet"], "same keys"),
        (["0.parquet", "_delta_log/0.json"], "scan_delta"),
        ([], "no files"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(client, tmp_path, names, cause):
    (tmp_path / "muddle").mkdir()
    write(tmp_path / "muddle", *names)
    with pytest.raises(dn.DataError, match=cause) as caught:
        dask.fit(client, tmp_path / "muddle", dn.Clean())
    assert "muddle" in str(caught.value)


def test_a_damaged_file_in_a_folder_is_named(client, tmp_path):
    write(tmp_path, "k=1/0.parquet", "k=2/0.parquet")
    (tmp_path / "k=1/0.parquet").write_text("This is not a Parquet file.")
    with pytest.raises(dn.DataError, match=r"k=1/0\.parquet"):
        dask.fit(client, tmp_path, dn.Clean())


def test_types_and_order_are_unified(client, tmp_path):
    parts = [
        pl.DataFrame(schema={"a": pl.String}),
        pl.DataFrame({"a": pl.Series([1, 2], dtype=pl.Int8), "b": None, "c": "u"}),
        pl.DataFrame({"c": pl.Series(["v"], dtype=pl.Categorical), "b": [7], "a": [0.5]}),
        pl.DataFrame(),
    ]
    for number, part in enumerate(parts):
        part.write_parquet(tmp_path / f"in/{number}.parquet", mkdir=True)
    whole = pl.DataFrame({"a": [1.0, 2.0, 0.5], "b": [None, None, 7], "c": ["u", "u", "v"]})
    assert dask.fit(client, tmp_path / "in", dn.Clean()) == whole.densel.fit(dn.Clean())
    assert_frame_equal(copied(client, tmp_path / "in", tmp_path / "out"), whole)
    written = sorted((tmp_path / "out").iterdir())
    assert [path.name for path in written] == [f"part-0000{n}.parquet" for n in range(4)]
    assert [pl.read_parquet(path).height for path in written] == [0, 2, 1, 0]


@pytest.mark.parametrize("odd", ["7", date(2024, 1, 1), [1]])
def test_types_of_different_kinds_are_refused(client, tmp_path, odd):
    write(tmp_path, "1.parquet", "2.parquet")
    pl.DataFrame({"x": [odd]}).write_parquet(tmp_path / "0.parquet")
    with pytest.raises(dn.ColumnError, match=r"0\.parquet', but Int64"):
        dask.fit(client, tmp_path, dn.Clean())


def test_apply_ignores_differences_in_columns_that_it_drops(client, frame, tmp_path):
    rows = frame.select("smooth", "noise", "y").gather_every(100)
    recipe = rows.densel.fit(dn.Select(k=1), target="y")
    frames = [rows.lazy().drop("noise"), rows.lazy().with_columns(noise=pl.lit("text"))]
    expected = pl.concat([rows.drop("noise")] * 2)
    assert_frame_equal(copied(client, frames, tmp_path, recipe), expected)


def test_parts_without_rows(client, tmp_path):
    empty = pl.LazyFrame(schema={"x": pl.Int8})
    assert_frame_equal(copied(client, empty, tmp_path), empty.collect())
    with pytest.raises(dn.DataError, match="no rows"):
        dask.fit(client, empty, dn.Clean())


def test_the_output_may_lie_inside_the_input(client, tmp_path):
    write(tmp_path, "0.parquet", "z.parquet")
    assert copied(client, tmp_path, tmp_path / "out")["x"].to_list() == [0, 1, 2, 3]


@pytest.mark.parametrize("held", ["out/k=1/0.parquet", "out/0.pq", "out"])
def test_an_output_folder_in_use_is_refused_and_left_alone(client, tmp_path, held):
    write(tmp_path, "0.parquet", held)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(dn.OptionError, match="empty folder"):
        dask.apply(client, tmp_path / "0.parquet", AS_IS, tmp_path / "out")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("existed", [True, False])
def test_a_failed_run_leaves_the_disk_as_it_was_and_can_be_repeated(client, tmp_path, existed):
    write(tmp_path / "in", *(f"{number}.parquet" for number in range(6)))
    bad, out = tmp_path / "in/4.parquet", tmp_path / "deep/out"
    whole = bad.read_bytes()
    bad.write_bytes(whole[:4] + bytes(20) + whole[24:])  # the footer is whole, so writing starts
    if existed:
        out.mkdir(parents=True)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(dn.DataError, match=r"4\.parquet"):
        dask.apply(client, tmp_path / "in", AS_IS, out)
    assert sorted(tmp_path.rglob("*")) == before
    bad.write_bytes(whole)
    assert copied(client, tmp_path / "in", out)["x"].to_list() == list(range(12))


def test_a_task_that_is_writing_when_another_fails_leaves_nothing(client, tmp_path):
    out, started, ended = tmp_path / "out", tmp_path / "started", tmp_path / "ended"

    def until(condition):
        for _ in range(2000):  # a guard against a hang
            if condition():
                return
            time.sleep(0.01)

    def outlast_or_fail(rows):
        if not out.exists():
            return rows
        try:
            started.touch(exist_ok=False)
        except FileExistsError:
            raise RuntimeError("broken") from None
        until(lambda: not out.exists())
        ended.touch()
        return rows

    frames = [pl.LazyFrame({"x": [number]}).map_batches(outlast_or_fail) for number in range(2)]
    with pytest.raises(dn.DataError, match=r"LazyFrame [01] failed.*broken"):
        dask.apply(client, frames, AS_IS, out)
    assert sorted(tmp_path.iterdir()) == [ended, started]


def test_a_worker_that_dies_while_writing_leaves_only_the_result(client, tmp_path):
    out, died = tmp_path / "out", tmp_path / "died"

    def die_once(rows):
        if out.exists() and not died.exists():
            died.touch()
            os._exit(1)
        return rows

    frames = [pl.LazyFrame({"x": [0]}), pl.LazyFrame({"x": [1]}).map_batches(die_once)]
    written = dask.apply(client, frames, AS_IS, out)
    assert died.exists()
    assert sorted(out.iterdir()) == written
    assert pl.read_parquet(out)["x"].to_list() == [0, 1]


def test_a_part_that_kills_every_worker_is_named(client, tmp_path):
    fatal = pl.LazyFrame({"x": [1]}).map_batches(lambda rows: os._exit(1))
    with pytest.raises(dn.DataError, match=r"LazyFrame 1 .* died"):
        dask.apply(client, [pl.LazyFrame({"x": [0]}), fatal], AS_IS, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_part_that_cannot_be_sent_is_refused(client):
    lock = threading.Lock()
    locked = pl.LazyFrame({"x": [1]}).map_batches(lambda rows: lock and rows)
    with pytest.raises(dn.DataError, match="LazyFrame 0 cannot be sent"):
        dask.fit(client, locked, dn.Clean())
    with pytest.raises(dn.OptionError, match="DataFrame"):
        dask.fit(client, pl.DataFrame({"x": [1]}), dn.Clean())


GUARDED_SCRIPT = """
import sys

import polars as pl
from distributed import Client

import polars_densel as dn
from polars_densel import dask

if __name__ == "__main__":

    def unchanged(values):
        return values

    rows = pl.LazyFrame({"x": [1, 2]})
    with Client(sys.argv[1]) as client:
        for plan in [
            rows.map_batches(unchanged),
            rows.map_batches(unchanged).densel.clean(),
        ]:
            try:
                dask.fit(client, plan, dn.Clean())
            except dn.DataError as error:
                print(repr(str(error)))
"""


def test_a_plan_that_workers_cannot_load_is_an_error(client, tmp_path):
    (tmp_path / "script.py").write_text(GUARDED_SCRIPT)
    command = [sys.executable, tmp_path / "script.py", client.scheduler.address]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    errors = done.stdout.splitlines()
    assert len(errors) == 2
    for error in errors:
        assert "cannot load the plan for LazyFrame 0" in error
        assert "unchanged" in error
