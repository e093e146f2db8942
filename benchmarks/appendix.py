"""The paper's Appendix E: what `Taylor` reaches, and the rows that keep a pointwise error.

python benchmarks/appendix.py DATA_FOLDER
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import results
import teachset
from teachset.paper.appendix import experiment, fit_target
from teachset.paper.data import Dataset, load_datasets

TOLERANCES = 0.1, 0.01, 0.001
PAPERS_ROWS = 182


def taylor(dataset: Dataset) -> Iterator[list[Any]]:
    found = experiment(dataset, lambda *_: None)
    styles = {"size": ".0f", "risk_gap": ".0e", "max_error": ".2g", "disagreement": ".2%"}
    for degree in 5, 12:
        cells = (format(found.median(degree, figure), style) for figure, style in styles.items())
        yield [f"{dataset.name.capitalize()}, {degree}", *cells]


def pointwise(dataset: Dataset) -> Iterator[str]:
    target = fit_target(dataset)
    request = {"metric": "max", "size": PAPERS_ROWS, "X_eval": dataset.X}
    yield dataset.name.capitalize()
    for tolerance in TOLERANCES:
        try:
            lesson, remark = teachset.teach(target, dataset.X, tolerance=tolerance, **request), ""
        except teachset.ToleranceNotMet as error:
            lesson, remark = error.best, "not met: "
        yield f"{remark}{len(lesson)}, {lesson.report.max_error:.2g}"
    sets = [teachset.teach(target, dataset.X, random_state=seed, **request) for seed in range(3)]
    yield f"{mean(one.report.max_error for one in sets):.2g}"


if __name__ == "__main__":
    datasets = load_datasets(Path(sys.argv[1]))[0]
    header = ["Data, degree", "Rows", "Risk gap", "Largest error", "Disagreement"]
    results.keep("taylor", header, (line for dataset in datasets for line in taylor(dataset)))
    header = ["Data", *(f"`ε={tolerance}`" for tolerance in TOLERANCES), f"`size={PAPERS_ROWS}`"]
    results.keep("pointwise", header, (list(pointwise(dataset)) for dataset in datasets))
