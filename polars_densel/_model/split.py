"""Splitting a frame into a training and a test part, by the rows' values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Ints
from polars_densel._columns.bands import Bands
from polars_densel._columns.classes import Classes
from polars_densel._columns.levels import factorize_classes
from polars_densel._columns.roles import Roles
from polars_densel._columns.target import counted_classes_or_bands
from polars_densel._engine.frames import Schema, column
from polars_densel._engine.hashing import row_hashes, value_hashes
from polars_densel._engine.lottery import cutoffs, draw_tickets
from polars_densel._engine.plans import produced
from polars_densel._engine.row_order import Checksum
from polars_densel._engine.source import LocalSource, Source, is_in_memory
from polars_densel._model.groups_and_times import group_codes, time_ranks
from polars_densel.exceptions import DataError, warn

_GROUP_DRAWS = 50
"""Enough to find a draw that shares the classes evenly, even among a dozen groups."""
_SHARE_MISSED = 0.1
_MOST_BANDS, _ROWS_PER_BAND = 10, 10


class _Verdict(NamedTuple):
    in_test: Bools
    hashes: Ints
    """Of whatever the verdict rests on, to tell whether another read gives the same rows."""


class _Decision(NamedTuple):
    first_read: _Verdict
    judge: Callable[[pl.DataFrame], _Verdict]
    """Takes the batches of one more read, in whichever order they come."""


@dataclass(frozen=True)
class Split:
    roles: Roles
    test_size: float
    seed: int

    def parts[Frame: (pl.DataFrame, pl.LazyFrame)](self, frame: Frame) -> tuple[Frame, Frame]:
        if isinstance(frame, pl.DataFrame):
            in_test = pl.Series(self._decide(LocalSource(frame)).first_read.in_test)
            return frame.filter(~in_test), frame.filter(in_test)
        train, test = (
            produced(frame, partial(self._stream, test=test), self._schema)
            for test in (False, True)
        )
        return train, test

    def _schema(self, schema: Schema) -> Schema:
        self.roles.resolved(schema)
        return schema

    def _stream(self, frame: pl.LazyFrame, *, test: bool) -> Iterator[pl.DataFrame]:
        """One part. The other is a plan of its own, so both must meet the same rows."""
        first_read, judge = self._decide(LocalSource(frame))
        if is_in_memory(frame):
            yield frame.collect().filter(pl.Series(first_read.in_test == test))
            return
        expected, found = Checksum.of(first_read.hashes), Checksum()
        del first_read
        source, ready = LocalSource(frame), None
        for batch in source.batches(list(source.schema), last=True):
            if ready is not None:
                yield ready
            in_test, hashes = judge(batch.rows)
            found = found.merge(Checksum.of(hashes))
            ready = batch.rows.filter(pl.Series(in_test == test))
        if found != expected:
            raise DataError(
                "The source gives other rows or values each time it is read, so the parts of a "
                "split could overlap. Seed any sampling, sort before with_row_index or head, or "
                "collect the frame or write it to a file first."
            )
        if ready is not None:  # held back until now, so that a head() cannot skip the check
            yield ready

    def _decide(self, source: Source) -> _Decision:
        roles = self.roles.resolved(source.schema)
        assert roles.target is not None
        if roles.time is not None:
            return self._by_time(source, roles.time, roles.groups)
        if roles.groups is None:
            return self._by_row(source, roles.target)
        return self._by_group(source, roles.target, roles.groups)

    def _by_row(self, source: Source, target: str) -> _Decision:
        lottery, tickets, labels = draw_tickets(source, [target], self.seed)
        classes = _strata(labels, self.roles)
        codes = classes.codes(labels)
        sizes = np.bincount(codes, minlength=len(classes) + 1)
        # Rounding the running total keeps both the whole and every class near its share.
        wanted = np.diff(np.rint(np.cumsum(sizes) * self.test_size), prepend=0).astype(np.intp)
        # Both parts get some of every class, but a class of one row is of more use in training.
        wanted = np.where(sizes > 1, np.clip(wanted, 1, sizes - 1), 0)
        bars, next_tickets = cutoffs(tickets, codes, wanted), lottery.ticket_machine()

        def judge(rows: pl.DataFrame) -> _Verdict:
            own = next_tickets(rows)
            return _Verdict(own < bars[classes.codes(rows)], own)

        return _Decision(_Verdict(tickets < bars[codes], tickets), judge)

    def _by_time(self, source: Source, time: str, groups: str | None) -> _Decision:
        """The latest rows, or the groups that start latest, are for testing."""
        key, names = groups or time, list(dict.fromkeys([time, groups or time]))
        rows = source.collect(names)
        along = own_times = time_ranks(rows, time)
        if groups is not None:
            numbers = group_codes(rows, groups, 2)
            starts = np.ones(numbers.max() + 1)
            np.minimum.at(starts, numbers, along)
            along = time_ranks(pl.Series(time, starts[numbers]).to_frame(), time)
        borders = np.unique(along)[1:]
        drawn = along >= borders[np.abs(borders - (1 - self.test_size)).argmin()]
        if abs(drawn.mean() - self.test_size) > _SHARE_MISSED:
            warn(
                f"The test part has {drawn.mean():.0%} of the rows, not {self.test_size:.0%}, as "
                f"rows with the same {key!r} stay together."
            )
        if (late_training := np.mean(own_times[~drawn] > own_times[drawn].min())) > _SHARE_MISSED:
            warn(
                f"{late_training:.0%} of the training rows are later than some test rows, as the "
                f"groups of {groups!r} overlap in time. Leave out groups= to test only later rows."
            )
        late = np.unique(value_hashes(column(rows, key))[drawn])

        def judge(rows: pl.DataFrame) -> _Verdict:
            return _Verdict(np.isin(value_hashes(column(rows, key)), late), row_hashes(rows, names))

        return _Decision(_Verdict(drawn, row_hashes(rows, names)), judge)

    def _by_group(self, source: Source, target: str, groups: str) -> _Decision:
        labels = source.collect([target, groups])
        numbers = group_codes(labels, groups, 2)
        drawn = self._even_draw(
            _strata(labels, self.roles).codes(labels), numbers, column(labels, groups)
        )
        test_groups = np.unique(value_hashes(column(labels, groups))[drawn])

        def judge(rows: pl.DataFrame) -> _Verdict:
            in_test = np.isin(value_hashes(column(rows, groups)), test_groups)
            return _Verdict(in_test, row_hashes(rows, [target, groups]))

        return _Decision(_Verdict(drawn, row_hashes(labels, [target, groups])), judge)

    def _even_draw(self, codes: Ints, numbers: Ints, groups: pl.Series) -> Bools:
        """The rows of the draw of groups, out of several, that shares the classes most evenly."""
        count, sizes = numbers.max() + 1, np.bincount(codes)
        size = int(np.clip(round(count * self.test_size), 1, count - 1))
        names = value_hashes(factorize_classes(groups)[0].extend_constant(None, 1), self.seed)[
            :count
        ]
        cells, rows = np.unique(numbers * len(sizes) + codes, return_counts=True)
        cell_groups, cell_classes = np.divmod(cells, len(sizes))

        def unevenness(drawn: Bools) -> float:
            in_test = np.bincount(cell_classes, rows * drawn[cell_groups], len(sizes))
            return float(np.sum((in_test / np.maximum(sizes, 1) - self.test_size) ** 2))

        tickets = (value_hashes(pl.Series(names), attempt) for attempt in range(_GROUP_DRAWS))
        draws = (own < np.partition(own, size)[size] for own in tickets)
        best: Bools = min(draws, key=unevenness)[numbers]
        return best


def _strata(rows: pl.DataFrame, roles: Roles) -> Classes | Bands:
    """What the parts should share alike: the classes, or up to ten bands of a number."""
    count = int(np.clip(rows.height // _ROWS_PER_BAND, 1, _MOST_BANDS))
    return counted_classes_or_bands(LocalSource(rows), roles, count)
