"""The tables of a score against the truth: its AUC, and what each cut-off would do."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Floats
from polars_densel._columns.classes import Classes
from polars_densel._columns.kinds import is_quantity
from polars_densel._columns.lookup import Columns, require_scalar, resolve
from polars_densel._columns.numbers import as_floats
from polars_densel._columns.wording import listed, rows_of
from polars_densel._engine.frames import Schema, column, from_columns, only
from polars_densel._engine.source import Source
from polars_densel._metrics.by import numbered_keys, schema_by
from polars_densel._metrics.ranking import Tally
from polars_densel.exceptions import ColumnError, DataError, OptionError

CUTOFF_SCHEMA: Schema = dict.fromkeys(
    ("cutoff", "flagged", "recall", "precision", "lift", "ber"), pl.Float64()
)
_AUC_COLUMNS = ("auc", "low", "high")


def auc_schema(schema: Schema, by: Columns) -> Schema:
    return schema_by(schema, by, dict.fromkeys(_AUC_COLUMNS, pl.Float64()))


def auc_table(source: Source, truth: str, score: str, positive: Any, by: Columns) -> pl.DataFrame:
    auc_schema(source.schema, by)
    names = resolve(source.schema, by, "by")
    rows, scores, is_positive = _read(source, truth, score, positive, names)
    keys, group = numbered_keys(only(rows, names))
    members: Sequence[Any] = [slice(None)]
    if group is not None:
        members = np.split(np.argsort(group), np.cumsum(np.bincount(group))[:-1])
    found = np.array([Tally.of(scores[own], is_positive[own]).auc() for own in members])
    table = pl.DataFrame(dict(zip(_AUC_COLUMNS, found.T, strict=True)), nan_to_null=True)
    return from_columns([*(key.alias(name) for key, name in zip(keys, names, strict=True)), *table])


def cutoff_table(source: Source, truth: str, score: str, positive: Any) -> pl.DataFrame:
    return pl.DataFrame(Tally.of(*_read(source, truth, score, positive, [])[1:]).cutoffs())


def _read(
    source: Source, truth: str, score: str, positive: Any, beside: list[str]
) -> tuple[pl.DataFrame, Floats, Bools]:
    """The labelled rows, their scores, and which of them are of the positive class."""
    require_scalar(source.schema, truth, "Truth")
    require_scalar(source.schema, score, "Score")
    if not is_quantity(source.schema[score]):
        raise ColumnError(
            f"Score {score!r} has type {source.schema[score]}. Pass numbers, such as a column from "
            "predict(model, probabilities=True)."
        )
    rows = source.collect(list(dict.fromkeys([truth, score, *beside])))
    classes, codes = Classes.of(truth, column(rows, truth))
    classes.check()
    labelled = codes < len(classes)
    scores = as_floats(column(rows, score))[labelled]
    if unscored := int(np.isnan(scores).sum()):
        raise DataError(f"Score {score!r} is missing in {rows_of(unscored)}. Drop or fill those.")
    is_positive = codes[labelled] == _positive(classes, score, positive)
    return rows.filter(pl.Series(labelled)), scores, is_positive


def _positive(classes: Classes, score: str, positive: Any) -> int:
    if positive is not None:
        return classes.position(positive, "positive")
    for code, name in enumerate(classes.names):
        if score.endswith(f"probability_{name}"):
            return code
    if len(classes) > 2:
        raise OptionError(
            f"Say with positive= which class the score is for: {listed(classes.labels)}."
        )
    return 1
