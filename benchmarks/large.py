"""Data larger than memory: time and peak memory when streaming, and scaling on a Dask cluster.

python benchmarks/large.py [--files 20]     (each file takes 0.4 GB of disk until the end)
"""

import argparse
import os
import pickle
import resource
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import inputs
import measure
import polars as pl
import psutil
from distributed import Client, LocalCluster, WorkerPlugin

import polars_densel as dn
from polars_densel import dask

FILE_ROWS = 1_000_000


def binned(frame):
    return frame.select("target", *((pl.col(f"x{at}") > 0) for at in range(50)))


def scored(frame):
    return frame.with_columns(predicted=(pl.col("x0") > 1).cast(pl.Int64))


def chain(frame, output):
    frame = frame.densel.clean().densel.select("target")
    frame.densel.discretize_quantiles(keep="target").densel.mca(n_components=2).sink_parquet(output)


CALLS = {
    "sum (plain Polars)": lambda frame, _: frame.sum().collect(),
    "clean": lambda frame, _: frame.densel.clean().collect_schema(),
    "select": lambda frame, _: frame.densel.select("target").collect_schema(),
    "select(k=10)": lambda frame, _: frame.densel.select("target", k=10).collect_schema(),
    "discretize_quantiles": lambda frame, _: frame.densel.fit(dn.Discretize(), target="target"),
    "mca": lambda frame, _: binned(frame).densel.mca(n_components=2).collect_schema(),
    "profile": lambda frame, _: frame.densel.profile().collect(),
    "densities": lambda frame, _: frame.densel.densities("target").collect(),
    "stability": lambda frame, _: frame.densel.stability("target").collect(),
    "burt": lambda frame, _: binned(frame).densel.burt().collect(),
    "correlations": lambda frame, _: frame.densel.correlations().collect(),
    "ber": lambda frame, _: scored(frame).densel.ber("target", "predicted").collect(),
    "confusion": lambda frame, _: scored(frame).densel.confusion("target", "predicted"),
    "clean, select, bins, mca, sink": chain,
}


def stream(name, paths, output):
    warnings.simplefilter("ignore")
    start = time.perf_counter()
    CALLS[name](pl.scan_parquet(paths), output)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def write(path, seed):
    inputs.measurements(FILE_ROWS, 50, seed=seed).write_parquet(path)


def one_machine(paths, output, words):
    few = paths[: max(len(paths) // 10, 1)]
    sizes = [f"{len(part)}M rows" for part in (few, paths)]
    measure.print_header(
        "Call", f"s, {sizes[1]}", "Plain passes", *(f"MB, {n}" for n in sizes), "Growth"
    )
    plain = min(
        measure.in_new_process(stream, "sum (plain Polars)", paths, output)[0] for _ in range(3)
    )
    for name in [name for name in CALLS if all(word in name for word in words)]:
        (_, small), (seconds, large) = (
            measure.in_new_process(stream, name, p, output) for p in (few, paths)
        )
        figures = f"{seconds:.1f} {seconds / plain:.1f} {small:.0f} {large:.0f} {large / small:.2f}"
        measure.print_row(name, *figures.split())


class SummarySizes(WorkerPlugin):
    """Logs the pickled size of each file's summaries: the most that can travel for that file."""

    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **_):
        if (start, finish) == ("executing", "memory") and "merge" not in str(key):
            self.worker.log_event("sizes", len(pickle.dumps(self.worker.data[key])))


def summary_megabytes(client, paths, step):
    before = len(client.get_events("sizes"))
    client.register_plugin(SummarySizes(), name="sizes")
    dask.fit(client, paths[:2], step, target="target")
    client.unregister_worker_plugin("sizes")
    time.sleep(0.5)  # events arrive in batches
    return f"{sum(size for _, size in client.get_events('sizes')[before:]) / 2e6:.1f}"


def pin(dask_worker):
    """Polars reads on a thread of its own, so a worker left free uses more than one core."""
    core = sorted(os.sched_getaffinity(0))[dask_worker.name]
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, {core})


def cluster(paths):
    os.environ["POLARS_MAX_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    cases = [(dn.Select(), "free"), (dn.Select(), "one core each")]
    cases += [(dn.Select(k=10), "one core each"), (dn.Discretize(), "one core each")]
    seconds = {1: [], 2: []}
    for workers, times in seconds.items():
        local = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        )
        with local, Client(local) as client:
            dask.fit(client, paths[:2], dn.Select(k=1), target="target")  # loads the libraries
            for at, (step, _) in enumerate(cases):
                if at == 1:
                    client.run(pin)
                fit = partial(dask.fit, client, paths, step, target="target")
                times.append(measure.seconds(fit, most=1))
            if workers == 2:
                sizes = [summary_megabytes(client, paths, step) for step, _ in cases]
    measure.print_header(
        f"{len(paths)}M rows", "Workers", "s, one", "s, two", "Ratio", "MB per file"
    )
    for (step, cores), one, two, size in zip(cases, *seconds.values(), sizes, strict=True):
        name = type(step).__name__ + "(k=10)" * bool(getattr(step, "k", None))
        measure.print_row(name, cores, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", size)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only these calls, or `cluster`")
    parser.add_argument("--files", type=int, default=20)
    options = parser.parse_args()
    measure.describe_machine("distributed")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number:03}.parquet") for number in range(options.files)]
        for seed, path in enumerate(paths):
            measure.in_new_process(write, path, seed)
        os.sync()
        if options.words != ["cluster"]:
            one_machine(paths, Path(folder, "output"), options.words)
        if options.words in ([], ["cluster"]):
            print()
            cluster(paths[:8])


if __name__ == "__main__":
    main()
