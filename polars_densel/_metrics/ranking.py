"""How well a score puts one class above the rest."""

from typing import NamedTuple

import numpy as np

from polars_densel._arrays import Bools, Floats
from polars_densel._metrics.rates import Z, exact_interval

MOST_CUTOFFS = 1000


class Tally(NamedTuple):
    """The distinct scores, highest first, and the weight of each side at them."""

    scores: Floats
    positives: Floats
    negatives: Floats

    @classmethod
    def of(cls, scores: Floats, is_positive: Bools, weights: Floats | float = 1.0) -> Tally:
        distinct, place = np.unique(scores, return_inverse=True)
        sides = (np.bincount(place, side * weights)[::-1] for side in (is_positive, ~is_positive))
        return cls(distinct[::-1], *sides)

    @np.errstate(all="ignore")
    def auc(self) -> tuple[float, float, float]:
        """With a 95% interval: DeLong's, on the scale of logits. NaN if a side is absent."""
        positives, negatives = self.positives, self.negatives
        m, n = positives.sum(), negatives.sum()
        if not m or not n:
            return np.nan, np.nan, np.nan
        beaten = 1 - (np.cumsum(negatives) - negatives / 2) / n
        beating = (np.cumsum(positives) - positives / 2) / m
        auc = float(np.sum(positives * beaten) / m)
        variance = sum(
            np.sum(weights * (shares - auc) ** 2) / size / max(size - 1, 1)
            for weights, shares, size in ((positives, beaten, m), (negatives, beating, n))
        )
        if min(auc, 1 - auc, variance) < 1e-15:  # no spread to go by: as a share of the fewer
            low, high = exact_interval(np.array(auc * min(m, n)), np.array(min(m, n)))
            return auc, float(low), float(high)
        odds, reach = auc / (1 - auc), np.exp(Z * np.sqrt(variance) / (auc * (1 - auc)))
        return auc, odds / (odds + reach), 1 - 1 / (1 + odds * reach)

    def cutoffs(self) -> dict[str, Floats]:
        """Of flagging the rows at or above each score. Of many, the best and some evenly spread."""
        hits, false_alarms = np.cumsum(self.positives), np.cumsum(self.negatives)
        flagged = hits + false_alarms
        recall, precision = hits / hits[-1], hits / flagged
        table = {
            "cutoff": self.scores,
            "flagged": flagged / flagged[-1],
            "recall": recall,
            "precision": precision,
            "lift": precision / precision[-1],
            "ber": (1 - recall + false_alarms / false_alarms[-1]) / 2,
        }
        if len(hits) <= MOST_CUTOFFS:
            return table
        # Half by recall, or a rare class would be over within the first few.
        along = (table["flagged"] + recall) / 2
        spread = along.searchsorted(np.linspace(0, 1, MOST_CUTOFFS - 1))
        kept = np.unique(np.append(spread, table["ber"].argmin()))
        return {name: values[kept] for name, values in table.items()}
