"""Where the chosen columns still confuse the classes, and what a further column does there.

A randomised tree on the chosen columns cuts the rows into leaves. Inside a leaf, a candidate's
bins give each row the share of its own class among the *other* rows of its bin. Leaving the row
out is what makes a column of noise worth nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._math.joint_table import SLOTS, Table

_PRIOR = 0.7
"""A bin's shares are drawn towards its leaf's by this many rows."""
_ROWS_TO_SPLIT = (9, 30)
_BINS = (3, 8)
"""Each tree takes its own value from these two ranges, so that no one scale decides."""
_CANDIDATE_SPLITS = 3


def _grow(table: Table, chosen: list[int], least: int, random: np.random.Generator) -> Ints:
    """Each row's leaf, numbered from 0."""
    from sklearn.tree import ExtraTreeClassifier

    if not chosen:
        return np.zeros(len(table.classes), np.intp)
    x = table.ranks[chosen]
    for row in np.flatnonzero(table.unordered[chosen]):
        x[row] = random.random(SLOTS, np.float32)[table.slots[:, chosen[row]]]
    tree = ExtraTreeClassifier(
        min_samples_split=least,
        min_samples_leaf=2,
        max_features=min(_CANDIDATE_SPLITS, len(chosen)),
        random_state=random.integers(2**31),
    )
    tree.fit(x.T, table.classes, table.weights, check_input=False)
    nodes = tree.apply(x.T, check_input=False)
    leaves: Ints = (np.cumsum(tree.tree_.children_left < 0) - 1)[nodes]
    return leaves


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
        least = _along(_ROWS_TO_SPLIT, size)
        if seed[1] % 4 == 1:  # leaves in which rows of even the rarest class meet
            least = max(least, int(6 * len(y) / np.bincount(y).min()))
        leaves = _grow(table, chosen, least, random)
        masses = np.bincount(leaves * k + y, w, (leaves.max() + 1) * k).reshape(-1, k)
        own = (masses[leaves, y] - w + _PRIOR / k) / (masses.sum(1)[leaves] - w + _PRIOR)
        mixed = np.flatnonzero((np.count_nonzero(masses, axis=1) > 1)[leaves])
        mixed = mixed[np.argsort(leaves[mixed].astype(np.uint16), kind="stable")]
        bins = _along(_BINS, fineness) * (1 if chosen else 2)
        return cls(table, leaves, bins, random.random(), masses, own, mixed)

    def changes(self, columns: Ints, slots: Ints) -> Floats:
        """By mixed row and column: how the column changes the share of the row's own class.

        `slots` is by row and column, and counts on from one column to the next.
        """
        rows, table = self.mixed, self.table
        if not len(rows):
            return np.zeros((0, len(columns)), np.float32)
        leaf, y, w = self.leaves[rows], table.classes[rows], table.weights[rows].astype(np.float32)
        # Rows alike in leaf, class and weight get the same answer in the same bin.
        new_kind = _starts(leaf, y, w)
        kinds = np.flatnonzero(new_kind)
        bins = table.bins(columns, self.bins, self.shift)
        width = bins.max() + 1
        cells = bins.take(slots[rows])
        cells += ((np.cumsum(new_kind) - 1) * width)[:, None]
        weight, before = w[kinds, None], self.own[rows[kinds], None].astype(np.float32)
        mass = np.bincount(cells.ravel(), minlength=len(kinds) * width).astype(np.float32)
        mass = mass.reshape(-1, width)
        mass *= weight
        total = _pooled(mass, _starts(leaf[kinds]))
        own = _pooled(mass, _starts(leaf[kinds], y[kinds]))
        own += _PRIOR * before - weight
        total += _PRIOR - weight
        own /= np.maximum(total, _PRIOR, out=total)
        own -= before
        found: Floats = own.take(cells)
        return found

    def shares(self, column: int | None = None) -> Floats:
        """By row and class: the shares among the other rows of the leaf, or of its bin in it."""
        table, k = self.table, self.table.class_count
        before = _left_out(self.masses[self.leaves], table, _PRIOR / k)
        if column is None:
            return before
        bins = table.bins(np.array([column]), self.bins, self.shift)[0]
        cells = self.leaves * (bins.max() + 1) + bins[table.slots[:, column]]
        masses = np.bincount(cells * k + table.classes, table.weights, (cells.max() + 1) * k)
        return _left_out(masses.reshape(-1, k)[cells], table, _PRIOR * before)


def _left_out(masses: Floats, table: Table, prior: Floats | float) -> Floats:
    masses[np.arange(len(masses)), table.classes] -= table.weights
    masses += prior
    shares: Floats = masses / np.einsum("ij->i", masses)[:, None]
    return shares


def _pooled(mass: Floats, starts: Ints) -> Floats:
    """Each row replaced by the sum over its run of rows."""
    if starts.all():
        return mass
    from scipy.sparse import csr_array

    ends = np.append(np.flatnonzero(starts), len(starts))
    runs = csr_array((np.ones(len(starts), mass.dtype), np.arange(len(starts)), ends))
    pooled: Floats = (runs @ mass)[np.cumsum(starts) - 1]
    return pooled
