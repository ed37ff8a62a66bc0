"""All that is known of one column, for the tables and charts that show more than its score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Floats
from polars_densel._columns.wording import MISSING
from polars_densel._density.area import areas, chance_level
from polars_densel._density.comparison import Comparison
from polars_densel._density.curves import Shape, curves
from polars_densel._density.steps import whole_steps


class Detail(Protocol):
    @property
    def ratio(self) -> Floats:
        """By class and other class."""

    @property
    def score(self) -> Floats: ...

    def chance(self, comparisons: int) -> Floats: ...

    def shape(self) -> Shape: ...


class AgainstRest(NamedTuple):
    """By class."""

    ratio: Floats
    score: Floats
    auc: Floats
    p_value: Floats


@dataclass(frozen=True)
class Compared:
    """A column of a block that has been compared."""

    block: Comparison
    at: int
    weights: Floats
    """By class and cell, before smoothing."""

    @property
    def ratio(self) -> Floats:
        ratio: Floats = self.block.areas.ratio[self.at]
        return ratio

    @property
    def score(self) -> Floats:
        score: Floats = self.block.areas.score[self.at]
        return score

    def chance(self, comparisons: int) -> Floats:
        usual, sizes = self.block.areas.usual[[self.at]], self.block.sizes[[self.at]]
        level: Floats = chance_level(usual, sizes, comparisons)[0]
        return level

    def against_rest(self) -> AgainstRest:
        masses, sizes = self.block.masses[self.at], self.block.sizes[self.at]
        totals = self.weights.sum(1)
        rest_totals = totals.sum() - totals
        rest = (totals @ masses - totals[:, None] * masses).clip(0) / rest_totals[:, None]
        rest_sizes = rest_totals**2 / (np.sum(totals**2 / sizes) - totals**2 / sizes).clip(1e-300)
        kept = np.tile(self.block.kept[self.at], (len(sizes), 1))
        found = areas(np.stack([masses, rest], 1), kept, np.stack([sizes, rest_sizes], 1), 1)
        p_values = self.block.evidence.class_p_values(self.at, len(sizes))
        return AgainstRest(found.ratio[:, 0, 1], found.score[:, 0, 1], self._auc(), p_values)

    def _auc(self) -> Floats:
        return np.full(len(self.weights), np.nan)


@dataclass(frozen=True)
class Category(Compared):
    levels: pl.Series | None
    """None if they were pooled."""

    def shape(self) -> Shape:
        shares = self.block.masses[self.at]
        if self.levels is None:
            labels = [f"(pool {number})" for number in range(1, shares.shape[1])]
        else:
            labels = self.levels.cast(pl.String).to_list()
        used = np.flatnonzero(shares.any(0))
        labels.append(MISSING)
        return Shape(
            point_x=np.full(len(used), np.nan),
            point_levels=[labels[level] for level in used],
            point_mass=shares[:, used],
        )


@dataclass(frozen=True)
class Quantity(Compared):
    cuts: Floats
    points: Floats
    origin: int

    @np.errstate(all="ignore")
    def _auc(self) -> Floats:
        """The chance that a value of the class is above one of the rest; ties count half."""
        own = self.weights[:, :-1]
        rest = own.sum(0) - own
        wins = np.sum(own * (np.cumsum(rest, axis=1) - rest / 2), axis=1)
        auc: Floats = wins / (own.sum(1) * rest.sum(1))
        return auc

    def steps(self) -> Shape | None:
        """For a chart of counts."""
        masses, exact = self.block.masses[self.at], self.block.exact[self.at].copy()
        cells = len(self.cuts) + 1
        if (found := whole_steps(self.cuts, masses[:, :cells], exact[:cells])) is None:
            return None
        stepped, x, mass = found
        exact[:cells] &= ~stepped
        return self._point_masses(exact)._replace(x=x, mass=mass)

    def _point_masses(self, exact: Bools) -> Shape:
        masses = self.block.masses[self.at]
        used = masses.any(0)
        # Missing is the last cell, and is listed first.
        points = np.roll(np.flatnonzero(used & exact), int(used[-1]))
        x = np.append(self.points, np.nan)[points]
        levels: Sequence[str | None] = [MISSING if np.isnan(value) else None for value in x]
        return Shape(
            point_x=x, point_levels=levels, point_mass=masses[:, points], origin=self.origin
        )

    def shape(self) -> Shape:
        masses, exact = self.block.masses[self.at], self.block.exact[self.at]
        shape, smooth = self._point_masses(exact), np.flatnonzero(masses.any(0) & ~exact)
        if not len(smooth):
            return shape
        rows = float(self.block.sizes[self.at] @ masses[:, smooth].sum(1))
        # The outer cuts only set the infinities apart, and tell nothing of the values.
        ends = np.concatenate([[np.nan] * 2, self.cuts[1:-1], [np.nan] * 2])
        points = self.points[smooth]
        lows, highs = (np.where(np.isnan(points), ends[smooth + side], points) for side in (0, 1))
        x, density, mass = curves(lows, highs, masses[:, smooth], max(rows, 1))
        return shape._replace(x=x, density=density, mass=mass)


@dataclass(frozen=True)
class Published:
    """The published recipe has no guard against chance."""

    ratio: Floats
    x: Floats
    densities: Floats
    origin: int

    @property
    def score(self) -> Floats:
        return np.nan_to_num(self.ratio)

    def chance(self, comparisons: int) -> Floats:
        return np.full_like(self.ratio, np.nan)

    def shape(self) -> Shape:
        mass = self.densities * (self.x[1] - self.x[0])
        return Shape(self.x, self.densities, mass, origin=self.origin)


def compared(detail: Detail) -> Category | Quantity:
    """For the verbs that have no `density` option, and so always have counts."""
    assert isinstance(detail, Category | Quantity)
    return detail
