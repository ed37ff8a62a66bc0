"""Columns as floating-point arrays, without losing the digits of large integers."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from polars_densel._arrays import Floats

EXACT_IN_FLOAT = 2**53
_NUMPY_HAS = {pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt8}
_MAY_BE_WIDE = {pl.Int64, pl.UInt64, pl.Int128, pl.UInt128, pl.Decimal, pl.Datetime, pl.Duration}
_LANDMARKS = 512
_NO_LANDMARKS = pl.Series(dtype=pl.Float64)


def landmarks(values: pl.Series) -> pl.Series:
    """A few values, which are enough to choose an origin from."""
    if type(values.dtype) not in _MAY_BE_WIDE:
        return _NO_LANDMARKS
    present = values.drop_nulls()
    return present.gather_every(len(present) // _LANDMARKS + 1)


def origin_of(values: pl.Series) -> int:
    """A whole number to subtract so that neighbouring values stay apart as floats; usually 0."""
    if type(values.dtype) not in _MAY_BE_WIDE:
        return 0
    whole = values if values.dtype.is_integer() else values.to_physical()
    low, high = whole.min(), whole.max()
    if not isinstance(low, int) or not isinstance(high, int) or max(-low, high) < EXACT_IN_FLOAT:
        return 0
    ordered = whole.drop_nulls().unique().sort()  # a much-repeated sentinel counts once
    middle: int = ordered[(len(ordered) - 1) // 2]
    scale = 10**values.dtype.scale if isinstance(values.dtype, pl.Decimal) else 1
    return middle // scale if abs(middle) >= EXACT_IN_FLOAT // 2 else 0


def as_floats(values: pl.Series, origin: int = 0) -> Floats:
    """The values less `origin`, NaN where missing. Times are counts of their own unit."""
    dtype = values.dtype
    if not origin and type(dtype) in _NUMPY_HAS:
        return values.to_numpy().astype(float, copy=False)
    if dtype.is_temporal():
        values = values.to_physical()
    if origin:
        if dtype.is_float():
            return as_floats(values) - origin
        exact = dtype if isinstance(dtype, pl.Decimal | pl.UInt128) else pl.Int128()
        wide, zero = values.alias("").cast(exact), pl.Series([origin]).cast(exact, strict=False)
        if isinstance(dtype, pl.UInt128):  # has no signed type to widen to
            above = (wide - zero).cast(pl.Float64).to_numpy()
            return np.where((wide >= zero).fill_null(True), above, -as_floats(zero - wide))
        values = wide - zero
    return values.cast(pl.Float64).to_numpy()


def origins_of(frame: pl.DataFrame, dtypes: Iterable[pl.DataType]) -> list[int]:
    """The types are passed in, as Polars is slow to list those of many columns."""
    return [
        origin_of(frame.to_series(at).alias("")) if type(dtype) in _MAY_BE_WIDE else 0
        for at, dtype in enumerate(dtypes)
    ]


def as_matrix(frame: pl.DataFrame, origins: Sequence[int], *, plain: bool = False) -> Floats:
    """One row of the result for each column. A single Float64 column is not copied.

    `plain` promises what `are_plain` tells, and lets Polars convert many columns in one call.
    """
    if frame.width == 1:
        return as_floats(frame.to_series().alias(""), origins[0])[None]
    if plain and not any(origins):
        return frame.to_numpy(order="fortran").T.astype(float, copy=False)
    rows = [as_floats(values.alias(""), at) for values, at in zip(frame, origins, strict=True)]
    return np.array(rows).reshape(len(rows), frame.height)


def are_plain(dtypes: Iterable[pl.DataType]) -> bool:
    """Whether NumPy has all these types."""
    return set(map(type, dtypes)) <= _NUMPY_HAS
