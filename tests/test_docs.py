"""The manual's code runs, and its links and signatures are true."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import polars_densel as dn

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


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, member in vars(dn.DenselNamespace).items()
        if inspect.isfunction(member) and name[0] != "_"
    ],
)
def test_the_reference_shows_each_signature(name):
    signature = inspect.signature(getattr(dn.DenselNamespace, name))
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values()][1:]
    written = f"`{name}{inspect.Signature(bare)}`".replace("'", '"')
    assert written in (ROOT / "docs" / "api.md").read_text("utf-8")
