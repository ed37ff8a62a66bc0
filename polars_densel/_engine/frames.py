"""Taking columns by their exact names, which Polars would otherwise read as patterns."""

from collections.abc import Collection, Mapping, Sequence

import polars as pl
import polars.selectors as cs

type Schema = Mapping[str, pl.DataType]


def named(name: str) -> pl.Expr:
    """The column of exactly this name; `pl.col` reads `*` and `^a$` as patterns."""
    return cs.by_name(name).as_expr()


def only[Frame: (pl.DataFrame, pl.LazyFrame)](frame: Frame, names: Sequence[str]) -> Frame:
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
