"""Where a panel's axis is marked, and with what."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.numbers import as_floats
from polars_densel._columns.value_labels import value_labels
from polars_densel._density.curves import Shape
from polars_densel.plot._window import RankWindow, Window

_CLOCK = ("1ms", "10ms", "100ms", "1s", "5s", "15s", "1m", "5m", "15m", "1h", "3h", "6h", "12h")
_DAYS = ("1d", "2d", "1w", "2w")
_CALENDAR = ("1mo", "2mo", "3mo", "6mo", "1y", "2y", "5y", "10y", "20y", "50y")
_PIXELS_PER_NUMBER, _PIXELS_PER_TIME = 40, 62
NOTE: dict[str, Any] = {"titleFontWeight": "normal", "titleFontSize": 10, "titleColor": "#555"}


class Ticks(NamedTuple):
    places: list[float]
    labels: list[str]
    notes: list[str]


def ticks_of(
    window: Window | RankWindow, shape: Shape, dtype: pl.DataType, width: int, *, whole: bool
) -> Ticks:
    values = window.ticks(max(width // _PIXELS_PER_NUMBER, 4))
    notes: list[str] = []
    if dtype.is_temporal():
        found = _round_times(window, shape, dtype, max(width // _PIXELS_PER_TIME, 2))
        values = values if found is None else found
    elif whole:
        values = np.unique(np.rint(values))
    labels = value_labels(values, shape.origin, dtype)
    if isinstance(dtype, pl.Date | pl.Datetime):
        labels, notes = _without_repeats(labels)
    if isinstance(window, RankWindow):
        notes.append("scale of ranks")
    elif window.unit is not None:
        notes.append("log-like scale")
    return Ticks(window.places(values).round(5).tolist(), labels, notes)


def _round_times(
    window: Window | RankWindow, shape: Shape, dtype: pl.DataType, most: int
) -> Floats | None:
    """The starts of hours, days, months or years: the shortest period of which few enough fit."""
    places = window.places(shape.x)
    if not len(x := shape.x[(places >= 0) & (places <= 1)]):
        return None
    x = np.union1d(x, np.linspace(x[0], x[-1], 4 * most))
    is_dated = isinstance(dtype, pl.Date | pl.Datetime)
    moment = dtype if is_dated else pl.Datetime(getattr(dtype, "time_unit", "ns"))
    moments = pl.Series(x + shape.origin).cast(pl.Int64, strict=False).cast(moment, strict=False)
    periods = [*(() if dtype == pl.Date else _CLOCK), *_DAYS, *(_CALENDAR if is_dated else ())]
    for period in periods:
        starts = as_floats(moments.dt.truncate(period).unique().sort(), shape.origin)
        if len(starts := starts[starts >= x[0]]) <= most:
            return starts if len(starts) else None
    return None


def _without_repeats(labels: list[str]) -> tuple[list[str], list[str]]:
    """First days read as their month or year, and one day's times leave the day to a note."""
    for _ in ("day", "month"):
        if all(label.endswith("-01") for label in labels):
            labels = [label.removesuffix("-01") for label in labels]
    parts = [label.partition(" ") for label in labels]
    if len(days := {day for day, _, _ in parts}) == 1 and parts[0][2]:
        return [time for _, _, time in parts], list(days)
    return labels, []
