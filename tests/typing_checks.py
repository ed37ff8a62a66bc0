"""Checked by mypy, not run: the typed namespace keeps the kind of frame."""

from typing import assert_type

import polars as pl

import polars_densel as dn


def frames_keep_their_kind(eager: pl.DataFrame, lazy: pl.LazyFrame, model: dn.Model) -> None:
    assert_type(dn.densel(eager).clean(), pl.DataFrame)
    assert_type(dn.densel(lazy).select("y", k=3), pl.LazyFrame)
    assert_type(dn.densel(lazy).rank("y"), pl.LazyFrame)
    assert_type(dn.densel(eager).split("y"), tuple[pl.DataFrame, pl.DataFrame])
    assert_type(dn.densel(lazy).predict(model), pl.LazyFrame)
    assert_type(dn.densel(lazy).fit(dn.Clean(), dn.MCA()), dn.Recipe)
    assert_type(dn.densel(lazy).confusion("y", "predicted").overall, pl.DataFrame)
