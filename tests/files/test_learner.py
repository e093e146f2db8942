"""The learner comes back with its settings and its frozen steps, on any version."""

import tempfile

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Perceptron, Ridge, RidgeClassifier
from sklearn.model_selection import RepeatedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC, SVR, LinearSVC

from nested_sets import SETS, outputs
from saved_sets import edit_manifest, make_set, reloaded
from teachset import KernelPerceptron, TeachingError, load
from teachset.store.learner import describe

X = pd.DataFrame(np.random.default_rng(0).normal(3, 2, (12, 3)), columns=["a", "b", "c"])
Y = (X["a"] > 3).to_numpy().astype(int)


def double(values):
    return 2 * values


def behind(step, rows=X):
    learner = Pipeline([("step", FrozenEstimator(step.fit(rows, Y))), ("last", Ridge())])
    return make_set(X=rows[:8], y=Y[:8], _learner=learner)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    "learner",
    [
        SVC(C=np.float64(0.1) * 3, gamma=1 / 3, class_weight={0: 0.3, np.int64(1): 2.0}),
        SVC(class_weight={False: 1.5, True: 2}),
        SVR(kernel="poly", degree=2, epsilon=0.0),
        LinearSVC(loss="hinge", max_iter=10**6, random_state=np.random.RandomState(3)),
        LogisticRegression(C=7, tol=1e-10),
        Ridge(alpha=np.array([0.1])),
        RidgeClassifier(fit_intercept=False),
        Perceptron(shuffle=False, tol=None),
        KernelRidge(kernel="rbf", kernel_params={"gamma": 2}),
        GaussianProcessRegressor(
            ConstantKernel(2.0, "fixed") * RBF(np.array([1.0, 2, 3])) + WhiteKernel(0.1),
            optimizer=None,
        ),
        KernelPerceptron("rbf", C=np.inf),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_learners_are_plain_json_and_refit_identically(learner, tmp_path):
    lesson = make_set(X=X, y=Y, _learner=learner)
    lesson.save(tmp_path)
    back = load(tmp_path)
    assert names_in(tmp_path) == ["manifest.json", "rows.csv"]
    assert type(back.learner()) is type(learner)
    old, new = learner.get_params(), back.learner().get_params()
    if isinstance(old.get("random_state"), np.random.RandomState):
        del old["random_state"], new["random_state"]
    np.testing.assert_equal(new, old)
    method = "decision_function" if hasattr(learner, "decision_function") else "predict"
    # Not bit for bit: BLAS multiplies a table by itself in another way than by a copy of it.
    found, wanted = getattr(back.fit(), method)(X), getattr(lesson.fit(), method)(X)
    np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("weights", [{"1": 2.0, "b": 1.0}, {1: 2.0}, {True: 2.0}, {1.5: np.inf}])
def test_class_weights_keep_the_types_of_their_keys(weights):
    back = reloaded(make_set(_learner=SVC(class_weight=weights)))
    assert repr(back.learner().class_weight) == repr(weights)


@pytest.mark.parametrize(
    "step",
    [
        StandardScaler(),
        StandardScaler(with_mean=False, with_std=False).set_output(transform="pandas"),
        MinMaxScaler((-1, 2), clip=True),
        MaxAbsScaler(),
        RobustScaler(),
        Normalizer(),
        PCA(2, whiten=True),
    ],
    ids=lambda step: type(step).__name__,
)
def test_scalers_and_pca_are_plain_numbers(step, tmp_path):
    behind(step).save(tmp_path)
    assert names_in(tmp_path) == ["manifest.json", "rows.csv"]
    output = load(tmp_path).fit()["step"].transform(X)
    assert type(output) is type(step.transform(X))
    np.testing.assert_allclose(output, step.transform(X), atol=1e-12)


def test_ordinary_steps_need_no_trust():
    rows = X.assign(town=["x", "y", np.nan] * 4, a=X["a"].where(X["a"] > 2))
    text = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    columns = ColumnTransformer(
        [
            ("numbers", SimpleImputer(), make_column_selector(dtype_include=np.number)),
            ("text", text, rows.columns[-1:]),
        ]
    )
    lesson = behind(make_pipeline(columns, SelectKBest(k=4)), rows)
    np.testing.assert_allclose(reloaded(lesson).fit().predict(rows), lesson.fit().predict(rows))
    assert isinstance(columns.transformers[1][2], pd.Index)


def test_other_learners_and_idle_steps():
    learner = Pipeline([("idle", "passthrough"), ("last", KNeighborsClassifier(1))])
    back = reloaded(make_set(X=X, y=Y, _learner=learner))
    assert np.array_equal(back.fit().predict(X), Y)


def test_a_users_function_needs_trust_but_the_rows_do_not(tmp_path):
    lesson = behind(FunctionTransformer(double))
    closed = reloaded(lesson)
    assert closed.X.equals(lesson.X)
    with pytest.raises(TeachingError, match=r"trusted=\['.*double'\]"):
        closed.fit()
    # Saving it again loses nothing.
    opened = reloaded(closed, trusted=[double])
    np.testing.assert_allclose(opened.fit().predict(X), lesson.fit().predict(X))
    with pytest.raises(TeachingError, match="list of names"):
        load(tmp_path, trusted=True)


def test_a_lambda_is_refused_on_saving(tmp_path):
    with pytest.raises(TeachingError, match="lambda"):
        behind(FunctionTransformer(lambda values: values)).save(tmp_path)


def test_the_rows_open_when_a_step_does_not(tmp_path):
    behind(SelectKBest(k=2)).save(tmp_path)
    (tmp_path / "step-0.skops").write_bytes(b"PK")
    back = load(tmp_path)
    assert len(back) == back.report.size == 8
    with pytest.raises(TeachingError, match=r"step-0\.skops.*damaged"):
        back.learner()


def test_a_manifest_cannot_name_other_classes(tmp_path):
    make_set().save(tmp_path)
    with edit_manifest(tmp_path) as manifest:
        manifest["learner"]["class"] = "RandomForestClassifier"
    with pytest.raises(TeachingError, match="not one of the classes"):
        load(tmp_path)


def test_a_removed_setting_matters_only_if_it_was_chosen(tmp_path):
    make_set().save(tmp_path)
    with edit_manifest(tmp_path) as manifest:
        manifest["learner"]["settings"] |= {"gone": 1, "probability": False}
    assert load(tmp_path).fit().C == 10
    with edit_manifest(tmp_path) as manifest:
        manifest["learner"]["chosen"].append("gone")
    with pytest.raises(TeachingError, match="no setting 'gone'"):
        load(tmp_path).learner()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"penalty": "l2", "l1_ratio": None}, {}),
        ({"penalty": "l1", "l1_ratio": None}, {"l1_ratio": 1.0}),
        ({"penalty": "elasticnet", "l1_ratio": 0.5}, {"l1_ratio": 0.5}),
        ({"penalty": None, "l1_ratio": None}, {"C": np.inf}),
    ],
)
def test_the_retired_spelling_of_a_logistic_penalty_trains_the_same_model(old, new, tmp_path):
    shared = {"C": 0.5, "solver": "saga", "random_state": 0, "max_iter": 10**5}
    labels = np.arange(12) % 2
    make_set(X=X, y=labels, _learner=LogisticRegression(**shared)).save(tmp_path)
    with edit_manifest(tmp_path) as manifest:
        manifest["learner"]["settings"] |= old
        manifest["learner"]["chosen"].append("penalty")
    wanted = LogisticRegression(**shared | new).fit(X, labels)
    np.testing.assert_allclose(load(tmp_path).fit().coef_, wanted.coef_, atol=1e-6)


def test_a_target_encoders_folds_are_neither_saved_nor_needed(tmp_path):
    rows, encoder = (X > 3).astype(int), TargetEncoder()
    lesson = behind(encoder, rows)
    encoder.cv = RepeatedKFold(random_state=0)  # as 1.9 spells a seed
    lesson.save(tmp_path)
    assert names_in(tmp_path) == ["manifest.json", "rows.csv"]
    # As a release that stored them wrote them.
    with edit_manifest(tmp_path) as manifest:
        assert not {"cv", "shuffle", "random_state"} & set(manifest["frozen"][0]["settings"])
        manifest["frozen"][0]["settings"] |= {"random_state": 7, "shuffle": True}
        manifest["frozen"][0]["chosen"] += ["random_state", "shuffle"]

    def without_them(self, categories="auto", target_type="auto", smooth="auto", cv=5):
        vars(self).update(categories=categories, target_type=target_type, smooth=smooth, cv=cv)

    wanted = lesson.fit().predict(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TargetEncoder, "__init__", without_them)
        np.testing.assert_allclose(load(tmp_path).fit().predict(rows), wanted)


@pytest.mark.parametrize("name", SETS)
def test_nested_learners_and_their_steps_are_plain_json(name, tmp_path):
    lesson = SETS[name]()
    lesson.save(tmp_path)
    assert names_in(tmp_path) == ["manifest.json", "rows.csv"]
    back = load(tmp_path)
    wanted = outputs(lesson.fit(), lesson.X)
    assert wanted.std() > 0.01
    np.testing.assert_allclose(outputs(back.fit(), back.X), wanted, atol=1e-7)
    assert describe(back.learner()) == describe(lesson.learner())


def test_only_the_part_with_no_plain_form_goes_to_skops(tmp_path):
    lesson = behind(make_pipeline(StandardScaler(), SelectKBest(k=2), PCA(1)))
    saved = describe(lesson.learner())
    steps = [step["tuple"][1] for step in saved.frozen[0]["settings"]["steps"]]
    assert [step.get("file") for step in steps] == [None, "step-0.skops", None]


def test_a_frozen_learner_keeps_its_fit():
    fitted = Ridge().fit(X, Y)
    back = reloaded(make_set(X=X, y=Y, _learner=FrozenEstimator(fitted)))
    assert np.array_equal(back.learner().coef_, fitted.coef_)


@pytest.mark.parametrize("first", [StandardScaler(), SelectKBest(k=3)])
def test_the_configured_kind_of_output_is_saved_with_the_steps(first):
    by_name = ColumnTransformer([("two", PCA(1), ["a", "b"])])
    with tempfile.TemporaryDirectory() as folder:
        with sklearn.config_context(transform_output="pandas"):
            lesson = behind(make_pipeline(first, by_name))
            wanted = lesson.fit().predict(X)
            lesson.save(folder)
        np.testing.assert_allclose(load(folder).fit().predict(X), wanted)


def test_a_manifest_cannot_point_a_pipeline_at_a_cache_of_pickles(tmp_path):
    behind(StandardScaler()).save(tmp_path)
    with edit_manifest(tmp_path) as manifest:
        manifest["learner"]["settings"]["memory"] = str(tmp_path)
        manifest["learner"]["chosen"].append("memory")
    assert load(tmp_path).learner().memory is None


def test_steps_that_another_version_left_incomplete_are_named(tmp_path):
    behind(OneHotEncoder()).save(tmp_path)
    with edit_manifest(tmp_path) as manifest:
        manifest["versions"]["scikit-learn"] = "3.0"
        del manifest["frozen"][0]["fitted"]["_infrequent_enabled"]
    with pytest.raises(TeachingError, match=r"do not work in scikit-learn.*with scikit-learn 3\.0"):
        load(tmp_path).fit()
