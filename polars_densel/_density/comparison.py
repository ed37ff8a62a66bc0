"""From a block of columns' counts to their distributions, areas and p-values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Bools, Floats
from polars_densel._density.area import Areas, areas
from polars_densel._density.cuts import FEW_VALUES
from polars_densel._density.evidence import Evidence, weigh_evidence
from polars_densel._density.smoothing import smooth

_POINT_SHARE = 0.1
"""A value with so much of a class is a spike, such as the zeros of an amount."""
_POINT_ROWS = 8
"""Fewer ties than this arise by rounding in any small class."""


class Counts(NamedTuple):
    """By column, class and cell. The last cell holds the missing values."""

    weights: Floats
    squares: Floats | None
    """The sums of the squared weights; None if every weight is 1."""
    clustered: Sequence[Floats]
    """For each kind of cluster: the weights by column, bucket, class and cell."""


class Comparison(NamedTuple):
    masses: Floats
    """By column, class and cell; each class's sum to 1."""
    exact: Bools
    """By column and cell: whether it was left as it is."""
    kept: Floats
    """By column and cell: the share of its variance that smoothing left."""
    sizes: Floats
    """By column and class: how many independent rows it is worth."""
    areas: Areas
    evidence: Evidence


def compare(counts: Counts, points: Floats | None, copies: Floats) -> Comparison:
    """`points` holds, by column and cell, the value of any cell that can hold just one; it is None
    for categories. `copies` tells how often each class's rows are repeated.
    """
    weights = counts.weights
    totals = weights.sum(2, keepdims=True)
    if not totals.all():  # a source that changes can lose a class between passes
        weights = weights.copy()
        weights[..., -1:] += totals == 0
        totals = weights.sum(2, keepdims=True)
    masses = weights / totals
    if counts.squares is None:
        sizes = np.maximum(totals / copies[:, None], 1)
        rows = squares = masses * sizes
    else:
        square_totals = np.maximum(counts.squares.sum(2, keepdims=True), totals**2 * 1e-300)
        sizes = np.maximum(totals**2 / square_totals / copies[:, None], 1)  # Kish's
        rows, squares = masses * sizes, counts.squares / square_totals * sizes
    clustered = [part * (sizes / totals)[:, None] for part in counts.clustered]
    evidence = weigh_evidence(
        rows, squares, clustered, ordered=points is not None, copied=copies.max() > 1
    )
    inflation = evidence.inflation[:, None, None]
    exact, kept = np.ones(masses[:, 0].shape, bool), np.ones(masses[:, 0].shape)
    if points is not None:
        exact = _point_masses(masses, sizes, points)
        smooth(masses, squares * (inflation / sizes**2), exact, kept)
    sizes = np.maximum(sizes / inflation, 1)[..., 0]
    classes = sizes.shape[1]
    found = areas(masses, kept, sizes, classes * (classes - 1) // 2)
    return Comparison(masses, exact, kept, sizes, found, evidence)


def _point_masses(masses: Floats, sizes: Floats, points: Floats) -> Bools:
    """Missing, the infinities, spikes, a class's only value, and the values of a column of few."""
    exact = np.ones((len(masses), masses.shape[2]), bool)
    exact[:, :-1] = np.isinf(points)
    tied = np.flatnonzero(np.isfinite(points).any(1))
    present, sizes = masses[tied, :, :-1], sizes[tied]
    used, totals = np.count_nonzero(present.any(1), axis=1), present.sum(2, keepdims=True)
    few = (used <= FEW_VALUES) & (2 * used <= np.sum(totals * sizes, axis=(1, 2)))
    spike = np.maximum(_POINT_SHARE, _POINT_ROWS / sizes)
    least = np.where(totals > 0, np.minimum(spike, totals), np.inf) * (1 - 1e-9)
    exact[tied, :-1] |= np.isfinite(points[tied]) & ((present >= least).any(1) | few[:, None])
    return exact
