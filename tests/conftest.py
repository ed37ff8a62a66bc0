"""Hypothesis settings, and the public data sets that some tests read."""

import gzip
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, settings
from support import eagerly, lazily, streamed

import polars_densel  # noqa: F401  (registers the namespace)

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.data_too_large],
)
# For an occasional deep search: pytest --hypothesis-profile=thorough
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1000)
settings.load_profile("quick")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """The workers fill the cores already, and OpenMP's threads spin while they wait for one."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def existing(folder):
    if folder.is_dir():
        return folder
    reason = f"{folder} is absent; set DENSEL_DATA to the folder of public data sets"
    if os.environ.get("DENSEL_REQUIRE_DATA"):
        pytest.fail(reason)
    pytest.skip(reason)


def split_at(frame, train_rows):
    in_train = np.isin(np.arange(frame.height), train_rows)
    return frame.filter(in_train), frame.filter(~in_train)


@pytest.fixture(scope="session")
def data_dir():
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    return existing(Path(os.environ.get("DENSEL_DATA") or beside).resolve())


@pytest.fixture(scope="session")
def reference_dir(data_dir):
    return existing(data_dir.parent / "reference")


@pytest.fixture(scope="session")
def har_raw(data_dir):
    """The Weight Lifting Exercises table as published: 19,622 x 160."""
    return pl.read_csv(data_dir / "har" / "pml-training.csv.gz", infer_schema_length=None)


@pytest.fixture(scope="session")
def har(har_raw, data_dir):
    """The 52 cleaned columns and `classe`, as the published (train, valid) split."""
    cleaned = har_raw[:, 7:].densel.clean()
    return split_at(cleaned, np.loadtxt(data_dir / "har" / "train_rows.txt", dtype=int))


@pytest.fixture(scope="session")
def sylva(data_dir):
    """V1..V216 and `y`, as (train, valid); every tenth row validates."""
    with gzip.open(data_dir / "sylva" / "sylva_train.data.gz") as file:
        values = np.loadtxt(file, dtype=np.int64)
    labels = np.loadtxt(data_dir / "sylva" / "sylva_train.labels", dtype=np.int64)
    frame = pl.DataFrame(values, schema=[f"V{i + 1}" for i in range(values.shape[1])], orient="row")
    rows = np.arange(frame.height)
    return split_at(frame.with_columns(y=labels), rows[rows % 10 != 9])


@pytest.fixture(params=[eagerly, lazily, streamed])
def on(request):
    """`on(frame).select(...)` runs a verb in each of the three ways, and gives a DataFrame."""
    return request.param
