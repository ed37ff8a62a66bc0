"""Counting pairs of whole numbers that lie close together, much faster than grouping them."""

import numpy as np
import polars as pl

from polars_densel._arrays import Ints
from polars_densel._columns.classes import MAX_CLASSES
from polars_densel._engine.compiled import kernel, read_only
from polars_densel._engine.threads import in_parallel

_LEAST_ROWS = 2**17
"""Fewer are grouped in less time than it takes to load a kernel."""
_SPAN, _SPAN_OF_PAIRS = 1024, 64
"""Powers of two, for tables that stay in the fastest cache. The first holds any set of classes."""
_BLOCK = 256
_WHOLE = {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32}
"""Those whose every value is an Int64."""


def count_pairs(
    truth: pl.Series, predicted: pl.Series, *, errors_only: bool
) -> pl.DataFrame | None:
    """`truth`, `predicted` and `rows`; None unless these are many close integers, none null.

    With `errors_only`, all the errors of a class are put down to one of the wrong predictions.
    """
    sides = truth, predicted
    if len(truth) < _LEAST_ROWS or any(
        type(side.dtype) not in _WHOLE or side.has_nulls() for side in sides
    ):
        return None
    shares = (np.array_split(read_only(side.to_numpy()), pl.thread_pool_size()) for side in sides)
    found = in_parallel(
        lambda pair: tally_pairs(pair[0], pair[1], errors_only), list(zip(*shares, strict=True))
    )
    tables, extremes = (np.array(part) for part in zip(*found, strict=True))
    table, lowest, highest = tables.sum(axis=0), int(extremes.min()), int(extremes.max())
    if highest - lowest >= min(len(table), MAX_CLASSES + 1):
        return None
    label_at = lowest + (np.arange(len(table)) - lowest % len(table)) % len(table)
    down, across = np.nonzero(table)
    labels = label_at[down]
    if errors_only:
        answers = np.where(across, _wrong_answers(labels, given=extremes[:, 1]), labels)
    else:
        answers = label_at[across]
    return pl.DataFrame(
        [
            pl.Series("truth", labels, truth.dtype),
            pl.Series("predicted", answers, predicted.dtype),
            pl.Series("rows", table[down, across]),
        ]
    )


def _wrong_answers(labels: Ints, given: Ints) -> Ints:
    """For each label, another one among those that were given as predictions."""
    answers: Ints = np.where(labels == given.min(), given.max(), given.min())
    return answers


@kernel
def tally_pairs(first: Ints, second: Ints, errors_only: bool) -> tuple[Ints, Ints]:
    """A table by the numbers' remainders, or by the first one's and whether they differ.

    Also each side's least and greatest. It stops once they are too far apart for the table.
    """
    span, width = (_SPAN, 2) if errors_only else (_SPAN_OF_PAIRS, _SPAN_OF_PAIRS)
    table, cells = np.zeros(span * width, np.int64), np.empty(_BLOCK, np.uint16)
    low_a = high_a = np.int64(first[0])
    low_b = high_b = np.int64(second[0])
    for start in range(0, len(first), _BLOCK):
        ones, others = first[start : start + _BLOCK], second[start : start + _BLOCK]
        for row in range(len(ones)):  # apart from the counting, this takes several rows at once
            a, b = ones[row], others[row]
            low_a, high_a, low_b, high_b = (
                min(low_a, a),
                max(high_a, a),
                min(low_b, b),
                max(high_b, b),
            )
            cells[row] = (a & (span - 1)) * width + (a != b if errors_only else b & (span - 1))
        if max(high_a, high_b) - min(low_a, low_b) >= span:
            break
        for row in range(len(ones)):
            table[cells[row]] += 1
    return table.reshape(span, width), np.array(((low_a, high_a), (low_b, high_b)))
