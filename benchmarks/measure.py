"""Timing a call, and watching its memory."""

import multiprocessing
import os
import platform
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version

import psutil


def seconds(call, budget=2.0, most=15):
    """The best of as many runs as fit in the budget, and of at least four unless they are slow."""
    times = []
    while not times or (len(times) < most and sum(times) < budget * (3 if len(times) < 4 else 1)):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(call):
    """The resident memory before the call, and the most during it, sampled every millisecond."""
    process, done = psutil.Process(), threading.Event()
    seen = [process.memory_info().rss]

    def watch():
        while not done.wait(0.001):
            seen.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = call()
        seen.append(process.memory_info().rss)
        del result
    finally:
        done.set()
        watcher.join()
    return seen[0] / 1e6, max(seen) / 1e6


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def describe_machine(*packages):
    versions = ", ".join(f"{name} {version(name)}" for name in ("polars", "numpy", *packages))
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {versions}\n")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names):
    print_row(*names)
    print_row(*["---"] * len(names))
