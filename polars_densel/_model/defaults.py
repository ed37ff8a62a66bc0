"""The estimators behind `"forest"` and `"tree"`, which aim at a low balanced error rate."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from polars_densel._arrays import Floats
from polars_densel._columns.options import check_choice
from polars_densel.exceptions import OptionError

_TREES = 200
_CORRECTION = 0.75
"""Short of the full correction, so that a stray vote cannot decide for a very rare class."""


class BalancedForest(RandomForestClassifier):  # type: ignore[misc]
    """A random forest whose votes are corrected for the sizes of the classes.

    Class weights alone hardly move a fully grown tree: its leaves are pure, and the room that a
    class wins follows the number of its *distinct* rows in the tree's sample.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        sizes = np.unique(y, return_counts=True)[1]
        distinct = sizes * -np.expm1(-sizes.mean() / sizes)
        self.vote_weights_ = distinct**-_CORRECTION
        return self

    def predict_proba(self, X: Any) -> Floats:
        votes: Floats = super().predict_proba(X)
        votes *= self.vote_weights_
        votes /= np.einsum("ij->i", votes)[:, None]
        return votes


class PrunedTree(DecisionTreeClassifier):  # type: ignore[misc]
    """A tree in which no leaf or split is worth less than a row or two of the rarest class.

    `fit` sets `min_weight_fraction_leaf` and `ccp_alpha` accordingly.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        sizes = np.unique(y, return_counts=True)[1]
        # A tiny class must not stunt the whole tree.
        rare_row = 1 / len(sizes) / max(sizes.min(), sizes.mean() / 10, 8)
        self.set_params(min_weight_fraction_leaf=2 * rare_row, ccp_alpha=rare_row)
        super().fit(X, y, sample_weight, check_input)
        return self


OWN_ESTIMATORS = (BalancedForest, PrunedTree)


def template_of(estimator: Any, seed: int) -> Any:
    """An unfitted classifier."""
    if isinstance(estimator, str):
        check_choice("estimator", estimator, ("forest", "tree"))
        if estimator == "tree":
            return PrunedTree(class_weight="balanced", random_state=seed)
        return BalancedForest(
            _TREES,
            criterion="entropy",
            class_weight="balanced",
            n_jobs=pl.thread_pool_size(),
            random_state=seed,
        )
    usable = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not usable or not is_classifier(estimator):
        raise OptionError(
            f'estimator={estimator!r} is not "forest", "tree" or an instance of a scikit-learn '
            "classifier."
        )
    return clone(estimator)
