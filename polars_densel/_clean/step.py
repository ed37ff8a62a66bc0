"""Cleaning: read numbers stored as text, and drop the columns that can tell nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from polars_densel._clean.findings import Finding, examine
from polars_densel._columns.conform import Conversion, conversion, dtype_of, tag_of
from polars_densel._columns.levels import is_missing
from polars_densel._columns.lookup import Columns, entries_of
from polars_densel._columns.options import check_number
from polars_densel._columns.roles import Roles
from polars_densel._columns.text_numbers import Notation
from polars_densel._engine.source import Source
from polars_densel._recipe.step import FittedStep, Lacking, Step, tags
from polars_densel.exceptions import warn

ROW_COUNTER = "a row counter"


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
        self._freeze(keep=self.keep)

    @property
    def roles(self) -> Roles:
        return Roles(keep=entries_of(self.keep))

    def without(self, lacking: Lacking) -> Self:
        return replace(self, keep=lacking.remaining(self.keep))

    def fit(self, source: Source, roles: Roles) -> FittedClean:
        findings, doubts, _ = examine(source)
        return self.decide(source, findings, doubts, roles.spared)

    def decide(
        self, source: Source, findings: dict[str, Finding], doubts: dict[str, str], spared: set[str]
    ) -> FittedClean:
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
    only_tidies = True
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
            if found.is_float():
                return Conversion(found, lambda values: values.fill_nan(None), native=True)
            return Conversion(found, _blanks_as_null)
        return change

    def is_consistent(self) -> bool:
        return super().is_consistent() and {*self.parsed, *self.nulled} <= set(self.columns)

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


def _blanks_as_null(values: pl.Series) -> pl.Series:
    return values.zip_with(~is_missing(values), values.clear(len(values)))
