"""Error rates when rows come in groups, whose errors go together.

The spread between groups gives each rate an effective number of rows, as in Korn and Graubard's
interval for a share in a survey.
"""

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._metrics.rates import TAIL, Z


def _student(freedom: Floats) -> Floats:
    from scipy.special import stdtrit

    return np.asarray(stdtrit(np.maximum(freedom, 1), 1 - TAIL))


def _by_bucket(owner: Ints, bucket: Ints, *values: Floats) -> tuple[Ints, list[Floats]]:
    """Sums for each owner's buckets, and whose they are."""
    span = int(bucket.max(initial=0)) + 1
    keys, key = np.unique(owner * span + bucket, return_inverse=True)
    return keys // span, [np.bincount(key, own) for own in values]


@np.errstate(all="ignore")
def effective_sizes(
    cell: Ints, bucket: Ints, weight: Floats, errors: Floats, most: Floats
) -> Floats:
    """For each cell, the independent rows that would tell its error rate as well, up to `most`."""
    owner, (weight, errors) = _by_bucket(cell, bucket, weight, errors)
    total = np.bincount(owner, weight)
    rate, groups = np.bincount(owner, errors) / total, total**2 / np.bincount(owner, weight**2)
    variance = np.bincount(owner, (errors - rate[owner] * weight) ** 2) / total**2
    variance *= groups / np.maximum(groups - 1, 1e-9)
    # Without any error, or with one group, nothing shows that the rows are independent.
    sizes = np.where((rate * (1 - rate) > 0) & (groups > 1), rate * (1 - rate) / variance, groups)
    found: Floats = np.minimum(sizes, most) * (Z / _student(groups - 1)) ** 2
    return np.maximum(found, np.minimum(groups, most))


@np.errstate(all="ignore")
def margin(owner: Ints, bucket: Ints, influence: Floats) -> Floats:
    """Half of each owner's 95% interval, from how its rows move its estimate.

    A group can hold several classes, and then their rates go together too.
    """
    owner, (influence,) = _by_bucket(owner, bucket, influence)
    groups = np.bincount(owner)
    spread = np.sqrt(np.bincount(owner, influence**2) * groups / np.maximum(groups - 1, 1))
    found: Floats = _student(groups - 1) * spread
    return found
