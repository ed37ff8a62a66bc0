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
    from polars_densel._bins.step import Discretize
    from polars_densel._clean.step import Clean
    from polars_densel._mca.step import MCA
    from polars_densel._metrics.ber import challenge_score
    from polars_densel._metrics.confusion import Confusion
    from polars_densel._model.model import Model
    from polars_densel._namespace.frame import DenselNamespace, densel
    from polars_densel._recipe.recipe import Recipe
    from polars_densel._select.step import Select

__version__ = "0.2.0"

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
    "Clean": "_clean.step",
    "Confusion": "_metrics.confusion",
    "DenselNamespace": "_namespace.frame",
    "Discretize": "_bins.step",
    "MCA": "_mca.step",
    "Model": "_model.model",
    "Recipe": "_recipe.recipe",
    "Select": "_select.step",
    "challenge_score": "_metrics.ber",
    "densel": "_namespace.frame",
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
        from polars_densel._namespace.expression import DenselExprNamespace
        from polars_densel._namespace.frame import DenselNamespace

        return (DenselExprNamespace if isinstance(owner, _pl.Expr) else DenselNamespace)(owner)


_pl.api.register_dataframe_namespace("densel")(_Namespace)
_pl.api.register_lazyframe_namespace("densel")(_Namespace)
_pl.api.register_expr_namespace("densel")(_Namespace)
