"""Writing every part to a folder, or none."""

import contextlib
import shutil
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client

from polars_densel._cluster.parts import Part
from polars_densel._cluster.tasks import Tasks, run_all
from polars_densel.exceptions import OptionError

_LEAST_DIGITS = 5
"""As in Spark's names. More parts get more digits, so that the names always sort in order."""


@dataclass(frozen=True)
class OutputFolder:
    """The files of one run. They wait in a folder of drafts until all are written.

    Any method may be called twice, as Dask repeats the task of a worker that dies.
    """

    folder: Path
    drafts: Path
    new_folders: list[Path]
    """Those that the run must make, innermost first."""
    count: int

    @classmethod
    def planned(cls, folder: Path, count: int) -> OutputFolder:
        if folder.exists() and not folder.is_dir():
            raise OptionError("It is a file. Pass a new or empty folder.")
        # Such as .gitkeep and .DS_Store, which are in folders that people take for empty.
        held = [path.name for path in folder.glob("*") if not path.name.startswith(".")]
        if held:
            raise OptionError(f"It already holds {min(held)!r}. Pass a new or empty folder.")
        new_folders = [path for path in [folder, *folder.parents] if not path.exists()]
        return cls(folder, folder / f"_unfinished-{uuid.uuid4().hex}", new_folders, count)

    def path(self, number: int) -> Path:
        digits = max(len(str(self.count - 1)), _LEAST_DIGITS)
        return self.folder / f"part-{number:0{digits}}.parquet"

    def prepare(self) -> None:
        self.drafts.mkdir(parents=True, exist_ok=True)

    def write(self, number: int, part: Part) -> None:
        if not self.drafts.is_dir():
            raise OptionError(
                f"A worker does not see {str(self.drafts)!r}. Pass a folder that all of them share."
            )
        # A worker that was given up for dead may still be writing this part.
        attempt = self.drafts / f"{uuid.uuid4().hex}.tmp"
        part.plan().sink_parquet(attempt)
        attempt.replace(self._draft(number))

    def publish(self) -> None:
        for number in range(self.count):
            if self._draft(number).exists() or not self.path(number).exists():
                self._draft(number).replace(self.path(number))
        shutil.rmtree(self.drafts, ignore_errors=True)

    def withdraw(self) -> None:
        """Undo what `publish` has done."""
        for number in range(self.count):
            with contextlib.suppress(OSError):
                self.path(number).unlink()

    def discard(self) -> None:
        """Without the folder of drafts, no task can start a file or finish one."""
        discarded = self.drafts.with_suffix(".discarded")
        with contextlib.suppress(OSError):
            self.drafts.rename(discarded)
        for folder in (self.drafts, discarded):
            shutil.rmtree(folder, ignore_errors=True)
        for folder in self.new_folders:
            with contextlib.suppress(OSError):  # someone else has put a file there
                folder.rmdir()

    def _draft(self, number: int) -> Path:
        return self.drafts / f"{number}.tmp"


def plan_output(client: Client, folder: Path, count: int) -> OutputFolder:
    return _on_a_worker(client, folder, partial(OutputFolder.planned, folder, count))


def write_parts(client: Client, parts: list[Part], output: OutputFolder) -> list[Path]:
    try:
        _on_a_worker(client, output.folder, output.prepare)
        _write_drafts(client, parts, output)
        _publish(client, output)
    except BaseException:
        _everywhere(client, output.discard)
        raise
    return [output.path(number) for number in range(len(parts))]


def _write_drafts(client: Client, parts: list[Part], output: OutputFolder) -> None:
    jobs = [(part.name, partial(output.write, number, part)) for number, part in enumerate(parts)]
    tasks = Tasks(client, jobs)
    try:
        tasks.results("Writing")
    except Exception:
        # The waiting tasks now end at once. Windows and NFS keep a file until its writer ends.
        _everywhere(client, output.discard)
        tasks.wait()
        raise
    finally:
        tasks.cancel()


def _publish(client: Client, output: OutputFolder) -> None:
    try:
        _on_a_worker(client, output.folder, output.publish)
    except BaseException:
        _everywhere(client, output.discard)
        _everywhere(client, output.withdraw)
        raise


def _on_a_worker[Result](client: Client, folder: Path, job: Callable[[], Result]) -> Result:
    """The client may not see the workers' disks."""
    return run_all(client, "Folder", [(f"Writing to {str(folder)!r}", job)])[0]


def _everywhere(client: Any, tidy: Callable[[], None]) -> None:
    """Here, in case the cluster is lost; and on each worker, without waiting for its turn."""
    tidy()
    with contextlib.suppress(Exception):  # the error that led here matters more
        client.run(tidy, on_error="ignore")
