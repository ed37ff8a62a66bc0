"""From a source to class distributions, a block of columns at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.classes import Classes
from polars_densel._columns.kinds import is_text
from polars_densel._columns.levels import encode, mention_lookalikes
from polars_densel._columns.numbers import as_floats, origin_of
from polars_densel._columns.sample import Sample
from polars_densel._columns.weights import read_weights
from polars_densel._density import axis, published
from polars_densel._density.distributions import (
    Categories,
    Distributions,
    PublishedCurves,
    Quantities,
)
from polars_densel._density.histograms import CHUNK_VALUES, Histograms, Layout
from polars_densel._density.level_counts import LevelCounts
from polars_densel._density.task import Task
from polars_densel._engine.frames import column
from polars_densel._engine.source import Batch, Each
from polars_densel._engine.threads import even_pieces, in_parallel, pieces

Result = TypeVar("Result")

_SAMPLE_ROWS = 2**14
_MOST_PER_CLASS = 2**11
_NARROW_COLUMNS = 8
_COLLECTED_VALUES = 2**24
_TEXT_COLUMNS_PER_PASS = 256


def layout_sample(task: Task) -> Sample:
    """A narrow table can afford more rows, often all, and then their order cannot matter."""
    ample = max(_NARROW_COLUMNS // max(len(task.features), 1), 1)
    return task.sample(_SAMPLE_ROWS * ample, _MOST_PER_CLASS * ample)


def estimate(
    task: Task, use: Callable[[Distributions], Result], sample: Sample | None = None
) -> tuple[Classes, list[Result]]:
    """Hand each block's distributions to `use`, so that only what it returns stays in memory."""
    sample = sample or layout_sample(task)
    method = _published if task.density == "r" else _robust
    return sample.classes, list(method(task, sample, use))


def _robust(task: Task, sample: Sample, use: Callable[[Distributions], Result]) -> Iterator[Result]:
    classes, schema, picks = sample.classes, task.source.schema, sample.by_class()
    sizes = classes.sizes
    cells = len(classes) * axis.cells_for(sizes)
    sampled = len(classes) * max(map(len, picks))
    quantities = [name for name in task.features if not is_text(schema[name])]
    per_block = max(2 * CHUNK_VALUES // max(cells, sampled), 1)
    blocks = even_pieces(quantities, per_block)
    per_pass = task.source.summary_bytes // (8 * cells * per_block)
    block_passes = list(pieces(blocks, max(per_pass, pl.thread_pool_size())))
    texts = [name for name in task.features if is_text(schema[name])]
    text_passes = list(pieces(texts, _TEXT_COLUMNS_PER_PASS))
    while block_passes or text_passes:
        plan = partial(Layout.of, sample.rows, picks=picks, sizes=sizes)
        parts: list[Layout | str] = [
            *in_parallel(plan, block_passes.pop() if block_passes else []),
            *(text_passes.pop() if text_passes else []),
        ]
        counted = list(zip(parts, _count(task, classes, parts), strict=True))
        _mention_lookalikes(counted)
        yield from in_parallel(lambda pair: use(_distributions(*pair, sizes)), counted)


def _count(
    task: Task, classes: Classes, parts: Sequence[Layout | str]
) -> Sequence[Histograms | LevelCounts]:
    target, weights, labels = task.target, task.weights, classes.labels

    def summarise(batch: Batch) -> Each[Histograms | LevelCounts]:
        rows = batch.rows
        codes = encode(column(rows, target), labels)
        rest = (codes, len(labels), read_weights(rows, weights))

        def count(part: Layout | str) -> Histograms | LevelCounts:
            if isinstance(part, Layout):
                return Histograms.of(rows, part, *rest)
            return LevelCounts.of(column(rows, part), *rest)

        return Each(in_parallel(count, parts))

    names = [name for part in parts for name in ([part] if isinstance(part, str) else part.names)]
    return task.source.reduce([*names, *task.context], summarise)


def _distributions(
    part: Layout | str, counted: Histograms | LevelCounts, sizes: Floats
) -> Distributions:
    if isinstance(part, Layout):
        return Quantities(part, counted.counts, sizes)
    assert isinstance(counted, LevelCounts)
    return Categories(part, counted, sizes)


def _mention_lookalikes(counted: Sequence[tuple[Layout | str, Histograms | LevelCounts]]) -> None:
    for name, counts in counted:
        levels = counts.levels if isinstance(counts, LevelCounts) else None
        if levels is not None and len(levels) <= 100:
            mention_lookalikes(levels, f"of column {name!r}", "Values")


def _published(
    task: Task, sample: Sample, use: Callable[[Distributions], Result]
) -> Iterator[Result]:
    """The recipe needs each class's exact quartiles and grid, so it holds whole columns."""
    classes = sample.classes
    for names in pieces(task.features, _COLLECTED_VALUES // int(classes.rows.sum())):
        rows = task.source.collect([*names, *task.context])
        codes = encode(column(rows, task.target), classes.labels)
        weights = read_weights(rows, task.weights)
        weights = np.ones(rows.height) if weights is None else weights
        weights = weights * np.append(classes.sizes / classes.tallies[1], 0)[codes]
        members = [np.flatnonzero((codes == code) & (weights > 0)) for code in range(len(classes))]
        curves = partial(_published_curves, rows, members, weights)
        yield from in_parallel(lambda name: use(curves(name)), names)  # noqa: B023


@np.errstate(all="ignore")
def _published_curves(
    rows: pl.DataFrame, members: list[Floats], weights: Floats, name: str
) -> PublishedCurves:
    origin = origin_of(column(rows, name))
    values = as_floats(column(rows, name), origin)
    finite = [member[np.isfinite(values[member])] for member in members]
    curves = published.curves([values[at] for at in finite], [weights[at] for at in finite])
    return PublishedCurves([name], origin, *curves)
