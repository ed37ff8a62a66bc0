"""Cleaning: read values stored as text, and drop the columns that can tell nothing."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from polars_densel._clean.findings import Finding, examine
from polars_densel._clean.fitted import FittedClean
from polars_densel._columns.lookup import Columns, entries_of
from polars_densel._columns.options import check_number
from polars_densel._columns.parsers.protocol import Conventions
from polars_densel._columns.roles import Roles
from polars_densel._density.problem import Problem
from polars_densel._density.scores import Scores
from polars_densel._engine.source import Source
from polars_densel._recipe.step import Lacking, Step
from polars_densel.exceptions import LimitError, OptionError, TargetError, silenced, warn

ROW_COUNTER = "a row counter"
_TELLING_SCORE = 0.05
"""A fortieth of a class lies where the other does not. A column with fewer values cannot pass."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Clean(Step):
    """Read numbers and dates stored as text, tidy labels, and drop columns that can tell nothing.

    Those are constants, row counters, and NA-heavy columns, unless the target is known and they
    clearly separate its classes.

    Parameters
    ----------
    max_missing
        A column is NA-heavy when a larger share of it than this is missing.
    keep
        Names or selectors of columns that pass through untouched.
    day_first
        Whether `03/04/2024` is the third of April, in a column whose values do not show it.
    decimal_comma
        Whether `1,234` is a little over 1, in a column whose values do not show it.

    Examples
    --------
    >>> export = pl.DataFrame({"fee": ["$1,200.50", "$80", "N/A"], "country": "NZ"})
    >>> export.densel.fit(dn.Clean()).steps[0].dropped
    {'country': 'constant'}
    """

    max_missing: float = 0.5
    keep: Columns = ()
    day_first: bool | None = None
    decimal_comma: bool | None = None

    def __post_init__(self) -> None:
        check_number("max_missing", self.max_missing, 0, 1)
        for option, value in self.conventions._asdict().items():
            if not isinstance(value, bool | None):
                raise OptionError(f"{option}={value!r} must be True, False or None.")
        self._freeze(keep=self.keep)

    @property
    def conventions(self) -> Conventions:
        return Conventions(self.day_first, self.decimal_comma)

    @property
    def roles(self) -> Roles:
        return Roles(keep=entries_of(self.keep))

    def without(self, lacking: Lacking) -> Self:
        return replace(self, keep=lacking.remaining(self.keep))

    def fit(self, source: Source, roles: Roles) -> FittedClean:
        return self.decide(source, examine(source, self.conventions)[0], roles)

    def decide(self, source: Source, findings: dict[str, Finding], roles: Roles) -> FittedClean:
        spared, needed = untouched(roles), roles.spared
        findings = {name: found for name, found in findings.items() if name not in spared}
        dropped = {name: why for name, found in findings.items() if (why := self._objection(found))}
        dropped = {name: why for name, why in dropped.items() if name not in needed}
        sparse = {name: findings[name] for name in dropped if self._is_sparse(findings[name])}
        reprieves = _reprieves(source, sparse, roles)
        dropped = {name: why for name, why in dropped.items() if name not in reprieves}
        for name, found in findings.items():
            if found.doubt and found.doubt.remedy and name not in dropped:
                cause, remedy = found.doubt
                warn(f"Column {name!r} stays text, because {cause}. {remedy}")
        if len(dropped) == len(source.schema):
            name, why = next(iter(dropped.items()))
            warn(
                f"Cleaning drops every column; {name!r}, for one, is {why}. To clean a few new "
                "rows, apply a recipe that was fitted on the training rows."
            )
        fitted = FittedClean.of(source.schema, findings, dropped, spared)
        notes = {
            name: "; ".join(filter(None, (fitted.notes.get(name), why)))
            for name, why in reprieves.items()
        }
        return replace(fitted, notes=fitted.notes | notes)

    def _is_sparse(self, found: Finding) -> bool:
        return found.missing_share > self.max_missing

    def _objection(self, found: Finding) -> str | None:
        if self._is_sparse(found):
            return f"{found.missing_share:.1%} missing, above max_missing={self.max_missing:g}"
        if found.constant:
            return "constant"
        return ROW_COUNTER if found.counter else None


def untouched(roles: Roles) -> set[str]:
    """A `time` or `given` column is never dropped, but is of no use until it has been read."""
    return replace(roles, time=None, given=()).spared


def _reprieves(source: Source, sparse: dict[str, Finding], roles: Roles) -> dict[str, str]:
    """The NA-heavy columns that separate the classes, by being present or by their values."""
    sparse = {name: found for name, found in sparse.items() if found.missing < found.rows}
    if roles.target is None or not sparse:
        return {}
    roles = replace(roles, time=None, given=(), keep=())
    wanted = {*sparse, *roles.context}
    others = {name: "" for name in source.schema if name not in wanted}
    read = source.then(FittedClean.of(source.schema, sparse, others, roles.context))
    problem = Problem.of(read, roles, None, "robust")
    # Cleaning needs no classes; a step that does will say what is wrong with the target.
    with silenced(), suppress(TargetError, LimitError):
        scores = Scores.of(problem)
        found = zip(problem.features, scores.score.max(1), scores.beyond_chance, strict=True)
        return {
            name: f"{sparse[name].missing_share:.1%} missing, but kept as it separates the classes "
            f"(score {score:.2f})"
            for name, score, is_real in found
            if is_real and score > _TELLING_SCORE
        }
    return {}
