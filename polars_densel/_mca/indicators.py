"""The rows-by-levels matrix of zeros and ones, a cache-sized run of rows at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.compiled import kernel

_CHUNK_CELLS = 2**19
_DENSE_LEVELS_PER_COLUMN = 16


def _are_few(sizes: Sequence[int]) -> bool:
    return sum(sizes) <= _DENSE_LEVELS_PER_COLUMN * len(sizes)


def indicator_chunks(
    codes: Sequence[Ints], sizes: Sequence[int], dtype: type[np.floating[Any]]
) -> Iterator[tuple[slice, Any]]:
    """Levels-by-rows matrices, sparse where columns have many levels.

    A code from a column's size up belongs to no level.
    """
    levels, rows = sum(sizes), len(codes[0])
    owner = np.repeat(np.arange(len(sizes)), sizes)
    starts = np.cumsum(sizes) - sizes
    own_code = (np.arange(levels) - starts[owner]).astype(np.uint16)[:, None]
    dense = _are_few(sizes)
    step = max(_CHUNK_CELLS // max(levels, 1), 1024) if dense else 4 * _CHUNK_CELLS // len(sizes)
    for start in range(0, rows, step):
        chunk = slice(start, start + step)
        block = np.array([column[chunk] for column in codes])
        if dense:
            yield chunk, (block[owner] == own_code).astype(dtype)
        else:
            from scipy.sparse import csr_array

            column, row = np.nonzero(block < np.array(sizes)[:, None])
            at = (block[column, row] + starts[column], row)
            yield chunk, csr_array((np.ones(len(row), dtype), at), (levels, block.shape[1]))


def co_occurrences(codes: Sequence[Ints], sizes: Sequence[int]) -> Ints:
    """The Burt table: by a matrix product for few levels, and else by counting."""
    if _are_few(sizes):
        return _by_product(codes, sizes)
    table, starts = np.zeros((sum(sizes), sum(sizes)), np.int64), np.cumsum(sizes) - sizes
    count_level_pairs(np.array(codes), starts, table)
    return table


@kernel
def count_level_pairs(codes: Ints, starts: Ints, table: Ints) -> None:
    """Two columns at a time, so that their block of the table stays in the cache."""
    for first in range(len(codes)):
        for second in range(len(codes)):
            block = table[starts[first] :, starts[second] :]
            for row in range(codes.shape[1]):
                block[codes[first, row], codes[second, row]] += 1


def _by_product(codes: Sequence[Ints], sizes: Sequence[int]) -> Ints:
    """Each column's last level stays out of the product, and is found by difference."""
    free = [size - 1 for size in sizes]
    inner = np.zeros((sum(free), sum(free)))
    for _, z in indicator_chunks(codes, free, np.float32):  # exact: a chunk has under 2^24 rows
        inner += z @ z.T
    margins = inner.diagonal()[None]
    table = np.block([[inner, margins.T], [margins, np.full((1, 1), len(codes[0]))]])
    for _ in range(2):
        *parts, total = np.split(table, np.cumsum(free))
        table = np.vstack([rows for part in parts for rows in (part, total - part.sum(0))]).T
    return table.astype(np.int64)


def weighted_sums(codes: Sequence[Ints], sizes: Sequence[int], weights: Floats) -> Floats:
    """For each column of `weights`, every row's sum over the levels that it has."""
    sums = np.empty((weights.shape[1], len(codes[0])))
    for chunk, z in indicator_chunks(codes, sizes, np.float64):
        sums[:, chunk] = weights.T @ z
    return sums
