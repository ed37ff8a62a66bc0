"""Sums of products of columns, over the rows in which both are finite."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_densel._arrays import Floats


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
        variation = xx - x * x / n
        spread = np.sqrt(np.where(variation > 1e-13 * xx, variation, np.nan))
        found: Floats = np.clip((xy - x * x.T / n) / (spread * spread.T), -1, 1)
        return found
