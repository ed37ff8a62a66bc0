"""Density curves on a column's own scale, with exactly the area between them that is reported.

Smoothing gave each class's density relative to the pooled one. Multiplying by a smooth pooled
density is a change of variable, which leaves every area as it is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from polars_densel._arrays import Floats

_KERNELS = 64
"""The pooled density is a mixture of Gaussians at so many quantiles."""
_GRID = np.linspace(-3, 3, 5)
"""Around each kernel, in its sds."""
_GAP = 3
"""Neighbours so many times farther on one side than on the other lie across a gap."""


class Shape(NamedTuple):
    """One column, ready to be tabulated. Arrays with two axes are by class first."""

    x: Floats = np.empty(0)
    density: Floats = np.empty((0, 0))
    mass: Floats = np.empty((0, 0))
    point_x: Floats = np.empty(0)
    point_levels: Sequence[str | None] = ()
    point_mass: Floats = np.empty((0, 0))
    origin: int = 0


@np.errstate(all="ignore")
def curves(places: Floats, masses: Floats, rows: float) -> tuple[Floats, Floats, Floats]:
    """`x`, density and mass, from the cells' rising `places` and their masses by class."""
    unit = float(np.abs(places).max()) or 1.0  # differences of the largest floats would overflow
    places = places / 2 ** np.floor(np.log2(unit))
    widths = masses.mean(0) / masses.mean(0).sum()
    ranks = np.append(0, np.cumsum(widths))
    grid, pooled = _pooled_distribution(places, ranks, rows)
    # Every border between cells is one between pieces, so the masses add up exactly.
    borders = np.union1d(pooled, ranks[1:-1])
    edges = np.interp(borders, pooled, grid) * 2 ** np.floor(np.log2(unit))
    cell = np.searchsorted(ranks[1:-1], borders[:-1], "right")
    mass = masses[:, cell] * (np.diff(borders) / widths[cell])
    density = np.nan_to_num(mass / np.diff(edges), posinf=0)
    return edges[:-1] / 2 + edges[1:] / 2, density, np.nan_to_num(mass)


def _pooled_distribution(places: Floats, ranks: Floats, rows: float) -> tuple[Floats, Floats]:
    """A grid, and the smooth pooled distribution function on it, rising from 0 to 1."""

    def quantiles(shares: Floats) -> Floats:
        return places[np.searchsorted(ranks[1:-1], shares)]

    shares = (np.arange(_KERNELS) + 0.5) / _KERNELS
    centres = quantiles(shares)
    # Near the middle of a normal column this is Silverman's rule, and it widens in the tails.
    reach = max(0.35 * rows**-0.2, 1.5 / _KERNELS)
    sides = np.abs([quantiles(shares - reach) - centres, quantiles(shares + reach) - centres])
    nearer = np.where(sides.min(0) > 0, sides.min(0), sides.max(0))
    spreads = np.minimum(sides.mean(0), _GAP * nearer)
    # Whole numbers need kernels as wide as their step, or the curve ripples.
    steps = np.diff(places) if len(places) > 1 else np.array([abs(places[0]) / 100 or 1])
    at = np.searchsorted(places, centres)
    step = np.minimum(steps[np.maximum(at - 1, 0)], steps[np.minimum(at, len(steps) - 1)])
    spreads = np.maximum(spreads, np.maximum(0.6 * step, 4 * np.spacing(np.abs(centres))))
    grid = np.unique(np.append(centres[:, None] + spreads[:, None] * _GRID, places[[0, -1]]))
    if places[0] >= 0 or places[-1] <= 0:  # an amount that is never negative is not drawn so
        grid = np.unique(np.maximum(grid, 0) if places[0] >= 0 else np.minimum(grid, 0))
    below = ndtr((grid[:, None] - centres) / spreads)
    pooled = ((below - below[0]) / (below[-1] - below[0])).mean(1)
    # A trace of mass everywhere keeps the function rising across a gap.
    pooled += np.linspace(0, 1e-9, len(grid))
    return grid, pooled / pooled[-1]
