"""The inner solve against LIBSVM, and each tuned pass against a plain one."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.svm import SVC

from teachset import KernelPerceptron
from teachset.kernels import Gaussian, Laplacian, Polynomial
from teachset.models.losses import named_loss
from teachset.models.problems import Squares, Tube
from teachset.models.problems.duals import Duals
from teachset.models.schemes import Classes, Pairs
from teachset.objectives import Predictions
from teachset.objectives.predictions import Disagreement
from teachset.objectives.scores import RootMeanSquare
from teachset.teachers.optimize.descent import descend
from teachset.teachers.optimize.outer import OuterLoss, jacobian
from teachset.teachers.optimize.regression import loss_and_gradient

TUBE = named_loss("epsilon_insensitive", 0.1)

KERNELS = [Gaussian(0.6), Polynomial(2, 0.5, 1.0)]


def problem(seed, n_classes, n_rows=9):
    rng = np.random.default_rng(seed)
    labels = np.concatenate(
        [np.arange(n_classes), rng.integers(n_classes, size=n_rows - n_classes)]
    )
    return rng, rng.normal(size=(n_rows, 2)), labels


def solved(kernel, rows, labels, penalties, barrier, intercept=True, scheme=None):
    signs = (scheme or Pairs(len(penalties))).signs(labels).astype(float)
    duals = Duals(signs, penalties[labels], intercept=intercept)
    for _ in range(3):  # each call polishes the last
        solution = duals.solve(kernel.gram(rows, rows), barrier)
    return duals, solution


def pair_scores(kernel, rows, duals, solution, points):
    return kernel.gram(points, rows) @ duals.spread(solution.weights).T + solution.intercepts


def central_differences(function, x, step=1e-5):
    moves = step * np.eye(x.size).reshape(-1, *x.shape)
    return np.array([function(x + move) - function(x - move) for move in moves]) / (2 * step)


@given(st.integers(0, 1000), st.integers(2, 4), st.sampled_from([0.05, 1.0, 30.0]))
def test_the_inner_solve_matches_libsvm(seed, n_classes, C):
    rng, rows, labels = problem(seed, n_classes, 12)
    weights, points = rng.uniform(0.5, 2, n_classes), rng.normal(size=(20, 2))
    stock = SVC(C=C, gamma=0.6, class_weight=dict(enumerate(weights)), tol=1e-9)
    stock.set_params(decision_function_shape="ovo").fit(rows, labels)
    wanted = stock.decision_function(points).reshape(20, -1)
    found = pair_scores(
        KERNELS[0], rows, *solved(KERNELS[0], rows, labels, C * weights, 1e-11), points
    )
    np.testing.assert_allclose(found, wanted, atol=1e-3)


def test_with_no_free_vector_the_intercept_is_libsvms_midpoint():
    rows, labels = np.array([[0.0, 0], [0.3, 0], [2, 0], [5, 1]]), np.array([0, 0, 1, 1])
    stock = SVC(C=0.1, gamma=0.6).fit(rows, labels)
    assert np.allclose(np.abs(stock.dual_coef_), 0.1)
    _, solution = solved(KERNELS[0], rows, labels, np.full(2, 0.1), 1e-10)
    assert solution.intercepts[0] == pytest.approx(stock.intercept_[0], abs=1e-6)


def test_without_an_intercept_it_matches_the_perceptron():
    rng, rows, labels = problem(3, 2)
    points = rng.normal(size=(20, 2))
    state = solved(KERNELS[0], rows, labels, np.full(2, 2.0), 1e-11, intercept=False)
    found = pair_scores(KERNELS[0], rows, *state, points)[:, 0]
    wanted = KernelPerceptron(gamma=0.6, C=2.0).fit(rows, labels).decision_function(points)
    np.testing.assert_allclose(
        found / np.abs(found).max(), wanted / np.abs(wanted).max(), atol=2e-3
    )


def plain_loss(scores, scheme, said, weight, keeps_scores):
    if keeps_scores:
        return 0.5 * weight @ ((scores - said.values) ** 2).sum(axis=1)
    n, total = scheme.n_classes, 0.0
    for score, own, wanted, share in zip(scores, said.labels, said.rivals, weight, strict=True):
        lead = np.zeros((n, n))  # of one class over another
        if isinstance(scheme, Classes):
            lead = score[:, None] - score
        else:
            lead[np.triu_indices(n, 1)] = -score if n == 2 else score
            lead -= lead.T
        total -= share * softmax([0, *wanted]) @ log_softmax([0, *np.delete(lead[:, own], own)])
    return total


@pytest.mark.parametrize("kernel", KERNELS, ids=["rbf", "poly"])
@pytest.mark.parametrize(
    ("scheme", "C", "intercept", "kind"),
    [
        (Pairs(2), 3, True, Disagreement),
        (Pairs(2), 0.05, True, Disagreement),
        (Pairs(3), 3, True, Disagreement),
        (Classes(3), 3, True, Disagreement),
        (Pairs(2), 3, False, Disagreement),
        (Pairs(3), 30, True, RootMeanSquare),
        (Pairs(2), 30, False, RootMeanSquare),  # a perceptron, whose solution has norm one
    ],
)
def test_the_outer_pass_matches_a_plain_loss_and_its_differences(
    kernel, scheme, C, intercept, kind
):
    n_classes, objective = scheme.n_classes, kind(None)
    rng, rows, _ = problem(1, n_classes, 6)
    labels, penalties = np.arange(6) % n_classes, np.full(n_classes, float(C))
    n_scores, normalised = len(scheme.scale_groups()), kind is RootMeanSquare and not intercept
    log_scales, points, weight = rng.normal(size=n_scores), rng.normal(size=(25, 2)), rng.random(25)
    rivals, values = -rng.exponential(size=(25, n_classes - 1)), rng.normal(size=(25, n_scores))
    said = Predictions(rng.integers(n_classes, size=25), rivals, values)
    aim = objective.surrogate(said, weight, 1.0)
    maps = [objective.terms(scheme, group) for group in range(aim.groups.max() + 1)]
    kept = [np.arange(own.shape[0]) for own in maps]
    duals, _ = solved(kernel, rows, labels, penalties, 1e-2, intercept, scheme)
    options = {"dtype": float, "normalised": normalised}
    outer = OuterLoss(kernel, duals, objective.loss, maps, kept, points, aim, **options)
    outer.wrong_side_cost = cost = 0.1 * (kind is Disagreement)
    found = outer(rows, log_scales, 1e-2)

    def loss(rows=rows, log_scales=log_scales):
        for _ in range(3):
            solution = duals.solve(kernel.gram(rows, rows), 1e-2)
        scores = pair_scores(kernel, rows, duals, solution, points) * np.exp(log_scales)
        if normalised:
            w = duals.spread(solution.weights)[0]
            scores /= np.sqrt(w @ kernel.gram(rows, rows) @ w)
        own, signs = pair_scores(kernel, rows, duals, solution, rows), scheme.signs(labels).T
        wrong_side = np.log1p(np.exp(1 - signs * own * np.exp(log_scales)))[signs != 0].sum()
        return plain_loss(scores, scheme, said, weight, kind is RootMeanSquare) + cost * wrong_side

    assert found.loss == pytest.approx(loss(), rel=1e-5)
    d_rows = central_differences(loss, rows)
    assert np.abs(d_rows).max() > 1e-3
    np.testing.assert_allclose(found.d_rows.ravel(), d_rows, atol=1e-4 * np.abs(d_rows).max())
    d_scales = central_differences(lambda s: loss(log_scales=s), log_scales)
    np.testing.assert_allclose(found.d_log_scales, d_scales, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS, ids=["rbf", "poly"])
def test_the_curvatures_jacobian_matches_differences(kernel):
    rng, rows, labels = problem(2, 2, 6)
    points, penalties = rng.normal(size=(7, 2)), np.full(2, 5.0)

    def scores(rows):
        for _ in range(3):
            solution = duals.solve(kernel.gram(rows, rows), 1e-2)
        # The preconditioner leaves out the small shift to LIBSVM's intercept.
        solution = replace(solution, intercepts=duals._state[-1])
        return pair_scores(kernel, rows, duals, solution, points)[:, 0]

    duals, solution = solved(kernel, rows, labels, penalties, 1e-2)
    _, found = jacobian(kernel, rows, solution, 0, kernel.left(points))
    np.testing.assert_allclose(found.reshape(7, -1), central_differences(scores, rows).T, atol=1e-5)


REGRESSORS = [
    Squares(Gaussian(0.6), False, alpha=np.array([0.1, 0.2])),
    Squares(Laplacian(0.6), False, alpha=np.array([0.1, 0.1])),
    Squares(Gaussian(0.6), True, alpha=np.array([0.1, 0.1])),
    Tube(Gaussian(0.6), C=0.4, loss=TUBE),
]


@pytest.mark.parametrize("learner", REGRESSORS, ids=["ridge", "laplacian", "centred", "tube"])
def test_variable_projection_matches_differences(learner):
    rng, rows, _ = problem(4, 2, 5)
    points = rng.normal(size=(60, 2))
    values = np.sin(2 * points) + 2
    reference = points, values, values.std(axis=0)
    _, found, fit = loss_and_gradient(learner, rows, *reference, None)
    wanted = central_differences(
        lambda r: loss_and_gradient(learner, r, *reference, fit)[0], rows, 1e-6
    )
    assert np.abs(wanted).max() > 1e-3
    np.testing.assert_allclose(found.ravel(), wanted, atol=1e-6)


@given(st.integers(0, 1000), st.sampled_from([0.05, 0.5, 50.0]))
def test_bounded_weights_match_a_general_solver(seed, C):
    rng, rows, _ = problem(seed, 2, 7)
    points, tube = rng.normal(size=(50, 2)), Tube(Gaussian(0.6), C=C, loss=TUBE)
    features, values = tube.kernel.gram(points, rows), np.sin(2 * points[:, :1])
    weights = tube.fit(features, tube.kernel.gram(rows, rows), values).weights[:, 0]

    def loss(w):
        return np.var(features @ w - values[:, 0])

    sum_to_zero = {"type": "eq", "fun": np.sum}
    best = minimize(loss, np.zeros(7), bounds=[(-C, C)] * 7, constraints=sum_to_zero, tol=1e-12)
    assert abs(weights.sum()) < 1e-9
    assert np.abs(weights).max() <= C
    assert loss(weights) <= best.fun + 1e-5


def test_descent_finds_what_scipy_finds_in_a_box():
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(30, 12)) * np.geomspace(0.1, 10, 12), rng.normal(size=30)

    def objective(x):
        return 0.5 * np.sum((A @ x - b) ** 2), A.T @ (A @ x - b)

    def curvature(x, free):
        return (lambda vector: vector / (A**2).sum(axis=0)), 20

    low, high = np.full(12, -0.1), np.full(12, 0.2)
    steps = descend(objective, np.zeros(12), low, high, curvature, lambda step: step)
    path = [found for _, found in zip(range(200), steps, strict=False)]
    best = minimize(objective, np.zeros(12), jac=True, bounds=[(-0.1, 0.2)] * 12, tol=1e-14)
    assert (np.diff([loss for _, loss in path]) <= 0).all()
    assert np.isin(best.x, [-0.1, 0.2]).any()
    np.testing.assert_allclose(path[-1][0], best.x, atol=1e-5)
