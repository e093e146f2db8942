"""The tables that the benchmarks keep, and their way into the manual.

    python benchmarks/results.py [FOLDER]

Every table below a mark in README.md and docs/ is replaced whole. Results are kept in a folder for
each commit and thread count, so that one manual never mixes two. FOLDER is by default this one's.
A run of uncommitted code, or with a flag such as --seeds, is a trial, and is kept apart.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import teachset
from measure import machine, n_threads

ROOT = Path(__file__).resolve().parents[1]
TRIAL = "+trial"
MARKED = re.compile(r"(<!-- table: ([\w-]+) -->\n\n)(?:\|.*\n)+")


def _git(*words: str) -> str:
    line = ["git", *words, "--", "src", "benchmarks", "pyproject.toml"]
    return subprocess.run(line, cwd=ROOT, capture_output=True, text=True).stdout.strip()


# These are read as a script starts, since the checkout may change while it runs.
_COMMIT, _CHANGES = _git("log", "-1", "--format=%h"), _git("status", "--porcelain")


@cache
def folder() -> Path:
    """Where this run's results go. It is named for the last commit that changed any code."""
    is_ours = _COMMIT and Path(teachset.__file__).is_relative_to(ROOT / "src")
    has_flags = any(word.startswith("--") for word in sys.argv)
    commit = _COMMIT + TRIAL * bool(_CHANGES or has_flags or not is_ours)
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
    if TRIAL in kept.name:
        raise SystemExit("These results are a trial. Commit the code, and run `make bench`.")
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
