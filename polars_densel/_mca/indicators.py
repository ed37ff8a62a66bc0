"""The rows-by-levels matrix of zeros and ones, a cache-sized run of rows at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from polars_densel._arrays import Floats, Ints

_CHUNK_CELLS = 2**19
_DENSE_LEVELS_PER_COLUMN = 16


def _indicator_chunks(codes: Sequence[Ints], sizes: Sequence[int]) -> Iterator[tuple[slice, Any]]:
    """Levels-by-rows matrices, sparse where columns have many levels.

    A code from a column's size up belongs to no level.
    """
    levels, rows = sum(sizes), len(codes[0])
    owner = np.repeat(np.arange(len(sizes)), sizes)
    starts = np.cumsum(sizes) - sizes
    own_code = (np.arange(levels) - starts[owner]).astype(np.uint16)[:, None]
    dense = levels <= _DENSE_LEVELS_PER_COLUMN * len(sizes)
    step = max(_CHUNK_CELLS // max(levels, 1), 1024) if dense else 4 * _CHUNK_CELLS // len(sizes)
    for start in range(0, rows, step):
        chunk = slice(start, start + step)
        block = np.array([column[chunk] for column in codes])
        if dense:
            yield chunk, (block[owner] == own_code).astype(float)
        else:
            from scipy.sparse import csr_array

            column, row = np.nonzero(block < np.array(sizes)[:, None])
            at = (block[column, row] + starts[column], row)
            yield chunk, csr_array((np.ones(len(row)), at), (levels, block.shape[1]))


def weighted_sums(codes: Sequence[Ints], sizes: Sequence[int], weights: Floats) -> Floats:
    """For each column of `weights`, every row's sum over the levels that it has."""
    sums = np.empty((weights.shape[1], len(codes[0])))
    for chunk, z in _indicator_chunks(codes, sizes):
        sums[:, chunk] = weights.T @ z
    return sums
