"""Finding out whether a target holds classes or a number, at no cost if it is classes."""

from collections.abc import Callable

import numpy as np

from polars_densel._columns.bands import WORDS, Bands, target_weights
from polars_densel._columns.classes import (
    Classes,
    count_classes,
    is_number,
    is_run_of_codes,
    may_be_number,
)
from polars_densel._columns.roles import Roles
from polars_densel._columns.value_weights import ValueWeights
from polars_densel._engine.source import Source
from polars_densel.exceptions import LimitError


def classes_or_bands[Result](
    source: Source,
    roles: Roles,
    first_pass: Callable[[], tuple[Classes, Result]],
    bands: int = len(WORDS),
) -> tuple[Classes, Result] | Bands:
    """The result of a pass that takes the target for classes; or, if it is a number, its bands."""
    target, too_many = roles.target, None
    assert target is not None
    dtype = source.schema[target]
    if roles.task == "classes" or (roles.task is None and not may_be_number(dtype)):
        return first_pass()
    if roles.task is None:
        try:
            classes, result = first_pass()
        except LimitError as error:
            too_many = error
        else:
            if not is_number(classes.labels):
                return classes, result
    seen = target_weights(source, roles)
    if too_many and _is_numbering(seen):
        raise too_many
    return Bands.of(seen, target, dtype, bands) if len(seen.lowest) > 1 else first_pass()


def counted_classes_or_bands(
    source: Source, roles: Roles, bands: int = len(WORDS)
) -> Classes | Bands:
    found = classes_or_bands(source, roles, lambda: (count_classes(source, roles), None), bands)
    if isinstance(found, Bands):
        return found
    found[0].check(roles.task)
    return found[0]


def _is_numbering(seen: ValueWeights) -> bool:
    """Whether the values are a run of codes or, if there are too many to tell, a row counter."""
    if not seen.ignored_bits:
        return is_run_of_codes(seen.lowest)
    return seen.lowest[0] in (0, 1) and np.array_equal(np.diff(seen.lowest), seen.weights[:-1])
