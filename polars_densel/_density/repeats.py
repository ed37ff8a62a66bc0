"""Telling copies of rows, as a careless concat or oversampling leaves them, from coincidence.

A copy is no new evidence. Rows are taken for copies when equal rows are far commoner within a class
than between classes, and than the columns' own variety would make them.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.sample import Sample
from polars_densel._columns.weights import read_weights
from polars_densel._engine.frames import only
from polars_densel._engine.hashing import row_hashes

_FAR_COMMONER = 4
_NATURAL_ROWS = 5
"""The commonest few rows are set aside: they are defaults, such as an account never used."""


def copies_by_class(sample: Sample, names: Sequence[str]) -> Floats:
    """How many times a typical row of each class is there; 1 unless the rows are copies."""
    drawn, classes, roles = sample.by_value(), sample.classes, sample.sampling.roles
    none, keys = np.ones(len(classes)), np.sort(drawn.keys)
    if roles.counts is None and np.count_nonzero(keys[1:] == keys[:-1]) <= _NATURAL_ROWS:
        return none
    rows = only(sample.rows, list(dict.fromkeys([*names, *roles.context])))[drawn.picks]
    counts = read_weights(rows, roles).counts
    counts = np.ones(rows.height) if counts is None else counts
    sizes = classes.counts
    found = copies_among(rows, names, drawn.codes, counts, sizes, drawn.shared)
    return none if found is None else found


def copies_among(
    rows: pl.DataFrame,
    names: Sequence[str],
    codes: Ints,
    counts: Floats,
    sizes: Floats,
    shared: Bools,
) -> Floats | None:
    """The same from some rows of classes of these `sizes`, or None if none are copies."""
    hashes = row_hashes(rows, names)
    in_class, anywhere = _alike(hashes + codes.astype(np.uint64), counts), _alike(hashes, counts)
    _, first = np.unique(hashes, return_index=True)
    if len(first) <= _NATURAL_ROWS:
        return None
    usual = anywhere <= np.sort(anywhere[first])[-_NATURAL_ROWS - 1]
    drawn = np.maximum(np.bincount(codes, counts, len(sizes)), 1)
    # The chance that two rows are equal: if they are of one class, and if they are of two.
    same_class = np.sum(counts * (in_class - 1) * usual * (sizes / drawn)[codes])
    within = same_class / np.sum(sizes * (sizes - 1)).clip(1)
    reach = counts[shared].sum() / sizes.sum()
    other_class = np.sum((counts * (anywhere - in_class) * usual)[shared]) / max(reach, 1e-300)
    between = other_class / (sizes.sum() ** 2 - np.sum(sizes**2))
    if within <= _FAR_COMMONER * between:
        return None
    if not _too_varied(rows, names, codes, counts, within / _FAR_COMMONER):
        return None
    capped = np.minimum(in_class, in_class[usual].max())
    copies: Floats = np.maximum(np.bincount(codes, counts * capped, len(sizes)) / drawn, 1)
    return copies


def _alike(hashes: Ints, counts: Floats) -> Floats:
    """For each row, how many rows have its hash."""
    inverse = np.unique(hashes, return_inverse=True)[1]
    return np.bincount(inverse, counts)[inverse]


def _too_varied(
    rows: pl.DataFrame, names: Sequence[str], codes: Ints, counts: Floats, bar: float
) -> bool:
    """Whether unrelated columns would make two rows of a class equal less often than this."""
    sizes = np.bincount(codes, counts)
    pairs, chance = np.sum(sizes * (sizes - 1)), 1.0
    for name in names:
        alike = _alike(row_hashes(rows, [name]) + codes.astype(np.uint64), counts)
        chance *= np.sum(counts * (alike - 1)) / pairs
        if chance < bar:
            return True
    return False
