"""The tables that the benchmarks keep, and their way into the manual.

    python benchmarks/results.py [FOLDER]

Every table below a mark in README.md and docs/ is replaced whole. Results are kept in a folder for
each commit and thread count, so that one manual never mixes two. FOLDER is by default this one's.
"""

import argparse
import re
import subprocess
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from measure import machine, n_threads

ROOT = Path(__file__).resolve().parents[1]
CHANGED = "+changes"
MARKED = re.compile(r"(<!-- table: ([\w-]+) -->\n\n)(?:\|.*\n)+")


def _git(*words: str) -> str:
    code = ["--", "src", "benchmarks", "pyproject.toml"]
    return subprocess.check_output(["git", *words, *code], cwd=ROOT, text=True).strip()


@cache
def folder() -> Path:
    """Where this run's results go. It is named for the last commit that changed any code."""
    commit = _git("log", "-1", "--format=%h") + CHANGED * bool(_git("status", "--porcelain"))
    run = {"Commit": commit, "Threads": str(n_threads())} | machine()
    path = ROOT / "out" / "bench" / f"{commit}-{n_threads()}"
    path.mkdir(parents=True, exist_ok=True)
    (path / "run.md").write_text(_top(run) + _line(run.values()))
    return path


def _line(cells: Iterable[Any]) -> str:
    return f"| {' | '.join(map(str, cells))} |\n"


def _top(header: Iterable[str]) -> str:
    return _line(header) + "|---" * len(list(header)) + "|\n"


def keep(name: str, header: Sequence[str], lines: Iterable[Sequence[Any]]) -> None:
    """Print a table as its lines come, and keep it once they all have.

    A name such as "checks.rare" is one part of the table "checks".
    """
    path, text = folder() / f"{name}.md", _top(header)
    print(f"\n{name}\n{text}", end="", flush=True)
    for line in map(_line, lines):
        print(line, end="", flush=True)
        text += line
    path.write_text(text)


def table(kept: Path, name: str) -> str:
    parts = [path.read_text() for path in sorted(kept.glob(f"{name}.*md"))]
    if not parts:
        raise SystemExit(f"{kept} has no table {name!r}. `make bench` measures them all.")
    return parts[0] + "".join(part.split("\n", 2)[2] for part in parts[1:])


def write(kept: Path, pages: Iterable[Path]) -> None:
    if CHANGED in kept.name:
        raise SystemExit("These results are of no commit. Commit the code, and measure again.")
    texts = {
        page: MARKED.sub(lambda mark: mark[1] + table(kept, mark[2]), page.read_text("utf-8"))
        for page in pages
    }
    for page, text in texts.items():
        page.write_text(text, "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?")
    write(parser.parse_args().folder or folder(), [ROOT / "README.md", *ROOT.glob("docs/*.md")])
