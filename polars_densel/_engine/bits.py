"""Sixty-four rows to a word, for kernels."""

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.compiled import helper

_GATHER = np.uint64(0x0102040810204080)
"""Multiplying by it brings the lowest bits of eight bytes together in the top byte."""


@helper
def ones_in(word: np.uint64) -> np.uint64:
    """The usual population count by pairs, nibbles and bytes. It compiles to one instruction."""
    pairs, nibbles = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
    word = word - ((word >> np.uint64(1)) & pairs)
    word = (word & nibbles) + ((word >> np.uint64(2)) & nibbles)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@helper
def keep_marked(values: Floats, marks: Ints, kept: Floats, taken: int) -> int:
    """Put the marked values in `kept` from `taken` on, and return where they end.

    `marks` are bytes of 0 or 1, in whole runs of 64. Only the marked rows are visited.
    """
    eights, one = marks.view(np.uint64), np.uint64(1)
    for run in range(len(marks) // 64):
        word = np.uint64(0)
        for at in range(8):
            packed = (eights[np.uintp(8 * run + at)] * _GATHER) >> np.uint64(56)
            word |= packed << np.uint64(8 * at)
        while word:
            lowest = ones_in((word - one) & ~word)
            kept[np.uintp(taken)] = values[np.uint64(64 * run) + lowest]
            word, taken = word & (word - one), taken + 1
    return taken
