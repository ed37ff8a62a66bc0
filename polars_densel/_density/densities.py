"""Each class's density curve and point masses, as a long table."""

import numpy as np
import polars as pl

from polars_densel._density.distributions import Distributions, Shape
from polars_densel._density.estimate import estimate
from polars_densel._density.task import Task
from polars_densel._engine.frames import Schema

_SCHEMA = {
    "feature": pl.String,
    "class": pl.Int64,
    "x": pl.Float64,
    "density": pl.Float64,
    "mass": pl.Float64,
    "point_mass": pl.Boolean,
    "level": pl.String,
}


def density_table(task: Task) -> pl.DataFrame:
    def tabulate(block: Distributions) -> dict[str, pl.DataFrame]:
        return {name: _rows(name, block.shape(row)) for row, name in enumerate(block.names)}

    classes, blocks = estimate(task, tabulate)
    tables = {name: table for block in blocks for name, table in block.items()}
    table = pl.concat([pl.DataFrame(schema=_SCHEMA), *(tables[name] for name in task.features)])
    return table.with_columns(classes.labels.gather(table["class"]).alias("class"))


def _rows(name: str, shape: Shape) -> pl.DataFrame:
    classes, smooth = max(len(shape.density), len(shape.point_mass)), len(shape.x)
    x = np.append(shape.x, shape.point_x) + float(shape.origin)
    density, mass, points = (
        part.reshape(classes, -1) for part in (shape.density, shape.mass, shape.point_mass)
    )
    place = np.tile(np.arange(len(x)), classes)
    levels = pl.Series([None, *shape.point_levels], dtype=pl.String)
    columns = {
        "feature": pl.repeat(name, len(place), eager=True),
        "class": np.repeat(np.arange(classes), len(x)),
        "x": x[place],
        "density": np.hstack([density, points]).ravel(),
        "mass": np.hstack([mass, points]).ravel(),
        "point_mass": place >= smooth,
        "level": levels.gather(np.maximum(place - smooth + 1, 0)),
    }
    return pl.DataFrame(columns, _SCHEMA, nan_to_null=True)


def density_schema(labels: pl.DataType) -> Schema:
    return pl.Schema(_SCHEMA | {"class": labels})
