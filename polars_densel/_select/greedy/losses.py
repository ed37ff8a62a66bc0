"""What the search minimises: misses of the classes, or the squared error of a number.

A model's `fitted` values are by row and class, or by row with one column for a number.
"""

from dataclasses import dataclass

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.compiled import summing_kernel
from polars_densel._select.greedy.confusion import most_helped
from polars_densel._select.greedy.residuals import TINY, Residuals
from polars_densel._select.greedy.table import Table

_LARGEST_STEP = 2.0
"""In logits. Newton's step overshoots where a bin holds one class only."""
_LEAST_CHANCE = 1e-4
_VARIANCE = 0.25
"""A number is scaled to vary as two even classes do, so that the same priors suit it."""
_TAILS = 0.005
"""So much of each end of a number is drawn in, or a few wild values would choose the columns."""


@dataclass(frozen=True)
class ClassLoss:
    table: Table
    costs: Floats
    """`costs[a, b]` weighs taking class a for class b."""

    @classmethod
    def of(cls, table: Table, importance: Floats) -> ClassLoss:
        return cls(table, np.sqrt(importance) * (1 - np.eye(len(importance))))

    def even(self) -> ClassLoss:
        """With every pair of classes as important as any other."""
        return ClassLoss.of(self.table, np.ones_like(self.costs))

    def start(self) -> Floats:
        """Chances are as if the classes were equally likely."""
        return np.full((len(self.table.codes), len(self.costs)), 1 / len(self.costs), np.float32)

    def residuals(self, fitted: Floats) -> Residuals:
        return Residuals.of(self.table, fitted, self.costs)

    def add_effect(self, fitted: Floats, column: int, effect: Floats) -> None:
        _multiply_odds(fitted, self.table.bins[column], np.exp(_logits(effect)))

    def outcomes(self, rows: Ints) -> tuple[Ints, Floats]:
        """Codes that are equal where the rows' outcomes are, and the numbers if there are any."""
        return self.table.codes[rows], np.empty(0, np.float32)

    def errors(self, rows: Ints, fitted: Floats) -> Floats:
        errors: Floats = (self.table.codes[rows, None] == np.arange(len(self.costs))) - fitted
        return errors

    def valid(self, fitted: Floats) -> Floats:
        chances: Floats = np.maximum(fitted, _LEAST_CHANCE)
        chances /= np.einsum("ik->i", chances)[:, None]
        return chances

    def misses(self, rows: Ints, fitted: Floats) -> Floats:
        """By how much each row's own class should be likelier."""
        misses: Floats = np.einsum("ik,ik->i", fitted, self.costs[self.table.codes[rows]])
        return misses

    def most_helped(self, column: int, effect: Floats, fitted: Floats) -> tuple[int, int]:
        return most_helped(self.table, column, _logits(effect), fitted, self.costs)


@dataclass(frozen=True)
class SquaredLoss:
    table: Table
    numbers: Floats
    codes: Ints
    """Equal for equal numbers."""

    @classmethod
    def of(cls, table: Table, numbers: Floats) -> SquaredLoss:
        distinct, codes = np.unique(numbers, return_inverse=True)
        shares = np.bincount(codes, table.weights) / table.worth
        values = _without_tails(distinct, shares)
        values /= np.abs(values).max() or 1  # against overflow
        values -= np.sum(shares * values)
        values *= np.sqrt(_VARIANCE / (np.sum(shares * values**2) or 1))
        return cls(table, values.astype(np.float32)[codes], codes.astype(np.uint32))

    def even(self) -> SquaredLoss:
        return self

    def start(self) -> Floats:
        return np.zeros((len(self.numbers), 1), np.float32)

    def residuals(self, fitted: Floats) -> Residuals:
        table, errors = self.table, self.numbers - fitted[:, 0]
        errors = errors - np.sum(table.weights * errors) / table.worth
        weighted, statistics = table.weights * errors, np.empty((len(errors), 3), np.float32)
        statistics[:, 0] = weighted
        statistics[:, 1] = weighted**2 / table.counts
        statistics[:, 2] = _VARIANCE * table.weights
        loss = float(np.sum(weighted * errors)) + TINY
        return Residuals(statistics, 1.0, loss, loss / _VARIANCE)

    def add_effect(self, fitted: Floats, column: int, effect: Floats) -> None:
        fitted[:, 0] += (_VARIANCE * effect[:, 0]).astype(np.float32).take(self.table.bins[column])

    def outcomes(self, rows: Ints) -> tuple[Ints, Floats]:
        return self.codes[rows], self.numbers[rows]

    def errors(self, rows: Ints, fitted: Floats) -> Floats:
        return self.numbers[rows, None] - fitted

    def valid(self, fitted: Floats) -> Floats:
        return fitted

    def misses(self, rows: Ints, fitted: Floats) -> Floats:
        return self.errors(rows, fitted)[:, 0]

    def most_helped(self, _column: int, _effect: Floats, _fitted: Floats) -> tuple[int, int]:
        """Low values against high ones."""
        return 0, len(self.table.classes) - 1


type Loss = ClassLoss | SquaredLoss


def _without_tails(distinct: Floats, shares: Floats) -> Floats:
    """Winsorised, but never so far that an end joins the median, as rare claims would join 0."""
    finite = np.flatnonzero(np.isfinite(distinct))
    if len(finite) < 3:
        return np.arange(len(distinct), dtype=float)
    running = np.cumsum(shares)
    median = running.searchsorted(0.5)
    below, above = running[median] - shares[median], 1 - running[median]
    ends = running.searchsorted([2 * _TAILS * below, 1 - 2 * _TAILS * above])
    low, high = distinct[ends.clip(finite[0], finite[-1])]
    return distinct.clip(low, high)


def _logits(effect: Floats) -> Floats:
    """By bin and class. Of two classes, the effect has only the first."""
    logits = effect.clip(-_LARGEST_STEP, _LARGEST_STEP)
    return np.hstack([logits, np.zeros_like(logits)]) if logits.shape[1] == 1 else logits


@summing_kernel
def _multiply_odds(chances: Floats, bins: Ints, factors: Floats) -> None:
    for row in range(len(chances)):
        total = 0.0
        for code in range(chances.shape[1]):
            total += chances[row, code] * factors[bins[row], code]
        for code in range(chances.shape[1]):
            # The floor keeps clear of the subnormal numbers, which are slow.
            chances[row, code] = max(chances[row, code] * factors[bins[row], code] / total, 1e-12)
