import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    PolynomialFeatures,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
)
from sklearn.svm import SVC

import teachset
from cases import data
from teachset import Optimize, teach
from teachset.models import read

QUICK = Optimize(max_iter=40)
NAMES = ["mass", "length", "age"]
UNITS, LEVELS = np.array([1000, 0.01, 5]), np.array([9000, 1, 40])
X, Y = data("blobs")[0] * UNITS + LEVELS, data("blobs")[1]
FRESH = data("blobs", 1500, seed=1)[0] * UNITS + LEVELS

INVERTIBLE = {
    "scaler": [StandardScaler()],
    "pca": [StandardScaler(), PCA(2)],
    "whitened": [MinMaxScaler(), PCA(whiten=True), StandardScaler()],
    "power": [StandardScaler(), PowerTransformer()],
    "quantile": [QuantileTransformer(n_quantiles=50)],
    "log": [FunctionTransformer(np.log, np.exp), StandardScaler()],
    "nested": [make_pipeline(StandardScaler(), "passthrough", SelectKBest(k=2))],
    "columns": [make_column_transformer((StandardScaler(), [2, 0]), (MinMaxScaler(), [1]))],
}


@pytest.mark.parametrize("name", INVERTIBLE)
def test_optimised_rows_come_back_in_the_users_units_and_range(name):
    model = make_pipeline(*INVERTIBLE[name], SVC(C=10)).fit(X, Y)
    lesson = teach(model, X, size=12, teacher=QUICK)
    assert (X.min(axis=0) <= lesson.X).all()
    assert (X.max(axis=0) >= lesson.X).all()
    student = lesson.learner().fit(lesson.X, lesson.y)
    np.testing.assert_array_equal(student[:-1].transform(FRESH), model[:-1].transform(FRESH))
    assert np.mean(student.predict(FRESH) != model.predict(FRESH)) < 0.06


@pytest.mark.parametrize("name", ["scaler", "pca", "whitened", "nested", "columns"])
@pytest.mark.parametrize("rows", [X, None])
def test_exact_rows_pass_through_affine_steps(name, rows):
    model = make_pipeline(*INVERTIBLE[name], LogisticRegression()).fit(X, Y == 3)
    student = teach(model, rows).fit()
    np.testing.assert_allclose(student[-1].coef_, model[-1].coef_, rtol=1e-5)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("teacher", [QUICK, teachset.Select(), teachset.Exact()])
def test_frames_come_back_as_frames(kind, teacher):
    frame = kind(dict(zip(NAMES, X.T, strict=True)))
    model = make_pipeline(StandardScaler(), SVC(kernel="linear")).fit(frame, Y == 3)
    lesson = teach(model, frame, size=4, teacher=teacher)
    assert type(lesson.X) is kind
    assert list(lesson.X.columns) == NAMES
    assert np.mean(lesson.fit().predict(frame) != model.predict(frame)) < 0.05


def test_without_rows_the_models_column_names_are_kept():
    model = Ridge().fit(pd.DataFrame(X, columns=NAMES), Y)
    assert list(teach(model).X.columns) == NAMES


def test_columns_in_another_order_or_twice_are_refused():
    frame = pd.DataFrame(X, columns=NAMES)
    model = SVC().fit(frame, Y)
    with pytest.raises(teachset.TeachingError, match="'age' where the model was fitted on 'mass'"):
        teach(model, frame[NAMES[::-1]], size=4)
    with pytest.raises(teachset.TeachingError, match="same name"):
        teach(model, frame[["mass", "mass", "age"]], size=4)


def test_a_search_is_taught_as_its_best_estimator():
    pipeline = Pipeline([("scale", StandardScaler()), ("svc", SVC())])
    search = GridSearchCV(pipeline, {"svc__C": [1e-4, 7.0]}, cv=2).fit(X, Y)
    lesson = teach(search, X, size=9, teacher=QUICK, X_eval=FRESH)
    assert lesson.learner()["svc"].C == 7.0
    assert lesson.report.disagreement < 0.06


def test_the_frozen_steps_are_copies():
    model = make_pipeline(StandardScaler(), Ridge()).fit(X, Y)
    lesson, wanted = teach(model), model.predict(FRESH)
    model.fit(X * 3, Y)
    lesson.learner()[0].estimator.fit(X * 5)
    np.testing.assert_allclose(lesson.fit().predict(FRESH), wanted)


@pytest.mark.parametrize("final", [SVC(C=10), LogisticRegression(C=10), Ridge()], ids=str)
def test_a_pipeline_that_cannot_be_inverted_gets_real_rows(final):
    frame = pd.DataFrame(X.copy(), columns=NAMES, index=np.arange(len(X)) * 3)
    frame["island"] = np.where(X[:, 0] > 10_000, "north", "south")
    frame.loc[frame.index[::17], "age"] = np.nan
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    steps = make_column_transformer((numbers, NAMES), (OneHotEncoder(), ["island"]))
    model = make_pipeline(steps, final).fit(frame, Y)
    lesson = teach(model, frame, size=10)
    pd.testing.assert_frame_equal(lesson.X, frame.iloc[lesson.indices])
    report = lesson.report
    assert report.rmse < 1e-6 if report.disagreement is None else report.disagreement < 0.1


def test_exact_rows_that_no_input_maps_to_are_refused():
    model = make_pipeline(StandardScaler(), PolynomialFeatures(2), Ridge()).fit(X, Y)
    with pytest.raises(teachset.NotTeachable, match="cannot be inverted"):
        teach(model)
    lesson = teach(model, X)
    assert lesson.indices is not None
    assert lesson.report.met


def test_three_class_scores_match_decision_function():
    rows, labels = data("blobs")
    model = SVC(decision_function_shape="ovo").fit(rows, labels, sample_weight=np.arange(500) % 3)
    np.testing.assert_allclose(
        read(model).core.expansion()(rows), model.decision_function(rows), atol=1e-4
    )


def test_a_step_that_works_in_place_changes_nothing():
    model = make_pipeline(StandardScaler(copy=False), SVC(C=10)).fit(X.copy(), Y)
    rows, fresh = X.copy(), FRESH.copy()
    lesson = teach(model, rows, size=12, teacher=QUICK, X_eval=fresh)
    before = lesson.X.copy()
    assert teachset.verify(lesson, model, fresh).disagreement == lesson.report.disagreement < 0.04
    for found, wanted in (rows, X), (fresh, FRESH), (lesson.X, before):
        np.testing.assert_array_equal(found, wanted)


def test_bounds_that_a_step_cannot_take():
    model = make_pipeline(PowerTransformer("box-cox"), SVC()).fit(X, Y)
    assert np.isfinite(teach(model, X, size=6, teacher=Optimize(None, max_iter=20)).X).all()
    with pytest.raises(teachset.TeachingError, match="bounds reach"):
        teach(model, X, size=6, teacher=Optimize((0, None)))


def test_a_model_that_picks_columns_by_name_can_be_imitated():
    frame = pd.DataFrame(X / X.std(axis=0), columns=NAMES)
    inner = make_pipeline(make_column_transformer((StandardScaler(), NAMES[:2])), SVC())
    model = VotingClassifier([("only", inner)]).fit(frame, Y)
    assert teach(model, frame, size=12, learner=SVC(C=10), teacher=QUICK).report.disagreement < 0.08
