"""The verbs that split, train and predict."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_densel._columns.lookup import Columns, entries_of
from polars_densel._columns.options import check_number, check_seed
from polars_densel._columns.roles import Roles, TargetKind
from polars_densel._columns.weights import Weights, attach_weights
from polars_densel._engine.plans import apply_lazily, tabulate
from polars_densel._engine.source import LocalSource
from polars_densel._model.arrays import to_arrays
from polars_densel._model.model import Model, Prediction, check_model, check_probabilities
from polars_densel._model.procedure import Procedure
from polars_densel._model.split import Split
from polars_densel._namespace.base import Methods
from polars_densel._recipe.step import Step

type Estimator = Any
"""`"auto"`, `"boosting"`, `"forest"`, `"tree"`, or a scikit-learn classifier."""


class ModelMethods[Frame: (pl.DataFrame, pl.LazyFrame)](Methods[Frame]):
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
        """A training and a test part, which share each class, or each tenth of a number, alike.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number.
        test_size
            The share of the rows that is for testing.
        groups
            The name of a column of subjects, each of which falls wholly in one part.
        time
            The name of a column that orders the rows. The latest rows are for testing, or the
            groups that start latest.
        task
            `"classes"` or `"number"`. By default a target is a number if it has fractions, or over
            20 whole values that are not codes from 0 or 1.
        seed
            The same seed gives the same result, in any order of the rows.

        Returns
        -------
        tuple of two frames
            The training part and the test part, with the rows in their order.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> train, test = wine.densel.split("kind", test_size=0.25)
        >>> train.height, test.height
        (134, 44)
        """
        check_number("test_size", test_size, 0.001, 0.999)
        check_seed(seed)
        roles = Roles(target, groups=groups, time=time, task=task)
        return Split(roles, test_size, seed).parts(self._frame)

    def to_arrays(self, target: str) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
        """The frame as scikit-learn takes it. Reads the data at once.

        Parameters
        ----------
        target
            The name of the column that becomes `y`.

        Returns
        -------
        tuple of two arrays
            `X` as Float64, with NaN where missing and an Enum's codes; and `y`. Other text is
            refused, as its codes would differ between frames.

        Examples
        --------
        >>> X, y = pl.DataFrame({"age": [30, None], "left": ["no", "yes"]}).densel.to_arrays("left")
        >>> X.tolist(), y.tolist()
        ([[30.0], [nan]], ['no', 'yes'])
        """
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

        It warns if the model uses a column that looks like a leak.

        Parameters
        ----------
        target
            The name of the column of classes.
        steps
            Steps such as `dn.Clean()` and `dn.Select(k=10)`, each learned from the output of the
            one before.
        estimator
            `"boosting"`, `"forest"` and `"tree"` give calibrated probabilities, and predict for a
            low balanced error. `"auto"` takes the best of boosting and the forest, or boosting
            above 20,000 rows. Any scikit-learn classifier is cloned, and its answers are left as
            they are.
        tune
            Whether to pick a forest's `max_features`, or the size of boosted trees.
        folds
            A count, or a scikit-learn splitter. With a count, groups stay whole, `time` tests later
            rows, and rows that come in runs are held out in stretches.
        weights
            Relative row weights: the name of a column, an expression or an array.
        counts
            The name of a column that says how many identical rows each row stands for.
        groups
            The name of a column that tells the rows of one subject. They are held out together.
        time
            The name of a column that orders the rows. Models are tested on later rows.
        given
            Names or selectors of columns that are features whatever a selection finds.
        task
            `"classes"` for over 20 codes that would pass for a number, which is refused.
        seed
            The same seed gives the same result, in any order of the rows.

        Returns
        -------
        Model
            For `predict`, with the error to expect and how that was found.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> model = wine.densel.train("kind", steps=[dn.Select(k=3)], estimator="tree")
        >>> model.features
        ['alcohol', 'flavanoids', 'color_intensity']
        >>> model.expected_ber < 0.15
        True
        """
        from polars_densel._model.defaults import check_estimator
        from polars_densel._model.train import train

        call = Roles(target, None, counts, groups, time, entries_of(given), task=task)
        frame, procedure = Procedure.of(self._frame, call, steps, seed, folds, weights)
        return train(LocalSource(frame), procedure, check_estimator(estimator), tune=tune)

    def predict(
        self, model: Model, *, probabilities: bool = False, name: str = "predicted"
    ) -> Frame:
        """Add a model's answers to the frame.

        Parameters
        ----------
        model
            The result of `train`.
        probabilities
            Whether to add a `probability_<class>` column for each class.
        name
            The name of the prediction. Any other than the default also goes in front of the
            probabilities' names.

        Returns
        -------
        DataFrame or LazyFrame
            The frame, with the prediction and any probabilities after its own columns.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> model = wine.densel.train("kind", steps=[dn.Select(k=3)], estimator="tree")
        >>> wine.densel.predict(model, probabilities=True).columns[-4:]
        ['predicted', 'probability_0', 'probability_1', 'probability_2']
        """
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
        """Predict each row by a model that has not seen it, with every step refitted in each fold.

        Parameters
        ----------
        target
            The name of the column of classes.
        steps
            Steps such as `dn.Clean()` and `dn.Select(k=10)`, each learned from the output of the
            one before.
        estimator
            `"boosting"`, `"forest"` and `"tree"` give calibrated probabilities, and predict for a
            low balanced error. `"auto"` takes the best of boosting and the forest, or boosting
            above 20,000 rows. Any scikit-learn classifier is cloned, and its answers are left as
            they are.
        folds
            A count, or a scikit-learn splitter. With a count, groups stay whole, `time` tests later
            rows, and rows that come in runs are held out in stretches.
        probabilities
            Whether to add a `probability_<class>` column for each class.
        weights
            Relative row weights: the name of a column, an expression or an array.
        counts
            The name of a column that says how many identical rows each row stands for.
        groups
            The name of a column that tells the rows of one subject. They are held out together.
        time
            The name of a column that orders the rows. Models are tested on later rows.
        given
            Names or selectors of columns that are features whatever a selection finds.
        task
            `"classes"` for over 20 codes that would pass for a number, which is refused.
        seed
            The same seed gives the same result, in any order of the rows.

        Returns
        -------
        DataFrame or LazyFrame
            `fold`, the target, `predicted` and any probabilities, in the frame's order. A row that
            no fold tests, such as an early one with `time`, gets nulls.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> held_out = wine.densel.cross_val_predict("kind", estimator="tree")
        >>> held_out.columns, held_out.height
        (['fold', 'kind', 'predicted'], 178)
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
        """Add columns for a class that a model gets wrong. Call it on the training rows.

        It reads them at once. Columns are added only if, in cross-validation, they lower that
        class's error without raising the balanced error.

        Parameters
        ----------
        model
            The result of `train`.
        focus
            The class to help; by default the one with the most errors.

        Returns
        -------
        Model
            A new model, whose `changes` say what was added and to what effect.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> model = wine.densel.train("kind", steps=[dn.Select(k=1)], estimator="tree")
        >>> wine.densel.improve(model).expected_ber < model.expected_ber
        True
        """
        from polars_densel._model.improve import improve

        check_model(model)
        frame, _ = attach_weights(self._frame, model._procedure.weights)
        return improve(LocalSource(frame), model, focus)
