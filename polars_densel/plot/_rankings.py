"""The ranking of the columns, and how stable it is."""

from typing import Literal

import altair as alt
import polars as pl
import polars.selectors as cs

from polars_densel._columns.classes import Classes
from polars_densel._density.area import within_chance
from polars_densel._select.ranking import Ranking
from polars_densel._select.step import Select
from polars_densel.plot._colours import CHOSEN, INK, MUTED
from polars_densel.plot._text import brief, chart_of, counted, heading, named_axis, shown, versus

ROWS = 40
_ROW_HEIGHT = 17
_RATIO_SCALE = alt.Scale(domain=[0, 2])


def _numbered(table: pl.DataFrame) -> tuple[pl.DataFrame, alt.Y]:
    """The rows with their position and name, and an axis that lists the names."""
    names = table["feature"]
    rows = table.with_columns(feature=pl.Series(map(shown, names), dtype=pl.String))
    return rows.with_row_index("row"), alt.Y("row:O", axis=named_axis(map(brief, names)))


def _thresholds(step: Select, threshold: float | None) -> list[alt.Chart]:
    """A labelled line at each bar that a score must pass. With `k` there is none."""
    if threshold is None:
        return []
    name = "threshold" if threshold >= step.rule.nominal else "threshold lowered to"
    focus = sorted({bar for bar in step.rule.focus.values() if bar < threshold})
    lines = chart_of({"at": [float(bar) for bar in (*focus, threshold)]})
    layers = [
        lines.mark_rule(color=INK, strokeDash=[4, 3]).encode(x="at:Q"),
        _line_label(name, [threshold], "left"),
    ]
    return [*layers, _line_label("focus", focus, "right")] if focus else layers


def _line_label(name: str, bars: list[float], align: Literal["left", "right"]) -> alt.Chart:
    text = f"{name} {', '.join(f'{bar:.3g}' for bar in bars)}"
    mark = chart_of({"at": [float(bars[-1])], "text": [text]})
    mark = mark.mark_text(align=align, baseline="bottom", dy=-3, color=INK)
    label: alt.Chart = mark.encode(x="at:Q", y=alt.value(0), text="text:N")
    return label


def ranking_chart(
    ranked: Ranking, step: Select, classes: Classes, top: int = ROWS
) -> alt.LayerChart:
    """Scores against the threshold; with `k`, the gain of each column in the order chosen."""
    ranking = ranked.table
    chosen = f"{ranking['selected'].sum():,} selected"
    if step.k is None:
        table = ranking.drop_nulls("score").head(top)
        reach = min(1.1 * max([*table["score"], ranked.threshold or 0, 0.1]), 2)
        x = alt.X("score:Q", title="Area ratio less chance: 0 alike, 2 no overlap")
        x = x.scale(domain=[0, reach])
        words = "Columns by their score", "the pair that it separates best"
    else:
        x = alt.X("gain:Q", title="Gain over the columns chosen before")
        table = ranking.filter("selected").head(top)
        words = "Columns in the order chosen", "the pair that it helps most"
    pairs = [_remark(classes, step, *row) for row in table["class", "other", "q_value"].iter_rows()]
    rows, y = _numbered(
        table.select("feature", "score", "selected", cs.by_name("gain", require_all=False))
    )
    base = chart_of(rows.with_columns(pair=pl.Series(pairs, dtype=pl.String))).encode(y)
    colour = alt.Color("selected:N").scale(domain=[True, False], range=[CHOSEN, MUTED])
    labels = "datum.value ? 'selected' : 'not selected'"
    bars = base.mark_bar().encode(
        x,
        colour.legend(title=None, orient="bottom", labelExpr=labels),
        tooltip=["feature:N", alt.Tooltip("score:Q", format=".3f"), "pair:N"],
    )
    beside = base.mark_text(align="left", dx=8, fontSize=10, color="#555")
    drawn = counted(table.height, ranking.height, "column")
    legend = f" Beside each is {words[1]}." if len(classes) > 2 and not classes.bands else ""
    return alt.LayerChart(
        layer=[
            bars,
            beside.encode(x=alt.value("width"), text="pair:N"),
            *_thresholds(step, ranked.threshold),
        ],
        title=heading(words[0], f"{drawn}; {chosen}.{legend}"),
        width=440,
        height=alt.Step(_ROW_HEIGHT),
    )


def _remark(classes: Classes, step: Select, first: object, second: object, q: float | None) -> str:
    """It explains a bar that passes the line and is not selected."""
    if step.k is None and within_chance(q):
        return "within chance"
    if len(classes) == 2 or classes.bands or first is None:
        return ""
    return versus(first, second)


def stability_chart(stability: pl.DataFrame, step: Select, top: int) -> alt.HConcatChart:
    rows, y = _numbered(stability.head(top))
    tips = [alt.Tooltip("frequency:Q", format=".0%"), alt.Tooltip("score_mean:Q", format=".3f")]
    base = chart_of(rows).encode(tooltip=["feature:N", *tips])
    share = alt.X("frequency:Q", scale=alt.Scale(domain=[0, 1]), title="Selected in")
    bars = base.mark_bar(color=CHOSEN).encode(share.axis(format="%", tickCount=5), y)
    scores = base.encode(alt.Y("row:O").axis(labels=False, ticks=False, title=None, grid=True))
    lowest = alt.X("score_min:Q", scale=_RATIO_SCALE, title="Score: lowest, mean, highest")
    spread = [
        scores.mark_rule(color=CHOSEN, strokeWidth=2).encode(lowest, x2="score_max:Q"),
        scores.mark_circle(color=CHOSEN, opacity=1, size=36).encode(x="score_mean:Q"),
        # A threshold that is lowered differs from one subset to the next.
        *_thresholds(step, None if step.k or step.threshold == "auto" else step.rule.nominal),
    ]
    height = alt.Step(_ROW_HEIGHT)
    return alt.HConcatChart(
        hconcat=[
            bars.properties(width=220, height=height),
            alt.LayerChart(layer=spread, width=340, height=height),
        ],
        title=heading(
            "How often each column is selected",
            f"{counted(rows.height, stability.height, 'column')}, each judged again on several "
            "subsets of the rows.",
        ),
    )
