"""One analysis of a folder of Parquet files, streamed on this machine and then on a Dask cluster.

Memory does not depend on --files. The cluster needs the `dask` extra.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from distributed import Client, LocalCluster

import polars_densel as dn
from polars_densel import dask

STEPS = [dn.Clean(), dn.Select(), dn.Discretize(), dn.MCA(n_components=2)]


def write_readings(folder, files, rows):
    """Fifty sensors, of which every tenth responds to the state."""
    folder.mkdir()
    for number in range(files):
        random = np.random.default_rng(number)
        state = random.integers(3, size=rows)
        sensors = {f"sensor_{at}": random.normal(state * (at % 10 == 0)) for at in range(50)}
        pl.DataFrame(sensors).with_columns(state=state).write_parquet(
            folder / f"{number:04}.parquet"
        )


def stream(folder, output):
    (
        pl.scan_parquet(folder)
        .densel.clean()
        .densel.select("state")
        .densel.discretize_quantiles(keep="state")
        .densel.mca(n_components=2, keep="state")
        .sink_parquet(output)
    )


def distribute(folder, output):
    os.environ["POLARS_MAX_THREADS"] = "1"  # the workers inherit it
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster) as client:
        recipe = dask.fit(client, folder, *STEPS, target="state")
        dask.apply(client, folder, recipe, output)
    return recipe


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=4)
    parser.add_argument("--rows", type=int, default=250_000, help="in each file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        readings, streamed, spread = (Path(scratch, name) for name in ("in", "one.parquet", "out"))
        write_readings(readings, options.files, options.rows)
        stream(readings, streamed)
        recipe = distribute(readings, spread)
        print("Selected:", ", ".join(sorted(recipe.steps[1].selected)))
        for name, path in (("One machine", streamed), ("Cluster", spread)):
            means = pl.scan_parquet(path).group_by("state").agg(pl.len(), pl.mean("mca_1"))
            print(name, means.sort("state").collect(), sep="\n")


if __name__ == "__main__":
    main()
