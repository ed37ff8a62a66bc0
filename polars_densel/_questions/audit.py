"""Which columns probably leak the target, and how."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._clean.findings import Finding, examine
from polars_densel._clean.fitted import FittedClean
from polars_densel._clean.step import Clean, untouched
from polars_densel._columns.classes import Classes
from polars_densel._columns.kinds import is_text
from polars_densel._columns.value_labels import value_labels
from polars_densel._density.details import Category, Detail, Quantity, compared
from polars_densel._density.scores import Scores
from polars_densel._density.task import Task
from polars_densel._engine.frames import Schema
from polars_densel._questions.leaks import (
    Exclusive,
    Stretches,
    exclusive,
    nearest_scores,
    stretches,
)

AUDIT_SCHEMA: Schema = dict.fromkeys(("column", "problem", "detail"), pl.String())

_DEFINING = 1.8
"""A score at which the column alone gets 19 rows in 20 right."""
_DEFINING_A_NUMBER = 1.6
"""Bands touch, so the least noise blurs them. This is a correlation of about 0.97."""
_FAR_AHEAD = 0.5
_ABSENT_SHARE = 0.4
_MANY_TURNS = 7
"""No measurement takes turns between the classes so often."""
_MANY_MARKED_CLASSES, _MANY_CLASSES = 3, 10
"""Among so many, a mark of its own is simply how a class differs, as with marker genes."""
_USUAL_CLASS, _MOST_OF_IT = 2 / 3, 0.6
"""A rare class is often confined to part of the usual one's range, and honestly so."""
_NEARLY_UNIQUE = 0.9


class _Signs(NamedTuple):
    filled: Exclusive | None
    varies: Exclusive | None
    usual: str
    stretches: Stretches | None
    nearest: Floats


class _Leak(NamedTuple):
    problem: str
    detail: str


def audit_table(task: Task, findings: Mapping[str, Finding] | None = None) -> pl.DataFrame:
    """Of the columns as cleaning reads them, before it drops any."""
    source, spared = task.source, untouched(task.roles)
    findings = findings or examine(source, Clean().conventions)[0]
    findings = {name: found for name, found in findings.items() if name not in spared}
    read = source.then(FittedClean.of(source.schema, findings, {}, spared))
    counters = [name for name, found in findings.items() if found.counter]
    return leaks_in(replace(task, source=read), counters)


def leaks_in(task: Task, counters: Collection[str]) -> pl.DataFrame:
    """The same for columns that have been read, of which the row counters are known."""
    schema = task.source.schema
    scores, signs = Scores.with_digests(
        task, lambda name, detail: _signs(detail, schema[name], is_counter=name in counters)
    )
    best = dict(zip(task.features, scores.score.max(1), strict=True))
    real = [name for name, is_real in zip(signs, scores.beyond_chance, strict=True) if is_real]
    marked = {mark.code for name in real if (mark := signs[name].varies)}
    runner_up = sorted(best.values())[-2] if len(best) > 1 else 2.0
    rows = []
    for name in sorted(signs, key=lambda name: (-round(best[name], 6), name)):
        own = signs[name]
        if len(marked) >= _MANY_MARKED_CLASSES or len(scores.classes) >= _MANY_CLASSES:
            own = own._replace(varies=None)
        # An ID in text shows nothing level by level, and so is never beyond chance.
        is_id = own.stretches is not None and is_text(schema[name])
        if (is_id or name in real) and (leak := _leak(own, scores.classes, runner_up)):
            rows.append((name, *leak))
    return pl.DataFrame(rows, dict(AUDIT_SCHEMA), orient="row")


def _signs(detail: Detail, dtype: pl.DataType, *, is_counter: bool) -> _Signs:
    detail = compared(detail)
    weights, sizes = detail.weights, detail.block.sizes[detail.at]
    totals, present = weights.sum(1), weights[:, :-1]
    varies, label = None, ""
    if present.any():
        # The value that is the norm in most classes, however large each is.
        usual = (present / totals[:, None]).sum(0).argmax()
        if not isinstance(detail, Quantity) or np.isfinite(detail.points[usual]):
            varies = exclusive(present.sum(1) - present[:, usual], totals, sizes)
            label = _label(detail, int(usual), dtype) if varies else ""
        if varies and totals[varies.code] > _USUAL_CLASS * totals.sum():
            varies = varies if varies.own_share >= _MOST_OF_IT else None
    filled = exclusive(present.sum(1), totals, sizes)
    rows = sizes * present.sum(1) / totals
    if isinstance(detail, Category):
        is_id = detail.levels is not None and len(detail.levels) >= _NEARLY_UNIQUE * rows.sum()
        along = stretches(present, rows) if is_id else None
    else:
        along = stretches(present, rows)
        if along and not (is_counter or isinstance(dtype, pl.Date | pl.Datetime)):
            along = along if along.turns >= _MANY_TURNS else None
    along = along if along and along.absent >= _ABSENT_SHARE else None
    return _Signs(filled, varies, label, along, nearest_scores(detail.score, sizes))


def _label(detail: Detail, cell: int, dtype: pl.DataType) -> str:
    if isinstance(detail, Quantity):
        point = detail.points[cell : cell + 1]
        return value_labels(point, detail.origin, dtype)[0]
    levels = detail.levels if isinstance(detail, Category) else None
    return "its usual value" if levels is None else repr(levels[cell])


def _leak(signs: _Signs, classes: Classes, runner_up: float) -> _Leak | None:
    def where(code: int) -> str:
        return f"where {classes.target} is {classes.names[code]}"

    if signs.stretches:
        return _Leak(
            "classes come in stretches",
            "It is like a clock or an ID, along which the classes come in stretches: "
            f"{signs.stretches.absent:.0%} of its range has no rows {where(signs.stretches.code)}.",
        )
    nearest = np.nan_to_num(signs.nearest, nan=-1)
    judged = nearest[nearest >= 0]
    if len(judged) and judged.min() >= (_DEFINING_A_NUMBER if classes.bands else _DEFINING):
        return _Leak(
            "nearly defines the target",
            f"On its own it tells any two classes apart, about {_right(judged.min())} of the time.",
        )
    for problem, verb, mark in (
        ("filled for one class", "is filled", signs.filled),
        ("varies for one class", f"is other than {signs.usual}", signs.varies),
    ):
        if mark:
            elsewhere = f"{mark.other_share:.2%}" if mark.other_share else "none"
            return _Leak(
                problem,
                f"It {verb} in {mark.own_share:.0%} of the rows {where(mark.code)}, and in "
                f"{elsewhere} of the others.",
            )
    if not classes.bands and nearest.max() >= max(_DEFINING, runner_up + _FAR_AHEAD):
        return _Leak(
            "nearly defines a class",
            f"On its own it picks out about {_right(nearest.max())} of the rows "
            f"{where(int(nearest.argmax()))}, and no other column comes close.",
        )
    return None


def _right(score: float) -> str:
    """The share of an even mix of two classes that the best rule gets right."""
    return f"{0.5 + score / 4:.0%}"
