"""The one setting that `tune=True` varies for each kind of estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier

from polars_densel._metrics.confusion import Confusion
from polars_densel.exceptions import OptionError

_LEAVES, _DEPTHS = (4, 8, 31, 63), (2, 3, 5, 7)
_BY_LIBRARY = {
    "lightgbm": ("num_leaves", _LEAVES),
    "xgboost": ("max_depth", _DEPTHS),
    "catboost": ("depth", _DEPTHS),
}


def settings_to_try(template: Any, features: int) -> list[dict[str, int]]:
    """The size of a boosted tree; for a forest, columns on both sides of the usual square root."""
    values: Sequence[int]
    if (library := type(template).__module__.partition(".")[0]) in _BY_LIBRARY:
        name, values = _BY_LIBRARY[library]
    elif isinstance(template, HistGradientBoostingClassifier):
        name, values = "max_leaf_nodes", _LEAVES
    elif isinstance(template, GradientBoostingClassifier):
        name, values = "max_depth", _DEPTHS
    elif (name := "max_features") in template.get_params():
        counts = np.rint(np.sqrt(features) * np.array([0.5, 1, 2, 4])).clip(1, features)
        values = np.unique(counts).astype(int).tolist()
    else:
        raise OptionError(
            "tune=True picks max_features, or the size of boosted trees, which "
            f"{type(template).__name__} does not have. Pass a GridSearchCV instead."
        )
    return [{name: value} for value in values]


def variants(templates: Sequence[Any], features: int) -> list[tuple[Any, dict[str, int]]]:
    return [
        (clone(template).set_params(**setting), setting)
        for template in templates
        for setting in settings_to_try(template, features)
    ]


def tuning_table(
    settings: list[dict[str, int]], results: list[Confusion], best: int
) -> pl.DataFrame:
    scores = pl.concat(result.overall.select("accuracy", "kappa", "ber") for result in results)
    return pl.DataFrame(settings).hstack(scores).with_columns(chosen=pl.row_index() == best)
