"""Totally random trees (Geurts and others, 2006), which make neighbours of similar rows.

A tree is the rows in order of their leaves, and the places where the leaves start. Rows of one
unit, such as a group, stay next to each other.
"""

import numpy as np

from polars_densel._arrays import Floats, Ints, Number
from polars_densel._engine.compiled import helper, kernel, summing_helper, summing_kernel
from polars_densel._engine.hash_kernels import scramble

PRIOR_ROWS = 1.0
"""A mean among neighbours is shrunk as if by so many rows more."""
_DEEPEST = 64


@kernel
def grow_tree(
    ranks: Ints, odds: Floats, codes: Ints, weights: Floats, leaf_weight: float, seed: int
) -> tuple[Ints, Ints]:
    """Cut each node near the mean of a column that is drawn with these running `odds`.

    `ranks` is by row and column. A draw depends on the node's path alone, and so not on the order
    of the rows. A node of one class is not cut.
    """
    rows, columns = ranks.shape
    order, spare = np.arange(rows).astype(np.uint32), np.empty(rows, np.uint32)
    starts, leaves = np.zeros(rows + 1, np.uintp), 0
    ends, paths, depth = np.zeros(_DEEPEST, np.uintp), np.zeros(_DEEPEST, np.uintp), 0
    ends[0], paths[0] = rows, scramble(np.uint64(seed))
    while depth >= 0:
        first, end, path = starts[leaves], ends[depth], paths[depth]
        middle = first
        if depth + 1 < _DEEPEST and _can_be_cut(order, first, end, codes, weights, leaf_weight):
            drawn, luck = 0, _uniform(scramble(path)) - 0.5
            while odds[drawn] < _uniform(path):
                drawn += 1
            for attempt in range(columns):  # a column may be constant here
                column = np.uintp((drawn + attempt) % columns)
                middle = _cut(order, first, end, ranks, column, luck, spare)
                if middle > first:
                    break
        if middle > first:
            paths[depth], paths[depth + 1] = scramble(path + np.uint64(1)), scramble(~path)
            depth += 1
            ends[depth] = middle
        else:
            leaves, depth = leaves + 1, depth - 1
            starts[leaves] = end
    return order, starts[: leaves + 1]


@helper
def _uniform(word: np.uint64) -> float:
    return np.float64(word >> np.uint64(11)) / 2**53


@helper
def _can_be_cut(
    order: Ints, first: Number, end: Number, codes: Ints, weights: Floats, leaf_weight: float
) -> bool:
    weight, mixed = 0.0, False
    for at in range(first, end):
        weight += weights[order[at]]
        mixed |= codes[order[at]] != codes[order[first]]
        if mixed and weight > leaf_weight:
            return True
    return False


@helper
def _cut(
    order: Ints, first: Number, end: Number, ranks: Ints, column: Number, luck: float, spare: Ints
) -> Number:
    """Move the low rows to the front, keeping their order, and tell where the others start."""
    total, least, greatest = 0, 255, 0
    for at in range(first, end):
        rank = int(ranks[order[at], column])
        total, least, greatest = total + rank, min(least, rank), max(greatest, rank)
    if least == greatest:
        return first
    mean = total / (end - first)
    cut = int(mean + luck * (mean - least if luck < 0 else greatest - mean))
    below, above = first, np.uintp(0)
    for at in range(first, end):  # writing to both sides spares a branch that cannot be foreseen
        row = order[at]
        order[below] = spare[above] = row
        is_low = ranks[row, column] <= cut
        below, above = below + np.uintp(is_low), above + np.uintp(not is_low)
    for at in range(above):
        order[below + at] = spare[at]
    return below


@helper
def end_of_unit(order: Ints, first: Number, end: Number, units: Ints) -> Number:
    """Without `units`, each row is its own."""
    at = first + np.uintp(1)
    while len(units) and at < end and units[order[at]] == units[order[first]]:
        at += np.uintp(1)
    return at


@summing_kernel
def add_leaf_means(
    order: Ints,
    starts: Ints,
    units: Ints,
    weights: Floats,
    own_weights: Floats,
    values: Floats,
    means: Floats,
) -> None:
    """Add, by row and channel, the mean of the values over the other units of the row's leaf."""
    channels = range(np.uintp(values.shape[1]))
    totals, own_totals = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    for leaf in range(len(starts) - 1):
        first, end = starts[leaf], starts[leaf + 1]
        weight = PRIOR_ROWS + _sum_rows(order, first, end, weights, values, totals)
        if not len(units):  # the same as below, but twice as fast
            for row in order[first:end]:
                own = own_weights[row]
                inverse = 1 / (weight - own)
                for channel in channels:
                    means[row, channel] += (totals[channel] - own * values[row, channel]) * inverse
            continue
        while first < end:
            last = end_of_unit(order, first, end, units)
            inverse = 1 / (weight - _sum_rows(order, first, last, own_weights, values, own_totals))
            for at in range(first, last):
                for channel in channels:
                    means[order[at], channel] += (totals[channel] - own_totals[channel]) * inverse
            first = last


@summing_helper
def _sum_rows(
    order: Ints, first: Number, end: Number, weights: Floats, values: Floats, totals: Floats
) -> float:
    """Fill `totals` with the weighted sums, and return the weight."""
    weight = 0.0
    for at in range(first, end):
        row = order[at]
        weight += weights[row]
        for channel in range(len(totals)):
            before = totals[channel] if at > first else 0.0
            totals[channel] = before + weights[row] * values[row, channel]
    return weight
