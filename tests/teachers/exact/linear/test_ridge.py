import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

from linear_cases import assert_same_parameters, fitted
from teachset import teach, teaching_dimension

RAW, Y = load_diabetes(return_X_y=True, scaled=False)


@pytest.mark.parametrize("X", [scale(RAW), RAW], ids=["standardised", "raw"])
@pytest.mark.parametrize("alpha", [1e-10, 0.01, 1, 100])
@pytest.mark.parametrize("intercept", [True, False])
def test_one_row_and_one_more_for_an_intercept(X, alpha, intercept):
    model = fitted(Ridge(alpha, fit_intercept=intercept), X, Y)
    lesson = teach(model)
    assert_same_parameters(lesson, model)
    assert lesson.y.shape == (1 + intercept,)
    assert teaching_dimension(model).lower == teaching_dimension(model).upper == len(lesson)


def test_a_case_worked_by_hand():
    # One row (x, y) gives w = x y / (x^2 + alpha): 2 * 12 / (4 + 4) = 3.
    model = Ridge(4, fit_intercept=False).fit([[1.0]], [15.0])
    lesson = teach(model)
    assert (abs(lesson.X.item()), abs(lesson.y.item())) == pytest.approx((2, 12))


@pytest.mark.parametrize("solver", ["svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga"])
def test_every_solver(solver):
    model = fitted(Ridge(solver=solver), scale(RAW), Y)
    assert_same_parameters(teach(model), model)


@given(
    seed=st.integers(0, 999),
    rank=st.integers(1, 4),
    alphas=st.lists(st.floats(0.01, 100), min_size=4, max_size=6),
    intercept=st.booleans(),
)
def test_many_outputs_take_a_row_for_each_independent_one(seed, rank, alphas, intercept):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(20, 5)), rng.normal(size=(20, len(alphas)))
    model = fitted(Ridge(np.array(alphas), fit_intercept=intercept), X, y)
    model.coef_ = rng.normal(size=(len(alphas), rank)) @ rng.normal(size=(rank, 5))
    lesson = teach(model)
    assert_same_parameters(lesson, model)
    assert lesson.y.shape == (rank + intercept, len(alphas))


def test_no_penalty_takes_a_row_for_each_parameter():
    model = fitted(Ridge(alpha=0), RAW, Y)
    lesson = teach(model)
    assert_same_parameters(lesson, model)
    assert len(lesson) == 11


def test_the_student_does_not_overwrite_the_rows():
    lesson = teach(fitted(Ridge(copy_X=False), RAW.copy(), Y))
    assert lesson.learner().copy_X
