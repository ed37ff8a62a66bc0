"""Dates and times stored as text. Polars parses them; the order of day and month is not guessed."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from polars_densel._columns.parsers.protocol import Conventions, Doubt, Observations
from polars_densel._columns.parsers.shapes import Shapes, is_marker
from polars_densel._columns.parsers.time_formats import FIRST, SECOND, Format, format_of
from polars_densel.exceptions import DataError

_ORDERS = {"day first": ("%d", "%m"), "month first": ("%m", "%d")}
_UNSURE_YEARS = (2040, 2069)
"""Polars puts two-digit years up to 69 in this century, where these are as likely birthdays."""
_LAST_DAY = 31
_PROBE_ROWS = 256


@dataclass(frozen=True)
class Times:
    dtype: pl.DataType
    order: str = "unknown"
    """Of a day and a month that are both numbers, before the year."""

    @staticmethod
    def survey(shapes: Shapes) -> Observations:
        seen, present = Observations(), shapes.present()
        for example, rows in present.items():
            if (found := format_of(example.strip())) is None:
                seen.note("misfit", example, rows)
                continue
            seen.note("fit", example, rows)
            seen.note(found.kind, example, rows)
            if FIRST in found.pattern:
                seen.note("any year first" if "-%y" in found.pattern else "numeric", example, rows)
        if seen.rows("misfit") or seen.rows("unclear") or not present:
            return seen
        for found, _, text in _by_format(shapes):
            for order in _ORDERS if FIRST in found.pattern else ["either"]:
                _try(seen, text, found, order)
        return seen

    @classmethod
    def settle(cls, seen: Observations, conventions: Conventions) -> Self | Doubt | None:
        if not seen.rows("fit"):
            return None
        if seen.rows("misfit"):
            return seen.stray("a date or a time")
        if unclear := seen.examples.get("unclear"):
            return Doubt(f"the number in {unclear!r} may be a day or a year")
        examples, kinds = seen.examples, {"month", "date", "naive", "zoned", "time"}
        failed = {o: seen.rows(f"not {o}") + seen.rows("not either") for o in _ORDERS}
        if fewest := min(failed.values()):
            wrong = (
                examples.get("not either") or examples[f"not {min(failed, key=failed.__getitem__)}"]
            )
            counts = {"fit": seen.rows("fit") - fewest, "misfit": fewest}
            return Observations(counts, {"misfit": wrong}).stray("a date or a time")
        kinds &= set(examples)
        if len(kinds) > 1 and kinds != {"date", "naive"}:
            first, second = (examples[kind] for kind in sorted(kinds)[-2:])
            return Doubt(f"it mixes kinds of time, as in {first!r} and {second!r}")
        if "century" in examples:
            return Doubt(f"the century of {examples['century']!r} is not clear")
        if isinstance(order := _order(seen, failed, conventions.day_first), Doubt):
            return order
        if kinds <= {"month", "date", "time"}:
            return cls(pl.Time() if "time" in kinds else pl.Date(), order)
        return cls(pl.Datetime("us", "UTC" if "zoned" in kinds else None), order)

    @classmethod
    def restored(cls, dtype: pl.DataType, settings: dict[str, str]) -> Self:
        if set(settings) != {"order"} or settings["order"] not in (*_ORDERS, "unknown"):
            raise ValueError(settings)
        return cls(dtype, **settings)

    @property
    def settings(self) -> dict[str, str]:
        return {"order": self.order}

    @property
    def description(self) -> str:
        return "as spelt" if self.order == "unknown" else self.order

    def read(self, values: pl.Series, name: str) -> pl.Series:
        shapes = Shapes.all_of(values)
        for example in shapes.present():
            self._check(example, name)
        result = pl.Series(dtype=self.dtype).clear(len(values))
        for found, rows, text in _by_format(shapes):
            parsed = _parsed(text, found, self.order)
            if parsed.has_nulls():
                raise self._refusal(name, text.filter(parsed.is_null())[0], "Correct that value.")
            parsed = parsed.cast(self.dtype)
            result = parsed if rows is None else result.scatter(rows, parsed)
        return result

    def _check(self, example: str, name: str) -> None:
        found, remedy = format_of(example.strip()), "Convert the column first."
        if found is None or found.kind == "unclear":
            raise self._refusal(name, example, remedy)
        if (found.kind == "time") != isinstance(self.dtype, pl.Time):
            raise self._refusal(name, example, remedy)
        if isinstance(self.dtype, pl.Datetime):
            if self.dtype.time_zone and found.kind != "zoned":
                raise self._refusal(name, example, f"Its time zone is missing. {remedy}")
            if not self.dtype.time_zone and found.kind == "zoned":
                raise self._refusal(name, example, f"They had no time zone. {remedy}")
        if FIRST in found.pattern and self.order == "unknown":
            raise self._refusal(name, example, f"The day may come first or second. {remedy}")

    def _refusal(self, name: str, value: str, advice: str) -> DataError:
        return DataError(
            f"Column {name!r} held {self.dtype.base_type()} values ({self.description}) when the "
            f"step was fitted, but now holds {value!r}. {advice}"
        )


def _by_format(shapes: Shapes) -> list[tuple[Format, pl.Series | None, pl.Series]]:
    """Each format that occurs, its rows (None for all), and their text."""
    text, members = shapes.text, defaultdict(list)
    if any(example != example.strip() for example in shapes.examples):
        text = text.str.strip_chars()
    for number, example in enumerate(shapes.examples):
        if not is_marker(example) and (found := format_of(example.strip())):
            members[found].append(number)
    groups: list[tuple[Format, pl.Series | None, pl.Series]] = []
    for found, numbers in members.items():
        if len(numbers) == len(shapes.examples):
            return [(found, None, text)]
        has_it = np.isin(np.arange(len(shapes.examples)), numbers).take(shapes.numbers)
        groups.append((found, pl.Series(np.flatnonzero(has_it)), text.filter(pl.Series(has_it))))
    return groups


def _parsed(text: pl.Series, found: Format, order: str) -> pl.Series:
    """Null where there is no such day or time."""
    first, second = _ORDERS.get(order, ("", ""))
    pattern = found.pattern.replace(FIRST, first).replace(SECOND, second)
    if found.kind == "month":
        text, pattern = "1 " + text, "%d " + pattern
    if found.kind == "time":
        return text.str.to_time(pattern, strict=False, cache=False)
    if found.kind in ("month", "date"):
        return text.str.to_date(pattern, strict=False, cache=False)
    return text.str.to_datetime(
        pattern,
        time_unit="us",
        time_zone="UTC" if found.kind == "zoned" else None,
        strict=False,
        cache=False,
    )


def _try(seen: Observations, text: pl.Series, found: Format, order: str) -> None:
    """Note the values that fail in this order. If half of a few do, the rest would add nothing."""
    few = text.gather_every(len(text) // _PROBE_ROWS + 1)
    parsed = _parsed(few, found, order)
    if len(few) < len(text) and parsed.null_count() * 2 <= len(few):
        few, parsed = text, _parsed(text, found, order)
    if parsed.has_nulls():
        rows = parsed.null_count() * len(text) // len(few)
        seen.note(f"not {order}", str(few.filter(parsed.is_null()).min()), rows)
    if "%y" in found.pattern and (unsure := parsed.dt.year().is_between(*_UNSURE_YEARS)).any():
        seen.note("century", str(few.filter(unsure).min()), 1)
    if "%y" in found.pattern and order == "day first" and parsed.null_count() < len(parsed):
        for part, values in (("day", parsed.dt.day()), ("year", parsed.dt.year() % 100)):
            numbers = values.drop_nulls().to_numpy()
            seen.measure(f"last {part}", int(numbers.max()))
            seen.measure(f"100 less first {part}", 100 - int(numbers.min()))  # only maxima are kept


def _years_look_like_days(seen: Observations) -> bool:
    """As in `24/03/25`, when the last numbers range more widely than the first."""
    sizes = seen.maxima
    if sizes.get("last year", 100) > _LAST_DAY:
        return False
    years, days = (
        sizes[f"last {part}"] - (100 - sizes[f"100 less first {part}"]) for part in ("year", "day")
    )
    return years > days


def _order(seen: Observations, failed: dict[str, int], day_first: bool | None) -> str | Doubt:
    """The data decides if it can. `24-03-04` could also start with its year."""
    possible = [order for order in _ORDERS if not failed[order]]
    year_first = seen.rows("any year first") or (
        "day first" in possible and _years_look_like_days(seen)
    )
    if len(possible) == 1 and (day_first is not None or not year_first):
        return possible[0]
    if day_first is not None:
        return "day first" if day_first else "month first"
    if example := seen.examples.get("any year first") or seen.examples.get("numeric"):
        return Doubt(
            f"{example!r} is ambiguous: the day may come first or not",
            "Pass day_first=True or day_first=False.",
        )
    return "unknown"
