"""Cutting a column into cells of about equally many rows.

A value's cell is the number of cuts at or below it. Only the order of the values matters, so the
cells hold the same rows on any increasing or decreasing scale.
"""

import numpy as np

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._engine.compiled import kernel

FEW_VALUES = 12
"""A column with no more values than this is a set of categories, whatever its type."""
_LARGEST = np.finfo(np.float64).max


def cut_points(ordered: Floats, marks: Floats, cells: int) -> tuple[Floats, Ints]:
    """Each column's cuts, followed by NaN, and how many it has.

    `ordered` is a sorted sample by column and row. Each of a column's sorted `marks` gets a cell
    to itself, and so do the two infinities, whose cells are the first and the last.
    """
    # A cell can end at a quantile, or at either side of a mark or a repeated value.
    most = 9 * cells + 2 * marks.shape[1] + 2 * FEW_VALUES
    cuts = np.full((len(ordered), min(most, 2 * ordered.shape[1]) + 3), np.nan)
    lengths = _fill_cuts(ordered, marks, cells, cuts)
    return cuts[:, : lengths.max()].copy(), lengths


def point_values(cuts: Floats, lengths: Ints) -> Floats:
    """By column and cell: the value of a cell that can hold no other, or else NaN."""
    points = np.full((len(cuts), cuts.shape[1] + 1), np.nan)
    alone: Bools = cuts[:, 1:] == np.nextafter(cuts[:, :-1], np.inf)
    points[:, 1:-1][alone] = cuts[:, :-1][alone]
    points[:, 0] = -np.inf
    points[np.arange(len(cuts)), lengths] = np.inf
    return points


@kernel
def _fill_cuts(ordered: Floats, marks: Floats, cells: int, cuts: Floats) -> Ints:
    lengths = np.empty(len(ordered), np.int64)
    for at in range(len(ordered)):
        lengths[at] = _cut_column(ordered[at], marks[at], cells, cuts[at])
    return lengths


@kernel
def _cut_column(ordered: Floats, marks: Floats, cells: int, cuts: Floats) -> int:
    first, end = 0, len(ordered)
    while first < end and ordered[first] < -_LARGEST:
        first += 1
    while end > first and not ordered[end - 1] <= _LARGEST:
        end -= 1
    distinct = 1
    for row in range(first + 1, end):
        distinct += ordered[row] != ordered[row - 1]
    cells_per_row = cells / max(end - first, 1)
    # A repeated value that would fill a quarter of a cell gets one to itself.
    least_run = 1.0 if distinct <= FEW_VALUES else max(0.25 / cells_per_row, 2.0)
    cuts[0], count = -_LARGEST, 1
    start, mark, last_quantile, just_cut = first, 0, np.nan, True
    while start < end:
        value, stop = ordered[start], start + 1
        while stop < end and ordered[stop] == value:
            stop += 1
        while mark < len(marks) and marks[mark] < value:
            mark += 1
        alone = stop - start >= least_run or (mark < len(marks) and marks[mark] == value)
        # Counted from the middle, so that reversing the values reverses the cells.
        quantile = np.rint((start + stop - first - end) / 2 * cells_per_row)
        if (alone or (quantile != last_quantile and not just_cut)) and value > cuts[count - 1]:
            cuts[count] = value
            count += 1
        if alone and value < _LARGEST:
            cuts[count] = np.nextafter(value, np.inf)
            count += 1
        start, last_quantile, just_cut = stop, quantile, alone
    cuts[count] = np.inf
    return count + 1
