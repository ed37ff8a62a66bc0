"""Tests of one class against the rest by their shares of some cells.

This is the likelihood-ratio (G) test. Its usual chi-square distribution fails for cells of few
rows, so the statistic is centred and scaled by its own mean and variance, summed over the cells.
"""

import numpy as np

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._engine.compiled import helper, kernel, summing_kernel

_ENOUGH_ROWS = 20.0
"""From so many expected rows on each side, a cell's deviance is nearly chi-square."""
_REMEMBERED_ROWS = 256
"""Cells of up to so many rows recur in every column, so their moments are computed once."""


@kernel
def merged(rows: Floats, bins: Ints, count: int) -> Floats:
    """Sums by column, class and bin, from values by cell and each cell's bin."""
    sums = np.zeros((rows.shape[0], rows.shape[1], count))
    for at in range(rows.shape[0]):
        for code in range(rows.shape[1]):
            # Neighbouring cells mostly share a bin, so their sum is kept in a register.
            current, total = bins[at, 0], 0.0
            for cell in range(rows.shape[2]):
                if bins[at, cell] != current:
                    sums[at, code, current] += total
                    current, total = bins[at, cell], 0.0
                total += rows[at, code, cell]
            sums[at, code, current] += total
    return sums


@summing_kernel
def share_tests(
    rows: Floats, squares: Floats, wanted: Bools, lone_rows: float, least_deviate: float
) -> Floats:
    """Chi-square and its degrees of freedom, each by column and class.

    `rows` holds effective counts by column, class and cell, and `squares` their variances. A cell
    worth up to `lone_rows` may be one row, and is left out. To save time, chi-square is left at 0
    where it is not `wanted` or Pearson's statistic is under `least_deviate` sds.
    """
    (columns, classes, cells), tested = rows.shape, wanted.shape[1]
    found = np.zeros((2, columns, tested))
    pooled, per_row, weight = np.empty(cells), np.empty(cells), np.empty(cells)
    memory = np.full((tested, _REMEMBERED_ROWS + 1, 4), -1.0)
    for at in range(columns):
        for cell in range(cells):
            pooled[cell] = weight[cell] = 0.0
        for code in range(classes):
            for cell in range(cells):
                pooled[cell] += rows[at, code, cell]
                weight[cell] += squares[at, code, cell]
        total = used = 0.0
        for cell in range(cells):
            # A lone row says nothing of shares, and may have its cell because of its class.
            if pooled[cell] ** 2 <= weight[cell] * lone_rows:
                pooled[cell] = 0.0
            per_row[cell] = 1 / pooled[cell] if pooled[cell] > 0 else 0.0
            # The rows of a cell with heavy weights are worth fewer than its effective count.
            weight[cell] = max(weight[cell] * per_row[cell], 1.0)
            total += pooled[cell]
            used += pooled[cell] > 0
        for code in range(tested):
            own = rows[at, code]
            size = concentration = 0.0
            for cell in range(cells):
                size += own[cell] * (pooled[cell] > 0)
                concentration += own[cell] ** 2 * per_row[cell]
            p = size / total
            pearson = (concentration - size * p) / (p * (1 - p))
            testable = wanted[at, code] and used > 1 and 1e-9 < p < 1 - 1e-9
            if testable and pearson > used - 1 + least_deviate * np.sqrt(2 * used):
                statistic, freedom = _g_test(own, pooled, weight, p, memory[code])
                found[0, at, code], found[1, at, code] = statistic, freedom
    return found


@helper
def _g_test(
    own: Floats, pooled: Floats, weight: Floats, p: float, memory: Floats
) -> tuple[float, float]:
    excess = variance = covariance = size_variance = bend = 0.0
    for cell in range(len(own)):
        if pooled[cell] > 0:
            rows = pooled[cell] / weight[cell]
            whole = max(round(rows), 1)
            known = memory[min(whole, _REMEMBERED_ROWS)]
            if whole >= _REMEMBERED_ROWS or abs(known[0] - p) > 1e-3 * p * (1 - p):
                known[0] = p
                known[1], known[2], known[3] = _moments(whole, p)
            excess += _deviance(own[cell] / weight[cell], rows, p) - known[1]
            variance += known[2]
            covariance += known[3]
            own_size = whole * p * (1 - p)
            size_variance += own_size
            bend += min((known[2] * own_size - known[3] ** 2) / 2, own_size)
    # The class's size is fixed. That takes away what varies with it, and one degree of freedom, or
    # less where the cells are so sparse that the deviance is nearly a straight line in the count.
    lost = bend / size_variance
    freedom = max((variance - covariance**2 / size_variance) / 2 - lost, 1.0)
    return max(freedom + excess + lost, 0.0), freedom


@helper
def _deviance(hits: float, rows: float, p: float) -> float:
    misses = rows - hits
    of_hits = hits * np.log(hits / (rows * p)) if hits > 0 else 0.0
    of_misses = misses * np.log(misses / (rows * (1 - p))) if misses > 0 else 0.0
    return 2 * (of_hits + of_misses)


@helper
def _moments(rows: int, p: float) -> tuple[float, float, float]:
    """A binomial count's deviance: its mean, its variance, and its covariance with the count."""
    rare = min(p, 1 - p)
    if rows * rare > _ENOUGH_ROWS:
        mean = 1 + (1 / p + 1 / (1 - p) - 1) / (6 * rows)  # Williams's correction
        return mean, 2 * mean**2, 0.0
    chance = np.exp(rows * np.log1p(-rare))
    mean = square = covariance = 0.0
    for hits in range(min(rows, int(3 * rows * rare) + 12) + 1):  # the rest is out of reach
        deviance = _deviance(float(hits), float(rows), rare)
        mean += chance * deviance
        square += chance * deviance**2
        covariance += chance * deviance * (hits - rows * rare)
        chance *= (rows - hits) / (hits + 1) * rare / (1 - rare)
    return mean, square - mean**2, covariance
