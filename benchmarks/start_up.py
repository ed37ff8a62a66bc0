"""Time the imports and a first call in a new process: python benchmarks/start_up.py"""

import os
import subprocess
import sys
import tempfile
import time

import measure

DATA = "import numpy as np; x = np.random.default_rng(0).normal(size=(1000, 10)); y = x[:, 0] > 0\n"
FRAME = "import polars as pl, polars_densel; frame = pl.DataFrame(x).with_columns(y=y)\n"
PROGRAMS = {
    "`select`": FRAME + "frame.densel.select('y')",
    "`select(k=1)`": FRAME + "frame.densel.select('y', k=1)",
    "`f_classif`": "from sklearn.feature_selection import f_classif; f_classif(x, y)",
}


def seconds(program, cache):
    start, settings = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, "-c", DATA + program], env=settings, check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    measure.describe_machine("numba", "scikit-learn")
    measure.print_header("Imports and a first call", "s, once after installing", "s, later")
    for name, program in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (seconds(program, cache) for _ in range(6))
        measure.print_row(name, f"{first:.1f}", f"{min(later):.2f}")
