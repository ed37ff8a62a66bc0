"""Choosing columns one after another, each for what it adds to those before it.

The loss is the class-balanced mean of (1 - share of the row's own class)^1.5, with the shares
averaged over several trees as a forest would average them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._select.greedy.joint_evidence import clear_gain, clear_trend, strongest_product
from polars_densel._select.greedy.joint_leaves import Leaves
from polars_densel._select.greedy.joint_table import SLOTS, Table

_TREES = (8, 48)
_ROWS_IN_ALL_TREES = 30_000
"""A small table can afford more trees, and needs them."""
_SCREENING_TREES = 3
_FINALISTS = 12
_CLEARLY = 1.3
_BLOCK_VALUES = 2**18
_MOST_PAIRED = 2000


class Choice(NamedTuple):
    column: int
    gain: float
    """How much the loss falls."""
    pair: tuple[int, int]
    above_chance: bool
    partner: int | None = None
    """The column without which this one would not have been chosen."""


@dataclass(frozen=True)
class _Forest:
    table: Table
    trees: list[Leaves]

    @property
    def quick(self) -> _Forest:
        """A few trees, which are enough to rule most candidates out."""
        return replace(self, trees=self.trees[: max(_SCREENING_TREES, len(self.trees) // 4)])

    def row_gains(self, columns: Ints) -> Floats:
        """By row and column: how much the row's loss falls."""
        slots = self.table.slots.take(columns, axis=1) + np.arange(len(columns)) * SLOTS
        change = np.zeros(slots.shape, np.float32)
        for tree in self.trees:
            tree.add_changes(columns, slots, change)
        change /= len(self.trees)
        miss = 1 - np.array([tree.own for tree in self.trees], np.float32).mean(0)[:, None]
        gains: Floats = _loss(miss) - _loss(miss - change)
        return gains

    def shares(self, column: int | None = None) -> Floats:
        """By row and class: the shares among the row's neighbours, before or after a column."""
        trees = self.trees[:_SCREENING_TREES]
        shares: Floats = np.mean([tree.shares(column) for tree in trees], axis=0)
        return shares


def _loss(miss: Floats) -> Floats:
    loss: Floats = miss * np.sqrt(np.abs(miss))
    return loss


class _Stage:
    """What is still confused once some columns are chosen."""

    def __init__(self, table: Table, stakes: Floats, chosen: list[int]) -> None:
        self._table, self._stakes, self._chosen = table, stakes, chosen
        count = int(np.clip(_ROWS_IN_ALL_TREES // len(table.classes), *_TREES))
        trees = [Leaves.grow(table, chosen, (len(chosen), number)) for number in range(count)]
        self._forest = _Forest(table, trees)
        self._shares = self._forest.shares()
        # A row counts by the stakes of the classes that it is taken for.
        rivals = self._shares + 1e-9
        rivals[np.arange(len(rivals)), table.classes] = 0
        stake = np.einsum("ij,ij->i", rivals, stakes[table.classes]) / np.einsum("ij->i", rivals)
        self._weights = (table.weights * stake / np.sum(table.weights * stake)).astype(np.float32)

    def best(self, candidates: Ints, comparisons: int) -> Choice:
        finalists, typical = self._screen(candidates)
        columns = np.array([*finalists, typical, *self._chosen], np.intp)
        by_row = self._forest.row_gains(columns) * self._weights[:, None]
        new, usual, old = np.split(by_row.sum(0, dtype=float), [len(finalists), len(finalists) + 1])
        at = int(self._merits(finalists, new, old, usual.item()).argmax())
        column, net = int(finalists[at]), by_row[:, at]
        # What a chosen column would gain if it were used again does not count.
        gain = float(max(new[at] - max(old.sum(), 0) / max(len(old), 1), 0))
        if old.max(initial=0) > 0:
            net = net - by_row[:, len(finalists) + 1 + old.argmax()]
        real = gain > 0 and (
            clear_gain(net, comparisons)
            or clear_trend(self._table, column, self._chosen, comparisons)
        )
        return Choice(column, gain, self._pair_helped(column), real)

    def _screen(self, candidates: Ints) -> tuple[Ints, int]:
        """The most promising candidates, and a middling one."""
        columns = np.array([*candidates, *self._chosen], np.intp)
        blocks = np.array_split(columns, -(-len(columns) * len(self._weights) // _BLOCK_VALUES))
        gains = [np.einsum("i,ij", self._weights, self._forest.quick.row_gains(b)) for b in blocks]
        new, old = np.split(np.concatenate(gains), [len(candidates)])
        typical = np.argsort(new, kind="stable")[(len(new) - 1) // 2]
        order = np.argsort(-self._merits(candidates, new, old, new[typical]), kind="stable")
        return candidates[order[:_FINALISTS]], int(candidates[typical])

    def _merits(self, columns: Ints, gains: Floats, chosen_gains: Floats, usual: float) -> Floats:
        """Gains, less what they owe to resembling a chosen column.

        Even a chosen column gains when used again, by cutting the leaves finer, and so would any
        noisy copy of it. A lookalike that clearly beats it has something of its own.
        """
        if not self._chosen:
            return gains
        likeness = np.array([self._table.likeness(old)[columns] for old in self._chosen])
        excess = chosen_gains[:, None] - usual
        owed = np.where(gains - usual < _CLEARLY * excess, likeness**2 * excess, 0)
        merits: Floats = gains - owed.max(0, initial=0)
        return merits

    def _pair_helped(self, column: int) -> tuple[int, int]:
        table = self._table
        by_row = (self._shares - self._forest.shares(column)) * table.weights[:, None]
        relief = np.add.reduceat(by_row, np.searchsorted(table.classes, range(table.class_count)))
        first, second = np.triu_indices(table.class_count, 1)
        pair = ((relief + relief.T) * self._stakes)[first, second].argmax()
        return int(first[pair]), int(second[pair])

    def likeliest_pair(self, candidates: Ints) -> tuple[int, int, float]:
        columns, table = candidates[:_MOST_PAIRED], self._table
        residuals = (np.arange(table.class_count) == table.classes[:, None]) - self._shares
        first, second, gain = strongest_product(table.ranks[columns], residuals, self._weights)
        return int(columns[first]), int(columns[second]), gain


def search(table: Table, stakes: Floats, start: Sequence[int], most: int) -> Iterator[Choice]:
    """Up to `most` columns to add to `start`. Constants and copies of a chosen column never come.

    `stakes[a, b]` says how much the confusion of classes a and b counts.
    """
    # Freeing one large block makes malloc keep smaller ones for reuse, which saves a third of the
    # time in page faults. The block is never touched.
    np.empty(2**20)
    chosen, is_open = list(start), np.count_nonzero(table.used, axis=1) > 1
    for column in start:
        is_open &= ~table.same_as(column)
    stage_after = partial(_Stage, table, stakes)
    pairs_remain = True
    while (room := len(start) + most - len(chosen)) > 0 and is_open.any():
        stage, candidates = stage_after(chosen.copy()), np.flatnonzero(is_open)
        found = [best := stage.best(candidates, len(candidates))]
        # Two columns may say little alone but much together, as in an exclusive or. They are
        # looked for at the start, and again when single columns have no more to give.
        if room > 1 and pairs_remain and not (best.above_chance and chosen):
            first, second, promise = stage.likeliest_pair(candidates)
            if promise > 2 * best.gain and not table.same_as(first)[second]:
                last = stage_after([*chosen, first]).best(np.array([second]), len(candidates))
                if last.above_chance and last.gain > 2 * best.gain:
                    lead = stage.best(np.array([first]), 1)._replace(above_chance=True)
                    found = [lead._replace(partner=second), last._replace(partner=first)]
            pairs_remain = found[0].above_chance
        for choice in found:
            yield choice
            chosen.append(choice.column)
            is_open &= ~table.same_as(choice.column)
