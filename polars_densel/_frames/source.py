"""Where rows come from. Everything that learns asks a source to reduce them to a summary."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, Self, TypeVar

import polars as pl

from polars_densel._frames.columns import Frame, Schema, only
from polars_densel._frames.work import progress

_SLICE_ROWS = 2**20
_BATCH_VALUES = 2**22
_LEAST_BATCH_ROWS = 2**14
"""Work on fewer rows is mostly overhead, so a wide table's batch may be four times as large."""
_KEPT_BYTES = 96 * 2**20


class Mergeable(Protocol):
    def merge(self, later: Self, /) -> Self: ...


class Transform(Protocol):
    def transform(self, frame: Frame) -> Frame: ...


Summary = TypeVar("Summary", bound=Mergeable)


class Batch(NamedTuple):
    rows: pl.DataFrame
    start: int
    """Numbers the rows: no two rows of one source share a number."""


class Each(list[Summary]):
    """Summaries that merge position by position."""

    def merge(self, later: Each[Summary]) -> Each[Summary]:
        return Each(mine.merge(theirs) for mine, theirs in zip(self, later, strict=True))


class Source(ABC):
    schema: Schema
    summary_bytes = 48 * 2**20
    """How large a summary may be before the columns are better shared among several passes."""

    @abstractmethod
    def reduce(
        self, names: Sequence[str], summarise: Callable[[Batch], Summary], *, last: bool = False
    ) -> Summary:
        """One pass: summarise each batch of these columns, and merge the summaries in order.

        `last` promises that no pass follows, so the rows are not worth keeping.
        """

    @abstractmethod
    def then(self, step: Transform) -> Source:
        """The same rows after a fitted step."""

    @abstractmethod
    def collect(self, names: Sequence[str]) -> pl.DataFrame:
        """Whole columns, for the few jobs that no summary can do."""


class LocalSource(Source):
    """A frame in this process. A lazy one is streamed, and kept if it turns out to be small."""

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame, start: int = 0) -> None:
        self.schema = dict(frame.collect_schema())
        self._frame = frame
        self._start = start
        self._kept: pl.DataFrame | None = None
        self._room = _KEPT_BYTES
        if isinstance(frame, pl.DataFrame):
            self._keep(frame)

    def reduce(
        self, names: Sequence[str], summarise: Callable[[Batch], Summary], *, last: bool = False
    ) -> Summary:
        self._room *= not last
        summaries = map(summarise, self._batches(list(dict.fromkeys(names))))
        return functools.reduce(lambda so_far, later: so_far.merge(later), summaries)

    def then(self, step: Transform) -> LocalSource:
        names = list(self.schema)
        self._widen(names)
        if isinstance(self._frame, pl.LazyFrame) and not self._holds(names):
            return LocalSource(step.transform(self._frame), self._start)
        return LocalSource(step.transform(self.collect(names)), self._start)

    def collect(self, names: Sequence[str]) -> pl.DataFrame:
        if self._kept is not None and self._holds(names):
            return only(self._kept, names)
        return only(self._frame.lazy(), names).collect()

    def if_small(self) -> pl.DataFrame | None:
        """All the rows if they are few enough to keep. A large source is not read to its end."""
        next(self._batches(list(self.schema)))
        return self._kept

    def _keep(self, rows: pl.DataFrame) -> None:
        self._kept, self._kept_names = rows, set(rows.columns)
        self.summary_bytes = 12 * 2**20  # another pass over rows in memory costs little

    def _holds(self, names: Sequence[str]) -> bool:
        return self._kept is not None and self._kept_names.issuperset(names)

    def _widen(self, names: Sequence[str]) -> None:
        """Once a small source is asked for other columns, read them all, to be done with it."""
        if self._room and self._kept is not None and not self._holds(names):
            try:
                next(self._stream(list(self.schema)))
            except pl.exceptions.PolarsError:  # perhaps in a column that nobody will ask for
                self._room = 0

    def _batches(self, names: list[str]) -> Iterator[Batch]:
        self._widen(names)
        start = self._start
        for rows in self._slices(names) if self._holds(names) else self._stream(names):
            yield Batch(rows, start)
            start += rows.height

    def _slices(self, names: list[str]) -> Iterator[pl.DataFrame]:
        rows = self.collect(names)
        for start in range(0, max(rows.height, 1), _SLICE_ROWS):
            yield rows.slice(start, _SLICE_ROWS)

    def _stream(self, names: list[str]) -> Iterator[pl.DataFrame]:
        plan = only(self._frame.lazy(), names)
        usual = _BATCH_VALUES // max(len(names), 1) + 1
        size = min(max(usual, _LEAST_BATCH_ROWS), 4 * usual, _SLICE_ROWS)
        batches = plan.collect_batches(chunk_size=size)
        held = [next(batches, plan.clear().collect())]
        while self._room and (rows := next(batches, None)) is not None:
            held.append(rows)
            self._room *= sum(map(_bytes, held)) <= self._room
        if self._room:
            self._keep(pl.concat(held))
            yield from self._slices(names)
            return
        with progress(None, "Reading", unit=" rows", unit_scale=True) as bar:
            while (rows := held.pop(0) if held else next(batches, None)) is not None:
                yield rows
                bar.update(rows.height)


def _bytes(rows: pl.DataFrame) -> float:
    """Text costs 16 bytes a value beyond the estimate. No value counts for less than a float."""
    text = 16 * rows.height * rows.dtypes.count(pl.String())
    return max(rows.estimated_size() + text, 8 * rows.height * rows.width)
