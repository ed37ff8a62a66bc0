"""Small tables, and ways to run a verb on them."""

import warnings
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest

import polars_densel as dn
from polars_densel._engine import source

separable_on_purpose = pytest.mark.filterwarnings(
    "ignore:The model may be using a leak:polars_densel.exceptions.LeakWarning"
)


def small_batches(rows):
    """Make a lazy source behave as one far larger than memory, read so many rows at a time."""
    limits = {"_KEPT_BYTES": 0, "_SLICE_ROWS": rows, "_LEAST_BATCH_ROWS": 1}
    return patch.multiple(
        source, _PLAN_OF_A_FRAME="no plan starts so", _COSTLY_TO_COUNT=[""], **limits
    )


class Verbs:
    """The namespace of a frame, with lazy results collected."""

    def __init__(self, frame, setting=nullcontext):
        self.frame, self.setting = frame, setting

    def __getattr__(self, verb):
        def call(*args, **options):
            with self.setting():
                result = getattr(dn.densel(self.frame), verb)(*args, **options)
                if isinstance(self.frame, pl.DataFrame):
                    assert not isinstance(result, pl.LazyFrame)
                    return result
                assert not isinstance(result, pl.DataFrame)
                if not isinstance(result, pl.LazyFrame):
                    return result
                collected = result.collect()
                assert collected.schema == result.collect_schema()
                return collected

        return call


def eagerly(frame):
    return Verbs(frame)


def lazily(frame):
    return Verbs(frame.lazy())


def streamed(frame, rows=None):
    return Verbs(frame.lazy(), lambda: small_batches(rows or frame.height // 3 + 1))


@contextmanager
def unwarned():
    """For tests to which our own warnings are beside the point; any other still fails them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dn.DenselWarning)
        yield


def two_classes(a, b):
    """Column `x` with these values in classes a and b of `y`."""
    x = pl.concat([pl.Series(a).to_frame("x"), pl.Series(b).to_frame("x")], how="vertical_relaxed")
    return x.with_columns(y=pl.Series(["a"] * len(a) + ["b"] * len(b)))


def ratio(verbs, **options):
    """The ratio of the first class against the second, in the first column."""
    return verbs.area_ratios("y", **options)["ratio"][0]


def labelled(rows=300, seed=1):
    """Three classes; `signal` and `colour` tell them apart, `noise` and `coin` do not."""
    random = np.random.default_rng(seed)
    y = np.arange(rows) % 3
    colour = np.where(random.random(rows) < 0.85, y, random.integers(0, 3, rows))
    return pl.DataFrame(
        {
            "signal": random.normal(4.0 * y),
            "noise": random.normal(size=rows),
            "colour": np.array(["red", "green", "blue"])[colour],
            "coin": random.integers(0, 2, rows),
            "y": np.array(["a", "b", "c"])[y],
        }
    )
