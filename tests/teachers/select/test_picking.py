"""Unweighted real rows under each metric, and the search's parts against plain versions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from cases import data
from teachset import Select, teach
from teachset.teachers.greedy import GreedyLeastSquares
from teachset.teachers.select.kernel import overlap


def error_of(student, model, X, metric):
    if metric == "probability":
        return np.abs(student.predict_proba(X) - model.predict_proba(X)).max(axis=1).mean()
    if metric == "worst-class":
        sides = model.predict(X), student.predict(X)
        return max(np.mean((sides[0] != sides[1])[s == c]) for s in sides for c in model.classes_)
    wanted = model.decision_function(X)
    gaps = student.decision_function(X) - wanted
    return np.abs(gaps).max() if metric == "max" else np.sqrt(np.mean((gaps / wanted.std(0)) ** 2))


PAIRS = SVC(C=10, decision_function_shape="ovo")


@pytest.mark.parametrize(
    ("estimator", "name", "metric", "request_", "limit"),
    [
        (PAIRS, "blobs", "worst-class", {"size": 12}, 0.16),
        (PAIRS, "blobs", "rmse", {"size": 12}, 0.5),
        (PAIRS, "moons", "max", {"size": 12}, 1.5),
        (
            CalibratedClassifierCV(SVC(), ensemble=False),
            "moons",
            "probability",
            {"tolerance": 0.03},
            0.06,
        ),
        (LogisticRegression(), "moons", "rmse", {"tolerance": 0.1}, 0.2),
        (LogisticRegression(), "moons", "worst-class", {"tolerance": 0.03}, 0.08),
        (LogisticRegression(), "blobs", "probability", {"size": 6}, 0.04),
    ],
    ids=str,
)
@pytest.mark.slow
def test_each_metric_holds_for_a_stock_refit(estimator, name, metric, request_, limit):
    (X, y), fresh = data(name, 250), data(name, 1000, seed=1)[0]
    model, steps = clone(estimator).fit(X, y), []
    options = {"metric": metric, "X_eval": fresh, "progress": steps.append}
    lesson = teach(model, X, teacher=Select(), **options, **request_)
    error = error_of(lesson.learner().fit(lesson.X, lesson.y), model, fresh, metric)
    field = {"max": "max_error", "probability": "probability_error"}.get(metric, metric)
    assert error == pytest.approx(getattr(lesson.report, field.replace("-", "_")))
    assert error <= limit
    assert lesson.sample_weight is None
    assert any(step.stage.startswith("building") and 0 < step.done < step.total for step in steps)


def customers(n, seed):
    rng = np.random.default_rng(seed)
    plan, region, (age, calls) = *rng.integers(4, size=(2, n)), rng.normal(size=(2, n))
    frame = pd.DataFrame({"age": age, "calls": calls, "plan": plan, "region": region})
    lean = 1.5 * calls - age + (plan == 0) - 0.5 * (region == 1) - 4.1
    return frame.astype({"plan": str, "region": str}), lean + rng.logistic(size=n) > 0


@pytest.mark.slow
def test_a_rare_class_is_kept_by_default():
    (X, y), fresh = customers(2000, 0), customers(10_000, 1)[0]
    numbers, categories = (
        (StandardScaler(), ["age", "calls"]),
        (OneHotEncoder(), ["plan", "region"]),
    )
    steps = make_column_transformer(numbers, categories)
    model = make_pipeline(steps, LogisticRegression()).fit(X, y)
    assert 0.01 < model.predict(fresh).mean() < 0.03
    lesson = teach(model, X)
    assert len(lesson) < 40
    assert lesson.indices is not None
    assert error_of(lesson.fit(), model, fresh, "worst-class") <= 0.2


@pytest.mark.parametrize("constant", [0.0, 2.0, np.inf])
def test_the_pursuit_finds_a_planted_sum(constant):
    rng = np.random.default_rng(0)
    features, weight = np.vstack([rng.normal(size=(300, 90)), np.ones(90)]), np.full(90, 1 / 90)
    planted, forces = [4, 70, 200], np.array([1.0, 2.0, -3.0 if constant else -1.0])
    values = forces @ features[planted] + (5.0 if np.isinf(constant) else 0.0)
    pursuit = GreedyLeastSquares.of(overlap(features, weight), constant)
    right = pursuit.right(features, (weight * values)[:, None])
    terms = pursuit.improved(pursuit.grown(np.arange(0), right, 3), right, 3, 10, rng)
    order = np.argsort(terms.members)
    assert terms.members[order].tolist() == planted
    np.testing.assert_allclose(terms.weights[order, 0], forces, atol=1e-6)
