"""Linear models behind a calibrator or a threshold."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

import teachset
from teachset import Select, teach
from teachset.data.space import query_of
from teachset.models import read

ROWS, THREE = make_blobs(1500, 3, cluster_std=4, random_state=1)
ROWS = ROWS * [1, 30, 0.1] + 5
X, FRESH, THREE = ROWS[:600], ROWS[600:], THREE[:600]
METHODS = ["sigmoid", "isotonic"] + ["temperature"] * (
    "temperature" in CalibratedClassifierCV.__doc__
)


def gaps(lesson, model, rows=FRESH):
    student = lesson.fit()
    change = np.abs(student.predict_proba(rows) - model.predict_proba(rows)).max(axis=1).mean()
    return change, np.mean(student.predict(rows) != model.predict(rows))


def mean_logit(model, rows):
    """Of a two-class model with sigmoids."""
    folds = [(c.estimator, c.calibrators[0]) for c in model.calibrated_classifiers_]
    return np.mean([-(own.a_ * fold.decision_function(rows) + own.b_) for fold, own in folds], 0)


@pytest.mark.parametrize("ensemble", [False, True])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("y", [THREE == 1, THREE], ids=["two", "three"])
def test_probabilities_come_back(y, method, ensemble):
    inner = make_pipeline(MinMaxScaler(), LogisticRegression(C=10))
    model = CalibratedClassifierCV(inner, method=method, ensemble=ensemble, cv=3).fit(X, y)
    lesson = teach(model, X_eval=FRESH)
    change, differ = gaps(lesson, model)
    # One student cannot be the mean of several links, least of all of isotonic steps.
    assert change <= ((0.02 if method == "isotonic" else 0.005) if ensemble else 1e-5)
    assert differ <= 0.02 * ensemble
    assert lesson.report.probability_error == pytest.approx(change, abs=1e-7)
    if not ensemble:
        scores = model.calibrated_classifiers_[0].estimator.decision_function(FRESH)
        np.testing.assert_allclose(lesson.fit().decision_function(FRESH), scores, atol=1e-4)


def test_steps_both_outside_and_inside_the_folds():
    folds = CalibratedClassifierCV(make_pipeline(MinMaxScaler(), LinearSVC()), cv=3)
    model = make_pipeline(StandardScaler(), folds).fit(X, THREE == 1)
    odds = logit(teach(model, X).fit().predict_proba(FRESH)[:, 1])
    np.testing.assert_allclose(odds, mean_logit(folds, model[0].transform(FRESH)), atol=1e-4)
    said = read(model).target.probabilities(query_of(FRESH, read(model).steps))
    np.testing.assert_allclose(said, model.predict_proba(FRESH), atol=1e-9)


def test_folds_with_steps_that_cannot_be_inverted():
    table = pd.DataFrame(X, columns=list("abc")).assign(kind=np.where(X[:, 0] > 0, "u", "v"))
    steps = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=MinMaxScaler())
    model = CalibratedClassifierCV(make_pipeline(steps, LogisticRegression()), cv=3)
    lesson = teach(model.fit(table, THREE == 1), table, teacher=Select(weighted=True))
    assert gaps(lesson, model, table)[0] < 0.002


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.2), 0),
        (TunedThresholdClassifierCV(LinearSVC(), cv=2), 0),
        (
            FixedThresholdClassifier(
                CalibratedClassifierCV(LinearSVC(), ensemble=False), threshold=0.8
            ),
            0,
        ),
        (
            FixedThresholdClassifier(
                CalibratedClassifierCV(make_pipeline(MinMaxScaler(), LinearSVC())), threshold=0.8
            ),
            0.005,
        ),
    ],
)
def test_a_threshold_comes_back(model, limit):
    model = make_pipeline(StandardScaler(), model).fit(X, THREE == 1)
    assert np.mean(teach(model, X).fit().predict(FRESH) != model.predict(FRESH)) <= limit


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_folds_whose_scores_differ_in_scale_count_alike(method):
    rows = StandardScaler().fit_transform(ROWS)
    model = CalibratedClassifierCV(SGDClassifier(random_state=0), method=method)
    model.fit(rows[:600], THREE == 1)
    change, differ = gaps(teach(model), model, rows[600:])
    assert change < 0.04
    assert differ < 0.03


@pytest.mark.parametrize("weights", [None, "balanced"])
def test_a_temperature_keeps_labels_that_are_text(weights):
    inner = SVC(kernel="linear", class_weight=weights, tol=1e-6)
    model = CalibratedClassifierCV(inner, method="temperature", ensemble=False)
    model = make_pipeline(StandardScaler(), model).fit(X, np.where(THREE == 1, "yes", "no"))
    assert gaps(teach(model), model) == pytest.approx((0, 0), abs=1e-4)


def test_scores_of_pairs_that_a_calibrator_took_for_classes_are_refused():
    model = CalibratedClassifierCV(SVC(decision_function_shape="ovo"), cv=2).fit(X, THREE)
    with pytest.raises(teachset.UnsupportedModel, match="decision_function_shape='ovo'"):
        teach(model, X, size=9)


@pytest.mark.filterwarnings("ignore:.*probability.*:FutureWarning")
@pytest.mark.parametrize("pos_label", [None, False])
def test_a_threshold_on_an_svcs_own_probabilities_comes_back(pos_label):
    svc = SVC(kernel="linear", probability=True, random_state=0)
    model = FixedThresholdClassifier(svc, threshold=0.8, pos_label=pos_label)
    model = make_pipeline(StandardScaler(), model).fit(X, THREE == 1)
    # LIBSVM's own probabilities come from an iteration that stops within 0.005 of the sigmoid.
    assert max(gaps(teach(model), model)) < 0.005


def test_a_threshold_that_was_put_round_a_fitted_model_needs_no_fit():
    model = FixedThresholdClassifier(LogisticRegression().fit(X, THREE == 1), threshold=0.8)
    assert gaps(teach(model, X), model)[1] == 0


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.slow
def test_folds_that_chose_unlike_kernels_are_taught(method):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(120, 2))
    y = X[:, 0] + 0.5 * rng.normal(size=120) > 0
    search = GridSearchCV(SVC(), {"kernel": ["linear", "rbf"]}, cv=2)
    model = CalibratedClassifierCV(search, cv=3, method=method).fit(X, y)
    kernels = [fold.estimator.best_params_["kernel"] for fold in model.calibrated_classifiers_]
    assert kernels[0] == "linear"
    assert "rbf" in kernels
    report = teach(model, X, size=6).report
    assert report.probability_error < report.baseline / 2
