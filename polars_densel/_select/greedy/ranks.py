"""Some columns of some rows as byte ranks, which is what trees cut and products multiply."""

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.compiled import kernel, summing_kernel
from polars_densel._engine.hash_kernels import scramble
from polars_densel._select.greedy.scales import Scales

_TILE_ROWS = 256
"""So many rows of the result stay in the cache while each column is written across them."""


@kernel
def fill_ranks(
    bins: Ints, scales: Scales, columns: Ints, rows: Ints, seed: int, only_levels: bool, found: Ints
) -> None:
    """Fill `found[row, place]`. Three or more levels have no order, and get one from the seed."""
    salt = scramble(np.uint64(seed))
    for first in range(0, len(rows), _TILE_ROWS):
        tile = range(np.uintp(first), np.uintp(min(first + _TILE_ROWS, len(rows))))
        for place in range(len(columns)):
            column = np.uintp(columns[place])
            start = np.uintp(scales.starts[column])
            if not scales.ordered[column] and scales.used[column] > 2:
                for row in tile:
                    found[row, place] = scramble(salt + bins[column, rows[row]]) >> np.uint64(56)
            elif not only_levels:
                for row in tile:
                    found[row, place] = scales.ranks[start + bins[column, rows[row]]]


def ranks_of(bins: Ints, scales: Scales, columns: Ints, rows: Ints, seed: int = 0) -> Ints:
    """By row and column."""
    found = np.empty((len(rows), len(columns)), np.uint8)
    fill_ranks(bins, scales, columns, rows, seed, False, found)
    return found


@summing_kernel
def squared_correlations(ranks: Ints, other: Floats, weights: Floats) -> Floats:
    """Of each column of `ranks` with `other`, which has mean 0 and variance 1 by these weights."""
    width = ranks.shape[1]
    sums, squares, products = np.zeros(width), np.zeros(width), np.zeros(width)
    for row in range(len(ranks)):
        weight, pull = weights[row], weights[row] * other[row]
        for at in range(width):
            rank = np.float64(ranks[row, at])
            sums[at] += weight * rank
            squares[at] += weight * rank * rank
            products[at] += pull * rank
    for at in range(width):
        products[at] = products[at] ** 2 / max(squares[at] - sums[at] ** 2, 1e-6)
    return products
