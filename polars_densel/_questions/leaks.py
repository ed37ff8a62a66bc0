"""The signs that a column gives the target away, each read from the column's counts."""

from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Floats
from polars_densel._columns.value_weights import even_parts

LEAST_ROWS = 10
"""A smaller class can lie apart, or be absent from anywhere, by luck."""
_EXCLUSIVE = 100
"""So many times commoner in one class than in the rest, for a slip of the pen here and there."""
_IMPLAUSIBLE_LIFT, _IMPLAUSIBLE_RATE = 20, 0.25
"""Beside a rare outcome, a few strays outnumber it. Honest signs seldom raise a risk so far."""
_LEAST_COVER = 0.1
"""Of the class. A rarer mark would not flatter a model, and honest tables have them."""
_EXPECTED_ELSEWHERE = 20
"""If the other classes had it as often, so many of their rows would."""
_MOST_STRETCHES, _ROWS_IN_A_STRETCH = 60, 5
_OVERLAP_BY_LUCK = 3
"""In rows: the rule of three, for what has not been seen."""
_ABSENT = 0.05
"""Of a class's usual share."""


class Exclusive(NamedTuple):
    """Something that only some classes have."""

    codes: list[int]
    own_share: float
    other_share: float


@np.errstate(all="ignore")
def exclusive(
    marked: Floats,
    totals: Floats,
    sizes: Floats,
    *,
    several: bool = False,
    cover: float = _LEAST_COVER,
) -> Exclusive | None:
    """From each class's weight with the mark, its whole weight, and the rows that it is worth."""
    shares = marked / totals
    has = shares >= cover if several else np.arange(len(shares)) == shares.argmax()
    if has.all() or not has.any():
        return None
    own, other = (marked[side].sum() / totals[side].sum() for side in (has, ~has))
    enough = own * sizes[has].sum() >= LEAST_ROWS and own * sizes[~has].sum() >= _EXPECTED_ELSEWHERE
    rate = marked[has].sum() / marked.sum()
    lift = rate / (totals[has].sum() / totals.sum())
    implausible = len(totals) == 2 and lift >= _IMPLAUSIBLE_LIFT and rate >= _IMPLAUSIBLE_RATE
    if enough and own >= cover and (own >= _EXCLUSIVE * other or implausible):
        return Exclusive(np.flatnonzero(has).tolist(), own, other)
    return None


class Stretches(NamedTuple):
    """Of the class that is absent from most of a column's range."""

    code: int
    absent: float
    """The share of the other classes' rows that lie where it has none."""
    turns: int
    """How often it goes from absent to at least as common as usual, or back."""


def stretches(weights: Floats, sizes: Floats) -> Stretches | None:
    """From weights by class and cell, in order."""
    totals = weights.sum(1)
    judged = np.flatnonzero((sizes >= LEAST_ROWS) & (totals > 0))
    if len(judged) < 2:
        return None
    weights, totals = weights[judged][:, weights[judged].any(0)], totals[judged]
    count = int(min(sizes[judged].min() // _ROWS_IN_A_STRETCH, _MOST_STRETCHES))
    own = np.add.reduceat(weights, even_parts(weights.sum(0), count)[0], axis=1)
    rest = (own.sum(0) - own) / (totals.sum() - totals)[:, None]
    lacks = own / totals[:, None] <= _ABSENT * rest
    absent = np.sum(rest * lacks, axis=1)
    at = int(absent.argmax())
    clear = lacks[at] | (own[at] / totals[at] >= rest[at])
    turns = int(np.count_nonzero(np.diff(lacks[at, clear])))
    return Stretches(int(judged[at]), float(absent[at]), turns)


def nearest_scores(score: Floats, sizes: Floats) -> Floats:
    """By class: its score against the class most like it; NaN if it is too small to judge."""
    judged = sizes >= LEAST_ROWS
    rivals = judged & ~np.eye(len(sizes), dtype=bool)
    # Among many honest columns, a few rows often happen not to overlap.
    luck = _OVERLAP_BY_LUCK / np.minimum.outer(sizes, sizes)
    nearest = np.min(score - luck, axis=1, where=rivals, initial=np.inf).clip(0)
    return np.where(judged & rivals.any(1), nearest, np.nan)
