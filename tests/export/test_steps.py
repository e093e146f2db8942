"""Every frozen step, against the Python student, on rows that the set has not seen."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, special
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVR

from shipped import assert_ships, assert_ships_or_refuses, behind, run_c, run_onnx
from teachset import UnsupportedModel

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories", "ignore:Skipping feat")


def numbers(n, seed):
    """Skewed, signed, and whole with many repeats."""
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.lognormal(size=n), rng.normal(1, 3, n), rng.poisson(1.5, n)])


def functions(*ufuncs):
    return make_union(*map(pre.FunctionTransformer, ufuncs))


# Side by side, so that one compilation checks several.
NUMERIC = {
    "scalers": make_union(
        pre.StandardScaler(with_mean=False),
        pre.StandardScaler(with_std=False),
        pre.RobustScaler(),
        pre.MaxAbsScaler(),
        pre.MinMaxScaler((-1, 2), clip=True),
        pre.Binarizer(threshold=1),
        *(pre.Normalizer(norm) for norm in ("l1", "l2", "max")),
    ),
    "projections": make_union(
        PCA(2, whiten=True),
        TruncatedSVD(1),
        make_pipeline(pre.PolynomialFeatures(3), SelectKBest(f_regression, k=5), PCA(3)),
    ).set_params(transformer_weights={"truncatedsvd": 0.3}),
    "powers": make_union(
        pre.PowerTransformer(),
        make_pipeline(
            pre.MinMaxScaler((1, 50), clip=True), pre.PowerTransformer("box-cox", standardize=False)
        ),
    ),
    "quantiles": make_union(
        pre.QuantileTransformer(n_quantiles=37),
        pre.QuantileTransformer(n_quantiles=100, output_distribution="normal"),
    ),
    "bins": make_union(
        pre.KBinsDiscretizer([4, 2, 9], quantile_method="averaged_inverted_cdf"),
        pre.KBinsDiscretizer(7, encode="ordinal", strategy="uniform"),
        pre.KBinsDiscretizer(3, encode="onehot-dense", strategy="kmeans"),
        make_pipeline(
            pre.StandardScaler(),
            pre.KBinsDiscretizer(
                encode="ordinal", dtype=np.float32, quantile_method="inverted_cdf"
            ),
        ),
    ),
    **{
        f"splines, {outside}": make_union(
            pre.SplineTransformer(extrapolation=outside),
            pre.SplineTransformer(3, 2, extrapolation=outside, include_bias=False),
            pre.SplineTransformer(8, 1, knots="quantile", extrapolation=outside),
            pre.SplineTransformer(2, 1, extrapolation=outside, sparse_output=True),
        )
        for outside in ("constant", "linear", "continue", "periodic")
    },
    "functions": functions(
        np.arcsinh,
        np.cbrt,
        np.sin,
        np.cos,
        np.tanh,
        np.square,
        np.negative,
        np.floor,
        special.expit,
    ),
    "functions of positive numbers": make_pipeline(
        pre.MinMaxScaler((0.1, 0.9), clip=True),
        functions(
            *(np.log, np.log2, np.log10, np.log1p, np.sqrt, np.reciprocal),
            *(np.exp, np.exp2, np.expm1, np.sinh, np.abs, special.logit),
        ),
    ),
}


@pytest.mark.parametrize("name", NUMERIC)
def test_steps_on_numbers(name):
    X = numbers(100, 0)
    fresh = np.vstack([X, numbers(200, 1), [[0, 0, 0], [40, -30, 20], [1e-9, -1e-9, 0]]])
    assert_ships(behind(NUMERIC[name], X, np.sin(X).sum(axis=1)), fresh)


@pytest.mark.parametrize("name", ["powers", "quantiles", "splines, constant"])
def test_curved_steps_in_single_precision(name):
    X = numbers(150, 0)[:, :2]
    lesson = behind(NUMERIC[name], X[:100], np.sin(X[:100]).sum(axis=1))
    assert_ships(lesson, X, "float32", 1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"n_components": 1}, {"solver": "eigen"}, {"solver": "eigen", "shrinkage": 0.2}]
)
def test_discriminants_as_a_step(options):
    X, step = numbers(100, 0), LinearDiscriminantAnalysis(**options)
    assert_ships(behind(step, X, np.arange(100) % 3, SVR()), numbers(50, 1))


@pytest.mark.parametrize(
    ("step", "refused"),
    [
        (pre.SplineTransformer(extrapolation="error"), [0, 0, 1, 1, 1, 1]),
        (pre.SplineTransformer(handle_missing="zeros"), [0, 0, 0, 0, 0, 0]),
        (pre.KBinsDiscretizer(strategy="uniform"), [0, 0, 0, 0, 1, 1]),
    ],
)
def test_intervals_beyond_their_ends_and_beside_a_constant_column(step, refused):
    X = np.column_stack([np.linspace(0, 3, 60), np.arange(60) % 2, np.full(60, 7.0)])
    X = X[:, :2] if getattr(step, "extrapolation", "") == "error" else X
    rows = X[:6].copy()
    rows[:, 0] = 0, 3, -1e9, 3.001, np.nan, np.inf
    assert assert_ships_or_refuses(behind(step, X, np.sin(X[:, 0])), rows).tolist() == refused


@pytest.mark.parametrize("degree", [0, 3])
@pytest.mark.parametrize(
    ("extrapolation", "is_sparse"),
    [("linear", False), ("periodic", False), ("continue", False), ("continue", True)],
)
def test_a_spline_that_takes_gaps_treats_infinity_as_python_does(extrapolation, is_sparse, degree):
    X = np.column_stack([np.linspace(0, 3, 60), np.arange(60) % 5])
    step = pre.SplineTransformer(handle_missing="zeros", extrapolation=extrapolation, degree=degree)
    step.set_params(sparse_output=is_sparse)
    rows = np.array([[np.nan, 1], [np.inf, 1], [-np.inf, 1]])
    infinite = (extrapolation, is_sparse, degree) != ("continue", False, 0)
    refused = assert_ships_or_refuses(behind(step, X, np.sin(X[:, 0])), rows)
    assert refused.tolist() == [False, infinite, infinite]


def test_steps_that_were_fitted_in_single_precision():
    X = numbers(100, 0)
    step = make_pipeline(pre.MinMaxScaler(), PCA(whiten=True))
    assert_ships(behind(step, X.astype(np.float32), np.arange(100) % 3, SVR()), X)


def test_missing_numbers():
    X = np.column_stack([numbers(200, 0), np.full(200, np.nan)])
    X[::3, 0] = X[1::7, 2] = np.nan
    step = make_union(
        SimpleImputer(add_indicator=True),
        make_pipeline(pre.QuantileTransformer(n_quantiles=9), SimpleImputer(strategy="median")),
        make_pipeline(
            SimpleImputer(strategy="constant", fill_value=-1, keep_empty_features=True),
            SimpleImputer(missing_values=0, add_indicator=True),
        ),
    )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        lesson = behind(step, X, np.cos(np.nan_to_num(X)).sum(axis=1), SVR())
        X[100::5, 1] = np.nan
        assert_ships(lesson, X[60:])


def test_sparse_rows():
    X = sparse.random(120, 40, 0.2, "csr", random_state=0)
    lesson = behind(pre.MaxAbsScaler(), X, X @ np.arange(40.0), SVR(C=10))
    assert_ships(lesson, X[60:])


def people(n, seed, unknown=False):
    rng = np.random.default_rng(seed)
    towns = ["Oslo", "Lima", "Pune", "Cork", "Graz", np.nan]
    odds = [0.35, 0.25, 0.2, 0.05, 0.03, 0.12]
    table = pd.DataFrame(
        {
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.integers(18, 80, n)),
            "town": rng.choice(np.array(towns, object), n, p=odds),
            "remark": "never read",
            "doors": rng.choice([2, 4, 5], n),
            "member": rng.random(n) < 0.4,
            "plan": rng.choice(["basic", "plus", "?"], n),
            "height": rng.normal(170, 9, n),
        }
    )
    if unknown:
        table.loc[::9, "town"], table.loc[::11, "doors"] = "Nuuk", 3
    return table


WORDS = ["town", "doors", "member", "plan"]
FOLDED = {"handle_unknown": "infrequent_if_exist", "min_frequency": 20}
CODED = {"handle_unknown": "use_encoded_value", "unknown_value": -3}
ENCODERS = {
    "one-hot": make_union(
        pre.OneHotEncoder(handle_unknown="ignore"),
        pre.OneHotEncoder(handle_unknown="ignore", drop="if_binary", max_categories=3),
        pre.OneHotEncoder(drop="first", **FOLDED),
    ),
    "ordinal": make_union(
        pre.OrdinalEncoder(**CODED, encoded_missing_value=-2, min_frequency=20),
        make_pipeline(pre.OrdinalEncoder(**CODED), SimpleImputer(), pre.StandardScaler()),
        make_pipeline(pre.OrdinalEncoder(**CODED), pre.OneHotEncoder(**FOLDED)),
    ),
    "imputed": make_union(
        make_pipeline(
            SimpleImputer(strategy="most_frequent", add_indicator=True), pre.OneHotEncoder(**FOLDED)
        ),
        pre.TargetEncoder(),
    ),
}


@pytest.mark.parametrize("name", ENCODERS)
def test_a_table_of_mixed_columns(name):
    X = people(200, 0)
    y = np.random.default_rng(0).choice(["a", "b", "c"], 200)
    step = ColumnTransformer(
        [
            ("words", ENCODERS[name], WORDS),
            ("age", make_pipeline(SimpleImputer(), pre.StandardScaler()), slice("age", "age")),
            ("none", pre.StandardScaler(), make_column_selector("nothing")),
            ("unread", "drop", [2]),
        ],
        remainder="passthrough",
        transformer_weights={"age": 2.5},
    )
    source = assert_ships(behind(step, X, y, RidgeClassifier(), n=150), people(200, 1, True))
    assert 'x[2]  "remark" (not used)' in source
    assert 'x[3]  "doors", as a position in this list:\n *       0  2\n *       1  4\n' in source


@pytest.mark.parametrize("kind", ["polars", "categorical", "array"])
def test_other_kinds_of_table(kind):
    def converted(table):
        if kind == "polars":
            return pl.DataFrame({n: [None if c != c else c for c in table[n]] for n in table})
        return table.astype({"town": "category"}) if kind == "categorical" else table.to_numpy()

    plans = SimpleImputer(missing_values="?", strategy="constant", fill_value="basic")
    step = ColumnTransformer(
        [
            ("town", pre.OneHotEncoder(handle_unknown="ignore"), [1]),
            ("plan", make_pipeline(plans, pre.OneHotEncoder()), [5]),
            ("doors", pre.OneHotEncoder(), [3]),
            ("numbers", make_pipeline(SimpleImputer(), pre.StandardScaler()), [0, 3, 6]),
        ]
    )
    y = np.random.default_rng(0).normal(size=100)
    assert_ships(behind(step, converted(people(100, 0)), y, SVR()), converted(people(100, 1)))


def test_a_row_that_python_refuses_gets_no_label(tmp_path):
    X = people(100, 0)[["plan", "height"]]
    step = ColumnTransformer([("plan", pre.OneHotEncoder(), [0])], remainder="passthrough")
    lesson = behind(step, X, np.arange(100) % 3, RidgeClassifier())
    lesson.to_c(tmp_path / "m.c")
    lesson.to_onnx(tmp_path / "m.onnx")
    bad = [[-1, 170], [3, 170], [0.5, 170], [1e30, 170], [np.nan, 170], [0, np.nan]]
    found = run_c(tmp_path / "m.c", bad)
    assert found["label"].tolist() == [-1] * 6
    assert np.isnan(found["scores"]).all()
    for row in bad[::2]:
        with pytest.raises(Exception, match="that the model cannot take"):
            run_onnx(tmp_path / "m.onnx", [row])


def test_a_spline_that_fails_beyond_its_knots_is_refused(tmp_path):
    X = np.random.default_rng(0).random((50, 2))
    step = pre.SplineTransformer(degree=0, include_bias=False)
    try:
        step.fit(X).transform(X + 2)
    except ValueError:
        with pytest.raises(UnsupportedModel, match="degree of at least 1"):
            behind(step, X, X[:, 0], Ridge()).to_c(tmp_path / "m.c")
    behind(step.set_params(degree=1), X, X[:, 0], Ridge()).to_c(tmp_path / "m.c")
    assert (tmp_path / "m.c").exists()
