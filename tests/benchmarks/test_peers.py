from importlib import import_module

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC

import peers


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


def test_separate_runs_make_one_table_in_the_manual(tmp_path):
    results = import_module("results")
    results.keep(tmp_path, "banana", "teachset", [{"agreement": 1.0}])
    seeds = [{"agreement": 99.0, "seconds": 1.0}, {"agreement": 98.0, "seconds": 2.0}]
    results.keep(tmp_path, "banana", "teachset", seeds)
    for number, name in enumerate(peers.PEERS):
        results.keep(tmp_path, "banana", name, [{"agreement": 96.0 - number}])
    results.keep(tmp_path, "banana", "dlib", [{"limit": 60}])
    old = "| Data | teachset |\n| --- | --: |\n| banana | old |\n| magic | 99.3% |\n"
    page = f"Above\n\n<!-- table: headline -->\n\n{old}\nBelow\n"
    found = results.rewritten(page, results.comparisons(tmp_path))
    assert "| banana | 16 | 98.5% | 1.5 | 96.0% | over 60 s |\n" in found
    assert "| magic | 64 | 99.3% |" in found
    assert "old" not in found
    assert found.endswith("|\n\nBelow\n")


def test_checks_that_were_not_run_keep_their_lines():
    top = "| Check | Result |\n| --- | --- |\n"
    old, new = top + "| a | 1 |\n| a | 2 |\n| b | 3 |\n| c | 4 |\n", top + "| b | 5 |"
    assert import_module("results").merged(old, new) == old.replace("3", "5")
