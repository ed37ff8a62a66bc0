"""Columns in order of merit, each with the reason that it is in or out."""

from typing import Literal

import polars as pl

from polars_densel._density.estimate import layout_sample
from polars_densel._density.ratios import ThresholdRule, apply_rule
from polars_densel._density.task import Task
from polars_densel._select.greedy.choose import choose_together
from polars_densel.exceptions import silenced


def rank_by_threshold(task: Task, rule: ThresholdRule) -> pl.DataFrame:
    table = apply_rule(task, rule, layout_sample(task))
    return _with_left_out(table.sort(-pl.col("score", "mean_score").round(6), "feature"), task)


def rank_jointly(
    task: Task, rule: ThresholdRule, k: int | Literal["auto"], *, scores: bool
) -> pl.DataFrame:
    """The chosen columns in order, and then the rest by their own scores."""
    table = choose_together(task, k, list(rule.focus))
    if scores:
        with silenced():
            own = apply_rule(task, rule, layout_sample(task))
        table = table.with_columns(
            own["score"], *(pl.coalesce(side, own[side]) for side in ("class", "other"))
        )
    else:
        table = table.with_columns(score=pl.lit(None, pl.Float64))
    table = table.sort("order", -pl.col("score").round(9), "feature", nulls_last=True)
    order = ["feature", "score", "order", "gain", "class", "other", "selected", "reason"]
    return _with_left_out(table.select(order), task)


def _with_left_out(table: pl.DataFrame, task: Task) -> pl.DataFrame:
    if not task.left_out:
        return table
    rows = {
        "feature": list(task.left_out),
        "selected": False,
        "reason": list(task.left_out.values()),
    }
    return pl.concat([table, pl.DataFrame(rows)], how="diagonal")
