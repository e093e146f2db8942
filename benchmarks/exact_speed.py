"""Time the exact set of a cubic perceptron in 20 variables against one pivoted QR.

The targets: under 10 times the QR of an r x 3r matrix, and within 1 GB. The time is the whole
`teach` call, with its refit; the memory is the peak of the whole process.

    python benchmarks/exact_speed.py
"""

import math
import resource
import sys
import time

import numpy as np
from scipy.linalg import qr

import results
from teachset import KernelPerceptron, certify, teach


def main() -> int:
    rng, r = np.random.default_rng(0), math.comb(22, 3)
    model = KernelPerceptron.from_coef(rng.normal(size=r), kernel="poly", degree=3)

    start = time.perf_counter()
    lesson = teach(model)
    teaching = time.perf_counter() - start
    # Linux counts kilobytes, and macOS bytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )

    matrix = rng.normal(size=(r, 3 * r))
    start = time.perf_counter()
    qr(matrix, mode="r", pivoting=True)
    baseline = time.perf_counter() - start

    certified = certify(lesson.X, lesson.y, model).teaches
    result = (
        f"{len(lesson):,} rows, parameter error {lesson.report.parameter_error:.0e}, "
        f"{teaching:.1f} s ({teaching / baseline:.1f} times a pivoted QR), "
        f"{peak / 1e6:.0f} MB in all"
    )
    request = "Cubic perceptron in 20 variables, `Exact()`, one seed"
    results.keep("checks.exact-cubic", ["Request", "Result"], [(request, result)])
    return int(not certified or teaching >= 10 * baseline or peak > 1e9)


if __name__ == "__main__":
    sys.exit(main())
