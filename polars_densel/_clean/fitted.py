"""What cleaning learned, and doing the same to other rows."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import polars as pl

from polars_densel._clean.findings import Finding
from polars_densel._clean.text import PARSERS
from polars_densel._columns.conform import Conversion, conformed, conversion, dtype_of, tag_of
from polars_densel._columns.kinds import is_text
from polars_densel._columns.labels import Matcher, relabelled, tidied, tidy, tidy_type
from polars_densel._columns.levels import is_missing
from polars_densel._columns.parsers.protocol import Parser
from polars_densel._engine.frames import Schema
from polars_densel._recipe.step import FittedStep, tags


@dataclass(frozen=True)
class FittedClean(FittedStep):
    kind = "clean"
    only_tidies = True
    dropped: dict[str, str]
    """Why each dropped column went."""
    parsed: dict[str, dict[str, str]]
    """For text that holds other values: the `parser`, and its settings."""
    labels: dict[str, list[str]]
    """The text columns that are tidied, with their levels unless those are very many."""
    nulled: dict[str, str]
    """Other columns in which NaN or blank text becomes null, and which of the two it is."""
    notes: dict[str, str]
    """What `explain` says of a column beyond how it is read."""

    @classmethod
    def of(
        cls,
        schema: Schema,
        findings: Mapping[str, Finding],
        dropped: dict[str, str],
        spared: Collection[str],
    ) -> FittedClean:
        columns = tags(schema, dropped)
        fitted = cls(columns, [name for name in columns if name in spared], dropped, {}, {}, {}, {})
        for name, found in findings.items():
            if name in columns:
                fitted._learn(name, found)
        return fitted

    def _learn(self, name: str, found: Finding) -> None:
        if parser := found.parser:
            kind = next(kind for kind, own in PARSERS.items() if type(parser) is own)
            self.columns[name] = tag_of(parser.dtype)
            self.parsed[name] = {"parser": kind} | parser.settings
        elif found.levels is not None:
            self.labels[name] = found.levels
            notes = [f"stays text, because {found.doubt.cause}"] if found.doubt else []
            notes += ["outer spaces and Unicode form tidied"] if found.untidy else []
            if notes:
                self.notes[name] = "; ".join(notes)
        elif found.has_nan:
            self.nulled[name] = "NaN"

    def _parser(self, name: str) -> Parser | None:
        if name not in self.parsed:
            return None
        settings = dict(self.parsed[name])
        return PARSERS[settings.pop("parser")].restored(dtype_of(self.columns[name]), settings)

    def conversion(self, name: str, found: pl.DataType) -> Conversion | None:
        change = conversion(name, self.columns[name], found, self._parser(name))
        if name in self.labels:
            dtype = tidy_type(found) if is_text(found) else pl.String()
            return Conversion(dtype, partial(_as_trained, change, self.labels[name]))
        if change is None and name in self.nulled:
            if found.is_float():
                return Conversion(found, lambda values: values.fill_nan(None), native=True)
            return Conversion(found, _blanks_as_null)
        return change

    def is_consistent(self) -> bool:
        if not {*self.parsed, *self.labels, *self.nulled, *self.notes} <= set(self.columns):
            return False
        try:
            return all(map(self._parser, self.parsed)) and super().is_consistent()
        except KeyError, ValueError, AttributeError:
            return False

    def decisions(self) -> Iterator[tuple[str, bool, str]]:
        spared = set(self.spared)
        for name, tag in self.columns.items():
            done = [self.notes[name]] if name in self.notes else []
            if parser := self._parser(name):
                done.insert(0, f"text read as {tag}, {parser.description}")
            elif name in self.nulled:
                done.insert(0, f"{self.nulled[name]} read as missing")
            idle = "passed through" if name in spared else "nothing to clean"
            yield name, True, "; ".join(done) or idle
        for name, reason in self.dropped.items():
            yield name, False, reason


def _as_trained(change: Conversion | None, levels: list[str], values: pl.Series) -> pl.Series:
    """Tidy, and in the spelling of training. An Enum's categories are left for it to list."""
    values = conformed(values, change)
    if not levels or isinstance(values.dtype, pl.Enum):
        return tidied(values)
    level_for = Matcher(levels)
    return relabelled(values, lambda label: level_for(tidy(label)) or None).cast(values.dtype)


def _blanks_as_null(values: pl.Series) -> pl.Series:
    return values.zip_with(~is_missing(values), values.clear(len(values)))
