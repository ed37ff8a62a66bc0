"""Taking one written number apart: its sign, its digits and its unit."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

GROUP_SPACES = " \u00a0\u202f'\u2019"
MARKS = {"point": (".", ","), "comma": (",", ".")}
"""For each notation, its decimal mark and its thousands separator."""

_CURRENCY_NAMES = {
    *("USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "NZD", "CNY", "HKD", "SGD", "INR", "KRW"),
    *("SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "BRL", "MXN", "ZAR", "TRY", "AED", "kr", "kr."),
    *("z\u0142", "K\u010d", "Rs", "Rs."),
}
_USUAL_UNITS = {
    *("%", "\u2030", "\u00b0", "\u00b0c", "\u00b0f", "m\u00b2", "m\u00b3", "sq ft", "sqft"),
    *("mg", "kg", "lb", "lbs", "oz", "mm", "cm", "km", "ft", "mi", "ml", "cc", "mph", "km/h"),
    *("ms", "sec", "min", "hr", "hrs", "yr", "yrs", "hour", "day", "week", "month", "year"),
    *("kb", "mb", "gb", "tb", "hz", "khz", "mhz", "ghz", "kw", "kwh", "hp", "db", "px", "mmhg"),
}
"""These are units in any case, and even without a space, where other letters make a code."""
_ONE_LETTER_UNITS = set("gmlshkx")
_LONGEST_SYMBOL = 3
"""Up to here a unit is a symbol, whose case and final s matter."""
_PARTS = re.compile(
    rf"(?P<before>[^0-9]*?)"
    rf"(?P<digits>[+-]?(?:[.,]?[0-9]+(?:[.,{GROUP_SPACES}][0-9]+)*\.?(?:e[+-]?[0-9]+)?|inf(?:inity)?))"
    r"(?P<after>[^0-9]*)",
    re.IGNORECASE,
)


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    by_three = rf"[1-9][0-9]{{0,2}}(?:[{group}{GROUP_SPACES}][0-9]{{3}})+"
    in_lakhs = rf"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}" if group == "," else "$^"
    return re.compile(
        rf"[+-]?(?:(?P<whole>[0-9]*|{by_three}|{in_lakhs})(?:[{decimal}](?P<decimals>[0-9]*))?"
        r"(?P<exponent>e[+-]?[0-9]+)?|(?P<infinite>inf(?:inity)?))",
        re.IGNORECASE,
    )


NOTATIONS = {notation: _pattern(*marks) for notation, marks in MARKS.items()}


class Amount(NamedTuple):
    digits: str
    """With their separators, and any sign that touches them."""
    start: int
    negation: str
    """A further way of saying minus: a sign set apart, or brackets."""
    unit: str


@lru_cache(maxsize=2**14)
def amount_of(text: str) -> Amount | None:
    if (parts := _PARTS.fullmatch(text)) is None:
        return None
    before, after = (parts[side].replace("\u2212", "-") for side in ("before", "after"))
    signs = "".join(sign for sign in before + after if sign in "()-+")
    if signs not in ("", "-", "+", "()") or (signs and parts["digits"][0] in "+-") or "+" in after:
        return None
    if signs == "()" and not ("(" in before and ")" in after):
        return None
    before, after = (re.sub(r"[()+-]", "", side) for side in (before, after))
    if before.strip():
        unit = before.strip() if is_currency(before.strip()) and not after.strip() else None
    else:
        unit = _unit(after.strip(), spaced=after[:1].isspace())
    if unit is None:
        return None
    return Amount(parts["digits"], parts.start("digits"), signs.strip("+"), unit)


def is_currency(unit: str) -> bool:
    is_symbol = bool(unit) and unicodedata.category(unit[-1]) == "Sc"
    return unit in _CURRENCY_NAMES or (is_symbol and bool(re.fullmatch("[A-Z]{0,2}.", unit)))


def _unit(written: str, *, spaced: bool) -> str | None:
    """`12 Broadway`, `14B` and `21st` have none."""
    if not written or is_currency(written):
        return written
    unit = written if len(written) <= _LONGEST_SYMBOL else written.lower().removesuffix("s")
    if unit.lower() in _USUAL_UNITS or unit in _ONE_LETTER_UNITS:
        return unit.removesuffix("s") if unit in ("lbs", "hrs", "yrs") else unit
    is_word = written[0].islower() and written.replace("/", "").isalpha()
    return unit if spaced and is_word and written not in ("am", "pm") else None
