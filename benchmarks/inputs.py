"""The tables that the benchmarks run on."""

from pathlib import Path

import numpy as np
import polars as pl

import polars_densel as dn

DEFAULT_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def measurements(rows, columns, classes=5, *, mixed=False, seed=0):
    """Every fifth column depends on the class.

    `mixed` cycles through skewed, whole-number, zero-heavy and many-moded columns.
    """
    random = np.random.default_rng(seed)
    codes = random.integers(classes, size=rows)
    table = {}
    for at in range(columns):
        shift = codes * (2 / classes) * (at % 5 == 0)
        values, variant = random.normal(size=rows) + shift, at // 4 % 3
        if mixed and at % 4 == 0:
            values = np.exp(1.5 * values)
        elif mixed and at % 4 == 1:
            values = random.poisson((3, 12, 40)[variant] * (1 + shift / 2), rows)
        elif mixed and at % 4 == 2:
            values = np.where(random.random(rows) < 0.7, 0, np.exp(values))
        elif mixed:
            values += (1000, 100, 10)[variant] * random.integers((2, 5, 12)[variant], size=rows)
        table[f"x{at}"] = values
    return pl.DataFrame(table).with_columns(target=codes)


def weak_drivers(rows, columns, *, interaction=0, seed=0):
    """Twenty columns move the odds of an outcome a little each; two can also act together."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(columns, rows))
    logits = np.linspace(0.35, 0.06, 20) @ values[:20] + interaction * values[0] * values[1]
    frame = pl.DataFrame({f"x{at}": own for at, own in enumerate(values)})
    return frame.with_columns(target=random.logistic(1.5, size=rows) < logits)


def categories(rows, columns, levels=5, seed=0):
    """Text columns that share two hidden factors, and a target that follows the first."""
    random = np.random.default_rng(seed)
    hidden = random.integers(levels, size=(2, rows))
    labels = pl.Series([f"level {level}" for level in range(levels)])
    table = {
        f"c{at}": labels.gather(
            np.where(random.random(rows) < 0.5, hidden[at % 2], random.integers(levels, size=rows))
        )
        for at in range(columns)
    }
    return pl.DataFrame(table).with_columns(target=hidden[0])


def har(data):
    """The 52 sensor columns, and which rows the published analysis trains on."""
    raw = pl.read_csv(data / "har" / "pml-training.csv.gz", infer_schema=False)
    frame = dn.densel(raw[:, 7:]).clean().rename({"classe": "target"})
    return frame, np.isin(np.arange(frame.height), np.loadtxt(data / "har" / "train_rows.txt"))


def sylva(data):
    """All 216 columns, and which rows are for training."""
    values = np.loadtxt(data / "sylva" / "sylva_train.data.gz", dtype=np.int64)
    labels = np.loadtxt(data / "sylva" / "sylva_train.labels", dtype=np.int64)
    return pl.DataFrame(values).with_columns(target=labels), np.arange(len(labels)) % 10 != 9


def training_rows(load, data):
    frame, training = load(data)
    return frame.filter(training).rechunk()


def tables_in(folder):
    return {path.stem: pl.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}


def arrays(frame):
    """As a scikit-learn user would hold the table: row-major floats."""
    values = frame.drop("target").cast(pl.Float64).to_numpy(order="c")
    return values, frame["target"].to_numpy()
