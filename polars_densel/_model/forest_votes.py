"""A fitted forest's probabilities, for many rows.

scikit-learn walks one row down a tree at a time, and the processor guesses wrongly at half the
nodes. Here a block of rows goes down level by level, with no branch to guess.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from polars_densel._arrays import Floats, Ints
from polars_densel._engine.compiled import kernel
from polars_densel._engine.threads import in_parallel

WORTHWHILE_ROWS = 10_000
"""For fewer, rewriting the trees takes longer than it saves."""
_BLOCK_ROWS = 2048


def forest_probabilities(forest: Any, matrix: Floats) -> Floats:
    """In two halves whatever the number of threads, so that the sums always round alike."""
    matrix = np.ascontiguousarray(matrix, np.float32)

    def add(trees: Sequence[Any]) -> Floats:
        sums = np.zeros((len(matrix), forest.n_classes_))
        for tree in trees:
            add_votes(*_nodes(tree.tree_), matrix, sums)
        return sums

    even, odd = in_parallel(add, [forest.estimators_[start::2] for start in (0, 1)])
    means: Floats = (even + odd) / len(forest.estimators_)
    return means


def _nodes(tree: Any) -> tuple[Ints, Floats, Floats]:
    """By node: its feature and its left, right and missing child; its threshold; its shares."""
    left, right = tree.children_left, tree.children_right
    missing = np.where(tree.missing_go_to_left, left, right)
    links = np.column_stack([tree.feature, left, right, missing]).clip(0).astype(np.uint32)
    return links, np.ascontiguousarray(tree.threshold), np.ascontiguousarray(tree.value[:, 0])


@kernel
def add_votes(
    links: Ints, thresholds: Floats, shares: Floats, matrix: Floats, sums: Floats
) -> None:
    """A leaf has the root, 0, for its children."""
    nodes, moving = np.empty(_BLOCK_ROWS, np.uint32), np.empty(_BLOCK_ROWS, np.uint32)
    for first in range(0, len(matrix), _BLOCK_ROWS):
        block, own = matrix[first : first + _BLOCK_ROWS], sums[first : first + _BLOCK_ROWS]
        for row in range(len(block)):
            nodes[row], moving[row] = 0, row
        count = len(block) if links[0, 1] else 0
        while count:
            still = np.uintp(0)
            for place in range(count):
                row = moving[place]
                node = nodes[row]
                value = block[row, links[node, 0]]
                side = np.uintp(1 + (value > thresholds[node]) + 2 * (value != value))
                child = links[node, side]
                nodes[row], moving[still] = child, row
                still += np.uintp(links[child, 1] > 0)
            count = int(still)
        for row in range(len(block)):
            for code in range(sums.shape[1]):
                own[row, code] += shares[nodes[row], code]
