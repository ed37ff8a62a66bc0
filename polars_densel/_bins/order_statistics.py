"""Exact quantiles in bounded memory.

A first pass keeps a thinned copy of each column, which is the whole column if it is short. That
brackets each quantile. Every later pass counts what lies below the brackets and keeps what lies
inside, again thinned if need be, until nothing had to be thinned.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import LARGEST, Floats, Ints
from polars_densel._bins.windows import QuantileSearch, Thinned, Windows, disjoint, sample_bracket
from polars_densel._columns.numbers import as_floats, landmarks, origin_of
from polars_densel._columns.padded import between
from polars_densel._engine.frames import column
from polars_densel._engine.source import Batch, Each, Source
from polars_densel._engine.threads import for_each_column, in_parallel, pieces
from polars_densel.exceptions import DataError

_FIRST_VALUES = 2**15
_KEPT_VALUES = 2**22
_COLUMNS_PER_PASS = 256
_MOST_PASSES = 12
_VALUES_PER_QUANTILE = 32
"""Many quantiles need more room, for their windows to be cut at sampled values."""
_ROWS_PER_SAMPLED_VALUE = 48
"""Shared among the quantiles. A denser sample costs more to sort than its narrow windows save."""


class Quantiles(NamedTuple):
    """Of a column's finite values, less `origin`. Both arrays are empty if it has none."""

    origin: int
    values: Floats
    largest: Floats | None
    """The largest few distinct values, known whenever they are all, or a quantile is the top."""


@dataclass(frozen=True)
class _FirstLook:
    landmarks: pl.Series
    values: Thinned

    def merge(self, later: _FirstLook) -> _FirstLook:
        both = self.landmarks
        if len(later.landmarks):
            both = landmarks(pl.concat([both, later.landmarks]).unique().sort())
        return _FirstLook(both, self.values.merge(later.values))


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
    stride = 2 ** int(np.log2(max(_ROWS_PER_SAMPLED_VALUE / len(probabilities), 1)))
    for group in pieces(names, _COLUMNS_PER_PASS * _FIRST_VALUES // room):
        looks = _first_look(source, group, [0] * len(group), room, stride)
        origins = [origin_of(look.landmarks) for look in looks]
        if any(origins):
            looks = _first_look(source, group, origins, room, stride)
        starts = for_each_column(
            lambda one: _start(*one, probabilities, few),
            list(zip(group, origins, looks, strict=True)),
            sum(map(len, looks[0].values.parts)),
        )
        del looks
        found |= _narrow(source, dict(zip(group, starts, strict=True)), probabilities, room)
    return found


def _first_look(
    source: Source, names: Sequence[str], origins: list[int], room: int, least_stride: int
) -> Sequence[_FirstLook]:
    def summarise(batch: Batch) -> Each[_FirstLook]:
        stride = least_stride if batch.rows.height > room else 1

        def one(at: int) -> _FirstLook:
            values = column(batch.rows, names[at])
            thinned = Thinned([as_floats(values, origins[at])], 1, room).thinned(stride)
            return _FirstLook(landmarks(values), thinned)

        return Each(for_each_column(one, range(len(names)), batch.rows.height))

    return source.reduce(names, summarise)


def _start(
    name: str, origin: int, look: _FirstLook, probabilities: Floats, few: int
) -> Quantiles | QuantileSearch:
    ordered = look.values.ordered()
    below_the_top = ordered[:-1][ordered[:-1] < ordered[1:]]
    if look.values.stride == 1:
        if not len(ordered):
            return Quantiles(origin, ordered, ordered)
        ranks, shares = _ranks(len(ordered), probabilities)
        distinct = np.append(below_the_top[-few:], ordered[-1])
        below, above = ordered[ranks]
        return Quantiles(origin, between(below, above, shares), distinct[-few:])
    brackets = [sample_bracket(ordered, share, -LARGEST, LARGEST) for share in probabilities]
    windows = disjoint(brackets, ordered, len(probabilities))
    repeats = ordered.searchsorted(windows, "right") - ordered.searchsorted(windows)
    scarce = len(below_the_top) < few
    reaches_top = scarce or windows[-1, 1] >= ordered[-1]
    return QuantileSearch(
        name,
        origin,
        windows,
        bool((repeats > 1).any()),
        few if reaches_top else 0,
        -np.inf if scarce else below_the_top[-few],
    )


def _narrow(
    source: Source, state: dict[str, Quantiles | QuantileSearch], probabilities: Floats, room: int
) -> dict[str, Quantiles]:
    for _ in range(_MOST_PASSES + 1):  # the last round may find that all have settled
        searches = [search for search in state.values() if isinstance(search, QuantileSearch)]
        if not searches:
            return {name: found for name, found in state.items() if isinstance(found, Quantiles)}
        seen = list(zip(searches, _count_windows(source, searches, room), strict=True))
        outcomes = in_parallel(lambda pair: _advance(*pair, probabilities), seen)
        state |= {search.name: outcome for search, outcome in zip(searches, outcomes, strict=True)}
    raise DataError(
        f"The quantiles of {searches[0].name!r} do not settle, because the source gives other "
        "rows each time it is read. Seed any sampling, or write the rows to a file first."
    )


def _count_windows(
    source: Source, searches: list[QuantileSearch], least_room: int
) -> Sequence[Windows]:
    room = max(_KEPT_VALUES // len(searches), least_room)

    def summarise(batch: Batch) -> Each[Windows]:
        def one(search: QuantileSearch) -> Windows:
            values = as_floats(column(batch.rows, search.name), search.origin)
            return Windows.of(values, search, room)

        return Each(in_parallel(one, searches))

    return source.reduce([search.name for search in searches], summarise)


def _advance(
    search: QuantileSearch, seen: Windows, probabilities: Floats
) -> Quantiles | QuantileSearch:
    if not seen.finite:
        return Quantiles(search.origin, np.empty(0), np.empty(0))
    ranks, shares = _ranks(seen.finite, probabilities)
    ordered = seen.inside.ordered()
    brackets = [seen.bracket(search.windows, ordered, rank) for rank in ranks.ravel().tolist()]
    lows, highs = np.array(brackets).T
    if (lows < highs).any():
        return search._replace(windows=disjoint(brackets, ordered, len(probabilities)), tied=True)
    largest = seen.largest if search.largest else None
    below, above = lows.reshape(2, -1)
    return Quantiles(search.origin, between(below, above, shares), largest)
