"""Applying recipes to new data, and saving them."""

import hashlib
import json
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from support import labelled

import polars_densel as dn
from polars_densel._recipe import migrations

FIXTURES = Path(__file__).parent / "fixtures"
SAVED = FIXTURES / "recipe-v1.json"
STEPS = {
    "clean": [dn.Clean()],
    "select": [dn.Select(keep="coin")],
    "discretize": [dn.Discretize()],
    "mca": [dn.Discretize("signal"), dn.MCA(n_components=2)],
    "all": [dn.Clean(), dn.Select(), dn.Discretize(), dn.MCA(n_components=2)],
}


def training():
    return labelled(90).with_columns((pl.col("signal") * 100).cast(pl.Int64))


@pytest.fixture(params=STEPS.values(), ids=STEPS, scope="module")
def recipe(request):
    return training().densel.fit(*request.param, target="y")


def test_fitting_and_applying_is_the_method_chain(on):
    frame = training()
    chained = frame.densel.clean().densel.select("y").densel.discretize_quantiles()
    recipe = on(frame).fit(*STEPS["all"], target="y")
    assert_frame_equal(on(frame).apply(recipe), chained.densel.mca(n_components=2, keep="y"))
    assert repr(recipe) == "Recipe(clean -> select -> discretize -> mca, target='y')"
    dropped = recipe.explain().filter(~pl.col("kept")).group_by("step").agg(pl.col("column").sort())
    assert dict(dropped.rows()) == {"select": ["coin", "noise"], "mca": ["colour", "signal"]}


def test_no_step_alters_the_target(on):
    frame = training().with_columns(y=pl.col("y").replace_strict({"a": "1", "b": "2", "c": "3"}))
    for target in (frame["y"], frame["y"].cast(pl.Int8)):
        rows = frame.with_columns(target)
        result = on(rows).apply(on(rows).fit(*STEPS["all"], target="y"))
        assert_frame_equal(result.select("y"), rows.select("y"))


def test_a_later_steps_weights_are_left_alone(on):
    recipe = on(training().with_columns(w=2)).fit(dn.Clean(), dn.Select(weights="w"), target="y")
    assert on(training()).apply(recipe).columns == ["signal", "colour", "y"]


CHANGES = {
    "reordered": lambda frame: frame.select(frame.columns[::-1]),
    "extra": lambda frame: frame.with_columns(extra=pl.lit([1])),
    "floats": lambda frame: frame.cast({"signal": pl.Float64}),
    "text": lambda frame: frame.cast({"signal": pl.String}),
    "padded text": lambda frame: frame.with_columns(signal=pl.format(" {}.0 ", "signal")),
    "categorical": lambda frame: frame.cast({"colour": pl.Categorical}),
    "enum": lambda frame: frame.cast({"colour": pl.Enum(["red", "pink", "blue", "green"])}),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_new_data_is_matched_by_name_and_value(on, recipe, change):
    expected = training().densel.apply(recipe)
    found = on(change(training())).apply(recipe)
    assert_frame_equal(found.cast(expected.schema), expected)


@pytest.mark.parametrize("dtype", [pl.Null, pl.String, pl.Float64])
@pytest.mark.parametrize("name", ["signal", "colour"])
def test_a_column_may_be_all_null_whatever_its_type(on, recipe, name, dtype):
    frame = training()
    expected = frame.with_columns(pl.lit(None, frame.schema[name]).alias(name)).densel.apply(recipe)
    found = on(frame.with_columns(pl.lit(None, dtype).alias(name))).apply(recipe)
    assert_frame_equal(found, expected, check_dtypes=False)


@pytest.mark.parametrize("rows", [0, 1])
def test_a_row_alone_is_as_in_a_batch(on, recipe, rows):
    expected = training().densel.apply(recipe).slice(7, rows)
    assert_frame_equal(on(training().slice(7, rows)).apply(recipe), expected, check_exact=True)


def test_the_target_may_be_absent(on, recipe):
    expected = training().densel.apply(recipe).drop("y")
    assert_frame_equal(on(training().drop("y")).apply(recipe), expected)


def test_dropped_and_kept_columns_may_be_absent(on):
    recipe = training().densel.fit(dn.Clean(), dn.Select(keep="coin"), target="y")
    assert on(training().select("colour", "signal")).apply(recipe).columns == ["signal", "colour"]


@pytest.mark.parametrize("last", [[], [dn.Discretize()], [dn.MCA(n_components=1)]])
@pytest.mark.parametrize("name", ["signal", "colour"])
def test_a_needed_column_is_named(on, last, name):
    recipe = training().densel.fit(dn.Clean(), dn.Select(), *last, target="y")
    with pytest.raises(dn.ColumnError, match=f"'{name}'. Did you mean '{name} '"):
        on(training().rename({name: f"{name} "})).apply(recipe)


@pytest.mark.parametrize("wrong", ["many", "1,5", "1,234"])
def test_text_that_is_no_sure_number_is_named(on, wrong):
    recipe = training().densel.fit(dn.Discretize("signal"))
    with pytest.raises(dn.DataError, match=f"'signal' held numbers.*now holds '{wrong}'"):
        on(training().with_columns(signal=pl.lit(wrong))).apply(recipe)


def test_the_decimal_mark_of_training_settles_new_text(on):
    recipe = pl.DataFrame({"x": ["1,5", "2,5"]}).densel.fit(dn.Clean())
    assert on(pl.DataFrame({"x": ["1,234", "1.000"]})).apply(recipe)["x"].to_list() == [1.234, 1000]


def test_flags_and_times_are_matched_by_value(on):
    frame = pl.DataFrame({"flag": [True, False], "day": [date(2024, 1, 2), date(2024, 3, 4)]})
    recipe = frame.densel.fit(dn.Clean())
    new = pl.DataFrame({"flag": ["TRUE", "0"], "day": [datetime(2024, 1, 2), datetime(2024, 3, 4)]})
    assert_frame_equal(on(new).apply(recipe), frame)
    for name, wrong in (("flag", "perhaps"), ("day", "01/02/2024"), ("day", 5), ("flag", b"1")):
        with pytest.raises(dn.DenselError, match=f"Column '{name}'"):
            on(frame.with_columns(pl.lit(wrong).alias(name))).apply(recipe)


def test_hars_test_file_is_cleaned_like_its_training_file(on, har_raw, data_dir):
    recipe = har_raw[:, 7:].densel.fit(dn.Clean(), target="classe")
    new = pl.read_csv(data_dir / "har" / "pml-testing.csv.gz")
    cleaned = on(new).apply(recipe)
    assert cleaned.shape == (20, 52)
    assert_frame_equal(cleaned, new.select(cleaned.columns))


def test_a_saved_recipe_comes_back_exactly(recipe, tmp_path):
    recipe.save(tmp_path / "recipe.json")
    loaded = dn.Recipe.load(tmp_path / "recipe.json")
    assert loaded == recipe
    assert_frame_equal(
        training().densel.apply(loaded), training().densel.apply(recipe), check_exact=True
    )


def test_a_file_of_version_1_still_gives_its_output(on):
    recipe = dn.Recipe.load(SAVED)
    assert [step.kind for step in recipe.steps] == ["clean", "select", "discretize", "mca"]
    found = on(pl.read_csv(FIXTURES / "recipe-v1-input.csv")).apply(recipe)
    assert_frame_equal(
        found, pl.read_csv(FIXTURES / "recipe-v1-output.csv"), abs_tol=1e-12, rel_tol=0
    )


def test_spacing_and_line_ends_do_not_matter(tmp_path):
    text = json.dumps(json.loads(SAVED.read_bytes()), indent=4)
    (tmp_path / "recipe.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert dn.Recipe.load(tmp_path / "recipe.json") == dn.Recipe.load(SAVED)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: "[]", "not a recipe"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "version 3.*upgrade"),
        (lambda text: text.replace('"codes": false', '"codes": true'), "edited or damaged"),
    ],
)
def test_a_damaged_file_is_told_so(tmp_path, damage, message):
    (tmp_path / "recipe.json").write_text(damage(SAVED.read_text("utf-8")), "utf-8")
    with pytest.raises(dn.RecipeError, match=f"recipe.json.*{message}"):
        dn.Recipe.load(tmp_path / "recipe.json")


snippets = st.binary(max_size=4) | st.sampled_from([b"1", b"NaN", b"null", b'"', b"{}", b"\\ud800"])


@settings(max_examples=10 * settings().max_examples)
@given(st.integers(0, SAVED.stat().st_size), st.integers(0, 40), snippets)
def test_any_damage_is_refused_or_harmless(tmp_path_factory, start, length, snippet):
    whole, path = SAVED.read_bytes(), tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_bytes(whole[:start] + snippet + whole[start + length :])
    try:
        loaded = dn.Recipe.load(path)
    except dn.RecipeError:
        return
    assert loaded == dn.Recipe.load(SAVED)


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def fill_the_disk(path, text, **_):
        path.write_bytes(text.encode()[:100])
        raise OSError(28, "No space left on device")

    path = tmp_path / "recipe.json"
    path.write_bytes(SAVED.read_bytes())
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match=r"No space.*recipe\.json"):
        training().densel.fit(dn.Clean()).save(path)
    assert path.read_bytes() == SAVED.read_bytes()
    assert list(tmp_path.iterdir()) == [path]


def rewritten(folder, change):
    """The saved recipe after a change, with the checksum that the format describes."""
    content = json.loads(SAVED.read_bytes())
    del content["checksum"]
    change(content)
    compact = json.dumps(content, separators=(",", ":"))
    path = folder / "recipe.json"
    path.write_text(
        json.dumps(content | {"checksum": hashlib.sha256(compact.encode()).hexdigest()})
    )
    return path


@pytest.mark.parametrize(
    ("at", "fields", "message"),
    [
        (0, {"columns": ["x"]}, "'columns' of the clean step"),
        (0, {"parsed": {"x": 1}}, "'parsed' of the clean step"),
        (0, {"extra": 1}, "'extra' of the clean step"),
        (0, {"columns": {"x": "dtype_to_ffiname"}}, "is no type"),
        (0, {"step": "os:system"}, "no kind of step"),
        (1, {"scores": {"x": "high"}}, "'scores' of the select step"),
        (1, {"selected": ["absent"]}, "do not agree"),
        (0, {"parsed": {"x": "dot"}}, "do not agree"),
        (2, {"codes": 1}, "'codes' of the discretize step"),
        (2, {"labels": {}}, "do not agree"),
        (3, {"axes": [[float("nan")]]}, "'axes' of the mca step"),
        (3, {"counts": [1]}, "do not agree"),
    ],
)
def test_fields_are_checked_even_if_the_checksum_is_right(tmp_path, at, fields, message):
    path = rewritten(tmp_path, lambda content: content["steps"][at].update(fields))
    with pytest.raises(dn.RecipeError, match=message):
        dn.Recipe.load(path)


def test_an_older_file_goes_through_every_migration_and_a_current_one_through_none(
    tmp_path, monkeypatch
):
    def suffix(letter):
        return lambda content: content | {"target": content["target"] + letter}

    target = dn.Recipe.load(SAVED).target
    monkeypatch.setattr(
        migrations, "MIGRATIONS", [*migrations.MIGRATIONS, suffix("2"), suffix("3")]
    )
    dn.Recipe.load(SAVED).save(tmp_path / "recipe.json")
    assert dn.Recipe.load(tmp_path / "recipe.json").target == target + "23"
