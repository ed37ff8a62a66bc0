"""Tasks whose every failure comes back as an error that names the part."""

import pickle
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import polars as pl
from distributed import Client, KilledWorker, as_completed

from polars_densel._engine.progress import progress
from polars_densel._engine.source import Mergeable
from polars_densel._engine.threads import pieces
from polars_densel.exceptions import DataError, DenselError

_MERGED_AT_ONCE = 4
"""Few enough for a worker to hold their summaries, and enough to keep the tree shallow."""


class Tasks:
    """Named jobs, started at once."""

    def __init__(self, client: Client, jobs: Iterable[tuple[str, Callable[[], Any]]]) -> None:
        self._client: Any = client  # whose methods have no annotations
        packed = [(name, _pack(name, job)) for name, job in jobs]
        self._futures = [self._client.submit(_run, name, job, pure=False) for name, job in packed]
        self._names = {
            future.key: name for future, (name, _) in zip(self._futures, packed, strict=True)
        }

    def results(self, label: str) -> list[Any]:
        """In order. The first failure is raised without waiting for the other jobs."""
        with progress(None, label, total=len(self._futures), unit=" files") as bar:
            for future in self._as_they_end():
                if future.status != "finished":
                    self._result(future)
                bar.update()
        return [self._result(future) for future in self._futures]

    def merged(self) -> Any:
        """The jobs' summaries, merged in order on the workers."""
        submit = self._client.submit
        # Holding on to a future would keep its summary in a worker's memory.
        level, self._futures = self._futures, []
        with progress(None, "Reading", total=len(level), unit=" files") as bar:
            _count_when_done(level, bar)
            while len(level) > 1:
                level = [submit(_merge, *run, pure=False) for run in pieces(level, _MERGED_AT_ONCE)]
            return self._result(level[0])

    def wait(self) -> None:
        """Until every job has ended, well or not."""
        list(self._as_they_end())

    def cancel(self) -> None:
        """Drop the jobs that have not started. Dask cannot stop the others."""
        self._client.cancel(self._futures)

    def _as_they_end(self) -> Iterator[Any]:
        return as_completed(self._futures, loop=self._client.loop)  # type: ignore[no-untyped-call]

    def _result(self, future: Any) -> Any:
        try:
            return future.result()
        except KilledWorker as error:
            name = self._names.get(error.task, "Merging the summaries")
            raise DataError(
                f"{name} failed: every worker that tried it died. Give the workers more memory, "
                "or use smaller parts; their logs may show another cause."
            ) from error


def run_all[Result](
    client: Client, label: str, jobs: Iterable[tuple[str, Callable[[], Result]]]
) -> list[Result]:
    tasks = Tasks(client, jobs)
    try:
        return tasks.results(label)
    finally:
        tasks.cancel()


def _pack(name: str, job: Callable[[], Any]) -> bytes:
    """As bytes, because Dask may wait for ever on a task that it fails to unpickle itself."""
    try:
        packed: bytes = cloudpickle.dumps(job)
    except Exception as error:
        raise DataError(
            f"{name} cannot be sent to the workers: {error}. Keep locks, connections and open "
            "files out of its plan, or write it to Parquet first."
        ) from error
    return packed


def _run(name: str, packed: bytes) -> Any:
    job = None
    try:
        job = pickle.loads(packed)
        return job()
    except (Exception, pl.exceptions.PanicException) as error:
        failure = _unloadable(name, error) if job is None else _failed(name, error)
        failure.add_note(f"On the worker:\n{traceback.format_exc()}")
    # Raised out here, to leave behind the first error, which the client may be unable to unpickle.
    raise failure


def _unloadable(name: str, error: BaseException) -> DenselError:
    return DataError(
        f"The workers cannot load the plan for {name}: {error}. Define its functions in a module "
        "that every worker can import, not under the __main__ guard or in a notebook."
    )


def _failed(name: str, error: BaseException) -> DenselError:
    if isinstance(error, DenselError):
        return type(error)(f"{name} failed. {error}")
    return DataError(f"{name} failed: {type(error).__name__}: {error}. Repair it or leave it out.")


def _merge[Summary: Mergeable](first: Summary, *later: Summary) -> Summary:
    for summary in later:
        first = first.merge(summary)
    return first


def _count_when_done(futures: Sequence[Any], bar: Any) -> None:
    for future in futures:
        future.add_done_callback(lambda _: bar.update())
