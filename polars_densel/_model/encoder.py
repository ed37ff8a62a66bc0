"""Columns as the matrix that a scikit-learn estimator takes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from sklearn.preprocessing import TargetEncoder

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.conform import conversion, tag_of
from polars_densel._columns.kinds import is_text
from polars_densel._columns.levels import encode_by_value, factorize, is_missing
from polars_densel._columns.numbers import as_floats, origin_of
from polars_densel._engine.frames import column
from polars_densel._engine.threads import in_parallel

_MOST_INDICATORS = 32
"""Of more levels, most have too few rows for a tree to split on each."""
_MOST_RATES = 16
"""A category is encoded by the rates of the commonest classes."""
_CALENDAR: dict[str, Callable[[pl.Series], pl.Series]] = {
    "month": lambda values: values.dt.month(),
    "day": lambda values: values.dt.day(),
    "weekday": lambda values: values.dt.weekday(),
    "hour": lambda values: values.dt.hour(),
}
_LARGEST = 1e30
"""Trees work in Float32, and sum what they are given to look for infinities."""
_CHUNK_ROWS = 2**14


@dataclass(frozen=True)
class _Quantity:
    origin: int
    centre: float
    scale: float
    bounds: tuple[float, float]
    """What the infinities become: just outside the finite values."""
    filler: float | None
    flagged: bool

    @classmethod
    def of(cls, values: pl.Series, *, takes_nan: bool) -> _Quantity:
        origin = origin_of(values)
        numbers = as_floats(values, origin)
        finite = numbers[np.isfinite(numbers)]
        finite = finite if len(finite) else np.zeros(1)
        probe = finite[:: len(finite) // 4096 + 1]
        lower, median, upper = np.quantile(probe, [0.25, 0.5, 0.75], method="nearest").tolist()
        low, high = float(finite.min()), float(finite.max())
        spread = (upper / 2 - lower / 2) or (high / 2 - low / 2) or 1.0
        # Only what Float32 would blur is moved or rescaled, so that a tree's rules stay readable.
        centre = median if abs(median) > 1e4 * spread else 0.0
        scale = 1.0 if 1e-4 < spread < 1e20 else spread
        ends = (low - spread - centre) / scale, (high + spread - centre) / scale
        bounds = max(ends[0], -_LARGEST), min(ends[1], _LARGEST)
        filler = None if takes_nan else (median - centre) / scale
        return cls(
            origin, centre, scale, bounds, filler, not takes_nan and bool(np.isnan(numbers).any())
        )

    def names(self, name: str) -> list[str]:
        return [name, f"{name} is missing"] if self.flagged else [name]

    @np.errstate(all="ignore")
    def encode(self, values: pl.Series) -> list[Floats]:
        numbers = as_floats(values, self.origin)
        if self.centre or self.scale != 1:
            numbers = (numbers - self.centre) / self.scale
        if not self.flagged and np.einsum("i,i", numbers, numbers) < _LARGEST:
            return [numbers]
        filler = np.nan if self.filler is None else self.filler
        usable = np.nan_to_num(numbers, nan=filler, neginf=self.bounds[0], posinf=self.bounds[1])
        return [usable.clip(-_LARGEST, _LARGEST), np.isnan(numbers)][: 1 + self.flagged]


@dataclass(frozen=True)
class _Moment:
    """A date as a quantity, and those parts of the calendar that vary."""

    quantity: _Quantity
    parts: dict[str, _Quantity]

    @classmethod
    def of(cls, values: pl.Series, *, takes_nan: bool) -> _Moment:
        wanted = [part for part in _CALENDAR if part != "hour" or values.dtype != pl.Date]
        found = {part: _CALENDAR[part](values) for part in wanted}
        parts = {
            part: replace(_Quantity.of(own, takes_nan=takes_nan), flagged=False)
            for part, own in found.items()
            if own.min() != own.max()
        }
        return cls(_Quantity.of(values, takes_nan=takes_nan), parts)

    def names(self, name: str) -> list[str]:
        return [*self.quantity.names(name), *(f"{name}: {part}" for part in self.parts)]

    def encode(self, values: pl.Series) -> list[Floats]:
        parts = (own.encode(_CALENDAR[part](values))[0] for part, own in self.parts.items())
        return [*self.quantity.encode(values), *parts]


@dataclass(frozen=True)
class _Category:
    """Each level has a row of numbers, and a last row serves any other value."""

    levels: pl.Series
    table: Floats
    """By feature and level."""
    suffixes: list[str]

    @classmethod
    def of(
        cls, values: pl.Series, outcome: Outcome, *, ordered: bool
    ) -> tuple[_Category, list[Floats] | None]:
        """And its training rows' features, if those must differ from what `encode` gives."""
        if ordered and isinstance(values.dtype, pl.Enum):  # the position suits a tree on bins
            levels = values.dtype.categories.alias("")
            return cls(levels, np.append(np.arange(len(levels)), np.nan)[None], [""]), None
        levels, codes = factorize(values)
        levels = levels.cast(pl.String)
        if len(levels) <= _MOST_INDICATORS or len(outcome.labels) < 2:
            levels = levels.head(_MOST_INDICATORS)
            suffixes = [*(f"={level}" for level in levels), " is other or missing"]
            return cls(levels, np.eye(len(levels) + 1, dtype=bool), suffixes), None
        rates, crossed, labels = _target_encoding(codes, len(levels), outcome)
        return cls(levels, rates, [f": rate of {label}" for label in labels]), list(crossed.T)

    def names(self, name: str) -> list[str]:
        return [name + suffix for suffix in self.suffixes]

    def encode(self, values: pl.Series) -> list[Floats]:
        codes = encode_by_value(values, self.levels)
        if self.table.shape[1] > len(self.levels) + 1:  # missing and unseen have rates of their own
            codes = codes + ((codes == len(self.levels)) & ~is_missing(values).to_numpy())
        return list(self.table.take(codes, axis=1))


class Outcome(NamedTuple):
    labels: pl.Series
    codes: Ints
    parts: Callable[[], Ints]
    """Each row's fold for cross-fitting. Rows that could vouch for each other share one."""


def _target_encoding(
    codes: Ints, levels: int, outcome: Outcome
) -> tuple[Floats, Floats, list[Any]]:
    """Each level's class rates; each row's, from the other folds; and those classes."""
    common = np.sort(np.argsort(-np.bincount(outcome.codes), kind="stable")[:_MOST_RATES])
    common = common[1:] if len(outcome.labels) == 2 else common
    parts = outcome.parts()
    folds = [(np.flatnonzero(parts != at), np.flatnonzero(parts == at)) for at in np.unique(parts)]
    rates, crossed = [], []
    for code in common:
        encoder = TargetEncoder(target_type="continuous", cv=folds)
        crossed.append(encoder.fit_transform(codes[:, None], (outcome.codes == code) * 1.0))
        rates.append(encoder.transform(np.arange(levels + 2)[:, None]))
    return np.hstack(rates).T.copy(), np.hstack(crossed), outcome.labels.gather(common).to_list()


_Part: TypeAlias = _Quantity | _Moment | _Category


@dataclass(frozen=True)
class Encoder:
    """Numbers stay numbers, categories become indicators or rates, and gaps stay visible."""

    tags: dict[str, str]
    parts: dict[str, _Part]
    for_trees: bool

    @classmethod
    def fit(
        cls,
        rows: pl.DataFrame,
        names: Sequence[str],
        outcome: Outcome,
        *,
        takes_nan: bool,
        for_trees: bool,
    ) -> tuple[Encoder, Floats]:
        """And the matrix to train on, in which no row's own class has a part."""

        def fitted(name: str) -> tuple[_Part, list[Floats]]:
            values, crossed = column(rows, name), None
            part: _Part
            if is_text(values.dtype):
                part, crossed = _Category.of(values, outcome, ordered=for_trees and takes_nan)
            else:
                kind = _Moment if isinstance(values.dtype, pl.Date | pl.Datetime) else _Quantity
                part = kind.of(values, takes_nan=takes_nan)
            return part, crossed or part.encode(values)

        found = dict(zip(names, in_parallel(fitted, names), strict=True))
        tags = {name: tag_of(rows.get_column(name).dtype) for name in names}
        encoder = cls(tags, {name: part for name, (part, _) in found.items()}, for_trees)
        return encoder, encoder._stacked([own for _, own in found.values()], rows.height)

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each column's place in the matrix."""
        ends = np.cumsum([0, *(len(part.names("")) for part in self.parts.values())])
        return {name: slice(ends[at], ends[at + 1]) for at, name in enumerate(self.parts)}

    @cached_property
    def names(self) -> list[str]:
        return [made for name, part in self.parts.items() for made in part.names(name)]

    def matrix(self, rows: pl.DataFrame) -> Floats:
        def encoded(name: str) -> list[Floats]:
            values = column(rows, name)
            reading = conversion(name, self.tags[name], values.dtype)
            return self.parts[name].encode(reading.convert(values) if reading else values)

        return self._stacked(in_parallel(encoded, list(self.parts)), rows.height)

    def _stacked(self, groups: list[list[Floats]], height: int) -> Floats:
        """Trees get single precision, so that Float32 and Float64 fall on one side of a split."""
        columns = [made for group in groups for made in group]
        matrix = np.empty((height, len(columns)), np.float32 if self.for_trees else float)

        def fill(start: int) -> None:
            chunk = slice(start, start + _CHUNK_ROWS)
            matrix[chunk] = np.array([values[chunk] for values in columns], matrix.dtype).T

        in_parallel(fill, range(0, height if columns else 0, _CHUNK_ROWS))
        return matrix
