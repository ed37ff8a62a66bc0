"""One small table, in the forms in which people and spreadsheets save it."""

import re

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_densel as dn

ROWS = [f"{i + 1},{i % 2 * 20 + i / 8},{i * 7 % 5},{'ab'[i % 2]}\n" for i in range(30)]
PLAIN = "id,height,noise,kind\n" + "".join(ROWS)


def chosen(on, text, **reading):
    return on(on(pl.read_csv(text.encode(), **reading)).clean()).select("kind")


def expected():
    return pl.read_csv(PLAIN.encode()).select("height", "kind")


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("\ufeff" + PLAIN.replace("\n", "\r\n"), {}),
        (re.sub(r"([\d.]+),", r" \1 ,", PLAIN), {}),
        (re.sub(r"[^,\n]+", r'"\g<0>"', PLAIN), {}),
        (PLAIN.replace("\n", ",\n"), {}),
        (PLAIN.replace(",", ";").replace(".", ","), {"separator": ";"}),
        (PLAIN, {"infer_schema": False}),
    ],
    ids=["Windows", "padded", "quoted", "trailing comma", "decimal comma", "all text"],
)
def test_the_form_makes_no_difference(on, text, reading):
    assert_frame_equal(chosen(on, text, **reading), expected())


def test_empty_rows_are_mentioned_and_change_nothing(on):
    with pytest.warns(dn.DenselWarning, match="'kind' is missing in 2 rows"):
        assert_frame_equal(chosen(on, PLAIN + ",,,\n\n").drop_nulls(), expected())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace(",", "\t"), r"separator='\\t'"),
        (PLAIN.replace(",", ", "), "Did you mean ' kind'"),
        (PLAIN.upper(), "Did you mean 'KIND'"),
        ("Survey of May,,,\n" + PLAIN, "skip_rows="),
    ],
    ids=["tabs", "spaces", "capitals", "title"],
)
@pytest.mark.filterwarnings("ignore:Column .* stays text")
def test_a_misread_header_is_explained(on, text, message):
    with pytest.raises(dn.ColumnError, match=message):
        chosen(on, text)


def test_values_that_differ_only_by_case_are_named(on):
    frame = pl.DataFrame({"colour": ["red", "blue"] * 20 + ["RED", "blue"], "y": [0, 1] * 21})
    with pytest.warns(dn.DenselWarning, match="'RED', 'red' of column 'colour' differ only"):
        on(frame).select("y")
