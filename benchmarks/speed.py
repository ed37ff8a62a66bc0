"""Time polars_densel beside its peers, and print the ratios and the extra memory of each.

python benchmarks/speed.py [--data DIR] [WORD ...]
"""

import argparse
import os
import warnings
from pathlib import Path

import inputs
import measure
import numpy as np
import polars as pl
import prince
from KDEpy import FFTKDE
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif, mutual_info_classif
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import KBinsDiscretizer

import polars_densel as dn

warnings.simplefilter("ignore")


def kde_loop(values, labels):
    """The same ratios as a user of KDEpy would compute them."""
    members = [labels == label for label in np.unique(labels)]
    for column in values.T:
        grid = np.linspace(column.min() - 1e-6, column.max() + 1e-6, 1024)
        curves = np.array(
            [FFTKDE(bw="silverman").fit(column[rows]).evaluate(grid) for rows in members]
        )
        np.abs(curves[:, None] - curves).sum(-1) / curves.sum(-1)


def on_columns(function, frame, most):
    """A slow peer runs on a few columns, and its time is scaled to all of them."""
    values, labels = inputs.arrays(frame)
    part = np.asfortranarray(values[:, :most])
    labels = np.unique(labels, return_inverse=True)[1]
    return (lambda: function(part, labels)), values.shape[1] / part.shape[1]


def on_arrays(function, frame):
    values, labels = inputs.arrays(frame)
    return (lambda: function(values, labels)), 1


def prince_mca(frame):
    axes = dn.densel(frame).mca().width
    table = frame.to_pandas()
    return (lambda: prince.MCA(n_components=axes).fit(table).transform(table)), 1


def balanced_accuracy(frame):
    truth, predicted = (
        side.to_numpy().astype(str) if side.dtype == pl.String else side.to_numpy()
        for side in frame
    )
    return (lambda: balanced_accuracy_score(truth, predicted)), 1


def kbins(values, _):
    KBinsDiscretizer(4, encode="ordinal", subsample=None, quantile_method="linear").fit_transform(
        values
    )


def polars_bins(frame, labels):
    return (lambda: frame.select(pl.exclude("target").bin_quantiles(4, labels=labels))), 1


PEERS = {
    "f_classif": lambda frame: on_arrays(f_classif, frame),
    "KDEpy loop": lambda frame: on_columns(kde_loop, frame, 12 if frame.height > 1e5 else 200),
    "mutual_info_classif": lambda frame: on_columns(
        mutual_info_classif, frame, 3 if frame.height > 1e5 else frame.width
    ),
    "forest importance": lambda frame: on_arrays(RandomForestClassifier(n_jobs=-1).fit, frame),
    "LightGBM": lambda frame: on_arrays(LGBMClassifier(verbose=-1).fit, frame),
    "KBinsDiscretizer": lambda frame: on_arrays(kbins, frame),
    "bin_quantiles": lambda frame: polars_bins(frame, list("abcd")),
    "bin_quantiles, no labels": lambda frame: polars_bins(frame, False),
    "prince": prince_mca,
    "our `rank` on the same rows": lambda frame: ((lambda: frame.densel.rank("target")), 1),
    "balanced_accuracy_score": balanced_accuracy,
}

CALLS = {
    "select": lambda frame: frame.densel.select("target"),
    "select(k=10)": lambda frame: frame.densel.select("target", k=10),
    "discretize_quantiles": lambda frame: frame.densel.discretize_quantiles(keep="target"),
    "discretize_quantiles(codes=True)": lambda frame: frame.densel.discretize_quantiles(
        keep="target", codes=True
    ),
    "mca": lambda frame: frame.densel.mca(),
    "drift": lambda frame: frame[frame.height // 2 :].densel.drift(frame[: frame.height // 2]),
    "ber": lambda frame: frame.densel.ber("truth", "predicted"),
}


def predictions(labels):
    random = np.random.default_rng(0)
    truth, guess = random.integers(len(labels), size=(2, 10_000_000))
    predicted = np.where(random.random(len(truth)) < 0.8, truth, guess)
    return pl.DataFrame({"truth": labels.gather(truth), "predicted": labels.gather(predicted)})


def binned_sylva(data):
    frame = inputs.training_rows(inputs.sylva, data).drop("target")
    return frame.densel.clean().densel.discretize_quantiles()


TABLES = {
    "1M x 50": lambda _: inputs.measurements(1_000_000, 50),
    "1M x 50 mixed": lambda _: inputs.measurements(1_000_000, 50, mixed=True),
    "2,000 x 10,000": lambda _: inputs.measurements(2000, 10_000),
    "2,000 x 10,000, 26 classes": lambda _: inputs.measurements(2000, 10_000, 26),
    "100,000 x 50, 26 classes": lambda _: inputs.measurements(100_000, 50, 26),
    "2,000 x 10,000, 2 classes": lambda _: inputs.measurements(2000, 10_000, 2),
    "400,000 x 200": lambda _: inputs.weak_drivers(400_000, 200),
    "400,000 x 200, interactions": lambda _: inputs.weak_drivers(400_000, 200, interaction=2),
    "20,000 x 50, 1,000 classes": lambda _: inputs.measurements(20_000, 50, 1000),
    "100,000 x 500 mixed": lambda _: inputs.measurements(100_000, 500, mixed=True),
    "1M x 20 text": lambda _: inputs.categories(1_000_000, 20, 12),
    "hiva": lambda data: pl.read_parquet(data / "field" / "hiva.parquet"),
    "500,000 x 20 text": lambda _: inputs.categories(500_000, 20).drop("target"),
    "10M integers": lambda _: predictions(pl.Series(range(5))),
    "10M integers, 200 classes": lambda _: predictions(pl.Series(range(200))),
    "10M text": lambda _: predictions(pl.Series(["ant", "bee", "cat", "dog", "eel"])),
    "HAR": lambda data: inputs.training_rows(inputs.har, data),
    "SYLVA": lambda data: inputs.training_rows(inputs.sylva, data),
    "SYLVA binned": binned_sylva,
}

FILTERS = {"KDEpy loop": 8, "mutual_info_classif": 1000}
SELECTORS = {"mutual_info_classif": 10, "forest importance": 2}
CASES = [
    ("select", "1M x 50", {"f_classif": 6} | FILTERS),
    ("select", "1M x 50 mixed", {"f_classif": 4} | FILTERS),
    ("select", "HAR", {"KDEpy loop": 8}),
    ("select", "2,000 x 10,000", {"f_classif": 0.3, "KDEpy loop": 4}),
    ("select", "2,000 x 10,000, 26 classes", {"KDEpy loop": 4}),
    ("select", "100,000 x 50, 26 classes", {"KDEpy loop": 4}),
    ("select(k=10)", "HAR", {"LightGBM": 10} | SELECTORS),
    ("select(k=10)", "SYLVA", {"LightGBM": 1} | SELECTORS),
    ("select(k=10)", "hiva", {"LightGBM": 1}),
    ("select(k=10)", "1M x 50 mixed", {"LightGBM": 10}),
    ("select(k=10)", "400,000 x 200", {"LightGBM": 10}),
    ("select(k=10)", "400,000 x 200, interactions", {"LightGBM": 10}),
    ("select(k=10)", "2,000 x 10,000, 2 classes", {"LightGBM": 5}),
    ("select(k=10)", "20,000 x 50, 1,000 classes", {"mutual_info_classif": 1}),
    ("discretize_quantiles", "1M x 50", {"KBinsDiscretizer": 4, "bin_quantiles": 3}),
    ("discretize_quantiles", "2,000 x 10,000", {"KBinsDiscretizer": 4, "bin_quantiles": 3}),
    ("discretize_quantiles(codes=True)", "1M x 50", {"bin_quantiles, no labels": 2}),
    *(
        ("drift", table, {"our `rank` on the same rows": 0.67})
        for table in ("1M x 50", "100,000 x 500 mixed", "1M x 20 text", "HAR")
    ),
    ("mca", "SYLVA binned", {"prince": 10}),
    ("mca", "500,000 x 20 text", {"prince": 10}),
    ("ber", "10M integers", {"balanced_accuracy_score": 30}),
    ("ber", "10M integers, 200 classes", {"balanced_accuracy_score": 30}),
    ("ber", "10M text", {"balanced_accuracy_score": 15}),
]


def extra_memory(call, table, peer, data):
    """Runs in a new process, which gives freed memory straight back, after a small warm-up."""
    frame = TABLES[table](data)

    def prepare(rows):
        return PEERS[peer](rows)[0] if peer else lambda: CALLS[call](rows)

    few = frame.gather_every(frame.height // 499)
    if "classes" in table and "target" in few:  # a few rows of very many classes would be refused
        few = few.with_columns(pl.col("target") % 26)
    prepare(few.cast({pl.selectors.enum(): pl.String}))()
    before, peak = measure.peak_megabytes(prepare(frame))
    return peak - before


def megabytes(*arguments):
    os.environ["_RJEM_MALLOC_CONF"] = "dirty_decay_ms:0,muzzy_decay_ms:0"
    os.environ["MALLOC_MMAP_THRESHOLD_"] = "131072"
    return f"{measure.in_new_process(extra_memory, *arguments):,.0f}"


def run(call, table, peers, options):
    frame = TABLES[table](options.data)
    CALLS[call](frame)  # loads or compiles the kernels
    ours = measure.seconds(lambda: CALLS[call](frame))
    memory = megabytes(call, table, None, options.data) if options.memory else "-"
    for peer, target in peers.items():
        their_call, scale = PEERS[peer](frame)
        theirs = measure.seconds(their_call) * scale
        whole = options.memory and scale == 1 and theirs < 5
        measure.print_row(
            f"`{call}`",
            f"{table} ({frame.estimated_size() / 1e6:,.0f} MB)",
            f"{ours * 1e3:,.0f}",
            peer,
            f"{theirs * 1e3:,.0f}",
            f"**{theirs / ours:,.{1 if theirs > ours else 2}f}x**",
            f"{target:,}x",
            memory,
            megabytes(call, table, peer, options.data) if whole else "-",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases that contain all of these")
    parser.add_argument("--data", type=Path, default=inputs.DEFAULT_DATA)
    parser.add_argument("--no-memory", dest="memory", action="store_false")
    options = parser.parse_args()
    measure.describe_machine("scikit-learn", "KDEpy", "lightgbm", "prince")
    measure.print_header(
        "Call", "Input", "ms", "Peer", "Peer ms", "Ratio", "Aim", "Extra MB", "Peer's"
    )
    for call, table, peers in CASES:
        if not all(word in f"{call} {table}" for word in options.words):
            continue
        if table.startswith(("HAR", "SYLVA", "hiva")) and not options.data.is_dir():
            print(f"Skipped {call} on {table}: pass the folder of the data sets as --data.")
        else:
            run(call, table, peers, options)


if __name__ == "__main__":
    main()
