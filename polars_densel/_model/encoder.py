"""Columns as the matrix that a scikit-learn estimator takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.conform import conformed, conversion, tag_of
from polars_densel._columns.kinds import is_text
from polars_densel._engine.frames import column
from polars_densel._engine.threads import in_parallel
from polars_densel._model.categories import CategoryEncoding, Outcome
from polars_densel._model.quantities import MomentEncoding, QuantityEncoding

_CHUNK_ROWS = 2**14


type _Part = QuantityEncoding | MomentEncoding | CategoryEncoding


@dataclass(frozen=True)
class Encoder:
    """Numbers stay numbers, categories become indicators or rates, and gaps stay visible."""

    tags: dict[str, str]
    parts: dict[str, _Part]
    for_trees: bool

    @classmethod
    def fit(
        cls,
        rows: pl.DataFrame,
        names: Sequence[str],
        outcome: Outcome,
        *,
        takes_nan: bool,
        for_trees: bool,
    ) -> tuple[Encoder, Floats]:
        """And the matrix to train on, in which no row's own class has a part."""

        def fitted(name: str) -> tuple[_Part, list[Floats]]:
            values, crossed = column(rows, name), None
            part: _Part
            if is_text(values.dtype):
                part, crossed = CategoryEncoding.of(
                    values, outcome, ordered=for_trees and takes_nan
                )
            else:
                kind = (
                    MomentEncoding
                    if isinstance(values.dtype, pl.Date | pl.Datetime)
                    else QuantityEncoding
                )
                part = kind.of(values, takes_nan=takes_nan)
            return part, crossed or part.encode(values)

        found = dict(zip(names, in_parallel(fitted, names), strict=True))
        tags = {name: tag_of(rows.get_column(name).dtype) for name in names}
        encoder = cls(tags, {name: part for name, (part, _) in found.items()}, for_trees)
        return encoder, encoder._stacked([own for _, own in found.values()], rows.height)

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each column's place in the matrix."""
        ends = np.cumsum([0, *(len(part.names("")) for part in self.parts.values())])
        return {name: slice(ends[at], ends[at + 1]) for at, name in enumerate(self.parts)}

    @cached_property
    def names(self) -> list[str]:
        return [made for name, part in self.parts.items() for made in part.names(name)]

    def matrix(self, rows: pl.DataFrame) -> Floats:
        def encoded(name: str) -> list[Floats]:
            values = column(rows, name)
            reading = conversion(name, self.tags[name], values.dtype)
            return self.parts[name].encode(conformed(values, reading))

        return self._stacked(in_parallel(encoded, list(self.parts)), rows.height)

    def _stacked(self, groups: list[list[Floats]], height: int) -> Floats:
        """Trees get single precision, so that Float32 and Float64 fall on one side of a split."""
        columns = [made for group in groups for made in group]
        matrix = np.empty((height, len(columns)), np.float32 if self.for_trees else float)

        def fill(start: int) -> None:
            chunk = slice(start, start + _CHUNK_ROWS)
            matrix[chunk] = np.array([values[chunk] for values in columns], matrix.dtype).T

        in_parallel(fill, range(0, height if columns else 0, _CHUNK_ROWS))
        return matrix
