"""What flagging more and more of the rows would catch."""

import altair as alt
import polars as pl

from polars_densel.plot._colours import CHOSEN, INK, MUTED
from polars_densel.plot._text import chart_of, heading

_LINES = {
    "recall": "Share of the class that is caught",
    "precision": "Share of flags that are right",
}


def cutoff_chart(cutoffs: pl.DataFrame) -> alt.LayerChart:
    best = cutoffs.sort("ber", "flagged").head(1)
    lines = cutoffs.rename(_LINES).unpivot(list(_LINES.values()), index=["cutoff", "flagged"])
    whole = alt.Scale(domain=[0, 1])
    x = alt.X("flagged:Q", scale=whole).axis(
        format="%", title="Share of rows flagged, highest first"
    )
    y = alt.Y("value:Q", scale=whole).axis(format="%", title=None)
    colour = alt.Color("variable:N").scale(domain=list(_LINES.values()), range=[CHOSEN, "#d55e00"])
    guess = chart_of({"flagged": [0, 1], "value": [0, 1]}).mark_line(color=MUTED)
    curves = (
        chart_of(lines)
        .mark_line()
        .encode(
            x,
            y,
            colour.legend(title=None, orient="bottom", labelLimit=0),
            tooltip=["cutoff:Q", "value:Q"],
        )
    )
    rule = chart_of(best).mark_rule(color=INK, strokeDash=[4, 3]).encode(x)
    cutoff, flagged, recall = best.select("cutoff", "flagged", "recall").row(0)
    title = heading(
        "What each cut-off catches",
        f"Dashed: the lowest balanced error, at {cutoff:.3g}, flags {flagged:.0%} and catches "
        f"{recall:.0%}. Grey: guessing.",
    )
    layers = [guess.encode(x, y), curves, rule]
    return alt.LayerChart(layer=layers, title=title, width=560, height=240)
