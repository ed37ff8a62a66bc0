"""Scores by pair of classes, whichever of the two comes first."""

from collections.abc import Sequence
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import TIE_DIGITS, Floats, Ints
from polars_densel._density.details import Detail
from polars_densel._density.scores import Scores

_TIE_BREAK = 1e-6
"""Of two columns with one score, usually 0, the one with the larger ratio is named."""


class Pairs(NamedTuple):
    """Tables of `pair`, `class` and `other` (by number), `feature`, `ratio` and `score`.

    A ratio above the threshold either `separates` or, if it may owe that to chance, is `doubtful`.
    """

    best: pl.DataFrame
    """Each pair's best column; the hardest pair first."""
    grid: pl.DataFrame
    """Some columns, for the first of those pairs."""


def hardest_pairs(scores: Scores, threshold: float, names: Sequence[str], most: int) -> Pairs:
    """With a grid of these columns by the `most` hardest pairs."""
    features, lock = sorted(scores.problem.features), Lock()
    place = {name: at for at, name in enumerate(features)}
    real = np.array([name in scores.real for name in features])
    first, second = np.triu_indices(len(scores.classes), 1)
    best, merit, owner = np.zeros((2, len(first))), np.full(len(first), -1.0), np.zeros_like(first)

    def consider(name: str, detail: Detail) -> None:
        """There may be half a million pairs, so only the best so far is kept."""
        own = _of_pairs(detail, first, second)
        own_merit = own[1] + _TIE_BREAK * own[0]
        with lock:
            wins = (own_merit > merit) | ((own_merit == merit) & (place[name] < owner))
            best[:, wins], merit[wins], owner[wins] = own[:, wins], own_merit[wins], place[name]

    def table(pairs: Ints, owners: Ints, values: Floats) -> pl.DataFrame:
        ratio, score = values
        separates = (score > threshold) & real[owners]
        columns = {
            "pair": pairs,
            "class": first[pairs],
            "other": second[pairs],
            "feature": pl.Series(features, dtype=pl.String).gather(owners),
            "ratio": ratio,
            "score": score,
            "separates": separates,
            "doubtful": (ratio > threshold) & ~separates,
        }
        return pl.DataFrame(columns)

    scores.digests(features, consider)
    ordered = table(np.arange(len(first)), owner, best)
    ordered = ordered.sort("separates", pl.col("score").round(TIE_DIGITS), "pair")
    hardest = ordered["pair"].head(most).to_numpy()
    found = scores.digests(names, lambda _, one: _of_pairs(one, first[hardest], second[hardest]))
    grid = [table(hardest, np.full(len(hardest), place[name]), found[name]) for name in names]
    return Pairs(ordered, pl.concat([ordered.clear(), *grid]))


def _of_pairs(detail: Detail, first: Ints, second: Ints) -> Floats:
    """The ratios, and the scores."""
    both = (detail.ratio, detail.score)
    return np.nan_to_num([np.fmax(one[first, second], one[second, first]) for one in both])


def rank_for_pair(scores: Scores, pair: Sequence[Any]) -> pl.DataFrame:
    """`feature`, `class` and `other`, by the score for this one pair."""
    at = first, second = tuple(scores.classes.position(label, "pair") for label in pair)
    found = scores.digests(scores.problem.features, lambda _, one: (one.score[at], one.ratio[at]))
    score, ratio = np.nan_to_num(list(found.values())).T
    table = {
        "feature": pl.Series(list(found), dtype=pl.String),
        "class": scores.classes.labels.gather([first] * len(found)),
        "other": scores.classes.labels.gather([second] * len(found)),
        "score": score,
        "ratio": ratio,
    }
    return pl.DataFrame(table).sort(-pl.col("score", "ratio").round(TIE_DIGITS), "feature")
