"""An additive model of the chosen columns, fitted by componentwise boosting (Buhlmann and Yu)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.compiled import summing_kernel
from polars_densel._engine.threads import even_pieces, in_parallel
from polars_densel._select.greedy.main_effects import fit_effects
from polars_densel._select.greedy.residuals import TINY, Residuals
from polars_densel._select.greedy.scales import Scales
from polars_densel._select.greedy.table import Table

_LARGEST_STEP = 2.0
"""In logits. Newton's step overshoots where a bin holds one class only."""
_ROUNDS = (2, 10)
_VALUES_IN_ALL_ROUNDS = 2**18
"""After each choice, a small table can afford more rounds of refitting than a large one."""
_WORTH_A_ROUND = 2.0
"""In sds."""
_VALUES_PER_TASK = 2**18
"""Fewer are summed in less time than it takes to start a thread."""
_NO_BUCKETS = np.empty(0, np.intp)


class AdditiveModel:
    def __init__(self, table: Table, scales: Scales) -> None:
        self._table, self._scales, classes = table, scales, len(table.classes)
        self.chances = np.full((len(table.codes), classes), 1 / classes, np.float32)
        """By row and class, as if the classes were equally likely."""

    def effects(self, columns: Ints, residuals: Residuals) -> tuple[Floats, Floats]:
        """Each column's gain, as a share of the residuals, and its evidence in sds."""
        if len(columns) * residuals.statistics.size < _VALUES_PER_TASK:
            found = self._fit(columns, residuals)[0]
        else:
            parts = even_pieces(columns.tolist(), len(columns))
            found = np.vstack(in_parallel(lambda part: self._fit(part, residuals)[0], parts))
        return found[:, 0] / (residuals.whole_gain + TINY), found[:, 1]

    def logits(self, column: int, residuals: Residuals) -> Floats:
        """The column's effect, by bin and class."""
        fit = self._fit([column], residuals)[1].clip(-_LARGEST_STEP, _LARGEST_STEP)
        return np.hstack([fit, np.zeros_like(fit)]) if fit.shape[1] == 1 else fit

    def _fit(self, columns: Sequence[int] | Ints, residuals: Residuals) -> tuple[Floats, Floats]:
        """If rows depend on each other in two ways, a column must hold up under both."""
        clusterings = self._table.clusterings or [_NO_BUCKETS]
        found = np.empty((len(clusterings), len(columns), 2))
        fits = [
            fit_effects(
                self._table.bins,
                self._scales,
                np.array(columns, np.intp),
                buckets,
                residuals.statistics,
                residuals.dimensions,
                own,
            )
            for buckets, own in zip(clusterings, found, strict=True)
        ]
        return found.min(0), fits[found[:, -1, 0].argmin()]

    def refit(self, chosen: Sequence[int]) -> None:
        """Add the last of these columns, and then let each make room for the others."""
        table, column = self._table, chosen[-1]
        costs = 1 - np.eye(len(table.classes))
        for done in range(int(np.clip(_VALUES_IN_ALL_ROUNDS // self.chances.size, *_ROUNDS))):
            residuals = Residuals.of(table, self.chances, costs)
            if done:
                gains, evidence = self.effects(np.array(chosen), residuals)
                if evidence[gains.argmax()] < _WORTH_A_ROUND:
                    return
                column = chosen[int(gains.argmax())]
            _multiply_odds(self.chances, table.bins[column], np.exp(self.logits(column, residuals)))


@summing_kernel
def _multiply_odds(chances: Floats, bins: Ints, factors: Floats) -> None:
    for row in range(len(chances)):
        total = 0.0
        for code in range(chances.shape[1]):
            total += chances[row, code] * factors[bins[row], code]
        for code in range(chances.shape[1]):
            # The floor keeps clear of the subnormal numbers, which are slow.
            chances[row, code] = max(chances[row, code] * factors[bins[row], code] / total, 1e-12)
