"""How good are the k chosen columns? Two judges' BER on held-out rows, selector by selector.

python benchmarks/quality.py [--data DIR] [--splits 6] [--cache DIR] [whole] [small]
"""

import argparse
import warnings
from pathlib import Path

import inputs
import measure
import numpy as np
import peers
from joblib import Memory, Parallel, delayed
from sklearn.model_selection import train_test_split

import polars_densel as dn

SMALL_SIZES = (200, 350, 500)
LEAST_BER = 0.001
"""A perfect score counts as this, so that it has a ratio."""


def densel(frame):
    """The first five of ten are the five that `k=5` gives."""
    recipe = dn.densel(frame).fit(dn.Select(k=max(peers.COUNTS)), target="target")
    order = [frame.drop("target").get_column_index(name) for name in recipe.steps[0].selected]
    return [order[:count] for count in peers.COUNTS]


def one_split(frame, train_size, seed, cache, rivals):
    """The BER by selector, count and judge."""
    warnings.simplefilter("ignore")
    values, labels, text = peers.arrays(frame)
    train, test = train_test_split(
        np.arange(frame.height), train_size=train_size, stratify=labels, random_state=seed
    )
    choose, judge = (Memory(cache, verbose=0).cache(job) for job in (peers.choose, peers.errors))
    chosen = [densel(frame[train])]
    chosen += [choose(name, values[train], labels[train], text, seed) for name in rivals]
    return [
        [judge(values[:, at], labels, text[at], train, test, seed) for at in map(np.sort, counts)]
        for counts in chosen
    ]


def compare(groups, sizes, options):
    tables = {name: frame for group in groups.values() for name, frame in group.items()}
    errors = {}
    for name, frame in tables.items():
        splits = [
            delayed(one_split)(frame, size, options.seed + at, options.cache, options.peers)
            for at, size in enumerate(sizes)
        ]
        errors[name] = np.mean(Parallel(options.jobs)(splits), axis=0).clip(LEAST_BER)
    for judge_at, judge in enumerate(peers.JUDGES):
        print(f"Judged by {judge}:\n")
        measure.print_header("Table", "k", "densel", *options.peers)
        for at, count in enumerate(peers.COUNTS):
            for name, rates in errors.items():
                row = rates[:, at, judge_at].round(4)
                cells = [f"**{rate:.4f}**" if rate == row.min() else f"{rate:.4f}" for rate in row]
                measure.print_row(name, count, *cells)
        print()
        measure.print_header("Our BER over theirs", "k", *options.peers)
        for group, names in groups.items():
            rates = np.array([errors[name][..., judge_at] for name in names])
            logs = np.log(rates[:, :1] / rates[:, 1:])
            for count, part in [*zip(peers.COUNTS, logs.T, strict=True), ("both", logs.mean(2).T)]:
                measure.print_row(group, count, *(f"{r:.3f}" for r in np.exp(part.mean(1))))
        logs = np.array([np.log(e[:1, :, judge_at] / e[1:, :, judge_at]) for e in errors.values()])
        measure.print_row("worst table", "both", *(f"{r:.3f}" for r in np.exp(logs.mean(2).max(0))))
        print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["whole", "small"])
    parser.add_argument("--data", type=Path, default=inputs.DEFAULT_DATA)
    parser.add_argument("--splits", type=int, default=6)
    parser.add_argument("--seed", type=int, default=100, help="of the first split")
    parser.add_argument("--cache", help="a folder that keeps the peers' choices and the verdicts")
    parser.add_argument("--peers", nargs="+", default=list(peers.SELECTORS))
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    measure.describe_machine("scikit-learn", "lightgbm", "mrmr-selection")
    benchmark, field = (inputs.tables_in(options.data / name) for name in ("benchmark", "field"))
    nine = {"har": inputs.har(options.data)[0], "sylva": inputs.sylva(options.data)[0]} | benchmark
    if "whole" in options.parts:
        print("Whole tables, 70% for training.\n")
        groups = {"benchmark": benchmark, "with HAR and SYLVA": nine, "field": field}
        compare(groups, [0.7] * options.splits, options)
    if "small" in options.parts:
        print("Small tables, 200 to 500 rows for training.\n")
        large = {name: frame for name, frame in nine.items() if frame.height > 1000}
        compare({"small": large}, np.resize(SMALL_SIZES, options.splits).tolist(), options)


if __name__ == "__main__":
    main()
