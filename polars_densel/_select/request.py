"""A call that compares columns against a target, as the namespace, charts and report make it."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polars_densel._columns.roles import Roles
from polars_densel._columns.weights import Weights, attach_weights, made_from
from polars_densel._density.problem import Problem
from polars_densel._engine.frames import Schema
from polars_densel._engine.source import Source
from polars_densel._select.step import Select


@dataclass(frozen=True)
class Request[Frame: (pl.DataFrame, pl.LazyFrame)]:
    frame: Frame
    """With the weights as a column."""
    step: Select
    call: Roles

    @classmethod
    def of(cls, frame: Frame, target: str, weights: Weights, **options: Any) -> Request[Frame]:
        """The other `options` are those of `Select`."""
        frame, name = attach_weights(frame, weights)
        call = Roles(target, keep=tuple(made_from(weights)))
        return cls(frame, Select(weights=name, **options), call)

    def describing_all(self) -> Request[Frame]:
        """For a table that selects nothing: a column behind the weights is described too."""
        return replace(self, call=Roles(self.call.target))

    def roles(self, schema: Schema) -> Roles:
        return self.step.roles.within(self.call).resolved(schema)

    def problem(self, source: Source) -> Problem:
        return self.step.problem(source, self.roles(source.schema))

    def label_type(self, schema: Schema) -> pl.DataType:
        target = self.roles(schema).target
        assert target is not None
        return schema[target]
