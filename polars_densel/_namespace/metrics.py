"""The verbs that judge predictions."""

from functools import partial
from typing import Any

import polars as pl

from polars_densel._columns.lookup import Columns, entries_of
from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import Weights, attach_weights
from polars_densel._engine.plans import tabulate
from polars_densel._engine.source import LocalSource
from polars_densel._metrics.ber import ber_schema, ber_table
from polars_densel._metrics.confusion import Confusion, confusion_of
from polars_densel._metrics.scored import CUTOFF_SCHEMA, auc_schema, auc_table, cutoff_table
from polars_densel._namespace.base import Methods


class MetricMethods[Frame: (pl.DataFrame, pl.LazyFrame)](Methods[Frame]):
    def ber(
        self,
        truth: str,
        predicted: str,
        *,
        by: Columns | None = None,
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
    ) -> Frame:
        """The balanced error rate: the share of errors in each class, averaged over the classes.

        Guessing gives 0.5 for two classes, however rare one is. A missing prediction is an error.

        Parameters
        ----------
        truth
            The name of the column of true classes.
        predicted
            The name of the column of predicted classes.
        by
            Names or selectors of columns; each combination of their values gets a row.
        weights
            Relative row weights: the name of a column, an expression or an array.
        counts
            The name of a column that says how many identical rows each row stands for.
        groups
            The name of a column that tells the rows of one subject, who then counts as one piece of
            evidence.

        Returns
        -------
        DataFrame or LazyFrame
            Any `by` columns, `ber`, its standard error `sigma`, a 95% interval from `low` to
            `high`, and `n`.

        Examples
        --------
        >>> frame = pl.DataFrame({"truth": list("aaaabb"), "guess": list("aaaaab")})
        >>> frame.densel.ber("truth", "guess")["ber"].item()
        0.25
        """
        frame, name = attach_weights(self._frame, weights)
        roles = Roles(weights=name, counts=counts, groups=groups)
        keys = () if by is None else entries_of(by)
        return tabulate(
            frame,
            lambda source: ber_table(source, truth, predicted, keys, roles),
            partial(ber_schema, by=keys),
        )

    def confusion(
        self,
        truth: str,
        predicted: str,
        *,
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
    ) -> Confusion:
        r"""The confusion table and its statistics. Reads the data at once.

        Parameters
        ----------
        truth
            The name of the column of true classes.
        predicted
            The name of the column of predicted classes.
        weights
            Relative row weights: the name of a column, an expression or an array.
        counts
            The name of a column that says how many identical rows each row stands for.
        groups
            The name of a column that tells the rows of one subject, who then counts as one piece of
            evidence.

        Returns
        -------
        Confusion
            The counts, and the rates overall and by class.

        Examples
        --------
        >>> frame = pl.DataFrame({"truth": list("aaaabb"), "guess": list("aaaaab")})
        >>> frame.densel.confusion("truth", "guess").table
        shape: (2, 3)
        ┌───────────────────┬─────┬─────┐
        │ truth \ predicted ┆ a   ┆ b   │
        │ ---               ┆ --- ┆ --- │
        │ str               ┆ i64 ┆ i64 │
        ╞═══════════════════╪═════╪═════╡
        │ a                 ┆ 4   ┆ 0   │
        │ b                 ┆ 1   ┆ 1   │
        └───────────────────┴─────┴─────┘
        """
        frame, name = attach_weights(self._frame, weights)
        roles = Roles(weights=name, counts=counts, groups=groups)
        return confusion_of(LocalSource(frame), truth, predicted, roles)

    def auc(
        self, truth: str, score: str, *, positive: Any = None, by: Columns | None = None
    ) -> Frame:
        """The chance that a row of the positive class scores above another row; 0.5 is guessing.

        Parameters
        ----------
        truth
            The name of the column of true classes.
        score
            The name of a column that is higher where the positive class is likelier.
        positive
            The class that the score is for. By default it is the one in the score's name, as in
            `probability_bad`, or else the later of two.
        by
            Names or selectors of columns; each combination of their values gets a row.

        Returns
        -------
        DataFrame or LazyFrame
            Any `by` columns, `auc`, and a 95% interval from `low` to `high`.

        Examples
        --------
        >>> frame = pl.DataFrame({"bad": [0, 0, 1, 0, 1], "risk": [0.1, 0.2, 0.3, 0.4, 0.9]})
        >>> round(frame.densel.auc("bad", "risk")["auc"].item(), 2)
        0.83
        """
        keys = () if by is None else entries_of(by)
        return tabulate(
            self._frame,
            lambda source: auc_table(source, truth, score, positive, keys),
            partial(auc_schema, by=keys),
        )

    def cutoffs(self, truth: str, score: str, *, positive: Any = None) -> Frame:
        """What flagging the rows that score at least each cut-off would do.

        Parameters
        ----------
        truth
            The name of the column of true classes.
        score
            The name of a column that is higher where the positive class is likelier.
        positive
            The class that the score is for. By default it is the one in the score's name, as in
            `probability_bad`, or else the later of two.

        Returns
        -------
        DataFrame or LazyFrame
            `cutoff`, the share `flagged`, `recall`, `precision`, `lift` and `ber`, highest cut-off
            first. Of many there are 1,000, which include the best.

        Examples
        --------
        >>> frame = pl.DataFrame({"bad": [0, 0, 1, 0, 1], "risk": [0.1, 0.2, 0.3, 0.4, 0.9]})
        >>> frame.densel.cutoffs("bad", "risk").head(3).with_columns(pl.col(float).round(2))
        shape: (3, 6)
        ┌────────┬─────────┬────────┬───────────┬──────┬──────┐
        │ cutoff ┆ flagged ┆ recall ┆ precision ┆ lift ┆ ber  │
        │ ---    ┆ ---     ┆ ---    ┆ ---       ┆ ---  ┆ ---  │
        │ f64    ┆ f64     ┆ f64    ┆ f64       ┆ f64  ┆ f64  │
        ╞════════╪═════════╪════════╪═══════════╪══════╪══════╡
        │ 0.9    ┆ 0.2     ┆ 0.5    ┆ 1.0       ┆ 2.5  ┆ 0.25 │
        │ 0.4    ┆ 0.4     ┆ 0.5    ┆ 0.5       ┆ 1.25 ┆ 0.42 │
        │ 0.3    ┆ 0.6     ┆ 1.0    ┆ 0.67      ┆ 1.67 ┆ 0.17 │
        └────────┴─────────┴────────┴───────────┴──────┴──────┘
        """
        compute = partial(cutoff_table, truth=truth, score=score, positive=positive)
        return tabulate(self._frame, compute, lambda _: CUTOFF_SCHEMA)
