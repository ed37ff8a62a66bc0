"""Predictions for rows that took no part in learning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.levels import encode
from polars_densel._columns.roles import Roles
from polars_densel._engine.progress import progress
from polars_densel._engine.source import LocalSource
from polars_densel._metrics.confusion import Confusion, confusion_of
from polars_densel._metrics.ranking import Tally
from polars_densel._model.calibration import Calibration
from polars_densel._model.classifier import Classifier
from polars_densel._model.defaults import BalancedForest
from polars_densel._model.folds import Folds
from polars_densel._model.leaks import mention_counters
from polars_densel._model.procedure import Learned, Procedure
from polars_densel._recipe.recipe import Recipe, Whole
from polars_densel.exceptions import silenced


class FoldModel(NamedTuple):
    classifier: Classifier
    recipe: Recipe


@dataclass(frozen=True)
class HeldOut:
    """One estimator's answers. Arrays follow the folds' `tested` rows, and their classes."""

    folds: Folds
    predicted: Ints
    scores: Floats | None
    raw_scores: Floats | None = None
    """Of our own estimators, before calibration; NaN for a class that the fold lacked."""
    models: Sequence[FoldModel] = ()

    @property
    def truth(self) -> Ints:
        return self.folds.codes[self.folds.tested]

    @property
    def weights(self) -> Floats:
        return self.folds.weights[self.folds.tested]

    @property
    def labelled(self) -> Bools:
        found: Bools = self.truth < len(self.folds.classes)
        return found

    def error(self, among: Bools) -> float:
        """The BER of these rows."""
        truth, weights = self.truth, self.weights * (among & self.labelled)
        totals, wrong = (
            np.bincount(truth, weights),
            np.bincount(truth, weights * (truth != self.predicted)),
        )
        return float(np.mean(wrong[totals > 0] / totals[totals > 0])) if totals.any() else 0.0

    def confusion(self, roles: Roles) -> Confusion:
        """With the `auc`: of each class against the rest, on average."""
        folds, labels = self.folds, self.folds.classes.labels.extend_constant(None, 1)
        columns = {"truth": labels.gather(self.truth), "predicted": labels.gather(self.predicted)}
        for role, name in (("weights", roles.weights), ("counts", roles.counts)):
            if name is not None:
                columns[role] = folds.rows.get_column(name).gather(folds.tested)
        if folds.clusters is not None:
            columns["groups"] = pl.Series(folds.clusters[folds.tested])
        weights, counts, groups = (
            n if n in columns else None for n in ("weights", "counts", "groups")
        )
        given = Roles(weights=weights, counts=counts, groups=groups)
        with silenced():
            found = confusion_of(LocalSource(pl.DataFrame(columns)), "truth", "predicted", given)
        return replace(
            found, overall=found.overall.with_columns(auc=pl.lit(self._auc(), pl.Float64))
        )

    def cutoffs(self) -> tuple[str, pl.DataFrame] | None:
        classes, truth = self.folds.classes, self.truth[self.labelled]
        if self.scores is None or len(classes) != 2 or len(np.unique(truth)) < 2:
            return None
        code, weights = classes.notable, self.weights[self.labelled]
        tally = Tally.of(self.scores[self.labelled, code], truth == code, weights)
        return classes.names[code], pl.DataFrame(tally.cutoffs())

    def _auc(self) -> float | None:
        truth, weights = self.truth[self.labelled], self.weights[self.labelled]
        if self.scores is None or len(present := np.unique(truth)) < 2:
            return None
        scores = self.scores[self.labelled]
        return float(
            np.mean([Tally.of(scores[:, at], truth == at, weights).auc()[0] for at in present])
        )


def predict_held_out(folds: Folds, procedure: Procedure, templates: Sequence[Any]) -> list[HeldOut]:
    """Each estimator's answers, with every step refitted in each fold."""
    models: list[list[FoldModel]] = [[] for _ in templates]
    answers: list[list[tuple[Ints, Floats | None]]] = [[] for _ in templates]
    used: set[str] = set()
    for train, test in progress(folds.pairs, "Cross-validating", unit=" folds"):
        with silenced():
            recipe, names, training = _learn_in_fold(procedure, folds, train)
        used.update(names)
        testing = recipe.transform(folds.rows[test], [*names, procedure.target])
        for template, own_models, own_answers in zip(templates, models, answers, strict=True):
            fitted = Classifier.fit(template, training, names, procedure.roles)
            own_models.append(FoldModel(fitted, recipe))
            own_answers.append(_answers(fitted, testing, folds.classes.labels))
    mention_counters(folds.rows, [name for name in folds.rows.columns if name in used])
    return [_held_out(folds, *own) for own in zip(models, answers, strict=True)]


def _learn_in_fold(procedure: Procedure, folds: Folds, train: Ints) -> Learned:
    labels, rows = folds.classes.labels, folds.rows[train]
    absent = np.bincount(folds.codes[train], minlength=len(labels))[: len(labels)] == 0
    if np.count_nonzero(~absent) < 2:  # the other class is all held out
        return Learned(Recipe((), procedure.target), [], rows)
    whole = Whole(folds.rows.columns, labels.filter(pl.Series(absent)).to_list())
    return procedure.learn(LocalSource(rows), whole)


def _answers(
    fitted: Classifier, rows: pl.DataFrame, labels: pl.Series
) -> tuple[Ints, Floats | None]:
    """In terms of all the classes, of which the fold may lack some."""
    codes, scores = fitted.predict(rows, scores=True, raw=True)
    places = encode(fitted.labels, labels)
    if scores is None:
        return places[codes], None
    widened = np.full((rows.height, len(labels)), np.nan)
    widened[:, places] = scores
    return places[codes], widened


def _held_out(
    folds: Folds, models: list[FoldModel], answers: list[tuple[Ints, Floats | None]]
) -> HeldOut:
    parts = [scores for _, scores in answers if scores is not None]
    raw = np.vstack(parts) if len(parts) == len(answers) else None
    predicted = np.concatenate([codes for codes, _ in answers])
    found = HeldOut(folds, predicted, None if raw is None else np.nan_to_num(raw), None, models)
    if raw is None or models[0].classifier.calibration is None:
        return found
    # Each fold is calibrated on the others, so that its own classes have no part in its answers.
    truth, weights, numbers, scores = found.truth, found.weights, folds.numbers, np.empty_like(raw)
    shares = np.bincount(folds.codes, folds.weights)[: len(folds.classes)]
    for number in range(len(folds.pairs)):
        own, others = numbers == number, (numbers != number) & found.labelled
        calibration = Calibration.fit(
            shares / shares.sum(), raw[others], truth[others], weights[others]
        )
        scores[own] = calibration.probabilities(raw[own])
        predicted[own] = calibration.decisions(scores[own])
    return replace(found, scores=scores, raw_scores=raw)


def best_of(candidates: Sequence[HeldOut], among: Bools) -> int:
    """The plain forest, safest on few rows, must lose by half an error in the rarest class."""
    classes = candidates[0].folds.classes
    margin = 0.5 / len(classes) / classes.rows.min()
    bolder = [
        not isinstance(one.models[0].classifier.estimator, BalancedForest) for one in candidates
    ]
    errors = np.array([one.error(among) for one in candidates])
    return int(np.argmin(errors + margin * np.array(bolder)))


def without_hindsight(candidates: Sequence[HeldOut]) -> HeldOut:
    """Answers that do not profit from the choice: each fold takes what the other folds chose."""
    numbers = candidates[0].folds.numbers
    parts = [
        (candidates[best_of(candidates, numbers != number)], numbers == number)
        for number in np.unique(numbers)
    ]
    scores = [chosen.scores[own] for chosen, own in parts if chosen.scores is not None]
    predicted = np.concatenate([chosen.predicted[own] for chosen, own in parts])
    return HeldOut(
        candidates[0].folds, predicted, np.vstack(scores) if len(scores) == len(parts) else None
    )


def fit_final(template: Any, learned: Learned, roles: Roles, held_out: HeldOut) -> Classifier:
    """Fitted on all rows, and calibrated on the folds' answers."""
    classifier = Classifier.fit(template, learned.rows, learned.features, roles)
    if held_out.raw_scores is None:
        return classifier
    labels, known = held_out.folds.classes.labels, len(classifier.labels)
    places = np.append(encode(labels, classifier.labels), known)
    scores = np.full((len(held_out.predicted), known + 1), np.nan)
    scores[:, places[:-1]] = held_out.raw_scores
    usable = (codes := places[held_out.truth]) < known
    return classifier.calibrated(scores[usable, :-1], codes[usable], held_out.weights[usable])
