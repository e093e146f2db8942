"""The rows that keep a Gaussian perceptron within a pointwise error, on Appendix E's data.

python benchmarks/pointwise.py DATA_FOLDER [TOLERANCE ...]
"""

import sys
from pathlib import Path
from statistics import mean

import teachset
from teachset.paper.appendix import fit_target
from teachset.paper.data import load_datasets

for dataset in load_datasets(Path(sys.argv[1]))[0]:
    target, cells = fit_target(dataset), []
    for tolerance in map(float, sys.argv[2:] or (0.1, 0.01, 0.001)):
        request = {"metric": "max", "tolerance": tolerance, "size": 182, "X_eval": dataset.X}
        try:
            lesson, remark = teachset.teach(target, dataset.X, **request), ""
        except teachset.ToleranceNotMet as error:
            lesson, remark = error.best, "not met: "
        cells.append(f"{remark}{len(lesson)} rows, {lesson.report.max_error:.2g}")
    whole = {"metric": "max", "size": 182, "X_eval": dataset.X}
    sets = [teachset.teach(target, dataset.X, random_state=seed, **whole) for seed in range(3)]
    cells.append(f"{mean(one.report.max_error for one in sets):.2g}")
    print(f"| {dataset.name.capitalize()} | {' | '.join(cells)} |", flush=True)
