"""The tidy tables made from the columns' details."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from polars_densel._arrays import TIE_DIGITS, Floats
from polars_densel._density.curves import Shape
from polars_densel._density.details import Detail, compared
from polars_densel._density.evidence import q_values
from polars_densel._density.problem import Problem
from polars_densel._density.scores import Scores
from polars_densel._engine.frames import Schema
from polars_densel.exceptions import LimitError

MAX_RATIOS = 100_000_000
"""Up to 5 GB, once the labels are written out."""


def ratio_schema(labels: pl.DataType) -> Schema:
    pair = {"feature": pl.String(), "class": labels, "other": labels}
    return pair | dict.fromkeys(("ratio", "chance"), pl.Float64())


def ratio_table(problem: Problem) -> pl.DataFrame:
    """Every ordered pair of classes in every column, with the level that chance can reach."""

    def off_diagonal(_: str, detail: Detail) -> Floats:
        pairs = ~np.eye(len(detail.ratio), dtype=bool)
        if (rows := len(problem.features) * int(pairs.sum())) > MAX_RATIOS:
            raise LimitError(
                f"{len(pairs):,} classes and {len(problem.features):,} columns make {rows:,} "
                f"ratios, more than the limit of {MAX_RATIOS:,}. Pass fewer columns=, or use "
                "rank() or markers()."
            )
        chance = detail.chance(rows // 2)
        return np.array([detail.ratio[pairs], chance[pairs]])

    scores, found = Scores.with_digests(problem, off_diagonal)
    labels = scores.classes.labels
    first, second = (labels.gather(side) for side in np.nonzero(~np.eye(len(labels), dtype=bool)))
    # Each column is a chunk of its own, and all chunks share the labels' memory.
    parts = [
        _rows_of(name, {"class": first, "other": second, "ratio": ratio, "chance": chance})
        for name, (ratio, chance) in found.items()
    ]
    return pl.concat([pl.DataFrame(schema=ratio_schema(labels.dtype)), *parts], rechunk=False)


def marker_schema(labels: pl.DataType) -> Schema:
    named = {"class": labels, "feature": pl.String()}
    return named | dict.fromkeys(("ratio", "auc", "q_value"), pl.Float64())


def marker_table(problem: Problem) -> pl.DataFrame:
    """Each class against the rest; within a class, by the ratio less what chance adds."""
    scores, digests = Scores.with_digests(
        problem, lambda _, detail: compared(detail).against_rest()
    )
    labels, found = scores.classes.labels, list(digests.values())
    ratio, score, auc, p_value = np.array(found, float).reshape(-1, 4, len(labels)).swapaxes(0, 1)
    codes = np.tile(np.arange(len(labels)), len(found))
    columns = {
        "code": codes,
        "class": labels.gather(codes),
        "feature": pl.Series(list(digests), dtype=pl.String).gather(
            np.arange(len(codes)) // len(labels)
        ),
        "ratio": ratio.ravel(),
        "auc": auc.ravel(),
        "q_value": q_values(p_value.ravel()),
        "score": score.ravel(),
        "p_value": p_value.ravel(),
    }
    table = pl.DataFrame(columns, nan_to_null=True)
    table = table.sort("code", -pl.col("score").round(TIE_DIGITS), "p_value", "feature")
    return table.select(list(marker_schema(labels.dtype)))


def density_schema(labels: pl.DataType) -> Schema:
    return {
        "feature": pl.String(),
        "class": labels,
        **dict.fromkeys(("x", "density", "mass"), pl.Float64()),
        "point_mass": pl.Boolean(),
        "level": pl.String(),
    }


def density_table(problem: Problem) -> pl.DataFrame:
    scores, parts = Scores.with_digests(problem, lambda name, one: _density_rows(name, one.shape()))
    table = pl.concat([pl.DataFrame(schema=density_schema(pl.Int64())), *parts.values()])
    return table.with_columns(scores.classes.labels.gather(table["class"]).alias("class"))


def _density_rows(name: str, shape: Shape) -> pl.DataFrame:
    classes, smooth = max(len(shape.density), len(shape.point_mass)), len(shape.x)
    x = np.append(shape.x, shape.point_x) + float(shape.origin)
    density, mass, points = (
        part.reshape(classes, -1) for part in (shape.density, shape.mass, shape.point_mass)
    )
    place = np.tile(np.arange(len(x)), classes)
    levels = pl.Series([None, *shape.point_levels], dtype=pl.String)
    columns = {
        "class": np.repeat(np.arange(classes, dtype=np.int64), len(x)),
        "x": x[place],
        "density": np.hstack([density, points]).ravel(),
        "mass": np.hstack([mass, points]).ravel(),
        "point_mass": place >= smooth,
        "level": levels.gather(np.maximum(place - smooth + 1, 0)),
    }
    return _rows_of(name, columns)


def _rows_of(name: str, columns: Mapping[str, Any]) -> pl.DataFrame:
    """One feature's rows, with null for NaN. `pl.DataFrame` would start threads to do that."""
    rows = pl.DataFrame([pl.Series(key, own, nan_to_null=True) for key, own in columns.items()])
    return rows.select(pl.lit(name, pl.String).alias("feature"), pl.all())
