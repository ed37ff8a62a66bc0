"""Quantile bins."""

from datetime import date
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import labelled

import polars_densel as dn
from polars_densel._bins import order_statistics


def binned(on, values, **options):
    return on(pl.DataFrame({"x": values})).discretize_quantiles(**options)["x"]


def edges(on, values, bins=4):
    return on(pl.DataFrame({"x": values})).fit(dn.Discretize(bins=bins)).steps[0].edges["edge"]


def numpy_edges(values, bins):
    found = np.unique(np.quantile(values, np.arange(1, bins) / bins))
    return found[found < values.max()].tolist()


def test_bins_are_ordered_enums_closed_on_the_right(on):
    found = binned(on, [5, 1, 2, 3, 4])
    labels = ["(-inf, 2]", "(2, 3]", "(3, 4]", "(4, inf)"]
    assert found.dtype == pl.Enum(labels)
    assert found.to_list() == [labels[code] for code in (3, 0, 0, 1, 2)]
    assert binned(on, [5, 1, 2, 3, 4], codes=True).to_list() == [3, 0, 0, 1, 2]


def test_only_the_numeric_columns_asked_for_change(on):
    frame = labelled()
    result = on(frame).discretize_quantiles(keep="noise")
    assert result.columns == frame.columns
    assert result.select(pl.selectors.enum()).columns == ["signal", "coin"]
    with pytest.raises(dn.ColumnError, match="'colour' has type String"):
        on(frame).discretize_quantiles("colour")


PATTERNS = {
    "random": lambda r, n: r.normal(size=n),
    "sorted": lambda r, n: np.sort(r.lognormal(0, 3, n)),
    "reversed": lambda r, n: np.arange(n, 0, -1),
    "periodic": lambda r, n: np.arange(n) % 64 + r.random(n),
    "tied": lambda r, n: r.poisson(20, n),
    "zero-heavy": lambda r, n: r.exponential(size=n) * (r.random(n) < 0.5),
    "capped": lambda r, n: np.minimum(r.normal(size=n), 0.1),
    "two clusters": lambda r, n: r.random(n) + 1e9 * (np.arange(n) % 2),
}


@pytest.mark.parametrize("pattern", PATTERNS.values(), ids=PATTERNS)
@pytest.mark.parametrize(("rows", "bins"), [(1000, 7), (32_769, 4), (150_000, 10)])
def test_edges_are_numpys(on, pattern, rows, bins):
    values = pattern(np.random.default_rng(0), rows)
    assert edges(on, values, bins).to_list() == numpy_edges(values, bins)


@pytest.mark.parametrize("pattern", PATTERNS.values(), ids=PATTERNS)
def test_edges_stay_exact_when_memory_takes_several_passes(on, pattern):
    values = pattern(np.random.default_rng(1), 100_000)
    with patch.multiple(order_statistics, _FIRST_VALUES=2048, _KEPT_VALUES=2048):
        assert edges(on, values).to_list() == numpy_edges(values, 4)


@pytest.mark.parametrize("bins", [65, 66, 254, 255, 256, 257, 1000])
def test_many_bins_hold_equal_shares(on, bins):
    values = np.random.default_rng(0).permutation(3 * bins)
    assert binned(on, values, bins=bins).to_physical().to_list() == (values // 3).tolist()


def test_sylva_quartiles_are_rs(on, sylva, reference_dir):
    reference = pl.read_csv(reference_dir / "sylva_quartiles.csv")
    found = on(sylva[0]).fit(dn.Discretize(reference["column"].to_list())).steps[0].edges
    assert found["edge"].to_list() == reference.drop("column").to_numpy().ravel().tolist()


@given(st.lists(st.floats() | st.integers(0, 3).map(float), min_size=1), st.integers(2, 12))
def test_bins_are_monotone_and_cover_every_value(values, bins):
    values = np.sort(values)
    codes = pl.DataFrame({"x": values}).densel.discretize_quantiles(bins=bins)["x"].to_physical()
    assert codes.is_null().to_list() == np.isnan(values).tolist()
    assert codes.drop_nulls().is_sorted()
    finite = np.isfinite(values)
    distinct, used = len(np.unique(values[finite])), codes.filter(finite).n_unique()
    assert used == distinct if distinct <= bins else 2 <= used <= bins


@pytest.mark.parametrize(
    ("values", "bins"),
    [
        ([0] * 8 + [1, 2], 3),
        ([0] * 693 + [*range(1, 9)], 4),
        ([9] * 693 + [*range(1, 9)], 4),
        ([9] * 70_000 + [*range(1, 9)], 4),
        ([0] * 70_000 + [1], 4),
    ],
)
def test_tied_edges_leave_two_bins_in_use(on, values, bins):
    assert binned(on, values, bins=bins).n_unique() >= 2


def test_few_values_get_a_level_each(on):
    assert binned(on, [0.0, 2.5, 0.0, 0.0, 7.0]).to_list() == ["0", "2.5", "0", "0", "7"]


def test_new_values_out_of_range_go_to_the_outer_bins(on):
    recipe = pl.DataFrame({"x": range(9)}).densel.fit(dn.Discretize(codes=True))
    new = pl.DataFrame({"x": [-np.inf, -1e300, 1e300, np.inf]})
    assert on(new).apply(recipe)["x"].to_list() == [0, 0, 3, 3]


def test_nan_is_missing_and_moves_no_edge(on):
    values = [1.0, 2, 3, 4, 5, np.nan, np.nan, None]
    assert edges(on, values).to_list() == [2, 3, 4]
    assert binned(on, values, codes=True).to_list() == [0, 0, 1, 2, 3, None, None, None]


@pytest.mark.parametrize(
    "values",
    [
        1 + np.arange(8) * 1e-10,
        np.arange(8) * 1e-300,
        np.linspace(-1, 1, 8) * 1.7e308,
        2**62 + np.arange(8),
        pl.Series([2**64 - 8 + i for i in range(8)], dtype=pl.UInt64),
        pl.Series([2**100 + i for i in range(8)], dtype=pl.Int128),
    ],
)
def test_close_or_extreme_edges_give_distinct_bins(on, values):
    assert binned(on, values).to_physical().to_list() == [0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("sentinels", [40, 150])
def test_a_huge_sentinel_does_not_merge_the_other_values(on, sentinels):
    values = np.array([*range(100), *[2**63 - 1] * sentinels])
    assert edges(on, values, 10).to_list()[:3] == pytest.approx(numpy_edges(values * 1.0, 10)[:3])


def test_dates_are_binned_when_asked_for(on):
    days = [date(2024, 1, day) for day in (1, 2, 3)]
    assert binned(on, days).to_list() == days
    assert binned(on, days, columns="x", bins=2)[2] == "(2024-01-02, inf)"


@pytest.mark.parametrize(("dtype", "end"), [(pl.Date, 2**31 - 1), (pl.Datetime("ms"), 2**63 - 1)])
def test_a_time_beyond_the_calendar_is_binned(on, dtype, end):
    times = pl.Series([0, 5, end]).cast(dtype)
    assert binned(on, times, columns="x").to_physical().to_list() == [0, 1, 2]


@pytest.mark.parametrize(("rows", "bins"), [(70_000, 256), (200_000, 3000)])
def test_many_bins_narrow_down_in_little_memory(on, monkeypatch, rows, bins):
    monkeypatch.setattr("polars_densel._bins.order_statistics._KEPT_VALUES", 1)
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"smooth": random.normal(size=rows), "tied": random.poisson(900_000, rows)}
    )
    cuts = on(frame).fit(dn.Discretize(bins=bins)).steps[0].cuts
    for name, values in frame.to_dict().items():
        expected = np.unique(np.quantile(values, np.arange(1, bins) / bins))
        np.testing.assert_allclose(cuts[name], expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("source", [pl.DataFrame.lazy, lambda frame: frame.lazy().drop_nulls()])
def test_a_very_wide_plan_gives_what_the_frame_gives(source):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(50, 300))).with_columns(y=1)
    frame = frame.rename({"column_0": "", "column_1": "^a$"})
    plan, eager = (one.densel.discretize_quantiles(keep="y") for one in (source(frame), frame))
    assert plan.collect().equals(eager)
    lowest = pl.col("column_7").to_physical() == 0
    found = plan.filter(lowest).select("column_9").head(5).collect()
    assert found.equals(eager.filter(lowest).select("column_9").head(5))


@pytest.mark.parametrize("bins", [2, 4, 7, 13, 60])
@pytest.mark.parametrize("rows", [32_769, 120_000])
def test_edges_are_exact_just_past_what_is_sorted_whole(on, rows, bins):
    random = np.random.default_rng(rows + bins)
    columns = {"skewed": random.lognormal(size=rows), "sorted": np.sort(random.random(rows))}
    recipe = on(pl.DataFrame(columns)).fit(dn.Discretize(bins=bins))
    for name, values in columns.items():
        expected = np.quantile(values, np.arange(1, bins) / bins)
        assert recipe.steps[0].cuts[name] == pytest.approx(expected, rel=1e-12)
