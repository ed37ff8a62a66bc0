"""Choosing k columns on planted problems: weak, bent, rare, tiny, grouped and timed."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import polars_densel as dn
from polars_densel._select.greedy import table

pytestmark = pytest.mark.filterwarnings("ignore:.*than (chance|helps):polars_densel.DenselWarning")


def chosen(frame, k, **options):
    return frame.densel.fit(dn.Select(k=k, **options), target="y").steps[0].selected


def frame_of(random, real, y, noise=60):
    """Among noise of every shape."""
    rows = len(y)
    shapes = [
        lambda: random.normal(size=rows),
        lambda: random.random(rows) < 0.01,
        lambda: random.poisson(1, rows),
        lambda: pl.Series(random.integers(300, size=rows)).cast(pl.String),
        lambda: np.where(random.random(rows) < 0.98, 0, random.lognormal(size=rows)),
    ]
    columns = {f"noise_{at}": shapes[at % len(shapes)]() for at in range(noise)}
    return pl.DataFrame(columns | {f"real_{at}": own for at, own in enumerate(real)} | {"y": y})


def weak(random):
    x = random.normal(size=(6, 120_000))
    return x, 0.05 * x.sum(0)


def bent(random):
    x = random.normal(size=(3, 5000))
    return x, 0.6 * np.abs(x[0]) + 0.6 * np.sin(3 * x[1]) + 1.5 * (np.abs(x[2] - 1) < 0.15) - 0.5


def rare_outcome(random):
    x = random.normal(size=(5, 15_000))
    return x, 0.4 * x.sum(0) - 4


def rare_flags(random):
    x = random.random((3, 20_000)) < 0.004
    return x, 2.5 * x.sum(0) - 2


def many_levels(random):
    codes, x = random.integers(3000, size=40_000), random.normal(size=40_000)
    return [pl.Series(codes).cast(pl.String), x], 0.6 * random.normal(size=3000)[codes] + x


def interaction(random):
    x = random.normal(size=(3, 60_000))
    return x, x[0] + x[0] * x[1] + x[1] * x[2]


def missingness(random):
    x, gone = random.normal(size=(2, 3000)), random.random((2, 3000)) < 0.2
    return np.where(gone, np.nan, x), gone[0] * 1.0 - gone[1]


@pytest.mark.parametrize(
    "problem", [weak, bent, rare_outcome, rare_flags, many_levels, interaction, missingness]
)
def test_finds_every_driver_and_stops(problem):
    random = np.random.default_rng(0)
    real, logits = problem(random)
    frame = frame_of(random, real, random.random(len(logits)) < expit(logits))
    drivers = [f"real_{at}" for at in range(len(real))]
    assert sorted(chosen(frame, len(real))) == drivers
    assert sorted(chosen(frame, "auto")) == drivers


def test_auto_goes_on_with_sixty_samples():
    found = []
    for seed in range(6):
        random, y = np.random.default_rng(seed), np.arange(60) % 2
        real = random.normal(1.6 * y, size=(10, 60))
        frame = frame_of(random, real, y, 0).hstack(pl.DataFrame(random.normal(size=(60, 1000))))
        found += chosen(frame, "auto")
    real = sum(name.startswith("real") for name in found)
    assert real >= 6 * 4
    assert len(found) - real <= 2


@pytest.mark.parametrize(("rows", "share"), [(30, 0.5), (300, 0.1), (5000, 0.01), (5000, 0.5)])
def test_auto_seldom_takes_noise(rows, share):
    y = np.arange(rows) < share * rows
    frames = [frame_of(np.random.default_rng(seed), [], y) for seed in range(20)]
    assert sum(bool(chosen(frame, "auto")) for frame in frames) <= 2


def test_a_column_that_is_not_chosen_changes_nothing():
    random = np.random.default_rng(0)
    for rows in (2000, 50_000):
        x = random.normal(size=(8, rows))
        y = random.random(rows) < expit(0.6 * x.sum(0) + x[0] * x[1])
        frame = frame_of(random, x + x[0], y, 5)
        wider = frame.hstack(pl.DataFrame(random.normal(size=(rows, 70))))
        assert chosen(wider, 4) == chosen(frame, 4)


def test_past_the_budget_the_rare_class_is_kept_whole(monkeypatch, tmp_path):
    monkeypatch.setattr(table, "BUDGET_BYTES", 2**20)
    random = np.random.default_rng(0)
    y = random.random(200_000) < 0.002
    frame = frame_of(random, random.normal(0.4 * y, size=(3, len(y))), y, 10)
    frame.reverse().write_parquet(tmp_path / "rows.parquet", row_group_size=30_000)
    expected = chosen(frame, "auto")
    assert sorted(expected) == ["real_0", "real_1", "real_2"]
    assert chosen(pl.scan_parquet(tmp_path / "rows.parquet"), "auto") == expected


def test_given_columns_are_built_on_and_not_counted():
    random = np.random.default_rng(0)
    size, other = random.normal(size=(2, 3000))
    y = random.random(3000) < expit(2 * size + 0.5 * other)
    frame = frame_of(random, [other], y).with_columns(
        size=size, proxy=size + random.normal(0, 0.3, 3000)
    )
    assert chosen(frame, 1) == ["size"]
    assert chosen(frame, "auto", given="size") == ["real_0"]
    assert frame.densel.select("y", k=1, given="size").columns == ["real_0", "y", "size"]


@pytest.mark.parametrize("roles", [["groups"], ["time"], ["groups", "time"]])
def test_recognising_the_subject_or_the_day_is_worthless(roles):
    random, rows = np.random.default_rng(0), 6000
    subject, day = random.integers(30, size=rows), np.arange(rows) // 300
    units = {"groups": subject, "time": day}
    logits = sum(1.5 * random.normal(size=30)[units[role]] for role in roles)
    real = random.normal(size=(2, rows))
    frame = frame_of(random, real, random.random(rows) < expit(logits + 0.7 * real.sum(0)), 10)
    for role in roles:
        tells = random.normal(size=(8, 30))[:, units[role]] + random.normal(0, 0.02, (8, rows))
        frame = frame.with_columns(
            *(pl.Series(f"{role}_{at}", own) for at, own in enumerate(tells)),
            pl.Series(f"{role}_name", units[role]).cast(pl.String),
            pl.Series(role, units[role]),
        )
    assert not chosen(frame.drop(roles), 1)[0].startswith("real")
    assert sorted(chosen(frame, "auto", **{role: role for role in roles})) == ["real_0", "real_1"]


def test_hundreds_of_classes():
    random = np.random.default_rng(0)
    y = np.arange(3000) % 300
    frame = frame_of(random, random.normal(3 * random.normal(size=(3, 300))[:, y]), y, 10)
    assert sorted(chosen(frame, 3)) == ["real_0", "real_1", "real_2"]


@pytest.mark.parametrize("floats", [True, False])
def test_an_id_does_not_hide_that_rows_are_copies(floats):
    random = np.random.default_rng(0)
    noise = pl.DataFrame(random.normal(size=(200, 8)) if floats else random.poisson(5, (200, 8)))
    copies = pl.concat([noise.with_columns(y=np.arange(200) % 2)] * 2)
    assert chosen(copies.with_columns(a=random.permutation(400)), "auto") == []


@pytest.mark.parametrize("sides", [("ab", "cd"), ("ac", "bd"), ("ad", "bc")])
def test_an_exclusive_or_with_a_category_whatever_its_levels_are_called(sides):
    random = np.random.default_rng(0)
    side, x = random.random(3000) < 0.5, random.normal(size=3000)
    levels = np.where(side, *(random.choice(list(names), 3000) for names in sides))
    assert sorted(chosen(frame_of(random, [levels, x], side ^ (x > 0), 20), 2)) == [
        "real_0",
        "real_1",
    ]
