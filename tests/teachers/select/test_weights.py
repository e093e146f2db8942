"""Real rows with sample weights, checked by stock refits on fresh rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

import teachset
from cases import data
from teachset import KernelPerceptron, Select, teach, verify

WEIGHTED = Select(weighted=True)
# Two numbers and the intercept, and three colours that sum to the intercept's column.
RANK = 5


def table(n, seed, n_classes=2):
    rng = np.random.default_rng(seed)
    colour, (a, b) = rng.integers(3, size=n), rng.normal(size=(2, n))
    frame = pd.DataFrame({"a": 40 + 9 * a, "b": b, "colour": np.array(list("rgb"))[colour]})
    lean = np.column_stack([0 * a, a + colour - 1, b - a])[:, :n_classes]
    return frame, (lean + 0.7 * rng.gumbel(size=lean.shape)).argmax(axis=1)


def behind_steps(estimator, n_classes=2):
    steps = make_column_transformer((StandardScaler(), ["a", "b"]), (OneHotEncoder(), ["colour"]))
    return make_pipeline(steps, clone(estimator)).fit(*table(300, 0, n_classes))


def said(model, X):
    methods = ("predict_proba", "decision_function", "predict")
    return next(getattr(model, name)(X) for name in methods if hasattr(model, name))


@pytest.mark.parametrize(
    ("estimator", "n_classes", "most", "error"),
    [
        (LogisticRegression(), 2, RANK, 1e-5),
        (LogisticRegression(class_weight="balanced"), 2, RANK, 1e-5),
        (LogisticRegression(solver="liblinear", class_weight={0: 3}), 2, RANK, 1e-5),
        (LogisticRegression(fit_intercept=False), 2, RANK, 1e-5),
        (LogisticRegression(), 3, 3 * RANK, 1e-5),
        (LinearSVC(), 2, RANK, 1e-5),
        (LinearSVC(class_weight={1: 2}), 3, 3 * RANK, 1e-5),
        (SVC(kernel="linear"), 2, RANK, 2e-3),
        (RidgeClassifier(), 2, RANK, 1e-8),
        (RidgeClassifier(), 3, 2 * RANK, 1e-8),
        (Ridge(alpha=30), 3, RANK, 1e-8),
        (LinearRegression(), 3, RANK, 1e-8),
        (CalibratedClassifierCV(LinearSVC(), ensemble=False), 2, RANK, 1e-5),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.2), 2, RANK, 1e-5),
    ],
    ids=str,
)
def test_a_linear_model_comes_back_from_as_many_rows_as_equations(
    estimator, n_classes, most, error
):
    model = behind_steps(estimator, n_classes)
    X, fresh = table(300, 0, n_classes)[0], table(200, 1)[0]
    lesson = teach(model, X, teacher=WEIGHTED, X_eval=fresh)
    assert len(lesson) <= most
    assert (lesson.sample_weight > 0).all()
    pd.testing.assert_frame_equal(lesson.X, X.iloc[lesson.indices])
    student = lesson.fit()
    np.testing.assert_allclose(said(student, fresh), said(model, fresh), atol=error)
    np.testing.assert_allclose(student.predict(fresh), model.predict(fresh), atol=1e-8)


def test_a_set_keeps_the_parameters_only_if_they_come_back():
    X, y = data("moons")
    X = np.column_stack([X, np.random.default_rng(0).normal(size=len(X))])
    model = LogisticRegression().fit(X, y)
    whole = teach(model, X, teacher=WEIGHTED)
    student = whole.learner().fit(whole.X, whole.y, sample_weight=whole.sample_weight)
    assert whole.report.keeps == "parameters"
    np.testing.assert_allclose(student.coef_, model.coef_, atol=1e-5)
    flat = teach(model, X * [1, 1, 0], teacher=WEIGHTED)
    assert (flat.report.keeps, flat.fit().coef_[0, 2]) == ("scores", 0)
    assert flat.report.rmse < 1e-5


def test_with_no_penalty_the_set_takes_one_row_more():
    X, y = data("moons")
    model = LogisticRegression(C=np.inf).fit(X, y)
    lesson = teach(model, X, teacher=WEIGHTED)
    assert len(lesson) == 4
    np.testing.assert_allclose(lesson.fit().coef_, model.coef_, rtol=1e-4)


def test_a_category_that_no_row_can_pull_is_warned_of_and_the_advice_works():
    X, y = table(300, 0)
    rare = pd.DataFrame({"a": [49.0, 49.0, 0.0], "b": 0.0, "colour": "y"})
    X, y = pd.concat([X, rare], ignore_index=True), np.append(y, [0, 0, 0])
    model, fresh = behind_steps(LinearSVC(tol=1e-8)).fit(X, y), table(200, 1)[0]
    lacking = teach(model, X.drop([300, 301]), teacher=WEIGHTED, X_eval=fresh)
    assert "not exact" in lacking.report.warnings[0]
    assert lacking.report.rmse < 0.05
    whole = teach(model, X, teacher=WEIGHTED, X_eval=fresh)
    assert (whole.report.keeps, whole.report.warnings) == ("parameters", ())


def test_a_smaller_size_or_a_tolerance_gets_fewer_rows():
    model, X = behind_steps(LogisticRegression()), table(300, 0)[0]
    options = {"teacher": WEIGHTED, "X_eval": table(500, 1)[0], "metric": "probability"}
    small, exact = teachset.curve(model, X, [3, 9], **options)
    assert (len(small), len(exact)) == (3, RANK)
    assert exact.report.probability_error < 1e-5 < small.report.probability_error < 0.02
    loose = teach(model, X, tolerance=0.05, **options)
    assert len(loose) < RANK
    assert loose.report.met


@pytest.mark.parametrize(
    ("estimator", "name", "metric", "field", "share"),
    [
        (SVC(C=10), "moons", "disagreement", "disagreement", 0.7),
        (SVC(C=10), "moons", "rmse", "rmse", 0.5),
        # Without weights, an SVR does as well, but only by a pin.
        (SVR(gamma=0.3, C=0.3), "wave", "rmse", "rmse", 1.1),
    ],
    ids=str,
)
@pytest.mark.slow
def test_weights_buy_a_kernel_model_a_smaller_error(estimator, name, metric, field, share):
    (X, y), fresh = data(name, 250), data(name, 1500, seed=1)[0]
    model, options = clone(estimator).fit(X, y), {"size": 12, "metric": metric, "X_eval": fresh}
    plain, lesson = (teach(model, X, teacher=t, **options) for t in (Select(), WEIGHTED))
    assert getattr(lesson.report, field) <= share * getattr(plain.report, field)
    assert ("C" in plain.report.pinned, "C" in lesson.report.pinned) == (
        metric != "disagreement",
        False,
    )
    if metric == "disagreement":
        np.testing.assert_array_equal(lesson.y, model.predict(lesson.X))
    student = clone(lesson.learner()).fit(lesson.X, lesson.y, sample_weight=lesson.sample_weight)
    np.testing.assert_allclose(said(student, fresh), said(lesson.fit(), fresh))


def test_a_kernel_ridges_weighted_set_needs_its_weights():
    (X, y), fresh = data("wave", 250), data("wave", 1500, seed=1)[0]
    model = KernelRidge(kernel="rbf", gamma=0.3, alpha=3).fit(X, y)
    lesson = teach(model, X, teacher=WEIGHTED, size=12, X_eval=fresh)
    unweighted = replace(lesson, sample_weight=None)
    assert lesson.report.rmse < 0.7 * verify(unweighted, model, fresh).rmse


def test_a_learner_that_takes_no_weights_gets_none_and_says_so():
    X, y = data("moons", 60)
    lesson = teach(KernelPerceptron().fit(X, y), X, size=4, teacher=WEIGHTED)
    assert lesson.sample_weight is None
    assert "A KernelPerceptron takes no sample weights." in lesson.report.notes


def test_weighted_must_be_true_or_false():
    with pytest.raises(teachset.TeachingError, match="weighted must be True or False"):
        Select(weighted="yes")
