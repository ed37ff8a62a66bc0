"""Input past a limit is refused before it takes much memory."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource

import numpy as np
import polars as pl
import polars_densel as dn

rows = np.arange(60_000)
frame = pl.DataFrame({"id": rows.astype(str), "x": rows / 7, "y": rows % 2 == 0})
frame = frame.with_columns(half=pl.col("id").str.slice(-3) + pl.col("y").cast(pl.String))
wide = pl.DataFrame(np.zeros((3, 20_000)))
classes = pl.DataFrame(np.zeros((3000, 101))).with_columns(y=rows[:3000] % 1000)
many = frame.select(pl.col("half").alias(f"c{i}") for i in range(60))
frame.drop("id", "half").densel.rank("y")  # threads and libraries take their room first

with open("/proc/self/status") as status:
    used = next(int(line.split()[1]) for line in status if line.startswith("VmData")) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (used + 2**30,) * 2)

for form in (pl.DataFrame.clone, pl.DataFrame.lazy):
    for table, call, named in [
        (frame, lambda d: d.mca(), "'id'"),
        (frame, lambda d: d.burt(), "'id'"),
        (many, lambda d: d.mca(), "limit of 5,000"),
        (frame, lambda d: d.select("id"), "'id'"),
        (frame, lambda d: d.area_ratios("x", task="classes"), "'x'"),
        (frame, lambda d: d.confusion("x", "x"), "'x'"),
        (frame, lambda d: d.stability("y", groups="id"), "'id'"),
        (classes, lambda d: d.area_ratios("y"), "limit of 100,000,000"),
        (wide, lambda d: d.correlations(), "limit of 5,000"),
    ]:
        try:
            call(form(table).densel).lazy().collect()
        except dn.LimitError as error:
            assert named in str(error), error
        else:
            raise AssertionError(f"{named} was not refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory in the way that Linux does")
def test_limits_hold_under_a_memory_cap():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True, timeout=120)
