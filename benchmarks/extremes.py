"""Calls on very many columns, levels or classes, each in a new process.

python benchmarks/extremes.py
"""

import tempfile
import time
from pathlib import Path

import inputs
import measure
import polars as pl


def report(frame):
    with tempfile.TemporaryDirectory() as folder:
        frame.densel.report("target", Path(folder, "report.html"))


CALLS = {
    "lazy `discretize_quantiles`": lambda frame: (
        frame.lazy().densel.discretize_quantiles().collect()
    ),
    "`mca(n_components=2)`": lambda frame: frame.densel.mca(n_components=2),
    "`area_ratios`": lambda frame: frame.densel.area_ratios("target"),
    "`report`": report,
}
CASES = [
    ("lazy `discretize_quantiles`", "2,000 x 2,000", inputs.measurements, (2000, 2000)),
    ("lazy `discretize_quantiles`", "2,000 x 20,000", inputs.measurements, (2000, 20_000)),
    ("`mca(n_components=2)`", "100,000 rows, 500 levels", inputs.categories, (100_000, 20, 25)),
    ("`mca(n_components=2)`", "100,000 rows, 5,000 levels", inputs.categories, (100_000, 20, 250)),
    ("`area_ratios`", "50,000 x 40, 100 classes", inputs.measurements, (50_000, 40, 100)),
    ("`area_ratios`", "50,000 x 40, 1,000 classes", inputs.measurements, (50_000, 40, 1000)),
    ("`report`", "50,000 x 10, 1,000 classes", inputs.measurements, (50_000, 10, 1000)),
]


def run(name, make, shape):
    CALLS[name](make(3000, 4, *([40] if make is inputs.categories else [])))  # loads the kernels
    frame, results = make(*shape), []
    start = time.perf_counter()
    before, peak = measure.peak_megabytes(lambda: results.append(CALLS[name](frame)))
    seconds = time.perf_counter() - start
    size = results[0].estimated_size() / 1e6 if isinstance(results[0], pl.DataFrame) else 0
    return f"{seconds:.1f}", f"{peak - before:,.0f}", f"{size:,.0f}"


if __name__ == "__main__":
    measure.describe_machine()
    measure.print_header("Call", "Input", "s", "Extra MB", "Result's MB")
    for name, table, make, shape in CASES:
        measure.print_row(name, table, *measure.in_new_process(run, name, make, shape))
