"""Noticing that rows come in runs, such as consecutive readings of one person.

Within a class, a row is compared with the next one and with one a little further on. Sorting
independent rows makes both about equally alike; in a run, the next row is far more alike.
"""

import numpy as np
import polars as pl

from polars_densel._arrays import Ints
from polars_densel._columns.kinds import is_scalar, is_text
from polars_densel._columns.levels import factorize
from polars_densel._engine.frames import column

_LEAST_ROWS = 40
"""In fewer rows of a class, luck alone makes neighbours alike."""
_MOST_COLUMNS = 96
_FURTHER_ON = 10
"""A tenth of the class."""
_FAR_MORE_ALIKE = 0.7
"""Independent rows give about 1, and readings of one subject far less."""
_LEAST_CHANGES = 20
_MANY_COLUMNS = 1 / 3


def columns_in_runs(rows: pl.DataFrame, names: list[str], codes: Ints) -> tuple[int, int] | None:
    """How many columns change slowly, and of how many; None unless that is a good many."""
    members = [
        np.flatnonzero(codes == code) for code in np.flatnonzero(np.bincount(codes) >= _LEAST_ROWS)
    ]
    if not members:
        return None
    lagged = [(own, len(own) // _FURTHER_ON) for own in members]
    here = np.concatenate([own[:-lag] for own, lag in lagged])
    next_ = np.concatenate([own[1 : len(own) - lag + 1] for own, lag in lagged])
    further = np.concatenate([own[lag:] for own, lag in lagged])
    names = sorted(name for name in names if is_scalar(rows.get_column(name).dtype))
    slow = []
    for name in names[:: len(names) // _MOST_COLUMNS + 1]:
        values = column(rows, name)
        if 2 * values.null_count() > len(values):
            continue
        ranks = factorize(values)[1] if is_text(values.dtype) else _ranks(values)
        near, far = (np.abs(ranks[here] - ranks[other]) for other in (next_, further))
        steps = np.sign(ranks[next_] - ranks[here])
        if np.count_nonzero(far) < _LEAST_CHANGES or not steps.min() < 0 < steps.max():
            continue  # nearly constant, or what the rows were sorted by
        near, far = (near > 0, far > 0) if is_text(values.dtype) else (near, far)
        slow.append(near.sum() < _FAR_MORE_ALIKE * far.sum())
    count = int(np.count_nonzero(slow))
    return (count, len(slow)) if count >= max(2, _MANY_COLUMNS * len(slow)) else None


def _ranks(values: pl.Series) -> Ints:
    return values.rank("min").fill_null(0).cast(pl.Int64).to_numpy()
