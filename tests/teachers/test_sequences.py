"""SGD learners. Every check is scikit-learn's own pass through the rows."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_classification, make_regression
from sklearn.linear_model import SGDClassifier, SGDRegressor

from linear_cases import fitted, parameters, planted
from teachset import Exact, Select, UnsupportedModel, teach, teaching_dimension

X, Y = make_classification(300, 6, n_informative=4, weights=[0.65], random_state=0)
ROWS, OUTPUTS = make_regression(300, 4, noise=5, bias=20, random_state=0)
OUTPUTS = OUTPUTS / 100
SETTINGS = [
    {},
    {"learning_rate": "constant", "eta0": 0.01, "penalty": None},
    {"learning_rate": "invscaling", "eta0": 0.05, "average": 3, "alpha": 0.1},
    {"learning_rate": "adaptive", "eta0": 0.01, "fit_intercept": False, "warm_start": True},
]


def distance(lesson, model):
    student = lesson.learner().fit(lesson.X, lesson.y, sample_weight=lesson.sample_weight)
    assert student.n_iter_ == 1
    wanted = parameters(model)
    return np.linalg.norm(parameters(student) - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize(
    ("loss", "settings"),
    list(product(SGDClassifier.loss_functions, SETTINGS[:3]))[::2]
    + [("hinge", s) for s in SETTINGS[1::2]],
    ids=str,
)
def test_an_exact_sequence_for_two_classes(loss, settings):
    weights = "balanced" if "average" in settings else None
    settings = settings or ({"alpha": 1.0} if "squared" in loss else {})  # or the fit diverges
    model = fitted(SGDClassifier(loss, class_weight=weights, random_state=0, **settings), X, Y)
    lesson, weighted = teach(model), teach(model, teacher=Exact(weighted=True))
    assert max(distance(lesson, model), distance(weighted, model)) < 1e-6
    assert len(weighted) == 2
    assert any("order of the rows matters" in note for note in lesson.report.notes)
    boundary = teach(model, teacher=Exact(boundary_only=True))
    assert len(boundary) == 2
    np.testing.assert_array_equal(boundary.fit().predict(X), model.predict(X))


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("loss", SGDRegressor.loss_functions)
def test_an_exact_sequence_for_a_regressor(loss, settings):
    model = fitted(SGDRegressor(loss, random_state=0, **settings), ROWS, OUTPUTS)
    lesson, weighted = teach(model), teach(model, teacher=Exact(weighted=True))
    assert max(distance(lesson, model), distance(weighted, model)) < 1e-6
    assert len(weighted) == 1
    assert len(lesson) == 1 or "squared" not in loss


def test_the_intercept_sets_the_length():
    """Seven steps of 0.1 and one row of the other class. No number of them gives 0.75."""
    learner = SGDClassifier(learning_rate="constant", eta0=0.1)
    model = planted(learner, [3.0, -1.0], 0.7)
    bounds = teaching_dimension(model)
    assert (bounds.lower, bounds.upper, len(teach(model))) == (7, 8, 8)
    report = teach(planted(learner, [3.0, -1.0], 0.75), size=12).report
    assert (report.size, report.keeps) == (2, "boundary")
    assert any("Exact(weighted=True) keeps both" in note for note in report.notes)


def test_real_rows_beat_the_greedy_teacher():
    rate = 0.3
    model = fitted(
        SGDClassifier("log_loss", learning_rate="constant", eta0=rate, random_state=0), X, Y
    )
    rows, wanted = np.column_stack([X, np.ones(len(X))]), parameters(model)[0]
    said, state, used = model.predict(X), np.zeros(7), []
    for _ in range(30):
        steps = rate * (said - 1 / (1 + np.exp(-rows @ state)))[:, None] * rows
        after = state * np.append(np.full(6, 1 - rate * model.alpha), 1) + steps
        gaps = np.linalg.norm(after - wanted, axis=1)
        gaps[used] = np.inf
        used.append(gaps.argmin())
        state = after[used[-1]]
    lesson = teach(model, X, size=30, teacher=Select(), X_eval=X + 0.01)
    assert lesson.report.parameter_error == pytest.approx(distance(lesson, model))
    assert distance(lesson, model) < gaps.min() / np.linalg.norm(wanted)
    assert len(set(lesson.indices)) == len(lesson)
    np.testing.assert_array_equal(lesson.X, X[lesson.indices])


def test_a_short_plan_is_the_best_of_all_orders():
    rows = X[:7]
    model = fitted(
        SGDClassifier("log_loss", learning_rate="constant", eta0=0.3, random_state=0), X, Y
    )
    lesson, said = teach(model, rows, size=3, teacher=Select(), X_eval=X), model.predict(rows)
    orders = [list(order) for order in permutations(range(7), 3) if np.ptp(said[list(order)])]
    ends = [parameters(lesson.learner().fit(rows[order], said[order])) for order in orders]
    best = min(np.linalg.norm(end - parameters(model)) for end in ends)
    assert distance(lesson, model) == pytest.approx(best / np.linalg.norm(parameters(model)))


def test_sparse_rows_move_the_intercept_more_slowly():
    rows = sparse.csr_matrix(ROWS)
    model = fitted(SGDRegressor(random_state=0, average=True), rows, OUTPUTS)
    lesson = teach(model, rows, size=20, teacher=Select())
    assert sparse.issparse(lesson.X)
    assert (len(lesson), lesson.report.keeps) == (5, "parameters")
    assert distance(lesson, model) < 1e-8


def test_weights_reach_what_small_steps_cannot():
    learner = SGDClassifier("log_loss", learning_rate="constant", eta0=0.01, random_state=0)
    for model, rows in (fitted(learner, X, Y), X), (SGDRegressor("huber").fit(ROWS, OUTPUTS), ROWS):
        plain, weighted = (teach(model, rows, size=10, teacher=Select(w)) for w in (False, True))
        assert distance(weighted, model) < 0.3 * distance(plain, model)


def test_a_tolerance():
    model = fitted(SGDClassifier(alpha=0.01, random_state=0), X, Y)
    fresh = X + np.random.default_rng(0).normal(0, 0.3, X.shape)
    lesson = teach(model, X, tolerance=0.08, teacher=Select(), X_eval=fresh)
    assert np.mean(lesson.fit().predict(fresh) != model.predict(fresh)) <= 0.08
    assert len(lesson) <= 30


def test_many_classes_and_coarse_steps_do_far_better_than_chance():
    pixels, digits = load_digits(n_class=5, return_X_y=True)
    pixels = pixels / 16
    model = fitted(SGDClassifier("log_loss", random_state=0), pixels, digits)
    lesson, said = teach(model, pixels[::6], size=40, X_eval=pixels), model.predict(pixels)
    orders = [np.random.default_rng(seed).permutation(len(said))[:40] for seed in range(5)]
    students = [lesson.learner().fit(pixels[order], said[order]) for order in orders]
    chance = np.mean([student.predict(pixels) != said for student in students])
    assert lesson.report.disagreement < chance / 3


def test_an_l1_penalty_is_refused():
    with pytest.raises(UnsupportedModel, match=r"L1 penalty.*penalty='l2'"):
        teach(fitted(SGDClassifier(penalty="elasticnet"), X, Y))


def test_rows_too_wide_to_be_made_dense():
    rows = sparse.hstack([X[:60], sparse.csr_matrix((60, 30_000))], format="csr")
    model = fitted(SGDClassifier("log_loss", alpha=0.1, random_state=0), rows, Y[:60])
    lesson = teach(model, rows, size=4, teacher=Select())
    assert sparse.issparse(lesson.X)
    assert lesson.report.parameter_error == pytest.approx(distance(lesson, model))
