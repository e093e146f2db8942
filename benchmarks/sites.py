"""The command on made data in several files: inference across sites, and data beyond memory.

python benchmarks/sites.py

The second part writes 1.3 GB of temporary files.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit

import results
import teachset

FAMILIES = {"logistic": sm.families.Binomial(), "poisson": sm.families.Poisson()}


def command(folder: Path, *words: Any) -> tuple[float, float]:
    """Run it, and return its seconds and its peak megabytes."""
    start, line = perf_counter(), [sys.executable, "-m", "teachset", *map(str, words)]
    with (log := folder / "log").open("w") as output:
        process = subprocess.Popen(line, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(log.read_text())
    return perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def site(kind: str, n_rows: int, slopes: Any, rng: np.random.Generator) -> pd.DataFrame:
    """Each site has its own means, and its columns are correlated."""
    X = rng.normal(size=(n_rows, len(slopes))) + 0.5 * rng.normal(size=(n_rows, 1))
    X = (X + 0.5 * rng.normal(size=len(slopes))).round(3)
    score = X @ slopes / np.sqrt(len(slopes)) - 0.5
    y = rng.binomial(1, expit(score)) if kind == "logistic" else rng.poisson(np.exp(score / 2))
    return pd.DataFrame(X).add_prefix("x").assign(label=y)


def inference(folder: Path, kind: str, seed: int) -> tuple[float, float]:
    """Return the worst coefficient's gap in standard errors, and the worst standard error's."""
    rng, names = np.random.default_rng(seed), ["north", "south", "east", "west"]
    slopes = rng.normal(size=10)
    tables = [site(kind, 10_000, slopes, rng) for _ in names]
    for name, table in zip(names, tables, strict=True):
        table.to_csv(folder / f"{name}.csv", index=False)
        learner = ("--fit", kind) if name == names[0] else ("--like", names[0])
        options = "--size", 200, "--seed", seed, "-o", name
        command(folder, "condense", f"{name}.csv", *learner, *options)
    command(folder, "merge", *names, "-o", "pooled")

    merged, whole = pd.read_csv(folder / "pooled" / "rows.csv"), pd.concat(tables)
    found, wanted = (
        sm.GLM(
            rows["label"],
            sm.add_constant(rows.filter(like="x")),
            FAMILIES[kind],
            freq_weights=rows.get("weight"),
        ).fit()
        for rows in (merged, whole)
    )
    gaps = (found.params - wanted.params) / wanted.bse, found.bse / wanted.bse - 1
    return gaps[0].abs().max(), gaps[1].abs().max()


def four_sites(folder: Path) -> Iterator[tuple[str, str]]:
    for kind in FAMILIES:
        coefficient, error = np.mean([inference(folder, kind, seed) for seed in range(3)], 0)
        yield (
            f"Four sites of 10,000 x 10, 200 rows each, `--fit {kind}`",
            f"statsmodels' coefficients within {coefficient:.2g} standard errors of the pooled "
            f"fit's, and standard errors within {error:.2%}",
        )


def many_files(folder: Path) -> Iterator[tuple[str, str]]:
    rng = np.random.default_rng(0)
    slopes, names = rng.normal(size=20), [f"part{number}.csv" for number in range(100)]
    for name in names:
        site("logistic", 100_000, slopes, rng).to_csv(folder / name, index=False)
    costs = {
        count: command(folder, "condense", *names[:count], "--fit", "logistic", "-o", f"set{count}")
        for count in (10, 30, 100)
    }
    for count, (seconds, megabytes) in costs.items():
        yield f"{count} files of 100,000 x 20, one seed", f"{seconds:.0f} s, {megabytes:.0f} MB"

    # This comes last, since a child's peak memory starts at its parent's.
    lesson, fresh = teachset.load(folder / "set30"), site("logistic", 100_000, slopes, rng)
    whole = pd.concat(pd.read_csv(folder / name) for name in names[:30])
    target = lesson.learner().fit(whole.drop(columns="label"), whole["label"])
    X = fresh.drop(columns="label")
    agreement = lesson.fit().score(X, target.predict(X))
    yield "The 30 files' logistic set", f"{len(lesson)} rows, agreement {agreement:.3%}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        for part in four_sites, many_files:
            name = f"condensing.sites-{part.__name__}"
            results.keep(name, ["Request", "Result"], part(Path(place)))
