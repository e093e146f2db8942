"""Sets that keep scores, probabilities or a moved boundary, against stock refits on fresh rows."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from cases import data
from libsvm_tools import dump, needs_libsvm, svm_train
from saved_sets import reloaded
from teachset import KernelPerceptron, Optimize, read_libsvm, teach, verify
from teachset.data.space import at_points
from teachset.models import read

QUICK = Optimize(max_iter=120)
X, Y = data("moons")
FRESH = data("moons", 1500, seed=1)[0]


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


@pytest.mark.parametrize("name", ["moons", "blobs"])
def test_scores_come_back_at_their_true_scale(name):
    (rows, labels), fresh = data(name), data(name, 1000, seed=1)[0]
    model = SVC(decision_function_shape="ovo").fit(rows, labels)
    lesson = teach(model, rows, size=24, metric="rmse", teacher=QUICK, X_eval=fresh)
    student = clone(lesson.learner()).fit(lesson.X, lesson.y)
    wanted, found = model.decision_function(fresh), student.decision_function(fresh)
    error = np.sqrt(np.mean(((found - wanted) / wanted.std(axis=0)) ** 2))
    assert lesson.report.rmse == pytest.approx(error)
    assert error < 0.1
    assert (type(student), lesson.sample_weight, lesson.report.keeps) == (SVC, None, "scores")
    assert student.C > model.C
    assert "C" in lesson.report.pinned
    assert verify(reloaded(lesson), model, fresh).met


def test_a_linear_model_keeps_its_scores_by_its_parameters():
    model = SVC(kernel="linear").fit(X, Y)
    report = teach(model, X, metric="max", tolerance=0.01).report
    assert report.keeps == "parameters"
    assert report.max_error < 1e-5


def test_a_gaussian_perceptron_within_a_pointwise_error():
    model = KernelPerceptron(gamma=0.6).fit(X, Y)
    lesson = teach(model, X, metric="max", tolerance=0.02, teacher=QUICK)
    assert np.abs(lesson.fit().decision_function(X) - model.decision_function(X)).max() < 0.04
    assert len(lesson) < 40


@pytest.mark.filterwarnings("ignore:.*probability.*:FutureWarning")
@pytest.mark.parametrize(
    ("model", "name", "limit"),
    [
        (SVC(probability=True, random_state=0), "moons", 0.01),
        (SVC(probability=True, random_state=0), "blobs", 0.03),
        (CalibratedClassifierCV(scaled(SVC(C=10)), cv=3), "moons", 0.01),
        (scaled(CalibratedClassifierCV(SVC(), method="isotonic", ensemble=False)), "moons", 0.025),
        (CalibratedClassifierCV(SVC(), ensemble=False), "blobs", 0.04),
    ],
    ids=["platt", "coupled", "ensemble", "isotonic", "votes"],
)
@pytest.mark.slow
def test_probabilities_come_back_through_a_frozen_link(model, name, limit):
    (rows, labels), fresh = data(name), data(name, 1000, seed=1)[0]
    model = clone(model).fit(rows, labels)
    metric = "probability" if isinstance(model, SVC) else None
    lesson = teach(model, rows, size=20, metric=metric, teacher=QUICK, X_eval=fresh)
    student = reloaded(lesson).learner().fit(lesson.X, lesson.y)
    error = np.abs(student.predict_proba(fresh) - model.predict_proba(fresh)).max(axis=1).mean()
    assert lesson.report.probability_error == pytest.approx(error)
    assert error < limit < lesson.report.baseline / 5
    assert np.mean(student.predict(fresh) != model.predict(fresh)) < 0.03
    assert (lesson.report.keeps, "link" in lesson.report.pinned) == ("probabilities", True)


def test_probabilities_of_a_class_that_is_never_predicted():
    labels = np.random.default_rng(0).random(len(X)) < 0.25 * (X[:, 1] > 0.5)
    model = LogisticRegression().fit(X[:, :2], labels)
    rows = X[model.predict_proba(X)[:, 1] < 0.45]
    options = {"metric": "probability", "learner": scaled(SVC()), "teacher": QUICK}
    report = teach(model, rows, size=10, **options).report
    assert report.probability_error < report.baseline / 2


@needs_libsvm
def test_a_libsvm_model_with_probabilities(tmp_path):
    model = read_libsvm(
        svm_train(dump(tmp_path / "rows", X, (Y == "yes").astype(int)), "-b 1"), C=1
    )
    report = teach(model, X, size=16, metric="probability", teacher=QUICK, X_eval=FRESH).report
    assert report.probability_error < 0.01


@pytest.mark.parametrize("metric", ["rmse", "probability"])
def test_an_imitated_booster(metric):
    model = GradientBoostingClassifier(n_estimators=30, max_depth=2, random_state=0).fit(X, Y)
    options = {"metric": metric, "learner": scaled(SVC(C=10)), "teacher": QUICK, "X_eval": FRESH}
    report = teach(model, X, size=24, **options).report
    assert (report.probability_error or report.rmse) < report.baseline / 3


@pytest.mark.parametrize(
    "model",
    [
        FixedThresholdClassifier(scaled(SVC()), threshold=0.8),
        FixedThresholdClassifier(SVC(), threshold=0.8, pos_label="no"),
        FixedThresholdClassifier(FrozenEstimator(SVC().fit(X, Y)), threshold=-0.8),
        FixedThresholdClassifier(CalibratedClassifierCV(SVC(), cv=2), threshold=0.9),
    ],
    ids=["pipeline", "first class", "frozen", "calibrated"],
)
def test_a_threshold_keeps_its_moved_boundary(model):
    model = clone(model).fit(X, Y)
    lesson = teach(model, X, size=12, teacher=Optimize(max_iter=60))
    said = model.predict(FRESH)
    assert np.mean(model.estimator_.predict(FRESH) != said) > 0.06
    assert np.mean(lesson.fit().predict(FRESH) != said) < 0.025
    assert "threshold" in lesson.report.pinned


def test_many_classes_are_decided_as_by_the_full_vote():
    rows, labels = make_blobs(900, 3, centers=45, cluster_std=2, random_state=0)
    model = SVC(decision_function_shape="ovo").fit(rows[:500], labels[:500])
    target, own = read(model).target, labels[500:]
    said, rivals = target.decide(at_points(rows[500:]), own)
    assert np.mean(said != model.predict(rows[500:])) < 0.005
    wanted = target.scheme.rivals(model.decision_function(rows[500:]), own)
    np.testing.assert_allclose(rivals, wanted, atol=1e-3)
