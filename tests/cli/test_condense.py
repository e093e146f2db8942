"""``condense``, ``update`` and ``merge``, from files to a stock fit."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import dump_svmlight_file

import teachset
from condensed import fit, gap, table
from teachset.cli import main
from teachset.condensing.builders.job import Draft

X, Y = table(800)
DATA = X.assign(outcome=Y)


@pytest.fixture(autouse=True)
def _four_sites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Drawing the page takes longer than all the rest.
    monkeypatch.setattr(teachset, "write_report", lambda path, *rest: path.write_text("page"))
    for k in range(4):
        DATA[200 * k : 200 * k + 200].to_csv(f"{k}.csv", index=False)


def run(line, status=0):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == status, result.output
    return result


def off_the_pooled_fit(folder, X=X, y=Y):
    lesson = teachset.load(folder)
    return gap(lesson.fit(), fit(lesson.learner(), (X, y)), X)


@pytest.mark.slow
def test_sites_are_refused_until_they_share_a_learner_and_then_merge_and_update():
    for k in 0, 1:
        run(f"condense {k}.csv --fit logistic --size 50 -o s{k}")
    assert "In s0 and s1, the step 'encode'" in (refusal := run("merge s0 s1 -o m", 1).output)
    assert "--like" in refusal
    DATA[200:400].iloc[:, ::-1].to_csv("1.csv", index=False, sep=";")
    for k in 1, 2:
        run(f"condense {k}.csv --like s0 --size 50 -o s{k}")
    run("merge s0 s1 s2 --size 50 -o m")
    report = json.loads(run("update m 3.csv -o m --json").stdout)
    assert (report["stands_for"], report["size"] <= 50, report["warnings"]) == (800, True, [])
    assert off_the_pooled_fit("m") < 0.02
    assert list(pd.read_csv("m/rows.csv")) == ["age", "dose", "town", "weight", "outcome"]


def test_many_files_are_merged_in_a_tree_even_if_each_lacks_a_class_or_a_category(monkeypatch):
    monkeypatch.setattr("teachset.condensing.tree._BRANCHES", 3)
    monkeypatch.setattr("teachset.cli.fitting.survey._PILOT_ROWS", 240)
    gappy = DATA.assign(dose=DATA["dose"].mask(DATA.index == 700))
    for k, (_, own) in enumerate(gappy.groupby(["outcome", "town"])):
        own.to_csv(f"{k}.csv", index=False)
    files = " ".join(f"{k}.csv" for k in range(6))
    report = json.loads(run(f"condense {files} --fit logistic --size 30 -o all --json").stdout)
    assert (report["stands_for"], report["size"] <= 30) == (800, True)
    assert "No learner was fitted to all 800 rows" in report["notes"][0]
    assert teachset.load("all").sample_weight.sum() == pytest.approx(800)
    assert off_the_pooled_fit("all", gappy[list(X)]) < 0.02


def test_a_sets_own_rows_are_condensed_again_with_their_weights():
    numbers = DATA.drop(columns=["town", "outcome"])
    numbers.to_csv("all.csv", index=False)
    run("condense all.csv --fit ridge --teacher select --size 20 -o first")
    run("condense first/rows.csv --like first --weight weight -o again")
    assert len(teachset.load("again")) == 3
    assert off_the_pooled_fit("again", numbers[["age"]], numbers["dose"].to_numpy()) < 1e-3


def test_a_new_class_in_a_batch_is_kept_and_rows_with_no_label_are_reported():
    run("condense 0.csv --fit logistic --size 30 -o s")
    labels = np.where(X["dose"] > 1, "maybe", Y)
    DATA.assign(outcome=["", *labels[1:]]).to_csv("new.csv", index=False)
    output = run("update s new.csv -o s").output
    assert "Left out 1 row with no label, from line 2" in output
    assert "'maybe' are kept" in output
    assert teachset.load("s").fit().classes_.tolist() == ["maybe", "no", "yes"]


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("condense 0.csv 0.csv", 2, "given twice"),
        ("condense 0.csv --like s --C 2", 2, "--C does not apply"),
        ("condense 0.csv --fit online-perceptron", 2, "is not one of 'svc'"),
        ("condense 0.csv --weight dose", 2, "a weight must be a number of at least 0"),
        ("condense 0.csv short.csv", 2, "name this file first"),
        ("condense 0.csv loud.csv", 2, "0.csv has 'no' and loud.csv has 'NO'"),
        ("condense 0.csv words.csv", 2, "numbers in 0.csv, and text in words.csv"),
        ("condense 0.csv --fit logistic --size 2 --tolerance 0", 1, "That set is in out"),
    ],
)
def test_what_cannot_be_done_is_named(line, status, cause):
    DATA.drop(columns="age").to_csv("short.csv", index=False)
    DATA.assign(outcome=np.char.upper(Y)).to_csv("loud.csv", index=False)
    DATA.assign(age="old").to_csv("words.csv", index=False)
    assert cause in " ".join(run(f"{line} -o out", status).output.split())


def test_later_files_are_read_in_the_first_ones_columns():
    other = DATA[200:400].rename(columns=str.upper).assign(visit=1).iloc[:, ::-1]
    other.assign(TOWN=other["TOWN"].replace("Ely", "ELY")).to_csv("1.csv", index=False)
    output = run("condense 0.csv 1.csv --fit logistic --size 30 -o s").output
    assert "Left out 'visit', which the first file does not have" in output
    assert "0.csv has 'Ely' and 1.csv has 'ELY'" in teachset.load("s").report.warnings[0]
    assert teachset.load("s").report.stands_for == 400


def test_files_that_each_lack_a_column_are_taken_once_it_is_added_empty():
    DATA[:200].assign(ward=["a", "b"] * 100).to_csv("0.csv", index=False)
    (other := DATA[200:400].assign(visit=1)).to_csv("1.csv", index=False)
    line = "condense 0.csv 1.csv --label outcome --fit logistic --size 30 -o s"
    refusal = " ".join(run(line, 2).output.split())
    assert "with empty cells" in refusal
    assert "name this file first" not in refusal
    other.assign(ward="").to_csv("1.csv", index=False)
    run(line)


def test_labels_that_one_file_tells_apart_by_case_are_classes():
    DATA[:200].assign(outcome=[*Y[:180], *["NO"] * 20]).to_csv("0.csv", index=False)
    run("condense 0.csv 1.csv --text outcome --fit logistic --size 30 -o s")
    assert set(teachset.load("s").y) == {"NO", "no", "yes"}
    DATA.assign(outcome=np.char.replace(Y, "no", "No")).to_csv("1.csv", index=False)
    assert "1.csv has 'No'" in run("condense 0.csv 1.csv --text outcome -o t", 2).output


def test_files_with_no_header_keep_their_label_where_it_was():
    numbers = pd.DataFrame({"y": Y == "yes", "x2": X["dose"], "x3": X["age"] > 50}).astype(float)
    for k in range(4):
        numbers[200 * k : 200 * k + 200].to_csv(f"{k}.csv", index=False, header=False)
    run("condense 0.csv 1.csv 2.csv --label 1 --fit logistic --size 30 -o s")
    run("update s 3.csv -o s")
    assert off_the_pooled_fit("s", numbers[["x2", "x3"]], (Y == "yes").astype(int)) < 0.02
    numbers.assign(spare=1).to_csv("wide.csv", index=False, header=False)
    assert "No header says" in run("update s wide.csv -o s", 2).output
    run("update s wide.csv --label 1 --drop 4 -o s")


def test_a_feature_named_weight_is_not_taken_for_the_weights():
    DATA.rename(columns={"age": "weight"}).to_csv("0.csv", index=False)
    run("condense 0.csv --fit logistic --size 30 -o s")
    assert "Pass --weight weight_2." in run("condense s/rows.csv --like s -o t", 2).output
    run("condense s/rows.csv --like s --weight weight_2 --size 30 -o t")
    assert teachset.load("t").sample_weight.sum() == pytest.approx(800)


def test_libsvm_files_may_end_at_different_features():
    points = np.column_stack([X["dose"], X["age"] / 50, X.index >= 400])
    for k, own in enumerate(np.split(np.arange(800), 2)):
        dump_svmlight_file(points[own], Y[own] == "yes", f"{k}.libsvm", zero_based=False)
    run("condense 0.libsvm 1.libsvm --fit logistic --size 30 -o s")
    frame = pd.DataFrame(points, columns=["x1", "x2", "x3"])
    assert off_the_pooled_fit("s", frame, (Y == "yes").astype(int)) < 0.02


def test_a_rare_class_late_in_a_file_reaches_the_pilot(monkeypatch):
    monkeypatch.setattr("teachset.cli.fitting.survey._PILOT_ROWS", 100)
    named = DATA.assign(name=DATA.index.map("p{}".format), outcome=[*Y[:-3], *["rare"] * 3])
    for k in 0, 1:
        named[k::2].to_csv(f"{k}.csv", index=False)
    run("condense 0.csv 1.csv --label outcome --fit logistic --size 40 -o s")
    lesson = teachset.load("s")
    assert lesson.sample_weight[lesson.y == "rare"].sum() == pytest.approx(3)


def test_made_rows_from_several_files_are_compared_with_the_records():
    (coarse := DATA.drop(columns="dose").assign(age=X["age"] // 20))[:400].to_csv(
        "0.csv", index=False
    )
    coarse[400:].to_csv("1.csv", index=False)
    run("condense 0.csv 1.csv --fit logistic --decimals 0 --max-iter 5 --size 8 -o s")
    lesson = teachset.load("s")
    copies = len(lesson.X.merge(coarse[["age", "town"]].drop_duplicates()))
    assert any(f"At least {copies} of the" in text for text in lesson.report.warnings)
    run("condense 1.csv --like s --size 8 -o t")
    assert teachset.load("t").indices is None


def test_a_sets_rows_keep_their_guarded_text_and_need_their_weights():
    run("condense 0.csv --fit logistic --size 30 -o s")
    assert "Pass --weight weight" in run("update s s/rows.csv -o t", 2).output
    run("condense s/rows.csv --like s --weight weight --size 30 -o t")
    assert sorted(teachset.load("t").X["town"]) == sorted(teachset.load("s").X["town"])
    assert "=Hull" in set(teachset.load("t").X["town"])


def test_a_batch_that_would_spoil_the_set_is_refused_or_warned_of():
    DATA[:200].assign(w=2).to_csv("0.csv", index=False)
    run("condense 0.csv --fit logistic --label outcome --weight w --size 30 -o s")
    before = Path("s/rows.csv").read_bytes()
    DATA.rename(columns={"outcome": "smoker"}).to_csv("other.csv", index=False)
    DATA.assign(outcome=(Y == "yes").astype(int)).to_csv("coded.csv", index=False)
    for line, cause in [
        ("other.csv", "The set's label is 'outcome'"),
        ("1.csv --label town", "one of the model's features"),
        ("coded.csv", "none is one of the model's classes"),
    ]:
        assert cause in " ".join(run(f"update s {line} -o s", 2).output.split())
    assert Path("s/rows.csv").read_bytes() == before
    output = " ".join(run("update s other.csv --label smoker -o s").output.split())
    assert "these rows each weigh 1" in output
    assert "the fit to the first rows alone" in output


def test_a_failed_set_does_not_replace_the_one_that_it_came_from(monkeypatch):
    run("condense 0.csv --fit logistic --size 30 -o s")
    before = Path("s/rows.csv").read_bytes()

    def swapped(job, size):
        """The last rows, each with the other label."""
        sample = job.data[-size:]
        return Draft(job.X[-size:], replace(sample, classes=1 - sample.classes))

    monkeypatch.setattr("teachset.condensing.method.real_rows", swapped)
    assert "is left as it was" in " ".join(run("update s 1.csv -o s", 1).output.split())
    assert Path("s/rows.csv").read_bytes() == before
    assert "worse than as many weighted random rows" in run("update s 1.csv -o t").output


def test_a_set_that_loses_a_class_does_not_replace_the_one_that_it_came_from(monkeypatch):
    run("condense 0.csv --fit logistic --size 30 -o s")
    lesson = teachset.load("s")
    lost = replace(lesson.report.classes[0], missed=0.8)
    worse = replace(lesson, report=replace(lesson.report, classes=(lost,)))
    monkeypatch.setattr(type(lesson), "update", lambda *rows, **options: worse)
    assert "is mostly lost" in run("update s 1.csv -o s", 1).output
    assert teachset.load("s").report == lesson.report
    one_row = replace(lesson.report, classes=(replace(lost, rows=1),))
    worse = replace(lesson, report=replace(one_row, n_eval=10))  # Each stands for 20.
    assert "is mostly lost" in run("update s 1.csv -o s", 1).output
    worse = replace(lesson, report=one_row)
    run("update s 1.csv -o s")
