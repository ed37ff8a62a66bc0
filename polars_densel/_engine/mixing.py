"""Random-looking 64-bit words that depend only on the values that they are made from."""

from collections.abc import Iterable

import numpy as np

from polars_densel._arrays import Ints

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


def mix(parts: Iterable[Ints], out: Ints) -> Ints:
    """One word for each position of some equally long arrays of 8-byte items."""
    out[:] = _ODD
    spare = np.empty_like(out)
    for part in (*parts, None, None):  # two more rounds carry the last part into every bit
        if part is not None:
            out ^= part.view(np.uint64)
        out ^= np.right_shift(out, _HALF, out=spare)
        out *= _ODD
    return out
