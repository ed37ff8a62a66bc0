"""The area ratio against known truths, reference values and a direct sum of kernels."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats
from support import eagerly, labelled, ratio, streamed, two_classes, unwarned

N = 50_000
PAIR = ["feature", "class", "other"]
seeds = st.integers(0, 2**32 - 1)


def zero_heavy(random, mean):
    return random.exponential(mean, N) * (random.random(N) < 0.1)


def shifted_normals(random, change=lambda x: x):
    return change(random.normal(0, 1, N)), change(random.normal(1, 1, N))


def flags(random, dtype):
    return [pl.Series(random.random(N) < share).cast(dtype) for share in (0.1, 0.6)]


TRUTHS = {
    "shift": (shifted_normals, 0.766, 0.03),
    "outlier": (lambda r: (np.append(r.normal(0, 1, N), 1e12), r.normal(1, 1, N)), 0.766, 0.03),
    "tiny unit": (lambda r: shifted_normals(r, lambda x: x * 1e-9), 0.766, 0.03),
    "large offset": (lambda r: shifted_normals(r, lambda x: x + 1e9), 0.766, 0.03),
    "spread": (lambda r: (r.normal(0, 1, N), r.normal(0, 3, N)), 0.969, 0.03),
    "zero-heavy": (lambda r: (zero_heavy(r, 1), zero_heavy(r, 50)), 0.181, 0.03),
    "log-normal": (lambda r: (r.lognormal(0, 2, N), r.lognormal(1, 2, N)), 0.395, 0.05),
    "same log-normal": (lambda r: (r.lognormal(0, 2, N), r.lognormal(0, 2, 2000)), 0, 0.12),
    "same Poisson": (lambda r: (r.poisson(40, 500_000), r.poisson(40, 2000)), 0, 0.12),
    "Boolean": (lambda r: flags(r, pl.Boolean), 1, 0.02),
    "integer flag": (lambda r: flags(r, pl.Int64), 1, 0.02),
    "text flag": (lambda r: flags(r, pl.String), 1, 0.02),
    "half missing": (
        lambda r: (r.normal(0, 1, N), np.where(r.random(N) < 0.5, np.nan, r.normal(0, 1, N))),
        1,
        0.03,
    ),
}


@pytest.mark.parametrize(("draw", "truth", "tolerance"), TRUTHS.values(), ids=TRUTHS)
def test_known_truths(on, draw, truth, tolerance):
    frame = two_classes(*draw(np.random.default_rng(1)))
    assert ratio(on(frame)) == pytest.approx(truth, abs=tolerance)


@pytest.mark.parametrize(
    ("centre", "spread"), [(10, 1), (1e3, 1), (1e6, 1), (1e12, 1), (1e6, 1e4), (50, 1e-6)]
)
@pytest.mark.parametrize("rows", [500, 20_000])
def test_a_distant_class_does_not_blur_two_close_ones(centre, spread, rows):
    random = np.random.default_rng(2)
    near = two_classes(random.normal(0, 1, rows), random.normal(1, 1, rows))
    far = pl.DataFrame({"x": random.normal(centre, spread, rows), "y": "c"})
    ratios = pl.concat([near, far]).densel.area_ratios("y")["ratio"]
    assert ratios[0] == pytest.approx(ratio(eagerly(near)), abs=0.03)
    assert ratios[1] == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("scale", [10, 100, 1e4, 1e8])
def test_classes_of_very_different_widths(scale):
    random = np.random.default_rng(3)
    crossing = scale * np.sqrt(2 * np.log(scale) / (scale**2 - 1))
    truth = 4 * (stats.norm.cdf(crossing) - stats.norm.cdf(crossing / scale))
    frame = two_classes(random.normal(0, 1, N), random.normal(0, scale, N))
    assert ratio(eagerly(frame)) == pytest.approx(truth, abs=0.05)


@pytest.mark.parametrize("spike", [0.0, 0.25, 1.0, -1.5])
def test_a_spike_in_one_of_many_classes_is_a_point_mass(spike):
    random = np.random.default_rng(4)
    y = np.repeat(np.arange(26), 3000)
    x = np.where((y == 0) & (random.random(len(y)) < 0.15), spike, random.normal(size=len(y)))
    points = pl.DataFrame({"x": x, "y": y}).densel.densities("y").filter("point_mass")
    assert points.select("x", "mass").row(0) == (spike, pytest.approx(0.15, abs=0.02))


SHAPES = [
    lambda r, n: r.normal(size=n),
    lambda r, n: r.uniform(size=n),
    lambda r, n: r.lognormal(0, 2, n),
    lambda r, n: r.standard_cauchy(n),
    lambda r, n: r.poisson(3, n).astype(float),
    lambda r, n: r.poisson(60, n).astype(float),
    lambda r, n: r.exponential(size=n) * (r.random(n) < 0.4),
    lambda r, n: np.where(r.random(n) < 0.3, np.nan, r.normal(size=n)),
]


@st.composite
def samples(draw):
    random = np.random.default_rng(draw(seeds))
    return draw(st.sampled_from(SHAPES))(random, draw(st.integers(40, 3000)))


any_floats = st.lists(st.floats(), min_size=1, max_size=40).map(np.array)


@given(samples() | any_floats, samples() | any_floats)
def test_lies_between_0_and_2_and_is_symmetric(a, b):
    there, back = two_classes(a, b).densel.area_ratios("y")["ratio"]
    assert 0 <= there <= 2
    assert there == back


@given(samples() | any_floats, samples() | any_floats)
def test_each_class_has_a_mass_of_1(a, b):
    masses = two_classes(a, b).densel.densities("y").group_by("class").agg(pl.sum("mass"))
    assert masses["mass"].to_list() == pytest.approx([1, 1])


@given(samples() | any_floats)
def test_is_0_for_identical_samples(a):
    assert ratio(eagerly(two_classes(a, a[::-1]))) == pytest.approx(0, abs=1e-6)


@given(samples(), samples(), st.floats(10, 1e6))
def test_is_near_2_for_samples_far_apart(a, b, distance):
    a, b = a[np.isfinite(a)], b[np.isfinite(b)]
    assert ratio(eagerly(two_classes(a, b + distance * (np.ptp(a) + np.ptp(b))))) > 1.95


MAPS = [
    lambda x: -x,
    lambda x: x * 1e-200,
    lambda x: 1e6 - 3 * x,
    np.cbrt,
    np.arcsinh,
    lambda x: x + 1000 * (x > 0.5),
    lambda x: -(stats.rankdata(x, "dense", nan_policy="omit") ** 3),
]


@given(samples(), samples(), st.sampled_from(MAPS))
def test_is_unchanged_by_any_increasing_or_decreasing_map(a, b, change):
    frame = two_classes(a.round(6), b.round(6))
    changed = frame.with_columns(x=change(frame["x"].to_numpy()))
    found, expected = (one.densel.rank("y")["score", "ratio"].row(0) for one in (changed, frame))
    assert found == pytest.approx(expected, abs=1e-6)


def mixture(random, rows, centres, spreads, shares):
    part = random.choice(len(shares), rows, p=shares)
    return random.normal(centres[part], spreads[part])


@given(seeds, st.integers(1, 8), st.sampled_from([3, 1e3, 1e9]))
def test_agrees_with_the_integral_of_the_true_densities(seed, modes, distance):
    random = np.random.default_rng(seed)
    places, units = distance * np.arange(modes), 10 ** random.uniform(-2, 0.3, modes)
    both = [
        (places + units * random.normal(size=modes), units * random.uniform(0.5, 2, modes), shares)
        for shares in random.dirichlet(np.full(modes, 2), 2)
    ]
    x = np.sort((places + units * np.linspace(-14, 14, 3000)[:, None]).ravel())[:, None]
    first, second = (np.diff(stats.norm.cdf(x, c, s) @ shares) for c, s, shares in both)
    frame = two_classes(*(mixture(random, 10_000, *one) for one in both))
    assert ratio(eagerly(frame)) == pytest.approx(abs(first - second).sum(), abs=0.08)


@pytest.mark.parametrize("values", [6, 50, 400])
@pytest.mark.parametrize("lean", [0, 0.25, 0.5])
def test_lattices_on_which_neighbours_differ(values, lean):
    random, y = np.random.default_rng(5), np.arange(20_000) % 2
    odd = random.random(len(y)) < 0.5 + lean * (2 * y - 1)
    frame = pl.DataFrame({"x": (2 * random.integers(values // 2, size=len(y)) + odd) / 7, "y": y})
    assert ratio(eagerly(frame)) == pytest.approx(4 * lean, abs=0.08)


def test_small_spikes_and_codes_among_smooth_values():
    random = np.random.default_rng(6)
    a, b = random.normal(size=(2, 10_000))
    b[:1200] = random.choice([-999, -1, 0, 0.3, 1, 9999], 1200)
    assert ratio(eagerly(two_classes(a, b))) == pytest.approx(0.24, abs=0.05)


@pytest.mark.parametrize("rows", [3000, 200_000])
def test_owes_nothing_to_the_other_columns_or_the_order_of_the_rows(rows):
    random, y = np.random.default_rng(7), np.arange(rows) % 3
    x = random.normal(y) + 500 * random.integers(3, size=rows)
    frame = pl.DataFrame(random.integers(2, size=(rows, 5)) * 1.0).with_columns(x=x, y=y)
    forms = [frame, frame.reverse(), frame.sort("x"), frame.select("x", "y")]
    forms += [frame.with_columns(a=random.random(rows)), frame.rename({"column_0": "z"})]
    ratios = [form.densel.area_ratios("y").filter(feature="x")["ratio"] for form in forms]
    assert np.ptp(ratios, axis=0).max() < 0.01


@given(samples(), samples(), samples())
def test_the_curves_hold_exactly_the_area_that_is_reported(a, b, c):
    frame = pl.concat([two_classes(a, b), pl.DataFrame({"x": c, "y": "c"})])
    masses = dict(frame.densel.densities("y").group_by("class").agg("mass").iter_rows())
    for _, first, second, reported, _ in frame.densel.area_ratios("y").iter_rows():
        area = np.abs(np.subtract(masses[first], masses[second])).sum()
        assert area == pytest.approx(reported, abs=1e-6)


@given(samples(), samples(), seeds, st.integers(200, 3000))
def test_ignores_row_order_and_batching(a, b, seed, rows):
    frame = two_classes(a, b)
    expected = ratio(eagerly(frame))
    shuffled = frame.sample(fraction=1, shuffle=True, seed=seed)
    assert ratio(eagerly(shuffled)) == pytest.approx(expected, abs=0.005)
    assert ratio(streamed(frame, rows)) == pytest.approx(expected, abs=1e-6)


@given(seeds, st.permutations(labelled().columns), st.permutations(["p", "q", "r"]))
def test_ignores_column_order_and_class_names(seed, order, names):
    frame = labelled(seed=seed)
    renamed = frame.select(order).with_columns(pl.col("y").replace(["a", "b", "c"], names))
    found = renamed.densel.area_ratios("y").with_columns(
        pl.col("class", "other").replace(names, ["a", "b", "c"])
    )
    assert_frame_equal(found.sort(PAIR), frame.densel.area_ratios("y").sort(PAIR), abs_tol=1e-6)


def graded(seed):
    random, y = np.random.default_rng(seed), np.arange(900) % 3
    return pl.DataFrame({f"x{i}": random.normal(y * i / 10) for i in range(15)} | {"y": y})


@given(seeds, st.floats(0, 2), st.floats(0, 2))
def test_a_higher_threshold_selects_a_subset(seed, first, second):
    with unwarned():
        low, high = (graded(seed).densel.select("y", threshold=t) for t in sorted([first, second]))
    assert set(high.columns) <= set(low.columns)


@given(seeds, st.floats(0, 2), st.integers(0, 2), st.floats(0, 2))
def test_a_focus_only_adds(seed, threshold, focus, bar):
    with unwarned():
        plain = graded(seed).densel.select("y", threshold=threshold)
        focused = graded(seed).densel.select("y", threshold=threshold, focus={focus: bar})
    assert set(plain.columns) <= set(focused.columns)


def differences(found, path):
    reference = pl.read_csv(path)
    both = found.join(reference, PAIR, suffix="_reference")
    assert both.height == reference.height
    return (both["ratio"] - both["ratio_reference"]).abs()


def test_har_published_recipe_matches_r(on, har, reference_dir):
    found = on(har[0]).area_ratios("classe", density="r")
    assert differences(found, reference_dir / "har_area_ratios_r.csv").max() < 0.002


def test_values_just_short_of_a_point_mass_do_not_make_row_order_matter(har_raw):
    frame = har_raw.filter(pl.col("user_name") != "charles").select("roll_belt", "classe")
    orders = (frame.sample(fraction=1, shuffle=True, seed=seed) for seed in range(8))
    ratios = np.array([rows.densel.area_ratios("classe")["ratio"] for rows in orders])
    assert np.ptp(ratios, axis=0).max() < 0.005


def test_har_published_recipe_selects_19_and_23_columns(har):
    assert har[0].densel.select("classe", density="r").width == 19 + 1
    assert har[0].densel.select("classe", density="r", focus="C").width == 23 + 1


def test_har_default_leaves_out_the_columns_picked_by_accident(har):
    accidents = {"gyros_dumbbell_x", "gyros_forearm_z"}
    assert accidents <= set(har[0].densel.select("classe", density="r").columns)
    assert not accidents & set(har[0].densel.select("classe").columns)
