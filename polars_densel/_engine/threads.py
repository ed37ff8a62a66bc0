"""Running work on Polars' share of the cores."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

import polars as pl

_RUNS_PER_THREAD = 16
"""Enough to even out the load. A future for each item costs more than a small item does."""
_ROWS_WORTH_A_THREAD = 2**13
"""Work on a shorter column is mostly Python, in which threads only wait for each other."""


@cache
def _helpers(_process: int) -> ThreadPoolExecutor:
    """One pool a process: a new thread shares its parent's core for its first milliseconds."""
    return ThreadPoolExecutor(pl.thread_pool_size() - 1, "densel")


def in_parallel[Result, Item](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Map on threads, keeping the order of results and of errors.

    The caller takes every run that no helper has started, so calls can nest and never queue.
    """

    def run(part: Sequence[Item]) -> list[Result]:
        return [function(item) for item in part]

    threads = min(pl.thread_pool_size(), len(items))
    if threads < 2:
        return run(items)
    parts = list(pieces(items, math.ceil(len(items) / (threads * _RUNS_PER_THREAD))))
    futures = [_helpers(os.getpid()).submit(run, part) for part in parts]
    try:
        for at, part in enumerate(parts):
            if futures[at].cancel():
                futures[at] = Future()
                try:
                    futures[at].set_result(run(part))
                except Exception as error:
                    futures[at].set_exception(error)
                    break
        return [result for future in futures for result in future.result()]
    finally:
        wait([future for future in futures if not future.cancel()])


def for_each_column[Result, Item](
    function: Callable[[Item], Result], items: Sequence[Item], rows: int
) -> list[Result]:
    """The same for light work on columns of so many rows."""
    few = rows < _ROWS_WORTH_A_THREAD
    return [function(item) for item in items] if few else in_parallel(function, items)


def pieces[Item](items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    """Consecutive runs of `size` items, and never of less than one."""
    size = max(size, 1)
    return (items[start : start + size] for start in range(0, len(items), size))


def even_pieces[Item](items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """Runs of at most `most` items, as many as will keep every thread busy to the end."""
    threads = pl.thread_pool_size()
    rounds = max(math.ceil(len(items) / (most * threads)), 1)
    return list(pieces(items, math.ceil(len(items) / (rounds * threads))))
