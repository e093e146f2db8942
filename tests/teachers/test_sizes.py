"""A size is a ceiling: a larger one does no worse, and is used while that helps."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVR

import teachset
from cases import data
from teachset import Optimize, Select, teach
from teachset.teachers import balance

TEACHERS = pytest.mark.parametrize("teacher", [Optimize(max_iter=30), Select()], ids=repr)


def test_one_row_too_many_in_a_class_makes_a_weak_svc_give_that_class_everywhere():
    rows, labels = np.array([[-1.0], [1], [1.2]]), np.array([0, 1, 1])
    assert SVC(C=0.1, gamma=1).fit(rows[:2], labels[:2]).predict(rows).tolist() == [0, 1, 1]
    for C, needed in (0.1, True), (10, False):
        stock = SVC(C=C, gamma=1).fit(rows, labels)
        assert stock.predict(rows).all() == needed
        assert (
            balance.needs_balance(stock.decision_function(rows)[None], [2 * labels - 1]) == needed
        )


@TEACHERS
@pytest.mark.parametrize(
    ("load", "C", "sizes"), [(load_wine, 0.3, [7, 8]), (load_breast_cancer, 0.1, [17])]
)
def test_sizes_that_the_classes_cannot_share_evenly_do_well_at_a_small_c(teacher, load, C, sizes):
    X, y = load(return_X_y=True)
    model = make_pipeline(StandardScaler(), SVC(C=C)).fit(X, y)
    for lesson in teachset.curve(model, X, sizes, teacher=teacher):
        assert "C" not in lesson.report.pinned
        assert np.mean(lesson.fit().predict(X) != model.predict(X)) < 0.1


@TEACHERS
def test_c_is_pinned_where_the_classes_weights_rule_out_a_balance(teacher):
    X, y = load_breast_cancer(return_X_y=True)
    model = make_pipeline(StandardScaler(), SVC(C=0.05, class_weight={0: 3})).fit(X, y)
    lesson = teach(model, X, size=3, teacher=teacher)
    assert "C" in lesson.report.pinned
    assert np.mean(lesson.fit().predict(X) != model.predict(X)) < 0.12


@pytest.mark.slow
def test_select_is_steady_on_three_classes():
    X, y = make_classification(2400, n_features=6, n_informative=4, n_classes=3, random_state=0)
    model, request = SVC().fit(X[:400], y[:400]), {"size": 12, "X_eval": X[400:]}
    for seed in range(2):
        report = teach(model, X[:400], teacher=Select(), random_state=seed, **request).report
        assert report.disagreement < 0.2


@pytest.mark.slow
def test_a_set_that_keeps_probabilities_uses_its_allowance():
    (X, y), fresh = data("moons", 400), data("moons", 2000, 1)[0]
    model = CalibratedClassifierCV(SVC(C=10, gamma=4), cv=3, ensemble=False).fit(X, y)
    few, many = teachset.curve(model, X, [6, 32], teacher=Optimize(max_iter=120), X_eval=fresh)
    assert len(many) > 12
    assert many.report.probability_error < few.report.probability_error


@TEACHERS
def test_an_svrs_c_is_pinned_only_where_it_stops_a_small_set(teacher):
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = 10 * np.sin(X[:, 0]) + 5 * X[:, 1]
    lesson = teach(SVR(gamma=0.2).fit(X, y), X, size=12, teacher=teacher)
    assert lesson.learner().C > 1
    assert "C" in lesson.report.pinned
    assert lesson.report.rmse < 0.1
    ample = teach(SVR(C=1e4, gamma=0.2).fit(X, y / 10), X, size=12, teacher=teacher)
    assert "C" not in ample.report.pinned


def test_the_pin_for_a_largest_error_does_not_depend_on_the_outputs_units():
    X, unit = np.random.default_rng(0).normal(size=(300, 2)), 1e-4
    model = SVR(gamma=0.2, C=unit, epsilon=unit / 10, tol=unit / 1000)
    model.fit(X, unit * (10 * np.sin(X[:, 0]) + 5 * X[:, 1]))
    report = teach(model, X, size=12, metric="max", teacher=Optimize(max_iter=30)).report
    assert report.max_error < 3 * unit


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_infinite_c_is_not_taken_for_unequal_class_weights():
    X, y = data("moons", 40)
    lesson = teach(SVC(C=np.inf, gamma=5).fit(X, y), X, size=4, teacher=Optimize(max_iter=5))
    assert "C" not in lesson.report.pinned


def test_a_linear_svr_with_large_outputs_comes_from_few_rows():
    X = np.random.default_rng(0).normal(size=(1000, 3))
    model = LinearSVR(C=10, random_state=0).fit(X, 900 + X @ [7, 4, 0] + np.sin(9 * X[:, 2]))
    lesson = teach(model, X, size=40)
    assert "C" in lesson.report.pinned
    assert np.abs(lesson.fit().predict(X) - model.predict(X)).max() < 0.4
