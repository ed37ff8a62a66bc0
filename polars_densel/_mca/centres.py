"""Where the classes lie on the axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns.bands import Bands
from polars_densel._columns.classes import Classes, count_classes
from polars_densel._columns.roles import Roles
from polars_densel._columns.target import counted_classes_or_bands
from polars_densel._engine.source import Batch, Source
from polars_densel._mca.step import FittedMCA


@dataclass(frozen=True)
class _Totals:
    sums: Floats

    def merge(self, later: _Totals) -> _Totals:
        return _Totals(self.sums + later.sums)


class Centres(NamedTuple):
    classes: Classes
    places: pl.DataFrame
    """Each `class` at the `x` and `y` that it would have as a level which took no part."""


def class_centres(projected: Source, target: str, mca: FittedMCA, axes: Sequence[int]) -> Centres:
    """Of a numeric target, those of its bands."""
    roles = Roles(target)
    classes = counted_classes_or_bands(projected, roles)
    if isinstance(classes, Bands):
        projected = projected.then(classes)
        classes = replace(count_classes(projected, roles), bands=classes)
    names = [mca.names[axis - 1] for axis in axes]

    def summarise(batch: Batch) -> _Totals:
        codes = classes.codes(batch.rows)
        parts = [None, *(batch.rows[name].to_numpy() for name in names)]
        return _Totals(np.array([np.bincount(codes, part, len(classes) + 1) for part in parts]))

    rows, *sums = projected.reduce([target, *names], summarise).sums[:, :-1]
    x, y = (
        total / np.maximum(rows, 1) / np.sqrt(mca.spectrum[axis - 1])
        for total, axis in zip(sums, axes, strict=True)
    )
    return Centres(classes, pl.DataFrame({"class": classes.labels, "x": x, "y": y}))
