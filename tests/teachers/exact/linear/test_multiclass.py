import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import load_iris, make_blobs
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from linear_cases import assert_same_boundary, assert_same_parameters, fitted
from teachset import Exact, NotTeachable, teach, teaching_dimension
from teachset.models import read
from teachset.models.losses import SQUARED_HINGE
from teachset.teachers.exact.linear import stationary

X, Y = load_iris(return_X_y=True)
X, Y = scale(X[20:]), np.array(["a", "b", "c"])[Y[20:]]
LEARNERS = [LogisticRegression(), RidgeClassifier(), LinearSVC()]


@pytest.mark.parametrize(
    "settings",
    [{}, {"fit_intercept": False}, {"class_weight": "balanced"}, {"class_weight": {"b": 2.0}}],
    ids=str,
)
@pytest.mark.parametrize("learner", LEARNERS, ids=str)
@pytest.mark.slow
def test_the_parameters_come_back(learner, settings):
    model = fitted(type(learner)(**settings), X, Y)
    lesson, bounds = teach(model), teaching_dimension(model)
    assert_same_parameters(lesson, model)
    assert 3 <= bounds.lower <= len(lesson) == bounds.upper < len(X)
    weighted = teach(model, teacher=Exact(weighted=True))
    assert_same_parameters(weighted, model)
    assert len(weighted) <= (12 if isinstance(model, LinearSVC) else 3)


@pytest.mark.parametrize("learner", [LogisticRegression(), RidgeClassifier(alpha=30)], ids=str)
def test_one_row_a_class_keeps_the_boundaries(learner):
    model = fitted(learner, X, Y)
    for lesson in teach(model, teacher=Exact(boundary_only=True)), teach(model, size=3):
        assert_same_boundary(lesson, model)
        assert len(lesson) == 3
        assert (lesson.fit().predict(X) == model.predict(X)).all()
    assert any("above size=3" in note for note in lesson.report.notes)


def test_more_classes_than_features():
    model = fitted(LogisticRegression(), *make_blobs(100, 2, centers=5, random_state=1))
    lesson = teach(model, teacher=Exact(weighted=True))
    assert_same_parameters(lesson, model)
    assert len(lesson) <= 20
    assert_same_parameters(teach(model), model)


def test_no_penalty_has_no_exact_set():
    model = fitted(LogisticRegression(C=np.inf), X, Y)
    with pytest.raises(NotTeachable, match="no penalty"):
        teach(model)
    assert teaching_dimension(model).upper == math.inf


@pytest.mark.parametrize("softness", [0.0, 0.2])
@pytest.mark.parametrize("learner", LEARNERS, ids=str)
def test_the_jacobian_matches_finite_differences(learner, softness):
    model = fitted(type(learner)(class_weight={"a": 2.0}), X, Y)
    form = read(model).core.form
    if softness and form.loss == SQUARED_HINGE:
        form = replace(form, loss=stationary._Rounded(**vars(form.loss), width=softness))
    conditions = stationary.Conditions(form, lambda: None)
    start = conditions.start(6, 40.0)
    forces, slopes = conditions._duals(start)
    points = conditions._extended(start.positions)
    parts = stationary.Jacobian(forces, slopes(), points, start.weights / 40)
    jacobian = np.array([parts.back(unit) for unit in np.eye(conditions.needed.size)])
    np.testing.assert_allclose(parts.normal(), jacobian @ jacobian.T, atol=1e-12)
    slow = approx_fprime(
        np.zeros(jacobian.shape[1]),
        lambda step: conditions._residual(stationary._moved(start, step)),
    )
    assert np.abs(jacobian).max() > 0.01
    np.testing.assert_allclose(jacobian, slow, atol=1e-6)
