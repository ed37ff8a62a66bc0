"""Bringing the content of an older recipe file up to the current format.

To change the format, add a function that turns the last version's content into the next one's,
and keep a file of the old version, with its output, in tests/fixtures.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

Content: TypeAlias = dict[str, Any]

MIGRATIONS: list[Callable[[Content], Content]] = []
"""The first turns version 1 into version 2, and so on."""


def current_version() -> int:
    return len(MIGRATIONS) + 1


def migrated(content: Content) -> Content:
    for migrate in MIGRATIONS[content["version"] - 1 :]:
        content = migrate(content)
    return content
