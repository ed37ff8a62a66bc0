"""Drawing rows by their values, so that a row has the same luck wherever it stands.

Each row gets a ticket, a random-looking number made from the seed and the row. Copies of a row
get different tickets, in the order that they come; which copy gets which cannot matter.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Ints
from polars_densel._engine.frames import only
from polars_densel._engine.hash_kernels import number_copies
from polars_densel._engine.hashing import row_hashes
from polars_densel._engine.source import Batch, Chunks, Source


@dataclass(frozen=True)
class Lottery:
    names: list[str]
    seed: int
    rounded: bool
    repeated: Ints
    """The hashes that several rows have, in order."""

    def ticket_machine(self) -> Callable[[pl.DataFrame], Ints]:
        """For one pass over the rows: gives the tickets of each batch in turn."""
        seen = np.zeros(len(self.repeated), np.int64)

        def tickets(rows: pl.DataFrame) -> Ints:
            hashes = row_hashes(rows, self.names, self.seed, rounded=self.rounded)
            number_copies(hashes, self.repeated, seen)
            return hashes

        return tickets


class Draw(NamedTuple):
    lottery: Lottery
    tickets: Ints
    rows: pl.DataFrame
    """The columns that were asked for, in the order of the tickets."""


def draw_tickets(
    source: Source, beside: Sequence[str], seed: int, names: list[str] | None = None
) -> Draw:
    """Every row's ticket, made from `names`: by default all columns, in alphabetical order.

    Floats are rounded, as a sum made on several threads varies in its last bits from one read to
    the next; but not if that would take different rows for copies.
    """
    names = sorted(source.schema) if names is None else names
    hashes, rows = _hash_all(source, names, beside, seed, rounded=True)
    repeats, rounded = _repeats(hashes), True
    if len(repeats) and pl.Float64 in source.schema.values():
        exact, exact_rows = _hash_all(source, names, beside, seed, rounded=False)
        if len(exact_repeats := _repeats(exact)) < len(repeats):
            hashes, rows, repeats, rounded = exact, exact_rows, exact_repeats, False
    repeated = np.unique(repeats)
    number_copies(hashes, repeated, np.zeros(len(repeated), np.int64))
    return Draw(Lottery(names, seed, rounded, repeated), hashes, rows)


def _hash_all(
    source: Source, names: list[str], beside: Sequence[str], seed: int, *, rounded: bool
) -> tuple[Ints, pl.DataFrame]:
    def summarise(batch: Batch) -> Chunks[tuple[Ints, pl.DataFrame]]:
        hashes = row_hashes(batch.rows, names, seed, rounded=rounded)
        return Chunks([(hashes, only(batch.rows, beside))])

    hashes, rows = zip(*source.reduce(names, summarise), strict=True)
    return np.concatenate(hashes), pl.concat(rows)


def _repeats(hashes: Ints) -> Ints:
    """A hash for each row that is a copy of an earlier one."""
    ordered = np.sort(hashes)
    repeats: Ints = ordered[1:][ordered[1:] == ordered[:-1]]
    return repeats


def cutoffs(tickets: Ints, codes: Ints, wanted: Ints) -> Ints:
    """For each code, the ticket that `wanted` of its rows lie below."""
    by_code = tickets[np.argsort(codes.astype(np.uint16), kind="stable")]
    ends = np.cumsum(np.bincount(codes, minlength=len(wanted)))
    found = np.full(len(wanted), np.iinfo(np.uint64).max)
    for code, own in enumerate(np.split(by_code, ends[:-1])):
        if wanted[code] < len(own):
            found[code] = np.partition(own, wanted[code])[wanted[code]]
    return found
