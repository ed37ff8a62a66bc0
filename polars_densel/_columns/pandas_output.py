"""A Polars frame as a pandas one, in types that a batch's values cannot change."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import polars as pl

from polars_densel._columns.kinds import is_text
from polars_densel._columns.labels import tidy
from polars_densel._columns.levels import encode


def as_pandas(
    result: pl.DataFrame, row_index: Any, kept: Mapping[str, Any], trained: Mapping[str, Any]
) -> Any:
    """`kept` holds the pandas types of the columns whose type the step left alone."""
    columns = {
        values.name: _column(values.alias(""), kept.get(values.name), trained.get(values.name))
        for values in result
    }
    table = pd.DataFrame(columns, index=range(result.height))
    return table if row_index is None else table.set_axis(row_index)


def _column(values: pl.Series, kept: Any, trained: Any) -> Any:
    for dtype in (trained, kept):
        if isinstance(dtype, pd.CategoricalDtype) and is_text(values.dtype):
            return _categorical(values, dtype)
    if values.dtype.is_integer() or values.dtype == pl.Boolean:
        if kept is not None and kept.kind in "iub":
            return values.to_pandas(use_pyarrow_extension_array=True).astype(kept)
        # NumPy's integers have no missing value, and would turn into floats at the first.
        nullable = "boolean" if values.dtype == pl.Boolean else str(values.dtype)
        return values.to_pandas(use_pyarrow_extension_array=True).astype(nullable)
    return values.to_pandas()


def _categorical(values: pl.Series, dtype: Any) -> Any:
    """With the same categories and codes. Only a label that is none of them is added."""
    text = values.cast(pl.String)
    present = set(text.unique().drop_nulls())
    listed = set(values.dtype.categories) if isinstance(values.dtype, pl.Enum) else present
    categories: dict[str, Any] = {}
    for category in dtype.categories:
        is_tidied = str(category) not in listed and tidy(str(category)) in listed
        label = tidy(str(category)) if is_tidied else str(category)
        categories.setdefault(label, label if is_tidied else category)
    categories |= {label: label for label in sorted(present.difference(categories))}
    if list(categories.values()) != list(dtype.categories):
        dtype = pd.CategoricalDtype(list(categories.values()), dtype.ordered)
    codes = encode(text, pl.Series(list(categories), dtype=pl.String)).copy()
    codes[codes == len(categories)] = -1
    return pd.Categorical.from_codes(codes, dtype=dtype)
