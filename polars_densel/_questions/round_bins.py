"""A few bins of about equally many rows, with edges that a person can read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import LARGEST, Floats, without_negative_zero
from polars_densel._columns.numbers import are_plain, as_floats, origin_of
from polars_densel._columns.value_labels import ticks_a_second, value_labels
from polars_densel._columns.value_weights import even_parts
from polars_densel._density.cuts import point_values
from polars_densel._density.histograms import Layout
from polars_densel._density.passes import Passes
from polars_densel._engine.frames import Schema, column, only

_LEEWAY = 0.03
"""An edge may move past so much of a bin's rows to reach a rounder value."""
_SMALLEST = 1 / 3
"""Of an even bin. What a heavy value leaves is not cut into crumbs."""
_SECONDS = (86_400, 3600, 60, 1)
_DIGITS = 12


class Bin(NamedTuple):
    label: str
    phrase: str
    """To follow "when it is"."""


def round_layout(passes: Passes, schema: Schema, bins: int) -> Layout:
    """Planned from the sample, in which each row stands for its share of its class."""
    sizes = np.array(list(map(len, passes.picks)))
    weights = np.repeat(passes.sample.classes.counts / sizes, sizes)
    sampled = only(passes.sample.rows, list(schema))[np.concatenate(passes.picks)]
    origins, each = [], []
    for name, dtype in schema.items():
        values = column(sampled, name)
        origins.append(origin_of(values))
        each.append(_cuts(as_floats(values, origins[-1]), weights, bins, dtype))
    lengths = np.array(list(map(len, each)))
    cuts = np.full((len(each), lengths.max()), np.nan)
    cuts[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(each)
    plain, fixed = are_plain(schema.values()), np.zeros(len(each), bool)
    return Layout(list(schema), origins, plain, cuts, lengths, point_values(cuts, lengths), fixed)


@np.errstate(over="ignore", under="ignore")
def _cuts(values: Floats, weights: Floats, bins: int, dtype: pl.DataType) -> Floats:
    """Bins are closed on the right. A value that has one to itself is cut off on both sides."""
    finite = np.isfinite(values)
    distinct, places = np.unique(without_negative_zero(values[finite]), return_inverse=True)
    starts, fills = even_parts(np.bincount(places, weights[finite]), bins, _SMALLEST / bins)
    ends, running = np.append(starts[1:], len(distinct)), np.cumsum(fills)
    is_lone = ends - starts == 1
    lone, borders = distinct[starts[is_lone]], starts[1:][~is_lone[:-1] & ~is_lone[1:]]
    shares = running[borders - 1]
    first = np.minimum(running.searchsorted(shares - _LEEWAY), borders - 1)
    after = np.clip(running.searchsorted(shares + _LEEWAY), borders, len(distinct) - 1)
    ranges = distinct[np.column_stack([first, borders - 1, after])].tolist()
    edges = [*lone, *(_roundest(low, best, high, dtype) for low, best, high in ranges)]
    return np.unique([-LARGEST, *lone, *np.nextafter(edges, np.inf), np.inf])


def _roundest(low: float, best: float, high: float, dtype: pl.DataType) -> float:
    """From `low` to just below `high`, and near `best`."""
    return next((value for value in _roundings(best, dtype) if low <= value < high), best)


def _roundings(value: float, dtype: pl.DataType) -> Iterator[float]:
    if isinstance(dtype, pl.Datetime | pl.Duration | pl.Time):
        for seconds in _SECONDS:
            step = seconds * ticks_a_second(dtype)
            yield round(value / step) * step
    elif dtype.is_numeric():
        is_single = isinstance(dtype, pl.Float32)
        for digits in range(1, 16):
            rounded = float(f"{value:.{digits}g}")
            # As the column would store it, or 0.3 itself could fall above an edge at 0.3.
            yield float(np.float32(rounded)) if is_single else rounded


@np.errstate(over="ignore", under="ignore")
def bins_of(layout: Layout, at: int, dtype: pl.DataType) -> list[Bin]:
    """Of one column: a bin for each cell but the last, which is for missing values."""
    cuts, points = layout.cuts[at, 1 : layout.lengths[at] - 1], layout.points[at]
    before_point = np.isfinite(points[2 : len(cuts) + 2])
    edges = np.where(before_point, cuts, np.nextafter(cuts, -np.inf))
    texts = value_labels(edges, layout.origins[at], dtype, 7 if dtype == pl.Float32 else _DIGITS)
    found = [Bin("-inf", "-inf")]
    for cell in range(len(cuts) + 1):
        low, high = texts[cell - 1] if cell else None, texts[cell] if cell < len(cuts) else None
        if low is not None and before_point[cell - 1]:
            found.append(Bin(low.replace(",", ""), low))
            continue
        own = _interval(low, high, closed=high is not None and not before_point[cell])
        if low is not None and high is not None and (dtype.is_integer() or dtype == pl.Date):
            first, last = np.ceil(cuts[cell - 1]), np.ceil(cuts[cell]) - 1
            ends = value_labels(np.unique([first, last]), layout.origins[at], dtype, _DIGITS)
            own = own._replace(phrase=" to ".join(ends))
        if isinstance(dtype, pl.Date | pl.Datetime | pl.Time):
            own = own._replace(
                phrase=own.phrase.replace("above", "after").replace("below", "before")
            )
        found.append(own)
    return [*found, Bin("inf", "inf")]


def _interval(low: str | None, high: str | None, *, closed: bool) -> Bin:
    ends = ", ".join(end.replace(",", "") for end in (low or "-inf", high or "inf"))
    label = f"({ends}]" if closed else f"({ends})"
    if high is None:
        return Bin(label, "filled" if low is None else f"above {low}")
    if low is None:
        return Bin(label, f"up to {high}" if closed else f"below {high}")
    return Bin(label, f"{low} to {high}")
