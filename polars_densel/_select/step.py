"""Selection: keep the columns that separate the classes."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from polars_densel._arrays import TIE_DIGITS
from polars_densel._columns.lookup import Columns, entries_of
from polars_densel._columns.options import check_choice, check_count_or_rule, check_number
from polars_densel._columns.roles import Roles, TargetKind, check_task
from polars_densel._columns.weights import ATTACHED
from polars_densel._columns.wording import listed
from polars_densel._density.area import within_chance
from polars_densel._density.problem import DENSITIES, Problem
from polars_densel._density.scores import Scores
from polars_densel._engine.frames import Schema
from polars_densel._engine.source import Source
from polars_densel._recipe.step import FittedStep, Lacking, Step, tags
from polars_densel._select.greedy.choose import choose_together
from polars_densel._select.ranking import Ranking, rank_by_threshold, rank_jointly
from polars_densel._select.threshold import FOCUS_THRESHOLD, Threshold, ThresholdRule
from polars_densel.exceptions import OptionError, SurplusWarning, silenced, warn

type Density = Literal["robust", "r"]
type Count = int | Literal["auto"] | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Select(Step):
    """Keep the columns whose class densities differ.

    Parameters
    ----------
    threshold
        A column is selected when it is beyond chance (a q-value of at most 0.05) and its score is
        above this. The score is the area between two classes' densities, from 0 to 2, less what
        chance adds. `"auto"` is 0.75, lowered until ten columns pass.
    k
        Replaces the threshold: choose this many columns that work best together, or with
        `"auto"` as many as add more than chance. A count above that gives a warning.
    focus
        A class, a list of classes, or a mapping from class to its own lower threshold (0.65 by
        default). With `k`, the pairs of these classes count for more.
    columns
        Names or selectors of the candidates; by default all. The others are dropped.
    keep
        Names or selectors of columns that pass through unscored. No model learns from them.
    density
        `"robust"`, or `"r"` to reproduce the published recipe.
    weights
        The name of a column of relative row weights.
    counts
        The name of a column that says how many identical rows each row stands for.
    groups
        The name of a column that tells the rows of one subject. Chance counts groups, not rows.
    time
        The name of a column that orders the rows. Stretches of time act as groups.
    given
        Names or selectors of columns that are known already, or are confounders. They stay in the
        result, and the others are judged by what they add.
    task
        `"classes"` or `"number"`. By default a target is a number if it has fractions, or over 20
        whole values that are not a run of codes from 0 or 1. Its classes are then its `"low"`,
        `"middle"` and `"high"` thirds, and `k` chooses for the least squared error.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> data = load_wine()
    >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
    >>> wine.densel.fit(dn.Select(k=2), target="kind").steps[0].selected
    ['flavanoids', 'alcohol']
    """

    selects = True
    threshold: Threshold = "auto"
    k: Count = None
    focus: Any = None
    columns: Columns | None = None
    keep: Columns = ()
    density: Density = "robust"
    weights: str | None = None
    counts: str | None = None
    groups: str | None = None
    time: str | None = None
    given: Columns = ()
    task: TargetKind = None

    def __post_init__(self) -> None:
        if isinstance(self.threshold, str):
            check_choice("threshold", self.threshold, ("auto",))
        else:
            check_number("threshold", self.threshold, 0, 2)
        check_task(self.task)
        check_choice("density", self.density, DENSITIES)
        if self.k is not None:
            check_count_or_rule("k", self.k, ("auto",))
        if not isinstance(self.weights, str | None):
            raise OptionError("weights= of a step must be the name of a column.")
        self._freeze(columns=self.columns, keep=self.keep, given=self.given)
        if self.focus is not None:
            object.__setattr__(self, "focus", _frozen_focus(self.focus))
        if self.k is not None:
            self._refuse_what_k_ignores()
        for label, bar in self.rule.focus.items():
            check_number(f"focus[{label!r}]", bar, 0, 2)

    def _refuse_what_k_ignores(self) -> None:
        ignored = {
            f"threshold={self.threshold!r}": self.threshold != "auto",
            'density="r"': self.density == "r",
            "a threshold for a class in focus=": isinstance(self.focus, dict),
        }
        for option, is_given in ignored.items():
            if is_given:
                raise OptionError(
                    f"k={self.k!r} chooses columns by what they add to each other, so {option} "
                    "would have no effect. Leave out one of the two."
                )

    @property
    def roles(self) -> Roles:
        return Roles(
            weights=self.weights,
            counts=self.counts,
            groups=self.groups,
            time=self.time,
            given=entries_of(self.given),
            keep=entries_of(self.keep),
            task=self.task,
        )

    def without(self, lacking: Lacking) -> Self:
        absent = {str(label) for label in lacking.classes}
        focus = {label: bar for label, bar in self.rule.focus.items() if str(label) not in absent}
        return replace(
            self,
            columns=None if self.columns is None else lacking.remaining(self.columns),
            keep=lacking.remaining(self.keep),
            given=lacking.remaining(self.given),
            focus=focus if isinstance(self.focus, dict) else list(focus),
        )

    @property
    def rule(self) -> ThresholdRule:
        if isinstance(self.focus, dict):
            return ThresholdRule(self.threshold, self.focus)
        return ThresholdRule(self.threshold, dict.fromkeys(self.focus or (), FOCUS_THRESHOLD))

    def problem(self, source: Source, roles: Roles) -> Problem:
        return Problem.of(source, roles, self.columns, self.density)

    def rank(self, problem: Problem, scores: Scores | None = None) -> Ranking:
        """The ranking, from the problem's scores if they are known already."""
        scores = scores or Scores.of(problem)
        if self.k is None:
            return rank_by_threshold(scores, self.rule)
        with silenced():  # scoring has said the same
            choices = choose_together(scores.problem, self.k, list(self.rule.focus))
        return rank_jointly(problem, choices, scores)

    def fit(self, source: Source, roles: Roles) -> FittedSelect:
        problem = self.problem(source, roles)
        if self.k is None:
            return self.fitted(problem, self.rank(problem))
        # The columns' own scores would cost two passes, and decide nothing.
        choices = choose_together(problem, self.k, list(self.rule.focus))
        ranking = rank_jointly(problem, choices, None)
        if ranking.idle:
            warn(
                f"k={self.k} is more than helps: no more than chance is added by "
                f'{listed(ranking.idle)}. Pass a smaller k=, or k="auto".',
                SurplusWarning,
            )
        return self.fitted(problem, ranking)

    def fitted(self, problem: Problem, ranking: Ranking) -> FittedSelect:
        if not ranking.table["selected"].any():
            warn(self._nothing_selected(ranking.table))
        temporary = {ATTACHED}.difference(problem.roles.keep)
        return FittedSelect.of(
            problem.source.schema, ranking.table, problem.roles.spared - temporary
        )

    def _nothing_selected(self, ranking: pl.DataFrame) -> str:
        if self.k == "auto" and ranking.height:
            return "No column adds more than chance. Pass a count as k= to get the best anyway."
        if ranking["score"].is_null().all():
            return "No column was selected, as there is none that can be scored."
        best = ranking.row(0, named=True)
        remedy = "Pass" if within_chance(best["q_value"]) else "Lower threshold=, or pass"
        return (
            f"No column passes the threshold. The best score is {best['score']:.3f}, for "
            f"{best['feature']!r}: {best['reason']}. {remedy} k= to get the best columns "
            "whatever their scores."
        )


def _frozen_focus(focus: Any) -> dict[Any, float] | list[Any]:
    """From a class, any collection of classes, or a mapping from class to threshold."""
    if isinstance(focus, Mapping):
        return dict(focus) or []
    several = isinstance(focus, Iterable) and not isinstance(focus, str)
    labels = [
        label.item() if isinstance(label, np.generic) else label
        for label in (focus if several else [focus])
    ]
    return [label for label in labels if label is not None]


@dataclass(frozen=True)
class FittedSelect(FittedStep):
    kind = "select"
    selected: list[str]
    """Best first, or in the order chosen."""
    scores: dict[str, float]
    """Each column's score under the threshold rule; with `k`, each chosen column's gain."""
    reasons: dict[str, str]

    @classmethod
    def of(cls, schema: Schema, ranking: pl.DataFrame, spared: Collection[str]) -> FittedSelect:
        selected = ranking.filter("selected")["feature"].to_list()
        measure = "gain" if "gain" in ranking.columns else "score"
        scores = dict(
            ranking.select("feature", pl.col(measure).round(TIE_DIGITS)).drop_nulls().iter_rows()
        )
        reasons = dict(ranking.select("feature", "reason").iter_rows())
        for name in schema:
            reasons.setdefault(name, "passed through" if name in spared else "not a candidate")
        kept = {*selected, *spared}
        columns = tags({name: dtype for name, dtype in schema.items() if name in kept})
        return cls(columns, [name for name in columns if name in spared], selected, scores, reasons)

    @property
    def ranking(self) -> pl.DataFrame:
        """`feature`, `score` (the gain, with `k`), `selected` and `reason`."""
        chosen = set(self.selected)
        rows = [
            (name, score, name in chosen, self.reasons[name]) for name, score in self.scores.items()
        ]
        schema = {
            "feature": pl.String,
            "score": pl.Float64,
            "selected": pl.Boolean,
            "reason": pl.String,
        }
        return pl.DataFrame(rows, schema, orient="row")

    def is_consistent(self) -> bool:
        return (
            super().is_consistent()
            and set(self.selected) <= set(self.columns)
            and set(self.scores) <= set(self.reasons)
        )

    def decisions(self) -> Iterator[tuple[str, bool, str]]:
        return ((name, name in self.columns, reason) for name, reason in self.reasons.items())
