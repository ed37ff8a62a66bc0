"""Reading a source and comparing its columns, as many in a pass as their counts leave room for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.kinds import is_text
from polars_densel._columns.levels import mention_lookalikes
from polars_densel._columns.numbers import as_floats, origin_of
from polars_densel._columns.sample import Sample, draw_sample, telling_columns
from polars_densel._columns.weights import read_weights
from polars_densel._density import published
from polars_densel._density.comparison import compare
from polars_densel._density.design import Design
from polars_densel._density.details import Category, Detail, Published, Quantity
from polars_densel._density.histograms import Histograms, Layout, cells_for
from polars_densel._density.level_counts import LevelCounts
from polars_densel._density.task import Task
from polars_densel._engine.frames import column, only
from polars_densel._engine.source import Batch, Each
from polars_densel._engine.threads import even_pieces, in_parallel, pieces

_SAMPLE_ROWS = 2**14
_KEY_COLUMNS = 3
"""Hashing every column to draw the sample would take a third as long as counting them."""
_BLOCK_VALUES = 2**20
"""A block's sample or counts: enough that the time in Python, on one thread at once, is small."""
_TEXT_COLUMNS_PER_PASS = 256
_COLLECTED_VALUES = 2**24
_MOST_LEVELS_PROOFREAD = 100


class Block(NamedTuple):
    """Some columns, compared."""

    names: Sequence[str]
    ratio: Floats
    """By column, class and other class."""
    score: Floats
    p_value: Floats
    detail: Callable[[int], Detail]


def compared_blocks(task: Task) -> tuple[Classes, Iterator[Block]]:
    """The classes, and the blocks. Each pass is made when the blocks before it have been used."""
    keys = telling_columns(task.source.schema, task.features, _KEY_COLUMNS)
    sample = draw_sample(task.source, task.features, task.roles, _SAMPLE_ROWS, key_columns=keys)
    sample.classes.check(is_part=task.is_part)
    blocks = _published(task, sample.classes) if task.density == "r" else _robust(task, sample)
    return sample.classes, blocks


def _robust(task: Task, sample: Sample) -> Iterator[Block]:
    picks, schema = _picks(sample), task.source.schema
    sampled = np.concatenate(picks)
    design = Design.of(task, sample, sampled)
    counts = int(np.prod(design.shape)) * cells_for(len(sampled))
    areas = 3 * len(design.classes) ** 2
    per_block = max(_BLOCK_VALUES // max(counts, areas, len(sampled)), 1)
    blocks = even_pieces([name for name in task.features if not is_text(schema[name])], per_block)
    per_pass = task.source.summary_bytes // (8 * counts * per_block)
    block_passes = list(pieces(blocks, max(per_pass, pl.thread_pool_size())))
    texts = [name for name in task.features if is_text(schema[name])]
    text_passes = list(pieces(texts, _TEXT_COLUMNS_PER_PASS))
    whole = np.array(list(map(len, picks))) >= design.classes.rows

    def plan(names: Sequence[str]) -> Layout:
        return Layout.of(sample.rows, {name: schema[name] for name in names}, picks, whole)

    while block_passes or text_passes:
        parts: list[Layout | str] = [
            *in_parallel(plan, block_passes.pop() if block_passes else []),
            *(text_passes.pop() if text_passes else []),
        ]
        counted = list(zip(parts, _count(task, design, parts), strict=True))
        for name, counts_of in counted:
            levels = counts_of.levels if isinstance(counts_of, LevelCounts) else None
            if levels is not None and len(levels) <= _MOST_LEVELS_PROOFREAD:
                mention_lookalikes(levels, f"of column {name!r}", "Values")
        # The areas of many classes take much more room than their counts.
        for some in pieces(counted, max(4 * _BLOCK_VALUES // (areas * per_block), 2)):
            yield from in_parallel(lambda pair: _compared(*pair, design), some)


def _picks(sample: Sample) -> list[Ints]:
    """Each class's sampled rows. One that stands for many is repeated, as it shapes the cells."""
    picks, roles = sample.by_class(), sample.sampling.roles
    if roles.counts is None:
        return picks
    context = only(sample.rows, roles.context)
    counts = [np.asarray(read_weights(context[own], roles).counts) for own in picks]
    thinning = min(_SAMPLE_ROWS / sum(own.sum() for own in counts), 1)
    return [
        np.repeat(own, np.ceil(count * thinning).astype(np.intp))
        for own, count in zip(picks, counts, strict=True)
    ]


def _count(
    task: Task, design: Design, parts: Sequence[Layout | str]
) -> Sequence[Histograms | LevelCounts]:
    def summarise(batch: Batch) -> Each[Histograms | LevelCounts]:
        layers = design.layers(batch.rows)

        def count(part: Layout | str) -> Histograms | LevelCounts:
            if isinstance(part, Layout):
                return Histograms.of(batch.rows, part, layers, design.shape)
            return LevelCounts.of(column(batch.rows, part), layers, design.shape)

        return Each(in_parallel(count, parts))

    names = [name for part in parts for name in ([part] if isinstance(part, str) else part.names)]
    return task.source.reduce([*names, *design.columns], summarise)


def _compared(part: Layout | str, counted: Histograms | LevelCounts, design: Design) -> Block:
    if isinstance(part, Layout):
        names, points = part.names, part.points
        counts = design.counts(counted.tallies)
    else:
        names, points, counts = [part], None, design.counts(counted.tallies[None])
    found, weights = compare(counts, points, design.copies), counts.weights
    levels = counted.levels if isinstance(counted, LevelCounts) else None

    def detail(at: int) -> Detail:
        if points is None or isinstance(part, str):
            return Category(found, at, weights[at], levels)
        cuts = part.cuts[at, : part.lengths[at]]
        return Quantity(found, at, weights[at], cuts, points[at], part.origins[at])

    return Block(names, found.areas.ratio, found.areas.score, found.evidence.p_value, detail)


def _published(task: Task, classes: Classes) -> Iterator[Block]:
    """The recipe needs each class's exact quartiles and grid, so it holds whole columns."""
    for names in pieces(task.features, _COLLECTED_VALUES // int(classes.rows.sum())):
        rows = task.source.collect([*names, *task.roles.context])
        codes = classes.codes(rows)
        weights, squares, _ = read_weights(rows, task.roles)
        if weights is None or squares is None:
            weights = np.ones(rows.height)
        else:  # scaled so that each class totals its effective size
            totals, square_totals = (np.bincount(codes, part) for part in (weights, squares))
            weights = weights * (totals / np.where(totals > 0, square_totals, 1))[codes]
        members = [np.flatnonzero((codes == code) & (weights > 0)) for code in range(len(classes))]
        yield from in_parallel(partial(_published_column, rows, members, weights), names)


@np.errstate(all="ignore")
def _published_column(rows: pl.DataFrame, members: list[Ints], weights: Floats, name: str) -> Block:
    origin = origin_of(column(rows, name))
    values = as_floats(column(rows, name), origin)
    finite = [member[np.isfinite(values[member])] for member in members]
    x, densities = published.curves([values[at] for at in finite], [weights[at] for at in finite])
    found = Published(published.ratios(densities), x, densities, origin)
    return Block([name], found.ratio[None], found.score[None], np.full(1, np.nan), lambda _: found)
