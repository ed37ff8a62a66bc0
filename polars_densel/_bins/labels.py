"""The edges and labels of a column's bins."""

from decimal import Context, Decimal
from itertools import pairwise

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, without_negative_zero
from polars_densel._bins.order_statistics import Quantiles
from polars_densel._columns.value_labels import ticks_a_second

_CALENDAR_DAYS = (-719_161, 2_932_896)
"""From 1970 to the years 1 and 9999."""


def edges_and_labels(
    found: Quantiles, bins: int, dtype: pl.DataType
) -> tuple[list[float], list[str]]:
    """The inner edges, and a label for each bin."""
    edges, largest = without_negative_zero(np.unique(found.values)), found.largest
    if largest is not None and 0 < len(largest) <= bins:
        return (without_negative_zero(largest[:-1])).tolist(), _texts(
            without_negative_zero(largest), found.origin, dtype
        )
    if largest is not None and len(largest):
        # An edge at the maximum would leave the top bin empty.
        edges = edges[edges < largest[-1]] if edges[0] < largest[-1] else largest[-2:-1]
    ends = ["-inf", *_texts(edges, found.origin, dtype)]
    labels = [f"({low}, {high}]" for low, high in pairwise(ends)]
    return edges.tolist(), [*labels, f"({ends[-1]}, inf)"]


def _times(ticks: list[int], dtype: pl.DataType) -> list[str]:
    """Those that can be written as times; a sentinel may lie beyond the calendar."""
    day = 1 if dtype == pl.Date else 86_400 * ticks_a_second(dtype)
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
