"""Quantile bins."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import KW_ONLY, dataclass
from decimal import Context, Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._frames.columns import Columns, check_separator, resolve, working_columns
from polars_densel._frames.conform import Conversion
from polars_densel._frames.numbers import as_floats
from polars_densel._frames.options import check_count
from polars_densel._frames.row_count import count_rows
from polars_densel._frames.source import Source
from polars_densel._steps.base import FittedStep, Step, tags
from polars_densel._summaries.order_statistics import CHUNK_VALUES, Quantiles, exact_quantiles
from polars_densel.exceptions import DataError

MAX_BINS = 10_000
_TICKS_A_DAY = {"ms": 864e5, "us": 864e8, "ns": 864e11}
_CALENDAR_DAYS = (-719_161, 2_932_896)
"""From 1970 to the years 1 and 9999."""
_BYTE_BINS = 255
"""Up to here, the codes of an Enum take one byte."""
_COMPARED_EDGES = 64
"""Up to here, comparing with every edge beats a binary search."""


@dataclass(frozen=True, eq=False)
class Discretize(Step):
    """Turn numeric columns into ordered Enums of quantile bins.

    Parameters
    ----------
    columns
        Names or selectors of the columns to bin; by default the numeric ones. Dates, times and
        durations are binned when asked for.
    bins
        How many bins to aim for. Tied edges merge.
    keep
        Names or selectors of columns that pass through untouched.
    codes
        Give bin numbers from 0 in place of Enums.
    """

    columns: Columns | None = None
    _: KW_ONLY
    bins: int = 4
    keep: Columns = ()
    codes: bool = False

    def __post_init__(self) -> None:
        check_count("bins", self.bins, 2, MAX_BINS)

    def fit(self, source: Source, target: str | None, spared: Collection[str]) -> FittedDiscretize:
        schema, bins = source.schema, int(self.bins)
        check_separator(schema)
        spared = {*spared, *resolve(schema, self.keep, "keep")}
        names, _ = working_columns(
            schema,
            self.columns,
            spared,
            lambda dtype: dtype.is_numeric() or (dtype.is_temporal() and self.columns is not None),
            "Only numbers and times can be binned; clean() reads numbers stored as text.",
        )
        found = exact_quantiles(source, names, np.arange(1, bins) / bins, few=bins + 1)
        any_values = any(len(quantiles.values) for quantiles in found.values())
        if not any_values and not count_rows(source):
            raise DataError.no_rows()
        cuts, labels = {}, {}
        for name in names:
            cuts[name], labels[name] = _bins(found[name], bins, schema[name])
        origins = {name: found[name].origin for name in names if found[name].origin}
        untouched = [name for name in schema if name not in cuts]
        return FittedDiscretize(tags(schema), untouched, cuts, labels, origins, bool(self.codes))


def _bins(found: Quantiles, bins: int, dtype: pl.DataType) -> tuple[list[float], list[str]]:
    """The inner edges, and a label for each bin."""
    edges, largest = np.unique(found.values) + 0.0, found.largest
    if largest is not None and 0 < len(largest) <= bins:
        return (largest[:-1] + 0.0).tolist(), _texts(largest + 0.0, found.origin, dtype)
    if largest is not None and len(largest):
        # An edge at the maximum would leave the top bin empty.
        edges = edges[edges < largest[-1]] if edges[0] < largest[-1] else largest[-2:-1]
    ends = ["-inf", *_texts(edges, found.origin, dtype)]
    labels = [f"({low}, {high}]" for low, high in pairwise(ends)]
    return edges.tolist(), [*labels, f"({ends[-1]}, inf)"]


def _times(ticks: list[int], dtype: pl.DataType) -> list[str]:
    """Those that can be written as times; a sentinel may lie beyond the calendar."""
    day = 1 if dtype == pl.Date else _TICKS_A_DAY[getattr(dtype, "time_unit", "ns")]
    known = [tick for tick in ticks if _CALENDAR_DAYS[0] <= tick / day <= _CALENDAR_DAYS[1]]
    return [str(time) for time in pl.Series(known, dtype=pl.Int64).cast(dtype)]


def _texts(values: Floats, origin: int, dtype: pl.DataType) -> list[str]:
    """The values in as few digits as keep them all distinct."""
    numbers = values.tolist()
    if dtype.is_temporal():
        times = _times([origin + int(value // 1) for value in numbers], dtype)
        if len(set(times)) == len(numbers):
            return times
    if origin:
        # The rounding of an interpolated edge depends on the origin, and is best not shown.
        short = [round(value, 3) for value in numbers]
        return [
            str(Context(prec=80).add(origin, Decimal(repr(value)))).removesuffix(".0")
            for value in (short if len(set(short)) == len(short) else numbers)
        ]
    for digits in range(6, 18):
        texts = [
            f"{value:.0f}" if value.is_integer() and abs(value) < 1e16 else f"{value:.{digits}g}"
            for value in numbers
        ]
        if len(set(map(float, texts))) == len(texts):
            break
    return texts


@dataclass(frozen=True)
class FittedDiscretize(FittedStep):
    kind = "discretize"
    cuts: dict[str, list[float]]
    """Each binned column's inner edges, less its origin."""
    labels: dict[str, list[str]]
    origins: dict[str, int]
    """Only for columns too large for a float to hold every digit."""
    codes: bool

    @property
    def edges(self) -> pl.DataFrame:
        """The inner edges: `column`, `bin`, `label`, and `edge`, the bin's largest value."""
        rows = [
            (
                name,
                number,
                self.labels[name][number],
                float(Fraction(edge) + self.origins.get(name, 0)),
            )
            for name, edges in self.cuts.items()
            for number, edge in enumerate(edges)
        ]
        schema = {"column": pl.String, "bin": pl.Int64, "label": pl.String, "edge": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

    def conversion(self, name: str, found: pl.DataType) -> Conversion:
        reading, edges = super().conversion(name, found), self.cuts[name]
        code_type = pl.UInt8() if len(edges) < _BYTE_BINS else pl.UInt16()
        dtype = code_type if self.codes else pl.Enum(self.labels[name])

        def convert(values: pl.Series) -> pl.Series:
            values = reading.convert(values) if reading else values
            codes = _bin_numbers(as_floats(values, self.origins.get(name, 0)), edges)
            return codes if self.codes else codes.cat.to(dtype)

        return Conversion(dtype, convert)

    def decisions(self) -> Iterator[tuple[str, bool, str]]:
        for name in self.columns:
            binned = name in self.labels
            yield (
                name,
                True,
                f"cut into {len(self.labels[name])} bins" if binned else "passed through",
            )


def _bin_numbers(values: Floats, edges: list[float]) -> pl.Series:
    codes: Ints = np.zeros(len(values), np.uint8 if len(edges) < _BYTE_BINS else np.uint16)
    incomplete = False
    for start in range(0, len(values), CHUNK_VALUES):
        chunk, part = values[start : start + CHUNK_VALUES], codes[start : start + CHUNK_VALUES]
        if len(edges) > _COMPARED_EDGES:
            part[:] = np.searchsorted(edges, chunk)
        else:
            for edge in edges:
                part += (chunk > edge).view(np.uint8)
        incomplete = incomplete or bool(np.isnan(chunk.max()))
    numbers = pl.Series(codes)
    return numbers.set(pl.Series(np.isnan(values)), None) if incomplete else numbers
