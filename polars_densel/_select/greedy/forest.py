"""Random trees on the chosen columns, and what each candidate adds inside their leaves."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.hashing import scrambled
from polars_densel._engine.threads import in_parallel, pieces
from polars_densel._select.greedy.halves import add_changes, sum_changes, weighted_products
from polars_densel._select.greedy.losses import Loss
from polars_densel._select.greedy.main_effects import DOUBT
from polars_densel._select.greedy.ranks import fill_ranks, ranks_of
from polars_densel._select.greedy.residuals import TINY
from polars_densel._select.greedy.scales import Scales
from polars_densel._select.greedy.table import Table
from polars_densel._select.greedy.trees import add_leaf_means, grow_tree

_ROWS_WORTH, _MOST_ROWS = 2**14, 2**15
"""Interactions that more rows would show are too weak for small leaves to see."""
_KEY_COLUMNS = 4
"""As many two-byte bins as fit in a key."""
_TREES = (4, 32)
_ROWS_IN_ALL_TREES = 30_000
"""The fewer the rows, the more trees it takes to average out their cuts."""
_LEAF_ROWS = (8, 64)
"""The trees run from fine to coarse, so that evidence is pooled at several scales."""
_LEAST_ODDS = 1 / 32
"""A chosen column that gained nothing is still cut on now and then."""
_LUCK = 0.7
"""In sds: candidates are cut between about their quartiles."""
_LONGEST_CORRECTION, _LONGEST_STEP = 1.5, 4
"""Shrunk means may be stretched so far; further only fits noise."""
_LEAST_LANES, _LANES = 16, 64
"""The candidates that are taken at once: from one vector of floats to a cache line of ranks."""
_BLOCK_VALUES = 2**21
_GOLDEN = (5**0.5 - 1) / 2
"""Its multiples spread evenly over 0 to 1, however many are taken."""


def some_rows(table: Table, columns: Sequence[int]) -> Ints:
    """All rows of a small table; of a large one, those with some of these columns' combinations.

    So neither the order of the rows nor any other column decides.
    """
    rows = len(table.codes)
    wanted = int(min(_ROWS_WORTH * table.counts.sum() / table.worth, _MOST_ROWS))
    if rows <= wanted:
        return np.arange(rows, dtype=np.uint32)
    keys = np.zeros(rows, np.uint64)
    for at in columns[:_KEY_COLUMNS]:
        keys <<= np.uint64(16)
        keys |= table.bins[at]
    keys = scrambled(keys)
    return np.flatnonzero(keys <= np.partition(keys, wanted)[wanted]).astype(np.uint32)


@dataclass(frozen=True)
class Forest:
    loss: Loss
    scales: Scales
    chosen: Ints
    rows: Ints
    codes: Ints
    numbers: Floats
    units: Ints
    """Each row's cluster, in rising order; empty if the rows are independent."""
    weights: Floats
    own_weights: Floats
    """What is left out with a row: itself, but not the others that it stands for."""
    trees: list[tuple[Ints, Ints]]

    @classmethod
    def of(
        cls,
        loss: Loss,
        scales: Scales,
        merits: dict[int, float],
        rows: Ints,
        buckets: Ints | None,
    ) -> Forest:
        """A chosen column is cut on with odds that grow with its merit."""
        table = loss.table
        units, alone = np.empty(0, np.intp), table.counts[rows]
        if buckets is not None:
            rows = rows[np.argsort(buckets[rows], kind="stable")]
            units, alone = buckets[rows], np.ones(len(rows))
        (codes, numbers), weights = loss.outcomes(rows), table.weights[rows].astype(np.float32)
        chosen, sizes = np.array(list(merits)), np.sqrt(list(merits.values()))
        odds = np.cumsum(np.maximum(sizes, _LEAST_ODDS * sizes.max() + TINY))
        count = int(np.clip(_ROWS_IN_ALL_TREES // table.counts[rows].sum(), *_TREES))
        leaves, ranks = np.geomspace(*_LEAF_ROWS, count), ranks_of(table.bins, scales, chosen, rows)

        def grow(number: int) -> tuple[Ints, Ints]:
            own, seed = ranks.copy(), count * len(chosen) + number
            fill_ranks(table.bins, scales, chosen, rows, seed, True, own)
            return grow_tree(own, odds / odds[-1], codes, weights, leaves[number], seed)

        trees = in_parallel(grow, range(count))
        own_weights = (weights / alone).astype(np.float32)
        return cls(loss, scales, chosen, rows, codes, numbers, units, weights, own_weights, trees)

    def corrected(self, fitted: Floats) -> tuple[Floats, float]:
        """These rows' fitted values plus their neighbours' residuals; and the share explained."""
        fitted = fitted.take(self.rows, axis=0)
        residuals = self.loss.errors(self.rows, fitted)

        def add(numbers: Sequence[int]) -> Floats:
            sums: Floats = np.zeros_like(residuals)
            rows = self.units, self.weights, self.own_weights
            for number in numbers:
                add_leaf_means(*self.trees[number], *rows, residuals, sums)
            return sums

        means = self._over_trees(add) / len(self.trees)
        agreement, length, loss = (
            float(np.einsum("i,i", np.einsum("ik,ik->i", first, second), self.weights)) + TINY
            for first, second in ((residuals, means), (means, means), (residuals, residuals))
        )
        step = float(np.clip(agreement / length, 0, _LONGEST_CORRECTION))
        explained = (2 * step * agreement - step**2 * length) / loss
        return self.loss.valid(fitted + step * means), explained

    def gains(self, candidates: Ints, misses: Floats) -> tuple[Floats, Floats]:
        """Each candidate's share of the misses, and its evidence in sds.

        What cutting the leaves finer on the chosen columns would do is not to its credit.
        """
        count, columns = len(self.chosen), np.append(self.chosen, candidates)
        width = int(np.clip(_BLOCK_VALUES // len(self.rows), _LEAST_LANES, _LANES))
        first_block = width * (count // width + 1)
        first = self._changes(columns[:first_block])
        loss = np.einsum("i,i,i", self.weights, misses, misses, dtype=float) + TINY
        finer, whitening = self._helpful(first[:, :count], misses)
        along = whitening @ weighted_products(finer, misses[:, None], self.weights)[:, 0]
        misses = misses - np.einsum("ik,k->i", finer, along @ whitening)

        def judge(block: Sequence[int]) -> Floats:
            changes = first if block is blocks[0] else self._changes(np.array(block))
            sums = sum_changes(changes, self.units, self.weights, self.own_weights, misses)
            sums[2] -= np.sum((whitening @ weighted_products(finer, changes, self.weights)) ** 2, 0)
            return sums[:, : len(block)]

        blocks = [columns[:first_block].tolist(), *pieces(columns[first_block:].tolist(), width)]
        agreement, variance, length = np.hstack(in_parallel(judge, blocks))[:, count:]
        agreement = np.maximum(agreement, 0)
        # Two neighbours vouch for each other, which doubles the variance of the sum.
        evidence = agreement / np.sqrt(2 * variance + TINY)
        step = np.minimum(agreement / np.maximum(length, 1e-12), _LONGEST_STEP / len(self.trees))
        gains = (2 * step * agreement - step**2 * length) / loss
        return gains * evidence**2 / (evidence**2 + DOUBT), evidence

    def _helpful(self, changes: Floats, misses: Floats) -> tuple[Floats, Floats]:
        """The changes that lessen the misses, and a matrix that makes them orthonormal."""
        helps = np.einsum("i,ik->k", self.weights * misses, changes) > 0
        changes = changes.compress(helps, axis=1)
        sizes, axes = np.linalg.eigh(weighted_products(changes, changes, self.weights))
        real = sizes > 1e-6 * sizes.max(initial=0)
        return changes, (axes[:, real] / np.sqrt(sizes[real])).T

    def _changes(self, columns: Ints) -> Floats:
        """By row and column, summed over the trees. Columns are repeated up to a whole vector."""
        table, scales = self.loss.table, self.scales
        bins, classes = table.bins, len(table.classes)
        columns = np.resize(columns, math.ceil(len(columns) / _LEAST_LANES) * _LEAST_LANES)
        shared = ranks_of(bins, scales, columns, self.rows)
        rows = self.units, self.weights, self.own_weights, self.codes, self.numbers

        def add(numbers: Sequence[int]) -> Floats:
            ranks = shared if scales.ordered[columns].all() else shared.copy()
            changes = np.zeros(ranks.shape, np.float32)
            for number in numbers:
                fill_ranks(bins, scales, columns, self.rows, number, True, ranks)
                luck = _LUCK * (2 * ((number + 1) * _GOLDEN % 1) - 1)
                add_changes(*self.trees[number], *rows, classes, ranks, luck, changes)
            return changes

        return self._over_trees(add)

    def _over_trees(self, add: Callable[[Sequence[int]], Floats]) -> Floats:
        """In two halves whatever the number of threads, so that the sums always round alike."""
        even, odd = in_parallel(add, [range(start, len(self.trees), 2) for start in (0, 1)])
        even += odd
        return even
