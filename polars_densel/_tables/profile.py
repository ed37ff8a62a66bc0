"""What each column holds."""

import numpy as np
import polars as pl

from polars_densel._frames.columns import is_quantity, is_scalar
from polars_densel._frames.source import Source
from polars_densel._steps.clean import Finding, FittedClean, examine
from polars_densel._summaries.order_statistics import Quantiles, exact_quantiles

_SUMMARY = {"min": 0, "q25": 0.25, "median": 0.5, "q75": 0.75, "max": 1}


def profile_table(source: Source) -> pl.DataFrame:
    findings, doubts, empty_rows = examine(source)
    read = source.then(FittedClean.of(source, findings, {}, ()))
    numbers = [name for name, dtype in read.schema.items() if is_quantity(dtype)]
    found = exact_quantiles(read, numbers, np.array(list(_SUMMARY.values())), few=3)
    rows = []
    for name, finding in findings.items():
        quantiles, missing = found.get(name), finding.missing + empty_rows
        summary = [None] * len(_SUMMARY)
        if quantiles is not None and len(quantiles.values):
            summary = (quantiles.values + float(quantiles.origin)).tolist()
        kind = _kind(read.schema[name], finding, quantiles)
        share = missing / (finding.rows + empty_rows)
        rows.append(
            (name, str(source.schema[name]), kind, missing, share, *summary, doubts.get(name))
        )
    schema = {
        **dict.fromkeys(("column", "dtype", "kind"), pl.String),
        "missing": pl.Int64,
        **dict.fromkeys(("missing_share", *_SUMMARY), pl.Float64),
        "note": pl.String,
    }
    return pl.DataFrame(rows, schema, orient="row")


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
