"""A numeric target: its bands, and choosing for the least squared error."""

from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from support import streamed, unwarned

import polars_densel as dn
from polars_densel.estimators import DensitySelector


def houses(rows=1500, seed=0):
    random = np.random.default_rng(seed)
    area, age, noise, luck = random.normal(size=(4, rows))
    town = random.integers(4, size=rows)
    price = 2 * area + (age**2 - 1) + (town == 2) * 2 + luck
    columns = {"area": area, "age": age, "noise": noise, "town": np.array(list("abcd"))[town]}
    return pl.DataFrame(columns | {"rooms": area + noise / 3, "y": price})


def test_it_is_scored_as_its_thirds_would_be(on):
    frame = houses()
    thirds = frame.with_columns(y=(pl.col("y").rank() - 1) // 500)
    found, expected = on(frame).area_ratios("y"), thirds.densel.area_ratios("y")
    np.testing.assert_allclose(found["ratio"], expected["ratio"], atol=1e-9)
    assert found["class"].unique().sort().to_list() == frame["y"].sort()[::500].to_list()
    assert "low against high" in on(frame).rank("y")["reason"][0]


@pytest.mark.parametrize("options", [{"k": 3}, {"k": "auto"}, {"columns": ["area", "age", "town"]}])
def test_selection_leaves_the_target_as_it_is(on, options):
    frame = houses()
    assert on(frame).select("y", **options).equals(frame.select("area", "age", "town", "y"))


def test_gains_are_shares_of_the_variance():
    x = np.random.default_rng(0).normal(size=(20_000, 4))
    frame = pl.DataFrame(x[:, :3]).with_columns(y=x @ np.sqrt([0.5, 0.2, 0, 0.3]))
    np.testing.assert_allclose(frame.densel.rank("y", k=3)["gain"], [0.5, 0.2, 0], atol=0.02)


@pytest.mark.parametrize(
    "make",
    [
        lambda x, r: x[0] * x[1] + r.normal(size=3000) / 2,
        lambda x, r: np.exp(x[0] + x[1] + r.normal(size=3000)),
        lambda x, r: (x[0] + x[1] + r.normal(size=3000) > 3) * r.exponential(size=3000),
        lambda x, r: np.append(x[0, :-3] + x[1, :-3], [1e300, np.inf, -np.inf]),
        lambda x, r: 1e9 + (x[0] + x[1]) / 100,
    ],
    ids=["product", "skewed", "mostly zero", "wild values", "far from zero"],
)
def test_two_drivers_are_found_in_any_shape(make):
    random = np.random.default_rng(1)
    x = random.normal(size=(30, 3000))
    frame = pl.DataFrame(x.T).with_columns(y=make(x, random))
    assert frame.densel.select("y", k=2).columns == ["column_0", "column_1", "y"]


@pytest.mark.parametrize("options", [{}, {"k": "auto"}])
def test_noise_is_seldom_selected(options):
    alarms = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        frame = pl.DataFrame(random.normal(size=(300, 20))).with_columns(
            y=random.lognormal(size=300)
        )
        alarms += frame.densel.rank("y", **options)["selected"].any()
    assert alarms <= 4


@pytest.mark.parametrize(
    ("values", "task", "classes"),
    [
        (range(60), None, 60),
        (range(1, 61), None, 60),
        ([float(code) for code in range(60)], None, 60),
        (range(100, 120), None, 20),
        (range(100, 121), None, 3),
        ([0.5, 1, 1.5, 2, 2.5], None, 3),
        ([0.5, 1.5], None, 2),
        ([Decimal(cents) / 100 for cents in range(30)], None, 3),
        ([timedelta(hours) for hours in range(30)], None, 3),
        ([2**64 - 1 - 2**20 * step for step in range(30)], None, 3),
        ([date(2020, 1, day) for day in range(1, 31)], None, 30),
        ([date(2020, 1, day) for day in range(1, 31)], "number", 3),
        (range(60), "number", 3),
        (range(100, 160), "classes", 60),
    ],
)
def test_what_is_taken_for_a_number(on, values, task, classes):
    y = pl.Series(list(values) * 5, dtype=pl.UInt64 if values[0] == 2**64 - 1 else None)
    frame = pl.DataFrame({"x": y.rank(), "y": y})
    found = on(frame).area_ratios("y", task=task)
    assert found["class"].n_unique() == classes
    assert found["class"].dtype == y.dtype


@given(st.integers(0, 1000), st.floats(0, 0.95), st.sampled_from([300, 40_000]))
def test_bands_do_not_depend_on_order_or_batches(seed, zeros, rows):
    random = np.random.default_rng(seed)
    y = random.lognormal(size=rows) * (random.random(rows) >= zeros)
    frame = pl.DataFrame({"x": y > 1, "y": y})
    found = frame.densel.rates("y")
    assert found.equals(streamed(frame.sort("y")).rates("y"))
    shares = np.diff(np.searchsorted(np.sort(y), [*found["class"].unique().sort(), np.inf])) / rows
    low = max(np.mean(y == 0), 1 / 3)
    np.testing.assert_allclose(shares, [low, (1 - low) / 2, (1 - low) / 2], atol=0.01)


def test_counts_stand_for_repeated_rows():
    frame = houses(300).with_columns(n=pl.when(pl.col("y") > 2).then(5).otherwise(1))
    repeated = frame[np.repeat(np.arange(300), frame["n"])]
    found = frame.densel.rates("y", columns="town", counts="n")
    assert found["class", "n", "rate"].equals(
        repeated.densel.rates("y", columns="town")["class", "n", "rate"]
    )


def test_missing_values_take_no_part_and_are_mentioned_once(on):
    frame = houses().with_columns(y=pl.when(pl.row_index() >= 9).then("y").otherwise(np.nan))
    with pytest.warns(dn.DenselWarning, match="missing in 9 rows") as caught:
        assert on(frame).select("y", k=1).height == frame.height
    assert len(caught) == 1


def test_focus_and_stability(on):
    assert on(houses()).select("y", k=1, focus="high").columns == ["area", "y"]
    found = on(houses()).stability("y", k=3, resamples=3).filter(frequency=1)
    assert set(found["feature"]) == {"area", "age", "town"}


@pytest.mark.parametrize("lazy", [False, True])
def test_a_split_shares_every_tenth(lazy):
    frame = houses(1000)
    _, test = (frame.lazy() if lazy else frame).densel.split("y")
    tenths = frame["y"].sort().search_sorted(test.lazy().collect()["y"]) // 100
    assert tenths.value_counts()["count"].to_list() == [30] * 10


def test_cleaning_keeps_a_sparse_column_that_tells_of_the_number():
    frame = houses().with_columns(pool=pl.when(pl.col("y") > 4).then("noise"))
    assert "pool" in frame.densel.clean("y").columns


@pytest.mark.parametrize("scale", [None, 10, 10_000])
def test_a_classifier_refuses_it_and_shows_the_pipeline(scale):
    frame = houses().drop("town")
    frame = frame.with_columns((pl.col("y") * scale).cast(int)) if scale else frame
    for verb in (frame.densel.train, frame.densel.cross_val_predict):
        with pytest.raises(dn.TargetError, match=r"make_pipeline.*DensitySelector.*Regressor"):
            verb("y", steps=[dn.Select(k=2)])
    pipeline = make_pipeline(DensitySelector(k=2), HistGradientBoostingRegressor(max_iter=30))
    assert pipeline.fit(frame.drop("y"), frame["y"]).score(frame.drop("y"), frame["y"]) > 0.6


def test_codes_that_pass_for_a_number_can_be_classes():
    codes = np.arange(600) % 25 * 7 + 100
    frame = pl.DataFrame({"x": np.random.default_rng(0).normal(codes, 3), "y": codes})
    with unwarned():
        model = frame.densel.train("y", steps=[dn.Select(k=1)], estimator="tree", task="classes")
    assert model.validation.by_class.height == 25


def test_a_score_that_passes_for_codes_is_mentioned():
    frame = houses(5000).with_columns((pl.col("area") * 20 + 50).clip(0, 100).cast(int).alias("y"))
    with pytest.warns(dn.DenselWarning, match='101 classes.*task="number"'):
        frame.densel.rank("y")


def test_mistakes_are_named():
    with pytest.raises(dn.OptionError, match="Did you mean 'number'"):
        houses().densel.rank("y", task="numeric")
    with pytest.raises(dn.ColumnError, match="'town' has type String"):
        houses().densel.rank("town", task="number")
    with pytest.raises(dn.TargetError, match="only one class"):
        houses().with_columns(y=1.5).densel.rank("y", task="number")
