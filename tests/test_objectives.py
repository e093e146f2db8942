"""A metric changes what the teacher aims at, and not only what is reported."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from cases import data
from teachset import Optimize, Select, teach
from teachset.objectives import OBJECTIVES, Predictions
from teachset.teachers.reference import for_classifier
from teachset.teaching.request import read_request


def job_for(model, rows, metric):
    request = read_request(model, rows, metric=metric, n_jobs=1)
    return request.job(request.own_learner)


def test_under_worst_class_a_small_classs_boundary_counts_as_a_large_ones_does():
    # Along a line, the classes have 60%, 30% and 10% of the rows.
    rows = np.linspace(0, 1, 1000)[:, None]
    model = LogisticRegression(C=1e4, max_iter=1000).fit(
        rows, np.searchsorted([0.6, 0.9], rows[:, 0])
    )

    def small_over_large(metric):
        pool = for_classifier(job_for(model, rows, metric), 0)
        at = pool.mixtures.points()[:, 0]
        small, large = (pool.emphasis[abs(at - edge) < 0.01].mean() for edge in (0.92, 0.58))
        return small / large

    assert small_over_large("disagreement") == pytest.approx(1)
    assert small_over_large("worst-class") == pytest.approx(30 / 10, rel=0.1)


def test_under_worst_class_the_class_that_fared_worst_counts_most_next():
    # Classes 0 and 1 are each other's rivals, and so are 2 and 3. Only class 3 is missed.
    labels = np.repeat(np.arange(4), 10)
    rivals = -np.ones((40, 3))
    rivals[:20, 0] = rivals[20:, 2] = -0.1
    wanted = Predictions(labels, rivals, rivals[:, :0])
    found = Predictions(np.where(np.arange(40) < 35, labels, 2), rivals, rivals[:, :0])
    focus = OBJECTIVES["worst-class"](None).focus(wanted, found, np.ones(40))
    assert focus[20:].min() > 2 * focus[:20].max()
    assert np.ptp(OBJECTIVES["disagreement"](None).focus(wanted, found, np.ones(40))) == 0


@pytest.mark.slow
def test_aiming_at_a_classifiers_largest_error_lowers_it():
    rows, labels = data("moons")
    model, options = SVC(C=10).fit(rows, labels), {"teacher": Optimize(max_iter=90), "X_eval": rows}

    def largest(metric, seed):
        return teach(
            model, rows, size=8, metric=metric, random_state=seed, **options
        ).report.max_error

    # Without the reweighting, the two metrics move the rows alike and the ratio is 1.
    assert np.median([largest("max", seed) / largest("rmse", seed) for seed in range(3)]) < 0.88


@pytest.mark.parametrize(("teacher", "size"), [(Optimize(max_iter=150), 12), (Select(), 8)])
@pytest.mark.slow
def test_aiming_at_a_regressors_largest_error_lowers_it(teacher, size):
    rows = np.random.default_rng(0).uniform(-2, 2, (300, 2))
    values = np.sin(2 * rows[:, 0]) + rows.prod(axis=1) / 2
    model = KernelRidge(kernel="rbf", gamma=0.5, alpha=0.01).fit(rows, values)

    def errors(metric):
        options = {"size": size, "metric": metric, "teacher": teacher, "X_eval": rows}
        reports = [teach(model, rows, random_state=seed, **options).report for seed in range(5)]
        return np.median([(one.max_error, one.max_error / one.rmse) for one in reports], axis=0)

    largest, over_the_mean = errors("max") / errors("rmse")
    # A local minimum moves both errors alike, so their ratio shows the reweighting best.
    assert over_the_mean < 1
    # Weight on points beyond the data would make this about 3.
    assert largest < 1.5
