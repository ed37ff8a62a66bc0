"""Text as a model's features: indicators of few levels, and class rates of many."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.preprocessing import TargetEncoder

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.levels import (
    encode_by_value,
    factorize,
    unseen_after_missing,
)

_MOST_INDICATORS = 32
"""Of more levels, most have too few rows for a tree to split on each."""
_MOST_RATES = 16
"""A category is encoded by the rates of the commonest classes."""


@dataclass(frozen=True)
class CategoryEncoding:
    """Each level has a row of numbers, and a last row serves any other value."""

    levels: pl.Series
    table: Floats
    """By feature and level."""
    suffixes: list[str]

    @classmethod
    def of(
        cls, values: pl.Series, outcome: Outcome, *, ordered: bool
    ) -> tuple[CategoryEncoding, list[Floats] | None]:
        """And its training rows' features, if those must differ from what `encode` gives."""
        if ordered and isinstance(values.dtype, pl.Enum):  # the position suits a tree on bins
            levels = values.dtype.categories.alias("")
            return cls(levels, np.append(np.arange(len(levels)), np.nan)[None], [""]), None
        levels, codes = factorize(values)
        levels = levels.cast(pl.String)
        if len(levels) <= _MOST_INDICATORS or len(outcome.labels) < 2:
            levels = levels.head(_MOST_INDICATORS)
            suffixes = [*(f"={level}" for level in levels), " is other or missing"]
            return cls(levels, np.eye(len(levels) + 1, dtype=bool), suffixes), None
        rates, crossed, labels = _target_encoding(codes, len(levels), outcome)
        return cls(levels, rates, [f": rate of {label}" for label in labels]), list(crossed.T)

    def names(self, name: str) -> list[str]:
        return [name + suffix for suffix in self.suffixes]

    def encode(self, values: pl.Series) -> list[Floats]:
        codes = encode_by_value(values, self.levels)
        if self.table.shape[1] > len(self.levels) + 1:  # missing and unseen have rates of their own
            codes = unseen_after_missing(codes, values, len(self.levels))
        return list(self.table.take(codes, axis=1))


class Outcome(NamedTuple):
    labels: pl.Series
    codes: Ints
    parts: Callable[[], Ints]
    """Each row's fold for cross-fitting. Rows that could vouch for each other share one."""


def _target_encoding(
    codes: Ints, levels: int, outcome: Outcome
) -> tuple[Floats, Floats, list[Any]]:
    """Each level's class rates; each row's, from the other folds; and those classes."""
    common = np.sort(np.argsort(-np.bincount(outcome.codes), kind="stable")[:_MOST_RATES])
    common = common[1:] if len(outcome.labels) == 2 else common
    parts = outcome.parts()
    folds = [(np.flatnonzero(parts != at), np.flatnonzero(parts == at)) for at in np.unique(parts)]
    rates, crossed = [], []
    for code in common:
        encoder = TargetEncoder(target_type="continuous", cv=folds)
        crossed.append(encoder.fit_transform(codes[:, None], (outcome.codes == code) * 1.0))
        rates.append(encoder.transform(np.arange(levels + 2)[:, None]))
    return np.hstack(rates).T.copy(), np.hstack(crossed), outcome.labels.gather(common).to_list()
