"""Where the chosen columns still confuse the classes, and what a further column does there.

A random tree on the chosen columns cuts the rows into leaves. Inside a leaf, a candidate's
bins give each row the share of its own class among the *other* rows of its bin. Leaving the row
out is what makes a column of noise worth nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._select.greedy.joint_table import SLOTS, Table
from polars_densel._select.greedy.random_cuts import leaves_of

_PRIOR = 0.7
"""A bin's shares are drawn towards its leaf's by this many rows."""
_LEAF_ROWS = (6, 20)
_BINS = (3, 8)
"""Each tree takes its own value from these two ranges, so that no one scale decides."""


def _grow(table: Table, chosen: list[int], most: int, random: np.random.Generator) -> Ints:
    ranks = table.ranks[chosen]
    for row in np.flatnonzero(table.unordered[chosen]):  # any order of the levels is as good
        ranks[row] = random.random(SLOTS, np.float32)[table.slots[:, chosen[row]]]
    return leaves_of(ranks, most, random)


def _along(ends: tuple[int, int], share: float) -> int:
    return round(float(ends[0] * (ends[1] / ends[0]) ** share))


def _starts(*keys: Ints) -> Ints:
    """Where runs begin in which none of the keys changes."""
    changes = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.append(True, changes)


@dataclass(frozen=True)
class Leaves:
    """One tree, with its own way of binning the candidates."""

    table: Table
    leaves: Ints
    bins: int
    shift: float
    masses: Floats
    """By leaf and class."""
    own: Floats
    """For each row, the share of its class among the other rows of its leaf."""
    mixed: Ints
    """The rows whose leaf holds several classes, by leaf. No column can help the others."""

    @classmethod
    def grow(cls, table: Table, chosen: list[int], seed: tuple[int, int]) -> Leaves:
        random, y, w, k = (
            np.random.default_rng(seed),
            table.classes,
            table.weights,
            table.class_count,
        )
        size, fineness = (seed[1] * np.array([0.618, 0.414]) + 0.5) % 1  # evenly scattered
        # Along one or two columns, a small leaf is narrower than any real structure.
        most = int(_along(_LEAF_ROWS, size) * (1 + 2 / max(len(chosen), 1) ** 2))
        if seed[1] % 4 == 1:  # leaves in which rows of even the rarest class meet
            most = max(most, int(4 * len(y) / np.bincount(y).min()))
        leaves = _grow(table, chosen, most, random)
        masses = np.bincount(leaves * k + y, w, (leaves.max() + 1) * k).reshape(-1, k)
        own = (masses[leaves, y] - w + _PRIOR / k) / (masses.sum(1)[leaves] - w + _PRIOR)
        mixed = np.flatnonzero((np.count_nonzero(masses, axis=1) > 1)[leaves])
        mixed = mixed[np.argsort(leaves[mixed].astype(np.uint16), kind="stable")]
        bins = _along(_BINS, fineness) * (1 if chosen else 5)
        return cls(table, leaves, bins, random.random(), masses, own, mixed)

    def add_changes(self, columns: Ints, slots: Ints, changes: Floats) -> None:
        """Add, by row and column, how the column changes the share of the row's own class.

        `slots` is by row and column, and counts on from one column to the next.
        """
        rows, table = self.mixed, self.table
        if not len(rows):
            return
        leaf, y, w = self.leaves[rows], table.classes[rows], table.weights[rows].astype(np.float32)
        # Rows alike in leaf, class and weight get the same answer in the same bin.
        new_kind = _starts(leaf, y, w)
        kinds = np.flatnonzero(new_kind)
        bins = table.bins(columns, self.bins, self.shift)
        width = bins.max() + 1
        cells = bins.take(slots.take(rows, axis=0), mode="clip")
        cells += ((np.cumsum(new_kind) - 1) * width)[:, None]
        weight, before = w[kinds, None], self.own[rows[kinds], None].astype(np.float32)
        mass = np.zeros((len(kinds), width), np.float32)
        np.add.at(mass.reshape(-1), cells.reshape(-1), np.float32(1))
        mass *= weight
        total = _pooled(mass, _starts(leaf[kinds]))
        own = _pooled(mass, _starts(leaf[kinds], y[kinds]))
        own += _PRIOR * before - weight
        total += _PRIOR - weight
        own /= np.maximum(total, _PRIOR, out=total)
        own -= before
        changes[rows] = changes.take(rows, axis=0) + own.take(cells, mode="clip")

    def shares(self, column: int | None = None) -> Floats:
        """By row and class: the shares among the other rows of the leaf, or of its bin in it."""
        table, k = self.table, self.table.class_count
        before = _left_out(self.masses.take(self.leaves, axis=0), table, _PRIOR / k)
        if column is None:
            return before
        bins = table.bins(np.array([column]), self.bins, self.shift)[0]
        cells = self.leaves * (bins.max() + 1) + bins[table.slots[:, column]]
        masses = np.bincount(cells * k + table.classes, table.weights, (cells.max() + 1) * k)
        return _left_out(masses.reshape(-1, k).take(cells, axis=0), table, _PRIOR * before)


def _left_out(masses: Floats, table: Table, prior: Floats | float) -> Floats:
    masses.reshape(-1)[np.arange(len(masses)) * masses.shape[1] + table.classes] -= table.weights
    masses += prior
    shares: Floats = masses / np.einsum("ij->i", masses)[:, None]
    return shares


def _pooled(mass: Floats, starts: Ints) -> Floats:
    """Each row replaced by the sum over its run of rows."""
    if starts.all():
        return mass
    from scipy.sparse import csr_array

    ends = np.append(np.flatnonzero(starts), len(starts))
    runs = csr_array(
        (np.ones(len(starts), mass.dtype), np.arange(len(starts)), ends),
        (len(ends) - 1, len(starts)),
    )
    pooled: Floats = (runs @ mass).take(np.cumsum(starts) - 1, axis=0)
    return pooled
