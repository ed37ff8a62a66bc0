"""What each column turns out to hold."""

import math
from typing import NamedTuple

import polars as pl

from polars_densel._clean.survey import ColumnSurvey, Rise, Survey
from polars_densel._columns.kinds import is_text
from polars_densel._columns.labels import tidy
from polars_densel._columns.lookup import check_separator
from polars_densel._columns.parsers.protocol import Conventions, Doubt, Parser
from polars_densel._engine.source import Source
from polars_densel.exceptions import DataError

_FEW_SPELLINGS = 64
"""Markers, and spellings of one number, are no more than these."""
_ROWS_PER_STEP = 20
"""Measurements this dense would repeat a value, except once in 20,000 tables."""
_LONGEST_SERIES = 200
"""Fewer rows in even steps may be ages, doses or years."""
_LATEST_START = 5
"""In spans. The last fifth of a file is still a counter, and a run of years is not."""


class Finding(NamedTuple):
    rows: int
    missing: int
    few_values: float
    """How many distinct values it has, or infinity if the survey stopped counting."""
    counter: bool
    has_nan: bool
    parser: Parser | None = None
    doubt: Doubt | None = None
    """Why text stays text."""
    levels: list[str] | None = None
    """The tidy labels of text that stays text; none if they are very many."""
    untidy: bool = False

    @property
    def constant(self) -> bool:
        """One value beside missing ones is not constant: a tick box can separate classes."""
        return self.few_values + (self.missing > 0) <= 1

    @property
    def missing_share(self) -> float:
        return self.missing / self.rows if self.rows else 1


def examine(source: Source, conventions: Conventions) -> tuple[dict[str, Finding], int]:
    """Each column's finding, and the number of empty rows."""
    check_separator(source.schema)
    survey = source.reduce(list(source.schema), Survey.of)
    if not survey.columns or not survey.columns[0].rows + survey.empty_rows:
        raise DataError.no_rows()
    findings = {
        name: (_of_text if is_text(dtype) else _of_values)(seen, conventions)
        for (name, dtype), seen in zip(source.schema.items(), survey.columns, strict=True)
    }
    return findings, survey.empty_rows


def _of_values(seen: ColumnSurvey, _: Conventions) -> Finding:
    few = math.inf if seen.distinct is None else len(seen.distinct)
    counter = _is_counter(seen.rise, seen.rows)
    return Finding(seen.rows, seen.nulls + seen.other_missing, few, counter, seen.other_missing > 0)


def _of_text(seen: ColumnSurvey, conventions: Conventions) -> Finding:
    found = _of_values(seen, conventions)._replace(has_nan=False)
    verdict = seen.text.settle(conventions) if seen.text else None
    spellings = [str(value) for value in seen.distinct or ()]
    if seen.text is None or verdict is None or isinstance(verdict, Doubt):
        levels = sorted(set(map(tidy, spellings)) - {""})
        untidy = seen.distinct is None or len(set(spellings).difference(levels)) > 0
        few = math.inf if seen.distinct is None else len(levels)
        doubt = verdict if isinstance(verdict, Doubt) else None
        return found._replace(few_values=few, doubt=doubt, levels=levels, untidy=untidy)
    if found.few_values <= _FEW_SPELLINGS:
        values = verdict.read(pl.Series(spellings, dtype=pl.String), "")
        found = found._replace(few_values=values.drop_nulls().n_unique())
    return found._replace(missing=seen.nulls + seen.text.markers, parser=verdict)


def _is_counter(rise: Rise | None, rows: int) -> bool:
    """0, 1, 2, ... or 1, 2, 3, ..., or what a split or a filter has left of them."""
    if rise is None or rows < 2:
        return False
    span = rise.last - rise.first
    if rise.first in (0, 1) and span == rows - 1:
        return True
    if span % (rows - 1) == 0 and rows < _LONGEST_SERIES:
        return False
    return 0 <= rise.first <= _LATEST_START * span and rows >= _ROWS_PER_STEP * span / (rows - 1)
