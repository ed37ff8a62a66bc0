"""A bounded sample of rows from the whole source, with equally many from each large class.

Each row gets a random key and the rows with the smallest keys are kept, so samples merge. A key
made from the row's values gives the same sample whatever the order or the batching, but equal rows
share it. A second key, made from the row's number, serves data in which very many rows are equal.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.levels import encode
from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import read_weights
from polars_densel._engine.frames import Schema, column
from polars_densel._engine.hash_kernels import keys_below, position_keys
from polars_densel._engine.hashing import row_hashes
from polars_densel._engine.source import Batch, Source

_BY_VALUE, _BY_NUMBER = 0, 1
_FLOATS = {pl.Float64, pl.Float32}
_NO_CUTOFF = np.iinfo(np.uint64).max
_SAMPLE_VALUES = 2**23
"""64 MB of floats. A very wide table's sample has fewer rows, down to the next limit."""
_KEY_COLUMNS = 3
"""Hashing every column to draw a sample would take a third as long as counting them."""
_SPARE_SDS = 8
"""A class's keys under its bound then all but never fall short of its quota."""
_LEAST_ROWS = 2048
_LEAST_CLASS_ROWS = 64
_TOLERATED_COPIES = 8
"""A sample by value takes all of a row's copies or none, which distorts it beyond so many."""


class Sampling(NamedTuple):
    """What to sample. Without a target, all rows are one class."""

    roles: Roles
    key_columns: Sequence[str]
    rows: int
    seed: int

    def quota(self, sizes: Floats) -> int:
        """The most rows that a class gives: what the smaller classes leave, shared equally.

        It can only fall as more rows are read, so no row is dropped too early.
        """
        ordered = np.sort(sizes)
        left = self.rows - (np.cumsum(ordered) - ordered)
        shares = left // np.arange(len(sizes), 0, -1)
        binding = shares[shares < ordered]
        return int(max(binding[0] if len(binding) else self.rows, _LEAST_CLASS_ROWS))


@dataclass(frozen=True)
class Sample:
    sampling: Sampling
    classes: Classes
    rows: pl.DataFrame
    picks: Ints
    """Positions in `rows`, which starts as the batch itself."""
    codes: Ints
    keys: Ints
    """By kind of key and pick."""
    cutoffs: Ints
    """By kind of key and class: every row with a smaller key is among the picks."""

    @classmethod
    def of(cls, batch: Batch, sampling: Sampling) -> Sample:
        rows, target = batch.rows, sampling.roles.target
        labels = (
            pl.zeros(rows.height, pl.UInt8, eager=True) if target is None else column(rows, target)
        )
        classes, codes = Classes.of(target or "", labels, read_weights(rows, sampling.roles))
        hashes = row_hashes(rows, sampling.key_columns, sampling.seed)
        # Keys are uniform, so only those under a bound can be among a class's smallest.
        quota = sampling.quota(classes.rows)
        shares = (quota + _SPARE_SDS * np.sqrt(quota)) / classes.rows
        bounds = np.array([min(int(share * 2**64), _NO_CUTOFF) for share in shares], np.uint64)
        picks = keys_below(hashes, batch.start, codes, np.append(bounds, np.uint64(0)))
        keys = np.array([hashes[picks], position_keys(picks + batch.start)])
        return cls(sampling, classes, rows, picks, codes[picks], keys, np.array([bounds, bounds]))

    def merge(self, later: Sample) -> Sample:
        classes = self.classes.merge(later.classes)
        mine, theirs = (encode(part.classes.labels, classes.labels) for part in (self, later))
        cutoffs = np.full((2, len(classes)), _NO_CUTOFF)
        cutoffs[:, mine] = self.cutoffs
        cutoffs[:, theirs] = np.minimum(cutoffs[:, theirs], later.cutoffs)
        codes = theirs[later.codes]
        new = (later.keys < cutoffs[:, codes]).any(0)
        both = Sample(
            self.sampling,
            classes,
            pl.concat([self.rows, later.rows[later.picks[new]]]),
            np.append(self.picks, self.rows.height + np.arange(np.count_nonzero(new))),
            np.append(mine[self.codes], codes[new]),
            np.hstack([self.keys, later.keys[:, new]]),
            cutoffs,
        )
        # Two keys keep up to twice the sample. Trimming copies it, so it waits for half again.
        wanted = np.minimum(classes.rows, self.sampling.quota(classes.rows)).sum()
        return both._compacted() if both.rows.height > 3 * wanted else both

    def __getstate__(self) -> dict[str, object]:
        """Only the sampled rows travel to another process."""
        return vars(self._compacted())

    def _compacted(self) -> Sample:
        kept = self.trimmed()
        return replace(kept, rows=self.rows[kept.picks], picks=np.arange(len(kept.picks)))

    def trimmed(self) -> Sample:
        """With no more than its quota of each class under each key, in order of class."""
        quota, cutoffs = self.sampling.quota(self.classes.rows), self.cutoffs.copy()
        by_class, kept = self._split(np.argsort(self.codes.astype(np.uint16), kind="stable")), []
        for code, own in enumerate(by_class):
            keys = self.keys.take(own, axis=1)
            if len(own) > quota:
                cutoffs[:, code] = np.minimum(cutoffs[:, code], np.partition(keys, quota)[:, quota])
            kept.append(own[np.logical_or(*(keys < cutoffs[:, [code]]))])
        at = np.concatenate([self.picks[:0], *kept])
        picks, codes, keys = self.picks[at], self.codes[at], self.keys.take(at, axis=1)
        return replace(self, picks=picks, codes=codes, keys=keys, cutoffs=cutoffs)

    def _split(self, by_class: Ints) -> list[Ints]:
        ends = np.cumsum(np.bincount(self.codes[by_class], minlength=len(self.classes)))
        return np.split(by_class, ends[:-1])[: len(self.classes)]

    def _drawn(self, kind: int) -> list[Ints]:
        return self._split(np.flatnonzero(self.keys[kind] < self.cutoffs[kind].take(self.codes)))

    def crowded(self) -> list[bool]:
        """Of a trimmed sample, for each class: whether too many rows are equal to draw by value."""
        found = []
        for by_value, by_number in zip(
            self._drawn(_BY_VALUE), self._drawn(_BY_NUMBER), strict=True
        ):
            seen, own = (np.sort(self.keys[_BY_VALUE, part]) for part in (by_number, by_value))
            heavy = (seen[_TOLERATED_COPIES:] == seen[:-_TOLERATED_COPIES]).any()
            distinct = np.count_nonzero(own[1:] != own[:-1]) + 1
            found.append(bool(heavy or not len(own) or distinct * _TOLERATED_COPIES < len(seen)))
        return found

    def by_class(self) -> list[Ints]:
        """Of a trimmed sample: the positions in `rows` of each class's rows."""
        choices = zip(self._drawn(_BY_VALUE), self._drawn(_BY_NUMBER), self.crowded(), strict=True)
        return [
            self.picks[by_number if crowded else by_value]
            for by_value, by_number, crowded in choices
        ]

    def by_value(self) -> RowsWithCopies:
        drawn = np.concatenate(self._drawn(_BY_VALUE))
        keys = self.keys[_BY_VALUE, drawn]
        shared = keys < self.cutoffs[_BY_VALUE].min()
        return RowsWithCopies(self.picks[drawn], self.codes[drawn], keys, shared)


class RowsWithCopies(NamedTuple):
    """A sample that has, with each row, every equal row of its class."""

    picks: Ints
    codes: Ints
    keys: Ints
    """Equal rows have equal keys."""
    shared: Bools
    """Whether it also has the equal rows of the other classes."""


def draw_sample(
    source: Source,
    names: Sequence[str],
    roles: Roles,
    rows: int,
    *,
    key_columns: Sequence[str] | None = None,
    seed: int = 0,
) -> Sample:
    """One pass that counts the classes and keeps about `rows` rows of these columns and the roles'.

    All of `names` decide which rows are drawn, unless `key_columns` names fewer.
    """
    rows = min(rows, max(_SAMPLE_VALUES // max(len(names), 1), _LEAST_ROWS))
    sampling = Sampling(roles, names if key_columns is None else key_columns, rows, seed)
    wanted = [*names, *roles.context_and_given]
    return source.reduce(wanted, lambda batch: Sample.of(batch, sampling)).trimmed()


def telling_columns(schema: Schema, names: Sequence[str], count: int = _KEY_COLUMNS) -> list[str]:
    """A few columns likely to tell rows apart, whatever the order of the columns."""
    floats = sorted(name for name in names if type(schema[name]) in _FLOATS)
    others = sorted(set(names).difference(floats))
    # Neighbours in the alphabet tend to be alike, so the choice is spread out.
    spread = [part[:: max(len(part) // count, 1)] for part in (floats, others)]
    return [*spread[0], *spread[1]][:count]
