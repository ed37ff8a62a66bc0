"""Ponderosa pine or not? Bins, correspondence analysis and a rare class, on the SYLVA data.

Data: Guyon and others, Agnostic Learning challenge; made from the UCI forest cover type data.
"""

import argparse
from pathlib import Path

import polars as pl
from sklearn.tree import export_text

import polars_densel as dn

TARGET = "pine"


def read(folder):
    values = pl.read_csv(next(folder.glob("sylva_train.data*")), has_header=False, separator=" ")
    values = values[:, :-1]  # the space after the last value reads as an empty column
    values.columns = [f"V{number + 1}" for number in range(values.width)]
    labels = pl.read_csv(folder / "sylva_train.labels", has_header=False, new_columns=[TARGET])
    return values.hstack(labels.densel.clean())


def report(name, model, valid):
    confusion = valid.densel.predict(model).densel.confusion(TARGET, "predicted")
    ber, sigma = confusion.overall.select("ber", "sigma").row(0)
    guess = model.expected_ber
    print(f"\n{name}", confusion.table, sep="\n")
    print(
        f"{name}: BER {ber:.4f}, sigma {sigma:.4f}, guess {guess:.4f}, guess error "
        f"{abs(guess - ber):.4f}, challenge score {dn.challenge_score(ber, guess, sigma):.4f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds sylva_train.data.gz and .labels")
    frame = read(parser.parse_args().folder)
    pl.Config(tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True)
    every_tenth = pl.row_index() % 10 == 9
    train, valid = frame.filter(~every_tenth), frame.filter(every_tenth)

    kinds = train.drop(TARGET).densel.profile()["kind"].value_counts().sort("kind")
    print("Columns:", ", ".join(f"{count} {kind}" for kind, count in kinds.iter_rows()))

    steps = [dn.Clean(), dn.Discretize(bins=4), dn.MCA(n_components="kaiser")]
    tree = train.densel.train(TARGET, steps=steps, estimator="tree")
    mca = tree.recipe.steps[-1]
    print(f"{len(mca.counts)} levels; Kaiser's rule keeps {mca.n_components} axes")
    print(mca.eigenvalues.select("axis", "eigenvalue", "share", "cumulative").head(5))
    print(
        "\nThe tree's rules:",
        export_text(tree.estimator, feature_names=tree.encoded_features),
        sep="\n",
    )

    report("Tree on the axes", tree, valid)
    report("The default model on the axes", train.densel.train(TARGET, steps=steps), valid)
    report(
        "The default model on 20 columns",
        train.densel.train(TARGET, steps=[dn.Select(k=20)]),
        valid,
    )


if __name__ == "__main__":
    main()
