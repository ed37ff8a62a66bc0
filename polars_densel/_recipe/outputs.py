"""Making a step's output columns, eagerly or as part of a plan."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from polars_densel._columns.conform import Conversion
from polars_densel._engine.frames import column, from_columns, named, only, unused_name
from polars_densel._engine.source import is_in_memory
from polars_densel._engine.threads import for_each_column
from polars_densel.exceptions import DataError

_MOST_CALLS = 128
"""Polars takes ever longer over each further Python function in a plan, and calls each often."""


class Output(NamedTuple):
    """New columns made from old ones, row by row."""

    inputs: Sequence[str]
    dtypes: Mapping[str, pl.DataType]
    compute: Callable[[Sequence[Any]], Sequence[Any]]
    """From Series to Series."""
    native: bool = False
    """Whether `compute` also takes expressions, so that a plan need not call Python."""


def converted(name: str, change: Conversion | None) -> str | Output:
    if change is None:
        return name
    return Output([name], {name: change.dtype}, partial(_one, change), change.native)


def _one(change: Conversion, values: Sequence[Any]) -> list[Any]:
    return [change.convert(values[0])]


def apply_outputs[Frame: (pl.DataFrame, pl.LazyFrame)](
    frame: Frame, outputs: list[str | Output]
) -> Frame:
    names = [output for output in outputs if isinstance(output, str)]
    if len(names) == len(outputs):
        return only(frame, names)
    if isinstance(frame, pl.DataFrame):
        return _eagerly(frame, outputs)
    calls = sum(isinstance(output, Output) and not output.native for output in outputs)
    return _in_one_call(frame, outputs) if calls > _MOST_CALLS else _lazily(frame, outputs)


def _eagerly(frame: pl.DataFrame, outputs: list[str | Output]) -> pl.DataFrame:
    def make(output: str | Output) -> list[pl.Series]:
        if isinstance(output, str):
            return [frame.get_column(output)]
        made = output.compute([column(frame, name) for name in output.inputs])
        return [values.alias(name) for name, values in zip(output.dtypes, made, strict=True)]

    single = sum(isinstance(output, Output) for output in outputs) == 1  # it may use the threads
    groups = map(make, outputs) if single else for_each_column(make, outputs, frame.height)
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
            taken.add(name)
        inputs = [named(name) for name in output.inputs]
        if output.native:
            (made,) = output.compute(inputs)
        else:
            made = pl.map_batches(inputs, partial(_batch, output), dtype, is_elementwise=True)
        expressions.append(made.alias(name))
    plan = frame.select(expressions)
    return plan.unnest(bundles) if bundles else plan


def _in_one_call(frame: pl.LazyFrame, outputs: list[str | Output]) -> pl.LazyFrame:
    """For very many outputs, all of which are then made, even if the plan goes on to drop some."""
    known = frame.collect_schema()
    schema: dict[str, pl.DataType] = {}
    inputs: list[str] = []
    for output in outputs:
        schema |= {output: known[output]} if isinstance(output, str) else dict(output.dtypes)
        inputs += [output] if isinstance(output, str) else output.inputs

    def make(rows: pl.DataFrame) -> pl.DataFrame:
        made = _eagerly(rows, outputs)
        for (name, promised), found in zip(schema.items(), made.dtypes, strict=True):
            _check_type(name, promised, found)
        return made

    if is_in_memory(frame):  # in batches, each column's overhead would be paid several times
        return pl.defer(lambda: make(frame.collect()), schema=schema, validate_schema=False)
    return only(frame, list(dict.fromkeys(inputs))).map_batches(
        make,
        schema=schema,
        streamable=True,
        validate_output_schema=False,
        projection_pushdown=False,
        predicate_pushdown=False,
    )


def _batch(output: Output, inputs: Sequence[pl.Series]) -> pl.Series:
    made: Sequence[pl.Series] = output.compute([values.alias("") for values in inputs])
    if len(made) > 1:
        return pl.DataFrame(dict(zip(output.dtypes, made, strict=True))).to_struct()
    ((name, dtype),) = output.dtypes.items()
    _check_type(name, dtype, made[0].dtype)
    return made[0]


def _check_type(name: str, dtype: pl.DataType, found: pl.DataType) -> None:
    if found != dtype:
        raise DataError(
            f"Column {name!r} was {dtype} when the step was fitted, but its text now holds other "
            "numbers, and a lazy plan cannot change type midway. Cast it to Float64 first."
        )
