"""The lasso, the elastic net, and Poisson and gamma regression, against the stock fit."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import ElasticNet, GammaRegressor, Lasso, PoissonRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from teachset import NotTeachable, teach, teaching_dimension

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 6))
Y = np.exp(X @ [0.8, -0.5, 0.3, 0, 0, 0]) * RNG.gamma(8, 1 / 8, 300)
LEARNERS = [Lasso(0.2), ElasticNet(0.2), PoissonRegressor(alpha=1), GammaRegressor(alpha=1)]


@pytest.mark.parametrize("level", [0.5, 300])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("learner", [*LEARNERS, PoissonRegressor(alpha=0), Lasso(1e-4)], ids=str)
def test_the_exact_set_gives_the_coefficients_back(learner, intercept, level):
    model = clone(learner).set_params(fit_intercept=intercept).fit(X, level * Y)
    lesson = teach(model)
    student = lesson.learner().fit(lesson.X, lesson.y)
    np.testing.assert_allclose(student.coef_, model.coef_, rtol=1e-4, atol=1e-5)
    assert student.intercept_ == pytest.approx(model.intercept_, rel=1e-4, abs=1e-5)
    assert len(lesson) == teaching_dimension(model).upper


def test_a_lasso_takes_a_row_for_each_feature_that_it_uses_and_one_more():
    model = Lasso(0.2).fit(X, Y)
    assert len(teach(model)) == np.count_nonzero(model.coef_) + 1 < 7


@pytest.mark.parametrize("learner", [Lasso(0.02), *LEARNERS[1:]], ids=str)
def test_real_rows_teach_it_behind_an_encoder(learner):
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": np.digitize(X[:, 2], [-0.5, 0.5])})
    steps = make_column_transformer((StandardScaler(), ["a", "b"]), (OneHotEncoder(), ["c"]))
    model = make_pipeline(steps, clone(learner)).fit(table, Y)
    # One choice in five barely spans the columns, which stalls a lasso's solver.
    for seed in range(10 if isinstance(learner, Lasso) else 1):
        lesson = teach(model, table, random_state=seed)
        assert lesson.indices is not None
        assert np.std(lesson.fit().predict(table) - model.predict(table)) < 0.02 * Y.std()


def test_several_outputs_keep_their_link():
    model = MultiOutputRegressor(PoissonRegressor(alpha=0.1)).fit(X, np.column_stack([Y, 1 / Y]))
    np.testing.assert_allclose(teach(model).fit().predict(X), model.predict(X), rtol=1e-3)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e4])
@pytest.mark.parametrize("price", [1e-3, 1e6])
def test_a_lasso_is_taught_in_any_units(price, unit):
    model = Lasso(0.01 * price * unit).fit(unit * X, price * Y)
    np.testing.assert_allclose(teach(model).fit().coef_, model.coef_, atol=1e-4 * price / unit)


def test_a_wide_lasso_is_counted_and_refused_before_its_rows_are_made():
    wide = sparse.random_array((200, 2**20), density=1e-5, rng=0).tocsr()
    model = Lasso(1e-4, tol=0.1).fit(wide, Y[:200])
    assert teaching_dimension(model).upper == np.count_nonzero(model.coef_) + 1 > 23
    with pytest.raises(NotTeachable, match="at most 23 are allowed"):
        teach(model)


def test_rare_events_get_rows_enough_to_offset_the_penalty():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"a": rng.normal(size=2000), "c": rng.integers(4, size=2000)})
    counts = rng.poisson(0.03 * np.exp(0.5 * table["a"] + 0.5 * (table["c"] == 0)))
    steps = make_column_transformer((StandardScaler(), ["a"]), (OneHotEncoder(), ["c"]))
    model = make_pipeline(steps, PoissonRegressor(alpha=1e-3, tol=1e-8)).fit(table, counts)
    assert teach(model, table, size=200).report.rmse < 0.005
