"""A random-looking 64-bit word for each row, which depends only on its values.

Polars' own hash differs between its versions, so a seeded result cannot rest on it.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polars_densel._arrays import Ints
from polars_densel._engine.compiled import read_only
from polars_densel._engine.frames import column
from polars_densel._engine.hash_kernels import add_floats, add_words, text_words
from polars_densel._engine.threads import even_pieces, in_parallel

_NULL = np.uint64(0x6E756C6C_6E756C6C)
"""Any unlikely word will do; this one spells null twice."""
_PLACES_PER_SEED = 2**30
"""More than any table has columns, so that two seeds share no salt."""
_WIDER_THAN_A_WORD = pl.Int128 | pl.UInt128 | pl.Decimal


def row_hashes(
    rows: pl.DataFrame, names: Sequence[str], seed: int = 0, *, rounded: bool = False
) -> Ints:
    """Of these columns, in this order. `rounded` takes floats in single precision."""

    def hash_columns(places: Sequence[int]) -> Ints:
        hashes = np.zeros(rows.height, np.uint64)
        for place in places:
            _add(hashes, column(rows, names[place]), seed * _PLACES_PER_SEED + place, rounded)
        return hashes

    parts = in_parallel(hash_columns, even_pieces(range(len(names)), len(names) or 1))
    total = parts.pop() if parts else np.zeros(rows.height, np.uint64)
    for part in parts:
        total += part
    return total


def value_hashes(values: pl.Series, seed: int = 0) -> Ints:
    return row_hashes(values.alias("").to_frame(), [""], seed)


def scrambled(words: Ints) -> Ints:
    """For summing over rows: a hash is itself a sum, and would mix with other rows' terms."""
    hashes = np.zeros(len(words), np.uint64)
    add_words(hashes, read_only(words), 0)
    return hashes


def _add(hashes: Ints, values: pl.Series, place: int, rounded: bool) -> None:
    if values.dtype.is_float():
        floats = values.to_numpy().astype(float, copy=False)
        add_floats(hashes, read_only(floats), place, rounded)
    elif not values.dtype.is_object() and values.dtype != pl.Null:
        add_words(hashes, read_only(_words(values, rounded)), place)
    if values.has_nulls():
        hashes[values.is_null().to_numpy()] += _NULL * np.array([2 * place + 1], np.uint64)


def _words(values: pl.Series, rounded: bool) -> Ints:
    dtype = values.dtype
    if isinstance(dtype, pl.Struct):
        fields = values.struct.unnest()
        return row_hashes(fields, fields.columns, rounded=rounded)
    if isinstance(dtype, pl.List | pl.Array):
        return _list_words(values.arr.to_list() if isinstance(dtype, pl.Array) else values, rounded)
    if isinstance(dtype, pl.Binary):
        return _text_words(values.bin.encode("hex"))
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum | _WIDER_THAN_A_WORD):
        return _text_words(values.cast(pl.String))
    whole = values if dtype.is_integer() else values.to_physical()  # which is slow to call
    if whole.has_nulls():
        whole = whole.fill_null(strategy="zero")
    return whole.to_numpy().astype(np.int64, copy=False).view(np.uint64)


def _text_words(values: pl.Series) -> Ints:
    joined = values.str.join("").cast(pl.Binary).item()
    lengths = values.str.len_bytes().fill_null(0).to_numpy()
    return text_words(np.frombuffer(joined, np.uint8), read_only(lengths))


def _list_words(values: pl.Series, rounded: bool) -> Ints:
    """The sum over each list of the hashes of its items, taken with their places in it."""
    lengths = values.list.len().fill_null(0).to_numpy().astype(np.intp)
    owners = np.repeat(np.arange(len(values)), lengths)
    places = np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]
    items = values.explode(empty_as_null=False, keep_nulls=False)
    placed = pl.DataFrame({"item": items, "place": places})
    words = np.zeros(len(values), np.uint64)
    np.add.at(words, owners, scrambled(row_hashes(placed, placed.columns, rounded=rounded)))
    return words
