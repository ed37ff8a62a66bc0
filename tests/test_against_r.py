"""Agreement with R, on tables that scikit-learn ships. fixtures/r/make.R gave the values."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import datasets

import polars_densel as dn

TABLES = ["iris", "wine", "breast_cancer"]


def load(table):
    data = getattr(datasets, f"load_{table}")()
    names = [str(name) for name in data.feature_names]
    return pl.DataFrame(data.data, names, orient="row").with_columns(target=data.target)


def from_r(name):
    return pl.read_csv(Path(__file__).parent / "fixtures" / "r" / f"{name}.csv")


@pytest.mark.parametrize("table", TABLES)
def test_the_published_recipe_gives_the_ratios_of_rs_density(on, table):
    expected = from_r("area_ratios").filter(table=table).drop("table")
    found = on(load(table)).area_ratios("target", density="r").select(expected.columns)
    keys = ["feature", "class", "other"]
    assert_frame_equal(found.sort(keys), expected.sort(keys), rel_tol=0, abs_tol=0.002)


@pytest.mark.parametrize("bins", [4, 7])
@pytest.mark.parametrize("table", TABLES)
def test_edges_are_rs_quantiles(on, table, bins):
    expected = from_r("quantile_edges").filter(table=table, bins=bins)
    found = on(load(table)).fit(dn.Discretize(bins=bins), target="target").steps[0].edges
    assert set(found["column"]) == set(expected["feature"])
    for name, edges in expected.select("feature", "edges").rows():
        wanted = [float(edge) for edge in edges.split()]
        assert found.filter(column=name)["edge"].to_list() == pytest.approx(wanted, rel=1e-12), name


def wine_mca(on):
    training = load("wine").filter(~from_r("wine_mca_rows")["supplementary"])
    return on(training).fit(dn.Discretize(), dn.MCA(n_components=4), target="target")


def test_mca_eigenvalues_are_ade4s(on):
    found = wine_mca(on).steps[-1].eigenvalues["eigenvalue"]
    expected = from_r("wine_mca_eigenvalues")["eigenvalue"]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


def test_mca_places_training_and_supplementary_rows_as_ade4_does(on):
    found = on(load("wine")).apply(wine_mca(on)).drop("target").to_numpy()
    expected = from_r("wine_mca_rows").drop("supplementary").to_numpy()
    # An axis may point either way, but the same way for both kinds of row.
    signs = np.sign(np.sum(found * expected, axis=0))
    np.testing.assert_allclose(found * signs, expected, rtol=0, atol=1e-9)


# As in make.R: a column, where it is cut, and the class predicted in each stretch.
RULES = {
    "iris": ("petal length (cm)", [2.45, 4.75], [0, 1, 2]),
    "wine": ("alcohol", [12.705, 13.305], [1, 2, 0]),
    "breast_cancer": ("mean texture", [19.505], [1, 0]),
}
OUR_NAMES = {
    "AccuracyLower": "accuracy_low",
    "AccuracyUpper": "accuracy_high",
    "AccuracyNull": "no_information_rate",
    "AccuracyPValue": "accuracy_p_value",
    "McnemarPValue": "mcnemar_p_value",
}


@pytest.mark.parametrize("table", TABLES)
def test_confusion_statistics_are_carets(on, table):
    frame, (name, cuts, classes) = load(table), RULES[table]
    frame = frame.with_columns(predicted=np.take(classes, np.digitize(frame[name], cuts)))
    confusion = on(frame).confusion("target", "predicted")
    expected = from_r("confusion_statistics").filter(table=table).drop("table")
    assert set(expected["class"]) == {None, *confusion.by_class["class"]}
    for label, statistic, value in expected.rows():
        by_class = confusion.by_class
        row = confusion.overall if label is None else by_class.filter(pl.col("class") == label)
        found = row[OUR_NAMES.get(statistic, statistic.lower().replace(" ", "_"))].item()
        wanted = None if value is None else pytest.approx(value, rel=1e-9, abs=0)
        assert found == wanted, (label, statistic)
