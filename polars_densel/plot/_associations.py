"""Heat maps of how columns, or their levels, go together."""

import math
from collections.abc import Sequence

import altair as alt
import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._mca.burt import Burt
from polars_densel.plot._text import brief, chart_of, counted, heading, lookup, marked_axis

_MOST_CELLS = 20_000
_LONGEST_SIDE = 2020
_LEAST_LABELLED_CELL = 9
_BLUE_TO_RED = ["#053061", "#6bacd1", "#ffffff", "#e58368", "#67001f"]


def correlation_chart(correlations: pl.DataFrame) -> alt.Chart:
    size = math.isqrt(correlations.height)
    names = [brief(name) for name in correlations["other"].head(size)]
    values, rows = (
        correlations[part].to_numpy().reshape(size, -1) for part in ("correlation", "n")
    )
    words = "Correlations", f"{counted(size, size, 'column')}. A constant column is blank."
    return _matrix(values, rows, names, dict(enumerate(names)), words)


def burt_chart(burt: Burt) -> alt.Chart:
    """Raw counts would show only which levels are common, so colour is the excess over chance."""
    levels = burt.labels()
    names = [f"{brief(name)} = {brief(level)}" for name in levels for level in levels[name]]
    marks: dict[float, str] = dict(enumerate(names))
    if _cell_size(len(names)) < _LEAST_LABELLED_CELL:
        sizes = np.array([len(own) for own in levels.values()])
        middles = np.cumsum(sizes) - (sizes + 1) / 2
        marks = dict(zip(middles.tolist(), map(brief, levels), strict=True))
    note = (
        f"{len(names):,} levels of {counted(len(levels), len(levels), 'column')}. Two levels are "
        "red if they share more rows than chance gives, and blue if fewer."
    )
    return _matrix(burt.correlations(), burt.counts, names, marks, ("Burt table", note))


def _cell_size(cells: int) -> float:
    return min(float(np.clip(600 // cells, 11, 40)), _LONGEST_SIDE / cells)


def _matrix(
    values: Floats,
    counts: Floats,
    names: Sequence[str],
    marks: dict[float, str],
    words: tuple[str, str],
) -> alt.Chart:
    """A square of correlations. Only the strongest cells are drawn; the rest are nearly white."""
    strength, notes = np.nan_to_num(abs(values), nan=-1, posinf=-1), [words[1]]
    faintest = -1.0
    if np.count_nonzero(strength >= 0) > _MOST_CELLS:
        # Ties at 1, as among copies of a column, must not blank the very cells that matter.
        faintest = min(np.partition(strength.ravel(), -_MOST_CELLS - 1)[-_MOST_CELLS - 1], 0.99)
        notes.append(f"Correlations within ±{faintest:.2g} of zero are blank.")
    y, x = np.nonzero(strength > faintest)
    cell = _cell_size(len(names))
    side = round(cell * len(names))
    cells = chart_of({"x": x, "y": y, "r": values[y, x].round(3), "n": counts[y, x]})
    axis = marked_axis(
        [place + 0.5 for place in marks],
        marks.values(),
        title=None,
        labelFontSize=10 if cell >= 11 else 7.5,
        labelOverlap="greedy" if side < 8 * len(marks) else False,
        labelFlush=False,
        labelLimit=300,
        tickSize=3,
    )
    upright = axis.to_dict() | {"labelAngle": -90, "labelBaseline": "middle"}
    colour = alt.Color("r:Q", title="Correlation").scale(
        domain=[-1, -0.3, 0, 0.3, 1], range=_BLUE_TO_RED, interpolate="lab"
    )
    cells = cells.transform_calculate(
        x2="datum.x + 1",
        y2="datum.y + 1",
        row=lookup(names, "datum.y"),
        column=lookup(names, "datum.x"),
    )
    cells = cells.mark_rect(aria=False).encode(
        alt.X("x:Q", axis=upright).scale(domain=[0, len(names)], nice=False),
        alt.Y("y:Q", axis=axis).scale(domain=[len(names), 0], nice=False),
        colour,
        x2="x2:Q",
        y2="y2:Q",
        tooltip=[
            "row:N",
            "column:N",
            alt.Tooltip("r:Q", title="correlation"),
            alt.Tooltip("n:Q", title="rows", format=","),
        ],
    )
    chart: alt.Chart = cells.properties(width=side, height=side, title=heading(words[0], *notes))
    return chart
