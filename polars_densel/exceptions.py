"""Errors and warnings.

Each takes only its message, because Polars rebuilds an error raised inside a lazy plan from it.
"""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import polars as pl

__all__ = [
    "ColumnError",
    "DataError",
    "DenselError",
    "DenselWarning",
    "LeakWarning",
    "LimitError",
    "OptionError",
    "RecipeError",
    "SurplusWarning",
    "TargetError",
]


class DenselError(ValueError):
    """Base of the errors that this library raises."""


class ColumnError(DenselError):
    """A column is absent, has an unsuitable type, or would be overwritten."""


class TargetError(DenselError):
    """The target does not hold classes that can be compared."""


class OptionError(DenselError):
    """An option has a value that it cannot take."""


class DataError(DenselError):
    """The rows cannot be used as they are."""

    @classmethod
    def no_rows(cls) -> DataError:
        return cls("The table has no rows. Check the source, and any filter before this call.")

    @classmethod
    def read_once(cls) -> DataError:
        return cls(
            "The source gave rows once and none when it was read again, as a stream does. "
            "Collect it, or write it to a file, before this call."
        )


class LimitError(DenselError):
    """The input is past a stated limit."""


class RecipeError(DenselError):
    """A recipe file cannot be loaded."""


class DenselWarning(UserWarning):
    """The result stands, but something about the data deserves a look."""


class SurplusWarning(DenselWarning):
    """Some columns were chosen only to make up `k`."""


class LeakWarning(DenselWarning):
    """A model uses a column that probably gives the target away."""


_LIBRARY_FOLDERS = tuple(os.path.dirname(file) + os.sep for file in (__file__, pl.__file__))
_silent: ContextVar[tuple[type[DenselWarning], ...]] = ContextVar("silent", default=())


def warn(message: str, kind: type[DenselWarning] = DenselWarning) -> None:
    """Warn, pointing at the caller's line rather than at ours or Polars'."""
    if issubclass(kind, _silent.get()):
        return
    warnings.warn(message, kind, skip_file_prefixes=_LIBRARY_FOLDERS)


@contextmanager
def silenced(kind: type[DenselWarning] = DenselWarning) -> Iterator[None]:
    """For a second look at the same rows, which would only repeat what was said."""
    token = _silent.set((*_silent.get(), kind))
    try:
        yield
    finally:
        _silent.reset(token)
