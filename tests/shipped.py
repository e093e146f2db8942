"""Run an exported student, by gcc and by onnxruntime, and compare it with the Python one."""

import ctypes
import json
import re
import subprocess
import tempfile
import warnings
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from saved_sets import make_set

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wdouble-promotion"]


def behind(step, X, y, learner=None, n=60):
    """A set of the first rows, whose learner comes after a step that was fitted to them all."""
    with warnings.catch_warnings(action="ignore"):
        frozen = FrozenEstimator(clone(step).fit(X, y))
    return make_set(X=X[:n], y=y[:n], _learner=make_pipeline(frozen, learner or Ridge()))


def compiled(path):
    library = path.with_suffix(".so")
    command = [
        "gcc",
        *STRICT,
        "-Wfloat-conversion",
        "-pipe",
        "-shared",
        "-fPIC",
        path,
        "-o",
        library,
    ]
    done = subprocess.run([*command, "-lm"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return ctypes.CDLL(str(library))


def run_c(path, x, name="model"):
    """Each function's results, sized as the head comment says."""
    library, source = compiled(path), path.read_text(encoding="utf-8")
    dtype = np.float32 if f"{name}_scores(const float *x" in source else np.float64
    rows, found = np.ascontiguousarray(x, dtype), {}
    for output, width in re.findall(rf"{name}_(scores|proba): .*, (\d+) number", source):
        found[output] = np.empty((len(rows), int(width)), dtype)
        for row, out in zip(rows, found[output], strict=True):
            library[f"{name}_{output}"](row.ctypes, out.ctypes)
    if hasattr(library, f"{name}_predict"):
        found["label"] = np.array([library[f"{name}_predict"](row.ctypes) for row in rows])
    return found


def onnx_runner(path):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    [given] = session.get_inputs()
    dtype = {"tensor(double)": np.float64, "tensor(float)": np.float32}[given.type]
    names = [out.name for out in session.get_outputs()]
    return lambda x: dict(
        zip(names, session.run(None, {given.name: np.asarray(x, dtype)}), strict=True)
    )


def run_onnx(path, x):
    return onnx_runner(path)(x)


def position(cell, listed, missing):
    if pd.isna(cell):
        kind = {"nan": "NaN", "<NA>": "pd.NA"}.get(str(cell), str(cell))
        return np.nan if missing.get(kind) is None else missing[kind]
    if cell in (np.inf, -np.inf) and cell not in listed:
        return cell
    if isinstance(cell, pd.Timedelta) and not cell.nanoseconds:
        cell = cell.to_pytimedelta()
    if isinstance(cell, date | timedelta):
        cell = str(cell)
    return listed.index(cell) if cell in listed else -1


def encoded(X, path):
    """Rows as numbers, from nothing but what the ONNX file states."""
    facts = {prop.key: json.loads(prop.value) for prop in onnx.load(path).metadata_props}
    X = X.toarray() if sparse.issparse(X) else X
    cells = np.array(X.rows() if hasattr(X, "rows") else X, dtype=object)
    for j, listed in facts["categories"].items():
        cells[:, int(j)] = [position(c, listed, facts["missing"][j]) for c in cells[:, int(j)]]
    return pd.DataFrame(cells).apply(pd.to_numeric, errors="coerce").to_numpy(float)


def assert_ships(lesson, X, dtype="float64", tolerance=1e-9):
    """Both formats give the student's answers on ``X``. Returns the C source."""
    student = lesson.fit()
    with tempfile.TemporaryDirectory() as folder:
        c, graph = Path(folder, "model.c"), Path(folder, "model.onnx")
        lesson.to_c(c, dtype=dtype)
        lesson.to_onnx(graph, dtype=dtype)
        x = encoded(X, graph)
        by_c, by_onnx, source = run_c(c, x), run_onnx(graph, x), c.read_text(encoding="utf-8")

    def same(in_c, in_onnx, wanted):
        assert np.ptp(wanted) > 0
        assert in_onnx.shape == wanted.shape
        for found in (in_c.reshape(wanted.shape), in_onnx):
            np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance)

    if not is_classifier(student):
        assert list(by_c) == list(by_onnx) == ["scores"]
        same(by_c["scores"], by_onnx["scores"], student.predict(X))
        return source
    same(by_c["scores"], by_onnx["scores"], student.decision_function(X))
    assert next(iter(by_onnx)) == "label"
    assert by_c["label"].min() >= 0
    labels = student.predict(X).tolist()
    assert student.classes_[by_c["label"]].tolist() == by_onnx["label"].tolist() == labels
    assert ("proba" in by_c) == ("probabilities" in by_onnx) == hasattr(student, "predict_proba")
    if "proba" in by_c:
        same(by_c["proba"], by_onnx["probabilities"], student.predict_proba(X))
    return source


def assert_ships_or_refuses(lesson, X, dtype="float64", tolerance=1e-9):
    """Row by row, both formats answer as the student does, or refuse as it does.

    Returns whether each row was refused.
    """
    student = lesson.fit()
    labelled = is_classifier(student)
    scored = student.decision_function if labelled else student.predict
    with tempfile.TemporaryDirectory() as folder:
        c, graph = Path(folder, "model.c"), Path(folder, "model.onnx")
        lesson.to_c(c, dtype=dtype)
        lesson.to_onnx(graph, dtype=dtype)
        x = encoded(X, graph)
        by_c, run = run_c(c, x), onnx_runner(graph)

    refused = np.zeros(len(x), bool)
    for n in range(len(x)):
        try:
            with np.errstate(all="ignore"):
                wanted = np.ravel(scored(X[n : n + 1].copy()))
        except ValueError:
            wanted, refused[n] = np.nan, True
        found = [by_c["scores"][n]]
        if labelled:
            assert (by_c["label"][n] == -1) == refused[n], x[n]
        if refused[n] and "proba" in by_c:
            assert np.isnan(by_c["proba"][n]).all()
        if labelled and refused[n]:
            with pytest.raises(Exception, match="that the model cannot take"):
                run(x[n : n + 1])
        else:
            found.append(run(x[n : n + 1])["scores"].ravel())
        for scores in found:
            np.testing.assert_allclose(scores, wanted, tolerance, tolerance, err_msg=str(x[n]))
    return refused
