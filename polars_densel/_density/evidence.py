"""How surprising a column's differences would be if the classes were alike.

Each class is tested against the rest in four ways: for a shift, for a change of spread, and for
other shares of a few broad bins or of the cells themselves.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import beta, chdtrc, ndtr, ndtri

from polars_densel._arrays import Floats
from polars_densel._density.clusters import BetweenClusters, between_clusters
from polars_densel._density.rank_tests import rank_scores, score_tests
from polars_densel._density.share_tests import merged, share_tests

_SHARES_OF_ERROR = np.array([0.76, 0.1, 0.1, 0.04])
"""How the four tests divide the chance of a false alarm. Shifts are much the commonest difference,
and with this share keep about nine tenths of the power that a rank sum has alone."""
_ROWS_FOR_SHAPE = 30
"""A smaller class can show little but a shift, so the other tests get less."""
_SHARE_OF_ALL_CLASSES = 0.9
"""The same for the test of all classes together, beside that of the one that differs most."""
_BROAD_BINS = 7
_LONE_ROW = 1.001
_LONE_ROW_AND_COPIES = 4.0
"""Some rows have several times the usual number of copies."""
_SETTLED = 1e-15
"""Once one test of a class gives so small a p-value, the costlier ones could change no decision."""
_WORTH_TESTING = 1.5
"""In sds. A smaller difference in shares could not give a small p-value at so small a share."""


class Evidence(NamedTuple):
    p_value: Floats
    """By column."""
    tails: Floats
    """By column, test and class; of two classes, only the first is tested."""
    shares: Floats
    """By column and test."""
    inflation: Floats
    """By column: how many rows it takes to be worth one independent row."""

    def class_p_values(self, at: int, classes: int) -> Floats:
        """Of each class against the rest, in one column."""
        return np.broadcast_to(_combined(self.tails[[at]], self.shares[[at], :, None])[0], classes)


def weigh_evidence(
    rows: Floats, squares: Floats, clustered: Sequence[Floats], *, ordered: bool, copied: bool
) -> Evidence:
    """From effective counts and their variances by column, class and cell; the last is missing.

    `clustered` holds the same counts by column, bucket, class and cell, for each kind of cluster.
    """
    columns, classes, _ = rows.shape
    tested = 1 if classes == 2 else classes  # two classes make one test
    pooled = rows.sum(1)
    scores = rank_scores(pooled, ordered)
    # Missing is a bin of its own. Rounding is symmetric, so reversed values make the same bins.
    bins = (np.rint(scores[:, 0] * _BROAD_BINS) + _BROAD_BINS // 2).astype(np.uintp)
    bins[:, -1] = _BROAD_BINS
    tails, inflation = np.zeros((columns, len(_SHARES_OF_ERROR), tested)), np.ones(columns)
    for counts in clustered:
        for kind, test in enumerate(_tests_between_clusters(counts, scores, bins, tested)):
            tails[:, kind] = np.maximum(tails[:, kind], test.p_values)
            inflation = np.maximum(inflation, test.inflation)
    if clustered:
        rows, squares = (part / inflation[:, None, None] for part in (rows, squares))
    sizes = rows.sum(2)
    by_score = 2 * ndtr(-score_tests(rows, squares, scores, tested))
    tails[:, :2] = np.maximum(
        tails[:, :2], np.maximum(by_score, _least_tails(sizes)[:, None, :tested])
    )
    broad = merged(rows, bins, _BROAD_BINS + 1)
    broad_squares = broad if squares is rows else merged(squares, bins, _BROAD_BINS + 1)
    lone = _LONE_ROW_AND_COPIES if copied else _LONE_ROW
    least = _WORTH_TESTING if ordered else -np.inf
    for kind, binned in enumerate([(broad, broad_squares), (rows, squares)], 2):
        # Categories are judged by the last test alone, so the others can settle nothing.
        open_questions = (tails[:, :kind].min(1) > _SETTLED) | (not ordered)
        statistic, freedom = share_tests(*binned, open_questions, lone, least)
        found = np.ones(statistic.shape)
        found[statistic > 0] = chdtrc(freedom[statistic > 0], statistic[statistic > 0])
        tails[:, kind] = np.maximum(tails[:, kind], found)
    shares = _shares_of_error(pooled, sizes, ordered)
    across = tails[..., 0] if classes == 2 else _across_classes(tails, sizes)
    return Evidence(_combined(across, shares), tails, shares, inflation)


def _least_tails(sizes: Floats) -> Floats:
    """By column and class: the chance of the two most extreme ways to pick the class's rows."""
    others = sizes.sum(1, keepdims=True) - sizes
    least: Floats = np.minimum(2 * (sizes + others + 1) * beta(sizes + 1, others + 1), 1)
    return least


def _shares_of_error(pooled: Floats, sizes: Floats, ordered: bool) -> Floats:
    """By column and test. Two outcomes need only the first test, and categories only the last."""
    two_outcomes = np.count_nonzero(pooled, axis=1) <= 2
    others = _SHARES_OF_ERROR[1:] * np.clip(sizes.min(1, keepdims=True) / _ROWS_FOR_SHAPE, 1 / 4, 1)
    shares = np.column_stack([1 - others.sum(1), others]) if ordered else np.array([0, 0, 0, 1.0])
    return np.where(two_outcomes[:, None], np.array([1.0, 0, 0, 0]), shares)


@np.errstate(divide="ignore", invalid="ignore")
def _combined(p_values: Floats, shares: Floats) -> Floats:
    """Sidak's correction along the second axis, with each test's share of the error."""
    logs = np.where(shares > 0, np.log1p(-p_values) / shares, -np.inf)
    combined: Floats = np.abs(np.expm1(logs.max(1)))
    return combined


def _across_classes(tails: Floats, sizes: Floats) -> Floats:
    """By column and test. For rank sums, the sum of squares is Kruskal and Wallis's statistic."""
    classes = sizes.shape[1]
    others = 1 - sizes / sizes.sum(1, keepdims=True)
    squares = np.zeros(tails.shape)
    squares[tails < 1] = ndtri(tails[tails < 1] / 2) ** 2
    together = chdtrc(classes - 1, np.einsum("ctk,ck->ct", squares, others))
    shares = np.array([_SHARE_OF_ALL_CLASSES, (1 - _SHARE_OF_ALL_CLASSES) / classes])
    return _combined(np.stack([together, tails.min(2)], axis=1), shares[:, None])


def _tests_between_clusters(
    counts: Floats, scores: Floats, bins: Floats, tested: int
) -> list[BetweenClusters]:
    columns, buckets, classes, cells = counts.shape
    sizes, pooled = counts.sum(3), counts.sum((1, 2))
    by_score = counts.reshape(columns, -1, cells) @ scores.swapaxes(1, 2)
    by_score = by_score.reshape(columns, buckets, classes, -1)
    found = [
        between_clusters(
            by_score[..., [kind]], sizes, np.sum(pooled * scores[:, kind] ** 2, 1), tested
        )
        for kind in range(scores.shape[1])
    ]
    broad = merged(counts.reshape(columns, -1, cells), bins, _BROAD_BINS + 1)
    for by_cell in (broad.reshape(columns, buckets, classes, -1), counts):
        shares = (by_cell.sum((1, 2)) / sizes.sum((1, 2))[:, None])[:, None, None]
        # As in Pearson's test, each cell's indicator is centred and divided by its root share.
        sums = (by_cell - sizes[..., None] * shares) / np.sqrt(np.maximum(shares, 1e-300))
        variances = sizes.sum((1, 2)) * (np.count_nonzero(shares, axis=(1, 2, 3)) - 1)
        found.append(between_clusters(sums, sizes, variances, tested))
    return found


def q_values(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's: the least share of false discoveries at which each is found."""
    order = np.argsort(p_values)[::-1]
    adjusted = p_values[order] * len(order) / np.arange(len(order), 0, -1)
    found = np.empty(len(order))
    found[order] = np.minimum.accumulate(adjusted)
    return found
