"""Colours that colour-blind readers can tell apart, and the look of each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

from polars_densel._arrays import Ints
from polars_densel._columns.classes import Classes
from polars_densel.plot._text import brief, lookup

# These are not class colours, so that no reader takes a bar for a class.
CHOSEN = "#55738f"
MUTED = "#ccd1d6"
INK = "#222222"

_OKABE_ITO = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000"]
_PAUL_TOL = [
    *("#332288", "#999933", "#882255", "#44aa99", "#cc6677", "#117733", "#aa4499"),
    *("#ddcc77", "#004488", "#ee3377", "#88ccee", "#663333", "#99dd55", "#777777"),
    *("#ee8866", "#225555", "#ffaabb", "#666633", "#6699cc", "#cc3311", "#222255"),
]
_COLOURS = _OKABE_ITO + _PAUL_TOL
MOST_CLASSES = len(_COLOURS)
_LOW_TO_HIGH = ["#0072b2", "#a98bc9", "#d55e00"]
COLUMN_COLOURS = _PAUL_TOL[:7]
"""For the columns on a factor map, where the first colours are taken by the classes."""
# Colour alone cannot carry more than seven classes, so each further seven get a new pattern.
_DASHES = [[1, 0], [6, 2], [2, 2], [7, 2, 2, 2], [10, 4]]
_SHAPES = ["circle", "square", "triangle-up", "diamond", "cross"]


@dataclass(frozen=True)
class ClassStyle:
    """Encodings of the field `code`, a class's position among `labels`."""

    labels: pl.Series
    captions: Sequence[str]
    ordered: bool = False
    """Whether the classes are bands of a number."""

    @classmethod
    def of(cls, classes: Classes, codes: Ints) -> ClassStyle:
        """Of the classes with these numbers."""
        captions = [
            f"{brief(classes.captions[at])} (n = {classes.counts[at]:,.0f})" for at in codes
        ]
        return cls(classes.labels.gather(codes), captions, classes.bands is not None)

    @property
    def _places(self) -> list[int]:
        """An Enum's classes keep their colours even in a frame that lacks some of them."""
        if (
            isinstance(dtype := self.labels.dtype, pl.Enum)
            and len(dtype.categories) <= MOST_CLASSES
        ):
            return self.labels.to_physical().to_list()
        return list(range(len(self.labels)))

    def _scale(self, looks: list[Any], run: int) -> alt.Scale:
        chosen = [looks[place // run % len(looks)] for place in self._places]
        return alt.Scale(domain=list(range(len(chosen))), range=chosen)

    def colour(self, legend: alt.Legend | None = None) -> alt.Color:
        return alt.Color(
            "code:N",
            scale=self._scale(_LOW_TO_HIGH if self.ordered else _COLOURS, 1),
            legend=legend,
        )

    def dash(self, legend: alt.Legend | None = None) -> alt.StrokeDash:
        return alt.StrokeDash("code:N", scale=self._scale(_DASHES, len(_OKABE_ITO)), legend=legend)

    def shape(self, legend: alt.Legend | None = None) -> alt.Shape:
        return alt.Shape("code:N", scale=self._scale(_SHAPES, len(_OKABE_ITO)), legend=legend)

    def legend(self, **options: Any) -> alt.Legend:
        names = lookup(self.captions)
        return alt.Legend(
            title=None,
            labelExpr=names,
            labelLimit=320,
            symbolLimit=60,
            **options,
        )
