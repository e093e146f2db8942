"""Boosters and networks, as people hold them."""

import sys
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.base import BaseEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import teachset
from teachset import Optimize, Select, TeachingError, UnsupportedModel, teach
from teachset.cli import main
from teachset.models.foreign import adapted
from teachset.store.models import load_model

try:
    import lightgbm
    import xgboost
except OSError:
    pytest.skip("The boosters need the system's OpenMP library.", allow_module_level=True)

QUICK = Optimize(max_iter=15)
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 2)), columns=["top speed", "slope"])
VALUE = X["top speed"] - X.slope
TWO, THREE = (VALUE > 0).astype(int), np.digitize(VALUE, [-0.6, 0.6])


def lgb(objective, y, rows=X, **more):
    settings = {"objective": objective, "verbose": -1, "num_threads": 1, "learning_rate": 0.3}
    return lightgbm.train(settings | more, lightgbm.Dataset(rows, y), 10)


def xgb(objective, y, rows=X, **more):
    settings = {"objective": objective, "nthread": 1} | more
    return xgboost.train(settings, xgboost.DMatrix(rows, y, enable_categorical=True), 10)


def answers(booster, rows):
    native = isinstance(booster, xgboost.Booster)
    return booster.predict(xgboost.DMatrix(rows, enable_categorical=True) if native else rows)


@pytest.mark.parametrize(
    ("train", "objective", "y", "more"),
    [
        (lgb, "binary", TWO, {}),
        (lgb, "softmax", THREE, {"num_class": 3}),
        (lgb, "multiclassova", THREE, {"num_class": 3}),
        (xgb, "binary:logistic", TWO, {}),
        (xgb, "binary:logistic", TWO, {"booster": "gblinear"}),
        (xgb, "binary:hinge", TWO, {}),
        (xgb, "multi:softprob", THREE, {"num_class": 3}),
        (xgb, "multi:softmax", THREE, {"num_class": 3}),
    ],
)
def test_a_native_booster_that_classifies_is_a_classifier(train, objective, y, more):
    booster = train(objective, y, **more)
    raw = answers(booster, X)
    wanted = raw.argmax(axis=1) if raw.ndim == 2 else raw.round()
    model, warnings = adapted(booster, None, None)
    np.testing.assert_array_equal(model.predict(X), wanted)
    assert (model.classes_.tolist(), warnings) == (sorted(set(y)), ())


@pytest.mark.parametrize("train", [lgb, xgb])
def test_a_native_booster_is_imitated_verified_and_drawn(train, tmp_path):
    booster = train("binary" if train is lgb else "binary:logistic", TWO)
    lesson = teach(booster, X, size=6, learner="auto", teacher=QUICK)
    assert np.mean(lesson.fit().predict(X) == (answers(booster, X) > 0.5)) > 0.85
    assert list(lesson.X) == list(X)
    assert lesson.report.notes[0].endswith("imitates a Booster.")
    assert teachset.verify(lesson, booster, X, tolerance=0.15).met
    assert teachset.plot.boundary(lesson, booster, X).has_data()
    with pytest.raises(UnsupportedModel, match=r'cannot train a Booster.*learner="auto"'):
        teach(booster, X, size=6, teacher=Select())


@pytest.mark.parametrize(
    ("train", "objective", "y"),
    [(lgb, "regression", VALUE), (xgb, "reg:squarederror", VALUE), (lgb, "binary", TWO)],
)
def test_a_named_regressor_keeps_a_boosters_numbers(train, objective, y):
    booster = train(objective, y)
    learner = KernelRidge(kernel="rbf", gamma=0.3, alpha=0.01)
    lesson = teach(booster, X, size=12, learner=learner, teacher=QUICK, X_eval=X)
    gaps = lesson.fit().predict(X) - (wanted := answers(booster, X))
    assert np.sqrt(np.mean(gaps**2)) / wanted.std() == pytest.approx(lesson.report.rmse, rel=1e-4)
    assert lesson.report.rmse < 0.5
    assert teachset.verify(lesson, booster, X).met


@pytest.mark.parametrize("train", [lgb, xgb])
def test_a_native_boosters_columns_must_be_in_its_order(train):
    booster, learner = (
        train("regression" if train is lgb else "reg:squarederror", VALUE),
        KernelRidge(),
    )
    if train is lgb:
        other = X.set_axis(["a", "b"], axis=1)
        assert teach(booster, other, size=3, learner=learner).report.rmse < 0.5
    for rows in X.iloc[:, ::-1], X.set_axis(["slope", "other"], axis=1):
        with pytest.raises(TeachingError, match=r"same order: 'top.speed', 'slope'"):
            teach(booster, rows, size=3, learner=learner)


def test_several_labels_a_row_are_numbers_and_an_unfitted_booster_is_refused():
    booster = xgb("binary:logistic", np.c_[TWO, X.slope > 0])
    assert teach(booster, X, size=4, learner="auto", teacher=QUICK).y.shape[1] == 2
    with pytest.raises(TeachingError, match="Pass one fitted model"):
        teach(xgboost.Booster(), X, size=4, learner="auto")


def test_only_lightgbm_makes_names_up_and_loses_spaces_inside_a_wrapper_too():
    named = X.set_axis(["Column_0", "Column_1"], axis=1)
    assert list(teach(Ridge().fit(named, VALUE)).X) == list(named)
    model = OneVsRestClassifier(lightgbm.LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1))
    assert list(teach(model.fit(X, TWO), X, size=4, learner=SVC(), teacher=QUICK).X) == list(X)


@pytest.mark.parametrize("ordered", [False, True])
def test_the_command_never_takes_a_categorys_number_for_its_code(ordered, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(vars(teachset), "write_report", lambda path, *_: path.write_text(""))
    rows = X.assign(stars=pd.Categorical(THREE + 1, ordered=ordered))
    lgb("binary", THREE == 1, rows).save_model("trees.txt")
    rows.to_csv("rows.csv", index=False)
    line = "teach rows.csv --model trees.txt --learner auto --size 6 --max-iter 15 -o out"
    result = CliRunner().invoke(main, line)
    assert result.exit_code == 2 * ordered, result.output
    if not ordered:
        student = teachset.load("out").fit()
        assert np.mean(student.predict(pd.read_csv("rows.csv")) == (THREE == 1)) > 0.9


@pytest.mark.parametrize("rows", [X, X.to_numpy()], ids=["frame", "array"])
def test_lightgbms_own_names_for_columns_are_no_mismatch(rows):
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1).fit(rows, TWO)
    assert list(teach(model, X, size=4, learner=SVC(), teacher=QUICK).X) == list(X)
    if rows is X:
        with pytest.raises(
            TeachingError, match="'slope' where the model was fitted on 'top_speed'"
        ):
            teach(model, X[["slope", "top speed"]], size=4, learner=SVC())


@pytest.mark.parametrize(
    "learner",
    [
        lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1),
        xgboost.XGBClassifier(n_estimators=5, n_jobs=1),
    ],
    ids=["lightgbm", "xgboost"],
)
def test_a_booster_is_taught_as_itself_and_its_folder_asks_for_trust(learner, tmp_path):
    model = learner.fit(X, TWO)
    lesson = teach(model, X, size=30, teacher=Select(refits=15))
    assert np.mean(lesson.fit().predict(X) == model.predict(X)) > 0.75
    lesson.save(tmp_path)
    with pytest.raises(TeachingError, match="trusted="):
        teachset.load(tmp_path).learner()
    assert type(teachset.load(tmp_path, trusted=[type(model)]).fit()) is type(model)


@pytest.mark.parametrize(
    ("train", "name"), [(lgb, "trees.txt"), (xgb, "trees.json"), (xgb, "trees.ubj")]
)
def test_the_command_takes_a_boosters_own_file(train, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(vars(teachset), "write_report", lambda path, *_: path.write_text(""))
    rows = X.assign(
        town=pd.Categorical(np.where(X.slope > 0.5, "north", "south"), ["south", "north"])
    )
    y = ((X["top speed"] > 0) != (rows.town == "north")).astype(int)
    booster = train("binary" if train is lgb else "binary:logistic", y, rows)
    booster.save_model(name)
    rows.assign(label=y).iloc[:, ::-1].to_csv("rows.csv", index=False)
    for line in (
        f"teach rows.csv --model {name} --learner svc --C 10 --size 12 --max-iter 15 -o out",
        f"verify out --model {name} --data rows.csv --tolerance 0.2",
    ):
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert result.exit_code == 0, result.output
    student = teachset.load("out").fit()
    assert np.mean(student.predict(rows) == (answers(booster, rows) > 0.5)) > 0.8

    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:60])
    with pytest.raises(TeachingError, match="Cannot load"):
        load_model(tmp_path / name)
    monkeypatch.setitem(sys.modules, "lightgbm" if train is lgb else "xgboost", None)
    with pytest.raises(TeachingError, match="pip install"):
        load_model(tmp_path / name)


class Network(BaseEstimator):
    def __init__(self, width, loss=None):
        self.width, self.loss = width, loss

    def fit(self, rows, y):
        return self

    def __sklearn_is_fitted__(self):
        return True

    def predict(self, rows):
        chance = 1 / (1 + np.exp(-3 * (np.asarray(rows) @ [[1.0], [-1.0]])))
        return {0: chance[:, 0], 1: chance, 2: np.hstack([1 - chance, chance])}[self.width]


@pytest.mark.parametrize(
    ("model", "asked"),
    [
        (Network(0), {"learner": SVC()}),
        (Network(1), {"learner": "auto", "metric": "probability"}),
        (Network(2, loss="categorical_crossentropy"), {"learner": "auto"}),
        (Pipeline([("same", FunctionTransformer()), ("net", Network(1))]), {"learner": SVC()}),
        (
            SimpleNamespace(predict=Network(2).predict, classes_=np.array([0, 1])),
            {"learner": SVC()},
        ),
    ],
)
def test_probabilities_are_a_classifiers_if_the_model_or_the_user_says_so(model, asked):
    lesson = teach(model, X, size=6, teacher=QUICK, **asked)
    assert np.mean(lesson.fit().predict(X) == TWO) > 0.9
    assert teachset.plot.boundary(lesson, model).has_data()
    assert not any("regressor" in warning for warning in lesson.report.warnings)


def test_otherwise_they_are_numbers_with_a_warning():
    lesson = teach(Network(1), X, size=6, learner="auto", teacher=QUICK)
    assert lesson.report.metric == "rmse"
    assert "metric='disagreement'" in lesson.report.warnings[0]
    assert adapted(Network(1), X, False)[1] == ()
    assert adapted(xgb("reg:logistic", TWO), X, None)[1]


def test_a_models_own_list_of_names_is_left_alone():
    model = SimpleNamespace(predict=lambda rows: np.asarray(rows)[:, 0], feature_names_=X.columns)
    assert teach(model, X, size=3, learner=KernelRidge()).report.rmse < 0.1


class AsCatBoostLoads:
    n_features_in_, classes_ = 0, np.array([])

    def predict(self, rows):
        return np.asarray(rows) @ [1.0, -1.0]


def test_no_features_and_no_classes_mean_a_regressor_of_any_width():
    lesson = teach(AsCatBoostLoads(), X, size=6, learner="auto", teacher=QUICK)
    assert lesson.report.rmse < 0.3


class AsCatBoostNames(AsCatBoostLoads):
    feature_names_, get_cat_feature_indices = tuple(X), list

    def predict(self, rows):
        return super().predict(rows[list(self.feature_names_)])


def test_a_model_that_finds_its_columns_by_name_gets_them_in_any_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(vars(teachset), "write_report", lambda path, *_: path.write_text(""))
    model, backwards = AsCatBoostNames(), X.iloc[:, ::-1]
    assert teach(model, backwards, size=3, learner=Ridge(1e-6)).report.rmse < 0.05
    with pytest.raises(TeachingError, match="same order: 'top speed'"):
        teach(model, X.set_axis(["a", "b"], axis=1), size=3, learner=Ridge())
    joblib.dump(model, "model.joblib")
    backwards.assign(note=1).to_csv("rows.csv", index=False)
    line = "teach rows.csv --model model.joblib --allow-pickle --learner ridge --size 3 -o out"
    result = CliRunner().invoke(main, line)
    assert result.exit_code == 0, result.output
    assert np.corrcoef(teachset.load("out").fit().predict(X), VALUE)[0, 1] > 0.99


class AsCatBoostSkips(AsCatBoostNames):
    def predict(self, rows):
        return np.asarray(rows["top speed"])


def test_a_column_that_such_a_model_never_uses_may_have_any_name():
    rows = X.rename(columns={"slope": "other"})
    assert teach(AsCatBoostSkips(), rows, size=3, learner=Ridge(1e-6)).report.rmse < 0.05


def test_the_command_matches_such_a_model_by_position_if_the_names_differ(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(vars(teachset), "write_report", lambda path, *_: path.write_text(""))
    joblib.dump(AsCatBoostNames(), "model.joblib")
    X.rename(columns={"slope": "other"}).to_csv("rows.csv", index=False)
    line = "teach rows.csv --model model.joblib --allow-pickle --learner ridge --size 3 -o out"
    result = CliRunner().invoke(main, line)
    assert result.exit_code == 0, result.output
    assert "by position" in result.output
    assert "'slope' is read from 'other'" in result.output

    X.set_axis([*X.columns[1:], "other"], axis=1).to_csv("rows.csv", index=False)
    result = CliRunner().invoke(main, line)
    assert result.exit_code == 2
    assert f"the table lacks: {X.columns[0]!r}" in result.output
