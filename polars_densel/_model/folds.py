"""Which rows train and which test, in each fold of a cross-validation."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedGroupKFold

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.kinds import is_scalar
from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import read_weights
from polars_densel._density.repeats import are_copied
from polars_densel._engine.frames import column
from polars_densel._engine.hashing import row_hashes
from polars_densel._engine.lottery import draw_tickets
from polars_densel._engine.source import Batch, Chunks, LocalSource, Source
from polars_densel._model.procedure import Procedure
from polars_densel._model.runs import columns_in_runs
from polars_densel._model.split import group_codes, time_ranks
from polars_densel.exceptions import DataError, OptionError, silenced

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
    pieces: tuple[Ints, Ints] | None = None
    """If rows with counts are shared among the folds: each piece's row, and its count."""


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
    origins: Ints
    """Each row's place in the table; one with a count may be here once for each fold."""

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
        classes, codes = Classes.of(
            procedure.target, column(rows, procedure.target), read_weights(rows, roles)
        )
        if not is_count:
            plan = _by_splitter(wanted, rows, codes, roles)
        elif roles.time is not None:
            plan = _forward(rows, codes < len(classes), procedure)
        elif roles.groups is not None:
            groups = group_codes(rows, roles.groups, wanted or 2)
            count = _count(wanted, min(5, groups.max() + 1), classes)
            how = f"each holding out whole groups of {roles.groups!r}, as their rows may be alike"
            plan = _Plan(_by_group(codes, groups, count, procedure.seed), how, groups)
        else:
            count = _count(wanted, 3 if len(codes) > _MANY_ROWS else 5, classes)
            plan = _without_roles(rows, start, classes, codes, count, procedure)
        origins = np.arange(len(codes))
        if plan.pieces is not None:
            origins, counts = plan.pieces
            rows, codes = (
                rows[origins].with_columns(pl.Series(roles.counts, counts)),
                codes[origins],
            )
        weights, labelled = read_weights(rows, roles).weights, codes < len(classes)
        pairs = [pair for pair in plan.pairs if len(pair.test) and labelled[pair.train].any()]
        if not any(labelled[pair.test].any() for pair in pairs):
            raise DataError("No fold has labelled rows both to train and to test. Add rows.")
        tested = len(np.unique(origins[np.concatenate([pair.test for pair in pairs])]))
        which = (
            f"all {total:,}"
            if tested == total
            else f"{'a sample of ' * large}{tested:,} of the {total:,}"
        )
        scheme = f"Validated on {which} rows in {len(pairs)} folds, {plan.how}"
        weights = np.ones(len(codes)) if weights is None else weights
        return cls(rows, classes, codes, weights, pairs, plan.clusters, scheme, origins)

    @property
    def tested(self) -> Ints:
        """The test rows of each fold in turn."""
        return np.concatenate([fold.test for fold in self.pairs])

    @property
    def numbers(self) -> Ints:
        """The fold of each of those."""
        return np.repeat(np.arange(len(self.pairs)), [len(fold.test) for fold in self.pairs])


def _count(wanted: int | None, usual: int, classes: Classes) -> int:
    largest = int(classes.counts.max())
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
        return _shuffled(rows, names, codes, count, procedure)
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


def _forward(rows: pl.DataFrame, labelled: Bools, procedure: Procedure) -> _Plan:
    """With groups too, each fold tests later rows of groups that it has not seen."""
    roles, count = procedure.roles, procedure.folds or (3 if len(labelled) > _MANY_ROWS else 5)
    assert roles.time is not None
    along = time_ranks(rows, roles.time)
    # The latest rows often have no labels yet.
    along = np.sort(along[labelled]).searchsorted(along) / np.count_nonzero(labelled)
    first = min(_FIRST_TRAINING, along[labelled].max())
    later = (along - first) / (1 - first)
    numbers = np.minimum(np.floor(later * count), count - 1)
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
    try:
        splits = splitter.split(
            order[:, None], codes[order], None if groups is None else groups[order]
        )
        pairs = [Fold(order[train], order[test]) for train, test in splits]
    except ValueError as error:
        raise OptionError(f"folds={splitter!r} cannot split these rows: {error}") from None
    tested = [row for fold in pairs for row in fold.test.tolist()]
    if groups is None and len(tested) > len(set(tested)):
        groups = np.arange(len(codes))  # a row that is tested twice is still one row
    return _Plan(pairs, f"drawn by {type(splitter).__name__}, as asked", groups)


def _shuffled(
    rows: pl.DataFrame, names: list[str], codes: Ints, count: int, procedure: Procedure
) -> _Plan:
    """Deal each class out like cards, shuffled by the rows' values."""
    roles, source = procedure.roles, LocalSource(rows)
    shared = sorted(name for name in names if _may_repeat(column(rows, name)))
    if are_copied(source, shared, roles):
        hashes = row_hashes(rows, shared, procedure.seed)
        tickets, first, copies = np.unique(hashes, return_index=True, return_inverse=True)
        how = "shuffled, with the copies of a row together, as each would give the other away"
        return _Plan(_numbered(_dealt(tickets, codes[first], count)[copies], count), how, copies)
    numbers = _dealt(draw_tickets(source, [], procedure.seed).tickets, codes, count)
    how = "shuffled within each class, as neighbouring rows are no more alike than others"
    if (counts := read_weights(rows, roles).counts) is None:
        return _Plan(_numbered(numbers, count), how)
    # Each of the rows that one stands for goes to the next fold.
    turns = np.arange(count)
    shares = (counts[:, None] - turns + count - 1) // count
    origins, turns = np.nonzero((shares > 0) | (turns == 0))
    pairs = _numbered((numbers[origins] + turns) % count, count)
    return _Plan(pairs, how, None, (origins, shares[origins, turns]))


def _may_repeat(values: pl.Series) -> bool:
    """Not an ID, which copies of a row often get afresh."""
    return is_scalar(values.dtype) and (values.dtype.is_float() or values.n_unique() < len(values))


def _dealt(tickets: Ints, codes: Ints, count: int) -> Ints:
    numbers = np.empty(len(codes), np.intp)
    numbers[np.lexsort((tickets, codes))] = np.arange(len(codes)) % count
    return numbers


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
