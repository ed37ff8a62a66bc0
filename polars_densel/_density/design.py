"""How each row is counted: for which class and bucket, and with what weight."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.roles import Roles
from polars_densel._columns.sample import Sample
from polars_densel._columns.weights import read_weights
from polars_densel._density.buckets import Buckets, clusterings_of
from polars_densel._density.comparison import Counts
from polars_densel._density.problem import Problem
from polars_densel._density.repeats import copies_by_class
from polars_densel._density.strata import Strata
from polars_densel._engine.frames import only

_BUCKETS = (16, 64)
_BUCKETS_OF_ALL_CLASSES = 512
"""A few dozen buckets estimate a variance well. Many classes get fewer, to bound the counts."""


class Layers(NamedTuple):
    """Rows are counted once for each kind of cluster, and once more for their squared weights."""

    codes: Ints
    """By layer and row: bucket and class in one number."""
    weights: Floats
    """By layer and row; empty if every weight is 1."""


@dataclass(frozen=True)
class Design:
    classes: Classes
    roles: Roles
    clusterings: list[Buckets]
    strata: Strata | None
    copies: Floats

    @classmethod
    def of(cls, problem: Problem, sample: Sample, picks: Ints) -> Design:
        classes, roles = sample.classes, problem.roles
        rows = only(sample.rows, roles.context_and_given)[picks]
        most = int(np.clip(_BUCKETS_OF_ALL_CLASSES // len(classes), *_BUCKETS))
        clusterings = clusterings_of(rows, roles, most)
        strata = Strata.of(problem.source, rows, classes, roles) if roles.given else None
        # Copies share a cluster, which allows for them already.
        copies = np.ones(len(classes)) if clusterings else copies_by_class(sample, problem.features)
        return cls(classes, roles, clusterings, strata, copies)

    @property
    def columns(self) -> list[str]:
        return self.roles.context_and_given

    @property
    def _has_squares(self) -> bool:
        return self.roles.weights is not None or self.strata is not None

    @property
    def shape(self) -> tuple[int, int]:
        """How many layers and codes there are. Unlabelled rows are one more class."""
        buckets = max((one.count for one in self.clusterings), default=1)
        return max(len(self.clusterings), 1) + self._has_squares, buckets * (len(self.classes) + 1)

    def layers(self, rows: pl.DataFrame) -> Layers:
        codes = self.classes.codes(rows)
        by_layer = [one.numbers(rows) * (len(self.classes) + 1) + codes for one in self.clusterings]
        by_layer = by_layer or [codes]
        if self._has_squares:
            by_layer.append(codes)
        weights, squares, _ = read_weights(rows, self.roles)
        if self.strata is not None:
            factors = self.strata.weights(rows, codes)
            weights = factors if weights is None else weights * factors
            squares = factors**2 if squares is None else squares * factors**2
        layered = np.array(by_layer, np.uint16)
        if weights is None or squares is None:
            return Layers(layered, np.empty((0, rows.height)))
        last = squares if self._has_squares else weights
        return Layers(layered, np.array([*[weights] * (len(layered) - 1), last]))

    def counts(self, tallies: Floats) -> Counts:
        """From sums by column, layer, code and cell."""
        columns, layers, _, cells = tallies.shape
        classes = len(self.classes)
        by_bucket = tallies.reshape(columns, layers, -1, classes + 1, cells)[:, :, :, :classes]
        return Counts(
            by_bucket[:, 0].sum(1) if self.clusterings else by_bucket[:, 0, 0],
            by_bucket[:, -1, 0] if self._has_squares else None,
            [by_bucket[:, at, : one.count] for at, one in enumerate(self.clusterings)],
        )
