"""Numbers stored as text: which spellings a column holds, and reading them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from polars_densel.exceptions import DataError

Notation: TypeAlias = Literal["point", "comma"]

_MARKERS = [
    *("", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "?", "-", "--", "."),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"),
    *("#calc!", "#error!"),
]
_MAX_DIGITS = 38
_FLOAT_DIGITS = 15
_GROUP_SPACES = " \u00a0\u202f'\u2019"


def _pattern(decimal: str, group: str) -> str:
    """A number with no leading zeros: those mark a code, such as 007."""
    whole = rf"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{group}{_GROUP_SPACES}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?"
    return rf"^[+-]?(?:{digits}|inf|infinity)$"


_MARKS: dict[Notation, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
_PATTERNS = {notation: _pattern(*marks) for notation, marks in _MARKS.items()}
_DRESSED = r"^(?:[+-]?[(\p{Sc}][\p{Sc} +-]*[0-9][0-9., ]*\)?|[+-]?[0-9][0-9., ]*[%\p{Sc}-])$"
_PLAIN = r"^[+-]?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?$"


def _tidy(text: pl.Expr) -> pl.Expr:
    """Lower case without padding, and null in place of a marker."""
    tidy = text.str.strip_chars().str.to_lowercase().str.replace("\u2212", "-", literal=True)
    return pl.when(~tidy.is_in(_MARKERS)).then(tidy)


def _canonical(tidy: pl.Expr, notation: Notation) -> pl.Expr:
    decimal, group = _MARKS[notation]
    return tidy.str.replace_many([decimal, group, *_GROUP_SPACES], [".", *[""] * 6])


@dataclass(frozen=True)
class Spellings:
    """What the values of a text column look like. Examples are kept for messages."""

    blanks: int = 0
    markers: int = 0
    numbers: int = 0
    others: int = 0
    dressed: int = 0
    """Those of the others that are a number with a symbol, such as 5% or (1.20)."""
    examples: dict[str, str] = field(default_factory=dict)
    """One value of each sort that was met; `_questions` defines the sorts."""
    whole_digits: int = 0
    decimals: int = 0

    def merge(self, later: Spellings) -> Spellings:
        return Spellings(
            self.blanks + later.blanks,
            self.markers + later.markers,
            self.numbers + later.numbers,
            self.others + later.others,
            self.dressed + later.dressed,
            later.examples
            | {
                sort: min(value, later.examples.get(sort, value))
                for sort, value in self.examples.items()
            },
            max(self.whole_digits, later.whole_digits),
            max(self.decimals, later.decimals),
        )

    @property
    def notation(self) -> Notation:
        return "comma" if "comma" in self.examples else "point"

    @property
    def doubt(self) -> str | None:
        """Why a column that is all or nearly all numbers cannot be read as numbers."""
        seen = self.examples
        if self.others and self.others == self.dressed:
            return f"{seen['other']!r} is a number with a symbol, whose meaning is not guessed"
        if self.others:
            stray = self.numbers >= 9 * self.others and not seen["other"].strip().isdigit()
            return f"{seen['other']!r} is not a number, though most values are" if stray else None
        if "comma" in seen and "point" in seen:
            return f"it mixes decimal commas ({seen['comma']!r}) and points ({seen['point']!r})"
        if "either" in seen and "comma" not in seen and "point" not in seen:
            return (
                f"{seen['either']!r} is ambiguous: "
                "the comma may be a decimal comma or a thousands separator"
            )
        return None

    @property
    def dtype(self) -> pl.DataType | None:
        """The numeric type that keeps every digit, or None if the column must stay text."""
        if self.others or self.doubt or self.whole_digits > _MAX_DIGITS:
            return None
        if "exponent" in self.examples or not self.numbers:
            return pl.Float64()
        if f"with {self.notation}" not in self.examples:
            return pl.Int128() if "wide" in self.examples else pl.Int64()
        if self.whole_digits <= _FLOAT_DIGITS:
            return pl.Float64()
        # A value such as 1,234 was measured as a whole number.
        decimals = max(self.decimals, 3 * (self.notation == "comma" and "either" in self.examples))
        fits = self.whole_digits + decimals <= _MAX_DIGITS
        return pl.Decimal(_MAX_DIGITS, decimals) if fits else None


def _classified(counted: pl.DataFrame) -> pl.LazyFrame:
    """Add what each spelling is. Plain decimals are the bulk, and skip the costly tests."""
    text, tidy = pl.col("text"), pl.col("tidy")
    plain = counted["text"].str.contains(_PLAIN)
    usual = counted.lazy().filter(plain)
    usual = usual.with_columns(
        tidy=text,
        point=True,
        comma=text.str.contains(r"^[^.]*$|^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"),
        canonical=text,
    )
    canonical = pl.when("point").then(_canonical(tidy, "point"))
    unusual = (
        counted.lazy()
        .filter(~plain)
        .with_columns(tidy=_tidy(text))
        .with_columns(**{name: tidy.str.contains(form) for name, form in _PATTERNS.items()})
        .with_columns(canonical=canonical.when("comma").then(_canonical(tidy, "comma")))
    )
    return pl.concat([usual, unusual])


def _questions() -> tuple[dict[str, pl.Expr], dict[str, pl.Expr]]:
    """Of classified spellings: the test for each sort, and the measures to add up."""
    text, rows, point, comma, canonical = map(
        pl.col, ("text", "rows", "point", "comma", "canonical")
    )
    number, has_comma = point | comma, text.str.contains(",", literal=True)
    sorts = {
        "other": ~number,
        "point": point & ~comma,
        "comma": comma & ~point,
        "either": point & comma & has_comma,
        "with point": number & text.str.contains(".", literal=True),
        "with comma": number & has_comma,
        "exponent": canonical.str.contains("[ei]"),
        "wide": number & canonical.cast(pl.Int64, strict=False).is_null(),
    }
    length = canonical.str.len_bytes().cast(pl.Int64)
    before_point = canonical.str.find(".", literal=True).cast(pl.Int64).fill_null(length)
    signed = canonical.str.starts_with("-") | canonical.str.starts_with("+")
    measures: dict[str, pl.Expr] = {
        "blanks": pl.when(text.str.strip_chars() == "").then(rows),
        "markers": pl.when(pl.col("tidy").is_null()).then(rows),
        "numbers": pl.when(number).then(rows),
        "others": pl.when(~number).then(rows),
        "dressed": pl.when(pl.when(~number).then(pl.col("tidy")).str.contains(_DRESSED)).then(rows),
        "whole_digits": pl.when(~sorts["exponent"]).then(before_point - signed),
        "decimals": pl.when(~sorts["exponent"]).then(length - before_point - 1),
    }
    return sorts, measures


def spellings_of(tallies: Sequence[pl.DataFrame]) -> list[Spellings]:
    """From each column's `text` values and their `rows`, in one query for all the columns."""
    if not tallies:
        return []
    (sorts, measures), text = _questions(), pl.col("text")
    owners = np.repeat(np.arange(len(tallies)), [tally.height for tally in tallies])
    found = (
        _classified(pl.concat(tallies).with_columns(owner=pl.Series(owners)))
        .select(
            "owner",
            **measures,
            **{f"_{sort}": pl.when(test).then(text) for sort, test in sorts.items()},
        )
        .group_by("owner")
        .agg(
            pl.col("blanks", "markers", "numbers", "others", "dressed").sum(),
            pl.col("whole_digits", "decimals").max().fill_null(0),
            pl.col("^_.*$").min(),
        )
        .collect()
    )
    spellings = [Spellings()] * len(tallies)
    for row in found.iter_rows(named=True):
        examples = {sort: row[f"_{sort}"] for sort in sorts if row[f"_{sort}"] is not None}
        spellings[row["owner"]] = Spellings(
            examples=examples, **{key: row[key] for key in measures}
        )
    return spellings


def _number(tidy: pl.Expr, dtype: pl.DataType, notation: Notation | None) -> pl.Expr:
    """Null where the text is not a number of this type."""
    canonical = _canonical(tidy, notation or "point")
    if dtype.is_integer():
        canonical = canonical.str.replace(r"\.0*$", "")
    form = _PATTERNS[notation] if notation else _pattern(".", "")
    return pl.when(tidy.str.contains(form)).then(canonical).cast(dtype, strict=False)


def read_numbers(
    values: pl.Series, name: str, dtype: pl.DataType, notation: Notation | None
) -> pl.Series:
    """Text as numbers of this type, with markers as null. Any other text is an error.

    With no known notation, the decimal mark is a point and a comma is not guessed at.
    """
    text = values.cast(pl.String)
    if notation != "comma":
        quick = text.cast(dtype, strict=False)
        if quick.null_count() == text.null_count():
            return quick.fill_nan(None) if dtype.is_float() else quick
    table = (
        pl.LazyFrame({"text": text})
        .with_columns(tidy=_tidy(pl.col("text")))
        .with_columns(number=_number(pl.col("tidy"), dtype, notation))
        .collect(engine="in-memory")
    )
    if table["number"].null_count() > table["tidy"].null_count():
        wrong = table.filter(pl.col("number").is_null() & pl.col("tidy").is_not_null())["text"][0]
        raise DataError(
            f"Column {name!r} held numbers ({dtype}, decimal {notation or 'point'}) when the step "
            f"was fitted, but now holds {wrong!r}. Correct that value, or convert the column first."
        )
    return table["number"].alias("")
