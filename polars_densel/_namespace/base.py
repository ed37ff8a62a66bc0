"""What the groups of methods share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic

import polars as pl

from polars_densel._density.problem import Problem
from polars_densel._engine.frames import Frame, Schema
from polars_densel._engine.plans import tabulate
from polars_densel._select.request import Request


class Methods(Generic[Frame]):
    def __init__(self, frame: Frame) -> None:
        self._frame: Frame = frame


def scored(
    request: Request[Frame],
    compute: Callable[[Problem], pl.DataFrame],
    schema_for_labels: Callable[[pl.DataType], Schema],
) -> Frame:
    return tabulate(
        request.frame,
        lambda source: compute(request.problem(source)),
        lambda schema: schema_for_labels(request.label_type(schema)),
    )
