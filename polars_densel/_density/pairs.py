"""The ratios by pair of classes, whichever comes first."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_densel._columns.levels import encode
from polars_densel._density.estimate import layout_sample
from polars_densel._density.ratios import ratio_table
from polars_densel._density.task import Task
from polars_densel.exceptions import silenced


def unordered_pairs(ratios: pl.DataFrame, threshold: float) -> pl.DataFrame:
    """One row for each `feature` and `pair`, with the larger of its two ratios.

    A `ratio` above the threshold either `separates` or, if chance can reach it, is `doubtful`.
    """
    labels = ratios["class"].unique(maintain_order=True)
    first, second = np.sort([encode(ratios[side], labels) for side in ("class", "other")], axis=0)
    pairs = ratios.with_columns(pair=first * len(labels) + second).group_by(
        "feature", "pair", maintain_order=True
    )
    table = pairs.agg(pl.col("class", "other").first(), pl.col("ratio", "chance").max())
    ratio = pl.col("ratio").fill_null(0)
    high, real = ratio > threshold, ratio > pl.col("chance").fill_null(0)
    return table.with_columns(ratio, separates=high & real, doubtful=high & ~real)


def best_of_pairs(pairs: pl.DataFrame) -> pl.DataFrame:
    """For each pair, the row of its best column; the hardest pair first."""
    ordered = pairs.sort("separates", "ratio", descending=True, maintain_order=True)
    best = ordered.unique("pair", keep="first")
    return best.sort("separates", pl.col("ratio").round(9), "pair")


def rank_for_pair(task: Task, pair: Sequence[Any]) -> pl.DataFrame:
    """The columns by their ratio for one pair, with those that chance explains last."""
    classes = layout_sample(task).classes
    first, second = (classes.labels[[classes.position(one, "pair")]] for one in pair)
    with silenced():
        ratios = ratio_table(task)
    ratio = pl.col("ratio").fill_null(0)
    own = ratios.filter((ratios["class"] == first) & (ratios["other"] == second))
    own = own.with_columns(score=ratio * (ratio > pl.col("chance").fill_null(0)))
    return own.sort(-pl.col("score").round(9), -ratio.round(9), "feature")
