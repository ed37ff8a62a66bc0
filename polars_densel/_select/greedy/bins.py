"""Each column's bins, planned from its own values alone, in any order and any batches."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import LARGEST, Floats, Ints
from polars_densel._columns.levels import encode, factorize, unite
from polars_densel._columns.numbers import as_floats
from polars_densel._density.counting import BLOCK_ROWS, find_cells, plan_search, slots_for
from polars_densel._engine.compiled import kernel, read_only
from polars_densel._engine.hashing import value_hashes

MOST_BINS = 256
"""A quantity's bin is one byte."""
_ROWS_PER_BIN, _LEAST_BINS = 4, 32
"""Finer bins of a small table would only take longer to fit."""
_DISTINCT_VALUES = 2048
"""Eight sampled values to a bin."""
_SPIKES = 16
"""A value with more than one in so many rows gets a bin to itself."""
_SPECIAL_BINS = 4
"""Missing values, the two infinities, and one for rounding."""
_HEAVY = 4
"""A sampled value counts for at most so many typical ones, or luck would place the cuts."""
_SPARE = 1.25
"""So many times the expected share of the keys nearly always holds enough values."""
MOST_LEVELS = 2**15
"""They fit in two bytes."""
_ALL_KEYS = 2**32
_ODD = np.uint32(0x9E3779B1)
"""Knuth's multiplier: 2^32 over the golden ratio."""


@kernel
def _keys(values: Floats, keys: Ints) -> None:
    """A 32-bit hash of each value, simple enough to be taken for several at once."""
    for row in range(len(values)):
        word = np.float64(values[row] + 0.0).view(np.uint64)  # adding makes -0.0 into 0.0
        key = np.uint32(np.uint32(word ^ (word >> np.uint64(32))) * _ODD)
        keys[row] = np.uint32(np.uint32(key ^ (key >> np.uint32(15))) * _ODD)


@kernel
def _rows_with_keys_below(values: Floats, bound: int, rows: Ints) -> int:
    keys, count = np.empty(BLOCK_ROWS, np.uint32), 0
    for first in range(0, len(values), BLOCK_ROWS):
        block = values[first : first + BLOCK_ROWS]
        _keys(block, keys)
        for row in range(len(block)):
            if keys[row] < bound:
                rows[count] = first + row
                count += 1
    return count


@dataclass(frozen=True)
class DistinctValues:
    """The finite values with the smallest hashes, and their rows: a k-minimum-values sketch.

    Unlike a sample of rows, it owes nothing to the other columns.
    """

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats, counts: Floats | None) -> DistinctValues:
        # Enough if most values are distinct, and widened if they turn out not to be.
        share = _SPARE * _DISTINCT_VALUES / max(len(values), 1)
        while share < 1 / 2:
            rows = np.empty(len(values), np.uint32)
            rows = rows[: _rows_with_keys_below(read_only(values), int(share * _ALL_KEYS), rows)]
            found = cls._summed(values[rows], None if counts is None else counts[rows])
            if len(found.values) >= _DISTINCT_VALUES:
                return found
            share *= 2 * _DISTINCT_VALUES / max(len(found.values), 1)
        return cls._summed(values, counts)

    @classmethod
    def _summed(cls, values: Floats, counts: Floats | None) -> DistinctValues:
        sums: Floats
        if counts is None:
            distinct, sums = np.unique(values, return_counts=True)
        else:
            distinct, inverse = np.unique(values, return_inverse=True)
            sums = np.bincount(inverse, counts)
        kept = np.flatnonzero(np.isfinite(distinct))
        if len(kept) > _DISTINCT_VALUES:
            keys = np.empty(len(kept), np.uint32)
            _keys(read_only(distinct[kept].astype(float)), keys)
            kept = kept[keys <= np.partition(keys, _DISTINCT_VALUES - 1)[_DISTINCT_VALUES - 1]]
        return cls(distinct[kept].astype(float), sums[kept].astype(float))

    def merge(self, later: DistinctValues) -> DistinctValues:
        return self._summed(
            np.append(self.values, later.values), np.append(self.counts, later.counts)
        )

    def never_repeats(self, _rows: float) -> bool:
        return bool(self.counts.max(initial=0) == 1)

    def cuts(self, rows: float) -> Floats:
        """A value's bin is the number of cuts at or below it. The infinities have their own."""
        room = MOST_BINS - _SPECIAL_BINS - 2 * _SPIKES
        most = int(np.clip(rows // _ROWS_PER_BIN, _LEAST_BINS, room))
        inner = self.values[1:]
        if len(self.values) > most:
            spikes = np.flatnonzero(self.counts > rows / _SPIKES)
            counts = np.minimum(self.counts, _HEAVY * np.median(self.counts))
            ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
            starts = np.diff(np.rint((ranks - 0.5) * (most - 1))) > 0
            starts[np.clip([*(spikes - 1), *spikes], 0, len(starts) - 1).astype(np.intp)] = True
            inner = inner[starts]
        return np.concatenate([[-LARGEST], inner, [np.inf]])


@kernel
def _fill_bins(values: Floats, cuts: Floats, bins: Ints) -> None:
    search = plan_search(cuts, len(cuts) + 1, slots_for(len(cuts), len(values)))
    cells = np.empty(BLOCK_ROWS, np.uint32)
    for first in range(0, len(values), BLOCK_ROWS):
        block, own = values[first : first + BLOCK_ROWS], bins[first:]
        find_cells(block, search, cells)
        for row in range(len(block)):
            own[row] = cells[row]


@dataclass(frozen=True)
class Ranges:
    origin: int
    cuts: Floats

    @property
    def count(self) -> int:
        """The last bin is for missing values."""
        return len(self.cuts) + 2

    def fill(self, values: pl.Series, bins: Ints) -> None:
        _fill_bins(read_only(floats_of(values, self.origin)), self.cuts, bins)


def floats_of(values: pl.Series, origin: int) -> Floats:
    """Single precision is not widened, which would take as long as binning it."""
    return values.to_numpy() if values.dtype == pl.Float32 else as_floats(values, origin)


@dataclass(frozen=True)
class Levels:
    """A text column's levels; None once they are so many that they are pooled by a hash."""

    levels: pl.Series | None
    count: int

    @classmethod
    def of(cls, values: pl.Series) -> Levels:
        levels = factorize(values)[0].cast(pl.String).sort()
        return cls(levels, len(levels) + 1).bounded(MOST_LEVELS)

    def merge(self, later: Levels) -> Levels:
        if self.levels is None or later.levels is None:
            return Levels(None, MOST_LEVELS)
        levels = unite(self.levels, later.levels)[0]
        return Levels(levels, len(levels) + 1).bounded(MOST_LEVELS)

    def never_repeats(self, rows: float) -> bool:
        return self.levels is None or len(self.levels) == rows

    def bounded(self, most: int) -> Levels:
        return self if self.count <= most else Levels(None, most)

    def fill(self, values: pl.Series, bins: Ints) -> None:
        if self.levels is None:
            bins[:] = value_hashes(values) % self.count
        else:
            bins[:] = encode(values, self.levels)
