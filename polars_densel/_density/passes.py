"""Reading a source and comparing its columns, as many in a pass as their counts leave room for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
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
from polars_densel._density.problem import Problem
from polars_densel._engine.frames import Schema, column, only
from polars_densel._engine.source import Batch, Each
from polars_densel._engine.threads import even_pieces, in_parallel, pieces

_SAMPLE_ROWS = 2**14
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


type Part = Layout | str
"""A block of quantities with their cells, or the name of a text column."""
type Counted = tuple[Part, Histograms | LevelCounts]


@dataclass(frozen=True)
class Passes:
    """After a first pass, whose sample fixes the cells: a column counted again gets the same."""

    problem: Problem
    sample: Sample

    @classmethod
    def of(cls, problem: Problem) -> Passes:
        keys = telling_columns(problem.source.schema, problem.features)

        def draw(own: Problem) -> tuple[Sample, None]:
            rows = _SAMPLE_ROWS
            return draw_sample(own.source, own.features, own.roles, rows, key_columns=keys), None

        return cls(*problem.sampled(draw)[:2])

    @cached_property
    def picks(self) -> list[Ints]:
        return _picks(self.sample)

    @cached_property
    def design(self) -> Design:
        return Design.of(self.problem, self.sample, np.concatenate(self.picks))

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        """Each pass is made when the blocks before it have been used."""
        if self.problem.density == "r":
            yield from _published(self.problem, names, self.sample.classes)
            return
        design = self.design
        # The areas of many classes take much more room than their counts.
        together = max(4 * _BLOCK_VALUES // (self._areas * self._columns_per_block), 2)
        for counted in self.counted(names, self._fine_cells):
            for some in pieces(counted, together):
                yield from in_parallel(lambda pair: _compared(*pair, design), some)

    def counted(
        self, names: Sequence[str], plan: Callable[[Schema], Layout]
    ) -> Iterator[list[Counted]]:
        """The counts of each pass, with quantities in the cells that `plan` gives them."""
        source, per_block = self.problem.source, self._columns_per_block
        texts = [name for name in names if is_text(source.schema[name])]
        quantities = [name for name in names if not is_text(source.schema[name])]
        blocks = [
            {name: source.schema[name] for name in block}
            for block in even_pieces(quantities, per_block)
        ]
        per_pass = source.summary_bytes // (8 * self._counts * per_block)
        block_passes = list(pieces(blocks, max(per_pass, pl.thread_pool_size())))
        text_passes = list(pieces(texts, _TEXT_COLUMNS_PER_PASS))
        while block_passes or text_passes:
            parts: list[Part] = [
                *in_parallel(plan, block_passes.pop() if block_passes else []),
                *(text_passes.pop() if text_passes else []),
            ]
            counted = list(zip(parts, _count(self.problem, self.design, parts), strict=True))
            for name, counts in counted:
                levels = counts.levels if isinstance(counts, LevelCounts) else None
                if levels is not None and len(levels) <= _MOST_LEVELS_PROOFREAD:
                    mention_lookalikes(levels, f"of column {name!r}", "Values")
            yield counted

    def _fine_cells(self, schema: Schema) -> Layout:
        whole = np.array(list(map(len, self.picks))) >= self.sample.classes.rows
        return Layout.of(self.sample.rows, schema, self.picks, whole)

    @property
    def _counts(self) -> int:
        """How many numbers a column's histograms hold."""
        return int(np.prod(self.design.shape)) * cells_for(sum(map(len, self.picks)))

    @property
    def _areas(self) -> int:
        return 3 * len(self.sample.classes) ** 2

    @property
    def _columns_per_block(self) -> int:
        return max(_BLOCK_VALUES // max(self._counts, self._areas, sum(map(len, self.picks))), 1)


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
    problem: Problem, design: Design, parts: Sequence[Part]
) -> Sequence[Histograms | LevelCounts]:
    def summarise(batch: Batch) -> Each[Histograms | LevelCounts]:
        layers = design.layers(batch.rows)

        def count(part: Part) -> Histograms | LevelCounts:
            if isinstance(part, Layout):
                return Histograms.of(batch.rows, part, layers, design.shape)
            return LevelCounts.of(column(batch.rows, part), layers, design.shape)

        return Each(in_parallel(count, parts))

    names = [name for part in parts for name in ([part] if isinstance(part, str) else part.names)]
    return problem.source.reduce([*names, *design.columns], summarise)


def _compared(part: Part, counted: Histograms | LevelCounts, design: Design) -> Block:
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


def _published(problem: Problem, features: Sequence[str], classes: Classes) -> Iterator[Block]:
    """The recipe needs each class's exact quartiles and grid, so it holds whole columns."""
    for names in pieces(features, _COLLECTED_VALUES // int(classes.rows.sum())):
        rows = problem.source.collect([*names, *problem.roles.context])
        codes = classes.codes(rows)
        weights, squares, _ = read_weights(rows, problem.roles)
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
