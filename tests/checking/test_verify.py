import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import teachset
from cases import data
from teachset import KernelPerceptron, teach, verify

X, Y = data("moons")
FRESH = data("moons", 2000, seed=1)[0]
MODEL = SVC(C=10).fit(X, Y)


@pytest.fixture(scope="module")
def lesson():
    return teach(MODEL, X, size=8, teacher=teachset.Optimize(max_iter=40))


def test_an_intact_set_passes_and_a_flipped_label_fails(lesson):
    assert verify(lesson, MODEL, FRESH).met is True
    flipped = lesson.y.copy()
    flipped[0] = flipped[-1]
    assert verify(replace(lesson, y=flipped), MODEL, FRESH).met is False
    assert verify(replace(lesson, y=np.full(len(lesson), "no")), MODEL, FRESH).met is False


def test_a_tolerance_replaces_the_saved_report(lesson):
    error = verify(lesson, MODEL, FRESH).disagreement
    assert verify(lesson, MODEL, FRESH, tolerance=error).met is True
    assert verify(lesson, MODEL, FRESH, tolerance=error / 2).met is False


def test_an_exact_set_is_checked_by_its_parameters():
    model = LogisticRegression().fit(X, Y)
    exact = teach(model)
    assert verify(exact, model).met is True
    assert verify(exact, LogisticRegression(C=0.5).fit(X, Y)).met is False


def test_a_perceptrons_figures_by_hand():
    """The target is x1 and the student x2, on three points."""
    target, student = (KernelPerceptron.from_coef(coef) for coef in ([1, 0], [0, 1]))
    rows, truth = np.array([[1.0, 1], [2, -1], [-3, -1]]), [1, 1, 1]
    report = verify(teach(student), target, rows, truth)
    assert report.disagreement == pytest.approx(1 / 3)
    assert report.max_error == pytest.approx(3)
    assert report.rmse == pytest.approx(np.sqrt(13 / 14))
    assert report.risk_gap == pytest.approx(3 / 3 - 2 / 3)
    assert report.parameter_error == pytest.approx(np.sqrt(2))
    assert verify(teach(student), target, rows).risk_gap == pytest.approx(1 / 3)


def test_mismatches_are_named(lesson):
    with pytest.raises(teachset.TeachingError, match="Pass X"):
        verify(lesson, MODEL)
    with pytest.raises(teachset.TeachingError, match="teaching set has 2 features"):
        verify(lesson, SVC().fit(*data("blobs")))
    with pytest.raises(teachset.TeachingError, match="regressor"):
        verify(lesson, Ridge().fit(*data("wave")), X)


def test_the_checker_imports_no_teacher():
    code = (
        "import sys, teachset; teachset.verify, teachset.certify;"
        "print([name for name in sys.modules if name.startswith('teachset.teachers')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("final", [LogisticRegression(), Ridge()], ids=str)
@pytest.mark.parametrize("rows", [X, None])
def test_the_same_parameters_behind_another_scaler_fail(final, rows):
    model, other = (make_pipeline(StandardScaler(), clone(final)) for _ in range(2))
    exact = teach(model.fit(X, Y == "no"), rows)
    assert verify(exact, model, X).met is True
    assert verify(exact, other.fit(3 * X + 2, Y == "no"), rows).met is False


def test_the_same_parameters_for_other_classes_fail():
    exact = teach(LogisticRegression().fit(X, Y))
    assert verify(exact, LogisticRegression().fit(X, Y == "yes")).met is False
