"""P-values are honest and powerful: checked by simulation and against exact tests."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import two_classes

import polars_densel as dn
from polars_densel.estimators import DensitySelector

COLUMNS = 1500
NOISE = {
    "Cauchy": lambda r, shape: r.standard_cauchy(shape),
    "rounded": lambda r, shape: r.gamma(2, 5, shape).round(),
    "mostly zero": lambda r, shape: r.random(shape) * (r.random(shape) < 0.04),
    "gappy": lambda r, shape: np.where(r.random(shape) < 0.4, np.nan, r.random(shape)),
    "rare flag": lambda r, shape: r.random(shape) < 0.015,
    "levels": lambda r, shape: r.geometric(0.08, shape),
}
each_noise = pytest.mark.parametrize("kind", NOISE)


@pytest.fixture
def random():
    return np.random.default_rng(11)


def noise(random, kind, rows, columns=COLUMNS):
    frame = pl.DataFrame(NOISE[kind](random, (rows, columns)), orient="row")
    return frame[:, :400].cast(pl.String) if kind == "levels" else frame


def assert_honest(ranking):
    for level in (0.05, 0.005):
        most = stats.binom.ppf(0.999, ranking.height, level)
        assert (ranking["p_value"] < level).sum() <= most
    assert ranking["selected"].sum() <= 1


def chosen(frame, **options):
    return set(frame.densel.rank("y", **options).filter("selected")["feature"])


@each_noise
@pytest.mark.parametrize("sizes", [(5, 7), (9, 900), (400, 250), (8, 30, 200, 15), (6,) * 15])
def test_noise_of_any_shape_and_class_sizes(random, kind, sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    assert_honest(noise(random, kind, len(y)).with_columns(y=y).densel.rank("y"))


@pytest.mark.parametrize("kind", ["Cauchy", "mostly zero"])
def test_noise_in_more_rows_than_are_sampled(random, kind):
    frame = noise(random, kind, 60_000, 200).with_columns(y=np.arange(60_000) < 90)
    assert_honest(frame.densel.rank("y"))


@each_noise
def test_noise_under_uneven_weights(random, kind):
    frame = noise(random, kind, 300).with_columns(y=np.arange(300) < 70, w=random.pareto(1.5, 300))
    assert_honest(frame.densel.rank("y", weights="w"))


@each_noise
@pytest.mark.parametrize("copies", ["all", "uneven", "one class"])
def test_noise_in_repeated_rows(random, kind, copies):
    y = np.arange(240) < 60
    times = {"all": 4, "uneven": random.geometric(0.4, 240), "one class": 1 + 3 * y}[copies]
    frame = noise(random, kind, 240).with_columns(y=y)[np.repeat(np.arange(240), times)]
    assert_honest(frame.densel.rank("y"))


def test_rows_that_are_equal_by_coincidence_all_count(random):
    shop = random.integers(30, size=20_000)
    facts = pl.DataFrame(random.normal(size=(30, 12))[shop], orient="row")
    y = random.random(20_000) < 0.3 + 0.03 * facts["column_0"].to_numpy()
    assert facts.with_columns(y=y).densel.rank("y")["p_value"].min() < 1e-8


@each_noise
@pytest.mark.parametrize(("groups", "in_class"), [(12, 6), (45, 7), (300, 40)])
def test_noise_that_belongs_to_groups(random, kind, groups, in_class):
    group = np.repeat(np.arange(groups), random.integers(2, 12, groups))
    frame = noise(random, kind, groups, 400)[group].with_columns(g=group, y=group < in_class)
    assert_honest(frame.densel.rank("y", groups="g"))


def test_an_effect_must_hold_across_groups(random, on):
    person, y = np.arange(4800) % 16, random.random(4800) < 0.5
    personal = {f"own{at}": random.normal(y * random.normal(size=16)[person]) for at in range(20)}
    frame = pl.DataFrame(personal).with_columns(real=random.normal(0.5 * y), person=person, y=y)
    assert on(frame).select("y", groups="person").columns == ["real", "person", "y"]
    assert len(chosen(frame)) >= 10


def test_a_slow_drift_is_no_evidence_over_time(random, on):
    spell = np.arange(3000) // 100
    y = random.permutation(30)[spell] % 2
    drifts = {f"drift{at}": random.normal(random.normal(size=30)[spell], 0.3) for at in range(40)}
    days = pl.Series(np.arange(3000) // 5).cast(pl.Date)
    frame = pl.DataFrame(drifts).with_columns(real=random.normal(y), day=days, y=y)
    assert on(frame).select("y", time="day").columns == ["real", "day", "y"]
    assert len(chosen(frame)) >= 10


@pytest.mark.parametrize("given", ["age", ["age", "site"]])
def test_columns_are_judged_by_what_they_add_to_the_given_ones(random, on, given):
    age, site = random.normal(50, 10, 6000), random.choice(["north", "south", "west"], 6000)
    y = random.normal(age, 10) > 55
    proxies = {f"proxy{at}": random.normal(age, at) for at in range(12)}
    frame = pl.DataFrame(proxies).with_columns(real=random.normal(0.4 * y), age=age, site=site, y=y)
    ranking = on(frame).rank("y", given=given)
    assert ranking.filter("selected")["feature"].to_list() == ["real"]
    assert ranking["ratio"][0] == pytest.approx(4 * stats.norm.cdf(0.2) - 2, abs=0.07)
    assert "age" in on(frame).select("y", given=given).columns


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "one"}, "'one' has one value"),
        ({"time": "word"}, "does not say what comes first"),
        ({"given": "word"}, "No combination of 'word' has rows of every class"),
        ({"given": "x", "density": "r"}, "cannot allow for given="),
        ({"groups": "y"}, "both the target and groups="),
    ],
)
def test_roles_that_cannot_work_are_refused(on, options, message):
    frame = two_classes(range(20), range(20)).with_columns(one=1, word="y")
    with pytest.raises(dn.DenselError, match=message):
        on(frame).rank("y", **options)


@pytest.mark.parametrize(("first", "second"), [(7, 7), (12, 30), (5, 400), (300, 300)])
def test_a_shift_is_found_nearly_as_often_as_by_a_rank_sum(random, first, second):
    y = np.arange(first + second) < first
    shift = 3 * np.sqrt(1 / first + 1 / second)
    values = random.normal(shift * y[:, None], size=(len(y), COLUMNS))
    ours = pl.DataFrame(values, orient="row").with_columns(y=y).densel.rank("y")["p_value"]
    theirs = stats.mannwhitneyu(values[y], values[~y]).pvalue
    assert (ours < 0.02).sum() >= 0.85 * (theirs < 0.02).sum()


@pytest.mark.parametrize(
    "other",
    [
        lambda r: r.normal(0, 1.7, 400),
        lambda r: r.normal(r.choice([-0.95, 0.95], 400), 0.3),
        lambda r: np.where(r.random(400) < 0.2, np.nan, r.normal(size=400)),
        lambda r: r.normal(size=400).round(),
    ],
    ids=["spread", "two modes", "missing", "rounding"],
)
def test_changes_that_a_rank_sum_cannot_see(random, other):
    frame = two_classes(random.normal(size=400), other(random))
    assert frame.densel.rank("y")["p_value"].item() < 1e-6


@pytest.mark.parametrize(("first", "second"), [(6, 6), (10, 10), (8, 25)])
def test_small_samples_get_the_exact_tail(first, second):
    for overlap in range(4):
        a, b = np.arange(first) + overlap + 0.5, np.arange(second) + first
        exact = stats.mannwhitneyu(a, b, method="exact").pvalue
        assert 0.95 * exact < two_classes(a, b).densel.rank("y")["p_value"].item() < 2 * exact


def test_q_values_are_benjamini_and_hochbergs(random):
    y = np.arange(200) % 2
    values = random.normal(y[:, None] * np.linspace(0, 0.6, 80))
    frame = pl.DataFrame(values, orient="row")
    ranking = frame.with_columns(y=y).densel.rank("y")
    expected = stats.false_discovery_control(ranking["p_value"].to_numpy())
    assert ranking["q_value"].to_numpy() == pytest.approx(expected)
    selector = DensitySelector(keep="column_0").fit(frame, y)
    in_order = (
        frame[:, 1:]
        .with_columns(y=y)
        .densel.rank("y")
        .sort(pl.col("feature").str.slice(7).cast(int))
    )
    assert selector.scores_[1:] == pytest.approx(in_order["score"].to_numpy())
    assert selector.pvalues_[1:] == pytest.approx(in_order["p_value"].to_numpy())
    assert np.isnan([selector.scores_[0], selector.pvalues_[0]]).all()


def test_the_selector_takes_groups(random):
    patient = np.repeat(np.arange(24), 30)
    values = random.normal(size=(24, 30))[patient] + 5 * (patient % 2)[:, None] * (
        np.arange(30) == 0
    )
    selector = DensitySelector().fit(values, patient % 2, groups=patient)
    assert selector.get_support(indices=True).tolist() == [0]


@pytest.mark.parametrize("classes", [2, 4])
def test_text_that_is_far_more_often_missing_in_one_class_is_beyond_chance(classes):
    random, y = np.random.default_rng(0), np.arange(4000) % classes
    filled = pl.Series(random.random(4000) < np.where(y == 0, 0.7, 0.1))
    frame = pl.DataFrame({"x": random.choice(list("abc"), 4000), "y": y})
    assert frame.with_columns(pl.when(filled).then("x")).densel.rank("y")["p_value"][0] < 1e-50
