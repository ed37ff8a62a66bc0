"""What the groups of methods share."""

from collections.abc import Callable

import polars as pl

from polars_densel._density.problem import Problem
from polars_densel._engine.frames import Schema
from polars_densel._engine.plans import tabulate
from polars_densel._select.request import Request


class Methods[Frame: (pl.DataFrame, pl.LazyFrame)]:
    def __init__(self, frame: Frame) -> None:
        self._frame: Frame = frame


def scored[Frame: (pl.DataFrame, pl.LazyFrame)](
    request: Request[Frame],
    compute: Callable[[Problem], pl.DataFrame],
    schema_for_labels: Callable[[pl.DataType], Schema],
) -> Frame:
    return tabulate(
        request.frame,
        lambda source: compute(request.problem(source)),
        lambda schema: schema_for_labels(request.label_type(schema)),
    )
