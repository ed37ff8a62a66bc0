"""Choosing k columns for a numeric target, against the top k by LightGBM's gain.

python benchmarks/numeric_target.py [--data DIR] [--splits 10] [--k 8]

The judge is a default LGBMRegressor on the chosen columns; the error is its RMSE on the other 30%.
"""

import argparse
import time
import warnings
from pathlib import Path

import inputs
import measure
import numpy as np
import peers
import polars as pl
from lightgbm import LGBMRegressor
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.model_selection import train_test_split


def regressor(values, target, text, seed):
    model = LGBMRegressor(importance_type="gain", random_state=seed, verbose=-1)
    return model.fit(values, target, categorical_feature=np.flatnonzero(text).tolist())


def compare(frame, k, seed):
    """Our error and the peer's, and the seconds that each took to choose."""
    (values, _, text), target = peers.arrays(frame), frame["target"].to_numpy()
    train, test = train_test_split(np.arange(frame.height), train_size=0.7, random_state=seed)
    names, rows = frame.drop("target").columns, frame[train]
    times = [time.perf_counter()]
    ours = np.flatnonzero(np.isin(names, rows.densel.select("target", k=k).columns))
    times.append(time.perf_counter())
    gains = regressor(values[train], target[train], text, seed).feature_importances_
    times.append(time.perf_counter())

    def error(columns):
        model = regressor(values[train][:, columns], target[train], text[columns], seed)
        return np.sqrt(np.mean((model.predict(values[test][:, columns]) - target[test]) ** 2))

    return error(ours), error(np.sort(np.argsort(-gains)[:k])), *np.diff(times)


def other_tables():
    """Beside the public tables: scikit-learn's, and a skewed target with many zeros."""
    random = np.random.default_rng(0)
    values = random.normal(size=(20_000, 60))
    values[:, 30:] += values[:, :30]
    risk = values[:, :10] @ np.linspace(0.5, 0.1, 10)
    claims = (random.logistic(2, size=len(risk)) < risk) * random.lognormal(risk / 2)
    found = {
        "diabetes": load_diabetes(return_X_y=True),
        "Friedman 1": make_friedman1(3000, 50, noise=1, random_state=0),
        "claims, simulated": (values, claims),
    }
    return {name: pl.DataFrame(x).with_columns(target=y) for name, (x, y) in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=inputs.DEFAULT_DATA)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--seed", type=int, default=100, help="of the first split")
    parser.add_argument("--k", type=int, default=8)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    measure.describe_machine("lightgbm")
    measure.print_header("Table", "RMSE", "LightGBM gain", "Ratio", "ms", "LightGBM's ms")
    seeds = range(options.seed, options.seed + options.splits)
    for tables in (inputs.tables_in(options.data / "numeric"), other_tables()):
        ratios = []
        for name, frame in tables.items():
            found = np.array([compare(frame, options.k, seed) for seed in seeds])
            ours, theirs = found[:, :2].mean(0)
            ratios.append(ours / theirs)
            times = (f"{1000 * seconds:,.0f}" for seconds in np.median(found[:, 2:], axis=0))
            measure.print_row(name, f"{ours:.5g}", f"{theirs:.5g}", f"{ratios[-1]:.3f}", *times)
        mean = np.exp(np.log(ratios).mean())
        measure.print_row("Geometric mean", "", "", f"**{mean:.3f}**", "", "")


if __name__ == "__main__":
    main()
