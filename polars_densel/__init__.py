"""Find the columns that separate your classes, and see why.

Importing this package adds a `.densel` namespace to Polars frames and expressions.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING, Any

import polars as _pl

from polars_densel.exceptions import (
    ColumnError,
    DataError,
    DenselError,
    DenselWarning,
    LimitError,
    OptionError,
    RecipeError,
    TargetError,
)

if TYPE_CHECKING:
    from polars_densel._modeling.model import Model
    from polars_densel._namespace import DenselNamespace, densel
    from polars_densel._steps.clean import Clean
    from polars_densel._steps.discretize import Discretize
    from polars_densel._steps.mca import MCA
    from polars_densel._steps.recipe import Recipe
    from polars_densel._steps.select import Select
    from polars_densel._tables.errors import Confusion, challenge_score

__version__ = "0.1.0"

__all__ = [
    "MCA",
    "Clean",
    "ColumnError",
    "Confusion",
    "DataError",
    "DenselError",
    "DenselNamespace",
    "DenselWarning",
    "Discretize",
    "LimitError",
    "Model",
    "OptionError",
    "Recipe",
    "RecipeError",
    "Select",
    "TargetError",
    "challenge_score",
    "densel",
]

# These load at first use, so that a program pays nothing for importing what it does not call.
_HOMES = {
    "Clean": "_steps.clean",
    "Confusion": "_tables.errors",
    "DenselNamespace": "_namespace",
    "Discretize": "_steps.discretize",
    "MCA": "_steps.mca",
    "Model": "_modeling.model",
    "Recipe": "_steps.recipe",
    "Select": "_steps.select",
    "challenge_score": "_tables.errors",
    "densel": "_namespace",
}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for granted

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


class _Namespace:
    """The `.densel` namespace. See `polars_densel.DenselNamespace` for its methods."""

    def __new__(cls, owner: Any) -> Any:
        from polars_densel._namespace import DenselExprNamespace, DenselNamespace

        return (DenselExprNamespace if isinstance(owner, _pl.Expr) else DenselNamespace)(owner)


_pl.api.register_dataframe_namespace("densel")(_Namespace)
_pl.api.register_lazyframe_namespace("densel")(_Namespace)
_pl.api.register_expr_namespace("densel")(_Namespace)
