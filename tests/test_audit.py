"""Leaks of each kind are found, and honest columns are left alone."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn import datasets

import polars_densel as dn


def loans(rows=3000, share=0.1, seed=0):
    random = np.random.default_rng(seed)
    y = random.random(rows) < share
    columns = {"score": random.normal(-1.5 * y), "luck": random.random(rows), "y": y}
    return pl.DataFrame(columns | {"town": random.choice(list("abc"), rows)})


Y, LUCK = pl.col("y"), pl.col("luck")
LEAKS = {
    "filled for one class": [
        pl.when(Y, LUCK < 0.5).then("town"),
        pl.when(Y.not_(), LUCK < 0.4).then("score"),
        pl.when(Y, LUCK < 0.5).then(pl.format("${}", LUCK.round(2))).otherwise(pl.lit("N/A")),
    ],
    "varies for one class": [
        pl.when(Y, LUCK < 0.4).then(LUCK).otherwise(0),
        pl.when((Y & (LUCK < 0.6)) | (LUCK > 0.999)).then("town").otherwise(pl.lit("none")),
    ],
    "a value for one class": [
        pl.when(Y, LUCK < 0.6).then(pl.lit("collections")).otherwise("town"),
        pl.when(Y, LUCK < 0.6).then(-999).otherwise("score"),
        pl.when(Y.not_() | (LUCK > 0.6)).then("score"),
    ],
    "nearly defines the target": [Y ^ (LUCK < 0.02), Y + LUCK / 2, pl.format("{} {}", Y, "town")],
}


@pytest.mark.parametrize(
    ("problem", "leak"), [(problem, leak) for problem, leaks in LEAKS.items() for leak in leaks]
)
def test_a_leak_is_found(on, problem, leak):
    found = on(loans().with_columns(leak=leak)).audit("y")
    assert found["column", "problem"].rows() == [("leak", problem)]


@pytest.mark.parametrize(
    "clock",
    [
        pl.row_index(),
        pl.lit(datetime(2024, 1, 1)) + pl.row_index() * timedelta(minutes=1),
        pl.format("c-{}", pl.row_index().cast(pl.String).str.zfill(5)),
    ],
)
def test_a_clock_is_a_leak_only_if_the_classes_follow_it(on, clock):
    assert on(loans().with_columns(clock=clock)).audit("y").is_empty()
    late = loans().sort(pl.when(Y).then(0.7 + 0.3 * LUCK).otherwise(LUCK)).drop("luck")
    found = on(late.with_columns(clock=clock)).audit("y")
    assert found["column", "problem"].rows() == [("clock", "classes come in stretches")]


def test_a_number_along_which_classes_take_turns_is_a_clock():
    batch = np.random.default_rng(0).integers(300, size=5000)
    frame = pl.DataFrame({"batch": batch, "y": batch // 12 % 3})
    assert frame.densel.audit("y")["problem"].to_list() == ["classes come in stretches"]
    assert frame.densel.audit("y", time="batch").is_empty()


def test_a_column_far_ahead_for_one_class():
    y = np.arange(900) % 3
    noise = np.random.default_rng(0).normal(size=(2, 900))
    frame = pl.DataFrame({"noise": noise[0], "is_c": noise[1] + 9 * (y == 2), "y": y})
    assert frame.densel.audit("y")["problem"].to_list() == ["nearly defines a class"]
    assert frame.with_columns(is_b=noise[0] + 9 * (y == 1)).densel.audit("y").is_empty()


def test_columns_that_exist_only_with_a_claim():
    frame = loans().select(
        "score",
        day=pl.when(Y).then(LUCK),
        claims=Y * (1 + (LUCK > 0.5)),
        y=Y * (pl.col("score") * 99 % 7),
    )
    assert set(frame.densel.audit("y")["column"]) == {"day", "claims"}


def test_indicators_of_the_target_are_leaks_and_marker_genes_are_not():
    y = np.arange(2000) % 4
    indicators = np.eye(4)[y]
    assert pl.DataFrame(indicators).with_columns(y=y).densel.audit("y").height == 4
    genes = np.random.default_rng(0).poisson(indicators * 0.8)
    assert pl.DataFrame(genes).with_columns(y=y).densel.audit("y").is_empty()


def test_strong_honest_drivers_pass():
    random = np.random.default_rng(0)
    smoker, fraud = random.random((2, 50_000)) < [[0.25], [0.003]]
    charges = pl.DataFrame({"smoker": smoker, "y": random.normal(8000 + 22_000 * smoker, 3000)})
    payments = pl.DataFrame({"abroad": random.random(50_000) < 0.01 + 0.25 * fraud, "y": fraud})
    assert charges.densel.audit("y").is_empty()
    assert payments.densel.audit("y").is_empty()


def test_a_numeric_target_and_its_logarithm():
    frame = loans().select("luck", y=(pl.col("score") + 2 * LUCK).exp())
    assert frame.with_columns(log=Y.log()).densel.audit("y")["column"].to_list() == ["log"]


@pytest.mark.parametrize(("rows", "share"), [(30, 0.5), (200, 0.06), (1000, 0.02), (20_000, 0.003)])
def test_sparse_noise_and_honest_drivers_raise_no_alarm(rows, share):
    for seed in range(5):
        random, y = np.random.default_rng(seed), np.arange(rows) < rows * share
        y = random.permutation(y)
        sparse = np.where(random.random((rows, 40)) < np.geomspace(0.003, 0.5, 40), 1.0, np.nan)
        values = np.hstack(
            [sparse, np.nan_to_num(sparse), random.normal(2 * y[:, None], 1, (rows, 9))]
        )
        frame = pl.DataFrame(values).with_columns(y=y, day=pl.row_index().cast(pl.Date))
        assert frame.with_row_index().densel.audit("y").is_empty()


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_honest_tables_raise_no_alarm(name):
    values, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert pl.DataFrame(values).with_columns(y=y).densel.audit("y").is_empty()


def test_train_warns_only_of_a_leak_that_it_uses():
    frame = loans().with_columns(fees=pl.when(Y, LUCK < 0.7).then(LUCK).otherwise(0))
    for steps in ([], [dn.Select(k=1)], [dn.Discretize(keep="y", bins=50)]):
        with pytest.warns(dn.DenselWarning, match="'fees': It is other than 0") as caught:
            frame.densel.train("y", steps=steps, estimator="tree")
        assert len(caught) == 1
    frame.densel.train("y", steps=[dn.Select(keep="fees")], estimator="tree")


def test_the_raw_public_tables(data_dir):
    for name, leak in (("loans", "paid_late_fees"), ("flights", "arr_delay")):
        found = pl.scan_parquet(data_dir / "raw" / f"{name}.parquet").densel.audit("target")
        assert found.collect()["column"].to_list() == [leak]
