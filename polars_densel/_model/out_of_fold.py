"""The table of `cross_val_predict`."""

from typing import Any

import numpy as np
import polars as pl

from polars_densel._columns.wording import listed
from polars_densel._engine.frames import Schema, from_columns
from polars_densel._engine.source import LocalSource, Source
from polars_densel._model.defaults import templates_of
from polars_densel._model.folds import Folds
from polars_densel._model.model import probability_names
from polars_densel._model.procedure import Procedure
from polars_densel._model.validation import predict_held_out, without_hindsight
from polars_densel.exceptions import ColumnError, OptionError, silenced


def out_of_fold_schema(procedure: Procedure, source: Source, *, probabilities: bool) -> Schema:
    """With `probabilities`, it reads the target to name their columns."""
    schema, target = source.schema, procedure.target
    procedure.roles.resolved(schema)
    own = {"fold": pl.Int64(), "predicted": schema[target]}
    if probabilities:
        with silenced():
            own |= dict.fromkeys(probability_names(procedure.classes(source).labels), pl.Float64())
    if target in own:
        raise ColumnError(f"The result has its own {listed([target])} column. Rename the target.")
    return {"fold": own["fold"], target: schema[target]} | own


def out_of_fold_table(
    source: Source, procedure: Procedure, estimator: Any, *, probabilities: bool
) -> pl.DataFrame:
    source = LocalSource(source.collect(list(source.schema)))
    schema = out_of_fold_schema(procedure, source, probabilities=probabilities)
    templates = templates_of(estimator, procedure.classes(source).total_rows, procedure.seed)
    folds = Folds.of(source, procedure, may_sample=False)
    if len(np.unique(folds.tested)) < len(folds.tested):
        raise OptionError(
            f"folds={procedure.folds!r} tests some rows twice, and each row has one prediction. "
            "Use a splitter such as KFold, or train()."
        )
    answers = without_hindsight(predict_held_out(folds, procedure, templates))
    columns = [pl.Series(folds.numbers), folds.classes.labels.gather(answers.predicted)]
    if probabilities and answers.scores is not None:
        columns += map(pl.Series, answers.scores.T)
    places = np.full(folds.rows.height, -1)
    places[folds.tested] = np.arange(len(folds.tested))
    firsts = np.unique(folds.origins, return_index=True)[1]
    places = places[firsts]
    fold, *made = (own.gather(pl.Series(places).replace(-1, None)) for own in columns)
    columns = [fold, folds.rows.get_column(procedure.target).gather(firsts), *made]
    return from_columns([own.alias(name) for name, own in zip(schema, columns, strict=True)])
