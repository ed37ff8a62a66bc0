"""What it costs that rows come in clusters, such as the readings of one patient.

Counts here are by column, bucket of clusters, class and cell. Every test is of a sum to which each
bucket gives a vector, so the spread between the buckets tells how far that sum can be trusted.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from polars_densel._arrays import Floats


class BetweenClusters(NamedTuple):
    p_values: Floats
    """By column and class."""
    inflation: Floats
    """By column: the design effect, or how many times more the sum varies than for free rows."""


@np.errstate(all="ignore")
def between_clusters(
    sums: Floats, sizes: Floats, variances: Floats, tested: int
) -> BetweenClusters:
    """A cluster-robust F test of each class against the rest.

    `sums` holds centred scores by column, bucket, class and dimension, and `sizes` the rows behind
    them. `variances`, by column, is the sum of the squares of the rows' scores.
    """
    bucket_sums, bucket_sizes = sums.sum(2), sizes.sum(2)
    total = bucket_sizes.sum(1)
    # How much alike a bucket's scores are, and its classes: the sum is inflated by the lesser.
    scores_alike = np.sum(bucket_sums**2, axis=(1, 2)) / variances
    p_values, inflation = np.ones((len(sums), tested)), np.zeros(len(sums))
    for code in range(tested):
        own, size = sums[:, :, code], sizes[:, :, code]
        rest, rest_size = bucket_sums - own, bucket_sizes - size
        p = size.sum(1) / total
        classes_alike = np.sum((size - p[:, None] * bucket_sizes) ** 2, 1) / (total * p * (1 - p))
        own_share, rest_share = _shares(size), _shares(rest_size)
        own_mean, own_residuals = _mean_and_residuals(own, own_share, size.sum(1))
        rest_mean, rest_residuals = _mean_and_residuals(rest, rest_share, rest_size.sum(1))
        residuals = own_residuals - rest_residuals
        variance = np.sum(residuals**2, axis=(1, 2))
        statistic = np.sum((own_mean - rest_mean) ** 2, 1) / variance
        freedom = _freedom(own_share, rest_share)
        dimensions = _dimensions(residuals)
        found = fdtrc(dimensions, dimensions * freedom, statistic)
        p_values[:, code] = np.where(freedom > 0.5, np.nan_to_num(found, nan=1), 1)
        seen = variance * total**2 * p * (1 - p) / variances
        inflation += np.fmax(np.fmin(scores_alike, classes_alike), seen) / tested
    return BetweenClusters(p_values, np.where(variances > 0, np.fmax(inflation, 1), 1))


def _shares(sizes: Floats) -> Floats:
    shares: Floats = sizes / sizes.sum(1, keepdims=True)
    return shares


def _mean_and_residuals(sums: Floats, shares: Floats, size: Floats) -> tuple[Floats, Floats]:
    """Residuals are enlarged for the mean having been fitted to them (Bell and McCaffrey, 2002)."""
    parts = sums / size[:, None, None]
    mean = parts.sum(1)
    residuals = parts - shares[..., None] * mean[:, None]
    return mean, residuals / np.sqrt(np.maximum(1 - shares, 1e-9))[..., None]


def _freedom(own_share: Floats, rest_share: Floats) -> Floats:
    """Welch's degrees of freedom, from how many buckets each side is worth."""
    own, rest = np.sum(own_share**2, 1), np.sum(rest_share**2, 1)
    welch = (own + rest) ** 2 / (own**3 / (1 - own) + rest**3 / (1 - rest))
    buckets = np.count_nonzero(own_share + rest_share, axis=1)
    freedom: Floats = np.where(np.maximum(own, rest) < 1 - 1e-9, np.minimum(welch, buckets - 1), 0)
    return freedom


def _dimensions(residuals: Floats) -> Floats:
    """In how many directions the buckets differ, in Satterthwaite's sense."""
    if residuals.shape[2] == 1:
        return np.ones(len(residuals))
    products = residuals @ residuals.swapaxes(1, 2)
    lengths = np.diagonal(products, axis1=1, axis2=2)
    own = np.sum(lengths**2, 1)
    found = (lengths.sum(1) ** 2 - own) / (np.sum(products**2, axis=(1, 2)) - own)
    dimensions: Floats = np.clip(np.nan_to_num(found, nan=1), 1, residuals.shape[2])
    return dimensions
