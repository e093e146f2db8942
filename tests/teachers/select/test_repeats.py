"""Plain `teach` on linear pipelines that no set of distinct real rows teaches closely."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, load_wine, make_blobs, make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

import teachset
from teachset import Select, teach
from teachset.teachers.select.repeats import RepeatSelector, span_of


def gaps():
    X, y = make_classification(3200, 5, n_informative=5, n_redundant=0, n_classes=5, random_state=0)
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    return SimpleImputer(), X, y


def answers():
    rng = np.random.default_rng(1)
    X = pd.DataFrame({f"q{j}": rng.choice(list("abcd"), 3200) for j in range(10)})
    X["fee"] = rng.normal(size=3200)
    score = pd.get_dummies(X).to_numpy(float) @ rng.normal(0, 0.3, 41) + rng.logistic(size=3200)
    steps = make_column_transformer((StandardScaler(), ["fee"]), remainder=OneHotEncoder())
    return steps, X, score > np.median(score)


@pytest.mark.parametrize(
    ("table", "final"),
    [(gaps, LogisticRegression()), (answers, LinearSVC())],
)
@pytest.mark.slow
def test_the_default_meets_its_tolerance_with_real_rows(table, final):
    steps, X, y = table()
    model, fresh = make_pipeline(steps, final).fit(X[:200], y[:200]), X[200:]
    lesson = teach(model, X[:200])
    np.testing.assert_equal(np.asarray(lesson.X), np.asarray(X)[lesson.indices])
    assert np.mean(lesson.fit().predict(fresh) != model.predict(fresh)) < 0.04
    assert any("may be repeated" in note for note in lesson.report.notes)


@pytest.mark.parametrize("final", [SVC(kernel="linear"), LinearSVC(loss="hinge", max_iter=10**5)])
def test_weights_are_offered_where_plain_rows_miss_a_hinge_of_several_classes(final):
    X, y = make_blobs(3150, 4, centers=3, cluster_std=4, random_state=1)
    X[::19, 0] = np.nan
    model = make_pipeline(SimpleImputer(), StandardScaler(), final).fit(X[:150], y[:150])
    with pytest.raises(teachset.ToleranceNotMet, match=r"Use Select\(weighted=True\)"):
        teach(model, X[:150], teacher=Select(), tolerance=0.001, X_eval=X[150:])
    lesson = teach(model, X[:150], teacher=Select(weighted=True), tolerance=0.001, X_eval=X[150:])
    assert np.mean(lesson.fit().predict(X) != model.predict(X)) < 0.02


@pytest.mark.parametrize("metric", ["probability", "disagreement", "worst-class"])
def test_an_exact_weighted_set_is_judged_through_the_models_link(metric):
    X, y = make_blobs(150, 4, centers=3, cluster_std=4, random_state=1)
    model = CalibratedClassifierCV(LinearSVC(), ensemble=False).fit(X, y)
    lesson = teach(model, X, teacher=Select(weighted=True), metric=metric, tolerance=1e-4)
    np.testing.assert_allclose(lesson.fit().predict_proba(X), model.predict_proba(X), atol=1e-3)


def test_an_exact_weighted_set_is_judged_through_the_models_threshold():
    X, y = make_blobs(400, 4, centers=2, cluster_std=8, random_state=1)
    model = FixedThresholdClassifier(LinearSVC(), threshold=0.6).fit(X, y)
    # No other set of so few rows is sure to make no error.
    lesson = teach(model, X, teacher=Select(weighted=True), tolerance=0, size=6)
    assert np.array_equal(lesson.fit().predict(X), model.predict(X))


@pytest.mark.filterwarnings("ignore:The `probability` parameter")
@pytest.mark.parametrize(
    ("n_classes", "options", "limit"),
    [
        (2, {}, 1e-2),
        (2, {"teacher": Select(weighted=True), "tolerance": 0.03}, 0.05),
        (3, {"teacher": Select(weighted=True)}, 0.05),
    ],
)
def test_an_exact_set_keeps_the_probabilities_of_an_svc_that_calibrates_itself(
    n_classes, options, limit
):
    X, y = make_blobs(150, 4, centers=n_classes, cluster_std=6, random_state=1)
    model = SVC(kernel="linear", probability=True, random_state=0).fit(X, y)
    student = teach(model, X, metric="probability", X_eval=X, **options).fit()
    assert np.abs(student.predict_proba(X) - model.predict_proba(X)).max(axis=1).mean() < limit


@pytest.mark.filterwarnings("ignore:The `probability` parameter")
@pytest.mark.parametrize("teacher", [None, Select(weighted=True)])
def test_an_exact_set_keeps_the_sigmoid_of_each_class_against_the_rest(teacher):
    X, y = load_iris(return_X_y=True)
    final = OneVsRestClassifier(SVC(kernel="linear", probability=True, random_state=0))
    model = make_pipeline(StandardScaler(), final).fit(X, y)
    student = teach(model, X, metric="probability", teacher=teacher, X_eval=X).fit()
    np.testing.assert_allclose(student.predict_proba(X), model.predict_proba(X), atol=0.02)


@pytest.mark.filterwarnings("ignore:The `probability` parameter")
def test_a_fitted_link_spares_the_repeats_that_a_small_c_needs():
    X, y = make_blobs(300, 4, centers=2, cluster_std=6, random_state=1)
    model = SVC(kernel="linear", C=1e-4, probability=True, random_state=0).fit(X, y)
    exact = teach(model, X, metric="probability")
    assert len(teach(model, X, metric="probability", tolerance=0.03)) <= 6 < len(exact)


def test_a_hinge_for_each_class_gets_its_exact_set_where_it_has_one():
    X, y = load_iris(return_X_y=True)
    final = LinearSVC(loss="hinge", max_iter=10**5, random_state=0)
    model = make_pipeline(StandardScaler(), final).fit(X, y)
    student = teach(model, X, teacher=Select(weighted=True), X_eval=X).fit()
    np.testing.assert_allclose(student.decision_function(X), model.decision_function(X), atol=1e-2)


def test_a_hinge_for_each_class_with_no_exact_set_still_gets_a_small_one():
    X, y = load_wine(return_X_y=True)
    model = make_pipeline(StandardScaler(), LinearSVC(loss="hinge", max_iter=10**5)).fit(X, y)
    lesson = teach(model, X, teacher=Select(weighted=True), X_eval=X)
    assert len(lesson) < 90
    assert lesson.report.disagreement < 0.03


@pytest.mark.parametrize(
    "final",
    [
        LogisticRegression(),
        CalibratedClassifierCV(LinearSVC()),
    ],
)
def test_probabilities_out_of_reach_are_refused_with_the_closest_set(final):
    steps, X, y = gaps()
    model = make_pipeline(steps, final).fit(X[:100], y[:100] > 1)
    with pytest.raises(teachset.ToleranceNotMet) as refusal:
        teach(model, X[:100], size=3, tolerance=1e-6, metric="probability")
    assert refusal.value.best.fit().predict_proba(X).shape == (len(X), 2)


def test_a_size_just_above_the_number_of_classes_has_room_for_its_anchors(monkeypatch):
    monkeypatch.setattr(Select, "_builder", lambda _, job: RepeatSelector(job, span_of(job)))
    X, y = make_blobs(88, 2, centers=22, cluster_std=0.1, random_state=0)
    X[::19, 0] = np.nan
    model = make_pipeline(SimpleImputer(), StandardScaler(), SVC(kernel="linear")).fit(X, y)
    lesson = teach(model, X, size=26, teacher=Select())
    assert (len(lesson), len(set(lesson.y))) == (26, 22)


def test_select_by_name_never_repeats_a_row():
    steps, X, y = gaps()
    model = make_pipeline(steps, LogisticRegression()).fit(X[:100], y[:100])
    with pytest.raises(teachset.ToleranceNotMet) as refusal:
        teach(model, X[:100], teacher=Select(), size=12, tolerance=1e-4)
    best = refusal.value.best
    assert len(set(best.indices)) == len(best)
    np.testing.assert_array_equal(best.y, model.predict(best.X))
