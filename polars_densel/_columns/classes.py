"""The classes of a target, and how large each is."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.kinds import is_text
from polars_densel._columns.labels import as_classes, tidy
from polars_densel._columns.levels import encode, factorize_classes, mention_lookalikes, unite
from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import RowWeights, read_weights
from polars_densel._columns.wording import rows_of, suggestion
from polars_densel._engine.frames import column
from polars_densel._engine.source import Source
from polars_densel.exceptions import DataError, LimitError, OptionError, TargetError, warn

MAX_CLASSES = 1000
_FEW_CLASSES = 20
_BIN_IT = "If it is a measurement, make classes of it first, for example with discretize_quantiles."


@dataclass(frozen=True)
class Classes:
    target: str
    labels: pl.Series
    rows: Floats
    counts: Floats
    """By class: its rows, and how many rows they stand for."""
    unlabelled: int
    weightless: int

    @classmethod
    def of(
        cls, target: str, values: pl.Series, weighted: RowWeights | None = None
    ) -> tuple[Classes, Ints]:
        """The classes, and each row's class number; unlabelled rows get the number of classes."""
        weights, _, counts = weighted or (None, None, None)
        weightless = 0 if weights is None else int(np.count_nonzero(weights == 0))
        if weightless:  # as if they were not there, so a class made of them alone is no class
            values = values.zip_with(pl.Series(weights) > 0, values.clear(len(values)))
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
        return [str(label) for label in self.labels]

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
        if tidy(str(label)) in (names := list(map(tidy, self.names))):
            return names.index(tidy(str(label)))
        raise OptionError(
            f"{option}={label!r} is not a class of {self.target!r}. {suggestion(label, labels)}"
        )

    def check(self, *, is_part: bool = False) -> None:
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
        if not is_part and looks_continuous(labels, rows):
            raise TargetError(
                f"Target {target!r} looks continuous, or like an ID: {len(labels):,} distinct "
                f"values in {rows:,} rows. {_BIN_IT}"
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


def looks_continuous(labels: pl.Series, rows: int) -> bool:
    """Two of three signs: many distinct values, few rows for each, and fractions."""
    return (len(labels) > _FEW_CLASSES) + (2 * len(labels) > rows) + has_fractions(labels) >= 2


def _check_limit(target: str, labels: pl.Series) -> None:
    if len(labels) > MAX_CLASSES:
        raise LimitError(
            f"Target {target!r} looks continuous, or like an ID: it has more distinct values than "
            f"the limit of {MAX_CLASSES:,} classes. {_BIN_IT}"
        )


def count_classes(source: Source, roles: Roles) -> Classes:
    """One pass over the target and any weights. It is refused if it holds no classes to compare."""
    target = roles.target
    assert target is not None
    classes = source.reduce(
        [name for name in (target, roles.weights, roles.counts) if name is not None],
        lambda batch: Classes.of(
            target, column(batch.rows, target), read_weights(batch.rows, roles)
        )[0],
    )
    classes.check()
    return classes
