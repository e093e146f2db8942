"""Wrappers and pipelines, nested at random round a few cores."""

import warnings

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, PowerTransformer, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

import teachset
from cases import data
from saved_sets import reloaded
from shipped import assert_ships
from teachset.html.recipe import recipe
from teachset.models import family

QUICK = teachset.Optimize(max_iter=40)


def piped(inner, rng):
    return make_pipeline([StandardScaler(), MinMaxScaler((-2, 2))][rng.integers(2)], inner)


def calibrated(inner, rng):
    # On another calibrator's probabilities, a temperature can leave a model of one class.
    methods = ["sigmoid", "isotonic", "temperature"][: 2 + hasattr(inner, "decision_function")]
    method = str(rng.choice(methods))
    return CalibratedClassifierCV(inner, method=method, cv=2, ensemble=False)


def thresholded(inner, rng):
    return FixedThresholdClassifier(inner, threshold=rng.uniform(0.3, 0.7))


def mapped(inner, rng):
    transformer = [StandardScaler(), MinMaxScaler((1, 3)), PowerTransformer()][rng.integers(3)]
    return TransformedTargetRegressor(inner, transformer=transformer)


def one_vs_rest(inner, rng):
    return OneVsRestClassifier(inner)


def multi_output(inner, rng):
    return MultiOutputRegressor(inner)


WRAPPERS = {
    "moons": [piped, calibrated, thresholded, one_vs_rest],
    "blobs": [piped, calibrated, one_vs_rest],
    "wave": [piped, mapped],
    "waves": [piped, mapped, multi_output],
}
INSIDE = {one_vs_rest: "moons", multi_output: "wave"}


def nested(name, depth, rng):
    """An unfitted model for the data ``name``."""
    if depth:
        wrap = rng.choice(WRAPPERS[name])
        return wrap(nested(INSIDE.get(wrap, name), depth - 1, rng), rng)
    cores = [Ridge(), LinearRegression(), KernelRidge(kernel="rbf", gamma=0.3, alpha=0.1)]
    if name == "wave":
        cores.append(SVR(gamma=0.3, C=100))
    elif name != "waves":
        cores = [LogisticRegression(), LinearSVC(), SVC(gamma=0.5, C=10)]
    return cores[rng.integers(len(cores))]


@pytest.mark.parametrize("seed", range(32))
@pytest.mark.slow
def test_any_nest_teaches_saves_loads_and_exports(seed):
    name, rng = list(WRAPPERS)[seed % 4], np.random.default_rng(seed)
    (X, y), fresh = data(name, 240), data(name, 600, 1)[0]
    with warnings.catch_warnings(action="ignore"):
        model = nested(name, int(rng.integers(2, 5)), rng).fit(X, y)
    request = {"size": 24} if repr(model).count("Calibrated") > 1 else {}
    if "gamma" in repr(model):
        request = {"size": 24, "teacher": QUICK}
    lesson = teachset.teach(model, X, **request)
    student = reloaded(lesson).fit()
    wanted, found = model.predict(fresh), student.predict(fresh)
    assert found.shape == wanted.shape
    exact = lesson.report.keeps == "parameters"
    if is_classifier(model):
        assert np.mean(found != wanted) <= (0.002 if exact else 0.1)
    else:
        assert np.all((found - wanted).std(axis=0) <= (1e-5 if exact else 0.2) * wanted.std(axis=0))
    assert_ships(lesson, X, tolerance=1e-6)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (OneVsRestClassifier(LogisticRegression()), "blobs"),
        (CalibratedClassifierCV(OneVsRestClassifier(LinearSVC()), ensemble=False), "blobs"),
        (OneVsRestClassifier(CalibratedClassifierCV(LinearSVC(), ensemble=False)), "blobs"),
        (
            make_pipeline(
                StandardScaler(), FixedThresholdClassifier(LogisticRegression(), threshold=0.7)
            ),
            "moons",
        ),
        (
            FixedThresholdClassifier(
                CalibratedClassifierCV(OneVsRestClassifier(LinearSVC()), ensemble=False)
            ),
            "moons",
        ),
    ],
)
def test_weights_reach_the_core_in_python_and_in_the_pages_recipe(
    model, name, tmp_path, monkeypatch
):
    X, y = data(name)
    model = clone(model).fit(X, y)
    lesson = teachset.teach(model, teacher=teachset.Exact(weighted=True))
    lesson.save(tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(recipe(lesson), names := {})
    for student in lesson.fit(), names["model"]:
        np.testing.assert_allclose(student.predict_proba(X), model.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        LinearRegression(),
        KernelRidge(kernel="rbf"),
        TransformedTargetRegressor(Ridge(), transformer=StandardScaler()),
        MultiOutputRegressor(Ridge()),
    ],
)
def test_a_single_output_keeps_its_axis(model):
    X, y = data("wave", 200)
    model = clone(model).fit(X, y[:, None])
    student = reloaded(teachset.teach(model, X, size=8)).fit()
    assert student.predict(X).shape == model.predict(X).shape == (200, 1)


def test_one_against_the_rest_of_a_regressor_is_refused_with_advice_that_works():
    X, y = data("blobs", 200)
    model = OneVsRestClassifier(Ridge()).fit(X, y)
    with pytest.raises(teachset.UnsupportedModel, match=r"is a regressor.*auto"):
        teachset.teach(model, X)
    lesson = teachset.teach(model, X, learner=LogisticRegression(), size=12, X_eval=X)
    assert lesson.report.disagreement < 0.1


def test_steps_that_cannot_be_inverted_are_named_before_any_advice_on_weights():
    X, y = data("moons", 200)
    model = make_pipeline(Normalizer(), LogisticRegression()).fit(X, y)
    with pytest.raises(teachset.NotTeachable, match="cannot be inverted"):
        teachset.teach(model, X, size=2, metric="probability", teacher=teachset.Exact())


@pytest.mark.parametrize("name", ["moons", "blobs"])
@pytest.mark.parametrize("wrap", [piped, one_vs_rest])
def test_a_mean_of_folds_is_never_called_exact_however_it_is_wrapped(wrap, name):
    X, y = data(name)
    folds = CalibratedClassifierCV(LinearSVC(), cv=3, method="isotonic")
    model = wrap(folds, np.random.default_rng(0)).fit(X, y)
    lesson = teachset.teach(model, teacher=teachset.Exact(weighted=True), X_eval=X)
    assert np.abs(lesson.fit().predict_proba(X) - model.predict_proba(X)).max() > 1e-3
    assert lesson.report.keeps == "probabilities"


def test_calibrated_copies_that_chose_different_kernels_are_refused_with_advice_that_works():
    X = np.random.default_rng(0).normal(size=(240, 2))
    y = np.where(X[:, 0] > 0.8, 0, np.where((X**2).sum(axis=1) < 0.7, 1, 2))
    search = GridSearchCV(SVC(C=10), {"kernel": ["linear", "rbf"]}, cv=2)
    model = OneVsRestClassifier(CalibratedClassifierCV(search, cv=2, ensemble=False)).fit(X, y)
    chosen = {
        one.calibrated_classifiers_[0].estimator.best_params_["kernel"] for one in model.estimators_
    }
    assert chosen == {"linear", "rbf"}
    with pytest.raises(teachset.UnsupportedModel, match="fitted differently"):
        teachset.teach(model, X)
    lesson = teachset.teach(model, X, learner=SVC(C=10), size=12, teacher=QUICK, X_eval=X)
    assert lesson.report.disagreement < 0.12


def test_copies_with_no_support_vectors_predict_their_intercepts():
    X, y = data("waves", 50)
    model = MultiOutputRegressor(SVR(epsilon=1e3)).fit(X, y)
    np.testing.assert_allclose(family(model).expansion_of(model)(X), model.predict(X))
