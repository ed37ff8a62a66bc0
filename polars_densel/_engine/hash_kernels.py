"""The loops behind the row hash. Changing any of them changes every seeded split."""

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.compiled import helper, kernel

# SplitMix64 (Steele, Lea and Flood, 2014): its increment, and the multipliers of its finaliser.
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)
# FNV-1a (Fowler, Noll and Vo), for 64 bits.
_FNV_BASIS = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)
_SIGN, _INFINITY, _NAN = np.array([-0.0, np.inf, np.nan]).view(np.uint64)


@helper
def scramble(word: np.uint64) -> np.uint64:
    """A one-to-one map of 64-bit words in which every bit depends on every other."""
    word = word + _INCREMENT
    word = (word ^ (word >> np.uint64(30))) * _FIRST_MULTIPLIER
    word = (word ^ (word >> np.uint64(27))) * _SECOND_MULTIPLIER
    return word ^ (word >> np.uint64(31))


@kernel
def add_words(hashes: Ints, words: Ints, place: int) -> None:
    """Add one column to the rows' hashes. Its place salts it, so that (0, 1) is not (1, 0)."""
    salt = scramble(np.uint64(place))
    for row in range(len(hashes)):
        hashes[row] += scramble(words[row] ^ salt)


@kernel
def add_floats(hashes: Ints, values: Floats, place: int, rounded: bool) -> None:
    """The same for the bits of floats, of which all zeros are one value, and so are all NaNs."""
    salt = scramble(np.uint64(place))
    for row in range(len(hashes)):
        bits = np.float64(np.float32(values[row]) if rounded else values[row]).view(np.uint64)
        size = bits & ~_SIGN
        word = _NAN if size > _INFINITY else bits if size else size
        hashes[row] += scramble(word ^ salt)


@kernel
def text_words(text: Ints, lengths: Ints) -> Ints:
    """A word for each of the strings that lie end to end in `text`."""
    words = np.empty(len(lengths), np.uint64)
    start = 0
    for row in range(len(lengths)):
        word = _FNV_BASIS
        for at in range(start, start + lengths[row]):
            word = (word ^ np.uint64(text[at])) * _FNV_PRIME
        words[row] = word
        start += lengths[row]
    return words


@kernel
def number_copies(hashes: Ints, repeated: Ints, seen: Ints) -> None:
    """Give each further copy of a row another hash. `seen` counts each of `repeated` so far."""
    for row in range(len(hashes)):
        at = np.searchsorted(repeated, hashes[row])
        if at < len(repeated) and repeated[at] == hashes[row]:
            hashes[row] = scramble(hashes[row] ^ scramble(np.uint64(seen[at])))
            seen[at] += 1


@kernel
def position_keys(positions: Ints) -> Ints:
    keys = np.empty(len(positions), np.uint64)
    for at in range(len(positions)):
        keys[at] = scramble(np.uint64(positions[at]))
    return keys


@kernel
def keys_below(hashes: Ints, start: int, codes: Ints, bounds: Ints) -> Ints:
    """The rows whose hash, or the key of whose position, is below the bound for their code."""
    rows, count = np.empty(len(hashes), np.int64), 0
    for row in range(len(hashes)):
        if min(hashes[row], scramble(np.uint64(start + row))) < bounds[np.uintp(codes[row])]:
            rows[count] = row
            count += 1
    return rows[:count]
