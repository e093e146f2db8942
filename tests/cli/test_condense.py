"""``condense``, ``update`` and ``merge``, from files to a stock fit."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import teachset
from condensed import fit, gap, table
from teachset.cli import main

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
    monkeypatch.setattr("teachset.cli.fitting.files._PILOT_ROWS", 240)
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
        ("condense 0.csv --fit online-perceptron", 1, "cannot condense rows for this Perceptron"),
        ("condense 0.csv --weight dose", 2, "a weight must be a number of at least 0"),
        ("condense 0.csv short.csv", 2, "0.csv and short.csv do not match"),
        ("condense 0.csv words.csv", 2, "numbers in 0.csv, and text in words.csv"),
        ("condense 0.csv --fit logistic --size 2 --tolerance 0", 1, "That set is in out"),
    ],
)
def test_what_cannot_be_done_is_named(line, status, cause):
    DATA.drop(columns="age").to_csv("short.csv", index=False)
    DATA.assign(age="old").to_csv("words.csv", index=False)
    assert cause in " ".join(run(f"{line} -o out", status).output.split())
