"""The axis along which each column is binned.

The area between two densities is the same along any increasing axis, so the axis is free to put
its cells where the classes are. It is straight unless the data needs otherwise: a heavy tail bends
it, and classes of very different widths, or far apart, give it knots.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from polars_densel._arrays import Bools, Floats
from polars_densel._columns import padded
from polars_densel._density.smoothing import NORMAL_IQR, rule_of_thumb

_HEAVY_TAIL = (4.0, 10.0)
"""In IQRs from the median to the 2% tail: where bending starts, and where it is complete."""
_MARGIN_BANDWIDTHS = 3.5
_LEAST_CELLS_PER_SPREAD = 4
_FAR = 1e30
_LEAST_UNIT, _MOST_UNIT = 1e-304, 1e307


@dataclass(frozen=True)
class Axis:
    """One entry for each column. A position is `(x - zero) * slope`, and then bent or knotted."""

    cells: int
    zero: Floats
    slope: Floats
    bent: Bools
    shift: Floats
    gain: Floats
    """A bent column goes on to `(arcsinh(position) - shift) * gain`."""
    lattice: Floats
    """The usual step between the values of a column that has ties, in cells."""
    knots: dict[int, tuple[Floats, Floats]] = field(default_factory=dict)

    @property
    def precision(self) -> type[np.floating[Any]]:
        """Single precision is much faster, and usually enough to tell the cells apart."""
        plain = not self.knots and abs(np.log10(self.slope)).max() < 25
        return np.float32 if plain else np.float64

    def positions(self, values: Floats, first: int = 0, out: Floats | None = None) -> Floats:
        """Positions in cells of values given by column, from column `first` on."""
        columns = slice(first, first + len(values))
        found: Floats = np.subtract(values, self.zero[columns, None], out=out)
        found *= self.slope[columns, None].astype(found.dtype)
        for row, part in enumerate(found, first):
            if self.bent[row]:
                np.arcsinh(part, out=part)
                part -= float(self.shift[row])
                part *= float(self.gain[row])
            if row in self.knots:
                part[:] = np.interp(part, *self.knots[row])
        return found

    def values(self, row: int, positions: Floats) -> Floats:
        """The values at these positions of one column."""
        if row in self.knots:
            positions = np.interp(positions, *self.knots[row][::-1])
        if self.bent[row]:
            positions = np.sinh(positions / self.gain[row] + self.shift[row])
        found: Floats = positions / self.slope[row] + self.zero[row]
        return found


def cells_for(sizes: Floats) -> int:
    """Larger classes have narrower bandwidths, and more classes need more room."""
    by_rows = 256 if sizes.max() <= 400 else 512 if sizes.max() <= 2000 else 1024
    return max(by_rows, 256 if len(sizes) <= 16 else 512)


def plan(by_class: Floats, pooled: Floats, sizes: Floats) -> Axis:
    """Plan from a sorted sample without its point masses, laid out as `propose` takes it."""
    cells, rough = cells_for(sizes), _rough_axis(pooled)
    marks = [*padded.trimmed_range(by_class, 0.001), *padded.quantiles(by_class, [0.25, 0.75])]
    low, high, lower, upper = (np.clip(rough.positions(mark), -_FAR, _FAR) for mark in marks)
    lattice = _lattice(pooled, rough)
    spread = np.where(upper > lower, (upper - lower) / NORMAL_IQR, (high - low) / 4)
    spread = np.maximum(spread, lattice[:, None])
    margin = _MARGIN_BANDWIDTHS * np.maximum(rule_of_thumb(spread, sizes), lattice[:, None])
    start = np.nan_to_num(np.fmin.reduce(low - margin, axis=1))
    end = np.nan_to_num(np.fmax.reduce(high + margin, axis=1))
    start, end = np.where(end > start, [start, end], [start - 1, end + 1])
    gain = cells / (end - start)
    axis = replace(
        rough,
        cells=cells,
        zero=np.where(rough.bent, rough.zero, rough.zero + start / rough.slope),
        slope=np.where(rough.bent, rough.slope, rough.slope * gain),
        shift=start,
        gain=gain,
        lattice=lattice * gain,
    )
    cramped = (spread > 0) & (spread * gain[:, None] < _LEAST_CELLS_PER_SPREAD)
    cramped &= padded.lengths(by_class) >= 8  # fewer values tell little of a spread
    for row in np.flatnonzero(cramped.any(1)).tolist():
        reach = 3 * NORMAL_IQR * spread[row]
        left = np.maximum(low[row], lower[row] - reach) - margin[row]
        right = np.minimum(high[row], upper[row] + reach) + margin[row]
        before, after, finest = _knots(left, right, spread[row], start[row], end[row])
        scale = cells / after[-1]
        axis.knots[row] = before, after * scale
        axis.lattice[row] = lattice[row] * finest * scale
        # The knots take over from the last linear map, whose rounding could merge far values.
        axis.zero[row], axis.slope[row] = rough.zero[row], rough.slope[row]
        axis.shift[row], axis.gain[row] = 0, 1
    return axis


def _rough_axis(pooled: Floats) -> Axis:
    """Centred, in units of the spread, and bent as far as the tails call for."""
    lower, median, upper = np.nan_to_num(padded.quantiles(pooled, [0.25, 0.5, 0.75]))
    low, high = np.nan_to_num(padded.trimmed_range(pooled, 0.02))
    unit = np.where(upper > lower, upper - lower, np.where(high > low, high - low, abs(median)))
    unit = np.clip(np.where(unit > 0, unit, 1), _LEAST_UNIT, _MOST_UNIT)
    left, right = (np.clip(side / unit, 1e-9, _FAR) for side in (median - low, high - median))
    start, full = _HEAVY_TAIL
    strength = np.clip(np.log(np.maximum(left, right) / start) / np.log(full / start), 0, 1)
    bent = strength > 0.05
    # A lone tail is bent like a logarithm from the other end; two tails, from the middle.
    near, skew = np.minimum(left, right), (right - left) / (right + left)
    zero = median - np.where(bent, near * skew**3, 0) * unit
    straight_part = np.where(bent, np.clip(near, 1e-6, 2) / 4 / np.maximum(strength, 0.05) ** 2, 1)
    nothing = np.zeros(len(pooled))
    slope = np.minimum(1 / unit / straight_part, _MOST_UNIT)
    return Axis(0, zero, slope, bent, nothing, nothing + 1, nothing)


def _lattice(pooled: Floats, rough: Axis) -> Floats:
    """The median step between distinct values, for the columns with many ties."""
    ties = np.count_nonzero(pooled[:, 1:] == pooled[:, :-1], axis=1)
    lattice = np.zeros(len(pooled))
    for row in np.flatnonzero(4 * ties > padded.lengths(pooled)).tolist():
        values = pooled[row]
        distinct = np.append(values[0], values[1:][values[1:] > values[:-1]])
        distinct = (distinct - rough.zero[row]) * rough.slope[row]
        steps = np.sort(np.diff(np.arcsinh(distinct) if rough.bent[row] else distinct))
        lattice[row] = min(steps[(len(steps) - 1) // 2], _FAR) if len(steps) else 0
    return lattice


def _knots(
    left: Floats, right: Floats, spread: Floats, start: float, end: float
) -> tuple[Floats, Floats, float]:
    """Measure each stretch in spreads of the narrowest class on it, and keep empty ones short."""
    known = spread > 0
    spread = np.where(known, spread, spread[known].min())
    left, right = np.minimum(left, right - spread), np.maximum(right, left + spread)
    present = ~np.isnan(left)
    before = np.unique(np.concatenate([left[present], right[present], [start, end]]))
    on_stretch = (left[:, None] <= before[:-1]) & (right[:, None] >= before[1:])
    slope = np.where(on_stretch, 1 / spread[:, None], 0).max(0)
    width = np.diff(before)
    length = np.where(slope > 0, width * slope, np.minimum(width / spread[present].min(), 3))
    return before, np.append(0, np.cumsum(length)), float(slope.max())
