"""The tables that describe columns, without a target."""

from functools import partial

import polars as pl

from polars_densel._columns.lookup import Columns, entries_of
from polars_densel._describe.correlations import CORRELATION_SCHEMA, correlation_table
from polars_densel._describe.profile import PROFILE_SCHEMA, profile_table
from polars_densel._engine.plans import tabulate
from polars_densel._mca.burt import BURT_SCHEMA, burt_table
from polars_densel._namespace.base import Methods


class DescriptionMethods[Frame: (pl.DataFrame, pl.LazyFrame)](Methods[Frame]):
    def profile(self) -> Frame:
        """A line on each column, with text read as `clean` reads it.

        Returns
        -------
        DataFrame or LazyFrame
            `column`, `dtype`, `kind`, `missing`, `missing_share`, `min`, `q25`, `median`, `q75`,
            `max` and `note`. A `kind` is continuous, binary, categorical, temporal, counter,
            constant, empty or unsupported.

        Examples
        --------
        >>> export = pl.DataFrame({"fee": ["$1,200.50", "$80", "N/A"], "country": "NZ"})
        >>> export.densel.profile().select("column", "kind", "missing", "max").rows()
        [('fee', 'binary', 1, 1200.5), ('country', 'constant', 0, None)]
        """
        return tabulate(self._frame, profile_table, lambda _: PROFILE_SCHEMA)

    def correlations(self, columns: Columns | None = None) -> Frame:
        """Pearson's correlation between each two numeric columns.

        Parameters
        ----------
        columns
            Names or selectors of the columns; by default the numeric ones.

        Returns
        -------
        DataFrame or LazyFrame
            `column`, `other`, their `correlation`, and the `n` rows in which both are finite.

        Examples
        --------
        >>> frame = pl.DataFrame({"a": [1, 2, 3, None], "b": [6, 4, 2, 0]})
        >>> frame.densel.correlations().with_columns(pl.col(float).round(2)).row(1)
        ('a', 'b', -1.0, 3)
        """
        compute = partial(
            correlation_table, columns=None if columns is None else entries_of(columns)
        )
        return tabulate(self._frame, compute, lambda _: CORRELATION_SCHEMA)

    def burt(self, columns: Columns | None = None) -> Frame:
        """The Burt table: how often each two levels of categorical columns occur together.

        Parameters
        ----------
        columns
            Names or selectors of String, Categorical, Enum or Boolean columns; by default all
            those.

        Returns
        -------
        DataFrame or LazyFrame
            `column`, `level`, `other`, `other_level`, and the `count` of rows with both.

        Examples
        --------
        >>> pets = pl.DataFrame({"kind": ["cat", "cat", "dog"], "noise": ["purr", "purr", "bark"]})
        >>> pets.densel.burt().filter(level="cat", other="noise")
        shape: (2, 5)
        ┌────────┬───────┬───────┬─────────────┬───────┐
        │ column ┆ level ┆ other ┆ other_level ┆ count │
        │ ---    ┆ ---   ┆ ---   ┆ ---         ┆ ---   │
        │ str    ┆ str   ┆ str   ┆ str         ┆ i64   │
        ╞════════╪═══════╪═══════╪═════════════╪═══════╡
        │ kind   ┆ cat   ┆ noise ┆ bark        ┆ 0     │
        │ kind   ┆ cat   ┆ noise ┆ purr        ┆ 2     │
        └────────┴───────┴───────┴─────────────┴───────┘
        """
        compute = partial(burt_table, columns=None if columns is None else entries_of(columns))
        return tabulate(self._frame, compute, lambda _: BURT_SCHEMA)
