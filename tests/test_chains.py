"""Any chain of our verbs and Polars' gives the same rows lazily as it does eagerly."""

import pickle
from contextlib import nullcontext

import numpy as np
import polars as pl
import polars.selectors as cs
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from support import labelled, small_batches, unwarned

FRAME = labelled(240).with_columns(
    id=np.random.default_rng(0).permutation(240), text=pl.col("signal").round(2).cast(pl.String)
)
KEPT = ["id", "y"]
LOOKUP = pl.DataFrame({"id": range(240), "joined": np.arange(240) % 7}).filter(pl.col("id") > 9)


def join(frame):
    other = LOOKUP if isinstance(frame, pl.DataFrame) else LOOKUP.lazy()
    return frame.drop("joined", strict=False).join(other, "id")


def reduced(frame):
    fresh = frame.drop(cs.starts_with("mca_")).with_columns(parity=pl.col("id") % 2 == 0)
    return fresh.densel.mca(n_components=1, keep=KEPT)


OURS = {
    "clean": lambda frame: frame.densel.clean(keep=KEPT),
    "select": lambda frame: frame.densel.select("y", keep="id"),
    "select k": lambda frame: frame.densel.select("y", k=2, keep="id"),
    "bins": lambda frame: frame.densel.discretize_quantiles(keep=KEPT, bins=3),
    "mca": reduced,
    "train part": lambda frame: frame.densel.split("y", test_size=0.2, seed=1)[0],
    "test part": lambda frame: frame.densel.split("y", test_size=0.8, groups="id")[1],
}
THEIRS = {
    "filter": lambda frame: frame.filter(pl.col("id") % 11 > 0),
    "join": join,
    "group_by": lambda frame: frame.group_by("id").agg(pl.all().first()),
    "concat": lambda frame: pl.concat([frame, frame.filter(pl.col("id") % 3 == 0)]),
    "head": lambda frame: frame.sort("id").head(170),
    "drop": lambda frame: frame.drop("coin", "colour", strict=False),
}
ENDINGS = {
    "rows": lambda frame: frame,
    "rank": lambda frame: frame.densel.rank("y").drop("reason"),
    "profile": lambda frame: frame.densel.profile(),
}
LINKS = OURS | THEIRS


def run(frame, links, ending):
    for link in links:
        frame = LINKS[link](frame)
    return ENDINGS[ending](frame)


@settings(max_examples=3 * settings().max_examples)
@given(
    st.lists(st.sampled_from(list(LINKS)), min_size=2, max_size=6),
    st.sampled_from(list(ENDINGS)),
    st.booleans(),
    st.booleans(),
)
def test_lazy_equals_eager(links, ending, streamed, pickled):
    with unwarned():
        expected = run(FRAME, links, ending)
        with small_batches(100) if streamed else nullcontext():
            plan = run(FRAME.lazy(), links, ending)
            found = (pickle.loads(pickle.dumps(plan)) if pickled else plan).collect()
            assert plan.collect_schema() == found.schema
    assert_frame_equal(found, expected, check_row_order=False)


def test_a_long_chain_with_a_polars_call_between_each_two_steps():
    links = ["clean", "filter", "bins", "join", "bins", "group_by", "clean", "concat", "mca"]
    links += ["filter", "clean", "drop", "select k", "head", "clean"]
    with unwarned():
        found, expected = run(FRAME.lazy(), links, "rows").collect(), run(FRAME, links, "rows")
    assert_frame_equal(found, expected, check_row_order=False)
