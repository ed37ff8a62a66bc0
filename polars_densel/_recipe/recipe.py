"""A recipe: fitted steps, to be applied to other rows."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, NamedTuple

import polars as pl

from polars_densel._columns.lookup import resolve
from polars_densel._columns.roles import Roles
from polars_densel._engine.frames import column
from polars_densel._engine.source import Source
from polars_densel._recipe import recipe_file
from polars_densel._recipe.step import FittedStep, Lacking, Step
from polars_densel.exceptions import OptionError


@dataclass(frozen=True, repr=False)
class Recipe:
    """What `fit` learned. Apply it with `frame.densel.apply(recipe)`.

    Parameters
    ----------
    steps
        What each step learned. A `Clean` has `dropped`; a `Select`, `selected` and `ranking`; a
        `Discretize`, `edges` and `labels`; an `MCA`, `n_components`, `eigenvalues` and `levels`.
    target
        The target that the steps were given, if any.

    Examples
    --------
    >>> export = pl.DataFrame({"fee": ["$1,200.50", "$80", "N/A"], "country": "NZ"})
    >>> recipe = export.densel.fit(dn.Clean())
    >>> recipe
    Recipe(clean, target=None)
    """

    steps: tuple[FittedStep, ...]
    target: str | None = None

    def __repr__(self) -> str:
        return f"Recipe({' -> '.join(step.kind for step in self.steps)}, target={self.target!r})"

    def explain(self) -> pl.DataFrame:
        """What each step did with each column.

        Returns
        -------
        DataFrame
            `column`, `step`, `kept` and `reason`.

        Examples
        --------
        >>> export = pl.DataFrame({"fee": ["$1,200.50", "$80", "N/A"], "country": "NZ"})
        >>> recipe = export.densel.fit(dn.Clean())
        >>> recipe.explain().row(-1)
        ('country', 'clean', False, 'constant')
        """
        rows = [
            (name, step.kind, kept, reason)
            for step in self.steps
            for name, kept, reason in step.decisions()
        ]
        schema = {"column": pl.String, "step": pl.String, "kept": pl.Boolean, "reason": pl.String}
        return pl.DataFrame(rows, schema, orient="row")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the recipe as JSON, which every later release opens.

        Parameters
        ----------
        path
            The file to write.

        Returns
        -------
        None
            If it fails, a file already at `path` stays whole.

        Examples
        --------
        >>> export = pl.DataFrame({"fee": ["$1,200.50", "$80", "N/A"], "country": "NZ"})
        >>> recipe = export.densel.fit(dn.Clean())
        >>> recipe.save("recipe.json")
        """
        recipe_file.write(self.steps, self.target, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Recipe:
        """Read a saved recipe. Nothing in the file is ever run.

        Parameters
        ----------
        path
            The file to read.

        Returns
        -------
        Recipe
            As it was saved.

        Examples
        --------
        >>> export = pl.DataFrame({"fee": ["$1,200.50", "$80", "N/A"], "country": "NZ"})
        >>> recipe = export.densel.fit(dn.Clean())
        >>> recipe.save("recipe.json")
        >>> dn.Recipe.load("recipe.json") == recipe
        True
        """
        return cls(*recipe_file.read(path))

    def needs(self, wanted: Collection[str] | None = None) -> list[Collection[str] | None]:
        """The columns needed before each step, and after the last."""
        needs = [wanted]
        for step in reversed(self.steps):
            needs.insert(0, step.needs(needs[0]))
        return needs

    def inputs(self, wanted: Collection[str]) -> list[str]:
        """The columns of the raw data that lie behind these of the output."""
        return sorted(self.needs(wanted)[0] or ())

    def transform[Frame: (pl.DataFrame, pl.LazyFrame)](
        self, frame: Frame, wanted: Collection[str] | None = None
    ) -> Frame:
        """Apply the steps. A column that a later step drops is neither required nor read."""
        optional = self._passing() if wanted is None else ()
        for step, after in zip(self.steps, self.needs(wanted)[1:], strict=True):
            frame = step.transform(frame, after, optional)
        return frame

    def after_tidying(self) -> tuple[Recipe, Recipe]:
        """The first steps, which only tidy their columns, and the rest."""
        at = sum(1 for _ in takewhile(lambda step: step.only_tidies, self.steps))
        return Recipe(self.steps[:at], self.target), Recipe(self.steps[at:], self.target)

    def _passing(self) -> set[str]:
        """The columns that are at most cleaned on their way through, and so feed nothing."""
        spared = [set(step.spared) for step in self.steps if not step.only_tidies]
        return set.intersection(*spared) if spared else set()


def check_steps(steps: Iterable[Step] | Step) -> tuple[Step, ...]:
    given = tuple(steps) if isinstance(steps, Iterable) and not isinstance(steps, str) else (steps,)
    checked = []
    for step in given:
        if not isinstance(step, Step):
            raise OptionError(
                f"{step!r} is not a step. Pass steps such as dn.Clean() or dn.Select(k=10), "
                "with their parentheses."
            )
        checked.append(step)
    return tuple(checked)


class Whole(NamedTuple):
    """The table that a fold is part of. A step may name what it has and the fold lacks."""

    columns: Collection[str]
    other_classes: Collection[Any]


def fit_recipe(source: Source, steps: Sequence[Step], roles: Roles) -> Recipe:
    return fit_steps(source, steps, roles, None, for_model=False)[0]


def fit_steps(
    source: Source, steps: Sequence[Step], roles: Roles, whole: Whole | None, *, for_model: bool
) -> tuple[Recipe, Roles]:
    """Fit each step on the output of the one before, with the roles of the call and its own.

    For a model, what a selection only lets through is kept from the later steps too, and joins
    the `keep` of the roles that are returned.
    """
    steps, roles = check_steps(steps), roles.resolved(source.schema)
    fitted: list[FittedStep] = []
    for at, step in enumerate(steps):
        source = source.then(fitted[-1]) if fitted else source
        if whole is not None:
            if set(source.schema) <= roles.spared:  # in this fold nothing is left to work on
                break
            lost = {name for name in whole.columns if name not in source.schema}
            step = step.without(Lacking(lost, whole.other_classes))
        own = step.roles.within(roles)
        for later in steps[at + 1 :]:
            own = own.preparing_for(later.roles, source.schema)
        own = (own if whole is None else _as_far_as_they_vary(own, source)).resolved(source.schema)
        fitted.append(step.fit(source, own))
        if for_model and step.selects:
            passing = resolve(source.schema, step.roles.keep, "keep")
            roles = roles.keeping([name for name in passing if name not in own.given])
    return Recipe(tuple(fitted), roles.target), roles


def _as_far_as_they_vary(roles: Roles, source: Source) -> Roles:
    """A fold may hold a single group or time, and then has none to compare."""
    groups, time = (
        name if name and column(source.collect([name]), name).n_unique() > 1 else None
        for name in (roles.groups, roles.time)
    )
    alike = {roles.groups, roles.time} - {groups, time}
    return replace(roles, groups=groups, time=time).keeping([name for name in alike if name])
