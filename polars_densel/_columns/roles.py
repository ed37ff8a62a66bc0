"""What each column is for."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from polars_densel._columns.lookup import Entries, check_name, require, require_scalar, resolve
from polars_densel._columns.options import check_choice
from polars_densel._engine.frames import Schema
from polars_densel.exceptions import ColumnError

type TargetKind = Literal["classes", "number"] | None


@dataclass(frozen=True)
class Roles:
    """The columns that have a role. None of them is ever a candidate.

    Until `resolved`, `given` and `keep` may hold selectors, which need a schema.
    """

    target: str | None = None
    weights: str | None = None
    counts: str | None = None
    groups: str | None = None
    time: str | None = None
    given: Entries = ()
    keep: Entries = ()
    task: TargetKind = None
    """What the target holds; None leaves it to be guessed."""

    def __post_init__(self) -> None:
        check_task(self.task)
        for role, name in self._single.items():
            check_name(name, role.title())
            if role in ("groups", "time") and name == self.target:
                raise ColumnError(f"{name!r} cannot be both the target and {role}=.")

    @property
    def _single(self) -> dict[str, str]:
        names = {
            "target": self.target,
            "weights": self.weights,
            "counts": self.counts,
            "groups": self.groups,
            "time": self.time,
        }
        return {role: name for role, name in names.items() if name is not None}

    @property
    def context(self) -> list[str]:
        """The columns that describe the rows, and that no model may learn from."""
        return list(dict.fromkeys(self._single.values()))

    @property
    def spared(self) -> set[str]:
        """Every column with a role. Steps leave these as they are."""
        return {*self.context, *_names(self.given), *_names(self.keep)}

    @property
    def given_names(self) -> list[str]:
        return _names(self.given)

    @property
    def context_and_given(self) -> list[str]:
        return [*self.context, *self.given_names]

    @property
    def target_and_weights(self) -> list[str]:
        return [name for name in (self.target, self.weights, self.counts) if name is not None]

    def within(self, call: Roles) -> Roles:
        """A step's own roles, with those of the call where it has none."""
        replaced = [name for name in call.context if name not in self.context]
        both = Roles(given=(*self.given, *call.given), keep=(*self.keep, *call.keep))
        both = replace(both, task=self.task or call.task, **(call._single | self._single))  # type: ignore[arg-type]
        return both.keeping([name for name in replaced if name not in both.context])

    def preparing_for(self, later: Roles, schema: Schema) -> Roles:
        """These roles, sparing what a later step will need. Its time may still be read as one."""
        needed = [name for name in later.context if name in schema and name not in self.context]
        is_time = later.time in needed and self.time is None
        kept = self.keeping([name for name in needed if not (is_time and name == later.time)])
        return replace(kept, time=later.time) if is_time else kept

    def keeping(self, names: Collection[str]) -> Roles:
        return replace(self, keep=(*self.keep, *names))

    def resolved(self, schema: Schema) -> Roles:
        """The same roles as names alone, once each column is known to exist and to suit."""
        for role, name in self._single.items():
            if role in ("weights", "counts"):
                _require_numbers(schema, name, role.title())
            else:
                require_scalar(schema, name, role.title())
        if self.task == "number" and self.target is not None:
            _require_line(schema, self.target)
        given = [name for name in resolve(schema, self.given, "given") if name not in self.context]
        for name in given:
            require_scalar(schema, name, "In given=,")
        return replace(self, given=tuple(given), keep=tuple(resolve(schema, self.keep, "keep")))


def check_task(task: object) -> None:
    if task is not None:
        check_choice("task", task, ("classes", "number"))


def _require_line(schema: Schema, target: str) -> None:
    if not (schema[target].is_numeric() or schema[target].is_temporal()):
        raise ColumnError(
            f'Target {target!r} has type {schema[target]}, but task="number" needs numbers. Cast '
            "it; clean() without a target reads numbers that are stored as text."
        )


def _names(entries: Entries) -> list[str]:
    return [entry for entry in entries if isinstance(entry, str)]


def _require_numbers(schema: Schema, name: str, role: str) -> None:
    require(schema, name, role)
    if not (schema[name].is_numeric() or schema[name] == pl.Boolean):
        raise ColumnError(f"{role} {name!r} have type {schema[name]}; they must be numbers.")
