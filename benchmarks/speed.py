"""How teachset's cost grows, and how much of it is overhead. Times are ratios within one run.

python benchmarks/speed.py DATA_FOLDER [CHECK ...]
"""

from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification
from sklearn.svm import SVC
from teachset.teachers.optimize.duals import PairDuals

import peers
import tasks
import teachset
from measure import agreement, in_new_process, run_checks, timed, with_peak
from teachset.kernels import Gaussian
from teachset.parallel import one_blas_thread
from teachset.teachers.optimize.outer import evaluate, make_blocks

SEEDS = range(3)


def against_kip(data: Path) -> None:
    """The time to KIP's final agreement with the fewest steps that reach it, over three seeds."""
    ratios = []
    for name in tasks.MAIN:
        task = tasks.load(name, data)

        def mean_of(build, task=task):
            found = [timed(partial(build, task.model, task.X_train, task.size, s)) for s in SEEDS]
            return np.mean([(agreement(task, *made), seconds) for made, seconds in found], axis=0)

        goal, kip_seconds = mean_of(peers.load("kip"))
        for steps in 1, 2, 3, 5, 8, 12, 20, 30, 50, 80:
            reached, seconds = mean_of(partial(_short, steps))
            if reached >= goal:
                break
        ratios.append(seconds / kip_seconds if reached >= goal else np.inf)
        print(
            f"{name}: KIP {goal:.1f}% in {kip_seconds:.2f} s; max_iter={steps} {reached:.1f}% in "
            f"{seconds:.2f} s; ratio {ratios[-1]:.2f}"
        )
    print(f"median ratio to KIP's time: {np.median(ratios):.2f} (at most 0.2)")


def _short(steps, model, X, size, seed):
    teacher = teachset.Optimize(max_iter=steps)
    lesson = teachset.teach(model, X, size=size, teacher=teacher, random_state=seed)
    return lesson.X, lesson.y


def one_pass(data: Path) -> None:
    """Loss and gradient, inner solve included, over their bare products and exponentials."""
    for name in "magic", "satellite", "letter":
        with one_blas_thread():
            whole, bare = _pass_times(tasks.load(name, data))
        print(
            f"{name}: {1e3 * whole:.1f} ms, bare {1e3 * bare:.1f} ms, "
            f"ratio {whole / bare:.2f} (at most 2)"
        )


def _pass_times(task: tasks.Task) -> tuple[float, float]:
    rng, kernel, n_classes = (
        np.random.default_rng(0),
        Gaussian(task.model.gamma),
        len(task.model.classes_),
    )
    rows, labels = _short(60, task.model, task.X_train, task.size, 0)
    points = task.X_train[rng.integers(len(task.X_train), size=24_000)]
    own, logits = (
        rng.integers(n_classes, size=24_000),
        -rng.exponential(size=(24_000, n_classes - 1)),
    )
    blocks = make_blocks(kernel, points, own, logits, np.ones(24_000), len(rows))
    duals = PairDuals(
        np.unique(labels, return_inverse=True)[1], np.full(n_classes, 10.0), intercept=True
    )
    scales = np.zeros(len(duals.first))

    def whole() -> None:
        # The rows move, as in a descent, so that the inner solve has work to do.
        evaluate(kernel, duals, rows + rng.normal(0, 0.003, rows.shape), scales, blocks, 1e-3)

    right = kernel.right(rows).astype(np.float32)
    coef = rng.normal(0, 0.1, (n_classes - 1, len(rows))).astype(np.float32)

    def bare() -> None:
        for block in blocks:
            values = right @ block.left
            odds = np.exp(coef @ np.exp(values, out=values))
            values @ block.left.T
            if n_classes > 2:
                coef.T @ odds, odds @ values.T

    # In turns, so that a slow spell of the machine falls on both.
    return tuple(np.median([[timed(f)[1] for f in (whole, bare)] for _ in range(60)], axis=0))


def _teach_made_data(n_rows: int, n_features: int) -> float:
    """The target is fitted to 5,000 of the rows."""
    settings = {"n_informative": min(n_features, 30) - 2, "random_state": 0}
    X, y = make_classification(n_rows, n_features, n_clusters_per_class=3, **settings)
    model, teach = SVC(C=10).fit(X[:5000], y[:5000]), teachset.teach
    lesson, seconds, peak = with_peak(lambda: teach(model, X, size=64))
    print(
        f"{n_rows:,} x {n_features}, {len(model.support_):,} support vectors: {seconds:.1f} s, "
        f"{peak:.0f} MB beyond X, disagreement {lesson.report.disagreement:.2%}",
        flush=True,
    )
    return seconds


def many_rows(data: Path) -> None:
    small, large = (in_new_process(_teach_made_data, n, 10) for n in (100_000, 1_000_000))
    print(f"ten times the rows: {large / small:.2f} times the time (at most 3, and under 500 MB)")


def many_features(data: Path) -> None:
    in_new_process(_teach_made_data, 20_000, 784)
    print("(under 120 s and 2,000 MB)")


if __name__ == "__main__":
    run_checks(__doc__, [against_kip, one_pass, many_rows, many_features])
