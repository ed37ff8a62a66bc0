"""Counts of each class in each cell of a block of quantities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._frames.columns import column, from_columns
from polars_densel._frames.numbers import as_matrix, origin_of
from polars_densel._math import axis, point_masses

CHUNK_VALUES = 2**17
"""Large enough that threads seldom wait for each other, small enough to stay in the cache."""
NOT_FINITE = (np.nan, -np.inf, np.inf)


@dataclass(frozen=True)
class Layout:
    """The cells of some columns: the axis's, then missing, -inf and inf, then the candidates."""

    names: Sequence[str]
    origins: Sequence[int]
    axis: axis.Axis
    candidates: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls, rows: pl.DataFrame, names: Sequence[str], picks: list[Ints], sizes: Floats
    ) -> Layout:
        """Plan from a sample: `picks` holds the positions of each class's rows."""
        class_rows, together = np.array([len(part) for part in picks]), np.concatenate(picks)
        sampled = from_columns([rows.get_column(name) for name in names])
        if rows.height > 2 * len(together):
            sampled, together = sampled[together], np.arange(len(together))
        origins = [origin_of(column(sampled, name)) for name in names]
        pooled = as_matrix(sampled, names, origins).take(together, axis=1)
        pooled[np.isinf(pooled)] = np.nan
        by_class = np.full((len(names), len(picks), class_rows.max()), np.nan)
        for code, part in enumerate(np.split(pooled, np.cumsum(class_rows)[:-1], axis=1)):
            by_class[:, code, : part.shape[1]] = part
        pooled.sort()
        by_class.sort()
        candidates = point_masses.propose(by_class, pooled, class_rows)
        for row in np.flatnonzero(np.isfinite(candidates).any(1)):
            for ordered in (pooled[row], by_class[row]):
                for value in candidates[row][np.isfinite(candidates[row])]:
                    ordered[ordered == value] = np.nan
                ordered.sort()
        return cls(names, origins, axis.plan(by_class, pooled, sizes), candidates)

    @property
    def width(self) -> int:
        return self.axis.cells + len(NOT_FINITE) + int(self.candidates.shape[1])

    @np.errstate(all="ignore")
    def grid_cells(self, values: Floats) -> Ints:
        """The cell of the axis for each value; the end cells take what lies beyond."""
        positions = self.axis.positions(values)
        return positions.clip(0, self.axis.cells - 1, out=positions).astype(np.int16)

    def cells(self, values: Floats) -> Ints:
        cells, first = self.grid_cells(values), self.axis.cells
        if not np.isfinite(values).all():
            missing = np.isnan(values)
            cells *= ~missing
            for offset, found in enumerate((missing, values == -np.inf, values == np.inf)):
                np.maximum(cells, found * np.int16(first + offset), out=cells)
        # Arithmetic on masks, because assigning through one mispredicts a branch per value.
        for cell, candidate in enumerate(self.candidates.T, first + len(NOT_FINITE)):
            np.maximum(cells, (values == candidate[:, None]) * np.int16(cell), out=cells)
        return cells


@dataclass(frozen=True)
class Histograms:
    counts: Floats
    """By column, class and cell."""

    @classmethod
    def of(
        cls, rows: pl.DataFrame, layout: Layout, codes: Ints, classes: int, weights: Floats | None
    ) -> Histograms:
        """Count the rows; those whose code is `classes` have no class, and are dropped."""
        columns = len(layout.names)
        values = as_matrix(rows, layout.names, layout.origins)
        shape = (columns, classes + 1, layout.width)
        counts = np.zeros(np.prod(shape))
        column_starts = np.arange(columns, dtype=np.int32)[:, None] * (shape[1] * shape[2])
        step = max(CHUNK_VALUES, len(counts)) // columns
        for start in range(0, rows.height, step):
            chunk = slice(start, start + step)
            flat = layout.cells(values[:, chunk]) + codes[chunk] * np.int32(layout.width)
            if columns > 1:
                flat += column_starts
            repeated = None if weights is None else np.tile(weights[chunk], columns)
            counts += np.bincount(flat.ravel(), repeated, len(counts))
        return cls(counts.reshape(shape)[:, :classes])

    def merge(self, later: Histograms) -> Histograms:
        return Histograms(self.counts + later.counts)
