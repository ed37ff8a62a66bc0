"""What every step has in common, before and after it is fitted."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import polars as pl

from polars_densel._columns.conform import Conversion, conversion, tag_of
from polars_densel._columns.lookup import Columns, Entries, check_present, entries_of
from polars_densel._columns.roles import Roles
from polars_densel._engine.frames import Schema
from polars_densel._engine.source import Source
from polars_densel._recipe.outputs import Output, apply_outputs, converted


class Lacking(NamedTuple):
    """What part of a table, such as a fold, lacks of the whole."""

    columns: Collection[str]
    classes: Collection[Any]

    def remaining(self, columns: Columns) -> Entries:
        return tuple(
            entry
            for entry in entries_of(columns)
            if not (isinstance(entry, str) and entry in self.columns)
        )


class Step(ABC):
    """The options of something to learn."""

    selects: ClassVar[bool] = False
    """Whether the columns in its `keep` were passed over, and so are no features of a model."""

    @property
    @abstractmethod
    def roles(self) -> Roles:
        """The roles that the step's own options give."""

    @abstractmethod
    def fit(self, source: Source, roles: Roles) -> FittedStep:
        """Learn from the source. `roles` are resolved, and include the step's own."""

    @abstractmethod
    def without(self, lacking: Lacking) -> Self:
        """The same step, less its mentions of these columns and classes."""

    def _freeze(self, **options: Columns | None) -> None:
        """Copy these options, so that a list which the caller changes later changes no plan."""
        for option, columns in options.items():
            if columns is not None:
                object.__setattr__(self, option, entries_of(columns))


@dataclass(frozen=True)
class FittedStep(ABC):
    """What a step learned. Its fields are plain values, and are what a recipe file holds."""

    kind: ClassVar[str]
    only_tidies: ClassVar[bool] = False
    """Whether a column that the step keeps feeds nothing but itself, whatever is done to it."""
    columns: dict[str, str]
    """The input columns that are not dropped, in order, with their types."""
    spared: list[str]
    """Those that pass through untouched, and that new data may lack."""

    @abstractmethod
    def decisions(self) -> Iterator[tuple[str, bool, str]]:
        """For each column: its name, whether it was kept, and why."""

    def is_consistent(self) -> bool:
        """Whether the fields agree with each other, as those from a file may not."""
        return set(self.spared) <= set(self.columns)

    def conversion(self, name: str, found: pl.DataType) -> Conversion | None:
        """What happens to a column that is not spared."""
        return conversion(name, self.columns[name], found)

    def outputs(self, schema: Schema, names: Sequence[str]) -> list[str | Output]:
        """The result, from these of the step's columns. A name is a column that stays as it is."""
        spared = set(self.spared)
        return [
            name if name in spared else converted(name, self.conversion(name, schema[name]))
            for name in names
        ]

    def needs(self, wanted: Collection[str] | None) -> set[str]:
        """The input columns behind these output columns, or behind all of them."""
        return {name for name in self.columns if wanted is None or name in wanted}

    def transform[Frame: (pl.DataFrame, pl.LazyFrame)](
        self, frame: Frame, wanted: Collection[str] | None = None, optional: Collection[str] = ()
    ) -> Frame:
        schema = frame.collect_schema()
        needed = self.needs(wanted)
        check_present(schema, needed.difference(self.spared, optional))
        outputs = self.outputs(
            schema, [name for name in self.columns if name in needed and name in schema]
        )
        return apply_outputs(frame, outputs)


def tags(schema: Schema, dropped: Collection[str] = ()) -> dict[str, str]:
    return {name: tag_of(dtype) for name, dtype in schema.items() if name not in dropped}
