"""The error that rows are chosen and moved by, against a plain version and finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import GammaRegressor, LinearRegression, LogisticRegression, Ridge
from sklearn.svm import SVC, SVR

from condensed import rows
from teachset._util.progress import silent
from teachset.condensing.builders.budget import Reach
from teachset.condensing.builders.metric import by_priority, metrics_of
from teachset.condensing.builders.nearby import Neighbourhood
from teachset.condensing.builders.real import real_rows
from teachset.condensing.fitting import fit_to
from teachset.condensing.method import job_for
from teachset.data.examples import read_examples
from teachset.teachers.greedy import GreedyLeastSquares

CASES = [
    (LogisticRegression(class_weight={5: 3}), "three"),
    (LogisticRegression(class_weight="balanced"), "two"),
    (SVC(), "three"),
    (SVR(C=10, epsilon=1), "number"),
    (KernelRidge(kernel="poly", degree=2), "numbers"),
    (GammaRegressor(), "positive"),
]


def prepared(learner, kind):
    data = read_examples(*rows(kind, 80), None, classes=is_classifier(learner))[0]
    job = job_for(fit_to(learner, data), data, 0, silent)
    return job, Neighbourhood.of(job, metrics_of(job, 10), Reach(6, 1, 0.2))


@pytest.mark.parametrize(("learner", "kind"), CASES, ids=lambda case: str(case)[:12])
def test_the_gradient_matches_finite_differences(learner, kind):
    job, nearby = prepared(learner, kind)
    rng, sample = np.random.default_rng(0), job.data[::4]
    sample = replace(sample, points=sample.points + 0.1, weights=rng.uniform(1, 6, len(sample)))
    for name, gradient in zip(
        ("points", "values", "weights"), nearby.error(sample)[1], strict=True
    ):
        step = 1e-4 * rng.normal(size=gradient.shape)
        up, down = (replace(sample, **{name: getattr(sample, name) + s}) for s in (step, -step))
        change = (nearby.error(up)[0] - nearby.error(down)[0]) / 2
        assert np.vdot(gradient, step) == pytest.approx(change, rel=0.01, abs=1e-9)


@pytest.mark.parametrize(("learner", "kind"), CASES, ids=lambda case: str(case)[:12])
def test_the_normal_equations_are_those_of_that_error_and_the_data_solve_them(learner, kind):
    job, nearby = prepared(learner, kind)
    normal, right = nearby.normal_equations(job.data, job.data)
    np.testing.assert_allclose(normal @ job.data.weights, right, atol=1e-6 * np.abs(right).max())
    change = np.random.default_rng(0).uniform(-1, 1, len(job.data))
    error = nearby.error(replace(job.data, weights=1 + change))[0]
    assert error == pytest.approx(change @ normal @ change / 2, rel=0.01)


@pytest.mark.parametrize(("learner", "alpha"), [(Ridge(7), 7), (LinearRegression(), 0)])
def test_the_metric_is_the_inverse_of_the_objectives_hessian(learner, alpha):
    job, _ = prepared(learner, "number")
    design = np.column_stack([job.data.points, np.ones(80)])
    plain = np.linalg.inv(design.T @ design + np.diag([alpha] * 3 + [0]))
    found = metrics_of(job, 10)[0].gram[0] * 2 * job.risk.costs[0, 0]
    np.testing.assert_allclose(found, plain, rtol=0.05, atol=1e-5)


def test_a_step_that_drops_most_rows_does_not_lose_the_best_choice(monkeypatch):
    job, _ = prepared(LogisticRegression(), "two")
    grown = GreedyLeastSquares.grown

    def collapsing(self, members, right, size, watch=id):
        return self.solved(grown(self, members, right, size, watch).members[:2], right)

    monkeypatch.setattr(GreedyLeastSquares, "grown", collapsing)
    assert len(real_rows(job, 20).sample) > 10


def test_rows_of_high_priority_are_always_candidates_and_the_rest_in_proportion():
    # Of 50 draws the first ten rows take 10, and the others share 40 as 1 to 3.
    priority, rng = np.repeat([20.0, 1, 3], [10, 100, 100]), np.random.default_rng(0)
    drawn = np.concatenate([by_priority(priority, 50, rng) for _ in range(400)])
    shares = np.bincount(drawn) / 400
    assert (shares[:10] == 1).all()
    assert shares[10:].reshape(2, 100).mean(axis=1) == pytest.approx([0.1, 0.3], abs=0.01)
