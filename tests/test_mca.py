"""Multiple correspondence analysis, the Burt table and correlations."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from support import labelled

import polars_densel as dn


def categories(sizes=(3, 4, 2, 5), rows=400, seed=0):
    """Columns that share a hidden cause."""
    random = np.random.default_rng(seed)
    cause = random.integers(0, 60, rows)
    codes = [np.where(random.random(rows) < 0.6, cause, random.permutation(cause)) for _ in sizes]
    return pl.DataFrame({f"c{i}": (codes[i] % size).astype(str) for i, size in enumerate(sizes)})


def indicators(frame):
    return np.array([(c == level).to_numpy() for c in frame for level in c.unique().sort()]).T * 1.0


def by_svd(frame):
    """Eigenvalues and row coordinates, from correspondence analysis of the indicator matrix."""
    z = indicators(frame)
    p = z.mean(0)
    u, singular, _ = np.linalg.svd((z - p) / np.sqrt(z.sum() * p), full_matrices=False)
    real = singular > 1e-8
    return singular[real] ** 2, (u * singular)[:, real] * np.sqrt(len(z))


def assert_same_axes(found, expected, tolerance):
    signs = np.sign((found * expected).sum(0))
    np.testing.assert_allclose(found * signs, expected, rtol=0, atol=tolerance)


def fitted(frame, **options):
    return frame.densel.fit(dn.MCA(**options)).steps[0]


@pytest.mark.parametrize("sizes", [(3, 4, 2, 5), (40, 30)], ids=["few levels", "many levels"])
def test_coordinates_are_those_of_the_indicator_matrix(on, sizes):
    frame = categories(sizes)
    found = on(frame).mca(n_components=3)
    assert found.columns == ["mca_1", "mca_2", "mca_3"]
    assert_same_axes(found.to_numpy(), by_svd(frame)[1][:, :3], 1e-9)


@given(st.lists(st.integers(2, 6), min_size=1, max_size=6), st.integers(20, 200), st.integers(0))
def test_inertia_and_variances(sizes, rows, seed):
    frame = categories(sizes, rows, seed)
    values = fitted(frame, n_components=1).eigenvalues["eigenvalue"].to_numpy()
    levels = sum(column.n_unique() for column in frame)
    assert values.sum() == pytest.approx((levels - frame.width) / frame.width)
    coordinates = frame.densel.mca(n_components=len(values)).to_numpy()
    np.testing.assert_allclose(coordinates.T @ coordinates / rows, np.diag(values), atol=1e-10)


def test_signs_do_not_depend_on_the_order_of_rows_or_columns(on):
    frame = categories()
    turned = on(frame.reverse().select(frame.columns[::-1])).mca(n_components=5)
    assert_frame_equal(turned.reverse(), frame.densel.mca(n_components=5))


def test_rules_for_the_number_of_axes():
    frame = categories((3, 3, 3, 2, 2, 2, 4, 4))
    values, _ = by_svd(frame)
    assert frame.densel.mca().width == np.sum(values / values.sum() >= 1 / 8)
    assert frame.densel.mca(n_components="mean").width == np.sum(values > 1 / 8)
    with pytest.raises(dn.OptionError, match="at most 15"):
        frame.densel.mca(n_components=16)
    with pytest.warns(dn.DenselWarning, match="No axis passes the 'kaiser' rule"):
        assert categories((7, 11)).densel.mca().width == 1


def test_corrections_follow_their_definitions():
    frame, q = categories(), 4
    values, _ = by_svd(frame)
    benzecri = (q / (q - 1) * np.maximum(values - 1 / q, 0)) ** 2
    # Greenacre's total is the mean inertia of the cross-tables of two different columns.
    blocks = [indicators(column.to_frame()) for column in frame]
    tables = [a.T @ b / frame.height for a in blocks for b in blocks if a is not b]
    total = np.mean([(t**2 / np.outer(t.sum(1), t.sum(0))).sum() - 1 for t in tables])
    table = fitted(frame, n_components=2).eigenvalues
    assert table["share"].to_numpy() == pytest.approx(values / values.sum())
    assert table["benzecri"].to_numpy() == pytest.approx(benzecri)
    assert table["benzecri_share"].to_numpy() == pytest.approx(benzecri / benzecri.sum())
    assert table["greenacre_share"].to_numpy() == pytest.approx(benzecri / total)
    assert table["kept"].to_list() == [True] * 2 + [False] * 8


def test_a_level_lies_at_the_scaled_mean_of_its_rows():
    frame = categories()
    z, (values, _) = indicators(frame), by_svd(frame)
    rows = frame.densel.mca(n_components=10).to_numpy()
    expected = z.T @ rows / z.sum(0)[:, None] / np.sqrt(values)
    contribution = z.mean(0)[:, None] / 4 * expected**2 / values
    cos2 = expected**2 / (expected**2).sum(1, keepdims=True)
    levels = fitted(frame, n_components=10).levels
    for name, truth in {"coordinate": expected, "contribution": contribution, "cos2": cos2}.items():
        assert levels[name].to_numpy() == pytest.approx(truth.ravel())


def test_sylva_matches_ade4(on, sylva, reference_dir):
    train, valid = sylva
    recipe = on(train).fit(dn.Clean(), dn.Discretize(), dn.MCA(), target="y")
    step = recipe.steps[-1]
    values = step.eigenvalues["eigenvalue"].to_numpy()
    reference = pl.read_csv(reference_dir / "sylva_mca_eigenvalues.csv")["eigenvalue"]
    np.testing.assert_allclose(values, reference, rtol=0, atol=1e-9)
    assert (len(step.categories), len(step.counts), step.n_components) == (212, 504, 40)
    assert np.sum(values > 1 / 212) == 129
    rows = pl.read_csv(reference_dir / "sylva_mca_validation_rows.csv").drop("row").to_numpy()
    assert_same_axes(on(valid).apply(recipe).drop("y")[:, :5].to_numpy(), rows, 1e-6)


def test_missing_is_a_level_of_its_own(on):
    frame = categories()
    gappy = frame.with_columns(pl.col("c0").replace("1", None), pl.col("c1").replace("2", " "))
    assert_frame_equal(on(gappy).mca(n_components=3), frame.densel.mca(n_components=3))


@pytest.mark.parametrize("unseen", ["new", None])
def test_an_unseen_level_is_average(on, unseen):
    frame = categories()
    recipe = frame.densel.fit(dn.MCA(n_components=3))
    others = frame.drop("c0").head(1)
    average = frame.select("c0").join(others, how="cross").densel.apply(recipe).mean()
    assert_frame_equal(on(others.with_columns(c0=pl.lit(unseen))).apply(recipe), average)


def test_the_type_of_a_category_makes_no_difference(on):
    frame = categories()
    typed = frame.with_columns(
        pl.col("c0").cast(pl.Categorical),
        pl.col("c1").cast(pl.Enum(["3", "unused", "1", "0", "2"])),
        pl.col("c2") == "1",
    )
    assert_frame_equal(on(typed).mca(n_components=3), frame.densel.mca(n_components=3))


def test_level_names_cannot_collide(on):
    frame = pl.DataFrame({"a": ["b_c", "x", "x", "b_c"], "a_b": ["c", "c", "z", "z"]})
    assert on(frame).fit(dn.MCA(n_components=2)).steps[0].spectrum == pytest.approx([0.5, 0.5])


def test_numbers_are_never_taken_for_categories(on):
    frame = labelled()
    assert on(frame).mca(n_components=1).columns == ["signal", "noise", "coin", "mca_1"]
    for columns in (["colour", "coin"], pl.all()):
        with pytest.raises(dn.ColumnError, match="not categorical"):
            on(frame).mca(columns)
    with pytest.raises(dn.ColumnError, match="no categorical columns"):
        on(frame.select("signal")).mca()


def test_an_existing_axis_is_not_overwritten(on):
    with pytest.raises(dn.ColumnError, match="would overwrite 'mca_1'"):
        on(categories().with_columns(mca_1=1.0)).mca(n_components=1)


def test_constant_columns_have_no_axes(on):
    with pytest.raises(dn.DataError, match="constant"):
        on(pl.DataFrame({"a": ["u"] * 3, "b": [True] * 3})).mca()


@pytest.mark.parametrize("sizes", [(3, 1, 2), (40, 30)])
def test_burt_counts_every_two_levels(on, sizes):
    frame = categories(sizes)
    table, z = on(frame).burt(), indicators(frame)
    assert table["count"].to_list() == (z.T @ z).ravel().tolist()
    column, level, other, other_level, count = table.row(-4)
    assert frame.filter(pl.col(column) == level, pl.col(other) == other_level).height == count


def test_correlations_use_the_rows_where_both_are_finite(on):
    random = np.random.default_rng(0)
    values = random.normal(size=(3, 20_000)).cumsum(0)
    values[0, ::7], values[1, ::5] = np.nan, np.inf
    table = on(pl.DataFrame(values.T, ["a", "b", "c"]).with_columns(t=pl.lit("x"))).correlations()
    pairs = [values[[i, j]] for i in range(3) for j in range(3)]
    pairs = [pair[:, np.isfinite(pair).all(0)] for pair in pairs]
    assert table["correlation"].to_list() == pytest.approx([np.corrcoef(p)[0, 1] for p in pairs])
    assert table["n"].to_list() == [pair.shape[1] for pair in pairs]


def test_correlations_survive_extreme_scales(on):
    x, y = np.random.default_rng(0).integers(0, 50, (2, 200)).cumsum(0)
    frame = pl.DataFrame({"y": y, "a": x * 1e300, "b": x * 1e-300, "c": x + 2**62, "same": 0.1})
    r = pytest.approx(np.corrcoef(x, y)[0, 1])
    assert on(frame).correlations()["correlation"][1:5].to_list() == [r, r, r, None]


def test_when_kaisers_bar_passes_none_the_axes_above_chance_stay():
    random = np.random.default_rng(0)
    traits = random.normal(size=(3, 3000))
    answers = (0.8 * np.repeat(traits, 4, axis=0) + random.normal(size=(12, 3000))).T
    frame = pl.DataFrame(answers).densel.discretize_quantiles(bins=8)
    step = frame.densel.fit(dn.MCA()).steps[0]
    assert step.eigenvalues["share"][0] < 1 / 12
    assert 3 <= step.n_components <= 6
    unrelated = pl.DataFrame(random.normal(size=(3000, 12))).densel.discretize_quantiles(bins=8)
    with pytest.warns(dn.DenselWarning, match="nearly unrelated"):
        assert unrelated.densel.mca().width == 1


def test_the_leading_axes_of_very_many_levels_are_those_of_the_whole_spectrum():
    random = np.random.default_rng(0)
    hidden = random.integers(400, size=(6000, 1))
    codes = np.where(random.random((6000, 4)) < 0.3, hidden, random.integers(400, size=(6000, 4)))
    frame = pl.DataFrame(codes).cast(pl.String)
    few, all_ = (frame.densel.fit(dn.MCA(n_components=count)) for count in (3, 21))
    leading, whole = few.steps[0].eigenvalues, all_.steps[0].eigenvalues
    assert leading.height == 3 < 1500 < whole.height
    np.testing.assert_allclose(leading["eigenvalue", "share"], whole["eigenvalue", "share"][:3])
    assert leading["benzecri_share"].is_null().all()
    np.testing.assert_allclose(frame.densel.apply(few), frame.densel.apply(all_)[:, :3], atol=1e-6)
