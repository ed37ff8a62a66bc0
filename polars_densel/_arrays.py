"""Names for the kinds of array that pass between the layers."""

import sys
from typing import Any

from numpy.typing import NDArray

# NumPy's stubs lose the element type in most arithmetic, so these inform the reader alone.
type Array = NDArray[Any]
type Floats = NDArray[Any]
type Ints = NDArray[Any]
type Bools = NDArray[Any]

type Number = Any
"""In a kernel: a number of a fixed width, which Numba mixes freely with Python's own."""

LARGEST = sys.float_info.max
TIE_DIGITS = 9
"""Scores are sorted after rounding, so that the order of summing cannot decide a tie."""


def without_negative_zero(values: Floats) -> Floats:
    """It equals zero, but prints and hashes differently."""
    return values + 0.0
