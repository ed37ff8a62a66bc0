"""A frame as the arrays that scikit-learn takes, without any encoding."""

from typing import Any

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.kinds import is_quantity
from polars_densel._columns.lookup import require
from polars_densel._columns.numbers import as_floats
from polars_densel._columns.wording import rows_of
from polars_densel._engine.frames import column
from polars_densel.exceptions import ColumnError, warn


def to_arrays(rows: pl.DataFrame, target: str) -> tuple[Floats, np.ndarray[Any, Any]]:
    require(rows.schema, target, "Target")
    names = [name for name in rows.columns if name != target]
    matrix = np.empty((rows.height, len(names)), order="F")
    for at, name in enumerate(names):
        values = column(rows, name)
        if isinstance(values.dtype, pl.Enum):
            values = values.to_physical()
        if not is_quantity(values.dtype):
            raise ColumnError(
                f"Column {name!r} has type {values.dtype}, and codes made up for it would differ "
                "from frame to frame. Cast it to an Enum, drop it, or let train() encode it."
            )
        matrix[:, at] = as_floats(values)
    labels = column(rows, target)
    if labels.has_nulls():
        warn(f"Target {target!r} is missing in {rows_of(labels.null_count())}; y keeps them.")
    return matrix, labels.to_numpy(writable=True)
