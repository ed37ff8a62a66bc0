"""How often each truth meets each prediction. Every error statistic starts here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.classes import MAX_CLASSES, has_fractions, looks_continuous
from polars_densel._columns.kinds import is_text
from polars_densel._columns.levels import factorize_classes, mention_lookalikes
from polars_densel._columns.lookup import require_scalar
from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import RowWeights, read_weights
from polars_densel._columns.wording import rows_of
from polars_densel._engine.frames import Schema, column
from polars_densel._engine.hashing import value_hashes
from polars_densel._engine.source import Batch, Source
from polars_densel._metrics.pair_counts import count_pairs
from polars_densel.exceptions import ColumnError, DataError, LimitError, warn

_BUCKETS = 4096
"""Groups are hashed into so many, which bounds the counts."""
_LOOSE_ROWS = 2**15
"""Summing so few counts after each batch would take as long as counting the batch."""


class Coded(NamedTuple):
    """The counts with classes as numbers; the number of labels stands for a missing value."""

    labels: pl.Series
    truth: Ints
    predicted: Ints
    rows: Ints
    weight: Floats
    squares: Floats
    buckets: Ints | None
    """Of the rows' groups, if they come in groups."""

    @property
    def labelled(self) -> Bools:
        return self.truth < len(self.labels)


@dataclass(frozen=True)
class Outcomes:
    names: tuple[str, str]
    keys: list[str]
    """`truth`, `predicted`, a column for each of `by`, and perhaps `bucket`."""
    counts: pl.DataFrame

    @classmethod
    def of(
        cls,
        names: tuple[str, str],
        columns: Sequence[pl.Series],
        weighted: RowWeights | None = None,
        groups: pl.Series | None = None,
        *,
        errors_only: bool = False,
    ) -> Outcomes:
        """From the truth, the predictions and any `by` columns.

        `errors_only` says that it does not matter which wrong label a row was given.
        """
        keys = ["truth", "predicted", *(f"by_{at}" for at in range(len(columns) - 2))]
        is_plain = (
            len(columns) == 2 and groups is None and (not weighted or weighted.weights is None)
        )
        if is_plain and (pairs := count_pairs(*columns, errors_only=errors_only)) is not None:
            return cls(names, keys, pairs)
        rows = pl.DataFrame(dict(zip(keys, columns, strict=True)))
        if groups is not None:
            keys, rows = (
                [*keys, "bucket"],
                rows.with_columns(bucket=value_hashes(groups) % _BUCKETS),
            )
        sums = {"rows": pl.len().cast(pl.Int64)}
        if weighted is not None and weighted.weights is not None:
            rows = rows.with_columns(weight=weighted.weights, squares=weighted.squares)
            sums |= {name: pl.col(name).sum() for name in ("weight", "squares")}
            counts = (weighted.weights > 0) * (1 if weighted.counts is None else weighted.counts)
            rows, sums["rows"] = rows.with_columns(rows=counts.astype(np.int64)), pl.sum("rows")
        return cls(names, keys, rows.lazy().group_by(keys).agg(**sums).collect())._checked()

    def merge(self, later: Outcomes) -> Outcomes:
        """A pair may then stand in several rows, until they are `summed`."""
        both = Outcomes(self.names, self.keys, self.counts.vstack(later.counts))
        return both if both.counts.height <= _LOOSE_ROWS else both.summed()

    def summed(self) -> Outcomes:
        return Outcomes(self.names, self.keys, self.counts.group_by(self.keys).sum())._checked()

    def _checked(self) -> Outcomes:
        for key, name in zip(self.keys, self.names, strict=False):
            if self.counts.height > MAX_CLASSES and self.counts[key].n_unique() > MAX_CLASSES + 1:
                raise LimitError(
                    f"Column {name!r} has more distinct values than the limit of {MAX_CLASSES:,} "
                    "classes. Pass class labels, not scores or probabilities."
                )
        return self

    def coded(self) -> Coded:
        sides = [self.counts[key].alias("") for key in ("truth", "predicted")]
        if sides[0].dtype != sides[1].dtype and any(is_text(side.dtype) for side in sides):
            sides = [side.cast(pl.String) for side in sides]
        if sides[0].dtype != sides[1].dtype:
            sides = _in_one_type(self.names, sides)
        labels, codes = factorize_classes(pl.concat(sides))
        rows = self.counts["rows"].to_numpy()
        weight, squares = (
            self.counts[name].to_numpy() if name in self.counts else rows
            for name in ("weight", "squares")
        )
        buckets = self.counts["bucket"].cast(pl.Int64).to_numpy() if "bucket" in self.keys else None
        return Coded(labels, codes[: len(rows)], codes[len(rows) :], rows, weight, squares, buckets)


def _in_one_type(names: tuple[str, str], sides: list[pl.Series]) -> list[pl.Series]:
    """The truth and the predictions in Polars' common type, provided that no label changes."""
    refusal = ColumnError(
        f"Truth {names[0]!r} has type {sides[0].dtype} and prediction {names[1]!r} has type "
        f"{sides[1].dtype}, and their common type, if any, cannot hold the values of both. "
        "Cast one to the type of the other, or both to String."
    )
    sides = [side.cast(pl.UInt8) if side.dtype == pl.Boolean else side for side in sides]
    try:
        both = pl.concat([side.to_frame("label") for side in sides], how="vertical_relaxed")
    except pl.exceptions.InvalidOperationError, pl.exceptions.SchemaError:
        raise refusal from None
    labels = column(both, "label")
    converted = [labels.head(len(sides[0])), labels.tail(len(sides[1]))]
    if not all(map(_is_intact, sides, converted, strict=True)):
        raise refusal
    return converted


def _is_intact(before: pl.Series, after: pl.Series) -> bool:
    """Polars rounds to a float or to a coarser unit of time, and nulls an overflow, in silence."""
    if before.dtype == pl.Null:
        return True
    if before.dtype.is_decimal():  # 0.1 should meet the float 0.1, which is not exactly it
        return before.n_unique() == after.n_unique()
    return after.cast(before.dtype, strict=False).equals(before)


def check_comparable(schema: Schema, truth: str, predicted: str) -> None:
    def family(dtype: pl.DataType) -> object:
        return "text" if is_text(dtype) else dtype.base_type() if dtype.is_temporal() else "number"

    require_scalar(schema, truth, "Truth")
    require_scalar(schema, predicted, "Prediction")
    first, second = schema[truth], schema[predicted]
    if pl.Null not in (first, second) and family(first) != family(second):
        raise ColumnError(
            f"Truth {truth!r} has type {first} but prediction {predicted!r} has type {second}, so "
            "no two values are equal. Cast one to the type of the other."
        )


def count_outcomes(
    source: Source,
    truth: str,
    predicted: str,
    roles: Roles,
    by: Sequence[str] = (),
    *,
    errors_only: bool = False,
) -> tuple[Outcomes, Coded]:
    check_comparable(source.schema, truth, predicted)
    roles = roles.resolved(source.schema)
    names = [truth, predicted, *by]

    def count(batch: Batch) -> Outcomes:
        return Outcomes.of(
            (truth, predicted),
            [column(batch.rows, name) for name in names],
            read_weights(batch.rows, roles),
            None if roles.groups is None else column(batch.rows, roles.groups),
            errors_only=errors_only,
        )

    outcomes = source.in_long_batches().reduce([*names, *roles.context], count, last=True).summed()
    coded = outcomes.coded()
    labelled = coded.labelled
    if not len(labelled):
        raise DataError.no_rows()
    if not labelled.any():
        raise DataError(f"Truth {truth!r} is missing in every row, so there is nothing to score.")
    review(outcomes.names, coded)
    return outcomes, coded


def _check_classes(names: tuple[str, str], coded: Coded) -> None:
    truth, predicted = (
        coded.labels.gather(np.unique(codes[codes < len(coded.labels)]))
        for codes in (coded.truth, coded.predicted)
    )
    rows = int(coded.rows.sum())
    scores = has_fractions(predicted) and len(truth) and not has_fractions(truth)
    if (measured := has_fractions(truth) and looks_continuous(truth, rows)) or scores:
        raise DataError(
            f"Column {names[0 if measured else 1]!r} looks continuous. Pass class labels, not "
            "measurements, scores or probabilities."
        )


def review(names: tuple[str, str], coded: Coded) -> None:
    """Refuse scores in place of classes; mention what deserves a look."""
    labelled = coded.labelled
    if coded.labels.dtype.is_float() or coded.labels.dtype.is_decimal():
        _check_classes(names, coded)
    mention_lookalikes(coded.labels, f"of {names[0]!r} and {names[1]!r}", "Classes")
    if unlabelled := coded.rows[~labelled].sum():
        warn(f"Truth {names[0]!r} is missing in {rows_of(unlabelled)}; they are not scored.")
    if unanswered := coded.rows[labelled & (coded.predicted == len(coded.labels))].sum():
        warn(f"Prediction {names[1]!r} is missing in {rows_of(unanswered)}; they count as errors.")
