"""The balanced error rate and the confusion table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._frames.columns import (
    Columns,
    from_columns,
    listed,
    require_scalar,
    resolve,
    unused_name,
)
from polars_densel._frames.options import check_number
from polars_densel._frames.source import Source
from polars_densel._math import rates
from polars_densel._math.weighting import effective_sizes
from polars_densel._summaries.outcomes import (
    Coded,
    Outcomes,
    check_comparable,
    count_outcomes,
    review,
)
from polars_densel.exceptions import ColumnError


def challenge_score(ber: float, guess: float, sigma: float) -> float:
    """The BER plus a penalty for guessing it wrongly, as in the 2006 prediction challenge.

    With d = |guess - ber|, the score is ber + d (1 - exp(-d / sigma)).
    """
    for name, value in (("ber", ber), ("guess", guess), ("sigma", sigma)):
        check_number(name, value, 0, 1)
    return rates.challenge_score(ber, guess, sigma)


def _balanced(coded: Coded, whole: bool, group: Ints | None = None) -> dict[str, Floats]:
    classes = len(coded.labels) + 1
    group = np.zeros_like(coded.truth) if group is None else group
    groups = int(group.max(initial=0)) + 1
    labelled = coded.truth < classes - 1
    cells, cell = np.unique(group * classes + coded.truth, return_inverse=True)
    wrong = coded.truth != coded.predicted
    total, errors, squares = (
        np.bincount(cell, values * labelled)
        for values in (coded.weight, coded.weight * wrong, coded.squares)
    )
    real = total > 0
    sizes = effective_sizes(total[real], squares[real], whole=whole)
    found = rates.balanced_error(errors[real] / total[real], sizes, cells[real] // classes, groups)
    counted = coded.weight if whole else coded.rows
    return found | {"n": np.bincount(group, counted * labelled, groups).astype(np.int64)}


def ber_table(
    source: Source, truth: str, predicted: str, by: Columns | None, weights: str | None
) -> pl.DataFrame:
    names = [] if by is None else resolve(source.schema, by, "by")
    for name in names:
        require_scalar(source.schema, name, "In by=,")
    outcomes, coded = count_outcomes(source, truth, predicted, names, weights)
    keys, group = outcomes.counts.select(outcomes.keys[2:]), None
    if names:
        distinct = keys.unique().sort(keys.columns, nulls_last=True)
        numbered = distinct.with_row_index("group")
        joined = keys.join(numbered, keys.columns, nulls_equal=True, maintain_order="left")
        keys, group = distinct, joined["group"].cast(pl.Int64).to_numpy()
    table = pl.DataFrame(_balanced(coded, outcomes.whole_weights, group), nan_to_null=True)
    if clashes := [name for name in names if name in table]:
        raise ColumnError(f"The result has its own {listed(clashes)}. Rename that by= column.")
    return from_columns([*(key.alias(name) for key, name in zip(keys, names, strict=True)), *table])


def ber_of_series(pair: Sequence[pl.Series]) -> pl.Series:
    """One value, for the expression."""
    names = (pair[0].name, unused_name(pair[1].name, [pair[0].name]))
    check_comparable({name: side.dtype for name, side in zip(names, pair, strict=True)}, *names)
    coded = Outcomes.of(names, pair).coded()
    review(names, coded)
    return pl.Series(_balanced(coded, whole=True)["ber"], nan_to_null=True)


@dataclass(frozen=True, repr=False, eq=False)
class Confusion:
    """A confusion table and its statistics. An undefined rate is null.

    Attributes
    ----------
    counts
        `truth`, `predicted`, `count`, for every pair of classes. Rows without a prediction are
        counted under a null `predicted`.
    overall
        One row: accuracy with its exact 95% interval, kappa, the no-information rate, two
        p-values, and the balanced error rate with its sigma and interval.
    by_class
        Each class against the rest: `sensitivity`, `specificity`, `precision` and more.
    """

    counts: pl.DataFrame
    overall: pl.DataFrame
    by_class: pl.DataFrame

    @property
    def table(self) -> pl.DataFrame:
        """The counts with a row for each true class and a column for each prediction."""
        grid = self.counts["count"].to_numpy().reshape(self.by_class.height, -1)
        called = self.counts["predicted"].head(grid.shape[1])
        names = ["(missing)" if label is None else str(label) for label in called]
        columns = [pl.Series(name, counts) for name, counts in zip(names, grid.T, strict=True)]
        corner = unused_name("truth \\ predicted", names)
        return from_columns([self.by_class["class"].alias(corner), *columns])

    def _parts(self) -> list[pl.DataFrame]:
        rates = ["class", "n", "sensitivity", "specificity", "precision", "f1"]
        overall = self.overall.row(0, named=True)
        values = [f"{v:.4g}" if isinstance(v, float) else str(v or "-") for v in overall.values()]
        statistics = pl.DataFrame({"statistic": list(overall), "value": values})
        return [self.table, statistics, self.by_class.select(rates)]

    def __repr__(self) -> str:
        with _display():
            return "\n".join(map(str, self._parts()))

    def _repr_html_(self) -> str:
        with _display():
            return "\n".join(part._repr_html_() for part in self._parts())


def _display() -> pl.Config:
    return pl.Config(
        tbl_rows=40,
        tbl_cols=27,
        tbl_width_chars=200,
        float_precision=4,
        tbl_hide_dataframe_shape=True,
        tbl_hide_column_data_types=True,
    )


def confusion_of(source: Source, truth: str, predicted: str) -> Confusion:
    _, coded = count_outcomes(source, truth, predicted)
    classes = len(coded.labels)
    grid = np.zeros((classes + 1, classes + 1))
    np.add.at(grid, (coded.truth, coded.predicted), coded.rows)
    # A label met only beside a missing truth is no class.
    seen = grid[:-1, :-1].sum(0) + grid[:-1].sum(1) > 0
    labels, grid = coded.labels.filter(pl.Series(seen)), grid[:-1][seen][:, np.append(seen, True)]
    shown = grid if grid[:, -1].any() else grid[:, :-1]
    row, place = np.indices(shown.shape).reshape(2, -1)
    counts = {
        "truth": labels.gather(row),
        "predicted": labels.extend_constant(None, 1).gather(place),
        "count": shown.ravel().astype(np.int64),
    }
    balanced = _balanced(coded, whole=True)
    overall = {name: np.array([value], float) for name, value in rates.overall(grid).items()}
    overall |= {f"ber_{k}" if k in ("low", "high") else k: value for k, value in balanced.items()}
    by_class = {"class": labels, "n": grid.sum(1).astype(np.int64), **rates.by_class(grid)}
    return Confusion(
        *(pl.DataFrame(part, nan_to_null=True) for part in (counts, overall, by_class))
    )
