"""Each compiled loop against a naive twin."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

import polars_densel as dn
from polars_densel._bins import kernels as binning
from polars_densel._density import area, counting, cuts, rank_tests, share_tests, smoothing
from polars_densel._engine import hash_kernels, hashing
from polars_densel._engine.compiled import read_only
from polars_densel._mca.co_occurrences import co_occurrences
from polars_densel._metrics import pair_counts
from polars_densel._model.forest_votes import forest_probabilities

seeds = st.integers(0, 2**32 - 1)
ODD_VALUES = [np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, 1e300, -1.7e308, 1.7e308]
DRAWS = [
    lambda r, n: r.normal(size=n),
    lambda r, n: r.lognormal(0, 40, n),
    lambda r, n: r.poisson(4, n) * 1.0,
    lambda r, n: r.normal(size=n) + 1e9 * r.integers(4, size=n),
    lambda r, n: np.where(r.random(n) < 0.3, r.choice(ODD_VALUES, n), r.normal(size=n)),
]


def splitmix(word):
    word = (word + 0x9E3779B97F4A7C15) % 2**64
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


def fnv(text):
    word = 0xCBF29CE484222325
    for byte in text.encode():
        word = (word ^ byte) * 0x100000001B3 % 2**64
    return word


@given(st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False), st.text())))
def test_row_hashes(rows):
    frame = pl.DataFrame(rows, {"a": pl.Int64, "b": pl.Float64, "c": pl.String}, orient="row")
    words = [(a % 2**64, int(np.float64(b + 0.0).view(np.uint64)), fnv(c)) for a, b, c in rows]
    expected = [
        sum(splitmix(w ^ splitmix(at)) for at, w in enumerate(row)) % 2**64 for row in words
    ]
    assert hashing.row_hashes(frame, frame.columns).tolist() == expected


@given(st.lists(st.floats() | st.none()))
def test_rounded_hashes_are_those_of_single_precision(values):
    frame = pl.DataFrame({"x": values}, {"x": pl.Float64})
    expected = hashing.row_hashes(frame.cast(pl.Float32), ["x"])
    assert hashing.row_hashes(frame, ["x"], rounded=True).tolist() == expected.tolist()


@given(st.lists(st.integers(0, 9), max_size=40))
def test_numbering_copies(words):
    repeated = sorted({word for word in words if words.count(word) > 1})
    expected = [
        splitmix(word ^ splitmix(words[:at].count(word))) if word in repeated else word
        for at, word in enumerate(words)
    ]
    found = np.array(words, np.uint64)
    hash_kernels.number_copies(found, np.array(repeated, np.uint64), np.zeros(len(repeated), int))
    assert found.tolist() == expected


@given(seeds)
def test_keys_below(seed):
    random = np.random.default_rng(seed)
    hashes, codes = random.integers(2**64, size=200, dtype=np.uint64), random.integers(3, size=200)
    bounds = np.array([0, 2**62, 2**63], np.uint64)
    keys = [splitmix(1000 + row) for row in range(200)]
    expected = [row for row in range(200) if min(int(hashes[row]), keys[row]) < bounds[codes[row]]]
    assert hash_kernels.keys_below(hashes, 1000, codes, bounds).tolist() == expected
    assert hash_kernels.position_keys(np.arange(1000, 1200)).tolist() == keys


def cut(sample, cells):
    found, lengths = cuts.cut_points(np.sort(sample)[None], np.empty((1, 0)), cells)
    return found, lengths


@given(seeds, st.sampled_from(DRAWS), st.integers(1, 600), st.sampled_from([4, 63, 64]))
def test_cuts_lie_nearest_to_the_quantiles_and_around_repeats(seed, draw, rows, cells):
    sample = draw(np.random.default_rng(seed), rows)
    finite = np.sort(sample[np.isfinite(sample)])
    values, starts, repeats = np.unique(finite, return_index=True, return_counts=True)
    borders, steps = np.append(starts, len(finite)), min(cells, len(finite))
    expected = {-np.finfo(float).max, np.inf}
    for step in range(1, steps):
        distances = abs(borders * steps - len(finite) * step)
        nearest = np.flatnonzero(distances == distances.min())
        if len(nearest) == 1 or 2 * step != steps:
            at = nearest[-1 if 2 * step < steps else 0]
            expected |= set(values[at : at + 1] if at else [])
    least = 1 if len(values) <= 12 else max(len(finite) / cells / 4, 2)
    expected |= {*values[repeats >= least], *np.nextafter(values[repeats >= least], np.inf)}
    found, lengths = cut(sample, cells)
    assert found[0].tolist() == sorted(expected)
    points = cuts.point_values(found, lengths)[0]
    assert set(values[repeats >= least]) <= set(points)


@given(seeds, st.sampled_from(DRAWS), st.integers(0, 6000), st.booleans())
def test_counting(seed, draw, rows, weighted):
    random = np.random.default_rng(seed)
    values, codes = draw(random, rows), random.integers(3, size=(2, rows), dtype=np.uint16)
    weights = random.random((2 * weighted, rows))
    edges, lengths = cut(draw(random, 500), 100)
    found, expected = np.zeros((2, 1, 2, 3, lengths[0] + 2))
    arguments = (edges, lengths, np.array([False]), codes, weights, found)
    counting.count_cells(read_only(values[None]), *arguments)
    for layer, row in itertools.product(range(2), range(rows)):
        cell = -1 if np.isnan(values[row]) else np.sum(edges <= values[row])
        expected[0, layer, codes[layer, row], cell] += weights[layer, row] if weighted else 1
    np.testing.assert_allclose(found, expected)


def test_counting_by_slot_moves_no_cut_by_more_than_a_cell_or_two():
    random = np.random.default_rng(0)
    values = np.append(random.normal(size=200_000), [np.nan, np.inf, np.inf, -np.inf, 1e308])
    edges, lengths = cut(values[:8000], 500)
    exact, moved = np.zeros((2, 1, 1, 1, lengths[0] + 2))
    for movable, tallies in ((False, exact), (True, moved)):
        rest = (np.zeros((1, len(values)), np.uint16), np.empty((0, 0)), tallies)
        counting.count_cells(read_only(values[None]), edges, lengths, np.array([movable]), *rest)
    assert moved.ravel()[[0, -2, -1]].tolist() == [1, 2, 1]
    assert 0 < abs(np.cumsum(moved - exact)).max() < 2 * len(values) / 500
    assert moved.sum() == len(values)


@given(seeds, st.integers(8, 60))
def test_smoothing_of_like_classes_is_two_steps_of_the_heat_equation(seed, cells):
    random = np.random.default_rng(seed)
    masses = random.dirichlet(np.full(cells, 50), 3)
    exact = np.arange(cells) == 2
    smoothed, kept = masses[None].copy(), np.ones((1, cells))
    smoothing.smooth(smoothed, masses[None] / 10, exact[None], kept)  # as if from ten rows a class
    widths = masses.mean(0)[~exact]
    steps = np.diff(np.eye(cells - 1), axis=0)
    conductance = (0.15 * widths.sum() / 2) ** 2 / ((widths[1:] + widths[:-1]) / 2)
    one_step = widths[:, None] * np.linalg.inv(np.diag(widths) + steps.T * conductance @ steps)
    np.testing.assert_allclose(smoothed[0][:, ~exact], masses[:, ~exact] @ (one_step @ one_step).T)
    np.testing.assert_array_equal(smoothed[0][:, exact], masses[:, exact])
    assert kept[0, ~exact] == pytest.approx(np.diagonal(one_step @ one_step), rel=0.6)


@given(seeds)
def test_areas(seed):
    random = np.random.default_rng(seed)
    counts = random.multinomial(400, random.dirichlet(np.full(12, 9)), 3)
    found = area.areas(counts[None] / 400, np.ones((1, 12)), np.full((1, 3), 400.0), 3)
    for a, b in itertools.permutations(range(3), 2):
        assert found.ratio[0, a, b] == pytest.approx(abs(counts[a] - counts[b]).sum() / 400)
        shuffled = random.multivariate_hypergeometric(counts[a] + counts[b], 400, 2000)
        mean = abs(2 * shuffled - counts[a] - counts[b]).sum(1).mean() / 400
        assert mean * 0.98 < found.usual[0, a, b] < mean * 1.1  # it errs high for few rows
        assert 0 <= found.score[0, a, b] < found.ratio[0, a, b]


@given(seeds, st.floats(0, 1.5))
def test_rank_tests(seed, shift):
    random = np.random.default_rng(seed)
    a, b = random.normal(shift, 1, 12), random.normal(size=20)
    order = np.argsort(np.append(a, b))
    rows = np.array([[np.append(order < 12, 0), np.append(order >= 12, 0)]], float)
    scores = rank_tests.rank_scores(rows.sum(1), True)
    assert scores[0, 0, :-1] == pytest.approx((np.arange(32) + 0.5) / 32 - 0.5)
    deviates = rank_tests.score_tests(rows, rows, scores, 1)[0, :, 0]
    exact = stats.mannwhitneyu(a, b, method="exact").pvalue
    assert deviates[0] == pytest.approx(stats.norm.isf(exact / 2), abs=0.1)
    if deviates[1] < 1.5:  # beyond that, the normal deviate is corrected
        assert deviates[1] == pytest.approx(abs(stats.mood(a, b).statistic), abs=0.25)


@given(seeds)
def test_share_tests(seed):
    random = np.random.default_rng(seed)
    rows = random.poisson(random.uniform(2000, 2300, (1, 2, 12))).astype(float)
    bins = random.integers(4, size=(1, 12)).astype(np.uintp)
    sums = [[rows[0, code, bins[0] == at].sum() for at in range(4)] for code in range(2)]
    np.testing.assert_allclose(share_tests.merged(rows, bins, 4)[0], sums)
    found = share_tests.share_tests(rows, rows, np.ones((1, 1), bool), 1.0, -1e9).ravel()
    expected = stats.chi2_contingency(rows[0], lambda_="log-likelihood")
    assert found == pytest.approx([expected.statistic, expected.dof], abs=0.05)


@given(seeds, st.sampled_from(DRAWS), st.booleans(), st.integers(1, 7))
def test_counting_around_windows(seed, draw, tied, count):
    random = np.random.default_rng(seed)
    values = draw(random, 2500)
    finite = values[np.isfinite(values)]
    distinct = np.unique(finite)
    count = min(count, len(distinct) // 2)
    windows = np.sort(random.choice(distinct, 2 * count, replace=False)).reshape(count, 2)
    windows[0, 1] = windows[0, 0]
    counts, kept = np.zeros((count, 4), np.int64), np.empty(2500)
    taken, found = binning.count_around(read_only(values), windows, tied, counts, kept)
    inside = [x for x in finite if any(low <= x <= high for low, high in windows)]
    assert kept[:taken].tolist() == [x for x in inside if not (tied and x in windows)]
    assert found == len(finite)
    for own, (low, high) in zip(counts, windows, strict=True):
        ends = [sum(finite == low) * tied, sum(finite == high) * (tied and high > low)]
        assert own.tolist() == [sum(finite < low), *ends, sum(finite <= high)]


@given(seeds, st.sampled_from(DRAWS))
def test_counting_edges_below(seed, draw):
    values, codes = draw(np.random.default_rng(seed), 2500), np.zeros(2500, np.uint8)
    edges = np.unique(values[np.isfinite(values)][:5])
    assert binning.count_edges_below(read_only(values), edges, codes) == np.isnan(values).any()
    assert codes.tolist() == (values[:, None] > edges).sum(1).tolist()


@given(seeds, st.sampled_from([[3, 40, 70], [1, 2, 9]]), st.sampled_from([1, 64, 20_001]))
def test_counting_pairs_of_levels(seed, sizes, rows):
    codes = [
        np.random.default_rng(seed).integers(size, size=rows, dtype=np.uint16) for size in sizes
    ]
    ones = np.hstack([np.eye(size)[own] for size, own in zip(sizes, codes, strict=True)])
    np.testing.assert_array_equal(co_occurrences(codes, sizes), ones.T @ ones)


@pytest.mark.parametrize("stray", [0, -1, 63, 64, -59, -60, 2**63 - 1, -(2**63)])
def test_counting_pairs_of_labels(stray):
    labels = np.random.default_rng(0).integers(5, size=(2, 200_000))
    labels[1, -1] = stray
    frame = pl.DataFrame({"truth": labels[0], "predicted": labels[1]})
    expected = set(frame.group_by(pl.all()).len().rows())
    found = pair_counts.count_pairs(*frame, errors_only=False)
    assert set(found.rows()) == expected if -59 <= stray <= 63 else found is None
    counts = frame.densel.confusion("truth", "predicted").counts
    assert set(counts.filter(pl.col("count") > 0).rows()) == expected


@pytest.mark.parametrize("lowest", [0, 1, -500, 2020, 2**63 - 1000, -(2**63)])
@pytest.mark.parametrize("classes", [2, 200, 1000])
def test_counting_each_classes_errors(lowest, classes):
    truth, guess, luck = np.random.default_rng(0).integers(classes, size=(3, 300_000))
    guess = np.where(luck < truth, truth, guess)
    frame = pl.DataFrame({"truth": truth + lowest, "predicted": guess + lowest})
    right = (pl.col("truth") == pl.col("predicted")).alias("right")
    found = pair_counts.count_pairs(*frame, errors_only=True)
    assert set(found.select("truth", right, "rows").rows()) == set(
        frame.group_by("truth", right).len().rows()
    )
    assert set(found["predicted"]) <= set(frame["predicted"])


@pytest.mark.parametrize(
    "dtypes", [(pl.Int8, pl.Int8), (pl.UInt8, pl.Int32), (pl.UInt32, pl.Int64)]
)
def test_counting_pairs_of_any_integer_type(dtypes):
    labels = np.random.default_rng(0).integers(5, size=(200_000, 2))
    frame = pl.DataFrame(labels, dict(zip(("truth", "predicted"), dtypes, strict=True)))
    expected = frame.group_by(pl.all()).agg(rows=pl.len().cast(pl.Int64))
    found = pair_counts.count_pairs(*frame, errors_only=False)
    assert found.schema == expected.schema
    assert set(found.rows()) == set(expected.rows())
    assert frame.densel.ber("truth", "predicted")["ber"][0] == pytest.approx(
        1 - np.mean([np.mean(labels[labels[:, 0] == code, 1] == code) for code in range(5)])
    )


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
@pytest.mark.parametrize(("classes", "gaps", "scale"), [(2, 0, 1), (4, 0.2, 1), (2, 0, 0)])
def test_a_forests_votes(kind, classes, gaps, scale):
    random = np.random.default_rng(0)
    values = random.normal(size=(5500, 4)).round(1).astype(np.float32) * scale
    values[random.random(values.shape) < np.where(np.arange(5500) < 500, gaps, 0.1)[:, None]] = (
        np.nan
    )
    forest = kind(7, random_state=0).fit(values[:500], random.integers(classes, size=500))
    np.testing.assert_allclose(forest_probabilities(forest, values), forest.predict_proba(values))


@pytest.mark.skipif(sys.platform == "win32", reason="blocks the caches in the way that POSIX does")
def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "polars_densel"
    shutil.copytree(Path(dn.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()  # a file in the way stops root too, as no mode would
    script = """
import os, polars as pl, polars_densel
assert polars_densel.__file__.startswith(os.getcwd())
print(pl.DataFrame({"x": range(20), "y": ["a", "b"] * 10}).densel.split("y")[1].height)
"""
    blocked = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), os.devnull)
    command = [sys.executable, "-c", script]
    assert subprocess.check_output(command, cwd=tmp_path, env=os.environ | blocked).strip() == b"6"
