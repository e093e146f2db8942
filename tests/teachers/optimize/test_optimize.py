import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits, make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import teachset
from cases import data
from teachset import KernelPerceptron, Optimize, teach
from teachset.teachers.optimize import curvature

QUICK = Optimize(max_iter=40)
X, Y = data("moons")
FRESH = data("moons", 4000, seed=1)[0]
MODEL = SVC(C=10).fit(X, Y)


def disagreement(lesson, model=MODEL, rows=FRESH):
    return np.mean(lesson.fit().predict(rows) != model.predict(rows))


def test_default_settings_teach_moons_to_a_percent_with_every_row_at_work():
    lesson = teach(MODEL, X, size=12)
    student = SVC(C=10, gamma=1 / (2 * X.var())).fit(lesson.X, lesson.y)
    assert np.mean(student.predict(FRESH) != MODEL.predict(FRESH)) < 0.01
    assert len(student.support_) == len(lesson) <= 12
    assert lesson.report.keeps == "predictions"


def test_wide_data_with_many_classes():
    digits, labels = load_digits(n_class=4, return_X_y=True)
    model = SVC().fit(digits[::2], labels[::2])
    lesson = teach(model, digits[::2], size=24, teacher=QUICK)  # the Kronecker preconditioner
    assert disagreement(lesson, model, digits[1::2]) < 0.02


@pytest.mark.parametrize(
    ("bounds", "low", "high"),
    [
        ((-0.5, 1.0), [-0.5, -0.5], [1, 1]),
        (([-0.5, 0.0], [1.5, 0.75]), [-0.5, 0], [1.5, 0.75]),
        ([(-0.5, 1.5), (0.0, None)], [-0.5, 0], [1.5, np.inf]),
        ([(0.5, 0.5), (-1, 1)], [0.5, -1], [0.5, 1]),
    ],
)
def test_rows_keep_to_given_bounds(bounds, low, high):
    lesson = teach(MODEL, X, size=8, teacher=Optimize(bounds, max_iter=20))
    assert (low <= lesson.X).all()
    assert (high >= lesson.X).all()


def test_without_bounds_rows_may_leave_the_data():
    model = SVC(kernel="linear", C=1e-3).fit(X, np.where(X[:, 0] > 0.5, 1, 0))
    narrow = X[np.abs(X[:, 1] - 0.25) < 0.05]
    lesson = teach(model, narrow, size=2, teacher=Optimize(None, max_iter=40))
    boxed = teach(model, narrow, size=2, teacher=QUICK)
    assert np.abs(boxed.X[:, 1] - 0.25).max() < 0.05 < np.abs(lesson.X[:, 1] - 0.25).max()


@pytest.mark.parametrize(
    "bounds", ["range", (1, 2, 3), (2, 1), [(0, 1)], ([0, 0, 0], [1, 1, 1]), 3]
)
def test_bad_bounds_are_named(bounds):
    with pytest.raises(teachset.TeachingError, match="bounds"):
        teach(MODEL, X, size=8, teacher=Optimize(bounds))


def test_the_same_seed_gives_the_same_set_on_any_number_of_threads():
    first, again = (teach(MODEL, X, size=8, teacher=QUICK, n_jobs=n) for n in (1, 2))
    other = teach(MODEL, X, size=8, teacher=QUICK, random_state=1)
    np.testing.assert_array_equal(first.X, again.X)
    assert first.report == again.report
    assert not np.array_equal(first.X, other.X)


def test_a_size_above_the_support_vectors_returns_them():
    lesson = teach(MODEL, X, size=10_000, teacher=QUICK)
    np.testing.assert_array_equal(lesson.X, MODEL.support_vectors_)
    assert "own support vectors" in lesson.report.notes[0]
    assert disagreement(lesson) < 1e-3


@pytest.mark.parametrize("estimator", [SVR(epsilon=0.2), KernelRidge(kernel="rbf")])
def test_a_size_above_a_regressors_own_rows_returns_them(estimator):
    rows, values = data("wave", 80)
    model = estimator.fit(rows, values)
    lesson = teach(model, rows, size=500, teacher=QUICK)
    assert len(lesson) == len(getattr(model, "support_", rows))
    assert lesson.report.rmse < 2e-3


def test_a_size_above_the_kernels_rank_is_not_padded():
    rows, values = data("wave")
    model = KernelRidge(kernel="poly", degree=2).fit(rows, values)
    for teacher in None, QUICK, teachset.Select():
        lesson = teach(model, rows, size=50, teacher=teacher)
        assert len(lesson) == 6
        assert lesson.report.rmse < 1e-3


def test_zero_sample_weights():
    weights = np.random.default_rng(0).integers(0, 3, len(X)).astype(float)
    model = SVC(C=10).fit(X, Y, sample_weight=weights)
    assert disagreement(teach(model, X, size=14, teacher=QUICK), model) < 0.025


def test_duplicate_rows():
    copies = np.repeat(X[:150], 20, axis=0)
    assert disagreement(teach(MODEL, copies, size=14, teacher=QUICK)) < 0.04
    lesson = teach(MODEL, copies, size=8, teacher=teachset.Select())
    assert len(np.unique(lesson.X, axis=0)) == len(lesson)


def test_data_far_from_the_origin():
    model = SVC(C=10, gamma=1.0).fit(X + 1e4, Y)
    assert disagreement(teach(model, X + 1e4, size=12, teacher=QUICK), model, FRESH + 1e4) < 0.025


@pytest.mark.filterwarnings("ignore:Solver terminated early")
@pytest.mark.parametrize("gamma", ["scale", 1.0])
def test_a_polynomial_kernel_far_from_the_origin_is_refused_with_advice_that_works(gamma):
    rows, learner = 99_999 + X[:100], SVC(kernel="poly", degree=2, gamma=gamma, max_iter=2000)
    model = clone(learner).fit(rows, Y[:100]).set_params(max_iter=-1)
    with pytest.raises(teachset.NotTeachable, match="StandardScaler"):
        teach(model, rows, size=6, teacher=Optimize(max_iter=6))
    scaled = make_pipeline(StandardScaler(), learner).fit(rows, Y[:100])
    assert teach(scaled, rows, size=6, teacher=QUICK).report.disagreement < 0.1


def test_a_class_that_is_never_predicted_is_left_out():
    rows, labels = data("blobs")
    model = SVC(class_weight="balanced").fit(rows, labels)
    seen = rows[(model.decision_function(rows)[:, 1] < 0.5) & (labels != 3)]
    lesson = teach(model, seen, size=6, teacher=teachset.Select(), X_eval=seen)
    assert set(lesson.y) == {-1, 7}
    assert any("leaves out [3]" in note for note in lesson.report.notes)
    assert lesson.report.disagreement < 0.08


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_hard_margin_perceptron(kernel):
    rows, labels = make_moons(200, noise=0.05, random_state=0)
    model = KernelPerceptron(kernel, coef0=1, C=np.inf).fit(rows, labels)
    lesson = teach(model, rows, size=6, teacher=QUICK)
    assert lesson.report.disagreement == 0
    assert ("C" in lesson.report.pinned) == (kernel == "poly")


@pytest.mark.slow
def test_the_descent_is_far_better_than_one_without_its_preconditioner(monkeypatch):
    """A smooth measure, so that a worse optimiser cannot pass by luck."""
    rows = np.random.default_rng(0).normal(size=(600, 4))
    model = SVC(C=10).fit(rows, np.sin(2 * rows[:, 0]) + rows[:, 1] * rows[:, 2] > rows[:, 3])
    ridge = KernelRidge(kernel="rbf", gamma=0.1, alpha=0.1).fit(rows, model.decision_function(rows))

    def errors():
        options = {"size": 24, "metric": "rmse", "teacher": Optimize(max_iter=120), "X_eval": rows}
        return np.array([teach(each, rows, **options).report.rmse for each in (model, ridge)])

    found = errors()
    monkeypatch.setattr(curvature, "preconditioner", lambda *_: lambda vector: vector)
    assert (found < [0.7, 0.95] * errors()).all()
    assert (found < [0.14, 0.03]).all()
