"""The tables that compare the columns against a target."""

from functools import partial
from typing import Any

import polars as pl

from polars_densel._columns.lookup import Columns
from polars_densel._columns.options import check_count, check_seed
from polars_densel._columns.roles import TargetKind
from polars_densel._columns.weights import Weights
from polars_densel._density.tables import (
    density_schema,
    density_table,
    marker_schema,
    marker_table,
    ratio_schema,
    ratio_table,
)
from polars_densel._namespace.base import Methods, scored
from polars_densel._select.ranking import ranking_schema
from polars_densel._select.request import Request
from polars_densel._select.stability import STABILITY_SCHEMA, stability_table
from polars_densel._select.step import Count, Density
from polars_densel._select.threshold import Threshold


class ComparisonMethods[Frame: (pl.DataFrame, pl.LazyFrame)](Methods[Frame]):
    def rank(
        self,
        target: str,
        *,
        k: Count = None,
        threshold: Threshold = "auto",
        focus: Any = None,
        columns: Columns | None = None,
        keep: Columns = (),
        density: Density = "robust",
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        given: Columns = (),
        task: TargetKind = None,
    ) -> Frame:
        """The columns, best first, each with the reason that `select` keeps or drops it.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number. A number's classes are its thirds,
            each labelled by its lowest value.
        k
            In place of the threshold: choose this many columns that work best together, or with
            `"auto"` as many as add more than chance.
        threshold
            A column is selected when it is beyond chance (a q-value of at most 0.05) and its score,
            from 0 to 2, is above this. `"auto"` is 0.75, lowered until ten columns pass.
        focus
            A class or a list of classes whose pairs pass at 0.65, or a mapping from class to its
            own threshold. With `k`, those pairs count for more.
        columns
            Names or selectors of the columns to compare; by default all that have no role.
        keep
            Names or selectors of columns that pass through untouched.
        density
            `"robust"`, or `"r"` to reproduce the published recipe.
        weights
            Relative row weights: the name of a column, an expression or an array.
        counts
            The name of a column that says how many identical rows each row stands for.
        groups
            The name of a column that tells the rows of one subject, who then counts as one piece of
            evidence.
        time
            The name of a column that orders the rows. Stretches of time act as groups.
        given
            Names or selectors of columns that are known already. Others are judged by what they
            add.
        task
            `"classes"` or `"number"`. By default a target is a number if it has fractions, or over
            20 whole values that are not codes from 0 or 1.

        Returns
        -------
        DataFrame or LazyFrame
            `feature`; the `ratio` (the area between two curves) of its best pair, `class` and
            `other`; the `score`, which is that less what chance adds; `p_value` and `q_value`;
            `selected` and `reason`; and `mean_score` over all pairs. With `k`, the chosen columns
            come first, with their `order` and `gain` in place of `mean_score`.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> best = wine.densel.rank("kind").head(2)
        >>> best.select("feature", pl.col("score").round(1), "class", "other")
        shape: (2, 4)
        ┌──────────────────────────────┬───────┬───────┬───────┐
        │ feature                      ┆ score ┆ class ┆ other │
        │ ---                          ┆ ---   ┆ ---   ┆ ---   │
        │ str                          ┆ f64   ┆ i64   ┆ i64   │
        ╞══════════════════════════════╪═══════╪═══════╪═══════╡
        │ flavanoids                   ┆ 1.9   ┆ 0     ┆ 2     │
        │ od280/od315_of_diluted_wines ┆ 1.9   ┆ 0     ┆ 2     │
        └──────────────────────────────┴───────┴───────┴───────┘
        """
        request = Request.of(
            self._frame,
            target,
            weights,
            threshold=threshold,
            k=k,
            focus=focus,
            columns=columns,
            keep=keep,
            density=density,
            counts=counts,
            groups=groups,
            time=time,
            given=given,
            task=task,
        )
        schema = partial(ranking_schema, joint=k is not None)
        return scored(request, lambda problem: request.step.rank(problem).table, schema)

    def markers(
        self,
        target: str,
        *,
        columns: Columns | None = None,
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        given: Columns = (),
        task: TargetKind = None,
    ) -> Frame:
        """What sets each class apart from all the rest, best column first.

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
        given
            Names or selectors of columns that are known already. Others are judged by what they
            add.
        task
            `"classes"` or `"number"`. By default a target is a number if it has fractions, or over
            20 whole values that are not codes from 0 or 1.

        Returns
        -------
        DataFrame or LazyFrame
            `class`, `feature`, `ratio`, `auc` and `q_value`. `auc` is the chance that a value of
            the class is above one of the rest, so above 0.5 means higher in the class. Text has
            none.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> best = wine.densel.markers("kind").unique("class", maintain_order=True)
        >>> best.select("class", "feature", pl.col("auc").round(2))
        shape: (3, 3)
        ┌───────┬─────────────────┬──────┐
        │ class ┆ feature         ┆ auc  │
        │ ---   ┆ ---             ┆ ---  │
        │ i64   ┆ str             ┆ f64  │
        ╞═══════╪═════════════════╪══════╡
        │ 0     ┆ proline         ┆ 0.98 │
        │ 1     ┆ color_intensity ┆ 0.04 │
        │ 2     ┆ flavanoids      ┆ 0.02 │
        └───────┴─────────────────┴──────┘
        """
        request = Request.of(
            self._frame,
            target,
            weights,
            columns=columns,
            counts=counts,
            groups=groups,
            time=time,
            given=given,
            task=task,
        )
        return scored(request, marker_table, marker_schema)

    def stability(
        self,
        target: str,
        *,
        resamples: int = 20,
        groups: str | None = None,
        seed: int = 0,
        threshold: Threshold = "auto",
        k: Count = None,
        focus: Any = None,
        columns: Columns | None = None,
        keep: Columns = (),
        density: Density = "robust",
        weights: Weights = None,
        counts: str | None = None,
        time: str | None = None,
        given: Columns = (),
        task: TargetKind = None,
    ) -> Frame:
        """How much the selection depends on the rows that happened to be drawn.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number. A number's classes are its thirds,
            each labelled by its lowest value.
        resamples
            How many random halves of every class to select from.
        groups
            The name of a column of subjects, each of which is left out in turn.
        seed
            The same seed gives the same result, in any order of the rows.
        threshold
            A column is selected when it is beyond chance (a q-value of at most 0.05) and its score,
            from 0 to 2, is above this. `"auto"` is 0.75, lowered until ten columns pass.
        k
            In place of the threshold: choose this many columns that work best together, or with
            `"auto"` as many as add more than chance.
        focus
            A class or a list of classes whose pairs pass at 0.65, or a mapping from class to its
            own threshold. With `k`, those pairs count for more.
        columns
            Names or selectors of the columns to compare; by default all that have no role.
        keep
            Names or selectors of columns that pass through untouched.
        density
            `"robust"`, or `"r"` to reproduce the published recipe.
        weights
            Relative row weights: the name of a column, an expression or an array.
        counts
            The name of a column that says how many identical rows each row stands for.
        time
            The name of a column that orders the rows. Each stretch of time is left out in turn.
        given
            Names or selectors of columns that are known already. Others are judged by what they
            add.
        task
            `"classes"` or `"number"`. By default a target is a number if it has fractions, or over
            20 whole values that are not codes from 0 or 1.

        Returns
        -------
        DataFrame or LazyFrame
            `feature`, the `frequency` with which it is selected, `score_mean`, `score_sd`,
            `score_min` and `score_max`.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> table = wine.densel.stability("kind", threshold=1.5, resamples=5)
        >>> table["feature", "frequency"].row(0)
        ('flavanoids', 1.0)
        """
        check_count("resamples", resamples, 2)
        check_seed(seed)
        request = Request.of(
            self._frame,
            target,
            weights,
            threshold=threshold,
            k=k,
            focus=focus,
            columns=columns,
            keep=keep,
            density=density,
            counts=counts,
            groups=groups,
            time=time,
            given=given,
            task=task,
        )
        return scored(
            request,
            lambda problem: stability_table(problem, request.step, resamples, seed),
            lambda _: STABILITY_SCHEMA,
        )

    def area_ratios(
        self,
        target: str,
        *,
        columns: Columns | None = None,
        density: Density = "robust",
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        given: Columns = (),
        task: TargetKind = None,
    ) -> Frame:
        """The area between each two classes' densities, from 0 (alike) to 2 (no overlap).

        Parameters
        ----------
        target
            The name of the column of classes, or of a number. A number's classes are its thirds,
            each labelled by its lowest value.
        columns
            Names or selectors of the columns to compare; by default all that have no role.
        density
            `"robust"`, or `"r"` to reproduce the published recipe.
        weights
            Relative row weights: the name of a column, an expression or an array.
        counts
            The name of a column that says how many identical rows each row stands for.
        groups
            The name of a column that tells the rows of one subject, who then counts as one piece of
            evidence.
        time
            The name of a column that orders the rows. Stretches of time act as groups.
        given
            Names or selectors of columns that are known already. Others are judged by what they
            add.
        task
            `"classes"` or `"number"`. By default a target is a number if it has fractions, or over
            20 whole values that are not codes from 0 or 1.

        Returns
        -------
        DataFrame or LazyFrame
            For each `feature` and ordered pair of `class` and `other`: the `ratio`, and the level
            that `chance` alone can reach.

        Examples
        --------
        >>> frame = pl.DataFrame({"pet": list("cccd" + "cddd"), "home": list("aaaabbbb")})
        >>> frame.densel.area_ratios("home").drop("chance")
        shape: (2, 4)
        ┌─────────┬───────┬───────┬───────┐
        │ feature ┆ class ┆ other ┆ ratio │
        │ ---     ┆ ---   ┆ ---   ┆ ---   │
        │ str     ┆ str   ┆ str   ┆ f64   │
        ╞═════════╪═══════╪═══════╪═══════╡
        │ pet     ┆ a     ┆ b     ┆ 1.0   │
        │ pet     ┆ b     ┆ a     ┆ 1.0   │
        └─────────┴───────┴───────┴───────┘
        """
        request = Request.of(
            self._frame,
            target,
            weights,
            columns=columns,
            density=density,
            counts=counts,
            groups=groups,
            time=time,
            given=given,
            task=task,
        )
        return scored(request.describing_all(), ratio_table, ratio_schema)

    def densities(
        self,
        target: str,
        *,
        columns: Columns | None = None,
        density: Density = "robust",
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        given: Columns = (),
        task: TargetKind = None,
    ) -> Frame:
        """Each class's distribution in each column, as the charts draw it.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number. A number's classes are its thirds,
            each labelled by its lowest value.
        columns
            Names or selectors of the columns to compare; by default all that have no role.
        density
            `"robust"`, or `"r"` to reproduce the published recipe.
        weights
            Relative row weights: the name of a column, an expression or an array.
        counts
            The name of a column that says how many identical rows each row stands for.
        groups
            The name of a column that tells the rows of one subject, who then counts as one piece of
            evidence.
        time
            The name of a column that orders the rows. Stretches of time act as groups.
        given
            Names or selectors of columns that are known already. Others are judged by what they
            add.
        task
            `"classes"` or `"number"`. By default a target is a number if it has fractions, or over
            20 whole values that are not codes from 0 or 1.

        Returns
        -------
        DataFrame or LazyFrame
            `feature`, `class`, `x`, `density`, `mass`, `point_mass` and `level`. Where `point_mass`
            is true, `density` is the class's exact share at `x`, or at `level` for a category or
            missing. A class's `mass` sums to 1.

        Examples
        --------
        >>> frame = pl.DataFrame({"pet": list("cccd" + "cddd"), "home": list("aaaabbbb")})
        >>> frame.densel.densities("home").select("class", "level", "mass")
        shape: (4, 3)
        ┌───────┬───────┬──────┐
        │ class ┆ level ┆ mass │
        │ ---   ┆ ---   ┆ ---  │
        │ str   ┆ str   ┆ f64  │
        ╞═══════╪═══════╪══════╡
        │ a     ┆ c     ┆ 0.75 │
        │ a     ┆ d     ┆ 0.25 │
        │ b     ┆ c     ┆ 0.25 │
        │ b     ┆ d     ┆ 0.75 │
        └───────┴───────┴──────┘
        """
        request = Request.of(
            self._frame,
            target,
            weights,
            columns=columns,
            density=density,
            counts=counts,
            groups=groups,
            time=time,
            given=given,
            task=task,
        )
        return scored(request.describing_all(), density_table, density_schema)
