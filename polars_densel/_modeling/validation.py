"""Predictions for rows that took no part in learning."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from polars_densel._arrays import Ints
from polars_densel._frames.columns import (
    Frame,
    column,
    from_columns,
    is_scalar,
    listed,
    require_scalar,
    resolve,
)
from polars_densel._frames.source import LocalSource, Source
from polars_densel._frames.work import progress
from polars_densel._modeling.classifier import Classifier
from polars_densel._modeling.features import mention_counters
from polars_densel._modeling.fold_steps import InFold
from polars_densel._modeling.split import group_codes
from polars_densel._steps.base import Step
from polars_densel._steps.clean import ROW_COUNTER, Clean, FittedClean, examine
from polars_densel._steps.recipe import Recipe, fit_recipe
from polars_densel._summaries.classes import Classes
from polars_densel._tables.errors import Confusion, confusion_of
from polars_densel.exceptions import ColumnError, DataError, silenced

_MOST_ROWS = 100_000
_LEAST_CLASS_ROWS = 500
_MANY_ROWS = 5000
"""From here three folds estimate nearly as well as five, in half the time."""


class _Rows(NamedTuple):
    """Keeps rows."""

    positions: Ints

    def transform(self, frame: Frame) -> Frame:
        if isinstance(frame, pl.DataFrame):
            return frame[self.positions]
        return frame.filter(
            pl.row_index().is_in(pl.Series(self.positions, dtype=pl.UInt32).implode())
        )


@dataclass(frozen=True)
class Procedure:
    """Everything that is repeated in each fold, other than the estimator."""

    target: str
    steps: tuple[Step, ...]
    groups: str | None
    seed: int

    def check(self, source: Source) -> Ints:
        """Each row's class number, or -1."""
        require_scalar(source.schema, self.target, "Target")
        if self.groups is not None:
            require_scalar(source.schema, self.groups, "Groups")
        if self.groups == self.target:
            raise ColumnError(f"{self.target!r} cannot be both the target and groups=.")
        classes, codes = Classes.of(
            self.target, column(source.collect([self.target]), self.target), None
        )
        classes.check()
        return np.where(codes < len(classes), codes, -1)

    def learn(self, source: Source) -> tuple[Recipe, list[str], pl.DataFrame]:
        """The recipe, the features, and a frame of those and the target."""
        recipe = fit_recipe(source, self.steps, self.target, self._group_list)
        output = source.then(recipe)
        hidden = {self.target, self.groups, *(step.weights_column for step in self.steps)}
        names = [
            name for name, dtype in output.schema.items() if name not in hidden and is_scalar(dtype)
        ]
        return recipe, names, output.collect([*names, self.target])

    @property
    def _group_list(self) -> list[str]:
        return [] if self.groups is None else [self.groups]

    def as_read(self, source: Source) -> Source:
        """Settle what only the whole table can tell, and what owes nothing to the target.

        A fold's row counter has gaps, so it would pass for a feature and leak the order of the
        rows; and a fold can lack the one value which shows that a column is not numeric.
        """
        if not self.steps or not isinstance(first := self.steps[0], Clean):
            return source
        spared = {self.target, *self._group_list, *resolve(source.schema, first.keep, "keep")}
        findings = {name: found for name, found in examine(source)[0].items() if name not in spared}
        counters = {name: ROW_COUNTER for name, found in findings.items() if found.counter}
        read = source.then(FittedClean.of(source, findings, counters, spared))
        return read.then(_TextAsCategories(spared))


class _TextAsCategories(NamedTuple):
    spared: Collection[str]

    def transform(self, frame: Frame) -> Frame:
        schema = frame.collect_schema()
        texts = [name for name in schema if schema[name] == pl.String and name not in self.spared]
        labels = pl.Categorical(pl.Categories.random())
        return frame.with_columns(pl.selectors.by_name(texts).cast(labels)) if texts else frame


@dataclass(frozen=True)
class Folds:
    rows: pl.DataFrame
    numbers: Ints

    @classmethod
    def of(cls, source: Source, procedure: Procedure, codes: Ints, count: int | None) -> Folds:
        """`count` folds of all rows; without it, as many folds and rows as an estimate needs."""
        source = procedure.as_read(source)
        if count is None and len(codes) > _MOST_ROWS:
            picks = _subsample(codes, procedure.seed)
            source = source.then(_Rows(picks))
        rows, groups = source.collect(list(source.schema)), None
        with silenced():
            codes = procedure.check(LocalSource(rows))  # a source may give other rows each time
        largest = int(np.bincount(codes[codes >= 0]).max())
        if procedure.groups is not None:
            groups = group_codes(rows, procedure.groups, count or 2)
        if count is None:
            most = largest if groups is None else min(largest, groups.max() + 1)
            count = int(min(3 if len(codes) > _MANY_ROWS and groups is None else 5, max(most, 2)))
        if largest < count:
            raise DataError(
                f"No class has the {count} rows that {count} folds need. "
                "Add rows or use fewer folds."
            )
        kind = StratifiedKFold if groups is None else StratifiedGroupKFold
        numbers = np.zeros(len(codes), np.int64)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of small classes
            splitter = kind(count, shuffle=True, random_state=procedure.seed)
            for number, (_, held_out) in enumerate(splitter.split(codes, codes, groups)):
                numbers[held_out] = number
        return cls(rows, numbers)

    def predict(self, procedure: Procedure, templates: Sequence[Any]) -> list[pl.Series]:
        """Each row's prediction by each estimator, with every step refitted in each fold."""
        answers: list[list[pl.Series]] = [[] for _ in templates]
        labels = column(self.rows, procedure.target).unique().to_list()
        steps = tuple(InFold(step, self.rows.columns, labels) for step in procedure.steps)
        procedure, used = replace(procedure, steps=steps), set()
        for number in progress(np.unique(self.numbers), "Cross-validating", unit=" folds"):
            held_out = pl.Series(self.numbers == number)
            with silenced():
                recipe, names, training = self._learn(procedure, self.rows.filter(~held_out))
            used.update(names)
            testing = self.rows.filter(held_out)
            testing = recipe.transform(testing, [*names, procedure.target])
            for template, parts in zip(templates, answers, strict=True):
                fitted = Classifier.fit(template, training, names, procedure.target)
                parts.append(fitted.predict(testing, probabilities=False)[0])
        mention_counters(self.rows, [name for name in self.rows.columns if name in used])
        back = np.argsort(np.argsort(self.numbers, kind="stable"))
        return [pl.concat(parts).gather(back) for parts in answers]

    @staticmethod
    def _learn(procedure: Procedure, rows: pl.DataFrame) -> tuple[Recipe, list[str], pl.DataFrame]:
        if column(rows, procedure.target).drop_nulls().n_unique() < 2:  # the other is all held out
            return Recipe((), procedure.target), [], rows
        return procedure.learn(LocalSource(rows))

    def confusion(self, target: str, predicted: pl.Series, within: Ints | None = None) -> Confusion:
        pairs = pl.DataFrame({"truth": self.rows.get_column(target), "predicted": predicted})
        with silenced():
            return confusion_of(
                LocalSource(pairs if within is None else pairs[within]), *pairs.columns
            )


def _subsample(codes: Ints, seed: int) -> Ints:
    """Classes keep their shares, except that a rare one keeps enough rows to be judged."""
    sizes = np.bincount(codes + 1)
    shares = np.maximum(_MOST_ROWS / len(codes), _LEAST_CLASS_ROWS / np.maximum(sizes, 1))
    return np.flatnonzero(np.random.default_rng(seed).random(len(codes)) < shares[codes + 1])


def cross_val_table(
    source: Source, procedure: Procedure, template: Any, count: int
) -> pl.DataFrame:
    target = procedure.target
    if target in ("fold", "predicted"):
        raise ColumnError(f"The result has its own {listed([target])} column. Rename the target.")
    source = LocalSource(source.collect(list(source.schema)))
    folds = Folds.of(source, procedure, procedure.check(source), count)
    (predicted,) = folds.predict(procedure, [template])
    columns = [pl.Series("fold", folds.numbers), folds.rows.get_column(target)]
    return from_columns([*columns, predicted.alias("predicted")])
