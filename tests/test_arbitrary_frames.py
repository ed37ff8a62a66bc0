"""Any frame at all gets a sound answer, or the very refusal that its contents call for."""

import math
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

import polars as pl
import pytest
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
ORDINARY = {
    "a": st.just(pl.Series([0, 1, 2, 5, None])),
    "b": st.just(pl.Series(["p", "q", None])),
    "y": st.just(pl.Series(["u", "v", "w"])),
}


@st.composite
def frames(draw):
    """Columns `a`, `b` and `y`, each drawn from a pool of values so that some repeat."""
    # Left alone, Hypothesis favours empty frames and null columns, which are only ever refused.
    rows = draw(st.integers(8, 40) | st.integers(0, 40))
    random = draw(st.randoms(use_true_random=True))
    pools = [draw(ORDINARY[name] if draw(st.booleans()) else values) for name in "aby"]
    columns = [pool.gather(random.choices(range(len(pool)), k=rows)) for pool in pools]
    return pl.DataFrame(dict(zip("aby", columns, strict=True)))


class Refusal(NamedTuple):
    error: type
    words: str

    def describes(self, error):
        return type(error) is self.error and self.words in str(error)


NO_ROWS = Refusal(dn.DataError, "has no rows")
NESTED = Refusal(dn.ColumnError, "cannot be compared")
UNLABELLED = Refusal(dn.TargetError, "missing in every row")
ONE_CLASS = Refusal(dn.TargetError, "only one class")
NOT_CLASSES = Refusal(dn.TargetError, "looks continuous, or like an ID")
NO_NUMBERS = Refusal(dn.ColumnError, "no numeric columns")
NO_CATEGORIES = Refusal(dn.ColumnError, "no categorical columns")
NO_AXES = Refusal(dn.DataError, "Every categorical column is constant")
NO_TRUTH = Refusal(dn.DataError, "missing in every row")
SCORES = Refusal(dn.DataError, "looks continuous")
UNLIKE = Refusal(dn.ColumnError, "no two values are equal")
NO_COMMON_TYPE = Refusal(dn.ColumnError, "cannot hold the values of both")


def answer(call, due, allowed=()):
    """The result, or None after a refusal: one of those `due`, if any is, or one `allowed`."""
    try:
        with unwarned():
            result = call()
    except dn.DenselError as error:
        if not any(refusal.describes(error) for refusal in [*due, *allowed]):
            raise
        return None
    assert not due, "The call should have been refused"
    return result


# Which refusals are due is worked out in plain Python, with no help from the library.


def kind(column):
    dtype = column.dtype
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return "text"
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    if dtype.is_temporal():
        return str(dtype.base_type())
    return "null" if dtype == pl.Null else "nested"


def is_category(column):
    return kind(column) == "text" or column.dtype == pl.Boolean


def present(column):
    """The values that are not null, NaN or blank; times as ticks, which lose no nanoseconds."""
    found = (column.to_physical() if column.dtype.is_temporal() else column).drop_nulls().to_list()
    if kind(column) == "text":
        # Python takes these four separators for white space, and Unicode does not.
        return [text for text in found if text.strip() or set(text) & set("\x1c\x1d\x1e\x1f")]
    return [value for value in found if value == value]


def has_fractions(column):
    numbers = present(column) if kind(column) == "number" else []
    return any(math.isfinite(number) and number != int(number) for number in numbers)


def looks_continuous(column, rows):
    distinct = len(set(present(column)))
    return sum([distinct > 20, distinct > rows / 2, has_fractions(column)]) >= 2


def is_a_measurement(column):
    """Such a target is cut into bands, however few rows each value has."""
    if not (column.dtype.is_numeric() or column.dtype == pl.Duration):
        return False
    distinct = sorted(set(present(column)))
    codes = any(distinct == list(range(first, first + len(distinct))) for first in (0, 1))
    return len(distinct) > 2 and (has_fractions(column) or (len(distinct) > 20 and not codes))


def where(*cases):
    return [refusal for applies, refusal in cases if applies]


def target_refusals(frame):
    y = frame["y"]
    if frame.is_empty() or kind(y) == "nested":
        return where((frame.is_empty(), NO_ROWS), (kind(y) == "nested", NESTED))
    labels = present(y)
    return where(
        (not labels, UNLABELLED),
        (len(set(labels)) == 1, ONE_CLASS),
        (looks_continuous(y, len(labels)) and not is_a_measurement(y), NOT_CLASSES),
    )


def correlation_refusals(frame):
    unusable = all(kind(column) in ("text", "nested") for column in frame)
    return where((frame.is_empty(), NO_ROWS), (unusable, NO_NUMBERS))


def burt_refusals(frame):
    return where((frame.is_empty(), NO_ROWS), (not any(map(is_category, frame)), NO_CATEGORIES))


def step_refusals(step, frame):
    if isinstance(step, dn.Select) or kind(frame["y"]) == "nested":
        return target_refusals(frame)
    if not isinstance(step, dn.MCA):
        return where((frame.is_empty(), NO_ROWS))
    if frame.is_empty():
        return burt_refusals(frame.drop("y"))
    columns = [present(column) for column in frame.drop("y") if is_category(column)]
    levels = [len(set(found)) + (len(found) < frame.height) for found in columns]
    return where((not columns, NO_CATEGORIES), (set(levels) == {1}, NO_AXES))


def scoring_refusals(truth, predicted):
    kinds = {kind(truth), kind(predicted)}
    if "nested" in kinds:
        return [NESTED]
    if len(kinds - {"null"}) > 1:
        return [UNLIKE]
    if truth.is_empty():
        return [NO_ROWS]
    if has_fractions(truth):
        scores = looks_continuous(truth, len(truth))
    else:
        scores = has_fractions(predicted)
    return where((not present(truth), NO_TRUTH), (scores, SCORES))


def may_lack_a_common_type(truth, predicted):
    """Two zones or units of time, or numbers with more digits than a float has."""
    if truth.dtype == predicted.dtype or kind(truth) != kind(predicted):
        return False
    if kind(truth) != "number":
        return truth.dtype.is_temporal()
    exact = [column for column in (truth, predicted) if not column.dtype.is_float()]
    scale = max((column.dtype.scale for column in exact if column.dtype.is_decimal()), default=0)
    return any(abs(value) * 10**scale > 10**15 for column in exact for value in present(column))


ways = st.sampled_from([eagerly, streamed])
densities = st.sampled_from(["robust", "r"])
often = settings(max_examples=4 * settings().max_examples)


@often
@given(frames(), ways, densities)
def test_scores(frame, on, density):
    verbs, due = on(frame), target_refusals(frame)
    ratios = answer(lambda: verbs.area_ratios("y", density=density)["ratio"], due)
    selected = answer(lambda: verbs.select("y", density=density), due)
    curves = answer(lambda: verbs.densities("y", density=density), due)
    stability = answer(lambda: verbs.stability("y", resamples=2), due)
    if due:
        return
    assert ratios.is_finite().all()
    assert selected.height == frame.height
    assert stability["frequency"].is_between(0, 1).all()
    if density == "robust":
        assert ratios.is_between(0, 2).all()
        assert not ratios.has_nulls()
        totals = curves.group_by("feature", "class").agg(pl.sum("mass"))["mass"]
        assert totals.is_between(0.999, 1.001).all()


STEPS = [dn.Clean(), dn.Select(density="r"), dn.Select(), dn.Discretize(pl.all()), dn.MCA()]


def recipe_refusals(frame, steps):
    """Those of the first step that must refuse what the steps before it hand on."""
    for step in steps:
        if due := step_refusals(step, frame):
            return due
        with unwarned():
            frame = frame.densel.apply(frame.densel.fit(step, target="y"))
    return []


def conversion_refusals(fitted, new):
    """New rows may be refused only for a column of another type, or text once read as numbers."""
    changed = [name for name in "aby" if fitted[name].dtype != new[name].dtype]
    texts = [name for name in "ab" if fitted[name].dtype == pl.String]
    return [
        *(Refusal(dn.ColumnError, f"Column {name!r} had type") for name in changed),
        *(Refusal(dn.DataError, f"Column {name!r} held") for name in changed + texts),
        *(Refusal(dn.DataError, f"Column {name!r} was Int") for name in changed + texts),
    ]


@often
@given(frames(), frames(), ways, st.lists(st.sampled_from(STEPS), min_size=1, max_size=3))
def test_recipes(tmp_path_factory, frame, other, on, steps):
    recipe = answer(lambda: on(frame).fit(*steps, target="y"), recipe_refusals(frame, steps))
    if recipe is None:
        return
    path = tmp_path_factory.getbasetemp() / "arbitrary.json"
    recipe.save(path)
    found = on(frame).apply(dn.Recipe.load(path))
    assert_frame_equal(found, frame.densel.apply(recipe), check_exact=True)
    assert found.height == frame.height
    applied = answer(lambda: on(other).apply(recipe), [], conversion_refusals(frame, other))
    assert applied is None or applied.height == other.height


@often
@given(frames(), ways)
def test_tables(frame, on):
    profile = answer(on(frame).profile, where((frame.is_empty(), NO_ROWS)))
    if profile is not None:
        assert (profile["missing"] >= pl.Series(frame.null_count().row(0))).all()
        assert (profile["min"] <= profile["max"]).all()
    correlations = answer(on(frame).correlations, correlation_refusals(frame))
    if correlations is not None:
        assert correlations["correlation"].is_between(-1, 1).all()
    burt = answer(on(frame).burt, burt_refusals(frame))
    if burt is not None:
        assert burt["count"].sum() == frame.height * sum(map(is_category, frame)) ** 2


@often
@given(frames(), ways)
def test_error_rates(frame, on):
    due = scoring_refusals(frame["y"], frame["y"]) + where((kind(frame["a"]) == "nested", NESTED))
    perfect = answer(lambda: on(frame).ber("y", "y", by="a"), due)
    assert perfect is None or perfect["ber"].sum() == 0
    # Two columns drawn apart can seldom be compared, so one also meets itself in another order.
    for truth, predicted in [(frame["a"], frame["b"]), (frame["a"], frame["a"].reverse())]:
        verbs = on(pl.DataFrame({"truth": truth, "predicted": predicted}))
        found = answer(
            lambda verbs=verbs: verbs.confusion("truth", "predicted"),
            scoring_refusals(truth, predicted),
            where((may_lack_a_common_type(truth, predicted), NO_COMMON_TYPE)),
        )
        if found is not None:
            assert 0 <= found.overall["ber"].item() <= 1
            assert found.counts["count"].sum() == len(present(truth))
            assert found.table.height == found.by_class.height
            assert "kappa" in repr(found)


def test_a_good_share_of_the_frames_must_be_answered():
    drawn = []

    @often
    @given(frames())
    def draw(frame):
        drawn.append(frame)

    draw()
    for refusals in (
        target_refusals,
        correlation_refusals,
        burt_refusals,
        lambda frame: scoring_refusals(frame["a"], frame["a"]),
    ):
        assert sum(not refusals(frame) for frame in drawn) > len(drawn) / 3


NOON = pl.Series([datetime(2020, 1, 1, 12), datetime(2020, 1, 1, 12, microsecond=1)])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pl.Series([10**38, 1], dtype=pl.Int128), pl.Series([Decimal(1)] * 2)),
        (pl.Series([Decimal(10**30)] * 2), pl.Series([Decimal(1)] * 2, dtype=pl.Decimal(38, 20))),
        (pl.Series([2**128 - 1, 1], dtype=pl.UInt128), pl.Series([-1, 1])),
        (pl.Series([2**62, 2**62 + 1]), pl.Series([2.0**62] * 2)),
        (NOON, NOON.dt.cast_time_unit("ms")),
        (NOON, NOON.dt.replace_time_zone("UTC")),
    ],
)
def test_labels_that_a_common_type_would_change_are_refused(on, first, second):
    verbs = on(pl.DataFrame({"a": first, "b": second}))
    for names in ("ab", "ba"):
        with pytest.raises(dn.ColumnError, match=NO_COMMON_TYPE.words):
            verbs.confusion(*names)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pl.Series([10**37, 1], dtype=pl.Int128), pl.Series([Decimal(10**37), Decimal(1)])),
        (pl.Series([Decimal("0.1"), Decimal(2)], dtype=pl.Decimal(38, 20)), pl.Series([0.1, 2.0])),
        (pl.Series([True, False]), pl.Series([1.0, 0.0])),
        (NOON, NOON.dt.cast_time_unit("ns")),
    ],
)
def test_equal_labels_of_different_types_match(on, first, second):
    verbs = on(pl.concat([pl.DataFrame({"a": first, "b": second})] * 3))
    assert verbs.ber("a", "b")["ber"].item() == verbs.ber("b", "a")["ber"].item() == 0


@pytest.mark.parametrize("y", [[1.0, None, 0.5, 0.0, 0.5], [3 * row for row in range(25)]])
def test_a_measured_target_needs_no_repeated_values(on, y):
    frame = pl.DataFrame({"x": range(len(y)), "y": y})
    ratios = answer(lambda: on(frame).area_ratios("y"), target_refusals(frame))
    assert ratios["class"].n_unique() == 3


@pytest.mark.parametrize(("digits", "scale"), [(18, 2), (23, 1), (32, 16), (38, 1), (38, 37)])
def test_a_measured_target_may_reach_both_ends_of_a_decimal_type(on, digits, scale):
    most = "9" * (digits - scale) + "." + "9" * scale
    y = pl.Series([f"-{most}", "0.5", most] * 4).cast(pl.Decimal(digits, scale))
    ratios = on(pl.DataFrame({"x": range(12), "y": y})).area_ratios("y")
    assert ratios["class"].drop_nulls().n_unique() == 3


def test_stability_takes_any_target_that_select_takes():
    frame = pl.DataFrame({"x": range(90), "y": [row // 2 for row in range(90)]})
    assert frame.densel.stability("y", resamples=2)["feature"].to_list() == ["x"]


def test_durations_in_place_of_text_become_labels():
    recipe = pl.DataFrame({"x": ["p", "q"]}).densel.fit(dn.Clean())
    assert pl.DataFrame({"x": [timedelta(1)]}).densel.apply(recipe)["x"].to_list() == ["P1D"]


def test_the_lowest_decimals_can_be_classes():
    y = pl.Series([Decimal("-" + "9" * 37 + ".5"), Decimal(0)] * 4, dtype=pl.Decimal(38, 1))
    assert pl.DataFrame({"y": y}).densel.ber("y", "y")["ber"].item() == 0
