"""The area between class distributions, and how large chance alone can make it."""

from statistics import NormalDist

import numpy as np

from polars_densel._arrays import Floats

FALSE_ALARMS = 0.05
"""The accepted probability that chance passes for a difference, in a whole table."""
_DEVIATION = 0.8
"""Bounds the sd of the area between two samples of one distribution, in sqrt(1/m + 1/n)."""
_KERNEL_ROUGHNESS = 1 / (2 * np.sqrt(np.pi))


def areas(masses: Floats) -> Floats:
    """Sum |a - b| for every pair of classes, from masses by column, class and cell."""
    from scipy.spatial.distance import pdist

    columns, classes, cells = masses.shape
    found = np.zeros((columns, classes, classes))
    if cells:
        first, second = np.triu_indices(classes, 1)
        found[:, first, second] = [pdist(one, "cityblock") for one in masses]
    return found + found.swapaxes(1, 2)


def smooth_noise(masses: Floats, h: Floats, n: Floats) -> Floats:
    """The area expected between smoothed samples of one distribution, for every pair."""
    # A cell's estimate has variance mass * roughness / (n h); E|N(0, v)| = sqrt(2 v / pi).
    own = np.sqrt(masses).sum(-1) * np.sqrt(2 / np.pi * _KERNEL_ROUGHNESS / (n * h))
    noise: Floats = np.hypot(own[:, :, None], own[:, None, :])
    return noise


def exact_noise(counts: Floats, n: Floats) -> Floats:
    """A bound on the area expected between exact shares when the pair's labels are shuffled."""
    columns, classes, _ = counts.shape
    noise = np.zeros((columns, classes, classes))
    for a in range(classes - 1):
        both = counts[:, a : a + 1] + counts[:, a + 1 :]
        pq = (n[a] * n[a + 1 :] / (n[a] + n[a + 1 :]) ** 2)[:, None]
        # A binomial's mean deviation is at most its sd, and at most twice its variance.
        deviation = np.minimum(np.sqrt(both * pq), 2 * both * pq).sum(-1)
        noise[:, a, a + 1 :] = deviation * (1 / n[a] + 1 / n[a + 1 :])
    return noise + noise.swapaxes(1, 2)


def chance_margin(n: Floats, columns: int) -> Floats:
    """How far above its expected area a pair may go by chance, in a table of so many columns."""
    comparisons = max(columns, 1) * len(n) * (len(n) - 1) / 2
    z = -NormalDist().inv_cdf(FALSE_ALARMS / comparisons)
    margin: Floats = z * _DEVIATION * np.sqrt(1 / n[:, None] + 1 / n)
    return margin
