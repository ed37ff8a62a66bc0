"""Checking values read from JSON against the annotations of a dataclass."""

import math
from dataclasses import fields
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints


def wrong_field(kind: type[Any], values: dict[str, Any]) -> str | None:
    """The name of a field that is absent, unknown or of another type."""
    hints = get_type_hints(kind)
    names = [field.name for field in fields(kind)]
    for name in (*names, *values):
        if name not in names or name not in values or not _has_type(values[name], hints[name]):
            return name
    return None


def _has_type(value: object, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return value in arguments
    if origin is UnionType:
        return any(_has_type(value, argument) for argument in arguments)
    if origin is list:
        return isinstance(value, list) and all(_has_type(item, arguments[0]) for item in value)
    if origin is dict:  # the keys of a JSON object are always text
        return isinstance(value, dict) and _has_type(list(value.values()), list[arguments[1]])  # type: ignore[valid-type]
    if hint is float:
        return type(value) is int or (type(value) is float and math.isfinite(value))
    return type(value) is hint
