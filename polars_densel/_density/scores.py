"""The one result of comparing the columns, which every ranking, table and chart reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._density.area import FALSE_DISCOVERIES
from polars_densel._density.details import Detail
from polars_densel._density.evidence import q_values
from polars_densel._density.passes import Block, Passes
from polars_densel._density.problem import Problem
from polars_densel._engine.threads import in_parallel
from polars_densel.exceptions import silenced

_TIE_BREAK = 1e-9
"""Of two pairs with one score, usually 0, the one with the larger ratio is named."""


@dataclass(frozen=True)
class Scores:
    """Arrays follow the problem's features. `density="r"` leaves the p- and q-values NaN."""

    passes: Passes
    score: Floats
    """By feature and class: of the class against the one that it differs from most."""
    ratio: Floats
    other: Ints
    mean_score: Floats
    """Over all pairs of classes."""
    p_value: Floats
    q_value: Floats

    @classmethod
    def of(cls, problem: Problem) -> Scores:
        return cls._of(problem, lambda _: None)

    @classmethod
    def with_digests[Digest](
        cls, problem: Problem, digest: Callable[[str, Detail], Digest]
    ) -> tuple[Scores, dict[str, Digest]]:
        """And something of each column's details, which are too large to keep for all."""
        found: dict[str, Digest] = {}

        def visit(block: Block) -> None:
            found.update(zip(block.names, _digested(block, digest), strict=True))

        scores = cls._of(problem, visit)
        return scores, {name: found[name] for name in problem.features}

    @classmethod
    def _of(cls, problem: Problem, visit: Callable[[Block], None]) -> Scores:
        passes = Passes.of(problem)
        classes = passes.sample.classes
        place = {name: at for at, name in enumerate(problem.features)}
        score, ratio = np.zeros((2, len(place), len(classes)))
        other = np.zeros(score.shape, np.intp)
        mean_score, p_value = np.zeros((2, len(place)))
        for block in passes.blocks(problem.features):
            at, ratios = [place[name] for name in block.names], np.nan_to_num(block.ratio)
            best = (block.score + _TIE_BREAK * ratios - np.eye(len(classes))).argmax(2)
            score[at] = np.take_along_axis(block.score, best[..., None], 2)[..., 0]
            ratio[at] = np.take_along_axis(ratios, best[..., None], 2)[..., 0]
            other[at], p_value[at] = best, block.p_value
            mean_score[at] = block.score.sum((1, 2)) / (len(classes) * (len(classes) - 1))
            visit(block)
        return cls(passes, score, ratio, other, mean_score, p_value, q_values(p_value))

    def digests[Digest](
        self, names: Sequence[str], digest: Callable[[str, Detail], Digest]
    ) -> dict[str, Digest]:
        """The same for a few columns that the scores have singled out. It takes a pass."""
        found: dict[str, Digest] = {}
        with silenced():
            for block in self.passes.blocks(names):
                found.update(zip(block.names, _digested(block, digest), strict=True))
        return {name: found[name] for name in names}

    @property
    def problem(self) -> Problem:
        """With bands for a numeric target."""
        return self.passes.problem

    @property
    def classes(self) -> Classes:
        return self.passes.sample.classes

    @property
    def beyond_chance(self) -> Bools:
        """The one rule: a q-value of at most 0.05, where there is one."""
        return ~(self.q_value > FALSE_DISCOVERIES)

    @cached_property
    def real(self) -> set[str]:
        """The features that are beyond chance."""
        return set(compress(self.problem.features, self.beyond_chance))

    @property
    def best_class(self) -> Ints:
        """By feature: the first class of the pair that it separates best."""
        best: Ints = (self.score + _TIE_BREAK * self.ratio).argmax(1)
        return best

    def of_class(self, by_class: Floats, codes: Ints) -> Floats:
        """One value for each feature, from values by feature and class."""
        return by_class[np.arange(len(codes)), codes]


def _digested[Digest](block: Block, digest: Callable[[str, Detail], Digest]) -> list[Digest]:
    return in_parallel(
        lambda at: digest(block.names[at], block.detail(at)), range(len(block.names))
    )
