"""What teachset reaches beyond the SVC tasks at a fixed size, with default settings.

python benchmarks/quality.py DATA_FOLDER [CHECK ...]
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_moons
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import tasks
import teachset
from measure import run_checks, timed


def _show(what: str, model, X, X_test, **request) -> None:
    """Three seeds. The teacher sees ``X`` only, and the test rows are scored here."""
    wanted, found = model.predict(X_test), []
    for seed in range(3):
        lesson, seconds = timed(lambda s=seed: teachset.teach(model, X, random_state=s, **request))
        said = lesson.learner().fit(lesson.X, lesson.y).predict(X_test)
        if lesson.report.disagreement is None:
            figure = f"error {np.sqrt(np.mean((said - wanted) ** 2)) / wanted.std():.4f}"
        else:
            figure = f"{np.mean(said == wanted):.2%}"
        found.append(f"{len(lesson)} rows, {figure}, {seconds:.0f} s")
    print(f"{what}: {'; '.join(found)}", flush=True)


def tolerance(data: Path) -> None:
    task = tasks.load("phoneme", data)
    _show(
        "phoneme, tolerance=0.01 (at most 96 rows)",
        task.model,
        task.X_train,
        task.X_test,
        tolerance=0.01,
    )


def perceptron(data: Path) -> None:
    task = tasks.load("banana", data)
    model = teachset.KernelPerceptron(gamma=task.model.gamma).fit(task.X_train, task.y_train)
    _show("banana, Gaussian perceptron (99%)", model, task.X_train, task.X_test, size=24)


def regression(data: Path) -> None:
    task = tasks.load("diamonds", data)
    _show("diamonds, kernel ridge (0.02)", task.model, task.X_train, task.X_test, size=64)


def select(data: Path) -> None:
    for name, goal in ("phoneme", "93%"), ("magic", "95.5%"):
        task, request = tasks.load(name, data), {"size": 64, "teacher": teachset.Select()}
        _show(f"{name}, Select ({goal})", task.model, task.X_train, task.X_test, **request)


def penguins(data: Path) -> None:
    X = pd.read_csv(data / "penguins.csv")
    y = X.pop("species")
    X_train, X_test, y_train, _ = train_test_split(X, y, test_size=0.25, random_state=0, stratify=y)
    numeric = list(X.select_dtypes("number"))
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numeric),
        (OneHotEncoder(handle_unknown="ignore"), [name for name in X if name not in numeric]),
    )
    model = make_pipeline(columns, SVC(C=10)).fit(X_train, y_train)
    _show("penguins, imputer and one-hot columns (98%)", model, X_train, X_test, size=20)


def coverage(data: Path) -> None:
    """How often the 95% bound covers the disagreement on 100,000 fresh rows."""
    covered = 0
    for seed in range(20):
        (X, y), (X_eval, _), (fresh, _) = (
            make_moons(n, noise=0.3, random_state=3 * seed + k)
            for k, n in enumerate([600, 500, 100_000])
        )
        model = SVC(C=10).fit(X, y)
        lesson = teachset.teach(model, X, tolerance=0.03, X_eval=X_eval, random_state=seed)
        truth = np.mean(lesson.fit().predict(fresh) != model.predict(fresh))
        covered += truth <= lesson.report.disagreement_bound
    print(f"moons, tolerance=0.03: the bound held for {covered} of 20 seeds (at least 17)")


if __name__ == "__main__":
    run_checks(__doc__, [tolerance, perceptron, regression, select, penguins, coverage])
