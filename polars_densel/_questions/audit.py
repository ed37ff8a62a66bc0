"""Which columns probably leak the target, and how."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from polars_densel._clean.findings import Finding, examine
from polars_densel._clean.fitted import FittedClean
from polars_densel._clean.step import Clean, untouched
from polars_densel._columns.classes import Classes
from polars_densel._columns.kinds import is_text
from polars_densel._columns.wording import percent
from polars_densel._density.details import compared
from polars_densel._density.problem import Problem
from polars_densel._density.scores import Scores
from polars_densel._engine.frames import Schema
from polars_densel._questions.leaks import Exclusive
from polars_densel._questions.signs import Signs, signs_of

AUDIT_SCHEMA: Schema = dict.fromkeys(("column", "problem", "detail"), pl.String())

_DEFINING = 1.8
"""A score at which the column alone gets 19 rows in 20 right."""
_DEFINING_A_NUMBER = 1.6
"""Bands touch, so the least noise blurs them. This is a correlation of about 0.97."""
_FAR_AHEAD = 0.5
_MANY_MARKED_CLASSES, _FLAWLESS = 3, 0.99
"""If so many classes have imperfect marks, that is how they differ, as with marker genes."""


def audit_table(problem: Problem, findings: Mapping[str, Finding] | None = None) -> pl.DataFrame:
    """Of the columns as cleaning reads them, before it drops any."""
    source, spared = problem.source, untouched(problem.roles)
    findings = findings or examine(source, Clean().conventions)[0]
    findings = {name: found for name, found in findings.items() if name not in spared}
    read = source.then(FittedClean.of(source.schema, findings, {}, spared))
    counters = [name for name, found in findings.items() if found.counter]
    return leaks_in(replace(problem, source=read), counters)


def leaks_in(problem: Problem, counters: Collection[str]) -> pl.DataFrame:
    """The same for columns that have been read, of which the row counters are known."""
    schema = problem.source.schema
    scores, signs = Scores.with_digests(
        problem,
        lambda name, one: signs_of(compared(one), schema[name], is_counter=name in counters),
    )
    classes, best = scores.classes, dict(zip(problem.features, scores.score.max(1), strict=True))
    marked = {mark.where.codes[0] for name in scores.real if (mark := signs[name].by_value)}
    runner_up = sorted(best.values())[-2] if len(best) > 1 else 2.0
    rows = []
    for name in sorted(signs, key=lambda name: (-round(best[name], 6), name)):
        own = signs[name]
        if own.by_value and not _is_suspect(own.by_value.where, classes, len(marked)):
            own = own._replace(by_value=None)
        # A price may simply rise with the years, and so along the rows.
        if classes.bands and (schema[name].is_temporal() or name in counters):
            own = own._replace(stretches=None)
        # An ID in text shows nothing level by level, and so is never beyond chance.
        is_id = own.stretches is not None and is_text(schema[name])
        if (is_id or name in scores.real) and (leak := _leak(own, classes, runner_up)):
            rows.append((name, *leak))
    return pl.DataFrame(rows, dict(AUDIT_SCHEMA), orient="row")


def _is_suspect(where: Exclusive, classes: Classes, marked_classes: int) -> bool:
    if classes.bands:  # any strong driver fills a band, but hardly one that is a single value
        return bool(classes.bands.lone[where.codes].all())
    is_flawless = where.own_share >= _FLAWLESS and not where.other_share
    return marked_classes < _MANY_MARKED_CLASSES or is_flawless


def _leak(signs: Signs, classes: Classes, runner_up: float) -> tuple[str, str] | None:
    """The problem, and the detail."""

    def where(*codes: int) -> str:
        return f"where {classes.target} is {' or '.join(classes.names[code] for code in codes)}"

    if signs.stretches:
        return "classes come in stretches", (
            "It is like a clock or an ID, with the classes in stretches. Those without a row "
            f"{where(signs.stretches.code)} hold {signs.stretches.absent:.0%} of the other rows."
        )
    nearest = np.nan_to_num(signs.nearest, nan=-1)
    judged = nearest[nearest >= 0]
    if len(judged) and judged.min() >= (_DEFINING_A_NUMBER if classes.bands else _DEFINING):
        return "nearly defines the target", (
            f"On its own it tells any two classes apart, about {_right(judged.min())} of the time."
        )
    if mark := signs.filled or signs.by_value:
        codes, own, other = mark.where
        return mark.problem, (
            f"It is {mark.what} in {own:.0%} of the rows {where(*codes)}, and in "
            f"{percent(other) if other else 'none'} of the others."
        )
    if not classes.bands and nearest.max() >= max(_DEFINING, runner_up + _FAR_AHEAD):
        return "nearly defines a class", (
            f"On its own it picks out about {_right(nearest.max())} of the rows "
            f"{where(int(nearest.argmax()))}, and no other column comes close."
        )
    return None


def _right(score: float) -> str:
    """The share of an even mix of two classes that the best rule gets right."""
    return f"{0.5 + score / 4:.0%}"
