"""Linear models behind a calibrator or a threshold."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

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


def mean_score(model, rows):
    return np.mean([c.estimator.decision_function(rows) for c in model.calibrated_classifiers_], 0)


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
    np.testing.assert_allclose(
        lesson.fit().decision_function(FRESH), mean_score(model, FRESH), atol=1e-4
    )


def test_steps_both_outside_and_inside_the_folds():
    folds = CalibratedClassifierCV(make_pipeline(MinMaxScaler(), LinearSVC()), cv=3)
    model = make_pipeline(StandardScaler(), folds).fit(X, THREE == 1)
    scores = teach(model, X).fit().decision_function(FRESH)
    np.testing.assert_allclose(scores, mean_score(folds, model[0].transform(FRESH)), atol=1e-4)
    said = read(model).target().probabilities(query_of(FRESH, read(model).steps))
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
