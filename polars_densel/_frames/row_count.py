"""How many rows a source has."""

from __future__ import annotations

from dataclasses import dataclass

from polars_densel._frames.source import Source


@dataclass(frozen=True)
class RowCount:
    rows: int

    def merge(self, later: RowCount) -> RowCount:
        return RowCount(self.rows + later.rows)


def count_rows(source: Source) -> int:
    return source.reduce(list(source.schema)[:1], lambda batch: RowCount(batch.rows.height)).rows
