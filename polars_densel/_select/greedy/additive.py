"""An additive model of the chosen columns, fitted by componentwise boosting (Buhlmann and Yu)."""

from collections.abc import Sequence

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.threads import even_pieces, in_parallel
from polars_densel._select.greedy.losses import Loss
from polars_densel._select.greedy.main_effects import fit_effects
from polars_densel._select.greedy.residuals import TINY, Residuals
from polars_densel._select.greedy.scales import Scales

_ROUNDS = (2, 10)
_VALUES_IN_ALL_ROUNDS = 2**18
"""After each choice, a small table can afford more rounds of refitting than a large one."""
_WORTH_A_ROUND = 2.0
"""In sds."""
_VALUES_PER_TASK = 2**18
"""Fewer are summed in less time than it takes to start a thread."""
_NO_BUCKETS = np.empty(0, np.intp)


class AdditiveModel:
    def __init__(self, loss: Loss, scales: Scales) -> None:
        self._table, self._loss, self._scales = loss.table, loss.even(), scales
        self.fitted = loss.start()

    def effects(self, columns: Ints, residuals: Residuals) -> tuple[Floats, Floats]:
        """Each column's gain, as a share of the residuals, and its evidence in sds."""
        if len(columns) * residuals.statistics.size < _VALUES_PER_TASK:
            found = self._fit(columns, residuals)[0]
        else:
            parts = even_pieces(columns.tolist(), len(columns))
            found = np.vstack(in_parallel(lambda part: self._fit(part, residuals)[0], parts))
        return found[:, 0] / (residuals.whole_gain + TINY), found[:, 1]

    def effect(self, column: int, residuals: Residuals) -> Floats:
        """By bin and residual."""
        return self._fit([column], residuals)[1]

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
        column = chosen[-1]
        for done in range(int(np.clip(_VALUES_IN_ALL_ROUNDS // self.fitted.size, *_ROUNDS))):
            residuals = self._loss.residuals(self.fitted)
            if done:
                gains, evidence = self.effects(np.array(chosen), residuals)
                if evidence[gains.argmax()] < _WORTH_A_ROUND:
                    return
                column = chosen[int(gains.argmax())]
            self._loss.add_effect(self.fitted, column, self.effect(column, residuals))
