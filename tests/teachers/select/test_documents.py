"""Pipelines that start from text, and wide sparse rows."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR, LinearSVC

import teachset
from cases import data
from teachset import Select, teach


@cache
def corpus(n, seed):
    """Two topics that share eight words, and a long tail that makes the columns many."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    topical = rng.integers(4, size=(n, 12)) + 4 * (y[:, None] ^ (rng.random((n, 12)) < 0.15))
    words = np.hstack([topical, rng.integers(8, 10**6, size=(n, 12))])
    return [" ".join(f"w{word}" for word in line) for line in words], y


SHAPES = {
    "list": list,
    "array": np.array,
    "series": pd.Series,
    "frame": lambda texts: pd.DataFrame(
        {"text": texts, "length": 0.01 * np.arange(len(texts)) % 1}
    ),
}


@pytest.mark.parametrize(
    ("estimator", "shape", "weighted", "limit"),
    [
        (LogisticRegression(), "list", False, 0.05),
        (LinearSVC(), "series", True, 0.05),
        (SVC(), "array", False, 0.05),
        (SVC(kernel="linear"), "frame", True, 0.05),
        (Ridge(), "frame", False, 0.25),
        (SVR(), "list", True, 0.4),
        (KernelRidge(kernel="rbf", gamma=0.5), "series", False, 0.25),
    ],
    ids=str,
)
def test_documents_teach_and_survive_a_save(estimator, shape, weighted, limit, tmp_path):
    (texts, y), fresh = corpus(200, 0), SHAPES[shape](corpus(150, 1)[0])
    X, first = SHAPES[shape](texts), TfidfVectorizer()
    if shape == "frame":
        first = make_column_transformer((first, "text"), remainder="passthrough")
    model = make_pipeline(first, clone(estimator)).fit(X, y)
    assert model[-1].n_features_in_ > 2000
    lesson = teach(model, X, size=12, teacher=Select(weighted=weighted), X_eval=fresh)
    lesson.save(tmp_path / "set")
    loaded = teachset.load(tmp_path / "set")

    chosen = loaded.X["text"] if shape == "frame" else loaded.X
    assert list(chosen) == [texts[i] for i in lesson.indices]
    wanted, found = model.predict(fresh), loaded.fit().predict(fresh)
    if is_classifier(model):
        error, reported = np.mean(wanted != found), lesson.report.disagreement
    else:
        error, reported = np.sqrt(np.mean((wanted - found) ** 2)) / wanted.std(), lesson.report.rmse
    assert error == pytest.approx(reported, abs=1e-6)
    assert error <= limit
    assert teachset.verify(loaded, model, fresh).met


def test_wide_rows_stay_sparse_and_come_back_exactly():
    texts, y = corpus(200, 0)
    X = sparse.hstack([TfidfVectorizer().fit_transform(texts), sparse.csr_matrix((200, 10**5))])
    model = LogisticRegression(tol=1e-10).fit(X, y)
    lesson = teach(model, X, teacher=Select(weighted=True), X_eval=X)
    assert sparse.issparse(lesson.X)
    np.testing.assert_allclose(lesson.fit().coef_, model.coef_, atol=1e-4)


@pytest.mark.parametrize("given", [sparse.csr_matrix, np.asarray])
def test_a_student_takes_the_sparse_rows_that_its_target_did(given):
    X, y = data("moons", 100)
    rows = sparse.csr_matrix(X)
    model = SVC().fit(rows, y)
    lesson = teach(model, given(X), size=8, teacher=Select())
    student = lesson.learner().fit(lesson.X, lesson.y)
    assert np.mean(student.predict(rows) == model.predict(rows)) > 0.9
