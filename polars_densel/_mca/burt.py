"""The Burt table: how often each two levels of some categorical columns occur together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.kinds import is_categorical
from polars_densel._columns.levels import factorize, unite
from polars_densel._columns.lookup import Columns, check_separator, working_columns
from polars_densel._engine.frames import Schema, column
from polars_densel._engine.source import Batch, Source
from polars_densel._engine.threads import for_each_column
from polars_densel._mca.co_occurrences import co_occurrences
from polars_densel.exceptions import ColumnError, DataError, LimitError

MAX_LEVELS = 5000
_REMEDY = "Bin numbers with discretize_quantiles first, or cast codes to String or Enum."


@dataclass(frozen=True)
class Burt:
    names: Sequence[str]
    levels: list[pl.Series]
    with_missing: list[bool]
    """Whether missing follows the column's levels as one more."""
    counts: Ints
    rows: int

    @classmethod
    def of(cls, batch: Batch) -> Burt:
        rows, names = batch.rows, batch.rows.columns

        def read(name: str) -> tuple[pl.Series, Ints, bool]:
            levels, codes = factorize(column(rows, name))
            _check_limit([name], [len(levels)])
            return levels, codes.astype(np.uint16), bool(codes.max(initial=-1) == len(levels))

        found = for_each_column(read, names, rows.height)
        levels, codes, with_missing = map(list, zip(*found, strict=True))
        sizes = _sizes(names, levels, with_missing)
        counts = co_occurrences(codes, sizes) if rows.height else np.zeros((0, 0), np.int64)
        return cls(names, levels, with_missing, counts, rows.height)

    def merge(self, later: Burt) -> Burt:
        united = [unite(*pair) for pair in zip(self.levels, later.levels, strict=True)]
        levels = [both for both, _, _ in united]
        with_missing = [a or b for a, b in zip(self.with_missing, later.with_missing, strict=True)]
        sizes, rows = _sizes(self.names, levels, with_missing), self.rows + later.rows
        if sum(sizes) == len(self.counts) == len(later.counts):  # both have every level
            return Burt(self.names, levels, with_missing, self.counts + later.counts, rows)
        starts = np.cumsum(sizes) - sizes
        counts = np.zeros((sum(sizes), sum(sizes)), np.int64)
        for side, part in enumerate((self, later)):
            places = [
                start + np.append(sides[side], np.full(int(missing), len(both)))
                for start, missing, (both, *sides) in zip(
                    starts, part.with_missing, united, strict=True
                )
            ]
            at = np.concatenate(places)
            counts[np.ix_(at, at)] += part.counts
        return Burt(self.names, levels, with_missing, counts, rows)

    @np.errstate(invalid="ignore", divide="ignore")
    def correlations(self) -> Floats:
        """Between the 0/1 indicators of each two levels; NaN for a level that every row has."""
        shares = self.counts.diagonal() / self.rows
        spread = np.sqrt(shares * (1 - shares))
        found: Floats = (self.counts / self.rows - np.outer(shares, shares)) / np.outer(
            spread, spread
        )
        return found

    def labels(self) -> dict[str, list[str | None]]:
        """Each column's levels as text, in the table's order."""
        return {
            name: [
                str(level).lower() if isinstance(level, bool) else level
                for level in levels.to_list()
            ]
            + [None] * missing
            for name, levels, missing in zip(
                self.names, self.levels, self.with_missing, strict=True
            )
        }


def _sizes(names: Sequence[str], levels: list[pl.Series], with_missing: list[bool]) -> list[int]:
    sizes = [len(found) + missing for found, missing in zip(levels, with_missing, strict=True)]
    _check_limit(names, sizes)
    return sizes


def _check_limit(names: Sequence[str], sizes: list[int]) -> None:
    if sum(sizes) > MAX_LEVELS:
        most, name = max(zip(sizes, names, strict=True))
        raise LimitError(
            f"The columns have more levels in all than the limit of {MAX_LEVELS:,}; {name!r} has "
            f"the most, at least {most:,}. Pass an ID in keep=, pool rare levels, or use fewer "
            "columns."
        )


def burt_of(source: Source, columns: Columns | None, spared: Collection[str] = ()) -> Burt:
    """Of the columns asked for, or of all the categorical ones."""
    schema = source.schema
    check_separator(schema)
    remedy = f"It is not categorical. {_REMEDY}"
    names, others = working_columns(schema, columns, spared, is_categorical, remedy)
    if others and columns is not None:
        raise ColumnError(f"Column {others[0]!r} has type {schema[others[0]]}. {remedy}")
    if not names:
        raise ColumnError(f"There are no categorical columns to work on. {_REMEDY}")
    burt = source.reduce(names, Burt.of)
    if not burt.rows:
        raise DataError.no_rows()
    return burt


def level_table(levels: dict[str, list[str | None]]) -> pl.DataFrame:
    """One row for each level; a null level is the missing value."""
    rows = [(name, level) for name in levels for level in levels[name]]
    return pl.DataFrame(rows, {"column": pl.String, "level": pl.String}, orient="row")


def burt_table(source: Source, columns: Columns | None) -> pl.DataFrame:
    burt = burt_of(source, columns)
    levels = level_table(burt.labels())
    first, second = np.indices(burt.counts.shape, np.uint32).reshape(2, -1)
    others = levels[second].rename({"column": "other", "level": "other_level"})
    return levels[first].hstack(others).with_columns(count=burt.counts.ravel())


BURT_SCHEMA: Schema = {
    **dict.fromkeys(("column", "level", "other", "other_level"), pl.String()),
    "count": pl.Int64(),
}
