"""Every public call, through each interface, on tables of many shapes; in milliseconds.

python benchmarks/scaling.py [--tables NAME ...] [WORD ...]
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import inputs
import measure
import polars as pl
from sklearn.naive_bayes import GaussianNB

import polars_densel as dn
from polars_densel import estimators

TABLES = {
    "150 x 4": lambda: inputs.measurements(150, 4, 3),
    "100k x 50": lambda: inputs.measurements(100_000, 50, mixed=True),
    "1M x 50": lambda: inputs.measurements(1_000_000, 50, mixed=True),
    "100k x 500": lambda: inputs.measurements(100_000, 500, mixed=True),
    "50 classes": lambda: inputs.measurements(100_000, 50, 50, mixed=True),
    "2k x 1k": lambda: inputs.measurements(2000, 1000),
    "2k x 10k": lambda: inputs.measurements(2000, 10_000),
    "text 100k": lambda: labels(100_000, 12),
    "text 1M": lambda: labels(1_000_000, 12),
    "120 levels": lambda: labels(100_000, 120),
}
STEPS = [dn.Clean(), dn.Select(k=5)]
QUICK = GaussianNB()
"""It learns in next to no time, so that what is timed is our own work."""
MOST_PAIRED = 1000


def labels(rows, levels):
    """Twenty text columns, and five classes however many levels they have."""
    return inputs.categories(rows, 20, levels).with_columns(pl.col("target") % 5)


def categorical(frame):
    part = frame.drop("target")[:, : MOST_PAIRED // 2]
    return part.densel.discretize_quantiles()


def scored(frame):
    return frame.select("target", predicted=pl.col("target").shift().backward_fill())


def call(method, *arguments, on=lambda frame: frame, **options):
    """Prepares a method of the namespace, on the table or on one derived from it."""
    return lambda frame: (
        on(frame),
        lambda rows: getattr(rows.densel, method)(*arguments, **options),
    )


def with_fitted(method, fit):
    def prepare(frame):
        fitted = fit(frame.head(20_000))
        return frame, lambda rows: getattr(rows.densel, method)(fitted)

    return prepare


def trained(frame):
    return frame.densel.train("target", steps=STEPS, estimator=QUICK)


def drift(frame, namespace=lambda rows: rows.densel):
    """Between the halves, so on as many rows in all as the other calls."""
    old, new = frame.iter_slices(-(-frame.height // 2))
    return new, lambda rows: namespace(rows).drift(
        old if isinstance(rows, pl.DataFrame) else old.lazy()
    )


def in_an_expression(frame):
    return scored(frame), lambda rows: rows.select(pl.col("target").densel.ber("predicted"))


def few(frame):
    """As many columns as a chart of them all can show."""
    return frame[:, -21:]


def last(frame):
    return frame[:, -MOST_PAIRED:]


def chart(method, *arguments, on=lambda frame: frame, **options):
    """As far as the specification that a notebook would draw."""
    return lambda frame: (
        on(frame),
        lambda rows: getattr(rows.densel.plot, method)(*arguments, **options).to_dict(),
    )


def improve(frame):
    model = trained(frame.head(20_000))
    return frame, lambda rows: rows.densel.improve(model)


def with_score(frame):
    return frame.select(truth=pl.col("target").rank("dense") == 1, score=pl.nth(0).hash() / 2**64)


def priced(frame):
    return frame.with_columns(target=pl.col("target").rank("ordinal") / 7)


def report(frame):
    def write(rows):
        with tempfile.TemporaryDirectory() as folder:
            rows.densel.report("target", Path(folder, "report.html"))

    return frame, write


CALLS = {
    "clean": call("clean"),
    "select": call("select", "target"),
    "select(k=10)": call("select", "target", k=10),
    "select(k=10), a number": call("select", "target", k=10, on=priced),
    "discretize_quantiles": call("discretize_quantiles", keep="target"),
    "mca": call("mca", n_components=2, on=categorical),
    "fit": call("fit", *STEPS, target="target"),
    "apply": with_fitted("apply", lambda rows: rows.densel.fit(dn.Discretize(), target="target")),
    "profile": call("profile"),
    "densities": call("densities", "target", on=last),
    "area_ratios": call("area_ratios", "target"),
    "rank": call("rank", "target"),
    "markers": call("markers", "target"),
    "rates": call("rates", "target"),
    "audit": call("audit", "target"),
    "drift": drift,
    "stability": call("stability", "target", resamples=5),
    "burt": call("burt", on=categorical),
    "correlations": call("correlations", on=last),
    "ber": call("ber", "target", "predicted", on=scored),
    "ber, an expression": in_an_expression,
    "confusion": call("confusion", "target", "predicted", on=scored),
    "auc": call("auc", "truth", "score", on=with_score),
    "cutoffs": call("cutoffs", "truth", "score", on=with_score),
    "split": call("split", "target"),
    "to_arrays": call(
        "to_arrays",
        "target",
        on=lambda f: f.select(pl.selectors.numeric() | pl.selectors.by_name("target")),
    ),
    "train": call("train", "target", steps=STEPS, estimator=QUICK),
    "predict": with_fitted("predict", trained),
    "cross_val_predict": call("cross_val_predict", "target", steps=STEPS, estimator=QUICK, folds=2),
    "improve": improve,
    **{
        f"plot.{name}": chart(name, "target") for name in ("densities", "rates", "ranking", "pairs")
    },
    "plot.stability": chart("stability", "target", resamples=5),
    "plot.drift": lambda frame: drift(frame, lambda rows: rows.densel.plot),
    **{f"plot.{name}": chart(name, on=few) for name in ("boxplots", "correlations")},
    **{
        f"plot.{name}": chart(name, on=lambda frame: categorical(few(frame)))
        for name in ("burt", "scree", "factor_map")
    },
    "plot.confusion": chart("confusion", "target", "predicted", on=scored),
    "plot.cutoffs": chart("cutoffs", "truth", "score", on=with_score),
    "report": report,
}
ESTIMATORS = {
    "clean": estimators.Cleaner(),
    "select": estimators.DensitySelector(),
    "select(k=10)": estimators.DensitySelector(k=10),
    "discretize_quantiles": estimators.QuantileDiscretizer(codes=False),
    "mca": estimators.MCA(n_components=2),
}


def collected(result):
    parts = result if isinstance(result, tuple) else (result,)
    return [part.collect() for part in parts if isinstance(part, pl.LazyFrame)]


def timings(name, table):
    frame, run = CALLS[name](table)
    runs = [lambda: run(frame), lambda: collected(run(frame.lazy()))]
    if name in ESTIMATORS:
        features = frame.drop("target", strict=False)
        runs.append(lambda: ESTIMATORS[name].fit_transform(features, table["target"]))
    return " / ".join(f"{measure.seconds(one, 0.4) * 1e3:,.0f}" for one in runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the calls that contain one of these")
    parser.add_argument("--tables", nargs="+", default=TABLES, choices=TABLES)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    measure.describe_machine("scikit-learn")
    tables = {name: make() for name, make in TABLES.items() if name in options.tables}
    measure.print_header("DataFrame / LazyFrame / estimator", *tables)
    for name in CALLS:
        if any(word in name for word in options.words or [""]):
            measure.print_row(f"`{name}`", *(timings(name, table) for table in tables.values()))


if __name__ == "__main__":
    main()
