"""Tests of one class against the rest by the sum of a score: of ranks, or of their squares.

These are Wilcoxon's and Mood's tests, with the tail of the permutation distribution from
Skovgaard's (1987) double saddlepoint approximation wherever the normal one could be off.
"""

import numpy as np

from polars_densel._arrays import Floats
from polars_densel._engine.compiled import helper, kernel, summing_kernel

_NORMAL_UP_TO = 1.5
"""Below this many sds no p-value is small, whatever the shape."""
_DECISIVE = 4.5
"""The normal tail is judged at no more sds than this, beyond which any p-value is tiny."""
_TOLERATED_ERROR = 0.2
"""In the logarithm of a p-value."""
_NEWTON_STEPS = 60


@kernel
def rank_scores(pooled: Floats, ordered: bool) -> Floats:
    """By column, kind and cell: centred mid-ranks, and their centred squares.

    Missing, the last cell, has no rank and scores 0; unless the column has just two outcomes, when
    any two scores make the same test. Unordered levels get scores in that case only.
    """
    scores = np.zeros((len(pooled), 2, pooled.shape[1]))
    for at in range(len(pooled)):
        rows, ranks, squares = pooled[at], scores[at, 0], scores[at, 1]
        outcomes, total = 0, 0.0
        for count in rows:
            outcomes += count > 0
        if outcomes < 2 or (outcomes > 2 and not ordered):
            continue
        ranked = len(rows) if outcomes == 2 else len(rows) - 1
        for cell in range(ranked):
            total += rows[cell]
        below = mean_square = 0.0
        for cell in range(ranked):
            ranks[cell] = (below + rows[cell] / 2) / total - 0.5
            mean_square += ranks[cell] ** 2 * rows[cell] / total
            below += rows[cell]
        for cell in range(ranked if outcomes > 2 else 0):
            squares[cell] = ranks[cell] ** 2 - mean_square
    return scores


@summing_kernel
def score_tests(rows: Floats, squares: Floats, scores: Floats, tested: int) -> Floats:
    """By column, kind of score and class: the normal deviate that has the same tail.

    `rows` holds effective counts by column, class and cell, and `squares` their variances.
    """
    columns, classes, cells = rows.shape
    deviates = np.zeros((columns, scores.shape[1], tested))
    pooled, pooled_squares = np.empty(cells), np.empty(cells)
    for at in range(columns):
        for cell in range(cells):
            pooled[cell] = pooled_squares[cell] = 0.0
        for code in range(classes):
            for cell in range(cells):
                pooled[cell] += rows[at, code, cell]
                pooled_squares[cell] += squares[at, code, cell]
        for kind in range(scores.shape[1]):
            score = scores[at, kind]
            total = second = third = fourth = weighted_second = 0.0
            for cell in range(cells):
                square = score[cell] ** 2
                total += pooled[cell]
                second += pooled[cell] * square
                third += pooled[cell] * square * score[cell]
                fourth += pooled[cell] * square**2
                weighted_second += pooled_squares[cell] * square
            if second <= 1e-20 * total or total <= 2:
                continue
            for code in range(tested):
                size = observed = own = own_weighted = 0.0
                for cell in range(cells):
                    size += rows[at, code, cell]
                    observed += rows[at, code, cell] * score[cell]
                    own += rows[at, code, cell] * score[cell] ** 2
                    own_weighted += squares[at, code, cell] * score[cell] ** 2
                p = size / total
                q = 1 - p
                # Heavy weights on extreme scores add more variance than effective sizes allow for.
                weighted = q**2 * own_weighted + p**2 * (weighted_second - own_weighted)
                observed /= np.sqrt(max(weighted / (q**2 * own + p**2 * (second - own)), 1.0))
                variance = p * q * second * total / (total - 1)
                z = abs(observed) / np.sqrt(variance)
                skew = p * q * (q - p) * third / variance**1.5
                kurtosis = p * q * fourth / variance**2
                far = min(z, _DECISIVE)
                error = abs(skew) * far**3 / 6 + kurtosis * far**4 / 24
                if z > _NORMAL_UP_TO and error > _TOLERATED_ERROR:
                    z = _saddlepoint_deviate(pooled, score, size, total, observed)
                deviates[at, kind, code] = z
    return deviates


@helper
def _saddlepoint_deviate(
    pooled: Floats, score: Floats, size: float, total: float, observed: float
) -> float:
    """Tilt each row's chance of being in the class until the size and the sum are those seen."""
    step = _lattice_step(pooled, score)
    sign = 1.0 if observed > 0 else -1.0
    wanted = sign * max(abs(observed) - step / 2, 0.0)  # the correction for continuity
    p = size / total
    level, tilt, gain, size_gap, sum_gap = np.log(p / (1 - p)), 0.0, -1.0, 0.0, 0.0
    level_step = tilt_step = determinant = 0.0
    for _ in range(_NEWTON_STEPS):
        new_level, new_tilt = level + level_step, tilt + tilt_step
        new_gain = new_level * size + new_tilt * wanted - size * np.log(p)
        new_gain -= (total - size) * np.log1p(-p)
        size_gap, sum_gap = size, wanted
        by_level = by_both = by_tilt = 0.0
        for cell in range(len(pooled)):
            if pooled[cell] > 0:
                logit = new_level + new_tilt * score[cell]
                odds = np.exp(-abs(logit))
                chance = (1.0 if logit > 0 else odds) / (1 + odds)
                curvature = pooled[cell] * odds / (1 + odds) ** 2
                new_gain -= pooled[cell] * (max(logit, 0.0) + np.log1p(odds))
                size_gap -= pooled[cell] * chance
                sum_gap -= pooled[cell] * chance * score[cell]
                by_level += curvature
                by_both += curvature * score[cell]
                by_tilt += curvature * score[cell] ** 2
        if not new_gain > gain - 1e-9:  # overshot
            level_step, tilt_step = level_step / 2, tilt_step / 2
            continue
        level, tilt, gain = new_level, new_tilt, new_gain
        determinant = by_level * by_tilt - by_both**2
        if determinant <= 0:
            break
        level_step = (by_tilt * size_gap - by_both * sum_gap) / determinant
        tilt_step = (by_level * sum_gap - by_both * size_gap) / determinant
        if level_step * size_gap + tilt_step * sum_gap < 1e-4 * (1 + gain):
            break
        # Far from the solution the curvature says little, so no logit moves by more than 4.
        shortening = max((abs(level_step) + abs(tilt_step) / 2) / 4, 1.0)
        level_step, tilt_step = level_step / shortening, tilt_step / shortening
    w, spread = np.sqrt(2 * max(gain, 0.0)), np.sqrt(size * (1 - p))
    if w < 0.1:
        return 0.0
    u = 2 * np.sinh(min(abs(tilt) * step / 2, 300.0)) / step * np.sqrt(max(determinant, 0.0))
    # The tail is never above Chernoff's bound, which is exact at the largest possible sum.
    u = max(u, 1 / (2 * np.pi)) / spread
    return max(w + min(np.log(u / w) / w, 0.5), 0.0)


@helper
def _lattice_step(pooled: Floats, score: Floats) -> float:
    """The least difference between the scores of neighbouring cells."""
    step, last = 1.0, 2.0
    for cell in range(len(pooled)):
        if pooled[cell] > 0:
            if abs(score[cell] - last) > 1e-12:
                step = min(step, abs(score[cell] - last))
            last = score[cell]
    return step
