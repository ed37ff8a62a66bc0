"""Counts of each class in each cell of a block of quantities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.numbers import are_plain, as_matrix, origins_of
from polars_densel._density.counting import count_cells
from polars_densel._density.cuts import cut_points, point_values
from polars_densel._density.design import Layers
from polars_densel._engine.compiled import read_only
from polars_densel._engine.frames import Schema, only

_CELLS = (64, 1024)
_ROWS_FOR_MOST_CELLS = 2**14
"""16 sampled rows to a cell: enough for even cells, and for one of a single class to stand out."""
_MOST_MARKED_CLASSES = 128
_COPIED_VALUES = 2**18
"""Short columns are copied side by side, as many as stay in the cache. Long ones are not copied."""


def cells_for(sampled_rows: int) -> int:
    """Fewer rows can show less detail, and get disproportionately fewer cells."""
    return int(np.clip(_CELLS[1] * (sampled_rows / _ROWS_FOR_MOST_CELLS) ** 1.5, *_CELLS))


@dataclass(frozen=True)
class Layout:
    """The cells of some columns. One more, the last, holds the missing values."""

    names: Sequence[str]
    origins: Sequence[int]
    plain: bool
    cuts: Floats
    """By column, followed by NaN."""
    lengths: Ints
    points: Floats
    """By column and cell: the value of a cell that can hold no other, or else NaN."""
    movable: Bools
    """By column: whether its cuts are only estimates of quantiles, and so need not be exact."""

    @classmethod
    @np.errstate(over="ignore", under="ignore")
    def of(cls, rows: pl.DataFrame, schema: Schema, picks: list[Ints], whole: Bools) -> Layout:
        """Plan from a sample: `picks` holds each class's positions, which may be its `whole`."""
        names, plain = list(schema), are_plain(schema.values())
        together, sampled = np.concatenate(picks), only(rows, names)
        pick_first = rows.height > 2 * len(together)  # else converting every row is faster
        sampled = sampled[together] if pick_first else sampled
        origins = origins_of(sampled, schema.values())
        values = as_matrix(sampled, origins, plain=plain)
        values = np.require(values, requirements="W") if pick_first else values.take(together, 1)
        # Cuts just outside each class keep apart the classes that do not overlap.
        starts = np.cumsum([0, *map(len, picks[:-1])])
        marked = whole & (len(picks) <= _MOST_MARKED_CLASSES)
        least, greatest = (
            end.reduceat(values, starts, axis=1)[:, marked] for end in (np.fmin, np.fmax)
        )
        marks = np.hstack([least, np.nextafter(greatest, np.inf)])
        values.sort()
        cuts, lengths = cut_points(values, marks, cells_for(len(together)))
        points = point_values(cuts, lengths)
        movable = np.logical_and(~np.isfinite(points).any(1), not whole.all())
        return cls(names, origins, plain, cuts, lengths, points, movable)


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
            columns = only(rows, layout.names[part])
            values = read_only(as_matrix(columns, layout.origins[part], plain=layout.plain))
            count_cells(
                values,
                layout.cuts[part],
                layout.lengths[part],
                layout.movable[part],
                *layers,
                tallies[part],
            )
        return cls(tallies)

    def merge(self, later: Histograms) -> Histograms:
        return Histograms(self.tallies + later.tallies)
