"""Draw the manual's pictures: python docs/make_pictures.py"""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_wine

import polars_densel as dn

FOLDER = Path(__file__).parent

wine = load_wine()
frame = pl.DataFrame(wine.data, schema=wine.feature_names).with_columns(
    cultivar=pl.Series(["A", "B", "C"]).gather(wine.target)
)
dn.densel(frame).plot.densities("cultivar", top=6).save(FOLDER / "densities.png", scale_factor=1.5)

random = np.random.default_rng(0)
shift, large = random.integers(2, size=(2, 40_000))
amounts = np.where(large, random.normal(40 + 8 * shift, 8), random.normal(3 + shift, 1))
frame = pl.DataFrame({"amount": amounts, "class": np.array(["A", "B"])[shift]})
frame = frame.with_columns(rank=pl.col("amount").rank() / pl.len())
chart = dn.densel(frame).plot.densities("class")
chart.save(FOLDER / "ranks.png", scale_factor=1.5)
