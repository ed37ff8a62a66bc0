"""The compiled loops of the search for k columns, each against a naive twin."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import norm

from polars_densel._select.greedy import bins, halves, losses, main_effects, ranks, trees
from polars_densel._select.greedy.confusion import _add_falls
from polars_densel._select.greedy.residuals import Residuals
from polars_densel._select.greedy.scales import Scales

seeds = st.integers(0, 2**32)
ROWS, CLASSES = 120, 3
NO_UNITS = np.empty(0, np.intp)


def table_of(random, classes=CLASSES):
    """A column of many values, one of three, and one of levels."""
    counts, weights = random.integers(1, 3, ROWS).astype(float), random.uniform(0.5, 2, ROWS)
    return SimpleNamespace(
        names=["many", "few", "levels"],
        bins=np.array([random.integers(top, size=ROWS) for top in (40, 3, 7)], np.uint8),
        bin_counts=[40, 4, 7],
        ordered=np.array([True, True, False]),
        codes=random.integers(classes, size=ROWS).astype(np.uint32),
        weights=weights,
        worth=weights.sum(),
        counts=counts,
    )


def grown(random, clustered):
    table = table_of(random)
    weights = table.weights.astype(np.float32)
    tree = trees.grow_tree(
        table.bins.T.copy(), np.array([0.5, 0.7, 1]), table.codes, weights, 12.0, 1
    )
    units = np.sort(random.integers(15, size=ROWS)) if clustered else NO_UNITS
    own = weights if clustered else (weights / table.counts).astype(np.float32)
    return table, tree, units, weights, own


def others(tree, units, weights, own):
    """Each row, the rows of its leaf, and their weights once it is left out."""
    for leaf in np.split(tree[0], tree[1][1:-1].astype(int)):
        for row in leaf:
            with_it = units[leaf] == units[row] if len(units) else leaf == row
            yield row, leaf, weights[leaf] - own[leaf] * with_it


@given(st.lists(st.floats(), min_size=1, max_size=300))
def test_bins_are_a_search_among_the_cuts(values):
    values, found = np.array(values), np.empty(len(values), np.uint8)
    plan = bins.Ranges(0, bins.DistinctValues.of(values, None).cuts(len(values)))
    plan.fill(pl.Series(values), found)
    expected = np.where(
        np.isnan(values), plan.count - 1, np.searchsorted(plan.cuts, values, "right")
    )
    assert_array_equal(found, expected)


@pytest.mark.parametrize("digits", [1, 3, 9])
def test_the_sketch_keeps_the_values_with_the_least_keys_in_any_batches(digits):
    values = np.random.default_rng(0).normal(size=50_000).round(digits)
    distinct, counts = np.unique(values, return_counts=True)
    words = (distinct + 0.0).view(np.uint64)
    keys = (words ^ (words >> np.uint64(32))).astype(np.uint32) * bins._ODD
    keys = (keys ^ (keys >> np.uint32(15))) * bins._ODD
    kept = np.sort(np.argsort(keys)[:2048])
    first, second = (bins.DistinctValues.of(part, None) for part in np.split(values, [20_000]))
    for sketch in (bins.DistinctValues.of(values, None), first.merge(second)):
        assert_array_equal(sketch.values, distinct[kept])
        assert_array_equal(sketch.counts, counts[kept])


@given(seeds)
def test_ranks_and_their_correlations(seed):
    random = np.random.default_rng(seed)
    table, rows = table_of(random), np.arange(0, ROWS, 2, dtype=np.uint32)
    found = ranks.ranks_of(table.bins, Scales.of(table), np.arange(3), rows, seed)
    for at, own in enumerate(table.bins[:2]):
        below = ((own < own[rows, None]) + (own == own[rows, None]) / 2) @ table.counts
        assert_array_equal(found[:, at], 256 * below // table.counts.sum())
    assert len(set(zip(table.bins[2, rows], found[:, 2], strict=True))) <= 7
    other = random.normal(size=len(rows))
    other, shares = (other - other.mean()) / other.std(), np.full(len(rows), 1 / len(rows))
    expected = np.corrcoef(other, found.T)[0, 1:] ** 2
    assert_allclose(ranks.squared_correlations(found, other, shares), expected, atol=1e-9)


@given(seeds)
def test_residuals_are_labels_less_chances(seed):
    random = np.random.default_rng(seed)
    table = table_of(random)
    chances = random.dirichlet(np.ones(CLASSES), ROWS).astype(np.float32)
    found = Residuals.of(table, chances, 1 - np.eye(CLASSES))
    plain = np.eye(CLASSES)[table.codes] - chances
    squares, curvature = np.sum(plain**2, 1), np.sum(chances * (1 - chances), 1)
    expected = [*plain.T, squares * table.weights / table.counts, curvature / found.dimensions]
    assert_allclose(found.statistics.T, table.weights * np.array(expected), atol=1e-5)
    assert found.loss == pytest.approx(table.weights @ squares, rel=1e-5)


@given(seeds)
def test_updating_chances_and_the_confusion_that_it_ends(seed):
    random = np.random.default_rng(seed)
    table, logits = table_of(random), random.normal(size=(7, CLASSES))
    chances = random.dirichlet(np.ones(CLASSES), ROWS).astype(np.float32)
    own, falls = logits[table.bins[2]], np.zeros((CLASSES, CLASSES))
    _add_falls(table.bins[2], table.codes, table.weights, chances, logits, falls)
    lifts = own[np.arange(ROWS), table.codes, None] - own
    assert_allclose(
        falls, np.eye(CLASSES)[table.codes].T * table.weights @ (chances * lifts), atol=1e-3
    )
    expected = softmax(np.log(chances) + own, axis=1)
    losses._multiply_odds(chances, table.bins[2], np.exp(logits))
    assert_allclose(chances, expected, atol=1e-5)


def naive_fit(design, statistics, clusters, prior, total):
    """Row against row: the best multiple of the shrunk fit, and its evidence."""
    residuals, (squares, curvature) = statistics[:, :-2], statistics[:, -2:].T
    sizes, same = curvature @ design**2, clusters[:, None] == clusters
    free, products = np.maximum(1 - sizes / total, 0), residuals @ residuals.T
    own = np.einsum("ib,ij,jb->b", design, products * same, design)
    own = squares @ design**2 if len(set(clusters)) == len(clusters) else own
    fit = design.T @ residuals / (sizes + prior)[:, None]
    agreement = np.sum(fit * (design.T @ residuals)) - np.sum(own * free / (sizes + prior))
    if agreement <= 0:
        return 0, 0, np.zeros_like(residuals)
    variance = np.maximum(own, squares.sum() / curvature.sum() * sizes) / (sizes + prior)
    usual, spread = variance @ free, variance**2 @ free
    if len(set(clusters)) < len(clusters):
        members = np.eye(clusters.max() + 1)[clusters]
        overlaps = members.T @ (design / (sizes + prior) @ design.T * products) @ members
        spread = max(spread, 2 * np.sum(np.triu(overlaps, 1) ** 2))
    freedom = max(usual**2 / spread, 1)
    evidence = (np.cbrt(1 + agreement / usual) - 1 + 2 / (9 * freedom)) * np.sqrt(4.5 * freedom)
    stretch = agreement / (sizes @ np.sum(fit**2, 1))
    return agreement * stretch * evidence**2 / (evidence**2 + 9), evidence, stretch * design @ fit


@given(seeds, st.sampled_from([2, 3]), st.booleans(), st.sampled_from([0, 2]))
def test_main_effects(seed, classes, clustered, column):
    random = np.random.default_rng(seed)
    table = table_of(random, classes)
    own, scales = table.bins[column], Scales.of(table)
    table.codes[(own % 7 < 3) & (own < 20)] = 0
    chances = np.full((ROWS, classes), 1 / classes, np.float32)
    statistics = Residuals.of(table, chances, 1 - np.eye(classes)).statistics
    clusters, found = (
        random.integers(9, size=ROWS) if clustered else np.arange(ROWS),
        np.empty((1, 2)),
    )
    fit = main_effects.fit_effects(
        table.bins,
        scales,
        np.array([column]),
        clusters if clustered else NO_UNITS,
        statistics,
        1.0,
        found,
    )
    left, total = statistics.astype(float), statistics[:, -1].sum(dtype=float)
    trend, attempts = (0, 0, 0), [(own, 0.5), (own, 5.0)]
    if column == 0:
        present = own < 39
        below = ((own < own[:, None]) + (own == own[:, None]) / 2) @ table.counts
        shares = below / table.counts[present].sum()
        scores = np.where(present, norm.ppf(shares.clip(0.001, 0.999)), 0)
        scores -= scores @ left[:, -1] / total
        trend = naive_fit(scores[:, None], left, clusters, 0.5, np.inf)
        left[:, :-2] -= trend[2] * left[:, -1:]
        pooled = [np.where(present, (count * shares).astype(int), count) for count in (4, 16)]
        attempts = [(steps, 0.5) for steps in (*pooled, own)]
    steps = [naive_fit(np.eye(40)[at], left, clusters, prior, total) for at, prior in attempts]
    best = max(steps, key=lambda one: one[0])
    evidence = max(trend[1], *(one[1] - 0.3 for one in steps))
    assert_allclose(found[0], [trend[0] + best[0], evidence], atol=1e-6)
    assert_allclose(fit[own], trend[2] + best[2], atol=1e-6)


@given(seeds)
def test_a_tree_cuts_boxes_until_they_are_small_or_pure_in_any_order_of_rows(seed):
    random = np.random.default_rng(seed)
    table, (order, starts), _, weights, _ = grown(random, False)
    leaves, points = np.split(order, starts[1:-1].astype(int)), table.bins.T
    assert sorted(order) == list(range(ROWS))
    for leaf in leaves:
        inside = ((points >= points[leaf].min(0)) & (points <= points[leaf].max(0))).all(1)
        assert_array_equal(np.flatnonzero(inside), leaf)
        alike = len(set(table.codes[leaf])) == 1 or (points[leaf] == points[leaf[0]]).all()
        assert alike or weights[leaf].sum() <= 12.001
    mixed = random.permutation(ROWS)
    again = trees.grow_tree(
        points[mixed].copy(), np.array([0.5, 0.7, 1]), table.codes[mixed], weights[mixed], 12.0, 1
    )
    found = np.split(mixed[again[0]], again[1][1:-1].astype(int))
    assert [sorted(leaf) for leaf in found] == [sorted(leaf) for leaf in leaves]


@given(seeds, st.booleans())
def test_leaf_means_leave_the_unit_out(seed, clustered):
    random = np.random.default_rng(seed)
    _, tree, *rows = grown(random, clustered)
    values = random.normal(size=(ROWS, CLASSES)).astype(np.float32)
    found, expected = np.zeros_like(values), np.zeros_like(values)
    trees.add_leaf_means(*tree, *rows, values, found)
    for row, leaf, weights in others(tree, *rows):
        expected[row] = weights @ values[leaf] / (weights.sum() + 1)
    assert_allclose(found, expected, atol=1e-5)


@given(seeds, st.booleans(), st.booleans())
def test_halving_leaves(seed, clustered, numeric):
    random = np.random.default_rng(seed)
    table, tree, *rows = grown(random, clustered)
    candidates = random.integers(4, size=(ROWS, 19)).astype(np.uint8)
    found, expected = np.zeros((2, ROWS, 19), np.float32)
    numbers = random.integers(-2, 3, ROWS * numeric).astype(np.float32)
    halves.add_changes(*tree, *rows, table.codes, numbers, CLASSES, candidates, 0.37, found)
    for row, leaf, weights in others(tree, *rows):
        cuts = candidates[leaf].mean(0) + 0.37 * candidates[leaf].std(0) + 0.001
        beside = (candidates[leaf] > cuts) == (candidates[row] > cuts)
        if numeric and len(set(table.codes[leaf])) == 1:  # equal codes promise equal numbers
            continue
        own = weights * (numbers[leaf] if numeric else table.codes[leaf] == table.codes[row])
        before = own.sum() / max(weights.sum(), 1e-9)
        expected[row] = (own @ beside + before) / (weights @ beside + 1) - before
    assert_allclose(found, expected, atol=1e-4)


@given(seeds, st.booleans())
def test_sums_of_changes(seed, clustered):
    random = np.random.default_rng(seed)
    _, _, units, weights, own = grown(random, clustered)
    changes, misses = random.normal(size=(ROWS, 19)).astype(np.float32), random.random(ROWS)
    terms = changes * (weights * misses)[:, None]
    variance = (
        np.sum((np.eye(15)[units].T @ terms) ** 2, 0) if clustered else own / weights @ terms**2
    )
    found = halves.sum_changes(changes, units, weights, own, misses)
    assert_allclose(found, [terms.sum(0), variance, weights @ changes**2], rtol=1e-4, atol=1e-6)
    products = halves.weighted_products(changes, changes, weights)
    assert_allclose(products, changes.T * weights @ changes, atol=1e-3)
