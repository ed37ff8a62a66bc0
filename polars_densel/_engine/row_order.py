"""Pairing a lazy frame's rows with values that were given apart from it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import Ints
from polars_densel._engine.hashing import row_hashes, scrambled
from polars_densel._engine.source import Batch, LocalSource
from polars_densel.exceptions import DataError


@dataclass(frozen=True)
class Checksum:
    """Of some rows' hashes, in any order."""

    rows: int = 0
    total: int = 0

    @classmethod
    def of(cls, hashes: Ints) -> Checksum:
        return cls(len(hashes), int(scrambled(hashes).sum()))

    def merge(self, later: Checksum) -> Checksum:
        return Checksum(self.rows + later.rows, (self.total + later.total) % 2**64)


def check_paired(frame: pl.DataFrame | pl.LazyFrame, vectors: Mapping[str, pl.Series]) -> None:
    """Refuse values that are not one for each row, or rows that have no order to pair them by."""
    if isinstance(frame, pl.DataFrame):
        rows = frame.height
    else:
        first, second = _read(frame), _read(frame)
        if first != second:
            raise DataError(
                f"The {next(iter(vectors))} cannot be paired with the rows, as the lazy "
                "frame gives other rows, or another order, each time it is read. Make them a "
                "column before any join, unique or group_by; or sort the frame; or collect it."
            )
        rows = first.rows
    for name, values in vectors.items():
        if len(values) != rows:
            raise DataError(f"There are {len(values):,} {name} for {rows:,} rows.")


def _read(frame: pl.LazyFrame) -> Checksum:
    def summarise(batch: Batch) -> Checksum:
        positions = np.arange(batch.start, batch.start + batch.rows.height, dtype=np.uint64)
        return Checksum.of(row_hashes(batch.rows, batch.rows.columns, rounded=True) + positions)

    source = LocalSource(frame)
    return source.reduce(list(source.schema), summarise, last=True)
