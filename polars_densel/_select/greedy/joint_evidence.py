"""Tests of whether a column, or a pair of columns, adds more than chance."""

from statistics import NormalDist

import numpy as np

from polars_densel._arrays import Floats
from polars_densel._select.greedy.joint_table import Table

_FALSE_ALARMS = 0.01
"""For each test, over all the candidates."""
_SHARED_NEIGHBOURS = 1.15
"""Rows in one bin vouch for each other, which widens the spread of their summed gains."""


def _critical(comparisons: float) -> float:
    return -NormalDist().inv_cdf(_FALSE_ALARMS / max(comparisons, 1) / 2)


def clear_gain(by_row: Floats, candidates: int) -> bool:
    """Whether the rows' gains sum to more than the best of so many useless columns would."""
    error = _SHARED_NEIGHBOURS * np.sqrt(np.sum(by_row.astype(float) ** 2))
    return bool(by_row.sum(dtype=float) > _critical(candidates / 2) * error)


def clear_trend(table: Table, column: int, chosen: list[int], candidates: int) -> bool:
    """Whether the column's rank follows a class, beyond what cubics in the chosen ranks explain.

    This pools evidence across the leaves, and so sees a steady effect in far fewer rows.
    """
    root, k = np.sqrt(table.weights), table.class_count
    x = table.ranks[chosen] - 0.5
    design = np.vstack([np.ones(len(root)), x, x * x, x * x * x]) * root
    both = np.vstack([table.ranks[column], np.arange(k)[:, None] == table.classes]) * root
    gram = design @ design.T
    left = both - np.linalg.solve(gram + 1e-8 * np.eye(len(gram)), design @ both.T).T @ design
    products = left[1:] * left[0]
    # The larger of two estimates of the variance: either alone fails for a tiny class.
    pooled = np.sum(left[1:] ** 2 * table.weights, 1) * np.mean(left[0] ** 2 / table.weights)
    variance = (
        np.maximum(np.sum(products**2, 1), pooled) * len(root) / max(len(root) - len(gram), 1)
    )
    return bool((products.sum(1) ** 2 > _critical(candidates * k) ** 2 * variance + 1e-6).any())


def strongest_product(ranks: Floats, residuals: Floats, weights: Floats) -> tuple[int, int, float]:
    """The two columns whose product best predicts the residuals, and about how much it gains."""
    z = np.clip(4 * ranks - 2, -1, 1)
    z -= (z @ weights)[:, None]
    z /= np.sqrt(np.maximum((z * z) @ weights, 1e-12))[:, None]
    squares = z * z
    size = (squares * weights) @ squares.T
    _, directions = np.linalg.eigh((residuals.T * weights) @ residuals)
    gains = np.zeros_like(size)
    critical = _critical(3 * len(z) ** 2)
    for residual in (residuals @ directions[:, 1:][:, -3:]).T:
        weighted = (weights * residual).astype(np.float32)
        products = ((z * weighted) @ z.T) ** 2
        real = products > critical**2 * ((squares * weighted**2) @ squares.T)
        gains += np.where(real, products / np.maximum(size, 1e-12), 0)
    first, second = divmod(int(np.triu(gains, 1).argmax()), len(z))
    return first, second, float(gains[first, second]) / 2 if first != second else 0.0
