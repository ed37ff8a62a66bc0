"""How a column's weight is spread over its values, and where to cut it into even parts."""

from dataclasses import dataclass

import numpy as np

from polars_densel._arrays import Floats, Ints, without_negative_zero

_MOST_CELLS = 2**14
"""They place a border to within a few ten-thousandths of the rows."""


@dataclass(frozen=True)
class ValueWeights:
    """Each distinct value's weight. Of too many, those that share their first bits are pooled.

    As few bits are ignored as will do, so the result is the same in any order and any batches.
    """

    lowest: Floats
    """Of each cell, rising."""
    weights: Floats
    ignored_bits: int = 0

    @classmethod
    def of(cls, values: Floats, weights: Floats | None, ignored_bits: int = 0) -> ValueWeights:
        used = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
        values = without_negative_zero(values[used])
        if weights is None:
            values, weights = np.sort(values), np.ones(len(values))
        else:
            order = np.argsort(values)
            values, weights = values[order], weights[used][order]
        if not len(values):
            return cls(values, weights, ignored_bits)
        bits = values.view(np.uint64)
        differences = bits[1:] ^ bits[:-1]
        if len(differences) > _MOST_CELLS:
            largest_ignored = np.partition(differences, -_MOST_CELLS)[-_MOST_CELLS]
            ignored_bits = max(ignored_bits, int(largest_ignored).bit_length())
        starts = np.flatnonzero(np.append(True, differences >> np.uint64(ignored_bits) > 0))
        return cls(values[starts], np.add.reduceat(weights, starts), ignored_bits)

    def merge(self, later: ValueWeights) -> ValueWeights:
        return ValueWeights.of(
            np.append(self.lowest, later.lowest),
            np.append(self.weights, later.weights),
            max(self.ignored_bits, later.ignored_bits),
        )


def even_parts(weights: Floats, count: int, least: float = 0) -> tuple[Ints, Floats]:
    """The cell at which each of at most `count` parts starts, and how much of a part each fills.

    A cell that is heavier than a part fills just one, and the others share the rest, in parts of
    about the `least` share or more.
    """
    if len(weights) <= count:
        return np.arange(len(weights)), np.ones(len(weights))
    heaviest = np.sort(weights)[::-1][:count]
    part = np.min((weights.sum() - np.cumsum(heaviest) + heaviest) / np.arange(count, 0, -1))
    fills = np.minimum(weights / max(part, least * weights.sum()), 1)
    # Rounding settles a cell that lies right on a border, whatever the order of summing.
    numbers = np.floor((np.cumsum(fills) - fills / 2).round(9))
    starts = np.diff(numbers, prepend=-1) > 0
    apart = starts | (fills == 1) | np.append(False, fills[:-1] == 1)
    return np.flatnonzero(apart if np.count_nonzero(apart) <= count else starts), fills
