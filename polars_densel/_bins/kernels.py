"""The loops of binning. Each makes all its passes over one block, while that is in the cache."""

import numpy as np

from polars_densel._arrays import LARGEST, Floats, Ints
from polars_densel._engine.bits import keep_marked
from polars_densel._engine.compiled import helper, kernel

_BLOCK = 1024

type _Three = tuple[int, int, int]


@kernel
def count_around(
    values: Floats, windows: Floats, tied: bool, counts: Ints, kept: Floats
) -> tuple[int, int]:
    """Add each window's finite values below it, at its two ends if `tied`, and up to its end.

    The others inside a window go to `kept`. Returns how many those are, and how many are finite.
    """
    inside, taken, finite = np.empty(_BLOCK, np.uint8), 0, 0
    padded = np.full((len(windows) + 2, 2), np.nan)  # no value is inside a window of NaN
    for at in range(len(windows)):
        padded[at, 0], padded[at, 1] = windows[at, 0], windows[at, 1]
    for first in range(0, len(values), _BLOCK):
        block = values[first : first + _BLOCK]
        for row in range(_BLOCK):
            inside[row] = 0
        for at in range(0, len(windows), 3):
            below, up_to, finite_here = _mark_three(block, padded[at : at + 3], inside)
            finite += finite_here if at == 0 else 0
            for own in range(at, min(at + 3, len(windows))):
                low, high = windows[own, 0], windows[own, 1]
                counts[own, 0] += below[own - at]
                counts[own, 3] += up_to[own - at]
                if tied:
                    counts[own, 1] += _unmark(block, low, inside)
                    counts[own, 2] += _unmark(block, high, inside) if high > low else 0
        taken = keep_marked(block, inside, kept, taken)
    return taken, finite


@helper
def _mark_three(block: Floats, windows: Floats, inside: Ints) -> tuple[_Three, _Three, int]:
    """Count the finite values below each window, up to its end, and in all, in one reading.

    The windows must not overlap.
    """
    low_a, low_b, low_c = windows[0, 0], windows[1, 0], windows[2, 0]
    high_a, high_b, high_c = windows[0, 1], windows[1, 1], windows[2, 1]
    finite = endless = 0
    below_a = below_b = below_c = up_to_a = up_to_b = up_to_c = 0
    for row in range(len(block)):
        value = block[row]
        finite += abs(value) <= LARGEST
        endless += value < -LARGEST
        below_a += value < low_a
        below_b += value < low_b
        below_c += value < low_c
        up_to_a += value <= high_a
        up_to_b += value <= high_b
        up_to_c += value <= high_c
        starts = (value < low_a) ^ (value < low_b) ^ (value < low_c)
        ends = (value <= high_a) ^ (value <= high_b) ^ (value <= high_c)
        inside[row] |= starts ^ ends  # inside, an odd number of borders lie ahead
    below = below_a - endless, below_b - endless, below_c - endless
    return below, (up_to_a - endless, up_to_b - endless, up_to_c - endless), finite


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
