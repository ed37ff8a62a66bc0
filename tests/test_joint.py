"""Choosing k columns that work together."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.ensemble import RandomForestClassifier

import polars_densel as dn


def with_noise(random, rows, count, **columns):
    noise = {f"noise_{at}": random.normal(size=rows) for at in range(count)}
    return pl.DataFrame(noise | columns)


def chosen(frame, k, **options):
    return frame.densel.rank("y", k=k, **options).filter("selected")["feature"].to_list()


def planted(seed, rows=2000):
    random = np.random.default_rng(seed)
    y = random.integers(2, size=rows)
    shifts = (1.5, 1.0, 0.9, 0.8, 0.8)
    signals = {f"signal_{at}": random.normal(shift * y) for at, shift in enumerate(shifts)}
    copies = {f"copy_{at}": random.normal(signals["signal_0"], 0.3) for at in range(20)}
    return with_noise(random, rows, 200, **signals, **copies, y=y)


def signals_of(names):
    return sorted("signal_0" if name.startswith("copy") else name for name in names)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("k", [5, "auto"])
def test_finds_each_signal_once_among_copies_and_noise(seed, k):
    assert signals_of(chosen(planted(seed), k)) == [f"signal_{at}" for at in range(5)]


@pytest.mark.parametrize(
    ("rows", "columns", "classes"), [(60, 300, 2), (200, 1500, 2), (3000, 100, 6)]
)
def test_auto_selects_nothing_from_noise(rows, columns, classes):
    random = np.random.default_rng(rows)
    frame = with_noise(random, rows, columns, y=random.integers(classes, size=rows)).with_columns(
        id=pl.format("row {}", pl.row_index()),
        zone=pl.Series(random.integers(40, size=rows)).cast(pl.String),
        flag=random.random(rows) < 0.1,
    )
    with pytest.warns(dn.DenselWarning, match="No column adds more than chance"):
        assert frame.densel.select("y", k="auto").columns == ["y"]


def test_repeated_rows_do_not_make_noise_look_useful():
    random = np.random.default_rng(0)
    frame = with_noise(random, 300, 50, y=random.integers(2, size=300))
    assert chosen(pl.concat([frame] * 4), "auto") == []


def test_skips_copies_however_they_are_scaled():
    random = np.random.default_rng(0)
    y = random.integers(2, size=1000)
    strong, weak = random.normal(3 * y), random.normal(0.5 * y)
    frame = with_noise(random, 1000, 3, a=strong, b=-strong, c=np.exp(strong), weak=weak, y=y)
    assert len({"a", "b", "c"}.intersection(chosen(frame, 4))) == 1


def test_protects_the_only_separator_of_a_rare_class():
    random = np.random.default_rng(1)
    y = np.append(random.integers(4, size=6000), np.full(15, 4))
    common = {f"common_{at}": random.normal(1.5 * (y % 4 == at % 4)) for at in range(12)}
    frame = with_noise(random, len(y), 30, **common, rare=random.normal(4 * (y == 4)), y=y)
    ranking = frame.densel.rank("y", k=4).filter("selected")
    assert 4 in ranking.filter(feature="rare").select("class", "other").row(0)


@pytest.mark.parametrize("k", [2, "auto"])
@pytest.mark.parametrize("binary", [False, True])
def test_finds_columns_that_matter_only_together(k, binary):
    random = np.random.default_rng(2)
    a, b = random.normal(size=(2, 1500))
    pair = {"a": a > 0, "b": b > 0} if binary else {"a": a, "b": b}
    frame = with_noise(random, 1500, 100, **pair, y=(a > 0) ^ (b > 0))
    assert sorted(chosen(frame, k)) == ["a", "b"]


def test_finds_a_column_that_corrects_another():
    random = np.random.default_rng(3)
    y, drift = random.integers(2, size=2000), random.normal(0, 2, 2000)
    frame = with_noise(
        random, 2000, 50, reading=random.normal(2 * y + drift, 0.3), drift=drift, y=y
    )
    assert chosen(frame, 2) == ["reading", "drift"]


def test_focus_makes_a_class_count_for_more():
    random = np.random.default_rng(4)
    y = random.integers(5, size=4000)
    frame = pl.DataFrame(
        {"halves": random.normal(1.3 * (y < 2)), "last": random.normal(1.3 * (y == 4)), "y": y}
    )
    assert chosen(frame, 1) == ["halves"]
    assert chosen(frame, 1, focus=4) == ["last"]
    with pytest.raises(dn.OptionError, match="not a class"):
        chosen(frame, 1, focus=7)


@pytest.mark.parametrize(
    "make",
    [
        lambda high: pl.Series(high),
        lambda high: pl.Series(np.where(high, "b", np.resize(["a", "c"], len(high)))),
        lambda high: pl.Series(np.where(high, "b", "a"), dtype=pl.Enum(["b", "a"])),
        lambda high: pl.Series(np.where(high, np.nan, np.arange(len(high)))),
        lambda high: pl.Series(np.where(high, np.inf, 1e300)),
        lambda high: pl.Series(2**62 + high.astype(np.int64)),
        lambda high: pl.Series(high.astype(np.int32)).cast(pl.Date),
        lambda high: pl.Series(high.astype(np.int32)).cast(pl.Decimal(10, 2)),
    ],
)
def test_takes_every_kind_of_column(make):
    random = np.random.default_rng(5)
    y = random.integers(2, size=600)
    high = random.random(600) < 0.15 + 0.7 * y
    frame = with_noise(random, 600, 20, y=y).with_columns(
        make(high).alias("^x$"), nested=[1], one=1
    )
    assert chosen(frame, "auto") == ["^x$"]


@pytest.mark.parametrize("rows", [800, 60_000])
def test_order_of_rows_and_columns_and_laziness_do_not_matter(rows, tmp_path):
    frame = planted(0, rows).select(pl.selectors.matches(r"_[0-4]$"), "y")
    other = frame.sort("y", "signal_1").select(reversed(frame.columns))
    other.write_parquet(tmp_path / "table.parquet", row_group_size=5000)
    columns = ["feature", "order", "gain", "class", "other"]
    expected = frame.densel.rank("y", k=6).head(6).select(columns)
    found = pl.scan_parquet(tmp_path / "table.parquet").densel.rank("y", k=6).head(6)
    assert_frame_equal(found.select(columns).collect(), expected)


def test_counts_agree_with_repeated_rows():
    frame = planted(1, 400).with_columns(n=np.random.default_rng(0).integers(4, size=400))
    repeated = frame[np.repeat(np.arange(400), frame["n"])].drop("n")
    assert chosen(frame, 4, counts="n") == chosen(repeated, 4)


def test_weights_are_relative_and_decide():
    random = np.random.default_rng(0)
    y, north = random.integers(2, size=(2, 2000))
    frame = with_noise(
        random, 2000, 5, a=random.normal(2 * y * north), b=random.normal(2 * y * (1 - north)), y=y
    )
    for scale in (1e-3, 1000):
        assert chosen(frame, 1, weights=scale * (1 + 9.0 * north)) == ["a"]
        assert chosen(frame, 1, weights=scale * (10.0 - 9 * north)) == ["b"]


def test_rank_shows_order_gain_and_pair_and_select_keeps_the_frames_order():
    frame = planted(2, 600)
    ranking = frame.densel.rank("y", k=3)
    assert ranking["order"].to_list()[:4] == [1, 2, 3, None]
    assert (ranking["gain"].head(3) > 0).all()
    assert ranking.select("class", "other").row(0) == (0, 1)
    kept = {*ranking["feature"].head(3), "y", "noise_9"}
    selected = frame.densel.select("y", k=3, keep="noise_9")
    assert selected.columns == [name for name in frame.columns if name in kept]


def test_a_count_above_what_helps_is_made_up_with_a_warning():
    random = np.random.default_rng(0)
    y = random.integers(2, size=500)
    signal = random.normal(2 * y)
    frame = with_noise(random, 500, 1, a=signal, b=signal, c=0, y=y)
    with pytest.warns(dn.DenselWarning, match=r"k=10 is more than helps.*'noise_0', 'b', 'c'"):
        assert frame.densel.select("y", k=10).columns == frame.columns


@pytest.mark.parametrize("option", [{"threshold": 1.0}, {"density": "r"}, {"focus": {0: 0.5}}])
def test_an_option_without_effect_is_refused(option):
    with pytest.raises(dn.OptionError, match="would have no effect"):
        pl.LazyFrame().densel.select("y", k=3, **option)


@pytest.mark.parametrize("k", [0, -1, 2.5, True, "atuo"])
def test_a_wrong_k_is_refused_at_the_call(k):
    with pytest.raises(dn.OptionError, match="k="):
        pl.LazyFrame().densel.select("y", k=k)


def test_ten_columns_reach_the_published_accuracy_on_har(har):
    train, valid = har
    recipe = train.densel.fit(dn.Select(k=10), target="classe")
    forest = RandomForestClassifier(n_jobs=-1, random_state=0)
    forest.fit(*train.densel.apply(recipe).densel.to_arrays("classe"))
    assert forest.n_features_in_ == 10
    assert forest.score(*valid.densel.apply(recipe).densel.to_arrays("classe")) >= 0.9913
