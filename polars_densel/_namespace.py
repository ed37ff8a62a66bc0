"""The `.densel` namespace: thin methods, with the documentation that users read."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias

import numpy as np
import polars as pl

from polars_densel._bins.step import Discretize
from polars_densel._clean.step import Clean
from polars_densel._columns.lookup import Columns, entries_of
from polars_densel._columns.options import check_count, check_number, check_seed
from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import Weights, attach_weights
from polars_densel._density.scores import Scores
from polars_densel._density.tables import (
    density_schema,
    density_table,
    marker_schema,
    marker_table,
    ratio_schema,
    ratio_table,
)
from polars_densel._density.task import Task
from polars_densel._describe.correlations import CORRELATION_SCHEMA, correlation_table
from polars_densel._describe.profile import PROFILE_SCHEMA, profile_table
from polars_densel._engine.frames import Frame, Schema, named
from polars_densel._engine.plans import apply_lazily, learn_and_apply, tabulate
from polars_densel._engine.source import LocalSource
from polars_densel._mca.burt import BURT_SCHEMA, burt_table
from polars_densel._mca.step import MCA
from polars_densel._metrics.ber import ber_of_series, ber_schema, ber_table
from polars_densel._metrics.confusion import Confusion, confusion_of
from polars_densel._model.arrays import to_arrays
from polars_densel._model.model import Model, Prediction, check_model
from polars_densel._model.procedure import Procedure
from polars_densel._model.split import Split
from polars_densel._recipe.recipe import Recipe, check_steps, fit_recipe
from polars_densel._recipe.step import Step
from polars_densel._select.ranking import ranking_schema
from polars_densel._select.request import Request
from polars_densel._select.stability import STABILITY_SCHEMA, stability_table
from polars_densel._select.step import Count, Density
from polars_densel._select.threshold import Threshold
from polars_densel.exceptions import OptionError

if TYPE_CHECKING:
    from polars_densel.plot import Plots

Estimator: TypeAlias = Any
"""`"forest"`, `"tree"`, or a scikit-learn classifier."""


class DenselNamespace(Generic[Frame]):
    """The methods under `frame.densel`.

    A method that returns a frame returns the kind that it was called on, and on a LazyFrame it
    reads no rows until the plan is used. The others read the data at once.
    """

    def __init__(self, frame: Frame) -> None:
        self._frame: Frame = frame

    # Steps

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

        A `target` is spared, and so is an NA-heavy column that clearly separates its classes. The
        options are those of `Clean`. `fit(Clean()).explain()` says what was done to each column.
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
    ) -> Frame:
        """Keep the columns that separate the classes, and those with a role, in the frame's order.

        The options are those of `Select`; `weights` may also be an expression or an array.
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
        """Turn numeric columns into ordered Enums of exact quantile bins, closed on the right.

        The options are those of `Discretize`. Pass a numeric target in `keep`.
        """
        return _run(self._frame, Discretize(columns, bins=bins, keep=keep, codes=codes), Roles())

    def mca(
        self,
        columns: Columns | None = None,
        *,
        n_components: int | Literal["kaiser", "mean"] = "kaiser",
        keep: Columns = (),
    ) -> Frame:
        """Replace categorical columns by their coordinates `mca_1`, `mca_2`, ...

        The options are those of `MCA`. Pass the target in `keep`, or it becomes part of the axes.
        """
        return _run(self._frame, MCA(columns, n_components=n_components, keep=keep), Roles())

    def fit(self, *steps: Step, target: str | None = None) -> Recipe:
        """Learn the steps, each from the output of the one before. Reads the data at once.

        No step alters the target or uses it as a feature.
        """
        return fit_recipe(LocalSource(self._frame), steps, Roles(target))

    def apply(self, recipe: Recipe) -> Frame:
        """Apply a recipe, learning nothing.

        Columns are matched by name and come out as they did in fitting; any others are left out.
        The target and the columns in `keep` may be absent.
        """
        if not isinstance(recipe, Recipe):
            raise OptionError(
                f"A {type(recipe).__name__} is not a recipe. Pass the result of fit()."
            )
        return apply_lazily(self._frame, recipe)

    # Tables

    def profile(self) -> Frame:
        """Each column's `kind`, its `missing` count and share, and its five-number summary.

        Numbers stored as text are read as `clean` reads them.
        """
        return tabulate(self._frame, profile_table, lambda _: PROFILE_SCHEMA)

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
    ) -> Frame:
        """Each class's distribution: `feature`, `class`, `x`, `density` and `mass`.

        Where `point_mass` is true, `density` is the class's exact share at `x`, or at `level` for
        a category or missing. A class's `mass` sums to 1.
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
        )
        return _scored(request.describing_all(), _detailed(density_table), density_schema)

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
    ) -> Frame:
        """The area between two classes' densities, from 0 (alike) to 2 (no overlap).

        One row for each `feature` and ordered pair of `class` and `other`, with the `ratio` and the
        level that `chance` alone can reach.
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
        )
        return _scored(request.describing_all(), _detailed(ratio_table), ratio_schema)

    def rank(
        self, target: str, *, k: Count = None, weights: Weights = None, **options: Any
    ) -> Frame:
        """Columns, best first: `feature`, `score`, the best pair, `selected` and the `reason`.

        The `score` is the best pair's `ratio` less what chance adds. `p_value` tests whether any
        classes differ, and `q_value` allows for the number of columns. With `k`, the chosen columns
        come first, with their `order`, their `gain` and the pair they help. Takes the options of
        `select`.
        """
        request = Request.of(self._frame, target, weights, k=k, **options)
        schema = partial(ranking_schema, joint=k is not None)
        return _scored(request, lambda task: request.step.rank(task).table, schema)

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
    ) -> Frame:
        """Each `class` against the rest, best `feature` first: `ratio`, `auc` and `q_value`.

        `auc` is the chance that a value of the class is above one of the rest, so above 0.5 means
        higher in the class. Text has none.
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
        )
        return _scored(request, _detailed(marker_table), marker_schema)

    def stability(
        self,
        target: str,
        *,
        resamples: int = 20,
        groups: str | None = None,
        seed: int = 0,
        weights: Weights = None,
        **options: Any,
    ) -> Frame:
        """How often each `feature` is selected (`frequency`), and how its score varies.

        Each resample is a random half of every class. With `groups` or `time`, each group or
        stretch of time is left out in turn instead. Takes the options of `select`.
        """
        check_count("resamples", resamples, 2)
        check_seed(seed)
        request = Request.of(self._frame, target, weights, groups=groups, **options)
        return _scored(
            request,
            lambda task: stability_table(task, request.step, resamples, seed),
            lambda _: STABILITY_SCHEMA,
        )

    def burt(self, columns: Columns | None = None) -> Frame:
        """The `count` of rows with each two levels: `column`, `level`, `other`, `other_level`."""
        compute = partial(burt_table, columns=None if columns is None else entries_of(columns))
        return tabulate(self._frame, compute, lambda _: BURT_SCHEMA)

    def correlations(self, columns: Columns | None = None) -> Frame:
        """Pearson's `correlation` of `column` and `other`, over `n` rows with both finite."""
        compute = partial(
            correlation_table, columns=None if columns is None else entries_of(columns)
        )
        return tabulate(self._frame, compute, lambda _: CORRELATION_SCHEMA)

    def ber(
        self,
        truth: str,
        predicted: str,
        *,
        by: Columns | None = None,
        weights: Weights = None,
        counts: str | None = None,
    ) -> Frame:
        """The balanced error rate: `ber`, `sigma`, a 95% interval `low` to `high`, and `n`.

        One row, or one for each group of `by`. A missing prediction is an error.
        """
        frame, name = attach_weights(self._frame, weights)
        roles = Roles(weights=name, counts=counts)
        keys = () if by is None else entries_of(by)
        return tabulate(
            frame,
            lambda source: ber_table(source, truth, predicted, keys, roles),
            partial(ber_schema, by=keys),
        )

    def confusion(self, truth: str, predicted: str) -> Confusion:
        """The confusion table and its statistics. Reads the data at once."""
        return confusion_of(LocalSource(self._frame), truth, predicted)

    # Models

    def split(
        self, target: str, *, test_size: float = 0.3, groups: str | None = None, seed: int = 0
    ) -> tuple[Frame, Frame]:
        """A training and a test part, each class shared alike, rows in their order.

        Which part a row goes to depends on the seed and on the rows' values, not on their order.
        With `groups`, every group falls wholly in one part.
        """
        check_number("test_size", test_size, 0.001, 0.999)
        check_seed(seed)
        return Split(Roles(target, groups=groups), test_size, seed).parts(self._frame)

    def to_arrays(self, target: str) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
        """`X` (Float64; NaN where missing, codes for an Enum) and `y`. Reads the data at once."""
        frame = self._frame
        return to_arrays(frame if isinstance(frame, pl.DataFrame) else frame.collect(), target)

    def train(
        self,
        target: str,
        *,
        steps: Sequence[Step] = (),
        estimator: Estimator = "forest",
        tune: bool = False,
        groups: str | None = None,
        seed: int = 0,
    ) -> Model:
        """Fit the steps and a classifier, and cross-validate the two. Reads the data at once.

        Parameters
        ----------
        estimator
            `"forest"` and `"tree"` aim at a low BER. Any scikit-learn classifier is cloned.
        tune
            Pick `max_features` by the lowest cross-validated BER; see `Model.tuning`.
        groups
            A column whose groups stay whole in cross-validation. It is never a feature.
        """
        from polars_densel._model.train import train

        procedure, template = _procedure(target, steps, estimator, groups, seed)
        return train(LocalSource(self._frame), procedure, template, tune=tune)

    def predict(
        self, model: Model, *, probabilities: bool = False, name: str = "predicted"
    ) -> Frame:
        """The frame plus the model's prediction, and on request a `probability_<class>` each."""
        return apply_lazily(self._frame, Prediction(model, name, probabilities))

    def cross_val_predict(
        self,
        target: str,
        *,
        steps: Sequence[Step] = (),
        estimator: Estimator = "forest",
        folds: int = 5,
        groups: str | None = None,
        seed: int = 0,
    ) -> Frame:
        """`fold`, the target and `predicted` for each row, with every step refitted in each fold.

        With `groups`, a group falls wholly in one fold, and that column is never a feature.
        """
        from polars_densel._model.validation import cross_val_schema, cross_val_table

        check_count("folds", folds, 2)
        procedure, template = _procedure(target, steps, estimator, groups, seed)
        return tabulate(
            self._frame,
            lambda rows: cross_val_table(rows, procedure, template, folds),
            partial(cross_val_schema, procedure),
        )

    def improve(self, model: Model, focus: Any = None) -> Model:
        """A new model with columns added for one class, by default the weakest.

        Call it on the training rows; it reads them at once. Columns are added only if, in
        cross-validation, they lower that class's error without raising the BER. See
        `Model.changes`.
        """
        from polars_densel._model.improve import improve

        check_model(model)
        return improve(LocalSource(self._frame), model, focus)

    # Seeing why

    @property
    def plot(self) -> Plots:
        """Altair charts, drawn from summaries. Needs the `plot` extra."""
        from polars_densel.plot import Plots

        return Plots(self._frame)

    def report(
        self,
        target: str,
        path: str | os.PathLike[str],
        *,
        model: Model | None = None,
        weights: Weights = None,
        **options: Any,
    ) -> Path:
        """Write one HTML page that opens offline. Reads the data at once; needs the `plot` extra.

        The frame is cleaned and ranked with the options of `select`. With a `model`, the page adds
        its confusion statistics.
        """
        from polars_densel._report import write_report

        return write_report(Request.of(self._frame, target, weights, **options), Path(path), model)


class DenselExprNamespace:
    """The methods under `expression.densel`."""

    def __init__(self, truth: pl.Expr) -> None:
        self._truth = truth

    def ber(self, predicted: str | pl.Expr) -> pl.Expr:
        """The balanced error rate of `predicted` against this truth, for `select` or `agg`."""
        pair = [self._truth, named(predicted) if isinstance(predicted, str) else predicted]
        return pl.map_groups(pair, ber_of_series, pl.Float64, returns_scalar=True)


def densel(frame: Frame) -> DenselNamespace[Frame]:
    """The same namespace as `frame.densel`, in a form that type checkers can follow."""
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        raise TypeError(f"Expected a Polars DataFrame or LazyFrame, not {type(frame).__name__}.")
    return DenselNamespace(frame)


def _run(frame: Frame, step: Step, roles: Roles) -> Frame:
    return learn_and_apply(frame, lambda source: fit_recipe(source, [step], roles))


def _scored(
    request: Request[Frame],
    compute: Callable[[Task], pl.DataFrame],
    schema_for_labels: Callable[[pl.DataType], Schema],
) -> Frame:
    return tabulate(
        request.frame,
        lambda source: compute(request.task(source)),
        lambda schema: schema_for_labels(request.label_type(schema)),
    )


def _procedure(
    target: str, steps: Sequence[Step], estimator: Estimator, groups: str | None, seed: int
) -> tuple[Procedure, Any]:
    from polars_densel._model.defaults import template_of

    check_seed(seed)
    return Procedure(Roles(target, groups=groups), check_steps(steps), seed), template_of(
        estimator, seed
    )


def _detailed(tabulated: Callable[[Scores], pl.DataFrame]) -> Callable[[Task], pl.DataFrame]:
    return lambda task: tabulated(Scores.of(task, details=True))
