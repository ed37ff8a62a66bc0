"""Bringing a column of new data to the type that it had in training."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from polars_densel._columns.kinds import is_scalar, is_text
from polars_densel._columns.levels import as_labels
from polars_densel._columns.text_numbers import Notation, read_numbers
from polars_densel.exceptions import ColumnError, DataError

_OTHER = "other"
_TAG = re.compile(
    r"U?Int(8|16|32|64|128)|Float(16|32|64)|Decimal\((3[0-8]|[12]?[0-9])\)"
    rf"|(Datetime|Duration)\([mun]s\)|Date|Time|Boolean|String|{_OTHER}"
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


def tag_of(dtype: pl.DataType) -> str:
    """A type as the text that a recipe keeps."""
    if type(dtype) in _NAMED_TYPES:
        return type(dtype).__name__
    if isinstance(dtype, pl.Decimal):
        return f"Decimal({dtype.scale})"
    if isinstance(dtype, pl.Datetime | pl.Duration):
        return f"{dtype.base_type()}({dtype.time_unit})"
    return "String" if is_text(dtype) else _OTHER


def is_tag(text: str) -> bool:
    return _TAG.fullmatch(text) is not None


def dtype_of(tag: str) -> pl.DataType:
    name, *detail = re.findall(r"\w+", tag)
    if name == "Decimal":
        return pl.Decimal(38, int(detail[0]))
    dtype: pl.DataType = getattr(pl.datatypes, name)(*detail)
    return dtype


def conversion(
    name: str, tag: str, found: pl.DataType, notation: Notation | None = None
) -> Conversion | None:
    """How to read a column that has type `found`, or None if it will do as it is."""
    if tag == _OTHER or tag == tag_of(found):
        return None
    wanted = dtype_of(tag)
    if isinstance(found, pl.Null):
        return Conversion(wanted, lambda values: values.cast(wanted), native=True)
    if wanted.is_numeric() and found.is_numeric():
        return None
    if wanted.is_numeric() and is_text(found):
        return Conversion(wanted, partial(_numbers, name=name, dtype=wanted, notation=notation))
    if wanted.is_numeric() and isinstance(found, pl.Boolean):
        return Conversion(wanted, lambda values: values.cast(pl.UInt8).cast(wanted), native=True)
    if is_scalar(found):
        if isinstance(wanted, pl.String):
            return Conversion(wanted, partial(as_labels, dtype=found), native=True)
        if isinstance(wanted, pl.Boolean):
            return Conversion(wanted, partial(_booleans, name=name))
        if _same_family(wanted, found):
            return Conversion(wanted, lambda values: values.cast(wanted), native=True)
        if wanted.is_temporal() and is_text(found):
            return Conversion(wanted, partial(_times, name=name, dtype=wanted))
    raise ColumnError(
        f"Column {name!r} had type {tag} when the step was fitted, but now has type {found}. "
        "Cast it first."
    )


def _same_family(first: pl.DataType, second: pl.DataType) -> bool:
    families = (pl.Date | pl.Datetime, pl.Duration)
    return any(isinstance(first, family) and isinstance(second, family) for family in families)


def _numbers(
    values: pl.Series, name: str, dtype: pl.DataType, notation: Notation | None
) -> pl.Series:
    """Text where integers were expected may hold fractions, which are not to be lost."""
    try:
        return read_numbers(values, name, dtype, notation)
    except DataError:
        return read_numbers(values, name, pl.Float64(), notation)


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


def _times(values: pl.Series, name: str, dtype: pl.DataType) -> pl.Series:
    """Formats differ too much between countries to be guessed, so any text is refused."""
    return _checked(pl.Series(dtype=dtype).clear(len(values)), values, name, str(dtype))


def _checked(read: pl.Series, raw: pl.Series, name: str, expected: str) -> pl.Series:
    if read.null_count() > raw.null_count():
        wrong = raw.filter(read.is_null()).drop_nulls()[0]
        raise DataError(
            f"Column {name!r} held {expected} values when the step was fitted, but now holds "
            f"{wrong!r}. Convert the column first."
        )
    return read
