"""A numeric target as classes: its low, middle and high values."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.numbers import as_floats
from polars_densel._columns.roles import Roles
from polars_densel._columns.value_labels import value_labels
from polars_densel._columns.value_weights import ValueWeights, even_parts
from polars_densel._columns.weights import read_weights
from polars_densel._engine.frames import column, named
from polars_densel._engine.source import Source

WORDS = ("low", "middle", "high")
_JUST_UNDER_ONE = 1 - 2.0**-51
"""By a few roundings of a float, which a cast to Decimal makes."""


def target_weights(source: Source, roles: Roles) -> ValueWeights:
    """One pass over the target and any weights."""
    target = roles.target
    assert target is not None
    return source.reduce(
        roles.target_and_weights,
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
    lone: Bools
    """By band: whether it holds one value only."""
    numbers: str | None = None
    """The column that takes the target's own values, when its bands replace them."""

    @classmethod
    def of(cls, seen: ValueWeights, target: str, dtype: pl.DataType, count: int) -> Bands:
        starts = even_parts(seen.weights, count)[0]
        return cls(
            target, dtype, seen.lowest[starts], np.diff(starts, append=len(seen.lowest)) == 1
        )

    def __len__(self) -> int:
        return len(self.lowest)

    def codes(self, rows: pl.DataFrame) -> Ints:
        """From the target's own values. A missing one gets the number of bands."""
        values = as_floats(column(rows, self.target))
        return np.where(np.isnan(values), len(self), self.lowest[1:].searchsorted(values, "right"))

    def transform[Frame: (pl.DataFrame, pl.LazyFrame)](self, frame: Frame) -> Frame:
        """The target becomes its band's label."""
        values = named(self.target)
        values = (values.to_physical() if self.dtype.is_temporal() else values).cast(pl.Float64)
        values = values.fill_nan(None)
        code = pl.sum_horizontal(values >= edge for edge in self.lowest[1:].tolist())
        band = (
            pl.when(values.is_not_null()).then(code).replace_strict(range(len(self)), self._labels)
        )
        kept = [] if self.numbers is None else [values.alias(self.numbers)]
        return frame.with_columns(band.alias(self.target), *kept)

    @property
    def _labels(self) -> pl.Series:
        lowest = pl.Series(self.lowest)
        if isinstance(self.dtype, pl.Decimal):  # its largest values round up as floats, beyond it
            most = 10.0 ** (self.dtype.precision - self.dtype.scale) * _JUST_UNDER_ONE
            lowest = lowest.clip(-most, most)
        if not (self.dtype.is_integer() or self.dtype.is_temporal()):
            return lowest.cast(self.dtype)
        whole = lowest.cast(pl.Int128, strict=False).cast(self.dtype, strict=False)
        # The largest integers round up as floats, to just beyond their type.
        return whole.fill_null(
            pl.Series(np.nextafter(self.lowest, 0)).cast(self.dtype, strict=False)
        )

    @property
    def words(self) -> list[str]:
        return list(WORDS if len(self.lowest) == len(WORDS) else WORDS[:: len(WORDS) - 1])

    @property
    def spans(self) -> list[str]:
        """Each band's values, in words."""
        lowest = value_labels(self.lowest[0 if self.lone[0] else 1 :], 0, self.dtype)
        edges = lowest[-(len(self) - 1) :]
        inner = [f"{low} to under {high}" for low, high in pairwise(edges)]
        spans = [f"under {edges[0]}", *inner, f"{edges[-1]} or more"]
        return [lowest[at - len(self)] if self.lone[at] else span for at, span in enumerate(spans)]
