"""The few shapes that a column's many values come in: `$1,501.48` and `$7,264.13` have one.

A parser studies one example of each shape in plain Python, and Polars converts all the rows.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from polars_densel._arrays import Ints, Number
from polars_densel._engine.compiled import kernel, read_only

MOST_SHAPES = 4096
"""Numbers and dates have hundreds. Text with more is words or identifiers."""
_MARKERS = {
    *("", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "nat", "null", "none", "?", "-", "--", "."),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"),
    *("#calc!", "#error!", "\u2212", "\u2013", "\u2014"),
}
_ZERO, _NINE = ord("0"), ord("9")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""2^64 over the golden ratio, which spreads a key's bits over the top of the product."""


def is_marker(text: str) -> bool:
    """Whether this stands for a missing value, in a column of numbers or times."""
    return text.strip().lower() in _MARKERS


class Shapes(NamedTuple):
    """Values have one shape if they differ only in digits, and agree in whether the first and the
    last digit are 0. A null has the shape of empty text.
    """

    text: pl.Series
    examples: list[str]
    """The least of each shape, so that a message does not depend on the order of the rows."""
    counts: list[int]
    numbers: Ints
    """Each row's shape."""

    @classmethod
    def of(cls, values: pl.Series, most: int | None = None) -> Shapes | None:
        """None if there are more than `most`."""
        text = values.cast(pl.String)
        filled = text.fill_null("") if text.has_nulls() else text
        array = filled.to_arrow()
        offsets = np.frombuffer(array.buffers()[1], np.int64)[array.offset :]
        content = np.frombuffer(array.buffers()[2] or b"", np.uint8)
        numbers, room = np.empty(len(text), np.uint32), min(most or len(text), len(text))
        picks, counts = np.zeros((2, room), np.int64)
        found = _number_shapes(read_only(content), read_only(offsets), numbers, picks, counts)
        if found > room:
            return None
        examples = [array[at].as_py() for at in picks[:found].tolist()]
        return cls(text, examples, counts[:found].tolist(), numbers)

    @classmethod
    def all_of(cls, values: pl.Series) -> Shapes:
        shapes = cls.of(values, MOST_SHAPES) or cls.of(values)
        assert shapes is not None
        return shapes

    def present(self) -> dict[str, int]:
        """The examples that are no markers, with their rows."""
        counted = zip(self.examples, self.counts, strict=True)
        return {example: count for example, count in counted if not is_marker(example)}

    def by_row(self, by_shape: list[int]) -> pl.Series:
        return pl.Series(np.array(by_shape, np.int64).take(self.numbers))


@kernel
def _number_shapes(content: Ints, offsets: Ints, numbers: Ints, picks: Ints, counts: Ints) -> int:
    """Number the shapes as they appear. It gives up, with one too many, when `picks` is full."""
    bits = 1
    while 1 << bits < 2 * len(picks):
        bits += 1
    keys, owners, found = np.zeros(1 << bits, np.uint64), np.zeros(1 << bits, np.uint32), 0
    least = np.zeros(1 << bits, np.uint64)
    for row in range(len(numbers)):
        key: Number = np.uint64(1)
        digits: Number = np.uint64(0)
        first_digit = last_digit = 0
        for at in range(np.uintp(offsets[row]), np.uintp(offsets[row + 1])):
            byte = content[at]
            is_digit = (byte >= _ZERO) & (byte <= _NINE)
            last_digit = byte if is_digit else last_digit
            first_digit = first_digit if first_digit else last_digit
            digits = digits * np.uint64(10) + np.uint64(byte) if is_digit else digits
            key = (key ^ np.uint64(_NINE if is_digit else byte)) * _MULTIPLIER
        key = (key + np.uint64(2 * (first_digit == _ZERO) + (last_digit == _ZERO))) * _MULTIPLIER
        slot = key >> np.uint64(64 - bits)
        while owners[slot] and keys[slot] != key:
            slot = (slot + np.uint64(1)) & np.uint64(len(keys) - 1)
        if not owners[slot]:
            if found == len(picks):
                return found + 1
            found += 1
            keys[slot], owners[slot], least[slot] = key, found, digits
        if digits <= least[slot]:
            picks[owners[slot] - 1], least[slot] = row, digits
        numbers[row] = owners[slot] - 1
        counts[numbers[row]] += 1
    return found
