"""`expression.densel`."""

import polars as pl

from polars_densel._engine.frames import named
from polars_densel._metrics.ber import ber_of_series


class DenselExprNamespace:
    """The methods under `expression.densel`."""

    def __init__(self, truth: pl.Expr) -> None:
        self._truth = truth

    def ber(self, predicted: str | pl.Expr) -> pl.Expr:
        """The balanced error rate of a prediction against this truth, for `select` or `agg`.

        It calls Python for each group; for thousands of groups use the frame's `ber(by=)`.

        Parameters
        ----------
        predicted
            The name of the column of predicted classes, or an expression.

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> frame = pl.DataFrame({"truth": list("aaaabb"), "guess": list("aaaaab")})
        >>> frame.select(pl.col("truth").densel.ber("guess")).item()
        0.25
        """
        pair = [self._truth, named(predicted) if isinstance(predicted, str) else predicted]
        return pl.map_groups(pair, ber_of_series, pl.Float64, returns_scalar=True)
