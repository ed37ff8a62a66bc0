"""Splitting a frame into a training and a test part."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Ints
from polars_densel._frames.columns import (
    Frame,
    Schema,
    column,
    named,
    only,
    require_scalar,
    unused_name,
)
from polars_densel._frames.deferred import with_schema
from polars_densel._frames.levels import factorize
from polars_densel._frames.source import LocalSource
from polars_densel._summaries.classes import Classes
from polars_densel.exceptions import DataError

_GROUP_DRAWS = 50


@dataclass
class Split:
    target: str
    test_size: float
    groups: str | None
    seed: int
    _lazy_parts: list[pl.LazyFrame] = field(default_factory=list)

    def parts(self, frame: Frame) -> tuple[Frame, Frame]:
        if isinstance(frame, pl.DataFrame):
            self._columns(frame)
            in_test = pl.Series(self._in_test(frame))
            return frame.filter(~in_test), frame.filter(in_test)
        return with_schema(frame, self._training), with_schema(frame, self._testing)

    def _columns(self, frame: Frame) -> list[str]:
        roles = {self.target: "Target"} | ({} if self.groups is None else {self.groups: "Groups"})
        for name, role in roles.items():
            require_scalar(frame.collect_schema(), name, role)
        return list(roles)

    def _training(self, frame: pl.LazyFrame, _schema: object) -> pl.LazyFrame:
        return self._lazily(frame)[0]

    def _testing(self, frame: pl.LazyFrame, _schema: object) -> pl.LazyFrame:
        return self._lazily(frame)[1]

    def _lazily(self, frame: pl.LazyFrame) -> list[pl.LazyFrame]:
        """A source may give its rows in another order each time, so a small one is read once."""
        if not self._lazy_parts:
            rows = LocalSource(frame).if_small()
            parts = self._by_key(frame) if rows is None else [p.lazy() for p in self.parts(rows)]
            self._lazy_parts += parts
        return self._lazy_parts

    def _by_key(self, frame: pl.LazyFrame) -> list[pl.LazyFrame]:
        """Know the test rows of a large source by their values."""
        names, schema = self._columns(frame), frame.collect_schema()
        keys = _row_keys(schema) if self.groups is None else [named(self.groups).hash()]
        keyed = {unused_name(f"key{at}", schema): key for at, key in enumerate(keys)}
        rows = only(frame.with_columns(**keyed), [*names, *keyed]).collect()
        name = max(keyed, key=lambda name: rows[name].n_unique())  # the first of equals
        key, known = keyed[name], pl.col(name)
        if self.groups is None and rows[name].n_unique() < rows.height:
            key, known = _with_occurrence(key), _with_occurrence(known)
        test_keys = rows.select(known).to_series().filter(pl.Series(self._in_test(rows)))
        is_test = key.is_in(test_keys.unique().implode())
        return [frame.filter(~is_test), frame.filter(is_test)]

    def _in_test(self, rows: pl.DataFrame) -> Bools:
        classes, codes = Classes.of(self.target, column(rows, self.target), None)
        classes.check()
        if self.groups is None:
            return self._stratified(codes)
        return self._by_group(codes, group_codes(rows, self.groups, 2))

    def _stratified(self, codes: Ints) -> Bools:
        from sklearn.model_selection import train_test_split

        in_test, random = np.zeros(len(codes), bool), np.random.RandomState(self.seed)
        order = np.argsort(codes.astype(np.uint16), kind="stable")
        sizes = np.bincount(codes)
        # Rounding the running total keeps both the whole and every class near its share.
        wanted = np.diff(np.rint(np.cumsum(sizes) * self.test_size), prepend=0)
        for members, count in zip(np.split(order, np.cumsum(sizes)[:-1]), wanted, strict=True):
            if len(members) > 1:  # a class of one row is of more use in training
                size = int(np.clip(count, 1, len(members) - 1))
                in_test[train_test_split(members, test_size=size, random_state=random)[1]] = True
        return in_test

    def _by_group(self, codes: Ints, groups: Ints) -> Bools:
        """Of several random draws of groups, the one that splits the classes most evenly."""
        from sklearn.model_selection import ShuffleSplit

        count, sizes = groups.max() + 1, np.bincount(codes)
        size = int(np.clip(round(count * self.test_size), 1, count - 1))
        best, least = np.zeros(len(codes), bool), np.inf
        for _, drawn in ShuffleSplit(_GROUP_DRAWS, test_size=size, random_state=self.seed).split(
            np.empty(count)
        ):
            in_test = np.isin(groups, drawn)
            shares = np.bincount(codes[in_test], minlength=len(sizes)) / np.maximum(sizes, 1)
            if (gap := np.sum((shares - self.test_size) ** 2)) < least:
                best, least = in_test, gap
        return best


def _row_keys(schema: Schema) -> list[pl.Expr]:
    """A hash of the row with floats rounded, as parallel sums vary in the last bits; and exact."""
    exact = {name: named(name) for name, dtype in schema.items() if not dtype.is_object()}
    rounded = {name: exact[name].cast(pl.Float32) for name in exact if schema[name].is_float()}
    return [
        pl.struct(part.alias(str(at)) for at, part in enumerate(parts.values())).hash()
        for parts in (exact | rounded, exact)
    ]


def _with_occurrence(key: pl.Expr) -> pl.Expr:
    """Tell identical rows apart by how many came before."""
    return key ^ key.cum_count().over(key).hash()


def group_codes(rows: pl.DataFrame, groups: str, least: int) -> Ints:
    """Each row's group number; rows without a group form one more."""
    _, codes = factorize(column(rows, groups))
    if (count := codes.max(initial=0) + 1) < least:
        raise DataError(
            f"Groups {groups!r} has {count} distinct values, too few for {least} parts. "
            "Use fewer folds or finer groups."
        )
    return codes
