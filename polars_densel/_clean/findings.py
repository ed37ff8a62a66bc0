"""What each column turns out to hold."""

from __future__ import annotations

import math
from typing import NamedTuple

import polars as pl

from polars_densel._clean.survey import ColumnSurvey, Survey
from polars_densel._columns.levels import is_missing
from polars_densel._columns.lookup import check_separator
from polars_densel._columns.text_numbers import Notation, read_numbers
from polars_densel._engine.source import Source
from polars_densel.exceptions import DataError


class Finding(NamedTuple):
    """What a column turned out to hold."""

    rows: int
    missing: int
    few_values: float
    """How many distinct values it has, or infinity if the survey stopped counting."""
    counter: bool
    number_type: pl.DataType | None
    """Set if the column is text that holds numbers."""
    notation: Notation
    needs_nulls: bool

    @property
    def constant(self) -> bool:
        """One value beside missing ones is not constant: a tick box can separate classes."""
        return self.few_values + (self.missing > 0) <= 1


def examine(source: Source) -> tuple[dict[str, Finding], dict[str, str], int]:
    """Each column's finding, the doubts about text that looks like numbers, and the empty rows."""
    check_separator(source.schema)
    survey = source.reduce(list(source.schema), Survey.of)
    if not survey.columns or not survey.columns[0].rows + survey.empty_rows:
        raise DataError.no_rows()
    surveys = dict(zip(source.schema, survey.columns, strict=True))
    doubts = {
        name: doubt
        for name, seen in surveys.items()
        if seen.spellings and (doubt := seen.spellings.doubt)
    }
    findings = {name: _finding(name, seen) for name, seen in surveys.items()}
    return findings, doubts, survey.empty_rows


def _finding(name: str, seen: ColumnSurvey) -> Finding:
    spellings, distinct = seen.spellings, seen.distinct
    number_type = spellings.dtype if spellings else None
    notation = spellings.notation if spellings else "point"
    missing = seen.nulls + (spellings.markers if spellings and number_type else seen.other_missing)
    if spellings and distinct is not None:
        text = pl.Series(list(distinct), dtype=pl.String)
        values = read_numbers(text, name, number_type, notation) if number_type else text
        distinct = frozenset(values.filter(~is_missing(values)))
    few = math.inf if distinct is None else len(distinct)
    counter = seen.run is not None and seen.run[0] in (0, 1) and seen.rows > 1
    return Finding(seen.rows, missing, few, counter, number_type, notation, seen.other_missing > 0)
