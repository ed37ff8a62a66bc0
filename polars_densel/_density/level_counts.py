"""Counts of each class at each level of a text column."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.levels import factorize, unite
from polars_densel._density.design import Layers
from polars_densel._engine.hashing import value_hashes

_MOST_COUNTS = 2**17
_LEAST_LEVELS = 512


def most_levels(codes: int) -> int:
    """One of the codes is for unlabelled rows."""
    return max(_MOST_COUNTS // (codes - 1), _LEAST_LEVELS)


@dataclass(frozen=True)
class LevelCounts:
    """Past a limit, such as in an ID column, the levels are pooled by a hash of their label."""

    levels: pl.Series | None
    """None once the levels are pooled."""
    tallies: Floats
    """By layer, code and level; missing is the last level."""

    @classmethod
    def of(cls, values: pl.Series, layers: Layers, shape: tuple[int, int]) -> LevelCounts:
        levels, cells = factorize(values)
        kept: pl.Series | None = levels
        codes, width = shape[1], len(levels) + 1
        if len(levels) > most_levels(codes):
            kept, cells, width = None, _pools(levels, codes)[cells], most_levels(codes) + 1
        weights = layers.weights if len(layers.weights) else [None] * shape[0]
        tallies = [
            np.bincount(np.multiply(code, width, dtype=np.intp) + cells, weight, codes * width)
            for code, weight in zip(layers.codes, weights, strict=True)
        ]
        return cls(kept, np.array(tallies, float).reshape(*shape, width))

    def merge(self, later: LevelCounts) -> LevelCounts:
        if self.levels is None or later.levels is None:
            return LevelCounts(None, self._pooled() + later._pooled())
        levels, mine, theirs = unite(self.levels, later.levels)
        tallies = np.zeros((*self.tallies.shape[:2], len(levels) + 1))
        tallies[..., np.append(mine, -1)] += self.tallies
        tallies[..., np.append(theirs, -1)] += later.tallies
        both = LevelCounts(levels, tallies)
        few = len(levels) <= most_levels(tallies.shape[1])
        return both if few else LevelCounts(None, both._pooled())

    def _pooled(self) -> Floats:
        if self.levels is None:
            return self.tallies
        codes = self.tallies.shape[1]
        pools, width = _pools(self.levels, codes), most_levels(codes) + 1
        return np.array([[np.bincount(pools, row, width) for row in own] for own in self.tallies])


def _pools(levels: pl.Series, codes: int) -> Ints:
    pools = (value_hashes(levels) % most_levels(codes)).astype(np.intp)
    return np.append(pools, most_levels(codes))
