"""Sorting rows into a few buckets, in which a group or a stretch of time stays whole."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.kinds import is_quantity
from polars_densel._columns.numbers import as_floats, origin_of
from polars_densel._columns.roles import Roles
from polars_densel._engine.frames import column
from polars_densel._engine.hashing import row_hashes
from polars_densel.exceptions import ColumnError, DataError

_STRETCHES = 20
"""Few enough to be long beside most slow drifts, and enough to estimate a variance from."""


class Buckets(Protocol):
    @property
    def count(self) -> int: ...

    def numbers(self, rows: pl.DataFrame) -> Ints:
        """Each row's bucket."""


@dataclass(frozen=True)
class GroupBuckets:
    """A bucket for each group if they are few, and else shared out by a hash of their labels."""

    name: str
    count: int
    known: Ints

    @classmethod
    def of(cls, sample: pl.DataFrame, name: str, most: int) -> GroupBuckets:
        known = np.unique(row_hashes(sample, [name]))
        if len(known) < 2:
            raise DataError(
                f"Groups {name!r} has one value, so there are no groups to compare. Leave out "
                "groups=, or name a finer column."
            )
        # A group too small for the sample to have met joins the one next to it.
        return cls(name, len(known), known) if len(known) <= most else cls(name, most, known[:0])

    def numbers(self, rows: pl.DataFrame) -> Ints:
        hashes = row_hashes(rows, [self.name])
        places = np.searchsorted(self.known, hashes) if len(self.known) else hashes
        return (places % self.count).astype(np.intp)


@dataclass(frozen=True)
class QuantileBuckets:
    """Ranges of about equally many rows. Equal values stay together, and so do missing ones."""

    name: str
    origin: int
    cuts: Floats

    @classmethod
    def of(cls, sample: pl.DataFrame, name: str, most: int) -> QuantileBuckets:
        origin = origin_of(column(sample, name))
        values = np.sort(as_floats(column(sample, name), origin))
        values = values[~np.isnan(values)]
        cuts = np.unique(values)[1:]
        if len(cuts) >= most:
            # Cutting after a quantile's value, too, gives a much-repeated value its own range.
            at = np.arange(1, most) * len(values) // most
            cuts = np.unique(values[at])
            repeated = values[at][1:][np.diff(values[at]) == 0]
            cuts = np.union1d(cuts[cuts > values[0]], np.nextafter(repeated, np.inf))
        return cls(name, origin, np.append(cuts, np.nan))

    @property
    def count(self) -> int:
        return len(self.cuts) + 1

    def numbers(self, rows: pl.DataFrame) -> Ints:
        values = as_floats(column(rows, self.name), self.origin)
        return np.searchsorted(self.cuts, values, "right")


def check_time(time: str, dtype: pl.DataType) -> None:
    if not is_quantity(dtype):
        raise ColumnError(
            f"Time {time!r} has type {dtype}, which does not say what comes first. Convert it to "
            "a date, a time or a number; clean() reads dates stored as text."
        )


def stretches_of(sample: pl.DataFrame, time: str) -> QuantileBuckets:
    check_time(time, sample.schema[time])
    stretches = QuantileBuckets.of(sample, time, _STRETCHES)
    if len(stretches.cuts) < 2:
        raise DataError(f"Time {time!r} has one value, so it has no stretches to compare.")
    return stretches


def clusterings_of(sample: pl.DataFrame, roles: Roles, most: int) -> list[Buckets]:
    """The ways in which rows depend on each other: by group, in time, both or neither."""
    found: list[Buckets] = []
    if roles.groups is not None:
        found.append(GroupBuckets.of(sample, roles.groups, most))
    if roles.time is not None:
        found.append(stretches_of(sample, roles.time))
    return found
