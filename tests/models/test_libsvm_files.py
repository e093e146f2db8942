import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_svmlight_file

from teachset import TeachingError, UnsupportedModel, limits, read_libsvm
from teachset.models.libsvm.files import read_model_file, write_rows

MODEL = """svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 3
total_sv 3
rho 0.25 -1 2
label 7 -1 3
nr_sv 1 1 1
SV
1 0.5 1:2 3:-1.5
-1 0.75
-0.5 -0.75 2:0.125
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "some.model"


def test_a_file_worked_by_hand(path):
    path.write_text(MODEL)
    file = read_model_file(path)
    assert (file.kernel, file.degree, file.gamma, file.coef0) == ("polynomial", 2, 0.5, 1)
    assert file.vectors.tolist() == [[2, 0, -1.5], [0, 0, 0], [0, 0.125, 0]]
    assert file.coef.tolist() == [[1, -1, -0.5], [0.5, 0.75, -0.75]]
    assert (file.labels.tolist(), file.rho.tolist()) == ([7, -1, 3], [0.25, -1, 2])


def test_a_file_saved_by_a_windows_editor(path):
    path.write_bytes((MODEL + "\n").replace("\n", " \r\n").encode("utf-8-sig"))
    assert read_model_file(path).vectors[0].tolist() == [2, 0, -1.5]


def test_features_counted_from_zero(path):
    path.write_text(MODEL)
    assert read_model_file(path, zero_based=True).vectors[0].tolist() == [0, 2, 0, -1.5]
    path.write_text(MODEL.replace("2:0.125", "0:0.125"))
    assert read_model_file(path).vectors[:, 0].tolist() == [0, 0, 0.125]


@pytest.mark.parametrize("end", ["", " ", "\r"])
def test_the_last_line_needs_no_line_break(path, end):
    path.write_text(MODEL.rstrip() + end)
    assert read_model_file(path).vectors[2].tolist() == [0, 0.125, 0]


def test_a_file_cut_before_its_last_coefficient_is_refused(path):
    for length in range(MODEL.rindex("0.75")):
        path.write_text(MODEL[:length])
        with pytest.raises(TeachingError, match="not a complete LIBSVM model"):
            read_model_file(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gamma 0.5\n", "", "no gamma line"),
        ("gamma 0.5", "gamma nan", "gamma line"),
        ("gamma 0.5", "gamma -1", "negative"),
        ("degree 2", "degree 2000000000", "degree is not from"),
        ("rho 0.25", "rho", "2 values in place of 3"),
        ("label 7", "label 3", "repeats a label"),
        ("nr_sv 1", "nr_sv 2", "add up"),
        ("1:2 3:", "3:2 1:", "line 12.*ascend"),
        ("1:2", "1:inf", "line 12"),
        ("-1 0.75", "-1", "line 13 lacks"),
        ("2:0.125\n", "2:0.125\n1 1\n", "line 15 comes after"),
        ("nr_sv", "probA 1 1 1\nnr_sv", "no probB line"),
        ("svm_type c_svc", "solver_type L2R_LR", "LIBLINEAR"),
        ("svm_type c_svc", "+1 1:0.5", "line 1 starts with"),
        ("3:-1.5", "99999999999999:1", "99,999,999,999,999 columns, above the limit"),
        ("nr_class 3", "nr_class 1000000", "above the limit"),
        ("total_sv 3", "total_sv " + "9" * 30, "total_sv line"),
    ],
)
def test_damage_is_named(path, old, new, message):
    path.write_text(MODEL.replace(old, new))
    with pytest.raises(TeachingError, match=message):
        read_model_file(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [("c_svc", "one_class"), ("polynomial", "precomputed"), ("nr_class 3", "nr_class 1")],
)
def test_models_that_cannot_be_taught(path, old, new):
    path.write_text(MODEL.replace(old, new))
    with pytest.raises(UnsupportedModel):
        read_model_file(path)


def test_files_that_cannot_be_read_or_written(path, monkeypatch):
    with pytest.raises(TeachingError, match="Cannot read"):
        read_model_file(path)
    with pytest.raises(TeachingError, match="Cannot write"):
        write_rows(path / "rows", np.ones((1, 1)), np.ones(1))
    path.write_bytes(MODEL.encode("utf-16"))
    with pytest.raises(TeachingError, match="UTF-8"):
        read_model_file(path)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    with pytest.raises(TeachingError, match="limit of 10 bytes"):
        read_model_file(path)


@settings(max_examples=200)
@given(
    start=st.integers(0, len(MODEL)),
    length=st.integers(0, 6),
    patch=st.binary(max_size=3) | st.text("0123456789-:. \ne", max_size=3).map(str.encode),
)
def test_an_altered_file_gives_a_working_model_or_a_clean_error(path, start, length, patch):
    path.write_bytes(MODEL[:start].encode() + patch + MODEL[start + length :].encode())
    try:
        model = read_libsvm(path, C=1)
    except TeachingError:
        return
    assert model.predict(np.zeros((1, model.n_features_in_)))[0] in model.classes_


@given(arrays(float, (3, 4), elements=st.floats(-1e300, 1e300, allow_subnormal=False)))
def test_rows_keep_every_digit(path, table):
    write_rows(path, table[:, 1:], table[:, 0])
    X, y = load_svmlight_file(path, n_features=3, zero_based=False)
    assert (np.column_stack([y, X.toarray()]) == table).all()
