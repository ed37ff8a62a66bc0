"""What a column explains of the residuals on its own, judged on rows that are left out.

A trend is fitted to the residuals' sums by bin, and then steps at three scales to what the trend
leaves. Leaving each row (or cluster) out of its own fit only takes the sums of squares off the
squared sums, so no folds are needed. The fit's length is then chosen on the rows left out, so that
noise gains about nothing instead of losing.

Sums are by cluster, bin and channel. The channels are the residuals, then their squared length,
then the curvature of the loss.
"""

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.compiled import helper, kernel, summing_helper
from polars_densel._select.greedy.scales import Scales

_STEP_COUNTS = (4, 16, 64)
"""A bend, a bump and a narrow spike."""
_PRIORS = (0.5, 5.0)
"""A bin's fit is shrunk by the curvature of 2 more rows; levels are also tried with 20."""
DOUBT = 9.0
"""A gain counts half when it is 3 sds clear of chance: about what the best of many noises gets."""
_SCALES_TRIED = 0.3
"""In sds: by how much the best of the overlapping scales is clearer by chance than one is."""


@kernel
def fit_effects(
    bins: Ints,
    scales: Scales,
    columns: Ints,
    buckets: Ints,
    statistics: Floats,
    dimensions: float,
    found: Floats,
) -> Floats:
    """Fill `found[place]` with each column's fall in loss, and its evidence in sds.

    Returns the last column's fit, by bin and residual. Without `buckets`, each row is a cluster.
    The residuals vary in so many `dimensions`.
    """
    clusters, channels = buckets.max() + 1 if len(buckets) else 1, statistics.shape[1]
    fit = np.zeros((0, channels - 2))
    for place, column in enumerate(columns):
        start, end = scales.starts[column], scales.starts[column + 1]
        sums, fit = (
            np.zeros((clusters, end - start, channels)),
            np.zeros((end - start, channels - 2)),
        )
        _add_by_bin(bins[column], buckets, statistics, sums)
        squares = curvature = gain = evidence = 0.0
        for cluster in range(clusters):
            for at in range(end - start):
                squares += sums[cluster, at, -2]
                curvature += sums[cluster, at, -1]
        if squares > 0 and curvature > 0:
            noise = squares / curvature
            if scales.ordered[column]:
                trend = scales.trend[start:end]
                gain, evidence = _fit_trend(sums, trend, curvature, noise, dimensions, fit)
            more, clearest = _fit_steps(sums, scales, column, curvature, noise, dimensions, fit)
            gain, evidence = gain + more, max(evidence, clearest - _SCALES_TRIED)
        found[place, 0], found[place, 1] = gain, evidence
    return fit


@helper
def _add_by_bin(bins: Ints, buckets: Ints, statistics: Floats, sums: Floats) -> None:
    if statistics.shape[1] == 3 and not len(buckets):  # two classes: three times faster unrolled
        # Rows take turns at four sets of sums, or in a sparse column each would wait for the last.
        turns = np.zeros((4, sums.shape[1], 3))
        for row in range(len(bins)):
            turn, at = row & 3, bins[row]
            turns[turn, at, 0] += statistics[row, 0]
            turns[turn, at, 1] += statistics[row, 1]
            turns[turn, at, 2] += statistics[row, 2]
        for turn in range(4):
            for at in range(sums.shape[1]):
                for channel in range(3):
                    sums[0, at, channel] += turns[turn, at, channel]
        return
    for row in range(len(bins)):
        cluster, at = np.uintp(buckets[row] if len(buckets) else 0), bins[row]
        for channel in range(statistics.shape[1]):
            sums[cluster, at, channel] += statistics[row, channel]


@summing_helper
def _fit_trend(
    sums: Floats, trend: Floats, total: float, noise: float, dimensions: float, fit: Floats
) -> tuple[float, float]:
    clusters, bins, channels = sums.shape
    mean = 0.0
    for cluster in range(clusters):
        for at in range(bins):
            mean += trend[at] * sums[cluster, at, -1] / total
    along, slopes = np.zeros((clusters, 1, channels)), np.zeros((1, channels - 2))
    for cluster in range(clusters):
        for at in range(bins):
            score = trend[at] - mean
            for channel in range(channels):
                factor = score if channel < channels - 2 else score * score
                along[cluster, 0, channel] += factor * sums[cluster, at, channel]
    found = _held_out_fit(along, _PRIORS[0], np.inf, noise, dimensions, slopes)
    for at in range(bins):
        for code in range(channels - 2):
            fit[at, code] = slopes[0, code] * (trend[at] - mean)
    return found


@summing_helper
def _fit_steps(
    sums: Floats,
    scales: Scales,
    column: int,
    total: float,
    noise: float,
    dimensions: float,
    fit: Floats,
) -> tuple[float, float]:
    """Add to `fit` the best steps for what it leaves. Levels, and few values, get a step each."""
    clusters, bins, channels = sums.shape
    ordered, shares = scales.ordered[column], scales.shares[scales.starts[column] :]
    best, clearest = 0.0, 0.0
    best_steps, best_heights = np.zeros(bins, np.uintp), np.zeros((1, channels - 2))
    for attempt in range(len(_STEP_COUNTS) if ordered else len(_PRIORS)):
        count = _STEP_COUNTS[attempt]
        pooled = ordered and scales.used[column] > count
        steps = np.zeros(bins, np.uintp)
        for at in range(bins):
            steps[at] = min(int(count * shares[at]), count - 1) if pooled else at
        steps[-1] = count if pooled else bins - 1  # missing values
        left = np.zeros((clusters, count + 1 if pooled else bins, channels))
        for cluster in range(clusters):
            for at in range(bins):
                for channel in range(channels):
                    fitted = fit[at, channel] if channel < channels - 2 else 0.0
                    unexplained = sums[cluster, at, channel] - fitted * sums[cluster, at, -1]
                    left[cluster, steps[at], channel] += unexplained
        heights = np.zeros((left.shape[1], channels - 2))
        prior = _PRIORS[0 if ordered else attempt]
        gain, evidence = _held_out_fit(left, prior, total, noise, dimensions, heights)
        clearest = max(clearest, evidence)
        if gain > best:
            best, best_steps, best_heights = gain, steps, heights
        if ordered and not pooled:
            break
    for at in range(bins):
        for code in range(channels - 2):
            fit[at, code] += best_heights[best_steps[at], code]
    return best, clearest


@summing_helper
def _held_out_fit(
    sums: Floats, prior: float, total: float, noise: float, dimensions: float, fit: Floats
) -> tuple[float, float]:
    """Fit each bin its own residual. `noise` is the usual variance for a unit of curvature."""
    clusters, bins, width = sums.shape[0], sums.shape[1], sums.shape[2] - 2
    agreement = length = usual = usual_squares = 0.0
    overlaps = np.zeros((clusters, clusters))
    for at in range(bins):
        curvature = own = square = 0.0
        for cluster in range(clusters):
            curvature += sums[cluster, at, width + 1]
            for code in range(width):
                fit[at, code] += sums[cluster, at, code]
                own += sums[cluster, at, code] ** 2
        inverse = 1 / (curvature + prior)
        for code in range(width):
            square += fit[at, code] ** 2
            fit[at, code] *= inverse
        own = sums[0, at, width] if clusters == 1 else own
        free = max(1 - curvature / total, 0.0)  # the residuals sum to 0 over all the bins
        agreement += (square - own * free) * inverse
        length += square * curvature * inverse**2
        # A bin without the rare class has small residuals, and would seem surer than it is.
        variance = max(own, noise * curvature) * inverse
        usual += variance * free
        usual_squares += variance**2 * free
        for first in range(clusters):
            for second in range(first if sums[first, at, width + 1] > 0 else 0):
                for code in range(width):
                    overlap = sums[first, at, code] * sums[second, at, code]
                    overlaps[first, second] += overlap * inverse
    stretch = agreement / length if min(agreement, usual, length) > 0 else 0.0
    for at in range(bins):
        for code in range(width):
            fit[at, code] *= stretch
    if not stretch:
        return 0.0, 0.0
    between = 0.0
    for first in range(clusters):
        for second in range(first):
            between += 2 * overlaps[first, second] ** 2
    # Satterthwaite's degrees of freedom, and Wilson and Hilferty's deviate for a chi-square.
    freedom = max(usual**2 / max(between, usual_squares / dimensions), 1.0)
    evidence = (np.cbrt(1 + agreement / usual) - 1 + 2 / (9 * freedom)) * np.sqrt(4.5 * freedom)
    return agreement * stretch * evidence**2 / (evidence**2 + DOUBT), evidence
