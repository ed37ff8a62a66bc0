"""Our own estimators. They learn from class-balanced weights, and are calibrated afterwards."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import clone, is_classifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier

from polars_densel._columns.options import check_choice
from polars_densel.exceptions import OptionError

_NAMES = ("auto", "boosting", "forest", "tree")
_TREES = 200
_ROWS_FOR_A_FOREST = 20_000
"""Above this, a forest is slow and huge, and boosting has the rows that it needs."""
_STOPPING_EVERY, _STOPPING_ROWS = 7, 20_000
"""One row in seven tells boosting when to stop, but no more than so many."""
_LEAST_ROWS_TO_STOP, _ROUNDS_IF_FEW = 200, 50
_RARE_PER_LEAF, _LEAST_LEAVES = 5, 25
"""A leaf should expect a few rows of the rarest class, or it only recalls single ones."""
_MANY_ROWS, _MOST_ROUNDS, _LONG_STEP = 200_000, 400, 0.2
"""With more rows, boosting takes fewer and longer steps."""


class BalancedForest(RandomForestClassifier):  # type: ignore[misc]
    """A random forest whose leaves grow with a large table, so that its size does not."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if len(y) > _ROWS_FOR_A_FOREST:
            self.set_params(min_samples_leaf=len(y) // (_ROWS_FOR_A_FOREST // 2))
        super().fit(X, y, sample_weight)
        return self


class ExtraForest(ExtraTreesClassifier):  # type: ignore[misc]
    """Extremely randomised trees, whose smoother borders suit measurements.

    A random cut tells less than the best one, so `fit` has each node try twice the usual columns.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.set_params(max_features=min(round(2 * np.sqrt(X.shape[1])), X.shape[1]))
        super().fit(X, y, sample_weight)
        return self


class PrunedTree(DecisionTreeClassifier):  # type: ignore[misc]
    """A tree in which no leaf or split is worth less than a row or two of the rarest class.

    `fit` sets `min_weight_fraction_leaf` and `ccp_alpha` accordingly.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        sizes = np.unique(y, return_counts=True)[1]
        # A tiny class must not stunt the whole tree.
        rare_row = 1 / len(sizes) / max(float(sizes.min()), float(sizes.mean()) / 10, 8)
        self.set_params(min_weight_fraction_leaf=2 * rare_row, ccp_alpha=rare_row)
        super().fit(X, y, sample_weight, check_input)
        return self


class Boosting(HistGradientBoostingClassifier):  # type: ignore[misc]
    """Histogram boosting that sizes itself to the table. It expects the rows in random order."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        rarest = int(sizes.min())
        leaf = min(_RARE_PER_LEAF * len(y) // rarest, len(y) // _LEAST_LEAVES, rarest)
        self.set_params(min_samples_leaf=max(leaf, 1))
        if len(y) > _MANY_ROWS:
            self.set_params(learning_rate=_LONG_STEP, max_iter=_MOST_ROUNDS // 2)
        if len(y) < _LEAST_ROWS_TO_STOP or sizes.max() < _STOPPING_EVERY:
            self.set_params(early_stopping=False, max_iter=_ROUNDS_IF_FEW)
            super().fit(_binnable(X), y, weights)
            return self
        every, aside = max(_STOPPING_EVERY, len(y) // _STOPPING_ROWS), np.zeros(len(y), bool)
        for code in range(len(sizes)):
            aside[np.flatnonzero(codes == code)[every - 1 :: every]] = True
        held_out = {"X_val": X[aside], "y_val": y[aside], "sample_weight_val": weights[aside]}
        super().fit(_binnable(X[~aside]), y[~aside], weights[~aside], **held_out)
        return self


def _binnable(matrix: Any) -> Any:
    """scikit-learn cannot bin a column that has no value at all."""
    empty = np.isnan(np.fmax.reduce(matrix))
    return np.where(empty, matrix.dtype.type(0), matrix) if empty.any() else matrix


OWN_ESTIMATORS = {
    BalancedForest: "forest",
    ExtraForest: "forest with random cuts",
    PrunedTree: "tree",
    Boosting: "boosting",
}


def check_estimator(estimator: Any) -> Any:
    """A name, or an unfitted copy of the user's classifier."""
    if isinstance(estimator, str):
        check_choice("estimator", estimator, _NAMES)
        return estimator
    usable = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not usable or not is_classifier(estimator):
        raise OptionError(
            f"estimator={estimator!r} is not one of {_NAMES} or an instance of a scikit-learn "
            "classifier."
        )
    return clone(estimator)


def templates_of(estimator: Any, rows: int, seed: int, *, tune: bool = False) -> list[Any]:
    """The unfitted classifiers to choose from. Of equally good ones, the first is taken."""
    if not isinstance(estimator, str):
        return [estimator]
    forest, extra = (
        kind(_TREES, criterion="entropy", n_jobs=pl.thread_pool_size(), random_state=seed)
        for kind in (BalancedForest, ExtraForest)
    )
    boosting = Boosting(
        max_iter=_MOST_ROUNDS,
        l2_regularization=10.0,
        max_features=0.3,
        categorical_features=None,
        early_stopping=True,
        tol=1e-4,
        random_state=seed,
    )
    if estimator == "auto":
        forests = [forest] if tune else [forest, extra]  # tuning tries several of each already
        return [boosting] if rows > _ROWS_FOR_A_FOREST else [*forests, boosting]
    return [
        {"forest": forest, "boosting": boosting, "tree": PrunedTree(random_state=seed)}[estimator]
    ]
