"""Many sorted samples of different lengths in one array, each followed by NaN."""

from collections.abc import Sequence

import numpy as np

from polars_densel._arrays import Floats, Ints


def lengths(ordered: Floats) -> Ints:
    counts: Ints = np.count_nonzero(ordered == ordered, axis=-1)
    return counts


def at_ranks(ordered: Floats, ranks: Floats) -> Floats:
    """Values at ranks from 0, given along the last axis; a fractional rank interpolates."""
    below = np.floor(np.maximum(ranks, 0)).astype(np.intp)
    above = np.ceil(np.maximum(ranks, 0)).astype(np.intp)
    low, high = (np.take_along_axis(ordered, rank, -1) for rank in (below, above))
    return between(low, high, ranks - below)


def between(low: Floats, high: Floats, share: Floats) -> Floats:
    """Linear interpolation that is exact on ties and cannot overflow."""
    half = high / 2 - low / 2
    found: Floats = np.where(share < 0.5, low + half * (2 * share), high - half * (2 - 2 * share))
    return found


def quantiles(ordered: Floats, probabilities: Sequence[float]) -> Floats:
    """Linearly interpolated quantiles, along a new first axis."""
    ranks = (lengths(ordered)[..., None] - 1) * np.asarray(probabilities)
    return np.moveaxis(at_ranks(ordered, ranks), -1, 0)
