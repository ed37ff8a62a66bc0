"""The parts of a table as a source that steps can learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl
from distributed import Client

from polars_densel._cluster.parts import Part, PartedTable
from polars_densel._cluster.tasks import Tasks
from polars_densel._engine.frames import Schema
from polars_densel._engine.source import Batch, LocalSource, Mergeable, Source, Transform
from polars_densel.exceptions import DataError, OptionError


@dataclass
class ClusterSource(Source):
    client: Client
    parts: dict[int, Part]
    """Those that have rows, by the number of rows before each."""
    schema: Schema

    @classmethod
    def of(cls, client: Client, table: PartedTable) -> ClusterSource:
        parts, start = {}, 0
        for part, height in zip(table.parts, table.heights, strict=True):
            if height:
                parts[start] = part
            start += height
        if not parts:
            raise DataError.no_rows()
        return cls(client, parts, table.schema)

    def reduce[Summary: Mergeable](
        self, names: Sequence[str], summarise: Callable[[Batch], Summary], *, last: bool = False
    ) -> Summary:
        jobs = [
            (part.name, partial(_summarise, part, start, list(names), summarise))
            for start, part in self.parts.items()
        ]
        summary: Summary = Tasks(self.client, jobs).merged()
        return summary

    def then(self, step: Transform) -> ClusterSource:
        schema = dict(step.transform(pl.LazyFrame(schema=self.schema)).collect_schema())
        parts = {start: part.then(step) for start, part in self.parts.items()}
        return ClusterSource(self.client, parts, schema)

    def collect(self, names: Sequence[str]) -> pl.DataFrame:
        raise OptionError(
            'density="r" needs whole columns in one place, so it does not run on a cluster. '
            "Use the default density, or fit on one machine."
        )


def _summarise[Summary: Mergeable](
    part: Part, start: int, names: Sequence[str], summarise: Callable[[Batch], Summary]
) -> Summary:
    return LocalSource(part.plan(), start).reduce(names, summarise, last=True)
