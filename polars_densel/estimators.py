"""The steps as scikit-learn transformers.

They take Polars, pandas, Arrow and NumPy input, and answer in the same kind unless `set_output`
asks for another. A LazyFrame is streamed in `fit` and stays lazy in `transform`.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from polars_densel._arrays import Bools
from polars_densel._frames.columns import Columns, from_columns, only, resolve, unused_name
from polars_densel._frames.deferred import apply_lazily
from polars_densel._frames.levels import as_labels
from polars_densel._frames.source import LocalSource
from polars_densel._frames.weights import attach_weights
from polars_densel._frames.work import in_parallel
from polars_densel._steps import mca
from polars_densel._steps.base import Output, Step, apply_outputs
from polars_densel._steps.clean import Clean
from polars_densel._steps.discretize import Discretize
from polars_densel._steps.recipe import Recipe, fit_recipe
from polars_densel._steps.select import Count, Density, Select
from polars_densel.exceptions import ColumnError, DataError, TargetError

__all__ = ["MCA", "Cleaner", "DensitySelector", "QuantileDiscretizer"]

Array = np.ndarray[Any, Any]


def _kind(table: Any) -> str:
    """Which library's frame this is, without importing any."""
    for module, names in (
        ("polars", "DataFrame LazyFrame"),
        ("pandas", "DataFrame"),
        ("pyarrow", "Table RecordBatch"),
    ):
        if module in sys.modules and isinstance(
            table, tuple(getattr(sys.modules[module], name) for name in names.split())
        ):
            return module
    return "numpy"


class _Adapter(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns input into a Polars frame, runs one step, and turns the result back."""

    recipe_: Recipe
    _least_rows: ClassVar[int] = 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _step(self) -> Step:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from `X`; `y` is not used."""
        return self._learn(self._read(X, fitting=True), self._step(), None)

    def _learn(self, frame: Any, step: Step, target: str | None) -> Self:
        self.recipe_ = fit_recipe(LocalSource(frame), [step], target)
        sample = frame.clear().lazy().select(pl.nth(range(self.n_features_in_)))
        self._names_out = self.recipe_.transform(sample).collect_schema().names()
        return self

    def transform(self, X: Any) -> Any:
        """Apply what was learned. Named columns are matched by name."""
        check_is_fitted(self, "recipe_")
        frame = self._read(X, fitting=False)
        result = only(apply_lazily(frame, self.recipe_), self._names_out)
        config = getattr(self, "_sklearn_output_config", {})
        wanted = config.get("transform", get_config()["transform_output"])
        kind = _kind(X) if wanted == "default" else wanted
        if isinstance(result, pl.LazyFrame):
            return result if wanted == "default" else _convert(result.collect(), kind, X)
        return _convert(result, kind, X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the output columns."""
        check_is_fitted(self, "recipe_")
        given = self._names_in if input_features is None else list(input_features)
        if hasattr(self, "feature_names_in_") and given != self._names_in:
            raise ColumnError("input_features is not equal to feature_names_in_.")
        if len(given) != self.n_features_in_:
            raise ColumnError(f"input_features should have length equal to {self.n_features_in_}.")
        renamed = dict(zip(self._names_in, given, strict=True))
        return np.array([renamed.get(name, name) for name in self._names_out], dtype=object)

    def _read(self, table: Any, *, fitting: bool) -> Any:
        frame, has_names = _as_polars(table, self._least_rows if fitting else 1, self)
        if fitting:
            self._names_in = frame.collect_schema().names()
            self.n_features_in_ = len(self._names_in)
            self.__dict__.pop("feature_names_in_", None)
            if has_names:
                self.feature_names_in_ = np.array(self._names_in, dtype=object)
        elif not (has_names and hasattr(self, "feature_names_in_")):
            names = frame.collect_schema().names()
            if len(names) != self.n_features_in_:
                raise ColumnError(
                    f"X has {len(names)} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            frame = frame.rename(dict(zip(names, self._names_in, strict=True)))
        return frame


def _as_polars(table: Any, least_rows: int, owner: Any) -> tuple[Any, bool]:
    """The table as a frame, and whether its column names are its own."""
    kind = _kind(table)
    if kind == "polars":
        return table, True
    if kind == "pyarrow":
        return pl.DataFrame(table), True
    if kind == "pandas":
        if table.columns.has_duplicates:
            name = table.columns[table.columns.duplicated()][0]
            raise ColumnError(f"Several columns are named {name!r}. Give each its own name.")
        has_names = all(isinstance(name, str) for name in table.columns)
        names = table.columns if has_names else [f"x{at}" for at in range(table.shape[1])]
        columns = (table.iloc[:, at] for at in range(table.shape[1]))
        return from_columns(
            [_series(*pair) for pair in zip(names, columns, strict=True)]
        ), has_names
    array = check_array(
        table, dtype=None, ensure_all_finite=False, ensure_min_samples=least_rows, estimator=owner
    )
    by_column = _by_column(array)
    return from_columns([_series(f"x{at}", values) for at, values in enumerate(by_column)]), False


def _by_column(array: Array) -> Array:
    """The transpose, made a cache-sized run of rows at a time."""
    if array.flags.f_contiguous:
        return array.T
    turned, step = np.empty(array.shape[::-1], array.dtype), max(2**15 // array.shape[1], 64)

    def fill(start: int) -> None:
        turned[:, start : start + step] = array[start : start + step].T

    in_parallel(fill, range(0, len(array), step))
    return turned


def _series(name: str, values: Any) -> pl.Series:
    if values.dtype != object:
        return pl.Series(name, values)
    return pl.Series(name, [_plain(item) for item in values.tolist()], strict=False)


def _plain(item: Any) -> Any:
    """Polars would force a column into the type of a leading NumPy scalar, or spell out pd.NA."""
    if isinstance(item, np.number | np.bool_ | np.str_):
        item = item.item()
    missing = type(item).__name__ in ("NAType", "NaTType") or (
        isinstance(item, float) and item != item
    )
    return None if missing else item


def _vector(values: Any, name: str, frame: Any) -> pl.Series:
    if not isinstance(values, pl.Series):
        typed = hasattr(values, "iloc") and values.ndim == 1
        values = _series("", values if typed else column_or_1d(values, input_name=name))
    if len(values) != (rows := frame.lazy().select(pl.len()).collect().item()):
        raise DataError(f"X has {rows:,} rows but {name} has {len(values):,}.")
    series: pl.Series = values
    return series


def _convert(result: pl.DataFrame, kind: str, given: Any) -> Any:
    if kind == "pandas":
        # NumPy integers have no missing value, and would turn into floats.
        gaps = any(values.dtype.is_integer() and values.has_nulls() for values in result)
        converted = result.to_pandas(use_pyarrow_extension_array=gaps)
        if _kind(given) == "pandas":
            converted = converted.reindex(range(result.height)).set_axis(given.index)
        return converted
    if kind == "numpy":
        return result.to_numpy(writable=True) if result.width else np.empty((result.height, 0))
    return result if kind == "polars" else result.to_arrow()


class _Filter(_Adapter, SelectorMixin):  # type: ignore[misc]
    """Keeps some of the columns, and so has `get_support`."""

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "recipe_")
        kept = set(self._names_out)
        return np.array([name in kept for name in self._names_in], bool)


class Cleaner(_Filter):
    """`Clean` as a transformer. What it learned is in `recipe_`."""

    _least_rows = 2

    def __init__(self, *, max_missing: float = 0.5, keep: Columns = ()) -> None:
        self.max_missing = max_missing
        self.keep = keep

    def _step(self) -> Step:
        return Clean(**self.get_params())


class DensitySelector(_Filter):
    """`Select` as a transformer. What it learned is in `recipe_`."""

    _least_rows = 2

    def __init__(
        self,
        *,
        threshold: float = 0.75,
        k: Count = None,
        focus: Any = None,
        columns: Columns | None = None,
        keep: Columns = (),
        density: Density = "robust",
    ) -> None:
        self.threshold = threshold
        self.k = k
        self.focus = focus
        self.columns = columns
        self.keep = keep
        self.density = density

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Choose columns of `X` that separate the classes `y`."""
        if y is None:
            raise TargetError("DensitySelector requires y to be passed, but the target y is None.")
        frame = self._read(X, fitting=True)
        target = unused_name("y", self._names_in)
        frame = frame.with_columns(_vector(y, "y", frame).alias(target))
        weights = None
        if sample_weight is not None:
            frame, weights = attach_weights(frame, _vector(sample_weight, "sample_weight", frame))
        return self._learn(frame, Select(weights=weights, **self.get_params()), target)


class QuantileDiscretizer(_Adapter):
    """`Discretize` as a transformer. What it learned is in `recipe_`.

    It gives bin numbers, which any estimator can take; `codes=False` gives labelled Enums.
    """

    def __init__(
        self,
        columns: Columns | None = None,
        *,
        bins: int = 4,
        keep: Columns = (),
        codes: bool = True,
    ) -> None:
        self.columns = columns
        self.bins = bins
        self.keep = keep
        self.codes = codes

    def _step(self) -> Step:
        return Discretize(**self.get_params())


class MCA(_Adapter):
    """The `MCA` step as a transformer. What it learned is in `recipe_`.

    So that it can follow `QuantileDiscretizer`, it also takes bin numbers as categories: UInt8 and
    UInt16 columns of a frame, and whole numbers in an array, which has no other way to hold them.
    """

    _least_rows = 2

    def __init__(
        self,
        columns: Columns | None = None,
        *,
        n_components: int | Literal["kaiser", "mean"] = "kaiser",
        keep: Columns = (),
    ) -> None:
        self.columns = columns
        self.n_components = n_components
        self.keep = keep

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.positive_only = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the axes from `X`; `y` is not used."""
        frame = self._read(X, fitting=True)
        schema = frame.collect_schema()
        kept = resolve(schema, self.keep, "keep")
        wanted = schema if self.columns is None else resolve(schema, self.columns, "columns")
        if _kind(X) == "numpy":
            coded = [name for name in wanted if _holds_codes(frame.get_column(name))]
        else:
            coded = [name for name in wanted if schema[name] in (pl.UInt8, pl.UInt16)]
        coded = [name for name in coded if name not in kept]
        reading = [
            Output([name], {name: pl.String()}, _labels) if name in coded else name
            for name in schema
        ]
        return self._learn(apply_outputs(frame, reading), mca.MCA(**self.get_params()), None)


def _holds_codes(values: pl.Series) -> bool:
    if not values.dtype.is_numeric():
        return False
    if (values < 0).any():
        raise DataError(
            f"Negative values in data: column {values.name!r} cannot hold bin numbers. Bin it "
            "with QuantileDiscretizer first, or pass categories as text."
        )
    return bool((values == values.round()).all())


def _labels(columns: Sequence[pl.Series]) -> list[pl.Series]:
    return [as_labels(columns[0])]
