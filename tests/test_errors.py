"""The balanced error rate, the confusion table and the challenge score."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn.metrics import recall_score
from support import streamed

import polars_densel as dn

CARET_NAMES = {
    "AccuracyLower": "accuracy_low",
    "AccuracyUpper": "accuracy_high",
    "AccuracyNull": "no_information_rate",
    "AccuracyPValue": "accuracy_p_value",
    "McnemarPValue": "mcnemar_p_value",
}


def outcomes(truth, predicted):
    return pl.DataFrame({"truth": truth, "predicted": predicted})


def expanded(counts):
    return counts[np.repeat(np.arange(counts.height), counts["count"])]


@pytest.mark.parametrize("case", ["har", "sylva"])
def test_confusion_matches_caret(on, reference_dir, case):
    counts = pl.read_csv(reference_dir / "confusion_counts.csv").filter(case=case).drop("case")
    found = on(expanded(counts)).confusion("truth", "predicted")
    assert_frame_equal(found.counts, counts, check_row_order=False)
    caret = pl.read_csv(reference_dir / "confusion_statistics_caret.csv", null_values="NA")
    for _, label, statistic, value in caret.filter(case=case).rows():
        table = found.by_class.filter(pl.col("class") == label) if label else found.overall
        name = CARET_NAMES.get(statistic, statistic.lower().replace(" ", "_"))
        expected = None if value is None or np.isnan(value) else pytest.approx(value, 1e-9, 0)
        assert table[name].item() == expected, statistic


def test_the_published_sylva_table(on):
    counts = outcomes([-1, -1, 1, 1], [-1, 1, -1, 1]).with_columns(count=np.array([1223, 5, 6, 74]))
    ber, sigma, low, high, n = on(expanded(counts)).ber("truth", "predicted").row(0)
    assert (ber, sigma, n) == pytest.approx((0.039536, 0.014752, 1308), abs=1e-6)
    assert 0 < low < ber - sigma < ber + 2 * sigma < high < 0.1
    assert dn.challenge_score(ber, 0.057885, sigma) == pytest.approx(0.052596, abs=1e-6)


def test_challenge_score_at_its_limits():
    assert dn.challenge_score(0.1, 0.1, 0) == 0.1
    assert dn.challenge_score(0.1, 0.3, 0) == pytest.approx(0.3)
    with pytest.raises(dn.OptionError, match="guess=5"):
        dn.challenge_score(0.1, 5, 0.01)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5)), min_size=1))
def test_ber_is_one_less_the_mean_recall_whatever_the_class_sizes(pairs):
    truth, predicted = np.array(pairs).T
    frame = outcomes(truth, predicted)
    expected = 1 - recall_score(truth, predicted, labels=np.unique(truth), average="macro")
    for rows in (frame, pl.concat([frame, frame.filter(truth=truth[0])])):
        ber, _, low, high, _ = rows.densel.ber("truth", "predicted").row(0)
        assert ber == pytest.approx(expected)
        assert 0 <= low <= ber <= high <= 1


def grouped():
    truth, predicted, site = np.random.default_rng(0).integers(0, 3, (3, 200))
    return outcomes(truth, predicted).with_columns(site=pl.Series(site).replace(0, None))


def test_by_scores_each_group_alone(on):
    frame = grouped()
    parts = [frame.filter(pl.col("site").eq_missing(site)) for site in (1, 2, None)]
    expected = pl.concat(part.densel.ber("truth", "predicted") for part in parts)
    expected = expected.insert_column(0, pl.Series("site", [1, 2, None]))
    assert_frame_equal(on(frame).ber("truth", "predicted", by="site"), expected)


def test_by_refuses_a_name_that_the_result_needs(on):
    with pytest.raises(dn.ColumnError, match="its own 'n'"):
        on(grouped().rename({"site": "n"})).ber("truth", "predicted", by="n")


@pytest.mark.parametrize("form", [pl.DataFrame.clone, pl.DataFrame.lazy])
def test_the_expression_agrees_with_the_table(form):
    frame, ber = grouped(), pl.col("truth").densel.ber("predicted").alias("ber")
    expected = frame.densel.ber("truth", "predicted", by="site").select("site", "ber")
    found = form(frame).group_by("site").agg(ber).lazy().collect()
    assert_frame_equal(found, expected, check_row_order=False)
    whole = form(frame).select(ber).lazy().collect()
    assert_frame_equal(whole, frame.densel.ber("truth", "predicted").select("ber"))


COVERAGE = {
    "common errors": ([200, 200], [0.3, 0.2]),
    "rare class": ([1228, 80], [0.004, 0.075]),
    "few errors": ([500, 20], [0.002, 0.03]),
    "mostly none": ([30, 30], [0.005, 0.005]),
    "tiny classes": ([3, 5, 4], [0.2, 0.1, 0.5]),
    "26 classes": ([30] * 26, [0.02] * 26),
    "many classes, few errors": ([10] * 200, [0.02] * 200),
    "many classes, few hits": ([10] * 200, [0.98] * 200),
    "uneven classes": ([5, 200] * 50, [0.05, 0.001] * 50),
    "one row a class": ([1] * 200, [0.2] * 200),
}


def coverage(sizes, rates, trials=1000):
    errors = np.random.default_rng(0).binomial(sizes, rates, (trials, len(sizes)))
    trial, truth = np.indices(errors.shape).reshape(2, -1)
    cells = pl.DataFrame({"trial": trial, "truth": truth})
    wrong = cells.with_columns(predicted=(truth + 1) % len(sizes), rows=errors.ravel())
    right = cells.with_columns(predicted=truth, rows=(sizes - errors).ravel())
    table = pl.concat([wrong, right]).densel.ber("truth", "predicted", by="trial", counts="rows")
    return table.select(pl.lit(np.mean(rates)).is_between("low", "high").mean()).item()


@pytest.mark.parametrize(("sizes", "rates"), COVERAGE.values(), ids=COVERAGE)
def test_the_interval_keeps_its_coverage(sizes, rates):
    assert coverage(sizes, rates) >= 0.94  # 95%, less the error of the simulation


def test_the_interval_is_not_needlessly_wide():
    assert coverage(*COVERAGE["common errors"]) < 0.98


def test_only_one_class_is_ever_predicted(on):
    found = on(outcomes(["a", "a", "b"], ["a"] * 3)).confusion("truth", "predicted")
    assert found.table.rows() == [("a", 2, 0), ("b", 1, 0)]
    assert found.by_class["precision"].to_list() == [2 / 3, None]
    assert found.overall["ber"].item() == 0.5


def test_a_class_appears_only_in_the_predictions(on):
    found = on(outcomes(["a", "a", "b"], ["a", "c", "b"])).confusion("truth", "predicted")
    assert found.table.rows() == [("a", 1, 0, 1), ("b", 0, 1, 0), ("c", 0, 0, 0)]
    assert found.by_class["sensitivity"].to_list() == [0.5, 1, None]
    assert found.overall["ber"].item() == 0.25


@pytest.mark.parametrize(
    "types",
    [
        (pl.Enum(["1", "0"]), pl.String),
        (pl.Enum(["1", "0"]), pl.Enum(["0", "1", "2"])),
        (pl.Categorical, pl.String),
        (pl.Int8, pl.Int64),
        (pl.UInt64, pl.Int64),
        (pl.Int64, pl.Float32),
        (pl.Boolean, pl.Int64),
        (pl.Decimal(5, 2), pl.Boolean),
    ],
    ids=str,
)
def test_labels_are_compared_by_value(on, types):
    frame = outcomes([0, 0, 1, 1], [0, 1, 1, 1])
    if not types[0].is_numeric() and types[0] != pl.Boolean:
        frame = frame.cast(pl.String)
    frame = frame.cast(dict(zip(frame.columns, types, strict=True)))
    assert on(frame).ber("truth", "predicted")["ber"].item() == 0.25
    assert on(frame).confusion("truth", "predicted").counts["count"].sum() == 4


@pytest.mark.parametrize("verb", ["ber", "confusion"])
@pytest.mark.parametrize(
    ("truth", "predicted", "message"),
    [
        (["0", "1"], [0, 1], "'truth' has type String but prediction 'predicted' has type Int64"),
        ([0, 1, 1], [0.2, 0.9, 1.0], "'predicted' looks continuous"),
        ([0.1, 1.7, 2.3], [0.2, 1.6, 2.3], "'truth' looks continuous"),
        ([None, None], [0, 1], "missing in every row"),
        (range(2000), range(2000), "limit of 1,000 classes"),
    ],
)
def test_what_is_not_classes_is_refused(on, verb, truth, predicted, message):
    with pytest.raises(dn.DenselError, match=message):
        getattr(on(outcomes(truth, predicted)), verb)("truth", "predicted")


def test_null_predictions_are_errors(on):
    verbs = on(outcomes(["a", "a", "b", "b"], ["a", None, "b", "b"]))
    with pytest.warns(dn.DenselWarning, match="missing in 1 row; they count as errors"):
        assert verbs.ber("truth", "predicted")["ber"].item() == 0.25
    with pytest.warns(dn.DenselWarning, match="count as errors"):
        found = verbs.confusion("truth", "predicted")
    assert found.overall["accuracy"].item() == 0.75
    assert found.table.rows() == [("a", 1, 0, 1), ("b", 0, 2, 0)]


def test_rows_without_a_truth_are_not_scored(on):
    with pytest.warns(dn.DenselWarning, match="'truth' is missing in 1 row"):
        found = on(outcomes(["a", None, "b"], ["a", "z", "b"])).confusion("truth", "predicted")
    assert found.table.rows() == [("a", 1, 0), ("b", 0, 1)]


def test_labels_that_differ_only_by_case_are_mentioned(on):
    with pytest.warns(dn.DenselWarning, match="'A', 'a' of 'truth' and 'predicted' differ only"):
        assert on(outcomes(["a", "b"], ["A", "b"])).ber("truth", "predicted")["ber"].item() == 0.5


def test_confusion_prints_its_tables_and_escapes_html():
    found = outcomes(["<script>", "b"], ["<script>", "b"]).densel.confusion("truth", "predicted")
    assert all(word in repr(found) for word in ("<script>", "kappa", "sensitivity"))
    assert "&lt;script&gt;" in found._repr_html_()
    assert "<script>" not in found._repr_html_()


@pytest.mark.parametrize("labels", [np.arange(1, 1001), np.arange(-3, 4) * 100, [7, 10**9]])
def test_the_error_of_many_rows_with_any_integer_labels(labels):
    truth, guess = np.random.default_rng(0).choice(labels, (2, 450_000))
    predicted = np.where(np.arange(len(truth)) % 3, truth, guess)
    frame = outcomes(truth, predicted)
    expected = pytest.approx(1 - recall_score(truth, predicted, average="macro"))
    assert frame.densel.ber("truth", "predicted")["ber"][0] == expected
    assert streamed(frame).ber("truth", "predicted")["ber"][0] == expected
    assert frame.select(pl.col("truth").densel.ber("predicted")).item() == expected


def test_a_thousand_classes_and_a_missing_prediction_in_another_batch():
    truth = np.arange(450_000) % 1000 + 2
    frame = outcomes(truth, pl.Series(np.roll(truth, 1)).scatter(len(truth) - 1, None))
    with pytest.warns(dn.DenselWarning, match="missing in 1 row"):
        assert streamed(frame).ber("truth", "predicted")["ber"][0] == 1


@pytest.mark.parametrize("step", [1, 400], ids=["in each batch", "only in all together"])
def test_too_many_classes_among_many_rows_are_refused(step):
    labels = np.arange(450_000) // step % 1010
    with pytest.raises(dn.LimitError, match="limit of 1,000 classes"):
        streamed(outcomes(labels, labels)).ber("truth", "predicted")
