"""The share of each class in each bin or level of a column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.wording import MISSING
from polars_densel._density.comparison import Counts
from polars_densel._density.histograms import Histograms, Layout
from polars_densel._density.level_counts import LevelCounts
from polars_densel._density.passes import Part, Passes
from polars_densel._density.problem import Problem
from polars_densel._engine.frames import Schema
from polars_densel._metrics.clustered import effective_sizes
from polars_densel._metrics.rates import exact_interval
from polars_densel._questions.round_bins import Bin, bins_of, round_layout

BINS, MAX_BINS = 10, 1000
_QUOTABLE_ROWS = 30


def rate_schema(labels: pl.DataType) -> Schema:
    named = {"feature": pl.String(), "bin": pl.String(), "class": labels, "n": pl.Int64()}
    return named | dict.fromkeys(("rate", "low", "high", "lift"), pl.Float64())


@dataclass(frozen=True)
class Rates:
    """Of one column. Arrays with two axes are by class and bin."""

    bins: list[Bin]
    ordered: int
    """So many of the first bins are in order; text has none, and missing comes after them."""
    rows: Floats
    """With weights, how many rows each bin is worth."""
    rate: Floats
    worth: Floats
    """The independent rows that would tell each rate as well."""
    average: Floats
    """By class."""

    @classmethod
    def of(cls, counts: Counts, bins: Sequence[Bin], copies: float, *, ordered: bool) -> Rates:
        """From one column's counts, whose last cell is for missing values."""
        totals = counts.weights[0].sum(0)
        used = np.flatnonzero(totals > 0)
        weights, totals = counts.weights[0][:, used], totals[used]
        rows = totals if counts.squares is None else totals**2 / counts.squares[0].sum(0)[used]
        worth = np.tile(np.maximum(rows / copies, 1), (len(weights), 1))
        for by_bucket in counts.clustered:
            worth = np.minimum(worth, _worth_in_clusters(by_bucket[0][..., used], worth))
        named = [bins[at] if at < len(bins) else Bin(MISSING, "missing") for at in used.tolist()]
        in_order = int(np.count_nonzero(used < len(bins))) if ordered else 0
        return cls(named, in_order, rows, weights / totals, worth, weights.sum(1) / totals.sum())

    def interval(self, code: int) -> tuple[Floats, Floats]:
        """Of 95%."""
        return exact_interval(self.rate[code] * self.worth[code], self.worth[code])

    def sizeable(self, code: int) -> Bools:
        """By bin: whether it has the rows, or enough of this class, to be quoted."""
        enough: Bools = self.rows >= min(_QUOTABLE_ROWS, self.rows.sum() / BINS / 2)
        enough |= self.rows * self.rate[code] >= _QUOTABLE_ROWS / 3
        return enough if np.count_nonzero(enough) >= 2 else np.ones_like(enough)

    def telling_class(self, classes: Classes) -> int:
        """The high values of a number, the rarer of two, or the class best explained."""
        if classes.bands or len(classes) == 2:
            return classes.notable
        explained = (self.rate - self.average[:, None]) ** 2 @ self.rows
        return int(np.argmax(explained / (self.average * (1 - self.average))))


def _worth_in_clusters(weights: Floats, most: Floats) -> Floats:
    """From weights by bucket, class and bin."""
    totals = np.broadcast_to(weights.sum(1, keepdims=True), weights.shape)
    bucket, code, place = np.nonzero(totals)
    cell: Ints = code * most.shape[1] + place
    present = bucket, code, place
    found = effective_sizes(cell, bucket, totals[present], weights[present], most.ravel())
    return found.reshape(most.shape)


def rates_of(passes: Passes, names: Sequence[str], bins: int) -> dict[str, Rates]:
    """Plain rates: the weights that allow for `given` columns would make the classes even."""
    if (roles := passes.problem.roles).given:
        passes = Passes(replace(passes.problem, roles=replace(roles, given=())), passes.sample)
    found: dict[str, Rates] = {}
    for counted in passes.counted(names, partial(round_layout, passes, bins=bins)):
        for part, counts in counted:
            found.update(_rates_in(passes, part, counts))
    return {name: found[name] for name in names}


def _rates_in(
    passes: Passes, part: Part, counted: Histograms | LevelCounts
) -> Iterator[tuple[str, Rates]]:
    design, schema = passes.design, passes.problem.source.schema
    copies = float(design.copies.max())
    if isinstance(part, Layout):
        for at, name in enumerate(part.names):
            counts = design.counts(counted.tallies[at : at + 1])
            yield name, Rates.of(counts, bins_of(part, at, schema[name]), copies, ordered=True)
        return
    assert isinstance(counted, LevelCounts)
    tallies = counted.tallies
    if counted.levels is None:  # as in an ID
        tallies = np.stack([tallies[..., :-1].sum(-1), tallies[..., -1]], -1)
        bins = [Bin("(too many levels)", "filled")]
    else:
        levels = counted.levels.cast(pl.String).replace(MISSING, repr(MISSING))
        bins = [Bin(level, level) for level in levels]
    yield part, Rates.of(design.counts(tallies[None]), bins, copies, ordered=False)


def rate_table(problem: Problem, bins: int) -> pl.DataFrame:
    passes = Passes.of(problem)
    labels, found = passes.sample.classes.labels, rates_of(passes, problem.features, bins)
    if not found:
        return pl.DataFrame(schema=rate_schema(labels.dtype))
    each = list(found.values())
    rate = np.hstack([one.rate for one in each]).T.ravel()
    worth = np.hstack([one.worth for one in each]).T.ravel()
    place, code = np.divmod(np.arange(len(rate)), len(labels))
    owner = np.repeat(np.arange(len(each)), [len(one.bins) for one in each])[place]
    low, high = exact_interval(rate * worth, worth)
    columns = {
        "feature": pl.Series(list(found), dtype=pl.String).gather(owner),
        "bin": pl.Series([own.label for one in each for own in one.bins]).gather(place),
        "class": labels.gather(code),
        "n": np.rint(np.concatenate([one.rows for one in each])[place]).astype(np.int64),
        "rate": rate,
        "low": low,
        "high": high,
        "lift": rate / np.array([one.average for one in each])[owner, code],
    }
    return pl.DataFrame(columns)
