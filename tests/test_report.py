"""The report: what it says, and that it draws offline in a browser."""

import html
import os
import re
import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from support import labelled, two_classes

import polars_densel as dn

SCRIPT = "</script><script>document.title='ran'</script>"


def sections(path):
    """The plain text of each section, without its charts."""
    page = re.sub(r"<svg.*?</svg>", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    page = re.sub(r"</?(code|b|a)\b[^>]*>", "", page)
    found = re.findall(r'<section id="(\w+)">(.*?)</section>', page, flags=re.DOTALL)
    texts = {name: html.unescape(re.sub(r"<[^>]+>", " ", body)) for name, body in found}
    return {name: " ".join(text.split()) for name, text in texts.items()}


@pytest.fixture
def report(tmp_path):
    return lambda frame, target="y", **options: sections(
        frame.densel.report(target, tmp_path / "report.html", **options)
    )


@pytest.fixture(scope="module")
def messy():
    return (
        labelled()
        .sort("y", maintain_order=True)
        .with_row_index("id")
        .with_columns(
            pl.col("signal").cast(pl.String),
            same=1,
            sparse=pl.when(pl.col("id") % 10 == 0).then("noise"),
            nested=pl.concat_list("noise"),
        )
    )


@pytest.fixture(scope="module")
def browser(request):
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        if os.environ.get("CI"):
            request.getfixturevalue("data_dir")
            pytest.fail("Chromium is not on PATH, and CI must open the report in it")
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()


def open_offline(browser, path, charts):
    """Check that these charts draw, with no complaint and no request, and return the page."""
    page, complaints, requests = browser.new_page(offline=True), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    figures = page.locator("figure").all()
    assert [figure.get_attribute("id") for figure in figures] == [f"{c}-chart" for c in charts]
    for figure in figures:
        sizes = figure.locator(".role-mark path").evaluate_all(
            "marks => marks.map(mark => mark.getBoundingClientRect()).map(r => r.width * r.height)"
        )
        assert sum(size > 20 for size in sizes) >= 3
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert (complaints, requests) == ([], [path.as_uri()])
    return page


def test_the_report_says_what_was_dropped_and_selected(report, messy):
    said = report(messy)
    assert "300 rows and 9 columns" in said["summary"]
    assert "2 of 4 columns selected, led by signal, colour." in said["summary"]
    for line in ("a row counter 1 id", "constant 1 same", "cannot be scored 1 nested"):
        assert line in said["dropped"]
    assert re.search(r"90.0% missing.* 1 sparse", said["dropped"])
    assert re.search(r"noise 0\.\d\d no score .* is within chance", said["ranking"])
    assert re.search(r"id 2\.00 2\.00 A row counter", said["suspects"])
    assert "None. Every pair" in said["pairs"]
    assert "model" not in said
    assert report(messy.lazy()) == said


def test_a_leak_is_suspect_and_a_counter_of_shuffled_rows_is_not(report):
    frame = labelled().with_columns(pl.col("signal") / 4 + pl.col("noise"), leak="y")
    said = report(frame.with_row_index("id"))
    assert "1 suspicious column: leak." in said["summary"]


def test_a_column_far_ahead_of_the_rest_is_suspect(report):
    frame = labelled().select("noise", "y", is_c=pl.col("y") == "c")
    assert "is_c 0.00 2.00 It separates some classes" in report(frame)["suspects"]
    assert report(frame.with_columns(is_b=pl.col("y") == "b"))["suspects"].count("None.") == 1


def test_a_counter_stored_as_text_is_suspect_too(report, messy):
    assert "A row counter" in report(messy.select("id", "y").cast(pl.String))["suspects"]


def test_unseparated_pairs_are_told_from_classes_too_small_to_judge(report):
    random = np.random.default_rng(0)
    y = np.repeat(["a", "b", "c", "tiny"], [300, 300, 300, 1])
    said = report(pl.DataFrame({"x": random.normal(5.0 * (y == "c")), "y": y}))["pairs"]
    assert re.search(r"a and b x 0\.\d\d The classes overlap", said)
    assert re.search(r"c and tiny x [12]\.\d\d Too few rows", said)
    assert "a and c" not in said


def test_the_options_of_select_apply_after_cleaning(report, messy):
    frame = messy.with_columns(weight=2)
    said = report(frame, columns=["signal", "noise", "same"], keep="sparse", weights="weight")
    assert "1 of 2 columns selected" in said["summary"]
    assert "weighted by weight" in said["summary"]
    assert "sparse" not in said["dropped"]
    assert "weight" not in said["dropped"]


def test_with_k_the_report_explains_the_joint_choice(report, messy):
    said = report(messy, k=1)
    assert "1 of 4 columns selected, led by signal." in said["summary"]
    assert "one at a time" in said["method"]


def test_a_frame_with_nothing_to_select_still_gets_a_report(report):
    assert "No column was selected" in report(labelled().select("noise", "y"))["ranking"]
    assert "No column is left" in report(two_classes([1] * 9, [1] * 9))["ranking"]


def test_missing_targets_are_mentioned_once(report):
    frame = labelled().with_columns(y=pl.when(pl.row_index() >= 7).then("y"))
    with pytest.warns(dn.DenselWarning, match="missing in 7 rows") as caught:
        assert "It is missing in 7 rows" in report(frame)["summary"]
    assert len(caught) == 1


def test_a_model_is_judged_on_held_out_rows_and_on_these(report):
    frame = labelled().with_columns(predicted=1)
    model = frame.drop("signal").densel.train("y", estimator="tree")
    other = frame.head(90)
    ber = other.densel.predict(model, name="p").densel.ber("y", "p")["ber"].item()
    held_out, own = report(other, model=model)["model"].split("On the rows of this table")
    assert "cross-validation on the 300 rows" in held_out
    assert f"Balanced error rate {model.expected_ber:.2%}" in held_out
    assert f"Balanced error rate {ber:.2%}" in own
    assert "90 labelled rows" in own
    assert "If the model was trained on these rows, the figures flatter it" in own
    with pytest.raises(dn.OptionError, match="The model predicts 'y'"):
        report(frame, "colour", model=model)


def test_a_failed_report_leaves_the_old_file(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(dn.ColumnError, match="Did you mean 'y'"):
        labelled().densel.report("yy", path)
    assert path.read_text() == "old"


def test_the_report_draws_offline_and_names_stay_text(browser, tmp_path):
    frame = labelled().with_columns(coin=pl.col("coin") + (pl.col("y") == "a"))
    frame = frame.with_columns(pl.col("y").replace({"a": "<img src=x>", "b": "{{ 1 }}"}))
    frame = frame.rename({"signal": SCRIPT, "colour": "<i>é</i>", "noise": "", "y": "</title>"})
    model = frame.densel.train("</title>", estimator="tree")
    path = frame.densel.report("</title>", tmp_path / "report.html", model=model)
    page = open_offline(browser, path, ["ranking", "densities", "pairs", "validation", "on_frame"])
    assert page.locator("script, img, i").count() == 0
    assert page.title() == "Which columns tell the classes of </title> apart"
    assert SCRIPT in page.locator("#summary").inner_text()
    assert "<i>é</i>" in page.locator("#densities-chart").text_content()


def test_raw_har_in_the_browser(har_raw, browser, tmp_path):
    path = har_raw.densel.report("classe", tmp_path / "har.html")
    page = open_offline(browser, path, ["ranking", "densities", "pairs"])
    assert page.locator("#suspects td code").all_inner_texts() == [
        "(blank)",
        "raw_timestamp_part_1",
        "num_window",
    ]
    assert "101 columns dropped" in sections(path)["summary"]
    assert path.stat().st_size < 5e6


def test_sylva_in_the_browser(sylva, browser, tmp_path):
    path = sylva[0].densel.report("y", tmp_path / "sylva.html")
    open_offline(browser, path, ["ranking", "densities"])
    assert "of 212 columns selected" in sections(path)["summary"]
    assert "constant 4" in sections(path)["dropped"]
    assert path.stat().st_size < 5e6
