"""Counts of each class in each cell of a block of quantities."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.numbers import as_matrix, origin_of
from polars_densel._density import axis, point_masses
from polars_densel._engine.frames import column, from_columns

CHUNK_VALUES = 2**18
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
        point_masses.remove_likely(candidates, by_class, pooled, class_rows)
        return cls(names, origins, axis.plan(by_class, pooled, sizes), candidates)

    @property
    def width(self) -> int:
        return self.axis.cells + len(NOT_FINITE) + int(self.candidates.shape[1])

    @np.errstate(all="ignore")
    def grid_cells(self, values: Floats, first: int = 0, scratch: Floats | None = None) -> Ints:
        """The cell of the axis for each value; the end cells take what lies beyond."""
        positions = self.axis.positions(values, first, scratch)
        return positions.clip(0, self.axis.cells - 1, out=positions).astype(np.int16)

    def cells(self, values: Floats, first: int, scratch: Floats) -> Ints:
        """The cell for each value, given by column from column `first` on."""
        cells, points = self.grid_cells(values, first, scratch), self.axis.cells
        # Arithmetic on masks, because assigning through one mispredicts a branch per value.
        if not np.isfinite(values).all():
            missing = np.isnan(values)
            cells *= ~missing
            for cell, found in enumerate((missing, values == -np.inf, values == np.inf), points):
                np.maximum(cells, found * np.int16(cell), out=cells)
        for row, candidates in enumerate(self.candidates[first : first + len(values)].tolist()):
            for cell, candidate in enumerate(candidates, points + len(NOT_FINITE)):
                if math.isnan(candidate):
                    break
                np.maximum(cells[row], (values[row] == candidate) * np.int16(cell), out=cells[row])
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
        shape = (len(layout.names), classes + 1, layout.width)
        counts = np.zeros(shape, np.intp if weights is None else float)
        narrow = np.int16 if shape[1] * shape[2] < 2**15 else np.int32
        class_starts = np.multiply(codes, layout.width, dtype=narrow)
        span = min(max(rows.height, 1), CHUNK_VALUES)
        # Short columns share a chunk; long ones are not worth the copy.
        together = min(CHUNK_VALUES // span, len(layout.names)) if span < 2**15 else 1
        # One buffer throughout: fresh ones would cost more in page faults than the work does.
        buffer, kinds = np.empty(together * span), (layout.axis.precision, np.intp)
        for first in range(0, len(layout.names), together):
            columns = slice(first, first + together)
            values = as_matrix(rows, layout.names[columns], layout.origins[columns])
            for start in range(0, rows.height, span):
                chunk = slice(start, start + span)
                part = values[:, chunk]
                scratch, flat = (
                    buffer.view(kind)[: part.size].reshape(part.shape) for kind in kinds
                )
                cells = layout.cells(part, first, scratch)
                flat[:] = cells + class_starts[chunk]
                for tally, at in zip(counts[columns], flat, strict=True):
                    np.add.at(tally.reshape(-1), at, 1 if weights is None else weights[chunk])
        return cls(counts[:, :classes])

    def merge(self, later: Histograms) -> Histograms:
        return Histograms(self.counts + later.counts)
