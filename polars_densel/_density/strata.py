"""Weighting rows so that every class is alike in the `given` columns.

Rows that agree in those columns form a stratum. Li's overlap weights give each class the same mass
in a stratum: the harmonic mean of the classes' own masses, which keeps the most information.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.kinds import is_text
from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import read_weights
from polars_densel._columns.wording import listed
from polars_densel._density.buckets import QuantileBuckets
from polars_densel._density.cuts import FEW_VALUES
from polars_densel._engine.frames import column
from polars_densel._engine.hashing import row_hashes
from polars_densel._engine.source import Batch, Source
from polars_densel.exceptions import DataError, LimitError

MAX_STRATA = 100_000
_ROWS_PER_STRATUM = 4
"""Of the smallest class. Finer strata would often lack a class, and be lost."""
_MOST_RANGES = 256
"""What a given column still varies within so many ranges is lost in noise at any size."""


@dataclass(frozen=True)
class _Keys:
    """Tells a row's stratum."""

    exact: list[str]
    ranges: list[QuantileBuckets]

    @classmethod
    def of(cls, sample: pl.DataFrame, given: Sequence[str], smallest_class: float) -> _Keys:
        exact = [
            name
            for name in given
            if is_text(sample.schema[name]) or column(sample, name).n_unique() <= FEW_VALUES
        ]
        ranged = [name for name in given if name not in exact]
        room = smallest_class / _ROWS_PER_STRATUM / len(np.unique(row_hashes(sample, exact)))
        each = int(np.clip(room ** (1 / max(len(ranged), 1)), 2, _MOST_RANGES))
        each = min(each, int((MAX_STRATA / 10) ** (1 / max(len(ranged), 1))) + 1)
        return cls(exact, [QuantileBuckets.of(sample, name, each) for name in ranged])

    def of_rows(self, rows: pl.DataFrame) -> Ints:
        parts = [row_hashes(rows, self.exact), *(one.numbers(rows) for one in self.ranges)]
        numbers = pl.DataFrame(parts)
        return row_hashes(numbers, numbers.columns)


@dataclass(frozen=True)
class _Masses:
    table: pl.DataFrame
    """`stratum`, `code` and `mass`."""

    @classmethod
    def summed(cls, table: pl.DataFrame) -> _Masses:
        table = table.group_by("stratum", "code").sum()
        if table.height > MAX_STRATA and table["stratum"].n_unique() > MAX_STRATA:
            raise LimitError(
                f"The columns in given= have more combinations than the limit of {MAX_STRATA:,}. "
                "Give fewer or coarser columns; an ID belongs in groups=."
            )
        return cls(table)

    def merge(self, later: _Masses) -> _Masses:
        return self.summed(pl.concat([self.table, later.table]))


@dataclass(frozen=True)
class Strata:
    keys: _Keys
    cells: Ints
    """A word for each stratum and class that takes part, in order."""
    factors: Floats

    @classmethod
    def of(cls, source: Source, sample: pl.DataFrame, classes: Classes, roles: Roles) -> Strata:
        keys = _Keys.of(sample, roles.given_names, classes.counts.min())

        def summarise(batch: Batch) -> _Masses:
            weights = read_weights(batch.rows, roles).weights
            columns = {
                "stratum": keys.of_rows(batch.rows),
                "code": classes.codes(batch.rows),
                "mass": np.ones(batch.rows.height) if weights is None else weights,
            }
            table = pl.DataFrame(columns).filter(pl.col("code") < len(classes), pl.col("mass") > 0)
            return _Masses.summed(table)

        table = source.reduce([*roles.given_names, *roles.context], summarise).table
        table = table.filter(pl.len().over("stratum") == len(classes))
        if not table.height:
            raise DataError(
                f"No combination of {listed(roles.given_names)} has rows of every class, so "
                "nothing can be compared within it. Give fewer or coarser columns, or fewer "
                "classes; or pass k=, which does not need that."
            )
        mass = pl.col("mass")
        factors = table.select(1 / (1 / mass).sum().over("stratum") / mass).to_series().to_numpy()
        cells = table["stratum"].to_numpy() + table["code"].to_numpy().astype(np.uint64)
        order = np.argsort(cells)
        return cls(keys, cells[order], factors[order])

    def weights(self, rows: pl.DataFrame, codes: Ints) -> Floats:
        cells = self.keys.of_rows(rows) + codes.astype(np.uint64)
        at = np.searchsorted(self.cells, cells).clip(max=len(self.cells) - 1)
        return np.where(self.cells[at] == cells, self.factors[at], 0)
