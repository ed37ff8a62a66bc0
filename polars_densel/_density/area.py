"""The area between two classes' distributions, and what chance adds to it."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Floats
from polars_densel._engine.compiled import summing_kernel

FALSE_DISCOVERIES = 0.05
"""The accepted share of the columns found to differ that differ by chance alone."""
_MEAN_DEVIATION = np.sqrt(2 / np.pi)
"""Of a standard normal variable."""
_AREA_DEVIATION = 0.65
"""The sd of the area between two samples of one distribution, in units of sqrt(1/m + 1/n). It is
sqrt(1 - 2/pi) for exact shares, and a little more for smoothed ones."""
_FEW_ROWS = np.pi / 8 - 1 / 4
"""Added to a binomial variance, this makes the normal mean deviation exact for a single row."""


class Areas(NamedTuple):
    """By column, class and other class."""

    ratio: Floats
    score: Floats
    usual: Floats
    """The mean ratio between two samples of one distribution, with the same cells and sizes."""


def within_chance(q_value: float | None) -> bool:
    """The published recipe has no q-values, and so no column of it is."""
    return q_value is not None and q_value > FALSE_DISCOVERIES


def areas(masses: Floats, kept: Floats, sizes: Floats, pairs: int) -> Areas:
    """From masses by column, class and cell, the share of variance that smoothing `kept` in each
    cell, and the classes' effective sizes by column.

    The best of many pairs owes more to luck, so the score is discounted further for more `pairs`.
    """
    found = np.zeros((3, *sizes.shape, sizes.shape[1]))
    _fill_areas(masses, kept, sizes, np.sqrt(2 * np.log(2 * pairs)), found)
    return Areas(*found)


def chance_level(usual: Floats, sizes: Floats, comparisons: int) -> Floats:
    """The ratio that chance alone can reach somewhere among so many comparisons."""
    luck = -NormalDist().inv_cdf(FALSE_DISCOVERIES / comparisons)
    noise = 1 / sizes[:, :, None] + 1 / sizes[:, None, :]
    level: Floats = np.minimum(usual + luck * _AREA_DEVIATION * np.sqrt(noise), 2)
    return level


@summing_kernel
def _fill_areas(masses: Floats, kept: Floats, sizes: Floats, luck: float, found: Floats) -> None:
    columns, classes, cells = masses.shape
    for at in range(columns):
        share = kept[at]
        for a in range(classes):
            for b in range(a + 1, classes):
                first, second = masses[at, a], masses[at, b]
                unit_a, unit_b = 1 / sizes[at, a], 1 / sizes[at, b]
                noise = unit_a + unit_b
                ratio = usual = added = unsettled = smoothed = 0.0
                for cell in range(cells):
                    gap = abs(first[cell] - second[cell])
                    # Variances of the gap: if the classes were alike, and as they are.
                    alike = first[cell] * unit_b + second[cell] * unit_a
                    as_seen = first[cell] * unit_a + second[cell] * unit_b
                    pooled = alike / noise
                    variance = share[cell] * (alike + _FEW_ROWS * share[cell] * noise**2)
                    # A binomial's mean deviation is also at most twice its variance.
                    deviation = min(_MEAN_DEVIATION * np.sqrt(variance), 2 * pooled)
                    # Noise lengthens a gap only where it could reverse it: within two sds.
                    reach = 4 * share[cell] * max(alike, as_seen)
                    doubt = min(reach / (gap**2 + 1e-300), 1.0)
                    ratio += gap
                    usual += deviation
                    added += doubt * deviation
                    unsettled += doubt**2 * pooled
                    smoothed += (share[cell] < 1) * pooled
                ratio = min(ratio, 2.0)
                margin = luck * _AREA_DEVIATION * np.sqrt(noise)
                # Neighbours on a curve vouch for each other's sign, the more the clearer it is.
                clearness = smoothed * max(ratio - usual - margin, 0.0) / usual
                score = ratio - (added + margin * unsettled) / (1 + 2 * clearness)
                found[0, at, a, b] = found[0, at, b, a] = ratio
                found[1, at, a, b] = found[1, at, b, a] = max(score, 0.0)
                found[2, at, a, b] = found[2, at, b, a] = usual
