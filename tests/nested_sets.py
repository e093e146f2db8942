"""Sets with every kind of learner, step and row that a folder stores, put together by hand."""

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier, SGDRegressor
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC, LinearSVR

from saved_sets import make_set
from teachset.link import FrozenLink

_RANDOM = np.random.default_rng(0)
NUMBERS = _RANDOM.uniform(1, 3, (12, 3))
TWO, THREE = np.arange(12) % 2, np.array(["a", "b", "=c"] * 4)
VALUES = np.column_stack([NUMBERS.sum(axis=1), NUMBERS.prod(axis=1)])
MIXED = pd.DataFrame(
    {
        "size": np.where(np.arange(12) % 5, NUMBERS[:, 0], np.nan),
        "age": np.arange(12) ** 2,
        "town": ["x", "y", np.nan, "x", "z", "y"] * 2,
        "grade": list("abc") * 4,
    }
)
DOCUMENTS = ["warm dry day", '=cold, "wet"\nday', "", "wet cold nuit d'été " * 40] * 3
WIDE = sparse.random(12, 300_000, density=2e-5, format="csr", random_state=0)
WIDE = sparse.diags(np.arange(12) != 3, dtype=float).tocsr() @ WIDE


def behind(step, learner, X=NUMBERS, y=TWO, **fields):
    pipeline = Pipeline([("step", FrozenEstimator(step.fit(X, y))), ("last", learner)])
    return make_set(X=X, y=y, _learner=pipeline, **fields)


def link(estimator, n_scores=1):
    curve = np.array([[1.5] * n_scores, [-0.25] * n_scores])
    return FrozenLink(estimator, kind="sigmoid", curve=curve)


def columns():
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    towns = OneHotEncoder(handle_unknown="ignore", max_categories=3, sparse_output=False)
    parts = [
        ("numbers", numbers, make_column_selector(dtype_include=np.floating)),
        ("town", towns, MIXED.columns[2:3]),
        ("grade", OrdinalEncoder(dtype=np.int32), ["grade"]),
    ]
    return ColumnTransformer(parts, remainder=MaxAbsScaler())


def transformed_target():
    outputs = MultiOutputRegressor(LinearSVR(max_iter=10**6, tol=1e-9, random_state=0))
    # A bare FrozenEstimator refuses to be fitted without labels, which a pipeline passes as None.
    power = make_pipeline(FrozenEstimator(PowerTransformer().fit(VALUES)))
    learner = TransformedTargetRegressor(outputs, transformer=power, check_inverse=False)
    return behind(QuantileTransformer(n_quantiles=5), learner, y=VALUES)


def documents(X):
    return behind(TfidfVectorizer(ngram_range=(1, 2)), LinearSVC(random_state=0, tol=1e-9), X)


SETS = {
    "link": lambda: behind(columns(), link(SVC(C=10, gamma=0.5, tol=1e-9)), MIXED),
    "threshold": lambda: behind(
        FunctionTransformer(np.log1p, np.expm1),
        FixedThresholdClassifier(link(LogisticRegression(tol=1e-9)), threshold=0.3),
    ),
    "rest": lambda: make_set(
        X=NUMBERS, y=THREE, _learner=link(OneVsRestClassifier(SVC(gamma=2.0, tol=1e-9)), 3)
    ),
    "target": transformed_target,
    "sgd": lambda: behind(
        StandardScaler(),
        SGDClassifier(shuffle=False, max_iter=1, tol=None),
        sample_weight=NUMBERS[:, 0],
    ),
    "sgd values": lambda: make_set(
        X=NUMBERS, y=VALUES[:, 0], _learner=SGDRegressor(shuffle=False, max_iter=1, tol=None)
    ),
    "logarithm": lambda: make_set(
        X=NUMBERS,
        y=VALUES[:, 1],
        _learner=TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp),
    ),
    "matern": lambda: make_set(
        X=NUMBERS, y=VALUES, _learner=GaussianProcessRegressor(Matern(nu=2.5), optimizer=None)
    ),
    "sparse": lambda: make_set(X=WIDE, y=TWO, _learner=SVC(gamma=0.5, tol=1e-9)),
    "documents": lambda: documents(DOCUMENTS),
    "series": lambda: documents(pl.Series("review", DOCUMENTS)),
    "long text": lambda: behind(
        ColumnTransformer([("words", TfidfVectorizer(stop_words=["day"]), "note")]),
        LogisticRegression(tol=1e-9),
        MIXED.assign(note=DOCUMENTS),
    ),
}


def outputs(student, X):
    methods = ("predict_proba", "decision_function", "predict")
    return getattr(student, next(name for name in methods if hasattr(student, name)))(X)
