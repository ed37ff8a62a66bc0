"""The one result of comparing the columns, which every ranking, table and chart reads."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._density.area import FALSE_DISCOVERIES
from polars_densel._density.details import Detail
from polars_densel._density.evidence import q_values
from polars_densel._density.passes import compared_blocks
from polars_densel._density.task import Task

_TIE_BREAK = 1e-9
"""Of two pairs with one score, usually 0, the one with the larger ratio is named."""


@dataclass(frozen=True)
class Scores:
    """Arrays follow the task's features. `density="r"` leaves the p- and q-values NaN."""

    task: Task
    classes: Classes
    score: Floats
    """By feature and class: of the class against the one that it differs from most."""
    ratio: Floats
    other: Ints
    mean_score: Floats
    """Over all pairs of classes."""
    p_value: Floats
    q_value: Floats
    details: dict[str, Detail]
    """Empty unless they were asked for, as they grow with columns times classes times cells."""

    @classmethod
    def of(cls, task: Task, *, details: bool = False) -> Scores:
        classes, blocks = compared_blocks(task)
        place = {name: at for at, name in enumerate(task.features)}
        score, ratio = np.zeros((2, len(place), len(classes)))
        other = np.zeros(score.shape, np.intp)
        mean_score, p_value = np.zeros((2, len(place)))
        kept: dict[str, Detail] = {}
        for block in blocks:
            at, ratios = [place[name] for name in block.names], np.nan_to_num(block.ratio)
            best = (block.score + _TIE_BREAK * ratios - np.eye(len(classes))).argmax(2)
            score[at] = np.take_along_axis(block.score, best[..., None], 2)[..., 0]
            ratio[at] = np.take_along_axis(ratios, best[..., None], 2)[..., 0]
            other[at], p_value[at] = best, block.p_value
            mean_score[at] = block.score.sum((1, 2)) / (len(classes) * (len(classes) - 1))
            if details:
                kept |= {name: block.detail(row) for row, name in enumerate(block.names)}
        kept = {name: kept[name] for name in task.features if details}
        return cls(task, classes, score, ratio, other, mean_score, p_value, q_values(p_value), kept)

    @property
    def beyond_chance(self) -> Bools:
        """The one rule: a q-value of at most 0.05, where there is one."""
        return ~(self.q_value > FALSE_DISCOVERIES)

    @property
    def best_class(self) -> Ints:
        """By feature: the first class of the pair that it separates best."""
        best: Ints = (self.score + _TIE_BREAK * self.ratio).argmax(1)
        return best

    def of_class(self, by_class: Floats, codes: Ints) -> Floats:
        """One value for each feature, from values by feature and class."""
        return by_class[np.arange(len(codes)), codes]
