"""Text as people export it: numbers, money, dates, labels and counters."""

import datetime as dt
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from support import separable_on_purpose, unwarned

import polars_densel as dn
from polars_densel._columns.parsers.shapes import Shapes

pytestmark = separable_on_purpose

SPRING = [dt.date(2023, 4, 5), dt.date(2023, 4, 28)]
MORNING = dt.datetime(2023, 4, 28, 9, 5)


def text(values):
    return pl.DataFrame({"x": values, "other": np.arange(len(values)) / 7 + 0.5})


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (
            ["$2,300.10", "($7.25)", "-$4", "$-1", "$ (8)", "3", "-"],
            [2300.1, -7.25, -4, -1, -8, 3, None],
        ),
        (["2.300,10 €", "-7,25 €", "€ 4"], [2300.1, -7.25, 4]),
        (["CHF 1'250.50", "CHF 3"], [1250.5, 3]),
        (["₹12,34,567", "₹900"], [1234567, 900]),
        (["$1,250", "$3,125"], [1250, 3125]),
        (["1.5", "(2.5)", "3.5-"], [1.5, -2.5, -3.5]),
        (["7.5%", "0", "12 %", "\u22123%"], [7.5, 0, 12, -3]),
        (["1 year", "2 years", "10 YEARS"], [1, 2, 10]),
        (["70kg", "81.5 kg"], [70, 81.5]),
        (["3 visits", "1 visit"], [3, 1]),
        (["2,750", "41,000", "80"], [2750, 41000, 80]),
        ([f"{n},123" for n in range(1, 40)] + ["5"], [1000 * n + 123 for n in range(1, 40)] + [5]),
        ([str(2**63 - 1), "-5", "NA"], [2**63 - 1, -5, None]),
        ([str(2**63), "-5", "NA"], [2**63, -5, None]),
        (["2023-04-05", "2023/4/28"], SPRING),
        (["4/5/2023", " 4/28/2023 "], SPRING),
        (["05-04-2023", "28-04-2023"], SPRING),
        (["5/4/23", "28/4/23"], SPRING),
        (["April 5, 2023", "apr 28 2023"], SPRING),
        (["05APR2023", "28-Apr-23"], SPRING),
        (["Wed, 5 April 2023", "2023-04-28"], SPRING),
        (
            ["Apr-2023", "March 2022", "2021-05"],
            [dt.date(2023, 4, 1), dt.date(2022, 3, 1), dt.date(2021, 5, 1)],
        ),
        (
            ["4/28/2023 9:05 AM", "4/28/2023 9:05:01 pm"],
            [MORNING, MORNING.replace(hour=21, second=1)],
        ),
        (
            ["2023-04-28 09:05:00.25", "2023-04-28"],
            [MORNING.replace(microsecond=250000), dt.datetime(2023, 4, 28)],
        ),
        (
            ["2023-04-28T11:05+0200", "Fri, 28 Apr 2023 09:06:00 GMT"],
            [MORNING.replace(minute=m, tzinfo=dt.UTC) for m in (5, 6)],
        ),
        (["9999-12-31 23:59:59.9999999", "2023-04-28 09:05"], [dt.datetime.max, MORNING]),
        (["9:05", "17:30:10", "n/a"], [dt.time(9, 5), dt.time(17, 30, 10), None]),
        ([" Lyon", "Lyon\u00a0", "Se\u0300te", "LYON"], ["Lyon", "Lyon", "S\u00e8te", "LYON"]),
        (["Le\u00a0Mans", "Le Mans", "Pau"], ["Le Mans", "Le Mans", "Pau"]),
    ],
)
def test_text_is_read_as_it_was_meant(on, values, expected):
    assert on(text(values)).clean()["x"].to_list() == expected


@pytest.mark.parametrize(
    "values",
    [
        ["+33612345678", "+447700900123"],
        ["(555) 010-4477", "(555) 010-9921"],
        ["555-0100", "555-0199"],
        ["612 345 678", "699 100 200"],
        ["10.100.200.101", "172.116.254.100"],
        ["12 Broadway", "14 Broadway"],
        ["12B", "14B"],
        ["1st", "21st"],
        ["A12", "A14"],
        ["1.2.10", "1.3.11"],
        ["20-45-77", "40-11-62"],
        ["18-24", "25-34"],
        ["2012-13", "2013-14"],
        ["25:30", "48:10"],
    ],
)
def test_identifiers_stay_text_without_a_warning(on, values):
    assert on(text(values)).clean()["x"].to_list() == values


@pytest.mark.parametrize(
    ("values", "option", "if_true", "if_false"),
    [
        (["05/04/2023", "06/04/2023"], "day_first", SPRING[0], dt.date(2023, 5, 4)),
        (["05-04-23", "06-04-23"], "day_first", SPRING[0], dt.date(2023, 5, 4)),
        (["1,250", "3,125"], "decimal_comma", 1.25, 1250),
        (["1.250 €", "3.125 €"], "decimal_comma", 1250, 1.25),
        (["1.251", "980"], "decimal_comma", 1251, 1.251),
        (["1.250", "980"], "decimal_comma", 1250, 1.25),
    ],
)
def test_an_option_settles_what_is_ambiguous(on, values, option, if_true, if_false):
    with pytest.warns(dn.DenselWarning, match=f"'x' stays text.*ambiguous.*{option}=True"):
        assert on(text(values)).clean()["x"].to_list() == values
    assert on(text(values)).clean(**{option: True})["x"][0] == if_true
    assert on(text(values)).clean(**{option: False})["x"][0] == if_false


def test_an_option_never_overrules_the_values(on):
    frame = pl.DataFrame({"day": ["4/5/2023", "4/28/2023"], "size": ["1.250", "2.5"]})
    assert on(frame).clean(day_first=True, decimal_comma=True).row(0) == (SPRING[0], 1.25)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["2023-04-28T09:05Z", "2023-04-28T09:06"], "mixes kinds of time"),
        (["24/03/25", "24/04/01", "23/12/30"], "is ambiguous"),
        (["Mar-24", "Apr-24"], "may be a day or a year"),
        (["4/28/55", "4/28/99"], "century of '4/28/55'"),
        ([f"2023-02-{day}" for day in range(10, 30)], "'2023-02-29' is not a date"),
        ([*(f"2023-02-{day}" for day in range(10, 29)), "soon"], "'soon' is not a date"),
    ],
)
def test_doubtful_dates_stay_text_and_say_why(on, values, cause):
    with pytest.warns(dn.DenselWarning, match=cause):
        recipe = on(text(values)).fit(dn.Clean())
    assert re.search(f"stays text, because .*{cause}", recipe.explain()["reason"][0])


def test_one_late_value_settles_a_long_column(on):
    values = [f"{day % 12 + 1}/{day % 11 + 1}/{1000 + day}" for day in range(6000)]
    cleaned = on(text([*values, "13/1/2000"])).clean()["x"]
    assert cleaned[11] == dt.date(1011, 1, 12)


def test_explain_says_what_was_done():
    frame = pl.DataFrame(
        {"a": ["$5", "$6"], "b": ["4/28/2023", "5/1/2023"], "c": [" u", "v"], "d": ["007", "011"]}
    )
    assert frame.densel.fit(dn.Clean()).explain()["reason"].to_list() == [
        "text read as Float64, with a decimal point, in $",
        "text read as Date, month first",
        "stays text, because it holds labels, and no numbers or dates; "
        "outer spaces and Unicode form tidied",
        "stays text, because '007' has a leading zero, as codes do",
    ]


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=2, max_size=30, unique=True),
    st.sampled_from([("${}", "(${})"), ("{} €", "-{} €"), ("{}%", "-{}%"), ("{}", "{}-")]),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_any_amount_comes_back(cents, forms, marks):
    written = [
        forms[one < 0].format(f"{abs(one) / 100:,.2f}".translate(str.maketrans(",.", marks)))
        for one in cents
    ]
    recipe = text(written).densel.fit(dn.Clean())
    assert text(written).densel.apply(recipe)["x"].to_list() == [one / 100 for one in cents]
    assert text(written).tail(1).densel.apply(recipe)["x"][0] == cents[-1] / 100


@given(st.lists(st.none() | st.text("019.,é ", max_size=5), max_size=60))
def test_shapes_against_a_naive_twin(values):
    def shape(value):
        digits = re.sub("[^0-9]", "", value or "")
        return re.sub("[0-9]", "9", value or ""), digits[:1] == "0", digits[-1:] == "0"

    found = Shapes.all_of(pl.Series(["skipped", *values], dtype=pl.String)[1:])
    shapes = list(dict.fromkeys(map(shape, values)))
    assert list(map(shape, found.examples)) == shapes
    assert found.numbers.tolist() == [shapes.index(shape(value)) for value in values]


def test_very_many_labels_are_tidied_too(on):
    values = [f" {chr(0x4E00 + at)}e\u0301" for at in range(5000)]
    assert on(text([*values, " "])).clean()["x"].to_list() == [
        *(f"{v[1]}\u00e9" for v in values),
        None,
    ]


@pytest.mark.parametrize(
    "dtype", [pl.String, pl.Categorical, pl.Enum(["no ", "si\u0301", "no", " s\u00ed"])]
)
def test_a_targets_labels_are_matched_and_left_as_they_are(on, dtype):
    labels = pl.Series(["no ", "si\u0301", "no", " s\u00ed"] * 30, dtype=dtype)
    frame = pl.DataFrame({"x": np.arange(120) % 2 + np.arange(120) / 500, "y": labels})
    assert on(frame).area_ratios("y")["ratio"].to_list() == pytest.approx([2, 2])
    assert_frame_equal(on(frame).clean("y"), frame)
    model = on(frame).train("y", estimator="tree")
    assert model.expected_ber == on(on(frame).predict(model)).ber("y", "predicted")["ber"][0] == 0


def test_a_counter_is_known_through_its_gaps(on):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"x": random.normal(size=2000), "y": np.arange(2000) >= 1000}
    ).with_row_index()
    parts = [*frame.densel.split("y"), frame.filter(pl.col("x") > 1), frame.tail(500)]
    for part in [*parts, parts[0].cast({"index": pl.String})]:
        assert "index" not in on(part).clean().columns


def test_sorted_measurements_and_years_are_no_counters(on):
    random = np.random.default_rng(0)
    columns = {
        "year": np.arange(1960, 2020),
        "one_of_each_age": np.arange(18, 78),
        "income": np.sort(random.choice(90_000, 60, replace=False)),
        "age": np.sort(random.integers(80, size=60)),
    }
    assert on(pl.DataFrame(columns)).clean().columns == list(columns)


def sparse_table(rows=4000):
    random = np.random.default_rng(0)
    y, there = random.random(rows) < 0.2, random.random((4, rows))
    columns = {
        "by_presence": np.where(there[0] < 0.1 + 0.3 * y, "x", ""),
        "by_value": [
            f"${20 * own + d:.2f}" if t < 0.2 else "NA"
            for own, d, t in zip(y, there[3], there[1], strict=True)
        ],
        "junk": np.where(there[2] < 0.2, there[3], np.nan),
        "nearly_empty": np.where(there[2] < 0.01, y, np.nan),
    }
    return pl.DataFrame(columns).with_columns(y=y)


def test_a_sparse_column_stays_if_it_separates_the_classes(on):
    frame = sparse_table()
    assert on(frame).clean().columns == ["y"]
    assert on(frame).clean("y").schema == {
        "by_presence": pl.String,
        "by_value": pl.Float64,
        "y": pl.Boolean,
    }
    assert "but kept" in on(frame).fit(dn.Clean(), target="y").explain()["reason"][1]
    assert on(frame.with_columns(y=True)).clean("y").columns == ["y"]


def test_har_still_cleans_to_52_with_its_target(har_raw):
    assert har_raw[:, 7:].densel.clean("classe").width == 53


def test_the_form_of_an_export_does_not_change_the_ranking():
    random = np.random.default_rng(0)
    y = np.arange(200) % 2
    days = pl.Series(19_000 + random.integers(300, size=200) + 100 * y).cast(pl.Date)
    amounts, plans = (
        random.lognormal(7 + y).round(2),
        np.where(random.random(200) < 0.3 + 0.3 * y, "é", "b"),
    )
    plain = pl.DataFrame({"day": days, "amount": amounts, "plan": plans, "y": y})
    for form, money in (("%m/%d/%Y", "${:,.2f}"), ("%d.%m.%Y", "{:.2f} EUR"), ("%d-%b-%y", " {} ")):
        saved = plain.with_columns(
            pl.col("day").dt.to_string(form),
            amount=pl.Series([money.format(amount) for amount in amounts]),
            plan=pl.when(pl.row_index() % 3 == 0)
            .then(pl.col("plan").str.normalize("NFD") + " ")
            .otherwise("plan"),
        )
        with unwarned():
            found = pl.read_csv(saved.write_csv().encode()).densel.clean().densel.rank("y")
        assert_frame_equal(found, plain.densel.rank("y"))


def test_repeated_long_numbers_that_fit_stay_int64():
    frame = pl.DataFrame({"n": ["1234567890123456789", "1234567890123456780"] * 50})
    assert frame.densel.clean().schema["n"] == pl.Int64


@pytest.mark.parametrize("form", ["4 {} 2024", "04-{}-24", "{} 4, 2024", "04{}2024"])
@pytest.mark.parametrize("september", ["Sept", "SEPT", "Sep", "September"])
def test_september_in_four_letters(on, form, september):
    frame = pl.DataFrame({"day": [form.format(month) for month in ("Aug", september, "Oct")]})
    assert on(frame).clean()["day"].to_list() == [dt.date(2024, month, 4) for month in (8, 9, 10)]
