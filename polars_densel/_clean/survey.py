"""What cleaning needs to know of each column."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._clean.text import TextSurvey
from polars_densel._columns.kinds import is_scalar, is_text
from polars_densel._columns.levels import is_missing
from polars_densel._engine.frames import column
from polars_densel._engine.source import Batch, Each
from polars_densel._engine.threads import in_parallel

_MOST_LEVELS = 1024
"""Text keeps so many distinct values, for new data to be matched to."""
_PROBE_ROWS = 16


class Rise(NamedTuple):
    """The ends of a column of whole numbers, each larger than the one before."""

    first: float
    last: float


@dataclass(frozen=True)
class ColumnSurvey:
    rows: int
    nulls: int
    other_missing: int
    """NaN, or blank text."""
    distinct: frozenset[object] | None
    """The values, unless there are more than text keeps, or than one of any other type."""
    rise: Rise | None = None
    text: TextSurvey | None = None

    def merge(self, later: ColumnSurvey) -> ColumnSurvey:
        if not self.rows or not later.rows:
            return later if later.rows else self
        distinct = rise = None
        if self.distinct is not None and later.distinct is not None:
            both = self.distinct | later.distinct
            distinct = both if len(both) <= _MOST_LEVELS else None
        if self.rise and later.rise and self.rise.last < later.rise.first:
            rise = Rise(self.rise.first, later.rise.last)
        text = self.text.merge(later.text) if self.text and later.text else None
        counts = (self.rows + later.rows, self.nulls + later.nulls)
        return ColumnSurvey(*counts, self.other_missing + later.other_missing, distinct, rise, text)


@dataclass(frozen=True)
class Survey:
    columns: Each[ColumnSurvey]
    empty_rows: int
    """Rows with nothing in any column, as spreadsheets leave them. The columns omit these."""

    @classmethod
    def of(cls, batch: Batch) -> Survey:
        rows = _without_empty_rows(batch.rows)
        surveys = in_parallel(lambda name: _survey(column(rows, name)), rows.columns)
        return cls(Each(surveys), batch.rows.height - rows.height)

    def merge(self, later: Survey) -> Survey:
        return Survey(self.columns.merge(later.columns), self.empty_rows + later.empty_rows)


def _without_empty_rows(rows: pl.DataFrame) -> pl.DataFrame:
    if rows.width < 2:
        return rows
    empty = pl.repeat(True, rows.height, eager=True)
    for values in sorted(rows, key=lambda values: is_text(values.dtype)):
        if not (values.has_nulls() or is_text(values.dtype)):
            return rows
        unnamed = values.alias("")
        empty &= is_missing(unnamed) if is_text(values.dtype) else unnamed.is_null()
        if not empty.any():
            return rows
    return rows.filter(~empty)


def _survey(values: pl.Series) -> ColumnSurvey:
    nulls = values.null_count()
    if not is_scalar(values.dtype):
        return ColumnSurvey(len(values), nulls, 0, None)
    if is_text(values.dtype):
        return _survey_text(values)
    suspect = values.dtype.is_float() and math.isnan(values.sum())
    present = values.filter(~is_missing(values)) if suspect else values
    others = len(values) - len(present) - nulls if suspect else 0
    exact = present.to_physical() if values.dtype.is_temporal() else present
    distinct = set(exact.head(_PROBE_ROWS).to_list()) - {None}
    if len(distinct) < 2:
        distinct = {exact.min(), exact.max()} - {None}
    few = frozenset(distinct) if len(distinct) < 2 else None
    rise = _rise(values) if values.dtype.is_numeric() else None
    return ColumnSurvey(len(values), nulls, others, few, rise)


def _survey_text(values: pl.Series) -> ColumnSurvey:
    rows, nulls, counted = len(values), values.null_count(), None
    if values.head(4 * _MOST_LEVELS).n_unique() <= 2 * _MOST_LEVELS:  # each value is studied once
        counted = values.drop_nulls().alias("text").value_counts(name="rows")
    is_few = counted is not None and counted.height <= _MOST_LEVELS
    distinct = frozenset(counted["text"]) if counted is not None and is_few else None
    if values.dtype != pl.String:  # someone has said that these are categories
        return ColumnSurvey(rows, nulls, int(is_missing(values).sum()) - nulls, distinct)
    text = TextSurvey.of(values) if counted is None else TextSurvey.of(*counted)
    return ColumnSurvey(rows, nulls, text.blanks, distinct, _rise(values), text)


def _rise(values: pl.Series) -> Rise | None:
    if values.has_nulls() or not len(values):
        return None
    try:  # a look at the start rules out nearly every column
        start = [float(value) for value in values.head(_PROBE_ROWS)]
    except ValueError:
        return None
    if start != sorted(set(start)) or not all(value.is_integer() for value in start):
        return None
    values = values.str.strip_chars() if values.dtype == pl.String else values
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    is_rise = (numbers[1:] > numbers[:-1]).all() and (numbers == np.floor(numbers)).all()
    return Rise(numbers[0], numbers[-1]) if is_rise else None
