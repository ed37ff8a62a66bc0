"""The columns that have moved between two tables, before and after."""

import altair as alt
import polars as pl

from polars_densel._questions.drift import Drift
from polars_densel.plot._densities import DensityPanels
from polars_densel.plot._text import counted, heading


def drift_chart(drift: Drift, top: int, wrap: int) -> alt.ConcatChart:
    """If none has moved, the nearest to it are drawn."""
    scores, table = drift
    moved = len(scores.real)
    before, after = scores.classes.labels
    choices = table.head(min(top, moved or wrap)).select(
        feature="column", other=pl.lit(after), **{"class": pl.lit(before)}
    )
    found = f"{moved:,} of {counted(table.height, table.height, 'column')} moved beyond chance"
    drawn = f"; the first {choices.height:,} are drawn" if choices.height < moved else ""
    grey = (
        "Grey: where the tables differ; that area is the ratio, from 0 (alike) to 2 (no overlap)."
    )
    return DensityPanels.of(scores, choices).grid(
        wrap, heading("What has moved", f"{found}{drawn}.", grey)
    )
