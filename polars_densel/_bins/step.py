"""Quantile bins."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from typing import Self

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._bins.kernels import count_edges_below
from polars_densel._bins.labels import edges_and_labels
from polars_densel._bins.order_statistics import exact_quantiles
from polars_densel._columns.conform import Conversion, conformed
from polars_densel._columns.lookup import (
    Columns,
    check_separator,
    entries_of,
    working_columns,
)
from polars_densel._columns.numbers import as_floats
from polars_densel._columns.options import check_count
from polars_densel._columns.roles import Roles
from polars_densel._engine.compiled import read_only
from polars_densel._engine.source import Source, count_rows
from polars_densel._recipe.step import FittedStep, Lacking, Step, tags
from polars_densel.exceptions import DataError

MAX_BINS = 10_000
_BYTE_BINS = 255
"""Up to here, the codes of an Enum take one byte."""
_COMPARED_EDGES = 64
"""Up to here, comparing with every edge beats a binary search."""


@dataclass(frozen=True, eq=False)
class Discretize(Step):
    """Turn numeric columns into ordered Enums of quantile bins.

    Parameters
    ----------
    columns
        Names or selectors of the columns to bin; by default the numeric ones. Dates, times and
        durations are binned when asked for.
    bins
        How many bins to aim for. Tied edges merge.
    keep
        Names or selectors of columns that pass through untouched.
    codes
        Give bin numbers from 0 in place of Enums.

    Examples
    --------
    >>> frame = pl.DataFrame({"age": [18, 25, 40, 71]})
    >>> frame.densel.fit(dn.Discretize(bins=2)).steps[0].labels
    {'age': ['(-inf, 32.5]', '(32.5, inf)']}
    """

    columns: Columns | None = None
    _: KW_ONLY
    bins: int = 4
    keep: Columns = ()
    codes: bool = False

    def __post_init__(self) -> None:
        check_count("bins", self.bins, 2, MAX_BINS)
        self._freeze(columns=self.columns, keep=self.keep)

    @property
    def roles(self) -> Roles:
        return Roles(keep=entries_of(self.keep))

    def without(self, lacking: Lacking) -> Self:
        columns = None if self.columns is None else lacking.remaining(self.columns)
        return replace(self, columns=columns, keep=lacking.remaining(self.keep))

    def fit(self, source: Source, roles: Roles) -> FittedDiscretize:
        schema, bins = source.schema, int(self.bins)
        check_separator(schema)
        names, _ = working_columns(
            schema,
            self.columns,
            roles.spared,
            lambda dtype: dtype.is_numeric() or (dtype.is_temporal() and self.columns is not None),
            "Only numbers and times can be binned; clean() reads numbers stored as text.",
        )
        found = exact_quantiles(source, names, np.arange(1, bins) / bins, few=bins + 1)
        any_values = any(len(quantiles.values) for quantiles in found.values())
        if not any_values and not count_rows(source):
            raise DataError.no_rows()
        cuts, labels = {}, {}
        for name in names:
            cuts[name], labels[name] = edges_and_labels(found[name], bins, schema[name])
        origins = {name: found[name].origin for name in names if found[name].origin}
        untouched = [name for name in schema if name not in cuts]
        return FittedDiscretize(tags(schema), untouched, cuts, labels, origins, bool(self.codes))


@dataclass(frozen=True)
class FittedDiscretize(FittedStep):
    kind = "discretize"
    cuts: dict[str, list[float]]
    """Each binned column's inner edges, less its origin."""
    labels: dict[str, list[str]]
    origins: dict[str, int]
    """Only for columns too large for a float to hold every digit."""
    codes: bool
    by_value: bool = True
    """Whether Float32 on one side is compared with the other side at its own precision."""

    @property
    def edges(self) -> pl.DataFrame:
        """The inner edges: `column`, `bin`, `label`, and `edge`, the bin's largest value."""
        rows = [
            (
                name,
                number,
                self.labels[name][number],
                float(Fraction(edge) + self.origins.get(name, 0)),
            )
            for name, edges in self.cuts.items()
            for number, edge in enumerate(edges)
        ]
        schema = {"column": pl.String, "bin": pl.Int64, "label": pl.String, "edge": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

    def is_consistent(self) -> bool:
        binned = set(self.columns).difference(self.spared)
        return (
            super().is_consistent()
            and set(self.cuts) == set(self.labels) == binned
            and all(edges == sorted(edges) for edges in self.cuts.values())
            and all(len(set(self.labels[name])) == len(self.cuts[name]) + 1 for name in binned)
        )

    def conversion(self, name: str, found: pl.DataType) -> Conversion:
        reading, edges = super().conversion(name, found), self.cuts[name]
        code_type = pl.UInt8() if len(edges) < _BYTE_BINS else pl.UInt16()
        dtype = code_type if self.codes else pl.Enum(self.labels[name])
        is_single = (found == pl.Float32, self.columns[name] == "Float32")
        rounded = self.by_value and sum(is_single) == 1 and name not in self.origins
        if rounded and found == pl.Float32:
            edges = pl.Series(edges, dtype=pl.Float64).cast(pl.Float32).to_list()
        # Taking labels by position is several times as fast as `cat.to`.
        labels = dtype.categories.cast(dtype) if isinstance(dtype, pl.Enum) else None

        def convert(values: pl.Series) -> pl.Series:
            values = conformed(values, reading)
            values = values.cast(pl.Float32) if rounded else values
            codes = _bin_numbers(as_floats(values, self.origins.get(name, 0)), edges)
            return codes.cast(dtype, wrap_numerical=True) if labels is None else labels[codes]

        return Conversion(dtype, convert)

    def decisions(self) -> Iterator[tuple[str, bool, str]]:
        for name in self.columns:
            binned = name in self.labels
            yield (
                name,
                True,
                f"cut into {len(self.labels[name])} bins" if binned else "passed through",
            )


def _bin_numbers(values: Floats, edges: list[float]) -> pl.Series:
    codes: Ints = np.zeros(len(values), np.uint32)  # the type by which Polars takes rows
    if len(edges) > _COMPARED_EDGES:
        codes[:], incomplete = np.searchsorted(edges, values), bool(np.isnan(values).any())
    else:
        incomplete = count_edges_below(read_only(values), np.array(edges, float), codes)
    numbers = pl.Series(codes)
    return numbers.set(pl.Series(np.isnan(values)), None) if incomplete else numbers
