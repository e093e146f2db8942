"""Stacked with new rows, a set trains what all the data would, for every learner."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    ElasticNet,
    GammaRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
)
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler, TargetEncoder
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from condensed import encoded, fit, gap, part, rows, table
from teachset import Exact, NotTeachable, Optimize, Select, UnsupportedModel, condense

QUICK = Optimize(max_iter=40)
SMOOTH, KINKED = 0.02, 0.06
CASES = [
    (LogisticRegression(), "two", SMOOTH),
    (LogisticRegression(C=np.inf, class_weight="balanced"), "two", SMOOTH),
    (LogisticRegression(C=0.01, class_weight={0: 4}), "three", SMOOTH),
    (LinearSVC(class_weight="balanced"), "three", SMOOTH),
    (RidgeClassifier(class_weight="balanced"), "three", SMOOTH),
    (SVC(kernel="linear", class_weight="balanced"), "two", KINKED),
    (LinearSVC(loss="hinge", C=0.1, max_iter=20_000, random_state=0), "three", 0.1),
    (SVC(gamma=0.2), "two", KINKED),
    (SVC(gamma=0.1, class_weight={10: 2}), "three", KINKED),
    (Ridge(alpha=np.array([1, 300])), "numbers", SMOOTH),
    (Lasso(2), "number", SMOOTH),
    (ElasticNet(0.1, fit_intercept=False), "numbers", SMOOTH),
    (PoissonRegressor(alpha=0.5), "count", SMOOTH),
    (GammaRegressor(alpha=0.5), "positive", SMOOTH),
    (LinearSVR(C=5, max_iter=20_000, random_state=0), "number", 0.1),
    (SVR(C=10, epsilon=2, gamma=0.1), "number", 0.1),
    (KernelRidge(kernel="rbf", gamma=0.1), "numbers", KINKED),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("teacher", [Select(), QUICK], ids=["real", "made"])
@pytest.mark.parametrize(("learner", "kind", "limit"), CASES, ids=lambda case: str(case)[:24])
def test_a_set_and_drifted_rows_train_what_all_the_rows_would(learner, kind, limit, teacher):
    X, y = rows(kind, 600)
    lesson = condense(learner, X[:450], y[:450], size=80, teacher=teacher)
    whole = fit(lesson.learner(), (X, y))
    assert len(lesson) <= 80
    assert gap(fit(lesson.learner(), part(lesson), (X[450:], y[450:])), whole, X) < limit
    assert lesson.sample_weight.min() > 0
    assert lesson.sample_weight.sum() == pytest.approx(450)
    assert not hasattr(learner, "n_features_in_")
    if teacher == QUICK:
        assert lesson.indices is None
        assert np.abs(lesson.X[:, None] - X).max(axis=2).min() > 1e-6
        assert (X[:450].min(axis=0) <= lesson.X).all()
    else:
        np.testing.assert_array_equal(lesson.X, X[lesson.indices])
        np.testing.assert_array_equal(lesson.y, y[lesson.indices])


@pytest.mark.slow
def test_the_weight_far_beyond_the_margin_resists_rows_that_contradict_it():
    gaps = []
    for seed in range(12):
        X, y = make_moons(600, noise=0.25, random_state=seed)
        lesson = condense(SVC(C=10), X, y, size=40, teacher=QUICK, random_state=seed)
        new = X[:200] + np.array([0, 1]), y[:200]
        student, whole = (fit(lesson.learner(), old, new) for old in (part(lesson), (X, y)))
        gaps.append(gap(student, whole, X))
    assert np.mean(gaps) < 0.085  # Sets that ignore those rows give 0.10 to 0.14.


@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC])
def test_balanced_stays_balanced_where_the_learner_counts_weights(kind):
    X, y = rows("two")
    model = kind(class_weight="balanced", tol=1e-8)
    lesson = condense(model, X[:500], y[:500], size=60, teacher=Select())
    assert lesson.learner().class_weight == "balanced"
    student, whole = fit(model, part(lesson), (X[500:], y[500:])), fit(model, (X, y))
    np.testing.assert_allclose(student.intercept_, whole.intercept_, atol=0.02)


@given(st.integers(1, 6), st.integers(3, 60), st.floats(-3, 0), st.integers(0, 99))
def test_least_squares_is_exact_at_any_penalty(n_columns, n_rows, power, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + 20, n_columns)) * rng.uniform(0.5, 3, n_columns) + 5
    y, weights = X.sum(axis=1) + rng.normal(size=len(X)), rng.uniform(0.5, 3, n_rows)
    lesson = condense(Ridge(), X[:n_rows], y[:n_rows], sample_weight=weights)
    assert len(lesson) <= n_columns + 2
    new, tight = (X[n_rows:], y[n_rows:]), {"tol": 1e-14, "max_iter": 10**5}
    for other in Ridge(10 ** (3 + 2 * power)), Lasso(10**power, **tight), LinearRegression():
        student = fit(other, part(lesson), new)
        whole = fit(other, (X[:n_rows], y[:n_rows], weights), new)
        np.testing.assert_allclose(student.predict(X), whole.predict(X), atol=1e-8)


def test_the_simplex_is_in_the_users_units_behind_a_scaler():
    X, y = rows("number")
    X = X * [1e-3, 1, 1e4] + [0, 1e5, 0]
    lesson = condense(make_pipeline(StandardScaler(), Lasso(0.1)), X, y, teacher=Exact())
    assert len(lesson) == 5
    np.testing.assert_allclose(np.cov(lesson.X.T, bias=True), np.cov(X.T, bias=True), rtol=1e-6)


def test_least_squares_gets_real_rows_behind_steps_that_cannot_be_inverted():
    X, y = rows("number")
    model = make_pipeline(PolynomialFeatures(), Ridge()).fit(X, y)
    lesson = condense(model, X, y, size=100)
    assert lesson.indices is not None
    assert gap(lesson.fit(), model, X) < 1e-3


def test_made_rows_of_a_mixed_table_are_valid_and_keep_to_their_bounds():
    X, y = table(500)
    model = encoded(SVC(gamma=0.1)).fit(X, y)
    teacher = Optimize(bounds=([30, -9, 0], [60, 9, 0]), max_iter=40, decimals=2)
    lesson = condense(model, X, y, size=60, teacher=teacher).update(*table(100, seed=1))
    assert lesson.X.dtypes.equals(X.dtypes)
    assert lesson.X["age"].between(30, 60).all()
    assert lesson.X["town"].isin(X["town"]).all()
    np.testing.assert_allclose(lesson.X["dose"], lesson.X["dose"].round(2))
    assert gap(lesson.fit(), model, X) < 0.15


def test_made_rows_that_equal_records_are_warned_of():
    X, y = rows("two", 300)
    lesson = condense(
        LogisticRegression(),
        (X > 0).astype(int),
        y,
        size=12,
        teacher=Optimize(max_iter=5, decimals=0),
    )
    assert any("made rows equal a row of the data" in text for text in lesson.report.warnings)


def test_documents_and_wide_sparse_rows_stay_as_they_are():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=500)
    words = rng.zipf(1.3, (500, 40)) % 9000 + 3 * y[:, None] * (rng.random((500, 40)) < 0.2)
    texts = [" ".join(f"w{word}" for word in line) for line in words]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, y)
    assert len(model[0].vocabulary_) > 2000
    lesson = condense(model, texts, y, size=150)
    assert lesson.X.tolist() == [texts[i] for i in lesson.indices]
    assert lesson.report.disagreement < 0.75 * lesson.report.random_error
    X = model[0].transform(texts)
    assert sparse.issparse(condense(model[1], X, y, size=20).update(X[:9], y[:9]).X)


def test_a_search_chooses_first_and_is_then_left_out():
    X, y = rows("two", 300)
    search = GridSearchCV(LogisticRegression(), {"C": [1e-6, 3.0]}, cv=2)
    assert condense(search, X, y, size=20).learner().C == 3


def test_weights_that_come_in_count_as_copies():
    X, y = rows("two")
    copies = np.where(X[:, 1] > 0, 5, 0) + (y == "yes")
    lesson = condense(LogisticRegression(), X, y, sample_weight=copies, size=50)
    whole = LogisticRegression().fit(X.repeat(copies, axis=0), y.repeat(copies))
    np.testing.assert_allclose(lesson.fit().coef_, whole.coef_, atol=0.02)
    np.testing.assert_array_equal(lesson.X, X[lesson.indices])
    assert copies[lesson.indices].all()
    assert lesson.sample_weight[lesson.y == "no"].sum() == pytest.approx(copies[y == "no"].sum())


def test_a_model_from_other_rows_is_noticed_and_refitted():
    X, y = rows("two")
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[:200], y[:200])
    assert not condense(model, X[:200], y[:200], size=40).report.warnings
    lesson = condense(model, X, y, size=40)
    assert "was not fitted to these rows" in lesson.report.warnings[0]
    whole = clone(model[1]).fit(model[0].transform(X), y)
    np.testing.assert_allclose(lesson.fit()[1].coef_, whole.coef_, atol=0.02)


@pytest.mark.filterwarnings("ignore:The scoring")
@pytest.mark.parametrize("piped", [False, True])
def test_a_search_with_weights_chooses_as_the_stock_one_does(piped):
    X, y = rows("two", 300)
    inner = make_pipeline(StandardScaler(), LogisticRegression()) if piped else LogisticRegression()
    search = GridSearchCV(inner, {"logisticregression__" * piped + "C": [1e-6, 3.0]}, cv=2)
    learner = condense(search, X, y, sample_weight=1 + np.arange(300) % 2, size=20).learner()
    assert (learner[-1] if piped else learner).C == 3


@pytest.mark.parametrize(
    ("model", "kind"), [(Ridge(solver="sag"), "number"), (LogisticRegression(solver="saga"), "two")]
)
def test_a_stochastic_solver_gives_way_to_one_that_takes_heavy_rows(model, kind):
    X, y = rows(kind)
    lesson = condense(model, X, y, size=40)
    assert list(lesson.report.pinned)[-1] == "solver"
    assert gap(lesson.fit(), clone(model).fit(X, y), X) < 0.02


def test_the_target_behind_a_target_encoder_is_the_learners_own_fit():
    X, y = table(200)
    model = make_pipeline(TargetEncoder(), LogisticRegression())
    assert condense(model, X[["age", "town"]], y, size=200).report.disagreement == 0


@pytest.mark.slow
def test_wide_sparse_rows_are_never_made_dense():
    X = sparse.random_array((300, 2**20), density=1e-5, rng=0).tocsr()
    y = np.arange(300.0)
    assert condense(Ridge(), X, y, size=100).X.nnz < X.nnz
    with pytest.raises(NotTeachable, match="takes 301 rows, and 23 are allowed"):
        condense(Ridge(), X, y, teacher=Exact())


def test_columns_that_rounding_swamps_are_refused_and_the_remedy_works():
    X, y = rows("number", 200)
    model = KernelRidge(kernel="poly", degree=2)
    with pytest.raises(NotTeachable, match="Put a StandardScaler"):
        condense(model, X + 1000, y, size=60, teacher=Select())
    scaled = make_pipeline(StandardScaler(), model)
    assert condense(scaled, X + 1000, y, size=60, teacher=Select()).report.rmse < 0.02


def test_a_setting_that_is_not_served_is_named():
    with pytest.raises(UnsupportedModel, match=r"crammer_singer.*Use its default"):
        condense(LinearSVC(multi_class="crammer_singer"), *rows("three", 100))
