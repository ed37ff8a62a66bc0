"""Running work on Polars' share of the cores."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_PREFIX = "densel"


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map on threads, keeping the order. A call from one of those threads stays on it."""
    threads = min(pl.thread_pool_size(), len(items))
    if threads < 2 or threading.current_thread().name.startswith(_THREAD_PREFIX):
        return [function(item) for item in items]
    # A few runs of items for each thread: a future per item costs more than a small item does.
    runs = list(pieces(items, -(-len(items) // (threads * 16))))
    with ThreadPoolExecutor(threads, _THREAD_PREFIX) as pool:
        done = pool.map(lambda run: [function(item) for item in run], runs)
        return [result for run in done for result in run]


def pieces(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    """Consecutive runs of `size` items, and never of less than one."""
    size = max(size, 1)
    return (items[start : start + size] for start in range(0, len(items), size))


def even_pieces(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """Runs of at most `most` items, as many as will keep every thread busy to the end."""
    threads = pl.thread_pool_size()
    rounds = max(-(-len(items) // (most * threads)), 1)
    return list(pieces(items, -(-len(items) // (rounds * threads))))
