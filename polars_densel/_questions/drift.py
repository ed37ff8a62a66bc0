"""What has moved between two tables: the ranking of the columns that tell them apart."""

from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import TIE_DIGITS
from polars_densel._columns.lookup import Columns, require
from polars_densel._columns.roles import Roles
from polars_densel._density.details import Category, Detail, compared
from polars_densel._density.problem import Problem
from polars_densel._density.scores import Scores
from polars_densel._engine.frames import Schema
from polars_densel._engine.source import LocalSource, Source
from polars_densel._questions.two_tables import TwoTables
from polars_densel._select.threshold import score_table
from polars_densel.exceptions import OptionError, silenced

_CHANGES: Schema = {
    "missing_before": pl.Float64(),
    "missing_after": pl.Float64(),
    "new_levels": pl.List(pl.String),
}
DRIFT_SCHEMA: Schema = {
    "column": pl.String(),
    **dict.fromkeys(("ratio", "score", "q_value"), pl.Float64()),
    **_CHANGES,
}


class Drift(NamedTuple):
    scores: Scores
    table: pl.DataFrame


def check_old(old: object) -> None:
    if not isinstance(old, pl.DataFrame | pl.LazyFrame):
        kind = f"{type(old).__module__.partition('.')[0]}.{type(old).__name__}"
        raise OptionError(f"drift compares with a Polars frame, not a {kind}. Convert it first.")


def drift_of(
    new: Source, old: pl.DataFrame | pl.LazyFrame, columns: Columns | None, roles: Roles
) -> Drift:
    both = TwoTables.of(LocalSource(old), new)
    for name in roles.context:
        require(both.old.schema, name, "In the old table,")
        require(new.schema, name, "In the new table,")
    roles = roles.within(Roles(both.side)).resolved(both.schema)
    with silenced():  # a label in a new spelling is a finding here, and is in the table
        scores, found = Scores.with_digests(Problem.of(both, roles, columns, "robust"), _changes)
    changes = pl.DataFrame(list(found.values()), dict(_CHANGES), orient="row")
    table = score_table(scores).rename({"feature": "column"}).hstack(changes)
    moved = pl.Series(scores.beyond_chance)
    table = table.sort(~moved, -pl.col("score", "ratio").round(TIE_DIGITS), "column")
    return Drift(scores, table.select(list(DRIFT_SCHEMA)))


def _changes(_: str, detail: Detail) -> tuple[float, float, list[str] | None]:
    """The missing shares, and the new levels, commonest first; None if there are too many."""
    before, after = compared(detail).weights
    levels: list[str] | None = []
    if isinstance(detail, Category):
        new = np.flatnonzero((before[:-1] == 0) & (after[:-1] > 0))
        new = new[np.argsort(-after[new], kind="stable")]
        levels = None if detail.levels is None else detail.levels.gather(new).to_list()
    return before[-1] / before.sum(), after[-1] / after.sum(), levels
