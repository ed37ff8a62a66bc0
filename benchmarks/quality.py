"""How good are the k chosen columns? The same forest's BER on held-out rows, selector by selector.

python benchmarks/quality.py [--data DIR] [--splits 6]
"""

import argparse
import warnings
from pathlib import Path

import inputs
import measure
import numpy as np
import pandas as pd
import polars as pl
from joblib import Parallel, delayed
from mrmr import mrmr_classif
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, f_classif, mutual_info_classif
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split

import polars_densel as dn

COUNTS = (5, 10)
SMALL_SIZES = (200, 350, 500)


def forest(seed):
    return RandomForestClassifier(100, class_weight="balanced", random_state=seed)


def best_of(scores):
    order = np.argsort(-np.nan_to_num(scores), kind="stable")
    return [order[:count] for count in COUNTS]


def densel(values, labels, _seed):
    frame = pl.DataFrame(values, orient="row")
    named = frame.with_columns(target=labels)
    chosen = [dn.densel(named).select("target", k=count).columns[:-1] for count in COUNTS]
    return [[frame.get_column_index(name) for name in names] for names in chosen]


def filled(values):
    """For the peers that refuse missing values: a value of their own, below all the others."""
    return np.where(np.isnan(values), np.nanmin(values) - 1, values)


def mrmr(values, labels, _seed):
    table = pd.DataFrame(filled(values))
    order = mrmr_classif(table, pd.Series(labels), max(COUNTS), n_jobs=1, show_progress=False)
    return [order[:count] for count in COUNTS]


def recursive_elimination(values, labels, seed):
    """A tenth of the columns at a time down to 20, and then one at a time."""
    first = RFE(forest(seed), n_features_to_select=20, step=0.1).fit(values, labels)
    kept = first.get_support(indices=True)
    last = RFE(forest(seed), n_features_to_select=min(COUNTS)).fit(values[:, kept], labels)
    return [kept[columns] for columns in best_of(-last.ranking_)]


SELECTORS = {
    "densel": densel,
    "f_classif": lambda values, labels, _: best_of(f_classif(filled(values), labels)[0]),
    "mutual_info_classif": lambda values, labels, seed: best_of(
        mutual_info_classif(filled(values), labels, random_state=seed)
    ),
    "mRMR": mrmr,
    "forest importance": lambda values, labels, seed: best_of(
        forest(seed).fit(values, labels).feature_importances_
    ),
    "RFE": recursive_elimination,
}


def one_split(values, labels, train_size, seed):
    """The BER by selector and count."""
    warnings.simplefilter("ignore")
    train, test, known, truth = train_test_split(
        values, labels, train_size=train_size, stratify=labels, random_state=seed
    )

    def error(columns):
        columns = np.sort(columns)
        predicted = forest(seed).fit(train[:, columns], known).predict(test[:, columns])
        return 1 - balanced_accuracy_score(truth, predicted)

    return [list(map(error, choose(train, known, seed))) for choose in SELECTORS.values()]


def compare(tables, sizes, options):
    errors = {}
    for name, frame in tables.items():
        values, labels = inputs.arrays(frame)
        labels = np.unique(labels, return_inverse=True)[1]
        splits = [
            delayed(one_split)(values, labels, size, options.seed + at)
            for at, size in enumerate(sizes)
        ]
        errors[name] = np.mean(Parallel(-1)(splits), axis=0)
    measure.print_header("Table", "k", *SELECTORS)
    for at, count in enumerate(COUNTS):
        rates = np.array([by_selector[:, at] for by_selector in errors.values()])
        for name, row in zip(errors, rates.round(4), strict=True):
            cells = [f"**{rate:.4f}**" if rate == row.min() else f"{rate:.4f}" for rate in row]
            measure.print_row(name, count, *cells)
        ratios = np.exp(np.log(rates[:, :1] / rates).mean(0))
        measure.print_row("*densel's BER over theirs*", count, *(f"*{r:.3f}*" for r in ratios))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=inputs.DEFAULT_DATA)
    parser.add_argument("--splits", type=int, default=6)
    parser.add_argument("--seed", type=int, default=100, help="of the first split")
    options = parser.parse_args()
    measure.describe_machine("scikit-learn", "mrmr-selection")
    tables = inputs.labelled_tables(options.data)
    print("Whole tables, 70% for training:\n")
    compare(tables, [0.7] * options.splits, options)
    print("\nSmall tables, 200 to 500 rows for training:\n")
    large = {name: frame for name, frame in tables.items() if frame.height > 1000}
    compare(large, np.resize(SMALL_SIZES, options.splits).tolist(), options)


if __name__ == "__main__":
    main()
