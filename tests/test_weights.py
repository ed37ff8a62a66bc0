"""Counts are repeated rows; weights count only in proportion to each other."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.metrics import balanced_accuracy_score
from support import labelled, ratio, two_classes

import polars_densel as dn


def weighted(rows=600):
    frame = labelled(rows).with_columns(w=np.random.default_rng(1).integers(0, 4, rows))
    return frame.with_columns(guess=pl.col("y").shift(1, fill_value="a").sort_by("signal"))


def repeated(frame):
    return frame[np.repeat(np.arange(frame.height), frame["w"])].drop("w")


@pytest.mark.parametrize("density", ["robust", "r"])
@pytest.mark.parametrize("rows", [300, 30_000])
def test_counts_give_the_ratios_of_repeated_rows(on, density, rows):
    frame = weighted(rows)
    expected = repeated(frame).densel.area_ratios("y", density=density)
    found = on(frame).area_ratios("y", density=density, counts="w")
    assert_frame_equal(found, expected, abs_tol=0.005)


def test_counts_give_the_ber_of_repeated_rows(on):
    frame = weighted()
    expected = repeated(frame).densel.ber("y", "guess")
    assert_frame_equal(on(frame).ber("y", "guess", counts="w"), expected)


@pytest.mark.parametrize("scale", [1e-90, 1e-6, 1234.5, 1e90])
def test_fractional_weights_are_scale_free(on, scale):
    frame = weighted().with_columns(w=pl.col("w") * 0.37 + 0.011)
    scaled = on(frame.with_columns(pl.col("w") * scale))
    expected = frame.densel.area_ratios("y", weights="w")
    assert_frame_equal(scaled.area_ratios("y", weights="w"), expected, abs_tol=1e-3)
    assert scaled.select("y", weights="w").columns == frame.densel.select("y", weights="w").columns
    errors = scaled.ber("y", "guess", weights="w")
    assert_frame_equal(errors, frame.densel.ber("y", "guess", weights="w"))
    accuracy = balanced_accuracy_score(frame["y"], frame["guess"], sample_weight=frame["w"])
    assert errors["ber"][0] == pytest.approx(1 - accuracy)


def test_weights_can_shift_a_distribution(on):
    random = np.random.default_rng(0)
    frame = two_classes(random.normal(size=50_000), random.normal(size=50_000))
    tilt = pl.when(y="b").then(pl.col("x").exp()).otherwise(1)  # makes N(1, 1) of N(0, 1)
    assert ratio(on(frame), weights=tilt) == pytest.approx(0.766, abs=0.03)


def test_weights_decide_the_selection(on):
    frame = two_classes([0, 1] * 100, [0, 1] * 100)
    weights = (frame["x"] == 1) == (frame["y"] == "a")
    for given in (weights, weights.to_numpy(), weights.cast(pl.Int8).to_list(), pl.lit(weights)):
        assert_frame_equal(on(frame).select("y", weights=given), frame)


def test_weights_overwrite_no_column(on):
    with pytest.raises(dn.ColumnError, match="would overwrite"):
        on(weighted().rename({"signal": "(weights)"})).select("y", weights=pl.col("w"))


@pytest.mark.parametrize("wrong", [-1.0, np.nan, np.inf, None, 1e300])
def test_unusable_weights_are_refused(on, wrong):
    frame = weighted(30).with_columns(w=pl.Series([1.0] * 29 + [wrong]))
    with pytest.raises(dn.DataError, match="Weights 'w' hold"):
        on(frame).select("y", weights="w")
    with pytest.raises(dn.DataError, match="Weights 'w' hold"):
        on(frame).ber("y", "guess", weights="w")


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1.0], "1 weights for 30 rows"),
        (np.ones(31), "31 weights for 30 rows"),
        ("colour", "must be numbers"),
        ("ww", "Did you mean 'w'"),
        (np.zeros(30), "weight of zero"),
    ],
)
def test_weights_that_do_not_fit_are_refused(on, weights, message):
    with pytest.raises(dn.DenselError, match=message):
        on(weighted(30)).area_ratios("y", weights=weights)


def test_a_class_without_weight_is_no_class(on):
    frame = labelled()
    weighted = on(frame).area_ratios("y", weights=pl.col("y") != "b")
    assert_frame_equal(weighted, frame.filter(pl.col("y") != "b").densel.area_ratios("y"))


def test_whole_weights_are_relative_too(on):
    frame = weighted()
    for table in (lambda d: d.rank("y", weights="w"), lambda d: d.ber("y", "guess", weights="w")):
        scaled = on(frame.with_columns(pl.col("w") * 2000))
        assert_frame_equal(table(scaled), table(frame.densel))


def test_a_table_of_counts_has_the_evidence_of_all_its_rows(on):
    cells = {"smoker": [True, False] * 2, "y": [1, 1, 0, 0], "w": [300, 700, 200, 800]}
    found = on(pl.DataFrame(cells)).rank("y", counts="w")
    assert_frame_equal(found, repeated(pl.DataFrame(cells)).densel.rank("y"))
    exact = stats.fisher_exact([[300, 700], [200, 800]]).pvalue
    assert found["p_value"].item() == pytest.approx(exact, rel=0.25)
    assert on(pl.DataFrame(cells)).rank("y", weights="w")["p_value"].item() > 0.5


@pytest.mark.parametrize("wrong", [1.5, -1.0, None])
def test_counts_must_be_whole(on, wrong):
    frame = weighted(30).with_columns(w=pl.Series([1.0] * 29 + [wrong]))
    with pytest.raises(dn.DataError, match=r"Counts 'w' hold.*weights="):
        on(frame).select("y", counts="w")


def test_a_column_with_a_role_is_no_candidate_and_stays(on):
    frame = labelled().with_columns(w=pl.when(y="a").then(5).otherwise(1))
    for options in ({"weights": "w"}, {"counts": "w"}, {"weights": pl.col("w").sqrt()}):
        assert "w" not in on(frame).rank("y", **options)["feature"]
        assert on(frame).select("y", **options).columns == ["signal", "colour", "y", "w"]
