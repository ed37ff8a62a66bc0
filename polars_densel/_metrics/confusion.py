"""The confusion table and its statistics."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._columns.roles import Roles
from polars_densel._columns.wording import MISSING
from polars_densel._engine.frames import from_columns, unused_name
from polars_densel._engine.source import Source
from polars_densel._metrics import clustered, rates
from polars_densel._metrics.ber import balanced_error_of
from polars_densel._metrics.outcomes import Coded, count_outcomes


@dataclass(frozen=True, repr=False, eq=False)
class Confusion:
    """A confusion table and its statistics. An undefined rate is null.

    Attributes
    ----------
    counts
        `truth`, `predicted`, `count`, for every pair of classes. Rows without a prediction are
        counted under a null `predicted`. Weights change the rates, and not these.
    overall
        One row: accuracy with its exact 95% interval, kappa, the no-information rate, two
        p-values, and the balanced error rate with its sigma and interval.
    by_class
        Each class against the rest: `sensitivity`, `specificity`, `precision` and more.

    Examples
    --------
    >>> frame = pl.DataFrame({"truth": list("aaaabb"), "guess": list("aaaaab")})
    >>> frame.densel.confusion("truth", "guess").by_class["class", "recall"].rows()
    [('a', 1.0), ('b', 0.5)]
    """

    counts: pl.DataFrame
    overall: pl.DataFrame
    by_class: pl.DataFrame

    @property
    def table(self) -> pl.DataFrame:
        """The counts with a row for each true class and a column for each prediction."""
        grid = self.counts["count"].to_numpy().reshape(self.by_class.height, -1)
        called = self.counts["predicted"].head(grid.shape[1])
        names = [MISSING if label is None else str(label) for label in called]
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


def confusion_of(source: Source, truth: str, predicted: str, roles: Roles) -> Confusion:
    _, coded = count_outcomes(source, truth, predicted, roles)
    classes = len(coded.labels)
    grids = np.zeros((2, classes + 1, classes + 1))
    for own, amounts in zip(grids, (coded.rows, coded.weight), strict=True):
        np.add.at(own, (coded.truth, coded.predicted), amounts)
    # A label met only beside a missing truth is no class.
    seen = grids[0, :-1, :-1].sum(0) + grids[0, :-1].sum(1) > 0
    labels = coded.labels.filter(pl.Series(seen))
    grid, weighted = grids[:, :-1][:, seen][:, :, np.append(seen, True)]
    shown = grid if grid[:, -1].any() else grid[:, :-1]
    row, place = np.indices(shown.shape).reshape(2, -1)
    counts = {
        "truth": labels.gather(row),
        "predicted": labels.extend_constant(None, 1).gather(place),
        "count": shown.ravel().astype(np.int64),
    }
    balanced = balanced_error_of(coded)
    statistics = rates.overall(weighted, _worth(coded))
    overall = {name: np.array([value], float) for name, value in statistics.items()}
    overall |= {f"ber_{k}" if k in ("low", "high") else k: value for k, value in balanced.items()}
    by_class = {"class": labels, "n": grid.sum(1).astype(np.int64), **rates.by_class(weighted)}
    return Confusion(
        *(pl.DataFrame(part, nan_to_null=True) for part in (counts, overall, by_class))
    )


def _worth(coded: Coded) -> float:
    """How many independent rows the accuracy rests on."""
    labelled = coded.labelled
    weight = coded.weight * labelled
    size = weight.sum() * (weight.sum() / np.sum(coded.squares * labelled))
    if coded.buckets is None:
        return float(size)
    errors, whole = weight * (coded.truth != coded.predicted), np.zeros_like(coded.truth)
    return float(clustered.effective_sizes(whole, coded.buckets, weight, errors, size)[0])
