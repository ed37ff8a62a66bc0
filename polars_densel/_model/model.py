"""A trained model, and predicting with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_densel._columns.lookup import check_present
from polars_densel._columns.wording import listed
from polars_densel._engine.frames import Frame, Schema, from_columns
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
        The confusion table of that cross-validation.
    tuning
        With `tune=True`: `max_features`, `accuracy`, `kappa`, `ber` and `chosen`.
    changes
        After `improve`: each `class`, whether it was the `focus`, its out-of-sample
        `error_before` and `error_after`, and the columns `added`.
    """

    recipe: Recipe
    expected_ber: float
    validation: Confusion
    _classifier: Classifier
    _expectations: Expectations
    _procedure: Procedure
    _template: Any
    tuning: pl.DataFrame | None = None
    changes: pl.DataFrame | None = None

    @property
    def estimator(self) -> Any:
        """The fitted scikit-learn classifier."""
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

    def __repr__(self) -> str:
        return (
            f"Model({type(self.estimator).__name__} for {self.target!r} on {len(self.features)} "
            f"features: {listed(self.features)}; expected BER {self.expected_ber:.4f})"
        )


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
        if self.probabilities and not hasattr(self.model.estimator, "predict_proba"):
            kind = type(self.model.estimator).__name__
            raise OptionError(f"{kind} gives no probabilities. Leave out probabilities=True.")

    def transform(self, frame: Frame) -> Frame:
        schema: Schema = frame.collect_schema()
        model = self.model
        labels = model._classifier.labels
        dtypes = {self.name: labels.dtype}
        if self.probabilities:
            prefix = "probability" if self.name == "predicted" else f"{self.name}_probability"
            dtypes |= {f"{prefix}_{label}": pl.Float64() for label in labels}
        if clashes := [name for name in dtypes if name in schema]:
            raise ColumnError(
                f"predict would overwrite {listed(clashes)}. Rename or drop that first, or give "
                "the prediction another name with name=."
            )
        inputs = sorted(model.recipe.needs(model.features)[0] or ())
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
        predicted, shares = self.model._classifier.predict(
            features, probabilities=self.probabilities
        )
        return [predicted, *([] if shares is None else map(pl.Series, shares.T.astype(float)))]
