"""The charts, judged by the data that they hold and the text that they draw."""

import io
import json
import re
import subprocess
import sys
from datetime import date, timedelta
from xml.etree import ElementTree

import altair as alt
import numpy as np
import polars as pl
import pytest
from support import labelled, small_batches, two_classes

import polars_densel as dn

CHARTS = {
    "densities": lambda plot: plot.densities("y"),
    "rates": lambda plot: plot.rates("y"),
    "ranking": lambda plot: plot.ranking("y"),
    "pairs": lambda plot: plot.pairs("y"),
    "stability": lambda plot: plot.stability("y", resamples=2),
    "boxplots": lambda plot: plot.boxplots(),
    "correlations": lambda plot: plot.correlations(),
    "burt": lambda plot: plot.burt(),
    "scree": lambda plot: plot.scree(n_components=2),
    "factor_map": lambda plot: plot.factor_map(target="y"),
    "confusion": lambda plot: plot.confusion("y", "colour"),
}
each_chart = pytest.mark.parametrize("draw", CHARTS.values(), ids=CHARTS)


def saved(chart, form):
    file = io.BytesIO() if form == "png" else io.StringIO()
    chart.save(file, format=form)
    return file.getvalue()


def drawn(chart):
    return ElementTree.fromstring(saved(chart, "svg"))


def texts(chart):
    """Every visible line of text, in drawing order."""
    shown = (one for one in drawn(chart).findall(".//{*}text") if one.get("opacity") != "0")
    return [line for one in shown for line in one.itertext()]


def rows_with(chart, *fields):
    """The rows of the chart's data sets that have these fields."""
    sets = [json.loads(text) for text in chart.to_dict()["datasets"].values()]
    found = [row for rows in sets for row in rows if set(fields) <= set(row)]
    return pl.DataFrame(found, infer_schema_length=None)


def curves(chart):
    return rows_with(chart, "code", "x", "y").sort("code", "x").partition_by("code")


def shaded_area(chart):
    gap = rows_with(chart, "x", "y", "y2")
    return (gap["y2"] - gap["y"]).mean()


def legend_looks(chart):
    """Each class's colour and dashes."""
    groups = drawn(chart).findall(".//{*}g")
    symbols = [group[0] for group in groups if "role-legend-symbol" in group.get("class", "")]
    return [(symbol.get("stroke"), symbol.get("stroke-dasharray")) for symbol in symbols]


@pytest.fixture(scope="module")
def frame():
    return labelled()


@pytest.fixture(scope="module")
def normals():
    random = np.random.default_rng(0)
    return random.normal(0, 1, 5000), random.normal(1, 1, 5000)


@each_chart
def test_a_chart_saves_and_is_the_same_from_a_lazy_frame(frame, draw):
    chart = draw(frame.densel.plot)
    assert saved(chart, "png").startswith(b"\x89PNG")
    assert "vegaEmbed" in saved(chart, "html")
    with small_batches(100):
        assert texts(draw(frame.lazy().densel.plot)) == texts(chart)


@pytest.mark.parametrize("method", ["densities", "rates"])
def test_a_chart_of_panels_and_its_parts_take_altairs_methods(frame, method):
    chart = getattr(frame.densel.plot, method)("y")
    assert chart.interactive().to_dict()["params"]
    assert saved(chart.concat[-1].properties(title="Alone"), "png").startswith(b"\x89PNG")


@each_chart
def test_a_chart_does_not_grow_with_the_rows(draw):
    small, large = (draw(labelled(rows).densel.plot).to_json() for rows in (600, 60_000))
    assert len(large) < 1.3 * len(small)


@each_chart
def test_names_and_labels_stay_text(frame, draw):
    names = {"signal": "</script>", "noise": "a.b['\"]\\", "coin": "", "again": "<!--*"}
    labels = {"a": "</script>", "b": "__proto__", "c": "it's\x00"}
    odd = frame.with_columns(pl.col("y", "colour").replace(labels), again="colour").rename(names)
    chart = draw(odd.densel.plot)
    assert "<" not in chart.to_json()
    assert draw is CHARTS["scree"] or any("</script>" in text for text in texts(chart))


def test_odd_names_are_drawn_as_they_are(frame):
    odd = frame.rename({"signal": "^a$", "noise": "a.b['\"]\\", "coin": "", "colour": "é😀"})
    assert {"^a$", "a.b['\"]\\", "(blank)", "é😀"} <= set(texts(odd.densel.plot.ranking("y")))


def test_a_small_lazy_source_is_read_once(frame):
    read = []
    counted = frame.lazy().map_batches(lambda rows: read.append(rows.height) or rows)
    counted.densel.plot.densities("y")
    assert sum(read) == frame.height


def test_panels_follow_the_ranking(frame):
    best = frame.densel.rank("y").head(2)
    lines = texts(frame.densel.plot.densities("y", top=2))
    assert [line for line in lines if line in frame.columns] == best["feature"].to_list()
    for ratio, first, second in best.select("ratio", "class", "other").iter_rows():
        assert f"ratio {ratio:.2f}: {first} vs {second}" in lines


def test_a_chosen_pair_orders_and_shades_the_panels(frame):
    frame = frame.with_columns(only_c=pl.col("noise") + 50 * (pl.col("y") == "c"))
    lines = texts(frame.densel.plot.densities("y", pair=("b", "a"), top=2))
    assert [line for line in lines if line in frame.columns] == ["signal", "colour"]
    assert sum(line.endswith(": b vs a") for line in lines) == 2


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x,
        lambda x: np.append(x, 1e12),
        lambda x: np.exp(3 * x),
        lambda x: x * 2e307,
        lambda x: x * 1e-300,
        lambda x: (x * 100).astype(np.int64) + 2**60,
    ],
    ids=["plain", "outlier", "heavy tail", "huge", "tiny", "wide integers"],
)
def test_the_shaded_area_is_the_ratio_and_the_curves_fill_the_panel(normals, change):
    chart = two_classes(*map(change, normals)).densel.plot.densities("y")
    assert shaded_area(chart) == pytest.approx(0.766, abs=0.06)
    for curve in curves(chart):
        assert (curve["y"] > curve["y"].max() / 20).mean() > 0.4
    assert len(set(texts(chart))) == len(texts(chart)) >= 9


@pytest.mark.parametrize(
    "make",
    [
        lambda r, y: r.normal(3 * y) + 1000 * (r.random(len(y)) < 0.4),
        lambda r, y: np.where(r.random(len(y)) < 0.3, r.integers(-999, -990, len(y)), r.normal(y)),
        lambda r, y: 2 * r.integers(25, size=len(y)) + y,
    ],
)
def test_the_shaded_area_is_the_reported_one_on_awkward_scales(make):
    y = np.arange(20_000) % 2
    frame = pl.DataFrame({"x": make(np.random.default_rng(0), y), "y": y})
    reported = frame.densel.rank("y")["ratio"].item()
    assert shaded_area(frame.densel.plot.densities("y")) == pytest.approx(reported, abs=0.05)


def test_a_compressed_axis_says_so(normals):
    lines = texts(two_classes(*np.exp(3 * np.array(normals))).densel.plot.densities("y"))
    assert {"log-like scale", "0.1", "10"} <= set(lines)


def test_a_narrow_class_does_not_flatten_a_wide_one(normals):
    assert "peak cut off" in texts(
        two_classes(normals[0] / 100, normals[1]).densel.plot.densities("y")
    )


def test_a_ratio_that_chance_explains_is_marked(frame):
    plot = frame.select("y", id=pl.row_index().cast(pl.String)).densel.plot
    assert "ratio 2.00 (within chance): " in "".join(texts(plot.densities("y")))
    assert "ratio 2.00 (within chance): a vs b" in texts(plot.densities("y", pair=("a", "b")))


def test_dates_are_labelled_as_dates(normals):
    days = ([date(2020, 7, 1) + timedelta(30 * x) for x in side] for side in normals)
    frame = two_classes(*days)
    for chart in (frame.densel.plot.densities("y"), frame.densel.plot.boxplots()):
        assert sum(line.startswith("2020-") for line in texts(chart)) >= 2


def test_point_masses_are_bars_beside_the_curves(normals):
    spiked = np.concatenate([normals[0][:500], np.zeros(400), np.full(100, np.nan)])
    chart = two_classes(spiked, normals[1]).densel.plot.densities("y")
    bars = rows_with(chart, "value").filter(code=0)
    assert dict(bars["value", "y"].iter_rows()) == {"0": 0.4, "(missing)": 0.1}
    curve = rows_with(chart, "code").filter(pl.col("value").is_null(), code=0)
    assert curve["y"].mean() == pytest.approx(0.5, abs=0.01)


def test_rare_categories_are_left_out_with_a_note():
    levels = [f"level {number}" for number in range(40)]
    chart = two_classes(levels * 5, ["level 7"] * 100 + levels).densel.plot.densities("y")
    rest = (28 / 40 + 28 / 140) / 2
    note = f"not drawn: 28 rarer, with {rest:.0%} of a class on average"
    assert {"level 7", note} <= set(texts(chart))
    assert rows_with(chart, "value")["y"].sum() == pytest.approx(2 - 2 * rest, abs=1e-4)


def test_counts_have_no_false_dips():
    counts = np.random.default_rng(0).poisson([[6], [9]], (2, 20_000))
    for curve in curves(two_classes(*counts).densel.plot.densities("y")):
        rising, falling = np.split(curve["y"].to_numpy(), [curve["y"].arg_max()])
        assert np.diff(rising).min() > -0.05
        assert np.diff(falling).max() < 0.05


def test_amounts_are_not_drawn_below_zero():
    amounts = np.random.default_rng(0).exponential([[100], [300]], (2, 3000))
    assert not any(
        t.startswith("-") for t in texts(two_classes(*amounts).densel.plot.densities("y"))
    )


@pytest.mark.parametrize(
    ("unit", "pattern"),
    [("m", r"\d\d:\d\d"), ("h", r"2020-0[67]-\d\d"), ("D", r"2020-\d\d"), ("M", r"20\d\d")],
)
def test_times_are_marked_at_round_moments(normals, unit, pattern):
    step = np.timedelta64(1, unit).astype("m8[s]").astype(float) * 30e3
    times = [
        np.datetime64("2020-07-01T12:34:56.789") + (x * step).astype("m8[ms]") for x in normals
    ]
    lines = texts(two_classes(*times).densel.plot.densities("y"))
    assert sum(bool(re.fullmatch(pattern, line)) for line in lines) >= 2


def test_a_few_samples_are_drawn_as_dots_with_their_number(normals):
    chart = two_classes(normals[0][:5], normals[1][:7]).densel.plot.densities("y")
    assert rows_with(chart, "lane", "code")["code"].to_list() == [0] * 5 + [1] * 7
    assert rows_with(chart, "y").is_empty()
    assert {"a (n = 5)", "b (n = 7)"} <= set(texts(chart))


def test_the_threshold_line_is_the_real_cut():
    random = np.random.default_rng(0)
    y = np.arange(4000) % 2
    frame = pl.DataFrame(random.normal(np.outer(y, np.linspace(0, 0.6, 20)))).with_columns(y=y)
    chart = frame.densel.plot.ranking("y")
    bars, line = rows_with(chart, "score"), rows_with(chart, "at")["at"][0]
    assert line < 0.5
    assert bars["selected"].to_list() == (bars["score"] >= line).to_list()


def test_many_classes_are_cut_down_and_it_says_so():
    y = np.arange(6000) % 200
    frame = pl.DataFrame({"x": np.random.default_rng(0).normal(y), "y": y})
    frame = frame.with_columns(called=pl.col("y").replace(150, 3), level=(y % 7).astype(str))
    plot = frame.with_columns(other=pl.Series(y % 5).cast(pl.String)).densel.plot
    panels, mistakes = plot.densities("y", columns="x"), plot.confusion("y", "called")
    assert len(curves(panels)) == 2
    assert any(line.startswith("Of 200 classes") for line in texts(panels))
    assert rows_with(mistakes, "count").filter(truth="150", predicted="3")["count"].item() == 30
    assert rows_with(mistakes, "count").height == 900
    assert "The largest 28 of 200 classes are drawn." in texts(plot.factor_map(target="y"))


def test_the_factor_map_gives_each_column_a_colour(frame):
    chart = frame.with_columns(pl.col("coin").cast(pl.String)).densel.plot.factor_map()
    fills = {path.get("fill") for path in drawn(chart).findall(".//{*}path")}
    assert rows_with(chart, "weight")["column"].n_unique() == 3
    assert {"#332288", "#999933", "#882255"} <= fills


def test_the_rate_chart_holds_the_rates(frame):
    bars = rows_with(frame.densel.plot.rates("y", columns="colour", positive="b"), "low")
    table = frame.densel.rates("y", columns="colour").filter(pl.col("class") == "b")
    assert bars["bin"].to_list() == table["bin"].to_list()
    np.testing.assert_allclose(bars["rate", "low", "high"], table["rate", "low", "high"], 1e-5)


def test_the_drift_chart_draws_what_moved(frame):
    lines = texts(frame.with_columns(pl.col("noise") + 1).densel.plot.drift(frame))
    assert [line for line in lines if line in frame.columns] == ["noise"]
    assert "1 of 5 columns moved beyond chance." in lines


@pytest.mark.parametrize("name", ["densities", "ranking", "pairs", "stability", "rates"])
def test_charts_of_a_numeric_target(frame, name):
    lines = texts(getattr(frame.densel.plot, name)("signal"))
    assert "colour" in lines
    assert name in ("ranking", "stability") or any("high" in line for line in lines)


@pytest.mark.parametrize("density", ["robust", "r"])
def test_degenerate_columns_are_drawn(frame, density):
    odd = frame.select(
        "y",
        constant=1.5,
        empty=pl.lit(None, pl.Float64),
        one_class=pl.when(pl.col("y") == "a").then("noise"),
        infinite=pl.when(pl.col("y") == "a").then(np.inf).otherwise("noise"),
        flag=pl.col("coin") == 1,
    )
    for chart in (odd.densel.plot.densities("y", density=density), odd.densel.plot.boxplots()):
        assert set(odd.columns[1:]) <= set(texts(chart))


def test_twenty_six_classes_each_have_their_own_look():
    y = np.arange(2600) % 26
    x = np.random.default_rng(0).normal(y)
    plot = pl.DataFrame({"x": x, "level": y % 5, "y": y}).densel.plot
    looks = legend_looks(plot.densities("y"))
    assert len({colour for colour, _ in looks}) == 26
    assert len({dashes for _, dashes in looks}) == 4
    assert any("28 of 325 pairs" in line for line in texts(plot.pairs("y")))


def test_a_class_keeps_its_colour(frame):
    frame = frame.cast({"y": pl.Enum(["a", "b", "c"])})
    charts = (
        frame.densel.plot.densities("y", top=1),
        frame.densel.plot.densities("y", top=1, pair=("c", "b")),
        frame.densel.plot.factor_map(target="y"),
        frame.filter(pl.col("y") != "a").densel.plot.densities("y", top=1),
    )
    *whole, part = ([colour for colour, _ in legend_looks(chart) if colour] for chart in charts)
    assert whole == [["#0072b2", "#e69f00", "#009e73"]] * 3
    assert part == whole[0][1:]


def test_the_ranking_shows_scores_and_thresholds(frame):
    options = {"threshold": 1.7, "focus": {"c": 1.2}, "weights": pl.col("coin") + 1}
    chart, table = frame.densel.plot.ranking("y", **options), frame.densel.rank("y", **options)
    bars = rows_with(chart, "score")
    assert bars["feature", "selected"].equals(table["feature", "selected"])
    assert bars["score"].to_list() == pytest.approx(table["score"].to_list(), rel=1e-5)
    assert {"threshold 1.7", "focus 1.2"} <= set(texts(chart))


def test_with_k_the_ranking_shows_gains_in_the_order_chosen(frame):
    chart, table = frame.densel.plot.ranking("y", k=2), frame.densel.rank("y", k=2).head(2)
    bars = rows_with(chart, "gain")
    assert bars["feature"].equals(table["feature"])
    assert bars["gain"].to_list() == pytest.approx(table["gain"].to_list(), rel=1e-5)
    assert not any("threshold" in line for line in texts(chart))
    for name in ("densities", "pairs", "stability"):
        assert "signal" in texts(getattr(frame.densel.plot, name)("y", k=2))


def test_the_pair_map_holds_every_ratio(frame):
    cells = rows_with(frame.densel.plot.pairs("y"), "ratio")
    ratios = frame.densel.area_ratios("y").filter(pl.col("class") < pl.col("other"))
    expected = {(name, f"{a} vs {b}"): ratio for name, a, b, ratio, _ in ratios.iter_rows()}
    own = cells.filter(pl.col("row") > 0)["feature", "pair", "ratio"]
    assert {(name, pair): ratio for name, pair, ratio in own.iter_rows()} == pytest.approx(
        expected, rel=1e-5
    )
    assert cells.filter(row=0)["ratio"].is_sorted()
    assert set(cells.filter(pl.col("text") != "")["feature"]) == {"signal", "colour"}


def test_stability_shows_how_often_each_column_is_selected(frame):
    bars = rows_with(frame.densel.plot.stability("y", resamples=3), "frequency")
    expected = {"signal": 1, "colour": 1, "noise": 0, "coin": 0}
    assert dict(bars["feature", "frequency"].iter_rows()) == expected


def test_an_outlier_does_not_flatten_a_box():
    chart = pl.DataFrame({"x": [*range(100), 10**12]}).densel.plot.boxplots()
    box = rows_with(chart, "median").row(0, named=True)
    assert [box[name] for name in ("min", "q25", "median", "q75")] == ["0", "25", "50", "75"]
    assert (box["max"], box["cut_above"], box["cut_below"]) == ("1e+12", True, False)
    assert box["right"] - box["left"] > 0.15


def test_the_correlation_map_holds_the_correlations():
    frame = pl.DataFrame({"a": [1, 2, 3], "b": [3, 2, 1], "constant": 1})
    cells = rows_with(frame.densel.plot.correlations(), "r")
    assert cells["x", "y", "r"].rows() == [(0, 0, 1), (1, 0, -1), (0, 1, -1), (1, 1, 1)]


def test_the_burt_map_holds_the_counts(frame):
    chart = frame.densel.plot.burt()
    cells = rows_with(chart, "r")
    assert cells["n"].to_list() == frame.densel.burt()["count"].to_list()
    blue_and_c = np.corrcoef(frame["colour"] == "blue", frame["y"] == "c")[0, 1]
    assert cells.filter(x=0, y=5)["r"].item() == pytest.approx(blue_and_c, abs=1e-3)
    assert "colour = blue" in texts(chart)


def test_the_scree_plot_from_a_frame_or_a_recipe(frame):
    recipe = frame.densel.fit(dn.Discretize(), dn.MCA(n_components="mean"), target="y")
    chart = pl.DataFrame().densel.plot.scree(recipe=recipe)
    bars, table = rows_with(chart, "kept"), recipe.steps[-1].eigenvalues
    assert bars["kept"].equals(table["kept"])
    assert '"kaiser" cut-off, 25.00%' in texts(chart)
    binned = frame.densel.discretize_quantiles()
    assert texts(binned.densel.plot.scree(keep="y", n_components="mean")) == texts(chart)


def test_a_class_lies_on_the_level_that_is_the_same_rows(frame):
    frame = frame.with_columns(copy="y")
    recipe = frame.densel.fit(dn.Discretize(), dn.MCA(n_components=3), target="y")
    chart = frame.densel.plot.factor_map(recipe=recipe, target="y", axes=(3, 1))
    levels = rows_with(chart, "count").filter(pl.col("name").str.starts_with("copy")).sort("name")
    centres = rows_with(chart, "class")
    np.testing.assert_allclose(centres["x", "y"], levels["x", "y"], atol=1e-5)


def test_the_factor_map_names_no_more_levels_than_asked(frame):
    charts = (frame.densel.plot.factor_map(labels=most) for most in (0, 2))
    assert [sum(" = " in line for line in texts(chart)) for chart in charts] == [0, 2]


def test_the_confusion_chart_shows_missing_predictions():
    frame = pl.DataFrame({"t": ["a", "a", "a", "b"], "p": ["a", "c", None, "b"]})
    with pytest.warns(dn.DenselWarning, match="count as errors"):
        chart = frame.densel.plot.confusion("t", "p")
    cells = rows_with(chart, "count").filter(pl.col("count") > 0)
    assert cells["predicted"].to_list() == ["a", "c", "(missing)", "b"]
    assert cells["share"].to_list() == pytest.approx([1 / 3, 1 / 3, 1 / 3, 1], rel=1e-5)
    assert "4 rows; accuracy 50.00%; balanced error rate 33.33%." in texts(chart)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda plot: plot.densities("yy"), "Did you mean 'y'"),
        (lambda plot: plot.densities("y", pair=("a", "z")), "pair='z' is not a class"),
        (lambda plot: plot.densities("y", pair="ab"), "two different values"),
        (lambda plot: plot.densities("y", top=0), "top=0"),
        (lambda plot: plot.ranking("y", columns=[]), "no column to compare"),
        (lambda plot: plot.boxplots("colour"), "Box plots need numbers"),
        (lambda plot: plot.factor_map(axes=(1, 1)), "two different values"),
        (lambda plot: plot.factor_map(n_components=1), "n_components=2"),
        (lambda plot: plot.scree(recipe=dn.Recipe(())), "holds no MCA"),
    ],
)
def test_a_mistake_is_named(frame, draw, message):
    with pytest.raises(dn.DenselError, match=message):
        draw(frame.densel.plot)


def test_without_the_extra_the_error_says_what_to_install(tmp_path):
    script = """
import sys
sys.modules["altair"] = sys.modules["jinja2"] = None
import polars as pl, polars_densel
for use in (lambda verbs: verbs.plot, lambda verbs: verbs.report("y", "report.html")):
    try:
        use(pl.DataFrame().densel)
    except ImportError as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path, check=True
    )
    assert done.stdout.count('pip install ".[plot]"') == 2


def test_sylva_keeps_every_name_and_altair_its_row_limit(sylva):
    features = sylva[0].drop("y")
    binned = features.densel.clean().densel.discretize_quantiles()
    for frame, name in ((features, "boxplots"), (features, "correlations"), (binned, "burt")):
        assert set(frame.columns) <= set(texts(getattr(frame.densel.plot, name)()))
    assert any("first 40 of" in line for line in texts(binned.densel.plot.scree()))
    with pytest.raises(alt.MaxRowsError):
        alt.Chart(features).mark_point().to_dict()
