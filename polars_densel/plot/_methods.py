"""`frame.densel.plot`: each method checks its options, summarises and draws."""

from typing import Any

import altair as alt
import polars as pl

from polars_densel._columns.lookup import Columns
from polars_densel._columns.options import check_count
from polars_densel._columns.roles import Roles
from polars_densel._engine.source import LocalSource
from polars_densel._metrics.confusion import confusion_of
from polars_densel._metrics.scored import cutoff_table
from polars_densel._questions.drift import check_old, drift_of
from polars_densel.exceptions import ColumnError
from polars_densel.plot._class_grids import confusion_chart
from polars_densel.plot._column_methods import ColumnPlots
from polars_densel.plot._cutoffs import cutoff_chart
from polars_densel.plot._densities import PANELS
from polars_densel.plot._drift import drift_chart
from polars_densel.plot._target_methods import TargetPlots


class Plots(TargetPlots, ColumnPlots):
    """Each method reads the data at once and returns an Altair chart.

    A chart shows in a notebook, and `chart.save(path)` writes it as PNG, SVG or HTML.
    """

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame

    def drift(
        self,
        old: pl.DataFrame | pl.LazyFrame,
        *,
        columns: Columns | None = None,
        top: int = PANELS,
        wrap: int = 3,
        weights: str | None = None,
        counts: str | None = None,
        groups: str | None = None,
    ) -> alt.ConcatChart:
        """The columns that have moved since an earlier table.

        Parameters
        ----------
        old
            The earlier table, a DataFrame or a LazyFrame.
        columns
            Names or selectors of the columns to compare; by default those of either table.
        top
            How many columns to draw.
        wrap
            The number of panels in a row.
        weights
            The name of a column of relative row weights.
        counts
            The name of a column that says how many identical rows each row stands for.
        groups
            The name of a column that tells the rows of one subject, who then counts as one piece of
            evidence.

        Returns
        -------
        Altair chart
            A panel for each, with its density before and after.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> data = load_wine()
        >>> wine = pl.DataFrame(data.data, data.feature_names).with_columns(kind=data.target)
        >>> chart = wine.with_columns(pl.col("hue") + 0.2).densel.plot.drift(wine)
        >>> chart.save("drift.svg")
        """
        check_old(old)
        check_count("top", top, 1)
        check_count("wrap", wrap, 1)
        roles = Roles(weights=weights, counts=counts, groups=groups)
        drift = drift_of(LocalSource(self._frame), old, columns, roles)
        if drift.table.is_empty():
            raise ColumnError("There is no column to compare the two tables on. Check columns=.")
        return drift_chart(drift, top, wrap)

    def confusion(self, truth: str, predicted: str) -> alt.LayerChart:
        """What each class is predicted to be.

        Parameters
        ----------
        truth
            The name of the column of true classes.
        predicted
            The name of the column of predicted classes.

        Returns
        -------
        Altair chart
            The confusion table, each cell shaded by its share of the true class.

        Examples
        --------
        >>> frame = pl.DataFrame({"truth": list("aaaabb"), "guess": list("aaaaab")})
        >>> chart = frame.densel.plot.confusion("truth", "guess")
        >>> chart.save("confusion.svg")
        """
        return confusion_chart(confusion_of(LocalSource(self._frame), truth, predicted, Roles()))

    def cutoffs(self, truth: str, score: str, *, positive: Any = None) -> alt.LayerChart:
        """What flagging more and more of the rows would catch.

        Parameters
        ----------
        truth
            The name of the column of true classes.
        score
            The name of a column that is higher where the positive class is likelier.
        positive
            The class that the score is for. By default it is the one in the score's name, as in
            `probability_bad`, or else the later of two.

        Returns
        -------
        Altair chart
            Recall and precision by the share flagged, and the best cut-off.

        Examples
        --------
        >>> frame = pl.DataFrame({"bad": [0, 0, 1, 0, 1], "risk": [0.1, 0.2, 0.3, 0.4, 0.9]})
        >>> chart = frame.densel.plot.cutoffs("bad", "risk")
        >>> chart.save("cutoffs.svg")
        """
        return cutoff_chart(cutoff_table(LocalSource(self._frame), truth, score, positive))
