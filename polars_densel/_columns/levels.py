"""Categories as codes. They are always matched by label: Polars' own codes differ by process."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from polars_densel._arrays import Ints
from polars_densel._columns.kinds import is_text
from polars_densel._columns.labels import as_classes, matched
from polars_densel._columns.numbers import EXACT_IN_FLOAT
from polars_densel._columns.wording import listed
from polars_densel._engine.compiled import kernel, read_only
from polars_densel.exceptions import warn

_PROBE_ROWS = 2048
_LOOKUP_SPAN = 2**16


def is_missing(values: pl.Series) -> pl.Series:
    """Null, NaN, or blank text."""
    if values.dtype.is_float():
        return values.is_nan().fill_null(True)
    if is_text(values.dtype):
        blank = values.cast(pl.String).str.strip_chars() == ""
        return blank.fill_null(True) if blank.has_nulls() else blank
    return values.is_null()


def present_levels(values: pl.Series) -> pl.Series:
    """The distinct values that are not missing, in order."""
    distinct = values.unique().sort()
    missing = is_missing(distinct)
    return distinct.filter(~missing) if missing.any() else distinct


def encode(values: pl.Series, levels: pl.Series) -> Ints:
    """Each value's position among `levels`, or `len(levels)` if it is not one of them."""
    absent, dtype = len(levels), values.dtype
    if not absent or values.null_count() == len(values):
        return np.full(len(values), absent, np.intp)
    if isinstance(dtype, pl.Enum):
        place = {label: at for at, label in enumerate(levels.to_list())}
        positions = np.array(
            [place.get(label, absent) for label in [*dtype.categories.to_list(), None]]
        )
        return positions.take(_filled(values.to_physical(), len(positions) - 1))
    if is_text(dtype):
        known = pl.Enum(levels.cast(pl.String))
        return _filled(values.cast(known, strict=False).to_physical(), absent)
    if isinstance(dtype, pl.Boolean):
        return encode(values.cast(pl.UInt8), levels.cast(pl.UInt8))
    if dtype.is_integer() and dtype not in (pl.UInt64, pl.Int128, pl.UInt128):
        ends: list[Any] = [levels.min(), levels.max()]
        low, high = ends
        if high - low < _LOOKUP_SPAN and abs(low) < EXACT_IN_FLOAT:
            positions = np.full(high - low + 2, absent, np.intp)
            positions[_filled(levels, 0) - low] = np.arange(absent)
            codes = np.empty(len(values), np.intp)
            _look_up(read_only(_filled(values, high + 1)), low, positions, codes)
            return codes
    found = values.replace_strict(levels, np.arange(absent), default=absent, return_dtype=pl.Int64)
    return found.to_numpy()


def encode_by_value(values: pl.Series, levels: pl.Series) -> Ints:
    """The same, but a label that is no level takes the one that it is another spelling of."""
    codes = encode(values, levels)
    if is_text(values.dtype) and np.count_nonzero(codes == len(levels)) > values.null_count():
        strays, codes = np.flatnonzero(codes == len(levels)), codes.copy()
        codes[strays] = encode(matched(values.gather(strays), levels.to_list()), levels)
    return codes


def unseen_after_missing(codes: Ints, values: pl.Series, levels: int) -> Ints:
    """The codes, but a value that is no level gets the one after that of missing values."""
    found: Ints = codes + ((codes == levels) & ~is_missing(values).to_numpy())
    return found


@kernel
def _look_up(whole: Ints, low: int, positions: Ints, found: Ints) -> None:
    """A number below `low` wraps round to a huge one; all those beyond get the last position."""
    for row in range(len(whole)):
        found[row] = positions[min(np.uintp(whole[row] - low), np.uintp(len(positions) - 1))]


def _filled(whole: pl.Series, instead_of_null: int) -> Ints:
    if whole.has_nulls() or isinstance(whole.dtype, pl.Int128 | pl.UInt128):
        whole = whole.cast(pl.Int64).fill_null(instead_of_null)
    return whole.to_numpy().astype(np.intp, copy=False)


def factorize(values: pl.Series) -> tuple[pl.Series, Ints]:
    """The levels present, and each row's code; a missing value's code is the number of levels."""
    if isinstance(dtype := values.dtype, pl.Enum):
        return _factorize_enum(values, dtype.categories.to_list())
    if isinstance(dtype, pl.Boolean) and 0 < values.sum() < len(values) - values.null_count():
        return pl.Series([False, True]), _filled(values.cast(pl.UInt8), 2)
    # A few rows usually show every level, which saves hashing the whole column twice.
    levels = present_levels(values.gather_every(len(values) // _PROBE_ROWS + 1))
    codes = encode(values, levels)
    unmatched = codes == len(levels)
    if np.count_nonzero(unmatched) > values.null_count():
        others = present_levels(values.filter(pl.Series(unmatched)))
        if len(others):
            levels = pl.concat([levels, others]).sort()
            codes = encode(values, levels)
    return levels, codes


def factorize_classes(values: pl.Series) -> tuple[pl.Series, Ints]:
    """The same, but outer spaces and the form of an accent do not make another class."""
    levels, codes = factorize(values)
    if not is_text(values.dtype) or (spelt := as_classes(levels)).equals(levels):
        return levels, codes
    labels, places = factorize(spelt)
    return labels, np.append(places, len(labels)).take(codes)


def _factorize_enum(values: pl.Series, labels: list[str]) -> tuple[pl.Series, Ints]:
    own = _filled(values.to_physical(), len(labels))
    example = np.full(len(labels) + 1, -1)
    example[own] = np.arange(len(own))
    present = (example >= 0) & np.array([*(bool(label.strip()) for label in labels), False])
    positions = np.where(present, np.cumsum(present) - 1, present.sum())
    return values.gather(example[present]), positions.take(own)


def unite(first: pl.Series, second: pl.Series) -> tuple[pl.Series, Ints, Ints]:
    """The levels of both, and where each one's levels stand among them."""
    if first.equals(second):
        return first, np.arange(len(first)), np.arange(len(first))
    both = pl.concat([first, second]).unique().sort()
    return both, encode(first, both), encode(second, both)


def as_labels[Values: (pl.Series, pl.Expr)](values: Values, dtype: pl.DataType) -> Values:
    """Values as text, so that 1, 1.0 and "1" are one level. An Enum stays as it is."""
    if isinstance(dtype, pl.String | pl.Enum):
        return values
    if dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if isinstance(dtype, pl.Duration):  # which Polars does not cast to text
        return values.dt.to_string()
    return values.cast(pl.String)


def mention_lookalikes(labels: Iterable[object], where: str, what: str) -> None:
    """Warn of the labels that differ from another only by case or outer spaces."""
    spellings = defaultdict(list)
    for label in labels:
        if isinstance(label, str):
            spellings[label.strip().casefold()].append(label)
    if alike := [label for group in spellings.values() if len(group) > 1 for label in group]:
        warn(
            f"{what} {listed(alike)} {where} differ only by case or outer spaces and are kept "
            "apart. To merge them use .str.strip_chars().str.to_lowercase()."
        )
