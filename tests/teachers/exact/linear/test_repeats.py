"""Large sets of repeated rows, wide models, and rows that several estimators share."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine, make_regression
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier, SGDRegressor
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC, LinearSVR

from linear_cases import assert_same_parameters, fitted, parameters, planted
from teachset import Exact, NotTeachable, Select, teach

X, Y = scale(load_wine().data), load_wine().target


@pytest.mark.parametrize(
    "learner",
    [
        LogisticRegression(class_weight="balanced"),
        LinearSVC(),
        SVC(kernel="linear"),
        RidgeClassifier(),
    ],
    ids=str,
)
def test_many_copies_warn_and_are_measured_as_weights(learner, monkeypatch):
    model, sizes, fit = planted(learner, np.full(1000, 0.5), 0.3), [], type(learner).fit

    def counted(self, X, y, sample_weight=None):
        sizes.append(len(y))
        return fit(self, X, y, sample_weight)

    with monkeypatch.context() as patch:
        patch.setattr(type(learner), "fit", counted)
        lesson = teach(model)
    assert (max(sizes), len(lesson) > 200) == (2, True)
    assert "mostly repeats, of 2. Exact(weighted=True)" in lesson.report.warnings[0]
    assert any("each weighted by its number of copies" in note for note in lesson.report.notes)
    assert_same_parameters(lesson, model)
    assert not teach(model, teacher=Exact(weighted=True)).report.warnings


@pytest.mark.slow
def test_a_very_wide_model_falls_back_on_its_boundary():
    model = planted(LogisticRegression(), np.full(100_000, 0.1), 0.3)
    rows = sparse.random_array((50, 100_000), density=1e-3, rng=0).tocsr()
    tracemalloc.start()
    report = teach(model, rows, teacher=Exact()).report
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (report.size, report.keeps, peak < 2e8) == (2, "boundary", True)
    assert any("above the limit of 250" in note for note in report.notes)


def test_the_search_reports_progress():
    steps = []
    teach(fitted(LogisticRegression(), X, Y), progress=steps.append)
    done = [step.done for step in steps if step.stage == "searching for the exact set"]
    assert done == sorted(done)
    assert len(set(done)) > 5


def assert_each_comes_back(lesson, model):
    wanted, found = (np.vstack([*map(parameters, m.estimators_)]) for m in (model, lesson.fit()))
    assert np.linalg.norm(found - wanted) < 1e-5 * np.linalg.norm(wanted)


@pytest.mark.parametrize(
    "inner",
    [
        LogisticRegression(class_weight="balanced"),
        LogisticRegression(class_weight={0: 0.5, 1: 2}),
        RidgeClassifier(),
        LinearSVC(loss="hinge", random_state=0),
        SVC(kernel="linear", class_weight="balanced"),
    ],
    ids=str,
)
def test_each_class_against_the_rest(inner):
    model = fitted(OneVsRestClassifier(inner), X, Y)
    assert_each_comes_back(teach(model), model)


@pytest.mark.parametrize(
    "inner", [LinearSVR(), SGDRegressor(), SGDRegressor("huber", epsilon=2)], ids=str
)
def test_several_outputs(inner):
    rows, outputs = make_regression(200, 4, n_targets=2, bias=5, random_state=0)
    model = fitted(MultiOutputRegressor(inner.set_params(random_state=0)), rows, outputs / 50)
    assert_each_comes_back(teach(model), model)
    assert_each_comes_back(teach(model, rows, size=6, teacher=Select(weighted=True)), model)


def test_sgd_with_many_classes_gets_real_rows():
    model = fitted(OneVsRestClassifier(SGDClassifier(alpha=0.1, random_state=0)), X, Y)
    with pytest.raises(NotTeachable, match="known for two classes"):
        teach(model)
    report = teach(model, X, size=12).report
    assert report.disagreement < report.baseline / 2
    assert report.parameter_error is not None
