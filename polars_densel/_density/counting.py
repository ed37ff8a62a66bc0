"""Finding each value's cell, and counting the cells by class.

Arithmetic puts a value in one of many slots, and a table gives the first cut that can concern that
slot. A binary search of as many steps as the most crowded slot needs, usually one, then finds the
exact cell. Each loop runs over a block of rows without a branch, which is several times faster than
taking one row from start to end.
"""

from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._engine.compiled import helper, kernel

BLOCK_ROWS = 2048
"""A block's values and cells stay in the first-level cache between the loops."""
_SLOTS_PER_CUT = 12
_ROWS_PER_SLOT = 3
"""A larger table than this takes longer to fill than it saves."""
_MERGED_CUTS = 3
"""Cuts may move to the borders of the slots if no more than so many then fall together."""


class CellFinder(NamedTuple):
    """How to find cells in one column."""

    cuts: Floats
    """Followed by NaN, which no value reaches, so that a search can overshoot."""
    centre: float
    scale: float
    first_cut: Ints
    """By slot: how many cuts lie in earlier slots. The last slot is for NaN."""
    crowd: int
    """The most cuts in one slot."""


@helper
def plan_search(cuts: Floats, missing_cell: int, slot_count: int) -> CellFinder:
    """The first and last of `cuts` only set the infinities apart."""
    half = max(slot_count // 2, 2)
    centre = cuts[(len(cuts) - 1) // 2]
    slots = np.empty(len(cuts), np.uint32)
    # The spread that crowds the slots least: of the middle half of the cuts, or of them all.
    scale, least_crowd = 1.0, len(cuts) + 1
    for outer in (len(cuts) // 4, 1):
        half_spread = abs(cuts[len(cuts) - 1 - outer] / 2 - cuts[outer] / 2)
        trial = min(max(0.5 / half_spread, 1e-308), 1e300)
        _fill_slots(cuts, centre, trial, half, slots)
        crowd = run = 1
        for cut in range(1, len(cuts)):
            run = run + 1 if slots[cut] == slots[cut - 1] else 1
            crowd = max(crowd, run)
        if crowd < least_crowd:
            scale, least_crowd = trial, crowd
    _fill_slots(cuts, centre, scale, half, slots)
    first_cut = np.empty(2 * half + 3, np.uint16)
    slot = 0
    for cut in range(len(cuts)):
        while slot <= slots[cut]:
            first_cut[slot] = cut
            slot += 1
    first_cut[-2], first_cut[-1] = len(cuts), missing_cell
    padded = np.empty(missing_cell + 2 * least_crowd, np.float64)
    for cut in range(len(padded)):
        padded[cut] = cuts[cut] if cut < len(cuts) else np.nan
    return CellFinder(padded, centre, scale, first_cut, least_crowd)


@helper
def slots_for(cuts: int, rows: int) -> int:
    return min(_SLOTS_PER_CUT * cuts, rows // _ROWS_PER_SLOT)


@helper
def _fill_slots(values: Floats, centre: float, scale: float, half: int, slots: Ints) -> None:
    """Squash the line by x / (1 + |x|), in a form that keeps its order when rounded.

    The infinities get slots 0 and 2 `half` to themselves, and NaN gets 2 `half` + 2.
    """
    middle, one = np.float32(half), np.float32(1)
    reach, last = middle - one, np.float32(2 * half + 2)
    for row in range(len(values)):
        x = np.float32((values[row] - centre) * scale)
        away = middle if abs(values[row]) == np.inf else reach - reach / (one + abs(x))
        slot = middle + np.copysign(away, x)
        slots[row] = np.int32(slot if slot < last else last)


@helper
def find_cells(values: Floats, search: CellFinder, cells: Ints) -> None:
    cuts, first_cut = search.cuts, search.first_cut
    _fill_slots(values, search.centre, search.scale, len(first_cut) // 2 - 1, cells)
    # Unsigned indices spare Numba its check for negative ones.
    step, one = np.uintp(1), np.uintp(1)
    while 2 * step <= search.crowd:
        step += step
    ahead = cuts[step - one :]
    for row in range(len(values)):
        cell = np.uintp(first_cut[cells[row]])
        cells[row] = cell + step * np.uintp(values[row] >= ahead[cell])
    while step > one:
        step >>= one
        ahead = cuts[step - one :]
        for row in range(len(values)):
            cells[row] += step * np.uintp(values[row] >= ahead[cells[row]])


@kernel
def count_cells(
    values: Floats,
    cuts: Floats,
    lengths: Ints,
    movable: Bools,
    codes: Ints,
    weights: Floats,
    tallies: Floats,
) -> None:
    """Add each row to `tallies[column, layer, code, cell]`; the last cell is for NaN.

    `values` is by column and row. `codes` and `weights` are by layer and row, and without any
    weights each row counts as 1. Where a column's cuts are `movable` and its slots are even, the
    slots are counted instead and no search is made.
    """
    missing_cell = tallies.shape[3] - 1
    for at in range(len(values)):
        own = cuts[at, : lengths[at]]
        if movable[at]:
            search = plan_search(own, missing_cell, 2 * len(own))
            if search.crowd <= _MERGED_CUTS:
                _count_by_slot(values[at], search, codes, weights, tallies[at])
                continue
        search = plan_search(own, missing_cell, slots_for(len(own), values.shape[1]))
        cells = np.empty(BLOCK_ROWS, np.uint32)
        for first in range(0, values.shape[1], BLOCK_ROWS):
            block = values[at, first : first + BLOCK_ROWS]
            find_cells(block, search, cells)
            _tally(cells[: len(block)], first, codes, weights, tallies[at])


@helper
def _count_by_slot(
    values: Floats, search: CellFinder, codes: Ints, weights: Floats, tallies: Floats
) -> None:
    layers, code_count, slot_count = len(tallies), tallies.shape[1], len(search.first_cut)
    sums, slots = np.zeros((layers, code_count, slot_count)), np.empty(BLOCK_ROWS, np.uint32)
    for first in range(0, len(values), BLOCK_ROWS):
        block = values[first : first + BLOCK_ROWS]
        _fill_slots(block, search.centre, search.scale, slot_count // 2 - 1, slots)
        _tally(slots[: len(block)], first, codes, weights, sums)
    for layer in range(layers):
        for code in range(code_count):
            for slot in range(slot_count):
                cell = search.first_cut[min(slot + 1, slot_count - 1)]
                tallies[layer, code, cell] += sums[layer, code, slot]


@helper
def _tally(cells: Ints, first: int, codes: Ints, weights: Floats, sums: Floats) -> None:
    """Count a block of rows, which starts at row `first`. This uses up `cells`."""
    stride = np.uint32(sums.shape[2])
    for layer in range(len(sums)):
        code, flat = codes[layer][first:], sums[layer].reshape(-1)
        places = cells if layer == len(sums) - 1 else cells.copy()
        for row in range(len(places)):
            places[row] += code[row] * stride
        if len(weights):
            weight = weights[layer][first:]
            for row in range(len(places)):
                flat[places[row]] += weight[row]
        else:
            for row in range(len(places)):
                flat[places[row]] += 1
