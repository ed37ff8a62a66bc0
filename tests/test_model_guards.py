"""The safeguards of splitting, validating and improving, each on a table planted to need it."""

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from support import separable_on_purpose

import polars_densel as dn

pytestmark = separable_on_purpose

seeds = pytest.mark.parametrize("seed", [0, 1])


class Stubborn(ClassifierMixin, BaseEstimator):
    """Always gives one answer: `narrow` on one column, `wide` on more. With None, it learns."""

    def __init__(self, narrow=None, wide=None):
        self.narrow = narrow
        self.wide = wide

    def fit(self, X, y):
        answer = self.narrow if X.shape[1] == 1 else self.wide
        constant = DummyClassifier(strategy="constant", constant=answer)
        self.inner_ = (GaussianNB() if answer is None else constant).fit(X, y)
        self.classes_ = self.inner_.classes_
        return self

    def predict(self, X):
        return self.inner_.predict(X)


@seeds
def test_improve_does_not_help_one_class_at_the_cost_of_the_ber(seed):
    random, y = np.random.default_rng(seed), np.arange(300) % 3
    # `main` sets class 2 apart, and only `extra` tells 0 from 1.
    columns = {"main": random.normal(8 * (y == 2)), "extra": random.normal(8 * (y == 0))}
    frame = pl.DataFrame(columns | {"y": y})

    def improved(estimator):
        model = frame.drop("extra").densel.train("y", estimator=estimator, seed=seed)
        return frame.densel.improve(model, focus=0)

    assert improved(Stubborn()).features == ["main", "extra"]
    # Answering 0 for every row ends that class's errors, and takes the BER from 1/3 to 2/3.
    with pytest.warns(dn.DenselWarning, match="kept as it is"):
        kept = improved(Stubborn(wide=0))
    assert kept.features == ["main"]
    assert kept.expected_ber < 0.5


@seeds
def test_improve_first_adds_the_marker_of_the_class_that_the_focus_is_mistaken_for(seed):
    random, y = np.random.default_rng(seed), np.arange(300) % 5
    # The markers are equally good, so only the model's mistakes can favour one.
    markers = {f"marks_{label}": random.normal(8 * (y == label)) for label in range(1, 5)}
    frame = pl.DataFrame({"noise": random.normal(size=300), **markers, "y": y})
    for rival in (1, 3, 4):
        start = frame.select("noise", "y")
        model = start.densel.train("y", estimator=Stubborn(narrow=rival), seed=seed)
        added = frame.densel.improve(model, focus=0).changes.filter("focus")["added"].item()
        assert added[0] == f"marks_{rival}"


class RightAtOneSite(ClassifierMixin, BaseEstimator):
    """Reads the answer from the second column where the first is `max_features`; else says 0."""

    def __init__(self, max_features=1):
        self.max_features = max_features

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.where(X[:, 0] == self.max_features, X[:, 1], 0).astype(int)


@seeds
def test_the_expected_ber_does_not_profit_from_the_luck_of_the_tuned_value(seed):
    random = np.random.default_rng(seed)
    site, y = np.repeat(np.arange(5), 20), np.arange(100) % 2
    noise = {name: random.normal(size=100) for name in ("a", "b")}
    frame = pl.DataFrame({"where": site, "answer": y, **noise, "site": site, "y": y})
    model = frame.densel.train("y", estimator=RightAtOneSite(), tune=True, groups="site", seed=seed)
    # Each value is right in one fold of five, so the value that the others choose only guesses.
    assert model.tuning["ber"].to_list() == pytest.approx([0.4] * 3)
    assert model.expected_ber == pytest.approx(0.5)
    assert model.validation.overall["ber"].item() == pytest.approx(0.5)


def mistakes_in_folds(texts, y, seed):
    frame = pl.DataFrame({"x": texts, "y": y})
    found = frame.densel.cross_val_predict("y", steps=[dn.Clean()], estimator="tree", seed=seed)
    return found["predicted"].ne_missing(found["y"]).sum()


@seeds
def test_text_is_read_as_numbers_in_the_fold_that_lacks_the_proof_of_a_decimal_comma(seed):
    y = np.arange(200) % 2
    # No value repeats, so as categories they tell nothing. Only "1,5" cannot be thousands.
    texts = ["1,5", *(f"{1 + 7 * y[row]},{row:03}" for row in range(1, 200))]
    assert mistakes_in_folds(texts, y, seed) == 0


@seeds
def test_codes_stay_text_in_the_fold_that_lacks_the_only_word(seed):
    y = np.arange(200) % 2
    texts = ["other", *(str(10 + 10 * label) for label in y[1:])]
    assert mistakes_in_folds(texts, y, seed) <= 1  # nothing can be known of the word's own row


@seeds
def test_rare_classes_keep_enough_rows_when_validation_takes_a_sample(seed):
    y = np.repeat([0, 1, 2], [300_000, 700, 40])
    frame = pl.DataFrame({"x": np.random.default_rng(seed).normal(size=len(y)), "y": y})
    model = frame.densel.train("y", estimator=DummyClassifier(), seed=seed)
    common, rare, rarest = model.validation.by_class["n"]
    assert common < 110_000
    assert rare > 400  # a third, like the common class, would be 233
    assert rarest == 40


def test_a_split_by_groups_shares_the_classes_evenly():
    person = np.repeat(np.arange(12), 5)
    frame = pl.DataFrame({"person": person, "y": person % 2})
    # One draw of four people has two of each class less than half of the time.
    for seed in range(20):
        _, test = frame.densel.split("y", test_size=1 / 3, groups="person", seed=seed)
        assert np.bincount(test["y"]).tolist() == [10, 10], seed
