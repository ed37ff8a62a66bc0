"""Choosing the columns that work best together, and saying why each was chosen."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.classes import Classes
from polars_densel._columns.wording import percent
from polars_densel._density.problem import Problem
from polars_densel._select.greedy.losses import ClassLoss, SquaredLoss
from polars_densel._select.greedy.search import Choice, Search
from polars_densel._select.greedy.table import Table

_LEAST_FOCUS = 4
"""A pair with a class in focus counts as many times as there are classes, and at least so many."""
_RIVALRY = 2
"""The pair that a model confuses most counts so many times more again."""
_SCHEMA = {
    "order": pl.Int64,
    "gain": pl.Float64,
    "class": pl.Int64,
    "other": pl.Int64,
    "helps": pl.Boolean,
    "reason": pl.String,
}


def choose_together(
    problem: Problem, k: int | Literal["auto"], focus: Collection[Any]
) -> pl.DataFrame:
    """Each feature's place in the order, gain, pair and reason, in the problem's order."""
    table, auto = Table.of(problem, by_class=bool(focus)), k == "auto"
    most = len(problem.features) if isinstance(k, str) else int(k)
    choices = _search(
        table, _importance(table.classes, focus), problem.roles.given_names, most, auto
    )
    rows: dict[str, tuple[Any, ...]] = {}
    for order, choice in enumerate(choices, 1):
        reason = f"choice {order}: {_reason(choice, table)}"
        facts = order, choice.gain, *choice.classes, choice.above_chance, reason
        rows[table.names[choice.column]] = facts
    for name in [] if auto else sorted(set(problem.features) - set(rows))[: most - len(rows)]:
        reason = "constant or a copy; only makes up the count"
        rows[name] = (len(rows) + 1, 0.0, None, None, False, reason)
    passed_over = "adds no more than chance" if auto else f"adds less than the {len(rows)} chosen"
    ordered = [rows.get(name, (*[None] * 5, passed_over)) for name in problem.features]
    found = pl.DataFrame(ordered, _SCHEMA, orient="row")
    return found.with_columns(
        *(table.classes.labels.gather(found[side]).alias(side) for side in ("class", "other")),
        feature=pl.Series(list(problem.features), dtype=pl.String),
        selected=pl.col("order").is_not_null(),
    )


def choose_additions(
    problem: Problem, chosen: Sequence[str], focus: Any, rivals: Mapping[Any, float], most: int
) -> list[str]:
    """Columns to add to `chosen`, to tell one class from those that it is mistaken for."""
    if not most:
        return []
    table = Table.of(problem)
    labels = table.classes.labels.to_list()
    if focus not in labels:  # all of a tiny class can be held out of a fold
        return []
    mistakes = np.array([rivals.get(label, 0) for label in labels], float)
    importance, at = _importance(table.classes, [focus]), labels.index(focus)
    rivalry = _RIVALRY * mistakes / max(mistakes.max(), 1)
    importance[at] = importance[:, at] = 1 + importance[at] * rivalry
    choices = _search(table, importance, {*chosen, *problem.roles.given_names}, most, False)
    return [table.names[choice.column] for choice in choices]


def _search(
    table: Table, importance: Floats, known: Collection[str], most: int, sure: bool
) -> list[Choice]:
    if not table.names:
        return []
    start = [at for at, name in enumerate(table.names) if name in known]
    numbers = table.numbers
    loss = ClassLoss.of(table, importance) if numbers is None else SquaredLoss.of(table, numbers)
    return list(Search(loss, start).choices(most, sure=sure))


def _importance(classes: Classes, focus: Collection[Any]) -> Floats:
    """Of each pair of classes."""
    importance = np.ones((len(classes), len(classes)))
    for label in focus:
        at = classes.position(label, "focus")
        importance[at] = importance[:, at] = max(len(classes), _LEAST_FOCUS)
    return importance


def _reason(choice: Choice, table: Table) -> str:
    first, second = (table.classes.names[code] for code in choice.classes)
    if table.numbers is not None:
        reason = f"explains {percent(choice.gain)} more of the target's variance"
    elif len(table.classes) == 2:
        reason = f"explains {percent(choice.gain)} more of what tells {first} from {second}"
    else:
        reason = f"helps most with {first} against {second}"
    if choice.partner is not None:
        return f"{reason}, together with {table.names[choice.partner]!r}"
    return reason if choice.above_chance else f"{reason}, though no more than chance could"
