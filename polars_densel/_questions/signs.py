"""What one column shows that might be a leak, before it is weighed against the others."""

from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.value_labels import value_labels
from polars_densel._density.details import Category, Quantity
from polars_densel._questions.leaks import (
    Exclusive,
    Stretches,
    exclusive,
    nearest_scores,
    stretches,
)

_MANY_CLASSES = 10
"""Among so many, a mark of its own is simply how a class differs."""
_ABSENT_SHARE = 0.4
_MANY_TURNS = 7
"""No measurement takes turns between the classes so often."""
_USUAL_CLASS, _MOST_OF_IT = 2 / 3, 0.6
"""A rare class is often confined to part of the usual one's range, and honestly so."""
_OWN_VALUE_COVER = 0.5
_NEARLY_UNIQUE = 0.9


class Mark(NamedTuple):
    problem: str
    what: str
    """To follow "It is"."""
    where: Exclusive


class Signs(NamedTuple):
    filled: Mark | None
    by_value: Mark | None
    stretches: Stretches | None
    nearest: Floats
    """By class."""


def signs_of(detail: Category | Quantity, dtype: pl.DataType, *, is_counter: bool) -> Signs:
    weights, sizes = detail.weights, detail.block.sizes[detail.at]
    totals, filled = weights.sum(1), weights[:, :-1].sum(1)
    where = exclusive(filled, totals, sizes, several=len(totals) < _MANY_CLASSES)
    return Signs(
        where and Mark("filled for one class", "filled", where),
        _by_value(detail, dtype) if filled.any() and len(totals) < _MANY_CLASSES else None,
        _along(
            detail, sizes * filled / totals, is_counter or isinstance(dtype, pl.Date | pl.Datetime)
        ),
        nearest_scores(detail.score, sizes),
    )


def _by_value(detail: Category | Quantity, dtype: pl.DataType) -> Mark | None:
    """Leaving the usual value, or taking one particular value, which may be the missing one."""
    weights, sizes = detail.weights, detail.block.sizes[detail.at]
    totals, cells = weights.sum(1), weights.shape[1] - 1
    shares = weights / totals[:, None]
    is_value = np.ones(cells + 1, bool)
    if isinstance(detail, Quantity):
        is_value[:-1] = np.isfinite(detail.points)

    def unless_usual(where: Exclusive | None) -> Exclusive | None:
        if where is None or totals[where.codes].sum() <= _USUAL_CLASS * totals.sum():
            return where
        return where if where.own_share >= _MOST_OF_IT else None

    # The value that is the norm in most classes, however large each is.
    usual = int(shares[:, :-1].sum(0).argmax())
    others = weights[:, :-1].sum(1) - weights[:, usual]
    if is_value[usual] and (where := unless_usual(exclusive(others, totals, sizes))):
        return Mark("varies for one class", f"other than {_label(detail, usual, dtype)}", where)
    for cell in np.flatnonzero(is_value & (shares.max(0) >= _OWN_VALUE_COVER)).tolist():
        if where := unless_usual(
            exclusive(weights[:, cell], totals, sizes, cover=_OWN_VALUE_COVER)
        ):
            # A measurement's commonest value is no code, if the rest of the class lies apart too.
            apart = np.delete(detail.ratio[where.codes[0]], where.codes).min() / 2
            if isinstance(detail, Category) or apart < where.own_share + _OWN_VALUE_COVER / 2:
                label = "missing" if cell == cells else _label(detail, cell, dtype)
                return Mark("a value for one class", label, where)
    return None


def _along(detail: Category | Quantity, rows: Floats, is_clock: bool) -> Stretches | None:
    if isinstance(detail, Category):
        is_clock = detail.levels is not None and len(detail.levels) >= _NEARLY_UNIQUE * rows.sum()
        if not is_clock:
            return None
    found = stretches(detail.weights[:, :-1], rows)
    if found and found.absent >= _ABSENT_SHARE and (is_clock or found.turns >= _MANY_TURNS):
        return found
    return None


def _label(detail: Category | Quantity, cell: int, dtype: pl.DataType) -> str:
    if isinstance(detail, Quantity):
        return value_labels(detail.points[cell : cell + 1], detail.origin, dtype)[0]
    return "one value" if detail.levels is None else repr(detail.levels[cell])
