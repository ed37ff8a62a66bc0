"""A numeric target as classes: its low, middle and high values."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.numbers import as_floats
from polars_densel._columns.roles import Roles
from polars_densel._columns.value_labels import value_labels
from polars_densel._columns.value_weights import ValueWeights, even_parts
from polars_densel._columns.weights import read_weights
from polars_densel._engine.frames import Frame, column, named
from polars_densel._engine.source import Source

WORDS = ("low", "middle", "high")


def target_weights(source: Source, roles: Roles) -> ValueWeights:
    """One pass over the target and any weights."""
    target = roles.target
    assert target is not None
    return source.reduce(
        [name for name in (target, roles.weights, roles.counts) if name is not None],
        lambda batch: ValueWeights.of(
            as_floats(column(batch.rows, target)), read_weights(batch.rows, roles).weights
        ),
    )


@dataclass(frozen=True)
class Bands:
    """A band is labelled by its lowest value, in the target's type.

    So a lazy table knows the type of its `class` column without reading any rows.
    """

    target: str
    dtype: pl.DataType
    lowest: Floats
    numbers: str | None = None
    """The column that takes the target's own values, when its bands replace them."""

    @classmethod
    def of(cls, seen: ValueWeights, target: str, dtype: pl.DataType, count: int) -> Bands:
        return cls(target, dtype, seen.lowest[even_parts(seen.weights, count)[0]])

    def __len__(self) -> int:
        return len(self.lowest)

    def codes(self, rows: pl.DataFrame) -> Ints:
        """From the target's own values. A missing one gets the number of bands."""
        values = as_floats(column(rows, self.target))
        return np.where(np.isnan(values), len(self), self.lowest[1:].searchsorted(values, "right"))

    def transform(self, frame: Frame) -> Frame:
        values = (
            named(self.target).to_physical() if self.dtype.is_temporal() else named(self.target)
        )
        values = values.cast(pl.Float64).fill_nan(None)
        band = pl.when(values.is_not_null()).then(pl.lit(self._labels[:1]).first())
        for at in range(1, len(self.lowest)):
            label = pl.lit(self._labels[at : at + 1]).first()
            band = pl.when(values >= self.lowest[at]).then(label).otherwise(band)  # type: ignore[assignment]
        kept = [] if self.numbers is None else [values.alias(self.numbers)]
        return frame.with_columns(band.alias(self.target), *kept)

    @property
    def _labels(self) -> pl.Series:
        lowest = pl.Series(self.lowest)
        if self.dtype.is_integer() or self.dtype.is_temporal():
            # The largest integers round up as floats, to just beyond their type.
            inside = pl.Series(np.nextafter(self.lowest, 0)).cast(self.dtype, strict=False)
            return (
                lowest.cast(pl.Int128, strict=False)
                .cast(self.dtype, strict=False)
                .fill_null(inside)
            )
        return lowest.cast(self.dtype)

    @property
    def words(self) -> list[str]:
        return list(WORDS if len(self.lowest) == len(WORDS) else WORDS[:: len(WORDS) - 1])

    @property
    def spans(self) -> list[str]:
        """Each band's values, in words."""
        edges = value_labels(self.lowest[1:], 0, self.dtype)
        inner = [f"{low} to {high}" for low, high in pairwise(edges)]
        return [f"below {edges[0]}", *inner, f"{edges[-1]} or more"]
