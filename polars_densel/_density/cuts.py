"""Cutting a column into cells of about equally many rows.

A value's cell is the number of cuts at or below it. Only the order of the values matters, so the
cells hold the same rows on any increasing or decreasing scale.
"""

import math

import numpy as np

from polars_densel._arrays import LARGEST, Floats, Ints
from polars_densel._engine.compiled import helper, kernel

FEW_VALUES = 12
"""A column with no more values than this is a set of categories, whatever its type."""
_SHARES_OF_A_CELL = 4
"""A repeated value that would fill one such share of a cell gets a cell to itself."""


def cut_points(ordered: Floats, marks: Floats, cells: int) -> tuple[Floats, Ints]:
    """Each column's cuts, followed by NaN, and how many it has.

    `ordered` is a sorted sample by column and row, and `marks` are cuts to be made in any case.
    The first and the last cell hold the two infinities.
    """
    # There is a cut for each quantile, and two for each repeated value.
    most = min(cells + 2 * max(cells * _SHARES_OF_A_CELL, FEW_VALUES), 3 * ordered.shape[1]) + 2
    cuts = np.empty((len(ordered), marks.shape[1] + most))
    cuts[:, : marks.shape[1]] = marks
    cuts = cuts[:, : _fill_cuts(ordered, cells, cuts, marks.shape[1])].copy()
    cuts.sort()
    lengths = _drop_repeats(cuts)
    return cuts[:, : lengths.max()].copy(), lengths


@kernel
def point_values(cuts: Floats, lengths: Ints) -> Floats:
    """By column and cell: the value of a cell that can hold no other, or else NaN."""
    points = np.full((len(cuts), cuts.shape[1] + 1), np.nan)
    for at in range(len(cuts)):
        points[at, 0], points[at, lengths[at]] = -np.inf, np.inf
        for cell in range(1, lengths[at]):
            if cuts[at, cell] == np.nextafter(cuts[at, cell - 1], np.inf):
                points[at, cell] = cuts[at, cell - 1]
    return points


@kernel
def _fill_cuts(ordered: Floats, cells: int, cuts: Floats, taken: int) -> int:
    """Write each column's cuts, in any order, after those `taken`. Returns the width in use."""
    ends = np.empty(len(ordered), np.int64)
    width = 0
    for at in range(len(ordered)):
        values, own = ordered[at], cuts[at]
        first, end = 0, len(values)
        while first < end and values[first] < -LARGEST:
            first += 1
        while end > first and not values[end - 1] <= LARGEST:
            end -= 1
        own[taken], own[taken + 1] = -LARGEST, np.inf
        count = _cut_at_quantiles(values[first:end], cells, own, taken + 2)
        ends[at] = _cut_around_repeats(values[first:end], cells, own, count)
        width = max(width, ends[at])
    for at in range(len(ordered)):
        for place in range(ends[at], width):
            cuts[at, place] = np.nan
    return width


@helper
def _cut_at_quantiles(values: Floats, cells: int, cuts: Floats, count: int) -> int:
    """Cut at the border between distinct values that is nearest to each quantile."""
    rows, start, stop = len(values), 0, 0
    cells = min(cells, rows)
    for border in range(1, cells):
        row = rows * border // cells
        if row >= stop:
            start, stop = row, row + 1
            while start > 0 and values[start - 1] == values[row]:
                start -= 1
            while stop < rows and values[stop] == values[row]:
                stop += 1
        # A tie goes to the border nearer the middle, so that reversed values get the same cells.
        lean = 2 * rows * border - (start + stop) * cells
        if lean != 0 or 2 * border != cells:
            nearest = stop if lean > 0 or (lean == 0 and 2 * border < cells) else start
            if 0 < nearest < rows:
                cuts[count] = values[nearest]
                count += 1
    return count


@helper
def _cut_around_repeats(values: Floats, cells: int, cuts: Floats, count: int) -> int:
    distinct = 1
    for row in range(1, len(values)):
        distinct += values[row] != values[row - 1]
    least = max(math.ceil(len(values) / (cells * _SHARES_OF_A_CELL)), 2)
    least = 1 if distinct <= FEW_VALUES else least
    if len(values) - distinct < least - 1:
        return count
    last = np.nan
    for row in range(len(values) - least + 1):
        if values[row] == values[row + least - 1] and values[row] != last:
            last = values[row]
            cuts[count], cuts[count + 1] = last, np.nextafter(last, np.inf)
            count += 2
    return count


@kernel
def _drop_repeats(cuts: Floats) -> Ints:
    lengths = np.zeros(len(cuts), np.int64)
    for at in range(len(cuts)):
        own, count, last = cuts[at], 0, -np.inf
        for place in range(len(own)):
            if own[place] > last:
                last = own[count] = own[place]
                count += 1
        for place in range(count, len(own)):
            own[place] = np.nan
        lengths[at] = count
    return lengths
