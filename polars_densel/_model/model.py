"""A trained model, and predicting with it."""

from __future__ import annotations  # so that signatures can name what is not imported

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.lookup import check_present
from polars_densel._columns.wording import listed
from polars_densel._engine.frames import Schema, from_columns
from polars_densel._metrics.confusion import Confusion
from polars_densel._model.expectations import Expectations
from polars_densel._model.procedure import Procedure
from polars_densel._recipe.outputs import Output, apply_outputs
from polars_densel._recipe.recipe import Recipe
from polars_densel.exceptions import ColumnError, OptionError, warn

if TYPE_CHECKING:  # this loads scikit-learn
    from polars_densel._model.classifier import Classifier


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A recipe and the estimator fitted on its output. Made by `train`; it pickles.

    Attributes
    ----------
    recipe
        The fitted steps.
    expected_ber
        The BER to expect on new rows, from cross-validation that refits every step.
    validation
        The confusion table of that cross-validation, with its `auc` in `overall`.
    scheme
        One sentence on how it was validated, and why.
    importances
        For each `feature`, the `importance`: how much the BER of held-out rows rises when it is
        shuffled; and the `sd` of that between folds.
    tuning
        With `tune=True`: the setting, `accuracy`, `kappa`, `ber` and `chosen`.
    changes
        After `improve`: each `class`, whether it was the `focus`, its out-of-sample
        `error_before` and `error_after`, and the columns `added`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> data = load_wine()
    >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
    >>> model = wine.densel.train("kind", steps=[dn.Select(k=3)], estimator="tree")
    >>> model.importances.columns
    ['feature', 'importance', 'sd']
    """

    recipe: Recipe
    expected_ber: float
    validation: Confusion
    scheme: str
    importances: pl.DataFrame
    _classifier: Classifier
    _expectations: Expectations
    _procedure: Procedure
    _template: Any
    _cutoffs: tuple[str, pl.DataFrame] | None
    """Of two classes: the rarer, and what each cut-off for it did in validation."""
    tuning: pl.DataFrame | None = None
    changes: pl.DataFrame | None = None

    @property
    def estimator(self) -> Any:
        """The fitted scikit-learn classifier. Calibration comes after it."""
        return self._classifier.estimator

    @property
    def target(self) -> str:
        return self._procedure.target

    @property
    def features(self) -> list[str]:
        """The columns of the recipe's output that the estimator uses."""
        return list(self._classifier.encoder.parts)

    @property
    def encoded_features(self) -> list[str]:
        """The names of the estimator's own inputs: a category has one for each level."""
        return self._classifier.encoder.names

    def encode(self, frame: pl.DataFrame | pl.LazyFrame) -> Floats:
        """The matrix that `estimator` takes for these rows, as tools such as SHAP need it.

        Parameters
        ----------
        frame
            Rows like those that the model was trained on.

        Returns
        -------
        ndarray
            With a column for each of `encoded_features`.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> model = wine.densel.train("kind", steps=[dn.Select(k=3)], estimator="tree")
        >>> model.encode(wine).shape
        (178, 3)
        """
        features = self.recipe.transform(frame.lazy(), self.features).collect()
        return self._classifier.encoder.matrix(features)

    def __repr__(self) -> str:
        auc = self.validation.overall["auc"].item()
        return (
            f"Model({type(self.estimator).__name__} for {self.target!r} on {len(self.features)} "
            f"features: {listed(self.features)}; expected BER {self.expected_ber:.4f}"
            f"{'' if auc is None else f', AUC {auc:.3f}'})"
        )


def probability_names(labels: pl.Series, name: str = "predicted") -> list[str]:
    prefix = "probability" if name == "predicted" else f"{name}_probability"
    return [f"{prefix}_{label}" for label in labels]


def check_probabilities(estimator: Any) -> None:
    if not isinstance(estimator, str) and not hasattr(estimator, "predict_proba"):
        kind = type(estimator).__name__
        raise OptionError(f"{kind} gives no probabilities. Leave out probabilities=True.")


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise OptionError(f"A {type(model).__name__} is not a model. Pass the result of train().")


@dataclass(frozen=True)
class Prediction:
    """Adds a model's answers to a frame, row by row."""

    model: Model
    name: str
    probabilities: bool
    _mentioned: set[str] = field(default_factory=set)
    """The columns that were warned of, as a lazy plan comes in many batches."""

    def __post_init__(self) -> None:
        check_model(self.model)
        if self.probabilities:
            check_probabilities(self.model.estimator)

    def transform[Frame: (pl.DataFrame, pl.LazyFrame)](self, frame: Frame) -> Frame:
        schema: Schema = frame.collect_schema()
        model = self.model
        labels = model._classifier.labels
        dtypes = {self.name: labels.dtype}
        if self.probabilities:
            dtypes |= dict.fromkeys(probability_names(labels, self.name), pl.Float64())
        if clashes := [name for name in dtypes if name in schema]:
            raise ColumnError(
                f"predict would overwrite {listed(clashes)}. Rename or drop that first, or give "
                "the prediction another name with name=."
            )
        inputs = model.recipe.inputs(model.features)
        check_present(schema, inputs)
        return apply_outputs(
            frame, [*schema, Output(inputs, dtypes, partial(self._answer, inputs))]
        )

    def _answer(self, names: Sequence[str], columns: Sequence[pl.Series]) -> list[pl.Series]:
        rows = from_columns(
            [values.alias(name) for name, values in zip(names, columns, strict=True)]
        )
        tidying, rest = self.model.recipe.after_tidying()
        rows = tidying.transform(rows, self.model._expectations.columns)
        features = rest.transform(rows, self.model.features)
        for name, sentence in self.model._expectations.surprises(rows):
            if name not in self._mentioned:
                self._mentioned.add(name)
                warn(sentence)
        classifier = self.model._classifier
        codes, shares = classifier.predict(features, scores=self.probabilities)
        return [
            classifier.labels.gather(codes),
            *([] if shares is None else map(pl.Series, shares.T)),
        ]
