"""Cutting rows into small groups of neighbours, as a tree of random splits would.

Interleaving the bits of the columns' ranks gives each row a key. Rows that share the first bits
of their keys share a branch of the tree, so one sort builds all of it.
"""

from __future__ import annotations

import numpy as np

from polars_densel._arrays import Floats, Ints

_ROW_BITS = np.uint64(16)
_KEY_BITS = 48
_BITS_OF_BYTE = (np.arange(256) >> np.arange(7, -1, -1)[:, None] & 1).astype(float)
_HEAD_START = 2.5
"""A column may be halved up to this many times before another is halved once."""


def leaves_of(ranks: Floats, most: int, random: np.random.Generator) -> Ints:
    """Each row's leaf, from 0. A branch is split until it has no more than about `most` rows.

    `ranks` runs from 0 to 1, by column and row; earlier columns tend to be split first.
    """
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    columns, rows = ranks.shape
    if not columns:
        return np.zeros(rows, np.intp)
    lag = _HEAD_START * random.random(columns) + 0.15 * np.log2(1 + np.arange(columns))
    turn = np.arange(8) + lag[:, None] + random.random((columns, 8)) / 2
    place = np.argsort(np.argsort(turn.ravel())).reshape(columns, 8)
    worth = np.where(place < _KEY_BITS, 2.0 ** (_KEY_BITS - 1 - place), 0)
    spread = np.einsum("cb,bv->cv", worth, _BITS_OF_BYTE)
    keys = np.zeros(rows)
    shifted = ranks + random.random((columns, 1), np.float32) / 2  # moves the split points
    for bits, byte in zip(spread, (shifted * (255.9 / 1.5)).astype(np.uint8), strict=True):
        keys += bits.take(byte)
    packed = keys.astype(np.uint64) << _ROW_BITS | np.arange(rows, dtype=np.uint64)
    packed.sort()
    order, ordered = packed.astype(np.uint16), packed >> _ROW_BITS
    # Neighbours part at the first bit in which they differ. That split is made if it is the
    # earliest in some run of `most` rows, for then its branch holds at least that many.
    parting = (ordered[1:] ^ ordered[:-1]).astype(float)
    earliest = minimum_filter1d(maximum_filter1d(parting, most | 1), most | 1)
    leaves = np.zeros(rows, np.intp)
    leaves[order[1:]] = np.cumsum((parting >= earliest) & (parting > 0))
    return leaves
