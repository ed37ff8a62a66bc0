"""Forward selection: each column is chosen for what it adds to those before it.

The chosen columns make a model: an additive one, corrected among neighbours in random trees. A
candidate's gain is the share of that model's residuals that it explains, on its own over all rows
or among the neighbours, whichever is more.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._engine.threads import even_pieces, in_parallel
from polars_densel._select.greedy import chance, pairs
from polars_densel._select.greedy.additive import AdditiveModel
from polars_densel._select.greedy.forest import Forest, some_rows
from polars_densel._select.greedy.losses import Loss
from polars_densel._select.greedy.ranks import ranks_of, squared_correlations
from polars_densel._select.greedy.residuals import TINY, Residuals
from polars_densel._select.greedy.scales import Scales

_WORTH_CORRECTING = 0.02
"""If neighbours explain less of the residuals in a sample, no trees are grown on all the rows."""
_LOCAL_CREDIT = 0.5
"""Leaves are small, so a later model can use only part of what is gained inside them."""
_COPY = 0.9995
"""The squared correlation of ranks that binning leaves between a column and its copy."""
_PRIOR_MERIT, _CLEAR = 2.0, 6.0
"""Among gains the size of noise, a column that is clear alone (up to 6 sds) is the better bet."""
_CHEAP_PRODUCTS = 2**28
"""So many take a few milliseconds, and are tried before the first choice."""
_BLOCK_COLUMNS = 64


class Choice(NamedTuple):
    column: int
    gain: float
    """The share of the first residuals that it explains."""
    classes: tuple[int, int]
    """The two that it helps most to tell apart."""
    above_chance: bool
    partner: int | None = None


class _Stage(NamedTuple):
    """The candidates for one choice, and the model that they would add to."""

    candidates: Ints
    gains: Floats
    evidence: Floats
    fitted: Floats
    residuals: Residuals


class Search:
    def __init__(self, loss: Loss, known: Sequence[int]) -> None:
        """The `known` columns are there already."""
        table = loss.table
        self._table, self._loss, self._scales = table, loss, Scales.of(table)
        self._model = AdditiveModel(loss, self._scales)
        self._open = self._scales.used > 1
        self._merits: dict[int, float] = {}
        """The chosen columns, in order."""
        self._likeness: list[Floats] = []
        """For each of them, its squared correlation with every column."""
        self._first = loss.residuals(self._model.fitted)
        every = np.arange(len(table.names))
        self._gains_alone, self._evidence_alone = self._model.effects(every, self._first)
        for column in sorted(known, key=lambda at: -self._gains_alone[at]):
            self._add(column, self._gains_alone[column])

    def choices(self, most: int, *, sure: bool) -> Iterator[Choice]:
        """With `sure`, it stops when no column adds more than chance."""
        products_remain, clear = True, chance.discoveries(self._evidence_alone)
        while most > 0 and self._open.any():
            stage = self._stage()
            left = stage.residuals.loss / self._first.loss
            real = chance.above_chance(stage.gains, stage.evidence, clear[stage.candidates], left)
            found, spent = [self._best_column(stage, real, sure=sure)], not real.any()
            cheap = len(stage.candidates) ** 2 * len(self._table.codes) < _CHEAP_PRODUCTS
            if most > 1 and products_remain and (spent or (cheap and not self._merits)):
                pair = self._best_pair(stage, found[0])
                found, products_remain = pair or found, bool(pair) or not spent
            if sure and not found[0].above_chance:
                return
            for choice in found:
                yield choice
                most -= 1
                if most:
                    self._add(choice.column, max(one.gain for one in found))

    def _add(self, column: int, merit: float) -> None:
        self._merits[column] = merit
        self._model.refit(list(self._merits))
        self._likeness.append(self._likeness_to(column))
        self._open &= self._likeness[-1] < _COPY
        self._open[column] = False

    def _likeness_to(self, column: int) -> Floats:
        table, rows = self._table, some_rows(self._table, list(self._merits))
        shares = table.weights[rows] / table.weights[rows].sum()
        own = ranks_of(table.bins, self._scales, np.array([column]), rows)[:, 0].astype(float)
        own -= np.sum(shares * own)
        own /= np.sqrt(np.sum(shares * own**2) + 1e-6)

        def correlate(block: Sequence[int]) -> Floats:
            ranks = ranks_of(table.bins, self._scales, np.array(block), rows)
            return squared_correlations(ranks, own, shares)

        blocks = even_pieces(range(len(table.names)), _BLOCK_COLUMNS)
        return np.concatenate(in_parallel(correlate, blocks))

    def _stage(self) -> _Stage:
        table, candidates, chosen = self._table, np.flatnonzero(self._open), list(self._merits)
        if not chosen:
            alone = self._gains_alone[candidates], self._evidence_alone[candidates]
            return _Stage(candidates, *alone, self._model.fitted, self._first)
        forests = self._forests(some_rows(table, chosen))
        fitted, sampled = self._corrected(forests[0])
        residuals = self._loss.residuals(fitted)
        gains, evidence = self._model.effects(np.append(candidates, chosen), residuals)
        # What the model has left of a chosen column's effect is not to the credit of one like it.
        count = len(candidates)
        echo = np.max(np.array(self._likeness)[:, candidates] * gains[count:, None], axis=0)
        new = np.maximum(1 - echo / (gains[:count] + TINY), 0)
        misses = np.empty(len(table.codes), np.float32)
        misses[forests[0].rows] = self._loss.misses(forests[0].rows, sampled)
        local = np.min([one.gains(candidates, misses[one.rows]) for one in forests], axis=0)
        gains = np.maximum(gains[:count] * new, _LOCAL_CREDIT * local[0])
        evidence = np.maximum(evidence[:count] * np.sqrt(new), local[1])
        return _Stage(candidates, gains, evidence, fitted, residuals)

    def _forests(self, rows: Ints) -> list[Forest]:
        """One for each way in which the rows depend on each other."""
        clusterings: Sequence[Ints | None] = self._table.clusterings or [None]
        return [Forest.of(self._loss, self._scales, self._merits, rows, one) for one in clusterings]

    def _corrected(self, forest: Forest) -> tuple[Floats, Floats]:
        """The fitted values of all rows, and of the forest's own."""
        additive = self._model.fitted
        sampled, explained = forest.corrected(additive)
        everywhere = sampled
        if len(forest.rows) < len(additive):
            if explained < _WORTH_CORRECTING:
                return additive, sampled
            forest = self._forests(np.arange(len(additive), dtype=np.uint32))[0]
            everywhere = forest.corrected(additive)[0]
        fitted = np.empty_like(additive)
        fitted[forest.rows] = everywhere
        return fitted, sampled

    def _best_column(self, stage: _Stage, real: Bools, *, sure: bool) -> Choice:
        noise_gain = 1 / (self._table.worth * stage.residuals.dimensions)
        clearness = np.minimum(self._evidence_alone[stage.candidates], _CLEAR)
        merits = stage.gains + _PRIOR_MERIT * noise_gain * np.log1p(clearness**2)
        # Rounding lets the name settle a tie, and not the order in which the rows were summed.
        best = np.where(real | (not sure), merits, -1).astype(np.float32).round(7).argmax()
        return self._choice(stage, stage.candidates[best], stage.gains[best], bool(real[best]))

    def _best_pair(self, stage: _Stage, rival: Choice) -> list[Choice]:
        """Two columns whose product gains more than two such as the rival, if there are any."""
        table, among = self._table, stage.candidates[: pairs.MOST_COLUMNS]
        rows = some_rows(table, list(self._merits) or [rival.column])
        levels = among[~table.ordered[among] & (self._scales.used[among] > 2)]
        levels = levels[: pairs.MOST_COLUMNS // pairs.ORDERS_OF_LEVELS]
        parts = [among, *[levels] * (pairs.ORDERS_OF_LEVELS - 1)]
        ranks = [ranks_of(table.bins, self._scales, own, rows, at) for at, own in enumerate(parts)]
        owners = np.concatenate(parts)
        pair = pairs.strongest_product(
            np.hstack(ranks),
            owners,
            stage.residuals.statistics[rows, :-2],
            table.weights[rows],
            [buckets[rows] for buckets in table.clusterings],
        )
        if pair.evidence <= chance.critical_sds(pairs.DIRECTIONS * len(owners) ** 2):
            return []
        first = self._choice(
            stage, pair.first, stage.gains[stage.candidates == pair.first][0], True
        )
        second = self._choice(stage, pair.second, pair.gain, True)
        if second.gain <= 2 * rival.gain:
            return []
        return [first._replace(partner=second.column), second._replace(partner=first.column)]

    def _choice(self, stage: _Stage, column: int, gain: float, above_chance: bool) -> Choice:
        share = gain * stage.residuals.loss / self._first.loss
        effect = self._model.effect(column, stage.residuals)
        classes = self._loss.most_helped(column, effect, stage.fitted)
        return Choice(int(column), float(share), classes, above_chance)
