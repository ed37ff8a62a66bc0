"""Other libraries' tables as Polars frames, and back."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.exceptions import DuplicateError
from sklearn.utils import check_array, column_or_1d

from polars_densel._arrays import Array
from polars_densel._engine.frames import from_columns
from polars_densel._engine.threads import in_parallel
from polars_densel.exceptions import ColumnError

_CACHED_VALUES = 2**15
"""A run of this many values is transposed without leaving the processor's cache."""


class Imported(NamedTuple):
    frame: Any
    """A DataFrame, or the LazyFrame that was given."""
    library: str
    has_names: bool
    """Whether the names of the columns are the table's own."""
    row_index: Any = None
    pandas_types: Mapping[str, Any] = MappingProxyType({})


def imported(table: Any, least_rows: int, estimator: Any) -> Imported:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return Imported(table, "polars", has_names=True)
    if hasattr(table, "__arrow_c_array__"):  # a record batch, which Narwhals does not take
        return Imported(pl.DataFrame(table), "pyarrow", has_names=True)
    try:
        frame = nw.from_native(table, eager_only=True, pass_through=True)
    except DuplicateError as error:
        raise ColumnError(f"Give each column its own name. {error}") from None
    if not isinstance(frame, nw.DataFrame):
        array = check_array(
            table,
            dtype=None,
            ensure_all_finite=False,
            ensure_min_samples=least_rows,
            estimator=estimator,
        )
        columns = [_series(values).alias(f"x{at}") for at, values in enumerate(_by_column(array))]
        return Imported(from_columns(columns), "numpy", has_names=False)
    if not frame.implementation.is_pandas_like():
        return Imported(frame.to_polars(), str(frame.implementation), has_names=True)
    has_names = all(isinstance(name, str) for name in frame.columns)
    columns = [
        _series(values.to_native()).alias(values.name if has_names else f"x{at}")
        for at, values in enumerate(frame.iter_columns())
    ]
    types = dict(zip((values.name for values in columns), table.dtypes, strict=True))
    return Imported(from_columns(columns), "pandas", has_names, nw.maybe_get_index(frame), types)


def imported_vector(values: Any, name: str) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    typed = nw.dependencies.is_pandas_like_series(values)
    if typed and values.dtype.name == "category" and values.cat.categories.dtype.kind in "iufb":
        values = values.astype(object)  # as a target or a weight, a number is a number
    return _series(values if typed else column_or_1d(values, input_name=name))


def exported(
    result: pl.DataFrame, library: str, given: Imported, trained: Mapping[str, Any]
) -> Any:
    """The types that come out for a frame depend on those that went in, never on the values.

    `trained` holds the pandas types that the columns had in fitting.
    """
    schema = given.frame.collect_schema()
    unchanged = {name for name, dtype in result.schema.items() if schema.get(name) == dtype}
    if library == "pandas":
        from polars_densel._columns.pandas_output import as_pandas

        kept = {name: dtype for name, dtype in given.pandas_types.items() if name in unchanged}
        if given.library == "numpy":  # scikit-learn wants the types of the array that it would get
            kept = {own.name: own.to_numpy().dtype for own in result if not own.has_nulls()}
        return as_pandas(result, given.row_index, kept, trained)
    if library == "numpy":
        return result.to_numpy(writable=True) if result.width else np.empty((result.height, 0))
    return result if library == "polars" else result.to_arrow()


def _by_column(array: Array) -> Array:
    """The transpose, made a run of rows at a time."""
    if array.flags.f_contiguous:
        return array.T
    turned = np.empty(array.shape[::-1], array.dtype)
    step = max(_CACHED_VALUES // array.shape[1], 64)

    def fill(start: int) -> None:
        turned[:, start : start + step] = array[start : start + step].T

    in_parallel(fill, range(0, len(array), step))
    return turned


def _series(values: Any) -> pl.Series:
    if values.dtype.name == "category":  # whose categories may be intervals, or numbers
        labels = [str(category) for category in values.cat.categories]
        codes = pl.Series(values.cat.codes.to_numpy()).replace(-1, None)
        return pl.Series("", labels, pl.Enum(list(dict.fromkeys(labels)))).gather(codes)
    if values.dtype != object:
        return pl.Series("", values)
    return pl.Series("", [_plain(item) for item in values.tolist()], strict=False)


def _plain(item: Any) -> Any:
    """Polars would force a column into the type of a leading NumPy scalar, or spell out pd.NA."""
    if isinstance(item, np.number | np.bool_ | np.str_):
        item = item.item()
    missing = type(item).__name__ in ("NAType", "NaTType") or (
        isinstance(item, float) and item != item
    )
    return None if missing else item
