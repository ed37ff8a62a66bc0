"""Finding columns by name or selector."""

from collections.abc import Callable, Collection, Iterable

import polars as pl
import polars.selectors as cs

from polars_densel._columns.kinds import is_scalar
from polars_densel._columns.wording import listed, near_miss, suggestion
from polars_densel._engine.frames import Schema
from polars_densel.exceptions import ColumnError

type Columns = str | pl.Expr | Iterable[str | pl.Expr]
type Entries = tuple[str | pl.Expr, ...]

_SEPARATORS = {";": "';'", "\t": "'\\t'", "|": "'|'", ",": "','"}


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


def check_name(name: object, role: str) -> None:
    if not isinstance(name, str):
        raise ColumnError(
            f"{role} must be the name of a column, not of type {type(name).__name__}."
        )


def require(schema: Schema, name: str, role: str) -> None:
    check_name(name, role)
    if name not in schema:
        check_separator(schema)
        hint = suggestion(name, schema)
        if "_duplicated_0" in schema and not near_miss(name, schema):  # the reader's stand-in name
            hint = "The header has blank or repeated names; if it lies lower down, use skip_rows=."
        raise ColumnError(f"{role} {name!r} is not a column. {hint}")


def require_scalar(schema: Schema, name: str, role: str) -> None:
    require(schema, name, role)
    if not is_scalar(schema[name]):
        raise ColumnError(
            f"{role} {name!r} has type {schema[name]}, which cannot be compared. "
            "Make numbers or text of it first."
        )


def entries_of(columns: Columns) -> Entries:
    """One name or selector, or any collection of them, as a tuple."""
    if isinstance(columns, str | pl.Expr) or not isinstance(columns, Iterable):
        return (columns,)
    return tuple(columns)


def resolve(schema: Schema, columns: Columns, option: str) -> list[str]:
    """The columns that names and selectors stand for, in the frame's order."""
    found: set[str] = set()
    for entry in entries_of(columns):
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
    return [name for name in schema if name in found] if found else []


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
    # A wide table has many columns of a few types.
    examples = {type(dtype): dtype for dtype in schema.values()}
    suits = {kind: suitable(dtype) for kind, dtype in examples.items()}
    left_out = [name for name in wanted if not suits[type(schema[name])]]
    entries = () if columns is None else entries_of(columns)
    asked = {entry for entry in entries if isinstance(entry, str)}
    for name in left_out:
        if name in asked:
            raise ColumnError(f"Column {name!r} has type {schema[name]}. {remedy}")
    return [name for name in wanted if suits[type(schema[name])]], left_out


def check_present(schema: Schema, needed: Collection[str]) -> None:
    if absent := sorted(name for name in needed if name not in schema):
        check_separator(schema)
        hint = near_miss(absent[0], [name for name in schema if name not in needed])
        raise ColumnError(
            f"The data lacks columns that were used in fitting: {listed(absent)}. "
            + (hint or "Add them, or fit again without them.")
        )
