import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, make_circles, make_moons
from sklearn.svm import SVC

from polynomials import distance
from teachset import KernelPerceptron, NotTeachable, Taylor, TeachingError, ToleranceNotMet, teach
from teachset.kernels import Gaussian
from teachset.teachers.truncation import Truncation, best_anchors

GAMMA = 1 / (2 * 0.9**2)
IRIS = load_iris()
DATA = {
    "moons": make_moons(400, noise=0.1, random_state=0),
    "circles": make_circles(400, noise=0.08, factor=0.5, random_state=0),
    "iris": (IRIS.data[50:, 2:], IRIS.target[50:]),
    "separable iris": (IRIS.data[:100, 2:], IRIS.target[:100]),
}
X = DATA["moons"][0]
MODEL = KernelPerceptron(gamma=GAMMA).fit(*DATA["moons"])


@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize("shift", [0, 500])
def test_degree_5_wherever_the_data_lie(name, shift):
    rows, y = DATA[name][0] + shift, DATA[name][1]
    model = KernelPerceptron(gamma=GAMMA).fit(rows, y)
    lesson = teach(model, rows, teacher=Taylor(degree=5))
    student = KernelPerceptron(gamma=GAMMA, C=math.inf).fit(lesson.X, lesson.y)
    assert len(lesson) <= 42
    assert np.mean(student.predict(rows) == model.predict(rows)) >= 0.98


@pytest.mark.parametrize("anchors", [1, 2])
def test_the_rows_are_pairs_on_the_boundary_of_equation_8_and_the_anchors(anchors):
    lesson = teach(MODEL, X, teacher=Taylor(4, anchors), X_eval=X)
    assert len(lesson) == 2 * 14 + anchors
    assert_array_equal(lesson.X[0:28:2], lesson.X[1:28:2])
    assert lesson.y.tolist() == [1, 0] * 14 + [1, 0][:anchors]
    assert_array_equal(MODEL.predict(lesson.X[28:]), lesson.y[28:])

    Z, A = ((rows - X.mean(axis=0)) / 0.9 for rows in (lesson.X[:28], MODEL.support_vectors_))
    series = sum((Z @ A.T) ** k / math.factorial(k) for k in range(5))
    envelopes = np.exp(-((Z**2).sum(axis=1)[:, None] + (A**2).sum(axis=1)) / 2)
    assert_allclose(envelopes * series @ MODEL.dual_coef_, 0, atol=1e-12)


def test_the_anchors_are_those_that_real_refits_would_pick():
    truncation = Truncation(Gaussian(GAMMA), MODEL.support_vectors_, MODEL.dual_coef_, X.mean(0), 5)
    zeros, rows = teach(MODEL, X, teacher=Taylor(5), X_eval=X).X[:-2:2], X[:10]

    def error(anchors):
        labels = [1] * len(zeros) + [0] * len(zeros) + [1, 0]
        student = KernelPerceptron(gamma=GAMMA, C=math.inf).fit(
            np.r_[zeros, zeros, anchors], labels
        )
        return distance(MODEL, student)

    sides = [rows[MODEL.predict(rows) == label] for label in (1, 0)]
    errors = [error(np.array(pair)) for pair in itertools.product(*sides)]
    chosen = best_anchors(truncation, zeros, rows, 2, np.random.default_rng(0))
    assert error(chosen) == pytest.approx(min(errors), abs=1e-6)
    assert max(errors) > 1.5 * min(errors)


def test_the_notes_say_how_far_the_assumptions_held():
    low, high = (teach(MODEL, X, teacher=Taylor(degree)) for degree in (3, 12))
    assert "Assumption 2 held" in " ".join(low.report.notes)
    notes = " ".join(high.report.notes)
    assert f"rank {len(high) // 2 - 1} of 90" in notes
    assert f"sum in size to {np.abs(high.fit().dual_coef_).sum():.3g} in the student" in notes
    assert "smoothness condition failed" in notes


@pytest.mark.parametrize(
    ("metric", "tolerance", "size"), [(None, None, 30), ("risk", 1e-3, 20), ("max", 0.08, 42)]
)
def test_a_tolerance_gives_a_low_degree_that_meets_it(metric, tolerance, size):
    lesson = teach(MODEL, X, teacher=Taylor(), metric=metric, tolerance=tolerance)
    assert lesson.report.met
    assert 12 < len(lesson) <= size


def test_an_unreachable_tolerance_ends_with_the_closest_set():
    with pytest.raises(ToleranceNotMet) as raised:
        teach(MODEL, X, teacher=Taylor(), metric="max", tolerance=1e-6)
    assert raised.value.best.report.max_error < 0.1


def test_size_alone_gives_the_highest_degree_that_fits_and_needs_no_rows():
    assert len(teach(MODEL, teacher=Taylor(), size=41)) == 30


def test_four_dimensions():
    model = KernelPerceptron(gamma=GAMMA).fit(IRIS.data[50:], IRIS.target[50:])
    first, again = (teach(model, IRIS.data[50:], teacher=Taylor(3)) for _ in range(2))
    assert len(first) == 70
    assert np.mean(first.fit().predict(IRIS.data[50:]) == model.predict(IRIS.data[50:])) >= 0.97
    assert_array_equal(first.X, again.X)


def test_a_target_of_one_sign_has_no_boundary():
    with pytest.raises(NotTeachable, match="Assumption 2"):
        teach(KernelPerceptron.from_expansion(X[:3], [1, 1, 1]), X, teacher=Taylor(4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Taylor(degree=0), "degree must be"),
        (lambda: Taylor(anchors=3), "anchors must be"),
        (lambda: teach(MODEL, teacher=Taylor()), "needs X"),
        (lambda: teach(MODEL, X, teacher=Taylor(5), size=41), "42 rows, above size=41"),
        (lambda: teach(SVC().fit(*DATA["moons"]), X, teacher=Taylor()), "got a SVC"),
        (lambda: teach(KernelPerceptron.from_coef([1, 2]), X, teacher=Taylor()), "another kernel"),
        (
            lambda: teach(
                KernelPerceptron.from_expansion(np.eye(30), np.ones(30)), teacher=Taylor(5)
            ),
            "324,632 features.*Optimize",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(TeachingError, match=message):
        call()
