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
from polars_densel._columns.roles import Roles, TargetKind
from polars_densel._columns.weights import Weights, attach_weights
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
from polars_densel._metrics.scored import CUTOFF_SCHEMA, auc_schema, auc_table, cutoff_table
from polars_densel._model.arrays import to_arrays
from polars_densel._model.model import Model, Prediction, check_model, check_probabilities
from polars_densel._model.procedure import Procedure
from polars_densel._model.split import Split
from polars_densel._questions.audit import AUDIT_SCHEMA, audit_table
from polars_densel._questions.drift import DRIFT_SCHEMA, check_old, drift_of
from polars_densel._questions.rates import BINS, MAX_BINS, rate_schema, rate_table
from polars_densel._recipe.recipe import Recipe, fit_recipe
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
"""`"auto"`, `"boosting"`, `"forest"`, `"tree"`, or a scikit-learn classifier."""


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
        task: TargetKind = None,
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
        """Learn the steps, each from the output of the one before. Reads the data at once.

        No step alters the target or uses it as a feature. Every step inherits the other roles.
        """
        roles = Roles(target, weights, counts, groups, time, entries_of(given), task=task)
        return fit_recipe(LocalSource(self._frame), steps, roles)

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
        task: TargetKind = None,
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
            task=task,
        )
        return _scored(request.describing_all(), density_table, density_schema)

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
            task=task,
        )
        return _scored(request.describing_all(), ratio_table, ratio_schema)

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
        task: TargetKind = None,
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
            task=task,
        )
        return _scored(request, marker_table, marker_schema)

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
        """The `rate` of each `class` in each `bin` or level of each `feature`.

        `n` is the rows in the bin, `low` to `high` a 95% interval, and `lift` the rate over the
        class's average. Numbers get up to `bins` bins of about equally many rows.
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
        return _scored(request.describing_all(), partial(rate_table, bins=bins), rate_schema)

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
        """Each `column` that probably leaks the target, with its `problem` and a `detail`.

        It finds a column that is filled or varies for one class only, one that nearly defines the
        target, and a clock or ID along which the classes come in stretches. Text is read as
        `clean` reads it, and nothing is dropped first.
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
        return _scored(request.describing_all(), audit_table, lambda _: AUDIT_SCHEMA)

    def drift(
        self,
        old: pl.DataFrame | pl.LazyFrame,
        *,
        columns: Columns | None = None,
        weights: str | None = None,
        counts: str | None = None,
        groups: str | None = None,
    ) -> Frame:
        """What has moved since the `old` table, most first.

        For each `column`: `ratio`, `score` and `q_value` as in `rank`, `missing_before`,
        `missing_after` and `new_levels`. A column that one table lacks is missing in all its rows.
        """
        check_old(old)
        roles, old = Roles(weights=weights, counts=counts, groups=groups), old.clone()
        return tabulate(
            self._frame,
            lambda new: drift_of(new, old, columns, roles).table,
            lambda _: DRIFT_SCHEMA,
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
        groups: str | None = None,
    ) -> Frame:
        """The balanced error rate: `ber`, `sigma`, a 95% interval `low` to `high`, and `n`.

        One row, or one for each value of `by`. A missing prediction is an error. With `groups`,
        the interval counts groups, not rows.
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
        """The confusion table and its statistics. Reads the data at once.

        With `groups`, the intervals and p-values count groups, not rows.
        """
        frame, name = attach_weights(self._frame, weights)
        roles = Roles(weights=name, counts=counts, groups=groups)
        return confusion_of(LocalSource(frame), truth, predicted, roles)

    def auc(
        self, truth: str, score: str, *, positive: Any = None, by: Columns | None = None
    ) -> Frame:
        """The chance that a `positive` row scores above another: `auc`, from `low` to `high`.

        By default that class is the one in the score's name, as in `probability_bad`, or else the
        later of two. One row, or one for each value of `by`.
        """
        keys = () if by is None else entries_of(by)
        return tabulate(
            self._frame,
            lambda source: auc_table(source, truth, score, positive, keys),
            partial(auc_schema, by=keys),
        )

    def cutoffs(self, truth: str, score: str, *, positive: Any = None) -> Frame:
        """What flagging the rows that score at least each `cutoff` would do, highest first.

        Gives the share `flagged`, `recall`, `precision`, `lift` and `ber`, for up to 1,000
        cut-offs, which include the best. `positive` is as for `auc`.
        """
        compute = partial(cutoff_table, truth=truth, score=score, positive=positive)
        return tabulate(self._frame, compute, lambda _: CUTOFF_SCHEMA)

    # Models

    def split(
        self,
        target: str,
        *,
        test_size: float = 0.3,
        groups: str | None = None,
        time: str | None = None,
        task: TargetKind = None,
        seed: int = 0,
    ) -> tuple[Frame, Frame]:
        """A training and a test part, each class shared alike, rows in their order.

        Which part a row goes to depends on the seed and on the rows' values, not on their order.
        With `groups`, every group falls wholly in one part. With `time`, the latest rows are for
        testing, or the groups that start latest. A numeric target is shared by its tenths.
        """
        check_number("test_size", test_size, 0.001, 0.999)
        check_seed(seed)
        roles = Roles(target, groups=groups, time=time, task=task)
        return Split(roles, test_size, seed).parts(self._frame)

    def to_arrays(self, target: str) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
        """`X` (Float64; NaN where missing, codes for an Enum) and `y`. Reads the data at once."""
        frame = self._frame
        return to_arrays(frame if isinstance(frame, pl.DataFrame) else frame.collect(), target)

    def train(
        self,
        target: str,
        *,
        steps: Sequence[Step] = (),
        estimator: Estimator = "auto",
        tune: bool = False,
        folds: Any = None,
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        given: Columns = (),
        task: TargetKind = None,
        seed: int = 0,
    ) -> Model:
        """Fit the steps and a classifier, and cross-validate the two. Reads the data at once.

        Parameters
        ----------
        estimator
            `"boosting"`, `"forest"` and `"tree"` give calibrated probabilities, and predict for a
            low BER. `"auto"` takes the best of boosting and the forest, with its best cuts or
            random ones; above 20,000 rows it takes boosting.
            Any scikit-learn classifier is cloned, and its answers are left as they are.
        tune
            Pick a forest's `max_features`, or the size of boosted trees; see `Model.tuning`.
        folds
            A count, or a scikit-learn splitter. `Model.scheme` says how the rows were held out.
        weights, counts, groups, time, given
            As for `Select`, and the steps inherit them. Groups stay whole in validation, and with
            `time` it tests on later rows. Only `given` columns are features.
        task
            `"classes"` for over 20 codes that would pass for a number, which is refused.
        """
        from polars_densel._model.defaults import check_estimator
        from polars_densel._model.train import train

        call = Roles(target, None, counts, groups, time, entries_of(given), task=task)
        frame, procedure = Procedure.of(self._frame, call, steps, seed, folds, weights)
        return train(LocalSource(frame), procedure, check_estimator(estimator), tune=tune)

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
        estimator: Estimator = "auto",
        folds: Any = 5,
        probabilities: bool = False,
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        given: Columns = (),
        task: TargetKind = None,
        seed: int = 0,
    ) -> Frame:
        """`fold`, the target and `predicted` for each row, with every step refitted in each fold.

        The options are those of `train` and `predict`. A row that no fold tests, such as an early
        one with `time`, gets nulls.
        """
        from polars_densel._model.defaults import check_estimator
        from polars_densel._model.out_of_fold import out_of_fold_schema, out_of_fold_table

        call = Roles(target, None, counts, groups, time, entries_of(given), task=task)
        frame, procedure = Procedure.of(self._frame, call, steps, seed, folds, weights)
        estimator = check_estimator(estimator)
        if probabilities:
            check_probabilities(estimator)
        return tabulate(
            frame,
            lambda rows: out_of_fold_table(rows, procedure, estimator, probabilities=probabilities),
            lambda _: out_of_fold_schema(
                procedure, LocalSource(frame), probabilities=probabilities
            ),
        )

    def improve(self, model: Model, focus: Any = None) -> Model:
        """A new model with columns added for one class, by default the weakest.

        Call it on the training rows; it reads them at once. Columns are added only if, in
        cross-validation, they lower that class's error without raising the BER. See
        `Model.changes`.
        """
        from polars_densel._model.improve import improve

        check_model(model)
        frame, _ = attach_weights(self._frame, model._procedure.weights)
        return improve(LocalSource(frame), model, focus)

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

        It says which columns matter and which way, and what looks like a leak. The frame is cleaned
        and ranked with the options of `select`. With a `model`, it explains that model's columns,
        and says how good it is.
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
