"""Finding each value's cell, and counting the cells by class.

A table of slots gives the first cut that can concern a value. A binary search of as many steps as
the most crowded slot needs, usually one, then finds the exact cell. Each loop runs over a block of
rows without a branch, which is several times faster than taking one row from start to end.
"""

from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.compiled import kernel

_BLOCK_ROWS = 2048
"""A block's values and cells stay in the first-level cache between the loops."""
_SLOTS_PER_CUT = 16
_ROWS_PER_SLOT = 2
"""A larger table than this takes longer to fill than it saves."""


class Search(NamedTuple):
    """How to find cells in one column."""

    cuts: Floats
    """Followed by NaN, which no value reaches, so that a search can overshoot."""
    centre: float
    scale: float
    first_cut: Ints
    """By slot: how many cuts lie in earlier slots. The last slot is for NaN."""
    first_step: int


@kernel
def plan_search(cuts: Floats, missing_cell: int, rows: int) -> Search:
    """For so many rows. The first and last of `cuts` only set the infinities apart."""
    half = max(min(_SLOTS_PER_CUT * len(cuts), rows // _ROWS_PER_SLOT) // 2, 1)
    centre = cuts[(len(cuts) - 1) // 2]
    slots = np.empty(len(cuts), np.uint32)
    # The spread that crowds the slots least: of the middle half of the cuts, or of them all.
    scale, least_crowd = 1.0, len(cuts) + 1
    for outer in (len(cuts) // 4, 1):
        trial = min(1 / abs(cuts[len(cuts) - 1 - outer] / 2 - cuts[outer] / 2), 1e300) / 2
        _fill_slots(cuts, centre, max(trial, 1e-308), half, slots)
        crowd = _longest_run(slots)
        if crowd < least_crowd:
            scale, least_crowd = max(trial, 1e-308), crowd
    _fill_slots(cuts, centre, scale, half, slots)
    first_cut = np.empty(2 * half + 2, np.uint32)
    slot = 0
    for cut in range(len(cuts)):
        while slot <= slots[cut]:
            first_cut[slot] = cut
            slot += 1
    first_cut[-1] = missing_cell
    first_step = 1
    while 2 * first_step <= least_crowd:
        first_step *= 2
    padded = np.empty(missing_cell + 2 * first_step, np.float64)
    for cut in range(len(padded)):
        padded[cut] = cuts[cut] if cut < len(cuts) else np.nan
    return Search(padded, centre, scale, first_cut, first_step)


@kernel
def _longest_run(slots: Ints) -> int:
    longest = run = 1
    for at in range(1, len(slots)):
        run = run + 1 if slots[at] == slots[at - 1] else 1
        longest = max(longest, run)
    return longest


@kernel
def _fill_slots(values: Floats, centre: float, scale: float, half: int, slots: Ints) -> None:
    """Squash the whole line into 0 to 2 `half` by x / (1 + |x|), in a form that keeps its order."""
    middle, one = np.float32(half), np.float32(1)
    for row in range(len(values)):
        x = np.float32((values[row] - centre) * scale)
        slot = middle + np.copysign(middle - middle / (one + abs(x)), x)
        slots[row] = np.int32(slot if slot == slot else middle + middle + one)


@kernel
def find_cells(values: Floats, search: Search, cells: Ints) -> None:
    cuts, first_cut, step = search.cuts, search.first_cut, np.uint32(search.first_step)
    _fill_slots(values, search.centre, search.scale, len(first_cut) // 2 - 1, cells)
    # Unsigned indices spare Numba its check for negative ones.
    last = np.uintp(step - 1)
    for row in range(len(values)):
        cell = np.uintp(first_cut[cells[row]])
        cells[row] = cell + step * np.uintp(values[row] >= cuts[cell + last])
    while step > 1:
        step = np.uint32(step // 2)
        last = np.uintp(step - 1)
        for row in range(len(values)):
            cell = np.uintp(cells[row])
            cells[row] = cell + step * np.uintp(values[row] >= cuts[cell + last])


@kernel
def count_cells(
    values: Floats, cuts: Floats, lengths: Ints, codes: Ints, weights: Floats, tallies: Floats
) -> None:
    """Add each row to `tallies[column, layer, code, cell]`; the last cell is for NaN.

    `values` is by column and row. `codes` and `weights` are by layer and row, and without any
    weights each row counts as 1.
    """
    cells = np.empty(_BLOCK_ROWS, np.uint32)
    for at in range(len(values)):
        search = plan_search(cuts[at, : lengths[at]], cuts.shape[1] + 1, values.shape[1])
        for first in range(0, values.shape[1], _BLOCK_ROWS):
            last = min(first + _BLOCK_ROWS, values.shape[1])
            find_cells(values[at, first:last], search, cells)
            for layer in range(len(codes)):
                tally, code = tallies[at, layer], codes[layer, first:last]
                if len(weights):
                    weight = weights[layer, first:last]
                    for row in range(len(code)):
                        tally[code[row], cells[row]] += weight[row]
                else:
                    for row in range(len(code)):
                        tally[code[row], cells[row]] += 1
