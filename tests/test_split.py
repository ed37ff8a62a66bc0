from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import small_batches

import polars_densel as dn


@pytest.fixture(autouse=True, params=["small", "large"])
def size_of_lazy_sources(request):
    with small_batches(300) if request.param == "large" else nullcontext():
        yield


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    labels = random.permutation(np.repeat(["a", "b", "c"], [800, 180, 20]))
    return pl.DataFrame({"id": range(1000), "*": random.integers(25, size=1000), "y": labels})


def test_each_class_is_shared_alike_and_rows_keep_their_order(frame):
    train, test = frame.densel.split("y", test_size=0.25)
    assert dict(test["y"].value_counts().iter_rows()) == {"a": 200, "b": 45, "c": 5}
    assert train["id"].is_sorted()
    assert sorted([*train["id"], *test["id"]]) == list(range(1000))


def test_the_seed_decides(frame):
    first, again, other = (frame.densel.split("y", seed=seed)[1]["id"] for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("groups", [None, "*"])
def test_lazy_parts_equal_eager_ones(frame, groups):
    lazy = frame.lazy().densel.split("y", groups=groups)
    for found, expected in zip(lazy, frame.densel.split("y", groups=groups), strict=True):
        assert found.collect().equals(expected)


def test_groups_stay_whole(frame):
    train, test = frame.densel.split("y", groups="*")
    assert not set(train["*"]) & set(test["*"])
    assert train.height + test.height == 1000
    assert 250 < test.height < 360


def test_lazy_parts_do_not_overlap_when_rows_come_in_another_order_each_time(frame):
    train, test = frame.lazy().sort(pl.col("id").shuffle()).densel.split("y")
    assert sorted([*train.collect()["id"], *test.collect()["id"]]) == list(range(1000))


def test_identical_rows_are_shared_between_lazy_parts():
    frame = pl.DataFrame({"x": [0, 1] * 50, "y": ["a", "b"] * 50})
    for found, expected in zip(
        frame.lazy().densel.split("y"), frame.densel.split("y"), strict=True
    ):
        assert_frame_equal(found.collect(), expected)


def test_a_lazy_split_reads_nothing_until_used(tmp_path):
    train, _ = pl.scan_parquet(tmp_path / "later.parquet").densel.split("y", test_size=0.5)
    pl.DataFrame({"x": range(8), "y": [0, 1] * 4}).write_parquet(tmp_path / "later.parquet")
    assert train.collect().height == 4


def test_no_row_is_lost_to_a_missing_label_or_a_class_of_one():
    frame = pl.DataFrame({"x": range(13), "y": ["a"] * 5 + ["b"] * 5 + ["lone", None, None]})
    with pytest.warns(dn.DenselWarning, match="missing in 2 rows"):
        train, test = frame.densel.split("y")
    assert train.height + test.height == 13
    assert "lone" in train["y"]


def test_bad_options_are_named(frame):
    with pytest.raises(dn.OptionError, match="test_size"):
        frame.densel.split("y", test_size=30)
    with pytest.raises(dn.DataError, match="too few"):
        frame.with_columns(g=1).densel.split("y", groups="g")


def test_lazy_parts_do_not_overlap_when_sums_vary_in_their_last_bits():
    values = np.random.default_rng(0).random(9000)
    rows = pl.LazyFrame({"g": np.arange(9000) % 90, "v": values}).sort(pl.col("v").shuffle())
    means = rows.group_by("g").agg(pl.mean("v")).with_columns(y=pl.col("g") % 3)
    train, test = (part.collect()["g"] for part in means.densel.split("y"))
    assert (sorted([*train, *test]), len(test)) == (list(range(90)), 27)
