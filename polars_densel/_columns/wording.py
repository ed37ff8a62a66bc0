"""Pieces of messages."""

import difflib
import math
from collections.abc import Collection, Iterable

MISSING = "(missing)"
_MOST_LISTED = 6


def listed(values: Iterable[object]) -> str:
    """Values for a message."""
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - _MOST_LISTED:,} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + rest


def rows_of(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def near_miss(wrong: object, choices: Iterable[object]) -> str | None:
    """A question that names the choice most like `wrong`, if any is close."""
    by_text = {str(choice).strip().casefold(): choice for choice in choices}
    close = difflib.get_close_matches(str(wrong).strip().casefold(), by_text, n=1)
    return f"Did you mean {by_text[close[0]]!r}?" if close else None


def suggestion(wrong: object, choices: Collection[object]) -> str:
    """The nearest choice, or failing that some of the choices, as a sentence."""
    if not choices:
        return "There are none."
    return near_miss(wrong, choices) or f"Choose from {listed(choices)}."


def percent(share: float) -> str:
    """With two digits that matter, and never 0% or 100% unless it is."""
    nearest = min(share, 1 - share)
    if nearest <= 1e-12 or nearest >= 0.095:  # rounding error, or two digits already
        return f"{share:.0%}"
    return f"{share:.{max(1, -math.floor(math.log10(100 * nearest)))}%}"
