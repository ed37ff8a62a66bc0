"""The area ratio of every column and pair of classes, and the threshold rule on them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.classes import Classes
from polars_densel._columns.sample import Sample
from polars_densel._density.area import chance_margin
from polars_densel._density.distributions import Distributions
from polars_densel._density.estimate import estimate
from polars_densel._density.task import Task
from polars_densel._engine.frames import Schema

FOCUS_THRESHOLD = 0.65


def ratio_table(task: Task) -> pl.DataFrame:
    """Every ordered pair of classes in every column, with the level that chance can reach."""

    def measure(block: Distributions) -> tuple[Sequence[str], Floats, Floats]:
        ratios, noise = block.ratios(), block.noise()
        return block.names, ratios, np.full_like(ratios, np.nan) if noise is None else noise

    classes, blocks = estimate(task, measure)
    first, second = np.nonzero(~np.eye(len(classes), dtype=bool))
    margin = chance_margin(classes.sizes, len(task.features))
    place = {name: row for row, name in enumerate(task.features)}
    values = np.empty((2, len(place), len(first)))
    for names, ratios, noise in blocks:
        rows = [place[name] for name in names]
        values[0, rows] = ratios[:, first, second]
        values[1, rows] = np.minimum(noise + margin, 2)[:, first, second]
    features = pl.Series(list(task.features), dtype=pl.String)
    table = {
        "feature": features.gather(np.repeat(np.arange(len(place)), len(first))),
        "class": classes.labels.gather(np.tile(first, len(place))),
        "other": classes.labels.gather(np.tile(second, len(place))),
        "ratio": values[0].ravel(),
        "chance": values[1].ravel(),
    }
    return pl.DataFrame(table, nan_to_null=True)


@dataclass(frozen=True)
class ThresholdRule:
    threshold: float
    focus: Mapping[Any, float]

    def bars(self, classes: Classes) -> Floats:
        """The ratio that each ordered pair must pass."""
        bars = np.full((len(classes), len(classes)), float(self.threshold))
        for label, bar in self.focus.items():
            bars[classes.position(label, "focus")] = min(bar, self.threshold)
        np.fill_diagonal(bars, np.inf)
        return bars


def apply_rule(task: Task, rule: ThresholdRule, sample: Sample) -> pl.DataFrame:
    """Each feature's score, its best pair, and whether and why it passes, in the task's order."""
    classes = sample.classes
    bars = rule.bars(classes).ravel()
    margin = chance_margin(classes.sizes, len(task.features))

    def judge(block: Distributions) -> list[tuple[Any, ...]]:
        ratios = np.nan_to_num(block.ratios()).reshape(len(block.names), -1)
        ratios[:, np.isinf(bars)] = -1
        noise = block.noise()
        chance = 0 * ratios if noise is None else (noise + margin).reshape(ratios.shape)
        # A pair is set aside only where chance could carry it over the bar.
        trusted = np.where((ratios > chance) | (chance <= bars), ratios, -1)
        passing = np.where(trusted > bars, trusted, -1)
        best, means = trusted.argmax(1), trusted[:, np.isfinite(bars)].clip(0).mean(1).tolist()
        return [
            (name, mean, *_verdict(bars, classes, *row))
            for name, mean, *row in zip(
                block.names, means, ratios, trusted, passing, chance, best, strict=True
            )
        ]

    _, blocks = estimate(task, judge, sample)
    rows = {row[0]: row for block in blocks for row in block}
    schema = {
        "feature": pl.String,
        "mean_score": pl.Float64,
        "score": pl.Float64,
        "pair": pl.Int64,
        "selected": pl.Boolean,
        "reason": pl.String,
    }
    table = pl.DataFrame([rows[name] for name in task.features], schema, orient="row")
    first, second = np.divmod(table["pair"].to_numpy(), len(classes))
    pair = [
        classes.labels.gather(first).alias("class"),
        classes.labels.gather(second).alias("other"),
    ]
    return table.select("feature", "score", "mean_score", *pair, "selected", "reason")


def _verdict(
    bars: Floats,
    classes: Classes,
    ratios: Floats,
    trusted: Floats,
    passing: Floats,
    chance: Floats,
    best: int,
) -> tuple[float, int, bool, str]:
    def describe(pair: int) -> str:
        first, second = (classes.names[code] for code in divmod(pair, len(classes)))
        return f"ratio {ratios[pair]:.3f} for {first} against {second}"

    score, largest, passed = max(float(trusted[best]), 0), ratios.argmax(), passing.argmax()
    if passing[passed] > 0:
        kind = "threshold" if bars[passed] == bars[np.isfinite(bars)].max() else "focus threshold"
        return score, best, True, f"{describe(int(passed))} is above the {kind}, {bars[passed]:g}"
    if ratios[largest] > bars[largest]:
        level = min(chance[largest], 2)
        reason = f"{describe(int(largest))} is within chance, which can reach {level:.3f} here"
    else:
        reason = f"{describe(int(largest))} is not above the threshold, {bars[largest]:g}"
    return score, best if trusted[best] >= 0 else int(largest), False, reason


def ratio_schema(labels: pl.DataType) -> Schema:
    pair = {"feature": pl.String(), "class": labels, "other": labels}
    return pair | dict.fromkeys(("ratio", "chance"), pl.Float64())
