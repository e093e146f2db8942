"""LIBSVM's files through the command, judged by the real svm-train and svm-predict."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import teachset
from libsvm_tools import dump, needs_libsvm, svm_predict, svm_train
from teachset.store.models import save_model

pytestmark = [needs_libsvm, pytest.mark.usefixtures("no_page")]

FULL = np.random.default_rng(0).normal(size=(120, 4)).round(3)
Y = (FULL[:, 1] - 2 * FULL[:, 2] > 0).astype(int)
NO_FIRST, NO_LAST = FULL * [0, 1, 1, 1], FULL * [1, 1, 1, 0]


def agreement(result, model, X, zero_based):
    """Between the model and the one that svm-train makes of the set, by svm-predict."""
    student = svm_train(Path("set.txt"), re.search("svm-train (.*)", result.stdout)[1])
    return np.mean(svm_predict(student, X, zero_based) == svm_predict(model, X, zero_based))


@pytest.mark.parametrize(
    ("trained_on", "given", "zero_based"),
    [
        (FULL, FULL, True),
        (FULL, NO_FIRST, True),
        (NO_FIRST, FULL, True),
        (NO_FIRST, NO_FIRST, True),
        (NO_LAST, FULL, False),
        (FULL, NO_LAST, False),
    ],
    ids=range(6),
)
def test_the_model_the_data_and_the_set_count_alike(run, trained_on, given, zero_based):
    model = svm_train(dump(Path("train.txt"), trained_on, Y, zero_based), "-t 0")
    dump(Path("rows.txt"), given, Y, zero_based)
    result = run(f"teach rows.txt --model {model} --C 1 --libsvm set.txt -o out")
    assert agreement(result, model, given, zero_based) == 1
    line = f"verify out --model {model} --C 1 --data rows.txt --json"
    accuracy = np.mean(svm_predict(model, given, zero_based) == Y)
    assert json.loads(run(line).stdout)["student_accuracy"] == accuracy > 0.9
    run(f"verify out --model {model} --C 1")


def test_a_dense_table_that_fits_a_model_in_two_ways_needs_a_flag(run):
    model = svm_train(dump(Path("train.txt"), NO_FIRST, Y, zero_based=True), "-t 0")
    np.savetxt("rows.csv", np.column_stack([NO_FIRST, Y]), delimiter=",")
    line = f"teach rows.csv --label 5 --model {model} --C 1 --libsvm set.txt -o out"
    assert "--zero-based" in run(line, 2).stderr
    assert agreement(run(f"{line} --zero-based"), model, NO_FIRST, zero_based=True) == 1


@pytest.mark.parametrize(("X", "flag"), [(NO_FIRST, "--zero-based"), (NO_LAST, "--one-based")])
def test_data_follow_a_scikit_learn_model_or_ask(run, X, flag):
    dump(Path("rows.txt"), X, Y, zero_based=flag == "--zero-based")
    line = "teach --eval-data rows.txt --model model.skops --json -o out"
    save_model(model := LogisticRegression().fit(X, Y), Path("model.skops"))
    assert json.loads(run(line).stdout)["target_accuracy"] == model.score(X, Y)
    save_model(model := LogisticRegression().fit(FULL, Y), Path("model.skops"))
    assert flag in run(line, 2).stderr
    assert json.loads(run(f"{line} {flag}").stdout)["target_accuracy"] == model.score(X, Y)


def test_an_index_0_contradicts_one_based(run):
    model = svm_train(dump(Path("rows.txt"), FULL, Y, zero_based=True), "-t 0")
    for source in ["rows.txt", f"--model {model} --C 1"]:
        assert "has an index 0" in run(f"teach {source} --one-based -o out", 2).stderr


def test_a_regressors_tube(run):
    model = svm_train(dump(Path("rows.txt"), FULL[:, :2], FULL[:, 0]), "-s 3 -c 4 -p 0.25")
    line = f"teach rows.txt --model {model} --C 4 --size 8 --max-iter 10 --libsvm set.txt -o out"
    assert "--epsilon must be given" in run(line, 2).stderr
    assert "-p 0.25" in run(f"{line} --epsilon 0.25").stdout
    run(f"verify out --model {model} --C 4 --epsilon 0.25 --data rows.txt --tolerance 0.5")


def test_class_weights(run):
    model = svm_train(dump(Path("rows.txt"), FULL, 2 * Y - 1), "-t 0 -w-1 3 -w1 0.5")
    flags = f"--model {model} --C 1 --class-weight -1:3,+1:0.5"
    result = run(f"teach rows.txt {flags} --libsvm set.txt -o out")
    assert teachset.load("out").learner().class_weight == {-1: 3, 1: 0.5}
    assert agreement(result, model, FULL, zero_based=False) == 1
    run(f"verify out {flags}")
    assert "is a classifier" in run(f"verify out {flags} --epsilon 1", 2).stderr
    save_model(SVC().fit(FULL, Y), Path("model.skops"))
    assert "its own settings" in run("verify out --model model.skops --epsilon 1", 2).stderr


def test_probabilities_are_kept(run):
    model = svm_train(dump(Path("rows.txt"), FULL[:, 1:3], Y), "-b 1")
    run(f"teach rows.txt --model {model} --C 1 --metric probability --size 12 --max-iter 30 -o out")
    found = (
        teachset.load("out").fit().predict_proba(pd.DataFrame(FULL[:, 1:3], columns=["x1", "x2"]))
    )
    wanted = svm_predict(model, FULL[:, 1:3], probabilities=True)[:, 0]
    assert np.abs(found[:, Y[0]] - wanted).mean() < 0.03


def test_a_nu_model_needs_no_cost(run):
    model = svm_train(dump(Path("rows.txt"), FULL, Y), "-s 1")
    run(f"teach rows.txt --model {model} --learner svc --size 4 --max-iter 10 -o out")
    assert teachset.load("out").report.disagreement < 0.2


def test_liblinear_is_refused_by_name(run):
    Path("model").write_text("solver_type L2R_LR\nnr_class 2\nlabel 1 0\nnr_feature 1\nw\n1\n")
    assert "LIBLINEAR" in run("teach --model model -o out", 2).stderr
