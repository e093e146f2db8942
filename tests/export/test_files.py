"""What the files say, when they are refused, and when rounding draws a warning."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import KernelPCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from saved_sets import make_set
from shipped import STRICT, assert_ships, run_c, run_onnx
from teachset import Report, TeachingError, UnsupportedModel
from teachset.cli import main
from teachset.export.formulas import FORWARD

AWKWARD = ["*/ #error", "/* a", "b??/", "line\nbreak\\", '"%s\0x', "\u202eé日本", "/*/", "$name"]


def test_names_labels_and_categories_stay_text():
    X = pd.DataFrame(np.eye(8), columns=AWKWARD).assign(kind=AWKWARD)
    step = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough").fit(X)
    lesson = make_set(
        X=X,
        y=np.array(AWKWARD, object),
        report=Report(size=8, warnings=tuple(AWKWARD), notes=("ends in \\",)),
        _learner=make_pipeline(FrozenEstimator(step), LogisticRegression()),
    )
    source = assert_ships(lesson, X)
    comment, code = source.split("*/", 1)
    assert code.startswith("\n\n#include <math.h>\n")
    assert [json.loads(name) for name in re.findall(r'x\[[0-7]\]  (".*")', comment)] == AWKWARD
    listed = [json.loads(text) for text in re.findall(r' [0-7]  (".*")', comment)]
    assert listed == sorted(AWKWARD) * 2
    assert "é日本" in comment


@pytest.mark.parametrize(
    "labels",
    [[False, True], [-1.0, 2.0], np.array([3, 9], object), np.array([1, 2**63 + 5], np.uint64)],
    ids=str,
)
def test_onnx_labels_keep_their_type(labels, tmp_path):
    y = np.array(list(labels) * 2)
    lesson = make_set(y=y)
    lesson.to_onnx(tmp_path / "m.onnx")
    found = run_onnx(tmp_path / "m.onnx", lesson.X)["label"]
    assert found.dtype == y.dtype
    assert found.tolist() == y.tolist()
    assert run_onnx(tmp_path / "m.onnx", np.empty((0, 2)))["label"].shape == (0,)


def test_the_files_state_the_measured_error_and_need_nothing_else(tmp_path):
    lesson = make_set(report=Report(size=4, n_eval=800, disagreement=0.0125))
    lesson.to_c(tmp_path / "m.c", name="door_2")
    lesson.to_onnx(tmp_path / "m.onnx")
    source, model = (tmp_path / "m.c").read_text(), onnx.load(tmp_path / "m.onnx")
    for text in (source, model.doc_string):
        assert re.search(r"measured on +800 rows\n.* disagreement +1\.25%", text)
    assert re.findall(r"#include (.*)", source) == ["<math.h>", "<stdint.h>", "<avr/pgmspace.h>"]
    assert not re.search(r"^static (?!const|inline|\w+ \w+\()|alloc|\bmodel_", source, re.M)
    assert run_c(tmp_path / "m.c", lesson.X, "door_2")["label"].tolist() == [0, 1, 0, 1]
    assert {node.domain for node in model.graph.node} == {""}


def test_l1_distances_need_no_operator_that_older_runtimes_lack_for_doubles(tmp_path):
    lesson = make_set(_learner=KernelRidge(kernel="laplacian"))
    assert_ships(lesson, lesson.X + 0.3)
    lesson.to_onnx(tmp_path / "m.onnx")
    assert "ReduceL1" not in {node.op_type for node in onnx.load(tmp_path / "m.onnx").graph.node}


def cancelling():
    """Nearly equal rows with unequal labels take weights in the millions."""
    X = np.array([[0.0], [0.001], [0.002], [1], [2]])
    return make_set(X=X, y=np.array([0.0, 1, 0, 1, 0]), _learner=KernelRidge(1e-7, kernel="rbf"))


@pytest.mark.parametrize("method", ["to_c", "to_onnx"])
def test_cancellation_draws_a_warning_whose_figure_is_true(method, tmp_path):
    lesson, path = cancelling(), tmp_path / "m.c"
    with pytest.warns(UserWarning, match='use dtype="float64"') as caught:
        getattr(lesson, method)(path, dtype="float32")
    assert caught[0].filename == __file__
    stated = float(re.search(r"by up to (\S+)", str(caught[0].message))[1])
    x = np.linspace(0, 2, 500)[:, None]
    found = (run_c if method == "to_c" else run_onnx)(path, x)["scores"].ravel()
    assert stated / 3 < np.abs(found - lesson.fit().predict(x)).max() < 3 * stated
    assert b"ROUNDING MATTERS" in path.read_bytes()
    getattr(lesson, method)(path, dtype="float64")
    assert b"ROUNDING MATTERS" not in path.read_bytes()


@pytest.mark.parametrize("X", [1.7e9 + np.arange(4.0), 1e50 * np.arange(4.0)], ids=["time", "vast"])
def test_columns_that_single_precision_cannot_hold_draw_a_warning(X, tmp_path):
    lesson = make_set(X=X[:, None], y=np.arange(4.0), _learner=Ridge())
    with pytest.warns(UserWarning, match="In float32"):
        lesson.to_c(tmp_path / "m.c", dtype="float32")


def behind(step, X):
    return make_set(X=X, _learner=make_pipeline(FrozenEstimator(step.fit(X)), Ridge()))


NUMBERS, TEXTS = make_set().X, pd.DataFrame({"text": ["ab cd", "cd", "ef", "ab ef"]})
HALVED = TransformedTargetRegressor(Ridge(), func=lambda y: y / 2, inverse_func=lambda y: 2 * y)


@pytest.mark.parametrize("method", ["to_c", "to_onnx"])
@pytest.mark.parametrize(
    ("lesson", "name"),
    [
        (behind(make_column_transformer((TfidfVectorizer(), "text")), TEXTS), "TfidfVectorizer"),
        (behind(CountVectorizer(), TEXTS["text"].to_numpy(object)), "CountVectorizer"),
        (behind(KernelPCA(), NUMBERS), "KernelPCA"),
        (behind(FunctionTransformer(np.arctan), NUMBERS), "FunctionTransformer of arctan"),
        (make_set(_learner=HALVED), "FunctionTransformer of <lambda>"),
    ],
)
def test_a_step_is_refused_by_name_and_the_old_file_is_kept(lesson, name, method, tmp_path):
    (tmp_path / "old").write_text("kept")
    with pytest.raises(UnsupportedModel, match=f"{name} cannot be exported"):
        getattr(lesson, method)(tmp_path / "old")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("m.c", {"name": "2x"}, "start with a letter"),
        ("m.c", {"name": "a(){}\n"}, "start with a letter"),
        ("m.c", {"dtype": "float16"}, "'float64' or 'float32'"),
        ("absent/m.c", {}, "Cannot write"),
    ],
)
def test_bad_arguments(path, options, message, tmp_path):
    with pytest.raises(TeachingError, match=message):
        make_set().to_c(tmp_path / path, **options)
    assert not list(tmp_path.iterdir())


def test_without_the_extra_only_onnx_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "teachset.export.onnx_file", raising=False)
    with pytest.raises(TeachingError, match="pip install onnx"):
        make_set().to_onnx(tmp_path / "m.onnx")
    make_set().to_c(tmp_path / "m.c")
    assert [path.name for path in tmp_path.iterdir()] == ["m.c"]


@pytest.mark.filterwarnings("default:In float32")
def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lesson = make_set()
    lesson.save("set")
    cancelling().save("fragile")

    def run(line, status=0):
        result = CliRunner().invoke(main, f"export {line}", catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    assert "Wrote m.c" in run("set -o m.c --name pump --float32")
    found = run_c(tmp_path / "m.c", lesson.X, "pump")["scores"]
    assert found.dtype == np.float32
    assert found.ravel() == pytest.approx(lesson.fit().decision_function(lesson.X), abs=1e-5)
    run("set -o m.onnx")
    assert run_onnx(tmp_path / "m.onnx", lesson.X)["label"].tolist() == lesson.y.tolist()
    assert "leave out --float32" in run("fragile -o f.c --float32")
    assert "end in .c, .h or .onnx" in run("set -o m.txt", 2)
    assert "--name does not apply" in run("set -o n.onnx --name pump", 2)
    assert "--name starts" in run("set -o n.c --name a-b", 2)
    run("absent -o n.c", 2)
    assert not list(tmp_path.glob("n.*"))


def test_the_manuals_c_program_runs_and_its_table_lists_every_formula(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs/shipping.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, flags=re.S)), {})
    Path("main.c").write_text(re.search(r"```c\n(.*?)```", page, flags=re.S)[1])
    subprocess.run(["gcc", *STRICT, "-O2", "main.c", "-lm"], check=True)
    assert subprocess.run("./a.out", capture_output=True, check=True).stdout == b"1\n"
    assert all(f"`{kind.__name__}`" in page for kind in FORWARD)
