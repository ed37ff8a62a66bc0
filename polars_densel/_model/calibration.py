"""Turning a classifier's scores into probabilities, and those into the class with the lowest BER.

This is Platt's scaling for any number of classes: one slope for the log scores, and an intercept
for each class, fitted on rows that the classifier has not seen.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from polars_densel._arrays import Floats, Ints

_LEAST_SCORE = 0.002
"""Less than one tree's vote in a forest. A score of 0 is no certainty."""
_SLOPES = (0.05, 20.0)
"""Even if validation shows nothing, the order of the scores is kept."""
_PRIOR_ROWS = 0.5
"""Draws the fit towards scores that are right as they are, which matters in tiny tables."""
_MOST_VALUES = 2**22


@dataclass(frozen=True)
class Calibration:
    shares: Floats
    """Of the classes in training."""
    slope: float = 1.0
    offsets: Floats | float = 0.0

    @classmethod
    def fit(cls, shares: Floats, scores: Floats, codes: Ints, weights: Floats) -> Calibration:
        """`scores` are as if the classes were equally likely, and NaN for a class never seen."""
        rows = np.flatnonzero(~np.isnan(scores[np.arange(len(codes)), codes]))
        rows = rows[:: len(rows) * len(shares) // _MOST_VALUES + 1]
        logs, codes, weights = _logs(scores[rows]), codes[rows], weights[rows]
        totals = np.bincount(codes, weights, len(shares))
        if np.count_nonzero(present := totals > 0) < 2:
            return cls(shares)
        weights = weights * (shares / np.where(present, totals, 1))[codes]
        weights *= weights.sum() / np.sum(weights**2)  # Kish's effective rows
        base, own = np.where(present, np.log(shares), -np.inf), (np.arange(len(codes)), codes)

        def loss(settings: Floats) -> tuple[float, Floats]:
            misses = _softmax(settings[0] * logs + settings[1:] + base)
            away = np.append(np.log(settings[0]), settings[1:])
            value = _PRIOR_ROWS / 2 * np.sum(away**2) - np.sum(
                weights * np.log(misses[own] + 1e-300)
            )
            misses[own] -= 1
            misses *= weights[:, None]
            away[0] /= settings[0]
            return value, np.append(np.sum(misses * logs), misses.sum(0)) + _PRIOR_ROWS * away

        start, bounds = np.append(1.0, np.zeros(len(shares))), [(None, None)] * len(shares)
        found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[_SLOPES, *bounds]).x
        return cls(shares, float(found[0]), found[1:])

    def probabilities(self, scores: Floats) -> Floats:
        return _softmax(self.slope * _logs(scores) + (self.offsets + np.log(self.shares)))

    def decisions(self, probabilities: Floats) -> Ints:
        """The class that has grown likeliest beside its share: the Bayes rule for the BER."""
        found: Ints = (probabilities / self.shares).argmax(1)
        return found


def _logs(scores: Floats) -> Floats:
    found: Floats = np.log(np.nan_to_num(scores) + _LEAST_SCORE)
    return found


def _softmax(logits: Floats) -> Floats:
    """The logits are bounded, so they need no shifting."""
    odds: Floats = np.exp(logits)
    odds /= np.einsum("ik->i", odds)[:, None]
    return odds
