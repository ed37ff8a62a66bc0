"""A grid of density panels, one for each column."""

from collections.abc import Mapping
from dataclasses import dataclass

import altair as alt
import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.kinds import is_text
from polars_densel._columns.numbers import as_floats
from polars_densel._density.curves import Shape
from polars_densel._density.details import Detail, Quantity
from polars_densel._density.scores import Scores
from polars_densel._engine.frames import column
from polars_densel.plot._colours import MOST_CLASSES, ClassStyle
from polars_densel.plot._layout import in_grid, titled
from polars_densel.plot._panel import WIDTH, Panel
from polars_densel.plot._text import brief, chart_of, counted, heading, versus

PANELS = 12
GREY = (
    "Grey: where the named pair differs; that area is the ratio, from 0 (alike) to 2 (no overlap)."
)

type _Pair = tuple[int, int]


@dataclass(frozen=True)
class DensityPanels:
    """Of more classes than there are colours, each panel has just its own pair."""

    scores: Scores
    pairs: Mapping[str, _Pair]
    drawn: Ints
    style: ClassStyle

    @classmethod
    def of(cls, scores: Scores, choices: pl.DataFrame) -> DensityPanels:
        """`choices` has a `feature` for each panel, and the `class` and `other` to shade."""
        classes = scores.classes
        pairs = {
            name: (classes.position(first, "pair"), classes.position(second, "pair"))
            for name, first, second in choices["feature", "class", "other"].iter_rows()
        }
        many = len(classes) > MOST_CLASSES
        drawn = np.unique(list(pairs.values())) if many else np.arange(len(classes))
        return cls(scores, pairs, drawn, ClassStyle.of(classes, drawn))

    @property
    def left_out(self) -> list[str]:
        """For a subtitle."""
        classes = len(self.scores.classes)
        note = f"Of {classes:,} classes, each panel draws only the pair that it separates best."
        return [note] if classes > MOST_CLASSES else []

    def charts(self, width: int = WIDTH) -> dict[str, tuple[list[alt.LayerChart], str]]:
        """Each column's panel, and a note of its ratio."""
        scores = self.scores

        def draw(name: str, detail: Detail) -> tuple[Panel, str]:
            pair, doubt = self.pairs[name], "" if name in scores.real else " (within chance)"
            names = versus(*(scores.classes.names[code] for code in pair))
            note = f"ratio {detail.ratio[pair]:.2f}{doubt}: {names}"
            return self._panel(name, detail, width), note

        found = scores.digests(list(self.pairs), draw)
        return {name: (panel.parts(), note) for name, (panel, note) in found.items()}

    def _panel(self, name: str, detail: Detail, width: int) -> Panel:
        pair, passes = self.pairs[name], self.scores.passes
        own = sorted(pair) if len(self.scores.classes) > MOST_CLASSES else self.drawn.tolist()
        steps = detail.steps() if isinstance(detail, Quantity) else None
        shape, dtype = _of_classes(steps or detail.shape(), own), passes.problem.source.schema[name]
        values: list[Floats] = [np.empty(0)] * len(own)
        if not is_text(dtype):
            sampled = column(passes.sample.rows, name)
            values = [as_floats(sampled.gather(passes.picks[at]), shape.origin) for at in own]
            values = [np.sort(x[np.isfinite(x) & ~np.isin(x, shape.point_x)]) for x in values]
        within, codes = (own.index(pair[0]), own.index(pair[1])), self.drawn.searchsorted(own)
        return Panel(shape, dtype, within, self.style, values, codes.tolist(), bool(steps), width)

    def key(self, width: int) -> alt.Chart:
        """One legend for all panels, whether they hold curves or bars."""
        legend = self.style.legend(
            orient="top",
            direction="horizontal",
            columns=max(width // (48 + 5 * max(map(len, self.style.captions))), 1),
            rowPadding=0,
            clipHeight=14,
            symbolType="stroke",
            symbolStrokeWidth=3,
            symbolSize=600,
            offset=0,
            titlePadding=2,
        )
        lines = chart_of({"code": np.arange(len(self.drawn))}).mark_line(aria=False)
        key: alt.Chart = lines.encode(self.style.colour(legend), self.style.dash(legend))
        return key.properties(width=1, height=1, view=alt.ViewBackground(stroke=None))

    def grid(self, wrap: int, title: alt.Title) -> alt.ConcatChart:
        panels = [titled(chart, brief(name), note) for name, (chart, note) in self.charts().items()]
        grid = in_grid(panels, columns=wrap, spacing=26)
        parts = [self.key(wrap * WIDTH), grid]
        return in_grid(parts, columns=1, title=title, spacing=14)


def _of_classes(shape: Shape, codes: list[int]) -> Shape:
    mass, points = (part[codes] if len(part) else part for part in (shape.mass, shape.point_mass))
    return shape._replace(density=np.empty((0, 0)), mass=mass, point_mass=points)


def density_chart(scores: Scores, choices: pl.DataFrame, wrap: int) -> alt.ConcatChart:
    panels = DensityPanels.of(scores, choices)
    note = f"{counted(choices.height, len(scores.problem.features), 'column')}. {GREY}"
    return panels.grid(wrap, heading("How each class is spread", note, *panels.left_out))
