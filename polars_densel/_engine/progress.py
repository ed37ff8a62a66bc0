"""Showing how far long work has come."""

import sys
from collections.abc import Iterable
from typing import Any

_QUIET_SECONDS = 2


def progress(items: Iterable[Any] | None, label: str, **options: Any) -> Any:
    """A bar that appears on long work in a terminal or a notebook, and nowhere else."""
    from tqdm import tqdm

    hidden = False if "ipykernel" in sys.modules else None  # None: unless stderr is a terminal
    return tqdm(items, label, disable=hidden, delay=_QUIET_SECONDS, leave=False, **options)
