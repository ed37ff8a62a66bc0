"""How many rows a set of weights is worth."""

import numpy as np

from polars_densel._arrays import Floats, Ints

_MOST_REPEATS = 1e12


def are_whole(weights: Floats) -> bool:
    """Whether the weights can be counts of rows. Every large enough float is a whole number."""
    return bool((weights == np.rint(weights)).all() and weights.max(initial=0) <= _MOST_REPEATS)


def effective_sizes(total: Floats, squares: Floats, *, whole: bool) -> Floats:
    """Whole weights stand for repeated rows. Others are worth Kish's (sum w)^2 / sum w^2 rows."""
    if whole:
        return total
    sizes: Floats = total * np.divide(total, squares, out=np.zeros(len(total)), where=squares > 0)
    return sizes


def resample_evenly(weights: Floats, count: int) -> Ints:
    """`count` row numbers in proportion to the weights; exact repeats if they sum to `count`."""
    running = np.cumsum(weights)
    rows: Ints = np.searchsorted(running, (np.arange(count) + 0.5) * (running[-1] / count))
    return rows
