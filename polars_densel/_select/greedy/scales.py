"""What the bins of every column mean: where each lies among the rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._engine.compiled import kernel
from polars_densel._engine.threads import even_pieces, in_parallel
from polars_densel._select.greedy.table import Table

_OUTERMOST_SHARE = 0.001
"""Keeps a trend within about 3 sds, so that a few extreme rows cannot decide it."""


class Scales(NamedTuple):
    """The arrays by bin hold all columns end to end."""

    starts: Ints
    """By column, and one more: where its bins begin."""
    ordered: Bools
    used: Ints
    """By column: how many bins have rows."""
    ranks: Ints
    """By bin: its middle row's place among all rows, as a byte. Missing values come last."""
    shares: Floats
    """By bin: the same among the rows that have a value, from 0 to 1."""
    trend: Floats
    """By bin: the normal score of that share, and 0 for missing values."""

    @classmethod
    def of(cls, table: Table) -> Scales:
        starts = np.append(0, np.cumsum(table.bin_counts))
        rows, total = np.zeros(starts[-1]), table.counts.sum()
        in_parallel(
            lambda part: _count_rows(table.bins, part[0], part[-1] + 1, table.counts, starts, rows),
            even_pieces(range(len(table.names)), len(table.names)),
        )
        owners, missing = np.repeat(np.arange(len(table.names)), table.bin_counts), starts[1:] - 1
        below = np.cumsum(rows) - total * owners - rows / 2
        shares = np.minimum(below / np.maximum(total - rows[missing], 1)[owners], 1)
        trend = ndtri(shares.clip(_OUTERMOST_SHARE, 1 - _OUTERMOST_SHARE))
        trend[missing] = 0
        used = np.bincount(owners[rows > 0], minlength=len(table.names))
        ranks = np.minimum(256 * below / total, 255).astype(np.uint8)
        return cls(starts, table.ordered, used, ranks, shares, trend)


@kernel
def _count_rows(
    bins: Ints, first: int, end: int, counts: Floats, starts: Ints, rows: Floats
) -> None:
    for column in range(first, end):
        own = rows[starts[column] :]
        for row in range(len(counts)):
            own[bins[column, row]] += counts[row]
