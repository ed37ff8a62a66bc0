"""Counting the rows that have each two levels."""

import math
from collections.abc import Sequence

import numpy as np

from polars_densel._arrays import Ints
from polars_densel._engine.bits import ones_in
from polars_densel._engine.compiled import kernel
from polars_densel._engine.threads import in_parallel

_LEVELS_FOR_BITS = 12
"""Up to so many levels a column, a word of 64 rows for each pair beats a count for each row."""
_WORDS = 256
"""The bits of a thousand levels over so many words stay in the cache."""
_RUNS = 8


def co_occurrences(codes: Sequence[Ints], sizes: Sequence[int]) -> Ints:
    """The Burt table. Each task fills its own rows of the lower triangle."""
    levels, starts = sum(sizes), np.cumsum(sizes) - sizes
    table = np.zeros((levels, levels), np.int64)
    if levels <= _LEVELS_FOR_BITS * len(sizes):
        bits = np.vstack(in_parallel(lambda at: _bits(codes[at], sizes[at]), range(len(sizes))))
        in_parallel(lambda run: count_shared_bits(bits, run, _RUNS, table), range(_RUNS))
    else:
        together = np.array(codes)
        in_parallel(lambda at: count_level_pairs(together, at, starts, table), range(len(sizes)))
    _mirror(table)
    return table


def _bits(codes: Ints, size: int) -> Ints:
    """By level and word: a bit for each row."""
    packed = np.zeros((size, math.ceil(len(codes) / 64) * 8), np.uint8)
    for level in range(size):
        packed[level, : math.ceil(len(codes) / 8)] = np.packbits(codes == level)
    return packed.view(np.uint64)


@kernel
def count_shared_bits(bits: Ints, start: int, step: int, table: Ints) -> None:
    for word in range(0, bits.shape[1], _WORDS):
        for first in range(start, len(bits), step):
            own = bits[first, word : word + _WORDS]
            for second in range(first + 1):
                other, shared = bits[second, word : word + _WORDS], np.uint64(0)
                for at in range(len(own)):
                    shared += ones_in(own[at] & other[at])
                table[first, second] += np.int64(shared)


@kernel
def count_level_pairs(codes: Ints, first: int, starts: Ints, table: Ints) -> None:
    """Two columns at a time, so that their block of the table stays in the cache."""
    for second in range(first + 1):
        block = table[starts[first] :, starts[second] :]
        for row in range(codes.shape[1]):
            block[codes[first, row], codes[second, row]] += 1


@kernel
def _mirror(table: Ints) -> None:
    for first in range(len(table)):
        for second in range(first):
            table[second, first] = table[first, second]
