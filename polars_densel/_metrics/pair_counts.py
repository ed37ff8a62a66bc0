"""Counting pairs of small whole numbers, several times faster than grouping them."""

import numpy as np
import polars as pl

from polars_densel._arrays import Ints
from polars_densel._engine.compiled import kernel, read_only
from polars_densel._engine.threads import in_parallel

_LEAST_ROWS = 2**17
"""Fewer are grouped in less time than it takes to load a kernel."""
_LOWEST, _SPAN = -1, 64
"""Labels usually start at -1, 0 or 1. So small a table stays in the fastest cache."""
_WHOLE = {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32}
"""Those whose every value is an Int64."""


def count_pairs(truth: pl.Series, predicted: pl.Series) -> pl.DataFrame | None:
    """`truth`, `predicted` and `rows`; None unless these are many small integers, none null."""
    sides = truth, predicted
    if len(truth) < _LEAST_ROWS or any(
        type(side.dtype) not in _WHOLE or side.has_nulls() for side in sides
    ):
        return None
    pairs = zip(
        *(np.array_split(side.to_numpy(), pl.thread_pool_size()) for side in sides), strict=True
    )
    table = np.sum(
        in_parallel(lambda pair: tally_pairs(*map(read_only, pair)), list(pairs)), axis=0
    )
    if np.sum(table) < len(truth):
        return None
    first, second = np.nonzero(table)
    rows = table[first, second]
    found = pl.DataFrame({"truth": first + _LOWEST, "predicted": second + _LOWEST, "rows": rows})
    return found.cast({"truth": truth.dtype, "predicted": predicted.dtype})


@kernel
def tally_pairs(first: Ints, second: Ints) -> Ints:
    """It stops at a number that has no place in the table."""
    table = np.zeros((_SPAN, _SPAN), np.int64)
    for row in range(len(first)):
        a, b = np.uintp(first[row] - _LOWEST), np.uintp(second[row] - _LOWEST)
        if (a | b) >= _SPAN:
            break
        table[a, b] += 1
    return table
