"""Every learner and wrapper, against the Python student."""

import math
import re

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_blobs
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
)
from sklearn.svm import SVC, SVR, LinearSVC

import teachset
from cases import CASES, data, fitted, process
from saved_sets import make_set
from shipped import assert_ships, run_c
from teachset import KernelPerceptron, Select
from teachset.link import FrozenLink


def check(learner, name, n=40):
    X, y = data(name) if name != "five" else five()
    return assert_ships(make_set(X=X[:n], y=y[:n], _learner=learner), X[n : n + 200])


def five():
    """Classes that overlap so much that votes often tie."""
    return make_blobs(300, centers=5, cluster_std=6, random_state=0)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_row_of_the_support_table(case):
    X, y = data(case.data)
    if case.teachers.startswith("Exact"):
        lesson = teachset.teach(fitted(case), X[:40])
    elif case.learner in ("SVC", "KernelPerceptron"):
        # These are the slowest to teach, and their student is the estimator itself.
        lesson = make_set(X=X[:40], y=y[:40], _learner=case.estimator)
    else:
        lesson = teachset.teach(fitted(case), X[:40], size=8, teacher=Select())
    assert_ships(lesson, X[60:260])


def test_single_precision_is_used_throughout():
    X, y = data("blobs")
    lesson = make_set(X=X[:40], y=y[:40], _learner=scaled(link(SVC(C=10), "pairs", 3)))
    source = assert_ships(lesson, X, "float32", 1e-4)
    assert "double" not in source


@pytest.mark.parametrize(
    "svc", [SVC(C=100, gamma=0.1), SVC(C=100, gamma=0.1, break_ties=True), SVC(kernel="linear")]
)
def test_tied_votes_are_broken_as_in_scikit_learn(svc):
    X, y = five()
    student = clone(svc).fit(X[:40], y[:40])
    votes = np.sort(student.decision_function(X[40:240]).round(), axis=1)
    assert (votes[:, -1] == votes[:, -2]).any()
    check(svc, "five")


def test_many_classes_take_one_weight_for_each_rival():
    source = check(SVC(decision_function_shape="ovo"), "five")
    assert re.search(r"model_weights\[\d+\]\[4\]", source)


@pytest.mark.parametrize(
    ("learner", "n_classes"),
    [
        (SVC(kernel="linear"), 2),
        (SVC(kernel="linear"), 4),
        (LinearSVC(fit_intercept=False), 2),
        (LinearSVC(fit_intercept=False), 4),
        (OneVsRestClassifier(LinearSVC(fit_intercept=False)), 4),
        (FixedThresholdClassifier(LinearSVC(fit_intercept=False), pos_label=0), 2),
    ],
)
def test_a_score_of_exactly_zero(learner, n_classes):
    X = np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])[:n_classes]
    lesson = make_set(X=X, y=np.arange(n_classes), _learner=learner)
    assert_ships(lesson, np.array([[0.0, 0], [3, 1]]))


def link(estimator, kind, n_scores, **options):
    rng = np.random.default_rng(0)
    curve = np.array([rng.uniform(1, 3, n_scores), rng.normal(0, 0.3, n_scores)])
    if kind == "table":
        curve = np.sort(rng.uniform(0, 1, (2, n_scores, 7)))
        curve[0] = 3 * curve[0] - 1
    return FrozenLink(estimator, kind=kind, curve=curve, **options)


def scaled(learner):
    return make_pipeline(StandardScaler(), learner)


WRAPPED = {
    "sigmoid": (link(SVC(), "sigmoid", 1), "moons"),
    "sigmoids": (link(SVC(decision_function_shape="ovo"), "sigmoid", 3), "blobs"),
    "table": (link(scaled(LinearSVC()), "table", 1, decides="scores"), "moons"),
    "tables": (link(SVC(), "table", 5), "five"),
    "softmax": (scaled(link(OneVsRestClassifier(SVC()), "softmax", 3)), "blobs"),
    "pairs": (link(SVC(C=100, gamma=0.1), "pairs", 10), "five"),
    "threshold on a link": (
        FixedThresholdClassifier(link(SVC(), "sigmoid", 1), threshold=0.8, pos_label="no"),
        "moons",
    ),
    "threshold on scores": (
        FixedThresholdClassifier(
            LogisticRegression(), threshold=0.7, response_method="decision_function"
        ),
        "moons",
    ),
    "logistic against the rest": (OneVsRestClassifier(scaled(LogisticRegression())), "blobs"),
    "two against the rest": (OneVsRestClassifier(LogisticRegression()), "moons"),
    "log loss": (SGDClassifier("log_loss", alpha=0.1, random_state=0), "blobs"),
    "huber": (SGDClassifier("modified_huber", alpha=0.1, random_state=0), "five"),
    "outputs": (MultiOutputRegressor(SVR(epsilon=0.3)), "waves"),
    "no expansion": (KernelPerceptron("poly", degree=5, gamma=0.7, coef0=2, C=math.inf), "moons"),
    "matern 0.5": (process(Matern(1.3, nu=0.5)), "wave"),
    "matern 1.5": (process(3 * Matern([1.0, 2.5]) + WhiteKernel(0.1), normalize_y=True), "waves"),
    "matern 2.5": (process(Matern(nu=2.5), alpha=0.01), "wave"),
    "high degree": (KernelRidge(kernel="poly", degree=5, gamma=0.1), "wave"),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_links_thresholds_and_other_wrappers(name):
    check(*WRAPPED[name])


def test_estimators_on_the_same_rows_share_one_table_of_points():
    source = check(OneVsRestClassifier(SVC()), "five")
    assert len(re.findall(r"const double model_points", source)) == 1


@pytest.mark.parametrize(
    "transformer",
    [
        make_pipeline(FunctionTransformer(np.arcsinh, np.sinh), MinMaxScaler(), StandardScaler()),
        PowerTransformer(),
        make_pipeline(MinMaxScaler((1, 9)), PowerTransformer("box-cox")),
        QuantileTransformer(n_quantiles=30),
        QuantileTransformer(n_quantiles=30, output_distribution="normal"),
    ],
)
def test_a_transformed_target(transformer):
    frozen = make_pipeline(FrozenEstimator(clone(transformer).fit(data("waves")[1])))
    check(TransformedTargetRegressor(Ridge(), transformer=frozen, check_inverse=False), "waves")


def test_a_learner_with_no_support_vectors_is_its_intercept(tmp_path):
    lesson = make_set(y=np.array([1.0, 1.2, 1.1, 1.0]), _learner=SVR(epsilon=5))
    lesson.to_c(tmp_path / "flat.c")
    assert run_c(tmp_path / "flat.c", lesson.X)["scores"] == pytest.approx(1.1)
