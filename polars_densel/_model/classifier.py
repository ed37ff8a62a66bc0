"""A scikit-learn classifier that takes frames and answers in the target's own type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.kinds import is_text
from polars_densel._columns.levels import encode, factorize_classes
from polars_densel._engine.frames import column
from polars_densel._engine.hashing import row_hashes
from polars_densel._engine.threads import in_parallel
from polars_densel._model.defaults import OWN_ESTIMATORS
from polars_densel._model.encoder import Encoder

_CHUNK_ROWS = 2**16
_TREES = (RandomForestClassifier, ExtraTreesClassifier, DecisionTreeClassifier)


@dataclass(frozen=True)
class Classifier:
    estimator: Any
    encoder: Encoder
    labels: pl.Series
    """In the order of the estimator's `classes_`."""

    @classmethod
    def fit(
        cls, template: Any, rows: pl.DataFrame, names: Sequence[str], target: str
    ) -> Classifier:
        labels, codes = factorize_classes(column(rows, target))
        if not (labelled := codes < len(labels)).all():
            rows, codes = rows.filter(pl.Series(labelled)), codes[labelled]
        if isinstance(template, OWN_ESTIMATORS):  # they draw rows by position
            order = np.argsort(row_hashes(rows, [*sorted(names), target], rounded=True))
            rows, codes = rows[order], codes[order]
        encoder = Encoder.of(
            rows,
            names,
            takes_nan=get_tags(template).input_tags.allow_nan,
            for_trees="max_depth" in template.get_params(),
        )
        estimator = clone(template) if names and len(labels) > 1 else DummyClassifier()
        known = _as_sklearn_labels(labels)
        estimator.fit(encoder.matrix(rows), known[codes])
        return cls(estimator, encoder, labels.gather(np.argsort(known)))

    def predict(
        self, rows: pl.DataFrame, *, probabilities: bool
    ) -> tuple[pl.Series, Floats | None]:
        if not rows.height:
            return self.labels.clear(), np.empty((0, len(self.labels))) if probabilities else None
        matrix = self.encoder.matrix(rows)
        # A forest has threads of its own; a lone tree borrows ours.
        alone = isinstance(self.estimator, DecisionTreeClassifier)
        chunks = np.array_split(matrix, len(matrix) // _CHUNK_ROWS + 1 if alone else 1)
        answers = in_parallel(lambda chunk: self._answer(chunk, probabilities), chunks)
        codes, shares = zip(*answers, strict=True)
        return self.labels.gather(np.concatenate(codes)), np.vstack(
            shares
        ) if probabilities else None

    def _answer(self, matrix: Floats, probabilities: bool) -> tuple[Ints, Any]:
        if isinstance(self.estimator, _TREES):  # they predict their likeliest class, so ask once
            shares = self.estimator.predict_proba(matrix)
            return shares.argmax(1), shares if probabilities else None
        return self._codes(matrix), self.estimator.predict_proba(matrix) if probabilities else None

    def _codes(self, matrix: Floats) -> Ints:
        answers = np.ravel(self.estimator.predict(matrix))
        return encode(pl.Series(answers), pl.Series(_as_sklearn_labels(self.labels)))


def _as_sklearn_labels(labels: pl.Series) -> np.ndarray[Any, Any]:
    """Whole numbers and Booleans as they are, and the rest, which it would refuse, as text."""
    dtype = labels.dtype
    whole = (
        dtype.is_numeric()
        and (labels == labels.cast(pl.Int64, strict=False)).fill_null(False).all()
    )
    if whole or isinstance(dtype, pl.Boolean):
        return (labels.cast(pl.Int64) if whole else labels).to_numpy()
    texts = labels.cast(pl.String).to_list() if is_text(dtype) else [str(one) for one in labels]
    return np.array(texts)
