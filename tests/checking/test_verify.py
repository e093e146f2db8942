import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import fisher_exact
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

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


@pytest.mark.parametrize(("worse", "passes"), [(1.9, True), (2.4, False)])
@pytest.mark.parametrize(
    ("model", "metric", "figure"),
    [
        (SVR().fit(*data("wave")), "rmse", "rmse"),
        (MODEL, "rmse", "rmse"),
        (CalibratedClassifierCV(SVC(), cv=2).fit(X, Y), "probability", "probability_error"),
    ],
    ids=["outputs", "scores", "probabilities"],
)
def test_an_error_may_be_about_twice_the_saved_one(model, metric, figure, worse, passes):
    quick = teachset.Optimize(max_iter=5)
    own = teach(model, X, size=4, metric=metric, teacher=quick, X_eval=FRESH)
    claimed = replace(own.report, **{figure: getattr(own.report, figure) / worse})
    assert verify(replace(own, report=claimed), model, FRESH).met is passes


@pytest.mark.parametrize(("factor", "passes"), [(1 + 5e-7, True), (1 + 3e-6, False)])
def test_an_exact_sets_parameters_may_move_only_by_rounding(factor, passes):
    rows, values = data("wave")
    exact = teach(Ridge().fit(rows, values))
    assert verify(exact, Ridge().fit(rows, factor * values)).met is passes


@pytest.mark.parametrize(("worse", "passes"), [(9, True), (12, False)])
def test_an_exact_set_may_be_ten_times_as_far_as_its_solver_left_it(worse, passes):
    rows, values = data("wave")
    exact = teach(Ridge().fit(rows, values))
    exact = replace(exact, report=replace(exact.report, parameter_error=1e-4))
    assert verify(exact, Ridge().fit(rows, (1 + worse * 1e-4) * values)).met is passes


@pytest.mark.parametrize(("n_wrong", "passes"), [(18, True), (21, False)])
def test_more_disagreement_fails_where_fishers_test_says_so(lesson, n_wrong, passes):
    test = fisher_exact([[n_wrong, 1000 - n_wrong], [10, 990]], alternative="greater")
    assert (test.pvalue >= 0.05) == passes
    wrong = lesson.fit().predict(FRESH) != MODEL.predict(FRESH)
    rows = np.vstack([np.resize(FRESH[wrong], (n_wrong, 2)), FRESH[~wrong][: 1000 - n_wrong]])
    claimed = replace(lesson.report, n_eval=1000, disagreement=0.01)
    assert verify(replace(lesson, report=claimed), MODEL, rows).met is passes


def test_the_99th_percentile_of_the_gap_stands_beside_its_mean():
    calibrated, regressor = CalibratedClassifierCV(SVC(), cv=2).fit(X, Y), SVR().fit(*data("wave"))
    options = {"size": 4, "teacher": teachset.Optimize(max_iter=5), "X_eval": FRESH}
    own = teach(calibrated, X, **options)
    gaps = np.abs(own.fit().predict_proba(FRESH) - calibrated.predict_proba(FRESH))[:, 0]
    assert np.sum(gaps > own.report.probability_gap_p99) == 20
    assert f"{gaps.mean():.3g} (99th percentile {np.percentile(gaps, 99):.3g};" in str(own.report)
    own, wanted = teach(regressor, X, **options), regressor.predict(FRESH)
    gaps = np.abs(own.fit().predict(FRESH) - wanted) / wanted.std()
    assert np.sum(gaps > own.report.score_gap_p99) == 20
    assert f"(99th percentile {np.percentile(gaps, 99):.3g};" in str(own.report)
