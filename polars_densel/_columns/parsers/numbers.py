"""Numbers stored as text, with their separators, signs, currency or unit."""

import math
import re
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from polars_densel._columns.parsers.amounts import (
    GROUP_SPACES,
    MARKS,
    NOTATIONS,
    Amount,
    amount_of,
    is_currency,
)
from polars_densel._columns.parsers.protocol import Conventions, Doubt, Observations
from polars_densel._columns.parsers.shapes import Shapes, is_marker
from polars_densel.exceptions import DataError

_MOST_DIGITS, _FLOAT_DIGITS, _INT64_DIGITS = 38, 15, 19
_MANY_TRIPLES = 30
"""Decimals without their trailing zeros would not all have three digits in so many values."""
_POINT_CURRENCIES = ("$", "\u00a3", "\u00a5", "\u20b9")
"""Where these are written alone, a comma before three digits is no decimal mark."""
_IDENTIFIERS = {
    "phone numbers": re.compile(r"\+[0-9][0-9 ]{6,}"),
    "network addresses": re.compile(r"[0-9]{1,3}(\.[0-9]{3}){3}"),
    "codes in groups of three": re.compile(r"[0-9]{3}([ .][0-9]{3}){2,}"),
    "footnote marks": re.compile(r"\([0-9]+\)"),
}
"""A column in which every value looks like one of these is not read as numbers."""
_UNIT = "unit "
_PROBE_ROWS = 256


@dataclass(frozen=True)
class Numbers:
    dtype: pl.DataType
    decimal: str | None = None
    """`"point"` or `"comma"`. If it is not known, it is a point and a comma is not guessed at."""
    unit: str = ""

    @staticmethod
    def survey(shapes: Shapes) -> Observations:
        seen = Observations()
        for example, rows in shapes.present().items():
            for sort in _sorts(example, seen):
                seen.note(sort, example, rows)
        if seen.maxima.get("whole") == _INT64_DIGITS and not seen.rows("misfit"):
            whole = shapes.text.str.replace_all("[^0-9-]", "").replace("", None)
            narrow, wide = (whole.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Int128))
            if narrow.null_count() > wide.null_count():
                seen.measure("past Int64", 1)
        return seen

    @classmethod
    def settle(cls, seen: Observations, conventions: Conventions) -> Self | Doubt | None:
        if seen.rows("misfit"):
            return seen.stray("a number")
        if seen.rows("code"):
            return Doubt(f"{seen.examples['code']!r} has a leading zero, as codes do", None)
        for kind in _IDENTIFIERS:
            if 0 < seen.rows(kind) == seen.rows("fit"):
                return Doubt(f"values such as {seen.examples[kind]!r} look like {kind}", None)
        units = sorted(sort.removeprefix(_UNIT) for sort in seen.counts if sort.startswith(_UNIT))
        if any(map(is_currency, units)):  # a sum of money often goes without its symbol
            units = [unit for unit in units if unit]
        if len(units) > 1:
            first, second = (seen.examples[_UNIT + unit] for unit in units[:2])
            return Doubt(f"it mixes units, as in {first!r} and {second!r}")
        unit = "".join(units)
        if isinstance(decimal := _notation(seen, unit, conventions.decimal_comma), Doubt):
            return decimal
        if (dtype := _type(seen, decimal, unit)) is None:
            return Doubt("it has more digits than any type of number holds", None)
        return cls(dtype, decimal, unit)

    @classmethod
    def restored(cls, dtype: pl.DataType, settings: dict[str, str]) -> Self:
        if set(settings) != {"decimal", "unit"} or settings["decimal"] not in MARKS:
            raise ValueError(settings)
        return cls(dtype, **settings)

    @property
    def settings(self) -> dict[str, str]:
        return {"decimal": self.decimal or "point", "unit": self.unit}

    @property
    def description(self) -> str:
        unit = f", in {self.unit}" if self.unit else ""
        return f"with a decimal {self.decimal or 'point'}{unit}"

    def read(self, values: pl.Series, name: str) -> pl.Series:
        """Where integers were expected, fractions make the result Float64 and are not lost."""
        # Most columns need only a cast, which the first rows show.
        is_plain = self.decimal != "comma" and self._cast(values.head(_PROBE_ROWS)) is not None
        if is_plain and (numbers := self._cast(values)) is not None:
            return numbers
        shapes = Shapes.all_of(values)
        amounts = [self._amount(example, name) for example in shapes.examples]
        text = _bare_digits(shapes, amounts, self.decimal or "point")
        if self.dtype.is_integer() and any(one and "." in self._marked(one) for one in amounts):
            text = text.str.replace(r"\.0*$", "")
        numbers = text.cast(self.dtype, strict=False)
        missing = sum(rows for one, rows in zip(amounts, shapes.counts, strict=True) if not one)
        if numbers.null_count() > missing and not self.dtype.is_float():
            return replace(self, dtype=pl.Float64()).read(values, name)
        if any(one and one.negation for one in amounts):
            negative = shapes.by_row([bool(one and one.negation) for one in amounts]) > 0
            return (numbers * -1).zip_with(negative, numbers)
        return numbers

    def _cast(self, values: pl.Series) -> pl.Series | None:
        text = values.cast(pl.String)
        numbers = (text.str.strip_suffix(self.unit) if self.unit else text).cast(
            self.dtype, strict=False
        )
        if numbers.null_count() > text.null_count():
            return None
        return None if self.dtype.is_float() and math.isnan(numbers.sum()) else numbers

    def _marked(self, amount: Amount) -> str:
        return amount.digits.replace(MARKS[self.decimal or "point"][0], ".")

    def _amount(self, example: str, name: str) -> Amount | None:
        if is_marker(example):
            return None
        amount = amount_of(example)
        fits = (
            amount is not None
            and amount.unit in ("", self.unit)
            and NOTATIONS[self.decimal or "point"].fullmatch(amount.digits)
            and (self.decimal or "," not in amount.digits)
        )
        if not fits:
            raise DataError(
                f"Column {name!r} held numbers ({self.dtype}, {self.description}) when the step "
                f"was fitted, but now holds {example!r}. Correct that value, or convert the column "
                "first."
            )
        return amount


def _bare_digits(shapes: Shapes, amounts: list[Amount | None], notation: str) -> pl.Series:
    """Text that Polars can cast; empty for a marker. Only the steps that some value needs run."""
    text, written = shapes.text, [one.digits if one else "" for one in amounts]
    if written != shapes.examples:
        starts = shapes.by_row([one.start if one else 0 for one in amounts])
        text = text.str.slice(starts, shapes.by_row(list(map(len, written))))
    decimal, group = MARKS[notation]
    for separator in set(group + GROUP_SPACES).intersection("".join(written)):
        text = text.str.replace_all(separator, "", literal=True)
    return text if decimal == "." else text.str.replace(decimal, ".", literal=True)


def _sorts(example: str, seen: Observations) -> list[str]:
    """What can be said of one value. Its sizes go into `seen`."""
    amount = amount_of(example)
    digits = amount.digits if amount else ""
    ways = {name: found for name, form in NOTATIONS.items() if (found := form.fullmatch(digits))}
    if amount is None or not ways:
        return ["misfit"]
    sorts = ["fit", *(kind for kind, form in _IDENTIFIERS.items() if form.fullmatch(example))]
    for notation, found in ways.items():
        whole = re.sub("[^0-9]", "", found["whole"] or "")
        seen.measure(f"whole {notation}", len(whole))
        if found["decimals"] is not None:
            seen.measure(f"decimals {notation}", len(found["decimals"]))
        if found["exponent"] or found["infinite"]:
            seen.measure("exponent", 1)
    seen.measure("whole", len(whole))
    is_zero = digits.lstrip("+-") == "0"
    if whole.startswith("0") and len(whole) > 1:
        sorts.append("code")
    if amount.unit or not is_zero:
        sorts.append(_UNIT + amount.unit)
    if len(ways) == 1:
        return [*sorts, *ways]
    if mark := re.search("[.,]", digits):  # it has three digits after it, and up to three before
        return [*sorts, f"triple {mark[0]}", *(["round triple"] if digits[-1] == "0" else [])]
    return sorts if is_zero else [*sorts, "short whole" if len(whole) <= 3 else "long whole"]


def _notation(seen: Observations, unit: str, decimal_comma: bool | None) -> str | Doubt:
    """One value that can be read in one way only settles it for the column."""
    examples = seen.examples
    if "comma" in examples and "point" in examples:
        first, second = examples["comma"], examples["point"]
        return Doubt(f"it mixes decimal commas ({first!r}) and points ({second!r})")
    if "comma" in examples or "point" in examples:
        return "comma" if "comma" in examples else "point"
    if decimal_comma is not None:
        return "comma" if decimal_comma else "point"
    # Decimals come to a fixed length, so that none is whole; or without their trailing zeros.
    triples = seen.rows("triple ,") + seen.rows("triple .")
    not_trimmed = "round triple" in examples or triples >= _MANY_TRIPLES
    thousands = not_trimmed and "short whole" in examples and "long whole" not in examples
    if "triple ," in examples and not (thousands and "triple ." not in examples):
        example, mark = examples["triple ,"], "comma"
    elif "triple ." in examples and ("short whole" in examples or is_currency(unit)):
        example, mark = examples["triple ."], "point"
    else:
        return "point"
    if unit in _POINT_CURRENCIES and not (thousands and mark == "point"):
        return "point"
    return Doubt(
        f"{example!r} is ambiguous: the {mark} may be a decimal {mark} or a thousands separator",
        "Pass decimal_comma=True or decimal_comma=False.",
    )


def _type(seen: Observations, notation: str, unit: str) -> pl.DataType | None:
    """The type that keeps every digit. An amount in a unit may have a fraction next month."""
    whole = seen.maxima.get(f"whole {notation}", 0)
    decimals = seen.maxima.get(f"decimals {notation}")
    if "exponent" in seen.maxima or not seen.rows("fit"):
        return pl.Float64()
    if whole + (decimals or 0) > _MOST_DIGITS and whole > _FLOAT_DIGITS:
        return None
    if whole <= _FLOAT_DIGITS and (unit or decimals is not None):
        return pl.Float64()
    if decimals is not None:
        return pl.Decimal(_MOST_DIGITS, decimals)
    return pl.Int128() if whole > _INT64_DIGITS or "past Int64" in seen.maxima else pl.Int64()
