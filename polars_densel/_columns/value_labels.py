"""A column's values as people would write them."""

import polars as pl

from polars_densel._arrays import Floats

_IDLE_ENDINGS = ("000", "000", ":00", " 00:00")
"""Nanoseconds, microseconds, seconds and midnight: not shown if all the times have them so."""


def ticks_a_second(dtype: pl.DataType) -> float:
    return {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(dtype, "time_unit", "ns")]


def value_labels(values: Floats, origin: int, dtype: pl.DataType, digits: int = 4) -> list[str]:
    """Values, given less `origin`, with at least so many digits and enough to tell them apart."""
    if isinstance(dtype, pl.Boolean):
        return ["true" if value else "false" for value in values]
    if dtype.is_temporal():
        return _time_labels(values, origin, dtype)
    if origin:
        return [str(origin + round(value)) if abs(value) < 1e38 else str(value) for value in values]
    for shown in range(digits, 18):
        labels = [_number(value, shown) for value in values]
        if len(set(labels)) == len(set(values)):
            break
    return labels


def _number(value: float, digits: int) -> str:
    if 1e3 <= abs(value) < 1e12 and (float(value).is_integer() or abs(value) >= 10 ** (digits - 1)):
        # Four digits may well be a year.
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.0f}"
    return f"{value:z.{digits}g}"


def _time_labels(values: Floats, origin: int, dtype: pl.DataType) -> list[str]:
    whole = pl.Series([origin + round(value) for value in values], dtype=pl.Int128)
    moments = whole.cast(pl.Int64, strict=False).cast(dtype, strict=False)
    if isinstance(dtype, pl.Duration):
        return [str(text) for text in moments.dt.to_string("polars")]
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:  # as on the clock there
        moments = moments.dt.replace_time_zone(None)
    texts = [str(text) for text in moments.dt.to_string()]
    if len(set(seconds := [text.partition(".")[0] for text in texts])) == len(set(texts)):
        texts = seconds
    for ending in _IDLE_ENDINGS:
        if all(text.endswith(ending) for text in texts):
            texts = [text.removesuffix(ending) for text in texts]
    return texts
