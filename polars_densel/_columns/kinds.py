"""Telling the kinds of column apart."""

import polars as pl

_TEXT = {pl.String, pl.Categorical, pl.Enum}


def is_text(dtype: pl.DataType) -> bool:
    return type(dtype) in _TEXT


def is_categorical(dtype: pl.DataType) -> bool:
    return is_text(dtype) or isinstance(dtype, pl.Boolean)


def is_quantity(dtype: pl.DataType) -> bool:
    """Whether the values lie on a line."""
    return dtype.is_numeric() or dtype.is_temporal() or isinstance(dtype, pl.Boolean | pl.Null)


def is_scalar(dtype: pl.DataType) -> bool:
    return is_quantity(dtype) or is_text(dtype)
