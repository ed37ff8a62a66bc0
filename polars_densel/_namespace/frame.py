"""`frame.densel`: every group of methods, and the charts and the report."""

from __future__ import annotations  # so that signatures can name what is not imported

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_densel._columns.lookup import Columns
from polars_densel._columns.roles import TargetKind
from polars_densel._columns.weights import Weights
from polars_densel._model.model import Model
from polars_densel._namespace.comparisons import ComparisonMethods
from polars_densel._namespace.descriptions import DescriptionMethods
from polars_densel._namespace.metrics import MetricMethods
from polars_densel._namespace.models import ModelMethods
from polars_densel._namespace.questions import QuestionMethods
from polars_densel._namespace.steps import StepMethods
from polars_densel._select.request import Request
from polars_densel._select.step import Count, Density
from polars_densel._select.threshold import Threshold

if TYPE_CHECKING:
    from polars_densel.plot import Plots


class DenselNamespace[Frame: (pl.DataFrame, pl.LazyFrame)](
    StepMethods[Frame],
    ComparisonMethods[Frame],
    QuestionMethods[Frame],
    DescriptionMethods[Frame],
    MetricMethods[Frame],
    ModelMethods[Frame],
):
    """The methods under `frame.densel`.

    A method that returns a frame returns the kind that it was called on, and on a LazyFrame it
    reads no rows until the plan is used. The others read the data at once.

    Parameters
    ----------
    frame
        A DataFrame or a LazyFrame.

    Examples
    --------
    >>> export = pl.DataFrame({"fee": ["$1,200.50", "$80", "N/A"], "country": "NZ"})
    >>> export.lazy().densel.clean().collect().columns
    ['fee']
    """

    @property
    def plot(self) -> Plots:
        """Altair charts, drawn from summaries. Needs the `plot` extra.

        Returns
        -------
        Plots
            With a method for each chart.

        Examples
        --------
        >>> frame = pl.DataFrame({"age": [18, 25, 40, 71]})
        >>> frame.densel.plot.boxplots().save("ages.svg")
        """
        from polars_densel.plot import Plots

        return Plots(self._frame)

    def report(
        self,
        target: str,
        path: str | os.PathLike[str],
        *,
        model: Model | None = None,
        threshold: Threshold = "auto",
        k: Count = None,
        focus: Any = None,
        columns: Columns | None = None,
        keep: Columns = (),
        density: Density = "robust",
        weights: Weights = None,
        counts: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        given: Columns = (),
        task: TargetKind = None,
    ) -> Path:
        """Write one HTML page that opens offline. Reads the data at once; needs the `plot` extra.

        The frame is cleaned and ranked. The page says which columns matter and which way, and what
        looks like a leak.

        Parameters
        ----------
        target
            The name of the column of classes, or of a number.
        path
            The file to write.
        model
            The result of `train`. The page then explains that model's columns, and says how good it
            is.
        threshold
            A column is selected when it is beyond chance (a q-value of at most 0.05) and its score,
            from 0 to 2, is above this. `"auto"` is 0.75, lowered until ten columns pass.
        k
            In place of the threshold: choose this many columns that work best together, or with
            `"auto"` as many as add more than chance.
        focus
            A class or a list of classes whose pairs pass at 0.65, or a mapping from class to its
            own threshold. With `k`, those pairs count for more.
        columns
            Names or selectors of the columns to compare; by default all that have no role.
        keep
            Names or selectors of columns that pass through untouched.
        density
            `"robust"`, or `"r"` to reproduce the published recipe.
        weights
            Relative row weights: the name of a column, an expression or an array.
        counts
            The name of a column that says how many identical rows each row stands for.
        groups
            The name of a column that tells the rows of one subject, who then counts as one piece of
            evidence.
        time
            The name of a column that orders the rows. Stretches of time act as groups.
        given
            Names or selectors of columns that are known already. Others are judged by what they
            add.
        task
            `"classes"` or `"number"`. By default a target is a number if it has fractions, or over
            20 whole values that are not codes from 0 or 1.

        Returns
        -------
        Path
            The file that was written.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> wine.densel.report("kind", "wine.html", k=2).name
        'wine.html'
        """
        from polars_densel._report import write_report

        return write_report(
            Request.of(
                self._frame,
                target,
                weights,
                threshold=threshold,
                k=k,
                focus=focus,
                columns=columns,
                keep=keep,
                density=density,
                counts=counts,
                groups=groups,
                time=time,
                given=given,
                task=task,
            ),
            Path(path),
            model,
        )


def densel[Frame: (pl.DataFrame, pl.LazyFrame)](frame: Frame) -> DenselNamespace[Frame]:
    """The same namespace as `frame.densel`, in a form that type checkers can follow.

    Parameters
    ----------
    frame
        A DataFrame or a LazyFrame.

    Returns
    -------
    DenselNamespace
        The frame's methods.

    Examples
    --------
    >>> export = pl.DataFrame({"fee": ["$1,200.50", "$80", "N/A"], "country": "NZ"})
    >>> dn.densel(export).clean().columns
    ['fee']
    """
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        raise TypeError(f"Expected a Polars DataFrame or LazyFrame, not {type(frame).__name__}.")
    return DenselNamespace(frame)
