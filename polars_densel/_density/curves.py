"""Density curves on a column's own scale, with exactly the area between them that is reported.

Smoothing gave each class's density along the pooled ranks. Going from ranks to values is a change
of variable, which leaves every area as it is. It follows a smooth pooled distribution function: a
monotone spline of normal scores, with knots added until it fits the data to within noise.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from polars_densel._arrays import Floats

_FIRST_KNOT_SPACING = 0.8
"""In normal scores. It draws a bell from seven knots or so."""
_TOLERANCE = 1.5
"""Kolmogorov's statistic between two knots, which noise passes one time in fifty."""
_ROWS_BEYOND_A_KNOT = 25
"""Nearer the ends, a knot would draw the chance spacing of a few rows as a peak."""
_ROUNDS = 12
_STEPS, _STEPS_BETWEEN_KNOTS = 400, 12
_TAIL = 3.5
"""The curves go on to this normal score, where they no longer show."""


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
def curves(
    lows: Floats, highs: Floats, masses: Floats, rows: float
) -> tuple[Floats, Floats, Floats]:
    """`x`, density and mass, from the cells' masses by class and their ends, NaN if unknown."""
    widths = masses.mean(0) / masses.mean(0).sum()
    ranks = np.append(0, np.cumsum(widths))
    # A cell of one value tells the rank at its middle; any other, the ranks at its ends.
    margin = np.where(lows == highs, widths / 2, 0)
    values = np.column_stack([lows, highs]).ravel()
    shares = np.column_stack([ranks[:-1] + margin, ranks[1:] - margin]).ravel()
    known = np.isfinite(values)
    unit = 2 ** np.floor(np.log2(np.abs(values[known]).max(initial=1e-300)))  # against overflow
    grid, pooled = _pooled_distribution(values[known] / unit, shares[known], rows)
    # Every border between cells is one between pieces, so the masses add up exactly.
    borders = np.union1d(pooled, ranks[1:-1])
    edges = np.interp(borders, pooled, grid)
    cell = np.searchsorted(ranks[1:-1], borders[:-1], "right")
    mass = np.nan_to_num(masses[:, cell] * (np.diff(borders) / widths[cell]))
    density = np.nan_to_num(mass / np.diff(edges) / unit, posinf=0)
    return np.nan_to_num((edges[:-1] + edges[1:]) / 2 * unit), density, mass


def _pooled_distribution(values: Floats, shares: Floats, rows: float) -> tuple[Floats, Floats]:
    """A grid, and the smooth distribution function on it, rising from 0 to 1."""
    # Of points that tie in value or in share, the first is kept.
    rising = (np.diff(values, prepend=-np.inf) > 1e-100) & (np.diff(shares, prepend=-1) > 1e-12)
    values, shares = values[rising], (shares[rising] * rows + 0.5) / (rows + 1)
    if len(values) < 2:
        middle = values[0] if len(values) else 0.0
        return middle + np.array([-0.01, 0.01]), np.array([0.0, 1.0])
    scores = ndtri(shares)
    knots, spline = _fitted_spline(values, scores, shares, rows)
    steps = np.arange(0, len(knots) - 1, 1 / max(_STEPS_BETWEEN_KNOTS, _STEPS // len(knots)))
    grid = np.union1d(np.interp(steps, np.arange(len(knots)), values[knots]), values[knots])
    fitted = spline(grid)
    if not np.isfinite(fitted).all():  # knots some hundred orders of magnitude apart
        fitted = np.interp(grid, values[knots], scores[knots])
    slopes = np.diff(values[knots]) / np.diff(scores[knots])
    reach = np.linspace(0, 1, _STEPS_BETWEEN_KNOTS + 1)[1:]
    left, right = (reach * max(_TAIL - end, 0.1) for end in (-fitted[0], fitted[-1]))
    grid = np.concatenate([grid[0] - left[::-1] * slopes[0], grid, grid[-1] + right * slopes[-1]])
    pooled = ndtr(np.concatenate([fitted[0] - left[::-1], fitted, fitted[-1] + right]))
    # An amount that is never negative is not drawn so.
    inside = (grid >= 0) if values[0] >= 0 else (grid <= 0) if values[-1] <= 0 else grid == grid
    grid, pooled = grid[inside], pooled[inside]
    pooled = np.maximum.accumulate(pooled) + np.linspace(0, 1e-12, len(grid))
    return grid, (pooled - pooled[0]) / (pooled[-1] - pooled[0])


def _fitted_spline(
    values: Floats, scores: Floats, shares: Floats, rows: float
) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Each round adds the worst point between each two knots, if it is off by more than noise."""
    from scipy.interpolate import PchipInterpolator

    count = int((scores[-1] - scores[0]) / _FIRST_KNOT_SPACING) + 2
    knots = np.unique(np.searchsorted(scores, np.linspace(scores[0], scores[-1], count)))
    knots = knots[knots < len(scores)]
    knots = knots[np.minimum(shares, 1 - shares)[knots] * rows >= _ROWS_BEYOND_A_KNOT]
    knots = np.union1d(knots, [0, len(scores) - 1])
    for _ in range(_ROUNDS):
        spline = PchipInterpolator(values[knots], scores[knots])
        between = np.searchsorted(knots[1:-1], np.arange(len(values)), "right")
        noise = np.sqrt(np.diff(shares[knots]) / rows)[between]
        errors = np.abs(ndtr(spline(values)) - shares) / noise
        worst = errors == np.maximum.reduceat(errors, knots[:-1])[between]
        if not len(added := np.flatnonzero(worst & (errors > _TOLERANCE))):
            break
        knots = np.union1d(knots, added)
    return knots, spline
