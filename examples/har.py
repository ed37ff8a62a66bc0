"""How well was the dumbbell lifted? The Weight Lifting Exercises data, from 160 columns to a model.

Data: Velloso, Bulling, Gellersen, Ugulino and Fuks, 2013,
https://d396qusza40orc.cloudfront.net/predmachlearn/pml-training.csv
"""

import argparse
from pathlib import Path

import polars as pl
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polars_densel as dn

TARGET = "classe"
# As published. Left to itself, train() would see that the rows come in runs, and not shuffle.
SHUFFLED = StratifiedKFold(3, shuffle=True, random_state=0)
SELECTIONS = {
    "published recipe": dn.Select(density="r"),
    "published recipe, focus C": dn.Select(density="r", focus="C"),
    "default": dn.Select(),
    "ten together": dn.Select(k=10),
}


def read(path):
    """The sensor columns. The first seven are a counter, the person, times and windows."""
    raw = pl.scan_csv(path, infer_schema=False)
    names = raw.collect_schema().names()
    frame = raw.select("user_name", *names[7:]).densel.clean().collect()
    print(f"{len(names)} columns cleaned to {frame.width - 2} sensor columns")
    return frame


def split(frame, rows_file):
    if rows_file is None:
        return frame.densel.split(TARGET, test_size=0.3, seed=11)
    training = pl.row_index().is_in([int(row) for row in rows_file.read_text().split()])
    return frame.filter(training), frame.filter(~training)


def report(name, columns, predictions):
    overall = predictions.densel.confusion(TARGET, "predicted").overall.row(0, named=True)
    print(
        f"{name}: {columns} columns, accuracy {overall['accuracy']:.4f}, BER {overall['ber']:.4f}"
    )


def compare_selections(train, valid):
    models = {}
    for name, step in SELECTIONS.items():
        model = models[name] = train.densel.train(
            TARGET, steps=[step], estimator="forest", folds=SHUFFLED, tune=name == "default"
        )
        report(name, len(model.features), valid.densel.predict(model))
    left_out = set(models["published recipe"].features) - set(models["default"].features)
    print("\nPicked by the recipe but not by default:", ", ".join(sorted(left_out)))
    print("\nTuning the default's forest:", models["default"].tuning, sep="\n")


def compare_pca(train, valid):
    forest = make_pipeline(
        StandardScaler(), PCA(0.99), RandomForestClassifier(n_jobs=-1, random_state=0)
    )
    model = train.densel.train(TARGET, estimator=forest, folds=SHUFFLED)
    report(
        "PCA, 99% of the variance",
        model.estimator["pca"].n_components_,
        valid.densel.predict(model),
    )


def improve_a_small_model(train, valid):
    small = train.densel.train(TARGET, steps=[dn.Select(k=3)], estimator="forest", folds=SHUFFLED)
    better = train.densel.improve(small)
    print("\nImproving the weakest class of a small model:", better.changes, sep="\n")
    for name, model in (("before", small), ("after", better)):
        report(name, len(model.features), valid.densel.predict(model))


def validate_by_person(frame):
    """Rows are consecutive readings, so a random split flatters any model."""
    people = frame["user_name"].n_unique()
    predictions = frame.densel.cross_val_predict(
        TARGET, steps=[dn.Select(k=10)], estimator="forest", groups="user_name", folds=people
    )
    print()
    report("a new person", 10, predictions)
    print(
        predictions.with_columns(frame["user_name"]).densel.ber(TARGET, "predicted", by="user_name")
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="pml-training.csv or pml-training.csv.gz")
    parser.add_argument("--train-rows", type=Path, help="a file of training row numbers, from 0")
    options = parser.parse_args()
    pl.Config(
        tbl_hide_dataframe_shape=True,
        float_precision=4,
        fmt_table_cell_list_len=6,
        fmt_str_lengths=90,
    )
    frame = read(options.csv)
    train, valid = split(frame.drop("user_name"), options.train_rows)
    print(f"{train.height:,} rows train and {valid.height:,} validate\n")
    compare_selections(train, valid)
    validate_by_person(frame)
    compare_pca(train, valid)
    improve_a_small_model(train, valid)


if __name__ == "__main__":
    main()
