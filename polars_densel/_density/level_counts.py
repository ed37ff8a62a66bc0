"""Counts of each class at each level of a text column."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.levels import factorize, unite
from polars_densel._engine.hashing import value_hashes

_MOST_COUNTS = 2**17
_LEAST_LEVELS = 512


@dataclass(frozen=True)
class LevelCounts:
    """Past a limit, such as in an ID column, the levels are pooled by a hash of their label."""

    levels: pl.Series | None
    """None once the levels are pooled."""
    counts: Floats
    """By class and level; missing is the last level."""

    @classmethod
    def of(
        cls, values: pl.Series, codes: Ints, classes: int, weights: Floats | None
    ) -> LevelCounts:
        levels, cells = factorize(values)
        kept: pl.Series | None = levels
        width = len(levels) + 1
        if len(levels) > _limit(classes):
            kept, cells, width = None, _pools(levels, classes)[cells], _limit(classes) + 1
        counts = np.bincount(codes * width + cells, weights, (classes + 1) * width)
        return cls(kept, counts.reshape(-1, width)[:classes].astype(float))

    def merge(self, later: LevelCounts) -> LevelCounts:
        if self.levels is None or later.levels is None:
            return LevelCounts(None, self._pooled() + later._pooled())
        levels, mine, theirs = unite(self.levels, later.levels)
        counts = np.zeros((len(self.counts), len(levels) + 1))
        counts[:, np.append(mine, -1)] += self.counts
        counts[:, np.append(theirs, -1)] += later.counts
        both = LevelCounts(levels, counts)
        return both if len(levels) <= _limit(len(counts)) else LevelCounts(None, both._pooled())

    def _pooled(self) -> Floats:
        if self.levels is None:
            return self.counts
        classes = len(self.counts)
        pools = _pools(self.levels, classes)
        return np.array([np.bincount(pools, row, _limit(classes) + 1) for row in self.counts])


def _limit(classes: int) -> int:
    return max(_MOST_COUNTS // classes, _LEAST_LEVELS)


def _pools(levels: pl.Series, classes: int) -> Ints:
    pools = (value_hashes(levels) % _limit(classes)).astype(np.intp)
    return np.append(pools, _limit(classes))
