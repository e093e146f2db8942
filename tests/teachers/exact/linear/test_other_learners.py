"""LinearSVR, the cross-validated learners and LinearRegression."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_regression
from sklearn.linear_model import LinearRegression, LogisticRegressionCV, RidgeClassifierCV, RidgeCV
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVR

from linear_cases import fitted, parameters, planted
from teachset import Exact, NotTeachable, Select, UnsupportedModel, teach, teaching_dimension

X, Y = make_regression(200, 4, noise=5, bias=30, random_state=0)
Y = Y / 10
FLOWERS, KINDS = scale(load_iris().data), load_iris().target


def assert_comes_back(lesson, model):
    student = lesson.learner().fit(lesson.X, lesson.y, sample_weight=lesson.sample_weight)
    wanted = parameters(model)
    assert np.linalg.norm(parameters(student) - wanted) < 1e-6 * np.linalg.norm(wanted)


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
@pytest.mark.parametrize(
    "settings", [{}, {"epsilon": 0.3, "C": 0.2, "intercept_scaling": 3}, {"fit_intercept": False}]
)
def test_linear_svr(loss, settings):
    model = fitted(LinearSVR(loss=loss, random_state=0, **settings), X, Y)
    assert_comes_back(teach(model), model)
    assert_comes_back(teach(model, teacher=Exact(weighted=True)), model)
    assert_comes_back(teach(model, X, size=100, teacher=Select()), model)
    lesson = teach(model, X, size=5, teacher=Select(weighted=True))
    assert_comes_back(lesson, model)
    np.testing.assert_array_equal(lesson.X, X[lesson.indices])


@pytest.mark.parametrize(("intercept", "size"), [(2.2, 5), (-0.1, 1), (0.0, 2)])
def test_a_row_moves_the_intercept_by_at_most_c(intercept, size):
    model = planted(LinearSVR(C=0.5), [3.0, 4.0], intercept)
    assert_comes_back(teach(model), model)
    assert len(teach(model)) == teaching_dimension(model).upper == size


def test_too_many_copies():
    with pytest.raises(NotTeachable, match=r"takes 5 rows.*weighted=True"):
        teach(planted(LinearSVR(C=0.5), [3.0, 4.0], 2.2), size=3)


@pytest.mark.parametrize(
    ("learner", "rows", "y", "setting"),
    [
        (RidgeCV([0.3, 30], fit_intercept=False), X, Y, "alpha"),
        (RidgeCV([1e-3, 300], alpha_per_target=True), X, np.c_[Y, np.arange(200) % 2], "alpha"),
        (RidgeClassifierCV([0.3, 3], cv=3, class_weight="balanced"), FLOWERS, KINDS, "alpha"),
        (LogisticRegressionCV(Cs=[0.1, 2], class_weight={True: 2}), FLOWERS, KINDS == 1, "C"),
        (LogisticRegressionCV(Cs=[0.1, 2], refit=False), FLOWERS, KINDS, "C"),
        (LogisticRegressionCV(Cs=[0.1, 2], solver="liblinear"), FLOWERS, KINDS == 1, "C"),
    ],
)
def test_the_plain_learner_is_pinned_to_what_was_chosen(learner, rows, y, setting):
    model = fitted(learner, rows, y)
    lesson = teach(model)
    assert_comes_back(lesson, model)
    assert type(lesson.learner()).__name__ + "CV" == type(model).__name__
    assert np.all(getattr(lesson.learner(), setting) == getattr(model, setting + "_"))
    assert "chose it" in lesson.report.pinned[setting]


def test_a_chosen_l1_penalty_is_refused():
    learner = LogisticRegressionCV(Cs=[1], l1_ratios=[0.5], solver="saga", cv=2)
    with pytest.raises(UnsupportedModel, match="L1 penalty"):
        teach(fitted(learner, FLOWERS, KINDS))


@pytest.mark.parametrize("rows", [np.c_[X, X[:, :2]], X[:3], sparse.csr_matrix(X)])
def test_least_squares_on_dependent_few_and_sparse_rows(rows):
    model = LinearRegression().fit(rows, Y[: rows.shape[0]])
    assert_comes_back(teach(model), model)
    assert teach(model, rows, size=8, teacher=Select(), X_eval=rows).report.rmse < 1e-5
