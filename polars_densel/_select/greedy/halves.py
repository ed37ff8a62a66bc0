"""What a column tells among neighbours.

A candidate halves each leaf of a tree, and every row gets the share of its own class among the
other rows of its half. Leaving the row out, with the rest of its unit, is what makes a column of
noise worth nothing. Arrays are by row and candidate, so that the inner loops take many candidates
in one instruction.

With `numbers`, a row gets their mean instead: all rows are then of one class, of which each is
worth its number.
"""

import numpy as np

from polars_densel._arrays import Floats, Ints, Number
from polars_densel._engine.compiled import summing_helper, summing_kernel
from polars_densel._select.greedy.trees import PRIOR_ROWS, end_of_unit

_ROUNDING = 1e-4
"""Less than this share of a leaf's weight is what single precision leaves of nothing."""


@summing_kernel
def add_changes(
    order: Ints,
    starts: Ints,
    units: Ints,
    weights: Floats,
    own_weights: Floats,
    codes: Ints,
    numbers: Floats,
    classes: int,
    ranks: Ints,
    luck: float,
    changes: Floats,
) -> None:
    """Add how halving its leaf, `luck` sds from the mean, changes each row's own class's share.

    Without `units`, a row leaves out just its `own_weights`: one of the rows that it stands for.
    """
    width, prior, every = ranks.shape[1], np.float32(PRIOR_ROWS), np.uintp(classes)
    cuts, squares = np.zeros(width, np.float32), np.zeros(width, np.float32)
    # By class, and last for every class: the weight of the leaf, and of its upper half.
    whole, upper = np.zeros(classes + 1, np.float32), np.zeros((classes + 1, width), np.float32)
    for leaf in range(len(starts) - 1):
        first, end = starts[leaf], starts[leaf + 1]
        if _has_one_class(order, first, end, codes):
            continue
        _find_cuts(order, first, end, ranks, np.float32(luck), squares, cuts)
        _add_weights(
            order, first, end, codes, numbers, weights, np.float32(1), ranks, cuts, whole, upper
        )
        least, start = np.float32(_ROUNDING) * whole[every], first
        while start < end:
            stop = end_of_unit(order, start, end, units)
            if len(units):
                sign = np.float32(-1)
                _add_weights(
                    order, start, stop, codes, numbers, weights, sign, ranks, cuts, whole, upper
                )
            for place in range(start, stop):
                row = order[place]
                code, worth = _outcome(row, codes, numbers)
                left_out = np.float32(0) if len(units) else own_weights[row]
                own_class, all_classes = whole[code], whole[every]
                if len(numbers):
                    if all_classes - left_out <= least:
                        continue
                elif min(own_class - left_out, all_classes - own_class) <= least:
                    continue
                own_left_out = worth * left_out
                before = (own_class - own_left_out) / (all_classes - left_out)
                for at in range(width):
                    above = np.float32(ranks[row, at]) > cuts[at]
                    own_upper, all_upper = upper[code, at], upper[every, at]
                    own_half = (own_upper if above else own_class - own_upper) - own_left_out
                    all_half = (all_upper if above else all_classes - all_upper) - left_out
                    changes[row, at] += (own_half - before * all_half) / (all_half + prior)
            if len(units):
                sign = np.float32(1)
                _add_weights(
                    order, start, stop, codes, numbers, weights, sign, ranks, cuts, whole, upper
                )
            start = stop
        for place in range(first, end + np.uintp(1)):
            code = _outcome(order[place], codes, numbers)[0] if place < end else every
            if whole[code] or place == first:  # numbers can sum to 0
                whole[code] = 0
                for at in range(width):
                    upper[code, at] = 0


@summing_helper
def _outcome(row: Number, codes: Ints, numbers: Floats) -> tuple[Number, Number]:
    """The row's class, and what it is worth to that class."""
    if len(numbers):
        return np.uintp(0), numbers[row]
    return np.uintp(codes[row]), np.float32(1)


@summing_helper
def _has_one_class(order: Ints, first: Number, end: Number, codes: Ints) -> bool:
    place = first
    while place < end and codes[order[place]] == codes[order[first]]:
        place += np.uintp(1)
    return bool(place == end)


@summing_helper
def _find_cuts(
    order: Ints,
    first: Number,
    end: Number,
    ranks: Ints,
    luck: Number,
    squares: Floats,
    cuts: Floats,
) -> None:
    """Ranks are taken from the first row's, so that the sums are exact where all are equal."""
    width, count, base = len(cuts), np.float32(end - first), order[first]
    for at in range(width):
        cuts[at] = squares[at] = 0
    for place in range(first, end):
        row = order[place]
        for at in range(width):
            rank = np.float32(ranks[row, at]) - np.float32(ranks[base, at])
            cuts[at] += rank
            squares[at] += rank * rank
    for at in range(width):
        mean = cuts[at] / count
        spread = np.sqrt(max(squares[at] / count - mean * mean, np.float32(0)))
        # Just above, so that rounding cannot decide the side of a rank that is at the cut.
        cuts[at] = np.float32(ranks[base, at]) + mean + luck * spread + np.float32(1e-3)


@summing_helper
def _add_weights(
    order: Ints,
    first: Number,
    end: Number,
    codes: Ints,
    numbers: Floats,
    weights: Floats,
    sign: Number,
    ranks: Ints,
    cuts: Floats,
    whole: Floats,
    upper: Floats,
) -> None:
    every = np.uintp(len(whole) - 1)
    for place in range(first, end):
        row = order[place]
        code, worth = _outcome(row, codes, numbers)
        weight = sign * weights[row]
        own = worth * weight
        whole[code] += own
        whole[every] += weight
        for at in range(len(cuts)):
            upper[code, at] += own if np.float32(ranks[row, at]) > cuts[at] else np.float32(0)
        for at in range(len(cuts)):
            upper[every, at] += weight if np.float32(ranks[row, at]) > cuts[at] else np.float32(0)


@summing_kernel
def sum_changes(
    changes: Floats, units: Ints, weights: Floats, own_weights: Floats, misses: Floats
) -> Floats:
    """By candidate: the weighted sum of change x miss, its variance, and the sum of change^2."""
    rows, width = changes.shape
    found, unit = np.zeros((3, width)), np.zeros(width)
    for row in range(rows):
        weight, pull = np.float64(weights[row]), np.float64(weights[row]) * misses[row]
        for at in range(width):
            unit[at] += pull * changes[row, at]
            found[2, at] += weight * changes[row, at] ** 2
        if not len(units) or row + 1 == rows or units[row + 1] != units[row]:
            alone = 1.0 if len(units) else own_weights[row] / weight
            for at in range(width):
                found[0, at] += unit[at]
                found[1, at] += alone * unit[at] ** 2
                unit[at] = 0
    return found


@summing_kernel
def weighted_products(left: Floats, right: Floats, weights: Floats) -> Floats:
    """`(left.T * weights) @ right`. BLAS would leave its idle threads spinning on our cores."""
    found = np.zeros((left.shape[1], right.shape[1]))
    for row in range(len(weights)):
        for first in range(left.shape[1]):
            factor = np.float64(weights[row]) * left[row, first]
            if factor:
                for second in range(right.shape[1]):
                    found[first, second] += factor * right[row, second]
    return found
