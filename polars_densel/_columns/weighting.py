"""How many rows a set of weights is worth."""

import numpy as np

from polars_densel._arrays import Floats, Ints


def resample_evenly(weights: Floats, count: int) -> Ints:
    """`count` row numbers in proportion to the weights; exact repeats if they sum to `count`."""
    running = np.cumsum(weights)
    rows: Ints = np.searchsorted(running, (np.arange(count) + 0.5) * (running[-1] / count))
    return rows
