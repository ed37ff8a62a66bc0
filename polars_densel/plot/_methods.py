"""The methods under `frame.densel.plot`: each checks its options, summarises and draws."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import altair as alt
import polars as pl

from polars_densel._columns.lookup import Columns, require_scalar
from polars_densel._columns.options import check_count, check_seed
from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import Weights
from polars_densel._density.pairs import hardest_pairs, rank_for_pair
from polars_densel._density.scores import Scores
from polars_densel._density.task import Task
from polars_densel._describe.correlations import correlation_table
from polars_densel._describe.profile import five_numbers
from polars_densel._engine.source import LocalSource, Source
from polars_densel._mca.burt import burt_of
from polars_densel._mca.centres import class_centres
from polars_densel._mca.step import MCA, FittedMCA
from polars_densel._metrics.confusion import confusion_of
from polars_densel._metrics.scored import cutoff_table
from polars_densel._questions.drift import check_old, drift_of
from polars_densel._questions.rates import BINS, MAX_BINS, rates_of
from polars_densel._recipe.recipe import Recipe, fit_recipe
from polars_densel._select.request import Request
from polars_densel._select.stability import stability_table
from polars_densel._select.step import Select
from polars_densel.exceptions import ColumnError, OptionError, silenced
from polars_densel.plot._associations import burt_chart, correlation_chart
from polars_densel.plot._boxplots import boxplot_chart
from polars_densel.plot._class_grids import COLUMNS, PAIRS, confusion_chart, pair_chart
from polars_densel.plot._cutoffs import cutoff_chart
from polars_densel.plot._densities import PANELS, density_chart
from polars_densel.plot._drift import drift_chart
from polars_densel.plot._factors import factor_chart, scree_chart
from polars_densel.plot._rankings import ROWS, ranking_chart, stability_chart
from polars_densel.plot._rates import rate_chart


class Plots:
    """Each method reads the data at once and returns an Altair chart.

    A chart shows in a notebook, and `chart.save(path)` writes it as PNG, SVG or HTML.
    """

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame

    def densities(
        self,
        target: str,
        *,
        columns: Columns | None = None,
        top: int | None = None,
        pair: Sequence[Any] | None = None,
        wrap: int = 3,
        weights: Weights = None,
        **options: Any,
    ) -> alt.ConcatChart:
        """A panel for each column, best first, with the area between two classes shaded.

        Takes the options of `select`. Point masses and categories are drawn as bars.

        Parameters
        ----------
        top
            How many panels: by default 12, or all of `columns`.
        pair
            Two classes to shade in every panel, and to order the panels by. By default each panel
            shades the pair that it separates best.
        wrap
            The number of panels in a row.
        """
        check_count("wrap", wrap, 1)
        if top is not None:
            check_count("top", top, 1)
        step, task = self._task(target, weights, columns=columns, **options)
        top = top or (PANELS if columns is None else len(task.features))
        scores = Scores.of(task)
        if pair is None:
            choices = step.rank(task, scores).table.drop_nulls("score")
        else:
            choices = rank_for_pair(scores, _two("pair", pair))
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
        weights: Weights = None,
        **options: Any,
    ) -> alt.ConcatChart:
        """A panel for each column, best first, with the rate of one class by bin or level.

        Takes the options of `select`; `top` and `wrap` are as for `densities`.

        Parameters
        ----------
        bins
            At most so many bins for a number.
        positive
            The class whose rate is drawn. By default it is the rarer of two, the high values of a
            number, or the class that each column tells most of.
        """
        check_count("wrap", wrap, 1)
        check_count("bins", bins, 2, MAX_BINS)
        if top is not None:
            check_count("top", top, 1)
        step, task = self._task(target, weights, columns=columns, **options)
        top = top or (PANELS if columns is None else len(task.features))
        scores = Scores.of(task)
        code = None if positive is None else scores.classes.position(positive, "positive")
        names = step.rank(task, scores).table.drop_nulls("score")["feature"].head(top).to_list()
        with silenced():
            rates = rates_of(scores.passes, names, bins)
        return rate_chart(rates, scores.classes, code, len(task.features), wrap)

    def drift(
        self,
        old: pl.DataFrame | pl.LazyFrame,
        *,
        columns: Columns | None = None,
        top: int = PANELS,
        wrap: int = 3,
        weights: str | None = None,
        counts: str | None = None,
        groups: str | None = None,
    ) -> alt.ConcatChart:
        """The `top` columns that have moved since the `old` table, each before and after."""
        check_old(old)
        check_count("top", top, 1)
        check_count("wrap", wrap, 1)
        roles = Roles(weights=weights, counts=counts, groups=groups)
        drift = drift_of(LocalSource(self._frame), old, columns, roles)
        if drift.table.is_empty():
            raise ColumnError("There is no column to compare the two tables on. Check columns=.")
        return drift_chart(drift, top, wrap)

    def ranking(
        self, target: str, *, top: int = ROWS, weights: Weights = None, **options: Any
    ) -> alt.LayerChart:
        """The `top` columns' scores against the threshold. Takes the options of `select`.

        With `k`, the chosen columns in order, and what each adds to those before it.
        """
        check_count("top", top, 1)
        step, task = self._task(target, weights, **options)
        scores = Scores.of(task)
        return ranking_chart(step.rank(task, scores), step, scores.classes, top)

    def pairs(
        self,
        target: str,
        *,
        top: int = COLUMNS,
        max_pairs: int = PAIRS,
        weights: Weights = None,
        **options: Any,
    ) -> alt.LayerChart:
        """A heat map of the area ratio: the `top` columns by the `max_pairs` hardest class pairs.

        Takes the options of `select`.
        """
        check_count("top", top, 1)
        check_count("max_pairs", max_pairs, 1)
        step, task = self._task(target, weights, **options)
        scores = Scores.of(task)
        ranking = step.rank(task, scores)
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
        weights: Weights = None,
        **options: Any,
    ) -> alt.HConcatChart:
        """How often the `top` columns are selected, and the range of their scores.

        Takes the options of the `stability` table.
        """
        check_count("top", top, 1)
        check_count("resamples", resamples, 2)
        check_seed(seed)
        step, task = self._task(target, weights, groups=groups, **options)
        table = stability_table(task, step, resamples, seed)
        return stability_chart(table.drop_nulls("score_mean"), step, top)

    def boxplots(self, columns: Columns | None = None) -> alt.HConcatChart:
        """A box plot of each numeric column, on its own scale, all on one sheet."""
        source = LocalSource(self._frame)
        return boxplot_chart(five_numbers(source, columns), source.schema)

    def correlations(self, columns: Columns | None = None) -> alt.Chart:
        """A heat map of Pearson's correlation between the numeric columns."""
        return correlation_chart(correlation_table(LocalSource(self._frame), columns))

    def burt(self, columns: Columns | None = None) -> alt.Chart:
        """A heat map of the Burt table: which levels of categorical columns occur together."""
        return burt_chart(burt_of(LocalSource(self._frame), columns))

    def scree(
        self,
        columns: Columns | None = None,
        *,
        n_components: int | Literal["kaiser", "mean"] = "kaiser",
        keep: Columns = (),
        recipe: Recipe | None = None,
    ) -> alt.LayerChart:
        """Each MCA axis's share of the inertia, with the cut-offs and the axes kept.

        Takes the options of `mca`, or draws the MCA of a fitted `recipe` without reading rows.
        """
        step = MCA(columns, n_components=n_components, keep=keep)
        _, mca = _up_to_mca(LocalSource(self._frame), step, None, recipe)
        return scree_chart(mca)

    def factor_map(
        self,
        columns: Columns | None = None,
        *,
        target: str | None = None,
        axes: tuple[int, int] = (1, 2),
        labels: int = 30,
        n_components: int | Literal["kaiser", "mean"] | None = None,
        keep: Columns = (),
        recipe: Recipe | None = None,
    ) -> alt.LayerChart:
        """The levels on two MCA axes. Takes the options of `mca`, or a fitted `recipe`.

        Parameters
        ----------
        target
            Adds the centre of each class in this frame. It takes no part in the axes.
        axes
            The two axes, counted from 1.
        labels
            At most this many levels are named: those that contribute most to the two axes.
        """
        for axis in _two("axes", axes):
            check_count("axes", axis, 1)
        check_count("labels", labels, 0)
        source = LocalSource(self._frame)
        if target is not None:
            require_scalar(source.schema, target, "Target")
        count = max(axes) if n_components is None else n_components
        recipe, mca = _up_to_mca(
            source, MCA(columns, n_components=count, keep=keep), target, recipe
        )
        if max(axes) > mca.n_components:
            raise OptionError(
                f"axes={axes!r} needs {max(axes)} axes, but the MCA kept {mca.n_components}. "
                f"Fit it with n_components={max(axes)}."
            )
        if target is None:
            return factor_chart(mca, axes, None, labels)
        if target not in mca.spared:
            raise OptionError(f"The recipe does not pass on {target!r}. Fit it with that target=.")
        centres = class_centres(source.then(recipe), target, mca, axes)
        return factor_chart(mca, axes, centres, labels)

    def confusion(self, truth: str, predicted: str) -> alt.LayerChart:
        """The confusion table, each cell shaded by its share of the true class."""
        return confusion_chart(confusion_of(LocalSource(self._frame), truth, predicted, Roles()))

    def cutoffs(self, truth: str, score: str, *, positive: Any = None) -> alt.LayerChart:
        """Recall and precision against the share of rows flagged, and the best cut-off."""
        return cutoff_chart(cutoff_table(LocalSource(self._frame), truth, score, positive))

    def _task(self, target: str, weights: Weights, **options: Any) -> tuple[Select, Task]:
        frame: Any = self._frame
        request = Request.of(frame, target, weights, **options)
        step, task = request.step, request.task(LocalSource(request.frame))
        if not task.features:
            raise ColumnError(
                f"There is no column to compare the classes of {target!r} on. Check columns= and "
                "keep=; rank() tells why a column cannot be scored."
            )
        return step, task


def _two(option: str, value: Sequence[Any]) -> Sequence[Any]:
    if not isinstance(value, list | tuple) or len(value) != 2 or str(value[0]) == str(value[1]):
        raise OptionError(f"{option}={value!r} must be two different values, in a tuple.")
    return value


def _up_to_mca(
    source: Source, step: MCA, target: str | None, recipe: Recipe | None
) -> tuple[Recipe, FittedMCA]:
    """The recipe as far as its last MCA; without a recipe, the step is fitted."""
    if recipe is None:
        recipe = fit_recipe(source, [step], Roles(target))
    elif step.columns is not None:
        raise OptionError("A recipe has already chosen its columns. Pass columns or recipe=.")
    steps = recipe.steps if isinstance(recipe, Recipe) else ()
    for at, fitted in reversed(list(enumerate(steps))):
        if isinstance(fitted, FittedMCA):
            return Recipe(steps[: at + 1], recipe.target), fitted
    raise OptionError("recipe= holds no MCA. Pass the result of fit(..., dn.MCA()).")
