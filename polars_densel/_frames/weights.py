"""Row weights."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._frames.columns import Frame, Schema, column, require
from polars_densel._frames.numbers import as_floats
from polars_densel.exceptions import ColumnError, DataError

Weights: TypeAlias = str | pl.Expr | pl.Series | Floats | Sequence[float] | None

_ATTACHED = "(weights)"


def attach_weights(frame: Frame, weights: Weights) -> tuple[Frame, str | None]:
    """The frame with its weights as a column, and that column's name."""
    if weights is None or isinstance(weights, str):
        return frame, weights
    if not isinstance(weights, pl.Expr):
        weights = pl.Series(weights, strict=False)
        if isinstance(frame, pl.DataFrame) and len(weights) != frame.height:
            raise DataError(f"There are {len(weights):,} weights for {frame.height:,} rows.")
    return frame.with_columns(weights.alias(_ATTACHED)), _ATTACHED


def check_weights(schema: Schema, name: str | None) -> None:
    if name is not None:
        require(schema, name, "Weights")
        if not (schema[name].is_numeric() or schema[name] == pl.Boolean):
            raise ColumnError(f"Weights {name!r} have type {schema[name]}; they must be numbers.")


def read_weights(rows: pl.DataFrame, name: str | None) -> Floats | None:
    if name is None:
        return None
    weights = as_floats(column(rows, name))
    wrong = ~(np.isfinite(weights) & (weights >= 0))
    if wrong.any():
        raise DataError(
            f"Weights {name!r} hold {rows.get_column(name)[int(wrong.argmax())]!r}. Every weight "
            "must be a finite number of at least 0; use 0 to leave a row out."
        )
    return weights
