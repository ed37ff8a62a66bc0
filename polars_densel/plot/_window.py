"""Which stretch of a column a density panel shows, and on what scale."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from polars_densel._arrays import Floats

_STEPS = (140, 280, 560, 2240)
_BLURS, _MOST_MOVED = (3.5, 2, 1), 0.04
"""In steps; and how much of a class may move past any one place, so that a real peak stays."""
_LOST_AREA = 0.04
"""A scale on which more than this of the area would not show gives way to the scale of ranks."""
_HEAVY_TAIL = 10
"""The axis is compressed when the middle 90% of the classes spans this many IQRs."""
_MINOR_CLASS = 0.05


def _quantiles(x: Floats, mass: Floats, shares: list[float]) -> Floats:
    running = np.cumsum(mass)
    found: Floats = x[running.searchsorted(np.multiply(shares, running[-1]))]
    return found


@dataclass(frozen=True)
class Window:
    """From `low` to `high` along an axis that, given a `unit`, is logarithmic far from `centre`."""

    low: float
    high: float
    centre: float = 0
    unit: float | None = None

    @classmethod
    @np.errstate(over="ignore")
    def of(cls, x: Floats, mass: Floats) -> Window:
        """Frame the bulk of every class, from masses by class and cell."""
        totals = mass.sum(1)
        major = mass[totals >= _MINOR_CLASS * totals.max()]
        marks = np.array([_quantiles(x, one, [0.002, 0.05, 0.95, 0.998]) for one in major])
        ends = np.append(marks[:, :2].min(0), marks[:, 2:].max(0))
        window = cls(x[0], x[-1])._bent_for(x, major.sum(0), ends[2] - ends[1])
        first, lower, upper, last = window._along(ends)
        reach = (upper - lower) / 2
        low, high = max(first, lower - reach), min(last, upper + reach)
        if high <= low:
            low, high = window._along(x[[0, -1]])
        return replace(window, low=low, high=high)

    @classmethod
    def around(cls, values: Floats) -> Window:
        """Frame every one of a few values."""
        x = np.sort(values)
        window = cls(x[0], x[-1])._bent_for(x, np.ones(len(x)), x[-1] / 2 - x[0] / 2)
        low, high = window._along(x[[0, -1]])
        margin = (high / 25 - low / 25) or abs(low) / 25 or 1
        return replace(window, low=low - margin, high=high + margin)

    def _bent_for(self, x: Floats, pooled: Floats, span: float) -> Window:
        lower, median, upper = _quantiles(x, pooled, [0.25, 0.5, 0.75])
        spread = upper - lower
        if not 0 < _HEAVY_TAIL * spread < span:
            return self
        centre = 0 if abs(median) < 3 * spread else round(median, -int(np.log10(spread) // 1))
        order = np.argsort(abs(x - centre))
        (near,) = _quantiles(abs(x - centre)[order], pooled[order], [0.05])
        return replace(self, centre=centre, unit=max(near, spread / 1000))

    def _along(self, values: Floats) -> Floats:
        return values if self.unit is None else np.arcsinh((values - self.centre) / self.unit)

    def places(self, values: Floats) -> Floats:
        """Where values fall in the panel, from 0 to 1."""
        # In halves, the span of the largest floats cannot overflow.
        found: Floats = (self._along(values) / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
        return found

    def running(self, x: Floats, mass: Floats) -> tuple[Floats, Floats]:
        """Places, and a class's mass up to each."""
        return self.places(x), np.cumsum(mass) - mass / 2

    def ticks(self, most: int) -> Floats:
        """Round values inside the window."""
        if self.unit is None:
            least = self.high / most - self.low / most
            steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
            step = steps[steps >= least][0]
            values = np.arange(np.ceil(self.low / step), self.high // step + 1) * step
        else:
            farthest = np.sinh(max(-self.low, self.high)) * self.unit
            powers = np.arange(np.floor(np.log10(self.unit)), np.log10(farthest))
            offsets = np.outer(10**powers, [1, 3] if len(powers) < 4 else [1]).ravel()
            offsets = offsets[offsets > self.unit / 2][:: len(powers) // (most + 1) + 1]
            values = self.centre + np.concatenate([-offsets[::-1], [0], offsets])
        places = self.places(values)
        inside: Floats = values[(places >= 0) & (places <= 1)]
        return inside


@dataclass(frozen=True)
class RankWindow:
    """An axis on which the pooled classes lie evenly, for modes too far apart for any other."""

    x: Floats
    ends: Floats
    """Of the pieces whose middles are `x`."""

    @classmethod
    def of(cls, x: Floats, mass: Floats) -> RankWindow:
        return cls(x, np.append(0, np.cumsum(mass.sum(0))) / mass.sum())

    @property
    def ranks(self) -> Floats:
        middles: Floats = (self.ends[:-1] + self.ends[1:]) / 2
        return middles

    def running(self, x: Floats, mass: Floats) -> tuple[Floats, Floats]:
        return self.ends, np.append(0, np.cumsum(mass))

    def places(self, values: Floats) -> Floats:
        found: Floats = np.interp(values, self.x, self.ranks)
        return found

    def ticks(self, most: int) -> Floats:
        values = np.interp((np.arange(most) + 0.5) / most, self.ranks, self.x)
        for digits in range(2, 17):  # as few as leave every tick near its place
            rounded = np.array([float(f"{value:.{digits}g}") for value in values])
            if np.abs(self.places(rounded) - self.places(values)).max() < 1 / (3 * most):
                break
        return rounded


class Drawing(NamedTuple):
    window: Window | RankWindow
    places: Floats
    heights: Floats
    """Each class's density per panel width, so that areas stay true on any scale."""


def drawing_of(x: Floats, mass: Floats, pair: tuple[int, int], *, stepped: bool) -> Drawing:
    """The plainest drawing that shows the whole area between the pair."""
    area, by_rank = np.abs(mass[pair[0]] - mass[pair[1]]).sum(), RankWindow.of(x, mass)

    def lost(heights: Floats) -> float:
        return float(area - np.abs(heights[pair[0]] - heights[pair[1]]).mean())

    attempts: list[tuple[Window | RankWindow, int]] = [(Window.of(x, mass), _STEPS[0])]
    for window, steps in [*attempts, *((by_rank, steps) for steps in _STEPS)]:
        edges = np.linspace(0, 1, steps + 1)
        running = [np.interp(edges, *window.running(x, one)) for one in mass]
        heights = np.diff(running) * steps
        if lost(heights) <= _LOST_AREA:
            break
    # Amounts heap at round values in every class alike, which says nothing and looks like a saw.
    for width in () if stepped else _BLURS:
        blurred = gaussian_filter1d(heights, width, axis=1)
        moved = np.abs(np.cumsum(blurred - heights, axis=1))[list(pair)].max() / steps
        if lost(blurred) <= _LOST_AREA and moved <= _MOST_MOVED:
            heights = blurred
            break
    return Drawing(window, (edges[:-1] + edges[1:]) / 2, heights)
