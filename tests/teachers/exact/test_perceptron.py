import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from polynomials import from_formula, polynomial, random_polynomial, signed_units
from teachset import Exact, KernelPerceptron, NotTeachable, certify, teach, teaching_dimension

TAUGHT = {
    "the paper's linear example": (KernelPerceptron.from_coef([-3, 3, 5]), 4),
    "a line": (KernelPerceptron.from_coef([2, -1]), 3),
    "an affine function": (polynomial([1, 2, 3], 1, coef0=2.0, gamma=3.0), 4),
    "the paper's quadratic": (polynomial([1, 4, 4], 2), 5),
    "a cubic in 3": (random_polynomial(3, 3), 11),
    "a cubic in 6": (random_polynomial(6, 3), 57),
    "a cubic in 8": (random_polynomial(8, 3), 121),
    "a cubic in 10": (random_polynomial(10, 3), 221),
    "a quartic with a constant": (random_polynomial(2, 4, coef0=0.5, gamma=2.0), 16),
    "three planes": (from_formula(lambda x, y, z: x * y * z, 3, 3), 11),
    "three points": (from_formula(lambda x: x * (x - 1) * (x + 2), 1, 3, 1.0), 7),
    "a tiny circle": (from_formula(lambda x, y: (x - 3) ** 2 + y**2 - 1e-3, 2, 2, 1.0), 7),
    "a line and a small circle": (
        from_formula(lambda x, y: ((x - 3) ** 2 + y**2 - 0.01) * (y - 1), 2, 3, 1.0),
        11,
    ),
}


def error(lesson, model):
    return np.linalg.norm(lesson.learner().fit(lesson.X, lesson.y).coef_ - model.coef_)


@pytest.mark.parametrize(("model", "size"), TAUGHT.values(), ids=TAUGHT)
def test_the_set_teaches_and_has_no_row_to_spare(model, size):
    lesson = teach(model)
    assert len(lesson) == size
    assert error(lesson, model) < 1e-9
    assert certify(lesson.X, lesson.y, model).teaches
    bounds = teaching_dimension(model)
    assert bounds.lower == len(model.coef_) + 1 <= size <= bounds.upper < math.inf

    for row in np.unique(np.linspace(0, size - 1, 11).astype(int)):
        X, y = np.delete(lesson.X, row, axis=0), np.delete(lesson.y, row)
        certificate = certify(X, y, model)
        assert not certificate.teaches
        assert (signed_units(X, y, model) @ certificate.witness).min() >= -1e-9
        assert np.linalg.norm(certificate.witness - model.coef_) > 0.01


@given(st.integers(0, 10**6), st.sampled_from([(2, 1.0), (3, 0.0), (4, 1.0)]), st.booleans())
def test_random_cubics(seed, shape, paired):
    model = random_polynomial(shape[0], 3, seed, coef0=shape[1])
    lesson, r = teach(model, teacher=Exact(paired=paired), random_state=seed), len(model.coef_)
    assert len(lesson) == (2 * r - 1 if paired else r + 1)
    assert len(np.unique(lesson.X, axis=0)) == (r if paired else r + 1)
    assert error(lesson, model) < 1e-9
    assert certify(lesson.X, lesson.y, model)


@pytest.mark.parametrize("model", [KernelPerceptron.from_coef([-3, 3, 5]), random_polynomial(6, 3)])
def test_the_stored_numbers_leave_a_thin_cone_round_the_target(model):
    for seed in range(10):
        lesson = teach(model, random_state=seed)
        rays = np.linalg.inv(signed_units(lesson.X[:-1], lesson.y[:-1], model))
        rays /= np.linalg.norm(rays, axis=0)
        assert np.linalg.norm(rays.T - model.coef_, axis=1).max() < 1e-6


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize("sign", [1, -1])
def test_one_feature(degree, sign):
    model = polynomial([sign * 3.0], degree)
    lesson = teach(model)
    assert len(lesson) == 2
    assert error(lesson, model) == 0
    assert certify(lesson.X, lesson.y, model)


@pytest.mark.parametrize(
    ("model", "rank"),
    [
        (polynomial([1, 0, 1], 2), "0 of the 2"),
        (polynomial([1, math.sqrt(2), 1], 2), "1 of the 2"),
        (from_formula(lambda x, y, z: x**4 + y**4 + z**4, 3, 4), "0 of the 14"),
        (from_formula(lambda x, y: x**3 + 2 * y**3, 2, 3), "1 of the 3"),
        (from_formula(lambda x, y: x**2 + 1, 2, 2, 1.0), "0 of the 5"),
    ],
)
def test_targets_that_are_proved_to_break_assumption_1(model, rank):
    with pytest.raises(NotTeachable, match=f"No set teaches.*rank {rank} needed"):
        teach(model)
    assert teaching_dimension(model).lower == math.inf


@pytest.mark.parametrize(
    "model",
    [
        from_formula(lambda x, y, z: x * x * y, 3, 3),
        from_formula(lambda x, y, z: x * (x * x + y * y + z * z), 3, 3),
        from_formula(lambda x, y: x + y + 1, 2, 2, 1.0),
        from_formula(lambda x, y: (x + y) ** 3, 2, 3),
    ],
)
def test_a_failed_search_claims_no_proof(model):
    with pytest.raises(NotTeachable, match="not found"):
        teach(model)
    bounds = teaching_dimension(model)
    assert (bounds.lower, bounds.upper) == (len(model.coef_) + 1, math.inf)


def test_a_fitted_pipeline_is_taught_in_the_users_units_and_labels():
    iris = load_iris(as_frame=True)
    X, y = iris.data[50:], iris.target_names[iris.target[50:]]
    model = make_pipeline(StandardScaler(), KernelPerceptron("poly", degree=2, coef0=1)).fit(X, y)
    lesson = teach(model, X)
    assert len(lesson) == 16
    assert "C" in lesson.report.pinned
    assert lesson.report.parameter_error < 1e-9
    assert_array_equal(lesson.fit().predict(X), model.predict(X))
    assert certify(lesson.X, lesson.y, model)


def test_the_seed_decides_the_set():
    model = random_polynomial(3, 3)
    first, again, other = (teach(model, random_state=seed).X for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("model", "size", "message"),
    [
        (KernelPerceptron.from_expansion([[0.0]], [1]), None, "No finite set"),
        (KernelPerceptron.from_expansion(np.eye(40), np.ones(40), kernel="poly"), None, "11,480"),
        (random_polynomial(30, 3), 100, "at least 4,961 rows"),
    ],
)
def test_refusals_come_before_the_work(model, size, message):
    with pytest.raises(NotTeachable, match=message):
        teach(model, teacher=Exact(), size=size)


def test_the_gaussian_row_of_table_1():
    model = KernelPerceptron.from_expansion([[0.0, 0.0], [1.0, 1.0]], [1, -1])
    assert teaching_dimension(model).lower == math.inf
    # log(100)^2 is 21.2, so the degree is 22, with C(24, 2) = 276 features.
    assert teaching_dimension(model, tolerance=0.01).upper == 551
