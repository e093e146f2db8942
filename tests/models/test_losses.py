"""Each loss against scikit-learn's own, against finite differences, and at a real optimum."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.metrics import log_loss
from sklearn.svm import LinearSVC

from cases import data
from teachset.models import read
from teachset.models.losses import HINGE, SOFTMAX, Gamma, Poisson, named_loss

RNG = np.random.default_rng(0)
SCORES, LABELS = 2 * RNG.normal(size=(3, 40)), RNG.integers(3, size=40)
SIGNS = np.where(np.arange(3)[:, None] == LABELS, 1.0, -1.0)
LOSSES = {name: named_loss(name, 0.3) for name in SGDClassifier.loss_functions}


@pytest.mark.parametrize("name", LOSSES)
def test_one_step_of_stock_descent_follows_the_slope(name):
    for y, score in zip(SIGNS[0], SCORES[0], strict=True):
        model = SGDClassifier(name, penalty=None, epsilon=0.3, learning_rate="constant", eta0=1)
        model.partial_fit([[0.0]], [1], classes=[-1, 1]).intercept_[:] = score
        step = model.partial_fit([[0.0]], [y]).intercept_[0] - score
        assert step == pytest.approx(-LOSSES[name].slope(y, np.array(score)))


ROUNDED = [HINGE.smoothed(0.3), LOSSES["epsilon_insensitive"].smoothed(0.3)]
SMOOTH_REGRESSION = [Poisson(), Gamma(), LOSSES["squared_error"], ROUNDED[1]]


@pytest.mark.parametrize("loss", SMOOTH_REGRESSION, ids=str)
def test_the_slope_in_the_label_matches_finite_differences(loss):
    y = np.exp(SCORES[::-1] / 2)
    change = (loss.slope(y + 1e-6, SCORES) - loss.slope(y - 1e-6, SCORES)) / 2e-6
    np.testing.assert_allclose(loss.label_slope(y, SCORES), change, atol=1e-6)


@pytest.mark.parametrize("name", ["hinge", "epsilon_insensitive"])
def test_a_narrowly_rounded_kink_is_the_loss_itself(name):
    rounded = LOSSES[name].smoothed(1e-6).value(SIGNS, SCORES)
    np.testing.assert_allclose(rounded, LOSSES[name].value(SIGNS, SCORES), atol=1e-5)


@pytest.mark.parametrize("loss", [*LOSSES.values(), SOFTMAX, Poisson(), Gamma(), *ROUNDED], ids=str)
def test_slope_and_curvature_match_finite_differences(loss):
    for score, step in enumerate(1e-6 * np.eye(3)[:, :, None]):
        up, down = SCORES + step, SCORES - step
        slope = (loss.value(SIGNS, up) - loss.value(SIGNS, down)).sum(axis=0) / 2e-6
        hessian = (loss.slope(SIGNS, up) - loss.slope(SIGNS, down)) / 2e-6
        np.testing.assert_allclose(loss.slope(SIGNS, SCORES)[score], slope, atol=1e-6)
        np.testing.assert_allclose(loss.curvature(SIGNS, SCORES)[score], hessian[score], atol=1e-6)
        along = loss.curvature_along(SIGNS, SCORES, np.eye(3))
        np.testing.assert_allclose(along[:, :, score], hessian.T, atol=1e-6)
        np.testing.assert_allclose(
            loss.hessian_times(SIGNS, SCORES, 1e6 * step), hessian, atol=1e-6
        )


def test_values_are_the_textbooks():
    y, scores = np.array([1.0, 1, -1]), np.array([2.0, 0.5, 3])
    assert LOSSES["hinge"].value(y, scores).tolist() == [0, 0.5, 4]
    assert LOSSES["modified_huber"].value(y, scores).tolist() == [0, 0.25, 12]
    assert LOSSES["huber"].value(y, scores) == pytest.approx([0.255, 0.105, 1.155])
    chances = (np.exp(SCORES) / np.exp(SCORES).sum(axis=0)).T
    assert SOFTMAX.value(SIGNS, SCORES).sum() / 40 == pytest.approx(log_loss(LABELS, chances))


@pytest.mark.parametrize("name", ["moons", "blobs"])
@pytest.mark.parametrize(
    "kind", [LogisticRegression, RidgeClassifier, LinearSVC], ids=lambda kind: kind.__name__
)
def test_the_dual_coefficients_add_up_to_the_stock_optimum(kind, name):
    X, y = data(name, 100)
    model = kind(class_weight={y[0].item(): 3.0}, tol=1e-10, max_iter=10_000).fit(X, y)
    core, labels = read(model).core, np.searchsorted(model.classes_, y)
    loss = core.class_loss(np.arange(len(model.classes_)))
    dual_coef = loss.dual_coef(core.expansion()(X).T, labels)
    np.testing.assert_allclose(dual_coef @ X, np.atleast_2d(model.coef_), atol=1e-3)
