"""Where rows come from. Everything that learns asks a source to reduce them to a summary."""

import copy
import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import polars as pl

from polars_densel._engine.frames import Schema, only
from polars_densel._engine.progress import progress
from polars_densel.exceptions import DataError

_SLICE_ROWS = 2**20
"""Bounds the work arrays that are made for a batch, at a few bytes a row each."""
_BATCH_VALUES = 2**22
"""32 MB of floats, of which Polars holds several batches ahead."""
_LEAST_BATCH_ROWS = 2**14
"""Work on fewer rows is mostly overhead, so a wide table's batch may be four times as large."""
_KEPT_BYTES = 96 * 2**20
"""A lazy source up to this size is held while learning: about what streaming it would take."""
_KEPT_VALUES_FROM_MEMORY = 2**27
"""1 GB of floats, of a plan over frames in memory. Columns that it leaves alone are not copied."""
_PLAN_OF_A_FRAME = "DF ["
"""How Polars starts to explain a plan that has no step."""
_COSTLY_TO_COUNT = "SCAN", "OPAQUE_PYTHON", "python_udf", "MAP_GROUPS"
"""How it explains any other source than a frame, and a call of the user's own code."""


class Mergeable(Protocol):
    def merge(self, later: Self, /) -> Self: ...


class Transform(Protocol):
    def transform[Frame: (pl.DataFrame, pl.LazyFrame)](self, frame: Frame) -> Frame: ...


class Batch(NamedTuple):
    rows: pl.DataFrame
    start: int
    """How many rows of the source come before these."""


class Each[Summary: Mergeable](list[Summary]):
    """Summaries that merge position by position."""

    def merge(self, later: Each[Summary]) -> Each[Summary]:
        return Each(mine.merge(theirs) for mine, theirs in zip(self, later, strict=True))


class Chunks[Item](list[Item]):
    """Something from every batch, in order: a summary that grows with the rows."""

    def merge(self, later: Chunks[Item]) -> Chunks[Item]:
        return Chunks([*self, *later])


class Source(ABC):
    schema: Schema
    summary_bytes = 48 * 2**20
    """How large a summary may be before the columns are better shared among several passes."""

    @abstractmethod
    def reduce[Summary: Mergeable](
        self, names: Sequence[str], summarise: Callable[[Batch], Summary], *, last: bool = False
    ) -> Summary:
        """One pass: summarise each batch of these columns, and merge the summaries in order.

        Two passes may give the rows in different orders. `last` promises that no pass follows,
        so the rows are not worth keeping.
        """

    @abstractmethod
    def then(self, step: Transform) -> Source:
        """The same rows after a fitted step."""

    def collect(self, names: Sequence[str]) -> pl.DataFrame:
        """Whole columns, for the few jobs that no summary can do."""
        return pl.concat(self.reduce(names, lambda batch: Chunks([batch.rows])))

    def in_long_batches(self) -> Source:
        """For work so light that the Python around a usual batch would be a third of it."""
        return self


@dataclass
class _Reads:
    """The scans of one lazy frame that gave rows, through whichever steps."""

    count: int = 0

    def note(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Called with the first rows of each scan."""
        if self.count and not rows.height:
            raise DataError.read_once()
        self.count += bool(rows.height)
        return rows


class LocalSource(Source):
    """A frame in this process. A lazy one is streamed, and kept if it turns out to be small."""

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame, start: int = 0) -> None:
        # Polars locks a lazy frame while it finds the schema. A clone has a lock of its own.
        self._frame = frame.clone()
        self.schema = dict(self._frame.collect_schema())
        self._start = start
        self._kept: pl.DataFrame | None = None
        self._may_keep = True
        self._slice_rows = _SLICE_ROWS
        self._reads = _Reads()
        if isinstance(self._frame, pl.DataFrame):
            self._keep(self._frame)
        elif is_in_memory(self._frame):
            self._keep(self._frame.collect())

    def reduce[Summary: Mergeable](
        self, names: Sequence[str], summarise: Callable[[Batch], Summary], *, last: bool = False
    ) -> Summary:
        summaries = map(summarise, self.batches(names, last=last))
        return functools.reduce(lambda so_far, later: so_far.merge(later), summaries)

    def then(self, step: Transform) -> LocalSource:
        names = list(self.schema)
        self._widen(names)
        if isinstance(self._frame, pl.LazyFrame) and not self._holds(names):
            after = LocalSource(step.transform(self._frame), self._start)
            after._reads = self._reads
            return after
        return LocalSource(step.transform(self.collect(names)), self._start)

    def collect(self, names: Sequence[str]) -> pl.DataFrame:
        if self._kept is not None and self._holds(names):
            return only(self._kept, names)
        return self._reads.note(only(self._frame.lazy(), names).collect())

    def in_long_batches(self) -> LocalSource:
        longer = copy.copy(self)
        longer._slice_rows *= 4  # more would only delay the refusal of bad input
        return longer

    def batches(self, names: Sequence[str], *, last: bool = False) -> Iterator[Batch]:
        """One pass, of at least one batch."""
        names = list(dict.fromkeys(names))
        if last:
            self._may_keep = False
        self._widen(names)
        start = self._start
        for rows in self._slices(names) if self._holds(names) else self._stream(names):
            yield Batch(rows, start)
            start += rows.height

    def rows_if_spent(self) -> pl.DataFrame | None:
        """The rows, if learning has used up a source that can be read only once."""
        if self._reads.count != 1:
            return None
        if self._frame.lazy().head(1).select(pl.len()).collect().item():
            self._reads.count += 1
            return None
        if not self._holds(list(self.schema)):
            raise DataError.read_once()
        return self.collect(list(self.schema))

    def _keep(self, rows: pl.DataFrame) -> None:
        self._kept, self._kept_names = rows, set(rows.columns)
        self.summary_bytes = 12 * 2**20  # another pass over rows in memory costs little

    def _holds(self, names: Sequence[str]) -> bool:
        return self._kept is not None and self._kept_names.issuperset(names)

    def _widen(self, names: Sequence[str]) -> None:
        """Once a small source is asked for other columns, read them all, to be done with it."""
        if self._may_keep and self._kept is not None and not self._holds(names):
            try:
                next(self._stream(list(self.schema)))
            except pl.exceptions.PolarsError:  # perhaps in a column that nobody will ask for
                self._may_keep = False

    def _slices(self, names: list[str]) -> Iterator[pl.DataFrame]:
        rows = self.collect(names)
        for start in range(0, max(rows.height, 1), self._slice_rows):
            yield rows.slice(start, self._slice_rows)

    def _stream(self, names: list[str]) -> Iterator[pl.DataFrame]:
        plan = only(self._frame.lazy(), names)
        if self._may_keep and _fits_in_one_piece(plan, len(names)):
            self._keep(plan.collect(engine="in-memory"))  # streaming leaves many small chunks
            yield from self._slices(names)
            return
        usual = _BATCH_VALUES // max(len(names), 1) + 1
        size = min(max(usual, _LEAST_BATCH_ROWS), 4 * usual, _SLICE_ROWS)
        batches = (rows for rows in plan.collect_batches(chunk_size=size) if rows.height)
        empty = pl.LazyFrame(schema=self.schema).pipe(only, names).collect()
        held = [self._reads.note(next(batches, empty))]
        held_bytes = _bytes(held[0])
        self._may_keep &= held_bytes <= _KEPT_BYTES
        while self._may_keep and (rows := next(batches, None)) is not None:
            held.append(rows)
            held_bytes += _bytes(rows)
            self._may_keep = held_bytes <= _KEPT_BYTES
        if self._may_keep:
            self._keep(pl.concat(held))
            yield from self._slices(names)
            return
        released = (held.pop(0) for _ in range(len(held)))
        with progress(None, "Reading", unit=" rows", unit_scale=True) as bar:
            for rows in itertools.chain(released, batches):
                yield rows
                bar.update(rows.height)


def is_in_memory(frame: pl.LazyFrame) -> bool:
    """Whether the plan is just `frame.lazy()`. Collecting that copies nothing, at any size."""
    return frame.explain(optimized=False).startswith(_PLAN_OF_A_FRAME)


def _fits_in_one_piece(plan: pl.LazyFrame, width: int) -> bool:
    """One piece is quicker, since each batch of a wide table costs some Python for every column."""
    steps = plan.explain(optimized=False)
    if any(step in steps for step in _COSTLY_TO_COUNT):
        return False
    most_rows = _KEPT_VALUES_FROM_MEMORY // max(width, 1)
    rows: int = plan.head(most_rows + 1).select(pl.len()).collect().item()
    return rows <= most_rows


def _bytes(rows: pl.DataFrame) -> float:
    """Text costs 16 bytes a value beyond the estimate. No value counts for less than a float."""
    text = 16 * rows.height * rows.dtypes.count(pl.String())
    return max(rows.estimated_size() + text, 8 * rows.height * rows.width)


@dataclass(frozen=True)
class _RowCount:
    rows: int

    def merge(self, later: _RowCount) -> _RowCount:
        return _RowCount(self.rows + later.rows)


def count_rows(source: Source) -> int:
    names = list(source.schema)[:1]
    return source.reduce(names, lambda batch: _RowCount(batch.rows.height)).rows
