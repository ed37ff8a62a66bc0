"""Bringing the content of an older recipe file up to the current format.

To change the format, add a function that turns the last version's content into the next one's,
and keep a file of the old version, with its output, in tests/fixtures.
"""

from collections.abc import Callable
from typing import Any

type Content = dict[str, Any]


def _from_version_1(content: Content) -> Content:
    """Such a recipe read only numbers, left labels as they were, and matched new data exactly."""
    steps = content.get("steps")
    for step in steps if isinstance(steps, list) else ():  # loading goes on to refuse what is wrong
        kind = step.get("step") if isinstance(step, dict) else None
        if kind == "clean" and isinstance(marks := step.get("parsed"), dict):
            parsed = {
                name: {"parser": "number", "decimal": mark, "unit": ""}
                for name, mark in marks.items()
            }
            step |= {"parsed": parsed, "labels": {}, "notes": {}}
        elif kind in ("discretize", "mca"):
            step["by_value"] = False
    return content


MIGRATIONS: list[Callable[[Content], Content]] = [_from_version_1]
"""The first turns version 1 into version 2, and so on."""


def current_version() -> int:
    return len(MIGRATIONS) + 1


def migrated(content: Content) -> Content:
    for migrate in MIGRATIONS[content["version"] - 1 :]:
        content = migrate(content)
    return content
