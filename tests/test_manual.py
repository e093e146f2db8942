"""The examples that readers copy."""

import re
import runpy
import sys
from pathlib import Path

import pytest

import teachset
from teachset import limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    """Each padded to its place on the page, so that a traceback names the page's own line."""
    text = page.read_text(encoding="utf-8")
    found = re.finditer(r"^```python\n(.*?)^```", text, flags=re.S | re.M)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in found]


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
@pytest.mark.slow
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks(page):
        exec(compile(code, page, "exec"), names)


def test_the_readme_links_every_page():
    linked = re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text(encoding="utf-8"))
    assert {*linked, "index.md"} == {page.name for page in PAGES[1:]}


def test_the_manual_states_the_limits_that_are_enforced():
    stated = re.findall(r"^\| .* \| ([\d,]+)\b", (ROOT / "docs/choosing.md").read_text(), re.M)
    # The limit on a file's bytes stands with the tables.
    names = [name for name in vars(limits) if re.match("MAX_(?!FILE)", name)]
    assert sorted(stated) == sorted(f"{getattr(limits, name):,}" for name in names)


def test_the_iris_demo_retrains_from_its_rows(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["iris.py", str(tmp_path / "iris")])
    runpy.run_path(str(ROOT / "examples" / "iris.py"))
    assert int(re.search(r"on (\d+) of 100", capsys.readouterr().out)[1]) >= 98
    assert len(teachset.load(tmp_path / "iris")) <= 42


def test_the_api_page_lists_every_public_name():
    listed = re.findall(
        r"^\.\. auto\w+:: (?:teachset\.)?(\w+)", (ROOT / "docs/api.md").read_text(), re.M
    )
    assert set(listed) == set(teachset.__all__)
    assert all(getattr(teachset, name).__doc__ for name in teachset.__all__)
