"""Counting a column's values around some windows, and keeping a thinned copy of those inside."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from polars_densel._arrays import LARGEST, Floats, Ints
from polars_densel._bins.kernels import count_around
from polars_densel._engine.compiled import read_only

_BRACKET_SDS, _SPARE_VALUES = 4, 4
"""The spare values serve near the ends, where the normal approximation is too narrow."""
_FEW_WINDOWS = 12
"""Up to here, comparing every value with each window beats sorting the values."""
_PIECES = 8
"""The brackets of many quantiles overlap. Cut into so many pieces each, counting narrows them."""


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
        return values[values.searchsorted(-LARGEST) : values.searchsorted(np.inf)]


class QuantileSearch(NamedTuple):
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
    def of(cls, values: Floats, search: QuantileSearch, room: int) -> Windows:
        counts = np.zeros((len(search.windows), 4), np.int64)
        count = _count_by_comparing if len(search.windows) <= _FEW_WINDOWS else _count_by_sorting
        inside, finite = count(values, search, counts)
        largest = (
            _largest(values[values >= search.floor], search.largest)
            if search.largest
            else np.empty(0)
        )
        return cls(finite, counts, Thinned([inside], 1, room).thinned(), largest, search.largest)

    def merge(self, later: Windows) -> Windows:
        largest = _largest(np.append(self.largest, later.largest), self.most_largest)
        counts = (self.finite + later.finite, self.counts + later.counts)
        return Windows(*counts, self.inside.merge(later.inside), largest, self.most_largest)

    def bracket(self, windows: Floats, ordered: Floats, rank: int) -> tuple[float, float]:
        """An interval that should hold the value of this rank: a single point once it is known."""
        at = int(self.counts[:, 3].searchsorted(rank, "right"))
        if at == len(windows) or rank < self.counts[at, 0]:
            ends = np.concatenate([[-LARGEST], windows.ravel(), [LARGEST]])
            return ends[2 * at], ends[2 * at + 1]
        (low, high), (below, at_low, at_high, up_to) = windows[at], self.counts[at]
        if rank < below + at_low or rank >= up_to - at_high:
            return (low, low) if rank < below + at_low else (high, high)
        inside = ordered[ordered.searchsorted(low) : ordered.searchsorted(high, "right")]
        place = rank - below - at_low
        if self.inside.stride == 1:
            return inside[place], inside[place]
        return sample_bracket(inside, place / (up_to - at_high - below - at_low), low, high)


def _count_by_comparing(values: Floats, search: QuantileSearch, counts: Ints) -> tuple[Floats, int]:
    """Add to the counts. Returns the values inside the windows, and how many of all are finite."""
    kept, windows = np.empty(len(values)), np.ascontiguousarray(search.windows)
    taken, finite = count_around(read_only(values), windows, search.tied, counts, kept)
    return kept[:taken].copy(), finite


def _count_by_sorting(values: Floats, search: QuantileSearch, counts: Ints) -> tuple[Floats, int]:
    ordered = Thinned([values], 1, len(values)).ordered()
    (below, before_high), (after_low, up_to) = (
        ordered.searchsorted(search.windows.T, side) for side in ("left", "right")
    )
    before_high = np.maximum(before_high, after_low)
    counts += np.transpose([below, after_low - below, up_to - before_high, up_to])
    runs = np.diff([0, *np.transpose([after_low, before_high]).ravel().tolist()])
    inside = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    return ordered[: before_high[-1]].compress(inside), len(ordered)


def _largest(values: Floats, count: int) -> Floats:
    distinct = np.unique(values[np.isfinite(values)])
    return distinct[max(len(distinct) - count, 0) :].copy()


def sample_bracket(ordered: Floats, share: float, low: float, high: float) -> tuple[float, float]:
    """From a sorted sample of the values between `low` and `high`."""
    middle = share * len(ordered)
    reach = _BRACKET_SDS * np.sqrt(middle * (1 - share)) + _SPARE_VALUES
    first, last = int(middle - reach), int(middle + reach)
    return ordered[first] if first > 0 else low, ordered[last] if last < len(ordered) else high


def disjoint(brackets: Sequence[tuple[float, float]], ordered: Floats, quantiles: int) -> Floats:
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
