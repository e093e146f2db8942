"""How fast and how small a student is in C and in ONNX.

Usage: python benchmarks/shipping.py DATA_FOLDER [CHECK ...]
"""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import onnxruntime

import avr
import results
import tasks
import teachset
from measure import run_checks

DRIVER = """\
#include <stdio.h>
#include <time.h>

int model_predict(const REAL *x);
static REAL rows[ROWS][COLUMNS];
static volatile int labels[ROWS];

int main(void)
{
    if (fread(rows, sizeof rows, 1, stdin) != 1)
        return 1;
    for (int repeat = 0; repeat < 5; repeat++) {
        clock_t start = clock();
        for (int pass = 0; pass < 10; pass++)
            for (int i = 0; i < ROWS; i++)
                labels[i] = model_predict(rows[i]);
        printf("%g ", (double)(clock() - start) / CLOCKS_PER_SEC / 10 / ROWS);
    }
    for (int i = 0; i < ROWS; i++)
        printf("%d ", labels[i]);
    return 0;
}
"""


def cpu_seconds(predict: Any, batches: Any) -> float:
    """For each row: the least of five passes."""

    def one_pass() -> float:
        start = process_time()
        for batch in batches:
            predict(batch)
        return process_time() - start

    return min(one_pass() for _ in range(5)) / sum(map(len, batches))


def in_c(lesson: Any, X: Any, dtype: str, folder: Path) -> tuple[float, Any, int]:
    """CPU seconds for a row, each row's class position, and the bytes of the compiled tables."""

    def run(*command: str, given: bytes = b"") -> str:
        done = subprocess.run(command, cwd=folder, input=given, stdout=subprocess.PIPE, check=True)
        return done.stdout.decode()

    lesson.to_c(folder / "model.c", dtype=dtype)
    (folder / "main.c").write_text(DRIVER)
    real = "float" if dtype == "float32" else "double"
    sizes = [f"-DREAL={real}", f"-DROWS={len(X)}", f"-DCOLUMNS={X.shape[1]}"]
    run("gcc", "-std=c99", "-O2", "-c", "model.c")
    run("gcc", "-std=c99", "-O2", *sizes, "main.c", "model.o", "-o", "main", "-lm")
    printed = np.array(run("./main", given=X.astype(dtype).tobytes()).split(), dtype=float)
    tables = re.findall(r"^\.rodata\S* +(\d+)", run("size", "-A", "model.o"), re.M)
    return printed[:5].min(), printed[5:].astype(int), sum(map(int, tables))


def speed(data_dir: Path) -> None:
    header = ["Predictor", "Microseconds a row", "Speed-up", "Bytes", "Other labels"]
    results.keep("speed", header, _predictors(data_dir))


def _predictors(data_dir: Path) -> Iterator[list[Any]]:
    task = tasks.load("magic", data_dir)
    lesson = teachset.teach(task.model, task.X_train, size=task.size, random_state=0)
    X, student = task.X_test, lesson.fit()
    singly, wanted = X[:300, None], student.predict(X)
    target = cpu_seconds(task.model.predict, singly)

    def line(name: str, seconds: float, size: int | None = None, labels: Any = None) -> list[Any]:
        rest = ["", ""] if labels is None else [f"{size:,}", (labels != wanted).sum()]
        return [name, f"{1e6 * seconds:.3g}", f"{target / seconds:.0f}", *rest]

    yield line("Target", target)
    yield line("Target, in batches", cpu_seconds(task.model.predict, [X[:1000]]))
    yield line("Student", cpu_seconds(student.predict, singly))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder:
        for dtype in ("float64", "float32"):
            seconds, positions, size = in_c(lesson, X, dtype, Path(folder))
            yield line(f"C, `{dtype}`", seconds, size, student.classes_[positions])
            path = Path(folder, "model.onnx")
            lesson.to_onnx(path, dtype=dtype)
            session = onnxruntime.InferenceSession(path, options)

            def predict(rows: Any, session: Any = session) -> Any:
                return session.run(["label"], {"X": rows})[0]

            seconds = cpu_seconds(predict, singly.astype(dtype))
            yield line(f"ONNX, `{dtype}`", seconds, path.stat().st_size, predict(X.astype(dtype)))


def arduino(data_dir: Path) -> None:
    """Each student with its steps, in single precision, on a simulated ATmega328P."""
    header = ["Data", "Tables", "Flash", "RAM", "Cycles a row", "Other labels"]
    results.keep("arduino", header, _on_avr(data_dir))


def _on_avr(data_dir: Path) -> Iterator[list[Any]]:
    for name, teacher in ("magic", None), ("adult", teachset.Optimize(decimals="data")):
        task = tasks.load(name, data_dir, units=True)
        lesson = teachset.teach(task.model, task.X_train, size=task.size, teacher=teacher)
        X = task.X_test[:300].copy()
        wanted = lesson.fit().predict(X)
        for column in X.select_dtypes(exclude="number"):
            listed = np.unique(task.X_train[column].dropna()).tolist()
            X[column] = X[column].map(lambda cell, listed=listed: _position(cell, listed))
        with tempfile.TemporaryDirectory() as folder:
            lesson.to_c(path := Path(folder, "model.h"), dtype="float32")
            tables = re.findall(r"([\d,]+) bytes of tables", path.read_text())[0]
            found, flash = avr.run(path, X.to_numpy(float)), avr.flash(path)
        unlike = (task.model.classes_[found.labels] != wanted).sum()
        figures = (f"{figure:,.0f}" for figure in (flash, found.ram, found.cycles.mean()))
        yield [name, tables, *figures, f"{unlike} of {len(X)}"]


def _position(cell: Any, listed: list[str]) -> float:
    return listed.index(cell) if cell in listed else -1 if cell == cell else np.nan


if __name__ == "__main__":
    run_checks(__doc__, [speed, arduino])
