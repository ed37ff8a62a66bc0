"""The scree plot and the factor map of a multiple correspondence analysis."""

from collections.abc import Sequence
from itertools import product

import altair as alt
import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._mca.centres import Centres
from polars_densel._mca.step import FittedMCA
from polars_densel.plot._colours import CHOSEN, COLUMN_COLOURS, INK, MOST_CLASSES, MUTED, ClassStyle
from polars_densel.plot._text import brief, chart_of, heading, lookup

_WIDTH, _HEIGHT = 680, 520
_LETTER, _LINE = 5.2, 12


def scree_chart(mca: FittedMCA) -> alt.LayerChart:
    table, kept = mca.eigenvalues, mca.n_components
    x = alt.X("start:Q", title="Axis").scale(domain=[0.5, table.height + 0.5], nice=False)
    y = alt.Y("share:Q", title="Share of the inertia").axis(format="%")
    colour = alt.Color("kept:N", legend=None).scale(domain=[True, False], range=[CHOSEN, MUTED])
    half = 0.42 if table.height < 100 else 0.5
    rows = table.with_columns(start=pl.col("axis") - half, end=pl.col("axis") + half)
    shares = [alt.Tooltip(f"{name}:Q", format=".2%") for name in ("share", "cumulative")]
    bars = chart_of(rows).mark_rect()
    bars = bars.encode(
        x.axis(tickMinStep=1, format="d", grid=False),
        y,
        colour,
        x2="end:Q",
        y2=alt.datum(0),
        tooltip=["axis:Q", "eigenvalue:Q", *shares],
    )
    note = f"The first {kept:,} of {table.height:,} axes computed, in dark, are kept"
    title = heading("Scree plot", f"{note}: {table['cumulative'][kept - 1]:.1%} of the inertia.")
    return alt.LayerChart(layer=[bars, *_cut_offs(mca)], width=600, height=300, title=title)


def _cut_offs(mca: FittedMCA) -> list[alt.Chart]:
    """Both rules, as a fitted step does not say which one it followed."""
    even = 1 / len(mca.categories)
    rules = sorted([(even, '"kaiser" cut-off'), (even / mca.inertia, '"mean" cut-off')])
    layers = []
    for (share, text), apart in zip(rules, (5, -5), strict=True):
        line = chart_of({"share": [share], "text": [f"{text}, {share:.2%}"]}).encode(y="share:Q")
        label = line.mark_text(align="left", dx=6, dy=apart, color=INK)
        layers.append(line.mark_rule(color=INK, strokeDash=[4, 3]))
        layers.append(label.encode(x=alt.value("width"), text="text:N"))
    return layers


def factor_chart(
    mca: FittedMCA, axes: Sequence[int], centres: Centres | None, labels: int
) -> alt.LayerChart:
    levels = _levels(mca, axes)
    points, notes, marks = [levels], [], []
    if centres is not None:
        largest = np.sort(np.argsort(-centres.classes.counts, kind="stable")[:MOST_CLASSES])
        points.insert(0, centres.places[largest])
        marks.append(_centre_marks(points[0], ClassStyle.of(centres.classes, largest)))
        if len(largest) < len(centres.classes):
            notes.append(
                f"The largest {len(largest)} of {len(centres.classes):,} classes are drawn."
            )
    places = pl.concat(part.select("x", "y") for part in points).to_numpy()
    low, high = places.min(0), places.max(0)
    margin = 0.08 * np.maximum(high - low, 1e-6)
    low, high = low - margin, high + margin
    x, y = (
        channel(field, title=f"Axis {axis} ({mca.eigenvalues['share'][axis - 1]:.1%} of inertia)")
        .scale(domain=[start, end], nice=False)
        .axis(grid=False, tickCount=8)
        for channel, field, axis, start, end in zip(
            (alt.X, alt.Y), ("x:Q", "y:Q"), axes, low, high, strict=True
        )
    )
    origin = chart_of({"x": [0.0], "y": [0.0]}).mark_rule(color=MUTED)
    size = alt.Size("weight:Q", legend=None).scale(range=[12, 140])
    dots, colour = _coloured(levels)
    layers = [origin.encode(x), origin.encode(y), *(mark.encode(x, y) for mark in marks)]
    layers.append(dots.encode(x, y, size, colour, tooltip=["name:N", "count:Q", "x:Q", "y:Q"]))
    obstacles = places[: len(places) - levels.height]
    named = _spread_out(levels.head(labels), obstacles, low, high)
    layers += _name_marks(named, x, y)
    title = heading(
        "Factor map",
        "Levels that occur in the same rows lie close together. The larger a dot, the more",
        "it shapes these two axes; the largest are named where there is room.",
        *notes,
    )
    return alt.LayerChart(layer=layers, width=_WIDTH, height=_HEIGHT, title=title)


def _coloured(levels: pl.DataFrame) -> tuple[alt.Chart, alt.Fill]:
    """The columns that shape the plane most have a colour each, and the others are grey."""
    weights = levels.group_by("column", maintain_order=True).agg(pl.sum("weight"))
    names = weights.sort("weight", descending=True, maintain_order=True)["column"].to_list()
    named = names[: len(COLUMN_COLOURS)]
    keys = [*map(brief, named), "other columns"][: len(names)]
    place = pl.col("column").replace_strict(named, range(len(named)), default=len(named))
    rows = levels.with_columns(column=place).sort("column", descending=True, maintain_order=True)
    colours = [*COLUMN_COLOURS[: len(named)], MUTED][: len(keys)]
    fill = alt.Fill("column:N").scale(domain=list(range(len(keys))), range=colours)
    legend = fill.legend(title="Column", labelExpr=lookup(keys), labelLimit=260)
    return chart_of(rows).mark_point(stroke=None, opacity=0.8), legend


def _levels(mca: FittedMCA, axes: Sequence[int]) -> pl.DataFrame:
    """The levels, those that contribute most to the plane first."""
    table = mca.levels
    across, up = (table.filter(pl.col("axis") == axis) for axis in axes)
    names = [f"{brief(name)} = {brief(level)}" for name, level in up["column", "level"].iter_rows()]
    weight = across["contribution"] * mca.spectrum[axes[0] - 1]
    weight += up["contribution"] * mca.spectrum[axes[1] - 1]
    columns = {"x": across["coordinate"], "y": up["coordinate"], "count": up["count"]}
    levels = pl.DataFrame({"name": names, "column": up["column"], **columns, "weight": weight})
    return levels.sort("weight", descending=True, maintain_order=True)


def _centre_marks(centres: pl.DataFrame, style: ClassStyle) -> alt.Chart:
    rows = centres.with_columns(pl.Series("class", style.captions))
    marks = chart_of(rows.with_row_index("code")).mark_point(size=230, opacity=1, strokeWidth=2.5)
    legend = style.legend(symbolStrokeWidth=2.5)
    chart: alt.Chart = marks.encode(style.colour(legend), style.shape(legend), tooltip="class:N")
    return chart


def _name_marks(named: pl.DataFrame, *position: alt.X | alt.Y) -> list[alt.Chart]:
    """Each name, and a line from it to its dot."""
    base = chart_of(named).encode(*position)
    text = base.mark_text(fontSize=10, color=INK, align=alt.ExprRef("datum.align"))
    line = base.mark_rule(color=INK, strokeWidth=0.6, xOffset=alt.ExprRef("-2 * datum.side"))
    return [line.encode(x2="dot_x:Q", y2="dot_y:Q"), text.encode(text="name:N")]


def _spread_out(levels: pl.DataFrame, obstacles: Floats, low: Floats, high: Floats) -> pl.DataFrame:
    """Put each name beside its dot where it covers no other; leave it out if none is free."""
    frame = np.array([_WIDTH, _HEIGHT])
    pixels = frame / (high - low)
    dots = (np.vstack([obstacles, levels["x", "y"].to_numpy()]) - low) * pixels
    taken, halves, placed = list(dots), [np.array([7, 7])] * len(dots), []
    for name, dot in zip(levels["name"], dots[len(obstacles) :], strict=True):
        half = np.array([_LETTER * len(name), _LINE]) / 2
        for rise, side in product((0, 14, -14, 28, -28), (1, -1)):
            start = dot + np.array([14 * side, rise])
            middle = start + half * [side, 0]
            inside = (middle >= half).all() and (middle <= frame - half).all()
            if inside and (abs(middle - np.array(taken)) >= half + halves).any(1).all():
                taken.append(middle)
                halves.append(half)
                ends = np.array([start, dot]) / pixels + low
                placed.append((name, "left" if side > 0 else "right", side, *ends.ravel()))
                break
    return pl.DataFrame(placed, ["name", "align", "side", "x", "y", "dot_x", "dot_y"], orient="row")
