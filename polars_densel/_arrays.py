"""Names for the kinds of array that pass between the layers."""

import sys
from typing import Any, TypeAlias

from numpy.typing import NDArray

# NumPy's stubs lose the element type in most arithmetic, so these inform the reader alone.
Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[Any]

Number: TypeAlias = Any
"""In a kernel: a number of a fixed width, which Numba mixes freely with Python's own."""

LARGEST = sys.float_info.max
TIE_DIGITS = 9
"""Scores are sorted after rounding, so that the order of summing cannot decide a tie."""


def without_negative_zero(values: Floats) -> Floats:
    """It equals zero, but prints and hashes differently."""
    return values + 0.0
