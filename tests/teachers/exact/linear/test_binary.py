import math
import warnings

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC

from linear_cases import assert_same_boundary, assert_same_parameters, fitted, planted
from teachset import Exact, NotTeachable, limits, teach, teaching_dimension

RAW, Y = load_breast_cancer(return_X_y=True)
X = scale(RAW)
TAU = 0.278465

LEARNERS = {
    "svc": lambda C, **k: SVC(kernel="linear", C=C, **k),
    "hinge": lambda C, **k: LinearSVC(loss="hinge", C=C, **k),
    "squared_hinge": lambda C, **k: LinearSVC(C=C, **k),
    "logistic": lambda C, **k: LogisticRegression(C=C, **k),
    "liblinear": lambda C, **k: LogisticRegression(C=C, solver="liblinear", **k),
    "ridge": lambda C, **k: RidgeClassifier(alpha=1 / C, **k),
}


def size_by_formula(name, model, C):
    """The closed forms for equal class weights and an intercept, searched the slow way."""
    s, b = float((model.coef_**2).sum()), float(model.intercept_[0])
    S = s + b * b
    if name == "svc":
        return 2 * math.ceil(s / (2 * C))
    if name == "hinge":
        return math.ceil((S + b) / (2 * C)) + math.ceil((S - b) / (2 * C))
    if name == "logistic":
        return 2 * math.ceil(s / (2 * C * TAU))
    fits = {
        "ridge": lambda n, k: k * (n - k) / n >= s / C,
        "squared_hinge": lambda n, k: C * n / 2 - (b - C * (2 * k - n)) ** 2 / (2 * C * n) >= S,
    }[name]
    return next(n for n in range(2, 999) if any(fits(n, k) for k in range(1, n)))


@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("name", LEARNERS)
def test_a_refit_gives_the_parameters_with_no_more_rows_than_the_formula(name, C):
    model = fitted(LEARNERS[name](C), X, Y)
    lesson = teach(model)
    assert_same_parameters(lesson, model)
    assert lesson.sample_weight is None
    bounds = teaching_dimension(model)
    assert bounds.lower == len(lesson) == bounds.upper
    if name != "liblinear":
        assert len(lesson) <= size_by_formula(name, model, C)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"no": 3.0, "yes": 0.5}])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", LEARNERS)
def test_options_class_weights_and_text_labels(name, intercept, class_weight):
    settings = {} if name == "svc" else {"fit_intercept": intercept}
    learner = LEARNERS[name](0.05, class_weight=class_weight, **settings)
    model = fitted(learner, X[::3, :8] + 1, np.where(Y, "yes", "no")[::3])
    assert_same_parameters(teach(model), model)
    weighted = teach(model, teacher=Exact(weighted=True))
    assert_same_parameters(weighted, model)
    boundary = teach(model, teacher=Exact(boundary_only=True))
    assert_same_boundary(boundary, model)
    assert len(weighted) == len(boundary) == 2
    assert sorted(boundary.y) == ["no", "yes"]


@pytest.mark.parametrize("solver", ["newton-cg", "newton-cholesky", "sag", "saga"])
def test_every_logistic_solver_is_kept(solver):
    model = fitted(LogisticRegression(solver=solver), X[:, :5], Y)
    lesson = teach(model)
    assert_same_parameters(lesson, model)
    assert lesson.learner().solver == solver


@pytest.mark.parametrize(
    "learner",
    [LinearSVC(), LinearSVC(loss="hinge"), LinearSVC(C=1000), LinearSVC(intercept_scaling=10)],
    ids=str,
)
def test_rows_far_from_the_origin(learner):
    model = fitted(learner, [[10.0], [11.0], [12.0], [13.0]], [0, 0, 1, 1])
    assert_same_parameters(teach(model), model)


@pytest.mark.parametrize("name", [name for name in LEARNERS if name != "svc"])
def test_unscaled_data(name):
    model = fitted(LEARNERS[name](1.0), RAW, Y)
    assert_same_parameters(teach(model), model)


def test_a_case_worked_by_hand():
    # Margins of 1 put the rows at x = 0 and 1. |w|^2 / 2C = 2 copies of each hold w = 2.
    lesson = teach(planted(SVC(kernel="linear"), [2.0], -1.0))
    assert lesson.X.ravel().tolist() == [0, 0, 1, 1]
    assert lesson.y.tolist() == [0, 0, 1, 1]


def test_an_intercept_too_large_for_margins_of_one():
    # |w|^2 + b^2 = 0.26 < b = 0.5: ceil(b / C) rows inside the margin, and one of the other class.
    model = planted(LinearSVC(loss="hinge", C=0.15), [0.1], 0.5)
    lesson = teach(model)
    assert np.bincount(lesson.y).tolist() == [1, 4]
    assert_same_parameters(lesson, model)


@given(
    name=st.sampled_from(sorted(LEARNERS)),
    w=st.lists(st.floats(-2, 2), min_size=1, max_size=4),
    b=st.floats(-3, 3),
    C=st.floats(0.1, 100),
    weight=st.floats(0.2, 5),
)
def test_planted_parameters_come_back(name, w, b, C, weight):
    assume(np.linalg.norm(w) > 0.1)
    model = planted(LEARNERS[name](C, class_weight={1: weight}), w, b)
    assert_same_parameters(teach(model), model)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 4.0}])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("width", [1, 6])
def test_no_penalty_takes_rows_that_span_every_feature(width, intercept, class_weight):
    settings = {"fit_intercept": intercept, "class_weight": class_weight}
    for learner, extra in [(LogisticRegression(C=np.inf), 1), (RidgeClassifier(alpha=0), 0)]:
        model = fitted(learner.set_params(**settings), X[:, :width], Y)
        lesson = teach(model)
        assert_same_parameters(lesson, model)
        assert len(lesson) == max(2, width + intercept + extra) == teaching_dimension(model).upper
        assert np.linalg.matrix_rank(lesson.X) == width


@pytest.mark.parametrize("C", [1e4, 1e10])
def test_a_very_weak_penalty(C):
    model = fitted(LogisticRegression(C=C), X[:, :6], Y)
    assert_same_parameters(teach(model), model)


@pytest.mark.skipif("penalty" not in LogisticRegression().get_params(), reason="spelling removed")
@pytest.mark.parametrize(("penalty", "size"), [("l2", None), (None, 5)])
def test_the_older_spelling_of_the_penalty(penalty, size):
    model = fitted(LogisticRegression(penalty=penalty), X[:, :3], Y)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        lesson = teach(model)
        assert_same_parameters(lesson, model)
    assert len(lesson) == (size or len(teach(fitted(LogisticRegression(), X[:, :3], Y))))


def test_a_set_above_the_size_or_the_limit_keeps_the_boundary_and_says_so(monkeypatch):
    model = fitted(LogisticRegression(C=0.01), X, Y)
    lesson = teach(model, size=10)
    assert_same_boundary(lesson, model)
    assert any("above size=10" in note for note in lesson.report.notes)
    monkeypatch.setattr(limits, "MAX_EXACT_ROWS", 20)
    assert any("above the limit of 20" in note for note in teach(model).report.notes)
    with pytest.raises(NotTeachable, match="size=1"):
        teach(model, size=1)


def test_a_tolerance_needs_only_the_boundary():
    assert teaching_dimension(fitted(LogisticRegression(), X, Y), tolerance=0.01).upper == 2


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}])
@pytest.mark.parametrize(("intercept", "b"), [(True, 2.0), (True, -0.3), (True, 0), (False, 0)])
def test_the_online_perceptron(intercept, b, class_weight):
    learner = Perceptron(fit_intercept=intercept, class_weight=class_weight, eta0=0.1, max_iter=3)
    model = planted(learner, [3.0, -40.0], b)
    lesson = teach(model)
    assert_same_boundary(lesson, model)
    assert len(lesson) == teaching_dimension(model).upper == 2
    assert "shuffle" in lesson.report.pinned
    assert_same_parameters(teach(model, teacher=Exact(weighted=True)), model)


def test_a_fitted_perceptron_gives_the_same_predictions():
    model = fitted(Perceptron(early_stopping=True), X, Y)
    assert (teach(model).fit().predict(X) == model.predict(X)).all()
