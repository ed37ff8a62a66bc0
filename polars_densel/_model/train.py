"""Training: fit the steps and the estimator, and estimate honestly how they will do."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from polars_densel._engine.frames import column
from polars_densel._engine.source import Source
from polars_densel._model.classifier import Classifier
from polars_densel._model.counters import mention_counters
from polars_densel._model.folds import Folds
from polars_densel._model.model import Model
from polars_densel._model.procedure import Procedure
from polars_densel._model.validation import judged, predict_held_out
from polars_densel._select.step import Select
from polars_densel.exceptions import DataError, OptionError, silenced


def train(source: Source, procedure: Procedure, template: Any, *, tune: bool) -> Model:
    if tune and "max_features" not in template.get_params():
        raise OptionError(
            f"tune=True picks max_features, which {type(template).__name__} does not have. "
            "Pass a GridSearchCV as the estimator instead."
        )
    target = procedure.target
    selects = any(isinstance(step, Select) for step in procedure.steps)
    with silenced() if selects else nullcontext():  # a selection mentions the same things
        procedure.classes(source)
    recipe, names, rows = learned = procedure.learn(source)
    if not names:
        raise DataError(
            "No columns are left to train on. Use Select(k=...) to keep the best few whatever "
            "their scores; fit(...).explain() tells why each was dropped."
        )
    mention_counters(rows, names)
    folds = Folds.of(source, procedure)
    templates = _candidates(template, len(names)) if tune else [template]
    with silenced():
        answers = predict_held_out(folds, procedure, templates)
    truth = column(folds.rows, target)
    tuning, best, predicted = (
        _tune(folds, truth, templates, answers) if tune else (None, 0, answers[0])
    )
    validation = judged(truth, predicted)
    classifier = Classifier.fit(templates[best], rows, names, target)
    expected = validation.overall["ber"].item()
    usual = procedure.expectations(source, learned)
    return Model(
        recipe, expected, validation, classifier, usual, procedure, templates[best], tuning
    )


def _candidates(template: Any, features: int) -> list[Any]:
    """Values of `max_features` on both sides of the usual square root."""
    counts = np.rint(np.sqrt(features) * np.array([0.5, 1, 2, 4])).clip(1, features)
    return [clone(template).set_params(max_features=int(count)) for count in np.unique(counts)]


def _tune(
    folds: Folds, truth: pl.Series, templates: list[Any], answers: list[pl.Series]
) -> tuple[pl.DataFrame, int, pl.Series]:
    """The table, the best candidate, and predictions that do not profit from choosing it."""
    scores = pl.concat(judged(truth, answer).overall for answer in answers)
    best = int(scores["ber"].to_numpy().argmin())
    table = scores.select(
        pl.Series("max_features", [template.max_features for template in templates]),
        "accuracy",
        "kappa",
        "ber",
        chosen=pl.row_index() == best,
    )
    parts = []
    for train, test in folds.pairs:
        rates = [judged(truth[train], answer[train]).overall["ber"].item() for answer in answers]
        parts.append(answers[int(np.argmin(rates))][test])
    return table, best, folds.in_row_order(parts)
