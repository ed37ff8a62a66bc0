"""Altair charts, drawn from summaries and never from raw rows. Use them as `frame.densel.plot`."""

try:
    import altair  # noqa: F401
    import jinja2  # noqa: F401
    import vl_convert  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"Charts and reports need the plot extra, and {error.name} is not installed. In a clone "
        'of polars-densel, run: pip install ".[plot]"',
        name=error.name,
    ) from error

from polars_densel.plot._methods import Plots

__all__ = ["Plots"]
