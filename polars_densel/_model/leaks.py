"""Noticing a row number, or any other leak, among a model's features."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from polars_densel._columns.roles import Roles
from polars_densel._density.problem import Problem
from polars_densel._engine.frames import column
from polars_densel._engine.source import LocalSource
from polars_densel._questions.audit import leaks_in
from polars_densel.exceptions import LeakWarning, silenced, warn

_LEAST_RISING_ROWS = 30
_MOST_NAMED = 3


def rising_columns(rows: pl.DataFrame, names: Sequence[str]) -> list[str]:
    """Integers that rise with every row, as a row number or an ID does."""
    columns = {name: column(rows, name) for name in names if rows.height >= _LEAST_RISING_ROWS}
    return [
        name
        for name, values in columns.items()
        if values.dtype.is_integer() and values.is_sorted() and values.n_unique() == len(values)
    ]


def mention_counters(rows: pl.DataFrame, names: Sequence[str]) -> None:
    for name in rising_columns(rows, names):
        warn(
            f"Feature {name!r} rises with every row, like a row number or an ID. If the rows are "
            "ordered by class it gives the answer away: drop it.",
            LeakWarning,
        )


def mention_leaks(rows: pl.DataFrame, roles: Roles, used: Collection[str]) -> None:
    """All the columns are audited, as one is also judged by how far it is ahead of the others."""
    source = LocalSource(rows)
    roles = replace(roles, given=(), keep=()).resolved(source.schema)
    # Groups and time would only blunt the look. The audit's own bars are far beyond chance.
    roles = replace(roles, groups=None, time=None).keeping(roles.context)
    with silenced():
        leaks = leaks_in(Problem.of(source, roles, None, "robust"), ())
    leaks = leaks.filter(pl.col("column").is_in(list(used)))
    leaks = leaks.filter(~pl.col("column").is_in(rising_columns(rows, leaks["column"].to_list())))
    if leaks.height:
        named = (f"{name!r}: {detail}" for name, _, detail in leaks.head(_MOST_NAMED).iter_rows())
        rest = f" audit() lists all {leaks.height}." if leaks.height > _MOST_NAMED else ""
        warn(
            f"The model may be using a leak. {' '.join(named)}{rest} Drop any column that is not "
            "known when a prediction is needed, or the validation flatters the model.",
            LeakWarning,
        )
