"""The files behind some paths, and their hive values. Polars is asked for both."""

import glob
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import polars as pl
from polars.io.external_reader import FileReader, FileReaderBuilder

from polars_densel._engine.frames import Schema
from polars_densel.exceptions import DataError

_HIDDEN = (".", "_")
"""How Spark and Hadoop begin the names of checksums, markers and unfinished work."""


class Location(NamedTuple):
    """A path as the caller meant it, for a worker with another home and working directory."""

    path: str
    pattern: str | None
    """A URL or a glob, for Polars to expand. Only what the caller wrote can be a wildcard."""

    @classmethod
    def of(cls, given: str | os.PathLike[str]) -> Location:
        if "://" in (text := os.fspath(given)):
            return cls(text, text)
        path = Path(text).expanduser()
        pattern = Path(glob.escape(os.getcwd()), path).as_posix() if _is_glob(text) else None
        return cls(path.absolute().as_posix(), pattern)


class File(NamedTuple):
    path: str
    hive_values: pl.DataFrame | None = None
    """One row."""

    def scan(self) -> pl.LazyFrame:
        frame = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        if self.hive_values is None:
            return frame
        return frame.with_columns(pl.lit(values).first() for values in self.hive_values)


def find_files(location: Location, *, hive: bool) -> list[File]:
    """In the order that Polars reads them."""
    root = location.path.rstrip("/") + "/"
    paths = _paths(location, root)
    if not (hive and paths and all(path.startswith(root) for path in paths)):
        return [File(path) for path in paths]
    folders = [PurePosixPath(path.removeprefix(root)).parent for path in paths]
    if not any("=" in str(folder) for folder in folders):
        return [File(path) for path in paths]
    values = _hive_values(list(dict.fromkeys(folders)), _stored_schema(paths[0]) or {})
    return [File(path, values[folder]) for path, folder in zip(paths, folders, strict=True)]


def _paths(location: Location, root: str) -> list[str]:
    if os.path.isdir(location.path):
        source, everything = location.path, glob.escape(root) + "**/*"
        if _is_glob(root):  # Polars would take the folder's name for a pattern
            return _tidied(_expand(everything), root)
    elif location.pattern is None or os.path.isfile(location.path):
        return [location.path]
    else:
        source, everything = location.pattern, root + "**/*"
    try:
        return _expand(source)
    except pl.exceptions.InvalidOperationError:  # a folder whose files differ in extension
        return _tidied(_expand(everything), root)


def _is_glob(path: str) -> bool:
    return glob.escape(path) != path


def _tidied(paths: list[str], root: str) -> list[str]:
    """The data among all the files of a folder, where there is no doubt which they are."""
    if len(_extensions(paths)) <= 1:
        return paths
    if any(path.startswith(f"{root}_delta_log/") for path in paths):
        raise DataError(
            "It is a Delta table, whose files may hold deleted rows. Pass pl.scan_delta of it."
        )
    shown = [path for path in paths if not _is_hidden(path.removeprefix(root))]
    if len(_extensions(shown)) <= 1:
        return shown
    data = [path for path in shown if path.endswith(".parquet") or _stored_schema(path) is not None]
    if len(extensions := _extensions(data)) > 1:
        raise DataError(
            f"It holds Parquet files with different extensions, {sorted(extensions)}. "
            "Pass a glob or a list of the files to read."
        )
    return [path for path in shown if PurePosixPath(path).suffix in extensions]


def _extensions(paths: list[str]) -> set[str]:
    return {PurePosixPath(path).suffix for path in paths}


def _is_hidden(relative_path: str) -> bool:
    *folders, name = relative_path.split("/")
    plain_folders = [folder for folder in folders if "=" not in folder]
    return any(step.startswith(_HIDDEN) for step in [*plain_folders, name])


def _stored_schema(path: str) -> Schema | None:
    """None for a file that is not Parquet."""
    try:
        return File(path).scan().collect_schema()
    except pl.exceptions.PolarsError:
        return None


def _hive_values(folders: list[PurePosixPath], stored: Schema) -> dict[PurePosixPath, pl.DataFrame]:
    """What Polars makes of the folders' names, taken together.

    It gives hive values only beside rows, and the real files may have billions or none. So it is
    shown a model of the folders with one row in each.
    """
    marker = "="  # the one name that no hive key can have
    with tempfile.TemporaryDirectory() as model:
        for number, folder in enumerate(folders):
            # The number keeps the order, and keeps names apart on a disk that ignores case.
            path = Path(model, f"{number:010}", folder, "row.parquet")
            pl.DataFrame({marker: [number]}).write_parquet(path, mkdir=True)
        try:
            guessed = pl.scan_parquet(model, glob=False).drop(marker).collect_schema()
            # A key that the files also store has the type that they give it.
            types = {key: stored.get(key, dtype) for key, dtype in guessed.items()}
            rows = pl.scan_parquet(model, glob=False, hive_schema=types or None).collect()
        except pl.exceptions.PolarsError as error:
            raise DataError(
                f"Its key=value folders do not form one table ({error}). Give every file the "
                "same keys, or pass a glob, which reads none."
            ) from None
    return {folder: rows.slice(number, 1).drop(marker) for number, folder in enumerate(folders)}


def _expand(source: str) -> list[str]:
    """The files that a scan would read. None is opened, so a damaged one is listed too."""
    listing = pl.scan_external_reader(
        _NameReaders(), sources=[source], schema=_NameReader.SCHEMA, expand_paths=True
    )
    return listing.collect().get_column(_NameReader.COLUMN).to_list()


class _NameReader(FileReader):
    """Reads any file as one row that holds its path."""

    COLUMN = "path="  # which no hive key can replace
    SCHEMA: Schema = pl.Schema({COLUMN: pl.String})

    def __init__(self, path: str | bytes) -> None:
        self._path = path

    def schema(self) -> Schema:
        return self.SCHEMA

    def n_rows_in_file(self, limit: int | None = None) -> int:
        return 1

    def collect_batches(self, *, columns: Sequence[str], **_: Any) -> Iterator[pl.DataFrame]:
        yield pl.DataFrame({self.COLUMN: [self._path]})


class _NameReaders(FileReaderBuilder):
    def build_file_reader(self, source: str | bytes, multi_scan_context: Any) -> FileReader:
        return _NameReader(source)
