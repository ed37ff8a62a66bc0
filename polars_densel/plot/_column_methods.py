"""The charts that describe columns, and their MCA."""

from typing import Literal

import altair as alt
import polars as pl

from polars_densel._columns.lookup import Columns, require_scalar
from polars_densel._columns.options import check_count, check_two
from polars_densel._columns.roles import Roles
from polars_densel._describe.correlations import correlation_table
from polars_densel._describe.profile import five_numbers
from polars_densel._engine.source import LocalSource, Source
from polars_densel._mca.burt import burt_of
from polars_densel._mca.centres import class_centres
from polars_densel._mca.step import MCA, FittedMCA
from polars_densel._recipe.recipe import Recipe, fit_recipe
from polars_densel.exceptions import OptionError
from polars_densel.plot._associations import burt_chart, correlation_chart
from polars_densel.plot._boxplots import boxplot_chart
from polars_densel.plot._factors import factor_chart, scree_chart


class ColumnPlots:
    _frame: pl.DataFrame | pl.LazyFrame

    def boxplots(self, columns: Columns | None = None) -> alt.HConcatChart:
        """A box plot of each numeric column, on its own scale.

        Parameters
        ----------
        columns
            Names or selectors of the columns; by default the numeric ones.

        Returns
        -------
        Altair chart
            All the boxes on one sheet.

        Examples
        --------
        >>> frame = pl.DataFrame({"age": [18, 25, 40, 71]})
        >>> chart = frame.densel.plot.boxplots()
        >>> chart.save("boxplots.svg")
        """
        source = LocalSource(self._frame)
        return boxplot_chart(five_numbers(source, columns), source.schema)

    def correlations(self, columns: Columns | None = None) -> alt.Chart:
        """Pearson's correlation between each two numeric columns.

        Parameters
        ----------
        columns
            Names or selectors of the columns; by default the numeric ones.

        Returns
        -------
        Altair chart
            A heat map.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> chart = wine.densel.plot.correlations()
        >>> chart.save("correlations.svg")
        """
        return correlation_chart(correlation_table(LocalSource(self._frame), columns))

    def burt(self, columns: Columns | None = None) -> alt.Chart:
        """Which levels of categorical columns occur together.

        Parameters
        ----------
        columns
            Names or selectors of String, Categorical, Enum or Boolean columns; by default all
            those.

        Returns
        -------
        Altair chart
            A heat map of the Burt table.

        Examples
        --------
        >>> pets = pl.DataFrame({"kind": ["cat", "cat", "dog"], "noise": ["purr", "purr", "bark"]})
        >>> chart = pets.densel.plot.burt()
        >>> chart.save("burt.svg")
        """
        return burt_chart(burt_of(LocalSource(self._frame), columns))

    def scree(
        self,
        columns: Columns | None = None,
        *,
        n_components: int | Literal["kaiser", "mean"] = "kaiser",
        keep: Columns = (),
        recipe: Recipe | None = None,
    ) -> alt.LayerChart:
        """Each MCA axis's share of the inertia.

        Parameters
        ----------
        columns
            Names or selectors of String, Categorical, Enum or Boolean columns; by default all
            those.
        n_components
            How many axes to keep. With Q columns, `"kaiser"` keeps those with at least 1 / Q of the
            inertia, and `"mean"` those with an eigenvalue above 1 / Q.
        keep
            Names or selectors of columns that pass through untouched.
        recipe
            A fitted recipe whose MCA is drawn, in place of one fitted on this frame.

        Returns
        -------
        Altair chart
            A bar for each axis, with both cut-offs and the axes kept.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> chart = wine.densel.discretize_quantiles(keep="kind").densel.plot.scree()
        >>> chart.save("scree.svg")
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
        """The levels of categorical columns on two MCA axes.

        Parameters
        ----------
        columns
            Names or selectors of String, Categorical, Enum or Boolean columns; by default all
            those.
        target
            Adds the centre of each of its classes. It takes no part in the axes.
        axes
            The two axes, counted from 1.
        labels
            At most so many levels are named: those that shape the two axes most.
        n_components
            As for `mca`; by default just enough for `axes`.
        keep
            Names or selectors of columns that pass through untouched.
        recipe
            A fitted recipe whose MCA is drawn, in place of one fitted on this frame.

        Returns
        -------
        Altair chart
            A dot for each level, coloured by its column.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> chart = wine.densel.discretize_quantiles().densel.plot.factor_map(target="kind")
        >>> chart.save("factor_map.svg")
        """
        for axis in check_two("axes", axes):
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
