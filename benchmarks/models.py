"""Error rates of the default models, and what the wrappers add to the time of the work they wrap.

python benchmarks/models.py [--data DIR] [errors] [overhead]
"""

import argparse
import warnings
from pathlib import Path

import inputs
import measure
import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold

import polars_densel as dn
from polars_densel import estimators

SEEDS = range(5)


def ber(predictions):
    return predictions.densel.ber("target", "predicted")["ber"].item()


def summary(values):
    return f"{np.mean(values):.4f} ({min(values):.4f} to {max(values):.4f})"


def noise(seed):
    values = np.random.default_rng(seed).normal(size=(200, 1500))
    return pl.DataFrame(values).with_columns(target=np.arange(200) % 2)


def improvement(frame, seed):
    """The weakest class's error and the BER on the validation rows, before and after."""
    train, valid = frame.densel.split("target", seed=seed)
    shuffled = StratifiedKFold(3, shuffle=True, random_state=seed)
    small = train.densel.train(
        "target", steps=[dn.Select(k=5)], estimator="forest", folds=shuffled, seed=seed
    )
    better = train.densel.improve(small)
    focus = pl.col("class") == better.changes.filter("focus")["class"].item()
    tables = [
        valid.densel.predict(m).densel.confusion("target", "predicted") for m in (small, better)
    ]
    errors = [table.by_class.filter(focus)["error_rate"].item() for table in tables]
    return errors + [table.overall["ber"].item() for table in tables]


def errors(data):
    measure.print_header("Measure", f"Mean of {len(SEEDS)} seeds (range)")
    sylva, har = inputs.sylva(data)[0], inputs.har(data)[0]
    for k in (10, 20):
        runs = [
            sylva.densel.cross_val_predict("target", steps=[dn.Select(k=k)], seed=s) for s in SEEDS
        ]
        measure.print_row(f"SYLVA, 5-fold BER, k={k}", summary([ber(run) for run in runs]))
    steps = [dn.Select(k=10)]
    rates = [ber(noise(seed).densel.cross_val_predict("target", steps=steps)) for seed in SEEDS]
    measure.print_row("Noise, 200 x 1,500, k=10: cross-validated BER", summary(rates))
    rates = [noise(seed).densel.train("target", steps=steps).expected_ber for seed in SEEDS]
    measure.print_row("The same: `expected_ber`", summary(rates))
    names = [
        f"{what} {when}"
        for what in ("weakest class's error", "BER")
        for when in ("before", "after")
    ]
    for name, rates in zip(names, np.transpose([improvement(har, s) for s in SEEDS]), strict=True):
        measure.print_row(f"HAR, k=5, `improve`: {name}", summary(rates))


def overhead():
    frame = inputs.measurements(1_000_000, 50)
    features, labels = frame.drop("target"), frame["target"]
    array = features.to_numpy(order="c")
    binned = features[:, :20].densel.discretize_quantiles()
    forest = frame.head(5000).densel.train(
        "target", steps=[dn.Clean(), dn.Select(k=10)], estimator="forest"
    )
    tree = frame.head(5000).densel.train("target", steps=[dn.Select(k=10)], estimator="tree")
    selector = estimators.DensitySelector()

    def bare(model):
        matrix = frame.select(model.features).to_numpy(order="c")
        return lambda: model.estimator.predict(matrix)

    pairs = {
        "predict, forest": (lambda: frame.densel.predict(forest), bare(forest)),
        "predict, forest, lazy": (
            lambda: frame.lazy().densel.predict(forest).collect(),
            bare(forest),
        ),
        "predict, tree": (lambda: frame.densel.predict(tree), bare(tree)),
        "DensitySelector": (
            lambda: selector.fit_transform(features, labels),
            lambda: frame.densel.select("target"),
        ),
        "DensitySelector, row-major array": (
            lambda: selector.fit_transform(array, labels),
            lambda: pl.DataFrame(array).with_columns(labels).densel.select("target").to_numpy(),
        ),
        "QuantileDiscretizer": (
            lambda: estimators.QuantileDiscretizer().fit_transform(features),
            lambda: features.densel.discretize_quantiles(codes=True),
        ),
        "MCA": (lambda: estimators.MCA().fit_transform(binned), lambda: binned.densel.mca()),
        "Cleaner": (
            lambda: estimators.Cleaner().fit_transform(features),
            lambda: features.densel.clean(),
        ),
    }
    measure.print_header("On 1M rows", "ms", "The wrapped work, ms", "Added")
    for name, calls in pairs.items():
        ours, wrapped = (measure.seconds(call, 4) * 1e3 for call in calls)
        measure.print_row(name, f"{ours:,.0f}", f"{wrapped:,.0f}", f"{ours / wrapped - 1:+.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["errors", "overhead"])
    parser.add_argument("--data", type=Path, default=inputs.DEFAULT_DATA)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    measure.describe_machine("scikit-learn")
    if "errors" in options.parts:
        errors(options.data)
    if "overhead" in options.parts:
        print()
        overhead()


if __name__ == "__main__":
    main()
