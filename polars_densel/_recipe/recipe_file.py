"""The recipe file: JSON with a format version and a checksum. See docs/recipe-format.md."""

import hashlib
import json
import os
import pkgutil
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from polars_densel._columns.conform import is_tag
from polars_densel._recipe.field_types import wrong_field
from polars_densel._recipe.migrations import current_version, migrated
from polars_densel._recipe.step import FittedStep
from polars_densel.exceptions import RecipeError

_FORMAT = "polars_densel recipe"
_KINDS = {
    "clean": "polars_densel._clean.fitted:FittedClean",
    "select": "polars_densel._select.step:FittedSelect",
    "discretize": "polars_densel._bins.step:FittedDiscretize",
    "mca": "polars_densel._mca.step:FittedMCA",
}
"""All that a file can name. The steps are built on this package, so they are found by name."""


def _checksum(content: dict[str, Any]) -> str:
    """Independent of spacing, but not of order: the order of the columns is part of a recipe."""
    return hashlib.sha256(json.dumps(content, separators=(",", ":")).encode()).hexdigest()


def write(steps: Sequence[FittedStep], target: str | None, path: str | os.PathLike[str]) -> None:
    described = [
        {"step": step.kind} | {field.name: getattr(step, field.name) for field in fields(step)}
        for step in steps
    ]
    content = {
        "format": _FORMAT,
        "version": current_version(),
        "target": target,
        "steps": described,
    }
    content["checksum"] = _checksum(content)
    text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False)
    final = Path(path).resolve()
    draft = final.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_text(text + "\n", encoding="utf-8")
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)
    except OSError as error:  # name the file that was asked for, not the draft
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> tuple[tuple[FittedStep, ...], str | None]:
    where = f"Recipe file {os.fspath(path)!r}"
    remedy = "Restore the file, or fit and save the recipe again."
    try:
        content = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise RecipeError(f"{where} is cut short or is not JSON ({error}). {remedy}") from None
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise RecipeError(f"{where} is not a recipe. Pass a file written by Recipe.save.")
    if type(version := content.get("version")) is not int or not 1 <= version <= current_version():
        raise RecipeError(
            f"{where} has format version {version!r}, and this release reads "
            f"up to version {current_version()}. If it comes from a newer release, upgrade "
            "polars_densel."
        )
    if content.pop("checksum", None) != _checksum(content):
        raise RecipeError(f"{where} was edited or damaged: its checksum is wrong. {remedy}")
    try:
        return _described(migrated(content))
    except RecipeError as error:
        raise RecipeError(f"{where} does not describe its steps: {error}. {remedy}") from None


@dataclass
class _Outline:
    format: str
    version: int
    target: str | None
    steps: list[dict]  # type: ignore[type-arg]


def _described(content: dict[str, Any]) -> tuple[tuple[FittedStep, ...], str | None]:
    if (name := wrong_field(_Outline, content)) is not None:
        raise RecipeError(f"{name!r} is absent, unknown or of the wrong type")
    return tuple(map(_step, content["steps"])), content["target"]


def _step(described: dict[str, Any]) -> FittedStep:
    kind = described.pop("step", None)
    if not isinstance(kind, str) or kind not in _KINDS:
        raise RecipeError(f"{kind!r} is no kind of step")
    fitted: type[FittedStep] = pkgutil.resolve_name(_KINDS[kind])
    if (name := wrong_field(fitted, described)) is not None:
        raise RecipeError(f"{name!r} of the {kind} step is absent, unknown or of the wrong type")
    step = fitted(**described)
    if unknown := [tag for tag in step.columns.values() if not is_tag(tag)]:
        raise RecipeError(f"{unknown[0]!r} in 'columns' of the {kind} step is no type")
    if not step.is_consistent():
        raise RecipeError(f"the fields of the {kind} step do not agree with each other")
    return step
