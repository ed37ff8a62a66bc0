"""Steps as a fold runs them. A fold can lack a class or a column that the whole table has."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, is_dataclass, replace
from typing import Any

from polars_densel._frames.columns import column
from polars_densel._frames.source import Source
from polars_densel._steps.base import FittedStep, Step
from polars_densel._steps.clean import FittedClean


@dataclass(frozen=True)
class InFold(Step):
    step: Step
    names: Collection[str]
    labels: Collection[Any]
    """Of the whole table. Anything else that a step asks for is a mistake, and is reported."""

    @property
    def weights_column(self) -> str | None:
        return self.step.weights_column

    def fit(self, source: Source, target: str | None, spared: Collection[str]) -> FittedStep:
        if target is None or all(name in spared for name in source.schema):
            return FittedClean.of(source, {}, {}, spared)  # nothing is left to work on
        present = column(source.collect([target]), target).unique().to_list()
        lost_labels = {str(label) for label in self.labels if label not in present}
        lost_names = {name for name in self.names if name not in source.schema}
        return _without(self.step, lost_names, lost_labels).fit(source, target, spared)


def _without(step: Step, names: set[str], labels: set[str]) -> Step:
    """The step, less its mentions of these columns and classes."""
    changes: dict[str, Any] = {}
    for option, value in vars(step).items():
        entries = value if isinstance(value, list | tuple | set | Mapping) else [value]
        if isinstance(value, Step):
            changes[option] = _without(value, names, labels)
        elif option in ("columns", "keep") and value is not None:
            changes[option] = [
                one for one in entries if not isinstance(one, str) or one not in names
            ]
        elif option == "focus" and (lost := [one for one in entries if str(one) in labels]):
            kept = [one for one in entries if one not in lost]
            changes[option] = (
                {one: value[one] for one in kept} if isinstance(value, Mapping) else kept
            )
    assert is_dataclass(step)
    return replace(step, **changes)
