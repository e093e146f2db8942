"""A file refuses the rows that Python refuses, and answers the others."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special
from sklearn import preprocessing as pre
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVR

from saved_sets import make_set
from shipped import assert_ships, assert_ships_or_refuses, behind
from teachset import UnsupportedModel

ODD = [0, -2, np.nan, np.inf, -np.inf]
PRECISIONS = {"float64": 1e-9, "float32": 1e-3}


def function(ufunc, **options):
    return pre.FunctionTransformer(ufunc, **options)


# Each has two columns of its own, and beside it the odd values that it refuses in the second.
# An imputer and a bounded function follow them all, so that only the step itself can refuse.
STEPS = [
    (function(np.log), []),
    (function(np.tanh, validate=True), ODD[2:]),
    (function(None, validate=True), ODD[2:]),
    (make_pipeline(function(np.log), SimpleImputer()), [0, np.inf]),
    (make_pipeline(function(np.reciprocal), pre.StandardScaler()), [0]),
    (pre.PowerTransformer("box-cox"), [0, -2, np.inf, -np.inf]),
    (pre.MinMaxScaler(clip=True), ODD[3:]),
    (pre.QuantileTransformer(n_quantiles=9), ODD[3:]),
    (pre.Binarizer(threshold=0.5), ODD[2:]),
    (pre.Normalizer("max"), ODD[2:]),
    (PCA(1), ODD[2:]),
    (SelectKBest(f_regression, k=1), ODD[2:]),
    (VarianceThreshold(), []),
    (SimpleImputer(missing_values=-2), ODD[2:]),
    (make_union(MissingIndicator(), "passthrough"), ODD[2:]),
    ("drop", []),
]


def with_odd_cells(row, columns):
    rows = np.tile(row, (len(columns), len(ODD), 1))
    for n, j in enumerate(columns):
        rows[n, :, j] = ODD
    return rows.reshape(-1, len(row))


@pytest.mark.parametrize("first", range(4))
def test_each_step_refuses_what_it_does_in_python(first):
    dtype, learner = list(PRECISIONS)[first % 2], [SVR(), LogisticRegression()][first // 2]
    steps, y = STEPS[first::4], np.arange(40) % 3
    X = np.random.default_rng(0).uniform(0.1, 1, (40, 2 * len(steps)))
    X[:, ::2] += y[:, None]
    parts = [(step, [2 * n, 2 * n + 1]) for n, (step, _) in enumerate(steps)]
    whole = make_pipeline(make_column_transformer(*parts), function(np.tanh), SimpleImputer())
    rows = with_odd_cells(X[0], range(1, X.shape[1], 2))
    lesson = behind(whole, X, y, learner)
    refused = assert_ships_or_refuses(lesson, rows, dtype, PRECISIONS[dtype])
    assert refused.tolist() == [cell in bad for _, bad in steps for cell in ODD]


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_every_function_keeps_its_meaning_at_odd_values(dtype):
    ufuncs = [np.log, np.log1p, np.log10, np.sqrt, np.cbrt, np.exp, np.expm1, np.sinh, np.cos]
    ufuncs += [np.arcsinh, np.tanh, special.expit, special.logit]
    X = np.random.default_rng(0).uniform(0.1, 0.9, (30, 1))
    imputer = SimpleImputer(strategy="constant", fill_value=5)
    step = make_pipeline(make_union(*map(function, ufuncs)), function(np.tanh), imputer)
    rows, lesson = np.c_[[*ODD, -1, 1]], behind(step, X, X[:, 0])
    assert not assert_ships_or_refuses(lesson, rows, dtype, PRECISIONS[dtype]).any()


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_a_kernel_does_not_turn_overflow_into_a_score(dtype):
    X = np.random.default_rng(0).normal(size=(30, 2))
    lesson = behind(function(np.exp), X, X.sum(axis=1), SVR())
    rows = np.array([[800, 0], [-800, 0], [0, np.inf], [0, -np.inf]])
    refused = assert_ships_or_refuses(lesson, rows, dtype, PRECISIONS[dtype])
    assert refused.tolist() == [True, False, True, False]


def test_a_selector_of_frames_does_not_look_at_what_it_drops():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    step = SelectKBest(f_regression, k=1).set_output(transform="pandas")
    rows = pd.DataFrame({"a": [1, np.nan], "b": [np.nan, 1]})
    lesson = behind(step, X, np.sign(X.a.to_numpy()))
    assert assert_ships_or_refuses(lesson, rows).tolist() == [False, True]


def test_a_refused_category_is_not_imputed_or_dropped():
    X = np.c_[np.arange(30) % 3, np.arange(30) % 2, np.arange(30) % 5].astype(float)
    step = make_column_transformer(
        (make_pipeline(pre.OrdinalEncoder(), SimpleImputer()), [0]),
        (pre.OneHotEncoder(drop="first", max_categories=1), [1]),
        (make_pipeline(SimpleImputer(missing_values=4), pre.TargetEncoder()), [2]),
    )
    rows = np.array([[0, 0, 9], [9, 0, 0], [np.nan, 0, 0], [0, 9, 0], [0, 0, np.nan]])
    rows = np.vstack([rows, [0, 0, np.inf]])
    refused = assert_ships_or_refuses(behind(step, X, np.sin(X).sum(axis=1)), rows)
    assert refused.tolist() == [False, True, True, True, True, True]


def test_a_check_on_one_hot_columns_compiles():
    X = np.c_[np.arange(30.0) % 3]
    step = make_pipeline(pre.OneHotEncoder(), SelectKBest(f_regression, k=1))
    assert_ships(behind(step, X, np.arange(30.0)), X)


def test_a_targets_transformer_refuses_every_output():
    X = np.random.default_rng(0).uniform(1, 2, (30, 2))
    scaled_log = make_pipeline(pre.StandardScaler(with_mean=False), function(np.log))
    scaled_log[1].set_params(inverse_func=np.exp)
    learner = MultiOutputRegressor(TransformedTargetRegressor(Ridge(), transformer=scaled_log))
    rows = np.array([[1.0, 1], [1e4, 1]])
    refused = assert_ships_or_refuses(make_set(X=X, y=X, _learner=learner), rows)
    assert refused.tolist() == [False, True]


def test_rows_between_the_sets_own_may_be_refused():
    X = np.array([[1.0, 1], [-1, -1], [2, 1], [-1, -2], [3, 0.1], [-0.1, -3]])
    step = make_pipeline(pre.PolynomialFeatures((2, 2), include_bias=False), function(np.sqrt))
    assert_ships(behind(step, X, np.arange(6.0)), X)


def test_one_test_serves_steps_that_pass_odd_values_on():
    X = np.random.default_rng(0).normal(size=(30, 2))
    step = make_pipeline(pre.StandardScaler(), pre.MinMaxScaler())
    assert assert_ships(behind(step, X, X[:, 0], SVR()), X).count("= NAN;") == 1


def counts(n):
    rng = np.random.default_rng(0)
    return rng.lognormal(size=(n, 3)) * (rng.random((n, 3)) < 0.6)


def normal_ranks(**options):
    return pre.QuantileTransformer(n_quantiles=12, output_distribution="normal", **options)


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_steps_that_treat_sparse_rows_differently(dtype):
    X = counts(60)
    centred = FrozenEstimator(pre.RobustScaler().fit(X))
    step = make_union(normal_ranks(), normal_ranks(ignore_implicit_zeros=True), centred)
    step.transformer_list.append(("lengths", pre.Normalizer()))
    rows = sparse.csr_matrix([[0, 0, 0], [1, 0, 2], [1e-17, 0, 0], [-1, 0, 2]])
    lesson = behind(step, sparse.csr_matrix(X), X.sum(axis=1))
    refused = assert_ships_or_refuses(lesson, rows, dtype, PRECISIONS[dtype])
    assert refused.tolist() == [False, False, False, True]


@pytest.mark.parametrize("threshold", [0, 1], ids=["dense", "sparse"])
def test_rows_that_an_encoder_makes_sparse(threshold):
    X = np.c_[np.arange(60) % 4, counts(60)]
    encoded = make_column_transformer(
        (pre.OneHotEncoder(), [0]), remainder="passthrough", sparse_threshold=threshold
    )
    assert_ships(behind(make_pipeline(encoded, normal_ranks()), X, X.sum(axis=1)), X)


def test_zeros_that_a_step_stores_are_refused_until_the_rows_are_dense(tmp_path):
    X, y = counts(60), np.arange(60.0)
    X[::7, 0] = np.nan
    step = make_pipeline(SimpleImputer(strategy="constant"), normal_ranks())
    with pytest.raises(UnsupportedModel, match=r"QuantileTransformer.*dense rows"):
        behind(step, sparse.csr_matrix(X), y).to_c(tmp_path / "m.c")
    assert not list(tmp_path.iterdir())
    assert_ships(behind(step, X, y), X)
