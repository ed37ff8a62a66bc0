"""Which rows train and which test, in each fold of a cross-validation."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedGroupKFold

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import read_weights
from polars_densel._engine.frames import column
from polars_densel._engine.lottery import draw_tickets
from polars_densel._engine.source import Batch, Chunks, LocalSource, Source
from polars_densel._model.procedure import Procedure
from polars_densel._model.runs import columns_in_runs
from polars_densel._model.split import group_codes, time_ranks
from polars_densel.exceptions import DataError, silenced

_MOST_ROWS = 100_000
"""Enough to know a BER to about 0.002."""
_LEAST_CLASS_ROWS = 500
"""A rare class weighs as much in the BER as any other, so it keeps enough rows to be judged."""
_MANY_ROWS = 5000
"""From here three folds estimate nearly as well as five, in half the time."""


_STRETCHES = 20
"""Rows in runs, or in time, count as so many groups in an interval."""
_FIRST_TRAINING = 0.5
"""With `time`, the earlier half is never tested: a model of less is unlike the real one."""
_RUN_ROWS = 50_000


class Fold(NamedTuple):
    train: Ints
    test: Ints


class _Plan(NamedTuple):
    pairs: list[Fold]
    how: str
    clusters: Ints | None = None


@dataclass(frozen=True)
class Folds:
    rows: pl.DataFrame
    classes: Classes
    codes: Ints
    """A row without a label or without weight gets the number of classes."""
    weights: Floats
    pairs: list[Fold]
    clusters: Ints | None
    """Rows with one number are not independent."""
    scheme: str

    @classmethod
    def of(cls, source: Source, procedure: Procedure, *, may_sample: bool) -> Folds:
        roles, wanted = procedure.roles, procedure.folds
        is_count = not hasattr(wanted, "split")
        with silenced():  # the caller has looked at the target already
            total = procedure.classes(source).total_rows
            source = procedure.as_read(source)
            large = may_sample and is_count and total > _MOST_ROWS
            rows, start = (
                _subsample(source, procedure)
                if large
                else (source.collect(list(source.schema)), None)
            )
        weighted = read_weights(rows, roles)
        classes, codes = Classes.of(procedure.target, column(rows, procedure.target), weighted)
        if not is_count:
            plan = _by_splitter(wanted, rows, codes, roles)
        elif roles.time is not None:
            plan = _forward(rows, codes, procedure)
        elif roles.groups is not None:
            groups = group_codes(rows, roles.groups, wanted or 2)
            count = _count(wanted, min(5, groups.max() + 1), classes)
            how = f"each holding out whole groups of {roles.groups!r}, as their rows may be alike"
            plan = _Plan(_by_group(codes, groups, count, procedure.seed), how, groups)
        else:
            count = _count(wanted, 3 if len(codes) > _MANY_ROWS else 5, classes)
            plan = _without_roles(rows, start, classes, codes, count, procedure)
        which = f"a sample of {rows.height:,} of the {total:,}" if large else f"{rows.height:,}"
        scheme = f"Validated on {which} rows in {len(plan.pairs)} folds, {plan.how}"
        weights = np.ones(len(codes)) if weighted.weights is None else weighted.weights
        pairs = [
            pair
            for pair in plan.pairs
            if len(pair.test) and (codes[pair.train] < len(classes)).any()
        ]
        if not pairs:
            raise DataError("No fold has labelled rows both to train and to test. Add rows.")
        return cls(rows, classes, codes, weights, pairs, plan.clusters, scheme)

    @property
    def tested(self) -> Ints:
        """The test rows of each fold in turn."""
        return np.concatenate([fold.test for fold in self.pairs])

    @property
    def numbers(self) -> Ints:
        """The fold of each of those."""
        return np.repeat(np.arange(len(self.pairs)), [len(fold.test) for fold in self.pairs])


def _count(wanted: int | None, usual: int, classes: Classes) -> int:
    largest = int(classes.rows.max())
    count = wanted or max(min(int(usual), largest), 2)
    if largest < count:
        raise DataError(
            f"No class has the {count} rows that {count} folds need. Add rows or use fewer folds."
        )
    return count


def _numbered(numbers: Ints, count: int) -> list[Fold]:
    return [
        Fold(np.flatnonzero(numbers != at), np.flatnonzero(numbers == at)) for at in range(count)
    ]


def _without_roles(
    rows: pl.DataFrame,
    start: pl.DataFrame | None,
    classes: Classes,
    codes: Ints,
    count: int,
    procedure: Procedure,
) -> _Plan:
    """A sample has lost its neighbours, so the `start` of its source is looked at instead."""
    start = rows.head(_RUN_ROWS) if start is None else start
    names = [name for name in rows.columns if name not in procedure.roles.context]
    if (slow := columns_in_runs(start, names, classes.codes(start))) is None:
        how = "shuffled within each class, as neighbouring rows are no more alike than others"
        return _Plan(_dealt(rows, codes, count, procedure.seed), how)
    sizes, places = np.bincount(codes), np.empty(len(codes), np.intp)
    places[np.argsort(codes, kind="stable")] = np.arange(len(codes))
    along = (places - (np.cumsum(sizes) - sizes)[codes] + 0.5) / sizes[codes]
    how = (
        f"each a whole stretch of every class, as neighbouring rows are alike in {slow[0]} of "
        f"{slow[1]} columns and shuffling would flatter the model"
    )
    return _Plan(
        _numbered((along * count).astype(np.intp), count), how, (along * _STRETCHES).astype(np.intp)
    )


def _forward(rows: pl.DataFrame, codes: Ints, procedure: Procedure) -> _Plan:
    """With groups too, each fold tests later rows of groups that it has not seen."""
    roles, count = procedure.roles, procedure.folds or (3 if len(codes) > _MANY_ROWS else 5)
    assert roles.time is not None
    along = time_ranks(rows, roles.time)
    first = min(_FIRST_TRAINING, along.max())
    later = (along - first) / (1 - first)
    numbers = np.floor(later * count)
    pairs = [
        Fold(np.flatnonzero(numbers < at), np.flatnonzero(numbers == at)) for at in range(count)
    ]
    how = f"each trained on earlier rows by {roles.time!r} and tested on later ones"
    if roles.groups is None:
        return _Plan(pairs, how, (later * _STRETCHES).astype(np.intp).clip(0))
    groups = group_codes(rows, roles.groups, 2)
    for at, (train, test) in enumerate(pairs):
        if np.isin(groups[test], groups[train]).any():
            is_held = groups % min(count, groups.max() + 1) == at % (groups.max() + 1)
            pairs[at] = Fold(train[~is_held[train]], test[is_held[test]])
    return _Plan(pairs, f"{how}, from other groups of {roles.groups!r}", groups)


def _by_splitter(splitter: Any, rows: pl.DataFrame, codes: Ints, roles: Roles) -> _Plan:
    """It gets the rows in order of time, if there is one."""
    order = np.arange(len(codes))
    if roles.time is not None:
        order = np.argsort(time_ranks(rows, roles.time), kind="stable")
    groups = None if roles.groups is None else group_codes(rows, roles.groups, 2)
    splits = splitter.split(order[:, None], codes[order], None if groups is None else groups[order])
    pairs = [Fold(order[train], order[test]) for train, test in splits]
    if groups is None and sum(len(fold.test) for fold in pairs) > len(
        set().union(*(fold.test.tolist() for fold in pairs))
    ):
        groups = np.arange(len(codes))  # a row that is tested twice is still one row
    return _Plan(pairs, f"drawn by {type(splitter).__name__}, as asked", groups)


def _dealt(rows: pl.DataFrame, codes: Ints, count: int, seed: int) -> list[Fold]:
    """Deal each class out like cards, shuffled by the rows' values."""
    tickets = draw_tickets(LocalSource(rows), [], seed).tickets
    numbers = np.empty(len(codes), np.intp)
    numbers[np.lexsort((tickets, codes))] = np.arange(len(codes)) % count
    return _numbered(numbers, count)


def _by_group(codes: Ints, groups: Ints, count: int, seed: int) -> list[Fold]:
    """Groups are numbered by their sorted labels, so the order of the rows plays no part."""
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of small classes
        return [Fold(*pair) for pair in splitter.split(codes, codes, groups) if len(pair[1])]


def _subsample(source: Source, procedure: Procedure) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A sample, and the first rows. A rare class keeps enough rows to be judged."""
    target = procedure.target
    lottery, _, labels = draw_tickets(source, [target], procedure.seed)
    classes, _ = Classes.of(target, column(labels, target))
    sizes = np.append(classes.rows, max(classes.unlabelled, 1))
    shares = np.maximum(_MOST_ROWS / labels.height, _LEAST_CLASS_ROWS / sizes)
    next_tickets = lottery.ticket_machine()

    def draw(batch: Batch) -> Chunks[tuple[pl.DataFrame, pl.DataFrame]]:
        drawn = next_tickets(batch.rows) / 2.0**64 <= shares[classes.codes(batch.rows)]
        first = (
            batch.rows[: _RUN_ROWS - batch.start] if batch.start < _RUN_ROWS else batch.rows.clear()
        )
        return Chunks([(batch.rows.filter(pl.Series(drawn)), first)])

    sample, start = zip(*source.reduce(list(source.schema), draw), strict=True)
    return pl.concat(sample), pl.concat(start)
