"""Other ways to choose k columns, and the models that judge a choice."""

import numpy as np
import pandas as pd
import polars as pl
from lightgbm import LGBMClassifier
from mrmr import mrmr_classif
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, f_classif, mutual_info_classif
from sklearn.metrics import balanced_accuracy_score

COUNTS = (5, 10)
JUDGES = ("a boosted model", "a forest")


def arrays(frame):
    """Floats, with text as codes; class numbers; and which columns were text."""
    features = frame.drop("target")
    text = np.array([dtype == pl.String for dtype in features.dtypes])
    values = features.with_columns(pl.col(pl.String).rank("dense")).cast(pl.Float64)
    labels = np.unique(frame["target"].to_numpy(), return_inverse=True)[1]
    return values.to_numpy(order="c"), labels, text


def forest(seed):
    return RandomForestClassifier(100, class_weight="balanced", random_state=seed)


def boosted(values, labels, text, seed):
    """LightGBM's defaults with balanced classes. Its leaves of 20 rows shrink for a tiny table."""
    leaf = int(np.clip(len(labels) // 20, 3, 20))
    model = LGBMClassifier(
        class_weight="balanced",
        min_child_samples=leaf,
        importance_type="gain",
        n_jobs=1,
        random_state=seed,
        verbose=-1,
    )
    return model.fit(values, labels, categorical_feature=np.flatnonzero(text).tolist())


def best_of(scores):
    order = np.argsort(-np.nan_to_num(scores), kind="stable")
    return [order[:count] for count in COUNTS]


def filled(values):
    """For the peers that refuse missing values: a value of their own, below all the others."""
    return np.where(np.isnan(values), np.nanmin(values) - 1, values)


def mrmr(values, labels, _text, _seed):
    table = pd.DataFrame(filled(values))
    order = mrmr_classif(table, pd.Series(labels), max(COUNTS), n_jobs=1, show_progress=False)
    return [order[:count] for count in COUNTS]


def forest_elimination(values, labels, _text, seed):
    """A tenth of the columns at a time down to 20, and then one at a time."""
    first = RFE(forest(seed), n_features_to_select=20, step=0.1).fit(values, labels)
    kept = first.get_support(indices=True)
    last = RFE(forest(seed), n_features_to_select=min(COUNTS)).fit(values[:, kept], labels)
    return [kept[columns] for columns in best_of(-last.ranking_)]


def boosted_elimination(values, labels, text, seed):
    """Half of the columns at a time down to 20, and then a fifth at a time."""
    kept, found = np.arange(values.shape[1]), {}
    while len(kept) > min(COUNTS):
        gains = boosted(values[:, kept], labels, text[kept], seed).feature_importances_
        count = max(len(kept) // 2, 20) if len(kept) > 20 else len(kept) * 4 // 5
        count = max([count, *(wanted for wanted in COUNTS if wanted < len(kept))])
        kept = found[count] = kept[np.argsort(-gains, kind="stable")[:count]]
    return [found[count] for count in COUNTS]


SELECTORS = {
    "LightGBM gain": lambda *table: best_of(boosted(*table).feature_importances_),
    "LightGBM RFE": boosted_elimination,
    "f_classif": lambda values, labels, *_: best_of(f_classif(filled(values), labels)[0]),
    "mutual_info_classif": lambda values, labels, _, seed: best_of(
        mutual_info_classif(filled(values), labels, random_state=seed)
    ),
    "mRMR": mrmr,
    "forest importance": lambda values, labels, _, seed: best_of(
        forest(seed).fit(values, labels).feature_importances_
    ),
    "forest RFE": forest_elimination,
}


def choose(name, values, labels, text, seed):
    """The positions of the columns that this peer chooses, for each count."""
    return SELECTORS[name](values, labels, text, seed)


def errors(values, labels, text, train, test, seed):
    """Each judge's BER."""
    models = (
        boosted(values[train], labels[train], text, seed),
        forest(seed).fit(values[train], labels[train]),
    )
    return [1 - balanced_accuracy_score(labels[test], one.predict(values[test])) for one in models]
