"""The results that the benchmarks keep, and their tables.

    python benchmarks/results.py [FOLDER] [--write]

With --write, each table replaces the one below its mark in README.md and docs/benchmarks.md.
A cell that was not measured keeps the figure that the page has.
"""

import argparse
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import peers
import tasks

ROOT = Path(__file__).resolve().parents[1]
FOLDER = Path("out/bench")
NAMES = {
    "teachset": "teachset",
    "short": "teachset, `max_iter=20`",
    "random": "random rows",
    "kmeans": "k-means",
    "herding": "herding",
    "thinning": "thinning",
    "kip": "KIP",
}
FIELDS = ["task", "method", "agreement", "score_error", "accuracy", "target_accuracy"]
FIELDS += ["seconds", "cpu", "fit_seconds", "limit", "max_iter", "matched"]


def keep(folder: Path, task: str, method: str, records: list[dict[str, Any]]) -> None:
    """One file each, so that two runs side by side do not overwrite one another."""
    (folder / method).mkdir(parents=True, exist_ok=True)
    named = [{"task": task, "method": method} | record for record in records]
    (folder / method / f"{task}.json").write_text(json.dumps(named))


def kept(folder: Path) -> pd.DataFrame:
    records = [one for path in folder.glob("*/*.json") for one in json.loads(path.read_text())]
    return pd.DataFrame(records, columns=FIELDS).astype(dict.fromkeys(FIELDS[2:], float))


def markdown(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, rule, *lines])


def comparisons(folder: Path) -> dict[str, str]:
    """Means over seeds. A cell that was not measured is empty."""
    means = kept(folder).groupby(["method", "task"]).mean()
    if means.empty:
        return {}
    means["ratio"] = means.seconds / means.fit_seconds
    names = tasks.CLASSIFICATION

    def value(method: str, task: str, field: str) -> float:
        return means[field].get((method, task), np.nan)

    def cell(method: str, task: str, field: str, style: str) -> str:
        found = value(method, task, field)
        return "" if np.isnan(found) else style.format(found)

    def headline(task: str) -> list[str]:
        best = np.max([value(m, task, "agreement") for m in peers.PEERS])
        dlib = cell("dlib", task, "agreement", "{:.1f}%")
        dlib = dlib or cell("dlib", task, "limit", "over {:.0f} s")
        own = [
            cell("teachset", task, *how)
            for how in [("agreement", "{:.1f}%"), ("seconds", "{:.1f}")]
        ]
        return [task, str(tasks.SIZES[task]), *own, "" if np.isnan(best) else f"{best:.1f}%", dlib]

    def across(text: str, method: str, field: str, style: str = "{:.1f}") -> list[str]:
        return [text, *(cell(method, task, field, style) for task in names)]

    agreements = [across(text, method, "agreement", "{:.2f}") for method, text in NAMES.items()]
    own = [
        across("The target's accuracy, %", "teachset", "target_accuracy"),
        across("The student's accuracy, %", "teachset", "accuracy"),
        across("Seconds to teach", "teachset", "seconds"),
        across("The same, over the target's fit", "teachset", "ratio"),
        across("Seconds with `max_iter=20`", "short", "seconds"),
    ]
    header = ["Data", "Rows", "teachset", "Its seconds", "Best of five other sets", "dlib's model"]
    rivals = {
        "dlib": "dlib's `reduce`",
        "teachset": "teachset",
        "scores": 'teachset, `metric="rmse"`',
        "ladder": "The same, with the least `max_iter` that matches dlib",
    }

    def beside(method: str, task: str) -> str:
        if np.isnan(value(method, task, "agreement")):
            return cell(method, task, "limit", "over {:.0f} s")
        styles = {"agreement": "{:.2f}%", "score_error": "{:.2g}", "seconds": "{:.1f} s"}
        text = ", ".join(cell(method, task, *how) for how in styles.items())
        steps = "{:.0f} steps: " if value(method, task, "matched") else "not by {:.0f} steps: "
        return cell(method, task, "max_iter", steps) + text

    return {
        "headline": markdown(header, map(headline, names)),
        "agreement": markdown(["", *names], agreements),
        "accuracy": markdown(["", *names], own),
        "dlib": markdown(
            ["", *rivals.values()],
            ([task, *(beside(m, task) for m in rivals)] for task in tasks.TWO_CLASSES),
        ),
    }


def keep_check(folder: Path, name: str, lines: list[tuple[str, str]]) -> None:
    (folder / "checks").mkdir(parents=True, exist_ok=True)
    text = "\n".join(f"| `{name}` | {request} | {result} |" for request, result in lines)
    (folder / "checks" / f"{name}.md").write_text(text)


def checks(folder: Path) -> dict[str, str]:
    found = [path.read_text() for path in sorted(folder.glob("checks/*.md"))]
    header = "| Check | Request | Result |\n| --- | --- | --- |"
    return {"checks": "\n".join([header, *found])} if found else {}


def show(tables: dict[str, str]) -> None:
    for name, table in tables.items():
        print(f"\n<!-- table: {name} -->\n{table}")


def merged(old: str, new: str) -> str:
    """``new``, with ``old``'s figure in each cell and line that was not measured."""
    (names, _, *before), (header, rule, *lines) = (
        [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
        for table in (old, new)
    )
    known = {
        (line[0], name): cell for line in before for name, cell in zip(names, line, strict=True)
    }
    filled = [
        [cell or known.get((line[0], name), "") for name, cell in zip(header, line, strict=True)]
        for line in lines
    ]
    measured = {line[0] for line in lines}
    if header == names:
        filled += [line for line in before if line[0] not in measured]
    order = list(dict.fromkeys(line[0] for line in [*before, *lines]))
    filled.sort(key=lambda line: order.index(line[0]))
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, rule, *filled])


def rewritten(page: str, tables: dict[str, str]) -> str:
    def new(found: re.Match[str]) -> str:
        mark, name, old = found.groups()
        return mark + (merged(old, tables[name]) if name in tables else old)

    return re.sub(r"(<!-- table: (\w+) -->\n\n)((?:\|.*\n)+)", new, page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", default=FOLDER)
    parser.add_argument("--write", action="store_true", help="put the tables into the manual")
    options = parser.parse_args()
    tables = comparisons(options.folder) | checks(options.folder)
    if not tables:
        parser.error(f"{options.folder} holds no results. Run compare.py or checks.py first.")
    show(tables)
    for page in [ROOT / "README.md", ROOT / "docs" / "benchmarks.md"] * options.write:
        page.write_text(rewritten(page.read_text(), tables))


if __name__ == "__main__":
    main()
