"""What holds for every learner and teacher in the table."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import teachset
from cases import CASES, data, fitted
from teachset.data.space import at_points
from teachset.models import FAMILIES, WRAPPERS, read

TEACHERS = {
    "Exact": teachset.Exact(),
    "Optimize": teachset.Optimize(max_iter=80),
    "Select": teachset.Select(),
    "Taylor": teachset.Taylor(degree=8),
}
PAIRS = [(case, name) for case in CASES for name in case.teachers.split(", ")]


def innermost(estimator):
    inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    return estimator if inner is None else innermost(inner)


def error_on(student, model, X, classifier):
    wanted, found = model.predict(X), student.predict(X)
    if classifier:
        return np.mean(wanted != found)
    return np.sqrt(np.mean(((wanted - found) / wanted.std(axis=0)) ** 2))


@pytest.mark.parametrize(("case", "name"), PAIRS, ids=str)
def test_a_stock_refit_gives_the_reported_error(case, name):
    model, (X, _), (fresh, _) = fitted(case), data(case.data), data(case.data, 1500, seed=1)
    before = pickle.dumps(model)
    size = case.size if name in ("Optimize", "Select") else None
    if name == "Select" and case.classifier:
        size = 4 * len(model.classes_)  # each swap is several real refits
        X = X if innermost(model) is model else X[: 10 * size]
    lesson = teachset.teach(model, X, size=size, teacher=TEACHERS[name], X_eval=fresh)

    learner = lesson.learner()
    own, trained = innermost(model), innermost(learner)
    assert type(trained) is (case.trains or type(own))
    if not hasattr(learner, "kernel_") and case.learner != "GaussianProcessRegressor":
        with pytest.raises(NotFittedError):
            check_is_fitted(trained)
    usual = (case.trains() if case.trains else own).get_params() | own.get_params(deep=False)
    changed = {
        key
        for key, value in trained.get_params(deep=False).items()
        if repr(value) != repr(usual.get(key))
    }
    assert changed <= set(lesson.report.pinned)

    error = error_on(clone(learner).fit(lesson.X, lesson.y), model, fresh, case.classifier)
    report = lesson.report
    assert error == pytest.approx(report.disagreement if case.classifier else report.rmse, abs=1e-9)
    limit = {"Exact": 1e-6, "Optimize": case.error, "Select": 3 * case.error, "Taylor": 0.05}[name]
    assert error <= limit
    assert (report.size, report.n_eval, lesson.sample_weight) == (len(lesson.X), 1500, None)
    assert len(lesson) <= (size or np.inf)
    assert pickle.dumps(model) == before

    if name == "Optimize":
        assert (X.min(axis=0) <= lesson.X).all()
        assert (X.max(axis=0) >= lesson.X).all()
    if name == "Select":
        np.testing.assert_array_equal(lesson.X, X[lesson.indices])
        assert len(set(lesson.indices)) == len(lesson)
        if case.classifier:
            np.testing.assert_array_equal(lesson.y, model.predict(lesson.X))
    else:
        assert lesson.indices is None
    assert teachset.verify(lesson, model, fresh).met


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_teachers_see_the_models_own_outputs(case):
    model, (X, _) = fitted(case), data(case.data, 300, seed=2)
    target = read(model).target
    labels, scores = target.decide(at_points(X))[0], target.outputs(at_points(X))
    if case.classifier:
        np.testing.assert_array_equal(model.classes_[labels], model.predict(X))
    else:
        np.testing.assert_allclose(scores, model.predict(X).reshape(len(X), -1), atol=1e-7)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_default_is_exact_where_the_table_says_so(case):
    if case.teachers.startswith("Exact"):
        assert teachset.teach(fitted(case)).report.parameter_error < 1e-5
    else:
        with pytest.raises(teachset.TeachingError, match=r"needs X|Pass X|pass X"):
            teachset.teach(fitted(case))


def test_the_table_covers_every_reader_and_is_the_manuals():
    stock = {kind.__name__ for kind in FAMILIES | WRAPPERS} - {
        "LibsvmClassifier",
        "LibsvmRegressor",
        "FrozenLink",
        "FrozenScale",
    }
    assert {case.learner for case in CASES} == stock
    manual = (Path(__file__).parents[1] / "docs" / "choosing.md").read_text()
    section = manual.partition("\n## Learners\n")[2].partition("\n## ")[0]
    listed = {
        (name, teachers)
        for learners, teachers in re.findall(r"^\| (.*) \| (.*) \|$", section, re.M)
        for name in re.findall(r"`(\w+)`", learners)
    }
    wrappers = {case.learner for case in CASES if case.variant.startswith("of a ")}
    assert listed == {(c.learner, c.teachers) for c in CASES if c.learner not in wrappers}
    assert all(f"`{name}`" in section for name in wrappers)
