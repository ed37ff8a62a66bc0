"""Which rows train and which test, in each fold of a cross-validation."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.classes import Classes
from polars_densel._columns.weights import read_weights
from polars_densel._engine.frames import column
from polars_densel._engine.lottery import draw_tickets
from polars_densel._engine.source import Batch, Chunks, Source
from polars_densel._model.dealing import RUN_ROWS, Fold, deal
from polars_densel._model.procedure import Procedure
from polars_densel.exceptions import DataError, silenced

_MOST_ROWS = 100_000
"""Enough to know a BER to about 0.002."""
_LEAST_CLASS_ROWS = 500
"""A rare class weighs as much in the BER as any other, so it keeps enough rows to be judged."""


@dataclass(frozen=True)
class Folds:
    rows: pl.DataFrame
    classes: Classes
    codes: Ints
    """A row without a label or without weight gets the number of classes."""
    weights: Floats
    pairs: list[Fold]
    clusters: Ints | None
    """Rows with one number are not independent."""
    scheme: str
    origins: Ints
    """Each row's place in the table; one with a count may be here once for each fold."""

    @classmethod
    def of(cls, source: Source, procedure: Procedure, *, may_sample: bool) -> Folds:
        roles, wanted = procedure.roles, procedure.folds
        is_count = not hasattr(wanted, "split")
        with silenced():  # the caller has looked at the target already
            total = procedure.classes(source).total_rows
            source = procedure.as_read(source)
            large = may_sample and is_count and total > _MOST_ROWS
            rows, start = (
                _subsample(source, procedure)
                if large
                else (source.collect(list(source.schema)), None)
            )
        classes, codes = Classes.of(
            procedure.target, column(rows, procedure.target), read_weights(rows, roles)
        )
        plan = deal(rows, start, classes, codes, procedure)
        origins = np.arange(len(codes))
        if plan.pieces is not None:
            origins, counts = plan.pieces
            rows, codes = (
                rows[origins].with_columns(pl.Series(roles.counts, counts)),
                codes[origins],
            )
        weights, labelled = read_weights(rows, roles).weights, codes < len(classes)
        pairs = [pair for pair in plan.pairs if len(pair.test) and labelled[pair.train].any()]
        if not any(labelled[pair.test].any() for pair in pairs):
            raise DataError("No fold has labelled rows both to train and to test. Add rows.")
        tested = len(np.unique(origins[np.concatenate([pair.test for pair in pairs])]))
        which = (
            f"all {total:,}"
            if tested == total
            else f"{'a sample of ' if large else ''}{tested:,} of the {total:,}"
        )
        scheme = f"Validated on {which} rows in {len(pairs)} folds, {plan.how}"
        weights = np.ones(len(codes)) if weights is None else weights
        return cls(rows, classes, codes, weights, pairs, plan.clusters, scheme, origins)

    @property
    def tested(self) -> Ints:
        """The test rows of each fold in turn."""
        return np.concatenate([fold.test for fold in self.pairs])

    @property
    def numbers(self) -> Ints:
        """The fold of each of those."""
        return np.repeat(np.arange(len(self.pairs)), [len(fold.test) for fold in self.pairs])


def _subsample(source: Source, procedure: Procedure) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A sample, and the first rows. A rare class keeps enough rows to be judged."""
    target = procedure.target
    lottery, _, labels = draw_tickets(source, [target], procedure.seed)
    classes, _ = Classes.of(target, column(labels, target))
    sizes = np.append(classes.rows, max(classes.unlabelled, 1))
    shares = np.maximum(_MOST_ROWS / labels.height, _LEAST_CLASS_ROWS / sizes)
    next_tickets = lottery.ticket_machine()

    def draw(batch: Batch) -> Chunks[tuple[pl.DataFrame, pl.DataFrame]]:
        drawn = next_tickets(batch.rows) / 2.0**64 <= shares[classes.codes(batch.rows)]
        first = (
            batch.rows[: RUN_ROWS - batch.start] if batch.start < RUN_ROWS else batch.rows.clear()
        )
        return Chunks([(batch.rows.filter(pl.Series(drawn)), first)])

    sample, start = zip(*source.reduce(list(source.schema), draw), strict=True)
    return pl.concat(sample), pl.concat(start)
