"""What a tolerance promises: the rows that judge it, its bound, and every path alike."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC

import teachset
from cases import data
from saved_sets import reloaded
from teachset import Exact, KernelPerceptron, Optimize, Select, Taylor, ToleranceNotMet, teach
from teachset.teachers.base import Draft
from teachset.teachers.judge import Judge
from teachset.teaching import request as requests

QUICK = Optimize(max_iter=30)
X, Y = data("moons", 1500)
MODEL = SVC(C=10).fit(X[:500], Y[:500])
ROWS, VALUES = data("wave")
SMOOTH = KernelRidge(kernel="rbf", gamma=0.3).fit(ROWS, VALUES)


@pytest.fixture
def splits(monkeypatch):
    """Each split of rows that a call makes."""
    seen, own = [], requests.split_rows

    def spy(*arguments, **options):
        seen.append(own(*arguments, **options))
        return seen[-1]

    monkeypatch.setattr(requests, "split_rows", spy)
    return seen


def selection(split):
    return split.positions[split.n_building :]


def exact_bound(wrong):
    return binomtest(int(wrong.sum()), len(wrong), alternative="less").proportion_ci(0.9).high


def remarks(report):
    return " ".join([*report.warnings, *report.notes])


def job_for(model, rows, metric=None):
    request = requests.read_request(model, rows, metric=metric, n_jobs=1)
    return request.job(request.own_learner)


def test_the_search_never_builds_on_its_selection_rows(splits):
    options = {"tolerance": 0.02, "teacher": Select()}
    lessons = [teach(SMOOTH, ROWS, random_state=seed, **options) for seed in range(3)]
    # Were they candidates, one of so many rows would all but surely be among them.
    assert sum(map(len, lessons)) >= 18
    for lesson, split in zip(lessons, splits, strict=True):
        assert len(selection(split)) == 120
        assert not set(lesson.indices) & set(selection(split))


@pytest.mark.parametrize("metric", ["disagreement", "worst-class"])
def test_the_stated_bound_is_the_exact_one_on_the_selection_rows(splits, metric):
    lesson = teach(MODEL, X, tolerance=0.08, metric=metric, teacher=QUICK)
    rows = X[selection(splits[0])]
    wanted, found = MODEL.predict(rows), lesson.fit().predict(rows)
    groups = [labels == label for labels in (wanted, found) for label in MODEL.classes_]
    groups = groups if metric == "worst-class" else [slice(None)]
    bound = max(exact_bound((wanted != found)[group]) for group in groups)
    stated = re.search(r"360 selection rows, .*90% bound .* (\S+)\.$", lesson.report.notes[-1])
    assert 0 < bound <= float(stated[1]) <= min(1.01 * bound, 0.08)


def test_a_set_fails_if_only_its_exact_bound_is_above_the_tolerance():
    rows = np.random.default_rng(0).uniform(-1, 1, (1500, 1))
    model = SVC(kernel="linear", C=100).fit([[-1], [1]], [0, 1])
    job = job_for(model, rows)
    held = rows[selection(job.split), 0]
    estimates_pass = []
    for cut in (-0.03, -0.02, -0.01, 0.01, 0.02, 0.03):
        student = Draft(np.array([[cut - 0.5], [cut + 0.5]]), np.arange(2))
        wrong = (held > 0) != (held > cut)
        below, above = (
            Judge(job, factor * exact_bound(wrong), guard_classes=False)(student)
            for factor in (0.99, 3)
        )
        assert above.worst_ratio <= 1
        if wrong.any():
            assert below.worst_ratio > 1
            estimates_pass.append(below.within_tolerance)
    assert any(estimates_pass)


def test_a_mean_error_just_within_the_tolerance_fails():
    job, student = job_for(SMOOTH, ROWS), Draft(ROWS[:12], VALUES[:12, None])
    error = Judge(job, 1.0, guard_classes=False)(student).error
    assert not Judge(job, 1.01 * error, guard_classes=False)(student).within_tolerance
    assert Judge(job, 1.5 * error, guard_classes=False)(student).within_tolerance


@pytest.mark.parametrize(
    ("n_rows", "tolerance", "reason"),
    [(190, 0.05, "none could be spared"), (300, 0.03, "its 72 selection rows")],
)
def test_too_few_rows_give_a_warning_and_claim_no_bound(n_rows, tolerance, reason):
    model = SVC(kernel="linear").fit(X, Y)
    options = {"teacher": QUICK, "tolerance": tolerance}
    report = teach(model, X[:n_rows], **options).report
    assert any(f"too few rows to choose a size safely: {reason}" in w for w in report.warnings)
    assert "90%" not in remarks(report)
    # Both remedies work.
    assert "choose a size" not in remarks(teach(model, X, **options).report)
    assert "choose a size" not in remarks(teach(model, X[:n_rows], size=4, teacher=QUICK).report)


def test_more_rows_are_not_advised_for_a_tolerance_that_none_could_confirm():
    # The classes lie so far apart that any sound set makes no error.
    rows = X[:300] + 20 * (Y[:300] == "yes")[:, None]
    said = remarks(teach(SVC().fit(rows, Y[:300]), rows, teacher=QUICK, tolerance=1e-5).report)
    assert "No number of rows would do" in said
    assert "Pass more rows" not in said


def test_evaluation_rows_that_confirm_the_tolerance_make_the_warning_a_note():
    report = teach(MODEL, X[:190], tolerance=0.25, teacher=QUICK, X_eval=X[190:]).report
    assert report.disagreement_bound < 0.25
    assert any("too few rows to choose" in note for note in report.notes)
    assert not any("too few rows to choose" in warning for warning in report.warnings)


def test_the_error_never_quotes_a_figure_within_the_tolerance():
    def quoted(tolerance):
        with pytest.raises(ToleranceNotMet) as caught:
            teach(SMOOTH, ROWS, size=3, tolerance=tolerance, teacher=Select())
        return float(re.search(r"as high as (\S+)\.", caught.value.cause)[1])

    # Just below the figure that failed, the estimate by itself is within the tolerance.
    tolerance = 0.99 * quoted(0.1)
    assert quoted(tolerance) > tolerance


@pytest.fixture(scope="module")
def ensemble():
    """One student cannot follow five isotonic folds, so its closed form is not exact."""
    rows, labels = load_breast_cancer(return_X_y=True)
    model = CalibratedClassifierCV(LinearSVC(), method="isotonic").fit(scale(rows), labels)
    return model, scale(rows)


@pytest.mark.parametrize("teacher", [None, Exact()])
def test_a_closed_form_that_misses_the_tolerance_is_refused(ensemble, teacher):
    closed = teach(*ensemble, X_eval=ensemble[1])
    assert closed.report.probability_error > 0.002
    with pytest.raises(ToleranceNotMet) as caught:
        teach(*ensemble, tolerance=0.001, size=len(closed), teacher=teacher, X_eval=ensemble[1])
    np.testing.assert_array_equal(caught.value.best.X, closed.X)
    assert teach(*ensemble, tolerance=0.05, teacher=teacher).report.met


def test_a_search_takes_over_from_a_closed_form_that_misses(monkeypatch):
    own = Exact._build

    def turned(self, job):
        exact = own(self, job)
        return replace(exact, X=exact.X + 0.5)

    monkeypatch.setattr(Exact, "_build", turned)
    report = teach(SVC(kernel="linear").fit(X, Y), X, tolerance=0.05).report
    assert report.met
    assert "closed form's error" in report.notes[0]


def test_a_tolerance_of_zero_allows_rounding():
    report = teach(Ridge().fit(ROWS, VALUES), ROWS, tolerance=0).report
    assert report.parameter_error < 1e-9
    assert report.met


@pytest.mark.parametrize("number", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("model", "teacher", "size"),
    [
        (MODEL, QUICK, np.int64(2)),
        (MODEL, Select(), np.int32(2)),
        (KernelPerceptron().fit(X[:200], Y[:200]), Taylor(np.int64(2)), None),
    ],
    ids=["optimize", "select", "taylor"],
)
def test_numpy_numbers_serve_as_pythons_do(model, teacher, size, number):
    with pytest.raises(ToleranceNotMet) as caught:
        teach(model, X[:300], size=size, tolerance=number(2**-10), teacher=teacher)
    best = reloaded(caught.value.best)
    assert (best.report.tolerance, best.report.met) == (2**-10, False)
    assert teachset.verify(best, model, X, tolerance=number(1)).met is True
    assert teach(LogisticRegression().fit(X, Y), X, tolerance=number(0.5)).report.met is True


def test_numpy_counts_serve_every_option():
    two = np.int64(2)
    teacher = Optimize(max_iter=10 * two, restarts=two, decimals=two)
    options = {"random_state": two, "n_jobs": two // 2}
    [found] = teachset.curve(MODEL, X[:300], np.array([4]), teacher=teacher, **options)
    wanted = teach(MODEL, X[:300], size=4, teacher=Optimize("data", 20, 2, 2), random_state=2)
    np.testing.assert_array_equal(reloaded(found).X, wanted.X)
