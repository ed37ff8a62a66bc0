"""The default model beside 0.1.0's forest and LightGBM: errors, calibration, time and size.

python benchmarks/default_model.py --released DIR [--data DIR] [--splits 3] [errors] [speed]

DIR is a checkout of release 0.1.0, which runs in a process of its own.
"""

import argparse
import pickle
import sys
import time
import warnings
from pathlib import Path

import measure
import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def error(truth, predicted):
    return 1 - balanced_accuracy_score(np.asarray(truth), np.asarray(predicted))


def as_released(folder, pairs):
    """The BER, and the seconds to predict, for each pair of training and test rows."""
    sys.path.insert(0, str(folder))
    import polars_densel

    assert Path(polars_densel.__file__).is_relative_to(folder)
    warnings.simplefilter("ignore")
    found = []
    for train, test in pairs:
        model = train.densel.train("target")
        scored, seconds = timed(lambda: test.densel.predict(model))  # noqa: B023
        found.append((error(test["target"], scored["predicted"]), seconds))
    return found


def compare(frame, seed):
    """The split; our BER, worst gap and LightGBM's BER; each mean probability less its share."""
    import peers

    values, labels, text = peers.arrays(frame)
    train, test = train_test_split(
        np.arange(frame.height), train_size=0.7, stratify=labels, random_state=seed
    )
    model = frame[train].densel.train("target", seed=seed)
    scored = frame[test].densel.predict(model, probabilities=True)
    means = scored.select(pl.selectors.starts_with("probability_")).mean().row(0)
    gaps = means - np.bincount(labels[test]) / len(test)
    theirs = peers.boosted(values[train], labels[train], text, seed).predict(values[test])
    rates = (
        error(scored["target"], scored["predicted"]),
        np.abs(gaps).max(),
        error(labels[test], theirs),
    )
    return (frame[train], frame[test]), rates, gaps


def errors(options):
    import inputs

    tables = inputs.tables_in(options.data / "field")
    tables |= {"har": inputs.har(options.data)[0], "sylva": inputs.sylva(options.data)[0]}
    measure.print_header(
        "Table", "BER", "0.1.0", "LightGBM", "Over the better", "Probability gap", "Bias"
    )
    ratios = []
    for name, frame in tables.items():
        if options.only not in (None, name):
            continue
        seeds = range(options.seed, options.seed + options.splits)
        pairs, rates, gaps = zip(*(compare(frame, seed) for seed in seeds), strict=True)
        ours, gap, boosted = np.mean(rates, axis=0)
        old = np.mean(measure.in_new_process(as_released, options.released, pairs), axis=0)[0]
        # Half an error is added to both, so that a perfect score has a ratio.
        half = 0.5 / sum(test.height for _, test in pairs)
        ratios.append((ours + half) / (min(old, boosted) + half))
        cells = (f"{rate:.4f}" for rate in (ours, old, boosted))
        measure.print_row(
            name,
            *cells,
            f"{ratios[-1]:.2f}",
            f"{gap:.3f}",
            f"{np.abs(np.mean(gaps, axis=0)).max():.3f}",
        )
    measure.print_row(
        "Geometric mean", "", "", "", f"**{np.exp(np.log(ratios).mean()):.3f}**", "", ""
    )


def speed(options):
    import inputs

    import polars_densel as dn

    measure.print_header("Measure", "Ours", "Theirs", "Ratio")
    frame = inputs.weak_drivers(1_000_000, 20, interaction=1)
    frame.head(500).densel.train("target", steps=[dn.Select(k=2)])  # loads the kernels
    arrays = inputs.arrays(frame)
    large, ours = timed(lambda: frame.densel.train("target"))
    theirs = timed(lambda: LGBMClassifier(verbose=-1).fit(*arrays))[1]
    name = f"`train` on 1M x 20 ({len(pickle.dumps(large)) / 1e6:.1f} MB), and a LightGBM fit, s"
    measure.print_row(name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.1f} fits")
    # 0.1.0's forest of all the rows would not fit in memory.
    for rows in (20_000, 70_000):
        model = frame[:rows].densel.train("target")
        ours = timed(lambda: frame.densel.predict(model))[1]  # noqa: B023
        theirs = measure.in_new_process(as_released, options.released, [(frame[:rows], frame)])
        name = f"`predict` on those rows, here and in 0.1.0, after training on {rows:,}, s"
        measure.print_row(name, f"{ours:.1f}", f"{theirs[0][1]:.1f}", f"{theirs[0][1] / ours:.1f}x")
    ours = timed(lambda: frame.densel.predict(large))[1]
    name = "The same, but ours trained on all 1M, s"
    measure.print_row(name, f"{ours:.1f}", f"{theirs[0][1]:.1f}", f"{theirs[0][1] / ours:.1f}x")

    whole = inputs.weak_drivers(600_000, 200)
    train, test = whole[:400_000], whole[400_000:]

    def fit(names):
        arrays = inputs.arrays(train.select(names))
        model = LGBMClassifier(class_weight="balanced", verbose=-1)
        return model, timed(lambda: model.fit(*arrays))[1]

    names, selecting = timed(lambda: train.densel.select("target", k=20).columns)
    (few, ours), (every, theirs) = fit(names), fit(train.columns)
    ours += selecting
    name = "`select(k=20)` and a LightGBM fit on 400,000 x 200, and a fit on all, s"
    measure.print_row(name, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}x")
    ours, theirs = (
        error(test["target"], model.predict(inputs.arrays(test.select(own))[0]))
        for model, own in ((few, names), (every, test.columns))
    )
    measure.print_row("Their BER", f"{ours:.4f}", f"{theirs:.4f}", f"{ours / theirs:.3f}")


def main():
    import inputs  # not at the top, where it would load this release into the other's process

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["errors", "speed"])
    parser.add_argument("--released", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--data", type=Path, default=inputs.DEFAULT_DATA)
    parser.add_argument("--only", help="the name of one table")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--seed", type=int, default=100, help="of the first split")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    measure.describe_machine("scikit-learn", "lightgbm")
    for part in options.parts:
        {"errors": errors, "speed": speed}[part](options)
        print()


if __name__ == "__main__":
    main()
