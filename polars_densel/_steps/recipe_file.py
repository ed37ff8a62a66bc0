"""The recipe file: JSON with a format version and a checksum. See docs/recipe-format.md."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from polars_densel._steps.base import FittedStep
from polars_densel._steps.clean import FittedClean
from polars_densel._steps.discretize import FittedDiscretize
from polars_densel._steps.mca import FittedMCA
from polars_densel._steps.select import FittedSelect
from polars_densel.exceptions import RecipeError

_FORMAT = "polars_densel recipe"
_VERSION = 1
_KINDS: dict[str, type[FittedStep]] = {
    step.kind: step for step in (FittedClean, FittedSelect, FittedDiscretize, FittedMCA)
}


def _checksum(content: dict[str, Any]) -> str:
    """Independent of spacing, but not of order: the order of the columns is part of a recipe."""
    return hashlib.sha256(json.dumps(content, separators=(",", ":")).encode()).hexdigest()


def write(steps: Sequence[FittedStep], target: str | None, path: str | os.PathLike[str]) -> None:
    described = [
        {"step": step.kind} | {field.name: getattr(step, field.name) for field in fields(step)}
        for step in steps
    ]
    content = {"format": _FORMAT, "version": _VERSION, "target": target, "steps": described}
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
    if content.get("version") != _VERSION:
        raise RecipeError(
            f"{where} has format version {content.get('version')!r}, and this release reads "
            f"version {_VERSION}. If it comes from a newer release, upgrade polars_densel."
        )
    if content.pop("checksum", None) != _checksum(content):
        raise RecipeError(f"{where} was edited or damaged: its checksum is wrong. {remedy}")
    try:
        steps = tuple(_KINDS[step.pop("step")](**step) for step in content["steps"])
        return steps, content["target"]
    except (KeyError, TypeError, AttributeError) as error:
        raise RecipeError(f"{where} does not describe its steps ({error}). {remedy}") from None
