"""The C file on small processors: its tables, its stack, its header, and a simulated AVR."""

import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVC

import avr
from cases import process
from saved_sets import make_set
from shipped import STRICT, assert_ships, behind, encoded, run_c
from teachset.export.packing import narrowest, packed
from teachset.link import FrozenLink

needs_avr = pytest.mark.skipif(
    not avr.INSTALLED, reason="Debian's gcc-avr, avr-libc and simavr are not installed"
)


def people(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(size=n),
            "age": rng.integers(18, 90, n),
            "height": rng.normal(1.7, 0.3, n).round(3),
            "town": rng.choice(list("abcdefghijkl"), n),
            "job": rng.choice(["x", "y", "z"], n),
        }
    )
    return X, (X.age / 30 + X.income + (X.town < "e") > 3.5).to_numpy(int)


def encoder(**options):
    one_hot = pre.OneHotEncoder(sparse_output=False, **options)
    return make_column_transformer((one_hot, ["town", "job"]), remainder=pre.StandardScaler())


def tables(source):
    """The type and the shape of each table, by its name."""
    found = re.findall(r"^static const (\w+) model_(\w+)\[([\d\][]+)\]", source, re.M)
    return {name: (kind, *map(int, shape.split("]["))) for kind, name, shape in found}


def stated(source):
    """The bytes of tables and of stack in the head comment."""
    found = re.search(r"([\d,]+) bytes of tables.*?([\d,]+) bytes of stack", source)
    return [int(number.replace(",", "")) for number in found.groups()]


def gcc(*arguments, folder, compiler="gcc"):
    return subprocess.run([compiler, *arguments], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([-128.0, 127], "int8"),
        ([0.0, 255], "uint8"),
        ([-1.0, 255], "int16"),
        ([65535.0], "uint16"),
        ([0.5, np.nan, np.inf], "float32"),
        ([2.0**24 + 1], "int32"),
        ([0.1], "float64"),
        ([1e300], "float64"),
        ([70_000], "int32"),
    ],
)
def test_the_narrowest_type_that_loses_nothing(values, kind):
    assert narrowest(np.array(values)).dtype == kind


@given(st.integers(0, 10**6), st.integers(1, 40), st.lists(st.integers(0, 4), min_size=1))
def test_packing_keeps_every_cell(seed, n, kinds):
    rng = np.random.default_rng(seed)
    make = [
        lambda: rng.normal(size=(n, 1)),
        lambda: rng.normal(0, 10.0 ** rng.integers(4), (n, 1)).round(1),
        lambda: np.eye(5)[rng.integers(5, size=n), 1:],
        lambda: np.ones((n, 1)),
        lambda: np.append(rng.normal(size=n - 1), 1e15)[:, None],
    ]
    points = np.hstack([make[kind]() for kind in kinds])
    points = (points - rng.normal(size=points.shape[1])) / rng.lognormal(size=points.shape[1])
    found = np.full(points.shape, np.nan)
    for block in packed(points):
        found[:, block.columns] = block.values(float)
    np.testing.assert_allclose(found, points, 1e-10, 1e-10)


@pytest.mark.parametrize(
    ("step", "learner"),
    [
        (encoder(), SVC(C=10)),
        (encoder(drop="first"), KernelRidge(kernel="laplacian")),
        (make_pipeline(encoder(), pre.StandardScaler()), KernelRidge(kernel="poly")),
        (make_pipeline(encoder(), pre.MinMaxScaler((-1, 1))), process(Matern(3, nu=0.5))),
    ],
    ids=["plain", "dropped", "scaled", "ranged"],
)
def test_a_category_is_a_position_and_a_rounded_number_a_small_integer(step, learner):
    X, y = people(200)
    found = tables(assert_ships(behind(step, X, y, learner), X))
    assert found["categories"][::2] == ("int8_t", 2)
    kinds = {found[name][::2] for name in ("points", "points_2", "points_3")}
    assert kinds == {("double", 1), ("int8_t", 1), ("int16_t", 1)}


def test_an_outlier_costs_the_other_values_no_digits():
    points = np.random.default_rng(0).normal(0, 0.3, (200, 2)).round(2)
    points[3] = -600
    for block in packed(points):
        np.testing.assert_allclose(block.values(np.float32), points[:, block.columns], 1e-6, 1e-6)


def test_a_neighbours_rows_are_stored_to_the_last_bit_since_ties_depend_on_it(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(5, 1, (64, 4)).round(1), rng.integers(3, size=64)

    def is_on_a_grid(X, learner):
        make_set(X=X, y=y, _learner=learner).to_c(path := tmp_path / "m.c")
        return "int8_t model_points" in path.read_text()

    assert is_on_a_grid(X, SVC())
    assert not is_on_a_grid(X, nearest := KNeighborsClassifier(1, algorithm="brute"))
    assert is_on_a_grid(X.round(), nearest)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_stated_memory_is_the_compilers(dtype, tmp_path):
    behind(encoder(), *people(200), SVC(C=10)).to_c(tmp_path / "m.c", dtype=dtype)
    assert not gcc("-c", "-fstack-usage", "m.c", folder=tmp_path).returncode
    symbols = gcc("-S", "m.o", folder=tmp_path, compiler="nm").stdout
    sizes = re.findall(r"^\w+ (\w+) r model_", symbols, re.M)
    frames = dict(re.findall(r"model_(\w+)\s+(\d+)", (tmp_path / "m.su").read_text()))
    n_tables, stack = stated((tmp_path / "m.c").read_text())
    assert n_tables == sum(int(size, 16) for size in sizes)
    assert stack <= int(frames["raw"]) + int(frames["predict"]) < stack + 400


@pytest.mark.parametrize(
    "learner",
    [
        SVC(),
        SVC(decision_function_shape="ovo"),
        SVC(kernel="linear"),
        FrozenLink(SVC(), kind="pairs", curve=np.array([[2.0] * 435, [0.1] * 435])),
    ],
    ids=["votes", "ovo", "linear", "link"],
)
def test_no_array_grows_with_the_pairs_of_classes(learner):
    X, y = make_blobs(300, 3, centers=30, random_state=0)
    own = np.argsort(y)[::5]
    source = assert_ships(make_set(X=X[own], y=y[own], _learner=learner), X[:60])
    assert max(map(int, re.findall(r"^ +double \w+\[(\d+)\];", source, re.M))) <= 60
    assert stated(source)[1] < 8 * 435


def test_a_pair_whose_score_overflows_gives_no_label(tmp_path):
    X, y = make_blobs(30, centers=3, random_state=0)
    make_set(X=X, y=y, _learner=SVC(kernel="poly")).to_c(tmp_path / "m.c", dtype="float32")
    assert run_c(tmp_path / "m.c", [[1e20, -1e20]])["label"].tolist() == [-1]


MAIN = """\
{declarations}
int other(const double *x);
int main(void)
{{
    const double x[2] = {{{row}}};
    return 10 + model_predict(x) + 2 * other(x);
}}
"""


@pytest.mark.parametrize(("compiler", "flags"), [("gcc", STRICT), ("g++", STRICT[1:])])
def test_headers_stand_alone_in_several_files(compiler, flags, tmp_path):
    lesson = make_set()
    lesson.to_c(tmp_path / "model.h")
    lesson.to_c(tmp_path / "second.h", name="second")
    include = '#include "model.h"\n#include "model.h"\n#include "second.h"\n'
    row = ", ".join(map(str, lesson.X[1]))
    (tmp_path / "a.c").write_text(MAIN.format(declarations=include, row=row))
    other = "int other(const double *x) { return second_predict(x); }\n"
    (tmp_path / "b.c").write_text(include + other)
    done = gcc(*flags, "a.c", "b.c", "-lm", folder=tmp_path, compiler=compiler)
    assert not done.returncode, done.stderr
    assert subprocess.run(tmp_path / "a.out").returncode == 13


def test_two_headers_of_one_name_clash(tmp_path):
    make_set().to_c(tmp_path / "a.h")
    make_set(_learner=SVC()).to_c(tmp_path / "b.h")
    (tmp_path / "m.c").write_text('#include "a.h"\n#include "b.h"\n')
    assert "redefinition" in gcc("-c", "m.c", folder=tmp_path).stderr


DECLARED = "int model_predict(const double *x);"


@pytest.mark.parametrize(
    ("declarations", "files"),
    [
        (f'extern "C" {DECLARED}', ["-x", "c", "m.c"]),
        (f'extern "C" {DECLARED}', ["m.c"]),
        (DECLARED, ["m.c"]),
        ('#include "m.c"', []),
        ('extern "C" {\n#include "m.c"\n}', []),
    ],
)
def test_the_file_links_with_a_caller_in_cpp(declarations, files, tmp_path):
    lesson = make_set()
    lesson.to_c(tmp_path / "m.c")
    main = MAIN.format(declarations=declarations, row=", ".join(map(str, lesson.X[1])))
    (tmp_path / "a.cpp").write_text(main + "int other(const double *) { return 0; }\n")
    done = gcc(*STRICT[1:], "a.cpp", *files, folder=tmp_path, compiler="g++")
    assert not done.returncode, done.stderr
    assert subprocess.run(tmp_path / "a.out").returncode == 11


@pytest.mark.parametrize("flag", ["-ffast-math", "-Ofast", "-ffinite-math-only"])
def test_fast_math_is_an_error_whose_advice_works(flag, tmp_path):
    make_set().to_c(tmp_path / "m.c")
    done = gcc(flag, "-c", "m.c", folder=tmp_path)
    assert done.returncode
    assert "Add -fno-fast-math" in done.stderr
    assert not gcc(flag, "-fno-fast-math", "-c", "m.c", folder=tmp_path).returncode


def curves():
    """Every step that needs a helper, or a function that avr-libc lacks."""
    ufuncs = np.log1p, np.expm1, np.log2, np.exp2, np.arcsinh, np.cbrt, np.sinh, np.log10, np.tanh
    steps = make_union(
        pre.PowerTransformer(),
        pre.QuantileTransformer(n_quantiles=9, output_distribution="normal"),
        pre.KBinsDiscretizer(3, strategy="uniform", encode="onehot-dense"),
        pre.SplineTransformer(n_knots=3, degree=2),
        *map(pre.FunctionTransformer, ufuncs),
    )
    return make_column_transformer((make_pipeline(steps, pre.StandardScaler()), ["income"]))


@needs_avr
@pytest.mark.parametrize(
    ("step", "learner", "n_classes", "file", "dtype"),
    [
        (encoder(), SVC(C=10), 2, "model.c", "float32"),
        (encoder(), SVC(C=10), 4, "model.h", "float64"),
        (encoder(), KNeighborsClassifier(1), 4, "model.h", "float32"),
        (curves(), LogisticRegression(), 3, "model.c", "float32"),
    ],
    ids=["svc", "pairs", "neighbour", "curves"],
)
def test_an_avr_gives_pythons_labels(step, learner, n_classes, file, dtype, tmp_path):
    X, y = people(90)
    y = y if n_classes == 2 else pd.qcut(X.income, n_classes, labels=False).to_numpy()
    lesson, fresh = behind(step, X, y, learner, n=50), X[60:]
    lesson.to_c(tmp_path / file, dtype=dtype)
    lesson.to_onnx(tmp_path / "m.onnx")
    rows = np.vstack([encoded(fresh, tmp_path / "m.onnx"), np.full(5, np.nan)])
    found, student = avr.run(tmp_path / file, rows, cpp=file == "model.h"), lesson.fit()
    assert found.labels.tolist() == [*student.predict(fresh), -1]
    assert len(set(found.labels)) > 2
    if hasattr(student, "decision_function"):
        wanted = student.decision_function(fresh).reshape(len(fresh), -1)
        np.testing.assert_allclose(found.scores[:-1], wanted, 1e-3, 1e-3)
    n_tables, stack = stated((tmp_path / file).read_text())
    assert found.ram < stack + 200 < stack + n_tables


@needs_avr
@pytest.mark.parametrize("n_rows", [90, 170])
def test_tables_that_an_avr_cannot_reach_are_an_error(n_rows, tmp_path):
    X = np.random.default_rng(0).normal(size=(n_rows, 100))
    make_set(X=X, y=X[:, 0], _learner=KernelRidge(kernel="rbf")).to_c(
        tmp_path / "m.c", dtype="float32"
    )
    done = gcc("-mmcu=atmega2560", "-c", "m.c", folder=tmp_path, compiler="avr-gcc")
    assert "Teach fewer rows" in done.stderr
