"""Exact quantiles in bounded memory.

A first pass keeps a thinned copy of each column, which is the whole column if it is short. That
brackets each quantile. Every later pass counts what lies below the brackets and keeps what lies
inside, again thinned if need be, until nothing had to be thinned.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.numbers import as_floats, landmarks, origin_of
from polars_densel._columns.padded import between
from polars_densel._engine.frames import column
from polars_densel._engine.source import Batch, Each, Source
from polars_densel._engine.threads import in_parallel, pieces
from polars_densel.exceptions import DataError

CHUNK_VALUES = 2**20
_FIRST_VALUES = 2**15
_KEPT_VALUES = 2**22
_COLUMNS_PER_PASS = 256
_BRACKET_SDS = 4
_MOST_PASSES = 12
_LARGEST = np.finfo(float).max
_FEW_WINDOWS = 12
"""Up to here, comparing every value with each window beats sorting the values."""
_PIECES, _VALUES_PER_QUANTILE = 8, 32
"""The brackets of many quantiles overlap. They are cut into so many pieces each, at sampled values,
so that counting alone narrows them."""


class Quantiles(NamedTuple):
    """Of a column's finite values, less `origin`. Both arrays are empty if it has none."""

    origin: int
    values: Floats
    largest: Floats | None
    """The largest few distinct values, known whenever they are all, or a quantile is the top."""


@lru_cache(maxsize=4)
def _uneven_steps(length: int, step: int) -> Ints:
    """A random position in each step, so that periodic data cannot line up with the steps."""
    starts = np.arange(0, length, step)
    positions: Ints = starts + np.random.default_rng(length).integers(0, step, len(starts))
    return positions[: positions.searchsorted(length)]


@dataclass(frozen=True)
class Thinned:
    """About one value in every `stride`."""

    parts: list[Floats]
    stride: int
    room: int

    def thinned(self, at_least: int = 1) -> Thinned:
        count, stride = sum(map(len, self.parts)) * self.stride, max(self.stride, at_least)
        while count > self.room * stride:
            stride *= 2
        if stride == self.stride:
            return self
        values = self.parts[0] if len(self.parts) == 1 else np.concatenate(self.parts)
        step = stride // self.stride
        return Thinned([values.take(_uneven_steps(len(values), step))], stride, self.room)

    def merge(self, later: Thinned) -> Thinned:
        stride = max(self.stride, later.stride)
        parts = self.thinned(stride).parts + later.thinned(stride).parts
        return Thinned(parts, stride, self.room).thinned()

    def ordered(self) -> Floats:
        values = np.concatenate([np.empty(0), *self.parts])
        values.sort()
        return values[values.searchsorted(-_LARGEST) : values.searchsorted(np.inf)]


@dataclass(frozen=True)
class _FirstLook:
    landmarks: pl.Series
    values: Thinned

    def merge(self, later: _FirstLook) -> _FirstLook:
        both = self.landmarks
        if len(later.landmarks):
            both = landmarks(pl.concat([both, later.landmarks]).unique().sort())
        return _FirstLook(both, self.values.merge(later.values))


class _Search(NamedTuple):
    """What to look for in one column."""

    name: str
    origin: int
    windows: Floats
    """Disjoint closed intervals, one to a row."""
    tied: bool
    """Whether the ends of the windows may repeat, and are to be counted instead of kept."""
    largest: int
    floor: float
    """How many of the largest distinct values are wanted, and a value that they are not below."""


@dataclass(frozen=True)
class Windows:
    finite: int
    counts: Ints
    """For each window: the values below it, at its start, at its end, and up to its end."""
    inside: Thinned
    largest: Floats
    most_largest: int

    @classmethod
    def of(cls, values: Floats, search: _Search, room: int) -> Windows:
        counts, finite, parts = np.zeros((len(search.windows), 4), np.int64), 0, []
        count = _count_by_comparing if len(search.windows) <= _FEW_WINDOWS else _count_by_sorting
        for start in range(0, len(values), CHUNK_VALUES):
            chunk = values[start : start + CHUNK_VALUES]
            chunk = chunk if (usable := np.isfinite(chunk)).all() else chunk.compress(usable)
            finite += len(chunk)
            parts.append(count(chunk, search, counts))
        largest = (
            _largest(values[values >= search.floor], search.largest)
            if search.largest
            else np.empty(0)
        )
        return cls(finite, counts, Thinned(parts, 1, room).thinned(), largest, search.largest)

    def merge(self, later: Windows) -> Windows:
        largest = _largest(np.append(self.largest, later.largest), self.most_largest)
        counts = (self.finite + later.finite, self.counts + later.counts)
        return Windows(*counts, self.inside.merge(later.inside), largest, self.most_largest)

    def bracket(self, windows: Floats, ordered: Floats, rank: int) -> tuple[float, float]:
        """An interval that should hold the value of this rank: a single point once it is known."""
        at = int(self.counts[:, 3].searchsorted(rank, "right"))
        if at == len(windows) or rank < self.counts[at, 0]:
            ends = np.concatenate([[-_LARGEST], windows.ravel(), [_LARGEST]])
            return ends[2 * at], ends[2 * at + 1]
        (low, high), (below, at_low, at_high, up_to) = windows[at], self.counts[at]
        if rank < below + at_low or rank >= up_to - at_high:
            return (low, low) if rank < below + at_low else (high, high)
        inside = ordered[ordered.searchsorted(low) : ordered.searchsorted(high, "right")]
        place = rank - below - at_low
        if self.inside.stride == 1:
            return inside[place], inside[place]
        return _bracket(inside, place / (up_to - at_high - below - at_low), low, high)


def _count_by_comparing(values: Floats, search: _Search, counts: Ints) -> Floats:
    """Add to the counts, and return the values inside the windows that were not counted as ends."""
    wanted, below, up_to = np.zeros((3, len(values)), bool)
    for tally, (low, high) in zip(counts, search.windows.tolist(), strict=True):
        tally[0] += np.count_nonzero(np.less(values, low, out=below))
        tally[3] += np.count_nonzero(np.less_equal(values, high, out=up_to))
        up_to ^= below
        for end, value in enumerate(dict.fromkeys((low, high)) if search.tied else (), 1):
            tally[end] += np.count_nonzero(np.equal(values, value, out=below))
            up_to ^= below
        wanted |= up_to
    # Polars filters without a branch per value, and lets the other threads run.
    return pl.Series(values).filter(pl.Series(wanted)).to_numpy()


def _count_by_sorting(values: Floats, search: _Search, counts: Ints) -> Floats:
    ordered = np.sort(values)
    (below, before_high), (after_low, up_to) = (
        ordered.searchsorted(search.windows.T, side) for side in ("left", "right")
    )
    before_high = np.maximum(before_high, after_low)
    counts += np.transpose([below, after_low - below, up_to - before_high, up_to])
    runs = np.diff([0, *np.transpose([after_low, before_high]).ravel().tolist()])
    return ordered[: before_high[-1]].compress(np.repeat(np.arange(len(runs)) % 2 == 1, runs))


def _largest(values: Floats, count: int) -> Floats:
    return np.unique(values[np.isfinite(values)])[::-1][:count][::-1].copy()


def _bracket(ordered: Floats, share: float, low: float, high: float) -> tuple[float, float]:
    """From a sorted sample of the values between `low` and `high`."""
    middle = share * len(ordered)
    reach = _BRACKET_SDS * np.sqrt(middle * (1 - share)) + 4
    first, last = int(middle - reach), int(middle + reach)
    return ordered[first] if first > 0 else low, ordered[last] if last < len(ordered) else high


def _disjoint(brackets: Sequence[tuple[float, float]], ordered: Floats, quantiles: int) -> Floats:
    """Windows that cover the brackets, cut at some of the `ordered` values if they are many."""
    windows: list[list[float]] = []
    for low, high in sorted(brackets):
        if windows and low <= windows[-1][1]:
            windows[-1][1] = max(windows[-1][1], high)
        else:
            windows.append([low, high])
    lows, highs = np.array(windows).T
    if quantiles > _FEW_WINDOWS:
        owners = lows.searchsorted(ordered, "right") - 1
        inside = ordered[(owners >= 0) & (ordered < highs[owners])]
        cuts = np.unique(inside[:: len(inside) // (_PIECES * quantiles) + 1])
        lows, highs = np.append(lows, np.nextafter(cuts, np.inf)), np.append(highs, cuts)
    return np.sort([lows, highs]).T


def _ranks(count: int, probabilities: Floats) -> tuple[Ints, Floats]:
    """The two ranks around each quantile, and how far it lies from the first to the second."""
    exact = (count - 1) * probabilities
    below = np.floor(exact)
    return np.array([below, np.ceil(exact)]).astype(np.int64), exact - below


def exact_quantiles(
    source: Source, names: Sequence[str], probabilities: Floats, few: int
) -> dict[str, Quantiles]:
    """Linearly interpolated quantiles of each column, and up to `few` of its largest values."""
    found: dict[str, Quantiles] = {}
    room = max(_FIRST_VALUES, _VALUES_PER_QUANTILE * len(probabilities))
    for group in pieces(names, _COLUMNS_PER_PASS * _FIRST_VALUES // room):
        looks = _first_look(source, group, [0] * len(group), room)
        origins = [origin_of(look.landmarks) for look in looks]
        if any(origins):
            looks = _first_look(source, group, origins, room)
        starts = in_parallel(
            lambda one: _start(*one, probabilities, few),
            list(zip(group, origins, looks, strict=True)),
        )
        del looks
        found |= _narrow(source, dict(zip(group, starts, strict=True)), probabilities, room)
    return found


def _first_look(
    source: Source, names: Sequence[str], origins: list[int], room: int
) -> Sequence[_FirstLook]:
    def one(values: pl.Series, origin: int) -> _FirstLook:
        thinned = Thinned([as_floats(values, origin)], 1, room).thinned()
        return _FirstLook(landmarks(values), thinned)

    def summarise(batch: Batch) -> Each[_FirstLook]:
        columns = [column(batch.rows, name) for name in names]
        return Each(in_parallel(lambda at: one(columns[at], origins[at]), range(len(names))))

    return source.reduce(names, summarise)


def _start(
    name: str, origin: int, look: _FirstLook, probabilities: Floats, few: int
) -> Quantiles | _Search:
    ordered = look.values.ordered()
    if look.values.stride == 1:
        if not len(ordered):
            return Quantiles(origin, ordered, ordered)
        ranks, shares = _ranks(len(ordered), probabilities)
        distinct = np.append(ordered[:-1][ordered[:-1] < ordered[1:]][-few:], ordered[-1])
        below, above = ordered[ranks]
        return Quantiles(origin, between(below, above, shares), distinct[-few:])
    brackets = [_bracket(ordered, share, -_LARGEST, _LARGEST) for share in probabilities]
    windows = _disjoint(brackets, ordered, len(probabilities))
    repeats = ordered.searchsorted(windows, "right") - ordered.searchsorted(windows)
    steps = ordered[:-1][ordered[:-1] < ordered[1:]]
    scarce = len(steps) < few
    reaches_top = scarce or windows[-1, 1] >= ordered[-1]
    return _Search(
        name,
        origin,
        windows,
        bool((repeats > 1).any()),
        few if reaches_top else 0,
        -np.inf if scarce else steps[-few],
    )


def _narrow(
    source: Source, state: dict[str, Quantiles | _Search], probabilities: Floats, room: int
) -> dict[str, Quantiles]:
    for _ in range(_MOST_PASSES):
        searches = [search for search in state.values() if isinstance(search, _Search)]
        if not searches:
            return {name: found for name, found in state.items() if isinstance(found, Quantiles)}
        seen = list(zip(searches, _count_windows(source, searches, room), strict=True))
        outcomes = in_parallel(lambda pair: _advance(*pair, probabilities), seen)
        state |= {search.name: outcome for search, outcome in zip(searches, outcomes, strict=True)}
    raise DataError(
        f"The quantiles of {searches[0].name!r} do not settle, because the source gives other "
        "rows each time it is read. Seed any sampling, or write the rows to a file first."
    )


def _count_windows(source: Source, searches: list[_Search], least_room: int) -> Sequence[Windows]:
    room = max(_KEPT_VALUES // len(searches), least_room)

    def summarise(batch: Batch) -> Each[Windows]:
        def one(search: _Search) -> Windows:
            values = as_floats(column(batch.rows, search.name), search.origin)
            return Windows.of(values, search, room)

        return Each(in_parallel(one, searches))

    return source.reduce([search.name for search in searches], summarise)


def _advance(search: _Search, seen: Windows, probabilities: Floats) -> Quantiles | _Search:
    if not seen.finite:
        return Quantiles(search.origin, np.empty(0), np.empty(0))
    ranks, shares = _ranks(seen.finite, probabilities)
    ordered = seen.inside.ordered()
    brackets = [seen.bracket(search.windows, ordered, rank) for rank in ranks.ravel().tolist()]
    lows, highs = np.array(brackets).T
    if (lows < highs).any():
        return search._replace(windows=_disjoint(brackets, ordered, len(probabilities)), tied=True)
    largest = seen.largest if search.largest else None
    below, above = lows.reshape(2, -1)
    return Quantiles(search.origin, between(below, above, shares), largest)
