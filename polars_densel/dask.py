"""Fitting and applying recipes on a Dask cluster. Needs the `dask` extra.

Workers read their own files with Polars. Only summaries and bounded samples travel.
"""

import os
from collections.abc import Iterable
from pathlib import Path

try:
    from distributed import Client
except ImportError as error:
    raise ImportError(
        'Running on a cluster needs Dask: install the `dask` extra, pip install ".[dask]" in a '
        "clone of polars_densel."
    ) from error

from polars_densel._cluster.output import plan_output, write_parts
from polars_densel._cluster.parts import Given, as_table, find_parts
from polars_densel._cluster.source import ClusterSource
from polars_densel._columns.roles import Roles
from polars_densel._recipe.recipe import Recipe, check_steps, fit_recipe
from polars_densel._recipe.step import Step
from polars_densel.exceptions import OptionError

__all__ = ["apply", "fit"]


def fit(
    client: Client, parts: Given | Iterable[Given], *steps: Step, target: str | None = None
) -> Recipe:
    """Learn the same recipe as `frame.densel.fit` would from all the parts in order.

    Parameters
    ----------
    client
        The cluster. Every worker must be able to read the parts.
    parts
        Parquet files, folders or globs, read as `pl.scan_parquet` reads them, or LazyFrames.
        Each file or frame is one task in each pass.
    *steps
        What to learn, such as `dn.Clean()` and `dn.Select(k=10)`.
    target
        The column of classes.

    Returns
    -------
    Recipe
        For `apply`, here or on one machine.

    Examples
    --------
    >>> from distributed import Client
    >>> from polars_densel import dask
    >>> pl.DataFrame({"age": [18, 25, 40, 71]}).write_parquet("ages.parquet")
    >>> local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    >>> with Client(n_workers=1, scheduler_kwargs={"dashboard": False}, **local) as client:
    ...     recipe = dask.fit(client, "ages.parquet", dn.Discretize(bins=2))
    >>> recipe.steps[0].labels
    {'age': ['(-inf, 32.5]', '(32.5, inf)']}
    """
    steps = check_steps(steps)
    table = as_table(client, find_parts(client, parts), count=True)
    return fit_recipe(ClusterSource.of(client, table), steps, Roles(target))


def apply(
    client: Client, parts: Given | Iterable[Given], recipe: Recipe, folder: str | os.PathLike[str]
) -> list[Path]:
    """Apply a recipe to every part, and write each as Parquet, all with one schema.

    Parameters
    ----------
    client
        The cluster. Every worker must be able to read the parts and write to the folder.
    parts
        As for `fit`.
    recipe
        What `fit` learned, here or on one machine.
    folder
        A new or empty folder. A run that fails leaves it as it was.

    Returns
    -------
    list of Path
        `part-00000.parquet` and so on, in the order of the parts.

    Examples
    --------
    >>> from distributed import Client
    >>> from polars_densel import dask
    >>> pl.DataFrame({"age": [18, 25, 40, 71]}).write_parquet("ages.parquet")
    >>> local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    >>> recipe = pl.scan_parquet("ages.parquet").densel.fit(dn.Discretize(bins=2))
    >>> with Client(n_workers=1, scheduler_kwargs={"dashboard": False}, **local) as client:
    ...     written = dask.apply(client, "ages.parquet", recipe, "binned")
    >>> [path.name for path in written]
    ['part-00000.parquet']
    """
    if "://" in os.fspath(folder):
        raise OptionError(f"{folder!r} is a URL. Pass a folder on a disk that the workers share.")
    found = find_parts(client, parts)
    output = plan_output(client, Path(folder).expanduser().absolute(), len(found))
    table = as_table(client, found, needed=recipe.needs()[0], count=False)
    return write_parts(client, [part.then(recipe) for part in table.parts], output)
