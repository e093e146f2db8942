"""The examples that readers copy."""

import re
import runpy
import sys
from pathlib import Path

import pytest

import teachset

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_a_pages_code_runs_and_prints_a_report(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), flags=re.S))
    exec(compile(code, page, "exec"), {})
    assert "disagreement" in capsys.readouterr().out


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
