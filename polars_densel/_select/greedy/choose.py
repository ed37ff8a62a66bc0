"""Choosing the columns that work best together, from a bounded sample of the source."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.kinds import is_text
from polars_densel._columns.levels import factorize
from polars_densel._columns.numbers import as_floats, origin_of
from polars_densel._columns.sample import draw_sample
from polars_densel._columns.weighting import resample_evenly
from polars_densel._density.task import Task
from polars_densel._engine.frames import column
from polars_densel._engine.mixing import mix
from polars_densel._engine.threads import in_parallel
from polars_densel._select.greedy.joint import Choice, search
from polars_densel._select.greedy.joint_table import Table, ranked

_DRAWN_ROWS = 2**15
_USED_ROWS = 4000
_LEAST_CLASS_ROWS = 20
_LEAST_FOCUS_STAKE = 4


@dataclass(frozen=True)
class _Problem:
    classes: Classes
    names: list[str]
    """Sorted, so that the order of the frame's columns cannot matter."""
    table: Table | None

    @classmethod
    def of(cls, task: Task) -> _Problem:
        names = sorted(task.features)
        sample = draw_sample(task.source, names, task.roles, _DRAWN_ROWS)
        sample.classes.check()
        if not names:
            return cls(sample.classes, names, None)
        members = sample.by_class()
        picks, unordered = np.concatenate(members), [is_text(task.source.schema[n]) for n in names]
        values = [_values(column(sample.rows, name), picks) for name in names]
        rows, codes, repeats = _used_rows(values, [len(part) for part in members])
        weights = repeats / np.bincount(codes, repeats)[codes] / len(members)
        columns = in_parallel(
            lambda at: ranked(values[at][rows], weights, unordered=unordered[at]), range(len(names))
        )
        return cls(sample.classes, names, Table.of(columns, codes, weights))

    def choose(
        self, stakes: Floats, chosen: Sequence[str], most: int, *, sure: bool
    ) -> list[Choice]:
        """`sure` stops at the first column that adds no more than chance."""
        if self.table is None:
            return []
        start = [at for at, name in enumerate(self.names) if name in chosen]
        choices = search(self.table, stakes, start, most)
        return list(takewhile(lambda choice: choice.above_chance or not sure, choices))


def _values(whole: pl.Series, picks: Ints) -> Floats:
    if is_text(whole.dtype):
        levels, codes = factorize(whole.gather(picks).cast(pl.String))
        return np.where(codes < len(levels), codes, np.nan)
    if len(whole) > 2 * len(picks):
        whole, picks = whole.gather(picks), np.arange(len(picks))
    return as_floats(whole, origin_of(whole))[picks]


def _used_rows(values: list[Floats], sizes: list[int]) -> tuple[Ints, Ints, Ints]:
    """The rows to work on, their classes, and how many rows each stands for.

    They are picked by their values, so that the order of the rows cannot matter.
    """
    words = mix(values, np.empty(sum(sizes), np.uint64))
    quota = max(_USED_ROWS // len(sizes), _LEAST_CLASS_ROWS)
    rows = np.concatenate(
        [
            part[np.argsort(words[part])][
                resample_evenly(np.ones(len(part)), min(len(part), quota))
            ]
            for part in np.split(np.arange(len(words)), np.cumsum(sizes)[:-1])
        ]
    )
    codes = np.repeat(np.arange(len(sizes)), np.minimum(sizes, quota))
    first = np.flatnonzero(np.append(True, (np.diff(words[rows]) != 0) | (np.diff(codes) != 0)))
    probe = rows[first][:: len(first) // 64 + 1]
    if len(probe) < 32 or all(len(np.unique(part[probe])) < 0.8 * len(probe) for part in values):
        return rows, codes, np.ones(len(rows), np.intp)
    # Beside a continuous column, equal rows are copies and no coincidence. They become one heavier
    # row, or each would vouch for the other when it is left out.
    repeats = np.diff(first, append=len(rows))
    order = np.lexsort((repeats, codes[first]))
    return rows[first][order], codes[first][order], repeats[order]


def _stakes(classes: Classes, focus: Sequence[Any]) -> Floats:
    stakes = np.ones((len(classes), len(classes)))
    for label in focus:
        at = classes.position(label, "focus")
        stakes[at] = stakes[:, at] = max(len(classes), _LEAST_FOCUS_STAKE)
    return stakes


def choose_together(task: Task, k: int | Literal["auto"], focus: Sequence[Any]) -> pl.DataFrame:
    """Each feature's place in the order, gain, pair and reason, in the task's order."""
    problem, auto = _Problem.of(task), k == "auto"
    classes, names = problem.classes, problem.names
    most = len(names) if isinstance(k, str) else int(k)
    choices = problem.choose(_stakes(classes, focus), (), most, sure=auto)
    rows: dict[str, tuple[Any, ...]] = {
        names[choice.column]: (order, choice.gain, *choice.pair, _reason(order, choice, problem))
        for order, choice in enumerate(choices, 1)
    }
    for name in [] if auto else [name for name in names if name not in rows][: most - len(rows)]:
        rows[name] = (len(rows) + 1, 0.0, None, None, "constant or a copy; only makes up the count")
    passed_over = "adds no more than chance" if auto else f"adds less than the {len(rows)} chosen"
    schema = {
        "order": pl.Int64,
        "gain": pl.Float64,
        "class": pl.Int64,
        "other": pl.Int64,
        "reason": pl.String,
    }
    ordered = [rows.get(name, (None, None, None, None, passed_over)) for name in task.features]
    table = pl.DataFrame(ordered, schema, orient="row")
    return table.with_columns(
        *(classes.labels.gather(table[side]).alias(side) for side in ("class", "other")),
        feature=pl.Series(list(task.features), dtype=pl.String),
        selected=pl.col("order").is_not_null(),
    )


def _reason(order: int, choice: Choice, problem: _Problem) -> str:
    first, second = (problem.classes.names[code] for code in choice.pair)
    reason = f"choice {order}: helps most with {first} against {second}"
    if choice.partner is not None:
        return f"{reason}, together with {problem.names[choice.partner]!r}"
    return reason if choice.above_chance else f"{reason}, though no more than chance could"


def choose_additions(
    task: Task, chosen: Sequence[str], focus: Any, rivals: Mapping[Any, float], most: int
) -> list[str]:
    """Columns to add to `chosen`, to tell one class from those that it is mistaken for."""
    if not most:
        return []
    problem = _Problem.of(task)
    labels = problem.classes.labels.to_list()
    if focus not in labels:  # all of a tiny class can be held out of a fold
        return []
    mistakes = np.array([rivals.get(label, 0) for label in labels], float)
    stakes, at = _stakes(problem.classes, [focus]), labels.index(focus)
    stakes[at] = stakes[:, at] = 1 + 2 * stakes[at] * mistakes / max(mistakes.max(), 1)
    return [
        problem.names[choice.column] for choice in problem.choose(stakes, chosen, most, sure=False)
    ]
