"""How each column is given: gaps of several kinds, dates, and numbers that are also categories."""

import json
import re

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline, make_union

from shipped import assert_ships, assert_ships_or_refuses, behind, run_c, run_onnx
from teachset import UnsupportedModel

Y = np.random.default_rng(0).normal(size=60)


def objects(*columns):
    cycled = [[cells[n % len(cells)] for n in range(60)] for cells in columns]
    return pd.DataFrame({f"c{j}": pd.Series(cells, dtype=object) for j, cells in enumerate(cycled)})


def one_hot():
    return pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False)


def filled(mark=np.nan, value=None):
    strategy = "constant" if value else "most_frequent"
    return SimpleImputer(missing_values=mark, strategy=strategy, fill_value=value)


def by_column(*steps):
    return make_column_transformer(*((step, [j]) for j, step in enumerate(steps)))


def facts_of(lesson, folder):
    lesson.to_onnx(folder / "m.onnx")
    return {p.key: json.loads(p.value) for p in onnx.load(folder / "m.onnx").metadata_props}


def assert_gives(lesson, x, X, folder, dtype="float64"):
    """Both files, given ``x``, say what the student says of ``X``."""
    lesson.to_c(folder / "m.c", dtype=dtype)
    lesson.to_onnx(folder / "m.onnx", dtype=dtype)
    for found in (run_c(folder / "m.c", x), run_onnx(folder / "m.onnx", x)):
        np.testing.assert_allclose(found["scores"].ravel(), lesson.fit().predict(X), atol=1e-5)


@pytest.mark.parametrize("n", [3, 60], ids=["set without NaN", "whole"])
def test_several_kinds_of_gap_in_one_column(n):
    both = ["u", "v", None, np.nan, "u"]
    X = objects(both, both, both, [*both, pd.NA, pd.NaT], ["u", None], [1.0, None, 3.0, 4.0])
    step = by_column(
        one_hot(),
        make_pipeline(filled(), one_hot()),
        make_pipeline(filled(value="nan"), filled(None, "none"), one_hot()),
        make_pipeline(filled(pd.NA, "any"), one_hot()),
        make_pipeline(filled(None, "none"), one_hot()),
        filled(None, 9.0),
    )
    source = assert_ships(behind(step, X, Y, n=n), X)
    assert re.search(r"2  \(missing: None\)\n.*3  \(missing: NaN\)\n.*NaN stands for NaN", source)


def test_nan_stands_for_none_where_the_column_held_no_nan(tmp_path):
    X = objects(*[["u", "v", None]] * 2)
    step = by_column(one_hot(), make_pipeline(filled(value="gone"), one_hot()))
    lesson = behind(step, X, Y)
    assert facts_of(lesson, tmp_path)["missing"] == {
        "0": {"None": None},
        "1": {"None": None, "NaN": 3},
    }
    assert_gives(lesson, [[np.nan, np.nan], [2, 2]], X.iloc[[2, 2]], tmp_path)


def test_nan_stands_for_the_null_of_a_polars_text_column(tmp_path):
    X = pl.DataFrame({"s": ["u", "v", None, "u"] * 15})
    assert_gives(behind(make_pipeline(filled(), one_hot()), X, Y), [[np.nan]], X[2], tmp_path)


def test_dates_and_durations_of_any_unit(tmp_path):
    days = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-02", None] * 20))
    X = pd.DataFrame({unit: days.astype(f"M8[{unit}]") for unit in ("s", "us", "ns")})
    X["fine"] = X["ns"] + pd.Timedelta(1, "ns")
    X["zoned"] = days.dt.tz_localize("UTC")
    X["span"] = X["ns"] - X["ns"][0]
    coded = pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-3)
    lesson = behind(make_union(one_hot(), coded), X, Y)
    assert_ships(lesson, X)
    assert [listed[-2] for listed in facts_of(lesson, tmp_path)["categories"].values()][:4] == [
        *["2020-01-02 00:00:00"] * 3,
        "2020-01-02 00:00:00.000000001",
    ]
    assert facts_of(lesson, tmp_path)["categories"]["5"] == ["0:00:00", "1 day, 0:00:00", None]


@pytest.mark.parametrize("kind", ["array", "polars"])
def test_dates_in_other_kinds_of_table(kind, tmp_path):
    days = np.array(["2020-01-01", "2020-01-02"] * 30, "M8[ns]")
    X = days[:, None] if kind == "array" else pl.DataFrame({"d": days, "s": ["u"] * 60})
    lesson = behind(one_hot(), X, Y)
    assert facts_of(lesson, tmp_path)["categories"]["0"][1] == "2020-01-02 00:00:00"
    assert_gives(lesson, np.array([[0, 0], [1, 0]])[:, : X.shape[1]], X[:2], tmp_path)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_number_that_is_also_a_category_is_given_as_itself(dtype, tmp_path):
    X = np.tile([[0.1, 5], [20, np.nan], [3, 7], [np.nan, 8]], (15, 1))
    flag = make_pipeline(MissingIndicator(), one_hot())
    step = make_column_transformer((SimpleImputer(), [0, 1]), (one_hot(), [0]), (flag, [1]))
    lesson = behind(step, X, Y)
    rows = np.vstack([X[:4], [[1, 0], [-1, 1], [25, -1], [np.inf, 0]]])
    words = "takes the number and not its position in a list: '0'.$"
    with pytest.warns(UserWarning, match=words):
        assert facts_of(lesson, tmp_path)["categories"] == {}
    with pytest.warns(UserWarning, match=words):
        assert assert_ships_or_refuses(lesson, rows, dtype, 1e-5).tolist() == [False] * 7 + [True]
    assert "x[0] to x[1], as the number itself" in onnx.load(tmp_path / "m.onnx").doc_string


@pytest.mark.parametrize(
    "ranks",
    [
        pre.QuantileTransformer(n_quantiles=30),
        pre.KBinsDiscretizer(3, quantile_method="averaged_inverted_cdf"),
    ],
)
def test_tied_quantiles_of_a_logarithm_are_warned_of_and_the_advice_works(ranks, tmp_path):
    X = np.arange(60.0)[:, None] % 5
    logged = behind(make_pipeline(pre.FunctionTransformer(np.log1p), ranks), X, X[:, 0])
    with pytest.warns(UserWarning, match="quantiles follows a function"):
        logged.to_c(tmp_path / "m.c")
    plain = behind(ranks, X, X[:, 0])
    assert_ships(plain, X)
    np.testing.assert_allclose(plain.fit().predict(X), logged.fit().predict(X))


def test_positions_stay_where_they_say_everything(tmp_path):
    X = objects([10, 20, 30], ["u", "v", np.nan, "u"])
    flagged = make_pipeline(filled().set_params(add_indicator=True), one_hot())
    step = make_column_transformer(
        (pre.StandardScaler(), [0]), (pre.OneHotEncoder(), [0]), (flagged, [1]), (one_hot(), [1])
    )
    lesson = behind(step, X, Y)
    listed = facts_of(lesson, tmp_path)["categories"]
    assert listed == {"0": [10, 20, 30], "1": ["u", "v", False, True, None]}
    assert_gives(lesson, [[0, 0], [1, 1], [2, np.nan]], X[:3], tmp_path)


def test_text_of_which_only_the_gaps_count(tmp_path):
    X = objects(["u", np.nan, "v"], ["u", "?"])
    lesson = behind(by_column(MissingIndicator(), MissingIndicator(missing_values="?")), X, Y)
    assert_gives(lesson, [[0, -1], [np.nan, 0]], X[:2], tmp_path)


BOTH = make_union(pre.StandardScaler(), one_hot())


@pytest.mark.parametrize(
    ("step", "cells", "message"),
    [
        (make_pipeline(filled("?", 2.0), BOTH), [1.0, "?"], "the mark '?'"),
        (make_union(MissingIndicator(), SimpleImputer()), [1.0, None, np.nan], "to floats"),
        (BOTH, [2**24, 2**24 + 1], 'dtype="float64"'),
    ],
)
def test_a_column_that_a_number_cannot_describe_is_refused(step, cells, message, tmp_path):
    with pytest.raises(UnsupportedModel, match=f"'c0' cannot be exported.*{re.escape(message)}"):
        behind(step, objects(cells), Y).to_c(tmp_path / "m.c", dtype="float32")
    assert not list(tmp_path.iterdir())
