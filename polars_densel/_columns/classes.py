"""The classes of a target, and how large each is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.bands import Bands
from polars_densel._columns.kinds import is_text
from polars_densel._columns.labels import as_classes, tidy
from polars_densel._columns.levels import (
    encode,
    factorize_classes,
    mention_lookalikes,
    present_levels,
    unite,
)
from polars_densel._columns.numbers import as_floats
from polars_densel._columns.roles import Roles, TargetKind
from polars_densel._columns.weights import RowWeights, read_weights
from polars_densel._columns.wording import rows_of, suggestion
from polars_densel._engine.frames import column
from polars_densel._engine.source import Source
from polars_densel.exceptions import DataError, LimitError, OptionError, TargetError, warn

MAX_CLASSES = 1000
_FEW_CLASSES = 20
_UNEVEN = 1.3
"""The largest class over the median one. Classes made even by design stay below it."""
_PROBE_ROWS = 4 * MAX_CLASSES
_IF_MEASURED = (
    'If it is a measurement, store it as numbers and pass task="number", or make classes of it '
    "with discretize_quantiles."
)
_FOR_A_NUMBER = (
    "Models here are classifiers. For a number, use scikit-learn's make_pipeline("
    "polars_densel.estimators.DensitySelector(k=10), HistGradientBoostingRegressor()), with "
    "any text cast to Categorical and dates to numbers. If the values are codes, pass "
    'task="classes"; or make classes with discretize_quantiles.'
)


@dataclass(frozen=True)
class Classes:
    target: str
    labels: pl.Series
    rows: Floats
    counts: Floats
    """By class: its rows, and how many rows they stand for."""
    unlabelled: int
    weightless: int
    bands: Bands | None = None
    """If the classes stand for a numeric target."""

    @classmethod
    def of(
        cls, target: str, values: pl.Series, weighted: RowWeights | None = None
    ) -> tuple[Classes, Ints]:
        """The classes, and each row's class number; unlabelled rows get the number of classes."""
        weights, _, counts = weighted or (None, None, None)
        weightless = 0 if weights is None else int(np.count_nonzero(weights == 0))
        if weightless:  # as if they were not there, so a class made of them alone is no class
            values = values.zip_with(pl.Series(weights) > 0, values.clear(len(values)))
        if values.dtype.is_numeric():  # spares sorting a million prices
            _check_limit(target, present_levels(values.head(_PROBE_ROWS)))
        labels, codes = factorize_classes(values)
        _check_limit(target, labels)
        rows = np.bincount(codes, minlength=len(labels) + 1).astype(float)
        counts = rows if counts is None else np.bincount(codes, counts, len(rows))
        unlabelled = int(rows[-1]) - weightless
        return cls(target, labels, rows[:-1], counts[:-1], unlabelled, weightless), codes

    def merge(self, later: Classes) -> Classes:
        labels, mine, theirs = unite(self.labels, later.labels)
        _check_limit(self.target, labels)
        sums = np.zeros((2, len(labels)))
        sums[:, mine] += self.rows, self.counts
        sums[:, theirs] += later.rows, later.counts
        unlabelled, weightless = (
            self.unlabelled + later.unlabelled,
            self.weightless + later.weightless,
        )
        return Classes(self.target, labels, sums[0], sums[1], unlabelled, weightless)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def names(self) -> list[str]:
        """The labels as they read in a sentence."""
        return self.bands.words if self.bands else [str(label) for label in self.labels]

    @cached_property
    def captions(self) -> list[str]:
        """The same, with the values that a band holds."""
        if self.bands is None:
            return self.names
        return [f"{name}: {span}" for name, span in zip(self.names, self.bands.spans, strict=True)]

    @property
    def notable(self) -> int:
        """The highest band, or the last of the rarest classes."""
        return len(self) - 1 - (0 if self.bands else int(self.counts[::-1].argmin()))

    @property
    def total_rows(self) -> int:
        return int(self.rows.sum()) + self.unlabelled

    def codes(self, rows: pl.DataFrame) -> Ints:
        """Each row's class number; unlabelled rows get the number of classes."""
        values = column(rows, self.target)
        codes = encode(values, self.labels)
        if is_text(values.dtype) and np.count_nonzero(codes == len(self)) > values.null_count():
            return encode(as_classes(values), self.labels)
        return codes

    def position(self, label: object, option: str) -> int:
        """The number of the class with this label, or with a label that prints the same."""
        labels = self.labels.to_list()
        if label in labels:
            return labels.index(label)
        labels = self.names if self.bands else labels
        if tidy(str(label)) in (names := list(map(tidy, self.names))):
            return names.index(tidy(str(label)))
        raise OptionError(
            f"{option}={label!r} is not a class of {self.target!r}. {suggestion(label, labels)}"
        )

    def check(self, task: TargetKind = None) -> None:
        """Refuse a target that holds no classes to compare; mention what deserves a look."""
        target, labels, rows = self.target, self.labels, int(self.counts.sum())
        if not rows and self.weightless:
            raise DataError("Every labelled row has a weight of zero. Give some rows weight.")
        if not rows + self.unlabelled:
            raise DataError.no_rows()
        if not rows:
            raise TargetError(f"Target {target!r} is missing in every row. Label some rows first.")
        if len(labels) == 1:
            raise TargetError(
                f"Target {target!r} has only one class, {labels[0]!r}. At least two classes are "
                "needed: check any filter, or choose another target."
            )
        if task != "classes" and looks_continuous(labels, rows):
            raise TargetError(
                f"Target {target!r} looks continuous, or like an ID: {len(labels):,} distinct "
                f"values in {rows:,} rows. {_IF_MEASURED}"
            )
        if task is None and labels.dtype.is_numeric() and _rise_and_fall_smoothly(self.counts):
            warn(
                f"Target {target!r} is taken as {len(labels):,} classes, as its values run from 0 "
                'or 1. If it is a quantity, such as a score, pass task="number"; if not, '
                'task="classes".'
            )
        if self.unlabelled:
            warn(
                f"Target {target!r} is missing in {rows_of(self.unlabelled)}; "
                "they take no part in learning."
            )
        mention_lookalikes(labels, f"of {target!r}", "Classes")


def has_fractions(labels: pl.Series) -> bool:
    if labels.dtype.is_decimal():  # flooring the lowest of them would overflow
        return bool(labels.cast(pl.String).str.contains(r"\.0*[1-9]").any())
    return labels.dtype.is_float() and not (labels == labels.floor()).all()


def may_be_number(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or isinstance(dtype, pl.Duration)


def is_number(labels: pl.Series) -> bool:
    """Fractions, or many whole values that are no run of codes. Two values are always classes."""
    if not may_be_number(labels.dtype) or len(labels) <= 2:
        return False
    if has_fractions(labels):
        return True
    return len(labels) > _FEW_CLASSES and not is_run_of_codes(as_floats(labels))


def is_run_of_codes(distinct: Floats) -> bool:
    return bool(distinct[0] in (0, 1) and (np.diff(distinct) == 1).all())


def looks_continuous(labels: pl.Series, rows: int) -> bool:
    """Two of three signs: many distinct values, few rows for each, and fractions."""
    return (len(labels) > _FEW_CLASSES) + (2 * len(labels) > rows) + has_fractions(labels) >= 2


def _rise_and_fall_smoothly(sizes: Floats) -> bool:
    """As a histogram does. The sizes of classes are unrelated, or in order."""
    if len(sizes) <= _FEW_CLASSES or np.median(sizes) * _UNEVEN > sizes.max():
        return False
    steps = np.diff(sizes)
    return bool(steps.min() < 0 < steps.max() and np.var(steps) < np.var(sizes) / 2)


def _check_limit(target: str, labels: pl.Series) -> None:
    if len(labels) > MAX_CLASSES:
        raise LimitError(
            f"Target {target!r} looks continuous, or like an ID: it has more distinct values than "
            f"the limit of {MAX_CLASSES:,} classes. {_IF_MEASURED}"
        )


def count_classes(source: Source, roles: Roles) -> Classes:
    """One pass over the target and any weights."""
    target = roles.target
    assert target is not None
    return source.reduce(
        roles.target_and_weights,
        lambda batch: Classes.of(
            target, column(batch.rows, target), read_weights(batch.rows, roles)
        )[0],
    )


def classes_to_predict(source: Source, roles: Roles) -> Classes:
    """The same for a classifier. A few fractions, such as half stars, will do as classes."""
    assert roles.target is not None
    may_guess = roles.task is None and may_be_number(source.schema[roles.target])
    refusal = TargetError(f"Target {roles.target!r} looks continuous. {_FOR_A_NUMBER}")
    if roles.task == "number":
        raise refusal
    try:
        classes = count_classes(source, roles)
    except LimitError:
        if may_guess:
            raise refusal from None
        raise
    many = len(classes) > _FEW_CLASSES and is_number(classes.labels)
    if may_guess and (many or looks_continuous(classes.labels, int(classes.counts.sum()))):
        raise refusal
    classes.check(roles.task)
    return classes
