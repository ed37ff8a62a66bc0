"""The ways of dealing rows into folds: as asked, by time, by group, by stretch or shuffled."""

import warnings
from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedGroupKFold

from polars_densel._arrays import Bools, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.kinds import is_scalar
from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import read_weights
from polars_densel._density.repeats import are_copied
from polars_densel._engine.frames import column
from polars_densel._engine.hashing import row_hashes
from polars_densel._engine.lottery import draw_tickets
from polars_densel._engine.source import LocalSource
from polars_densel._model.groups_and_times import group_codes, time_ranks
from polars_densel._model.procedure import Procedure
from polars_densel._model.runs import columns_in_runs
from polars_densel.exceptions import DataError, OptionError

_MANY_ROWS = 5000
"""From here three folds estimate nearly as well as five, in half the time."""


_STRETCHES = 20
"""Rows in runs, or in time, count as so many groups in an interval."""
_FIRST_TRAINING = 0.5
"""With `time`, the earlier half is never tested: a model of less is unlike the real one."""
RUN_ROWS = 50_000


class Fold(NamedTuple):
    train: Ints
    test: Ints


class Plan(NamedTuple):
    pairs: list[Fold]
    how: str
    clusters: Ints | None = None
    pieces: tuple[Ints, Ints] | None = None
    """If rows with counts are shared among the folds: each piece's row, and its count."""


def deal(
    rows: pl.DataFrame,
    start: pl.DataFrame | None,
    classes: Classes,
    codes: Ints,
    procedure: Procedure,
) -> Plan:
    """If the rows are a sample, `start` holds the first rows of its source."""
    roles, wanted = procedure.roles, procedure.folds
    if hasattr(wanted, "split"):
        plan = _by_splitter(wanted, rows, codes, roles)
    elif roles.time is not None:
        plan = _forward(rows, codes < len(classes), procedure)
    elif roles.groups is not None:
        groups = group_codes(rows, roles.groups, wanted or 2)
        count = _count(wanted, min(5, groups.max() + 1), classes)
        how = f"each holding out whole groups of {roles.groups!r}, as their rows may be alike"
        plan = Plan(_by_group(codes, groups, count, procedure.seed), how, groups)
    else:
        count = _count(wanted, _usual_count(codes), classes)
        plan = _without_roles(rows, start, classes, codes, count, procedure)
    return plan


def _usual_count(rows: Sized) -> int:
    return 3 if len(rows) > _MANY_ROWS else 5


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
) -> Plan:
    """A sample has lost its neighbours, so the `start` of its source is looked at instead."""
    start = rows.head(RUN_ROWS) if start is None else start
    names = [name for name in rows.columns if name not in procedure.roles.context]
    if (slow := columns_in_runs(start, names, classes.codes(start))) is None:
        return _shuffled(rows, names, codes, count, procedure)
    sizes, places = np.bincount(codes), np.empty(len(codes), np.intp)
    places[np.argsort(codes, kind="stable")] = np.arange(len(codes))
    along = (places - (np.cumsum(sizes) - sizes)[codes] + 0.5) / sizes[codes]
    how = (
        f"each a whole stretch of every class, as neighbouring rows are alike in {slow[0]} of "
        f"{slow[1]} columns and shuffling would flatter the model (if the rows are readings of "
        "subjects, groups= is the better test)"
    )
    return Plan(
        _numbered((along * count).astype(np.intp), count), how, (along * _STRETCHES).astype(np.intp)
    )


def _forward(rows: pl.DataFrame, labelled: Bools, procedure: Procedure) -> Plan:
    """With groups too, each fold tests later rows of groups that it has not seen."""
    roles, count = procedure.roles, procedure.folds or _usual_count(labelled)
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
        return Plan(pairs, how, (later * _STRETCHES).astype(np.intp).clip(0))
    groups = group_codes(rows, roles.groups, 2)
    for at, (train, test) in enumerate(pairs):
        if np.isin(groups[test], groups[train]).any():
            is_held = groups % min(count, groups.max() + 1) == at % (groups.max() + 1)
            pairs[at] = Fold(train[~is_held[train]], test[is_held[test]])
    return Plan(pairs, f"{how}, from other groups of {roles.groups!r}", groups)


def _by_splitter(splitter: Any, rows: pl.DataFrame, codes: Ints, roles: Roles) -> Plan:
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
    return Plan(pairs, f"drawn by {type(splitter).__name__}, as asked", groups)


def _shuffled(
    rows: pl.DataFrame, names: list[str], codes: Ints, count: int, procedure: Procedure
) -> Plan:
    """Deal each class out like cards, shuffled by the rows' values."""
    roles, source = procedure.roles, LocalSource(rows)
    shared = sorted(name for name in names if _may_repeat(column(rows, name)))
    if are_copied(source, shared, roles):
        hashes = row_hashes(rows, shared, procedure.seed)
        tickets, first, copies = np.unique(hashes, return_index=True, return_inverse=True)
        how = "shuffled, with the copies of a row together, as each would give the other away"
        return Plan(_numbered(_dealt(tickets, codes[first], count)[copies], count), how, copies)
    numbers = _dealt(draw_tickets(source, [], procedure.seed).tickets, codes, count)
    how = "shuffled within each class, as neighbouring rows are no more alike than others"
    if (counts := read_weights(rows, roles).counts) is None:
        return Plan(_numbered(numbers, count), how)
    # Each of the rows that one stands for goes to the next fold.
    turns = np.arange(count)
    shares = (counts[:, None] - turns + count - 1) // count
    origins, turns = np.nonzero((shares > 0) | (turns == 0))
    pairs = _numbered((numbers[origins] + turns) % count, count)
    return Plan(pairs, how, None, (origins, shares[origins, turns]))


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
