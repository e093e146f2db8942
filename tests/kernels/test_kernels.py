import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.gaussian_process.kernels import RBF
from sklearn.gaussian_process.kernels import Matern as StockMatern
from sklearn.metrics.pairwise import laplacian_kernel, polynomial_kernel, rbf_kernel

from teachset import TeachingError
from teachset.kernels import Gaussian, Laplacian, Matern, Polynomial, Stretched

LENGTHS = np.array([0.5, 2.0, 1.0])
KERNELS = [
    (Gaussian(0.7), lambda X, Z: rbf_kernel(X, Z, gamma=0.7)),
    (Laplacian(0.4), lambda X, Z: laplacian_kernel(X, Z, gamma=0.4)),
    (Polynomial(3, 0.5, 1.5), lambda X, Z: polynomial_kernel(X, Z, 3, 0.5, 1.5)),
    (Polynomial(1, 1.0, 0.0), lambda X, Z: X @ Z.T),
    (Stretched(Gaussian(0.5), 1 / LENGTHS), RBF(LENGTHS)),
    *((Matern(nu), StockMatern(nu=nu)) for nu in (0.5, 1.5, 2.5)),
    (Stretched(Matern(1.5), 1 / LENGTHS), StockMatern(LENGTHS, nu=1.5)),
]
RNG = np.random.default_rng(0)
X, Z, W = RNG.normal(size=(40, 3)), RNG.normal(size=(5, 3)), RNG.normal(size=(40, 5))


@pytest.mark.parametrize(("kernel", "stock"), KERNELS)
def test_values_match_scikit_learn(kernel, stock):
    np.testing.assert_allclose(kernel.gram(X, Z), stock(X, Z), atol=1e-12)
    many = np.tile(X, (4000, 1))  # several blocks
    np.testing.assert_allclose(kernel.expand(many, Z, W[0]), stock(many, Z) @ W[0], atol=1e-11)


@pytest.mark.parametrize(("kernel", "stock"), KERNELS)
def test_gradient_matches_finite_differences(kernel, stock):
    plain = approx_fprime(Z.ravel(), lambda z: np.sum(W * stock(X, z.reshape(Z.shape))), 1e-7)
    found = kernel.gradient(X, Z, W, kernel.gram(X, Z))
    np.testing.assert_allclose(found.ravel(), plain, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("kernel", "stock"), KERNELS)
def test_jacobian_matches_finite_differences(kernel, stock):
    steps = 1e-6 * np.eye(3)
    plain = np.stack([(stock(X, Z + h) - stock(X, Z - h)) / 2e-6 for h in steps], axis=2)
    np.testing.assert_allclose(kernel.jacobian(X, Z), plain, rtol=1e-5, atol=1e-6)


def test_gaussian_is_accurate_far_from_the_origin():
    weights = W[0].astype(np.float32)
    found = Gaussian(0.7).expand(X + 1e6, Z + 1e6, weights)
    np.testing.assert_allclose(found, rbf_kernel(X, Z, gamma=0.7) @ weights, atol=1e-5)


@given(st.integers(1, 5), st.floats(0.1, 2), st.sampled_from([0.0, 0.5, 2.0]))
def test_features_give_the_kernel(degree, gamma, coef0):
    kernel = Polynomial(degree, gamma, coef0)
    assert kernel.features(X).shape == (40, kernel.n_features(3))
    plain = polynomial_kernel(X, Z, degree, gamma, coef0)
    np.testing.assert_allclose(kernel.features(X) @ kernel.features(Z).T, plain, atol=1e-7)


def test_quadratic_features_by_hand():
    found = Polynomial(2, 1.0, 0.0).features(np.array([[2.0, 3.0]]))
    np.testing.assert_allclose(found, [[4, 6 * np.sqrt(2), 9]])


def test_taylor_features_approach_the_gaussian():
    kernel = Gaussian(0.1)
    found = kernel.taylor_features(X, 14) @ kernel.taylor_features(Z, 14).T
    np.testing.assert_allclose(found, rbf_kernel(X, Z, gamma=0.1), atol=1e-7)


def test_a_huge_feature_space_is_refused():
    with pytest.raises(TeachingError, match="324,632 features"):
        Gaussian(1.0).taylor_features(np.zeros((1, 30)), 5)
