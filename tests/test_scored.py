"""AUC, cut-offs, and error rates with weights and groups."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.special import expit, ndtr
from sklearn import metrics

import polars_densel as dn


def scored(rows=400, seed=0, shift=1.0):
    random, y = np.random.default_rng(seed), np.arange(rows) % 5 == 0
    return pl.DataFrame({"y": y, "score": random.normal(shift * y), "site": np.arange(rows) % 3})


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), max_size=40))
def test_auc_and_cutoffs_equal_scikit_learns(rows):
    frame = pl.DataFrame([(True, 3), (False, 2), *rows], ["y", "score"], orient="row")
    auc, low, high = frame.densel.auc("y", "score").row(0)
    assert auc == pytest.approx(metrics.roc_auc_score(*frame))
    assert 0 <= low <= auc <= high <= 1
    assert frame.densel.auc("y", "score", positive=False)["auc"][0] == pytest.approx(1 - auc)
    for cutoff, flagged, recall, precision, lift, ber in frame.densel.cutoffs("y", "score").rows():
        truth, flags = frame["y"], frame["score"] >= cutoff
        expected = metrics.precision_recall_fscore_support(truth, flags, average="binary")[:2]
        assert (precision, recall, flagged) == pytest.approx((*expected, flags.mean()))
        assert lift == pytest.approx(precision / truth.mean())
        assert ber == pytest.approx(1 - metrics.balanced_accuracy_score(truth, flags))


@pytest.mark.parametrize(("rows", "shift"), [(50, 1), (400, 0), (400, 2.5)])
def test_the_interval_of_an_auc_covers_the_truth(rows, shift):
    found = pl.concat(scored(rows, seed, shift).densel.auc("y", "score") for seed in range(200))
    truth = float(ndtr(shift / np.sqrt(2)))
    assert ((found["low"] <= truth) & (truth <= found["high"])).mean() > 0.9


def test_auc_by_a_column_and_the_positive_class_from_the_name(on):
    frame = scored().with_columns(y=pl.when("y").then(pl.lit("bad")).otherwise(pl.lit("good")))
    found = on(frame.rename({"score": "probability_bad"})).auc("y", "probability_bad", by="site")
    for site, auc in found.select("site", "auc").rows():
        part = frame.filter(site=site)
        assert auc == pytest.approx(metrics.roc_auc_score(part["y"] == "bad", part["score"]))


def test_many_cutoffs_are_thinned_around_the_best(on):
    frame = scored(20_000)
    found = on(frame).cutoffs("y", "score")
    false_alarms, hits, _ = metrics.roc_curve(frame["y"], frame["score"])
    assert 500 < found.height <= 1000
    assert found["ber"].min() == pytest.approx(np.min(1 - hits + false_alarms) / 2)
    assert found["flagged"][-1] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score": pl.lit("high")}, "Score 'score' has type String"),
        ({"score": pl.when("y").then("score")}, "missing in 320 rows"),
        ({"y": "site"}, "positive="),
    ],
)
def test_unusable_scores_are_named(on, change, message):
    with pytest.raises(dn.DenselError, match=message):
        on(scored().with_columns(**change)).auc("y", "score")


def test_the_chart_of_cutoffs_names_the_best():
    chart = scored(shift=9).densel.plot.cutoffs("y", "score")
    assert "flags 20% and catches 100%" in str(chart.to_dict()["title"])


def test_confusion_with_weights_and_counts(on):
    frame = scored().with_columns(predicted=pl.col("score") > 0.5, w=pl.col("site") + 1)
    expected = metrics.accuracy_score(frame["y"], frame["predicted"], sample_weight=frame["w"])
    weighted = on(frame).confusion("y", "predicted", weights="w").overall
    assert weighted["accuracy"][0] == pytest.approx(expected)
    repeated = frame[np.repeat(np.arange(400), frame["w"])].densel.confusion("y", "predicted")
    assert_frame_equal(on(frame).confusion("y", "predicted", counts="w").overall, repeated.overall)


@pytest.mark.parametrize(("groups", "mixed"), [(8, True), (30, True), (16, False), (200, False)])
def test_intervals_count_groups(groups, mixed):
    def interval(seed, **roles):
        random = np.random.default_rng(seed)
        person = np.repeat(np.arange(groups), random.integers(5, 80, groups))
        y = (np.arange(len(person)) if mixed else person) % 2
        wrong = random.random(len(y)) < expit(random.normal(0, 1.5, groups))[person]
        frame = pl.DataFrame({"y": y, "predicted": y ^ wrong, "person": person})
        found = frame.densel.confusion("y", "predicted", **roles).overall
        return found.select("ber_low", "ber_high", "accuracy_low", "accuracy_high").row(0)

    for roles, least, most in (({"groups": "person"}, 0.9, 1), ({}, 0, 0.7)):
        found = np.array([interval(seed, **roles) for seed in range(100)])
        covered = ((found[:, ::2] <= 0.5) & (found[:, 1::2] >= 0.5)).mean(0)
        assert least <= covered.min() <= covered.max() <= most


def test_groups_of_one_row_change_little(on):
    frame = scored(3000).with_columns(predicted=pl.col("score") > 0.5).with_row_index()
    found = on(frame).ber("y", "predicted", groups="index", by="site")
    assert_frame_equal(found, on(frame).ber("y", "predicted", by="site"), abs_tol=0.01)
