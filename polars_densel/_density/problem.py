"""What is compared with what: a source, its roles, and the candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from polars_densel._columns.bands import Bands
from polars_densel._columns.classes import Classes
from polars_densel._columns.kinds import is_quantity, is_scalar
from polars_densel._columns.lookup import Columns, working_columns
from polars_densel._columns.roles import Roles
from polars_densel._columns.sample import Sample
from polars_densel._columns.target import classes_or_bands
from polars_densel._engine.frames import unused_name
from polars_densel._engine.source import Source
from polars_densel.exceptions import OptionError, TargetError

DENSITIES = ("robust", "r")


@dataclass(frozen=True)
class Problem:
    source: Source
    roles: Roles
    density: str
    features: Sequence[str]
    left_out: dict[str, str]
    """Columns that cannot be scored, with the reason."""
    bands: Bands | None = None
    """If they have replaced a numeric target in the source."""

    @classmethod
    def of(cls, source: Source, roles: Roles, columns: Columns | None, density: str) -> Problem:
        if roles.target is None:
            raise TargetError("Selecting columns needs a target. Pass target= with its name.")
        schema = source.schema
        suitable, remedy = is_scalar, "It cannot be scored; make numbers or text of it first."
        if density == "r":
            suitable = is_quantity
            remedy = 'density="r" scores numbers only; the default takes text.'
            if roles.given:
                raise OptionError('density="r" cannot allow for given=. Leave out one of the two.')
        features, others = working_columns(schema, columns, roles.spared, suitable, remedy)
        left_out = {name: f"type {schema[name]} cannot be scored" for name in others}
        return cls(source, roles, density, features, left_out)

    @property
    def target(self) -> str:
        assert self.roles.target is not None
        return self.roles.target

    def sampled[Extra](
        self, draw: Callable[[Problem], tuple[Sample, Extra]]
    ) -> tuple[Problem, Sample, Extra]:
        """Make the first pass. The problem that is returned has classes, which may be bands."""

        def first_pass() -> tuple[Classes, tuple[Sample, Extra]]:
            sample, extra = draw(self)
            return sample.classes, (sample, extra)

        found = classes_or_bands(self.source, self.roles, first_pass)
        roles = replace(self.roles, task="classes")
        if isinstance(found, Bands):
            bands = replace(found, numbers=unused_name("number", self.source.schema))
            banded = replace(self, source=self.source.then(bands), roles=roles, bands=bands)
            return banded.sampled(draw)
        classes, (sample, extra) = found
        classes.check(self.roles.task)
        sample = replace(sample, classes=replace(classes, bands=self.bands))
        return replace(self, roles=roles), sample, extra
