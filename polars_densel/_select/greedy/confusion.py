"""Which two classes a column helps most to tell apart."""

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.compiled import summing_kernel
from polars_densel._select.greedy.table import Table


def most_helped(
    table: Table, column: int, logits: Floats, chances: Floats, costs: Floats
) -> tuple[int, int]:
    """The pair whose confusion the column's own effect lowers most; else the most confused."""
    falls = np.zeros_like(costs)
    _add_falls(table.bins[column], table.codes, table.weights, chances, logits, falls)
    first, second = np.triu_indices(len(costs), 1)
    best = ((falls + falls.T) * costs)[first, second].argmax()
    return int(first[best]), int(second[best])


@summing_kernel
def _add_falls(
    bins: Ints, codes: Ints, weights: Floats, chances: Floats, logits: Floats, falls: Floats
) -> None:
    for row in range(len(codes)):
        own, at = codes[row], bins[row]
        for code in range(len(falls)):
            lift = logits[at, own] - logits[at, code] + 1e-6  # which decides if there is no effect
            falls[own, code] += weights[row] * chances[row, code] * lift
