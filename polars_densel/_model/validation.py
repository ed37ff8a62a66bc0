"""Predictions for rows that took no part in learning."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_densel._columns.levels import factorize_classes
from polars_densel._columns.wording import listed
from polars_densel._engine.frames import Schema, column, from_columns
from polars_densel._engine.progress import progress
from polars_densel._engine.source import LocalSource, Source
from polars_densel._metrics.confusion import Confusion, confusion_of
from polars_densel._model.classifier import Classifier
from polars_densel._model.counters import mention_counters
from polars_densel._model.folds import Folds
from polars_densel._model.procedure import Learned, Procedure
from polars_densel._recipe.recipe import Recipe, Whole
from polars_densel.exceptions import ColumnError, silenced


def predict_held_out(
    folds: Folds, procedure: Procedure, templates: Sequence[Any]
) -> list[pl.Series]:
    """Each row's prediction by each estimator, with every step refitted in each fold."""
    answers: list[list[pl.Series]] = [[] for _ in templates]
    used: set[str] = set()
    for train, test in progress(folds.pairs, "Cross-validating", unit=" folds"):
        with silenced():
            recipe, names, training = _learn_in_fold(procedure, folds.rows, folds.rows[train])
        used.update(names)
        testing = recipe.transform(folds.rows[test], [*names, procedure.target])
        for template, parts in zip(templates, answers, strict=True):
            fitted = Classifier.fit(template, training, names, procedure.target)
            parts.append(fitted.predict(testing, probabilities=False)[0])
    mention_counters(folds.rows, [name for name in folds.rows.columns if name in used])
    return [folds.in_row_order(parts) for parts in answers]


def _learn_in_fold(procedure: Procedure, whole: pl.DataFrame, rows: pl.DataFrame) -> Learned:
    everywhere, here = (
        set(factorize_classes(column(part, procedure.target))[0]) for part in (whole, rows)
    )
    if len(here) < 2:  # the other class is all held out
        return Learned(Recipe((), procedure.target), [], rows)
    return procedure.learn(LocalSource(rows), Whole(whole.columns, everywhere - here))


def judged(truth: pl.Series, predicted: pl.Series) -> Confusion:
    pairs = pl.DataFrame({"truth": truth, "predicted": predicted})
    with silenced():
        return confusion_of(LocalSource(pairs), *pairs.columns)


def cross_val_schema(procedure: Procedure, schema: Schema) -> Schema:
    procedure.roles.resolved(schema)
    target = procedure.target
    if target in ("fold", "predicted"):
        raise ColumnError(f"The result has its own {listed([target])} column. Rename the target.")
    return {"fold": pl.Int64(), target: schema[target], "predicted": schema[target]}


def cross_val_table(
    source: Source, procedure: Procedure, template: Any, count: int
) -> pl.DataFrame:
    cross_val_schema(procedure, source.schema)
    source = LocalSource(source.collect(list(source.schema)))
    procedure.classes(source)
    folds = Folds.of(source, procedure, count)
    (predicted,) = predict_held_out(folds, procedure, [template])
    numbers = folds.in_row_order(
        [pl.Series("fold", np.full(len(fold.test), at)) for at, fold in enumerate(folds.pairs)]
    )
    truth = folds.rows.get_column(procedure.target)
    return from_columns([numbers, truth, predicted.alias("predicted")])
