"""Heat maps with a number in each cell: columns by class pair, and the confusion table."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import polars as pl

from polars_densel._density.pairs import Pairs
from polars_densel._density.scores import Scores
from polars_densel._metrics.confusion import Confusion
from polars_densel.plot._colours import INK
from polars_densel.plot._text import brief, chart_of, counted, heading, named_axis, shown, versus

COLUMNS = 25
PAIRS = 28
_MOST_CLASSES = 30
_BLUES = ["#f4f7fa", "#1c4670"]


def _grid(
    cells: pl.DataFrame,
    axes: tuple[alt.Axis, alt.Axis],
    colour: alt.Color,
    tips: Sequence[alt.Tooltip],
    cell: tuple[int, int],
) -> alt.LayerChart:
    """Cells have a `row`, a `place`, a `text`, and say whether they are `dark`."""
    base = chart_of(cells).encode(alt.X("place:O", axis=axes[0]), alt.Y("row:O", axis=axes[1]))
    ink = alt.when(alt.datum.dark).then(alt.value("white")).otherwise(alt.value(INK))
    layers = [
        base.mark_rect(stroke="white", strokeWidth=1).encode(colour, tooltip=list(tips)),
        base.mark_text(fontSize=10, aria=False).encode(text="text:N", color=ink),
    ]
    return alt.LayerChart(layer=layers, width=alt.Step(cell[0]), height=alt.Step(cell[1]))


def _top_axis(labels: Sequence[str], room: int, title: str | None = None) -> alt.Axis:
    crowded = 6 * max(map(len, labels)) > room
    turned = {"labelAngle": -50, "labelAlign": "left", "labelBaseline": "middle"}
    return named_axis(labels, orient="top", title=title, **turned if crowded else {"labelAngle": 0})


def pair_chart(pairs: Pairs, scores: Scores) -> alt.LayerChart:
    """The ratio of some columns for the hardest pairs, below the best that any column reaches."""
    every, features = pairs.best, pairs.grid["feature"].unique(maintain_order=True).to_list()
    best, labels = (
        every.head(pairs.grid["pair"].n_unique()).with_row_index("place"),
        scores.classes.names,
    )
    names = [versus(labels[a], labels[b]) for a, b in best["class", "other"].iter_rows()]
    rows = pl.DataFrame({"feature": features}).with_row_index("row", 1)
    own = pairs.grid.join(rows, "feature").join(best.select("pair", "place"), "pair")
    cells = pl.concat([best.with_columns(row=pl.lit(0, pl.UInt32)), own], how="diagonal")
    number = pl.when("separates").then(pl.col("ratio").round(1).cast(pl.String))
    text = number.when("doubtful").then(pl.lit("?"))
    shade = pl.col("ratio") * ~pl.col("doubtful")
    cells = cells.sort("row", "place").select(
        "row",
        "place",
        "ratio",
        "score",
        feature=pl.col("feature").map_elements(shown, pl.String),
        pair=pl.col("place").replace_strict(dict(enumerate(names))),
        text=text.otherwise(pl.lit("")),
        shade=shade,
        dark=shade > 1.2,
    )
    colour = alt.Color("shade:Q", title="Area ratio").scale(domain=[0, 2], range=_BLUES)
    tips = [alt.Tooltip("feature:N"), alt.Tooltip("pair:N")]
    tips += [alt.Tooltip(f"{name}:Q", format=".3f") for name in ("ratio", "score")]
    width = int(np.clip(520 // len(names), 23, 70))
    axes = _top_axis(names, width), named_axis(["(best of all columns)", *map(brief, features)])
    title = heading(
        "Which column separates which classes",
        f"{counted(len(features), len(scores.problem.features), 'column')} and "
        f"{counted(best.height, every.height, 'pair')} of classes, the hardest pair first.",
        "A number marks a ratio above the threshold; a ? marks one that chance could explain.",
    )
    return _grid(cells, axes, colour, tips, (width, 18)).properties(title=title)


def confusion_chart(confusion: Confusion) -> alt.LayerChart:
    """Shaded by the share of the true class, so that a rare class shows as well as a common one."""
    counts, classes = confusion.counts, confusion.by_class["class"]
    called = counts["predicted"].head(counts.height // len(classes))
    share = (pl.col("count") / pl.col("count").sum().over("truth")).fill_nan(0)
    counts, notes = counts.with_columns(share=share, dark=share > 0.6), []
    if len(classes) > _MOST_CLASSES:
        notes = [f"Of {len(classes):,} classes, the {_MOST_CLASSES} most often confused are drawn."]
        classes = called = classes.filter(classes.is_in(_most_confused(counts, classes).implode()))
        counts = counts.filter(
            pl.all_horizontal(pl.col("truth", "predicted").is_in(classes.implode()))
        )
    row, place = np.divmod(np.arange(counts.height), len(called))
    cells = counts.with_columns(
        *(pl.Series(side, map(shown, counts[side])) for side in ("truth", "predicted")),
        row=row,
        place=place,
        text=pl.Series(f"{count:,.0f}" if count else "" for count in counts["count"]),
    )
    colour = alt.Color("share:Q").scale(domain=[0, 1], range=_BLUES)
    colour = colour.legend(title=["Share of the", "true class"], format="%", gradientLength=100)
    tips = [alt.Tooltip(name) for name in ("truth:N", "predicted:N", "count:Q")]
    tips.append(alt.Tooltip("share:Q", format=".1%"))
    height = int(np.clip(300 // len(called), 22, 70))
    width = max(height, 8 + 6 * max(map(len, cells["text"])))
    top = _top_axis([brief(label) for label in called], width, "Predicted")
    axes = top, named_axis(map(brief, classes), title="True class")
    accuracy, ber, rows = confusion.overall.select("accuracy", "ber", "n").row(0)
    note = f"{rows:,} rows; accuracy {accuracy:.2%}; balanced error rate {ber:.2%}."
    title = heading("What each class is predicted to be", note, *notes)
    return _grid(cells, axes, colour, tips, (width, height)).properties(title=title)


def _most_confused(counts: pl.DataFrame, classes: pl.Series) -> pl.Series:
    """Both classes of each of the commonest mistakes, as far as there is room."""
    known = pl.col("predicted").is_in(classes.implode())
    mistakes = counts.filter(known, pl.col("truth") != pl.col("predicted"))
    worst = mistakes.sort("share", descending=True, maintain_order=True).head(_MOST_CLASSES**2)
    both = worst.select(pl.concat_list("truth", "predicted").explode())["truth"]
    return both.unique(maintain_order=True).head(_MOST_CLASSES)
