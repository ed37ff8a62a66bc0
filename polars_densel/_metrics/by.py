"""The `by` columns of a table with a row for each of their values."""

import polars as pl

from polars_densel._arrays import Ints
from polars_densel._columns.lookup import Columns, require_scalar, resolve
from polars_densel._columns.wording import listed
from polars_densel._engine.frames import Schema
from polars_densel.exceptions import ColumnError


def numbered_keys(keys: pl.DataFrame) -> tuple[pl.DataFrame, Ints | None]:
    """The distinct rows of the `by` columns, in order, and each row's number among them."""
    if not keys.width:
        return keys, None
    keys = keys.rename({name: f"by_{at}" for at, name in enumerate(keys.columns)})
    distinct = keys.unique().sort(keys.columns, nulls_last=True)
    numbered = distinct.with_row_index("group")
    joined = keys.join(numbered, keys.columns, nulls_equal=True, maintain_order="left")
    return distinct, joined["group"].cast(pl.Int64).to_numpy()


def schema_by(schema: Schema, by: Columns, own: dict[str, pl.DataType]) -> Schema:
    """The `by` columns, and then a table's own."""
    names = resolve(schema, by, "by")
    for name in names:
        require_scalar(schema, name, "In by=,")
    if clashes := [name for name in names if name in own]:
        raise ColumnError(f"The result has its own {listed(clashes)}. Rename that by= column.")
    return {name: schema[name] for name in names} | own
