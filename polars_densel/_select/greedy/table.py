"""The rows that the search works on: as many as a budget allows, with a byte or two for a value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Bools, Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.kinds import is_text
from polars_densel._columns.numbers import as_floats, origins_of
from polars_densel._columns.roles import Roles
from polars_densel._columns.sample import Sample, Sampling, telling_columns
from polars_densel._columns.weights import read_weights
from polars_densel._density.buckets import clusterings_of
from polars_densel._density.problem import Problem
from polars_densel._density.repeats import PROBE_ROWS, are_copied, copies_by_class
from polars_densel._engine.frames import column, only
from polars_densel._engine.hash_kernels import position_keys
from polars_densel._engine.hashing import row_hashes
from polars_densel._engine.source import Batch, Chunks, Each, Source
from polars_densel._engine.threads import in_parallel
from polars_densel._select.greedy.bins import MOST_BINS, DistinctValues, Levels, Ranges, floats_of

BUDGET_BYTES = 256 * 2**20
_BYTES_PER_ROW, _BYTES_PER_ROW_AND_CLASS = 64, 24
"""Beside its bins, a row has weights and places in trees, and chances and residuals by class."""
_LEVELS_TIMES_CLASSES = 2**20
"""Bounds the sums that are kept for one text column."""
_BUCKETS = 32
"""Enough groups to estimate a variance from."""


@dataclass(frozen=True)
class Table:
    classes: Classes
    names: list[str]
    """Sorted, so that the order of the frame's columns cannot matter."""
    bins: Ints
    """By column and row."""
    bin_counts: list[int]
    ordered: Bools
    """The last bin of an ordered column holds the missing values."""
    codes: Ints
    weights: Floats
    """Each class has the same total, and they sum to `worth`."""
    worth: float
    """Kish's effective number of rows."""
    counts: Floats
    """How many independent rows each stands for."""
    clusterings: list[Ints]
    """Each row's bucket, for each way in which rows depend on each other."""
    numbers: Floats | None = None
    """A numeric target's own values. Its classes then keep their natural shares of the weight."""

    @classmethod
    def of(cls, problem: Problem, *, by_class: bool = False) -> Table:
        """`by_class` takes even a numeric target by its bands."""
        names = sorted([*problem.features, *problem.roles.given_names])
        problem, probe, (plans, ids) = problem.sampled(
            lambda own: _plan(own.source, names, own.roles)
        )
        roles, number = (
            problem.roles,
            None if by_class or problem.bands is None else problem.bands.numbers,
        )
        # Copies of a row are often numbered afresh.
        shared, copied = [name for name in names if name not in ids], False
        if roles.groups is None and roles.time is None and shared:
            copied = (
                are_copied(problem.source, shared, roles)
                if ids.intersection(probe.sampling.key_columns)
                else copies_by_class(probe, shared).max() > 1
            )
        beside = roles.context if number is None else [*roles.context, number]
        parts = _read(problem.source, names, beside, plans, probe, shared if copied else [])
        context = pl.concat(part.context for part in parts)
        bins = _joined([part.bins for part in parts])
        codes, (weights, _, counts) = probe.classes.codes(context), read_weights(context, roles)
        weights, counts = (np.ones(len(codes)) if v is None else v for v in (weights, counts))
        if number is not None:  # thinning must not tilt the target
            weights = weights * (probe.classes.rows / np.bincount(codes))[codes]
        if copied:  # they become one heavier row, or each would vouch for the other
            hashes = _joined([part.hashes for part in parts])
            _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
            bins, codes, context = bins.take(first, axis=1), codes[first], context[first]
            weights, counts = np.bincount(inverse, weights), np.ones(len(first))
        weights = weights / (weights.sum() if number else np.bincount(codes, weights)[codes])
        weights *= weights.sum() / np.sum(weights**2 / counts)
        return cls(
            probe.classes,
            names,
            bins,
            [plan.count for plan in plans],
            np.array([isinstance(plan, Ranges) for plan in plans], bool),
            codes.astype(np.uint32),
            weights,
            float(weights.sum()),
            counts,
            [one.numbers(context) for one in clusterings_of(context, roles, _BUCKETS)],
            None if number is None else as_floats(column(context, number)),
        )


def _joined(parts: list[Ints]) -> Ints:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def _plan(
    source: Source, names: list[str], roles: Roles
) -> tuple[Sample, tuple[list[Ranges | Levels], set[str]]]:
    """A sample, the bins and the ID columns. Numbers that need an origin cost a second pass."""
    schema = source.schema
    sampling = Sampling(roles, telling_columns(schema, names), PROBE_ROWS, 0)
    origins = dict.fromkeys(names, 0)

    def summarise(batch: Batch) -> Each[Any]:
        probe = Sample.of(batch, sampling)
        rows = batch.rows
        if probe.classes.unlabelled + probe.classes.weightless:
            rows = rows.filter(pl.Series(_taking_part(rows, probe.classes, roles)))
        counts = read_weights(rows, roles).counts

        def sketch(name: str) -> DistinctValues | Levels:
            if is_text(schema[name]):
                return Levels.of(column(rows, name))
            return DistinctValues.of(floats_of(column(rows, name), origins[name]), counts)

        return Each([probe, *in_parallel(sketch, names)])

    probe, *sketches = source.reduce([*names, *roles.context], summarise)
    probe = probe.trimmed()
    needed = origins_of(only(probe.rows, names), (schema[name] for name in names))
    if any(needed):
        origins = dict(zip(names, needed, strict=True))
        _, *sketches = source.reduce([*names, *roles.context], summarise)
    total = probe.classes.counts.sum()
    most_levels = _LEVELS_TIMES_CLASSES // max(len(probe.classes), 1)
    ids = {
        name
        for name, sketch in zip(names, sketches, strict=True)
        if not schema[name].is_float() and sketch.never_repeats(total)
    }
    plans: list[Ranges | Levels] = [
        sketch.bounded(most_levels)
        if isinstance(sketch, Levels)
        else Ranges(origins[name], sketch.cuts(total))
        for name, sketch in zip(names, sketches, strict=True)
    ]
    return probe, (plans, ids)


def _taking_part(rows: pl.DataFrame, classes: Classes, roles: Roles) -> Bools:
    labelled, weights = classes.codes(rows) < len(classes), read_weights(rows, roles).weights
    return labelled if weights is None else labelled & (weights > 0)


class _BinnedBatch(NamedTuple):
    bins: Ints
    context: pl.DataFrame
    hashes: Ints


def _read(
    source: Source,
    names: list[str],
    beside: list[str],
    plans: Sequence[Ranges | Levels],
    probe: Sample,
    copied_in: list[str],
) -> Chunks[_BinnedBatch]:
    """Past the budget, large classes are thinned at random: by the rows' values, if they vary."""
    classes, roles = probe.classes, probe.sampling.roles
    dtype = np.dtype(np.uint8 if all(plan.count <= MOST_BINS for plan in plans) else np.uint16)
    row_bytes = len(plans) * dtype.itemsize
    room = BUDGET_BYTES // (row_bytes + _BYTES_PER_ROW + _BYTES_PER_ROW_AND_CLASS * len(classes))
    shares = np.append(probe.sampling._replace(rows=room).quota(classes.rows) / classes.rows, 0)
    by_value = not any(probe.crowded()) or bool(copied_in)

    def summarise(batch: Batch) -> Chunks[_BinnedBatch]:
        rows, kept = batch.rows, _taking_part(batch.rows, classes, roles)
        if shares[:-1].min() < 1:
            positions = np.arange(batch.start, batch.start + rows.height)
            keys = row_hashes(rows, copied_in or names) if by_value else position_keys(positions)
            kept &= keys / 2.0**64 <= shares[classes.codes(rows)]
        rows = rows if kept.all() else rows.filter(pl.Series(kept))
        bins = np.empty((len(names), rows.height), dtype)
        in_parallel(lambda at: plans[at].fill(column(rows, names[at]), bins[at]), range(len(names)))
        hashes = (
            row_hashes(rows, [*copied_in, classes.target, *beside[len(roles.context) :]])
            if copied_in
            else np.empty(0, np.uint64)
        )
        return Chunks([_BinnedBatch(bins, only(rows, beside), hashes)])

    return source.reduce([*names, *beside], summarise, last=True)
