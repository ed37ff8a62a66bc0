"""What a lazy plan reads, and when."""

import io
import pickle
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal
from support import labelled, small_batches

import polars_densel as dn
from polars_densel._engine import source as sources
from polars_densel.estimators import DensitySelector

FRAME = labelled().with_columns(guess=pl.col("y").reverse())
RECIPE = FRAME.densel.fit(dn.Select(), dn.Discretize(), target="y")
VERBS = {
    "clean": lambda d: d.clean(),
    "select": lambda d: d.select("y"),
    "discretize_quantiles": lambda d: d.discretize_quantiles(),
    "mca": lambda d: d.mca(n_components=2, keep="y"),
    "apply": lambda d: d.apply(RECIPE),
    "profile": lambda d: d.profile(),
    "densities": lambda d: d.densities("y"),
    "area_ratios": lambda d: d.area_ratios("y", weights=pl.col("coin") + 1),
    "rank": lambda d: d.rank("y"),
    "stability": lambda d: d.stability("y", resamples=2),
    "burt": lambda d: d.burt(),
    "correlations": lambda d: d.correlations(),
    "ber": lambda d: d.ber("y", "guess", by="coin"),
}
every_verb = pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)


def watched(frame):
    """A lazy frame, and a list that gains the columns read at each scan of it."""
    scans = []

    def scan(columns, predicate, rows, _batch_size):
        if rows != 1:  # one row is asked for, to see that the source can be read again
            scans.append(set(columns or frame.columns))
        part = frame.head(rows) if rows is not None else frame
        part = part if predicate is None else part.filter(predicate)
        yield part.select(columns or frame.columns)

    return register_io_source(scan, schema=frame.schema), scans


def chain(frame):
    chosen = frame.densel.clean().densel.select("y").densel.discretize_quantiles()
    return chosen.densel.mca(n_components=2, keep="y")


@every_verb
def test_a_call_reads_nothing_and_a_plan_learns_once(verb):
    source, scans = watched(FRAME)
    plan = verb(source.densel)
    assert not scans
    plan.collect_schema()
    learning = len(scans)
    assert learning <= 1
    plan.explain()
    assert len(scans) == learning
    for frame in (plan, plan.select(pl.all())):
        assert_frame_equal(frame.collect(), verb(FRAME.densel))
    assert len(scans) <= learning + 2


@every_verb
def test_a_call_after_another_step_reads_nothing(verb):
    source, scans = watched(FRAME)
    verb(source.densel.clean().filter(pl.col("signal") > 0).densel)
    assert not scans


def test_a_wrong_option_is_refused_at_the_call():
    with pytest.raises(dn.OptionError, match="threshold=75"):
        FRAME.lazy().densel.select("y", threshold=75)


@pytest.mark.parametrize("later", [lambda f: f.head(3), lambda f: f.filter(y="a")])
def test_a_later_filter_or_head_does_not_change_what_is_learned(later):
    assert_frame_equal(later(chain(FRAME.lazy())).collect(), later(chain(FRAME)))


def test_an_earlier_filter_does():
    kept = pl.col("y") != "c"
    plan = FRAME.lazy().densel.clean().filter(kept).densel.discretize_quantiles()
    assert_frame_equal(plan.collect(), FRAME.filter(kept).densel.discretize_quantiles())


def test_the_final_scan_reads_only_the_chosen_columns(tmp_path):
    source, scans = watched(FRAME)
    chain(source).collect()
    assert scans == [set(FRAME.columns), {"signal", "colour", "guess", "y"}]
    FRAME.write_parquet(tmp_path / "rows.parquet")
    plan = pl.scan_parquet(tmp_path / "rows.parquet").densel.select("y").filter(y="a").explain()
    assert "PROJECT 4/6 COLUMNS" in plan
    assert "SELECTION" in plan


def test_a_small_source_is_not_read_again_for_each_pass_or_step():
    numbers = (pl.col("signal").alias(f"x{i}") for i in range(800))
    source, scans = watched(FRAME.with_columns(numbers))
    binned = source.densel.discretize_quantiles().densel.select("y", columns=["x0", "colour"])
    binned.densel.mca(["x0"], n_components=1).densel.clean().collect_schema()
    assert len(scans) == 2  # the columns that the first pass needs, and then all of them


def test_an_unreadable_column_that_nobody_needs_does_no_harm():
    text = (
        "x,y,broken\n" + "".join(f"{i + i % 2 * 900},{i % 2},1\n" for i in range(200)) + "3,0,u\n"
    )
    source = pl.scan_csv(text.encode(), schema=dict.fromkeys(["x", "y", "broken"], pl.Int64))
    plan = source.densel.discretize_quantiles("x").densel.select("y", columns="x")
    assert plan.collect().shape == (201, 2)


@pytest.mark.parametrize("spare", [0, -1], ids=["fits", "a value too many"])
def test_a_plan_over_a_frame_in_memory_is_streamed_only_if_it_does_not_fit(spare):
    room = {"_KEPT_BYTES": 0, "_KEPT_VALUES_FROM_MEMORY": FRAME.height * FRAME.width + spare}
    real = pl.LazyFrame.collect_batches
    with (
        patch.multiple(sources, **room),
        patch.object(pl.LazyFrame, "collect_batches", autospec=True, side_effect=real) as streams,
    ):
        ranking = FRAME.lazy().with_columns(-pl.col("signal")).densel.rank("y").collect()
    assert_frame_equal(ranking, FRAME.with_columns(-pl.col("signal")).densel.rank("y"))
    assert streams.call_count == (0 if spare == 0 else 2)


@pytest.mark.parametrize(
    "calling",
    [
        lambda plan, note: plan.map_batches(note),
        lambda plan, note: plan.filter(pl.col("y").is_not_null().map_batches(note, pl.Boolean)),
        lambda plan, note: plan.group_by("y").map_groups(note, FRAME.schema),
    ],
    ids=["on the frame", "in a filter", "on groups"],
)
def test_the_users_own_code_sees_a_small_frame_once(calling):
    seen = []
    calling(FRAME.lazy(), lambda rows: seen.append(len(rows)) or rows).densel.fit(
        dn.Select(), target="y"
    )
    assert sum(seen) == FRAME.height


def test_a_scan_joined_to_a_frame_in_memory_is_still_streamed():
    source, scans = watched(FRAME)
    with patch.object(sources, "_KEPT_BYTES", 0):
        FRAME.select("y").unique().lazy().join(source, "y").densel.select("y").collect_schema()
    assert len(scans) == 2


def test_a_large_source_takes_two_passes_to_select():
    source, scans = watched(FRAME)
    with small_batches(100):
        source.densel.select("y").collect_schema()
    assert len(scans) == 2


def test_branches_share_what_their_trunk_learned():
    source, scans = watched(FRAME)
    trunk = source.densel.select("y")
    trunk.collect_schema()
    branches = [trunk.densel.discretize_quantiles(bins=bins) for bins in (2, 3)]
    assert [frame["signal"].n_unique() for frame in pl.collect_all(branches)] == [2, 3]
    assert scans.count(set(FRAME.columns)) == 1


def test_plans_combine_with_other_lazy_frames():
    plan, expected = FRAME.lazy().densel.select("y"), FRAME.densel.select("y")
    assert pl.concat([plan, expected.lazy(), plan]).collect().height == 3 * FRAME.height
    assert expected.lazy().join(plan, "signal").join(plan, "y", how="semi").collect().height == 300


@every_verb
def test_a_plan_serializes(verb):
    plan, expected = verb(FRAME.lazy().densel), verb(FRAME.densel)
    assert_frame_equal(pl.LazyFrame.deserialize(io.BytesIO(plan.serialize())).collect(), expected)
    assert_frame_equal(plan.collect(), expected)
    assert_frame_equal(pickle.loads(pickle.dumps(plan)).collect(), expected)


THREADS = """
import itertools
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import polars as pl
import polars_densel

USES = [
    lambda plan: plan.clone().collect_schema(),
    lambda plan: plan.collect(),
    lambda plan: plan.explain(),
    lambda plan: plan.head(1).collect(),
    lambda plan: plan.densel.profile().collect(),
    lambda plan: plan.densel.split("y")[0].collect(),
]
rows = pl.DataFrame({"x": [0, 9] * 20, "same": 1, "y": ["a", "b"] * 20})
for first, second, derived in itertools.product(USES, USES, [False, True]):
    learning, second_done = Event(), Event()

    def read():
        if not learning.is_set():
            learning.set()
            second_done.wait(0.02)
        return rows

    plan = pl.defer(read, schema=rows.schema).densel.select("y")
    plan = plan.filter(pl.col("x") >= 0) if derived else plan
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(first, plan)
        learning.wait()
        second(plan)
        second_done.set()
        other.result()
    assert plan.collect().equals(rows.drop("same"))
"""


def test_two_threads_can_share_a_plan_if_they_clone_it_to_ask_its_schema():
    subprocess.run([sys.executable, "-c", THREADS], check=True, timeout=120)


def stream(frame):
    """A source that gives its rows once, and then none."""
    return pl.scan_arrow_c_stream(frame.to_arrow().to_reader(50))


@pytest.mark.parametrize("schema_first", [False, True])
def test_a_small_stream_loses_no_rows(schema_first):
    def steps(frame):
        return chain(frame.densel.clean().filter(pl.col("noise") > -1))

    plan = steps(stream(FRAME))
    if schema_first:
        plan.collect_schema()
    assert_frame_equal(plan.collect(), steps(FRAME))
    assert_frame_equal(stream(FRAME).densel.rank("y").collect(), FRAME.densel.rank("y"))


@pytest.mark.parametrize(
    "use",
    [
        lambda d: d.clean().collect(),
        lambda d: d.rank("y").collect(),
        lambda d: d.discretize_quantiles().collect(),
        lambda d: d.split("y")[0].collect(),
        lambda d: d.train("y", estimator="tree"),
    ],
)
def test_a_stream_too_large_to_hold_is_refused(use):
    with small_batches(100), pytest.raises(dn.DataError, match=r"[Cc]ollect"):
        use(stream(FRAME).densel)


def test_a_stream_of_which_some_columns_were_not_read_is_refused():
    with pytest.raises(dn.DataError, match="gave rows once"):
        stream(FRAME).densel.discretize_quantiles("signal").collect()


def test_a_table_and_a_split_follow_their_source_and_a_step_keeps_what_it_learned(tmp_path):
    path = tmp_path / "rows.csv"
    labelled().write_csv(path)
    verbs = pl.scan_csv(path).densel
    table, (train, _), step = verbs.rank("y"), verbs.split("y"), verbs.select("y")
    assert (table.collect()["feature"][0], train.collect().height) == ("signal", 210)
    chosen = step.collect().columns
    labelled(100).with_columns(signal="noise", noise="signal").write_csv(path)
    assert (table.collect()["feature"][0], train.collect().height) == ("noise", 70)
    assert (step.collect().columns, step.collect().height) == (chosen, 100)


@every_verb
def test_a_result_is_a_plain_lazy_frame(verb):
    assert vars(verb(FRAME.lazy().densel)).keys() == vars(FRAME.lazy()).keys()


def test_later_changes_to_an_option_do_not_reach_the_plan():
    names, weights, verbs = ["signal"], np.ones(FRAME.height), FRAME.lazy().densel
    plans = [verbs.correlations(names), verbs.rank("y", columns=names, weights=weights)]
    plans.append(verbs.discretize_quantiles(name for name in names).select(cs.enum()))
    names.append("noise")
    weights[:] = -1
    assert [plan.collect().height for plan in plans[:2]] == [1, 1]
    assert plans[2].collect().columns == ["signal"]


def test_values_given_apart_are_not_paired_with_rows_of_no_fixed_order():
    unordered = FRAME.lazy().sort(pl.col("noise").shuffle())
    with pytest.raises(dn.DataError, match="weights cannot be paired"):
        unordered.densel.rank("y", weights=np.arange(300)).collect()
    with pytest.raises(dn.DataError, match="y cannot be paired"):
        DensitySelector().fit(unordered.drop("y"), FRAME["y"])


def test_plain_conversions_call_no_python():
    gappy = FRAME.drop(pl.selectors.string()).with_columns(
        pl.col("noise").replace(FRAME["noise"][0], np.nan)
    )
    recipe = gappy.densel.fit(dn.Clean())
    plan = gappy.lazy().cast({"coin": pl.Boolean}).densel.apply(recipe)
    assert "python" not in plan.explain().lower()
    assert_frame_equal(plan.collect(), gappy.densel.apply(recipe))
