"""Scores by pair of classes, whichever of the two comes first."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_densel._density.scores import Scores


def pair_table(scores: Scores, threshold: float) -> pl.DataFrame:
    """One row for each `feature` and `pair`, with its `ratio` and `score`.

    A ratio above the threshold either `separates` or, if it may owe that to chance, is `doubtful`.
    """
    labels, details = scores.classes.labels, scores.details.values()
    first, second = np.triu_indices(len(labels), 1)
    ratio, score = np.zeros((2, len(details), len(first)))
    for at, detail in enumerate(details):
        ratio[at] = np.nan_to_num(np.fmax(detail.ratio, detail.ratio.T))[first, second]
        score[at] = np.maximum(detail.score, detail.score.T)[first, second]
    separates = (score > threshold) & scores.beyond_chance[:, None]
    feature, pair = np.indices(ratio.shape).reshape(2, -1)
    table = {
        "feature": pl.Series(list(scores.details), dtype=pl.String).gather(feature),
        "pair": pair,
        "class": labels.gather(first[pair]),
        "other": labels.gather(second[pair]),
        "ratio": ratio.ravel(),
        "score": score.ravel(),
        "separates": separates.ravel(),
        "doubtful": ((ratio > threshold) & ~separates).ravel(),
    }
    return pl.DataFrame(table)


def best_of_pairs(pairs: pl.DataFrame) -> pl.DataFrame:
    """For each pair, the row of its best column; the hardest pair first."""
    ordered = pairs.sort("separates", "score", "ratio", descending=True, maintain_order=True)
    best = ordered.unique("pair", keep="first")
    return best.sort("separates", pl.col("score").round(9), "pair")


def rank_for_pair(scores: Scores, pair: Sequence[Any]) -> pl.DataFrame:
    """`feature`, `class` and `other`, by the score for this one pair."""
    first, second = (scores.classes.position(label, "pair") for label in pair)
    details, labels = scores.details, scores.classes.labels
    table = {
        "feature": pl.Series(list(details), dtype=pl.String),
        "class": labels.gather([first] * len(details)),
        "other": labels.gather([second] * len(details)),
        "score": np.array([one.score[first, second] for one in details.values()]),
        "ratio": np.nan_to_num([one.ratio[first, second] for one in details.values()]),
    }
    return pl.DataFrame(table).sort(-pl.col("score", "ratio").round(9), "feature")
