"""The format in which Polars can parse one written date or time."""

import re
from functools import lru_cache
from typing import NamedTuple

FIRST, SECOND = "{first}", "{second}"
"""In a format: the day and the month, in an order that the value does not show."""

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"


def _names(names: str) -> str:
    return "(?:" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in names.split()) + ")"


_SEPT = "sep(t)(?!e)"
"""British software writes September so, which Polars reads only as `Sep` and a letter."""
_MONTH, _SMALL, _YEAR = f"(?:{_names(_MONTHS)}|sept)", "[0-9]{1,2}", "[1-9][0-9]{3}"
_DATES = {
    rf"{_YEAR}([-/.]){_SMALL}\1{_SMALL}": r"%Y\1%m\1%d",
    rf"{_SMALL}([-/.]){_SMALL}\1{_YEAR}": rf"{FIRST}\1{SECOND}\1%Y",
    rf"{_SMALL}/{_SMALL}/[0-9]{{2}}": f"{FIRST}/{SECOND}/%y",
    r"[0-9]{2}([-.])[0-9]{2}\1[0-9]{2}": rf"{FIRST}\1{SECOND}\1%y",
    rf"{_SMALL}(\.? |[-/]?){_MONTH}(,? |[-/]?){_YEAR}": r"%d\1%B\2%Y",
    rf"{_SMALL}([-/ ]){_MONTH}\1[0-9]{{2}}": r"%d\1%B\1%y",
    rf"{_MONTH}(\.? |[-/]){_SMALL}(,? |[-/]){_YEAR}": r"%B\1%d\2%Y",
    rf"{_YEAR}([-/ ]){_MONTH}\1{_SMALL}": r"%Y\1%B\1%d",
}
_WHOLE_MONTHS = {
    rf"{_YEAR}-[0-9]{{2}}": "%Y-%m",
    rf"{_SMALL}/{_YEAR}": "%m/%Y",
    rf"{_MONTH}([-/ ]){_YEAR}": r"%B\1%Y",
}
_VALUE = re.compile(
    rf"(?P<weekday>{_names(_WEEKDAYS)}(?P<comma>,? ))?(?P<date>.*?)"
    rf"(?:(?P<joint>^|T|,? |:){_SMALL}:[0-9]{{2}}(?P<seconds>:[0-9]{{2}}(?P<fraction>\.[0-9]+)?)?"
    r"(?P<half> ?[ap]m)?(?P<zone>Z| UTC| GMT| ?[+-][0-9]{2}(?::?[0-9]{2})?)?)?",
    re.IGNORECASE,
)
_LONGEST = 64


class Format(NamedTuple):
    pattern: str
    kind: str
    """`"month"`, `"date"`, `"time"`, `"naive"`, `"zoned"` or `"unclear"`."""


@lru_cache(maxsize=2**14)
def format_of(text: str) -> Format | None:
    """Of text without outer spaces. Polars decides whether such a day exists."""
    if len(text) > _LONGEST or (parts := _VALUE.fullmatch(text)) is None:
        return None
    if re.fullmatch(rf"{_MONTH}-[0-9]{{2}}", text, re.IGNORECASE):
        return Format("", "unclear")
    if month := _matching(_WHOLE_MONTHS, text):
        return Format(month, "month")
    if (date := _matching(_DATES, parts["date"]) if parts["date"] else "") is None:
        return None
    date = f"%A{parts['comma']}{date}" if parts["weekday"] else date
    if parts["joint"] is None:
        return Format(date, "date") if parts["date"] else None
    clock = "%I:%M" if parts["half"] else "%H:%M"
    clock += (":%S%.f" if parts["fraction"] else ":%S") if parts["seconds"] else ""
    clock += parts["half"][:-2] + "%p" if parts["half"] else ""
    if not parts["date"]:
        return None if parts["zone"] or date or parts["joint"] else Format(clock, "time")
    zone = parts["zone"] or ""
    clock += re.sub("[+-].*", "%#z", zone)
    return Format(date + parts["joint"] + clock, "zoned" if zone else "naive")


def _matching(formats: dict[str, str], text: str) -> str | None:
    for form, pattern in formats.items():
        if found := re.fullmatch(form, text, re.IGNORECASE):
            if sept := re.search(_SEPT, text, re.IGNORECASE):
                pattern = pattern.replace("%B", f"%b{sept[1]}")
            return found.expand(pattern)
    return None
