import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.linear_model import (
    LogisticRegression,
    LogisticRegressionCV,
    Perceptron,
    Ridge,
    RidgeClassifier,
)
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC

from linear_cases import assert_same_parameters, fitted, planted
from teachset import NotTeachable, UnsupportedModel, teach, teaching_dimension

X, THREE = load_iris(return_X_y=True)
X, Y = scale(X), (THREE == 2).astype(int)
MIXED = {"l1_ratio": 0.5, "solver": "saga"}


@pytest.mark.parametrize(
    ("learner", "y", "message"),
    [
        (LogisticRegression(**MIXED), Y, "L1 penalty.*Refit with"),
        (LinearSVC(penalty="l1"), Y, "L1 penalty.*penalty='l2'"),
        (Perceptron(penalty="l1"), Y, "L1 penalty.*penalty=None"),
        (Ridge(positive=True), Y, "positive=False.*auto"),
        (RidgeClassifier(positive=True), Y, "positive=False.*auto"),
        (RidgeClassifier(), np.column_stack([Y, THREE == 0]), "several labels"),
    ],
)
def test_what_is_not_supported_says_what_to_try(learner, y, message):
    with pytest.raises(UnsupportedModel, match=message):
        teach(fitted(learner, X, y), X)


@pytest.mark.parametrize("learner", [LogisticRegression(), LinearSVC(), Perceptron(), Ridge()])
def test_a_zero_model_and_a_diverged_one(learner):
    for call in teach, teaching_dimension:
        with pytest.raises(NotTeachable, match="coefficient of the model is zero"):
            call(planted(learner, [0.0, 0.0], 1.0))
    model = planted(learner, [1.0], np.nan)
    with pytest.raises(UnsupportedModel, match="not all finite"):
        teach(model)


def test_a_class_without_weight():
    with pytest.raises(NotTeachable, match="no weight"):
        teach(planted(LogisticRegression(class_weight={0: 0.0}), [1.0], 0.0))


@pytest.mark.parametrize("learner", [LogisticRegression(), SVC(kernel="linear"), Ridge()], ids=str)
def test_sparse_and_single_precision_fits(learner):
    model = fitted(learner, X.astype(np.float32), Y)
    assert_same_parameters(teach(model), model)
    model = fitted(learner, sparse.csr_matrix(X), Y)
    assert teach(model).report.parameter_error < 1e-5


def test_zero_sample_weights():
    model = SVC(kernel="linear").fit(X, Y, sample_weight=np.arange(len(X)) % 3)
    assert_same_parameters(teach(model), model)


def test_a_solver_that_shuffles_is_seeded():
    lesson = teach(fitted(LinearSVC(loss="hinge"), X, Y))
    assert (lesson.fit().coef_ == lesson.fit().coef_).all()
    assert lesson.learner().random_state == 0


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_cross_validated_logistic_model_is_taught_once_penalty_is_gone(monkeypatch):
    model = LogisticRegressionCV(Cs=[0.5], cv=2).fit(X, Y)

    def gone(self):
        # The installed version may still read it itself.
        if sys._getframe(1).f_globals["__name__"].startswith("teachset"):
            raise AttributeError("penalty")
        return vars(self)["penalty"]

    retired = property(gone, lambda self, value: vars(self).update(penalty=value))
    monkeypatch.setattr(LogisticRegression, "penalty", retired, raising=False)
    np.testing.assert_allclose(teach(model).fit().coef_, model.coef_, rtol=1e-4)
