"""Each class's distribution over a column, as the two density methods see it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._density import area, point_masses, published, smoothing
from polars_densel._density.histograms import NOT_FINITE, Layout
from polars_densel._density.level_counts import LevelCounts


class Shape(NamedTuple):
    """One column, ready to be tabulated. Arrays with two axes are by class first."""

    x: Floats = np.empty(0)
    density: Floats = np.empty((0, 0))
    mass: Floats = np.empty((0, 0))
    point_x: Floats = np.empty(0)
    point_levels: Sequence[str | None] = ()
    point_mass: Floats = np.empty((0, 0))
    origin: int = 0


class Distributions(Protocol):
    """A block of columns."""

    @property
    def names(self) -> Sequence[str]: ...

    def ratios(self) -> Floats:
        """By column, class and other class."""

    def noise(self) -> Floats | None:
        """The ratios that chance gives on average, if the method guards against chance."""

    def shape(self, row: int) -> Shape: ...


def _in_rows(counts: Floats, sizes: Floats) -> Floats:
    """Counts scaled so that each class totals its effective size."""
    totals = counts.sum(-1)
    scaled: Floats = counts * (sizes / np.where(totals > 0, totals, 1))[..., None]
    return scaled


class Quantities:
    """Point masses as exact shares, and the rest smoothed."""

    def __init__(self, layout: Layout, counts: Floats, sizes: Floats) -> None:
        self.names, self._layout, self._sizes = layout.names, layout, sizes
        counts = _in_rows(counts, sizes)
        grid, self._points = np.split(counts, [layout.axis.cells], axis=-1)
        proposed = self._points[..., len(NOT_FINITE) :]
        rejected = ~point_masses.confirm(proposed, grid.sum(-1), sizes)
        rows, slots = np.nonzero(rejected & np.isfinite(layout.candidates))
        if len(rows):
            cells = layout.grid_cells(layout.candidates)[rows, slots]
            np.add.at(grid.swapaxes(1, 2), (rows, cells), proposed[rows, :, slots])
            proposed[rows, :, slots] = 0
        self._bandwidths = smoothing.bandwidths(grid, layout.axis.lattice)
        self._masses = smoothing.smooth(grid / sizes[:, None], self._bandwidths)
        self._used = self._points.any((0, 1))

    def ratios(self) -> Floats:
        shares = self._points[..., self._used] / self._sizes[:, None]
        found: Floats = np.minimum(area.areas(self._masses) + area.areas(shares), 2)
        return found

    def noise(self) -> Floats:
        noise = area.smooth_noise(self._masses, self._bandwidths, self._sizes)
        if self._used.any():
            noise += area.exact_noise(self._points[..., self._used], self._sizes)
        return noise

    @np.errstate(all="ignore")
    def shape(self, row: int) -> Shape:
        axis, used = self._layout.axis, self._points[row].any(0)
        x = np.array([*NOT_FINITE, *self._layout.candidates[row]])[used]
        levels = ["(missing)" if np.isnan(value) else None for value in x]
        shares = self._points[row][:, used] / self._sizes[:, None]
        shape = Shape(
            point_x=x, point_levels=levels, point_mass=shares, origin=self._layout.origins[row]
        )
        if not self._masses[row].any():
            return shape
        edges = axis.values(row, np.arange(axis.cells + 1.0))
        density = np.nan_to_num(self._masses[row] / np.diff(edges))
        return shape._replace(
            x=edges[:-1] / 2 + edges[1:] / 2, density=density, mass=self._masses[row]
        )


class Categories:
    """Every level as an exact share."""

    def __init__(self, name: str, counted: LevelCounts, sizes: Floats) -> None:
        self.names, self._levels, self._sizes = [name], counted.levels, sizes
        self._counts = _in_rows(counted.counts, sizes)[None]

    def ratios(self) -> Floats:
        found: Floats = np.minimum(area.areas(self._counts / self._sizes[:, None]), 2)
        return found

    def noise(self) -> Floats:
        return area.exact_noise(self._counts, self._sizes)

    def shape(self, row: int) -> Shape:
        shares = self._counts[row] / self._sizes[:, None]
        if self._levels is None:
            labels = [f"(pool {number})" for number in range(1, shares.shape[1])]
        else:
            labels = self._levels.cast(pl.String).to_list()
        used = np.flatnonzero(shares.any(0))
        labels.append("(missing)")
        levels = [labels[level] for level in used]
        return Shape(
            point_x=np.full(len(used), np.nan), point_levels=levels, point_mass=shares[:, used]
        )


@dataclass(frozen=True)
class PublishedCurves:
    names: Sequence[str]
    origin: int
    x: Floats
    densities: Floats

    @np.errstate(all="ignore")
    def ratios(self) -> Floats:
        return published.ratios(self.densities)[None]

    def noise(self) -> None:
        return None

    def shape(self, row: int) -> Shape:
        mass = self.densities * (self.x[1] - self.x[0])
        return Shape(self.x, self.densities, mass, origin=self.origin)
