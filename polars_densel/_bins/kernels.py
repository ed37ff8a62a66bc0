"""The loops of binning. Each makes all its passes over one block, while that is in the cache."""

import numpy as np

from polars_densel._arrays import LARGEST, Floats, Ints
from polars_densel._engine.compiled import helper, kernel

_BLOCK = 1024


@kernel
def count_around(
    values: Floats, windows: Floats, tied: bool, counts: Ints, kept: Floats
) -> tuple[int, int]:
    """Add each window's finite values below it, at its two ends if `tied`, and up to its end.

    The others inside a window go to `kept`. Returns how many those are, and how many are finite.
    """
    inside, taken, finite = np.empty(_BLOCK, np.uint8), 0, 0
    for first in range(0, len(values), _BLOCK):
        block = values[first : first + _BLOCK]
        endless = 0
        for row in range(len(block)):
            inside[row] = 0
            endless += block[row] < -LARGEST
            finite += abs(block[row]) <= LARGEST
        for at in range(len(windows)):
            low, high = windows[at, 0], windows[at, 1]
            below, up_to = _mark(block, low, high, inside)
            counts[at, 0] += below - endless
            counts[at, 3] += up_to - endless
            if tied:
                counts[at, 1] += _unmark(block, low, inside)
                counts[at, 2] += _unmark(block, high, inside) if high > low else 0
        for row in range(len(block)):  # writing every value spares a branch that cannot be foreseen
            kept[np.uintp(taken)] = block[row]
            taken += inside[row]
    return taken, finite


@helper
def _mark(block: Floats, low: float, high: float, inside: Ints) -> tuple[int, int]:
    below = up_to = 0
    for row in range(len(block)):
        below += block[row] < low
        up_to += block[row] <= high
        inside[row] |= (block[row] >= low) & (block[row] <= high)
    return below, up_to


@helper
def _unmark(block: Floats, value: float, inside: Ints) -> int:
    equal = 0
    for row in range(len(block)):
        equal += block[row] == value
        inside[row] &= block[row] != value
    return equal


@kernel
def count_edges_below(values: Floats, edges: Floats, codes: Ints) -> bool:
    """Add them to `codes`, and tell whether any value is NaN."""
    missing, padded = 0, np.full(len(edges) + 3, np.inf)
    for at in range(len(edges)):
        padded[at] = edges[at]
    for first in range(0, len(values), _BLOCK):
        block, own = values[first : first + _BLOCK], codes[first : first + _BLOCK]
        for at in range(0, max(len(edges), 1), 3):  # three at once, so quartiles take one reading
            low, middle, high = padded[at], padded[at + 1], padded[at + 2]
            for row in range(len(block)):
                value = block[row]
                own[row] += (value > low) + (value > middle) + (value > high)
                missing += value != value
    return missing > 0
