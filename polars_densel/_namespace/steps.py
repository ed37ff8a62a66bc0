"""The verbs that learn something and change the frame."""

from typing import Any, Literal

import polars as pl

from polars_densel._bins.step import Discretize
from polars_densel._clean.step import Clean
from polars_densel._columns.lookup import Columns, entries_of
from polars_densel._columns.roles import Roles, TargetKind
from polars_densel._columns.weights import Weights
from polars_densel._engine.plans import apply_lazily, learn_and_apply
from polars_densel._engine.source import LocalSource
from polars_densel._mca.step import MCA
from polars_densel._namespace.base import Methods
from polars_densel._recipe.recipe import Recipe, fit_recipe
from polars_densel._recipe.step import Step
from polars_densel._select.request import Request
from polars_densel._select.step import Count, Density
from polars_densel._select.threshold import Threshold
from polars_densel.exceptions import OptionError


class StepMethods[Frame: (pl.DataFrame, pl.LazyFrame)](Methods[Frame]):
    def clean(
        self,
        target: str | None = None,
        *,
        max_missing: float = 0.5,
        keep: Columns = (),
        day_first: bool | None = None,
        decimal_comma: bool | None = None,
    ) -> Frame:
        """Read numbers and dates stored as text, tidy labels, and drop what can tell nothing.

        Constants, row counters and NA-heavy columns go. No row does. `fit(dn.Clean()).explain()`
        says what was done to each column.

        Parameters
        ----------
        target
            A column to spare. An NA-heavy column that clearly separates its classes then stays.
        max_missing
            A column is NA-heavy when a larger share of it than this is missing.
        keep
            Names or selectors of columns that pass through untouched.
        day_first
            Whether `03/04/2024` is the third of April, where a column's values do not show it.
        decimal_comma
            Whether `1,234` is a little over 1, where a column's values do not show it.

        Returns
        -------
        DataFrame or LazyFrame
            The cleaned columns, in their order.

        Examples
        --------
        >>> export = pl.DataFrame({"fee": ["$1,200.50", "$80", "N/A"], "country": "NZ"})
        >>> export.densel.clean()
        shape: (3, 1)
        ┌────────┐
        │ fee    │
        │ ---    │
        │ f64    │
        ╞════════╡
        │ 1200.5 │
        │ 80.0   │
        │ null   │
        └────────┘
        """
        step = Clean(
            max_missing=max_missing, keep=keep, day_first=day_first, decimal_comma=decimal_comma
        )
        return _run(self._frame, step, Roles(target))

    def select(
        self,
        target: str,
        *,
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
    ) -> Frame:
        """Keep the columns that separate the classes, or a number's low and high values.

        A column's score is the area between two classes' density curves, less what chance adds. To
        select for a model, pass `dn.Select` in `train(steps=)`: selecting first flatters its
        validation.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number.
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
        DataFrame or LazyFrame
            The selected columns and those with a role, in the frame's order. `rank` tells why.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> wine.densel.select("kind", k=3).columns
        ['alcohol', 'flavanoids', 'color_intensity', 'kind']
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
        return _run(request.frame, request.step, request.call)

    def discretize_quantiles(
        self,
        columns: Columns | None = None,
        *,
        bins: int = 4,
        keep: Columns = (),
        codes: bool = False,
    ) -> Frame:
        """Turn numbers into bins of equally many rows, closed on the right.

        Parameters
        ----------
        columns
            Names or selectors of the columns; by default the numeric ones.
        bins
            How many bins to aim for. Tied edges merge.
        keep
            Names or selectors of columns that pass through untouched. Name a numeric target here.
        codes
            Whether to give bin numbers from 0 in place of Enums.

        Returns
        -------
        DataFrame or LazyFrame
            The frame, with each binned column an ordered Enum.

        Examples
        --------
        >>> frame = pl.DataFrame({"age": [18, 25, 40, 71]})
        >>> frame.densel.discretize_quantiles(bins=2)["age"].to_list()
        ['(-inf, 32.5]', '(-inf, 32.5]', '(32.5, inf)', '(32.5, inf)']
        """
        return _run(self._frame, Discretize(columns, bins=bins, keep=keep, codes=codes), Roles())

    def mca(
        self,
        columns: Columns | None = None,
        *,
        n_components: int | Literal["kaiser", "mean"] = "kaiser",
        keep: Columns = (),
    ) -> Frame:
        """Replace categorical columns by their main axes, by multiple correspondence analysis.

        Parameters
        ----------
        columns
            Names or selectors of String, Categorical, Enum or Boolean columns; by default all
            those.
        n_components
            How many axes to keep. With Q columns, `"kaiser"` keeps those with at least 1 / Q of the
            inertia, and `"mean"` those with an eigenvalue above 1 / Q.
        keep
            Names or selectors of columns that pass through untouched. Name the target here, or it
            becomes part of the axes.

        Returns
        -------
        DataFrame or LazyFrame
            The other columns, and the coordinates `mca_1`, `mca_2`, ...

        Examples
        --------
        >>> pets = pl.DataFrame({"kind": ["cat", "cat", "dog"], "noise": ["purr", "purr", "bark"]})
        >>> pets.densel.mca(n_components=1).with_columns(pl.col(float).round(2))
        shape: (3, 1)
        ┌───────┐
        │ mca_1 │
        │ ---   │
        │ f64   │
        ╞═══════╡
        │ -0.71 │
        │ -0.71 │
        │ 1.41  │
        └───────┘
        """
        return _run(self._frame, MCA(columns, n_components=n_components, keep=keep), Roles())

    def fit(
        self,
        *steps: Step,
        target: str | None = None,
        weights: str | None = None,
        counts: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        given: Columns = (),
        task: TargetKind = None,
    ) -> Recipe:
        """Learn steps, to apply them to other rows. Reads the data at once.

        Every step inherits the roles, and none alters the target or uses it as a feature.

        Parameters
        ----------
        *steps
            Steps such as `dn.Clean()` and `dn.Select(k=10)`, each learned from the output of the
            one before.
        target
            The name of the column of classes, or of a number.
        weights
            The name of a column of relative row weights.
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
        Recipe
            What was learned. It can be applied, explained and saved.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> recipe = wine.densel.fit(dn.Clean(), dn.Select(k=2), target="kind")
        >>> recipe.steps[-1].selected
        ['flavanoids', 'alcohol']
        """
        roles = Roles(target, weights, counts, groups, time, entries_of(given), task=task)
        return fit_recipe(LocalSource(self._frame), steps, roles)

    def apply(self, recipe: Recipe) -> Frame:
        """Apply a recipe, learning nothing.

        Columns are matched by name, and values whatever their type. The target and the columns in
        `keep` may be absent.

        Parameters
        ----------
        recipe
            The result of `fit` or `dn.Recipe.load`.

        Returns
        -------
        DataFrame or LazyFrame
            The columns as they came out in fitting; any others are left out.

        Examples
        --------
        >>> frame = pl.DataFrame({"age": [18, 25, 40, 71]})
        >>> recipe = frame.densel.fit(dn.Discretize(bins=2))
        >>> pl.DataFrame({"age": [99]}).densel.apply(recipe).item()
        '(32.5, inf)'
        """
        if not isinstance(recipe, Recipe):
            raise OptionError(
                f"A {type(recipe).__name__} is not a recipe. Pass the result of fit()."
            )
        return apply_lazily(self._frame, recipe)


def _run[Frame: (pl.DataFrame, pl.LazyFrame)](frame: Frame, step: Step, roles: Roles) -> Frame:
    return learn_and_apply(frame, lambda source: fit_recipe(source, [step], roles))
