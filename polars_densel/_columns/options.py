"""Checks of options, made when a method is called so that they need no rows."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from polars_densel._columns.wording import suggestion
from polars_densel.exceptions import OptionError


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name}={value!r} is not known. {suggestion(value, choices)}")


def check_number(name: str, value: object, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise OptionError(f"{name}={value!r} must be a number from {low} to {high}.")


def check_count(name: str, value: object, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise OptionError(f"{name}={value!r} must be a whole number {span}.")


def check_count_or_rule(name: str, value: object, rules: Sequence[str]) -> None:
    if isinstance(value, str):
        check_choice(name, value, rules)
    else:
        check_count(name, value, 1)


def check_seed(seed: object) -> None:
    check_count("seed", seed, 0, 2**32 - 1)


def check_two(option: str, value: Sequence[Any]) -> Sequence[Any]:
    if not isinstance(value, list | tuple) or len(value) != 2 or str(value[0]) == str(value[1]):
        raise OptionError(f"{option}={value!r} must be two different values, in a tuple.")
    return value
