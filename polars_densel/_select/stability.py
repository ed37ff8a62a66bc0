"""How much a selection depends on the rows that happened to be drawn."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from polars_densel._arrays import TIE_DIGITS, Bools, Ints
from polars_densel._columns.levels import factorize
from polars_densel._columns.roles import Roles
from polars_densel._columns.sample import Sample, draw_sample
from polars_densel._density.buckets import stretches_of
from polars_densel._density.problem import Problem
from polars_densel._engine.frames import Schema, column
from polars_densel._engine.hashing import value_hashes
from polars_densel._engine.lottery import cutoffs, draw_tickets
from polars_densel._engine.progress import progress
from polars_densel._engine.source import LocalSource
from polars_densel._select.step import Select
from polars_densel.exceptions import DataError, DenselError, LimitError, silenced

MAX_GROUPS = 1000
STABILITY_SCHEMA: Schema = {
    "feature": pl.String(),
    **dict.fromkeys(
        ("frequency", "score_mean", "score_sd", "score_min", "score_max"), pl.Float64()
    ),
}
_SAMPLE_ROWS = 200_000
_FEW_GROUPS = 10


def stability_table(problem: Problem, step: Select, resamples: int, seed: int) -> pl.DataFrame:
    problem, sample, _ = problem.sampled(partial(_draw, seed=seed))
    roles = problem.roles
    rows = sample.rows[np.concatenate(sample.by_class())]
    if roles.groups is not None:
        levels, codes = factorize(column(rows, roles.groups))
        names = [f"group {level!r} of {roles.groups!r}" for level in [*levels, None]]
        subsets = _all_but_one(codes, names, f"Groups {roles.groups!r}")
    elif roles.time is not None:
        stretches = stretches_of(rows, roles.time)
        names = [f"stretch {at + 1} of {roles.time!r}" for at in range(stretches.count)]
        subsets = _all_but_one(stretches.numbers(rows), names, f"Time {roles.time!r}")
    else:
        subsets = _halves(rows, sample.classes.codes(rows), resamples, seed)
    problem = replace(problem, roles=_roles_in_subsets(roles, rows))
    rankings = [
        _rank(step, problem, rows.filter(pl.Series(subset)), which)
        for which, subset in progress(subsets, "Resampling")
    ]
    return _summary(rankings)


def _draw(problem: Problem, seed: int) -> tuple[Sample, None]:
    numbers = [problem.bands.numbers] if problem.bands and problem.bands.numbers else []
    names, keys = [*problem.features, *numbers], problem.features
    return draw_sample(
        problem.source, names, problem.roles, _SAMPLE_ROWS, key_columns=keys, seed=seed
    ), None


def _rank(step: Select, problem: Problem, rows: pl.DataFrame, which: str) -> pl.DataFrame:
    part = replace(problem, source=LocalSource(rows), left_out={})
    try:
        with silenced():
            return step.rank(part).table
    except DenselError as error:
        raise type(error)(f"{which}: {error}") from None


def _roles_in_subsets(roles: Roles, rows: pl.DataFrame) -> Roles:
    """A few groups that each hold several classes are too few to count chance by.

    Leaving each out in turn is then the test of them, and the rest are judged by their rows.
    """

    def if_countable(name: str | None) -> str | None:
        if name is None or roles.target is None:
            return None
        pairs = pl.DataFrame({"group": column(rows, name), "class": column(rows, roles.target)})
        classes = pairs.group_by("group").agg(pl.n_unique("class"))["class"]
        few = len(classes) <= 2 or (len(classes) <= _FEW_GROUPS and (classes > 1).all())
        return None if few else name

    return replace(roles, groups=if_countable(roles.groups), time=if_countable(roles.time))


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
        .sort(-pl.col("frequency"), -pl.col("score_mean").round(TIE_DIGITS), "feature")
    )


def _halves(
    rows: pl.DataFrame, codes: Ints, resamples: int, seed: int
) -> Iterator[tuple[str, Bools]]:
    """Half of each class: as variable as a bootstrap, without its repeats posing as spikes."""
    tickets = pl.Series(draw_tickets(LocalSource(rows), [], seed, names=rows.columns).tickets)
    wanted = (np.bincount(codes) + 1) // 2
    for resample in range(resamples):
        own = value_hashes(tickets, resample)
        yield "In half of the rows", own < cutoffs(own, codes, wanted)[codes]


def _all_but_one(codes: Ints, names: list[str], what: str) -> Iterator[tuple[str, Bools]]:
    present = np.unique(codes)
    if len(present) < 2:
        raise DataError(f"{what} has one value, so no group can be left out.")
    if len(present) > MAX_GROUPS:
        raise LimitError(
            f"{what} has more values than the limit of {MAX_GROUPS:,}. Pool the groups, or leave "
            "out groups= to resample rows."
        )
    for code in present:
        yield f"Without {names[code]}", codes != code
