"""The tidy tables made from scores with their details."""

import numpy as np
import polars as pl

from polars_densel._density.curves import Shape
from polars_densel._density.details import Compared
from polars_densel._density.evidence import q_values
from polars_densel._density.scores import Scores
from polars_densel._engine.frames import Schema
from polars_densel._engine.threads import in_parallel


def ratio_schema(labels: pl.DataType) -> Schema:
    pair = {"feature": pl.String(), "class": labels, "other": labels}
    return pair | dict.fromkeys(("ratio", "chance"), pl.Float64())


def ratio_table(scores: Scores) -> pl.DataFrame:
    """Every ordered pair of classes in every column, with the level that chance can reach."""
    labels, details = scores.classes.labels, scores.details
    first, second = np.nonzero(~np.eye(len(labels), dtype=bool))
    ratio, chance = np.empty((2, len(details), len(first)))
    for at, detail in enumerate(details.values()):
        ratio[at] = detail.ratio[first, second]
        chance[at] = detail.chance(len(details) * len(first) // 2)[first, second]
    table = {
        "feature": _features(scores, len(first)),
        "class": labels.gather(np.tile(first, len(details))),
        "other": labels.gather(np.tile(second, len(details))),
        "ratio": ratio.ravel(),
        "chance": chance.ravel(),
    }
    return pl.DataFrame(table, nan_to_null=True)


def _features(scores: Scores, times: int) -> pl.Series:
    names = pl.Series(list(scores.details), dtype=pl.String)
    return names.gather(np.repeat(np.arange(len(names)), times))


def marker_schema(labels: pl.DataType) -> Schema:
    named = {"class": labels, "feature": pl.String()}
    return named | dict.fromkeys(("ratio", "auc", "q_value"), pl.Float64())


def marker_table(scores: Scores) -> pl.DataFrame:
    """Each class against the rest; within a class, by the ratio less what chance adds."""
    labels = scores.classes.labels
    found = [one.against_rest() for one in scores.details.values() if isinstance(one, Compared)]
    ratio, score, auc, p_value = np.array(found, float).reshape(-1, 4, len(labels)).swapaxes(0, 1)
    codes = np.tile(np.arange(len(labels)), len(found))
    columns = {
        "code": codes,
        "class": labels.gather(codes),
        "feature": _features(scores, len(labels)),
        "ratio": ratio.ravel(),
        "auc": auc.ravel(),
        "q_value": q_values(p_value.ravel()),
        "score": score.ravel(),
        "p_value": p_value.ravel(),
    }
    table = pl.DataFrame(columns, nan_to_null=True)
    table = table.sort("code", -pl.col("score").round(9), "p_value", "feature")
    return table.select(list(marker_schema(labels.dtype)))


def density_schema(labels: pl.DataType) -> Schema:
    return {
        "feature": pl.String(),
        "class": labels,
        **dict.fromkeys(("x", "density", "mass"), pl.Float64()),
        "point_mass": pl.Boolean(),
        "level": pl.String(),
    }


def density_table(scores: Scores) -> pl.DataFrame:
    details = list(scores.details.items())
    parts = in_parallel(lambda named: _density_rows(named[0], named[1].shape()), details)
    table = pl.concat([pl.DataFrame(schema=density_schema(pl.Int64())), *parts])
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
        "feature": pl.repeat(name, len(place), eager=True),
        "class": np.repeat(np.arange(classes), len(x)),
        "x": x[place],
        "density": np.hstack([density, points]).ravel(),
        "mass": np.hstack([mass, points]).ravel(),
        "point_mass": place >= smooth,
        "level": levels.gather(np.maximum(place - smooth + 1, 0)),
    }
    return pl.DataFrame(columns, dict(density_schema(pl.Int64())), nan_to_null=True)
