import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import null_space
from scipy.optimize import linprog
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from polynomials import polynomial, signed_units
from teachset import KernelPerceptron, TeachingError, certify, teach

UP = KernelPerceptron.from_coef([0, 1])
THEOREM_4 = [[1, 0], [-1, 0], [0, 1]]


def test_one_class_is_enough():
    certificate = certify(THEOREM_4, [1, 1, 1], UP)
    assert certificate.teaches
    assert certificate.witness is None


def test_the_witness_tilts_as_far_as_the_strict_rows_allow():
    certificate = certify([[1, 0], [-2, 1]], [1, 1], UP)
    assert "no strictly positive relation" in certificate.reason
    assert_allclose(certificate.witness, np.array([1, 2]) / np.sqrt(5))


def test_without_an_anchor_the_opposite_model_is_a_rival():
    assert_allclose(certify(THEOREM_4[:2], [1, 1], UP).witness, [0, -1])


def test_a_set_that_only_the_zero_model_fits_has_no_witness():
    certificate = certify([*THEOREM_4, [0, -1]], [1] * 4, UP)
    assert not certificate.teaches
    assert certificate.witness is None
    assert "position 3" in certificate.reason


def test_slack_decides_what_is_on_the_boundary():
    X = [[1e6, 0.1], [-1, 0], [0, 1]]
    assert not certify(X, [1, 1, 1], UP)
    assert certify(X, [1, 1, 1], UP, slack=1e-6)


def test_half_a_pair_is_never_taken_for_a_whole_one():
    model = polynomial([0, -2 / np.sqrt(3), 1 / np.sqrt(3), 1], 3, coef0=1.0)
    X, y = np.repeat([[-2.0], [1.0], [0.0], [7.0]], 2, axis=0)[:7], np.resize([1, -1], 7)
    assert certify(X, y, model)
    assert not any(certify(np.delete(X, i, axis=0), np.delete(y, i), model) for i in range(7))


@settings(max_examples=120)
@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(1, 12), st.booleans())
def test_against_linear_programs(seed, d, n, one_wrong):
    rng = np.random.default_rng(seed)
    X = rng.integers(-1, 2, (n, d)) * np.where(rng.random((n, 1)) < 0.7, np.arange(d) > 0, 1)
    y = np.where(X[:, 0] == 0, rng.choice([-1, 1], n), X[:, 0])
    y[0] *= -1 if one_wrong else 1
    turn = np.linalg.qr(rng.normal(size=(d, d)))[0]
    X, model = X @ turn, KernelPerceptron.from_coef(turn[0])
    A, sideways = signed_units(X, y, model), null_space(turn[:1]).T
    directions = [turn[0], -turn[0], *sideways, *-sideways]
    reach = np.array([-linprog(-v, -A, np.zeros(n), bounds=(-1, 1)).fun for v in directions]) > 1e-6

    certificate = certify(X, y, model)
    assert certificate.teaches == (reach[0] and not reach[1:].any())
    assert (certificate.witness is not None) == reach[1:].any()
    if certificate.witness is not None:
        assert np.linalg.norm(certificate.witness) == pytest.approx(1)
        assert (A @ certificate.witness).min() > -1e-9
        assert certificate.witness @ turn[0] < 0.999


def test_a_search_over_a_data_frame():
    X, y = make_moons(60, noise=0.1, random_state=0)
    X = pd.DataFrame(X, columns=["a", "b"])
    search = GridSearchCV(KernelPerceptron("poly", coef0=1), {"degree": [1, 3]}, cv=2).fit(X, y)
    lesson = teach(search)
    assert certify(lesson.X, pd.Series(lesson.y), search)
    assert not certify(X, search.predict(X), search)
    with pytest.raises(TeachingError, match="column 'b'"):
        certify(lesson.X[["b", "a"]], lesson.y, search)


@pytest.mark.parametrize(
    ("X", "y", "model", "slack", "message"),
    [
        (THEOREM_4, [1, 1, 0], UP, 0, "y holds 0"),
        (THEOREM_4, [1, 1], UP, 0, "one label for each"),
        ([[1, 2, 3]], [1], UP, 0, "3 features"),
        ([[1, np.nan]], [1], UP, 0, "NaN"),
        (THEOREM_4, [1, 1, 1], UP, -1, "slack"),
        (THEOREM_4, [1, 1, 1], KernelPerceptron(), 0, "not fitted"),
        (THEOREM_4, [1, 1, 1], KernelPerceptron.from_expansion([[0, 0]], [1]), 0, "Gaussian"),
        (THEOREM_4, [1, 1, 1], SVC().fit(THEOREM_4, [0, 1, 1]), 0, "got a SVC"),
    ],
)
def test_bad_input(X, y, model, slack, message):
    with pytest.raises(TeachingError, match=message):
        certify(X, y, model, slack=slack)
