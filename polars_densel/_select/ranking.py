"""Columns in order of merit, each with the reason that it is in or out."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from polars_densel._density.problem import Problem
from polars_densel._density.scores import Scores
from polars_densel._engine.frames import Schema
from polars_densel._select.threshold import ThresholdRule, score_table


class Ranking(NamedTuple):
    table: pl.DataFrame
    threshold: float | None
    """The one that was applied; None with `k`."""
    idle: Sequence[str] = ()
    """Chosen only to make up `k`."""


def ranking_schema(labels: pl.DataType, *, joint: bool) -> Schema:
    return {
        "feature": pl.String(),
        **dict.fromkeys(("score", "ratio", "p_value", "q_value"), pl.Float64()),
        **({"order": pl.Int64(), "gain": pl.Float64()} if joint else {"mean_score": pl.Float64()}),
        "class": labels,
        "other": labels,
        "selected": pl.Boolean(),
        "reason": pl.String(),
    }


def rank_by_threshold(scores: Scores, rule: ThresholdRule) -> Ranking:
    table, threshold = rule.apply(scores)
    return Ranking(_with_left_out(table, scores.problem), threshold)


def rank_jointly(problem: Problem, choices: pl.DataFrame, scores: Scores | None) -> Ranking:
    """The chosen columns in order, and then the rest by their own scores, if those are known."""
    measures = ["score", "ratio", "p_value", "q_value"]
    if scores is None:
        table = choices.with_columns(pl.lit(None, pl.Float64).alias(name) for name in measures)
    else:
        own = score_table(scores)
        pair = (pl.coalesce(side, own[side]) for side in ("class", "other"))
        table = choices.with_columns(*own[measures], *pair)
    table = table.sort("order", -pl.col("score").round(6), "p_value", "feature", nulls_last=True)
    idle = table.filter(~pl.col("helps"))["feature"].to_list()
    table = table.select(list(ranking_schema(table["class"].dtype, joint=True)))
    return Ranking(_with_left_out(table, problem), None, idle)


def _with_left_out(table: pl.DataFrame, problem: Problem) -> pl.DataFrame:
    if not problem.left_out:
        return table
    rows = {
        "feature": list(problem.left_out),
        "selected": False,
        "reason": list(problem.left_out.values()),
    }
    return pl.concat([table, pl.DataFrame(rows)], how="diagonal")
