"""What is compared with what: the target, the features and the weights, checked."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from polars_densel._frames.columns import (
    Columns,
    is_quantity,
    is_scalar,
    require_scalar,
    working_columns,
)
from polars_densel._frames.source import Source
from polars_densel._frames.weights import check_weights
from polars_densel._summaries.sample import Sample, draw_sample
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
        target: str | None,
        *,
        columns: Columns | None = None,
        spared: Collection[str] = (),
        weights: str | None = None,
        density: str = "robust",
    ) -> Task:
        if target is None:
            raise TargetError("Selecting columns needs a target. Pass target= with its name.")
        schema = source.schema
        require_scalar(schema, target, "Target")
        check_weights(schema, weights)
        suitable, remedy = is_scalar, "It cannot be scored; make numbers or text of it first."
        if density == "r":
            suitable, remedy = (
                is_quantity,
                'density="r" scores numbers only; the default takes text.',
            )
        spared = {*spared, target} | ({weights} if weights is not None else set())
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
