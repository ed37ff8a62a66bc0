"""How names, labels and numbers get into a chart.

Altair pastes a chart's JSON into a script element unescaped, and Vega-Lite reads dots and quotes
in field names as syntax. So fields have fixed names, axes and legends hold positions, and the
user's text travels only inside JSON literals in which `<` is escaped.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt
import polars as pl

from polars_densel._columns.wording import MISSING

_LONGEST_LABEL = 36


def shown(value: object) -> str:
    """The value as text, in quotes if it would otherwise be invisible or look like another."""
    if value is None:
        return MISSING
    text = str(value) or "(blank)"
    return text if text.isprintable() and text == text.strip() else repr(text)


def shortened(text: str, most: int = _LONGEST_LABEL) -> str:
    """Cut from the middle, since long names often differ only at the end."""
    side = (most - 1) // 2
    return text if len(text) <= most else f"{text[:side]}…{text[-side:]}"


def brief(value: object) -> str:
    return shortened(shown(value))


def versus(first: object, second: object) -> str:
    return f"{shortened(shown(first), 28)} vs {shortened(shown(second), 28)}"


def counted(part: int, whole: int, noun: str) -> str:
    """For a subtitle: how much of the whole is drawn."""
    noun += "" if whole == 1 else "s"
    return f"{part:,} of {whole:,} {noun}" if part < whole else f"{whole:,} {noun}"


def _escaped(literal: str) -> str:
    return literal.replace("<", "\\u003c")


def chart_of(rows: pl.DataFrame | dict[str, Any]) -> alt.Chart:
    """A chart of these rows. As one string they are also exempt from Altair's limit on rows."""
    table = pl.DataFrame(rows).with_columns(pl.col(pl.Float64).round_sig_figs(6))
    values = _escaped(table.write_json())
    return alt.Chart(alt.InlineData(values=values, format=alt.JsonDataFormat(type="json")))


def lookup(labels: Iterable[str], place: str = "datum.value") -> str:
    """A Vega expression for the label at a position."""
    return f"{_escaped(json.dumps(list(labels)))}[{place}]"


def named_axis(labels: Iterable[str], **options: Any) -> alt.Axis:
    """An axis over the positions 0, 1, 2, ... that shows these labels."""
    options = {"title": None, "labelPadding": 5, **options}
    return alt.Axis(labelExpr=lookup(labels), ticks=False, domain=False, labelLimit=400, **options)


def marked_axis(places: Sequence[float], labels: Iterable[str], **options: Any) -> alt.Axis:
    """A continuous axis with these labels at these places."""
    expression = lookup(labels, f"indexof({json.dumps(list(places))}, datum.value)")
    return alt.Axis(values=list(places), labelExpr=expression, grid=False, **options)


def caption(text: str, **options: Any) -> alt.Title:
    """A title that may hold the user's text."""
    literal = alt.ExprRef(_escaped(json.dumps(text)))
    return alt.Title(literal, anchor="start", frame="group", **options)


def heading(text: str, *notes: str) -> alt.Title:
    """A chart's title and the lines below it, none of which may hold the user's text."""
    return alt.Title(
        text, subtitle=list(notes), anchor="start", fontSize=15, subtitleColor="#555", offset=12
    )
