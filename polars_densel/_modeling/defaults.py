"""The estimators behind `"forest"` and `"tree"`."""

from typing import Any

import polars as pl
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from polars_densel._frames.options import check_choice
from polars_densel.exceptions import OptionError


def template_of(estimator: Any, seed: int) -> Any:
    """An unfitted classifier."""
    if not isinstance(estimator, str):
        if (
            isinstance(estimator, type)
            or not hasattr(estimator, "__sklearn_tags__")
            or not is_classifier(estimator)
        ):
            raise OptionError(
                f'estimator={estimator!r} is not "forest", "tree" or an instance of a '
                "scikit-learn classifier."
            )
        return estimator
    check_choice("estimator", estimator, ("forest", "tree"))
    if estimator == "tree":
        return DecisionTreeClassifier(class_weight="balanced", random_state=seed)
    return RandomForestClassifier(
        class_weight="balanced", n_jobs=pl.thread_pool_size(), random_state=seed
    )
