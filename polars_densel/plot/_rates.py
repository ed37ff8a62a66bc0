"""How often a class occurs in each bin or level of a column, beside its average."""

from collections.abc import Mapping

import altair as alt
import numpy as np

from polars_densel._arrays import Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.wording import percent
from polars_densel._questions.rates import Rates
from polars_densel.plot._colours import CHOSEN, INK, MUTED
from polars_densel.plot._layout import in_grid, layered, titled
from polars_densel.plot._text import (
    brief,
    chart_of,
    counted,
    heading,
    named_axis,
    shortened,
    shown,
)
from polars_densel.plot._ticks import NOTE

HOW_TO_READ = (
    "A line spans the 95% interval, and a pale bar is within chance of the dashed average."
)
_MOST_BINS = 12
_WIDTH, _LABEL_WIDTH, _ROW_HEIGHT = 240, 125, 14


def rate_chart(
    rates: Mapping[str, Rates], classes: Classes, code: int | None, columns: int, wrap: int
) -> alt.ConcatChart:
    """Without a `code`, each panel shows the class that it tells most of."""
    panels = []
    for name, own in rates.items():
        shown_code = own.telling_class(classes) if code is None else code
        panel = [rate_panel(own, shown_code)]
        panels.append(titled(panel, brief(name), rate_note(own, classes, shown_code)))
    title = heading(
        "How often a class occurs", f"{counted(len(rates), columns, 'column')}. {HOW_TO_READ}"
    )
    return in_grid(panels, columns=wrap, spacing=26, title=title)


def rate_note(rates: Rates, classes: Classes, code: int) -> str:
    return f"share that is {brief(classes.captions[code])} (average {percent(rates.average[code])})"


def rate_panel(rates: Rates, code: int) -> alt.LayerChart:
    drawn, average = _drawn_bins(rates, code), float(rates.average[code])
    rate, (low, high) = rates.rate[code, drawn], (end[drawn] for end in rates.interval(code))
    names = [shortened(shown(rates.bins[at].phrase), 40) for at in drawn]
    rows = {
        "row": np.arange(len(drawn)),
        "bin": names,
        "n": np.rint(rates.rows[drawn]),
        "rate": rate,
        "low": low,
        "high": high,
        "clear": (low > average) | (high < average),
        "text": [percent(share) for share in rate],
    }
    # A tiny bin's interval may run off, rather than flatten all the others.
    top = min(
        high.max(), max(1.5 * average, 1.5 * rate[rates.sizeable(code)[drawn]].max(), rate.max())
    )
    rest = len(rates.bins) - len(drawn)
    note = f"not drawn: {rest:,} less telling levels" if rest else None
    x = alt.X("rate:Q").scale(domain=[0, top], nice=False)
    x = x.axis(format="~%", tickCount=4, title=note, grid=False, **NOTE)
    y = alt.Y("row:O", axis=named_axis(names, minExtent=_LABEL_WIDTH))
    tips = [alt.Tooltip("bin:N"), alt.Tooltip("n:Q", format=","), alt.Tooltip("text:N")]
    base = chart_of(rows).encode(y, tooltip=tips)
    colour = alt.ColorValue(MUTED, condition={"test": "datum.clear", "value": CHOSEN})
    layers = [
        base.mark_bar().encode(x, color=colour),
        base.mark_rule(color=INK, clip=True).encode(alt.X("low:Q"), alt.X2("high:Q")),
        chart_of({"rate": [average]}).mark_rule(color=INK, strokeDash=[3, 3]).encode(x),
        base.mark_text(align="left", dx=5, x="width", fontSize=10).encode(alt.Text("text:N")),
    ]
    height = alt.Step(max(_ROW_HEIGHT, min(130 // len(drawn), 28)))
    return layered(layers, width=_WIDTH, height=height, view=alt.ViewBackground(stroke=None))


def _drawn_bins(rates: Rates, code: int) -> Ints:
    """Of many levels, those most surely off the average, highest rate first."""
    if rates.ordered or len(rates.bins) <= _MOST_BINS:
        return np.arange(len(rates.bins))
    rate, average, (low, high) = rates.rate[code], rates.average[code], rates.interval(code)
    margin = np.maximum(low - average, average - high) - ~rates.sizeable(code)
    kept = np.argsort(-margin, kind="stable")[:_MOST_BINS]
    return kept.take(np.argsort(-rate[kept], kind="stable"))
