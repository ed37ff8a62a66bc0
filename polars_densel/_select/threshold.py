"""The threshold rule: which columns pass on their own scores, and why."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Ints
from polars_densel._density.scores import Scores

type Threshold = float | Literal["auto"]

USUAL_THRESHOLD = 0.75
FOCUS_THRESHOLD = 0.65
"""Both are those of the published analysis of the Weight Lifting Exercises."""
_WANTED_COLUMNS = 10
"""`"auto"` lowers the threshold until so many pass: as many as a reader takes in."""


class Verdicts(NamedTuple):
    table: pl.DataFrame
    """A row for each feature, best first."""
    threshold: float
    """The one that was applied."""


@dataclass(frozen=True)
class ThresholdRule:
    threshold: Threshold
    focus: Mapping[Any, float]

    @property
    def nominal(self) -> float:
        """The threshold before any lowering."""
        return USUAL_THRESHOLD if self.threshold == "auto" else float(self.threshold)

    def apply(self, scores: Scores) -> Verdicts:
        table = score_table(scores)
        best_first = [-pl.col("score", "mean_score").round(6), "p_value", "feature"]
        order = table.with_row_index().sort(best_first)["index"].to_numpy()
        score, real, threshold = table["score"].to_numpy(), scores.beyond_chance, self.nominal
        passes = real & (score > threshold)
        if self.threshold == "auto" and scores.problem.density != "r":
            best = order[(real & (score > 0))[order]][:_WANTED_COLUMNS]
            passes[best] = True
            threshold = float(score[best].min(initial=threshold))
        bars = np.full(len(scores.classes), np.inf)
        for label, bar in self.focus.items():
            bars[scores.classes.position(label, "focus")] = bar
        focused = (scores.score - bars).argmax(1)
        by_focus = real & ~passes & (scores.of_class(scores.score, focused) > bars[focused])
        named = np.where(by_focus, focused, scores.best_class)
        verdict = np.full(len(named), f"is not above the threshold, {threshold:.3g}", object)
        verdict[passes] = f"is above the threshold, {threshold:.3g}"
        if threshold < self.nominal:
            verdict[passes] = f"is among the {np.count_nonzero(passes)} best beyond chance"
        verdict[by_focus] = [
            f"is above the focus threshold, {bar:g}" for bar in bars[named[by_focus]]
        ]
        verdict[~real] = [f"is within chance (q = {q:.2g})" for q in scores.q_value[~real].tolist()]
        reasons = pl.Series(_reasons(scores, named, verdict.tolist()), dtype=pl.String)
        table = table.with_columns(selected=passes | by_focus, reason=reasons)
        return Verdicts(table[order], threshold)


def score_table(scores: Scores) -> pl.DataFrame:
    """Each feature's score and best pair, in the problem's order."""
    best, labels = scores.best_class, scores.classes.labels
    columns = {
        "feature": pl.Series(list(scores.problem.features), dtype=pl.String),
        "score": scores.of_class(scores.score, best),
        "ratio": scores.of_class(scores.ratio, best),
        "p_value": scores.p_value,
        "q_value": scores.q_value,
        "mean_score": scores.mean_score,
        "class": labels.gather(best),
        "other": labels.gather(scores.of_class(scores.other, best)),
    }
    return pl.DataFrame(columns, nan_to_null=True)


def _reasons(scores: Scores, named: Ints, verdicts: list[str]) -> list[str]:
    names = scores.classes.names
    score, other = (scores.of_class(part, named).tolist() for part in (scores.score, scores.other))
    return [
        f"score {value:.3f} for {names[first]} against {names[second]} {verdict}"
        for value, first, second, verdict in zip(
            score, named.tolist(), other, verdicts, strict=True
        )
    ]
