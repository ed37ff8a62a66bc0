"""Which rows train and which test, in each fold of a cross-validation."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedGroupKFold

from polars_densel._arrays import Ints
from polars_densel._columns.classes import Classes
from polars_densel._engine.frames import column
from polars_densel._engine.lottery import draw_tickets
from polars_densel._engine.source import Batch, Chunks, LocalSource, Source
from polars_densel._model.procedure import Procedure
from polars_densel._model.split import group_codes
from polars_densel.exceptions import DataError, silenced

_MOST_ROWS = 100_000
"""Enough to know a BER to about 0.002."""
_LEAST_CLASS_ROWS = 500
"""A rare class weighs as much in the BER as any other, so it keeps enough rows to be judged."""
_MANY_ROWS = 5000
"""From here three folds estimate nearly as well as five, in half the time."""


class Fold(NamedTuple):
    train: Ints
    test: Ints


@dataclass(frozen=True)
class Folds:
    rows: pl.DataFrame
    pairs: list[Fold]

    @classmethod
    def of(cls, source: Source, procedure: Procedure, count: int | None = None) -> Folds:
        """`count` folds of all rows; without it, as many folds and rows as an estimate needs."""
        with silenced():  # the caller has looked at the target already
            large = count is None and procedure.classes(source).total_rows > _MOST_ROWS
            source = procedure.as_read(source)
            rows = _subsample(source, procedure) if large else source.collect(list(source.schema))
            classes = procedure.classes(LocalSource(rows))
        codes, largest, groups = classes.codes(rows), int(classes.rows.max()), None
        if procedure.roles.groups is not None:
            groups = group_codes(rows, procedure.roles.groups, count or 2)
        if count is None:
            most = largest if groups is None else min(largest, groups.max() + 1)
            count = int(min(3 if len(codes) > _MANY_ROWS and groups is None else 5, max(most, 2)))
        if largest < count:
            raise DataError(
                f"No class has the {count} rows that {count} folds need. "
                "Add rows or use fewer folds."
            )
        if groups is None:
            return cls(rows, _dealt(rows, codes, count, procedure.seed))
        return cls(rows, _by_group(codes, groups, count, procedure.seed))

    def in_row_order(self, parts: list[pl.Series]) -> pl.Series:
        """One value for each row, from the values for each fold's test rows."""
        return pl.concat(parts).gather(np.argsort(np.concatenate([f.test for f in self.pairs])))


def _dealt(rows: pl.DataFrame, codes: Ints, count: int, seed: int) -> list[Fold]:
    """Deal each class out like cards, shuffled by the rows' values."""
    tickets = draw_tickets(LocalSource(rows), [], seed).tickets
    numbers = np.empty(len(codes), np.intp)
    numbers[np.lexsort((tickets, codes))] = np.arange(len(codes)) % count
    return [
        Fold(np.flatnonzero(numbers != number), np.flatnonzero(numbers == number))
        for number in range(count)
    ]


def _by_group(codes: Ints, groups: Ints, count: int, seed: int) -> list[Fold]:
    """Groups are numbered by their sorted labels, so the order of the rows plays no part."""
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of small classes
        return [Fold(*pair) for pair in splitter.split(codes, codes, groups) if len(pair[1])]


def _subsample(source: Source, procedure: Procedure) -> pl.DataFrame:
    """Classes keep their shares, except that a rare one keeps enough rows to be judged."""
    target = procedure.target
    lottery, _, labels = draw_tickets(source, [target], procedure.seed)
    classes, _ = Classes.of(target, column(labels, target))
    sizes = np.append(classes.rows, max(classes.unlabelled, 1))
    shares = np.maximum(_MOST_ROWS / labels.height, _LEAST_CLASS_ROWS / sizes)
    next_tickets = lottery.ticket_machine()

    def draw(batch: Batch) -> Chunks[pl.DataFrame]:
        drawn = next_tickets(batch.rows) / 2.0**64 <= shares[classes.codes(batch.rows)]
        return Chunks([batch.rows.filter(pl.Series(drawn))])

    return pl.concat(source.reduce(list(source.schema), draw))
