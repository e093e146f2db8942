"""Nu-machines, and the estimators that wrap others."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

import teachset
from cases import data
from saved_sets import reloaded
from shipped import assert_ships
from teachset.models import read

QUICK = teachset.Optimize(max_iter=40)


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


def in_odd_units(name):
    X, y = data(name, 300)
    return X * np.logspace(3, -1, X.shape[1]) + 50, y


@pytest.mark.parametrize("weights", [None, {"yes": 5}])
def test_the_pinned_svc_trains_to_the_nu_machine_on_its_own_rows(weights):
    X, y = data("moons")
    model = NuSVC(nu=0.4, tol=1e-8, class_weight=weights).fit(X, y)
    equal = read(model).core.trainer({}).fit(X, y)
    assert type(equal) is SVC
    np.testing.assert_allclose(equal.decision_function(X), model.decision_function(X), atol=1e-4)


def test_the_pinned_svr_trains_to_the_nu_machine_on_solved_labels():
    X, y = data("wave", 100)
    model = NuSVR(C=3, tol=1e-5).fit(X, y)
    learner = read(model).core
    support = learner.support()
    equal = learner.trainer({}).fit(support.points, support.labels.ravel())
    np.testing.assert_allclose(equal.predict(X), model.predict(X), atol=2e-3)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (scaled(NuSVC(kernel="linear", tol=1e-8)), "moons"),
        (OneVsRestClassifier(scaled(LogisticRegression())), "blobs"),
        (scaled(OneVsRestClassifier(LogisticRegression(class_weight="balanced"))), "blobs"),
        (OneVsRestClassifier(scaled(LogisticRegression())), "moons"),
        (MultiOutputRegressor(scaled(Ridge(3.0))), "waves"),
        (TransformedTargetRegressor(scaled(Ridge()), func=np.log, inverse_func=np.exp), "wave"),
        (
            TransformedTargetRegressor(
                MultiOutputRegressor(scaled(Ridge())), transformer=StandardScaler()
            ),
            "waves",
        ),
    ],
)
def test_linear_ones_come_back_exactly_after_saving(estimator, name):
    X, y = in_odd_units(name)
    model = clone(estimator).fit(X, y)
    lesson = reloaded(teachset.teach(model))
    method = "decision_function" if is_classifier(model) else "predict"
    found, wanted = (getattr(one, method)(X) for one in (lesson.fit(), model))
    np.testing.assert_allclose(found, wanted, atol=1e-5 * np.ptp(wanted))
    assert teachset.verify(lesson, model).parameter_error < 1e-6


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (OneVsRestClassifier(scaled(SVC(class_weight="balanced"))), "blobs"),
        (OneVsRestClassifier(scaled(NuSVC(nu=0.3))), "blobs"),
        (MultiOutputRegressor(scaled(NuSVR(C=50, gamma=0.3))), "waves"),
        (
            TransformedTargetRegressor(
                scaled(SVR(gamma=0.3, epsilon=0.01)),
                transformer=QuantileTransformer(n_quantiles=20),
            ),
            "wave",
        ),
    ],
)
def test_kernel_ones_are_taught_saved_and_shipped(estimator, name):
    X, y = in_odd_units(name)
    model = clone(estimator).fit(X, y)
    lesson = reloaded(teachset.teach(model, X, size=24, teacher=QUICK))
    report = teachset.verify(lesson, model, X)
    assert report.disagreement < 0.03 if is_classifier(model) else report.rmse < 0.1
    assert_ships(lesson, X, tolerance=1e-7)


def test_few_rows_reach_the_outputs_of_an_svr_with_a_small_c():
    X, y = data("wave", 200)
    model = TransformedTargetRegressor(SVR(C=0.3), transformer=StandardScaler()).fit(X, 1000 + y)
    report = teachset.teach(model, X, size=12, teacher=QUICK).report
    assert report.pinned["C"].startswith("30,")
    assert report.rmse < 0.1


def test_a_tolerance_is_in_the_users_units():
    X, y = data("wave")
    model = TransformedTargetRegressor(SVR(C=10, gamma=0.3), func=np.log, inverse_func=np.exp)
    model.fit(X, 1000 * y)
    lesson = teachset.teach(model, X, tolerance=300, metric="max", teacher=QUICK)
    # A fifth of these rows had no part in the search, so they may exceed the tolerance a little.
    assert 10 < np.abs(lesson.fit().predict(X) - model.predict(X)).max() <= 600
