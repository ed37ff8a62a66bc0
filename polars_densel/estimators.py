"""The steps as scikit-learn transformers.

They take Polars, pandas, Arrow and NumPy input, and answer in the same kind unless `set_output`
asks for another. A LazyFrame is streamed in `fit` and stays lazy in `transform`.
"""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from polars_densel._arrays import Array, Bools
from polars_densel._bins.step import Discretize
from polars_densel._clean.step import Clean
from polars_densel._columns.interchange import Imported, exported, imported, imported_vector
from polars_densel._columns.kinds import is_scalar
from polars_densel._columns.levels import as_labels
from polars_densel._columns.lookup import Columns, entries_of, resolve
from polars_densel._columns.numbers import as_floats
from polars_densel._columns.roles import Roles, TargetKind
from polars_densel._columns.weights import are_counts
from polars_densel._engine.frames import named, only, unused_name
from polars_densel._engine.plans import apply_lazily
from polars_densel._engine.row_order import check_paired
from polars_densel._engine.source import LocalSource
from polars_densel._mca import step as mca
from polars_densel._recipe.recipe import Recipe, fit_recipe
from polars_densel._recipe.step import Step
from polars_densel._select.step import Count, Density, Select
from polars_densel._select.threshold import Threshold
from polars_densel.exceptions import ColumnError, DataError, TargetError

__all__ = ["MCA", "Cleaner", "DensitySelector", "QuantileDiscretizer"]

_ARGUMENTS = {
    "target": "y",
    "weights": "sample_weight",
    "counts": "sample_weight",
    "groups": "groups",
}
"""The arguments of `fit` that give each role."""


class _Selectors:
    """Stands for an option that holds selectors, which scikit-learn cannot compare to a default."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns

    def __iter__(self) -> Iterator[str | pl.Expr]:
        return iter(entries_of(self._columns))

    def __repr__(self) -> str:
        return repr(self._columns)


def _comparable(option: Any) -> Any:
    entries = option if isinstance(option, list | tuple) else [option]
    return _Selectors(option) if any(isinstance(entry, pl.Expr) for entry in entries) else option


class _Adapter(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns input into a Polars frame, runs one step, and turns the result back."""

    recipe_: Recipe
    _least_rows: ClassVar[int] = 1
    _library: str | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options, by name."""
        return {name: _comparable(option) for name, option in super().get_params(deep).items()}

    def set_output(self, *, transform: str | None = None) -> Self:
        """As on any scikit-learn transformer."""
        self._library = transform or self._library
        super().set_output(transform=transform)
        return self

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        return twin.set_output(transform=self._library)

    def _learn(self, frame: Any, step: Step) -> Self:
        return self._keep(frame, fit_recipe(LocalSource(frame), [step], Roles()))

    def _keep(self, frame: Any, recipe: Recipe) -> Self:
        self.recipe_ = recipe
        sample = frame.clear().lazy().select(pl.nth(range(self.n_features_in_)))
        self._names_out = recipe.transform(sample).collect_schema().names()
        return self

    def transform(self, X: Any) -> Any:
        """Apply what was learned. Named columns are matched by name.

        Parameters
        ----------
        X
            A Polars, pandas or Arrow table, or a NumPy array.

        Returns
        -------
        table or array
            Of the same kind as `X`, unless `set_output` asks for another.

        Examples
        --------
        >>> from polars_densel.estimators import QuantileDiscretizer
        >>> QuantileDiscretizer(bins=2).fit([[18], [25], [40], [71]]).transform([[99]]).tolist()
        [[1]]
        """
        check_is_fitted(self, "recipe_")
        table = self._read(X, fitting=False)
        result = only(apply_lazily(table.frame, self.recipe_), self._names_out)
        wanted = self._library or get_config()["transform_output"]
        if wanted == "default" and isinstance(result, pl.LazyFrame):
            return result
        rows = result.collect() if isinstance(result, pl.LazyFrame) else result
        library = table.library if wanted == "default" else wanted
        return exported(rows, library, table, self._pandas_types)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the output columns.

        Parameters
        ----------
        input_features
            Names for the input columns, if they had none.

        Returns
        -------
        ndarray
            Of strings.

        Examples
        --------
        >>> from polars_densel.estimators import Cleaner
        >>> export = pl.DataFrame({"fee": ["$1,200.50", "$80", "N/A"], "country": "NZ"})
        >>> Cleaner().fit(export).get_feature_names_out().tolist()
        ['fee']
        """
        check_is_fitted(self, "recipe_")
        given = self._names_in if input_features is None else list(input_features)
        if hasattr(self, "feature_names_in_") and given != self._names_in:
            raise ColumnError("input_features is not equal to feature_names_in_.")
        if len(given) != self.n_features_in_:
            raise ColumnError(f"input_features should have length equal to {self.n_features_in_}.")
        renamed = dict(zip(self._names_in, given, strict=True))
        return np.array([renamed.get(name, name) for name in self._names_out], dtype=object)

    def _read(self, table: Any, *, fitting: bool) -> Imported:
        found = imported(table, self._least_rows if fitting else 1, self)
        frame, has_names = found.frame, found.has_names
        if fitting:
            self._names_in = frame.collect_schema().names()
            self.n_features_in_, self._pandas_types = len(self._names_in), dict(found.pandas_types)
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
            renamed = dict(zip(names, self._names_in, strict=True))
            types = {renamed[name]: dtype for name, dtype in found.pandas_types.items()}
            return found._replace(frame=frame.rename(renamed), pandas_types=types)
        return found


class _Filter(_Adapter, SelectorMixin):  # type: ignore[misc]
    """Keeps some of the columns, and so has `get_support`."""

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "recipe_")
        kept = set(self._names_out)
        return np.array([name in kept for name in self._names_in], bool)


class Cleaner(_Filter):
    """`Clean` as a transformer: it reads text, and drops the columns that can tell nothing.

    What it learned is in `recipe_`.

    Parameters
    ----------
    max_missing
        A column is NA-heavy when a larger share of it than this is missing.
    keep
        Names or selectors of columns that pass through untouched.
    day_first
        Whether `03/04/2024` is the third of April, where a column's values do not show it.
    decimal_comma
        Whether `1,234` is a little over 1, where a column's values do not show it.

    Examples
    --------
    >>> from polars_densel.estimators import Cleaner
    >>> export = pl.DataFrame({"fee": ["$1,200.50", "$80", "N/A"], "country": "NZ"})
    >>> Cleaner().fit_transform(export).to_dict(as_series=False)
    {'fee': [1200.5, 80.0, None]}
    """

    _least_rows = 2

    def __init__(
        self,
        *,
        max_missing: float = 0.5,
        keep: Columns = (),
        day_first: bool | None = None,
        decimal_comma: bool | None = None,
    ) -> None:
        self.max_missing = max_missing
        self.keep = keep
        self.day_first = day_first
        self.decimal_comma = decimal_comma

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn how to read each column, and which to drop.

        Parameters
        ----------
        X
            A Polars, pandas or Arrow table, or a NumPy array.
        y
            The target, if known. An NA-heavy column that separates its classes then stays.

        Returns
        -------
        self
            Fitted.

        Examples
        --------
        >>> from polars_densel.estimators import Cleaner
        >>> export = pl.DataFrame({"fee": ["$1,200.50", "$80", "N/A"], "country": "NZ"})
        >>> Cleaner().fit(export).get_support().tolist()
        [True, False]
        """
        frame, step = self._read(X, fitting=True).frame, Clean(**self.get_params())
        if y is None or len(getattr(y, "shape", ())) > 1:
            return self._learn(frame, step)
        labels = imported_vector(y, "y").alias(unused_name("y", self._names_in))
        if not is_scalar(labels.dtype):
            return self._learn(frame, step)
        check_paired(frame, {"values of y": labels})
        frame = frame.with_columns(labels)
        return self._keep(frame, fit_recipe(LocalSource(frame), [step], Roles(labels.name)))


class DensitySelector(_Filter):
    """`Select` as a transformer: it keeps the columns that separate the classes.

    What it learned is in `recipe_`. `scores_` and `pvalues_` hold each input column's own score and
    p-value, or NaN for a column that was no candidate. `y` may also be a number.

    Parameters
    ----------
    threshold
        A column is selected when it is beyond chance (a q-value of at most 0.05) and its score,
        from 0 to 2, is above this. `"auto"` is 0.75, lowered until ten columns pass.
    k
        In place of the threshold: choose this many columns that work best together, or with
        `"auto"` as many as add more than chance.
    focus
        A class or a list of classes whose pairs pass at 0.65, or a mapping from class to its own
        threshold. With `k`, those pairs count for more.
    columns
        Names or selectors of the columns to compare; by default all that have no role.
    keep
        Names or selectors of columns that pass through untouched.
    density
        `"robust"`, or `"r"` to reproduce the published recipe.
    time
        The name of a column that orders the rows. Stretches of time act as groups.
    given
        Names or selectors of columns that are known already. Others are judged by what they add.
    task
        `"classes"` or `"number"`. By default a target is a number if it has fractions, or over 20
        whole values that are not codes from 0 or 1.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from polars_densel.estimators import DensitySelector
    >>> X, y = load_wine(return_X_y=True)
    >>> DensitySelector(k=3).fit(X, y).get_support(indices=True).tolist()
    [0, 6, 9]
    """

    _least_rows = 2

    def __init__(
        self,
        *,
        threshold: Threshold = "auto",
        k: Count = None,
        focus: Any = None,
        columns: Columns | None = None,
        keep: Columns = (),
        density: Density = "robust",
        time: str | None = None,
        given: Columns = (),
        task: TargetKind = None,
    ) -> None:
        self.threshold = threshold
        self.k = k
        self.focus = focus
        self.columns = columns
        self.keep = keep
        self.density = density
        self.time = time
        self.given = given
        self.task = task

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the columns.

        Parameters
        ----------
        X
            A Polars, pandas or Arrow table, or a NumPy array.
        y
            The classes, or a number.
        sample_weight
            Row weights. As elsewhere in scikit-learn, whole numbers stand for repeated rows.
        groups
            Each row's subject.

        Returns
        -------
        self
            Fitted.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from polars_densel.estimators import DensitySelector
        >>> X, y = load_wine(return_X_y=True)
        >>> DensitySelector().fit(X, y).scores_.shape
        (13,)
        """
        if y is None:
            raise TargetError("DensitySelector requires y to be passed, but the target y is None.")
        frame = self._read(X, fitting=True).frame
        vectors = {"target": imported_vector(y, "y")}
        if sample_weight is not None:
            weights = imported_vector(sample_weight, "sample_weight")
            whole = weights.dtype.is_numeric() and are_counts(as_floats(weights)).all()
            vectors["counts" if whole else "weights"] = weights
        if groups is not None:
            vectors["groups"] = imported_vector(groups, "groups")
        check_paired(frame, {f"values of {_ARGUMENTS[role]}": vectors[role] for role in vectors})
        names = {role: unused_name(_ARGUMENTS[role], self._names_in) for role in vectors}
        frame = frame.with_columns(vectors[role].alias(names[role]) for role in vectors)
        step, source = Select(**self.get_params()), LocalSource(frame)
        call = Roles(
            names["target"], names.get("weights"), names.get("counts"), names.get("groups")
        )
        problem = step.problem(source, step.roles.within(call).resolved(source.schema))
        ranking = step.rank(problem)
        found = ranking.table.select("feature", "score", "p_value").rows_by_key(
            "feature", unique=True
        )
        by_column = [found.get(name, (None, None)) for name in self._names_in]
        self.scores_, self.pvalues_ = np.array(by_column, float).T
        return self._keep(frame, Recipe((step.fitted(problem, ranking),), call.target))


class QuantileDiscretizer(_Adapter):
    """`Discretize` as a transformer: it gives bin numbers, which any estimator can take.

    What it learned is in `recipe_`.

    Parameters
    ----------
    columns
        Names or selectors of the columns; by default the numeric ones.
    bins
        How many bins to aim for. Tied edges merge.
    keep
        Names or selectors of columns that pass through untouched.
    codes
        Whether to give bin numbers from 0 in place of Enums.

    Examples
    --------
    >>> from polars_densel.estimators import QuantileDiscretizer
    >>> QuantileDiscretizer(bins=2).fit_transform([[18], [25], [40], [71]]).ravel().tolist()
    [0, 0, 1, 1]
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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the columns.

        Parameters
        ----------
        X
            A Polars, pandas or Arrow table, or a NumPy array.
        y
            Not used.

        Returns
        -------
        self
            Fitted.

        Examples
        --------
        >>> from polars_densel.estimators import QuantileDiscretizer
        >>> QuantileDiscretizer().fit([[18], [25], [40], [71]]).n_features_in_
        1
        """
        return self._learn(self._read(X, fitting=True).frame, Discretize(**self.get_params()))


class MCA(_Adapter):
    """The `MCA` step as a transformer.

    What it learned is in `recipe_`. So that it can follow `QuantileDiscretizer`, it also takes bin
    numbers as categories: UInt8 and UInt16 columns of a frame, and whole numbers in an array.

    Parameters
    ----------
    columns
        Names or selectors of String, Categorical, Enum or Boolean columns; by default all those.
    n_components
        How many axes to keep. With Q columns, `"kaiser"` keeps those with at least 1 / Q of the
        inertia, and `"mean"` those with an eigenvalue above 1 / Q.
    keep
        Names or selectors of columns that pass through untouched.

    Examples
    --------
    >>> from polars_densel.estimators import MCA
    >>> pets = pl.DataFrame({"kind": ["cat", "cat", "dog"], "noise": ["purr", "purr", "bark"]})
    >>> MCA(n_components=1).fit_transform(pets).shape
    (3, 1)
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
        """Learn the axes.

        Parameters
        ----------
        X
            A Polars, pandas or Arrow table, or a NumPy array.
        y
            Not used.

        Returns
        -------
        self
            Fitted.

        Examples
        --------
        >>> from polars_densel.estimators import MCA
        >>> pets = pl.DataFrame({"kind": ["cat", "cat", "dog"], "noise": ["purr", "purr", "bark"]})
        >>> MCA(n_components=1).fit(pets).get_feature_names_out().tolist()
        ['mca_1']
        """
        table = self._read(X, fitting=True)
        frame = table.frame
        schema = frame.collect_schema()
        kept = resolve(schema, self.keep, "keep")
        wanted = schema if self.columns is None else resolve(schema, self.columns, "columns")
        if table.library == "numpy":
            coded = [name for name in wanted if _holds_codes(frame.get_column(name))]
        else:
            coded = [name for name in wanted if schema[name] in (pl.UInt8, pl.UInt16)]
        coded = [name for name in coded if name not in kept]
        labels = (as_labels(named(name), schema[name]) for name in coded)
        return self._learn(frame.with_columns(labels), mca.MCA(**self.get_params()))


def _holds_codes(values: pl.Series) -> bool:
    if not values.dtype.is_numeric():
        return False
    if (values < 0).any():
        raise DataError(
            f"Negative values in data: column {values.name!r} cannot hold bin numbers. Bin it "
            "with QuantileDiscretizer first, or pass categories as text."
        )
    return bool((values == values.round()).all())
