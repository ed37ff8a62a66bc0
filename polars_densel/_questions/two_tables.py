"""An old and a new table as one source, in which they are two classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from polars_densel._columns.conform import conformed, conversion, tag_of
from polars_densel._columns.kinds import is_scalar, is_text
from polars_densel._engine.frames import Schema, column, only, unused_name
from polars_densel._engine.source import Batch, Mergeable, Source, Transform
from polars_densel.exceptions import ColumnError, DataError, DenselError

SIDES = pl.Enum(["before", "after"])


@dataclass
class TwoTables(Source):
    old: Source
    new: Source
    schema: Schema
    side: str
    """The column that tells which table a row is from."""

    @classmethod
    def of(cls, old: Source, new: Source) -> TwoTables:
        """A column that one table lacks is missing in all its rows."""
        absent = pl.Null()
        schema = {
            name: _common_type(name, old.schema.get(name, absent), new.schema.get(name, absent))
            for name in dict.fromkeys([*new.schema, *old.schema])
        }
        side = unused_name("table", schema)
        return cls(old, new, schema | {side: SIDES}, side)

    def reduce[Summary: Mergeable](
        self, names: Sequence[str], summarise: Callable[[Batch], Summary], *, last: bool = False
    ) -> Summary:
        def of_one(source: Source, side: str) -> Summary:
            def of_batch(batch: Batch) -> Summary:
                if not batch.rows.height:
                    which = "old" if source is self.old else "new"
                    raise DataError(f"The {which} table has no rows. Check any filter on it.")
                return summarise(batch._replace(rows=self._conformed(batch.rows, names, side)))

            own = [name for name in names if name in source.schema]
            return source.reduce(own or list(source.schema)[:1], of_batch, last=last)

        return of_one(self.old, "before").merge(of_one(self.new, "after"))

    def _conformed(self, rows: pl.DataFrame, names: Sequence[str], side: str) -> pl.DataFrame:
        found, changed = rows.schema, []
        for name in dict.fromkeys(names):
            dtype = self.schema[name]
            if name not in found:
                value = side if name == self.side else None
                changed.append(pl.repeat(value, rows.height, dtype=dtype, eager=True).alias(name))
            elif found[name] != dtype:
                changed.append(_converted(column(rows, name), name, dtype).alias(name))
        return only(rows.with_columns(changed), list(dict.fromkeys(names)))

    def then(self, step: Transform) -> Source:
        raise NotImplementedError("The two tables are only ever compared as they are.")


def _common_type(name: str, old: pl.DataType, new: pl.DataType) -> pl.DataType:
    """One in which equal values are equal. Text beside anything else is read as that."""
    if old == new or isinstance(new, pl.Null):
        return old
    if isinstance(old, pl.Null):
        return new
    if is_text(old) or is_text(new):
        return pl.String() if is_text(old) and is_text(new) else new if is_text(old) else old
    if all(dtype.is_numeric() or dtype == pl.Boolean for dtype in (old, new)):
        return pl.Float32() if pl.Float32 in (old, new) else pl.Float64()
    if not is_scalar(old) and not is_scalar(new):
        return old
    dtype = old if isinstance(new, pl.Date) or isinstance(old, pl.Datetime) else new
    try:
        conversion(name, tag_of(old), new)
    except ColumnError:
        raise ColumnError(
            f"Column {name!r} has type {old} in the old table and {new} in the new one, which "
            "cannot be compared. Cast one of them."
        ) from None
    return dtype


def _converted(values: pl.Series, name: str, dtype: pl.DataType) -> pl.Series:
    try:
        reading = conversion(name, tag_of(dtype), values.dtype)
        return conformed(values, reading).cast(dtype)
    except DenselError as error:
        raise DataError(
            f"Column {name!r} has type {dtype} in one table, and in the other is text that cannot "
            "all be read as that. Clean both tables with one recipe, or cast the column."
        ) from error
