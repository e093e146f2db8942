"""Sets, targets and rows of every awkward kind, for the tests of the plots and the page."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from nested_sets import SETS
from saved_sets import make_set
from teachset import KernelPerceptron, Report
from teachset.data.frames import take
from teachset.models.structure import split_pipeline

POINTS = np.random.default_rng(0).normal(size=(120, 4))
SIDE = (POINTS[:, 0] + POINTS[:, 1] ** 2 > 0.7).astype(int)
WAVE = np.sin(POINTS[:, 0]) + 0.3 * POINTS[:, 1]
ODD = np.array(["<script>alert(1)</script>", r"$\bad{$", "=猫\x01&"], dtype=object)


def first_rows(model, X, y, size=12, **fields):
    """The model, fitted, with the first rows of its data as a teaching set."""
    steps, final = split_pipeline(model.fit(X, y))
    fields.setdefault("_learner", steps.around(clone(final)))
    figures = {"rmse": 0.25}
    if hasattr(model, "classes_"):
        figures = {"disagreement": 0.02, "disagreement_bound": 0.0616}
    report = Report(size=size, n_eval=100, **figures)
    return make_set(X=take(X, slice(size)), y=y[:size], report=report, **fields), model, X


def towns():
    town = np.array(["=Leeds", "007", None, "NA"], dtype=object)[np.arange(120) % 4]
    size = np.where(POINTS[:, 2] > 1, np.nan, POINTS[:, 0])
    return pd.DataFrame({"size": size, "town": pd.Series(town, dtype=object)})


def encoded(column):
    columns = make_column_transformer((OneHotEncoder(), [column]), remainder=SimpleImputer())
    return make_pipeline(columns, SVC())


CASES = {
    "plane": lambda: first_rows(SVC(C=10, gamma=1 / 3), POINTS[:, :2], SIDE),
    "line": lambda: first_rows(SVC(), POINTS[:, :1], POINTS[:, 0] > 0),
    "many classes": lambda: first_rows(SVC(), POINTS, np.arange(120) % 14, size=28),
    "odd text": lambda: first_rows(
        SVC(class_weight={ODD[1]: 2.0}),
        pd.DataFrame(POINTS[:, :2], columns=[ODD[1], "=</td>"]),
        ODD[np.arange(120) % 3],
    ),
    "scaled": lambda: first_rows(
        make_pipeline(StandardScaler(), PCA(3), MinMaxScaler((-1, 1)), LogisticRegression()),
        pl.DataFrame(POINTS, schema=["a", "b", "c", "label"]),
        SIDE,
        sample_weight=np.arange(1.0, 13),
    ),
    "text column": lambda: first_rows(encoded("town"), towns(), SIDE),
    "coded column": lambda: first_rows(encoded(1), np.c_[POINTS[:, 0], np.arange(120) % 3], SIDE),
    "logarithm": lambda: first_rows(
        make_pipeline(FunctionTransformer(np.log), SVC()), np.exp(POINTS[:, :2]), SIDE
    ),
    "imitation": lambda: first_rows(
        RandomForestClassifier(3, random_state=0), POINTS, SIDE, _learner=SVC()
    ),
    "perceptron": lambda: first_rows(KernelPerceptron(C=np.inf), POINTS[:40, :2], SIDE[:40]),
    "curve": lambda: first_rows(
        GaussianProcessRegressor(2.0 * RBF([1.23456789]) + WhiteKernel(0.1), optimizer=None),
        POINTS[:, :1],
        WAVE,
    ),
    "two outputs": lambda: first_rows(KernelRidge(kernel="rbf"), POINTS, np.c_[WAVE, -WAVE]),
    "one row": lambda: first_rows(Ridge(), POINTS, WAVE, size=1),
}


@cache
def nested_case(name):
    """A set with a nested learner or unusual rows, whose own student serves as the target."""
    lesson = SETS[name]()
    figures = {"rmse": 0.25}
    if is_classifier(model := lesson.fit()):
        figures = {"disagreement": 0.02, "disagreement_bound": 0.0616}
    keeps = "probabilities" if name == "link" else "predictions"
    report = Report(size=len(lesson), n_eval=100, keeps=keeps, **figures)
    X = lesson.X
    if sparse.issparse(X) or isinstance(X, np.ndarray | pd.DataFrame):
        X = take(X, np.arange(36) % 12)
    else:
        X = [*X] * 3
    return replace(lesson, report=report), model, X


@cache
def case(name):
    return CASES[name]()
