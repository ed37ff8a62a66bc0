"""Multiple correspondence analysis."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import Literal, Self

import numpy as np
import polars as pl

from polars_densel._arrays import Floats, Ints
from polars_densel._columns.conform import Conversion, conformed
from polars_densel._columns.levels import encode, encode_by_value, unseen_after_missing
from polars_densel._columns.lookup import Columns, check_present, entries_of
from polars_densel._columns.options import check_count_or_rule
from polars_densel._columns.roles import Roles
from polars_densel._columns.wording import listed
from polars_densel._engine.frames import Schema
from polars_densel._engine.source import Source
from polars_densel._engine.threads import for_each_column
from polars_densel._mca import correspondence
from polars_densel._mca.burt import burt_of, level_table
from polars_densel._mca.indicators import weighted_sums
from polars_densel._recipe.outputs import Output
from polars_densel._recipe.step import FittedStep, Lacking, Step, tags
from polars_densel.exceptions import ColumnError, DataError, OptionError, warn


@dataclass(frozen=True, eq=False)
class MCA(Step):
    """Replace categorical columns by their coordinates on the main axes, `mca_1`, `mca_2`, ...

    Parameters
    ----------
    columns
        Names or selectors of String, Categorical, Enum or Boolean columns; by default all those.
        Other columns pass through.
    n_components
        With Q columns, `"kaiser"` keeps the axes with at least 1 / Q of the inertia, and `"mean"`
        those with an eigenvalue above 1 / Q; if none passes, those above chance. A count keeps
        that many.
    keep
        Names or selectors of columns that pass through untouched.

    Examples
    --------
    >>> pets = pl.DataFrame({"kind": ["cat", "cat", "dog"], "noise": ["purr", "purr", "bark"]})
    >>> pets.densel.fit(dn.MCA(n_components=1)).steps[0].eigenvalues["share"].round(2)[0]
    1.0
    """

    columns: Columns | None = None
    _: KW_ONLY
    n_components: int | Literal["kaiser", "mean"] = "kaiser"
    keep: Columns = ()

    def __post_init__(self) -> None:
        check_count_or_rule("n_components", self.n_components, ("kaiser", "mean"))
        self._freeze(columns=self.columns, keep=self.keep)

    @property
    def roles(self) -> Roles:
        return Roles(keep=entries_of(self.keep))

    def without(self, lacking: Lacking) -> Self:
        columns = None if self.columns is None else lacking.remaining(self.columns)
        return replace(self, columns=columns, keep=lacking.remaining(self.keep))

    def fit(self, source: Source, roles: Roles) -> FittedMCA:
        schema = source.schema
        burt = burt_of(source, self.columns, roles.spared)
        wanted = None if isinstance(self.n_components, str) else int(self.n_components)
        values, axes = correspondence.decompose(burt.counts, burt.rows, len(burt.names), wanted)
        levels = burt.labels()
        pairs = [(name, level is None, level) for name in levels for level in levels[name]]
        precedence = np.array(sorted(range(len(pairs)), key=pairs.__getitem__))
        axes = correspondence.oriented(
            axes[:, : self._count(values, len(levels), burt.rows)], precedence
        )
        fitted = FittedMCA(
            tags(schema),
            [name for name in schema if name not in levels],
            levels,
            burt.counts.diagonal().tolist(),
            values.tolist(),
            axes.T.tolist(),
        )
        fitted.check_names(schema)
        return fitted

    def _count(self, values: Floats, columns: int, rows: int) -> int:
        if not len(values):
            raise DataError("Every categorical column is constant, so there are no axes to find.")
        if isinstance(self.n_components, str):
            count = correspondence.axes_kept(values, columns, self.n_components)
            count = count or correspondence.axes_above_chance(values, columns, rows)
            if not count:
                warn(
                    f"No axis passes the {self.n_components!r} rule, as the columns are nearly "
                    "unrelated. The first is kept; pass a count as n_components= for more."
                )
            return max(count, 1)
        if self.n_components > len(values):
            raise OptionError(
                f"n_components={self.n_components} is more than the {len(values)} axes that these "
                f"columns have. Ask for at most {len(values)}."
            )
        return int(self.n_components)


@dataclass(frozen=True)
class FittedMCA(FittedStep):
    kind = "mca"
    categories: dict[str, list[str | None]]
    """Each analysed column's levels; None, which is always last, is the missing value."""
    counts: list[int]
    spectrum: list[float]
    axes: list[list[float]]
    """For each kept axis, a loading for each level."""
    by_value: bool = True
    """Whether another spelling of a level counts as that level."""

    @property
    def n_components(self) -> int:
        return len(self.axes)

    @property
    def names(self) -> list[str]:
        return [f"mca_{axis + 1}" for axis in range(self.n_components)]

    @property
    def eigenvalues(self) -> pl.DataFrame:
        """The spectrum, with shares of inertia and Benzecri's and Greenacre's corrections.

        If only the leading axes were computed, the two corrected shares are null.
        """
        values = np.array(self.spectrum)
        corrected = correspondence.corrected(values, len(self.categories), len(self.counts))
        axis, share = np.arange(1, len(values) + 1), values / self.inertia
        table = {"axis": axis, "eigenvalue": values, "share": share, "cumulative": share.cumsum()}
        table |= zip(("benzecri", "benzecri_share", "greenacre_share"), corrected, strict=True)
        found = pl.DataFrame(table | {"kept": axis <= self.n_components})
        unknown = [] if np.isclose(share.sum(), 1) else ["benzecri_share", "greenacre_share"]
        return found.with_columns(pl.lit(None, pl.Float64).alias(name) for name in unknown)

    @property
    def inertia(self) -> float:
        """The sum of all the eigenvalues."""
        return len(self.counts) / len(self.categories) - 1

    @property
    def levels(self) -> pl.DataFrame:
        """For each level and kept axis: its `coordinate`, `contribution` and `cos2`."""
        statistics = correspondence.level_statistics(
            np.array(self.spectrum), np.array(self.axes).T, self._shares, len(self.categories)
        )
        each = np.repeat(np.arange(len(self.counts)), self.n_components)
        names = ("coordinate", "contribution", "cos2")
        return level_table(self.categories)[each].with_columns(
            count=np.array(self.counts)[each],
            axis=np.tile(np.arange(1, self.n_components + 1), len(self.counts)),
            **{name: values.ravel() for name, values in zip(names, statistics, strict=True)},
        )

    @property
    def _shares(self) -> Floats:
        shares: Floats = np.array(self.counts) * len(self.categories) / sum(self.counts)
        return shares

    @cached_property
    def _sizes(self) -> list[int]:
        return [len(levels) for levels in self.categories.values()]

    @cached_property
    def _weights(self) -> Floats:
        return correspondence.row_weights(np.array(self.axes).T, self._shares, self._sizes)

    def is_consistent(self) -> bool:
        return (
            super().is_consistent()
            and set(self.categories) <= set(self.columns)
            and 1 <= len(self.axes) <= len(self.spectrum)
            and {len(self.counts), *map(len, self.axes)} == {sum(self._sizes)}
            and min(self.counts, default=0) > 0
        )

    def check_names(self, schema: Schema) -> None:
        if clashes := [n for n in self.names if n in schema and n not in self.categories]:
            raise ColumnError(f"MCA would overwrite {listed(clashes)}. Rename or drop that first.")

    def needs(self, wanted: Collection[str] | None) -> set[str]:
        projected = wanted is None or any(name in wanted for name in self.names)
        return super().needs(wanted) | set(self.categories if projected else ())

    def outputs(self, schema: Schema, names: Sequence[str]) -> list[str | Output]:
        passing: list[str | Output] = [name for name in names if name not in self.categories]
        if len(passing) == len(names):
            return passing
        check_present(schema, self.categories)
        self.check_names(schema)
        readings = [self.conversion(name, schema[name]) for name in self.categories]
        dtypes = dict.fromkeys(self.names, pl.Float64())
        return [*passing, Output(list(self.categories), dtypes, partial(self._project, readings))]

    def _project(
        self, readings: list[Conversion | None], columns: Sequence[pl.Series]
    ) -> list[pl.Series]:
        inputs = list(zip(columns, readings, self.categories.values(), strict=True))
        codes = for_each_column(
            lambda one: _level_codes(*one, by_value=self.by_value), inputs, len(columns[0])
        )
        return [pl.Series(axis) for axis in weighted_sums(codes, self._sizes, self._weights)]

    def decisions(self) -> Iterator[tuple[str, bool, str]]:
        for name in self.columns:
            if name in self.categories:
                yield name, False, f"its {len(self.categories[name])} levels went into the axes"
            else:
                yield name, True, "passed through"
        for name, value in zip(self.names, self.spectrum, strict=False):
            yield name, True, f"an axis with {value / self.inertia:.2%} of the inertia"


def _level_codes(
    values: pl.Series, reading: Conversion | None, levels: list[str | None], *, by_value: bool
) -> Ints:
    """Each row's level; an unseen one gets a code past the last."""
    values = conformed(values, reading)
    known = pl.Series([level for level in levels if level is not None], dtype=pl.String)
    levels_as_typed = known == "true" if isinstance(values.dtype, pl.Boolean) else known
    codes = (encode_by_value if by_value else encode)(values, levels_as_typed)
    if len(known) < len(levels):
        codes = unseen_after_missing(codes, values, len(known))
    return codes.astype(np.uint16)
