"""Columns as the matrix that a scikit-learn estimator takes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.conform import conversion, tag_of
from polars_densel._columns.kinds import is_text
from polars_densel._columns.levels import encode_by_value, factorize
from polars_densel._columns.numbers import as_floats, origin_of
from polars_densel._engine.frames import column
from polars_densel._engine.threads import in_parallel

_MOST_INDICATORS = 100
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
class _Category:
    levels: pl.Series
    ordered: bool
    """Whether the level's position is the feature, as suits a tree on bins."""

    @classmethod
    def of(cls, values: pl.Series, *, for_trees: bool) -> _Category:
        if for_trees and isinstance(values.dtype, pl.Enum):
            return cls(values.dtype.categories.alias(""), ordered=True)
        levels, codes = factorize(values)
        counts = np.bincount(codes, minlength=len(levels))[: len(levels)]
        common = np.sort(np.argsort(-counts, kind="stable")[:_MOST_INDICATORS])
        return cls(levels.cast(pl.String).gather(common), ordered=False)

    def names(self, name: str) -> list[str]:
        if self.ordered:
            return [name]
        return [*(f"{name}={level}" for level in self.levels), f"{name} is other or missing"]

    def encode(self, values: pl.Series) -> list[Floats]:
        codes = encode_by_value(values, self.levels)
        if self.ordered:
            return [np.where(codes < len(self.levels), codes, np.nan)]
        return [codes == code for code in range(len(self.levels) + 1)]


@dataclass(frozen=True)
class Encoder:
    """Numbers stay numbers, categories become indicators, and missing values stay visible."""

    tags: dict[str, str]
    parts: dict[str, _Quantity | _Category]
    for_trees: bool

    @classmethod
    def of(
        cls, rows: pl.DataFrame, names: Sequence[str], *, takes_nan: bool, for_trees: bool
    ) -> Encoder:
        def part(name: str) -> _Quantity | _Category:
            values = column(rows, name)
            if is_text(values.dtype):
                return _Category.of(values, for_trees=for_trees and takes_nan)
            return _Quantity.of(values, takes_nan=takes_nan)

        tags = {name: tag_of(rows.get_column(name).dtype) for name in names}
        return cls(tags, dict(zip(names, in_parallel(part, names), strict=True)), for_trees)

    @property
    def names(self) -> list[str]:
        return [made for name, part in self.parts.items() for made in part.names(name)]

    def matrix(self, rows: pl.DataFrame) -> Floats:
        def encoded(name: str) -> list[Floats]:
            values = column(rows, name)
            reading = conversion(name, self.tags[name], values.dtype)
            return self.parts[name].encode(reading.convert(values) if reading else values)

        columns = [made for group in in_parallel(encoded, list(self.parts)) for made in group]
        matrix = np.empty((rows.height, len(columns)), np.float32 if self.for_trees else float)

        def fill(start: int) -> None:
            chunk = slice(start, start + _CHUNK_ROWS)
            matrix[chunk] = np.array([values[chunk] for values in columns], matrix.dtype).T

        in_parallel(fill, range(0, rows.height if columns else 0, _CHUNK_ROWS))
        return matrix
