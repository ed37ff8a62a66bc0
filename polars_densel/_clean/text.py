"""Which kind of value a column of text holds."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._columns.levels import is_missing
from polars_densel._columns.parsers.numbers import Numbers
from polars_densel._columns.parsers.protocol import Conventions, Doubt, Observations, Parser
from polars_densel._columns.parsers.shapes import MOST_SHAPES, Shapes
from polars_densel._columns.parsers.times import Times
from polars_densel._engine.source import Each

PARSERS: dict[str, type[Parser]] = {"number": Numbers, "time": Times}
"""By the name that a recipe gives each. The first that can read a column does."""
_WORDS = Doubt("it holds labels, and no numbers or dates", None)


@dataclass(frozen=True)
class TextSurvey:
    blanks: int
    markers: int
    """Blanks included."""
    evidence: Each[Observations] | None
    """For each parser; None if the values are too varied for any."""

    @classmethod
    def of(cls, text: pl.Series, rows: pl.Series | None = None) -> TextSurvey:
        """From all values, or from the distinct ones and their `rows`."""
        text = text.drop_nulls()
        if (shapes := Shapes.of(text, MOST_SHAPES)) is None:
            blank = is_missing(text)
            return cls(int((blank if rows is None else rows.filter(blank)).sum()), 0, None)
        if rows is not None:
            counts = np.bincount(shapes.numbers, rows.to_numpy(), len(shapes.counts))
            shapes = shapes._replace(counts=counts.astype(int).tolist())
        counted = zip(shapes.examples, shapes.counts, strict=True)
        blanks = sum(count for example, count in counted if not example.strip())
        markers = sum(shapes.counts) - sum(shapes.present().values())
        return cls(blanks, markers, Each(parser.survey(shapes) for parser in PARSERS.values()))

    def merge(self, later: TextSurvey) -> TextSurvey:
        both = self.evidence.merge(later.evidence) if self.evidence and later.evidence else None
        return TextSurvey(self.blanks + later.blanks, self.markers + later.markers, both)

    def settle(self, conventions: Conventions) -> Parser | Doubt:
        """How to read the column, or why it stays text."""
        for parser, seen in zip(PARSERS.values(), self.evidence or (), strict=False):
            if (verdict := parser.settle(seen, conventions)) is not None:
                return verdict
        return _WORDS
