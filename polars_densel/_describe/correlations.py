"""Pearson's correlation between numeric columns."""

import functools
from collections.abc import Callable

import numpy as np
import polars as pl

from polars_densel._arrays import Floats
from polars_densel._columns import padded
from polars_densel._columns.kinds import is_quantity
from polars_densel._columns.lookup import Columns, check_separator, working_columns
from polars_densel._columns.numbers import as_matrix, origins_of
from polars_densel._columns.roles import Roles
from polars_densel._columns.sample import draw_sample, telling_columns
from polars_densel._describe.products import Products
from polars_densel._engine.frames import Schema, only
from polars_densel._engine.source import Batch, Source
from polars_densel.exceptions import ColumnError, DataError, LimitError

CORRELATION_SCHEMA: Schema = {
    "column": pl.String(),
    "other": pl.String(),
    "correlation": pl.Float64(),
    "n": pl.Int64(),
}
MAX_CORRELATED = 5000
_CHUNK_ROWS = 2**13


def correlation_table(source: Source, columns: Columns | None) -> pl.DataFrame:
    check_separator(source.schema)
    remedy = "Correlations need numbers; burt() relates categories."
    names, _ = working_columns(source.schema, columns, (), is_quantity, remedy)
    if not names:
        raise ColumnError(f"There are no numeric columns to work on. {remedy}")
    if len(names) > MAX_CORRELATED:
        raise LimitError(
            f"{len(names):,} columns are more than the limit of {MAX_CORRELATED:,} for "
            "correlations. Pass fewer in columns=, or select first."
        )
    correlations, counts = _correlations(source, names)
    first, second = np.indices((len(names), len(names)), np.uint32).reshape(2, -1)
    table = {
        "column": pl.Series(names).gather(first),
        "other": pl.Series(names).gather(second),
        "correlation": correlations.ravel(),
        "n": counts.ravel().astype(np.int64),
    }
    return pl.DataFrame(table, nan_to_null=True)


def _correlations(source: Source, names: list[str]) -> tuple[Floats, Floats]:
    """Centre and scale by a sample first, so that sums neither overflow nor cancel."""
    keys = telling_columns(source.schema, names, 1)
    sample = draw_sample(source, names, Roles(), _CHUNK_ROWS, key_columns=keys)
    if not len(sample.picks):
        raise DataError.no_rows()
    rows = only(sample.rows, names)[sample.picks]
    origins = origins_of(rows, rows.dtypes)
    ordered = as_matrix(rows, origins)
    ordered = np.sort(np.where(np.isfinite(ordered), ordered, np.nan))
    low, centre, high = np.nan_to_num(padded.quantiles(ordered, [0, 0.5, 1]))[..., None]
    scale = np.where(high > low, high / 2 - low / 2, np.maximum(abs(centre), 1))

    def summed(of_chunk: Callable[[Floats], Products]) -> Products:
        @np.errstate(all="ignore")
        def summarise(batch: Batch) -> Products:
            starts = range(0, max(batch.rows.height, 1), _CHUNK_ROWS)
            chunks = (as_matrix(batch.rows.slice(at, _CHUNK_ROWS), origins) for at in starts)
            return functools.reduce(Products.merge, map(of_chunk, chunks))

        return source.reduce(names, summarise)

    products = summed(lambda values: Products.of((values - centre) / scale))
    found, (pairs, means) = products.correlations(), products.blurred()
    if len(pairs):
        centres = centre[pairs, 0] + means * scale[pairs, 0]
        again = summed(lambda values: Products.of_pairs(values, pairs, centres, scale[:, 0]))
        found[*pairs.T] = found[*pairs.T[::-1]] = again.correlations()[:, 0, 1]
    return found, products.sums[0]
