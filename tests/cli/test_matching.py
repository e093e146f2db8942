"""With ``--model``, cells become the values that the model was fitted on."""

import datetime
import json

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC

import teachset
from teachset import TeachingError
from teachset.cli.fitting.cells import Column, match
from teachset.cli.fitting.matching import for_model
from teachset.models.inputs import inputs_of
from teachset.tables import TableOptions

N = 90
KIND, WEAR = np.arange(N) % 3, np.random.default_rng(0).normal(size=N).round(2)
Y = (WEAR + np.where(KIND == 2, 3, -1) > 0).astype(int)
DAYS = [datetime.date(2024, month, 1) for month in (1, 2, 3)]
DOCUMENTS = [[" fine, 1", "NA", "", "poor; 2 ", "007"][at % 5] for at in range(N)]
TEACH = "teach rows.csv --model m.joblib --allow-pickle --size 8 --teacher select --json -o out"


def frame(levels, dtype=object):
    return pd.DataFrame({"wear": WEAR, "shop": pd.Series([levels[k] for k in KIND], dtype=dtype)})


def on_shop(*steps, column="shop"):
    steps = steps or [OneHotEncoder(handle_unknown="ignore")]
    return make_column_transformer((make_pipeline(*steps), [column]), remainder="passthrough")


def pipeline(*steps):
    return make_pipeline(*steps or [on_shop()], LogisticRegression())


@pytest.fixture
def read(tmp_path):
    def read(model, table, saved=None, **options):
        table.to_csv(tmp_path / "rows.csv", index=False)
        sources = [str(tmp_path / "rows.csv")]
        return for_model(model, sources, TableOptions(**options), None, print, saved)[1][0]

    return read


def matched(cells, categories, dtype=object, marks=()):
    column = Column("shop", "rows.csv", pd.Series(cells, dtype=object))
    return match(column, [np.array(categories, dtype=dtype)], marks)


@pytest.mark.parametrize(
    ("cells", "categories", "dtype", "expected"),
    [
        ([" a", "a", "b "], [" a", "a", " b"], object, [" a", "a", " b"]),
        (["é", "e\u0301", "ü"], ["é", "e\u0301", "u\u0308"], object, ["é", "e\u0301", "u\u0308"]),
        (["NA", None, "null"], ["NA", None], object, ["NA", None, None]),
        ([None, "a"], ["a", ""], object, ["", "a"]),
        (["", None], ["", None], object, ["", None]),
        ([None, "N/A", "a"], ["a", np.nan], object, [np.nan, np.nan, "a"]),
        (["001", "1"], ["001", "1", "002"], object, ["001", "1"]),
        (["001", "2.0"], [1, 2], int, [1, 2]),
        (["9007199254740993"], [2**53, 2**53 + 1], int, [2**53 + 1]),
        (["1", "2,5", "NA"], [1, 2.5, np.nan], float, [1.0, 2.5, np.nan]),
        (["0.1", "0.100000001490116"], [0.1], "float32", [float(np.float32(0.1))] * 2),
        (["TRUE", "0"], [False, True], bool, [True, False]),
        (["true", None], [True, None], object, [True, None]),
        (["2024-01-01 00:00:00"], DAYS, object, DAYS[:1]),
        (["2024-02-01"], DAYS, "datetime64[ns]", [pd.Timestamp(DAYS[1])]),
    ],
)
def test_a_cell_becomes_the_models_own_value(cells, categories, dtype, expected):
    found = matched(cells, categories, dtype)
    assert list(map(repr, found.values.tolist())) == list(map(repr, expected))
    assert not found.unknown
    assert not found.warnings


def test_an_empty_cell_is_what_an_imputer_replaces_but_never_a_word():
    assert matched([None, "?"], ["a"], marks=[None]).values.tolist() == [None, None]
    assert matched([None, "NA"], ["NA", "EU"]).unknown == [None]


def test_a_code_that_only_means_a_category_is_matched_aloud_and_never_beside_it():
    found = matched(["1", "002"], ["001", "002"])
    assert found.values.tolist() == ["001", "002"]
    assert "holds '1' in 50.0% of the rows" in found.warnings[0]
    assert "read as its '001'" in found.warnings[0]
    assert matched(["1.1", "1.10"], ["1.10"]).unknown == ["1.1"]


def test_an_ambiguous_cell_is_named():
    with pytest.raises(TeachingError, match="column 'shop': 'a' could be the model's ' a' or 'a '"):
        matched(["a"], [" a", "a "])
    [warning] = matched([None, "a"], ["", "a", None]).warnings
    assert "'shop' holds '' in 50.0%" in warning
    assert "tells '' and None apart" in warning


WRAPPED = {
    "search": lambda X: GridSearchCV(pipeline(), {}, cv=2),
    "calibrated": lambda X: CalibratedClassifierCV(pipeline(), cv=2),
    "threshold": lambda X: FixedThresholdClassifier(FrozenEstimator(pipeline().fit(X, Y))),
    "vote": lambda X: VotingClassifier([("one", pipeline())]),
    "union": lambda X: pipeline(make_union(on_shop(), on_shop())),
    "moved": lambda X: pipeline(on_shop(SimpleImputer(strategy="constant")), on_shop(column=0)),
    "boosted": lambda X: HistGradientBoostingClassifier(max_iter=1, categorical_features=["shop"]),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_categories_are_found_inside(name):
    X = frame([" a", "001", "NA"])
    wear, shop = inputs_of(WRAPPED[name](X).fit(X, Y), list(X))
    assert {value for part in shop.categories for value in part} == {" a", "001", "NA"}
    assert not wear.categories


@pytest.mark.parametrize(
    ("levels", "dtype"),
    [
        (["yes", "no", "Yes"], object),
        (["1", "2", "more"], object),
        ([4, 5, 6], object),
        ([True, False, None], object),
        ([" a", "b", "NA"], "category"),
        (DAYS, "datetime64[ns]"),
    ],
)
def test_the_table_comes_back_from_its_file(read, levels, dtype):
    X = frame(levels, dtype)
    model = pipeline().fit(X, Y)
    data = read(model, X.assign(label=Y))
    assert data.X["shop"].tolist() == X["shop"].tolist()
    assert np.array_equal(model.decision_function(data.X), model.decision_function(X))
    assert not data.warnings


def test_a_row_of_empty_cells_counts_if_the_model_knows_them(read):
    X = frame(["a", "b", None])[["shop"]]
    assert read(pipeline().fit(X, Y), X).X["shop"].tolist() == X["shop"].tolist()


def test_labels_that_differ_only_in_spelling_stay_apart(read):
    X, y = frame(["a", "b", "c"]), np.array(["yes", " yes", "Yes"])[KIND]
    assert read(pipeline().fit(X, y), X.assign(label=y)).y.tolist() == y.tolist()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"shop": "new"}, "line 80 .* 'new' in the column 'shop'"),
        ({"wear": None}, "line 80 .* an empty cell in the column 'wear'"),
        ({"wear": "much"}, "line 80, column 'wear': 'much'"),
    ],
)
def test_a_cell_that_the_model_cannot_take_is_named(read, change, words):
    X = frame(["a", "b", "c"])
    model, table = pipeline(on_shop(OneHotEncoder())).fit(X, Y), X.astype(object)
    table.loc[78, list(change)] = list(change.values())
    with pytest.raises(TeachingError, match=words):
        read(model, table)


def is_shop(X, wanted):
    return np.c_[X["wear"], X["shop"] == wanted]


@pytest.mark.parametrize(
    ("levels", "warned"),
    [(["a", "b", " c"], True), (["01", "02", "03"], True), (["1", "2", "3"], False)],
)
def test_a_step_of_the_users_gets_the_files_spelling(read, levels, warned):
    X = frame(levels)
    model = pipeline(FunctionTransformer(is_shop, kw_args={"wanted": levels[2]})).fit(X, Y)
    data = read(model, X)
    assert data.X["shop"].tolist() == X["shop"].tolist()
    assert any("'shop'" in warning for warning in data.warnings) == warned


def flagged(X):
    return np.c_[X["wear"], X["shop"].astype(float), X["shop"].isin(["3"])]


def test_codes_that_the_model_also_takes_as_numbers_are_warned_of_and_the_advice_works(read):
    X = frame(["1", "2", "3"])
    model = pipeline(FunctionTransformer(flagged)).fit(X, Y)
    [warning] = read(model, X).warnings
    assert "also takes it as text" in warning
    data = read(model, X, text_columns=("shop",))
    assert (data.X["shop"].tolist(), data.warnings) == (X["shop"].tolist(), ())


def test_the_word_na_is_missing_for_an_encoder_that_never_met_it(read):
    fill = FunctionTransformer(lambda X: X.fillna("unknown"))
    X = frame(["a", "b", np.nan])
    model = pipeline(on_shop(fill, OneHotEncoder(handle_unknown="ignore"))).fit(X, Y)
    data = read(model, frame(["a", "b", "NA"]))
    np.testing.assert_allclose(model.predict_proba(data.X), model.predict_proba(X))


def test_a_word_for_missing_that_only_the_settings_name_is_warned_of(read):
    encoder = OrdinalEncoder(categories=[["None", "low", "high"]])
    steps = on_shop(SimpleImputer(strategy="most_frequent"), encoder)
    model = pipeline(steps).fit(frame(["low", "high", np.nan]), Y)
    [warning] = read(model, frame(["low", "high", "None"])).warnings
    assert "holds 'None' in 33.3%" in warning
    assert not read(model, frame(["low", "high", np.nan])).warnings


@pytest.mark.parametrize(
    ("X", "first"),
    [
        (frame([1.5, "?", 2.5]), SimpleImputer(missing_values="?", strategy="most_frequent")),
        (frame(DAYS, "datetime64[s]"), "passthrough"),
        (frame(pd.to_timedelta([1, 2, 3], "D"), "timedelta64[ms]"), "passthrough"),
    ],
    ids=["mark", "dates", "durations"],
)
def test_a_scaler_gets_what_is_not_a_plain_number(read, X, first):
    model = pipeline(on_shop(first, StandardScaler())).fit(X, Y)
    data = read(model, X, saved=X[:2])
    np.testing.assert_allclose(model.predict_proba(data.X), model.predict_proba(X))


def test_a_column_that_the_model_needs_gets_no_advice_to_drop_it(read):
    model = pipeline(StandardScaler()).fit(frame([1, 2, 3], int), Y)
    with pytest.raises(TeachingError, match=r"column 'shop': '-' .*Correct it.$"):
        read(model, pd.DataFrame({"wear": WEAR, "shop": ["-", *WEAR[1:]]}))


def test_a_saved_set_shows_what_a_step_of_the_users_takes(read):
    X = frame(["c", None, " a"], "category")
    model = pipeline(FunctionTransformer(lambda X: np.c_[X["shop"].cat.codes])).fit(X, Y)
    with pytest.raises(TeachingError, match="columns 'shop'"):
        read(model, X)
    pd.testing.assert_frame_equal(read(model, X, saved=X[:2]).X, X)


def test_the_documents_are_found_among_other_columns(read):
    model = pipeline(TfidfVectorizer()).fit(DOCUMENTS, Y)
    data = read(model, pd.DataFrame({"id": range(N), "spam": Y, "body": DOCUMENTS}))
    assert data.X.tolist() == DOCUMENTS
    assert data.y.tolist() == Y.tolist()
    with pytest.raises(TeachingError, match="one column of documents"):
        read(model, pd.DataFrame({"title": DOCUMENTS, "body": DOCUMENTS}))


def case(name):
    """A model, the user's own rows, and what writes them to a file."""
    if name == "documents":
        model = make_pipeline(TfidfVectorizer(analyzer="char"), SVC(C=10))
        return model.fit(DOCUMENTS, np.arange(N) % 5 > 1), DOCUMENTS, pl.DataFrame({"t": DOCUMENTS})
    levels = [DAYS[0], None, DAYS[1]] if name == "polars" else [" a", None, "NA"]
    table = pl.DataFrame({"wear": WEAR, "shop": [levels[k] for k in KIND]})
    X = {"polars": table, "pandas": frame(levels), "array": frame(levels).to_numpy()}[name]
    return make_pipeline(on_shop(column=1), SVC(C=10)).fit(X, Y), X, table


@pytest.mark.usefixtures("no_page")
@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize(
    ("name", "flags"),
    [("pandas", "--learner svc --scale range"), ("polars", ""), ("array", ""), ("documents", "")],
)
def test_the_reported_error_is_the_one_on_the_users_own_rows(run, name, flags):
    model, X, table = case(name)
    joblib.dump(model, "m.joblib")
    table.write_csv("rows.csv")
    taught = json.loads(run(f"{TEACH} --eval-data rows.csv {flags}").stdout)
    line = "verify out --model m.joblib --allow-pickle --data rows.csv --json"
    error = np.mean(teachset.load("out").fit().predict(X) != model.predict(X))
    for report in (taught, json.loads(run(line).stdout)):
        assert report["n_eval"] == N
        assert report["disagreement"] == pytest.approx(error)
        assert not any("column" in warning for warning in report["warnings"])


@pytest.mark.usefixtures("no_page")
def test_unknown_cells_stay_and_are_reported_for_each_file(run):
    joblib.dump(case("pandas")[0], "m.joblib")
    frame([" new", None, "NA"]).to_csv("rows.csv", index=False)
    frame([" a", "p", "q"]).to_csv("fresh.csv", index=False)
    warnings = json.loads(run(f"{TEACH} --eval-data fresh.csv").stdout)["warnings"]
    assert "rows.csv, the column 'shop' holds ' new' in 33.3% of the rows" in warnings[0]
    assert "fresh.csv, the column 'shop' holds 'p', 'q' in 66.7% of the rows" in warnings[1]
    lesson = teachset.load("out")
    assert list(lesson.report.warnings[:2]) == warnings[:2]
    assert {"NA"} < set(lesson.X["shop"]) <= {" new", None, "NA"}
