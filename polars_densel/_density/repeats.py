"""Telling copies of rows, as a careless concat or oversampling leaves them, from coincidence.

A copy is no new evidence. Rows are taken for copies when equal rows are far commoner within a class
than between classes, and than the columns' own variety would make them.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.roles import Roles
from polars_densel._columns.sample import Sample, draw_sample, telling_columns
from polars_densel._columns.weights import read_weights
from polars_densel._engine.frames import column, only
from polars_densel._engine.hashing import row_hashes, value_hashes
from polars_densel._engine.source import Source

PROBE_ROWS = 2048
"""A sample that is enough to notice copies."""
_FAR_COMMONER = 4
_NATURAL_ROWS = 5
"""The commonest few rows are set aside: they are defaults, such as an account never used."""


class Rows(NamedTuple):
    hashes: Ints
    codes: Ints
    counts: Floats
    shared: Bools
    """Whether the row's equals in the other classes are among these too."""


def copies_by_class(sample: Sample, names: Sequence[str]) -> Floats:
    """How many times a typical row of each class is there; 1 unless the rows are copies."""
    drawn, roles = sample.by_value(), sample.sampling.roles
    counts = read_weights(only(sample.rows, roles.context)[drawn.picks], roles).counts
    hashes, ordered = drawn.keys.copy(), np.sort(drawn.keys)
    suspects = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
    if len(suspects):  # the keys come from a few columns only
        hashes[suspects] = row_hashes(only(sample.rows, names)[drawn.picks[suspects]], names)
    repeats = len(suspects) - len(np.unique(hashes[suspects]))
    if counts is None and repeats <= _NATURAL_ROWS:
        return np.ones(len(sample.classes))
    rows = Rows(
        hashes, drawn.codes, np.ones(len(hashes)) if counts is None else counts, drawn.shared
    )
    by_column = (value_hashes(column(sample.rows, name).gather(drawn.picks)) for name in names)
    return copies_among(rows, by_column, sample.classes.counts)


def are_copied(source: Source, names: Sequence[str], roles: Roles) -> bool:
    """Whether rows are copies in these columns. It takes a pass."""
    keys = telling_columns(source.schema, names)
    sample = draw_sample(source, names, roles, PROBE_ROWS, key_columns=keys)
    return bool(names) and bool(copies_by_class(sample, names).max() > 1)


def copies_among(rows: Rows, by_column: Iterable[Ints], sizes: Floats) -> Floats:
    """The same from some rows of classes of these `sizes`, and the hashes of their columns."""
    hashes, codes, counts, shared = rows
    in_class, anywhere = _alike(hashes + codes.astype(np.uint64), counts), _alike(hashes, counts)
    _, first = np.unique(hashes, return_index=True)
    if len(first) <= _NATURAL_ROWS:
        return np.ones(len(sizes))
    usual = anywhere <= np.sort(anywhere[first])[-_NATURAL_ROWS - 1]
    drawn = np.maximum(np.bincount(codes, counts, len(sizes)), 1)
    # The chance that two rows are equal: if they are of one class, and if they are of two.
    same_class = np.sum(counts * (in_class - 1) * usual * (sizes / drawn)[codes])
    within = same_class / np.sum(sizes * (sizes - 1)).clip(1)
    reach = counts[shared].sum() / sizes.sum()
    other_class = np.sum((counts * (anywhere - in_class) * usual)[shared]) / max(reach, 1e-300)
    between = other_class / (sizes.sum() ** 2 - np.sum(sizes**2))
    bar = within / _FAR_COMMONER
    if between >= bar or not _too_varied(rows, by_column, bar):
        return np.ones(len(sizes))
    capped = np.minimum(in_class, _FAR_COMMONER * in_class[usual].max())
    copies: Floats = np.maximum(np.bincount(codes, counts * capped, len(sizes)) / drawn, 1)
    return copies


def _alike(hashes: Ints, counts: Floats) -> Floats:
    """For each row, how many rows have its hash."""
    inverse = np.unique(hashes, return_inverse=True)[1]
    return np.bincount(inverse, counts)[inverse]


def _too_varied(rows: Rows, by_column: Iterable[Ints], bar: float) -> bool:
    """Whether unrelated columns would make two rows of a class equal less often than this."""
    sizes = np.bincount(rows.codes, rows.counts)
    pairs, chance = np.sum(sizes * (sizes - 1)), 1.0
    for hashes in by_column:
        alike = _alike(hashes + rows.codes.astype(np.uint64), rows.counts)
        chance *= np.sum(rows.counts * (alike - 1)) / pairs
        if chance < bar:
            return True
    return False
