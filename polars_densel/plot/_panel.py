"""One column's panel: the classes' curves, their point masses, and the area between two."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.value_labels import value_labels
from polars_densel._density.curves import Shape
from polars_densel.plot._colours import ClassStyle
from polars_densel.plot._layout import layered
from polars_densel.plot._text import chart_of, marked_axis, shortened, shown
from polars_densel.plot._ticks import NOTE, ticks_of
from polars_densel.plot._window import RankWindow, Window, drawing_of

WIDTH, HEIGHT = 280, 130
_BAR_AXIS_WIDTH = 48
_MOST_LEVELS = 12
_MOST_BARS = 48
_FEW_CLASSES = 7
_VISIBLE_MASS = 0.005
_TALLEST = 8
_ROWS_FOR_A_CURVE = 20
"""Fewer values are drawn as they are, since a curve would claim a shape that they cannot show."""
_MOST_DOTS = 60
_HALF_A_LETTER = 3.6
"""In pixels, of a capital."""
_SHADE: dict[str, Any] = {"color": "#8a8f98", "opacity": 0.3}


@dataclass(frozen=True)
class Panel:
    shape: Shape
    dtype: pl.DataType
    pair: tuple[int, int]
    style: ClassStyle
    values: Sequence[Floats]
    """By class: the sampled values that are no point masses, in order."""
    codes: Sequence[int]
    """By class: its place in the style."""
    whole: bool
    width: int = WIDTH

    def parts(self) -> list[alt.LayerChart]:
        levels = len(self.shape.point_levels)
        smooth = self.shape.mass.sum(1).max(initial=0) > (_VISIBLE_MASS if levels else 0)
        spread = self._dots if any(map(self._is_small, self.pair)) else self._curves
        if smooth and levels:
            width = min(20 + 18 * levels, 100)
            return [spread(self.width - width - _BAR_AXIS_WIDTH), self._bars(width)]
        return [spread(self.width) if smooth else self._bars(self.width - _BAR_AXIS_WIDTH)]

    def _is_small(self, at: int) -> bool:
        return 0 < len(self.values[at]) < _ROWS_FOR_A_CURVE

    def _by_class(self, values: Floats, **columns: Any) -> pl.DataFrame:
        """Values by class and place as rows."""
        classes, places = values.shape
        own = np.repeat(np.arange(classes), places)
        rows = pl.DataFrame(columns)[np.tile(np.arange(places), classes)]
        code, paired = np.array(self.codes)[own], np.isin(own, self.pair)
        return rows.with_columns(code=code, y=values.ravel(), paired=paired)

    def _dots(self, width: int) -> alt.LayerChart:
        """A lane for each class, with a dot for each value and a stroke at their median."""
        lanes = sorted(self.pair) if len(self.values) > _FEW_CLASSES else range(len(self.values))
        every = np.concatenate([self.values[at] for at in lanes])
        window, notes = Window.around(every), ["a dot for each row; a stroke at the median"]
        if max(len(self.values[at]) for at in lanes) > _MOST_DOTS:
            notes = [f"up to {_MOST_DOTS} rows of a class; a stroke at the median"]
        dots, medians = [], []
        for lane, at in enumerate(lanes):
            if len(own := self.values[at]):
                picks = np.unique(np.linspace(0, len(own) - 1, _MOST_DOTS).round().astype(int))
                jitter = (np.arange(len(picks)) * 2 % 5 - 2) / 10
                columns = {"x": window.places(own[picks]), "lane": lane + jitter}
                dots.append(pl.DataFrame(columns | {"code": self.codes[at]}))
                medians.append({"x": float(np.median(window.places(own))), "lane": float(lane)})
        x, y = self._x(window, width, notes), alt.Y("lane:Q", axis=None)
        y = y.scale(domain=[len(lanes) - 0.5, -0.5], nice=False)
        layers = [
            chart_of(pl.concat(dots)).mark_circle(size=30).encode(x, y, self.style.colour()),
            chart_of(pl.DataFrame(medians))
            .mark_tick(orient="vertical", size=18, thickness=2, color="#222")
            .encode(x, y),
        ]
        return layered(layers, width=width, height=HEIGHT)

    def _curves(self, width: int) -> alt.LayerChart:
        window, places, heights = drawing_of(
            self.shape.x, self.shape.mass, self.pair, stepped=self.whole
        )
        small = [at for at in range(len(heights)) if self._is_small(at)]
        pair, highest = heights[list(self.pair)], np.delete(heights, small, axis=0).max()
        # A very narrow class runs off the top rather than flatten the wider one of the pair.
        top = 1.05 * min(highest, _TALLEST * max(pair.max(1).min(), 1))
        beyond = (self.shape.mass.sum(1) - heights.mean(1)).max()
        notes = ["peak cut off"] if highest > top else []
        notes += [f"up to {beyond:.0%} off the axis"] if beyond >= 0.01 else []
        x = self._x(window, width, notes)
        y = alt.Y("y:Q", scale=alt.Scale(domain=[0, top]), axis=None)
        gap = chart_of({"x": places, "y": pair.min(0), "y2": pair.max(0)})
        rows, few = self._by_class(heights, x=places), len(heights) <= _FEW_CLASSES
        rows = rows.filter(~pl.col("code").is_in([self.codes[at] for at in small]))
        is_fine = len(places) > 2 * WIDTH  # thick lines would blot each other out
        others = chart_of(rows.filter(~pl.col("paired")).drop("paired")).mark_line(
            strokeWidth=1.1 if few else 0.8, opacity=0.7 if few and not is_fine else 0.3, clip=True
        )
        both = chart_of(rows.filter("paired").drop("paired")).mark_line(
            strokeWidth=0.8 if is_fine else 2.2, clip=True
        )
        looks = (self.style.colour(), self.style.dash())
        layers = [
            gap.mark_area(clip=True, **_SHADE).encode(x, y, alt.Y2("y2:Q")),
            *(lines.encode(x, y, *looks) for lines in (others, both)),
        ]
        for at in small:
            dots = chart_of({"x": window.places(self.values[at]), "code": self.codes[at]})
            layers.append(dots.mark_circle(clip=True, y=HEIGHT - 4).encode(x, looks[0]))
        return layered(layers, width=width, height=HEIGHT)

    def _x(self, window: Window | RankWindow, width: int, notes: list[str]) -> alt.X:
        ticks = ticks_of(window, self.shape, self.dtype, width, whole=self.whole)
        title = [*ticks.notes, *notes] or None
        axis = marked_axis(
            ticks.places,
            ticks.labels,
            title=title,
            labelOverlap="greedy",
            labelSeparation=6,
            **NOTE,
        )
        return alt.X("x:Q", scale=alt.Scale(domain=[0, 1]), axis=axis)

    def _levels(self) -> tuple[list[str], Floats, str | None]:
        """The labels and shares of the point masses; of many, the largest, and a note."""
        shape, labels = self.shape, []
        if not shape.point_levels:  # the published recipe, on a column without a finite value
            return ["(no values)"], np.zeros((len(self.codes), 1)), None
        finite = np.isfinite(shape.point_x)
        numbers = iter(value_labels(shape.point_x[finite], shape.origin, self.dtype))
        for level, x, is_finite in zip(shape.point_levels, shape.point_x, finite, strict=True):
            labels.append(next(numbers) if is_finite else shown(x if level is None else level))
        pair, order = shape.point_mass[list(self.pair)], np.argsort(shape.point_x, kind="stable")
        largest = np.argsort(-pair.max(0), kind="stable")
        kept, note = order[np.isin(order, largest[:_MOST_LEVELS])], None
        if len(rest := largest[_MOST_LEVELS:]):
            share = pair[:, rest].sum(1).mean()
            note = f"not drawn: {len(rest):,} rarer, with {share:.0%} of a class on average"
        return [labels[at] for at in kept], shape.point_mass[:, kept], note

    def _bars(self, width: int) -> alt.LayerChart:
        """A bar for each class where there is room; else for the pair, and a dot for the others."""
        labels, shares, note = self._levels()
        levels, pair = np.arange(len(labels)), shares[list(self.pair)]
        roomy = len(shares) <= _FEW_CLASSES and shares.size <= _MOST_BARS * width / WIDTH
        barred = list(self.codes) if roomy else [self.codes[at] for at in self.pair]
        slot = pl.col("code").replace_strict(barred, range(len(barred)), default=None)
        each = 0.7 / (len(barred) + (len(barred) < len(shares)))  # the dots get a lane too
        rows = self._by_class(shares, level=levels, value=labels).with_columns(
            x=pl.col("level") + 0.15 + each * slot.fill_null(2.5),
            x2=pl.col("level") + 0.15 + each * (slot + 1),
            name=pl.col("code").replace_strict(dict(enumerate(self.style.captions))),
        )
        x = alt.X("x:Q", scale=alt.Scale(domain=[0, len(labels)], nice=False))
        x = x.axis(_level_axis(labels, width, note))
        y = alt.Y("y:Q").scale(domain=[0, 1.06 * (shares.max() or 1)], nice=False)
        y = y.axis(format="%", tickCount=3, title="share of its rows", orient="right", **NOTE)
        tips = [alt.Tooltip("name:N", title="class"), alt.Tooltip("value:N")]
        tips.append(alt.Tooltip("y:Q", title="share", format=".1%"))
        gap = {"x": levels + 0.07, "x2": levels + 0.93, "y": pair.min(0), "y2": pair.max(0)}
        bars = chart_of(rows.drop_nulls("x2")).mark_rect()
        strength = alt.Opacity("paired:N", legend=None).scale(domain=[False, True], range=[0.55, 1])
        dots = chart_of(rows.filter(pl.col("x2").is_null() & (pl.col("y") > 0)))
        looks = (x, y, self.style.colour(), strength)
        layers = [
            chart_of(gap).mark_rect(**_SHADE).encode(x, y, alt.X2("x2:Q"), alt.Y2("y2:Q")),
            bars.encode(*looks, alt.X2("x2:Q"), alt.Y2Datum(0), tooltip=tips),
            dots.mark_circle(size=16, stroke="white", strokeWidth=0.5).encode(*looks, tooltip=tips),
        ]
        return layered(layers, width=width, height=HEIGHT)


def _level_axis(labels: Sequence[str], width: int, note: str | None) -> alt.Axis:
    labels = [shortened(label, 20) for label in labels]
    crowded = any(
        _HALF_A_LETTER * len(one + next_) > width / len(labels) for one, next_ in pairwise(labels)
    )
    middles = [at + 0.5 for at in range(len(labels))]
    return marked_axis(
        middles,
        labels,
        title=note,
        **NOTE,
        labelAngle=-45 * crowded,
        labelOverlap=False,
        labelFlush=False,
    )
