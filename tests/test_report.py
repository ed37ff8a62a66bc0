"""The report: what it says, and that it draws offline in a browser."""

import html
import os
import re
import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from support import labelled, two_classes, unwarned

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
    assert page.locator("#summary").evaluate("e => e.getBoundingClientRect().bottom") < 720
    assert page.evaluate("document.body.scrollHeight") < 2500
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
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


def test_the_report_says_what_matters_what_leaks_and_what_was_dropped(report, messy):
    said = report(messy)
    assert "300 rows and 9 columns" in said["summary"]
    assert "2 of 4 columns selected." in said["summary"]
    assert re.search(r"1 column looks like a leak id: It is like a clock", said["summary"])
    rate = messy.filter(colour="blue").select((pl.col("y") == "c").mean()).item()
    assert f"When colour is blue, class c is more common: {rate:.1%} of rows" in said["summary"]
    for line in ("a row counter 1 id", "constant 1 same", "cannot be scored 1 nested"):
        assert line in said["dropped"]
    assert re.search(r"90.0% missing.* 1 sparse", said["dropped"])
    assert re.search(r"noise 0\.\d\d no score .* is within chance", said["ranking"])
    assert "None. Every pair" in said["pairs"]
    assert "model" not in said
    assert report(messy.lazy()) == said


@pytest.fixture(scope="module")
def customers():
    random = np.random.default_rng(0)
    tenure, calls, noise = random.uniform(0, 100, (3, 3000))
    left = random.logistic(size=3000) < (calls / 2 - tenure) / 25
    return pl.DataFrame({"tenure": tenure, "calls": calls, "noise": noise, "y": left})


def test_the_summary_says_which_way_and_how_far(report, customers):
    said = report(customers)["summary"]
    found = re.search(
        r"The lower tenure is, .* y = True is: (\d+)% of rows when it is up to (\S+)", said
    )
    rate = customers.filter(pl.col("tenure") <= float(found[2]))["y"].mean()
    assert int(found[1]) == round(100 * rate)
    assert f"({rate / customers['y'].mean():.1f} times the average)" in said
    assert "The higher calls is" in said
    assert "noise" not in said
    assert "No column looks like a leak" in said


def test_with_a_model_it_explains_that_models_columns(report, customers):
    model = customers.drop("tenure").densel.train("y", estimator="tree")
    said = report(customers, model=model, threshold=1.9)
    assert "The higher calls is" in said["summary"]
    assert "tenure" not in said["summary"]
    assert "selected" not in said["summary"]
    verdict = f"wrong {model.expected_ber:.0%} of the time .* where guessing is wrong 50%"
    assert re.search(verdict, said["summary"])
    assert "noise is used, but shows no clear effect on its own" in said["summary"]
    assert model.scheme in said["summary"]
    assert "a score for being True" in said["cutoffs"]


def test_a_model_that_uses_a_leak_is_doubted(report, customers):
    frame = customers.with_columns(reason=pl.when("y").then(pl.lit("price")))
    with pytest.warns(dn.DenselWarning, match="may be using a leak. 'reason'"):
        model = frame.densel.train("y", estimator="tree")
    said = report(frame, model=model, columns="tenure")["summary"]
    assert re.search(r"1 column looks like a leak reason: .* The model uses it", said)
    assert "expect worse in real use" in said


def test_given_columns_leave_the_rates_as_they_are(report, customers):
    def first_sentence(**options):
        return re.search(r"The lower tenure.*?average\)", report(customers, **options)["summary"])[
            0
        ]

    assert first_sentence(given="calls") == first_sentence()


def test_a_hump_is_no_trend(report, customers):
    rate = np.interp(customers["calls"], [0, 80, 100], [0, 0.8, 0.3])
    said = report(customers.select("calls", y=pl.col("noise") < 100 * rate))["summary"]
    assert re.search(r"When calls is [78]\d\S* to", said)


def test_a_small_class_that_fills_a_small_bin(report):
    y = np.repeat(["a", "b", "rare"], [500, 500, 15])
    flag = np.where(y == "rare", 2, np.arange(1015) % 2)
    frame = pl.DataFrame({"x": flag, "z": flag, "y": y, "c": np.arange(1015) % 12})
    frame = frame.select("x", "z", y=pl.when(pl.col("y") == "rare").then("y").otherwise("c"))
    assert "When x is 2, class rare is more common: 100% of rows" in report(frame)["summary"]


def test_a_band_of_one_value_is_named_by_it(report, customers):
    said = report(customers.select("tenure", y=pl.col("y") * pl.col("noise")))["summary"]
    assert f"low (0; {1 - customers['y'].mean():.0%})" in said


def test_a_numeric_target(report, customers):
    said = report(customers.select("calls", y=pl.col("noise") + pl.col("calls")))["summary"]
    assert "y is a number" in said
    assert "The higher calls is, the more common a high y is" in said


def test_many_classes_get_a_small_page_that_says_what_is_left_out(report, tmp_path):
    random, y = np.random.default_rng(0), np.arange(9000) % 300
    values = random.normal(random.normal(size=(300, 2))[y])
    said = report(pl.DataFrame(values).with_columns(y=y))
    assert "Of 300 classes, each panel draws only" in said["why"]
    assert "And 200 more" in said["method"]
    assert (tmp_path / "report.html").stat().st_size < 1e6


def test_a_counter_stored_as_text_is_suspect_too(report, messy):
    assert "id: It is like a clock" in report(messy.select("id", "y").cast(pl.String))["summary"]


def test_unseparated_pairs_are_told_from_classes_too_small_to_judge(report):
    random = np.random.default_rng(0)
    y = np.repeat(["a", "b", "c", "tiny"], [300, 300, 300, 1])
    said = report(pl.DataFrame({"x": random.normal(5.0 * (y == "c")), "y": y}))["pairs"]
    assert re.search(r"a and b x 0\.\d\d The classes overlap", said)
    assert re.search(r"c and tiny x [12]\.\d\d Too few rows", said)
    assert "a and c" not in said


def test_the_options_of_select_apply_after_cleaning(report, messy):
    frame = messy.with_columns(weight=2, signal=pl.col("signal").cast(float) + 3 * pl.col("noise"))
    said = report(frame, columns=["signal", "noise", "same"], keep="sparse", weights="weight")
    assert "1 of 2 columns selected" in said["summary"]
    assert "weighted by weight" in said["summary"]
    assert "sparse" not in said["dropped"]
    assert "weight" not in said["dropped"]


def test_with_k_the_report_explains_the_joint_choice(report, messy):
    said = report(messy.drop("signal"), k=1)
    assert "When colour is" in said["summary"]
    assert "1 of 3 columns selected." in said["summary"]
    assert "one at a time" in said["method"]


def test_a_frame_with_nothing_to_select_still_gets_a_report(report):
    assert "No column stands out" in report(labelled().select("noise", "y"))["summary"]
    assert "No column is left" in report(two_classes([1] * 9, [1] * 9))["summary"]


def test_missing_targets_are_mentioned_once(report):
    frame = labelled().with_columns(y=pl.when(pl.row_index() >= 7).then("y"))
    with pytest.warns(dn.DenselWarning, match="missing in 7 rows") as caught:
        assert "target is missing in 7 rows" in report(frame)["summary"]
    assert len(caught) == 1


def test_a_model_is_judged_on_held_out_rows_and_on_these(report):
    frame = labelled().with_columns(predicted=1)
    model = frame.drop("signal").densel.train("y", estimator="tree")
    other = frame.head(90)
    ber = other.densel.predict(model, name="p").densel.ber("y", "p")["ber"].item()
    held_out, own = report(other, model=model)["model"].split("On the rows of this table")
    assert "cross-validation on 300 rows" in held_out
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
    with unwarned():
        model = frame.densel.train("</title>", estimator="tree")
    path = frame.densel.report("</title>", tmp_path / "report.html", model=model)
    page = open_offline(browser, path, ["why", "validation", "on_frame", "ranking", "pairs"])
    assert page.locator("script, img, i").count() == 0
    assert page.title() == "What tells apart the classes of </title>"
    assert SCRIPT in page.locator("#summary").inner_text()
    assert "<i>é</i>" in page.locator("#why-chart").text_content()


def test_raw_har_in_the_browser(har_raw, browser, tmp_path):
    path = har_raw.densel.report("classe", tmp_path / "har.html")
    page = open_offline(browser, path, ["why", "more", "ranking", "pairs"])
    assert set(page.locator("#leaks li code").all_inner_texts()) == {
        "(unnamed column)",
        "raw_timestamp_part_1",
        "cvtd_timestamp",
        "num_window",
    }
    assert "101 columns dropped" in sections(path)["dropped"]
    assert path.stat().st_size < 5e6


def test_sylva_in_the_browser(sylva, browser, tmp_path):
    path = sylva[0].densel.report("y", tmp_path / "sylva.html")
    open_offline(browser, path, ["why", "more", "ranking"])
    assert "of 212 columns selected" in sections(path)["summary"]
    assert "constant 4" in sections(path)["dropped"]
    assert path.stat().st_size < 5e6
