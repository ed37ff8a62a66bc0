"""Row weights."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.numbers import as_floats
from polars_densel._engine.frames import Frame, column
from polars_densel._engine.plans import learn_and_apply
from polars_densel._engine.row_order import check_paired
from polars_densel._engine.source import Source
from polars_densel.exceptions import ColumnError, DataError

Weights: TypeAlias = str | pl.Expr | pl.Series | Floats | Sequence[float] | None

ATTACHED = "(weights)"
"""The column that holds weights which were given as an expression or an array."""
_HEAVIEST = 1e100
"""Sums of squared weights must neither overflow nor vanish."""


@dataclass(frozen=True)
class _Attachment:
    weights: pl.Series | pl.Expr

    def checked(self, frame: Frame, source: Source) -> Self:
        if ATTACHED in source.schema:
            raise ColumnError(f"The weights would overwrite {ATTACHED!r}. Rename that first.")
        if isinstance(self.weights, pl.Series):
            check_paired(frame, self.weights, "weights")
        return self

    def transform(self, frame: Frame) -> Frame:
        return frame.with_columns(self.weights.alias(ATTACHED))


def attach_weights(frame: Frame, weights: Weights) -> tuple[Frame, str | None]:
    """The frame with its weights as a column, and that column's name."""
    if weights is None or isinstance(weights, str):
        return frame, weights
    if not isinstance(weights, pl.Expr | pl.Series):
        # A copy, as the caller may change an array before a lazy plan is used.
        weights = pl.Series(copy.copy(weights), strict=False)
    attachment = _Attachment(weights)
    return learn_and_apply(frame, lambda source: attachment.checked(frame, source)), ATTACHED


def made_from(weights: Weights) -> list[str]:
    """The columns that an expression of weights reads. They have the weights' role too."""
    return weights.meta.root_names() if isinstance(weights, pl.Expr) else []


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
