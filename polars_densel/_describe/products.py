"""Sums of products of columns, over the rows in which both are finite."""

from dataclasses import dataclass

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.compiled import kernel

_LOST_TO_ROUNDING, _BLURRED = 1e-13, 1e-6
"""As shares of a sum of squares: what is left of it about the mean."""


@dataclass(frozen=True)
class Products:
    sums: Floats
    """For columns x (by row) and y: the count, and the sums of x, x * x and x * y."""

    @classmethod
    def of(cls, values: Floats) -> Products:
        """From values by column and row, which are best near 0 and of a size near 1."""
        finite = np.isfinite(values)
        x = values if finite.all() else np.where(finite, values, 0)
        powers = (finite, x, x * x)
        if x is values:
            margins = [power.sum(1)[:, None] for power in powers]
        else:
            margins = [power @ finite.T.astype(float) for power in powers]
        return cls(np.array(np.broadcast_arrays(*margins, x @ x.T)))

    def merge(self, later: Products) -> Products:
        return Products(self.sums + later.sums)

    @np.errstate(all="ignore")
    def correlations(self) -> Floats:
        """Pearson's r; NaN where a column does not vary."""
        n, x, xx, xy = self.sums
        y, yy = x.swapaxes(-1, -2), xx.swapaxes(-1, -2)
        spreads = [
            np.sqrt(np.where((left := two - one * one / n) > _LOST_TO_ROUNDING * two, left, np.nan))
            for one, two in ((x, xx), (y, yy))
        ]
        found: Floats = np.clip((xy - x * y / n) / (spreads[0] * spreads[1]), -1, 1)
        return found

    @np.errstate(all="ignore")
    def blurred(self) -> tuple[Ints, Floats]:
        """The pairs whose shared rows lie so far from 0 that digits were lost; and their means."""
        n, x, xx, _ = self.sums
        far = (xx - x * x / n < _BLURRED * xx) & (n > 1)
        pairs = np.argwhere(np.triu(far | far.T, 1))
        return pairs, (x / n)[pairs, pairs[:, ::-1]]

    @classmethod
    def of_pairs(cls, values: Floats, pairs: Ints, centres: Floats, scales: Floats) -> Products:
        """A table of two columns for each pair, each about a centre of its own."""
        sums = np.zeros((4, len(pairs), 2, 2))
        _add_pairs(values, pairs, centres, scales, sums)
        return cls(sums)


@kernel
def _add_pairs(values: Floats, pairs: Ints, centres: Floats, scales: Floats, sums: Floats) -> None:
    for at in range(len(pairs)):
        first, second = pairs[at, 0], pairs[at, 1]
        n = x = y = xx = yy = xy = 0.0
        for row in range(values.shape[1]):
            a = (values[first, row] - centres[at, 0]) / scales[first]
            b = (values[second, row] - centres[at, 1]) / scales[second]
            if np.isfinite(a) and np.isfinite(b):
                n, x, y, xx, yy, xy = n + 1, x + a, y + b, xx + a * a, yy + b * b, xy + a * b
        for moment, (own, other) in enumerate(((n, n), (x, y), (xx, yy), (xy, xy))):
            sums[moment, at, 0, 1], sums[moment, at, 1, 0] = own, other
