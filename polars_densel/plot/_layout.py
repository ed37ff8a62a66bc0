"""Putting panels together.

Only the outermost container is an Altair chart, and the others are its plain specifications. A
chart copies its parts whenever it is made or copied, so each level of charts doubles the work.
"""

from collections.abc import Sequence
from typing import Any

import altair as alt
from altair.utils.schemapi import debug_mode

from polars_densel.plot._text import caption

# Altair would check each part at once, as if it stood alone. The whole chart is checked later.
_unchecked = debug_mode(False)


@_unchecked
def layered(layers: Sequence[Any], **options: Any) -> alt.LayerSpec:
    return alt.LayerSpec(layer=layers, **options)


@_unchecked
def side_by_side(parts: Sequence[Any], **options: Any) -> alt.HConcatSpecGenericSpec:
    return alt.HConcatSpecGenericSpec(hconcat=parts, **options)


@_unchecked
def in_grid(parts: Sequence[Any], **options: Any) -> alt.ConcatSpecGenericSpec:
    return alt.ConcatSpecGenericSpec(concat=parts, **options)


@_unchecked
def titled(parts: Sequence[alt.LayerSpec], name: str, note: str) -> alt.VConcatSpecGenericSpec:
    """A panel of parts side by side, under two lines that may hold the user's text."""
    subtitle = caption(note, fontSize=11, fontWeight="normal", color="#555")
    body = side_by_side(parts, spacing=10, title=subtitle)
    return alt.VConcatSpecGenericSpec(vconcat=[body], title=caption(name, fontSize=13, offset=2))
