"""A sample of rows in the form that the joint selection works on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Bools, Floats, Ints

SHARE = 0.1

SLOTS = 64
"""A column's values are known to the nearest of this many slots. The last holds the missing."""


class Column(NamedTuple):
    ranks: Floats
    """From 0 to 1, with the classes weighted equally; missing comes last."""
    slots: Ints
    alone: Bools
    """The slots that are never pooled with a neighbour: categories, point masses, missing."""
    unordered: bool
    distinct: int


def ranked(values: Floats, weights: Floats, *, unordered: bool) -> Column:
    """`weights` sum to 1. The values of an unordered column are codes."""
    distinct, inverse = np.unique(values, return_inverse=True)
    mass = np.bincount(inverse, weights)
    ranks = np.cumsum(mass) - mass / 2
    alone = np.full(SLOTS, unordered)
    if unordered:
        # Levels that are met once, or are past the limit, share a slot.
        commonness = np.argsort(np.argsort(-mass, kind="stable"))
        slots = np.where(np.bincount(inverse) > 1, np.minimum(commonness, SLOTS - 2), SLOTS - 2)
        ranks = (slots + 0.5) / (slots.max() + 1)
    else:
        slots = (ranks * (SLOTS - 1)).astype(np.intp)
        alone[slots[mass >= SHARE]] = True
    slots[np.isnan(distinct)] = SLOTS - 1
    alone[-1] = True
    by_row = (ranks.astype(np.float32)[inverse], slots.astype(np.uint8)[inverse])
    return Column(*by_row, alone, unordered, len(distinct))


@dataclass(frozen=True)
class Table:
    ranks: Floats
    """By column and row."""
    slots: Ints
    """By row and column."""
    alone: Bools
    used: Bools
    """By column and slot: whether any row is there."""
    unordered: Bools
    classes: Ints
    """The rows are in order of class, and then of weight."""
    weights: Floats
    """They average 1, and each class has the same total."""
    _likenesses: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: list[Column], classes: Ints, weights: Floats) -> Table:
        used = np.zeros((len(columns), SLOTS), bool)
        for occupied, column in zip(used, columns, strict=True):
            occupied[column.slots] = True
        return cls(
            np.array([column.ranks for column in columns]),
            np.array([column.slots for column in columns]).T.copy(),
            np.array([column.alone for column in columns]),
            used,
            np.array([column.unordered for column in columns]),
            classes,
            weights * (len(weights) / weights.sum()),
        )

    @property
    def class_count(self) -> int:
        return int(self.classes.max()) + 1

    def bins(self, columns: Ints, count: int, shift: float) -> Ints:
        """By column and slot: a bin number that no other of these columns uses."""
        coarse = (np.arange(SLOTS) * count / (SLOTS - 1) + shift).astype(np.int16)
        key = np.where(self.alone[columns], count + 1 + np.arange(SLOTS), coarse)
        key += np.arange(len(columns))[:, None] * (count + 1 + SLOTS)
        taken = np.zeros(key.max() + 1, bool)
        taken[key[self.used[columns]]] = True
        numbers: Ints = np.maximum(np.cumsum(taken) - 1, 0)[key]
        return numbers

    def likeness(self, column: int) -> Floats:
        """Each column's squared rank correlation with this one."""
        if column not in self._likenesses:
            x, n = self.ranks, self.ranks.shape[1]
            own = x[column] - x[column].mean()
            variation = np.einsum("ij,ij->i", x, x) - np.einsum("ij->i", x) ** 2 / n
            scale = np.maximum(variation * np.sum(own * own), 1e-6)
            self._likenesses[column] = np.minimum(np.einsum("ij,j->i", x, own) ** 2 / scale, 1)
        return self._likenesses[column]

    def same_as(self, column: int) -> Bools:
        """The columns that put the rows in the same order as this one, or in the reverse."""
        own, probe = self.ranks[column], self.ranks[:, :32]
        same = np.zeros(len(probe), bool)
        for image in (own, 1 - own):
            near = np.flatnonzero(abs(probe - image[:32]).max(1) < 1e-5)
            same[near] |= abs(self.ranks[near] - image).max(1) < 1e-5
        return same
