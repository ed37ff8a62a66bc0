"""Cleaning: read numbers stored as text, and drop the columns that can tell nothing."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from polars_densel._frames.columns import Columns, check_separator, resolve
from polars_densel._frames.conform import Conversion, conversion, dtype_of, tag_of
from polars_densel._frames.levels import is_missing
from polars_densel._frames.options import check_number
from polars_densel._frames.source import Source
from polars_densel._frames.text_numbers import Notation, read_numbers
from polars_densel._steps.base import FittedStep, Step, tags
from polars_densel._summaries.survey import ColumnSurvey, Survey
from polars_densel.exceptions import DataError, warn

ROW_COUNTER = "a row counter"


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


@dataclass(frozen=True, kw_only=True, eq=False)
class Clean(Step):
    """Read numbers stored as text; drop NA-heavy and constant columns and row counters.

    Parameters
    ----------
    max_missing
        A column is dropped when a larger share of it than this is missing.
    keep
        Names or selectors of columns that pass through untouched.
    """

    max_missing: float = 0.5
    keep: Columns = ()

    def __post_init__(self) -> None:
        check_number("max_missing", self.max_missing, 0, 1)

    def fit(self, source: Source, target: str | None, spared: Collection[str]) -> FittedClean:
        spared = {*spared, *resolve(source.schema, self.keep, "keep")}
        findings, doubts, _ = examine(source)
        findings = {name: found for name, found in findings.items() if name not in spared}
        dropped = {name: why for name, found in findings.items() if (why := self._objection(found))}
        for name, doubt in doubts.items():
            if name in findings and name not in dropped:
                warn(f"Column {name!r} stays text, because {doubt}. Correct or convert it first.")
        if len(dropped) == len(source.schema):
            name, why = next(iter(dropped.items()))
            warn(
                f"Cleaning drops every column; {name!r}, for one, is {why}. To clean a few new "
                "rows, apply a recipe that was fitted on the training rows."
            )
        return FittedClean.of(source, findings, dropped, spared)

    def _objection(self, found: Finding) -> str | None:
        share = found.missing / found.rows if found.rows else 1
        if share > self.max_missing:
            return f"{share:.1%} missing, above max_missing={self.max_missing:g}"
        if found.constant:
            return "constant"
        return ROW_COUNTER if found.counter else None


@dataclass(frozen=True)
class FittedClean(FittedStep):
    kind = "clean"
    dropped: dict[str, str]
    """Why each dropped column went."""
    parsed: dict[str, Notation]
    """The text columns that hold numbers, and their decimal mark."""
    nulled: dict[str, str]
    """The columns in which NaN or blank text becomes null, and which of the two it is."""

    @classmethod
    def of(
        cls,
        source: Source,
        findings: dict[str, Finding],
        dropped: dict[str, str],
        spared: Collection[str],
    ) -> FittedClean:
        columns, parsed, nulled = tags(source.schema, dropped), {}, {}
        for name, found in findings.items():
            if name in columns and found.number_type:
                columns[name], parsed[name] = tag_of(found.number_type), found.notation
            elif name in columns and found.needs_nulls:
                nulled[name] = "NaN" if dtype_of(columns[name]).is_float() else "blank text"
        return cls(columns, [name for name in columns if name in spared], dropped, parsed, nulled)

    def conversion(self, name: str, found: pl.DataType) -> Conversion | None:
        change = conversion(name, self.columns[name], found, self.parsed.get(name))
        if change is None and name in self.nulled:
            return Conversion(
                found,
                lambda values: values.zip_with(~is_missing(values), values.clear(len(values))),
            )
        return change

    def decisions(self) -> Iterator[tuple[str, bool, str]]:
        spared = set(self.spared)
        for name, tag in self.columns.items():
            if name in self.parsed:
                yield name, True, f"text read as {tag}, with a decimal {self.parsed[name]}"
            elif name in self.nulled:
                yield name, True, f"{self.nulled[name]} read as missing"
            else:
                yield name, True, "passed through" if name in spared else "nothing to clean"
        for name, reason in self.dropped.items():
            yield name, False, reason
