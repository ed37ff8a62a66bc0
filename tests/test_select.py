"""Selection by threshold, the guard against chance, and the tables that explain them."""

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn import datasets
from sklearn.metrics import roc_auc_score
from support import labelled, two_classes

import polars_densel as dn


def test_keeps_the_chosen_columns_and_the_target_in_order(on):
    frame = labelled().select("colour", "y", "noise", "coin", "signal")
    assert_frame_equal(on(frame).select("y"), frame.select("colour", "y", "signal"))


def test_columns_and_keep_take_names_and_selectors(on):
    verbs = on(labelled())
    assert verbs.select("y", columns=cs.numeric()).columns == ["signal", "y"]
    assert verbs.select("y", columns="colour", keep=cs.integer()).columns == ["colour", "coin", "y"]


@pytest.mark.parametrize("focus", ["b", ["b"], {"b": 0.65}])
def test_a_focus_lowers_the_threshold(on, focus):
    frame = two_classes([1] * 100 + [0] * 900, [1] * 450 + [0] * 550)
    (row,) = (
        on(frame)
        .rank("y", threshold=0.75, focus=focus)
        .select("score", "selected", "reason")
        .rows()
    )
    reason = f"score {row[0]:.3f} for b against a is above the focus threshold, 0.65"
    assert row == (pytest.approx(0.7, abs=0.005), True, reason)
    assert not on(frame).rank("y", threshold=0.75)["selected"].any()


def test_a_focus_leaves_the_pairs_of_other_classes_alone():
    shares = {"a": 100, "b": 450, "c": 275}
    frame = pl.concat(pl.DataFrame({"x": np.arange(1000) < n, "y": y}) for y, n in shares.items())
    assert not frame.densel.rank("y", threshold=0.75, focus="c")["selected"].any()


def test_rank_is_best_first_with_the_best_pair(on):
    verbs = on(labelled())
    ranking = verbs.rank("y")
    best = verbs.area_ratios("y").group_by("feature").agg(pl.max("ratio"))
    assert_frame_equal(ranking["feature", "ratio"], best, check_row_order=False, abs_tol=0.001)
    assert ranking["score"].is_sorted(descending=True)
    assert (ranking["score"] <= ranking["ratio"]).all()
    assert ranking.select("feature", "class", "other").row(0) == ("signal", "a", "c")
    assert ranking["selected"].to_list() == [True, True, False, False]
    assert "is within chance" in ranking["reason"][-1]


@pytest.mark.parametrize("density", ["robust", "r"])
def test_densities_follow_the_true_curves(on, density):
    random = np.random.default_rng(0)
    frame = two_classes(random.normal(0, 1, 30_000), random.normal(3, 2, 30_000))
    curves = on(frame).densities("y", density=density)
    for label, truth in (("a", stats.norm(0, 1)), ("b", stats.norm(3, 2))):
        curve = curves.filter(pl.col("class") == label)
        assert curve["density"].to_numpy() == pytest.approx(truth.pdf(curve["x"]), abs=0.02)


def test_densities_mark_point_masses(on):
    smooth = np.random.default_rng(0).normal(5, 1, 100).tolist()
    frame = two_classes([0.0] * 60 + [None] * 40 + smooth, smooth)
    points = on(frame).densities("y").filter("point_mass", pl.col("class") == "a")
    assert points.select("x", "level", "mass").rows() == [(None, "(missing)", 0.2), (0, None, 0.3)]


def test_densities_of_categories_are_their_shares(on):
    table = on(two_classes(["u", "u", "v", None], ["v"] * 4)).densities("y")
    assert table["level"].to_list() == ["u", "v", "(missing)"] * 2
    assert table["mass"].to_list() == [0.5, 0.25, 0.25, 0, 1, 0]


NOISE = [
    lambda r, n: r.normal(size=n),
    lambda r, n: r.uniform(size=n),
    lambda r, n: r.lognormal(0, 2, n),
    lambda r, n: r.standard_cauchy(n),
    lambda r, n: r.poisson(3, n),
    lambda r, n: r.integers(0, 100, n),
    lambda r, n: r.random(n) < 0.5,
    lambda r, n: r.exponential(size=n) * (r.random(n) < 0.5),
    lambda r, n: np.where(r.random(n) < 0.3, np.nan, r.normal(size=n)),
    lambda r, n: r.integers(0, 30, n).astype(str),
]


def noise_table(sizes, seed=0):
    random, rows = np.random.default_rng(seed), sum(sizes)
    columns = {f"x{i}": NOISE[i % len(NOISE)](random, rows) for i in range(600)}
    y = np.repeat(np.arange(len(sizes)), sizes)
    return pl.DataFrame(columns | {"id": [f"row {i}" for i in range(rows)], "y": y})


@pytest.mark.parametrize("sizes", [(500, 500, 6), (6, 6), (30, 30, 30), (10,) * 12, (300, 1)])
def test_pure_noise_is_seldom_selected_and_scores_near_0(sizes):
    ranking = noise_table(sizes).densel.rank("y")
    assert ranking["selected"].sum() <= 1
    assert ranking["score"].mean() < 0.05
    (identifier,) = ranking.filter(feature="id").iter_rows(named=True)
    assert (identifier["ratio"], identifier["score"]) == (pytest.approx(2), 0)
    assert "within chance" in identifier["reason"]


def graded(shifts, rows=4000):
    random, y = np.random.default_rng(1), np.arange(rows) % 2
    return pl.DataFrame({f"x{at}": random.normal(s * y) for at, s in enumerate(shifts)} | {"y": y})


@pytest.mark.parametrize(
    ("shifts", "count"),
    [
        ([2] * 13 + [0.5] * 5, 13),
        ([2] * 3 + list(np.linspace(0.9, 0.3, 12)), 10),
        ([0.4] * 4 + [0] * 20, 4),
    ],
)
def test_auto_lowers_the_threshold_until_ten_pass_but_never_into_chance(shifts, count):
    ranking = graded(shifts).densel.rank("y")
    assert ranking["selected"].to_list() == [True] * count + [False] * (len(shifts) - count)
    fixed = graded(shifts).densel.rank("y", threshold=0.75)
    assert fixed["selected"].sum() == shifts.count(2)


def test_auto_stops_at_ten_among_equal_columns():
    frame = graded([0.5])
    assert (
        frame.with_columns(pl.col("x0").alias(f"copy{at}") for at in range(15))
        .densel.select("y")
        .width
        == 11
    )


def test_the_published_density_keeps_its_threshold():
    ranking = graded([0.5, 2]).densel.rank("y", density="r")
    assert ranking["selected"].to_list() == [True, False]
    assert ranking["score"].equals(ranking["ratio"])
    assert ranking["q_value"].null_count() == 2


def test_markers_set_each_class_against_the_rest(on):
    random, y = np.random.default_rng(2), random_classes(3000)
    up, down = random.normal(1.5 * (y == "a")), random.poisson(np.where(y == "c", 2, 6))
    frame = pl.DataFrame({"id": np.arange(3000).astype(str), "up": up, "down": down, "y": y})
    table = on(frame).markers("y")
    assert table.columns == ["class", "feature", "ratio", "auc", "q_value"]
    assert table["class"].to_list() == [*"aaabbbccc"]
    assert table["feature"].gather([0, 6, 2, 8]).to_list() == ["up", "down", "id", "id"]
    for label, name, ratio, auc, q_value in table.filter(pl.col("feature") != "id").iter_rows():
        assert auc == pytest.approx(roc_auc_score(y == label, frame[name]), abs=0.002)
        alone = frame.select(name, y=y == label).densel.rank("y")["ratio"].item()
        assert (ratio, q_value) == (pytest.approx(alone, abs=0.06), pytest.approx(0, abs=1e-3))
    assert table.filter(feature="id")["auc", "q_value"].unique().rows() == [(None, 1)]


def random_classes(rows):
    return np.random.default_rng(3).choice([*"abc"], rows, p=[0.3, 0.5, 0.2])


def test_stability_means_something_with_few_samples_and_many_genes(data_dir):
    table = pl.read_parquet(data_dir / "field" / "khan.parquet").densel.stability("target")
    assert table["frequency"][4] > 0.8
    assert table["frequency"].median() == 0


def test_a_small_class_that_stands_apart_is_found_among_noise():
    apart = pl.col("y") == 2
    frame = noise_table((500, 500, 6)).with_columns(far=pl.col("x0") + 12 * apart, flag=apart)
    assert {"far", "flag"} <= set(frame.densel.select("y").columns)


@pytest.mark.parametrize(("rows", "columns"), [(10, 1), (10, 20), (6, 4), (15, 600)])
def test_a_few_rows_far_apart_are_enough(rows, columns):
    y = np.arange(2 * rows) % 2
    values = np.random.default_rng(0).normal(20 * y, size=(columns, 2 * rows))
    frame = pl.DataFrame(values.T).with_columns(flag=y == 1, y=y)
    assert frame.densel.select("y").columns == frame.columns


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine])
def test_small_real_tables_keep_their_columns(load):
    values, y = load(return_X_y=True)
    ranking = pl.DataFrame(values).with_columns(y=y).densel.rank("y")
    assert ranking["selected"].mean() > 0.9


def test_stability_tells_sure_columns_from_borderline_ones(on):
    random, y = np.random.default_rng(0), np.arange(800) % 2
    edge = np.where(y, np.arange(800) < 500, np.arange(800) < 200)  # a ratio of exactly 0.75
    frame = pl.DataFrame({"noise": random.random(800), "edge": edge, "sure": y * 5.0, "y": y})
    table = on(frame).stability("y", threshold=0.75)
    assert table["feature"].to_list() == ["sure", "edge", "noise"]
    assert table["frequency"].to_list() == [1, pytest.approx(0.5, abs=0.3), 0]
    assert table["score_mean"][1] == pytest.approx(0.75, abs=0.05)
    assert table["score_sd"][1] == pytest.approx(0.065, abs=0.03)
    assert_frame_equal(table, frame.densel.stability("y", threshold=0.75))
    assert not table.equals(frame.densel.stability("y", threshold=0.75, seed=1))


def test_stability_by_group_is_ranking_without_each_group(har_raw, har):
    frame = har_raw.select("user_name", *har[0].columns[:12], "classe")
    rankings = [
        frame.filter(pl.col("user_name") != user).drop("user_name").densel.rank("classe")
        for user in frame["user_name"].unique()
    ]
    expected = pl.concat(rankings).group_by("feature")
    expected = expected.agg(frequency=pl.mean("selected"), score_mean=pl.mean("score"))
    found = frame.densel.stability("classe", groups="user_name").select(expected.columns)
    assert_frame_equal(found.sort("feature"), expected.sort("feature"), abs_tol=0.005)


def test_stability_names_the_group_that_cannot_be_left_out(on):
    frame = labelled().with_columns(site=pl.col("y") == "a")
    with pytest.raises(dn.TargetError, match=r"Without group False of 'site'.*only one class"):
        on(frame).stability("y", groups="site")
    with pytest.raises(dn.DataError, match="'site' has one value"):
        on(frame.with_columns(site=1)).stability("y", groups="site")
