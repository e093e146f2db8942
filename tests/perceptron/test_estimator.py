import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog, minimize
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from polynomials import distance, features, polynomial
from teachset import KernelPerceptron, TeachingError
from teachset.models import read

MOONS = make_moons(120, noise=0.25, random_state=0)


def unit(vector):
    return np.asarray(vector) / np.linalg.norm(vector)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_scikit_learn_checks(kernel):
    results = check_estimator(KernelPerceptron(kernel), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    ("kernel", "params"),
    [("rbf", {"gamma": 2.0}), ("poly", {"degree": 3, "gamma": 0.5, "coef0": 1.0}), ("linear", {})],
)
def test_finite_C_matches_a_general_solver_on_the_dual(kernel, params):
    X, y = MOONS
    signs = 2 * y - 1
    K = pairwise_kernels(X, metric=kernel, **params)
    Q = K * np.outer(signs, signs)
    alpha = minimize(
        lambda a: (a @ Q @ a / 2 - a.sum(), Q @ a - 1),
        np.zeros(len(X)),
        jac=True,
        bounds=[(0, 3)] * len(X),
        options={"ftol": 1e-15, "gtol": 1e-9},
    ).x
    model = KernelPerceptron(kernel, C=3, **params).fit(X, y)
    expected = K @ (alpha * signs) / math.sqrt(alpha @ Q @ alpha)
    assert_allclose(model.decision_function(X), expected, atol=1e-4)


@pytest.mark.parametrize(("C", "noise"), [(1.0, 0.3), (math.inf, 0.03)])
def test_many_blocks_reach_the_optimum_of_libsvm(C, noise):
    # With every row mirrored under the other label, SVC's intercept is zero by symmetry.
    X, y = make_moons(1200, noise=noise, random_state=0)
    F = features(X, 3, coef0=1.0)
    svc = SVC(kernel="linear", C=min(C, 1e6) / 2, tol=1e-8).fit(np.r_[F, -F], np.r_[y, 1 - y])
    model = KernelPerceptron("poly", coef0=1.0, C=C).fit(X, y)
    assert_allclose(model.coef_, unit(svc.coef_[0]), atol=1e-3)


def test_more_free_rows_than_a_block_holds_still_meet_the_optimality_conditions():
    rng = np.random.default_rng(0)
    X, signs = rng.normal(size=(900, 6)), rng.choice([-1, 1], 900)
    model = KernelPerceptron(gamma=2.0, C=1e4).fit(X, signs)
    assert len(model.support_vectors_) > 768
    on_support = np.sign(model.dual_coef_) * model.decision_function(model.support_vectors_)
    assert_allclose(on_support, (signs * model.decision_function(X)).min(), rtol=1e-4)


@pytest.mark.parametrize("C", [1.0, math.inf])
def test_memory_does_not_grow_with_the_square_of_the_rows(C):
    X, y = make_moons(6000, noise=0.04, random_state=0)
    tracemalloc.start()
    score = KernelPerceptron(C=C).fit(X, y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score == 1
    assert peak < 8 * 6000**2 / 10


def test_the_hard_margin_is_the_limit_of_the_soft_one():
    X, y = make_moons(700, noise=0.05, random_state=0)
    hard, soft = (KernelPerceptron(C=C).fit(X, y) for C in (math.inf, 1e6))
    assert distance(hard, soft) < 1e-4


def test_the_papers_linear_example():
    X = [[0.46, 0.86, -0.24], [0.76, -0.24, 0.6], [1.22, 0.62, 0.36], [-0.46, 0.46, 0.76]]
    model = KernelPerceptron("linear", C=math.inf).fit(X, [1, 1, -1, 1])
    assert_allclose(model.coef_, unit(np.cross(X[1], X[0])), atol=1e-12)
    assert model.coef_ @ unit([-3, 3, 5]) > 0.9999


def test_pairs_and_one_anchor_give_equation_25():
    Z = np.random.default_rng(0).normal(size=(6, 2))
    model = KernelPerceptron(C=math.inf).fit(np.r_[Z, Z[:5]], [1] * 6 + [0] * 5)
    eta = np.linalg.solve(rbf_kernel(Z, gamma=1), np.eye(6)[5])
    expected = rbf_kernel(MOONS[0], Z, gamma=1) @ eta / math.sqrt(eta[5])
    assert_allclose(model.decision_function(MOONS[0]), expected, atol=1e-10)


@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(2, 9))
def test_the_model_is_zero_just_where_no_minimiser_is_strictly_right(seed, d, n):
    rng = np.random.default_rng(seed)
    X, signs = rng.integers(-1, 2, (n, d)).astype(float), np.resize([1, -1], n)
    A = signs[:, None] * X
    can_be_right = np.array([-linprog(-a, -A, np.zeros(n), bounds=(-1, 1)).fun > 1e-9 for a in A])
    model = KernelPerceptron("linear", C=math.inf)
    if not can_be_right.any():
        with pytest.raises(TeachingError, match="Set a finite C"):
            model.fit(X, signs)
        return
    margins = signs * model.fit(X, signs).decision_function(X)
    assert (margins[can_be_right] > 1e-6).all()
    assert_allclose(margins[~can_be_right], 0, atol=1e-12)


def test_a_polynomial_too_large_to_build_goes_through_its_gram_matrix():
    X = np.random.default_rng(0).normal(size=(12, 3))
    X, y = np.r_[X, -X[:2]], [0, 1] * 7
    padded = np.pad(X, [(0, 0), (0, 40)])
    keep = [0, 1, 2, 3, 4, 5, 12, 13]
    small = KernelPerceptron("poly", C=math.inf).fit(X[keep], np.take(y, keep))
    large = KernelPerceptron("poly", C=math.inf).fit(padded[keep], np.take(y, keep))
    assert not hasattr(large, "coef_")
    assert_allclose(large.decision_function(padded), small.decision_function(X), atol=1e-6)


def test_rows_too_close_to_separate_are_reported():
    with pytest.warns(ConvergenceWarning, match="too close"):
        KernelPerceptron(C=math.inf).fit([[0], [1e-9], [3], [-3]], [0, 1, 0, 1])


def test_from_coef_uses_the_papers_feature_map():
    X = MOONS[0]
    x1, x2 = X.T
    expected = (x1**2 + 4 * math.sqrt(2) * x1 * x2 + 4 * x2**2) / math.sqrt(33)
    assert_allclose(polynomial([1, 4, 4], 2).decision_function(X), expected)


@pytest.mark.parametrize(("kernel", "params"), [("rbf", {}), ("poly", {"degree": 2, "coef0": 2})])
def test_from_expansion_has_unit_norm(kernel, params):
    Z, weights = MOONS[0][:5], np.array([3.0, -1, 2, -4, 1])
    model = KernelPerceptron.from_expansion(Z, weights, kernel=kernel, gamma=0.7, **params)
    K = pairwise_kernels(Z, metric=kernel, gamma=0.7, **params)
    assert_allclose(model.decision_function(Z), K @ weights / math.sqrt(weights @ K @ weights))


def test_classes_in_either_order_name_the_negative_side_first():
    model = KernelPerceptron.from_coef([1.0], classes=("wet", "dry"))
    assert model.classes_.tolist() == ["dry", "wet"]
    assert model.predict([[-1], [1]]).tolist() == ["wet", "dry"]


def test_a_refit_drops_the_old_model():
    model = KernelPerceptron("linear").fit(*MOONS).set_params(kernel="rbf").fit(*MOONS)
    assert distance(model, KernelPerceptron().fit(*MOONS)) == 0


def test_a_saved_model_needs_no_other_trusted_type():
    X = pd.DataFrame(MOONS[0], columns=["a", "b"])
    model = KernelPerceptron().fit(X, np.array(["no", "yes"])[MOONS[1]])
    again = skops.io.loads(skops.io.dumps(model), trusted=["teachset.perceptron.KernelPerceptron"])
    assert_array_equal(again.decision_function(X), model.decision_function(X))


def test_distance():
    a, b = KernelPerceptron.from_coef([1, 0]), KernelPerceptron.from_coef([1, 1e-12])
    assert distance(a, b) == pytest.approx(1e-12, rel=1e-6, abs=0)
    near, far = (KernelPerceptron.from_expansion([[x]], [1]) for x in (0.0, 1.0))
    assert distance(near, far) == pytest.approx(math.sqrt(2 - 2 / math.e))
    assert distance(near, KernelPerceptron.from_expansion([[0.0]], [1], gamma=2)) is None


@pytest.mark.parametrize("C", [1.0, math.inf])
def test_the_support_that_is_read_trains_back_to_the_model(C):
    model = KernelPerceptron(C=C).fit(*make_moons(100, noise=0.08, random_state=0))
    reading = read(model).core
    assert len(reading.support().points) < 50
    assert (
        distance(model, reading.estimator.fit(reading.support().points, reading.support().labels))
        < 1e-4
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KernelPerceptron().fit([[0], [1]], [1, 1]), "one class"),
        (lambda: KernelPerceptron().fit([[0], [1], [2]], [0, 1, 2]), "binary"),
        (lambda: KernelPerceptron().fit([[0], [np.nan]], [0, 1]), "NaN"),
        (lambda: KernelPerceptron(C=0).fit(*MOONS), "C must be"),
        (lambda: KernelPerceptron(gamma="scale").fit(*MOONS), "gamma must be"),
        (lambda: KernelPerceptron("sigmoid").fit(*MOONS), "kernel must be"),
        (lambda: KernelPerceptron("poly").fit([[1e80], [-1e80]], [0, 1]), "overflows"),
        (lambda: KernelPerceptron("linear", C=math.inf).fit(*MOONS), "Set a finite C"),
        (lambda: KernelPerceptron(C=math.inf).fit([[0], [0]], [0, 1]), "Set a finite C"),
        (lambda: KernelPerceptron().fit([[0], [0]], [0, 1]), "zero everywhere"),
        (lambda: KernelPerceptron.from_coef([0, 0]), "all zero"),
        (lambda: KernelPerceptron.from_coef([1, np.nan]), "NaN"),
        (lambda: KernelPerceptron.from_coef([1], kernel="rbf"), "from_expansion"),
        (lambda: KernelPerceptron.from_coef([1], classes=(1, 1)), "two different"),
        (lambda: KernelPerceptron.from_coef([1, 2]).predict([[1, 2, 3]]), "3 features"),
        (lambda: polynomial([1, 2, 3, 4], 2), "4 entries"),
        (lambda: polynomial(np.ones(5050), 2), "above the limit"),
        (lambda: KernelPerceptron.from_expansion([[0], [0]], [1, -1]), "zero everywhere"),
        (lambda: KernelPerceptron.from_expansion([[0], [1]], [1]), "one entry for each"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(TeachingError, match=message):
        call()
