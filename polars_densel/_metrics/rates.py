"""Error rates and the other statistics of a confusion table."""

import math
from statistics import NormalDist

import numpy as np

from polars_densel._arrays import Floats, Ints

TAIL = 0.025
Z = NormalDist().inv_cdf(1 - TAIL)


def exact_interval(hits: Floats, n: Floats) -> tuple[Floats, Floats]:
    """The 95% Clopper-Pearson interval of a share."""
    from scipy.special import betaincinv

    low = np.where(hits > 0, betaincinv(hits, n - hits + 1, TAIL), 0)
    return low, np.where(hits < n, betaincinv(hits + 1, n - hits, 1 - TAIL), 1)


@np.errstate(all="ignore")
def balanced_error(e: Floats, m: Floats, group: Ints, groups: int) -> dict[str, Floats]:
    """From the error rate `e` and size `m` of each class of each group."""
    k = np.bincount(group, minlength=groups)

    def combined(squares: Floats) -> Floats:
        spread: Floats = np.sqrt(np.bincount(group, squares, groups)) / k
        return spread

    ber = np.bincount(group, e, groups) / k
    # Each class brings its own exact interval, which stays wide when it has no errors.
    low, high = exact_interval(e * m, m)
    # Those are lopsided, but a mean of many classes is near normal, and needs room on both sides.
    normal = Z * combined(np.where(m >= 2, e * (1 - e) / (m - 1), 1 / 4))
    return {
        "ber": ber,
        "sigma": combined(e * (1 - e) / m),
        "low": np.maximum(ber - np.maximum(combined((e - low) ** 2), normal), 0),
        "high": np.minimum(ber + np.maximum(combined((high - e) ** 2), normal), 1),
    }


def challenge_score(ber: float, guess: float, sigma: float) -> float:
    d = abs(guess - ber)
    return ber + d * (-math.expm1(-d / sigma) if sigma else 1)


@np.errstate(all="ignore")
def overall(table: Floats, worth: float) -> dict[str, float]:
    """Truth is in rows. A further column counts the rows that got no prediction.

    The table is `worth` so many independent rows.
    """
    from scipy.special import betainc

    table = table * (worth / table.sum())
    n, square = table.sum(), table[:, :-1]
    correct, truth = square.trace(), table.sum(1)
    low, high = exact_interval(correct, n)
    expected, largest = truth @ square.sum(0) / n**2, truth.max() / n
    return {
        "accuracy": correct / n,
        "accuracy_low": float(low),
        "accuracy_high": float(high),
        "kappa": (correct / n - expected) / (1 - expected),
        "no_information_rate": largest,
        "accuracy_p_value": betainc(correct, max(n - correct, 0) + 1, largest) if correct else 1.0,
        "mcnemar_p_value": _mcnemar(square),
    }


def _mcnemar(square: Floats) -> float:
    """Bowker's test of symmetry; with two classes, McNemar's with its continuity correction."""
    from scipy.special import chdtrc

    upper = np.triu_indices(len(square), 1)
    gap, both = np.abs(square - square.T)[upper], (square + square.T)[upper]
    if len(square) == 2 and gap.any():
        gap = np.maximum(gap - 1, 0)
    return float(chdtrc(len(gap), np.sum(gap**2 / both))) if len(gap) else math.nan


@np.errstate(all="ignore")
def by_class(table: Floats) -> dict[str, Floats]:
    """Each class against all the others; NaN where a rate is undefined."""
    n, hits, truth, called = table.sum(), table.diagonal(), table.sum(1), table[:, :-1].sum(0)
    rejections = n - truth - called + hits
    sensitivity, specificity, precision = hits / truth, rejections / (n - truth), hits / called
    return {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "precision": precision,
        "recall": sensitivity,
        "f1": np.where(truth * called > 0, 2 * hits / (truth + called), np.nan),
        "pos_pred_value": precision,
        "neg_pred_value": rejections / (n - called),
        "prevalence": truth / n,
        "detection_rate": hits / n,
        "detection_prevalence": called / n,
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "error_rate": (truth - hits) / truth,
    }
