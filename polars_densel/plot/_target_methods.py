"""The charts that compare the columns against a target."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import polars as pl

from polars_densel._columns.lookup import Columns
from polars_densel._columns.options import check_count, check_seed, check_two
from polars_densel._columns.roles import TargetKind
from polars_densel._columns.weights import Weights
from polars_densel._density.pairs import hardest_pairs, rank_for_pair
from polars_densel._density.problem import Problem
from polars_densel._density.scores import Scores
from polars_densel._engine.source import LocalSource
from polars_densel._questions.rates import BINS, MAX_BINS, rates_of
from polars_densel._select.request import Request
from polars_densel._select.stability import stability_table
from polars_densel._select.step import Count, Density, Select
from polars_densel._select.threshold import Threshold
from polars_densel.exceptions import ColumnError, silenced
from polars_densel.plot._class_grids import COLUMNS, PAIRS, pair_chart
from polars_densel.plot._densities import PANELS, density_chart
from polars_densel.plot._rankings import ROWS, ranking_chart, stability_chart
from polars_densel.plot._rates import rate_chart


class TargetPlots:
    _frame: pl.DataFrame | pl.LazyFrame

    def densities(
        self,
        target: str,
        *,
        columns: Columns | None = None,
        top: int | None = None,
        pair: Sequence[Any] | None = None,
        wrap: int = 3,
        threshold: Threshold = "auto",
        k: Count = None,
        focus: Any = None,
        keep: Columns = (),
        density: Density = "robust",
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        given: Columns = (),
        task: TargetKind = None,
    ) -> alt.ConcatChart:
        """Each class's density in each column, with the area between two classes shaded.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number.
        columns
            Names or selectors of the columns to compare; by default all that have no role.
        top
            How many panels: by default 12, or all of `columns`.
        pair
            Two classes to shade in every panel, and to order the panels by. By default each panel
            shades the pair that it separates best.
        wrap
            The number of panels in a row.
        threshold
            A column is selected when it is beyond chance (a q-value of at most 0.05) and its score,
            from 0 to 2, is above this. `"auto"` is 0.75, lowered until ten columns pass.
        k
            In place of the threshold: choose this many columns that work best together, or with
            `"auto"` as many as add more than chance.
        focus
            A class or a list of classes whose pairs pass at 0.65, or a mapping from class to its
            own threshold. With `k`, those pairs count for more.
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
        Altair chart
            A panel for each column, best first. Categories and point masses are bars.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> chart = wine.densel.plot.densities("kind", top=3)
        >>> chart.save("densities.svg")
        """
        check_count("wrap", wrap, 1)
        if top is not None:
            check_count("top", top, 1)
        step, problem = self._problem(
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
        top = top or (PANELS if columns is None else len(problem.features))
        scores = Scores.of(problem)
        if pair is None:
            choices = step.rank(problem, scores).table.drop_nulls("score")
        else:
            choices = rank_for_pair(scores, check_two("pair", pair))
        return density_chart(scores, choices.head(top), wrap)

    def rates(
        self,
        target: str,
        *,
        columns: Columns | None = None,
        top: int | None = None,
        bins: int = BINS,
        positive: Any = None,
        wrap: int = 2,
        threshold: Threshold = "auto",
        k: Count = None,
        focus: Any = None,
        keep: Columns = (),
        density: Density = "robust",
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        given: Columns = (),
        task: TargetKind = None,
    ) -> alt.ConcatChart:
        """The rate of one class in each bin or level, with intervals.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number.
        columns
            Names or selectors of the columns to compare; by default all that have no role.
        top
            How many panels: by default 12, or all of `columns`.
        bins
            At most so many bins for a number, each with about equally many rows.
        positive
            The class whose rate is drawn. By default it is the rarer of two, the high values of a
            number, or the class that each column tells most of.
        wrap
            The number of panels in a row.
        threshold
            A column is selected when it is beyond chance (a q-value of at most 0.05) and its score,
            from 0 to 2, is above this. `"auto"` is 0.75, lowered until ten columns pass.
        k
            In place of the threshold: choose this many columns that work best together, or with
            `"auto"` as many as add more than chance.
        focus
            A class or a list of classes whose pairs pass at 0.65, or a mapping from class to its
            own threshold. With `k`, those pairs count for more.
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
        Altair chart
            A panel for each column, best first.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> chart = wine.densel.plot.rates("kind", top=2, bins=4)
        >>> chart.save("rates.svg")
        """
        check_count("wrap", wrap, 1)
        check_count("bins", bins, 2, MAX_BINS)
        if top is not None:
            check_count("top", top, 1)
        step, problem = self._problem(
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
        top = top or (PANELS if columns is None else len(problem.features))
        scores = Scores.of(problem)
        code = None if positive is None else scores.classes.position(positive, "positive")
        names = step.rank(problem, scores).table.drop_nulls("score")["feature"].head(top).to_list()
        with silenced():
            rates = rates_of(scores.passes, names, bins)
        return rate_chart(rates, scores.classes, code, len(problem.features), wrap)

    def ranking(
        self,
        target: str,
        *,
        top: int = ROWS,
        threshold: Threshold = "auto",
        k: Count = None,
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
    ) -> alt.LayerChart:
        """The columns' scores against the threshold; with `k`, their gains in the order chosen.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number.
        top
            How many columns to draw.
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
        Altair chart
            A bar for each column.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> chart = wine.densel.plot.ranking("kind")
        >>> chart.save("ranking.svg")
        """
        check_count("top", top, 1)
        step, problem = self._problem(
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
        scores = Scores.of(problem)
        return ranking_chart(step.rank(problem, scores), step, scores.classes, top)

    def pairs(
        self,
        target: str,
        *,
        top: int = COLUMNS,
        max_pairs: int = PAIRS,
        threshold: Threshold = "auto",
        k: Count = None,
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
    ) -> alt.LayerChart:
        """Which column separates which two classes.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number.
        top
            How many columns to draw.
        max_pairs
            How many pairs of classes to draw.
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
        Altair chart
            A heat map of the area ratio, the hardest pair first.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> chart = wine.densel.plot.pairs("kind")
        >>> chart.save("pairs.svg")
        """
        check_count("top", top, 1)
        check_count("max_pairs", max_pairs, 1)
        step, problem = self._problem(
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
        scores = Scores.of(problem)
        ranking = step.rank(problem, scores)
        features = ranking.table.drop_nulls("score")["feature"].head(top).to_list()
        return pair_chart(hardest_pairs(scores, step.rule.nominal, features, max_pairs), scores)

    def stability(
        self,
        target: str,
        *,
        top: int = ROWS,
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
    ) -> alt.HConcatChart:
        """How often each column is selected, and the range of its score.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number.
        top
            How many columns to draw.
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
        Altair chart
            A row for each column.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> chart = wine.densel.plot.stability("kind", resamples=3)
        >>> chart.save("stability.svg")
        """
        check_count("top", top, 1)
        check_count("resamples", resamples, 2)
        check_seed(seed)
        step, problem = self._problem(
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
        table = stability_table(problem, step, resamples, seed)
        return stability_chart(table.drop_nulls("score_mean"), step, top)

    def _problem(self, target: str, weights: Weights, **options: Any) -> tuple[Select, Problem]:
        frame: Any = self._frame
        request = Request.of(frame, target, weights, **options)
        step, problem = request.step, request.problem(LocalSource(request.frame))
        if not problem.features:
            raise ColumnError(
                f"There is no column to compare the classes of {target!r} on. Check columns= and "
                "keep=; rank() tells why a column cannot be scored."
            )
        return step, problem
