"""Numbers and dates as a model's features."""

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
_PROBE_ROWS = 4096
_SINGLE_DIGITS = 1e4
"""So many spreads from 0, Float32 keeps only three digits within a spread."""
_PLAIN_SPREADS = (1e-4, 1e20)
"""Trees ignore differences under 1e-7, and Float32 overflows not far above."""
_LARGEST = 1e30
"""Trees work in Float32, and sum what they are given to look for infinities."""


@dataclass(frozen=True)
class QuantityEncoding:
    origin: int
    centre: float
    scale: float
    bounds: tuple[float, float]
    """What the infinities become: just outside the finite values."""
    filler: float | None
    flagged: bool

    @classmethod
    def of(cls, values: pl.Series, *, takes_nan: bool) -> QuantityEncoding:
        origin = origin_of(values)
        numbers = as_floats(values, origin)
        finite = numbers[np.isfinite(numbers)]
        finite = finite if len(finite) else np.zeros(1)
        probe = finite[:: len(finite) // _PROBE_ROWS + 1]
        lower, median, upper = np.quantile(probe, [0.25, 0.5, 0.75], method="nearest").tolist()
        low, high = float(finite.min()), float(finite.max())
        spread = (upper / 2 - lower / 2) or (high / 2 - low / 2) or 1.0
        # Only what Float32 would blur is moved or rescaled, so that a tree's rules stay readable.
        centre = median if abs(median) > _SINGLE_DIGITS * spread else 0.0
        scale = 1.0 if _PLAIN_SPREADS[0] < spread < _PLAIN_SPREADS[1] else spread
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
        usable = usable.clip(-_LARGEST, _LARGEST)
        return [usable, np.isnan(numbers)] if self.flagged else [usable]


@dataclass(frozen=True)
class MomentEncoding:
    """A date as a quantity, and those parts of the calendar that vary."""

    quantity: QuantityEncoding
    parts: dict[str, QuantityEncoding]

    @classmethod
    def of(cls, values: pl.Series, *, takes_nan: bool) -> MomentEncoding:
        wanted = [part for part in _CALENDAR if part != "hour" or values.dtype != pl.Date]
        found = {part: _CALENDAR[part](values) for part in wanted}
        parts = {
            part: replace(QuantityEncoding.of(own, takes_nan=takes_nan), flagged=False)
            for part, own in found.items()
            if own.min() != own.max()
        }
        return cls(QuantityEncoding.of(values, takes_nan=takes_nan), parts)

    def names(self, name: str) -> list[str]:
        return [*self.quantity.names(name), *(f"{name}: {part}" for part in self.parts)]

    def encode(self, values: pl.Series) -> list[Floats]:
        parts = (own.encode(_CALENDAR[part](values))[0] for part, own in self.parts.items())
        return [*self.quantity.encode(values), *parts]
