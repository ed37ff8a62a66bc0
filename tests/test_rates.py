"""Rates by bin, against plain Polars and SciPy."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from support import labelled

import polars_densel as dn


def members(values, label):
    """Which values a bin's label says that it holds."""
    if label == "(missing)":
        return np.isnan(values)
    if not label.startswith("("):
        return values == float(label)
    low, high = map(float, label[1:-1].split(", "))
    return (values > low) & (values <= high if label.endswith("]") else values < high)


@pytest.mark.parametrize("rows", [7, 400, 40_000])
@given(seed=st.integers(0, 1000), bins=st.integers(2, 20), shape=st.integers(0, 4))
def test_each_bin_holds_the_rows_that_its_label_says(rows, seed, bins, shape):
    random = np.random.default_rng(seed)
    x = [
        random.normal(size=rows).round(9),
        random.poisson(3, rows) * 1.0,
        random.lognormal(9, 2, rows).round(2) * (random.random(rows) < 0.4),
        random.normal(1e6, 0.01, rows).round(3),
        random.choice([np.nan, -np.inf, np.inf, -1, 0, 0.1], rows),
    ][shape]
    y = np.arange(rows) % 7 == 0
    table = pl.DataFrame({"x": x, "y": y}).densel.rates("y", bins=bins).filter("class")
    assert table["n"].sum() == rows
    for label, n, rate, lift in table["bin", "n", "rate", "lift"].iter_rows():
        own = y[members(x, label)]
        assert (n, rate, lift) == pytest.approx((len(own), own.mean(), own.mean() / y.mean()))
    if shape == 0 and rows > 100:
        np.testing.assert_allclose(table["n"], [rows / bins] * bins, rtol=0.15)


def test_levels_and_their_exact_intervals(on):
    frame = labelled().with_columns(colour=pl.when(pl.row_index() % 10 > 0).then("colour"))
    table = on(frame).rates("y", columns="colour")
    assert table["bin"].unique(maintain_order=True).to_list() == [
        "blue",
        "green",
        "red",
        "(missing)",
    ]
    for _, level, label, n, *shares, _ in table.iter_rows():
        own = frame.filter(pl.col("colour").fill_null("(missing)") == level)["y"] == label
        expected = own.mean(), *binomtest(own.sum(), len(own)).proportion_ci()
        assert (n, *shares) == pytest.approx((len(own), *expected))


def test_types_read_as_themselves():
    days = [datetime(2024, 1, 1) + timedelta(hours=7 * at) for at in range(300)]
    frame = labelled().select(
        "y",
        flag=pl.col("coin") == 1,
        tenth=(pl.col("coin") / 10 + 0.3).cast(pl.Float32),
        size=pl.col("colour").cast(pl.Enum(["red", "green", "blue"])),
        when=pl.Series(days),
    )
    table = frame.densel.rates("y", bins=2).filter(pl.col("class") == "a")
    assert dict(table.group_by("feature").agg("bin").iter_rows()) == {
        "flag": ["false", "true"],
        "tenth": ["0.3", "0.4"],
        "size": ["red", "green", "blue"],
        "when": ["(-inf, 2024-02-13]", "(2024-02-13, inf)"],
    }


def test_weights_change_the_rates_and_their_scale_does_not(on):
    frame = labelled().with_columns(w=pl.col("noise").exp())
    found = on(frame).rates("y", columns="coin", weights="w").filter(pl.col("class") == "a")
    share = (pl.col("w") * (pl.col("y") == "a")).sum() / pl.sum("w")
    np.testing.assert_allclose(found["rate"], frame.group_by("coin").agg(share).sort("coin")["w"])
    scaled = on(frame).rates("y", columns="coin", weights=pl.col("w") * 1e6)
    np.testing.assert_allclose(scaled.filter(pl.col("class") == "a")["low"], found["low"])


def test_intervals_cover_the_truth_when_rows_come_in_groups():
    covered = []
    for seed in range(60):
        random = np.random.default_rng(seed)
        group = np.arange(2000) % 40
        y = random.random(2000) < random.beta(0.6, 1.4, 40)[group]
        frame = pl.DataFrame({"x": random.integers(2, size=2000), "g": group, "y": y})
        table = frame.densel.rates("y", groups="g").filter("class")
        covered += ((table["low"] < 0.3) & (table["high"] > 0.3)).to_list()
    assert np.mean(covered) > 0.89


def test_mistakes_are_named():
    with pytest.raises(dn.OptionError, match="bins=1"):
        labelled().densel.rates("y", bins=1)
    assert labelled().densel.rates("y", columns=[]).is_empty()


def test_a_level_that_is_spelt_like_the_missing_bin_stays_apart():
    frame = pl.DataFrame({"note": ["(missing)", None, "seen", None] * 10, "y": [0, 1, 1, 0] * 10})
    table = frame.densel.rates("y").filter(pl.col("class") == 1)
    assert dict(table["bin", "rate"].iter_rows()) == {"'(missing)'": 0, "seen": 1, "(missing)": 0.5}
