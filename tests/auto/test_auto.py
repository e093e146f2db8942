"""``learner="auto"``, and the refusals and warnings that lead to it."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    GradientBoostingClassifier,
    IsolationForest,
    RandomForestClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RationalQuadratic
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    PowerTransformer,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC, SVR, LinearSVC

import teachset
from cases import data
from saved_sets import reloaded
from shipped import assert_ships
from teachset.data.encoding import Encoding
from teachset.data.steps import Steps
from teachset.store.learner import describe
from teachset.teachers.optimize import rounding
from teachset.teaching.auto import network, search

X, Y = data("moons", 300)
BRIEF = teachset.Optimize(max_iter=15)


@pytest.fixture(autouse=True)
def _short_runs(monkeypatch):
    monkeypatch.setattr(network, "_STEPS", 40)
    monkeypatch.setattr(network, "_BATCH", 128)
    monkeypatch.setattr(search, "_TRIAL_STEPS", 5)


def auto(model, rows, size=12, teacher=BRIEF, **request):
    return teachset.teach(model, rows, size=size, teacher=teacher, learner="auto", **request)


class Rule:
    """Has nothing but predict."""

    def __init__(self, predict):
        self.predict = predict


def table(n=400):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "income": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(10, 1, n)),
            "colour": pd.Categorical(rng.choice(["red", "green", "blue"], n)),
            "town": pd.array(rng.choice(np.array(["here", "there", None]), n), dtype="string"),
            "member": rng.random(n) < 0.5,
            "code": rng.choice([1, 5, 90], n),
            "height": rng.normal(170, 10, n).astype(np.float32),
            "name": [f"row {i}" for i in range(n)],
        }
    )


def by_hand(rows):
    income = np.nan_to_num(np.log(np.asarray(rows["income"], dtype=float)), nan=12)
    red, coded = np.asarray(rows["colour"]) == "red", np.asarray(rows["code"]) == 5
    return np.where(income + red + np.asarray(rows["member"]) - 2 * coded > 10.3, "yes", "no")


def test_the_networks_gradient_matches_differences():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.lognormal(size=(30, 2)), rng.integers(2, size=30)])
    rows[:4, 0] = np.nan
    net, pull = network.Network(rows, 2), rng.normal(size=(30, 4))
    net.bumps, net.centre, rows = rng.random((4, 3)), np.array([0.2, -0.1]), net.table.astype(float)
    for own, found in zip(net.parameters, net.gradients(rows, lambda _: pull), strict=True):
        start = own.copy()

        def gain(values, own=own):
            own.flat = values
            return np.vdot(pull, net._features(net._levelled(rows)[0][:-2])[2])

        plain = approx_fprime(start.ravel(), gain, 1e-7)
        own[:] = start
        assert np.abs(plain).max() > 0.01
        np.testing.assert_allclose(found.ravel(), plain, atol=1e-4)


def test_the_stock_steps_give_the_networks_points():
    rows, rng = table(), np.random.default_rng(0)
    encoding = Encoding.of(rows)
    net = network.Network(encoding.table(rows), len(encoding.numbers))
    net.train(
        network.Goal(rng.normal(size=(400, 1)), False, np.ones(400)), 5, 1e-4, rng, moves=True
    )
    found = Steps(tuple(encoding.shaped(net.geometry()))).transform(rows)
    wanted = net._features(net._levelled(net.table)[0][:-2])[0]
    np.testing.assert_allclose(found - found[0], wanted - wanted[0], atol=1e-4)


def test_it_finds_the_skewed_columns_that_matter(monkeypatch):
    monkeypatch.setattr(network, "_STEPS", 200)
    rows = np.random.default_rng(0).lognormal(0, 2, (2000, 12))
    model = Rule(lambda X: np.log(X[:, 3]) ** 2 + np.log(X[:, 7]) ** 2 < 6)
    lesson = auto(model, rows, teacher=teachset.Optimize(max_iter=40))
    plain = make_pipeline(StandardScaler(), SVC(C=10))
    other = teachset.teach(model, rows, size=12, learner=plain, teacher=BRIEF)
    assert lesson.report.disagreement < min(0.08, other.report.disagreement / 2)
    [note] = [note for note in lesson.report.notes if "chose" in note]
    assert "most: '3', '7'" in note or "most: '7', '3'" in note
    assert_ships(reloaded(lesson), rows[:200])


@pytest.mark.parametrize("kind", ["pandas", "polars"])
@pytest.mark.slow
def test_a_mixed_table_gets_valid_made_rows_and_the_target_sees_no_others(kind, monkeypatch):
    monkeypatch.setattr(
        "teachset.teachers.defaults.Optimize", lambda: teachset.Optimize(max_iter=40)
    )
    budget = replace(rounding.BUDGET, category_rounds=(0.5, 0.2, 0.0), number_rounds=(0.0,))
    monkeypatch.setattr(rounding, "BUDGET", budget)
    given = table()
    if kind == "polars":
        cells = given.astype(object).where(given.notna(), None)
        given = pl.DataFrame(cells.to_dict("list")).cast({"colour": pl.Categorical})

    def strict(rows):
        assert type(rows) is type(given)
        assert list(rows.dtypes) == list(given.dtypes)
        for name in ("colour", "code", "name"):
            assert set(rows[name]) <= set(given[name])
        for name in ("income", "height"):
            own = np.asarray(rows[name])
            assert not np.any((own < given[name].min()) | (own > given[name].max()))
        return by_hand(rows)

    lesson = auto(Rule(strict), given, 16, teacher=None)
    assert lesson.indices is None
    # The descent and the rounding are cut short, so this asks only that most of the rule is learnt.
    assert np.mean(lesson.fit().predict(given) != by_hand(given)) < lesson.report.baseline / 2
    assert list(lesson.X.columns) == list(given.columns)
    assert any("leaving out 'name'" in note for note in lesson.report.notes)
    assert_ships(reloaded(lesson), given[:100], tolerance=1e-5)


@pytest.mark.parametrize("learner", ["auto", make_pipeline(PowerTransformer(), SVC())])
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_the_target_sees_the_arrays_own_type_and_range(learner, dtype):
    given = np.column_stack([np.exp(2 * X[:, 0]) * 10, 7 * (X[:, 1] * 3).round()]).astype(dtype)

    def strict(rows):
        assert rows.dtype == dtype
        assert np.all((rows >= given.min(axis=0)) & (rows <= given.max(axis=0)))
        assert set(rows[:, 1]) <= set(given[:, 1])
        return rows[:, 0] > 30 + rows[:, 1]

    free = teachset.Optimize(max_iter=20, bounds="data" if learner != "auto" else None)
    lesson = teachset.teach(Rule(strict), given, size=6, learner=learner, teacher=free)
    assert lesson.report.disagreement < 0.1


@pytest.mark.parametrize("learner", ["auto", make_pipeline(StandardScaler(), SVC())])
@pytest.mark.slow
def test_categories_of_booleans_and_numbers_reach_the_target_as_they_are(learner, monkeypatch):
    rng = np.random.default_rng(0)
    budget = replace(rounding.BUDGET, category_rounds=(0.5, 0.0), number_rounds=(0.0,))
    monkeypatch.setattr(rounding, "BUDGET", budget)
    given = pd.DataFrame(
        {
            "flag": pd.Categorical(rng.random(300) < 0.5),
            "doors": pd.Categorical(rng.choice([2, 3, 5], 300), [5, 4, 3, 2], ordered=True),
            "dose": pd.Categorical(rng.choice([0.25, 1.5], 300)),
            "floor": pd.Series(rng.integers(9, size=300), dtype=object),
            "paid": pd.Series(rng.random(300) < 0.5, dtype=object),
            "owners": rng.integers(1, 6, 300),
            "wear": rng.normal(size=300),
        }
    )

    def strict(rows):
        assert dict(rows.dtypes) == dict(given.dtypes)
        for name in ("flag", "doors", "dose", "floor", "paid"):
            assert set(map(repr, rows[name])) <= set(map(repr, given[name]))
        return (rows.wear + 2 * rows.flag.astype(bool) > 1).to_numpy()

    lesson = teachset.teach(Rule(strict), given, size=8, learner=learner, teacher=BRIEF)
    assert not lesson.X.isna().any(axis=None)
    assert np.mean(lesson.fit().predict(given) != strict(given)) < 0.2


def test_gaps_in_the_evaluation_rows_have_no_say_in_the_set():
    model, fresh = Rule(lambda X: X[:, 1] > 0.3), data("moons", 100, seed=1)[0]
    gappy = np.where(np.eye(100, 2, dtype=bool), np.nan, fresh)
    first, second = (auto(model, X, X_eval=rows) for rows in (fresh, gappy))
    np.testing.assert_array_equal(first.X, second.X)
    assert describe(first.learner()) == describe(second.learner())


def test_the_note_states_only_settings_that_the_learner_has():
    forest = RandomForestClassifier(5, min_samples_leaf=10, random_state=0).fit(X, Y)
    lesson = auto(forest, X, metric="probability")
    [note] = [note for note in lesson.report.notes if "chose" in note]
    stated = {name: float(value) for name, value in re.findall(r"(\w+)=([\d.e+-]+)", note)}
    assert "gamma" in stated
    assert stated.items() <= lesson.learner()[-1].estimator.get_params().items()


def test_rows_that_show_few_of_the_models_classes():
    rows = np.arange(240.0)[:, None]
    model = KNeighborsClassifier(1).fit(rows, np.arange(240) // 12)
    student = auto(model, rows[:36], size=6).fit()
    assert student.predict([[5], [18], [30]]).tolist() == [0, 1, 2]


def test_a_learners_target_encoder_needs_no_seed_of_its_own():
    rows, learner = (2 * X).round(), make_pipeline(TargetEncoder(), StandardScaler(), SVC())
    options = {"size": 2, "learner": learner, "teacher": teachset.Select()}
    first, second = (teachset.teach(Rule(lambda X: X[:, 1] > 0), rows, **options) for _ in range(2))
    assert describe(first.learner()) == describe(second.learner())


@pytest.mark.parametrize("width", [2, 3000])
@pytest.mark.parametrize("labels", [True, False])
def test_sparse_rows_stay_sparse(width, labels):
    given = sparse.hstack([sparse.csr_matrix(X), sparse.csr_matrix((300, width - 2))]).tocsr()

    def strict(rows):
        assert sparse.issparse(rows)
        value = rows[:, :2] @ [1.0, 2.0]
        return value > 1 if labels else value

    lesson = auto(Rule(strict), given, 10, BRIEF if width == 2 else None)
    found = lesson.fit().predict(given).astype(float)
    assert np.corrcoef(found, strict(given))[0, 1] > 0.85


def test_documents_get_real_rows():
    rng = np.random.default_rng(0)
    topics, labels = [["cat", "dog", "fox"], ["red", "blue", "green"]], rng.integers(2, size=120)
    documents = [" ".join(rng.choice([*topics[label], "the", "and"], 8)) for label in labels]
    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(documents, labels)
    lesson = reloaded(auto(model, documents, 4, None))
    assert list(lesson.X) == [documents[i] for i in lesson.indices]
    assert np.mean(lesson.fit().predict(documents) == labels) > 0.95


@pytest.mark.slow
def test_a_forests_probabilities_and_a_boosters_margins_are_kept():
    rows, labels = data("blobs", 300)
    forest = RandomForestClassifier(10, min_samples_leaf=10, random_state=0).fit(rows, labels)
    student = auto(forest, rows, metric="probability").fit()
    assert np.abs(student.predict_proba(rows) - forest.predict_proba(rows)).mean() < 0.08
    booster = GradientBoostingClassifier(n_estimators=10, max_depth=2).fit(rows, labels)
    wanted = booster.decision_function(rows)
    found = auto(booster, rows, 24, metric="rmse").fit().decision_function(rows)
    assert np.sqrt(np.mean((found - wanted) ** 2)) < 0.45 * wanted.std()


def test_an_outlier_detector_and_a_perceptrons_risk():
    detector = IsolationForest(n_estimators=10, contamination=0.25, random_state=0).fit(X)
    # Its scores are far smaller than any that an SVC gives by itself.
    lesson = reloaded(auto(detector, X, 16, metric="rmse"))
    assert set(lesson.y) == {-1, 1}
    wanted = detector.decision_function(X)
    assert np.std(lesson.fit().decision_function(X) - wanted) < 0.7 * wanted.std()
    request = {"tolerance": 0.3, "metric": "max", "learner": lesson.learner(), "teacher": BRIEF}
    assert teachset.teach(detector, X, **request).report.max_error < 0.3
    assert_ships(lesson, X)
    report = auto(teachset.KernelPerceptron().fit(X, Y), X, metric="risk").report
    assert report.risk_gap < 0.01


def test_outputs_far_from_zero_by_tolerance_and_in_a_curve():
    model = Rule(lambda X: 1000 + np.sin(X[:, 0]) + X[:, 1])
    lesson = reloaded(auto(model, X, None, tolerance=0.05))
    assert lesson.report.rmse < 0.15
    assert len(lesson) <= 20
    small, large = teachset.curve(model, X, [3, 12], learner="auto", teacher=BRIEF, X_eval=X)
    assert large.report.rmse < small.report.rmse / 2


class Subclass(SVC):
    pass


def edited():
    model = SVC().fit(X, Y)
    model.intercept_ = model.intercept_ + 5
    return model


BLOBS, WAVE = data("blobs", 300), data("wave", 100)
FOREST = RandomForestClassifier(5, min_samples_leaf=10, random_state=0)
REFUSED = {
    "sigmoid": lambda: (SVC(kernel="sigmoid", gamma=0.1).fit(X, Y), X),
    "callable": lambda: (SVC(kernel=rbf_kernel).fit(X, Y), X),
    "indefinite": lambda: (SVC(kernel="poly", degree=1, coef0=-1).fit(X, Y), X),
    "l1": lambda: (LinearSVC(penalty="l1").fit(X, Y), X),
    "positive": lambda: (Ridge(positive=True).fit(*WAVE), WAVE[0]),
    "process": lambda: (
        GaussianProcessRegressor(RationalQuadratic(), alpha=0.1, optimizer=None).fit(*WAVE),
        WAVE[0],
    ),
    "edited": lambda: (edited(), X),
    "frozen": lambda: (FrozenEstimator(SVC().fit(*BLOBS)), BLOBS[0]),
    "a class without weight": lambda: (SVC().fit(*BLOBS, sample_weight=BLOBS[1] != 7), BLOBS[0]),
    "subclass": lambda: (Subclass().fit(X, Y), X),
    "calibrated forest": lambda: (CalibratedClassifierCV(FOREST, cv=2).fit(X, Y), X),
    "copies differ": lambda: (
        OneVsRestClassifier(make_pipeline(SelectKBest(k=2), LogisticRegression())).fit(*BLOBS),
        BLOBS[0],
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusals_advice_works(name):
    model, rows = REFUSED[name]()
    with pytest.raises(teachset.UnsupportedModel, match='learner="auto"'):
        teachset.teach(model, rows, size=12)
    report = auto(model, rows, X_eval=rows).report
    assert (report.disagreement if is_classifier(model) else report.rmse) < 0.12


def test_a_precomputed_kernel_is_imitated_behind_the_step_that_computes_it():
    model = SVC(kernel="precomputed").fit(rbf_kernel(X), Y)
    with pytest.raises(teachset.UnsupportedModel, match=r'FunctionTransformer.*learner="auto"'):
        teachset.teach(model, rbf_kernel(X), size=12)
    whole = make_pipeline(FunctionTransformer(rbf_kernel, kw_args={"Y": X}), model)
    assert auto(whole, X).report.disagreement < 0.1


@pytest.mark.parametrize(
    ("estimator", "learner"), [(OneVsRestClassifier(SVC()), None), (KNeighborsClassifier(), "auto")]
)
def test_several_labels_a_row_are_refused(estimator, learner):
    model = clone(estimator).fit(X, (X > 0.5).astype(int))
    with pytest.raises(teachset.UnsupportedModel, match="one model for each label"):
        teachset.teach(model, X, size=12, learner=learner)


@pytest.mark.parametrize(
    ("learner", "stretch", "level", "why"),
    [
        (SVC(), 1000, 0, "not scaled, and column 0"),
        (SVC(gamma=1e-4), 1, 0, "nearly constant"),
        (SVC(gamma=1e4), 1, 0, "so narrow"),
        (KernelRidge(kernel="rbf"), 1, 1000, "standard deviations from zero"),
        (SVR(), 1, 1000, None),
        (make_pipeline(StandardScaler(), SVC()), 1000, 0, None),
    ],
)
def test_a_learner_that_suits_the_data_badly_draws_a_warning(learner, stretch, level, why):
    model = Rule(lambda X: X[:, 1] > 0.3 if is_classifier(learner) else level + X[:, 1])
    request = {"size": 4, "learner": learner, "teacher": teachset.Optimize(max_iter=1)}
    report = teachset.teach(model, X * [stretch, 1], **request).report
    found = [text for text in report.warnings if 'learner="auto"' in text]
    assert len(found) == (why is not None)
    assert all(why in text for text in found)
