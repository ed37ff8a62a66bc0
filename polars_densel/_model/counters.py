"""Noticing a row number among a model's features."""

from collections.abc import Sequence

import polars as pl

from polars_densel._engine.frames import column
from polars_densel.exceptions import warn

_LEAST_RISING_ROWS = 30


def rising_columns(rows: pl.DataFrame, names: Sequence[str]) -> list[str]:
    """Integers that rise with every row, as a row number or an ID does."""
    columns = {name: column(rows, name) for name in names if rows.height >= _LEAST_RISING_ROWS}
    return [
        name
        for name, values in columns.items()
        if values.dtype.is_integer() and values.is_sorted() and values.n_unique() == len(values)
    ]


def mention_counters(rows: pl.DataFrame, names: Sequence[str]) -> None:
    for name in rising_columns(rows, names):
        warn(
            f"Feature {name!r} rises with every row, like a row number or an ID. If the rows are "
            "ordered by class it gives the answer away: drop it."
        )
