"""A scikit-learn classifier that takes frames and answers in the target's own type."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from polars_densel._arrays import Array, Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.levels import factorize_classes
from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import read_weights
from polars_densel._density.repeats import are_copied
from polars_densel._engine.frames import column, unused_name
from polars_densel._engine.hashing import row_hashes
from polars_densel._engine.source import LocalSource
from polars_densel._engine.threads import in_parallel
from polars_densel._model.calibration import Calibration
from polars_densel._model.categories import Outcome
from polars_densel._model.defaults import OWN_ESTIMATORS, BalancedForest, ExtraForest
from polars_densel._model.encoder import Encoder
from polars_densel._model.forest_votes import WORTHWHILE_ROWS, forest_probabilities
from polars_densel.exceptions import OptionError

CHUNK_VALUES = 2**22
"""Rows are encoded and predicted so many values at a time."""
_TREE_ROWS = 2**15
_CROSS_FITS = 5
_MOST_COPIES = 20_000


class Answers(NamedTuple):
    codes: Ints
    scores: Floats | None
    """By row and class: probabilities, or else whatever the estimator ranks by."""


@dataclass(frozen=True)
class Classifier:
    estimator: Any
    encoder: Encoder
    labels: pl.Series
    taught: Array
    """What the estimator calls each label."""
    calibration: Calibration | None
    """For our own estimators. It starts as one that trusts their scores."""

    @classmethod
    def fit(
        cls, template: Any, rows: pl.DataFrame, names: Sequence[str], roles: Roles
    ) -> Classifier:
        target = roles.target
        assert target is not None
        is_own = type(template) in OWN_ESTIMATORS
        if is_own:  # they draw rows by position, and size their leaves by rows
            rows, roles = _one_row_each(rows, roles)
            rows = rows[np.argsort(row_hashes(rows, [*sorted(names), target], rounded=True))]
        classes, codes = Classes.of(target, column(rows, target), read_weights(rows, roles))
        if not (labelled := codes < len(classes)).all():
            rows, codes = rows.filter(pl.Series(labelled)), codes[labelled]
        encoder, matrix = Encoder.fit(
            rows,
            names,
            Outcome(classes.labels, codes, cache(lambda: _cross_fit_parts(rows, names, roles))),
            takes_nan=get_tags(template).input_tags.allow_nan,
            for_trees="max_depth" in template.get_params(),
        )
        weights, calibration = _sample_weights(rows, roles), None
        if is_own:
            totals = np.bincount(codes, weights)
            calibration, weights = (
                Calibration(totals / totals.sum()),
                weights * (totals.mean() / totals)[codes],
            )
        estimator = clone(template) if names and len(classes) > 1 else DummyClassifier()
        taught = _as_taught(classes.labels, template)
        estimator.fit(matrix, taught[codes], **_weighting(estimator, weights))
        return cls(estimator, encoder, classes.labels, taught, calibration)

    def calibrated(self, scores: Floats, codes: Ints, weights: Floats) -> Classifier:
        """On held-out rows' uncalibrated scores."""
        assert self.calibration is not None
        return replace(
            self, calibration=Calibration.fit(self.calibration.shares, scores, codes, weights)
        )

    def predict(self, rows: pl.DataFrame, *, scores: bool, raw: bool = False) -> Answers:
        step = max(CHUNK_VALUES // max(len(self.encoder.names), len(self.labels)), 1)
        parts = [
            self.answer(self.encoder.matrix(rows.slice(start, step)), scores=scores, raw=raw)
            for start in range(0, rows.height, step)
        ] or [Answers(np.empty(0, np.intp), np.empty((0, len(self.labels))))]
        found = [part.scores for part in parts if part.scores is not None]
        codes = np.concatenate([part.codes for part in parts])
        return Answers(codes, np.vstack(found) if scores and found else None)

    def answer(self, matrix: Floats, *, scores: bool, raw: bool = False) -> Answers:
        """`raw` gives our own estimators' scores as they are before calibration."""
        if self.calibration is None:
            codes = self._codes(self.estimator.predict(matrix))
            return Answers(codes, self._scores(matrix) if scores else None)
        found = self._scores(matrix)
        assert found is not None
        probabilities = self.calibration.probabilities(found)
        return Answers(self.calibration.decisions(probabilities), found if raw else probabilities)

    def _scores(self, matrix: Floats) -> Floats | None:
        if isinstance(self.estimator, DecisionTreeClassifier):  # it has no threads of its own
            chunks = np.array_split(matrix, len(matrix) // _TREE_ROWS + 1)
            found = np.vstack(in_parallel(self.estimator.predict_proba, chunks))
        elif (
            type(self.estimator) in (BalancedForest, ExtraForest) and len(matrix) >= WORTHWHILE_ROWS
        ):
            found = forest_probabilities(self.estimator, matrix)
        elif hasattr(self.estimator, "predict_proba"):
            found = self.estimator.predict_proba(matrix)
        elif hasattr(self.estimator, "decision_function"):
            found = self.estimator.decision_function(matrix)
            found = np.transpose([-found, found]) if found.ndim == 1 else found
        else:
            return None
        return np.asarray(found, float)[:, np.argsort(self._codes(self.estimator.classes_))]

    def _codes(self, answers: Any) -> Ints:
        order = np.argsort(self.taught)
        return order[self.taught[order].searchsorted(np.ravel(answers).astype(self.taught.dtype))]


def _one_row_each(rows: pl.DataFrame, roles: Roles) -> tuple[pl.DataFrame, Roles]:
    """Rows repeated by their counts. If that would make too many, the copies weigh more."""
    weights, _, counts = read_weights(rows, roles)
    if counts is None or weights is None:
        return rows, roles
    repeats = np.ceil(counts * min(_MOST_COPIES / max(counts.sum(), 1), 1)).astype(np.intp)
    name = unused_name("weight", rows.columns)
    rows = rows.with_columns(pl.Series(name, weights / np.maximum(repeats, 1)))
    return rows[np.repeat(np.arange(len(repeats)), repeats)], replace(
        roles, weights=name, counts=None
    )


def _cross_fit_parts(rows: pl.DataFrame, names: Sequence[str], roles: Roles) -> Ints:
    if (
        roles.groups is not None
        and (codes := factorize_classes(column(rows, roles.groups))[1]).any()
    ):
        return codes % _CROSS_FITS
    # By their features alone, rows that have just the one category would leave with their level.
    hashes = row_hashes(rows, [*sorted(names), *roles.context], rounded=True)
    if are_copied(LocalSource(rows), sorted(names), Roles(roles.target, task="classes")):
        return (hashes % _CROSS_FITS).astype(np.intp)
    parts = np.empty(len(hashes), np.intp)
    parts[np.argsort(hashes)] = np.random.default_rng(0).permutation(len(hashes)) % _CROSS_FITS
    return parts


def _sample_weights(rows: pl.DataFrame, roles: Roles) -> Floats:
    """Weights are relative, so they are scaled to the number of rows that there are."""
    weights, _, counts = read_weights(rows, roles)
    if weights is None:
        return np.ones(rows.height)
    scaled: Floats = weights * ((rows.height if counts is None else counts.sum()) / weights.sum())
    return scaled


def _weighting(estimator: Any, weights: Floats) -> dict[str, Floats]:
    """The argument of `fit` that takes the weights, unless they are all 1."""
    if np.allclose(weights, 1):
        return {}
    prefix, last = "", estimator
    while isinstance(last, Pipeline):
        prefix, last = f"{prefix}{last.steps[-1][0]}__", last.steps[-1][1]
    if not has_fit_parameter(last, "sample_weight") and not hasattr(last, "estimator"):
        raise OptionError(
            f"{type(last).__name__} cannot learn from weighted rows. Use another estimator, or "
            "leave out weights= and counts=."
        )
    return {f"{prefix}sample_weight": weights}


def _as_taught(labels: pl.Series, template: Any) -> Array:
    """The labels themselves where the estimator can take them, or names them; else 0, 1, 2, ..."""
    whole = labels.cast(pl.Int64, strict=False) if labels.dtype.is_numeric() else None
    if whole is not None and (labels == whole).all(ignore_nulls=False):
        plain = whole.to_numpy()
    else:
        plain = np.array([label if isinstance(label, bool) else str(label) for label in labels])
    options = template.get_params()
    if any("class_weight" in name and isinstance(own, dict) for name, own in options.items()):
        return plain
    inner = (own for own in (template, *options.values()) if hasattr(own, "fit"))
    is_foreign = any(
        not type(own).__module__.startswith(("sklearn.", "polars_densel.")) for own in inner
    )
    # scikit-learn's class weights fail for text that spells a whole number.
    spells_numbers = plain.dtype.kind == "U" and any(
        label.lstrip("+-").isdigit() for label in plain
    )
    return np.arange(len(labels)) if is_foreign or spells_numbers else plain
