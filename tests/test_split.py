import pickle
from contextlib import nullcontext
from datetime import date
from decimal import Decimal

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


def ids(part):
    return sorted(part.lazy().collect()["id"])


@pytest.mark.parametrize("groups", [None, "*"])
def test_the_order_of_rows_and_columns_plays_no_part(frame, groups):
    expected = ids(frame.densel.split("y", groups=groups, seed=5)[1])
    other = frame.lazy().sort(pl.col("id").shuffle()).select(pl.nth(2, 1, 0))
    train, test = other.densel.split("y", groups=groups, seed=5)
    assert ids(pickle.loads(pickle.dumps(test))) == ids(test) == expected
    assert sorted([*ids(pickle.loads(pickle.dumps(train))), *expected]) == list(range(1000))


def test_a_seeded_split_is_the_same_with_any_version_of_anything():
    rows = pl.DataFrame({"id": range(20), "y": ["a", "é"] * 10}).with_columns(
        x=pl.col("id") / 8, day=date(2024, 2, 29), price=Decimal("1.50"), nothing=None
    )
    assert ids(rows.densel.split("y", seed=7)[1]) == [1, 2, 4, 10, 15, 17]


@pytest.mark.parametrize(
    "telling",
    [
        pl.col("id").cast(pl.String).cast(pl.Categorical),
        pl.col("id").cast(pl.String).cast(pl.Binary),
        pl.col("id").cast(pl.Int128) + 2**100,
        pl.col("id") * 1e-3 + 1e9,
        pl.col("id") * 1e300,
        pl.struct(a=pl.lit(1), b="id"),
        pl.concat_list(pl.col("id") // 30, pl.col("id") % 30),
        pl.concat_arr(pl.col("id") // 30, pl.col("id") % 30),
    ],
    ids=str,
)
def test_rows_are_told_apart_by_a_column_of_any_type(frame, telling):
    rows = frame.select("y", x=telling, at=pl.col("id").cast(pl.Float64).shuffle(0))
    parts = rows.lazy().sort(pl.col("at").shuffle()).drop("at").densel.split("y")
    train, test = (set(map(str, part.collect()["x"].to_list())) for part in parts)
    assert (len(train), len(test), len(train | test)) == (700, 300, 1000)


def test_copies_of_a_row_go_to_both_parts_in_any_order(frame):
    rows = frame.select("y", flag=pl.col("id") % 2)
    counts = [
        order.densel.split("y")[1].lazy().group_by("y", "flag").len().sort("y", "flag").collect()
        for order in (rows, rows.reverse(), rows.lazy().sort(pl.col("y").shuffle()))
    ]
    assert counts[0].equals(counts[1])
    assert counts[0].equals(counts[2])
    assert counts[0].filter(y="a")["len"].to_list() == pytest.approx([120, 120], abs=25)


@pytest.mark.parametrize("groups", [None, "*"])
def test_a_source_that_changes_between_reads_is_refused(frame, groups):
    changing = frame.lazy().filter(pl.row_index().shuffle() < 900)
    with pytest.raises(dn.DataError, match="could overlap"):
        changing.densel.split("y", groups=groups)[0].collect()


def test_polars_calls_after_a_lazy_split(frame):
    eager, lazy = frame.densel.split("y")[0], frame.lazy().densel.split("y")[0]
    for later in (
        lambda part: part.head(400).filter(y="b").select("id"),
        lambda part: part.filter(y="b").head(90),
        lambda part: part.select(pl.len()),
    ):
        assert_frame_equal(later(lazy).collect(), later(eager))


def test_seeded_folds_and_their_predictions_follow_the_rows(frame):
    def folds(rows):
        found = rows.densel.cross_val_predict("y", estimator="tree", folds=3)
        return found.with_columns(rows["id"]).sort("id")

    rows = frame.with_columns(pl.col("id").shuffle(0))
    assert_frame_equal(folds(rows.sort("y", "id")), folds(rows))
