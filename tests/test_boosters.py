"""Other libraries' boosted trees, which the `boosters` extra installs."""

import datetime as dt
import importlib
import os

import numpy as np
import polars as pl
import pytest
from support import separable_on_purpose

import polars_densel  # noqa: F401

pytestmark = separable_on_purpose

MAKERS = {
    "lightgbm": lambda module: module.LGBMClassifier(n_estimators=20, verbose=-1),
    "xgboost": lambda module: module.XGBClassifier(n_estimators=10),
    "catboost": lambda module: module.CatBoostClassifier(
        iterations=30, verbose=0, allow_writing_files=False
    ),
}


@pytest.fixture(params=MAKERS)
def booster(request):
    load = importlib.import_module if os.environ.get("DENSEL_REQUIRE_DATA") else pytest.importorskip
    return MAKERS[request.param](load(request.param))


def table(labels):
    random = np.random.default_rng(0)
    codes = random.integers(len(labels), size=300)
    columns = {"x": random.normal(9 * codes), "kind [a]": random.choice(["u", "v"], 300)}
    return pl.DataFrame(columns).with_columns(y=labels.gather(codes), w=1 + random.random(300))


@pytest.mark.parametrize(
    "labels",
    [
        pl.Series(["9", "10", "100"]),
        pl.Series([-1, 7]),
        pl.Series([True, False]),
        pl.Series(["low", "high", "mid"], dtype=pl.Enum(["low", "mid", "high"])),
        pl.Series([dt.date(2020, 1, 1), dt.date(1999, 1, 1)]),
    ],
    ids=lambda labels: str(labels.dtype.base_type()),
)
def test_any_labels_get_their_own_probabilities(booster, labels):
    frame = table(labels)
    model = frame.densel.train("y", estimator=booster, weights="w", folds=2)
    scored = frame.densel.predict(model, probabilities=True)
    assert (scored["predicted"] == scored["y"]).mean() > 0.97
    for label in labels:
        assert scored.filter(pl.col("y") == label)[f"probability_{label}"].mean() > 0.8


def test_they_can_be_tuned(booster):
    tuning = (
        table(pl.Series(["a", "b"])).densel.train("y", estimator=booster, tune=True, folds=2).tuning
    )
    assert (tuning.height, tuning["chosen"].sum()) == (4, 1)
