"""Any frame at all gets a sound answer or one of our errors."""

from contextlib import contextmanager, suppress

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from polars.testing.parametric import series
from support import eagerly, streamed, unwarned

import polars_densel as dn

NUMBER_LIKE = ["1", "-2", "0", "007", "1.5", "1,5", "1,234", "1e400", "9" * 20, "9" * 40, "NA", " "]
SCALARS = [
    *(pl.Float64, pl.Float32, pl.Int8, pl.Int64, pl.UInt64, pl.Int128, pl.Decimal, pl.Boolean),
    *(pl.Date, pl.Datetime, pl.Duration, pl.Time, pl.String, pl.Categorical, pl.Enum, pl.Null),
]
values = (
    series(min_size=1, max_size=12, allowed_dtypes=SCALARS)
    | st.lists(st.floats() | st.none(), min_size=1, max_size=30).map(pl.Series)
    | st.lists(st.sampled_from(NUMBER_LIKE), min_size=1, max_size=4).map(pl.Series)
    | st.sampled_from([pl.Series([[1], None]), pl.Series([b"\xff", b""])])
)


@st.composite
def frames(draw):
    """Columns `a`, `b` and `y`, each drawn from a pool of values so that some repeat."""
    rows, random = draw(st.integers(0, 40)), draw(st.randoms(use_true_random=True))
    pools = [draw(values), draw(values), draw(st.just(pl.Series(["u", "v", "w"])) | values)]
    columns = [pool.gather(random.choices(range(len(pool)), k=rows)) for pool in pools]
    return pl.DataFrame(dict(zip("aby", columns, strict=True)))


@contextmanager
def refusable():
    with unwarned(), suppress(dn.DenselError):
        yield


ways = st.sampled_from([eagerly, streamed])
densities = st.sampled_from(["robust", "r"])
often = settings(max_examples=4 * settings().max_examples)


@often
@given(frames(), ways, densities)
def test_scores(frame, on, density):
    with refusable():
        ratios = on(frame).area_ratios("y", density=density)["ratio"]
        assert ratios.is_finite().all()
        assert density == "r" or (ratios.is_between(0, 2).all() and not ratios.has_nulls())
        assert on(frame).select("y", density=density).height == frame.height
        masses = on(frame).densities("y", density=density).group_by("feature", "class")
        totals = masses.agg(pl.sum("mass"))["mass"]
        assert density == "r" or totals.is_between(0.999, 1.001).all()
        assert on(frame).stability("y", resamples=2)["frequency"].is_between(0, 1).all()


STEPS = [dn.Clean(), dn.Select(density="r"), dn.Select(), dn.Discretize(pl.all()), dn.MCA()]


@often
@given(frames(), frames(), ways, st.lists(st.sampled_from(STEPS), min_size=1, max_size=3))
def test_recipes(tmp_path_factory, frame, other, on, steps):
    with refusable():
        recipe = on(frame).fit(*steps, target="y")
        path = tmp_path_factory.getbasetemp() / "arbitrary.json"
        recipe.save(path)
        try:
            found, expected = on(frame).apply(dn.Recipe.load(path)), frame.densel.apply(recipe)
        except dn.DenselError as error:
            raise AssertionError("A recipe must apply to its own training rows") from error
        assert_frame_equal(found, expected, check_exact=True)
        assert found.height == frame.height
        assert on(other).apply(recipe).height == other.height


@often
@given(frames(), ways)
def test_tables(frame, on):
    with refusable():
        profile = on(frame).profile()
        assert (profile["missing"] >= pl.Series(frame.null_count().row(0))).all()
        assert (profile["min"] <= profile["max"]).all()
    with refusable():
        assert on(frame).correlations()["correlation"].is_between(-1, 1).all()
    with refusable():
        burt = on(frame).burt()
        assert burt["count"].sum() == frame.height * burt["column"].n_unique() ** 2
    with refusable():
        assert on(frame).ber("y", "y", by="a")["ber"].sum() == 0
    with refusable():
        found = on(frame).confusion("a", "b")
        assert 0 <= found.overall["ber"].item() <= 1
        assert found.table.height == found.by_class.height
        assert "kappa" in repr(found)
