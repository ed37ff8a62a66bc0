"""Row weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeAlias

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._frames.columns import Frame, Schema, column, require
from polars_densel._frames.deferred import learn_and_apply
from polars_densel._frames.numbers import as_floats
from polars_densel._frames.row_count import count_rows
from polars_densel._frames.source import Source
from polars_densel.exceptions import ColumnError, DataError

Weights: TypeAlias = str | pl.Expr | pl.Series | Floats | Sequence[float] | None

_ATTACHED = "(weights)"
_HEAVIEST = 1e100
"""Sums of squared weights must neither overflow nor vanish."""


@dataclass(frozen=True)
class _Attachment:
    """Weights given apart from the frame, once they are known to suit it."""

    weights: pl.Series | pl.Expr

    @classmethod
    def of(cls, weights: pl.Series | pl.Expr, source: Source) -> Self:
        if _ATTACHED in source.schema:
            raise ColumnError(f"The weights would overwrite {_ATTACHED!r}. Rename that first.")
        if isinstance(weights, pl.Series) and len(weights) != (rows := count_rows(source)):
            raise DataError(f"There are {len(weights):,} weights for {rows:,} rows.")
        return cls(weights)

    def transform(self, frame: Frame) -> Frame:
        return frame.with_columns(self.weights.alias(_ATTACHED))


def attach_weights(frame: Frame, weights: Weights) -> tuple[Frame, str | None]:
    """The frame with its weights as a column, and that column's name."""
    if weights is None or isinstance(weights, str):
        return frame, weights
    if not isinstance(weights, pl.Expr):
        weights = pl.Series(weights, strict=False)
    return learn_and_apply(frame, partial(_Attachment.of, weights)), _ATTACHED


def check_weights(schema: Schema, name: str | None) -> None:
    if name is not None:
        require(schema, name, "Weights")
        if not (schema[name].is_numeric() or schema[name] == pl.Boolean):
            raise ColumnError(f"Weights {name!r} have type {schema[name]}; they must be numbers.")


def read_weights(rows: pl.DataFrame, name: str | None) -> Floats | None:
    if name is None:
        return None
    weights = as_floats(column(rows, name))
    wrong = ~((weights >= 0) & (weights <= _HEAVIEST))
    if wrong.any():
        raise DataError(
            f"Weights {name!r} hold {rows.get_column(name)[int(wrong.argmax())]!r}. Every weight "
            f"must be a number from 0 to {_HEAVIEST:g}; use 0 to leave a row out."
        )
    return np.where(weights < 1 / _HEAVIEST, 0, weights)
