"""Each row's group and place in time, as splits and folds need them."""

import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.levels import factorize_classes, is_missing
from polars_densel._columns.wording import rows_of
from polars_densel._density.buckets import check_time
from polars_densel._engine.frames import column
from polars_densel.exceptions import DataError


def group_codes(rows: pl.DataFrame, groups: str, least: int) -> Ints:
    """Each row's group number; rows without a group form one more."""
    _, codes = factorize_classes(column(rows, groups))
    if (count := codes.max(initial=0) + 1) < least:
        raise DataError(
            f"Groups {groups!r} has {count} distinct values, too few for {least} parts. "
            "Use fewer folds or finer groups."
        )
    return codes


def time_ranks(rows: pl.DataFrame, time: str) -> Floats:
    """For each row, the share of the rows that are earlier."""
    values = column(rows, time)
    check_time(time, values.dtype)
    if missing := int(is_missing(values).sum()):
        raise DataError(
            f"Time {time!r} is missing in {rows_of(missing)}, which could come first or last. "
            "Drop or fill those."
        )
    along: Floats = (values.rank("min").to_numpy() - 1) / len(values)
    if not along.any():
        raise DataError(
            f"Time {time!r} has one value, or every group starts at once, so nothing comes later. "
            "Leave out time= or groups=."
        )
    return along
