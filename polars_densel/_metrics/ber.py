"""The balanced error rate, as a table and as an expression."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.lookup import Columns, resolve
from polars_densel._columns.options import check_number
from polars_densel._columns.roles import Roles
from polars_densel._engine.frames import Schema, from_columns, unused_name
from polars_densel._engine.source import Source
from polars_densel._metrics import clustered, rates
from polars_densel._metrics.by import numbered_keys, schema_by
from polars_densel._metrics.outcomes import (
    Coded,
    Outcomes,
    check_comparable,
    count_outcomes,
    review,
)


def challenge_score(ber: float, guess: float, sigma: float) -> float:
    """The balanced error plus a penalty for guessing it wrongly, as in the 2006 challenge.

    Parameters
    ----------
    ber
        The balanced error rate on the test rows.
    guess
        The one that was foretold.
    sigma
        Its standard error.

    Returns
    -------
    float
        With d = abs(guess - ber), it is ber + d (1 - exp(-d / sigma)).

    Examples
    --------
    >>> round(dn.challenge_score(0.10, 0.12, 0.01), 3)
    0.117
    """
    for name, value in (("ber", ber), ("guess", guess), ("sigma", sigma)):
        check_number(name, value, 0, 1)
    return rates.challenge_score(ber, guess, sigma)


def balanced_error_of(coded: Coded, group: Ints | None = None) -> dict[str, Floats]:
    classes = len(coded.labels) + 1
    group = np.zeros_like(coded.truth) if group is None else group
    groups = int(group.max(initial=0)) + 1
    labelled = coded.truth < classes - 1
    cells, cell = np.unique(group * classes + coded.truth, return_inverse=True)
    wrong = coded.truth != coded.predicted
    total, errors, squares = (
        np.bincount(cell, values * labelled)
        for values in (coded.weight, coded.weight * wrong, coded.squares)
    )
    real, owners = total > 0, cells // classes
    with np.errstate(all="ignore"):
        rate, sizes = errors / total, total * (total / squares)  # Kish's effective size
    weight = coded.weight * labelled
    if coded.buckets is not None:
        sizes = clustered.effective_sizes(cell, coded.buckets, weight, weight * wrong, sizes)
    found = rates.balanced_error(rate[real], sizes[real], owners[real], groups)
    if coded.buckets is not None:
        parts = np.where(real, total * np.bincount(owners, real)[owners], np.inf)
        influence = weight * (wrong - np.nan_to_num(rate)[cell]) / parts[cell]
        margin = clustered.margin(group, coded.buckets, influence)
        found["low"] = np.minimum(found["low"], found["ber"] - margin).clip(0)
        found["high"] = np.maximum(found["high"], found["ber"] + margin).clip(max=1)
    return found | {"n": np.bincount(group, coded.rows * labelled, groups).astype(np.int64)}


def ber_schema(schema: Schema, by: Columns) -> Schema:
    own: dict[str, pl.DataType] = dict.fromkeys(("ber", "sigma", "low", "high"), pl.Float64()) | {
        "n": pl.Int64()
    }
    return schema_by(schema, by, own)


def ber_table(
    source: Source, truth: str, predicted: str, by: Columns, roles: Roles
) -> pl.DataFrame:
    ber_schema(source.schema, by)
    names = resolve(source.schema, by, "by")
    outcomes, coded = count_outcomes(source, truth, predicted, roles, names, errors_only=True)
    keys, group = numbered_keys(outcomes.counts.select(outcomes.keys[2 : 2 + len(names)]))
    table = pl.DataFrame(balanced_error_of(coded, group), nan_to_null=True)
    return from_columns([*(key.alias(name) for key, name in zip(keys, names, strict=True)), *table])


def ber_of_series(pair: Sequence[pl.Series]) -> pl.Series:
    """One value, for the expression."""
    names = (pair[0].name, unused_name(pair[1].name, [pair[0].name]))
    check_comparable({name: side.dtype for name, side in zip(names, pair, strict=True)}, *names)
    coded = Outcomes.of(names, pair, errors_only=True).coded()
    review(names, coded)
    return pl.Series(balanced_error_of(coded)["ber"], nan_to_null=True)
