"""Next month's file, matched to training by value."""

import datetime as dt
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from support import labelled, separable_on_purpose

import polars_densel as dn
from polars_densel.estimators import MCA, Cleaner, DensitySelector, QuantileDiscretizer

pytestmark = separable_on_purpose

FIXTURES = Path(__file__).parent / "fixtures"
STEPS = {"none": [], "clean": [dn.Clean()], "mca": [dn.MCA(n_components=1)]}


def predicted(on, frame, model):
    return on(frame).predict(model)["predicted"].to_list()


@pytest.mark.parametrize("types", [(pl.Float64, pl.Float32), (pl.Float32, pl.Float64)])
def test_single_and_double_precision_meet_at_edges_and_splits(on, types):
    x = np.random.default_rng(0).integers(600, size=3000) / 10 + 0.1
    old, new = (
        pl.DataFrame({"x": x, "y": np.rint(10 * x) // 40 % 2}).cast({"x": t}) for t in types
    )
    recipe = old.densel.fit(dn.Discretize("x", bins=50, codes=True))
    assert_frame_equal(on(new).apply(recipe), on(old).apply(recipe))
    model = old.densel.train("y", estimator=HistGradientBoostingClassifier(max_iter=10))
    assert predicted(on, new, model) == predicted(on, old, model)


@pytest.mark.parametrize("steps", STEPS.values(), ids=STEPS)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["00501", "02134"], [501, 2134]),
        (["00501", "02134"], [501.0, 2134.0]),
        (["FALSE", "TRUE"], [False, True]),
        (["Rent", "Caf\u00e9"], ["RENT ", " cafe\u0301"]),
    ],
)
@pytest.mark.filterwarnings("ignore:No axis passes")
def test_a_level_in_another_spelling(on, steps, old, new):
    y = np.arange(60) % 2
    model = pl.DataFrame({"x": np.array(old)[y], "y": y}).densel.train(
        "y", steps=steps, estimator="tree"
    )
    assert predicted(on, pl.DataFrame({"x": new}), model) == [0, 1]


def test_cleaning_restores_a_spelling_only_if_one_level_fits(on):
    recipe = pl.DataFrame({"x": ["Red", "RED", "Blue", "007"]}).densel.fit(dn.Clean())
    found = on(pl.DataFrame({"x": ["red", " RED", "BLUE", "7", "Pink "]})).apply(recipe)
    assert found["x"].to_list() == ["red", "RED", "Blue", "007", "Pink"]


def test_a_value_is_read_alone_as_in_a_batch(on):
    recipe = pl.DataFrame({"x": ["5", "12", "NA"]}).densel.fit(dn.Clean())
    batch = pl.DataFrame({"x": ["007", " 8", "NA", "9.0"]})
    assert on(batch).apply(recipe)["x"].to_list() == [7, 8, None, 9]
    assert [on(batch[at]).apply(recipe).item() for at in range(4)] == [7, 8, None, 9]


@pytest.mark.parametrize(
    ("old", "wrong", "message"),
    [
        (["$5", "$6"], "€5", r"in \$.*'€5'"),
        (["4/28/2023", "5/1/2023"], "28/4/2023", "month first.*'28/4/2023'"),
        (["2023-04-28", "2023-05-01"], "5/4/2023", "may come first"),
        (["2023-04-28T10:00Z", "2023-04-28T11:00Z"], "2023-04-28T10:00", "zone is missing"),
    ],
)
def test_text_that_cannot_be_read_as_before_is_named(on, old, wrong, message):
    recipe = pl.DataFrame({"x": old}).densel.fit(dn.Clean())
    with pytest.raises(dn.DataError, match=f"Column 'x'.*{message}"):
        on(pl.DataFrame({"x": [old[0], wrong]})).apply(recipe)


def test_time_zones(on):
    start = dt.datetime(2024, 6, 1)
    naive = pl.DataFrame({"t": [start + dt.timedelta(hours=hour) for hour in range(24)]})
    zoned = naive.with_columns(pl.col("t").dt.replace_time_zone("Asia/Tokyo"))
    recipe = zoned.densel.fit(dn.Discretize("t"))
    for same in (pl.col("t").dt.convert_time_zone("UTC"), pl.col("t").dt.to_string("%FT%T%:z")):
        assert_frame_equal(on(zoned.with_columns(same)).apply(recipe), on(zoned).apply(recipe))
    for old, new in ((zoned, naive), (naive, zoned)):
        with pytest.raises(dn.ColumnError, match=r"'t'.*time zone Asia/Tokyo"):
            on(new).apply(old.densel.fit(dn.Discretize("t")))


@pytest.mark.parametrize("last", [[], [dn.Discretize(), dn.MCA(n_components=2)]])
def test_predict_names_a_column_that_arrives_broken(on, last):
    frame = labelled(900)
    model = frame.densel.train("y", steps=[dn.Clean(), *last], estimator="tree")
    half = pl.when(pl.row_index() % 2 == 0)
    for change, message in (
        (
            half.then(pl.lit("n/a")).otherwise(pl.col("signal").cast(pl.String)).alias("signal"),
            "'signal' is missing in 50%",
        ),
        (
            half.then(pl.lit("rouge")).otherwise("colour").alias("colour"),
            "'colour' is new to the model in 50%",
        ),
    ):
        with pytest.warns(dn.DenselWarning, match=message) as caught:
            on(frame.with_columns(change)).predict(model)
        assert len(caught) == 1
        assert on(frame.with_columns(change).head(2)).predict(model).height == 2


@pytest.mark.parametrize("name", ["recipe-v1-untidy", "recipe-v2"])
def test_a_saved_recipe_gives_the_output_of_its_release(on, name):
    found = on(pl.read_ndjson(FIXTURES / "exports.ndjson")).apply(
        dn.Recipe.load(FIXTURES / f"{name}.json")
    )
    assert_frame_equal(
        found,
        pl.read_ndjson(FIXTURES / f"{name}-output.ndjson", schema=found.schema),
        check_exact=True,
    )


def categories():
    random = np.random.default_rng(0)
    y = np.arange(200) % 2
    columns = {
        "band": pd.cut(random.normal(3 * y), [-9, 0, 1.5, 9]),
        "size": pd.Categorical(np.where(y, "S", "L"), ["S", "M", "L"], ordered=True),
        "code": pd.Categorical(random.choice([30, 4, 100], 200)),
        "count": random.integers(5, size=200),
        "x": random.normal(size=200),
    }
    return pd.DataFrame(columns), y


def test_pandas_categories_keep_their_meaning_order_and_codes():
    table, y = categories()
    pd.testing.assert_frame_equal(Cleaner().fit_transform(table, y), table)
    selector = DensitySelector().fit(table, y)
    fewer = table[y == 1].assign(size=pd.Categorical(["S"] * 100))
    pd.testing.assert_frame_equal(selector.transform(fewer), table[y == 1][["band", "size"]])
    new = selector.transform(table.head(1).assign(size=pd.Categorical(["XL"])))
    assert new["size"].cat.categories.tolist() == ["S", "M", "L", "XL"]


def test_output_types_do_not_depend_on_the_batch():
    table, _ = categories()
    gappy = table.assign(x=table["x"].where(table.index > 0))
    step = QuantileDiscretizer("x").fit(table)
    assert step.transform(gappy).dtypes.equals(step.transform(table).dtypes)


def test_the_cleaner_keeps_a_sparse_column_for_its_target():
    table, y = categories()
    table["late"] = np.where((y == 1) & (table["x"] > 0), 1.0, np.nan)
    assert "late" in Cleaner().fit(table, y).get_feature_names_out()
    assert "late" not in Cleaner().fit(table).get_feature_names_out()


def test_estimators_with_selectors_show_in_a_notebook_and_clone():
    steps = (
        Cleaner(keep=cs.string()),
        DensitySelector(columns=[cs.numeric(), "band"]),
        QuantileDiscretizer(cs.float()),
        MCA(n_components=1),
    )
    pipeline = clone(make_pipeline(*steps))
    assert "cs.string()" in pipeline._repr_html_()
    assert "MCA" in pipeline.fit(*categories())._repr_html_()


def test_predict_names_a_column_of_markers_without_a_cleaning_step():
    model = labelled().densel.train("y", estimator="tree")
    with pytest.warns(dn.DenselWarning, match="'signal' is missing in 100%"):
        labelled().with_columns(signal=pl.lit("NA")).densel.predict(model)
