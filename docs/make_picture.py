"""Draw the README's picture from scikit-learn's wine data: python docs/make_picture.py"""

from pathlib import Path

import polars as pl
from sklearn.datasets import load_wine

import polars_densel as dn

wine = load_wine()
frame = pl.DataFrame(wine.data, schema=wine.feature_names).with_columns(
    cultivar=pl.Series(["A", "B", "C"]).gather(wine.target)
)
chart = dn.densel(frame).plot.densities("cultivar", top=6)
chart.save(Path(__file__).with_name("densities.png"), scale_factor=1.5)
