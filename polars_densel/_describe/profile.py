"""What each column holds."""

import numpy as np
import polars as pl

from polars_densel._bins.order_statistics import Quantiles, exact_quantiles
from polars_densel._clean.findings import Finding, examine
from polars_densel._clean.fitted import FittedClean
from polars_densel._columns.kinds import is_quantity, is_scalar
from polars_densel._columns.lookup import Columns, working_columns
from polars_densel._columns.parsers.protocol import Conventions
from polars_densel._engine.frames import Schema
from polars_densel._engine.source import Source
from polars_densel.exceptions import ColumnError, DataError

FIVE_NUMBERS = {"min": 0, "q25": 0.25, "median": 0.5, "q75": 0.75, "max": 1}
PROFILE_SCHEMA: Schema = {
    **dict.fromkeys(("column", "dtype", "kind"), pl.String()),
    "missing": pl.Int64(),
    **dict.fromkeys(("missing_share", *FIVE_NUMBERS), pl.Float64()),
    "note": pl.String(),
}


def profile_table(source: Source) -> pl.DataFrame:
    findings, empty_rows = examine(source, Conventions())
    read = source.then(FittedClean.of(source.schema, findings, {}, ()))
    numbers = [name for name, dtype in read.schema.items() if is_quantity(dtype)]
    found = exact_quantiles(read, numbers, np.array(list(FIVE_NUMBERS.values())), few=3)
    rows = []
    for name, finding in findings.items():
        quantiles, missing = found.get(name), finding.missing + empty_rows
        summary = [None] * len(FIVE_NUMBERS)
        if quantiles is not None and len(quantiles.values):
            summary = (quantiles.values + float(quantiles.origin)).tolist()
        kind = _kind(read.schema[name], finding, quantiles)
        share = missing / (finding.rows + empty_rows)
        note = finding.doubt.cause if finding.doubt and finding.doubt.remedy else None
        rows.append((name, str(source.schema[name]), kind, missing, share, *summary, note))
    return pl.DataFrame(rows, dict(PROFILE_SCHEMA), orient="row")


def _kind(dtype: pl.DataType, finding: Finding, quantiles: Quantiles | None) -> str:
    if not is_scalar(dtype):
        return "unsupported"
    if finding.missing == finding.rows:
        return "empty"
    if finding.constant:
        return "constant"
    if quantiles is None:
        return "binary" if finding.few_values <= 2 else "categorical"
    if quantiles.largest is not None and len(quantiles.largest) <= 2:
        return "binary"
    return "counter" if finding.counter else "temporal" if dtype.is_temporal() else "continuous"


def five_numbers(source: Source, columns: Columns | None) -> dict[str, Quantiles]:
    """Of the numeric columns, for box plots."""
    remedy = "Box plots need numbers; clean() reads numbers stored as text."
    names, _ = working_columns(source.schema, columns, (), is_quantity, remedy)
    if not names:
        raise ColumnError(f"There are no numeric columns to draw. {remedy}")
    found = exact_quantiles(source, names, np.array(list(FIVE_NUMBERS.values())), few=1)
    if not any(len(one.values) for one in found.values()):
        raise DataError("The numeric columns hold no finite values. Check any filter before this.")
    return {name: found[name] for name in names}
