"""What every parser does: note what a column holds, settle on one reading, and read."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

import polars as pl

from polars_densel._columns.parsers.shapes import Shapes

_MOSTLY = 9
"""With so many values that fit for each that does not, the misfit is worth a warning."""


class Conventions(NamedTuple):
    """What the user says of spellings that can be read in two ways."""

    day_first: bool | None = None
    decimal_comma: bool | None = None


class Doubt(NamedTuple):
    """Why a column that looks like this kind of value stays text."""

    cause: str
    remedy: str | None = "Correct or convert it first."
    """None if staying text is right."""


@dataclass(frozen=True)
class Observations:
    """What the values of a column look like to one parser. Batches merge in any order."""

    counts: dict[str, int] = field(default_factory=dict)
    """The rows of each sort that the parser tells apart. A `"misfit"` is not of its kind."""
    examples: dict[str, str] = field(default_factory=dict)
    maxima: dict[str, int] = field(default_factory=dict)

    def note(self, sort: str, example: str, rows: int) -> None:
        self.counts[sort] = self.counts.get(sort, 0) + rows
        self.examples[sort] = min(example, self.examples.get(sort, example))

    def measure(self, name: str, size: int) -> None:
        self.maxima[name] = max(size, self.maxima.get(name, 0))

    def merge(self, later: Observations) -> Observations:
        both = Observations(dict(self.counts), dict(self.examples), dict(self.maxima))
        for sort, example in later.examples.items():
            both.note(sort, example, later.counts[sort])
        for name, size in later.maxima.items():
            both.measure(name, size)
        return both

    def rows(self, sort: str) -> int:
        return self.counts.get(sort, 0)

    def stray(self, kind: str) -> Doubt | None:
        """Of a column with misfits: a doubt if they are few."""
        if self.rows("fit") < _MOSTLY * self.rows("misfit"):
            return None
        return Doubt(f"{self.examples['misfit']!r} is not {kind}, though most values are")


class Parser(Protocol):
    """An instance is one way to read. Its `settings` are what a recipe keeps."""

    @staticmethod
    def survey(shapes: Shapes) -> Observations: ...

    @classmethod
    def settle(cls, seen: Observations, conventions: Conventions) -> Self | Doubt | None:
        """None if the column is not of this kind."""

    @classmethod
    def restored(cls, dtype: pl.DataType, settings: dict[str, str]) -> Self:
        """Raises ValueError for settings that it never gives."""

    @property
    def dtype(self) -> pl.DataType: ...

    @property
    def settings(self) -> dict[str, str]: ...

    @property
    def description(self) -> str: ...

    def read(self, values: pl.Series, name: str) -> pl.Series:
        """Markers become null, and any other text that does not fit is an error."""
