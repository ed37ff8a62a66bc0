"""Find the columns that separate your classes, and see why.

Importing this package adds a `.densel` namespace to Polars frames and expressions.
"""

import polars as _pl

from polars_densel._modeling.model import Model
from polars_densel._namespace import DenselExprNamespace, DenselNamespace, densel
from polars_densel._steps.clean import Clean
from polars_densel._steps.discretize import Discretize
from polars_densel._steps.mca import MCA
from polars_densel._steps.recipe import Recipe
from polars_densel._steps.select import Select
from polars_densel._tables.errors import Confusion, challenge_score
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

_pl.api.register_dataframe_namespace("densel")(DenselNamespace)
_pl.api.register_lazyframe_namespace("densel")(DenselNamespace)
_pl.api.register_expr_namespace("densel")(DenselExprNamespace)
