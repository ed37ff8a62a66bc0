"""Box plots of many columns on one sheet, each on its own scale."""

import math
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_densel._bins.order_statistics import Quantiles
from polars_densel._columns.value_labels import value_labels
from polars_densel._describe.profile import FIVE_NUMBERS
from polars_densel._engine.frames import Schema
from polars_densel.plot._colours import CHOSEN, INK, MUTED
from polars_densel.plot._text import brief, chart_of, heading, named_axis, shown

_REACH_IQRS = 4
_STRIP_ROWS = 30
_MOST_STRIPS = 4
_WIDTH = 150


def boxplot_chart(summaries: dict[str, Quantiles], schema: Schema) -> alt.HConcatChart:
    boxes = [_box(name, quantiles, schema[name]) for name, quantiles in summaries.items()]
    strips = min(math.ceil(len(boxes) / _STRIP_ROWS), _MOST_STRIPS)
    table = pl.DataFrame(boxes, infer_schema_length=None)
    title = heading(
        "The spread of each column",
        "Each on its own scale, from its minimum to its maximum. The box holds the middle half",
        "of the values and is cut at the median; an arrow stands for a tail too long to draw.",
    )
    parts = [_strip(rows) for rows in table.iter_slices(math.ceil(len(boxes) / strips))]
    return alt.HConcatChart(hconcat=parts, title=title, spacing=28)


def _box(name: str, quantiles: Quantiles, dtype: pl.DataType) -> dict[str, Any]:
    """The five numbers as text, and their places from 0 to 1."""
    if not len(quantiles.values):
        return {"column": shown(name), "min": "", "max": "no values"}
    labels = value_labels(quantiles.values, quantiles.origin, dtype)
    # In sixteenths, the reach beyond the largest float cannot overflow.
    least, lower, median, upper, most = quantiles.values / 16
    reach = _REACH_IQRS * (upper - lower) or np.inf
    low, high = max(least, lower - reach), min(most, upper + reach)
    marks = np.array([low, lower, median, upper, high])
    places = (marks - low) / (high - low) if high > low else np.full(5, 0.5)
    return {
        "column": shown(name),
        **dict(zip(FIVE_NUMBERS, labels, strict=True)),
        **dict(zip(("start", "left", "middle", "right", "end"), places.tolist(), strict=True)),
        "cut_below": bool(least < low),
        "cut_above": bool(most > high),
    }


def _strip(rows: pl.DataFrame) -> alt.LayerChart:
    room = 12 + 5.5 * max(map(len, rows["min"]))
    names = named_axis(map(brief, rows["column"]), labelPadding=room + 6, labelFontWeight="bold")
    tips = [f"{name}:N" for name in ("column", *FIVE_NUMBERS)]
    base = chart_of(rows.with_row_index("row")).encode(alt.Y("row:O", axis=names), tooltip=tips)
    start = alt.X("start:Q", axis=None).scale(domain=[0, 1])
    layers = [
        base.mark_rule(color=CHOSEN).encode(start, x2="end:Q"),
        base.mark_bar(color=MUTED, stroke=CHOSEN, size=9).encode(x="left:Q", x2="right:Q"),
        base.mark_tick(color=INK, thickness=2, size=11, opacity=1).encode(x="middle:Q"),
    ]
    for text, cut, way in (("min:N", "datum.cut_below", -1), ("max:N", "datum.cut_above", 1)):
        end = base.encode(x=alt.value(max(way, 0) * _WIDTH))
        arrow = end.mark_point(shape="triangle", angle=90 * way % 360, filled=True, color=CHOSEN)
        number = end.mark_text(align="left" if way > 0 else "right", dx=8 * way, fontSize=9)
        layers += [arrow.transform_filter(cut), number.encode(text=text)]
    view = alt.ViewBackground(stroke=None)
    return alt.LayerChart(layer=layers, width=_WIDTH, height=alt.Step(15), view=view)
