"""Fitting and applying recipes on a Dask cluster. Needs the `dask` extra.

Workers read their own files with Polars. Only summaries and bounded samples travel.
"""

from __future__ import annotations

import os
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import polars as pl

from polars_densel._columns.roles import Roles
from polars_densel._engine.frames import Schema, only
from polars_densel._engine.progress import progress
from polars_densel._engine.source import Batch, LocalSource, Source, Summary, Transform
from polars_densel._engine.threads import pieces
from polars_densel._recipe.recipe import Recipe, fit_recipe
from polars_densel._recipe.step import Step
from polars_densel.exceptions import ColumnError, DataError, OptionError

try:
    from distributed import Client
except ImportError as error:
    raise ImportError(
        'Running on a cluster needs Dask: install the `dask` extra, pip install ".[dask]" in a '
        "clone of polars_densel."
    ) from error

__all__ = ["apply", "fit"]

Part: TypeAlias = str | os.PathLike[str] | pl.LazyFrame
Result = TypeVar("Result")

_MERGED_AT_ONCE = 4
_ROW_NUMBER_BITS = 36


def fit(
    client: Client, parts: Part | Iterable[Part], *steps: Step, target: str | None = None
) -> Recipe:
    """Learn the same recipe as `frame.densel.fit` would from all the parts in order.

    Parameters
    ----------
    parts
        Parquet files, folders of them, or LazyFrames; each file or frame is one task in each pass.
        Every worker must be able to read them.
    """
    files = _files(parts)
    schemas = _gather([client.submit(_schema, file, pure=False) for file in files])
    schema = _common_schema(files, schemas)
    present = [file for file, own in zip(files, schemas, strict=True) if own is not None]
    source = _ClusterSource(client, [replace(file, schema=schema) for file in present], schema)
    return fit_recipe(source, steps, Roles(target))


def apply(
    client: Client, parts: Part | Iterable[Part], recipe: Recipe, folder: str | os.PathLike[str]
) -> list[Path]:
    """Apply a recipe to every part, write each to `folder` as Parquet, and return the paths.

    The files are named `part-00000.parquet` and so on, in the order of the parts. The folder must
    not hold Parquet files yet, so that nothing is overwritten or mixed with an earlier run.
    """
    files, folder = _files(parts), Path(folder).absolute()
    if any(folder.glob("*.parquet")):
        raise OptionError(f"{str(folder)!r} already holds Parquet files. Pass an empty folder.")
    paths = [folder / f"part-{file.number:05}.parquet" for file in files]
    tasks = [
        client.submit(_write, file.then(recipe), path, pure=False)
        for file, path in zip(files, paths, strict=True)
    ]
    _gather(tasks)
    return paths


@dataclass(frozen=True)
class _File:
    number: int
    part: str | pl.LazyFrame
    schema: Schema | None = None
    steps: tuple[Transform, ...] = ()

    @property
    def name(self) -> str:
        return repr(self.part) if isinstance(self.part, str) else f"LazyFrame {self.number}"

    def then(self, step: Transform) -> _File:
        return replace(self, steps=(*self.steps, step))

    def use(self, action: Callable[[pl.LazyFrame], Result]) -> Result:
        try:
            part = self.part
            frame = (
                pl.scan_parquet(part, hive_partitioning=True, glob=False)
                if isinstance(part, str)
                else part
            )
            if self.schema is not None and dict(frame.collect_schema()) != self.schema:
                frame = only(frame, list(self.schema)).cast(dict(self.schema))  # type: ignore[arg-type]
            for step in self.steps:
                frame = step.transform(frame)
            return action(frame)
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise DataError(f"{self.name} failed: {error}. Repair it or leave it out.") from None


def _files(parts: Part | Iterable[Part]) -> list[_File]:
    found: list[str | pl.LazyFrame] = []
    for part in [parts] if isinstance(parts, str | os.PathLike | pl.LazyFrame) else parts:
        if isinstance(part, pl.LazyFrame) or "://" in str(part):
            found.append(part if isinstance(part, pl.LazyFrame) else str(part))
        else:
            path = Path(part).absolute()  # a worker has its own working directory
            found += map(str, sorted(path.rglob("*.parquet")) if path.is_dir() else [path])
    if not found:
        raise DataError("There are no files to read. Pass Parquet files, folders or LazyFrames.")
    return [_File(number, part) for number, part in enumerate(found)]


def _schema(file: _File) -> Schema | None:
    """None for a file without columns."""
    return dict(file.use(pl.LazyFrame.collect_schema)) or None


def _common_schema(files: list[_File], schemas: list[Schema | None]) -> Schema:
    """The types that hold every file's values, as when the files are concatenated."""
    known = [schema for schema in schemas if schema is not None]
    if not known:
        raise DataError.no_rows()
    usual = Counter(frozenset(schema) for schema in known).most_common(1)[0][0]
    for file, schema in zip(files, schemas, strict=True):
        if schema is not None and (odd := usual.symmetric_difference(schema)):
            raise ColumnError(
                f"{file.name} differs from the other files in column {min(odd)!r}. "
                "Pass LazyFrames that select the columns they share."
            )
    kinds = dict.fromkeys(tuple(schema.items()) for schema in known)
    empty = [pl.DataFrame(schema=dict(kind)) for kind in kinds]
    return dict(pl.concat(empty, how="diagonal_relaxed").schema)


@dataclass
class _ClusterSource(Source):
    client: Client
    files: list[_File]
    schema: Schema

    def reduce(
        self, names: Sequence[str], summarise: Callable[[Batch], Summary], *, last: bool = False
    ) -> Summary:
        submit = self.client.submit
        job = partial(_summarise, names=list(names), summarise=summarise)
        level = [submit(job, file, pure=False) for file in self.files]
        with progress(None, "Reading", total=len(level), unit=" files") as bar:
            _count_when_done(level, bar)
            while len(level) > 1:
                level = [submit(_merge, *run, pure=False) for run in pieces(level, _MERGED_AT_ONCE)]
            summary: Summary = level[0].result()
        return summary

    def then(self, step: Transform) -> _ClusterSource:
        schema = dict(step.transform(pl.LazyFrame(schema=self.schema)).collect_schema())
        return _ClusterSource(self.client, [file.then(step) for file in self.files], schema)

    def collect(self, names: Sequence[str]) -> pl.DataFrame:
        raise OptionError(
            'density="r" needs whole columns in one place, so it does not run on a cluster. '
            "Use the default density, or fit on one machine."
        )


def _summarise(file: _File, names: Sequence[str], summarise: Callable[[Batch], Summary]) -> Summary:
    start = file.number << _ROW_NUMBER_BITS
    return file.use(lambda frame: LocalSource(frame, start).reduce(names, summarise, last=True))


def _merge(first: Summary, *later: Summary) -> Summary:
    for summary in later:
        first = first.merge(summary)
    return first


def _write(file: _File, path: Path) -> None:
    """Write under another name first, so that a worker that dies leaves no half of a file."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        file.use(lambda frame: frame.sink_parquet(draft, mkdir=True))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _gather(tasks: list[Any]) -> list[Any]:
    with progress(None, "Files", total=len(tasks)) as bar:
        _count_when_done(tasks, bar)
        return [task.result() for task in tasks]


def _count_when_done(tasks: list[Any], bar: Any) -> None:
    """By callback: holding on to a task would keep its summary in a worker's memory."""
    for task in tasks:
        task.add_done_callback(lambda _: bar.update())
