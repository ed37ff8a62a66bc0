"""The parts of one table, each brought to the schema that they have together."""

import os
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import polars as pl
from distributed import Client

from polars_densel._cluster.files import File, Location, find_files
from polars_densel._cluster.tasks import run_all
from polars_densel._columns.kinds import is_text
from polars_densel._engine.frames import Schema, named, only
from polars_densel._engine.source import Transform
from polars_densel.exceptions import ColumnError, DataError, OptionError

type Given = str | os.PathLike[str] | pl.LazyFrame


@dataclass(frozen=True)
class Part:
    name: str
    origin: File | pl.LazyFrame
    schema: Schema | None = None
    """That of all the parts, once it is known."""
    steps: tuple[Transform, ...] = ()

    def then(self, step: Transform) -> Part:
        return replace(self, steps=(*self.steps, step))

    def plan(self) -> pl.LazyFrame:
        frame = self.origin.scan() if isinstance(self.origin, File) else self.origin
        if self.schema is not None:
            own = frame.collect_schema()
            casts = [named(name).cast(to) for name, to in self.schema.items() if own[name] != to]
            frame = only(frame, list(self.schema)).with_columns(casts)
        for step in self.steps:
            frame = step.transform(frame)
        return frame


class PartedTable(NamedTuple):
    parts: list[Part]
    schema: Schema
    heights: list[int]


class _SchemaAndHeight(NamedTuple):
    schema: Schema
    height: int


def find_parts(client: Client, parts: Given | Iterable[Given]) -> list[Part]:
    """A part for each file or frame. Workers look for the files, which the client may not see."""
    given = _listed(parts)
    locations = [Location.of(each) for each in given if not isinstance(each, pl.LazyFrame)]
    hive = len(locations) == 1  # Polars reads no hive keys from several paths
    jobs = [(repr(where.path), partial(find_files, where, hive=hive)) for where in locations]
    files = iter(run_all(client, "Finding", jobs))
    found = []
    for position, each in enumerate(given):
        if isinstance(each, pl.LazyFrame):
            found.append(Part(f"LazyFrame {position}", each))
        else:
            found += [Part(repr(file.path), file) for file in next(files)]
    if not found:
        place = f" in {locations[0].path!r}" if locations else ""
        raise DataError(
            f"There are no files to read{place}. Pass Parquet files, folders, globs or LazyFrames."
        )
    return found


def _listed(parts: Given | Iterable[Given]) -> list[Given]:
    single = isinstance(parts, str | pl.DataFrame) or not isinstance(parts, Iterable)
    given = []
    for each in [parts] if single else parts:  # type: ignore[union-attr]
        if not isinstance(each, str | os.PathLike | pl.LazyFrame):
            raise OptionError(
                f"A part cannot be a {type(each).__name__}. Pass paths or LazyFrames."
            )
        given.append(each)
    return given


def as_table(
    client: Client, parts: list[Part], *, needed: Collection[str] | None = None, count: bool
) -> PartedTable:
    """Give the parts one schema, of the needed columns. Without `count`, a height stops at 1."""
    jobs = [(part.name, partial(_shape, part, needed, count)) for part in parts]
    shapes = run_all(client, "Files", jobs)
    measured = list(zip(parts, shapes, strict=True))
    # Writers guess the types of a file without rows, so it has a say only if all are like it.
    telling = [(part.name, shape.schema) for part, shape in measured if shape.height]
    telling = telling or [(part.name, shape.schema) for part, shape in measured if shape.schema]
    if not telling:
        raise DataError.no_rows()
    schema = _common_schema(telling)
    conformed = [
        replace(part, schema=schema)
        if shape.height
        else Part(part.name, pl.LazyFrame(schema=schema))
        for part, shape in measured
    ]
    return PartedTable(conformed, schema, [shape.height for shape in shapes])


def _shape(part: Part, needed: Collection[str] | None, count: bool) -> _SchemaAndHeight:
    frame = part.plan()
    schema = frame.collect_schema()
    height = (frame if count else frame.head(1)).select(pl.len()).collect(engine="streaming").item()
    kept = {name: dtype for name, dtype in schema.items() if needed is None or name in needed}
    return _SchemaAndHeight(kept, height)


def _common_schema(schemas: list[tuple[str, Schema]]) -> Schema:
    """The first part's columns, in types that hold every part's values."""
    usual = Counter(frozenset(schema) for _, schema in schemas).most_common(1)[0][0]
    for part, schema in schemas:
        if odd := usual.symmetric_difference(schema):
            raise ColumnError(
                f"{part} differs from the other parts in column {min(odd)!r}. "
                "Pass LazyFrames that select the columns they share."
            )
    return {
        column: _common_type(column, [(part, schema[column]) for part, schema in schemas])
        for column in schemas[0][1]
    }


def _common_type(column: str, types: list[tuple[str, pl.DataType]]) -> pl.DataType:
    examples = {dtype: part for part, dtype in reversed(types)}
    known = [dtype for _, dtype in types if dtype != pl.Null] or [pl.Null()]
    # Starting from the usual type puts the blame on the odd part.
    usual, *others = (dtype for dtype, _ in Counter(known).most_common())
    common = usual
    for dtype in others:
        wider = _supertype(common, dtype)
        if wider is None:
            raise ColumnError(
                f"Column {column!r} has type {dtype} in {examples[dtype]}, but {usual} in "
                f"{examples[usual]}. Pass LazyFrames that cast it to one type."
            )
        common = wider
    return common


def _supertype(first: pl.DataType, second: pl.DataType) -> pl.DataType | None:
    """None where Polars has none, or where it would turn numbers into text or dates to numbers."""
    if _family(first) != _family(second):
        return None
    empty = [pl.DataFrame(schema={"values": dtype}) for dtype in (first, second)]
    try:
        return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    except pl.exceptions.PolarsError:
        return pl.String() if is_text(first) else None


def _family(dtype: pl.DataType) -> str:
    if dtype.is_numeric() or isinstance(dtype, pl.Boolean):
        return "number"
    if isinstance(dtype, pl.Date | pl.Datetime):
        return "date"
    return "text" if is_text(dtype) else str(dtype.base_type())
