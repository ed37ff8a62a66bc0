"""Finding columns by name, and telling their kinds apart."""

import difflib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TypeAlias, TypeVar

import polars as pl
import polars.selectors as cs

from polars_densel.exceptions import ColumnError

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)
Schema: TypeAlias = Mapping[str, pl.DataType]
Columns: TypeAlias = str | pl.Expr | Collection[str | pl.Expr]

_SEPARATORS = {";": "';'", "\t": "'\\t'", "|": "'|'", ",": "','"}


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def is_categorical(dtype: pl.DataType) -> bool:
    return is_text(dtype) or isinstance(dtype, pl.Boolean)


def is_quantity(dtype: pl.DataType) -> bool:
    """Whether the values lie on a line."""
    return dtype.is_numeric() or dtype.is_temporal() or isinstance(dtype, pl.Boolean | pl.Null)


def is_scalar(dtype: pl.DataType) -> bool:
    return is_quantity(dtype) or is_text(dtype)


def named(name: str) -> pl.Expr:
    """The column of exactly this name; `pl.col` reads `*` and `^a$` as patterns."""
    return cs.by_name(name).as_expr()


def only(frame: Frame, names: Sequence[str]) -> Frame:
    """These columns, in this order."""
    if not names:
        return frame.drop(cs.all())  # selecting nothing would lose the number of rows
    if isinstance(frame, pl.DataFrame):
        return frame[list(names)]
    return frame.select(cs.by_name(names))


def column(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column without its name, which most Series methods would read as a pattern."""
    return frame.get_column(name).alias("")


def from_columns(columns: list[pl.Series]) -> pl.DataFrame:
    """The constructor would rename a column called `""`."""
    return columns[0].to_frame().hstack(columns[1:]) if columns else pl.DataFrame()


def unused_name(stem: str, taken: Collection[str]) -> str:
    while stem in taken:
        stem += "_"
    return stem


def listed(values: Iterable[object], most: int = 6) -> str:
    """Values for a message."""
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def rows_of(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def suggestion(wrong: object, choices: Iterable[object]) -> str:
    """The nearest choice, or failing that some of the choices, as a sentence."""
    by_text = {str(choice).strip().casefold(): choice for choice in choices}
    close = difflib.get_close_matches(str(wrong).strip().casefold(), by_text, n=1)
    if close:
        return f"Did you mean {by_text[close[0]]!r}?"
    return f"Choose from {listed(by_text.values())}." if by_text else "There are none."


def check_separator(schema: Schema) -> None:
    """Refuse a table that is plainly a file read with the wrong separator."""
    if len(schema) != 1:
        return
    ((name, dtype),) = schema.items()
    separator = max(_SEPARATORS, key=name.count)
    if separator in name and dtype == pl.String:
        raise ColumnError(
            f"The table has a single column, named {name[:60]!r}: the file was read as one column. "
            f"Read it again with separator={_SEPARATORS[separator]}."
        )


def require(schema: Schema, name: str, role: str) -> None:
    if not isinstance(name, str):
        raise ColumnError(f"{role} must be the name of a column, not a {type(name).__name__}.")
    if name not in schema:
        check_separator(schema)
        hint = suggestion(name, schema)
        if "_duplicated_0" in schema and not hint.startswith("Did"):  # the reader's stand-in name
            hint = "The header has blank or repeated names; if it lies lower down, use skip_rows=."
        raise ColumnError(f"{role} {name!r} is not a column. {hint}")


def require_scalar(schema: Schema, name: str, role: str) -> None:
    require(schema, name, role)
    if not is_scalar(schema[name]):
        raise ColumnError(
            f"{role} {name!r} has type {schema[name]}, which cannot be compared. "
            "Make numbers or text of it first."
        )


def _entries(columns: Columns) -> list[str | pl.Expr]:
    if isinstance(columns, str | pl.Expr) or not isinstance(columns, Iterable):
        return [columns]
    return list(columns)


def resolve(schema: Schema, columns: Columns, option: str) -> list[str]:
    """The columns that names and selectors stand for, in the frame's order."""
    found: set[str] = set()
    for entry in _entries(columns):
        if isinstance(entry, pl.Expr):
            if not entry.meta.is_column_selection():
                raise ColumnError(f"{option}= takes names or selectors, not the formula {entry}.")
            try:
                found.update(cs.expand_selector(schema, entry, strict=False))
            except pl.exceptions.ColumnNotFoundError as error:
                raise ColumnError(f"In {option}=: {str(error).splitlines()[0]}") from None
        else:
            require(schema, entry, f"In {option}=,")
            found.add(entry)
    return [name for name in schema if name in found]


def working_columns(
    schema: Schema,
    columns: Columns | None,
    spared: Collection[str],
    suitable: Callable[[pl.DataType], bool],
    remedy: str,
) -> tuple[list[str], list[str]]:
    """The columns to work on, and the unsuitable ones left out. Naming one of those is an error."""
    wanted = list(schema) if columns is None else resolve(schema, columns, "columns")
    spared = set(spared)
    wanted = [name for name in wanted if name not in spared]
    left_out = [name for name in wanted if not suitable(schema[name])]
    entries = [] if columns is None else _entries(columns)
    asked = {entry for entry in entries if isinstance(entry, str)}
    for name in left_out:
        if name in asked:
            raise ColumnError(f"Column {name!r} has type {schema[name]}. {remedy}")
    return [name for name in wanted if suitable(schema[name])], left_out
