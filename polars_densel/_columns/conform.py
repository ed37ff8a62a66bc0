"""Bringing a column of new data to the type that it had in training."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from polars_densel._columns.kinds import is_scalar, is_text
from polars_densel._columns.levels import as_labels
from polars_densel._columns.parsers.numbers import Numbers
from polars_densel._columns.parsers.protocol import Parser
from polars_densel._columns.parsers.times import Times
from polars_densel.exceptions import ColumnError, DataError

_OTHER, _NAIVE = "other", "naive"
_TAG = re.compile(
    r"U?Int(8|16|32|64|128)|Float(16|32|64)|Decimal\((3[0-8]|[12]?[0-9])\)"
    rf"|Datetime\([mun]s(, [\w/+:-]+)?\)|Duration\([mun]s\)|Date|Time|Boolean|String|{_OTHER}"
)
_NAMED_TYPES = {
    *(pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128, pl.Float16, pl.Float32, pl.Float64),
    *(pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.UInt128, pl.Date, pl.Time, pl.Boolean),
}
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Conversion(NamedTuple):
    dtype: pl.DataType
    convert: Callable[[Any], Any]
    """From Series to Series."""
    native: bool = False
    """Whether it takes an expression too. One that may have to name a wrong value cannot."""


def conformed(values: pl.Series, change: Conversion | None) -> pl.Series:
    converted: pl.Series = change.convert(values) if change else values
    return converted


def tag_of(dtype: pl.DataType) -> str:
    """A type as the text that a recipe keeps."""
    if type(dtype) in _NAMED_TYPES:
        return type(dtype).__name__
    if isinstance(dtype, pl.Decimal):
        return f"Decimal({dtype.scale})"
    if isinstance(dtype, pl.Datetime):
        return f"Datetime({dtype.time_unit}, {dtype.time_zone or _NAIVE})"
    if isinstance(dtype, pl.Duration):
        return f"Duration({dtype.time_unit})"
    return "String" if is_text(dtype) else _OTHER


def is_tag(text: str) -> bool:
    return _TAG.fullmatch(text) is not None


def dtype_of(tag: str) -> pl.DataType:
    name, *detail = (part for part in re.findall(r"[\w/+:-]+", tag) if part != _NAIVE)
    if name == "Decimal":
        return pl.Decimal(38, int(detail[0]))
    dtype: pl.DataType = getattr(pl.datatypes, name)(*detail)
    return dtype


def conversion(
    name: str, tag: str, found: pl.DataType, parser: Parser | None = None
) -> Conversion | None:
    """How to read a column that has type `found`, or None if it will do as it is."""
    if tag == _OTHER or tag == tag_of(found):
        return None
    wanted = dtype_of(tag)
    if isinstance(found, pl.Null):
        return Conversion(wanted, lambda values: values.cast(wanted), native=True)
    if wanted.is_numeric() and found.is_numeric():
        return None
    if is_text(found) and (
        wanted.is_numeric() or isinstance(wanted, pl.Date | pl.Datetime | pl.Time)
    ):
        parser = parser or (Numbers if wanted.is_numeric() else Times)(wanted)
        return Conversion(wanted, partial(parser.read, name=name))
    if wanted.is_numeric() and isinstance(found, pl.Boolean):
        return Conversion(wanted, lambda values: values.cast(pl.UInt8).cast(wanted), native=True)
    if is_scalar(found):
        if isinstance(wanted, pl.String):
            return Conversion(wanted, partial(as_labels, dtype=found), native=True)
        if isinstance(wanted, pl.Boolean):
            return Conversion(wanted, partial(_booleans, name=name))
        if _same_family(wanted, found):
            return _other_time(name, tag, found)
        if wanted.is_temporal() and is_text(found):
            return Conversion(wanted, partial(_only_nulls, name=name, dtype=wanted))
    raise ColumnError(
        f"Column {name!r} had type {tag} when the step was fitted, but now has type {found}. "
        "Cast it first."
    )


def _other_time(name: str, tag: str, found: pl.DataType) -> Conversion | None:
    """A recipe of version 1 does not say whether a Datetime had a zone."""
    wanted, zone = dtype_of(tag), found.time_zone if isinstance(found, pl.Datetime) else None
    if isinstance(wanted, pl.Datetime) and "," not in tag:
        if isinstance(found, pl.Datetime) and found.time_unit == wanted.time_unit:
            return None
    elif isinstance(wanted, pl.Datetime) and (wanted.time_zone is None) != (zone is None):
        then, now = (
            f"time zone {one}" if one else "no time zone" for one in (wanted.time_zone, zone)
        )
        raise ColumnError(
            f"Column {name!r} had {then} when the step was fitted, but now has {now}, so its "
            "times could be hours off. Use .dt.replace_time_zone() to say which zone they are in."
        )
    return Conversion(wanted, lambda values: values.cast(wanted), native=True)


def _same_family(first: pl.DataType, second: pl.DataType) -> bool:
    families = (pl.Date | pl.Datetime, pl.Duration)
    return any(isinstance(first, family) and isinstance(second, family) for family in families)


def _booleans(values: pl.Series, name: str) -> pl.Series:
    text = (
        as_labels(values, values.dtype)
        .cast(pl.String)
        .str.strip_chars()
        .str.to_lowercase()
        .replace("", None)
    )
    truth = text.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
    return _checked(truth, text, name, "true or false")


def _only_nulls(values: pl.Series, name: str, dtype: pl.DataType) -> pl.Series:
    """A column without any value is read from a file as text."""
    return _checked(pl.Series(dtype=dtype).clear(len(values)), values, name, str(dtype))


def _checked(read: pl.Series, raw: pl.Series, name: str, expected: str) -> pl.Series:
    if read.null_count() > raw.null_count():
        wrong = raw.filter(read.is_null()).drop_nulls()[0]
        raise DataError(
            f"Column {name!r} held {expected} values when the step was fitted, but now holds "
            f"{wrong!r}. Convert the column first."
        )
    return read
