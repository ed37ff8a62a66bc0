"""Which values of a column are compared as exact shares instead of being smoothed.

A sample proposes candidates generously; the counts over all rows decide.
"""

import numpy as np

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.padded import lengths

SHARE = 0.1
FEW_VALUES = 12
_PROPOSED_SHARE = 0.08
_LEAST_REPEATS = 8
"""Fewer ties than this arise by rounding in any small class."""
_MOST_CANDIDATES = 64


def _runs(ordered: Floats, least: Ints) -> tuple[Ints, Floats, Floats]:
    """Runs of equal values at least `least` long: the row of each, its value and its length."""
    width = ordered.shape[-1]
    flat = ordered.reshape(-1, width)
    first = np.ones(flat.shape, bool)
    np.not_equal(flat[:, 1:], flat[:, :-1], out=first[:, 1:])
    least = least.reshape(-1)
    # A long run is rare, so look ahead from every start rather than measure every run.
    found = []
    for length in np.unique(least):
        rows = np.flatnonzero(least == length)
        starts = width - length + 1
        part = flat if len(rows) == len(flat) else flat[rows]
        hit = (part[:, length - 1 :] == part[:, :starts]) & first[rows, :starts]
        row, start = np.divmod(np.flatnonzero(hit), max(starts, 1))
        found.append((rows[row], part[row, start]))
    row, value = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return row, value, np.count_nonzero(flat[row] == value[:, None], axis=1)


def propose(by_class: Floats, pooled: Floats, class_rows: Ints) -> Floats:
    """Candidates of each column, padded with NaN.

    `by_class` is columns x classes x rows and `pooled` is columns x rows, both sorted.
    """
    columns, classes, _ = by_class.shape
    finite = lengths(pooled)
    distinct = finite - np.count_nonzero(pooled[:, 1:] == pooled[:, :-1], axis=1)
    few = (distinct <= FEW_VALUES) & (2 * distinct <= finite)
    pooled_least = np.where(few, 1, _least_run(class_rows.sum()))
    class_least = np.clip(lengths(by_class), 1, _least_run(class_rows))  # or all that it has
    row, value, _ = _runs(pooled, np.minimum(pooled_least, pooled.shape[1]))
    class_row, class_value, repeats = _runs(by_class, class_least)
    order = np.argsort(-repeats, kind="stable")
    proposed: list[dict[float, None]] = [{} for _ in range(columns)]
    for at, candidate in zip(
        [*row.tolist(), *(class_row[order] // classes).tolist()],
        [*value.tolist(), *class_value[order].tolist()],
        strict=True,
    ):
        proposed[at][candidate] = None
    candidates = np.full((columns, min(max(map(len, proposed)), _MOST_CANDIDATES)), np.nan)
    for padded, found in zip(candidates, proposed, strict=True):
        padded[: len(found)] = sorted(list(found)[:_MOST_CANDIDATES])
    return candidates


def _least_run(rows: Ints) -> Ints:
    least: Ints = np.maximum(np.ceil(_PROPOSED_SHARE * rows), _LEAST_REPEATS).astype(np.intp)
    return least


def remove_likely(candidates: Floats, by_class: Floats, pooled: Floats, class_rows: Ints) -> None:
    """Take out of a sample the candidates that it confirms; the axis must fit the others too."""
    proposed = np.isfinite(candidates)
    rows, slots = np.nonzero(proposed)
    if not len(rows):
        return
    repeats = np.zeros((*by_class.shape[:2], candidates.shape[1]))
    for row, slot in zip(rows.tolist(), slots.tolist(), strict=True):
        repeats[row, :, slot] = (by_class[row] == candidates[row, slot]).sum(1, np.int32)
    likely = proposed & confirm(repeats, lengths(by_class) - repeats.sum(2), class_rows)
    for row in np.flatnonzero(likely.any(1)).tolist():
        for ordered in (pooled[row], by_class[row]):
            for value in candidates[row][likely[row]]:
                ordered[ordered == value] = np.nan
            ordered.sort()


def confirm(at_candidates: Floats, elsewhere: Floats, sizes: Floats) -> Bools:
    """Which candidates are point masses.

    `at_candidates` counts rows by column, class and candidate; `elsewhere` counts each class's
    other finite values.
    """
    pooled = at_candidates.sum(1)
    finite = (at_candidates.sum(2) + elsewhere)[..., None]
    large = at_candidates >= np.maximum(SHARE * sizes[:, None], _LEAST_REPEATS)
    constant = (at_candidates >= finite) & (finite > 0)
    common = pooled >= max(SHARE * sizes.sum(), _LEAST_REPEATS)
    few = elsewhere.sum(1) <= 0.01 * pooled.sum(1)  # the sample can miss a rare value
    confirmed: Bools = (large | constant).any(1) | common | few[:, None]
    return confirmed
