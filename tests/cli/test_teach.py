import json
from dataclasses import fields
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import teachset
from teachset.cli.fitting.kinds import KINDS
from teachset.store.models import load_model, save_model


@pytest.fixture
def table(run):
    """Two features, a class that a line separates, and a number that depends on both."""
    a, b = np.random.default_rng(0).normal(size=(2, 160)).round(4)
    frame = pd.DataFrame({"a": a, "b": b, "amount": 5 + a - 2 * b})
    frame["side"] = np.where(a + b > 0, "[red]up", "=down")
    frame.drop(columns="amount").to_csv("classes.csv", index=False)
    frame.drop(columns="side").to_csv("amounts.csv", index=False)
    return frame


def test_a_bundled_set_gives_a_whole_folder_that_a_stock_learner_can_use(run):
    result = run("teach iris --size 6 --max-iter 20 --libsvm rows.svm -o out")
    assert result.stderr == ""
    assert "svm-train -s 0 -t 2" in result.stdout
    assert "target accuracy" in result.stdout
    assert "student accuracy" in result.stdout
    names = {path.name for path in Path("out").iterdir()}
    assert {"rows.csv", "manifest.json", "report.html", "model.skops"} <= names
    assert "setosa" in Path("out/report.html").read_text(encoding="utf-8")
    rows, lesson = pd.read_csv("out/rows.csv"), teachset.load("out")
    student = lesson.learner().fit(rows.drop(columns="label"), rows["label"])
    assert len(student.classes_) == 3
    assert load_svmlight_file("rows.svm")[0].shape[0] == len(rows) <= 6


def test_a_page_that_fails_does_not_cost_the_set(run, monkeypatch):
    def fail(path, *rest):
        assert len(teachset.load("out")) <= 6
        path.write_text("half a page")
        raise RuntimeError("no font")

    monkeypatch.setitem(vars(teachset), "write_report", fail)
    result = run("teach iris --size 6 --max-iter 5 -o out")
    assert "report.html could not be written: RuntimeError('no font')" in result.stderr
    assert "Wrote rows.csv, manifest.json, model.skops in out." in result.stdout
    assert {path.name for path in Path("out").iterdir()} == {
        "manifest.json",
        "model.skops",
        "rows.csv",
    }


@pytest.mark.usefixtures("table", "no_page")
class TestFitting:
    @pytest.mark.parametrize("name", KINDS)
    def test_every_learner_is_taught_and_its_saved_target_verifies(self, run, name):
        if name in ("poisson", "gamma"):
            assert "takes no label" in run(f"teach amounts.csv --fit {name} -o out", 2).stderr
            positive = pd.read_csv("amounts.csv").eval("amount = 1.2 ** amount")
            positive.to_csv("amounts.csv", index=False)
        data = "classes.csv" if KINDS[name].classifies else "amounts.csv"
        steps = "--max-iter 15" if KINDS[name].kernels else ""
        report = json.loads(
            run(f"teach {data} --fit {name} --size 12 {steps} --json -o out").stdout
        )
        assert list(report) == [field.name for field in fields(teachset.Report)]
        assert report["n_eval"] == 40
        assert report["size"] <= 12
        if KINDS[name].classifies:
            assert report["student_accuracy"] > 0.85
        else:
            assert "R^2" in report["notes"][0]
        run(f"verify out --model out/model.skops --data {data} --tolerance 0.2")

    @pytest.mark.parametrize(
        ("flags", "most"),
        [
            ("--fit perceptron --kernel linear --teacher exact", 3),
            ("--fit perceptron --kernel poly --degree 2 --coef0 1 --paired", 11),
            ("--fit perceptron --sigma 2 --taylor-degree 2 --anchors 1", 11),
            ("--fit logistic --weighted", 2),
            ("--teacher select --size 8", 8),
        ],
    )
    def test_every_teacher_is_reachable(self, run, flags, most):
        run(f"teach classes.csv {flags} -o out")
        assert 2 <= len(teachset.load("out")) <= most

    def test_settings_reach_the_learner_and_the_teacher(self, run):
        few = "--size 4 --max-iter 5"
        run(f"teach classes.csv --C 3 --sigma 2 --scale none --bounds -1:1 {few} -o out")
        model = load_model(Path("out/model.skops"))
        assert (model.C, model.gamma) == (3, 0.125)
        assert teachset.load("out").X.abs().max(axis=None) <= 1

    def test_bounds_go_by_name(self, run, table):
        first, second = table.columns[:2]
        bounds = f"--bounds '{first}=0:0.5' --bounds '{second}=-1:0'"
        run(f"teach classes.csv {bounds} --size 4 --max-iter 5 -o out")
        rows = teachset.load("out").X
        assert rows[first].between(0, 0.5).all()
        assert rows[second].between(-1, 0).all()

    def test_a_spreadsheet_export_gives_the_same_rows(self, run, table):
        text = table.drop(columns="amount").to_csv(sep=";", decimal=",", index=False)
        Path("export.csv").write_bytes(f"Survey;;\r\n\r\n{text}".encode("utf-16"))
        run("teach classes.csv --fit logistic -o clean")
        said = run("teach export.csv --label ' SIDE' --fit logistic -o out").stdout
        assert "semicolons" in said
        assert Path("out/rows.csv").read_bytes() == Path("clean/rows.csv").read_bytes()
        assert Path("out/rows.csv").read_text().startswith("a,b,side\n")

    def test_text_and_missing_values(self, run, table):
        frame = table.drop(columns="amount")
        frame.insert(0, "id", [f"row {i}" for i in range(160)])
        frame.insert(1, "zone", ["01", "02", "NA", ""] * 40)
        frame.loc[::9, "a"] = frame.loc[3, "side"] = np.nan
        frame.to_csv("gaps.csv", index=False)
        said = run("teach gaps.csv --text zone --size 16 -o out").stdout
        assert "Left out 1 row with no label, from line 5" in said
        assert "Left out the column 'id'" in said
        assert teachset.load("out").report.disagreement <= 0.15
        run("verify out --model out/model.skops --data gaps.csv")

    def test_classes_are_chosen_by_name(self, run):
        run("teach iris --classes Setosa,virginica --fit perceptron --kernel linear -o out")
        assert set(teachset.load("out").y) == {"setosa", "virginica"}
        said = run("verify out --model out/model.skops --data iris").stdout
        assert "Left out 50 rows" in said

    @pytest.mark.parametrize(
        ("flags", "field"),
        [
            ("--metric worst-class --max-iter 15 --size 6", "worst_class"),
            ("--metric probability --fit logistic", "probability_error"),
        ],
    )
    def test_a_metric_is_aimed_at(self, run, flags, field):
        report = json.loads(run(f"teach classes.csv {flags} --json -o out").stdout)
        assert report["metric"] == flags.split()[1]
        assert report[field] < report["baseline"] / 4
        assert [one["label"] for one in report["classes"]] == ["=down", "[red]up"]

    @pytest.mark.parametrize(("decimals", "places"), [(0, 0), ("data", 4)])
    def test_rows_are_rounded(self, run, decimals, places):
        run(f"teach classes.csv --decimals {decimals} --size 4 --max-iter 10 -o out")
        rows = pd.read_csv("out/rows.csv")[["a", "b"]]
        assert rows.equals(rows.round(places))

    def test_select_gives_real_rows_with_weights(self, run, table):
        run("teach classes.csv --fit logistic --teacher select --weighted -o out")
        lesson, X = teachset.load("out"), table[["a", "b"]]
        assert len(lesson.X.merge(X)) == len(lesson.sample_weight) <= 4
        wanted = load_model(Path("out/model.skops")).predict_proba(X)
        np.testing.assert_allclose(lesson.fit().predict_proba(X), wanted, atol=1e-3)

    def test_class_weights_are_given_by_label(self, run):
        run("teach iris --fit ridge-classifier --class-weight Setosa:2,virginica=3 -o out")
        assert load_model(Path("out/model.skops"))[-1].class_weight == {"setosa": 2, "virginica": 3}

    @pytest.mark.parametrize("name", ["n", "Customer ID"])
    def test_a_row_number_is_warned_of_and_can_be_dropped(self, run, table, name):
        frame = table[["a", "b", "side"]].assign(count=np.arange(160) % 50)
        frame[name] = np.random.default_rng(0).permutation(160) * (1 if name == "n" else 977)
        frame.to_csv("numbered.csv", index=False)
        line = "teach numbered.csv --label side --fit logistic --json -o out"
        [warning] = [w for w in json.loads(run(line).stdout)["warnings"] if "row number" in w]
        assert f"--drop '{name}'" in warning
        assert "row number" not in run(f"{line} --drop '{name}'").output

    @pytest.mark.parametrize(("column", "fit"), [("b", "svc"), ("amount", "ridge")])
    def test_a_cell_whose_square_overflows_is_named(self, run, table, column, fit):
        table.loc[7, column] = -1.7e308
        table.drop(columns="amount" if fit == "svc" else "side").to_csv("huge.csv", index=False)
        said = run(f"teach huge.csv --fit {fit} -o out", 2).stderr
        assert f"Line 9, column '{column}': -1.7e+308 is too large" in said

    @pytest.mark.parametrize(
        ("flags", "status", "words"),
        [
            ("classes.csv --teacher exact", 1, "closed form"),
            ("text.csv --fit logistic --teacher exact", 1, "--teacher select"),
            ("classes.csv --teacher taylor", 1, "Taylor teaches"),
            ("classes.csv --fit logistic --teacher optimize", 1, "--teacher exact"),
            ("classes.csv --metric risk", 2, "metric"),
            ("amounts.csv --fit ridge --metric worst-class", 2, "metric"),
            ("classes.csv --fit perceptron --teacher exact", 1, "--teacher taylor"),
            ("classes.csv --metric probability", 2, "--fit logistic"),
            ("iris --size 2", 1, "--size 2 is below"),
        ],
    )
    def test_what_cannot_work_is_said_as_soon_as_it_is_known(
        self, run, table, flags, status, words
    ):
        table.assign(amount=["p", "q"] * 80).to_csv("text.csv", index=False)
        result = run(f"teach {flags} -o out", status)
        assert ("Fitted" in result.stdout) == ("--teacher" in flags)
        assert words in result.stderr

    def test_a_missed_tolerance_still_writes_the_closest_set(self, run):
        result = run("teach moons --size 2 --tolerance 0.001 --max-iter 5 --json -o out", 1)
        assert "That set is in out" in result.stderr
        assert json.loads(result.stdout)["size"] == len(teachset.load("out")) == 2


@pytest.mark.usefixtures("no_page")
class TestGivenModel:
    @pytest.fixture
    def model(self, table):
        model = LogisticRegression().fit(table[["a", "b"]], table["side"])
        save_model(model, Path("model.skops"))
        return model

    def test_columns_are_matched_by_name(self, run, table, model):
        other = table.rename(columns={"a": " A ", "b": "B"})[["side", "B", "amount", " A "]]
        other.assign(amount=["broken", *other["amount"][1:]]).to_csv("other.csv", index=False)
        line = "teach other.csv --model model.skops --eval-data classes.csv --json -o out"
        report = json.loads(run(line).stdout)
        assert report["n_eval"] == 160
        assert report["target_accuracy"] == model.score(table[["a", "b"]], table["side"])
        assert np.allclose(teachset.load("out").fit().coef_, model.coef_, rtol=1e-4)
        assert not Path("out/model.skops").exists()

    @pytest.mark.parametrize("name", ["label", "side"])
    def test_labels_that_the_model_does_not_know_are_named(self, run, table, model, name):
        run("teach --model model.skops -o out")
        line = "verify out --model model.skops --data other.csv --json"
        frame = table[["a", "b"]].assign(**{name: table["side"] + "."})
        frame.to_csv("other.csv", index=False)
        for command in (line, "teach --model model.skops --eval-data other.csv --json -o new"):
            report = json.loads(run(command).stdout)
            assert (report["n_eval"], report["target_accuracy"]) == (160, None)
            assert "'=down.'" in report["warnings"][0]
        assert "not one of the model's classes" in run(f"{line} --label {name}", 2).stderr

        frame[name] = ["flat"] * 10 + table["side"][10:].tolist()
        frame.to_csv("other.csv", index=False)
        report = json.loads(run(line).stdout)
        assert report["target_accuracy"] == model.score(table[["a", "b"]][10:], table["side"][10:])
        assert "Left out 10 rows with a label ('flat')" in report["warnings"][0]

    def test_a_missing_column_is_named(self, run, table, model):
        table.drop(columns="b").to_csv("other.csv", index=False)
        assert "lacks: 'b'" in run("teach other.csv --model model.skops -o out", 2).stderr

    def test_an_exact_set_needs_no_data(self, run, model):
        run("teach --model model.skops -o out")
        run("verify out --model model.skops")

    def test_without_names_the_label_is_found_by_its_values(self, run, table):
        X, y = table[["a", "b"]].to_numpy(), (table["a"] > 0).astype(float)
        save_model(LogisticRegression().fit(X, y), Path("model.skops"))
        np.savetxt("bare.csv", np.column_stack([y, X]), delimiter=",")
        run("teach bare.csv --model model.skops -o out")
        report = json.loads(run("verify out --model model.skops --data bare.csv --json").stdout)
        assert report["student_accuracy"] > 0.95
        assert "takes 2 features" in run("teach amounts.csv --model model.skops -o x", 2).stderr

    def test_any_model_can_be_imitated(self, run, table):
        joblib.dump(DecisionTreeClassifier().fit(table[["a", "b"]], table["a"] > 0), "tree.joblib")
        line = "teach classes.csv --model tree.joblib --size 6 --max-iter 10 -o out"
        assert "--allow-pickle" in run(line, 2).stderr
        assert "--teacher select" in run(f"{line} --allow-pickle", 1).stderr
        run("teach classes.csv --model tree.joblib --allow-pickle --size 6 --refits 50 -o own")
        assert type(teachset.load("own").learner()) is DecisionTreeClassifier
        run(f"{line} --allow-pickle --learner svc --C 5")
        lesson = teachset.load("out")
        assert lesson.learner()[-1].C == 5
        assert lesson.report.disagreement < lesson.report.baseline / 2
        assert "--learner auto chose" in run(f"{line}2 --allow-pickle --learner auto").stdout
        run("verify out2 --model tree.joblib --allow-pickle --data classes.csv --tolerance 0.1")
