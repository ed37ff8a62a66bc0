"""Counts of each class in each cell of a block of quantities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.numbers import as_matrix, origins_of
from polars_densel._density.counting import count_cells
from polars_densel._density.cuts import cut_points
from polars_densel._density.design import Layers
from polars_densel._engine.compiled import read_only
from polars_densel._engine.frames import only

_CELLS = (128, 1024)
_SAMPLED_PER_CELL = 16
"""Enough for cells of even size; and a cell of so many rows of one class stands out from noise."""
_MOST_MARKED_CLASSES = 128
_COPIED_VALUES = 2**18
"""Short columns are copied side by side, as many as stay in the cache. Long ones are not copied."""


def cells_for(sampled_rows: int) -> int:
    return int(np.clip(sampled_rows // _SAMPLED_PER_CELL, *_CELLS))


@dataclass(frozen=True)
class Layout:
    """The cells of some columns. One more, the last, holds the missing values."""

    names: Sequence[str]
    origins: Sequence[int]
    cuts: Floats
    """By column, followed by NaN."""
    lengths: Ints

    @classmethod
    def of(cls, rows: pl.DataFrame, names: Sequence[str], picks: list[Ints]) -> Layout:
        """Plan from a sample: `picks` holds the positions of each class's rows."""
        together, sampled = np.concatenate(picks), only(rows, names)
        if rows.height > 2 * len(together):
            sampled, together = sampled[together], np.arange(len(together))
        origins = origins_of(sampled)
        values = as_matrix(sampled, names, origins).take(together, axis=1)
        # A cell for each class's least and greatest value keeps classes that do not overlap apart.
        starts = np.cumsum([0, *map(len, picks[:-1])])
        starts = starts if len(picks) <= _MOST_MARKED_CLASSES else starts[:1]
        marks = np.hstack([end.reduceat(values, starts, axis=1) for end in (np.fmin, np.fmax)])
        marks.sort()
        values.sort()
        return cls(names, origins, *cut_points(values, marks, cells_for(len(together))))


@dataclass(frozen=True)
class Histograms:
    tallies: Floats
    """By column, layer, code and cell."""

    @classmethod
    def of(
        cls, rows: pl.DataFrame, layout: Layout, layers: Layers, shape: tuple[int, int]
    ) -> Histograms:
        tallies = np.zeros((len(layout.names), *shape, layout.cuts.shape[1] + 2))
        together = max(_COPIED_VALUES // max(rows.height, 1), 1)
        for first in range(0, len(layout.names), together):
            part = slice(first, first + together)
            values = read_only(as_matrix(rows, layout.names[part], layout.origins[part]))
            count_cells(values, layout.cuts[part], layout.lengths[part], *layers, tallies[part])
        return cls(tallies)

    def merge(self, later: Histograms) -> Histograms:
        return Histograms(self.tallies + later.tallies)
