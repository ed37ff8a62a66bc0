"""A bounded sample of rows from the whole source, with equally many from each class.

Each row gets a random key and the rows with the smallest keys are kept, so samples merge. A key
made from the row's values gives the same sample whatever the order or the batching, but copies of
a row share it. A second key, made from the row's number, serves data in which rows repeat.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.kinds import is_text
from polars_densel._columns.levels import encode
from polars_densel._columns.numbers import as_floats
from polars_densel._columns.weighting import resample_evenly
from polars_densel._columns.weights import read_weights
from polars_densel._engine.frames import Schema, column
from polars_densel._engine.hashing import value_hashes
from polars_densel._engine.mixing import mix
from polars_densel._engine.source import Batch, Source
from polars_densel._engine.threads import in_parallel

_CHUNK_ROWS = 2**16
_KEY_COLUMNS = 4
_TOLERATED_REPEATS = 0.01
_SAMPLE_VALUES = 2**22
_LEAST_ROWS = 2048
_LEAST_CLASS_ROWS = 64


def _keys(batch: Batch, names: Sequence[str]) -> Ints:
    """For each row, a word made from its values in these columns and one made from its number."""
    columns = [column(batch.rows, name) for name in names]
    parts = [
        value_hashes(values) if is_text(values.dtype) else as_floats(values) for values in columns
    ]
    words = np.empty((2, batch.rows.height), np.uint64)

    def fill(start: int) -> None:
        by_value, by_number = words[:, start : start + _CHUNK_ROWS]
        mix([part[start : start + _CHUNK_ROWS] for part in parts], by_value)
        mix([np.arange(batch.start + start, batch.start + start + len(by_number))], by_number)

    in_parallel(fill, range(0, batch.rows.height, _CHUNK_ROWS))
    return words


@dataclass(frozen=True)
class Sampling:
    """What to sample. Without a target, all rows are one class."""

    target: str | None
    weights: str | None
    key_columns: tuple[str, ...]
    rows: int
    most_per_class: int

    def quota(self, classes: int) -> int:
        return min(max(self.rows // max(classes, 1), _LEAST_CLASS_ROWS), self.most_per_class)


@dataclass(frozen=True)
class Sample:
    sampling: Sampling
    classes: Classes
    rows: pl.DataFrame
    picks: Ints
    """Positions in `rows`, which starts as the batch itself. They include the sample."""
    codes: Ints
    words: Ints
    """The two keys of each pick, before weighting."""
    weights: Floats
    cutoffs: Floats
    """By key and class: a row with a larger weighted key can no longer get in."""

    @classmethod
    def of(cls, batch: Batch, sampling: Sampling) -> Sample:
        rows, target = batch.rows, sampling.target
        labels = (
            pl.zeros(rows.height, pl.UInt8, eager=True) if target is None else column(rows, target)
        )
        weights = read_weights(rows, sampling.weights)
        classes, codes = Classes.of(target or "", labels, weights)
        words = _keys(batch, sampling.key_columns)
        if weights is None:
            # Keys are uniform, so only those under a bound can be among a class's smallest.
            quota = sampling.quota(len(classes))
            share = np.minimum((quota + 8 * np.sqrt(quota)) / classes.rows, 1 - 1e-15)
            bounds = (np.append(share, 0) * 2.0**64).astype(np.uint64)
            picks = np.flatnonzero((words[0] < bounds.max()) | (words[1] < bounds.max()))
            picks = picks[np.minimum(words[0][picks], words[1][picks]) < bounds[codes[picks]]]
        else:
            picks = np.flatnonzero((codes < len(classes)) & (weights > 0))
        kept = np.ones(len(picks)) if weights is None else weights[picks]
        unknown = np.full((2, len(classes)), np.inf)
        return cls(sampling, classes, rows, picks, codes[picks], words[:, picks], kept, unknown)

    def merge(self, later: Sample) -> Sample:
        classes = self.classes.merge(later.classes)
        mine, theirs = (encode(part.classes.labels, classes.labels) for part in (self, later))
        cutoffs = np.full((2, len(classes)), np.inf)
        cutoffs[:, mine] = self.cutoffs
        codes = theirs[later.codes]
        new = (later.words / later.weights <= cutoffs[:, codes]).any(0)
        both = Sample(
            self.sampling,
            classes,
            pl.concat([self.rows, later.rows[later.picks[new]]]),
            np.append(self.picks, self.rows.height + np.arange(np.count_nonzero(new))),
            np.append(mine[self.codes], codes[new]),
            np.hstack([self.words, later.words[:, new]]),
            np.append(self.weights, later.weights[new]),
            cutoffs,
        )
        # Two keys keep up to twice the quota. Trimming copies all that, so it waits for half again.
        crowded = both.rows.height > 3 * self.sampling.quota(len(classes)) * len(classes)
        return both._trimmed() if crowded else both

    def __getstate__(self) -> dict[str, object]:
        """Only the sampled rows travel to another process."""
        return vars(self._trimmed())

    def _smallest(self, key: int) -> Ints:
        """The picks with each class's smallest keys, by class and then by key."""
        order = np.argsort(self.words[key] / self.weights)
        order = order[np.argsort(self.codes[order].astype(np.uint16), kind="stable")]
        counts = np.bincount(self.codes, minlength=len(self.classes))
        place = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
        return order[place < self.sampling.quota(len(self.classes))]

    def _trimmed(self) -> Sample:
        kept, cutoffs = np.zeros(len(self.picks), bool), np.full_like(self.cutoffs, np.inf)
        for key in (0, 1):
            for code, chosen in enumerate(self._split(key)):
                kept[chosen] = True
                if len(chosen) == self.sampling.quota(len(self.classes)):
                    cutoffs[key, code] = self.words[key, chosen[-1]] / self.weights[chosen[-1]]
        return replace(
            self,
            rows=self.rows[self.picks[kept]],
            picks=np.arange(np.count_nonzero(kept)),
            codes=self.codes[kept],
            words=self.words[:, kept],
            weights=self.weights[kept],
            cutoffs=cutoffs,
        )

    def by_class(self) -> list[Ints]:
        """Positions in `rows` of each class's sample, repeated in proportion to any weights."""
        by_value, by_number = self._split(0), self._split(1)
        groups = []
        for code, choices in enumerate(zip(by_value, by_number, strict=True)):
            words = [np.sort(self.words[0, chosen]) for chosen in choices]
            repeats = max(np.count_nonzero(part[1:] == part[:-1]) for part in words)
            key = int(repeats > _TOLERATED_REPEATS * len(choices[1]))
            plain = self.sampling.weights is None
            groups.append(choices[key] if plain else self._weighted(code, choices[key], key))
        return [self.picks[group] for group in groups]

    def _split(self, key: int) -> list[Ints]:
        chosen = self._smallest(key)
        ends = np.cumsum(np.bincount(self.codes[chosen], minlength=len(self.classes)))
        return np.split(chosen, ends[:-1])

    def _weighted(self, code: int, chosen: Ints, key: int) -> Ints:
        quota, weights = self.sampling.quota(len(self.classes)), self.weights[chosen]
        if len(chosen) == quota:
            # Priority sampling: a light row that got in also stands for those that did not.
            weights = np.maximum(weights, weights[-1] * 2.0**64 / self.words[key, chosen[-1]])
        count = int(np.clip(np.rint(self.classes.sizes[code]), 1, quota))
        return chosen[resample_evenly(weights, count)]


def draw_sample(
    source: Source,
    names: Sequence[str],
    *,
    target: str | None = None,
    weights: str | None = None,
    rows: int,
    most_per_class: int | None = None,
) -> Sample:
    """One pass that counts the classes and keeps about `rows` rows; fewer of a very wide table."""
    rows = min(rows, max(_SAMPLE_VALUES // max(len(names), 1), _LEAST_ROWS))
    keys = _key_columns(source.schema, names)
    sampling = Sampling(target, weights, keys, rows, most_per_class or rows)
    wanted = [*names, *(name for name in (target, weights) if name is not None)]
    return source.reduce(wanted, lambda batch: Sample.of(batch, sampling))


def _key_columns(schema: Schema, names: Sequence[str]) -> tuple[str, ...]:
    """A few columns likely to tell rows apart, whatever the order of the columns."""
    floats = sorted(name for name in names if schema[name].is_float())
    others = sorted(set(names).difference(floats))
    # Neighbours in the alphabet tend to be alike, so the choice is spread out.
    spread = [part[:: max(len(part) // _KEY_COLUMNS, 1)] for part in (floats, others)]
    return (*spread[0], *spread[1])[:_KEY_COLUMNS]
