"""Everything that is learned before the estimator, on the whole table or in one fold."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl

from polars_densel._clean.findings import examine
from polars_densel._clean.fitted import FittedClean
from polars_densel._clean.step import ROW_COUNTER, Clean, untouched
from polars_densel._columns.classes import Classes, classes_to_predict
from polars_densel._columns.kinds import is_scalar
from polars_densel._columns.options import check_count, check_seed
from polars_densel._columns.roles import Roles, TargetKind
from polars_densel._columns.sample import draw_sample
from polars_densel._columns.weights import ATTACHED, Weights, attach_weights, made_from
from polars_densel._engine.frames import only
from polars_densel._engine.source import Source
from polars_densel._model.expectations import Expectations
from polars_densel._recipe.recipe import Recipe, Whole, check_steps, fit_steps
from polars_densel._recipe.step import Step
from polars_densel._select.step import FittedSelect
from polars_densel.exceptions import SurplusWarning, silenced

_EXPECTATION_ROWS = 2**16
"""Where the model holds only bins or axes, a sample stands for their columns."""


class Learned(NamedTuple):
    recipe: Recipe
    features: list[str]
    rows: pl.DataFrame
    """The features and the columns with a role, from one read."""


@dataclass(frozen=True)
class Procedure:
    roles: Roles
    steps: tuple[Step, ...]
    seed: int
    folds: Any = None
    """A count, a splitter, or None for as many as an estimate needs."""
    weights: pl.Expr | None = None
    """The expression behind the weights, if they are one."""
    task: TargetKind = None
    """What the call said of the target. To the steps it holds classes, in every fold."""

    @classmethod
    def of[Frame: (pl.DataFrame, pl.LazyFrame)](
        cls,
        frame: Frame,
        call: Roles,
        steps: Sequence[Step],
        seed: int,
        folds: Any,
        weights: Weights,
    ) -> tuple[Frame, Procedure]:
        """With the frame, in which the weights are now a column.

        What a step says of the rows holds for the model too, unless the call says otherwise.
        """
        frame, name = attach_weights(frame, weights)
        call = replace(call, weights=name).keeping(made_from(weights))
        check_seed(seed)
        if isinstance(folds, str) or not (folds is None or hasattr(folds, "split")):
            check_count("folds", folds, 2)
        steps = check_steps(steps)
        for step in steps:
            call = call.within(replace(step.roles, given=(), keep=()))
        call = call.keeping([ATTACHED]) if call.weights == ATTACHED else call
        expression = weights if isinstance(weights, pl.Expr) else None
        return frame, cls(replace(call, task="classes"), steps, seed, folds, expression, call.task)

    @property
    def target(self) -> str:
        assert self.roles.target is not None
        return self.roles.target

    def classes(self, source: Source) -> Classes:
        return classes_to_predict(
            source, replace(self.roles.resolved(source.schema), task=self.task)
        )

    def learn(self, source: Source, whole: Whole | None = None) -> Learned:
        """In a fold, `whole` tells what the table has, of which the fold may lack some."""
        with silenced(SurplusWarning):  # for a model, validation tells whether k was too large
            recipe, roles = fit_steps(source, self.steps, self.roles, whole, for_model=True)
        output, hidden = source.then(recipe), {*roles.context, *roles.keep}
        names = [
            name for name, dtype in output.schema.items() if name not in hidden and is_scalar(dtype)
        ]
        return Learned(recipe, names, output.collect([*names, *self.roles.context]))

    def expectations(self, source: Source, learned: Learned) -> Expectations:
        """Of the columns behind the features, as they are once tidied."""
        tidying, rest = learned.recipe.after_tidying()
        names = rest.inputs(learned.features)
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
        spared = untouched(first.roles.within(self.roles).resolved(source.schema))
        every, _ = examine(source, first.conventions)
        findings = {name: found for name, found in every.items() if name not in spared}
        named = {name for step in self.steps for name in step.roles.within(self.roles).spared}
        counters = {
            name: ROW_COUNTER for name in findings if every[name].counter and name not in named
        }
        read = source.then(FittedClean.of(source.schema, findings, counters, spared))
        return read.then(_TextAsCategories(spared))


class _TextAsCategories(NamedTuple):
    """Cleaning leaves a Categorical alone, whatever its labels look like in one fold."""

    spared: Collection[str]

    def transform[Frame: (pl.DataFrame, pl.LazyFrame)](self, frame: Frame) -> Frame:
        schema = frame.collect_schema()
        texts = [name for name in schema if schema[name] == pl.String and name not in self.spared]
        labels = pl.Categorical(pl.Categories.random())
        return frame.with_columns(pl.selectors.by_name(texts).cast(labels)) if texts else frame
