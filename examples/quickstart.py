"""Which measurements of a cell nucleus tell a malignant tumour from a benign one?

The data is the Wisconsin diagnostic breast cancer table (Wolberg, Street and Mangasarian), which
scikit-learn ships.
"""

import polars as pl
from sklearn.datasets import load_breast_cancer

import polars_densel as dn

data = load_breast_cancer()
tumours = pl.DataFrame(data.data, schema=data.feature_names.tolist()).with_columns(
    diagnosis=data.target_names[data.target]
)
train, valid = tumours.densel.split("diagnosis", test_size=0.3, seed=0)
pl.Config(tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True, float_precision=3)
pl.Config(tbl_width_chars=120, fmt_str_lengths=80)

ranking = train.densel.rank("diagnosis")
print(f"{ranking['selected'].sum()} of {ranking.height} columns separate the classes.")
print("The best, by the area between the class densities (0 is alike, 2 is no overlap):")
print(ranking.select("feature", "score", "reason").head(5))

print("\nThose are near-copies of each other. Five that work best together:")
together = train.densel.rank("diagnosis", k=5).filter("selected")
print(together.select("order", "feature", "score", "gain"))

model = train.densel.train("diagnosis", steps=[dn.Clean(), dn.Select(k=5)])
confusion = valid.densel.predict(model).densel.confusion("diagnosis", "predicted")
print(f"\nA model of those five, on {valid.height} rows that it has not seen:")
print(confusion.table)
print(f"Balanced error rate: {confusion.overall['ber'].item():.3f}")
print(f"Expected beforehand, from the training rows alone: {model.expected_ber:.3f}")
