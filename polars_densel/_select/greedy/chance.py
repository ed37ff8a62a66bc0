"""Which candidates add more than the best of the noise columns would."""

import numpy as np
from scipy.special import ndtri

from polars_densel._arrays import Bools, Floats

_FALSE_ALARMS = 0.01
"""The chance, at each choice, that the best of the noise columns is taken for a real one."""
_TESTS_PER_COLUMN = 2
"""On its own, and among neighbours."""
_LIKELY = 2.0
"""In sds."""
_WORTH_HAVING = 0.01
"""As a share of the residuals. In thousands of rows, so large a gain is beyond chance anyway."""
_NOTHING_LEFT = 0.001
"""As a share of the first residuals."""


def critical_sds(comparisons: Floats | int) -> Floats:
    """Bonferroni's bound."""
    return np.asarray(-ndtri(_FALSE_ALARMS / np.asarray(comparisons)))


def discoveries(evidence: Floats) -> Bools:
    """By Benjamini and Hochberg's rule."""
    falling = -np.sort(-evidence)
    comparisons = _TESTS_PER_COLUMN * len(evidence) / np.arange(1, len(evidence) + 1)
    found: Bools = evidence >= falling[falling > critical_sds(comparisons)].min(initial=np.inf)
    return found


def above_chance(gains: Floats, evidence: Floats, discovered: Bools, loss_left: float) -> Bools:
    """A column that was `discovered` on its own is no noise, and need only be likely to help.

    Few rows can never prove more: the first columns fit them better than they will fit new ones.
    """
    likely = (evidence > _LIKELY) & (gains > _WORTH_HAVING) & (loss_left > _NOTHING_LEFT)
    proven = evidence > critical_sds(_TESTS_PER_COLUMN * len(evidence))
    found: Bools = proven | (discovered & likely)
    return found
