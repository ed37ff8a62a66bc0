"""Training: fit the steps and the estimator, and estimate honestly how they will do."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import polars as pl

from polars_densel._engine.source import Source
from polars_densel._metrics.confusion import Confusion
from polars_densel._model.defaults import OWN_ESTIMATORS, templates_of
from polars_densel._model.folds import Folds
from polars_densel._model.importances import importances
from polars_densel._model.leaks import mention_counters, mention_leaks
from polars_densel._model.model import Model
from polars_densel._model.procedure import Procedure
from polars_densel._model.tuning import tuning_table, variants
from polars_densel._model.validation import (
    HeldOut,
    best_of,
    fit_final,
    predict_held_out,
    without_hindsight,
)
from polars_densel._select.step import Select
from polars_densel.exceptions import DataError, silenced, warn

_HARDLY_EVER, _RANKS_WELL, _ENOUGH_ROWS = 0.02, 0.65, 30
"""A recall, an AUC, and the rows of a class that it takes to tell them from luck."""


def train(source: Source, procedure: Procedure, estimator: Any, *, tune: bool) -> Model:
    selects = any(isinstance(step, Select) for step in procedure.steps)
    with silenced() if selects else nullcontext():  # a selection mentions the same things
        rows = procedure.classes(source).total_rows
    learned = procedure.learn(source)
    if not learned.features:
        raise DataError(
            "No columns are left to train on. Use Select(k=...) to keep the best few whatever "
            "their scores; fit(...).explain() tells why each was dropped."
        )
    mention_counters(learned.rows, learned.features)
    templates, settings = templates_of(estimator, rows, procedure.seed, tune=tune), []
    if tune:
        templates, settings = map(
            list, zip(*variants(templates, len(learned.features)), strict=True)
        )
    folds = Folds.of(source, procedure, may_sample=True)
    mention_leaks(folds.rows, procedure.roles, learned.recipe.inputs(learned.features))
    with silenced():
        candidates = predict_held_out(folds, procedure, templates)
    best, roles = best_of(candidates, candidates[0].labelled), procedure.roles
    answers = without_hindsight(candidates)
    validation = answers.confusion(roles)
    _mention_neglect(validation)
    if (validation.by_class["n"] > 0).sum() < 2:
        warn("The held-out rows are all of one class, so expected_ber is that class's error alone.")
    return Model(
        recipe=learned.recipe,
        expected_ber=validation.overall["ber"].item(),
        validation=validation,
        scheme=f"{folds.scheme}{_choice(templates, candidates, best)}.",
        importances=importances(candidates[best], learned.features),
        _classifier=fit_final(templates[best], learned, roles, candidates[best]),
        _expectations=procedure.expectations(source, learned),
        _procedure=procedure,
        _template=templates[best],
        _cutoffs=answers.cutoffs(),
        tuning=tuning_table(settings, [one.confusion(roles) for one in candidates], best)
        if tune
        else None,
    )


def _choice(templates: Sequence[Any], candidates: Sequence[HeldOut], best: int) -> str:
    """What `"auto"` found, as the end of a sentence."""
    kind = type(templates[best])
    others = [at for at, template in enumerate(templates) if type(template) is not kind]
    if not others:
        return ""
    errors = [candidate.error(candidate.labelled) for candidate in candidates]
    rival = min(others, key=errors.__getitem__)
    return (
        f"; {OWN_ESTIMATORS[kind]} was chosen over {OWN_ESTIMATORS[type(templates[rival])]}, with "
        f"a balanced error of {errors[best]:.3f} against {errors[rival]:.3f}"
    )


def _mention_neglect(validation: Confusion) -> None:
    auc = validation.overall["auc"].item()
    neglected = validation.by_class.filter(
        pl.col("recall") < _HARDLY_EVER, pl.col("n") >= _ENOUGH_ROWS
    )
    if validation.by_class.height == 2 and neglected.height and (auc or 0) > _RANKS_WELL:
        warn(
            f"The estimator ranks the rows well (AUC {auc:.2f}) but hardly ever predicts "
            f"{neglected['class'][0]!r}, so its BER looks like guessing. Choose a cut-off for its "
            'probabilities with cutoffs(), or use estimator="auto".'
        )
