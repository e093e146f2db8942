"""Save then load gives the same rows, labels and report."""

import csv
import dataclasses
import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from polars.testing import assert_frame_equal
from scipy import sparse

from saved_sets import edit_manifest, make_set, reloaded
from teachset import Report, TeachingError, load
from teachset.report import ClassFigures
from teachset.wording import Words

FORMULAS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "\uff1d1", "'=1", "'", ""]
texts = st.text(max_size=6) | st.sampled_from([*FORMULAS, "nan", "NA", "007", "a\rb", '"', "a,b"])
cells = st.none() | st.booleans() | st.integers() | st.floats() | texts


def typed(values):
    return [(type(value), repr(value)) for value in np.ravel(values).tolist()]


@given(st.data(), st.sampled_from(["f8", "f4", "f2", "i8", "u8", "i1", "?"]))
def test_numbers_come_back_bit_for_bit(data, dtype):
    elements = {"allow_nan": False} if dtype[0] == "f" else None
    X = data.draw(
        arrays.arrays(dtype, arrays.array_shapes(min_dims=2, max_dims=2), elements=elements)
    )
    shape = data.draw(st.sampled_from([(len(X),), (len(X), 1), (len(X), 3)]))
    y = data.draw(arrays.arrays(float, shape, elements={"allow_nan": False}))
    weights = data.draw(arrays.arrays(float, len(X), elements=st.floats(0, 1e300)))
    indices = np.arange(len(X))[::-1]
    back = reloaded(make_set(X=X, y=y, sample_weight=weights, indices=indices))
    for old, new in [
        (X, back.X),
        (y, back.y),
        (weights, back.sample_weight),
        (indices, back.indices),
    ]:
        assert (new.dtype, new.shape, new.tobytes()) == (old.dtype, old.shape, old.tobytes())


@given(st.lists(st.tuples(cells, cells, cells), min_size=1, max_size=6))
def test_objects_keep_their_types(rows):
    table = np.array(rows, dtype=object)
    back = reloaded(make_set(X=table[:, :2], y=table[:, 2]))
    assert back.X.dtype == back.y.dtype == object
    assert typed(np.c_[back.X, back.y]) == typed(table)


@pytest.mark.parametrize(
    "y",
    [
        np.array([True, False]),
        np.array([2**63 - 1, -1]),
        np.array([1.0, 2.0], dtype="f4"),
        np.array(["1", "01"], dtype="U9"),
        np.array(["é", "猫"], dtype=object),
        np.array([b"=a", b"\xff"]),
        np.array(["2020-01-02", "2021-03-04"], dtype="M8[D]"),
        np.array(["2020-01-02", "2021-03-04"], dtype="M8[ns]"),
        np.array([Decimal("1.10"), dt.date(2020, 1, 2)], dtype=object),
    ],
    ids=lambda y: str(y.dtype),
)
def test_labels(y):
    back = reloaded(make_set(X=np.eye(2), y=y, _label_name="=kind"))
    assert (back.y.dtype, typed(back.y), back._label_name) == (y.dtype, typed(y), "=kind")
    assert back.sample_weight is back.indices is None


@given(st.lists(texts | st.sampled_from(["label", 0.5, 0, "0", -3]), min_size=1, unique=True))
def test_column_names(names):
    X = pd.DataFrame(np.ones((2, len(names))), columns=names)
    back = reloaded(make_set(X=X, y=np.array([0, 1])))
    pd.testing.assert_frame_equal(back.X, X)
    assert typed(back.X.columns.to_numpy(object)) == typed(X.columns.to_numpy(object))


@pytest.mark.parametrize(
    "index",
    [
        None,
        pd.Index([7, 3, 3], name="id"),
        pd.Index(["a", "b", "c"]),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["k", None]),
        pd.to_datetime(["2020-01-01", "2021-05-05", "2020-01-03"]),
        pd.period_range("2020-01", periods=3, freq="M"),
    ],
)
def test_pandas_dtypes_and_index(index):
    X = pd.DataFrame(
        {
            "float": np.array([0.1, np.nan, -0.0], dtype="f4"),
            "int": [1, 2, 2**62 + 1],
            "nullable": pd.array([2**62 + 1, None, 3], dtype="Int64"),
            "flag": pd.array([True, None, False], dtype="boolean"),
            "text": ["", np.nan, "NA"],
            "string": pd.array(["=a", None, "b"], dtype="string"),
            "object": pd.Series(["a", None, 3], dtype=object),
            "category": pd.Categorical(["b", None, "a"], ["b", "unused", "a"], ordered=True),
            "codes": pd.Categorical([1, 2, None]),
            "when": pd.to_datetime(["2020-01-01 10:00:00.000000001", None, None], utc=True),
            "lasted": pd.to_timedelta([1, None, 3], unit="s"),
        }
    )
    X = X if index is None else X.set_axis(index)
    pd.testing.assert_frame_equal(reloaded(make_set(X=X, y=np.arange(3))).X, X, check_exact=True)


def test_polars_dtypes_and_its_absence(monkeypatch):
    X = pl.DataFrame(
        {
            "float": pl.Series([0.1, None, float("nan")], dtype=pl.Float32),
            "int": pl.Series([1, None, 3], dtype=pl.UInt8),
            "label": ["", None, "=a"],
            "flag": [True, None, False],
            "category": pl.Series(["b", None, "a"], dtype=pl.Categorical),
            "enum": pl.Series(["b", None, "a"], dtype=pl.Enum(["b", "c", "a"])),
            "day": [dt.date(2020, 1, 2), None, dt.date(2021, 1, 2)],
            "when": [dt.datetime(2020, 1, 2, 3), None, dt.datetime(2021, 1, 2)],
        }
    )
    lesson = make_set(X=X, y=np.arange(3))
    assert_frame_equal(reloaded(lesson).X, X, check_exact=True)
    monkeypatch.setattr("teachset.store.containers.find_spec", lambda name: None)
    assert list(reloaded(lesson).X.columns) == X.columns


def test_the_file_is_a_plain_table(tmp_path):
    X = pd.DataFrame({"label": [0.1, -2.0], "weight": ["a,b", None]})
    make_set(X=X, y=np.array(["no", "yes"]), sample_weight=np.array([1.0, 0.5])).save(tmp_path)
    assert (tmp_path / "rows.csv").read_bytes() == (
        b'label,weight,weight_2,label_2\n0.1,"a,b",1.0,no\n-2.0,,0.5,yes\n'
    )


def test_formulas_stay_text(tmp_path):
    X = pd.DataFrame({"=name": FORMULAS})
    make_set(X=X, y=np.array(FORMULAS)).save(tmp_path)
    with (tmp_path / "rows.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "label"]
    assert rows == [[f"'{text}"] * 2 for text in FORMULAS]
    back = load(tmp_path)
    assert back.X["=name"].tolist() == back.y.tolist() == FORMULAS


def test_long_text():
    y = np.array(["a" * 200_000, "b"], dtype=object)
    assert reloaded(make_set(X=np.eye(2), y=y)).y.tolist() == y.tolist()


def test_the_report_is_strict_json(tmp_path):
    report = Report(
        size=4,
        n_eval=np.int64(9),
        rmse=np.inf,
        max_error=np.float64(0.1),
        met=np.False_,
        metric="rmse",
        pinned={"float": "why"},
        notes=("é",),
    )
    make_set(report=report).save(tmp_path)
    json.loads((tmp_path / "manifest.json").read_text(), parse_constant=pytest.fail)
    assert load(tmp_path).report == report


@pytest.mark.parametrize(
    "label", [np.int64(3), "=a", True, 1.5, b"x", dt.date(2020, 1, 2), np.datetime64("2020-01-02")]
)
def test_each_class_keeps_its_label(label):
    classes = (ClassFigures(label, 7, 0.5, np.float64(0.25), 0.9),)
    words = (Words("Raise {size}."),)
    report = Report(size=4, classes=classes, worst_class=0.5, warnings=words, notes=words)
    back = reloaded(make_set(report=report)).report
    assert back == report
    assert np.array(back.classes[0].label).dtype == np.array(label).dtype


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("in_sample", "yes"),
        ("in_sample", 1),
        ("n_eval", -1),
        ("n_eval", True),
        ("baseline", "0.1"),
        ("metric", "best"),
        ("warnings", "one"),
        ("warnings", [1]),
        ("pinned", {"C": 1}),
        ("classes", [{"label": 1, "rows": 1.5, "missed": 0, "added": 0, "bound": 1}]),
    ],
)
def test_a_field_of_the_wrong_type_is_refused(name, value, tmp_path):
    make_set().save(tmp_path)
    with edit_manifest(tmp_path) as manifest:
        manifest["report"][name] = value
    with pytest.raises(TeachingError, match=rf"damaged: .*report\.{name}.* cannot be"):
        load(tmp_path)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "?"])
def test_sparse_rows_are_stored_by_their_non_zeros(kind, dtype, tmp_path):
    X = kind(([2.1, 7, -1], [499_999, 3, 0], [0, 2, 2, 3]), shape=(3, 500_000)).astype(dtype)
    make_set(X=X, y=np.arange(3)).save(tmp_path)
    back = load(tmp_path).X
    assert (type(back), back.dtype, back.shape, (back != X).nnz) == (kind, X.dtype, X.shape, 0)
    assert back.indices.dtype == np.int32
    if dtype == "f8":
        text = (tmp_path / "rows.csv").read_text()
        assert text == "features,label\n3:7.0 499999:2.1,0\n',1\n0:-1.0,2\n"


def test_sparse_rows_keep_to_their_limits(tmp_path, monkeypatch):
    lesson = make_set(X=sparse.eye(4, format="csr"))
    lesson.save(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("teachset.store.sparse_rows.MAX_SAVED_NON_ZEROS", 3)
        for call in (lesson.save, load):
            with pytest.raises(TeachingError, match="4 non-zero values"):
                call(tmp_path)
    path = tmp_path / "rows.csv"
    path.write_text(path.read_text().replace("3:1.0", "4:1.0"))
    with pytest.raises(TeachingError, match=r"rows\.csv is damaged"):
        load(tmp_path)


@pytest.mark.parametrize(
    "kind",
    [
        list,
        np.array,
        lambda texts: np.array(texts, dtype=object),
        lambda texts: np.array(texts, dtype="T"),
        pd.Series,
        lambda texts: pd.Series(texts, index=[9, 2, 4, 1], name="review", dtype="string"),
        lambda texts: pl.Series("review", texts),
    ],
)
def test_documents(kind):
    X = kind(["", "=1+1", 'two\r\n"lines", é', "long " * 50_000])
    back = reloaded(make_set(X=X)).X
    assert (type(back), list(back)) == (type(X), list(X))
    for name in ("dtype", "name"):
        assert getattr(back, name, None) == getattr(X, name, None)
    if isinstance(X, pd.Series):
        pd.testing.assert_series_equal(back, X)


def test_report_fields_may_be_absent_or_unknown(tmp_path):
    make_set().save(tmp_path)
    with edit_manifest(tmp_path) as manifest:
        manifest["report"] = {"size": 4, "added_later": 1}
    assert load(tmp_path).report == Report(size=4)


def test_an_unsavable_value_is_refused_before_anything_is_written(tmp_path):
    lesson = dataclasses.replace(make_set(), y=np.array([{1}, {2}, {1}, {2}]))
    with pytest.raises(TeachingError, match="type set cannot be saved"):
        lesson.save(tmp_path / "out")
    assert not list(tmp_path.iterdir())
