"""Row weights, and counts of identical rows."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Floats
from polars_densel._columns.numbers import as_floats
from polars_densel._columns.roles import Roles
from polars_densel._engine.frames import column
from polars_densel._engine.plans import learn_and_apply
from polars_densel._engine.row_order import check_paired
from polars_densel._engine.source import Source
from polars_densel.exceptions import ColumnError, DataError

type Weights = str | pl.Expr | pl.Series | Floats | Sequence[float] | None

ATTACHED = "(weights)"
"""The column that holds weights which were given as an expression or an array."""
_HEAVIEST = 1e100
"""Sums of squared weights must neither overflow nor vanish."""
_MOST_REPEATS = 1e12
"""Every large enough float is a whole number, without being a count."""


@dataclass(frozen=True)
class _Attachment:
    weights: pl.Series | pl.Expr

    def checked[Frame: (pl.DataFrame, pl.LazyFrame)](self, frame: Frame, source: Source) -> Self:
        if ATTACHED in source.schema:
            raise ColumnError(f"The weights would overwrite {ATTACHED!r}. Rename that first.")
        if isinstance(self.weights, pl.Series):
            check_paired(frame, {"weights": self.weights})
        return self

    def transform[Frame: (pl.DataFrame, pl.LazyFrame)](self, frame: Frame) -> Frame:
        return frame.with_columns(self.weights.alias(ATTACHED))


def attach_weights[Frame: (pl.DataFrame, pl.LazyFrame)](
    frame: Frame, weights: Weights
) -> tuple[Frame, str | None]:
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


class RowWeights(NamedTuple):
    """Each is None where every row's is 1."""

    weights: Floats | None
    """A row's weight times its count."""
    squares: Floats | None
    """Its squared weight times its count."""
    counts: Floats | None


def read_weights(rows: pl.DataFrame, roles: Roles) -> RowWeights:
    counts = None if roles.counts is None else _counts(rows, roles.counts)
    if roles.weights is None:
        return RowWeights(counts, counts, counts)
    weights = _weights(rows, roles.weights)
    total = weights if counts is None else weights * counts
    return RowWeights(total, total * weights, counts)


def are_counts(values: Floats) -> Bools:
    whole: Bools = (values >= 0) & (values <= _MOST_REPEATS) & (values == np.rint(values))
    return whole


def _counts(rows: pl.DataFrame, name: str) -> Floats:
    counts = as_floats(column(rows, name))
    if not (whole := are_counts(counts)).all():
        raise DataError(
            f"Counts {name!r} hold {rows.get_column(name)[int(whole.argmin())]!r}. Every count "
            f"must be a whole number from 0 to {_MOST_REPEATS:g}; for other numbers use weights=."
        )
    return counts


def _weights(rows: pl.DataFrame, name: str) -> Floats:
    weights = as_floats(column(rows, name))
    wrong = ~((weights >= 0) & (weights <= _HEAVIEST))
    if wrong.any():
        raise DataError(
            f"Weights {name!r} hold {rows.get_column(name)[int(wrong.argmax())]!r}. Every weight "
            f"must be a number from 0 to {_HEAVIEST:g}; use 0 to leave a row out."
        )
    return np.where(weights < 1 / _HEAVIEST, 0, weights)
