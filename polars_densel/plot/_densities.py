"""A panel for each column: the classes' curves, their point masses, and the area between two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._density.curves import Shape
from polars_densel._density.scores import Scores
from polars_densel.plot._colours import ClassStyle
from polars_densel.plot._text import (
    brief,
    caption,
    chart_of,
    counted,
    heading,
    marked_axis,
    shortened,
    shown,
    value_labels,
    versus,
)
from polars_densel.plot._window import RankWindow, Window, drawing_of

PANELS = 12
_WIDTH, _HEIGHT = 280, 130
_BAR_AXIS_WIDTH = 48
_MOST_LEVELS = 12
_MOST_BARS = 48
_FEW_CLASSES = 7
_VISIBLE_MASS = 0.005
_TALLEST = 8
_SHADE: dict[str, Any] = {"color": "#8a8f98", "opacity": 0.3}
_NOTE: dict[str, Any] = {"titleFontWeight": "normal", "titleFontSize": 10, "titleColor": "#555"}


def density_chart(scores: Scores, choices: pl.DataFrame, wrap: int = 3) -> alt.ConcatChart:
    """A panel for each row of `choices`: a `feature`, and the pair to shade."""
    task, classes = scores.task, scores.classes
    real = dict(zip(task.features, scores.beyond_chance, strict=True))
    style, panels = ClassStyle(classes.labels), []
    for name, first, second in choices["feature", "class", "other"].iter_rows():
        detail = scores.details[name]
        pair = classes.position(first, "pair"), classes.position(second, "pair")
        panel = _Panel(detail.shape(), task.source.schema[name], pair, style)
        doubt = "" if real[name] else " (within chance)"
        panels.append(
            panel.chart(name, f"ratio {detail.ratio[pair]:.2f}{doubt}: {versus(first, second)}")
        )
    title = heading(
        "How each class is spread",
        f"{counted(len(panels), len(task.features), 'column')}. Grey: where the named pair "
        "differs; that area is the ratio, from 0 (alike) to 2 (no overlap).",
    )
    grid = alt.ConcatChart(concat=panels, columns=wrap, spacing=26)
    return alt.ConcatChart(concat=[_key(style, wrap), grid], columns=1, title=title, spacing=14)


def _key(style: ClassStyle, wrap: int) -> alt.Chart:
    """One legend for all panels, whether they hold curves or bars."""
    longest = max(len(brief(label)) for label in style.labels)
    legend = style.legend(
        orient="top",
        direction="horizontal",
        columns=max(wrap * _WIDTH // (48 + 5 * longest), 1),
        rowPadding=0,
        clipHeight=14,
        symbolType="stroke",
        symbolStrokeWidth=3,
        symbolSize=600,
        offset=0,
        titlePadding=2,
    )
    lines = chart_of({"code": np.arange(len(style.labels))}).mark_line(aria=False)
    key: alt.Chart = lines.encode(style.colour(legend), style.dash(legend))
    return key.properties(width=1, height=1, view=alt.ViewBackground(stroke=None))


@dataclass(frozen=True)
class _Panel:
    shape: Shape
    dtype: pl.DataType
    pair: tuple[int, int]
    style: ClassStyle

    def chart(self, name: str, note: str) -> alt.VConcatChart:
        levels = len(self.shape.point_levels)
        smooth = self.shape.mass.sum(1).max(initial=0) > (_VISIBLE_MASS if levels else 0)
        if smooth and levels:
            width = min(20 + 18 * levels, 100)
            parts = [self._curves(_WIDTH - width - _BAR_AXIS_WIDTH), self._bars(width)]
        elif smooth:
            parts = [self._curves(_WIDTH)]
        else:
            parts = [self._bars(_WIDTH - _BAR_AXIS_WIDTH)]
        below = caption(note, fontSize=11, fontWeight="normal", color="#555")
        body = alt.HConcatChart(hconcat=parts, spacing=10, title=below)
        return alt.VConcatChart(vconcat=[body], title=caption(brief(name), fontSize=13, offset=2))

    def _by_class(self, values: Floats, **columns: Any) -> pl.DataFrame:
        """Values by class and place as rows, with the pair last so that it is drawn on top."""
        classes, places = values.shape
        code = np.repeat(np.arange(classes), places)
        rows = pl.DataFrame(columns)[np.tile(np.arange(places), classes)]
        return rows.with_columns(code=code, y=values.ravel(), paired=np.isin(code, self.pair))

    def _curves(self, width: int) -> alt.LayerChart:
        window, places, heights = drawing_of(self.shape.x, self.shape.mass, self.pair)
        pair = heights[list(self.pair)]
        # A very narrow class runs off the top rather than flatten the wider one of the pair.
        top = 1.05 * min(heights.max(), _TALLEST * max(pair.max(1).min(), 1))
        beyond = (self.shape.mass.sum(1) - heights.mean(1)).max()
        notes = ["peak cut off"] if heights.max() > top else []
        notes += [f"up to {beyond:.0%} off the axis"] if beyond >= 0.01 else []
        x = alt.X("x:Q", scale=alt.Scale(domain=[0, 1]), axis=self._axis(window, width, notes))
        y = alt.Y("y:Q", scale=alt.Scale(domain=[0, top]), axis=None)
        gap = chart_of({"x": places, "y": pair.min(0), "y2": pair.max(0)})
        rows, few = self._by_class(heights, x=places), len(heights) <= _FEW_CLASSES
        others = chart_of(rows.filter(~pl.col("paired")).drop("paired")).mark_line(
            strokeWidth=1.1 if few else 0.8, opacity=0.7 if few else 0.4, clip=True
        )
        both = chart_of(rows.filter("paired").drop("paired")).mark_line(strokeWidth=2.2, clip=True)
        looks = (self.style.colour(), self.style.dash())
        layers = [
            gap.mark_area(clip=True, **_SHADE).encode(x, y, y2="y2:Q"),
            *(lines.encode(x, y, *looks) for lines in (others, both)),
        ]
        return alt.LayerChart(layer=layers, width=width, height=_HEIGHT)

    def _axis(self, window: Window | RankWindow, width: int, notes: list[str]) -> alt.Axis:
        ticks = window.ticks(max(width // 40, 4))
        if isinstance(window, RankWindow):
            notes = ["scale of ranks", *notes]
        elif window.unit is not None:
            notes = ["log-like scale", *notes]
        return marked_axis(
            window.places(ticks).round(5).tolist(),
            value_labels(ticks, self.shape.origin, self.dtype),
            title=notes or None,
            labelOverlap="greedy",
            labelSeparation=6,
            **_NOTE,
        )

    def _levels(self) -> tuple[list[str], Floats]:
        """The labels and shares of the point masses, with the rarest pooled if there are many."""
        shape, labels = self.shape, []
        if not shape.point_levels:  # the published recipe, on a column without a finite value
            return ["(no values)"], np.zeros((len(self.style.labels), 1))
        finite = np.isfinite(shape.point_x)
        numbers = iter(value_labels(shape.point_x[finite], shape.origin, self.dtype))
        for level, x, is_finite in zip(shape.point_levels, shape.point_x, finite, strict=True):
            labels.append(next(numbers) if is_finite else shown(x if level is None else level))
        order = np.argsort(shape.point_x, kind="stable")
        if len(order) <= _MOST_LEVELS:
            return [labels[at] for at in order], shape.point_mass[:, order]
        largest = np.argsort(-shape.point_mass[list(self.pair)].max(0), kind="stable")
        kept = order[np.isin(order, largest[: _MOST_LEVELS - 1])]
        rest = np.delete(shape.point_mass, kept, axis=1).sum(1, keepdims=True)
        names = [*(labels[at] for at in kept), f"({len(order) - len(kept):,} more)"]
        return names, np.hstack([shape.point_mass[:, kept], rest])

    def _bars(self, width: int) -> alt.LayerChart:
        """A bar for each class where there is room; else for the pair, and a dot for the others."""
        labels, shares = self._levels()
        levels, pair = np.arange(len(labels)), shares[list(self.pair)]
        roomy = len(shares) <= _FEW_CLASSES and shares.size <= _MOST_BARS * width / _WIDTH
        barred = list(range(len(shares))) if roomy else list(self.pair)
        slot = pl.col("code").replace_strict(barred, range(len(barred)), default=None)
        each = 0.7 / (len(barred) + (len(barred) < len(shares)))  # the dots get a lane too
        rows = self._by_class(shares, level=levels, value=labels).with_columns(
            x=pl.col("level") + 0.15 + each * slot.fill_null(2.5),
            x2=pl.col("level") + 0.15 + each * (slot + 1),
            name=pl.col("code").replace_strict(dict(enumerate(map(shown, self.style.labels)))),
        )
        x = alt.X("x:Q", scale=alt.Scale(domain=[0, len(labels)], nice=False))
        x = x.axis(_level_axis(labels, width))
        y = alt.Y("y:Q").scale(domain=[0, 1.06 * (shares.max() or 1)], nice=False)
        y = y.axis(format="%", tickCount=3, title="share of class", orient="right", **_NOTE)
        tips = [alt.Tooltip("name:N", title="class"), "value:N"]
        tips.append(alt.Tooltip("y:Q", title="share", format=".1%"))
        gap = {"x": levels + 0.07, "x2": levels + 0.93, "y": pair.min(0), "y2": pair.max(0)}
        bars = chart_of(rows.drop_nulls("x2")).mark_rect()
        strength = alt.Opacity("paired:N", legend=None).scale(domain=[False, True], range=[0.55, 1])
        dots = chart_of(rows.filter(pl.col("x2").is_null() & (pl.col("y") > 0)))
        looks = (x, y, self.style.colour(), strength)
        layers = [
            chart_of(gap).mark_rect(**_SHADE).encode(x, y, x2="x2:Q", y2="y2:Q"),
            bars.encode(*looks, x2="x2:Q", y2=alt.datum(0), tooltip=tips),
            dots.mark_circle(size=16, stroke="white", strokeWidth=0.5).encode(*looks, tooltip=tips),
        ]
        return alt.LayerChart(layer=layers, width=width, height=_HEIGHT)


def _level_axis(labels: Sequence[str], width: int) -> alt.Axis:
    labels = [shortened(label, 20) for label in labels]
    crowded = any(3 * len(one + next_) > width / len(labels) for one, next_ in pairwise(labels))
    middles = [at + 0.5 for at in range(len(labels))]
    return marked_axis(
        middles, labels, title=None, labelAngle=-60 * crowded, labelOverlap=False, labelFlush=False
    )
