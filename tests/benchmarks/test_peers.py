from importlib import import_module

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.base import clone
from sklearn.datasets import make_classification, make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC

import peers
from peers import small_models


def test_kips_gradient_is_that_of_a_stock_kernel_ridge():
    rng = np.random.default_rng(0)
    Z, own, X, targets = (rng.normal(size=shape) for shape in [(4, 3), (4, 2), (9, 3), (9, 2)])

    def slow(flat):
        ridge = KernelRidge(kernel="rbf", gamma=0.3, alpha=0.1).fit(flat.reshape(Z.shape), own)
        return ((ridge.predict(X) - targets) ** 2).sum() / (2 * len(X))

    loss, gradient = import_module("peers.kip").loss_and_gradient(Z, own, X, targets, 0.3, 0.1)
    assert loss == pytest.approx(slow(Z.ravel()))
    np.testing.assert_allclose(gradient.ravel(), approx_fprime(Z.ravel(), slow), atol=1e-6)


@pytest.mark.parametrize("name", ["random", "kmeans", "kip"])
def test_a_peer_gives_a_useful_set_of_the_size_asked_for(name):
    X, y = make_moons(200, noise=0.1, random_state=0)
    model = SVC(C=10, gamma=1.0).fit(X, np.where(y, "up", "down"))
    rows, labels = peers.load(name)(model, X, 15, 0)
    assert rows.shape == (15, 2)
    assert (clone(model).fit(rows, labels).predict(X) == model.predict(X)).mean() > 0.8


def test_numbers_are_written_as_dlib_pickles_them():
    dlib_reduce = import_module("peers.dlib_reduce")
    # From the state of a model that dlib trained.
    assert dlib_reduce._real(0.9285714285714285) == b"\x07m\xdb\xb6m\xdb\xb6\x1d\x815"
    assert dlib_reduce._column([]) == b"\x01\x00\x81\x01"


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_small_model_has_about_as_many_numbers_as_the_student(n_classes, monkeypatch):
    monkeypatch.setattr(small_models, "N_POINTS", 200)
    X, y = make_classification(300, 8, n_informative=6, n_classes=n_classes, random_state=0)
    model = SVC().fit(X, y)
    size = len(model.support_)
    wanted = model.support_vectors_.size + model.dual_coef_.size + model.intercept_.size
    assert small_models.n_numbers(size, 8, n_classes) == wanted

    network, trees = (fit(model, X, size, 0) for fit in small_models.SMALL_MODELS.values())
    weights = sum(part.size for part in network.coefs_ + network.intercepts_)
    assert weights == pytest.approx(wanted, rel=0.01)
    assert trees.n_iter_ * trees.n_trees_per_iteration_ * 46 == pytest.approx(wanted, rel=0.05)
