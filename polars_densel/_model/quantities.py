"""Numbers and dates as a model's features."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.numbers import as_floats, origin_of

_CALENDAR: dict[str, Callable[[pl.Series], pl.Series]] = {
    "month": lambda values: values.dt.month(),
    "day": lambda values: values.dt.day(),
    "weekday": lambda values: values.dt.weekday(),
    "hour": lambda values: values.dt.hour(),
}
_LARGEST = 1e30
"""Trees work in Float32, and sum what they are given to look for infinities."""


@dataclass(frozen=True)
class Quantity:
    origin: int
    centre: float
    scale: float
    bounds: tuple[float, float]
    """What the infinities become: just outside the finite values."""
    filler: float | None
    flagged: bool

    @classmethod
    def of(cls, values: pl.Series, *, takes_nan: bool) -> Quantity:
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
        if values.dtype.is_temporal():  # microseconds would swamp a linear model
            centre, scale = median, spread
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
class Moment:
    """A date as a quantity, and those parts of the calendar that vary."""

    quantity: Quantity
    parts: dict[str, Quantity]

    @classmethod
    def of(cls, values: pl.Series, *, takes_nan: bool) -> Moment:
        wanted = [part for part in _CALENDAR if part != "hour" or values.dtype != pl.Date]
        found = {part: _CALENDAR[part](values) for part in wanted}
        parts = {
            part: replace(Quantity.of(own, takes_nan=takes_nan), flagged=False)
            for part, own in found.items()
            if own.min() != own.max()
        }
        return cls(Quantity.of(values, takes_nan=takes_nan), parts)

    def names(self, name: str) -> list[str]:
        return [*self.quantity.names(name), *(f"{name}: {part}" for part in self.parts)]

    def encode(self, values: pl.Series) -> list[Floats]:
        parts = (own.encode(_CALENDAR[part](values))[0] for part, own in self.parts.items())
        return [*self.quantity.encode(values), *parts]
