"""Noticing that a model's columns arrive far emptier, or stranger, than they were in training."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._columns.conform import conformed, conversion, tag_of
from polars_densel._columns.kinds import is_text
from polars_densel._columns.levels import encode_by_value, factorize, is_missing
from polars_densel._engine.frames import column

_FAR_MORE = 0.1
"""As a share of the rows; and the odds of such a row must have grown threefold."""
_ODDS_GROWTH = 3
_SURPRISE = 14
"""The log of a million: so a few new rows raise no alarm by luck."""
_LEAST_USUAL = 0.01
"""One odd row alone is no news, even if training had none."""


class _Usual(NamedTuple):
    tag: str
    missing: float
    unseen: float
    """Good and Turing's estimate: the share of rows whose level occurs once."""
    levels: pl.Series | None


@dataclass(frozen=True)
class Expectations:
    columns: dict[str, _Usual]

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Expectations:
        return cls({name: _usual(column(rows, name)) for name in rows.columns})

    def surprises(self, rows: pl.DataFrame) -> Iterator[tuple[str, str]]:
        """Each column that is far from usual, with a sentence."""
        for name, usual in self.columns.items():
            values = column(rows, name)
            reading = conversion(name, usual.tag, values.dtype)
            values = conformed(values, reading)
            missing = _count_missing(values)
            counts = {"missing": (missing, usual.missing)}
            if usual.levels is not None:
                codes = encode_by_value(values, usual.levels)
                unseen = int(np.count_nonzero(codes == len(usual.levels))) - missing
                counts["new to the model"] = unseen, usual.unseen
            for what, (count, share) in counts.items():
                if _is_far_more(count, rows.height, share):
                    sentence = (
                        f"Column {name!r} is {what} in {count / rows.height:.0%} of these rows, "
                        f"against {share:.0%} in training, so the predictions may be poor. Check "
                        "how it was exported, or train again."
                    )
                    yield name, sentence


def _count_missing(values: pl.Series) -> int:
    if values.dtype.is_float() and not math.isnan(values.sum()):
        return values.null_count()
    return int(is_missing(values).sum())


def _usual(values: pl.Series) -> _Usual:
    missing = _count_missing(values) / len(values)
    if not is_text(values.dtype):
        return _Usual(tag_of(values.dtype), missing, 0, None)
    levels, codes = factorize(values)
    once = np.count_nonzero(np.bincount(codes, minlength=len(levels))[: len(levels)] == 1)
    return _Usual(tag_of(values.dtype), missing, once / len(values), levels.cast(pl.String))


def _is_far_more(count: int, rows: int, usual: float) -> bool:
    share, usual = count / max(rows, 1), max(usual, _LEAST_USUAL)
    if share < usual + _FAR_MORE or share * (1 - usual) < _ODDS_GROWTH * usual * (1 - share):
        return False
    # Chernoff's bound on the binomial tail.
    rest = (1 - share) * np.log((1 - share) / (1 - usual)) if share < 1 else 0
    return bool(rows * (share * np.log(share / usual) + rest) > _SURPRISE)
