"""What a model promises: calibrated probabilities, honest validation, and roles that hold."""

import datetime as dt
import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, RepeatedKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import separable_on_purpose, unwarned

import polars_densel as dn

pytestmark = separable_on_purpose

LINEAR = make_pipeline(StandardScaler(), LogisticRegression())


def ber(frame, model):
    return frame.densel.predict(model).densel.ber("y", "predicted")["ber"][0]


def risky(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3))
    risk = expit(1.2 * x[:, 0] + 0.5 * x[:, 1] - 3.3)
    return pl.DataFrame(x, ["strong", "weak", "noise"]).with_columns(
        y=random.random(rows) < risk
    ), risk


@pytest.mark.parametrize("estimator", ["forest", "tree", "boosting"])
def test_probabilities_are_calibrated_and_decide_for_the_lowest_ber(estimator):
    (train, _), (new, risk) = risky(4000), risky(20_000, 1)
    scored = new.densel.predict(train.densel.train("y", estimator=estimator), probabilities=True)
    found = scored["probability_True"].to_numpy()
    for part in (found < 0.05, found >= 0.05):
        assert found[part].mean() == pytest.approx(risk[part].mean(), abs=0.025)
    assert found.mean() == pytest.approx(risk.mean(), abs=0.015)
    assert scored["predicted"].to_list() == (found > train["y"].mean()).tolist()
    best = new.with_columns(predicted=risk > risk.mean()).densel.ber("y", "predicted")["ber"][0]
    assert scored.densel.ber("y", "predicted")["ber"][0] < best + 0.07


def test_auto_says_what_it_chose_and_tries_only_boosting_on_a_large_table():
    model = risky(500)[0].densel.train("y")
    kinds = {
        RandomForestClassifier: "forest",
        ExtraTreesClassifier: "forest with random cuts",
        HistGradientBoostingClassifier: "boosting",
    }
    (kind,) = (name for base, name in kinds.items() if isinstance(model.estimator, base))
    assert f"{kind} was chosen over" in model.scheme
    large = risky(30_000)[0].densel.train("y")
    assert isinstance(large.estimator, HistGradientBoostingClassifier)
    assert "chosen" not in large.scheme
    assert len(pickle.dumps(large)) < 2e6


@pytest.mark.parametrize("classes", [2, 3])
def test_thousands_of_levels_are_learned_and_an_id_is_not(classes):
    random = np.random.default_rng(0)
    shop = random.integers(1000, size=15_000)
    y = np.where(random.random(len(shop)) < 0.8, shop, random.integers(6, size=len(shop))) % classes
    frame = (
        pl.DataFrame({"shop": shop, "id": random.permutation(len(shop))})
        .cast(pl.String)
        .with_columns(y=y)
    )
    model = frame[:10_000].densel.train("y", estimator="tree")
    assert ber(frame[10_000:], model) < 0.2 * (1 - 1 / classes) + 0.04
    assert len(model.encoded_features) <= 2 * classes
    assert model.importances["importance"].to_list() == pytest.approx(
        [0.85 - 1 / classes, 0], abs=0.08
    )


def test_a_date_brings_its_calendar():
    days = pl.Series(np.random.default_rng(0).permutation(900) + 19_000).cast(pl.Date)
    frame = pl.DataFrame({"day": days, "y": days.dt.weekday() > 5})
    model = frame[:600].densel.train("y", estimator="tree")
    assert model.encoded_features == ["day", "day: month", "day: day", "day: weekday"]
    assert ber(frame[600:], model) == 0


def test_encode_gives_what_the_estimator_takes():
    frame = risky(600)[0].with_columns(pl.col("strong").cast(pl.String), kind=pl.lit("a"))
    model = frame.densel.train(
        "y", steps=[dn.Clean()], estimator=LogisticRegression(class_weight="balanced")
    )
    matrix = model.encode(frame.lazy().drop("y"))
    assert matrix.shape == (600, len(model.encoded_features))
    assert (
        model.estimator.predict(matrix).tolist()
        == frame.densel.predict(model)["predicted"].to_list()
    )


def test_importances_follow_the_true_effects():
    found = risky(6000)[0].densel.train("y", estimator="boosting").importances
    assert found["feature"].to_list() == ["strong", "weak", "noise"]
    assert found["importance"][0] > 0.1 > 0.015 > abs(found["importance"][2])


@pytest.mark.parametrize("later", [[], [dn.Discretize(), dn.MCA(n_components=1)]])
def test_a_kept_column_reaches_no_model_and_a_given_one_does(later):
    frame = risky(2000)[0].with_columns(leak=pl.col("y").cast(pl.String))
    steps = [dn.Clean(), dn.Select(k=1, keep=pl.selectors.starts_with("le"), given="weak"), *later]
    model = frame.densel.train("y", steps=steps, estimator="tree")
    assert model.features == (["mca_1"] if later else ["strong", "weak"])
    assert min(model.expected_ber, ber(frame.drop("leak"), model)) > 0.15


@pytest.mark.parametrize("estimator", ["boosting", "tree", LINEAR])
@pytest.mark.parametrize("how", ["name", "expression", "array", "step"])
def test_weights_reach_training_and_validation(estimator, how):
    random = np.random.default_rng(0)
    y, heavy = random.integers(2, size=900), random.random(900) < 0.3
    frame = pl.DataFrame({"x": random.normal(6 * (y == heavy)), "w": 1 + 99.0 * heavy, "y": y})
    weights = {"name": "w", "expression": pl.col("w") * 2, "array": frame["w"].to_numpy()}
    options = (
        {"steps": [dn.Select(k=1, weights="w")]} if how == "step" else {"weights": weights[how]}
    )
    model = frame.drop("w" if how == "array" else []).densel.train(
        "y", estimator=estimator, **options
    )
    assert model.features == ["x"]
    assert max(ber(frame.filter(heavy).drop("w"), model), model.expected_ber) < 0.1


def test_an_estimator_that_takes_no_weights_is_named():
    with pytest.raises(dn.OptionError, match="KNeighborsClassifier cannot learn from weighted"):
        risky(300)[0].densel.train(
            "y", estimator=KNeighborsClassifier(), weights=pl.col("noise").abs()
        )


def readings(seed=0):
    """Each person has a level of their own in every column, which says nothing of the class."""
    random, person = np.random.default_rng(seed), np.repeat(np.arange(40), 30)
    values = random.normal(size=(40, 8))[person] + random.normal(0, 0.1, (1200, 8))
    return pl.DataFrame(values).with_columns(y=person % 2)


def test_rows_in_runs_are_held_out_in_stretches_unless_asked_otherwise():
    model = readings().densel.train("y", estimator="tree")
    assert "whole stretch" in model.scheme
    low, high = model.validation.overall.select("ber_low", "ber_high").row(0)
    assert low < 0.5 < high
    shuffled = readings().densel.train(
        "y", estimator="tree", folds=KFold(shuffle=True, random_state=0)
    )
    assert "KFold" in shuffled.scheme
    assert shuffled.expected_ber < 0.1


def test_runs_are_noticed_in_a_source_that_is_sampled():
    frame = pl.concat(readings(seed) for seed in range(90))
    assert "sample of" in (scheme := frame.lazy().densel.train("y", estimator=LINEAR).scheme)
    assert "whole stretch" in scheme


@pytest.mark.parametrize("by", [["y"], ["column_0"], ["y", "column_1"]])
def test_sorting_independent_rows_makes_no_runs(by):
    random, y = np.random.default_rng(0), np.arange(1500) % 12
    values = random.normal(3 * random.normal(size=(12, 9))[y]) + 3 * random.normal(size=(1500, 1))
    frame = pl.DataFrame(values).with_columns(y=y).sort(by)
    assert "shuffled" in frame.densel.train("y", estimator="tree").scheme


def drifting():
    """What `x` means turns round halfway."""
    random, day = np.random.default_rng(0), np.random.default_rng(1).integers(100, size=3000)
    y = random.integers(2, size=3000)
    dates = [dt.date(2024, 1, 1) + dt.timedelta(int(one)) for one in day]
    return pl.DataFrame(
        {"day": dates, "x": random.normal(5 * (y ^ (day >= 50))), "shop": day % 7 + 7 * y, "y": y}
    )


def test_with_time_only_earlier_rows_train(on):
    frame = drifting().drop("shop")
    found = on(frame).cross_val_predict("y", estimator=LINEAR, time="day", folds=3)
    spans = (
        frame.hstack(found.select("fold"))
        .group_by("fold")
        .agg(first=pl.min("day"), last=pl.max("day"))
        .sort("fold")
    )
    assert spans["fold"].to_list() == [None, 0, 1, 2]
    assert (spans["first"][1:] > spans["last"][:-1]).all()
    text = frame.with_columns(pl.col("day").dt.to_string("%d %b %Y"))
    model = on(text).train("y", steps=[dn.Clean(), dn.Select(k=1, time="day")], estimator=LINEAR)
    assert (model.features, model.expected_ber > 0.8) == (["x"], True)


def test_with_time_and_groups_later_rows_of_other_groups_are_tested():
    frame = drifting().with_columns(x=pl.col("shop").hash(1) % 1000)
    assert frame.drop("shop").densel.train("y", estimator="tree", time="day").expected_ber < 0.05
    assert frame.densel.train("y", estimator="tree", time="day", groups="shop").expected_ber > 0.25


@pytest.mark.parametrize("lazy", [False, True])
def test_a_split_by_time(lazy):
    frame = drifting().with_columns(week=pl.col("day").dt.week())
    for roles in ({}, {"groups": "week"}):
        parts = (frame.lazy() if lazy else frame).densel.split(
            "y", test_size=0.25, time="day", **roles
        )
        early, late = (part.lazy().collect() for part in parts)
        assert early["day"].max() < late["day"].min()
        assert (early.height + late.height, late.height) == (3000, pytest.approx(750, abs=110))
    assert not set(early["week"]) & set(late["week"])
    with pytest.raises(dn.DataError, match="'day' is missing in 1 row"):
        frame.with_columns(pl.col("day").shift()).densel.split("y", time="day")


def test_any_splitter():
    frame = risky(600)[0]
    found = frame.densel.cross_val_predict("y", estimator="tree", folds=TimeSeriesSplit(2))
    assert found["fold"].to_list() == [None] * 200 + [0] * 200 + [1] * 200
    twice = RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    assert frame.densel.train("y", estimator="tree", folds=twice).validation.overall["n"][0] == 1200
    with pytest.raises(dn.OptionError, match="tests some rows twice"):
        frame.densel.cross_val_predict("y", estimator="tree", folds=twice)
    with pytest.raises(dn.OptionError, match="cannot split these rows"):
        frame.densel.train("y", folds=KFold(1000))
    with pytest.raises(dn.OptionError, match="folds="):
        frame.densel.train("y", folds="five")


def test_out_of_fold_probabilities_give_the_models_auc(on):
    frame = risky(1500)[0].with_columns(
        y=pl.when("y").then(pl.lit("bad")).otherwise(pl.lit("good"))
    )
    found = on(frame).cross_val_predict("y", estimator="boosting", probabilities=True)
    assert found.columns == ["fold", "y", "predicted", "probability_bad", "probability_good"]
    auc = frame.densel.train("y", estimator="boosting").validation.overall["auc"][0]
    assert auc == pytest.approx(roc_auc_score(found["y"] == "bad", found["probability_bad"]))


def test_a_classifier_that_ranks_well_but_never_flags_is_not_called_useless():
    with pytest.warns(dn.DenselWarning, match=r"ranks the rows well \(AUC 0.[78].*cutoffs"):
        model = risky(3000)[0].densel.train("y", estimator=LogisticRegression(alpha=1000))
    assert model.expected_ber > 0.49
    assert "AUC 0." in repr(model)


def test_tuning_boosting():
    model = risky(1000)[0].densel.train("y", estimator="boosting", tune=True, folds=3)
    assert model.tuning.filter("chosen")["max_leaf_nodes"].item() == model.estimator.max_leaf_nodes


def test_the_order_of_independent_rows_changes_nothing():
    frame = risky(800)[0].with_columns(shop=(pl.col("weak") * 20).round().cast(pl.String))
    first, second = (
        rows.densel.train("y", estimator="boosting") for rows in (frame, frame.reverse())
    )
    assert_frame_equal(*(frame.densel.predict(one, probabilities=True) for one in (first, second)))
    assert_frame_equal(first.importances, second.importances)


@pytest.mark.parametrize("weights", [pl.col("noise").abs(), np.linspace(1, 2, 500)])
def test_attached_weights_outlast_a_selection(weights):
    model = risky(500)[0].densel.train(
        "y", steps=[dn.Select(k=1)], estimator="tree", weights=weights
    )
    assert model.features == ["strong"]


def test_boosting_takes_a_column_that_a_fold_lacks():
    frame = drifting().select(
        "day", "y", "x", late=pl.when(pl.col("day") > dt.date(2024, 3, 20)).then("x")
    )
    assert frame.densel.train("y", estimator="boosting", time="day").features == ["x", "late"]


@pytest.mark.parametrize("estimator", ["tree", "boosting"])
def test_counts_are_as_good_as_the_rows_they_stand_for(on, estimator):
    frame = pl.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [800, 200, 200, 800]})
    model = on(frame).train("y", estimator=estimator, counts="n")
    assert model.expected_ber == pytest.approx(0.2, abs=0.01)
    found = frame.densel.predict(model, probabilities=True)["probability_1"]
    assert found.to_list() == pytest.approx([0.2, 0.2, 0.8, 0.8], abs=0.03)
    held_out = on(frame).cross_val_predict("y", estimator=estimator, counts="n")
    assert held_out["predicted"].to_list() == [0, 0, 1, 1]


def test_copies_of_rows_do_not_vouch_for_each_other():
    random = np.random.default_rng(0)
    noise = pl.DataFrame(random.normal(size=(200, 6))).with_columns(y=np.arange(200) % 2)
    model = (
        pl.concat([noise] * 3)
        .with_columns(id=random.permutation(600))
        .densel.train("y", estimator="forest")
    )
    assert "copies" in model.scheme
    assert model.expected_ber > 0.4


def test_a_timestamp_does_not_swamp_a_linear_model():
    frame = risky(2000)[0].with_columns(
        at=(pl.col("noise") * 1e13).cast(pl.Int64).cast(pl.Datetime)
    )
    estimator = LogisticRegression(class_weight="balanced", max_iter=1000)
    assert frame.densel.train("y", estimator=estimator).expected_ber < 0.35


def test_improve_ignores_the_models_own_answers():
    frame = risky(3000)[0]
    model = frame.densel.train("y", steps=[dn.Select(k=1)], estimator="forest", folds=2)
    better = frame.densel.predict(model, probabilities=True).densel.improve(model)
    assert set(better.features) <= set(frame.columns)
    assert better.expected_ber > 0.15


def test_time_with_unlabelled_recent_rows_and_a_first_fold_of_one_period():
    frame = risky(900)[0].with_columns(period=pl.row_index() // 200)
    frame = frame.with_columns(pl.when(pl.col("period") < 2).then("y"))
    with pytest.warns(dn.DenselWarning, match="is missing in 500 rows"):
        model = frame.densel.train("y", steps=[dn.Select(k=1)], estimator="tree", time="period")
    assert model.validation.overall["n"][0] == 200


def test_a_split_that_cannot_honour_time_says_so():
    with pytest.warns(dn.DenselWarning, match="overlap in time"):
        drifting().densel.split("y", time="day", groups="shop")


def test_padding_does_not_make_another_group():
    frame = drifting().with_columns(
        name=pl.format(
            "{}{}", "shop", pl.when(pl.col("x") > 2).then(pl.lit(" ")).otherwise(pl.lit(""))
        )
    )
    train, test = frame.densel.split("y", groups="name")
    assert not set(train["shop"]) & set(test["shop"])


def test_copies_of_a_row_do_not_teach_their_class_through_a_category():
    random = np.random.default_rng(0)
    x, y = random.normal(size=1200), random.random(1200) < 0.5
    frame = pl.DataFrame(
        {"x": x + 2 * y, "shop": random.integers(900, size=1200).astype(str), "y": y}
    )
    model = pl.concat([frame[:600]] * 4).densel.train("y", estimator="boosting")
    with unwarned():
        assert frame[600:].densel.predict(model).densel.ber("y", "predicted")["ber"][0] < 0.27
