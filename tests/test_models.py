"""Training, predicting, validating and improving."""

import datetime
import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from support import separable_on_purpose

import polars_densel as dn

pytestmark = separable_on_purpose

SMALL_FOREST = RandomForestClassifier(25, random_state=0)
LINEAR = make_pipeline(StandardScaler(), LogisticRegression())


def messy(rows=300, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=rows)
    return pl.DataFrame(
        {
            "number": [f" {value:.3f}" for value in random.normal(5 * (y == 0))],
            "colour": np.where(y == 1, "red", random.choice(["green", "blue"], rows)),
            "gaps": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
            "constant": 1,
            "y": pl.Series(
                np.array(["low", "mid", "high"])[y], dtype=pl.Enum(["low", "mid", "high"])
            ),
        }
    )


def error_rate(predictions, target="y"):
    return predictions.densel.ber(target, "predicted")["ber"].item()


@pytest.fixture(scope="module")
def model():
    return messy().densel.train("y", steps=[dn.Clean(), dn.Select()])


@pytest.mark.parametrize("estimator", ["forest", "tree", LINEAR, LinearSVC()])
def test_raw_new_data_goes_straight_in(estimator):
    model, new = messy().densel.train("y", steps=[dn.Clean()], estimator=estimator), messy(seed=1)
    predictions = new.densel.predict(model)
    assert_frame_equal(predictions.drop("predicted"), new)
    assert predictions["predicted"].dtype == new["y"].dtype
    assert model.features == ["number", "colour", "gaps"]
    assert error_rate(predictions) < 0.05


@pytest.mark.parametrize(
    "labels",
    [
        pl.Series([True, False]),
        pl.Series([10, 9], dtype=pl.Int8),
        pl.Series([0.5, 10.25]),
        pl.Series(["b", "</script>"], dtype=pl.Categorical),
        pl.Series([datetime.date(2020, 1, 1), datetime.date(1999, 1, 1)]),
    ],
)
@pytest.mark.parametrize("estimator", ["tree", LINEAR])
def test_predictions_have_the_targets_type(labels, estimator):
    frame = pl.DataFrame({"x": [0.0, 1.0] * 20, "y": labels.gather([0, 1] * 20)})
    predicted = frame.densel.predict(frame.densel.train("y", estimator=estimator))["predicted"]
    assert predicted.dtype == labels.dtype
    assert predicted.to_list() == frame["y"].to_list()


@pytest.mark.parametrize(
    "values",
    [[None, 1.0], [np.inf, 1.0], [1e300, 2e300], [1e-300, 2e-300], [2**62, 2**62 + 1], [None, "a"]],
)
@pytest.mark.parametrize("estimator", ["tree", LINEAR])
def test_awkward_values_reach_the_estimator_intact(values, estimator):
    frame = pl.DataFrame({"^x$": values * 20, "y": [0, 1] * 20})
    assert error_rate(frame.densel.predict(frame.densel.train("y", estimator=estimator))) == 0


def test_new_data_is_matched_by_name_and_value(model):
    new = messy(seed=2)
    expected = new.densel.predict(model)["predicted"]
    changed = new.select("colour", pl.col("number").str.strip_chars().cast(float), extra=0)
    assert changed.densel.predict(model)["predicted"].equals(expected)
    assert new[7].densel.predict(model)["predicted"].item() == expected[7]
    with pytest.warns(dn.DenselWarning, match="'colour' is new to the model"):
        pink = new.with_columns(colour=pl.lit("pink")).densel.predict(model)
    assert pink["predicted"].null_count() == 0
    assert new.clear().densel.predict(model).height == 0
    with pytest.raises(dn.ColumnError, match="'colour'"):
        new.drop("colour").densel.predict(model)
    with pytest.raises(dn.DataError, match=r"'number'.*'many'"):
        new.with_columns(number=pl.lit("many")).densel.predict(model)


def test_probabilities_sum_to_one_and_agree_with_the_prediction(model):
    found = messy(seed=3).densel.predict(model, probabilities=True)
    shares = found.select("probability_low", "probability_mid", "probability_high").to_numpy()
    np.testing.assert_allclose(shares.sum(1), 1)
    assert (
        np.array(["low", "mid", "high"])[shares.argmax(1)].tolist() == found["predicted"].to_list()
    )


def test_lazy_prediction_sinks_to_parquet(model, tmp_path):
    new = messy(seed=4)
    plan = pl.scan_parquet(tmp_path / "in.parquet").densel.predict(model, probabilities=True)
    new.write_parquet(tmp_path / "in.parquet", row_group_size=50)
    plan.sink_parquet(tmp_path / "out.parquet")
    expected = new.densel.predict(model, probabilities=True)
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), expected)


def test_an_existing_prediction_is_not_overwritten(model):
    once = messy().densel.predict(model)
    with pytest.raises(dn.ColumnError, match="overwrite 'predicted'"):
        once.densel.predict(model)
    assert once.densel.predict(model, name="again")["again"].equals(once["predicted"])


def test_models_pickle(model):
    copy, new = pickle.loads(pickle.dumps(model)), messy(seed=5)
    assert_frame_equal(new.densel.predict(copy), new.densel.predict(model))
    assert copy.expected_ber == model.expected_ber


def test_tuning_shows_each_value_and_uses_the_best():
    model = messy().densel.train("y", steps=[dn.Clean()], estimator=SMALL_FOREST, tune=True)
    best = model.tuning.filter("chosen").row(0, named=True)
    assert model.tuning.height > 1
    assert best["ber"] == model.tuning["ber"].min()
    assert best["max_features"] == model.estimator.max_features
    assert 0.9 < best["kappa"] <= best["accuracy"]


@pytest.mark.parametrize("estimator", ["forest", "tree"])
def test_the_defaults_do_not_neglect_a_rare_class(estimator):
    random = np.random.default_rng(0)
    y = random.random(8000) < 0.03
    frame = pl.DataFrame({"a": random.normal(1.5 * y), "b": random.normal(1.5 * y), "y": y})
    model = frame[:3000].densel.train("y", estimator=estimator)
    plain = frame[:3000].densel.train("y", estimator=SMALL_FOREST)
    ours, theirs = (error_rate(frame[3000:].densel.predict(one)) for one in (model, plain))
    assert ours < 0.23 < theirs  # no classifier can do better than 0.144


def test_selection_from_noise_does_not_flatter_the_estimates():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(200, 1500))).with_columns(y=np.arange(200) % 2)
    options = {"steps": [dn.Select(k=10)], "estimator": SMALL_FOREST}
    assert error_rate(frame.densel.cross_val_predict("y", **options)) == pytest.approx(0.5, abs=0.1)
    assert frame.densel.train("y", **options).expected_ber == pytest.approx(0.5, abs=0.1)


def test_a_row_counter_does_not_leak_through_the_folds():
    noise = np.random.default_rng(0).normal(size=300)
    frame = pl.DataFrame({"row": range(1, 301), "x": noise, "y": np.repeat([0, 1], 150)})
    options = {"steps": [dn.Clean()], "estimator": SMALL_FOREST}
    assert error_rate(frame.densel.cross_val_predict("y", **options)) > 0.4
    assert frame.densel.train("y", **options).expected_ber > 0.4
    assert frame.densel.split("y")[0].densel.train("y", **options).features == ["x"]
    with pytest.warns(dn.DenselWarning, match="'row' rises with every row"):
        frame.densel.train("y", estimator=SMALL_FOREST)


def test_cross_validation_keeps_row_order_and_says_nothing(capfd):
    frame = messy()
    plan = frame.lazy().densel.cross_val_predict("y", steps=[dn.Clean()], estimator="tree", folds=3)
    found = plan.collect()
    assert found.columns == ["fold", "y", "predicted"]
    assert found["y"].equals(frame["y"])
    assert found["fold"].value_counts()["count"].to_list() == [100] * 3
    assert balanced_accuracy_score(found["y"].to_list(), found["predicted"].to_list()) > 0.95
    assert capfd.readouterr() == ("", "")


def test_groups_stay_in_one_fold_and_are_never_a_feature():
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(40), 10)
    frame = pl.DataFrame({"x": random.normal(size=400), "person": person, "y": person >= 20})
    options = {"steps": [dn.Clean(), dn.Select(k=1)], "estimator": "tree", "groups": "person"}
    found = frame.densel.cross_val_predict("y", **options)
    assert found.group_by(frame["person"]).agg(pl.n_unique("fold"))["fold"].max() == 1
    assert error_rate(found) > 0.4
    assert frame.densel.train("y", **options).features == ["x"]


def test_unlabelled_rows_are_predicted_but_not_learned_from():
    frame = messy().with_columns(pl.when(pl.row_index() >= 30).then("y"))
    with pytest.warns(dn.DenselWarning, match="missing in 30 rows"):
        found = frame.densel.cross_val_predict("y", steps=[dn.Clean()], estimator="tree")
    assert (found.height, found["predicted"].null_count()) == (300, 0)


def test_a_large_source_is_validated_on_a_sample():
    random = np.random.default_rng(0)
    y = random.integers(2, size=120_000)
    model = pl.LazyFrame({"x": random.normal(y), "y": y}).densel.train("y", estimator=LINEAR)
    assert model.validation.overall["n"].item() < 105_000
    assert model.expected_ber == pytest.approx(0.3085, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": "forrest"}, "Did you mean 'forest'"),
        ({"estimator": LinearRegression()}, "classifier"),
        ({"steps": [dn.Clean]}, "not a step"),
        ({"estimator": LINEAR, "tune": True}, "max_features"),
        ({"groups": "colur"}, "Did you mean 'colour'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(dn.DenselError, match=message):
        messy().densel.train("y", **options)


def test_to_arrays():
    frame = pl.LazyFrame(
        {"a": [1, None], "y": ["p", "q"], "e": pl.Series(["hi", "lo"], dtype=pl.Enum(["lo", "hi"]))}
    )
    values, labels = frame.densel.to_arrays("y")
    np.testing.assert_array_equal(values, [[1, 1], [np.nan, 0]])
    assert labels.tolist() == ["p", "q"]
    with pytest.raises(dn.ColumnError, match=r"'y'.*Enum"):
        frame.densel.to_arrays("a")


def one_hidden_class(seed):
    random = np.random.default_rng(seed)
    y = random.integers(4, size=900)
    columns = {"main": random.normal(6 * np.minimum(y, 2)), "extra": random.normal(4 * (y == 3))}
    return pl.DataFrame(random.normal(size=(900, 6))).with_columns(**columns, y=y)


@pytest.mark.parametrize("narrow", [False, True])
def test_improve_adds_what_the_weakest_class_needs(narrow):
    train, valid = one_hidden_class(0), one_hidden_class(1)
    start, steps = (train.select("main", "y"), []) if narrow else (train, [dn.Select(k=1)])
    model = start.densel.train("y", steps=steps, estimator=SMALL_FOREST)
    better = train.densel.improve(model)
    focus = better.changes.filter("focus").row(0, named=True)
    assert model.features == ["main"]
    assert set(better.features) == {"main", *focus["added"]}
    assert focus["added"][0] == "extra"
    assert focus["class"] in (2, 3)
    assert focus["error_after"] < 0.1 < focus["error_before"]
    assert error_rate(valid.densel.predict(pickle.loads(pickle.dumps(better)))) < 0.05


def test_improve_keeps_the_model_when_nothing_helps():
    train = one_hidden_class(0).drop("extra")
    model = train.densel.train("y", steps=[dn.Select(k=1)], estimator=SMALL_FOREST)
    with pytest.warns(dn.DenselWarning, match="kept as it is"):
        same = train.densel.improve(model, focus=3)
    assert same.estimator is model.estimator
    assert same.changes["added"].list.len().sum() == 0


def test_har_test_file_is_predicted_without_preparation(har_raw, data_dir):
    steps = [dn.Clean(), dn.Select(k=10)]
    model = har_raw[:, 7:].densel.train("classe", steps=steps, estimator=SMALL_FOREST)
    path = data_dir / "har" / "pml-testing.csv.gz"
    found = pl.read_csv(path).densel.predict(model)["predicted"]
    assert found.equals(pl.read_csv(path, infer_schema=False).densel.predict(model)["predicted"])
    assert (len(found), set(found)) == (20, set("ABCDE"))


def test_sylva_cross_validated_error(sylva):
    found = pl.concat(sylva).densel.cross_val_predict("y", steps=[dn.Select(k=20)])
    assert error_rate(found) <= 0.008


def test_a_row_number_is_never_added_and_never_passes_unmentioned():
    noise = np.random.default_rng(0).normal(size=120)
    frame = pl.DataFrame({"id": range(0, 240, 2), "x": noise, "y": np.repeat([0, 1], 60)})
    model = frame.drop("id").densel.train("y", estimator="tree")
    with pytest.warns(dn.DenselWarning, match="kept as it is"):
        assert frame.densel.improve(model).features == ["x"]
    with pytest.warns(dn.DenselWarning, match="'id' rises with every row"):
        frame.densel.cross_val_predict("y", estimator="tree")


@pytest.mark.parametrize("step", [dn.Select(k=1, focus=9), dn.Select(k=1, keep="once")])
def test_a_fold_may_lack_what_the_whole_table_has(step):
    frame = one_hidden_class(0).with_columns(once=pl.row_index() == 0)
    frame = frame.with_columns(y=pl.when(pl.row_index() == 1).then(9).otherwise("y"))
    model = frame.densel.train("y", steps=[dn.Clean(), step], estimator="tree")
    assert model.validation.overall["n"].item() == frame.height
    with pytest.raises(dn.OptionError, match="not a class"):
        frame.densel.cross_val_predict("y", steps=[dn.Select(focus=8)])


def test_folds_that_select_nothing_guess():
    frame = one_hidden_class(0).drop("main", "extra")
    found = frame.densel.cross_val_predict("y", steps=[dn.Select(), dn.Discretize(), dn.MCA()])
    assert error_rate(found) == pytest.approx(0.75, abs=0.03)


def test_training_survives_a_source_that_changes_and_warns_once():
    frame = one_hidden_class(0).with_columns(y=pl.when(pl.row_index() % 7 > 0).then("y"))
    changing = frame.lazy().filter(pl.row_index().shuffle() < pl.col("main").rank() + 300)
    with pytest.warns(dn.DenselWarning, match="is missing in") as caught:
        model = changing.densel.train("y", steps=[dn.Select(k=2)], estimator="tree")
    assert (len(caught), model.features) == (1, ["main", "extra"])
