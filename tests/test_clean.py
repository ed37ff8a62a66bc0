"""Cleaning and profiling."""

import io
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

import polars_densel as dn


def text(values):
    return pl.DataFrame({"x": values, "row": [f"r{i}" for i in range(len(values))]})


def test_every_drop_has_a_reason(on):
    frame = pl.DataFrame(
        {
            "from0": [0, 1, 2, 3],
            "from1": ["1", "2", "3", "4"],
            "same": [7.0] * 4,
            "same_number": ["1", "1.0", " 1", "+1"],
            "gappy": [1.0, None, np.nan, None],
            "marked": ["NA", "", "#DIV/0!", "3"],
            "half": [1, 2, None, None],
            "tick": ["x", None, "x", "x"],
            "from2": [2, 3, 4, 5],
            "unordered": [1, 0, 2, 3],
        }
    )
    assert on(frame).clean().columns == ["half", "tick", "from2", "unordered"]
    dropped = on(frame).fit(dn.Clean()).explain().filter(~pl.col("kept"))
    assert dict(dropped.select("column", "reason").rows()) == {
        **dict.fromkeys(["from0", "from1"], "a row counter"),
        **dict.fromkeys(["same", "same_number"], "constant"),
        **dict.fromkeys(["gappy", "marked"], "75.0% missing, above max_missing=0.5"),
    }
    assert "gappy" in on(frame).clean(max_missing=0.75).columns
    assert_frame_equal(on(frame).clean(keep=pl.all()), frame)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([" 5 ", "+4", "-3", "NA"], [5, 4, -3, None]),
        (["1e3", "2.5E-1", ".5", "?", "7."], [1000.0, 0.25, 0.5, None, 7.0]),
        (["1.5", "n/a", "NaN", "null", "2", "3", "4"], [1.5, None, None, None, 2, 3, 4]),
        (["inf", "-Inf", "3"], [np.inf, -np.inf, 3]),
        (["1,5", "2,25", "-3"], [1.5, 2.25, -3]),
        (["1.234,5", "1.000", "12,5"], [1234.5, 1000, 12.5]),
        (["1,234.5", "1,000", "12"], [1234.5, 1000, 12]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["1\u00a0234,5", "\u22122,5"], [1234.5, -2.5]),
        (["9007199254740993", "9007199254740992"], [2**53 + 1, 2**53]),
        ([str(2**70 + 1), "5"], [2**70 + 1, 5]),
        (["12345678901234567.5", "1.25"], [Decimal("12345678901234567.5"), Decimal("1.25")]),
    ],
)
def test_numbers_stored_as_text_become_numbers(on, values, expected):
    cleaned = on(text(values)).clean()["x"]
    assert cleaned.to_list() == expected
    assert type(cleaned[0]) is type(expected[0])


@pytest.mark.parametrize("values", [["NA", "DE", "FR"], ["007", "012", "130"], ["1", "2", "3-4"]])
def test_codes_and_words_stay_text(on, values):
    assert on(text(values)).clean()["x"].to_list() == values


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["1,234", "5,678", "12"], "'1,234' is ambiguous"),
        (["1,5", "2.5", "3"], "it mixes decimal commas"),
        (["5%", "0.075", "NA"], "it mixes units"),
        (["$1,200.50", "-$3", "4 €"], "it mixes units"),
        ([*"123456789", "1O"], "'1O' is not a number"),
    ],
)
def test_doubtful_numbers_stay_text_with_a_warning(on, values, cause):
    with pytest.warns(dn.DenselWarning, match=f"'x' stays text, because {cause}"):
        assert on(text(values)).clean()["x"].to_list() == values
    assert on(text(values)).profile()["note"].str.contains(cause)[0]


def test_nan_and_blank_text_become_null(on):
    frame = pl.DataFrame({"number": [1.5, np.nan, 3], "word": ["u", "v", " "]})
    assert on(frame).clean().rows() == [(1.5, "u"), (None, "v"), (3, None)]


def test_empty_rows_do_not_sway_the_decisions(on):
    frame = pl.read_csv(io.StringIO("n,same,x\n1,7,5\n2,7,3\n" + ",,\n" * 5))
    assert on(frame).clean().to_dict(as_series=False) == {"x": [5, 3] + [None] * 5}


def test_dropping_every_column_is_mentioned(on):
    with pytest.warns(dn.DenselWarning, match="drops every column; 'a', for one, is constant"):
        assert on(pl.DataFrame({"a": [5], "b": ["u"]})).clean().shape == (1, 0)


def test_har_cleans_to_52_numeric_columns_however_it_was_read(on, har_raw, data_dir):
    typed = on(har_raw[:, 7:]).clean()
    assert typed.shape == (19_622, 53)
    assert typed.select(pl.selectors.numeric()).columns == typed.columns[:-1]
    as_text = pl.read_csv(data_dir / "har" / "pml-training.csv.gz", infer_schema=False)
    assert_frame_equal(on(as_text[:, 7:]).clean(), typed)


def test_profile_names_each_kind(on):
    frame = pl.DataFrame(
        {
            "continuous": ["4", "1.5", "NA", "9"],
            "binary": [0, 1, 1, 0],
            "categorical": ["u", "v", "w", " "],
            "constant": [True] * 4,
            "counter": [1, 2, 3, 4],
            "empty": [None] * 4,
            "temporal": pl.Series([1, 5, 9, 9]).cast(pl.Date),
            "unsupported": [[1], [2], None, []],
        }
    )
    profile = on(frame).profile()
    assert_series_equal(profile["kind"], profile["column"], check_names=False)
    assert profile["missing"].to_list() == [1, 0, 1, 0, 0, 4, 0, 1]
    assert profile["median"].to_list() == [4, 0.5, None, 1, 2.5, None, 7, None]


@pytest.mark.parametrize("rows", [101, 70_000])
def test_profile_has_exact_five_number_summaries(on, rows):
    values = np.random.default_rng(0).lognormal(size=rows)
    profile = on(pl.DataFrame({"x": np.append(values, [np.nan, np.inf])})).profile()
    expected = np.quantile(values, [0, 0.25, 0.5, 0.75, 1]).tolist()
    assert list(profile.select("min", "q25", "median", "q75", "max").row(0)) == expected


def test_profile_finds_sylvas_kinds(sylva):
    kinds = dict(sylva[0].drop("y").densel.profile()["kind"].value_counts().rows())
    assert kinds == {"constant": 4, "binary": 172, "continuous": 40}
