"""Putting panels together.

Altair's containers copy the parts that they are made with, which doubles the work at each level of
nesting. So these are made empty, and then given their parts.
"""

from collections.abc import Sequence
from typing import Any

import altair as alt

from polars_densel.plot._text import caption


def layered(layers: Sequence[alt.Chart], **options: Any) -> alt.LayerChart:
    chart = alt.LayerChart(**options)
    chart.layer = list(layers)
    return chart


def side_by_side(parts: Sequence[Any], **options: Any) -> alt.HConcatChart:
    chart = alt.HConcatChart(**options)
    chart.hconcat = list(parts)
    return chart


def stacked(parts: Sequence[Any], **options: Any) -> alt.VConcatChart:
    chart = alt.VConcatChart(**options)
    chart.vconcat = list(parts)
    return chart


def in_grid(parts: Sequence[Any], **options: Any) -> alt.ConcatChart:
    chart = alt.ConcatChart(**options)
    chart.concat = list(parts)
    return chart


def titled(parts: Sequence[alt.LayerChart], name: str, note: str) -> alt.VConcatChart:
    """A panel of parts side by side, under two lines that may hold the user's text."""
    subtitle = caption(note, fontSize=11, fontWeight="normal", color="#555")
    body = side_by_side(parts, spacing=10, title=subtitle)
    return stacked([body], title=caption(name, fontSize=13, offset=2))
