"""Putting off the reading of rows until a lazy plan is first used."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from polars_densel._frames.columns import Frame
from polars_densel._frames.source import LocalSource, Source, Transform

_CHAIN = "_densel_chain"


@dataclass
class _Lesson:
    """Something to learn once. Polars asks again at every collect."""

    learn: Callable[[Source], Transform]
    learned: Transform | None = None


@dataclass(frozen=True)
class _Chain:
    """Steps called one straight after another, which share what is kept of a small source."""

    root: pl.LazyFrame
    lessons: tuple[_Lesson, ...]

    def __call__(self, frame: pl.LazyFrame, _schema: object) -> pl.LazyFrame:
        source: Source | None = None
        behind: list[Transform] = []
        for lesson in self.lessons:
            if lesson.learned is None:
                source = source or LocalSource(frame)
                while behind:
                    source = source.then(behind.pop(0))
                learned = lesson.learn(source)
                lesson.learned = lesson.learned or learned  # another thread may have been first
            if source is not None:
                behind.append(lesson.learned)
            frame = lesson.learned.transform(frame)
        return frame


@dataclass(frozen=True)
class _Table:
    """A result that takes the place of the rows it was learned from."""

    table: pl.DataFrame

    def transform(self, frame: Frame) -> Frame:
        return self.table if isinstance(frame, pl.DataFrame) else self.table.lazy()


def _shareable(plan: pl.LazyFrame) -> pl.LazyFrame:
    """Let threads share this frame, and those derived from it, while its plan is being built.

    Polars locks a frame to resolve its schema, and a second thread that waits for the lock keeps
    the GIL, which building the plan needs. A clone has a lock of its own.
    """
    if "_from_pyldf" in vars(plan):
        return plan
    plain = plan.clone()
    vars(plan).update(
        collect_schema=lambda: plain.clone().collect_schema(),
        _from_pyldf=lambda inner: _shareable(plain._from_pyldf(inner)),
    )
    return plan


def with_schema(
    frame: pl.LazyFrame, build: Callable[[pl.LazyFrame, object], pl.LazyFrame]
) -> pl.LazyFrame:
    """A plan that is built when it is first used; pushdown still reaches the scan."""
    return _shareable(frame.pipe_with_schema(build))


def learn_and_apply(frame: Frame, learn: Callable[[Source], Transform]) -> Frame:
    """Learn from the frame and transform it: now if it is eager, at first use if it is lazy."""
    if isinstance(frame, pl.DataFrame):
        return learn(LocalSource(frame)).transform(frame)
    before: _Chain = getattr(frame, _CHAIN, _Chain(frame, ()))
    chain = _Chain(before.root, (*before.lessons, _Lesson(learn)))
    plan = with_schema(chain.root, chain)
    setattr(plan, _CHAIN, chain)
    return plan


def tabulate(frame: Frame, compute: Callable[[Source], pl.DataFrame]) -> Frame:
    """A table about the frame, as lazy as the frame is."""
    return learn_and_apply(frame, lambda source: _Table(compute(source)))


def apply_lazily(frame: Frame, step: Transform) -> Frame:
    """Transform without even resolving a lazy frame's schema, which could read rows."""
    if isinstance(frame, pl.DataFrame):
        return step.transform(frame)
    return with_schema(frame, lambda plan, _schema: step.transform(plan))
