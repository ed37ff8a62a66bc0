"""What is compared with what: a source, its roles, and the candidates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from polars_densel._columns.kinds import is_quantity, is_scalar
from polars_densel._columns.lookup import Columns, working_columns
from polars_densel._columns.roles import Roles
from polars_densel._engine.source import Source
from polars_densel.exceptions import OptionError, TargetError

DENSITIES = ("robust", "r")


@dataclass(frozen=True)
class Task:
    source: Source
    roles: Roles
    density: str
    features: Sequence[str]
    left_out: dict[str, str]
    """Columns that cannot be scored, with the reason."""
    is_part: bool = False
    """Whether the rows were drawn from a table whose target is known to hold classes."""

    @classmethod
    def of(cls, source: Source, roles: Roles, columns: Columns | None, density: str) -> Task:
        if roles.target is None:
            raise TargetError("Selecting columns needs a target. Pass target= with its name.")
        schema = source.schema
        suitable, remedy = is_scalar, "It cannot be scored; make numbers or text of it first."
        if density == "r":
            suitable = is_quantity
            remedy = 'density="r" scores numbers only; the default takes text.'
            if roles.given:
                raise OptionError('density="r" cannot allow for given=. Leave out one of the two.')
        features, others = working_columns(schema, columns, roles.spared, suitable, remedy)
        left_out = {name: f"type {schema[name]} cannot be scored" for name in others}
        return cls(source, roles, density, features, left_out)

    @property
    def target(self) -> str:
        assert self.roles.target is not None
        return self.roles.target
