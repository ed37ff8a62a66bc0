"""Putting off the reading of rows until a lazy plan is used.

Polars calls a `pipe_with_schema` callback whenever it resolves a plan, and twice as often for each
such callback further on. So a callback here does its work once and then returns the same plan, and
what must follow the source at each collect runs in an IO source instead.
"""

import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl
from polars.io.plugins import register_io_source

from polars_densel._engine.frames import Schema, only
from polars_densel._engine.source import LocalSource, Source, Transform


@dataclass
class _PendingStep:
    learn: Callable[[Source], Transform]
    learned: Transform | None = None


@dataclass
class _Origin:
    """The frame that a chain starts from; or its rows, if learning has used them up."""

    frame: pl.LazyFrame
    rows: pl.DataFrame | None = None

    def plan(self) -> pl.LazyFrame:
        return self.frame.clone() if self.rows is None else self.rows.lazy()


@dataclass
class _Chain:
    """Steps called one straight after another, which share what is kept of a small source."""

    origin: _Origin
    steps: tuple[_PendingStep, ...]
    built: tuple[Schema, pl.LazyFrame] | None = field(default=None, init=False)

    def __call__(self, _frame: pl.LazyFrame, schema: Schema) -> pl.LazyFrame:
        if self.built is None or self.built[0] != schema:
            learned = self._learn()
            plan = self.origin.plan()
            for step in learned:
                plan = step.transform(plan)
            self.built = schema, plan
        return self.built[1]

    def _learn(self) -> list[Transform]:
        start = LocalSource(self.origin.plan())
        source: Source = start
        learned: list[Transform] = []
        applied = 0
        for step in self.steps:
            if step.learned is None:
                for earlier in learned[applied:]:
                    source = source.then(earlier)
                applied, transform = len(learned), step.learn(source)
                if (rows := start.rows_if_spent()) is not None:
                    self.origin.rows = rows
                step.learned = step.learned or transform  # another thread may have been first
            learned.append(step.learned)
        return learned


_CHAINS: dict[int, _Chain] = {}
"""By the id of each lazy frame that a step has returned, for as long as that frame lives."""


def learn_and_apply[Frame: (pl.DataFrame, pl.LazyFrame)](
    frame: Frame, learn: Callable[[Source], Transform]
) -> Frame:
    """Learn from the frame and transform it: now if it is eager, at first use if it is lazy."""
    if isinstance(frame, pl.DataFrame):
        return learn(LocalSource(frame)).transform(frame)
    return _chained(frame, _PendingStep(learn))


def _chained(frame: pl.LazyFrame, step: _PendingStep) -> pl.LazyFrame:
    before = _CHAINS.get(id(frame)) or _Chain(_Origin(frame.clone()), ())
    chain = _Chain(before.origin, (*before.steps, step))
    plan = chain.origin.frame.pipe_with_schema(chain)
    _CHAINS[id(plan)] = chain
    weakref.finalize(plan, _CHAINS.pop, id(plan))
    return plan


def apply_lazily[Frame: (pl.DataFrame, pl.LazyFrame)](frame: Frame, step: Transform) -> Frame:
    """Transform without even resolving a lazy frame's schema, which could read rows."""
    if isinstance(frame, pl.DataFrame):
        return step.transform(frame)
    return _chained(frame, _PendingStep(lambda _source: step, learned=step))


def tabulate[Frame: (pl.DataFrame, pl.LazyFrame)](
    frame: Frame,
    compute: Callable[[Source], pl.DataFrame],
    schema_of: Callable[[Schema], Schema],
) -> Frame:
    """A table about the frame. A lazy one is computed at each collect."""
    if isinstance(frame, pl.DataFrame):
        return compute(LocalSource(frame))
    return produced(frame, lambda plan: [compute(LocalSource(plan))], schema_of)


def produced(
    frame: pl.LazyFrame,
    produce: Callable[[pl.LazyFrame], Iterable[pl.DataFrame]],
    schema_of: Callable[[Schema], Schema],
) -> pl.LazyFrame:
    """The batches that `produce` makes of the frame, afresh at each collect."""
    frame = frame.clone()

    def scan(
        names: list[str] | None, predicate: pl.Expr | None, limit: int | None, _size: int | None
    ) -> Iterator[pl.DataFrame]:
        for rows in produce(frame):
            if limit is not None:
                rows = rows.head(limit)
                limit -= rows.height
            rows = rows if predicate is None else rows.filter(predicate)
            yield rows if names is None else only(rows, names)
            if limit == 0:
                return

    return frame.pipe_with_schema(
        lambda _frame, schema: register_io_source(scan, schema=dict(schema_of(schema)))
    )
