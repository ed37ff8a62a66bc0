"""What cleaning needs to know of each column."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._columns.kinds import is_scalar, is_text
from polars_densel._columns.levels import is_missing
from polars_densel._columns.text_numbers import Spellings, spellings_of
from polars_densel._engine.frames import column
from polars_densel._engine.source import Batch, Each
from polars_densel._engine.threads import in_parallel, pieces

FEW_SPELLINGS = 64
"""Text keeps this many distinct values: markers and spellings of one number can be several."""
_PROBE_ROWS = 16
_TALLIED_VALUES = 2**22


@dataclass(frozen=True)
class ColumnSurvey:
    rows: int
    nulls: int
    other_missing: int
    """NaN, or blank text."""
    distinct: frozenset[object] | None
    """The values, unless there are too many for the column to be constant."""
    run: tuple[float, float] | None
    """The first and last value, if each value is one more than the one before."""
    spellings: Spellings | None = None

    def merge(self, later: ColumnSurvey) -> ColumnSurvey:
        if not self.rows or not later.rows:
            return later if later.rows else self
        distinct = run = spellings = None
        if self.distinct is not None and later.distinct is not None:
            both = self.distinct | later.distinct
            distinct = both if len(both) <= FEW_SPELLINGS else None
        if self.run and later.run and self.run[1] + 1 == later.run[0]:
            run = (self.run[0], later.run[1])
        if self.spellings and later.spellings:
            spellings = self.spellings.merge(later.spellings)
        counts = (self.rows + later.rows, self.nulls + later.nulls)
        return ColumnSurvey(
            *counts, self.other_missing + later.other_missing, distinct, run, spellings
        )


@dataclass(frozen=True)
class Survey:
    columns: Each[ColumnSurvey]
    empty_rows: int
    """Rows with nothing in any column, as spreadsheets leave them. The columns omit these."""

    @classmethod
    def of(cls, batch: Batch) -> Survey:
        rows = _without_empty_rows(batch.rows)
        texts = [values.name for values in rows if isinstance(values.dtype, pl.String)]
        others = [values.name for values in rows if not isinstance(values.dtype, pl.String)]
        surveys = in_parallel(lambda name: _survey(column(rows, name)), others)
        for names in pieces(texts, _TALLIED_VALUES // max(rows.height, 1)):
            surveys += _survey_texts([column(rows, name) for name in names])
        by_name = dict(zip([*others, *texts], surveys, strict=True))
        return cls(Each(by_name[name] for name in rows.columns), batch.rows.height - rows.height)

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
        return ColumnSurvey(len(values), nulls, 0, None, None)
    suspect = values.dtype.is_float() and math.isnan(values.sum())
    missing = is_missing(values) if suspect or is_text(values.dtype) else None
    present = values if missing is None else values.filter(~missing)
    others = 0 if missing is None else len(values) - len(present) - nulls
    if is_text(values.dtype):
        levels = present.unique()
        few = frozenset(levels) if len(levels) <= FEW_SPELLINGS else None
        return ColumnSurvey(len(values), nulls, others, few, None)
    exact = present.to_physical() if values.dtype.is_temporal() else present
    distinct = set(exact.head(_PROBE_ROWS).to_list()) - {None}
    if len(distinct) < 2:
        distinct = {exact.min(), exact.max()} - {None}
    few = frozenset(distinct) if len(distinct) < 2 else None
    return ColumnSurvey(len(values), nulls, others, few, _run(values))


def _survey_texts(columns: Sequence[pl.Series]) -> list[ColumnSurvey]:
    def tally(values: pl.Series) -> pl.DataFrame:
        counted = values.drop_nulls().alias("text").value_counts(name="rows")
        return counted.cast({"rows": pl.Int64})

    tallies = in_parallel(tally, columns)
    surveys = []
    for values, counted, spellings in zip(columns, tallies, spellings_of(tallies), strict=True):
        distinct = frozenset(counted["text"]) if counted.height <= FEW_SPELLINGS else None
        run = None
        if counted.height == spellings.numbers == len(values):
            run = _run(values.str.strip_chars().cast(pl.Float64, strict=False))
        counts = (len(values), values.null_count(), spellings.blanks)
        surveys.append(ColumnSurvey(*counts, distinct, run, spellings))
    return surveys


def _run(values: pl.Series) -> tuple[float, float] | None:
    if not values.dtype.is_numeric() or values.has_nulls() or not len(values):
        return None
    first, last = float(values[0]), float(values[-1])
    if last - first != len(values) - 1:
        return None
    steady = (values.cast(pl.Float64).to_numpy() == first + np.arange(len(values))).all()
    return (first, last) if steady else None
