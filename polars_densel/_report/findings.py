"""What the report has to say about a frame, as data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from polars_densel._clean.findings import examine
from polars_densel._clean.step import Clean
from polars_densel._columns.lookup import resolve
from polars_densel._columns.roles import Roles
from polars_densel._density.area import within_chance
from polars_densel._density.problem import Problem
from polars_densel._density.scores import Scores
from polars_densel._engine.frames import Schema, unused_name
from polars_densel._engine.source import Source
from polars_densel._metrics.confusion import Confusion, confusion_of
from polars_densel._model.model import Model, Prediction, check_model
from polars_densel._questions.audit import audit_table
from polars_densel._questions.effects import Effect
from polars_densel._questions.rates import BINS, Rates, rates_of
from polars_densel._select.ranking import Ranking
from polars_densel._select.request import Request
from polars_densel._select.step import Select
from polars_densel.exceptions import OptionError, silenced

_MOST_EXPLAINED = 12
_TELLING_DIGITS = 2
"""Of an importance. Between columns that differ by less, their own scores decide."""
_ROWS_IN_A_BIN, _FEWEST_BINS = 20, 3


@dataclass(frozen=True)
class Findings:
    step: Select
    scores: Scores
    dropped: dict[str, str]
    """Why each column that was not scored went."""
    ranked: Ranking
    leaks: pl.DataFrame
    used: list[str]
    """The columns behind the model, if there is one."""
    explained: pl.DataFrame
    """The rows of the ranking that get a panel, foremost first. None of them is a leak."""
    rates: dict[str, Rates]

    @classmethod
    def of(cls, source: Source, request: Request[Any], model: Model | None) -> Findings:
        step, roles, used = request.step, request.roles(source.schema), []
        if model is not None:
            roles = roles.within(_roles_of(model, roles, source.schema)).resolved(source.schema)
            used = model.recipe.inputs(model.features)
        found, _ = examine(source, Clean().conventions)
        # The model's columns are read like any others, but are not dropped.
        present = tuple(name for name in used if name in source.schema)
        cleaning = Clean().decide(source, found, replace(roles, given=(*roles.given, *present)))
        with silenced():  # every column, as the model may use one that the options leave out
            leaks = audit_table(
                Problem.of(source, replace(roles, given=(), keep=()), None, "robust"), found
            )
        if step.columns is not None:  # they may name a column that cleaning has dropped
            wanted = resolve(source.schema, step.columns, "columns")
            step = replace(step, columns=cs.by_name(wanted, require_all=False))
        problem = step.problem(source.then(cleaning), roles)
        scores = Scores.of(problem)
        ranked = step.rank(problem, scores)
        ranked = ranked._replace(table=ranked.table.drop_nulls("score"))
        explained = _foremost(ranked.table, model, used).filter(
            ~pl.col("feature").is_in(leaks["column"].implode())
        )[:_MOST_EXPLAINED]
        bins = int(np.clip(scores.classes.counts.sum() // _ROWS_IN_A_BIN, _FEWEST_BINS, BINS))
        with silenced():
            rates = rates_of(scores.passes, explained["feature"].to_list(), bins)
        dropped = cleaning.dropped | problem.left_out
        return cls(step, scores, dropped, ranked, leaks, used, explained, rates)

    @property
    def ranking(self) -> pl.DataFrame:
        return self.ranked.table

    @property
    def effects(self) -> dict[str, Effect | None]:
        """Of each explained column; None if it shows nothing clear on its own."""
        return {
            name: None if within_chance(q) else Effect.of(self.rates[name], self.scores.classes)
            for name, q in self.explained["feature", "q_value"].iter_rows()
        }

    @property
    def dropped_by_reason(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name, reason in self.dropped.items():
            groups.setdefault(reason, []).append(name)
        return dict(sorted(groups.items(), key=lambda group: len(group[1])))


def _roles_of(model: Model, report: Roles, schema: Schema) -> Roles:
    """What the model knew of the rows, as far as this frame has those columns."""
    check_model(model)
    if model.target != report.target:
        raise OptionError(
            f"The model predicts {model.target!r}, but the report is about {report.target!r}. "
            "Report on the model's target, or leave out model=."
        )
    own = model._procedure.roles
    weights, counts, groups, time = (
        name if name in schema else None for name in (own.weights, own.counts, own.groups, own.time)
    )
    return Roles(model.target, weights, counts, groups, time, task="classes")


def _foremost(ranking: pl.DataFrame, model: Model | None, used: list[str]) -> pl.DataFrame:
    """The selected columns; or the model's, by the importance that holds up between folds."""
    if model is None:
        return ranking.filter("selected")
    importance = pl.col("importance").fill_null(0)
    sure = (importance - pl.col("sd").fill_null(0)).clip(0)
    own = ranking.filter(pl.col("feature").is_in(used))
    own = own.join(model.importances, "feature", "left", maintain_order="left")
    return own.sort(sure, importance.round(_TELLING_DIGITS), descending=True, maintain_order=True)


def confusion_on(source: Source, model: Model, roles: Roles) -> Confusion:
    """How the model does on these rows, which it may or may not have been trained on."""
    name = unused_name("predicted", source.schema)
    roles = Roles(weights=roles.weights, counts=roles.counts, groups=roles.groups)
    with silenced():
        predicted = source.then(Prediction(model, name, probabilities=False))
        return confusion_of(predicted, model.target, name, roles)
