"""Awkward columns, targets and names, for every verb that meets them."""

from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import eagerly, labelled, ratio, two_classes

import polars_densel as dn

SCORING = ["select", "rank", "area_ratios", "densities", "stability"]
scoring_verbs = pytest.mark.parametrize("verb", SCORING)
NORMAL = np.random.default_rng(0).normal(size=200)


@pytest.mark.parametrize(
    "odd", [[0.5] * 200, [0.5], [np.nan] * 200, [np.inf] * 200], ids=["same", "one", "nan", "inf"]
)
def test_a_degenerate_class_is_a_point_mass(on, odd):
    frame = two_classes(NORMAL, odd).with_columns(other=pl.int_range(pl.len()) % 7)
    assert ratio(on(frame)) == pytest.approx(2, abs=0.01)
    assert on(frame).densities("y").filter("point_mass", feature="x")["mass"].max() == 1
    for density in ("robust", "r"):
        assert on(frame).rank("y", density=density)["score"].is_finite().to_list() == [True] * 2


def test_three_ones_among_zeros_are_no_difference(on):
    assert ratio(on(two_classes([0] * 1000, [0] * 1000 + [1] * 3))) == pytest.approx(6 / 1003)


def test_infinities_are_compared_as_shares(on):
    frame = two_classes([*NORMAL, *[np.inf] * 200], [*NORMAL, *[-np.inf] * 200])
    assert ratio(on(frame)) == pytest.approx(1)
    assert on(frame).profile()["max"][0] == NORMAL.max()


RETYPED = {
    "1e300": lambda x: x * 1e300,
    "1e-300": lambda x: x * 1e-300,
    "Int64": lambda x: x + 2**62,
    "negative Int64": lambda x: x + -(2**63),
    "UInt64": lambda x: x.cast(pl.UInt64) + pl.Series([2**64 - 2000], dtype=pl.UInt64),
    "Int128": lambda x: x.cast(pl.Int128) + pl.Series([2**100], dtype=pl.Int128),
    "UInt128": lambda x: x.cast(pl.UInt128) + pl.Series([2**127], dtype=pl.UInt128),
    "Int16": lambda x: x.cast(pl.Int16),
    "Float16": lambda x: x.cast(pl.Float16),
    "Float32": lambda x: x.cast(pl.Float32),
    "Decimal": lambda x: pl.Series([Decimal(f"{10**22 + value}e-2") for value in x]),
    "Date": lambda x: x.cast(pl.Date),
    "Time": lambda x: x.cast(pl.Time),
    "Datetime": lambda x: (x + 17 * 10**17).cast(pl.Datetime("ns", "Europe/Paris")),
    "Duration": lambda x: x.cast(pl.Duration("ms")),
}


@pytest.mark.parametrize("retype", RETYPED.values(), ids=RETYPED)
def test_every_kind_of_quantity_keeps_its_digits(on, retype):
    plain = two_classes(NORMAL * 100 + 400, NORMAL[::2] * 120 + 600).cast({"x": pl.Int64})
    plain = plain.with_columns(z=pl.col("x") // 100)
    frame = plain.with_columns(x=retype(plain["x"]))
    for density in ("robust", "r"):
        expected = ratio(eagerly(plain), density=density)
        assert ratio(on(frame), density=density) == pytest.approx(expected, abs=0.005)
    assert_frame_equal(on(frame).clean(), frame)
    assert_frame_equal(on(frame).correlations(), plain.densel.correlations())
    codes = on(frame).discretize_quantiles("x")["x"].to_physical()
    assert codes.equals(plain.densel.discretize_quantiles(codes=True)["x"])


UNSUPPORTED = {
    "List": lambda rows: pl.Series([[i] for i in rows]),
    "Array": lambda rows: pl.Series(np.array([rows, rows]).T),
    "Struct": lambda rows: pl.Series([{"a": i} for i in rows]),
    "Binary": lambda rows: pl.Series([b"\xff%d" % i for i in rows]),
    "Object": lambda rows: pl.Series([object() for _ in rows], dtype=pl.Object),
}


@pytest.mark.parametrize("make", UNSUPPORTED.values(), ids=UNSUPPORTED)
def test_nested_and_opaque_columns_are_left_out(on, make):
    frame = labelled(90).with_columns(odd=make(range(90)))
    verbs = on(frame)
    assert verbs.select("y").columns == ["signal", "colour", "y"]
    assert verbs.rank("y").row(-1, named=True)["reason"].endswith("cannot be scored")
    assert verbs.profile()["kind"][-1] == "unsupported"
    for passed in (verbs.clean(), verbs.discretize_quantiles(), verbs.mca(n_components=2)):
        assert passed["odd"].to_list() == frame["odd"].to_list()
    for verb in SCORING:
        with pytest.raises(dn.ColumnError, match="'odd' has type"):
            getattr(verbs, verb)("y", columns=["signal", "odd"])
    for verb in ("discretize_quantiles", "mca", "burt", "correlations", "select"):
        with pytest.raises(dn.ColumnError, match="'odd' has type"):
            getattr(verbs, verb)("odd")
    with pytest.raises(dn.ColumnError, match="'odd' has type"):
        verbs.ber("y", "y", by="odd")


@scoring_verbs
@pytest.mark.parametrize("absent", [None, " "])
def test_rows_without_a_target_take_no_part(on, verb, absent):
    frame = labelled(90)
    more = pl.concat([frame[:5].with_columns(signal=1e9, y=pl.lit(absent, pl.String)), frame])
    with pytest.warns(dn.DenselWarning, match="'y' is missing in 5 rows") as caught:
        found = getattr(on(more), verb)("y")
    assert len(caught) == 1
    expected = getattr(frame.densel, verb)("y")
    assert_frame_equal(found, more.select(expected.columns) if verb == "select" else expected)


@pytest.mark.parametrize(
    "labels",
    [
        pl.Series([True, False]),
        pl.Series([-(2**63), 2**63 - 1]),
        pl.Series([2**64 - 1, 2**64 - 2], dtype=pl.UInt64),
        pl.Series([-128, 127], dtype=pl.Int8),
        pl.Series([0.5, 1.5]),
        pl.Series([Decimal("0.5"), Decimal("1.5")]),
        pl.Series([1, 2]).cast(pl.Date),
        pl.Series(["u", "v"], dtype=pl.Categorical),
        pl.Series(["u", "v"], dtype=pl.Enum(["v", "unused", "u"])),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_classes_keep_their_type(on, labels):
    frame = pl.DataFrame({"x": [0, 1] * 30, "y": labels.gather([0, 1] * 30)})
    table = on(frame).area_ratios("y")
    assert table["class"].equals(labels.sort(), check_dtypes=True)
    assert table["ratio"].to_list() == [2, 2]
    assert on(frame).select("y", focus=labels[0]).columns == ["x", "y"]
    assert on(frame).confusion("y", "y").by_class["class"].equals(labels.sort())


@scoring_verbs
@pytest.mark.parametrize(
    ("target", "error", "message"),
    [
        (pl.lit("a"), dn.TargetError, "only one class, 'a'. At least two"),
        (pl.lit(None), dn.TargetError, "missing in every row"),
        (pl.int_range(pl.len()), dn.TargetError, 'like an ID.*task="number"'),
        (pl.int_range(pl.len()).cast(pl.String), dn.TargetError, "like an ID"),
    ],
)
def test_a_target_without_classes_is_refused(on, verb, target, error, message):
    with pytest.raises(error, match=message):
        getattr(on(labelled(90).with_columns(y=target)), verb)("y")


ARGUMENTS = {
    **dict.fromkeys(SCORING, ("y",)),
    **dict.fromkeys(["ber", "confusion"], ("y", "colour")),
    **dict.fromkeys(
        ["clean", "profile", "discretize_quantiles", "mca", "burt", "correlations"], ()
    ),
}


@pytest.mark.parametrize("verb", ARGUMENTS)
def test_no_rows_is_refused(on, verb):
    with pytest.raises(dn.DataError, match=r"no rows\. Check the source"):
        getattr(on(labelled().clear()), verb)(*ARGUMENTS[verb])


@pytest.mark.parametrize("verb", ARGUMENTS)
def test_a_file_read_as_one_column_is_told_so(on, verb):
    with pytest.raises(dn.ColumnError, match="Read it again with separator=';'"):
        getattr(on(pl.read_csv(b"x;y\n1;a\n2;b\n")), verb)(*ARGUMENTS[verb])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.select("Y"), "Target 'Y' is not a column. Did you mean 'y'"),
        (
            lambda d: d.ber("y", "color"),
            "Prediction 'color' is not a column. Did you mean 'colour'",
        ),
        (lambda d: d.select("y", focus="B"), "focus='B' is not a class of 'y'. Did you mean 'b'"),
        (lambda d: d.select("y", focus={"b": 65}), "must be a number from 0 to 2"),
        (lambda d: d.rank("y", density="robst"), "Did you mean 'robust'"),
        (lambda d: d.select("y", keep="cion"), "Did you mean 'coin'"),
        (lambda d: d.select("y", columns=pl.col("cion")), "In columns=.*cion"),
        (lambda d: d.select("y", columns=pl.col("coin") + 1), "not the formula"),
        (lambda d: d.select("y", columns="colour", density="r"), "scores numbers only"),
        (lambda d: d.select(pl.col("y")), "must be the name of a column"),
        (lambda d: d.mca(n_components="keiser"), "Did you mean 'kaiser'"),
        (lambda d: d.discretize_quantiles(bins=1), "whole number from 2 to 10,000"),
        (lambda d: d.clean(max_missing=50), "from 0 to 1"),
        (lambda d: d.fit(dn.Clean), "with their parentheses"),
        (lambda d: d.fit(dn.Select()), "needs a target"),
    ],
)
def test_a_slip_is_named_with_its_remedy(on, call, message):
    with pytest.raises(dn.DenselError, match=message):
        call(on(labelled(90)))


@scoring_verbs
def test_classes_that_differ_only_by_case_are_named(on, verb):
    frame = labelled(90).with_columns(pl.col("y").replace("b", " A"))
    with pytest.warns(dn.DenselWarning, match="Classes 'A', 'a' of 'y' differ only by case"):
        getattr(on(frame), verb)("y")


def test_when_nothing_passes_the_target_is_still_returned(on):
    frame = labelled().select("noise", "y")
    best = frame.densel.rank("y")["score"][0]
    with pytest.warns(
        dn.DenselWarning, match=f"best score is {best:.3f}, for 'noise'.*k="
    ) as caught:
        assert_frame_equal(on(frame).select("y"), frame.select("y"))
    assert caught[0].filename.endswith("support.py")


NAMES = ["", "*", "^a$", "^.*$", "a.b", "class", "ratio", "count", "é \"q'", "bundle"]


def renamed(frame, old, new):
    columns = [column.alias(new) if column.name == old else column for column in frame]
    return columns[0].to_frame().hstack(columns[1:])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("old", ["signal", "colour", "y"])
def test_any_name_works_like_any_other(on, old, name):
    frame = labelled(60).with_columns(
        a=pl.col("noise").cast(pl.String), guess=pl.col("y").reverse()
    )
    target, verbs = name if old == "y" else "y", on(renamed(frame, old, name))
    for step in (
        lambda d, _: d.clean(),
        lambda d, y: d.select(y),
        lambda d, y: d.select(y, weights=np.ones(60)),
        lambda d, _: d.discretize_quantiles(),
        lambda d, y: d.mca(n_components=2, keep=[y, "a"]),
    ):
        found, expected = step(verbs, target), renamed(step(frame.densel, "y"), old, name)
        assert (found.columns, found.rows()) == (expected.columns, expected.rows())
    for table in (
        lambda d, _: d.profile(),
        lambda d, y: d.area_ratios(y),
        lambda d, y: d.stability(y, resamples=2),
        lambda d, _: d.burt(),
        lambda d, _: d.correlations(),
        lambda d, y: d.ber(y, "guess"),
    ):
        found, expected = table(verbs, target), table(frame.densel, "y")
        numbers = pl.selectors.numeric()
        assert_frame_equal(found.select(numbers), expected.select(numbers), check_row_order=False)


@pytest.mark.parametrize("name", NAMES)
def test_any_name_can_group_or_weigh(on, name):
    frame = labelled(60).with_columns(guess=pl.col("y").reverse())
    verbs = on(renamed(frame, "coin", name))
    for option in ("by", "weights"):
        expected = frame.densel.ber("y", "guess", **{option: "coin"})
        assert verbs.ber("y", "guess", **{option: name}).rows() == expected.rows()
    expected = frame.densel.stability("y", groups="coin")
    assert_frame_equal(verbs.stability("y", groups=name), expected)


@pytest.mark.parametrize("distance", [1e5, 1e8, 1e12])
def test_a_correlation_over_rows_far_from_the_median(on, distance):
    random = np.random.default_rng(0)
    x, far = random.normal(size=1000), np.arange(1000) < 200
    a, b = x + distance * far, np.where(far, x + random.normal(size=1000), np.nan)
    found = on(pl.DataFrame({"a": a, "b": b, "flat": np.where(far, 0.1, x)})).correlations()
    by_pair = {(one, other): r for one, other, r, _ in found.rows()}
    expected = np.corrcoef(a[far] - distance, b[far])[0, 1]
    assert by_pair["a", "b"] == by_pair["b", "a"] == pytest.approx(expected, abs=1e-9)
    assert by_pair["flat", "b"] is None
