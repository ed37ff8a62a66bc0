"""Two columns that say little alone but much together, as in an exclusive or."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._select.greedy.residuals import TINY

MOST_COLUMNS = 2000
"""The products of so many take about a second."""
ORDERS_OF_LEVELS = 6
"""Levels have no order, and any one that is drawn may hide what they do."""
DIRECTIONS = 3
"""Of many classes' residuals, only the largest few principal directions are looked along."""
_SHORTLIST = 16
"""The largest products get a proper variance; rare flags can make a few of them large by chance."""
_FLAT = 1e-6


class Pair(NamedTuple):
    first: int
    second: int
    gain: float
    evidence: float


def strongest_product(
    ranks: Ints, owners: Ints, residuals: Floats, weights: Floats, clusterings: Sequence[Ints]
) -> Pair:
    """The two columns of `ranks` whose product best predicts the weighted residuals.

    Their `owners` must differ, as one column can be there in several orders.
    """
    shares = (weights / weights.sum()).astype(np.float32)
    signs = _soft_signs(ranks, shares)
    sizes = np.maximum(shares @ signs**2, _FLAT)
    directions = np.linalg.eigh(residuals.T @ residuals)[1]
    # The residuals of three or more classes sum to 0, which leaves nothing along the first.
    directions = directions[:, 1:][:, -DIRECTIONS:] if len(directions) > 1 else directions
    loss = np.einsum("ik,ik,i->", residuals, residuals, 1 / weights) * weights.sum() + TINY
    best = Pair(0, 0, 0.0, 0.0)
    for residual in directions.T @ residuals.T:
        products = np.triu((signs.T * residual) @ signs, 1) ** 2
        products *= owners[:, None] != owners
        products /= sizes
        products /= sizes[:, None]
        for first in np.argsort(-products.max(1))[:_SHORTLIST]:
            second = products[first].argmax()
            product = signs[:, first] * signs[:, second]
            terms, size = (product - product @ shares) * residual, product**2 @ shares
            sums = [np.bincount(buckets, terms) for buckets in clusterings] or [terms]
            variance = max((residual @ residual) * size, *(own @ own for own in sums))
            evidence = abs(terms.sum()) / np.sqrt(variance + TINY)
            if owners[first] != owners[second] and evidence > best.evidence:
                gain = terms.sum() ** 2 / max(size, _FLAT) / loss
                best = Pair(int(owners[first]), int(owners[second]), float(gain), float(evidence))
    return best


def _soft_signs(ranks: Ints, shares: Floats) -> Floats:
    """Centred, and cut off at one sd, so that a product is nearly a comparison of signs."""
    signs = ranks.astype(np.float32)
    signs -= shares @ signs
    signs /= np.sqrt(np.maximum(shares @ signs**2, _FLAT))
    signs.clip(-1, 1, out=signs)
    signs -= shares @ signs
    return signs
