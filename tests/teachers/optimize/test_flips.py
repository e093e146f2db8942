"""Flips, and the model of the loss that they are chosen on."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from teachset import Optimize, teach
from teachset.teachers.optimize import class_descent
from teachset.teachers.optimize.flips import flipped


def survey(n, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({f"q{j}": rng.choice(list("abcd"), n) for j in range(5)})
    X["x"] = rng.normal(size=n)
    effects = np.random.default_rng(7).normal(size=(21, n_classes))
    return X, (pd.get_dummies(X).to_numpy(float) @ effects).argmax(axis=1)


def fitted(X, y, **settings):
    steps = make_column_transformer((StandardScaler(), ["x"]), remainder=OneHotEncoder())
    return make_pipeline(steps, SVC(**{"C": 3, "gamma": 0.1} | settings)).fit(X, y)


def first_round(monkeypatch, model, X, **request):
    """Return what the first round of flips is given."""

    def caught(*arguments):
        raise LookupError(arguments)

    monkeypatch.setattr(class_descent, "flipped", caught)
    with pytest.raises(LookupError) as found:
        teach(model, X, size=12, teacher=Optimize(max_iter=20), n_jobs=1, **request)
    return found.value.args[0]


@pytest.mark.parametrize(
    ("n_classes", "settings"), [(2, {}), (3, {}), (2, {"kernel": "poly", "coef0": 1})]
)
def test_both_slopes_match_differences_of_the_real_loss(monkeypatch, n_classes, settings):
    X, y = survey(300, n_classes)
    loss, box, coordinates, *_ = first_round(monkeypatch, fitted(X, y, **settings), X)
    stage, rows = loss.stage, box.lift(coordinates)
    steps = 3e-3 * np.random.default_rng(0).normal(size=rows.shape) / rows.shape[1] ** 0.5

    def with_one_moved(row, step):
        moved = rows + step * (np.arange(len(rows)) == row)[:, None]
        return stage.outer(moved, np.log(loss.scales), stage.barrier).loss

    wanted = [(with_one_moved(j, s) - with_one_moved(j, -s)) / 2 for j, s in enumerate(steps)]
    for slopes in loss.rough_slopes, lambda others: loss.slopes(np.arange(len(rows)), others):
        found = (slopes(rows + steps) - slopes(rows - steps)) / 2
        assert np.linalg.norm(found - wanted) < 0.1 * np.linalg.norm(wanted)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_effects_are_the_changes_in_the_students_scores(monkeypatch, n_classes):
    X, y = survey(300, n_classes)
    loss, box, coordinates, *_ = first_round(monkeypatch, fitted(X, y), X, metric="rmse")
    stage, rows = loss.stage, box.lift(coordinates)
    others = rows + 1e-3 * np.random.default_rng(0).normal(size=rows.shape)

    def scores(own):
        for _ in range(3):
            solution = stage.duals.solve(stage.kernel.gram(own, own), stage.barrier)
        return stage.terms(own, solution, 1.0, slice(None))

    each = np.eye(len(rows), dtype=bool)[:, :, None]
    changes = [scores(np.where(one, others, rows)) - scores(rows) for one in each]
    wanted = [np.sum(stage.hessian * change**2) ** 0.5 for change in changes]
    found = np.linalg.norm(loss.effects(np.arange(len(rows)), others), axis=0)
    assert np.linalg.norm(found - wanted) < 0.25 * np.linalg.norm(wanted)


def test_a_round_leaves_valid_rows_with_at_most_one_new_level_each(monkeypatch):
    X, y = survey(300, 2)
    _, box, before, *_ = arguments = first_round(monkeypatch, fitted(X, y), X)
    after = flipped(*arguments)
    np.testing.assert_array_equal(after, box.with_leading_levels(after))
    assert np.abs(after - before)[:, box.is_level].sum(axis=1).max() == 2
    assert ((box.low <= after) & (after <= box.high)).all()


class LeastSquares:
    """Half the squared length of a random projection of the rows' distance from ``goal``."""

    def __init__(self, rows, goal):
        self.rows = rows
        self.matrix = np.random.default_rng(0).normal(size=(2000, *rows.shape))
        self.residual = np.tensordot(self.matrix, rows - goal)

    def effects(self, rows, others):
        return np.einsum("nrd,rd->nr", self.matrix[:, rows], others - self.rows[rows])

    def slopes(self, rows, others):
        return self.residual @ self.effects(rows, others)

    def rough_slopes(self, others):
        return self.slopes(np.arange(len(others)), others)


def test_planted_flips_are_found_and_the_numbers_follow(monkeypatch):
    X, y = survey(300, 2)
    _, box, start, nudge, price, rng = first_round(monkeypatch, fitted(X, y), X)
    start[:, 0] = 0
    goal = start.copy()
    for row, group in (1, box.groups[0]), (4, box.groups[3]):
        goal[row, group] = np.roll(goal[row, group], 1)
    goal[2, 0] = 0.5
    found = flipped(LeastSquares(box.lift(start), box.lift(goal)), box, start, nudge, price, rng)
    np.testing.assert_array_equal(found[:, 1:], goal[:, 1:])
    np.testing.assert_allclose(found[:, 0], goal[:, 0], atol=0.1)


@pytest.mark.parametrize(
    "constant", [["x"], [f"q{j}" for j in range(5)]], ids=["numbers", "levels"]
)
def test_a_table_may_leave_no_number_to_move_or_no_level_to_flip(constant):
    X = survey(200, 2)[0]
    X[constant] = X.loc[0, constant].to_list()
    model = fitted(X, (X.x > 0.01) != (X.q0 < "c"), C=30)
    lesson = teach(model, X, size=10, teacher=Optimize(max_iter=10), X_eval=X)
    assert lesson.report.disagreement < 0.7 * lesson.report.baseline
