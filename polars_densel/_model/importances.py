"""How much a model leans on each column: what shuffling it does to the BER of held-out rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.levels import encode
from polars_densel._engine.hashing import row_hashes
from polars_densel._engine.threads import pieces
from polars_densel._model.classifier import CHUNK_VALUES, Classifier
from polars_densel._model.validation import HeldOut

_PREDICTIONS = 100_000
"""For all columns and folds together, which takes less time than the folds' own fitting."""
_LEAST_CLASS_ROWS = 4


def importances(held_out: HeldOut, features: Sequence[str]) -> pl.DataFrame:
    """`feature`, `importance` and its `sd` between folds. Null if no fold used the column."""
    folds, rises = held_out.folds, defaultdict(list)
    for (classifier, recipe), (_, test) in zip(held_out.models, folds.pairs, strict=True):
        if not (names := [name for name in features if name in classifier.encoder.parts]):
            continue
        room = _PREDICTIONS // (len(folds.pairs) * len(names) * len(folds.classes))
        test = test[
            np.argsort(row_hashes(folds.rows[test], sorted(folds.rows.columns), rounded=True))
        ]
        members = [test[folds.codes[test] == code] for code in range(len(folds.classes))]
        judged = np.concatenate([own[: max(room, _LEAST_CLASS_ROWS)] for own in members])
        if not len(judged):
            continue
        donors = np.random.default_rng(0).permutation(np.resize(test, len(judged)))
        rows = recipe.transform(
            folds.rows[np.append(judged, donors)], list(classifier.encoder.parts)
        )
        codes, weights = folds.codes[judged], folds.weights[judged]
        weights = weights / np.bincount(codes, weights)[codes] / len(np.unique(codes))
        truth = encode(folds.classes.labels, classifier.labels)[codes]
        before, *after = _errors(classifier, classifier.encoder.matrix(rows), names, truth, weights)
        for name, error in zip(names, after, strict=True):
            rises[name].append(error - before)
    table = pl.DataFrame(
        {"feature": features, "rises": [rises[name] for name in features]},
        {"feature": pl.String, "rises": pl.List(pl.Float64)},
    )
    by_fold = pl.col("rises").list
    table = table.select("feature", importance=by_fold.mean(), sd=by_fold.std())
    return table.sort(-pl.col("importance"), "feature", nulls_last=True)


def _errors(
    classifier: Classifier, matrix: Floats, names: list[str], truth: Ints, weights: Floats
) -> Iterator[float]:
    """Of the first half of the rows: as they are, and with each column taken from the second."""
    own, donated = np.split(matrix, 2)
    spans = [slice(0, 0), *(classifier.encoder.spans[name] for name in names)]
    for some in pieces(spans, CHUNK_VALUES // own.size):
        copies = np.tile(own, (len(some), 1, 1))
        for copy, span in zip(copies, some, strict=True):
            copy[:, span] = donated[:, span]
        codes = classifier.answer(copies.reshape(-1, own.shape[1]), scores=False).codes
        yield from np.sum((codes.reshape(len(some), -1) != truth) * weights, axis=1).tolist()
