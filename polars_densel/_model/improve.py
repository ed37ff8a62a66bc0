"""Adding the columns that a model's weakest class needs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import polars as pl

from polars_densel._clean.step import Clean
from polars_densel._columns.lookup import check_present
from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import ATTACHED
from polars_densel._engine.frames import only
from polars_densel._engine.source import Source
from polars_densel._metrics.confusion import Confusion
from polars_densel._model.folds import Folds
from polars_densel._model.importances import importances
from polars_densel._model.leaks import rising_columns
from polars_densel._model.model import Model, probability_names
from polars_densel._model.procedure import Procedure
from polars_densel._model.validation import HeldOut, fit_final, predict_held_out
from polars_densel._recipe.step import Lacking, Step, tags
from polars_densel._select.greedy.choose import choose_additions
from polars_densel._select.step import FittedSelect, Select
from polars_densel.exceptions import OptionError, silenced, warn

_ADDITIONS = (2, 5)
"""A few columns, and a handful. Each trial is a whole cross-validation."""


@dataclass(frozen=True, eq=False)
class Extend(Step):
    """A selection, and then up to `count` more columns for one class."""

    selects = True
    base: Select | Extend | Sequence[str]
    candidates: Select
    """Holds the user's limits on what may be chosen."""
    focus: Any = None
    rivals: Mapping[Any, float] | None = None
    count: int = 0
    barred: Collection[str] = ()

    @property
    def roles(self) -> Roles:
        return self.candidates.roles

    def without(self, lacking: Lacking) -> Self:
        base = self.base.without(lacking) if isinstance(self.base, Step) else self.base
        return replace(self, base=base, candidates=self.candidates.without(lacking))

    def fit(self, source: Source, roles: Roles) -> FittedSelect:
        problem, spared = self.candidates.problem(source, roles), roles.spared
        if isinstance(self.base, Step):
            before = self.base.fit(source, roles)
        else:
            held = [name for name in self.base if name in source.schema and name not in spared]
            ranking = pl.DataFrame(
                {"feature": problem.features}, {"feature": pl.String}
            ).with_columns(
                score=pl.lit(None, pl.Float64),
                selected=pl.col("feature").is_in(held),
                reason=pl.when(pl.col("feature").is_in(held))
                .then(pl.lit("in the model that was improved"))
                .otherwise(pl.lit("not needed for the weak class")),
            )
            before = FittedSelect.of(
                source.schema, ranking, {*spared, *set(held) - set(problem.features)}
            )
        usable = [
            name for name in problem.features if name not in self.barred or name in before.columns
        ]
        added = choose_additions(
            replace(problem, features=usable),
            before.selected,
            self.focus,
            self.rivals or {},
            self.count,
        )
        kept = {*before.columns, *added}
        return replace(
            before,
            columns={name: tag for name, tag in tags(source.schema).items() if name in kept},
            selected=[*before.selected, *added],
            reasons=before.reasons | dict.fromkeys(added, f"added for class {self.focus}"),
        )


class _WithoutAnswers(NamedTuple):
    """What `predict` added to the training rows would give their classes away."""

    model: Model

    def transform[Frame: (pl.DataFrame, pl.LazyFrame)](self, frame: Frame) -> Frame:
        known = {name for step in self.model.recipe.steps[:1] for name in step.columns}
        known |= {*self.model.features, *self.model._procedure.roles.spared}
        endings = tuple(probability_names(self.model._classifier.labels))
        names = frame.collect_schema().names()
        answers = {name for name in names if name == "predicted" or name.endswith(endings)} - known
        return only(frame, [name for name in names if name not in answers])


def improve(source: Source, model: Model, focus: Any) -> Model:
    procedure, template, roles = model._procedure, model._template, model._procedure.roles
    check_present(source.schema, model.recipe.inputs(model.features))
    if roles.weights == ATTACHED and ATTACHED not in source.schema:
        raise OptionError(
            "The model's weights were an array, which it does not keep. Make them a column, and "
            "train again."
        )
    at, start, held = _starting_point(model)
    source = source.then(_WithoutAnswers(model))
    procedure.classes(source)
    folds = Folds.of(source, procedure, may_sample=True)

    def assess(step: Step) -> tuple[HeldOut, Confusion]:
        with silenced():
            (held_out,) = predict_held_out(folds, _with_step(procedure, at, step), [template])
        return held_out, held_out.confusion(roles)

    before, labels = assess(start)[1], folds.classes.labels
    focus = _weakest(before) if focus is None else labels[folds.classes.position(focus, "focus")]
    candidates = start if isinstance(start, Select) else start.candidates
    barred = rising_columns(folds.rows, folds.rows.columns)  # they would leak the rows' order
    wider = [
        Extend(start, candidates, focus, _rivals(before, focus), n, barred) for n in _ADDITIONS
    ]
    trials = [(step, *assess(step)) for step in wider if _error(before, focus)]
    for step, held_out, after in sorted(trials, key=lambda trial: _error(trial[2], focus)):
        if _error(after, focus) < _error(before, focus) and _ber(after) <= _ber(before):
            with silenced():
                learned = _with_step(procedure, at, replace(step, base=held)).learn(source)
            selection = learned.recipe.steps[at.start]
            assert isinstance(selection, FittedSelect)
            if added := [name for name in selection.selected if name not in held]:
                return replace(
                    model,
                    recipe=learned.recipe,
                    expected_ber=_ber(after),
                    validation=after,
                    scheme=f"{folds.scheme}.",
                    importances=importances(held_out, learned.features),
                    _classifier=fit_final(template, learned, roles, held_out),
                    _expectations=procedure.expectations(source, learned),
                    _procedure=_with_step(procedure, at, step),
                    _cutoffs=held_out.cutoffs(),
                    changes=_changes(before, after, focus, added),
                )
    warn(
        f"No further column lowers the error of class {focus!r} ({_error(before, focus):.4f}) "
        "without raising the BER, so the model is kept as it is."
    )
    return replace(model, changes=_changes(before, before, focus, []))


def _starting_point(model: Model) -> tuple[slice, Select | Extend, list[str]]:
    """Where among the steps the selection stands, what it is, and the columns that it holds."""
    steps = model._procedure.steps
    for at in reversed(range(len(steps))):
        if isinstance(step := steps[at], Select | Extend):
            return slice(at, at + 1), step, list(model.recipe.steps[at].columns)
    # The model took every column that it was given; this frame may have more.
    at = int(bool(steps) and isinstance(steps[0], Clean))
    held = sorted(model.recipe.needs(model.features)[at] or ())
    return slice(at, at), Extend(held, Select()), held


def _with_step(procedure: Procedure, at: slice, step: Step) -> Procedure:
    steps = procedure.steps
    return replace(procedure, steps=(*steps[: at.start], step, *steps[at.stop :]))


def _weakest(confusion: Confusion) -> Any:
    return confusion.by_class["class"][confusion.by_class["error_rate"].arg_max() or 0]


def _error(confusion: Confusion, label: Any) -> float:
    errors: dict[Any, float] = dict(confusion.by_class.select("class", "error_rate").iter_rows())
    return errors.get(label) or 0.0  # with `time`, a class may never be tested


def _ber(confusion: Confusion) -> float:
    return float(confusion.overall["ber"].item())


def _rivals(confusion: Confusion, focus: Any) -> dict[Any, float]:
    """How often the focus class is mistaken for each other class."""
    rows = confusion.counts.iter_rows()
    return {called: count for truth, called, count in rows if truth == focus != called}


def _changes(before: Confusion, after: Confusion, focus: Any, added: list[str]) -> pl.DataFrame:
    labels = before.by_class["class"]
    in_focus = [label == focus for label in labels]
    table = {
        "class": labels,
        "focus": in_focus,
        "error_before": before.by_class["error_rate"],
        "error_after": after.by_class["error_rate"],
        "added": pl.Series([added if one else [] for one in in_focus], dtype=pl.List(pl.String)),
    }
    return pl.DataFrame(table)
