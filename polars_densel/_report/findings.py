"""What the report has to say about a frame, as tables."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import polars as pl
import polars.selectors as cs

from polars_densel._clean.findings import examine
from polars_densel._clean.step import Clean
from polars_densel._columns.lookup import resolve
from polars_densel._columns.roles import Roles
from polars_densel._density.pairs import best_of_pairs, pair_table
from polars_densel._density.scores import Scores
from polars_densel._engine.frames import unused_name
from polars_densel._engine.source import Source
from polars_densel._metrics.confusion import Confusion, confusion_of
from polars_densel._model.model import Model, Prediction, check_model
from polars_densel._recipe.step import tags
from polars_densel._select.ranking import Ranking
from polars_densel._select.request import Request
from polars_densel._select.step import Select
from polars_densel.exceptions import OptionError, silenced

SUSPICIOUS_RATIO = 1.8
"""Nearly no overlap: suspect if a column reaches it for every pair, or far ahead of the rest."""
_SUSPICIOUS_LEAD = 0.5


@dataclass(frozen=True)
class Findings:
    step: Select
    scores: Scores
    dropped: dict[str, str]
    """Why each column that was not scored went."""
    ranked: Ranking
    pairs: pl.DataFrame
    counter_pairs: pl.DataFrame
    """The same as `pairs` for the row counters, which cleaning drops."""

    @classmethod
    def of(cls, source: Source, request: Request[Any]) -> Findings:
        step, roles = request.step, request.roles(source.schema)
        found, _ = examine(source, Clean().conventions)
        cleaning = Clean().decide(source, found, roles)
        counters = [name for name in cleaning.dropped if found[name].counter]
        as_numbers = tags(dict.fromkeys(counters, pl.Float64()))
        cleaned = source.then(replace(cleaning, columns=cleaning.columns | as_numbers))
        if step.columns is not None:  # they may name a column that cleaning has dropped
            wanted = resolve(source.schema, step.columns, "columns")
            step = replace(step, columns=cs.by_name(wanted, require_all=False))
        task = step.task(cleaned, roles.keeping(counters))
        scores = Scores.of(task, details=True)
        ranked = step.rank(task, scores)
        ranked = ranked._replace(table=ranked.table.drop_nulls("score"))
        pairs = pair_table(scores, step.rule.nominal)
        counter_pairs = pairs.clear()
        if counters:
            with silenced():
                of_counters = Scores.of(replace(task, features=counters), details=True)
            counter_pairs = pair_table(of_counters, step.rule.nominal)
        dropped = cleaning.dropped | task.left_out
        return cls(step, scores, dropped, ranked, pairs, counter_pairs)

    @property
    def ranking(self) -> pl.DataFrame:
        return self.ranked.table

    @property
    def unseparated(self) -> pl.DataFrame:
        """The pairs of classes that no column separates, each with its closest column."""
        return best_of_pairs(self.pairs).filter(~pl.col("separates"))

    @property
    def suspects(self) -> pl.DataFrame:
        """`feature`, its `lowest` and `highest` ratio, and `why` it is suspect."""
        ratio, separates = pl.col("ratio"), pl.col("separates")
        perfect = separates & (ratio >= SUSPICIOUS_RATIO)
        scores = self.ranking["ratio"].sort(descending=True)
        runner_up = scores[1] if len(scores) > 1 else 2
        rules = (
            # A row counter measures nothing, so for it any separation at all is suspect.
            ("counter", self.counter_pairs, separates.any()),
            ("every pair", self.pairs, perfect.all()),
            ("far ahead", self.pairs, (perfect & (ratio >= runner_up + _SUSPICIOUS_LEAD)).any()),
        )
        found = pl.concat(
            pairs.group_by("feature", maintain_order=True)
            .agg(lowest=ratio.min(), highest=ratio.max(), suspect=rule, why=pl.lit(why))
            .filter("suspect")
            for why, pairs, rule in rules
        )
        return found.unique("feature", keep="first", maintain_order=True)

    @property
    def dropped_by_reason(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name, reason in self.dropped.items():
            groups.setdefault(reason, []).append(name)
        return dict(sorted(groups.items(), key=lambda group: len(group[1])))


def confusion_on(source: Source, target: str, model: Model) -> Confusion:
    """How the model does on these rows, which it may or may not have been trained on."""
    check_model(model)
    if model.target != target:
        raise OptionError(
            f"The model predicts {model.target!r}, but the report is about {target!r}. Report on "
            "the model's target, or leave out model=."
        )
    name = unused_name("predicted", source.schema)
    with silenced():
        return confusion_of(
            source.then(Prediction(model, name, probabilities=False)), target, name, Roles()
        )
