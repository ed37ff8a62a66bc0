"""The code in the manual and the docstrings runs, and nothing public is left out of them."""

import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import polars_densel as dn
from polars_densel import dask, estimators
from polars_densel.plot import Plots

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)], ids=lambda p: p.name)
def test_the_code_runs(page, tmp_path):
    # Not as a file: each worker process would run the whole page again, and rewrite its data.
    script = "\n".join(code_of(page))
    command = [sys.executable, "-X", "utf8", "-W", "error::UserWarning", "-c", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def public(owner):
    members = {name: inspect.getattr_static(owner, name) for name in dir(owner) if name[0] != "_"}
    members = {
        name: getattr(one, "fget", getattr(one, "__func__", one)) for name, one in members.items()
    }
    return [
        one
        for one in members.values()
        if getattr(one, "__module__", "").startswith("polars_densel")
    ]


CALLS = [
    *public(dn.DenselNamespace),
    *public(Plots),
    *public(type(pl.col("a").densel)),
    *(dn.densel, dn.challenge_score, dn.Recipe.explain, dn.Recipe.save, dn.Recipe.load),
    *(dn.Model.encode, dask.fit, dask.apply),
    *(estimators.MCA.transform, estimators.MCA.get_feature_names_out),
    *(getattr(estimators, name).fit for name in estimators.__all__),
]
OPTIONS = [
    dn.Clean,
    dn.Select,
    dn.Discretize,
    dn.MCA,
    *(getattr(estimators, name) for name in estimators.__all__),
]
RESULTS = [dn.DenselNamespace, dn.Recipe, dn.Model, dn.Confusion]


@pytest.mark.parametrize("thing", [*CALLS, *OPTIONS], ids=lambda thing: thing.__qualname__)
def test_every_option_is_spelt_out_and_described(thing):
    lines = inspect.getdoc(thing).splitlines()
    for one in inspect.signature(thing).parameters.values():
        assert one.kind is not one.VAR_KEYWORD
        assert one.name == "self" or one.name in [line.lstrip("*") for line in lines]
    assert thing in OPTIONS or "Returns" in lines


@pytest.mark.parametrize(
    "thing", [*CALLS, *OPTIONS, *RESULTS], ids=lambda thing: thing.__qualname__
)
def test_the_example_runs(thing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(
        inspect.getdoc(thing), {"pl": pl, "dn": dn}, "", "", 0
    )
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed


def test_the_overview_and_the_site_have_every_verb():
    for name in (verb.__name__ for verb in public(dn.DenselNamespace)):
        assert f"`{name}`" in (ROOT / "docs" / "api.md").read_text("utf-8")
        assert f"DenselNamespace.{name}\n" in (ROOT / "docs/reference/frame.rst").read_text("utf-8")
