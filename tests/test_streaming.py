"""However the rows arrive, the result is the one that they give in memory."""

import itertools
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from support import Verbs, eagerly, labelled, small_batches, streamed, unwarned

import polars_densel as dn
from polars_densel._bins import order_statistics


def mixed(rows, seed=0):
    random = np.random.default_rng(seed)
    return labelled(rows, seed).with_columns(
        counter=np.arange(rows),
        skewed=random.lognormal(0, 2, rows) * (random.random(rows) < 0.6),
        gappy=np.where(random.random(rows) < 0.3, np.nan, random.poisson(30, rows)),
        large=2**60 + random.integers(0, 1000, rows),
        text=pl.Series(random.choice(["1,5", "2", "NA", "1.000"], rows)),
        late=pl.Series(["early"] * (rows - 2) + ["late", None]).cast(pl.Categorical),
        guess=pl.col("y").sort_by("signal"),
    )


EXACT = {
    "clean": lambda d: d.clean(),
    "profile": lambda d: d.profile(),
    "edges": lambda d: d.fit(dn.Discretize(bins=5)).steps[0].edges,
    "bins": lambda d: d.discretize_quantiles(),
    "burt": lambda d: d.burt(),
    "mca": lambda d: d.mca(n_components=2),
    "ber": lambda d: d.ber("y", "guess", by="late"),
    "confusion": lambda d: d.confusion("y", "guess").counts,
    "select": lambda d: d.select("y"),
}


def assert_same_results(found, expected):
    for verb in EXACT.values():
        assert_frame_equal(verb(found), verb(expected), check_exact=True)
    assert_frame_equal(found.correlations(), expected.correlations(), abs_tol=1e-9)
    assert_frame_equal(found.area_ratios("y"), expected.area_ratios("y"), abs_tol=0.005)


@settings(max_examples=settings().max_examples // 2)
@given(st.integers(60, 200), st.integers(7, 200), st.sampled_from(mixed(3).columns), st.integers(0))
def test_any_batching_of_any_order_gives_the_result_in_memory(rows, batch, order, seed):
    frame = mixed(rows, seed).sort(order)
    assert_same_results(streamed(frame, batch), eagerly(frame))


def test_batches_of_one_row():
    frame = mixed(45)
    assert_same_results(streamed(frame, 1), eagerly(frame))


@pytest.mark.parametrize("order", ["y", "signal", "counter"])
def test_sorted_files_with_empty_ones_among_them(tmp_path, order):
    frame = mixed(45_000).sort(order)
    parts = [frame.clear(), frame[:20_000], frame.clear(), frame[20_000:-2], frame[-2:]]
    for number, part in enumerate([*parts, frame.clear()]):
        part.write_parquet(tmp_path / f"{number}.parquet")
    files = Verbs(pl.scan_parquet(tmp_path / "*.parquet"), lambda: small_batches(7000))
    assert_same_results(files, eagerly(frame))
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0).densel.area_ratios("y")
    assert_frame_equal(files.area_ratios("y"), shuffled, abs_tol=0.005)


def test_hive_partitions_on_the_target(tmp_path):
    frame = mixed(3000).sort("y", maintain_order=True)
    frame.write_parquet(tmp_path, partition_by="y")
    files = pl.scan_parquet(tmp_path, hive_partitioning=True)
    assert_same_results(Verbs(files, lambda: small_batches(700)), eagerly(frame))


def test_a_whole_chain_ends_in_a_sink(tmp_path):
    def chain(frame):
        binned = frame.densel.clean().densel.select("y").densel.discretize_quantiles()
        return binned.densel.mca(n_components=2, keep="y")

    with small_batches(400):
        chain(mixed(2000).lazy()).sink_parquet(tmp_path / "out.parquet")
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), chain(mixed(2000)))


def test_the_levels_of_an_id_are_pooled_alike_in_any_batching():
    rows = np.arange(150_000)
    frame = pl.DataFrame({"id": rows.astype(str), "y": rows % 3})
    assert_frame_equal(streamed(frame, 20_000).area_ratios("y"), frame.densel.area_ratios("y"))
    assert not frame.densel.rank("y")["selected"].any()


def restless(make):
    """A large source that gives `make(0)`, `make(1)`, ... on successive passes."""
    passes = itertools.count()
    source = pl.defer(lambda: make(next(passes)), schema=make(0).schema)
    return Verbs(source, lambda: small_batches(15_000))


def test_a_source_that_gives_other_rows_on_each_pass():
    verbs = restless(lambda seed: labelled(40_000 + 99 * seed, seed))
    assert verbs.select("y").columns == ["signal", "colour", "y"]
    masses = verbs.densities("y").group_by("feature", "class").agg(pl.sum("mass"))
    assert masses["mass"].to_numpy() == pytest.approx(1)
    shares = verbs.discretize_quantiles()["noise"].value_counts(normalize=True)
    assert shares["proportion"].to_list() == pytest.approx([0.25] * 4, abs=0.02)
    assert verbs.profile()["median"][1] == pytest.approx(0, abs=0.03)
    assert verbs.correlations()["correlation"][0] == pytest.approx(1)


@pytest.mark.parametrize("density", ["robust", "r"])
def test_classes_that_come_and_go_between_passes(density):
    verbs = restless(lambda at: labelled(300).filter(pl.col("y") != "abc"[at % 3]))
    with unwarned():
        ratios = verbs.area_ratios("y", density=density)["ratio"].drop_nulls()
    assert ratios.is_between(0, 2).all()


def test_quantiles_that_never_settle_are_refused():
    verbs = restless(lambda at: pl.DataFrame({"x": np.arange(5000.0) + 1e6 * at}))
    scant = patch.multiple(order_statistics, _FIRST_VALUES=1024, _KEPT_VALUES=1024)
    with scant, pytest.raises(dn.DataError, match=r"'x' do not settle.*other rows each time"):
        verbs.discretize_quantiles()
