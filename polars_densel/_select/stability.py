"""How much a selection depends on the rows that happened to be drawn."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from polars_densel._arrays import Ints
from polars_densel._columns.levels import factorize
from polars_densel._columns.sample import draw_sample
from polars_densel._density.task import Task
from polars_densel._engine.frames import Schema, column
from polars_densel._engine.progress import progress
from polars_densel._engine.source import LocalSource
from polars_densel._select.step import Select
from polars_densel.exceptions import DataError, DenselError, LimitError, silenced

MAX_GROUPS = 1000
_SAMPLE_ROWS = 200_000


STABILITY_SCHEMA: Schema = {
    "feature": pl.String(),
    **dict.fromkeys(
        ("frequency", "score_mean", "score_sd", "score_min", "score_max"), pl.Float64()
    ),
}


def stability_table(
    task: Task, step: Select, resamples: int, groups: str | None, seed: int
) -> pl.DataFrame:
    source, target = task.source, task.target
    extra = [] if groups is None else [groups]
    carried = [*task.features, *extra, *task.context[1:]]
    sample = draw_sample(source, carried, target=target, rows=_SAMPLE_ROWS)
    sample.classes.check()
    members = [np.sort(rows) for rows in sample.by_class()]
    if groups is None:
        subsets = _halves(members, resamples, seed)
    else:
        subsets = _all_but_one(sample.rows, np.concatenate(members), groups)
    rankings = [
        _rank(step, task, sample.rows[subset], which)
        for which, subset in progress(subsets, "Resampling")
    ]
    return _summary(rankings)


def _rank(step: Select, task: Task, rows: pl.DataFrame, which: str) -> pl.DataFrame:
    try:
        with silenced():
            return step.rank(replace(task, source=LocalSource(rows), left_out={}))
    except DenselError as error:
        raise type(error)(f"{which}: {error}") from None


def _summary(rankings: list[pl.DataFrame]) -> pl.DataFrame:
    score = pl.col("score")
    return (
        pl.concat(rankings)
        .group_by("feature")
        .agg(
            frequency=pl.col("selected").mean(),
            score_mean=score.mean(),
            score_sd=score.std(),
            score_min=score.min(),
            score_max=score.max(),
        )
        .sort(-pl.col("frequency"), -pl.col("score_mean").round(9), "feature")
    )


def _halves(members: list[Ints], resamples: int, seed: int) -> Iterator[tuple[str, Ints]]:
    """Half of each class: as variable as a bootstrap, without its repeats posing as spikes."""
    random = np.random.default_rng(seed)
    for _ in range(resamples):
        halves = [random.permutation(rows)[: (len(rows) + 1) // 2] for rows in members]
        yield "In half of the rows", np.concatenate(halves)


def _all_but_one(rows: pl.DataFrame, picks: Ints, groups: str) -> Iterator[tuple[str, Ints]]:
    levels, codes = factorize(column(rows, groups).gather(picks))
    present = np.unique(codes)
    if len(present) < 2:
        raise DataError(f"Groups {groups!r} has one value, so no group can be left out.")
    if len(present) > MAX_GROUPS:
        raise LimitError(
            f"Groups {groups!r} has more values than the limit of {MAX_GROUPS:,}. Pool the "
            "groups, or leave out groups= to resample rows."
        )
    labels = [*levels, None]
    for code in present:
        yield f"Without group {labels[code]!r} of {groups!r}", picks[codes != code]
