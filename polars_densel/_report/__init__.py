"""The one-page report: summarise first, render second."""

import polars_densel.plot  # noqa: F401  (its error says how to install the extra)
from polars_densel._report.page import write_report

__all__ = ["write_report"]
