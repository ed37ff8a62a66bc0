"""What every step has in common, and how a fitted one changes a frame."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import polars as pl

from polars_densel._frames.columns import (
    Frame,
    Schema,
    check_separator,
    column,
    from_columns,
    listed,
    named,
    only,
    suggestion,
    unused_name,
)
from polars_densel._frames.conform import Conversion, conversion, tag_of
from polars_densel._frames.source import Source
from polars_densel._frames.work import in_parallel
from polars_densel.exceptions import ColumnError, DataError


class Step(ABC):
    """The options of something to learn."""

    @abstractmethod
    def fit(self, source: Source, target: str | None, spared: Collection[str]) -> FittedStep:
        """Learn from the source, and leave the `spared` columns as they are."""

    @property
    def weights_column(self) -> str | None:
        return None


class Output(NamedTuple):
    """New columns made from old ones, row by row."""

    inputs: Sequence[str]
    dtypes: Mapping[str, pl.DataType]
    compute: Callable[[Sequence[pl.Series]], Sequence[pl.Series]]


@dataclass(frozen=True)
class FittedStep(ABC):
    """What a step learned. Its fields are plain values, and are what a recipe file holds."""

    kind: ClassVar[str]
    columns: dict[str, str]
    """The input columns that are not dropped, in order, with their types."""
    spared: list[str]
    """Those that pass through untouched, and that new data may lack."""

    @abstractmethod
    def decisions(self) -> Iterator[tuple[str, bool, str]]:
        """For each column: its name, whether it was kept, and why."""

    def conversion(self, name: str, found: pl.DataType) -> Conversion | None:
        """What happens to a column that is not spared."""
        return conversion(name, self.columns[name], found)

    def outputs(self, schema: Schema, names: Sequence[str]) -> list[str | Output]:
        """The result, from these of the step's columns. A name is a column that stays as it is."""
        spared = set(self.spared)
        changes = [
            None if name in spared else self.conversion(name, schema[name]) for name in names
        ]
        return [
            name if change is None else Output([name], {name: change.dtype}, partial(_one, change))
            for name, change in zip(names, changes, strict=True)
        ]

    def needs(self, wanted: Collection[str] | None) -> set[str]:
        """The input columns behind these output columns, or behind all of them."""
        return {name for name in self.columns if wanted is None or name in wanted}

    def transform(
        self, frame: Frame, wanted: Collection[str] | None = None, optional: Collection[str] = ()
    ) -> Frame:
        schema = frame.collect_schema()
        needed = self.needs(wanted)
        check_present(schema, needed.difference(self.spared, optional))
        outputs = self.outputs(
            schema, [name for name in self.columns if name in needed and name in schema]
        )
        return apply_outputs(frame, outputs)


def apply_outputs(frame: Frame, outputs: list[str | Output]) -> Frame:
    names = [output for output in outputs if isinstance(output, str)]
    if len(names) == len(outputs):
        return only(frame, names)
    return _eagerly(frame, outputs) if isinstance(frame, pl.DataFrame) else _lazily(frame, outputs)


def tags(schema: Schema, dropped: Collection[str] = ()) -> dict[str, str]:
    return {name: tag_of(dtype) for name, dtype in schema.items() if name not in dropped}


def check_present(schema: Schema, needed: Collection[str]) -> None:
    if absent := sorted(name for name in needed if name not in schema):
        check_separator(schema)
        hint = suggestion(absent[0], [name for name in schema if name not in needed])
        raise ColumnError(
            f"The data lacks columns that were used in fitting: {listed(absent)}. "
            + (hint if hint.startswith("Did") else "Add them, or fit again without them.")
        )


def _one(change: Conversion, values: Sequence[pl.Series]) -> list[pl.Series]:
    return [change.convert(values[0])]


def _eagerly(frame: pl.DataFrame, outputs: list[str | Output]) -> pl.DataFrame:
    def make(output: str | Output) -> list[pl.Series]:
        if isinstance(output, str):
            return [frame.get_column(output)]
        made = output.compute([column(frame, name) for name in output.inputs])
        return [values.alias(name) for name, values in zip(output.dtypes, made, strict=True)]

    single = sum(isinstance(output, Output) for output in outputs) == 1  # it may use the threads
    groups = map(make, outputs) if single else in_parallel(make, outputs)
    return from_columns([values for group in groups for values in group])


def _lazily(frame: pl.LazyFrame, outputs: list[str | Output]) -> pl.LazyFrame:
    """One expression for each output, so that Polars can drop the ones that go unused."""
    expressions, bundles, taken = [], [], set(frame.collect_schema())
    for output in outputs:
        if isinstance(output, str):
            expressions.append(named(output))
            continue
        (name, dtype), *others = output.dtypes.items()
        if others:
            name, dtype = unused_name("bundle", taken), pl.Struct(output.dtypes)
            bundles.append(name)
        inputs = [named(name) for name in output.inputs]
        made = pl.map_batches(inputs, partial(_batch, output), dtype, is_elementwise=True)
        expressions.append(made.alias(name))
    plan = frame.select(expressions)
    return plan.unnest(bundles) if bundles else plan


def _batch(output: Output, inputs: Sequence[pl.Series]) -> pl.Series:
    made = output.compute([values.alias("") for values in inputs])
    if len(made) > 1:
        return pl.DataFrame(dict(zip(output.dtypes, made, strict=True))).to_struct()
    ((name, dtype),) = output.dtypes.items()
    if made[0].dtype != dtype:
        raise DataError(
            f"Column {name!r} was {dtype} when the step was fitted, but its text now holds other "
            "numbers, and a lazy plan cannot change type midway. Cast it to Float64 first."
        )
    return made[0]
