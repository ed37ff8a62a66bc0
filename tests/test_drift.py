"""What moved between two tables."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from support import labelled

import polars_densel as dn


def moved(table):
    return set(table.filter(pl.col("q_value") < 0.01)["column"])


@pytest.mark.parametrize("lazy", [False, True])
def test_a_shift_a_new_level_and_more_gaps(on, lazy):
    old = labelled(3000)
    new = labelled(2000, seed=2).with_columns(
        pl.col("noise") + 1,
        pl.col("colour").replace("red", "rose"),
        pl.when(pl.row_index() % 4 > 0).then("coin"),
    )
    table = on(new).drift(old.lazy() if lazy else old)
    assert table["column"][:3].to_list() == ["noise", "colour", "coin"]
    assert moved(table) == {"noise", "colour", "coin"}
    np.testing.assert_allclose(table["ratio"][:3], [0.766, 2 / 3, 0.5], atol=0.07)
    assert table["new_levels"][:3].to_list() == [[], ["rose"], []]
    assert table["missing_before", "missing_after"].row(2) == (0, 0.25)


def test_it_is_the_ranking_of_the_two_tables_as_classes():
    old, new = labelled(), labelled(seed=2).with_columns(pl.col("noise") * 2)
    both = pl.concat([old.with_columns(side=False), new.with_columns(side=True)])
    expected, found = both.densel.rank("side").sort("feature"), new.densel.drift(old).sort("column")
    np.testing.assert_allclose(found["ratio", "q_value"], expected["ratio", "q_value"])


def test_another_type_for_the_same_values_is_no_drift(on):
    old = labelled().with_columns(
        pl.col("noise").round(1), day=pl.lit(date(2024, 1, 1)) + pl.row_index() * timedelta(1)
    )
    new = old.with_columns(
        pl.col("noise").cast(pl.Float32),
        pl.col("signal").cast(pl.String),
        pl.col("coin").cast(pl.Boolean),
        pl.col("colour").cast(pl.Enum(["red", "green", "blue"])),
        pl.col("day").cast(pl.Datetime("ms")),
    )
    assert on(new).drift(old)["ratio"].max() == on(old).drift(new)["ratio"].max() == 0


def test_a_column_that_comes_or_goes_is_missing_on_one_side(on):
    table = on(labelled().drop("y")).drift(labelled().drop("coin")).head(2)
    assert table["column", "ratio", "missing_before", "missing_after"].sort("column").rows() == [
        ("coin", pytest.approx(2), 1, 0),
        ("y", pytest.approx(2), 0, 1),
    ]


def test_new_ids_do_not_come_before_a_real_shift():
    old, new = (
        labelled(seed=seed).with_columns(id=pl.format(f"{seed}-{{}}", pl.row_index()))
        for seed in (1, 2)
    )
    table = new.with_columns(pl.col("noise") + 0.7).densel.drift(old)
    assert table["column"][0] == "noise"
    assert moved(table) == {"noise"}


def test_groups_stop_a_few_subjects_from_looking_like_drift():
    def subjects(seed):
        random, group = np.random.default_rng(seed), np.arange(2000) % 20
        values = random.normal(random.normal(size=(20, 10))[group])
        return pl.DataFrame(values).with_columns(g=group + 100 * seed)

    assert len(moved(subjects(1).densel.drift(subjects(2)))) > 5
    assert not moved(subjects(1).densel.drift(subjects(2), groups="g"))


def test_a_lazy_frame_is_not_read_at_the_call():
    read = []
    counted = labelled().lazy().map_batches(lambda rows: read.append(rows.height) or rows)
    plan = counted.densel.drift(counted, columns="noise")
    assert not read
    assert plan.collect()["column", "ratio"].rows() == [("noise", 0)]


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ({"noise": [1]}, "not a builtins.dict"),
        (labelled().clear(), "old table has no rows"),
        (labelled().with_columns(noise=date(2024, 1, 1)), "'noise' has type Date in the old"),
        (labelled().with_columns(noise="colour"), "'noise' has type Float64 in one table"),
    ],
)
def test_mistakes_are_named(old, message):
    with pytest.raises(dn.DenselError, match=message):
        labelled().densel.drift(old)
