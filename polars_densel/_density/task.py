"""What is compared with what: the target, the features and the weights, checked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from polars_densel._columns.kinds import is_quantity, is_scalar
from polars_densel._columns.lookup import Columns, working_columns
from polars_densel._columns.roles import Roles
from polars_densel._columns.sample import Sample, draw_sample
from polars_densel._engine.source import Source
from polars_densel.exceptions import TargetError

DENSITIES = ("robust", "r")


@dataclass(frozen=True)
class Task:
    source: Source
    target: str
    weights: str | None
    density: str
    features: Sequence[str]
    left_out: dict[str, str]
    """Columns that cannot be scored, with the reason."""

    @classmethod
    def of(
        cls,
        source: Source,
        roles: Roles,
        *,
        columns: Columns | None = None,
        density: str = "robust",
    ) -> Task:
        schema, target, weights, spared = source.schema, roles.target, roles.weights, roles.spared
        if target is None:
            raise TargetError("Selecting columns needs a target. Pass target= with its name.")
        suitable, remedy = is_scalar, "It cannot be scored; make numbers or text of it first."
        if density == "r":
            suitable, remedy = (
                is_quantity,
                'density="r" scores numbers only; the default takes text.',
            )
        features, others = working_columns(schema, columns, spared, suitable, remedy)
        left_out = {name: f"type {schema[name]} cannot be scored" for name in others}
        return cls(source, target, weights, density, features, left_out)

    @property
    def context(self) -> list[str]:
        """The columns that every pass reads."""
        return [self.target] if self.weights is None else [self.target, self.weights]

    def sample(self, rows: int, most_per_class: int) -> Sample:
        sample = draw_sample(
            self.source,
            self.features,
            target=self.target,
            weights=self.weights,
            rows=rows,
            most_per_class=most_per_class,
        )
        sample.classes.check()
        return sample
