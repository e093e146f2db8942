"""The records of compare.py, and the tables that they make."""

import json
from typing import Any

import numpy as np
import pandas as pd

import peers
import results
import tasks

FIELDS = ["task", "method", "agreement", "score_error", "accuracy", "target_accuracy"]
FIELDS += ["seconds", "fit_seconds", "limit", "max_iter", "matched"]
SETS = {
    "random": "Random rows",
    "kmeans": "k-means",
    "herding": "Herding",
    "thinning": "Thinning",
    "kip": "KIP",
}
MODELS = {"network": "Network", "trees": "Booster"}


def keep(task: str, method: str, records: list[dict[str, Any]]) -> None:
    """One file each, so that two runs side by side do not overwrite one another."""
    named = [{"task": task, "method": method} | record for record in records]
    (results.folder() / f"{task}.{method}.json").write_text(json.dumps(named))


def kept() -> pd.DataFrame:
    files = results.folder().glob("*.json")
    records = [record for path in files for record in json.loads(path.read_text())]
    return pd.DataFrame(records, columns=FIELDS).astype(dict.fromkeys(FIELDS[2:], float))


def keep_tables() -> None:
    """Means over seeds. A cell that was not measured is empty."""
    means = kept().groupby(["method", "task"]).mean()
    means["ratio"] = means.seconds / means.fit_seconds

    def value(method: str, task: str, field: str = "agreement") -> float:
        return means[field].get((method, task), np.nan)

    def cell(method: str, task: str, field: str = "agreement", style: str = "{:.1f}") -> str:
        found = value(method, task, field)
        return "" if np.isnan(found) else style.format(found)

    def headline(task: str) -> list[Any]:
        best = np.max([value(method, task) for method in peers.PEERS])
        own, other = cell("teachset", task), "" if np.isnan(best) else f"{best:.1f}"
        return [task, tasks.SIZES[task], own, other, *(cell(model, task) for model in MODELS)]

    def costs(task: str) -> list[str]:
        fields = "target_accuracy", "accuracy", "seconds", "ratio"
        short = [cell("short", task), cell("short", task, "seconds", "{:.1f} s")]
        return [task, *(cell("teachset", task, f) for f in fields), ", ".join(filter(None, short))]

    def beside(method: str, task: str) -> str:
        if np.isnan(value(method, task)):
            return cell(method, task, "limit", "over {:.0f} s")
        styles = {"agreement": "{:.2f}", "score_error": "{:.2g}", "seconds": "{:.1f} s"}
        text = ", ".join(cell(method, task, *how) for how in styles.items())
        steps = "{:.0f} steps: " if value(method, task, "matched") else "not by {:.0f}: "
        return cell(method, task, "max_iter", steps) + text

    names, every = tasks.CLASSIFICATION, {"teachset": "teachset"} | SETS | MODELS
    header = ["Data", "Rows", "teachset", "Best other set", *MODELS.values()]
    results.keep("headline", header, map(headline, names))
    lines = ([task, *(cell(method, task) for method in every)] for task in names)
    results.keep("agreement", ["Data", *every.values()], lines)
    header = ["Data", "Target's accuracy", "Student's", "Seconds", "Times the fit", "`max_iter=20`"]
    results.keep("costs", header, map(costs, names))
    rivals = {"dlib": "dlib", "scores": '`metric="rmse"`', "ladder": "Steps to match dlib"}
    lines = ([task, *(beside(method, task) for method in rivals)] for task in tasks.TWO_CLASSES)
    results.keep("dlib", ["Data", *rivals.values()], lines)
