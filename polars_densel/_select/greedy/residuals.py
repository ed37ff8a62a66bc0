"""What a model's probabilities still get wrong, row by row."""

from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.compiled import summing_kernel
from polars_densel._select.greedy.table import Table

TINY = 1e-30
"""Keeps a division finite where a model is perfect."""


class Residuals(NamedTuple):
    statistics: Floats
    """By row: the weighted residuals, their squared length, and the curvature of the loss."""
    dimensions: float
    """In how many directions they vary: at most one fewer than there are classes."""
    loss: float
    whole_gain: float
    """What a column would gain if it explained them entirely."""

    @classmethod
    def of(cls, table: Table, chances: Floats, costs: Floats) -> Residuals:
        """`chances` is by row and class. `costs[a, b]` weighs taking class a for class b."""
        width = 1 if len(costs) == 2 else len(costs)
        found, spreads = np.empty((len(chances), width + 2), np.float32), np.full(width, TINY)
        loss, curvature = _fill_statistics(
            chances, table.codes, table.weights, table.counts, costs, found, spreads
        )
        dimensions = max(spreads.sum() ** 2 / np.sum(spreads**2) - 1, 1.0)
        found[:, -1] /= dimensions
        return cls(found, dimensions, loss, loss * table.worth * dimensions / (curvature + TINY))


@summing_kernel
def _fill_statistics(
    chances: Floats,
    codes: Ints,
    weights: Floats,
    counts: Floats,
    costs: Floats,
    found: Floats,
    spreads: Floats,
) -> tuple[float, float]:
    """Of two classes, one residual mirrors the other and is left out."""
    classes, width = len(costs), len(spreads)
    loss = all_curvature = 0.0
    for row in range(len(codes)):
        own, weight = np.uintp(codes[row]), weights[row]
        missed = square = curvature = 0.0
        for code in range(classes):
            chance = chances[row, code]
            miss = costs[own, code] * chance
            missed += miss
            square += miss * miss
            curvature += chance * (1 - chance)
            if code < width:
                found[row, code] = -weight * miss
        if own < width:
            found[row, own] = weight * missed
        for code in range(width):
            spreads[code] += found[row, code] ** 2 / counts[row]
        square = (square + missed**2) * weight * width / classes
        curvature *= weight * width / classes
        found[row, width], found[row, width + 1] = square * weight / counts[row], curvature
        loss += square
        all_curvature += curvature
    return loss, all_curvature
