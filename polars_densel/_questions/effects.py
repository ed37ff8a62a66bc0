"""What a column's rates come to: which way they go, and how far."""

from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._questions.rates import Rates

_STEADY = 0.75
"""A correlation between the bins' order and their rates, from which one can say "the higher"."""


class Side(NamedTuple):
    phrase: str
    rate: float


class Effect(NamedTuple):
    code: int
    most: Side
    least: Side
    lift: float
    """Of `most`."""
    rises: bool | None
    """Whether the class grows commoner with the column; None if there is no steady trend."""

    @classmethod
    def of(cls, rates: Rates, classes: Classes) -> Effect | None:
        """It quotes the two ends of a steady trend, or else the bins most surely high and low."""
        code = rates.telling_class(classes)
        usable = np.flatnonzero(rates.sizeable(code))
        rate, (low, high) = rates.rate[code], rates.interval(code)
        most, least = usable[low[usable].argmax()], usable[high[usable].argmin()]
        if rate[most] <= rate[least]:
            most, least = usable[rate[usable].argmax()], usable[rate[usable].argmin()]
        if rate[most] <= max(rate[least], rates.average[code]):
            return None
        ordered, rises = usable[usable < rates.ordered], None
        if len(ordered) > 2 and most in ordered and least in ordered:
            steadiness = _correlation(ordered, rate[ordered], rates.rows[ordered])
            bottom, top = ordered[[0, -1] if steadiness > 0 else [-1, 0]]
            # A hump correlates too, but its end falls clearly short of its peak.
            holds = high[top] >= low[most] and rate[top] > max(rate[bottom], rates.average[code])
            if abs(steadiness) >= _STEADY and holds:
                rises, least, most = steadiness > 0, bottom, top
        sides = [Side(rates.bins[at].phrase, float(rate[at])) for at in (most, least)]
        return cls(code, sides[0], sides[1], float(rate[most] / rates.average[code]), rises)


def _correlation(places: Ints, rates: Floats, rows: Floats) -> float:
    spread = np.cov(places, rates, aweights=rows, bias=True)
    return float(spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1])) if np.ptp(rates) else 0.0
