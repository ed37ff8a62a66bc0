import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks

import polars_densel as dn
from polars_densel.estimators import MCA, Cleaner, DensitySelector, QuantileDiscretizer

WINE = load_wine()
FRAME = pl.DataFrame(WINE.data, schema=list(WINE.feature_names))
KINDS = {
    "polars": FRAME,
    "pandas": FRAME.to_pandas(),
    "arrow": FRAME.to_arrow(),
    "numpy": WINE.data,
}
ESTIMATORS = [Cleaner(), DensitySelector(), DensitySelector(k=2), QuantileDiscretizer(), MCA()]


@pytest.mark.filterwarnings("ignore::polars_densel.DenselWarning")
@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::polars_densel.DenselWarning")
@pytest.mark.parametrize(
    "estimator", [Cleaner(), DensitySelector(k=2), QuantileDiscretizer()], ids=repr
)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_scikit_learns_checks_of_names_and_output(estimator, check):
    check(type(estimator).__name__, estimator)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("output", ["default", "polars", "pandas"])
def test_grid_search_over_a_pipeline(kind, output):
    steps = [Cleaner(), DensitySelector(), QuantileDiscretizer(), MCA(n_components=2)]
    pipeline = make_pipeline(*steps, DecisionTreeClassifier(random_state=0))
    grid = {"densityselector__k": [1, 4]}
    search = GridSearchCV(pipeline.set_output(transform=output), grid, cv=3, error_score="raise")
    search.fit(KINDS[kind], WINE.target)
    assert search.best_params_ == {"densityselector__k": 4}
    assert search.best_score_ > 0.8
    assert search.best_estimator_[:-1].get_feature_names_out().tolist() == ["mca_1", "mca_2"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_selector_agrees_with_the_namespace(kind):
    expected = FRAME.with_columns(y=WINE.target).densel.select("y", threshold=1.5).drop("y")
    selector = DensitySelector(threshold=1.5).fit(KINDS[kind], WINE.target)
    found = selector.transform(KINDS[kind])
    assert np.array(FRAME.columns)[selector.get_support()].tolist() == expected.columns
    assert type(found) is type(KINDS[kind])
    np.testing.assert_array_equal(np.asarray(found), expected.to_numpy())


def test_polars_types_survive_and_lazy_stays_lazy():
    y = np.arange(60) % 2
    frame = pl.DataFrame(
        {
            "big": 2**62 + y,
            "level": pl.Series(np.where(y, "b", "a"), dtype=pl.Enum(["b", "a"])),
            "day": pl.Series(y).cast(pl.Date),
            "noise": np.arange(60) // 2,
        }
    )
    selector = DensitySelector().fit(frame.lazy(), pl.Series(y))
    assert_frame_equal(selector.transform(frame.lazy()), frame.lazy().drop("noise"))
    assert_frame_equal(
        selector.set_output(transform="polars").transform(frame), frame.drop("noise")
    )


def test_pandas_keeps_its_index_and_missing_values():
    table = pd.DataFrame(
        {"x": ["1", "NA", "3", "4"], "c": ["a", None, "b", "a"]}, index=[9, 7, 5, 3]
    )
    found = make_pipeline(Cleaner(), QuantileDiscretizer(bins=2)).fit_transform(table)
    assert found.index.tolist() == [9, 7, 5, 3]
    assert found["x"].isna().tolist() == found["c"].isna().tolist() == [False, True, False, False]


def test_bins_and_axes_equal_the_namespaces():
    binned = QuantileDiscretizer(codes=False).fit_transform(FRAME)
    assert_frame_equal(binned, FRAME.densel.discretize_quantiles())
    assert_frame_equal(MCA().fit_transform(binned), binned.densel.mca())


@pytest.mark.parametrize("kind", KINDS)
def test_mca_refuses_measurements(kind):
    with pytest.raises(dn.ColumnError, match="discretize"):
        MCA().fit(KINDS[kind][:, :2] if kind == "numpy" else KINDS[kind])


def test_object_arrays_keep_their_values_and_their_gaps():
    table = np.array([[np.int64(1), "a"], [2.5, pd.NA], [pd.NA, "b"], [7, "a"]], dtype=object)
    found = Cleaner().set_output(transform="polars").fit_transform(table)
    assert found.rows() == [(1, "a"), (2.5, None), (None, "b"), (7, "a")]


def test_an_extra_column_never_passes_the_selector():
    selector = DensitySelector(k=1).fit(FRAME, WINE.target)
    assert selector.transform(FRAME.with_columns(y=WINE.target)).width == 1
