"""Everything that is learned before the estimator, on the whole table or in one fold."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from polars_densel._clean.findings import examine
from polars_densel._clean.fitted import FittedClean
from polars_densel._clean.step import ROW_COUNTER, Clean
from polars_densel._columns.classes import Classes, count_classes
from polars_densel._columns.kinds import is_scalar
from polars_densel._columns.roles import Roles
from polars_densel._columns.sample import draw_sample
from polars_densel._engine.frames import Frame, only
from polars_densel._engine.source import Source
from polars_densel._model.expectations import Expectations
from polars_densel._recipe.recipe import Recipe, Whole, fit_recipe
from polars_densel._recipe.step import Step
from polars_densel._select.step import FittedSelect
from polars_densel.exceptions import SurplusWarning, silenced

_EXPECTATION_ROWS = 2**16
"""Where the model holds only bins or axes, a sample stands for their columns."""


class Learned(NamedTuple):
    recipe: Recipe
    features: list[str]
    rows: pl.DataFrame
    """The features and the target, from one read."""


@dataclass(frozen=True)
class Procedure:
    roles: Roles
    steps: tuple[Step, ...]
    seed: int

    @property
    def target(self) -> str:
        assert self.roles.target is not None
        return self.roles.target

    @property
    def _steps_context(self) -> set[str]:
        return {name for step in self.steps for name in step.roles.context}

    def classes(self, source: Source) -> Classes:
        self.roles.resolved(source.schema)
        return count_classes(source, self.target)

    def learn(self, source: Source, whole: Whole | None = None) -> Learned:
        """In a fold, `whole` tells what the table has, of which the fold may lack some."""
        with silenced(SurplusWarning):  # for a model, validation tells whether k was too large
            recipe = fit_recipe(source, self.steps, self.roles, whole)
        output = source.then(recipe)
        hidden = {*self.roles.context, *self._steps_context}
        names = [
            name for name, dtype in output.schema.items() if name not in hidden and is_scalar(dtype)
        ]
        return Learned(recipe, names, output.collect([*names, self.target]))

    def expectations(self, source: Source, learned: Learned) -> Expectations:
        """Of the columns behind the features, as they are once tidied."""
        tidying, rest = learned.recipe.after_tidying()
        names = sorted(rest.needs(learned.features)[0] or ())
        if all(isinstance(step, FittedSelect) for step in rest.steps):
            return Expectations.of(only(learned.rows, names))
        sample = draw_sample(source.then(tidying), names, Roles(), _EXPECTATION_ROWS)
        return Expectations.of(only(sample.rows, names)[sample.by_class()[0]])

    def as_read(self, source: Source) -> Source:
        """Settle what only the whole table can tell, and what owes nothing to the target.

        A small fold's row counter could pass for a feature and leak the order of the rows; and a
        fold can lack the one value which shows how a column is to be read.
        """
        if not self.steps or not isinstance(first := self.steps[0], Clean):
            return source
        spared = first.roles.within(self.roles).resolved(source.schema).spared
        spared |= self._steps_context
        every, _ = examine(source, first.conventions)
        findings = {name: found for name, found in every.items() if name not in spared}
        counters = {name: ROW_COUNTER for name, found in findings.items() if found.counter}
        read = source.then(FittedClean.of(source.schema, findings, counters, spared))
        return read.then(_TextAsCategories(spared))


class _TextAsCategories(NamedTuple):
    """Cleaning leaves a Categorical alone, whatever its labels look like in one fold."""

    spared: Collection[str]

    def transform(self, frame: Frame) -> Frame:
        schema = frame.collect_schema()
        texts = [name for name in schema if schema[name] == pl.String and name not in self.spared]
        labels = pl.Categorical(pl.Categories.random())
        return frame.with_columns(pl.selectors.by_name(texts).cast(labels)) if texts else frame
