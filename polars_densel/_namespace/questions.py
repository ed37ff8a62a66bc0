"""The tables that follow a ranking: leaks, rates and drift."""

from functools import partial

import polars as pl

from polars_densel._columns.lookup import Columns, entries_of
from polars_densel._columns.options import check_count
from polars_densel._columns.roles import Roles, TargetKind
from polars_densel._columns.weights import Weights
from polars_densel._engine.plans import tabulate
from polars_densel._namespace.base import Methods, scored
from polars_densel._questions.audit import AUDIT_SCHEMA, audit_table
from polars_densel._questions.drift import DRIFT_SCHEMA, check_old, drift_of
from polars_densel._questions.rates import BINS, MAX_BINS, rate_schema, rate_table
from polars_densel._select.request import Request


class QuestionMethods[Frame: (pl.DataFrame, pl.LazyFrame)](Methods[Frame]):
    def audit(
        self,
        target: str,
        *,
        columns: Columns | None = None,
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        task: TargetKind = None,
    ) -> Frame:
        """Find the columns that probably leak the target.

        Such a column is filled or varies for one class only, nearly defines the target, or is a
        clock or ID along which the classes come in stretches. Text is read as `clean` reads it, and
        nothing is dropped first.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number. A number's classes are its thirds,
            each labelled by its lowest value.
        columns
            Names or selectors of the columns to compare; by default all that have no role.
        weights
            Relative row weights: the name of a column, an expression or an array.
        counts
            The name of a column that says how many identical rows each row stands for.
        groups
            The name of a column that tells the rows of one subject, who then counts as one piece of
            evidence.
        time
            The name of a column that orders the rows. Stretches of time act as groups.
        task
            `"classes"` or `"number"`. By default a target is a number if it has fractions, or over
            20 whole values that are not codes from 0 or 1.

        Returns
        -------
        DataFrame or LazyFrame
            `column`, `problem`, and a `detail` in words. It is empty for an honest table.

        Examples
        --------
        >>> left, reason = [True] * 100 + [False] * 400, ["price"] * 50 + [None] * 450
        >>> frame = pl.DataFrame({"left": left, "reason": reason})
        >>> frame.densel.audit("left").select("column", "problem").rows()
        [('reason', 'filled for one class')]
        """
        request = Request.of(
            self._frame,
            target,
            weights,
            columns=columns,
            counts=counts,
            groups=groups,
            time=time,
            task=task,
        )
        return scored(request.describing_all(), audit_table, lambda _: AUDIT_SCHEMA)

    def rates(
        self,
        target: str,
        *,
        columns: Columns | None = None,
        bins: int = BINS,
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        task: TargetKind = None,
    ) -> Frame:
        """The share of each class in each bin or level of each column.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number. A number's classes are its thirds,
            each labelled by its lowest value.
        columns
            Names or selectors of the columns to compare; by default all that have no role.
        bins
            At most so many bins for a number, each with about equally many rows.
        weights
            Relative row weights: the name of a column, an expression or an array.
        counts
            The name of a column that says how many identical rows each row stands for.
        groups
            The name of a column that tells the rows of one subject, who then counts as one piece of
            evidence.
        time
            The name of a column that orders the rows. Stretches of time act as groups.
        task
            `"classes"` or `"number"`. By default a target is a number if it has fractions, or over
            20 whole values that are not codes from 0 or 1.

        Returns
        -------
        DataFrame or LazyFrame
            `feature`, `bin`, `class`, the `n` rows in the bin, the `rate`, its 95% interval from
            `low` to `high`, and `lift`: the rate over the class's average.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> rates = wine.densel.rates("kind", columns="proline", bins=2)
        >>> rates.filter(pl.col("class") == 0).select("bin", "n", pl.col("rate", "lift").round(2))
        shape: (2, 4)
        ┌─────────────┬─────┬──────┬──────┐
        │ bin         ┆ n   ┆ rate ┆ lift │
        │ ---         ┆ --- ┆ ---  ┆ ---  │
        │ str         ┆ i64 ┆ f64  ┆ f64  │
        ╞═════════════╪═════╪══════╪══════╡
        │ (-inf, 670] ┆ 88  ┆ 0.0  ┆ 0.0  │
        │ (670, inf)  ┆ 90  ┆ 0.66 ┆ 1.98 │
        └─────────────┴─────┴──────┴──────┘
        """
        check_count("bins", bins, 2, MAX_BINS)
        request = Request.of(
            self._frame,
            target,
            weights,
            columns=columns,
            counts=counts,
            groups=groups,
            time=time,
            task=task,
        )
        return scored(request.describing_all(), partial(rate_table, bins=bins), rate_schema)

    def drift(
        self,
        old: pl.DataFrame | pl.LazyFrame,
        *,
        columns: Columns | None = None,
        weights: str | None = None,
        counts: str | None = None,
        groups: str | None = None,
    ) -> Frame:
        """What has moved since an earlier table, most first.

        A column that one table lacks counts as missing in all its rows.

        Parameters
        ----------
        old
            The earlier table, a DataFrame or a LazyFrame.
        columns
            Names or selectors of the columns to compare; by default those of either table.
        weights
            The name of a column of relative row weights.
        counts
            The name of a column that says how many identical rows each row stands for.
        groups
            The name of a column that tells the rows of one subject, who then counts as one piece of
            evidence.

        Returns
        -------
        DataFrame or LazyFrame
            `column`; `ratio`, `score` and `q_value` as in `rank`; the shares `missing_before` and
            `missing_after`; and the list of `new_levels`.

        Examples
        --------
        >>> old = pl.DataFrame({"plan": ["free", "paid"] * 50})
        >>> new = pl.DataFrame({"plan": ["free", "team"] * 50})
        >>> new.densel.drift(old).select("column", "ratio", "new_levels").rows()
        [('plan', 1.0, ['team'])]
        """
        check_old(old)
        columns = None if columns is None else entries_of(columns)
        roles, old = Roles(weights=weights, counts=counts, groups=groups), old.clone()
        return tabulate(
            self._frame,
            lambda new: drift_of(new, old, columns, roles).table,
            lambda _: DRIFT_SCHEMA,
        )
