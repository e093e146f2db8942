"""``teachset predict`` against the stock learner, refitted to the set."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer
from sklearn.svm import SVC

import teachset
from saved_sets import make_set
from teachset import Report, TeachingSet
from teachset.cli.fitting import answers

RNG = np.random.default_rng(0)
X = pd.DataFrame({"depth": RNG.uniform(1, 9, 90).round(2), "flow": RNG.normal(size=90).round(2)})
KINDS = np.where(X.depth + X.flow > 5, "=leak", "ok")


def written():
    return pd.read_csv("answers.csv", keep_default_na=False)


def test_every_row_gets_its_answer_in_order(run, no_page, monkeypatch):
    monkeypatch.setattr(answers, "_BATCH", 89)
    table = X.assign(site=RNG.choice(["a", "b"], 90), state=KINDS)
    table.loc[7, "depth"] = np.nan  # So that the model gets an imputer.
    table.to_csv("rows.csv", index=False)
    run("teach rows.csv --fit logistic --size 12 --metric probability -o out")
    table.loc[3, "depth"], table.loc[4, "site"] = np.nan, "new"
    student, fresh = teachset.load("out").fit(), table.drop(columns="state")
    # Neither other columns, nor their order, nor labels that it does not know make a difference.
    table.assign(state=["?", "other", "ok"] * 30, id=range(90)).iloc[:, ::-1].to_parquet("new")
    result = run("predict out new -o answers.csv")
    assert "'new'" in result.stderr
    assert "Wrote 90 answers" in result.stdout
    found = written()
    assert list(found) == ["state", "P(=leak)", "P(ok)"]
    assert found.state.tolist() == [{"=leak": "'=leak"}.get(k, k) for k in student.predict(fresh)]
    np.testing.assert_allclose(found.iloc[:, 1:], student.predict_proba(fresh), atol=1e-12)


@pytest.mark.parametrize(
    ("keeps", "width"), [("predictions", 1), ("boundary", 1), ("parameters", 3), ("training", 3)]
)
def test_probabilities_are_written_only_if_they_are_kept(run, keeps, width):
    make_set(X=X, y=KINDS, _learner=LogisticRegression(), report=Report(size=90, keeps=keeps)).save(
        "out"
    )
    X[:1].to_csv("new.csv", index=False)
    output = run("predict out new.csv -o answers.csv").output
    assert written().shape == (1, width)
    assert ("No probabilities" in output) == (width == 1)


def test_several_outputs_from_a_table_with_no_header_and_an_empty_line(run):
    lesson = TeachingSet.from_rows(X.to_numpy(), -(X.to_numpy() ** 2), Ridge())
    lesson.save("out")
    Path("new.csv").write_text("1.5,2\n,\n3,4.5\n")
    assert "get no answer: 2." in run("predict out new.csv -o answers.csv").output
    assert list(written()) == ["label0", "label1"]
    np.testing.assert_allclose(written(), lesson.fit().predict([[1.5, 2], [3, 4.5]]))


@pytest.mark.parametrize(
    ("body", "line"),
    [(",\n1,30\n8,70\n", 2), ("1,30\n8,70\n,\n", 4), ("1,10\n1,10\n2,20\n1,20\n5,60\n", 6)],
)
def test_a_line_that_gets_no_answer_brings_a_warning_whose_advice_works(run, body, line):
    TeachingSet.from_rows(X, X.flow, make_pipeline(SimpleImputer(), Ridge())).save("out")
    Path("new.csv").write_text(text := f"depth,flow\n{body}\n")
    assert f"get no answer: {line}." in run("predict out new.csv -o answers.csv").stderr
    Path("new.csv").write_text(text.replace("\n,\n", "\nNA,NA\n"))
    assert not run("predict out new.csv --keep-rows -o answers.csv").stderr
    assert len(written()) == body.count("\n")


@pytest.mark.parametrize(
    ("text", "passed"),
    [
        ("depth\n1\n\n2\n", "3."),
        ('{"depth": 1}\n\n{"depth": 2, "note": "a\\nb"}\n\n{"depth": 3}\n', "2, 4."),
        ('depth,note\n1,"a\nb"\n2,c\n  \n', ""),
        ("My rows\n1.5\n2.5\n", ""),
    ],
)
def test_only_lines_that_shift_the_answers_are_named(run, text, passed):
    TeachingSet.from_rows(X[["depth"]], X.flow, Ridge()).save("out")
    Path("new").write_text(text)
    flags = "--no-header --skip-rows 1" * text.startswith("My")
    warning = run(f"predict out new {flags} -o answers.csv").stderr
    assert f"no answer: {passed}" in warning if passed else not warning


def test_documents(run):
    texts = ["good fine", "bad poor", "fine day", "poor day"]
    learner = make_pipeline(CountVectorizer(), SVC(kernel="linear"))
    TeachingSet.from_rows(texts, ["007", "no"] * 2, learner).save("out")
    Path("new.csv").write_text("text\npoor\nfine weather\n")
    run("predict out new.csv -o answers.csv")
    assert Path("answers.csv").read_text() == "label\nno\n007\n"


def test_libsvm_rows_are_counted_as_the_set_was(run):
    rows = np.column_stack([X.flow, X.depth, X.flow**2])
    lesson = make_set(X=rows, y=KINDS == "ok", _learner=SVC(), _zero_based=True)
    lesson.save("out")
    rows[:, 0] = 0
    dump_svmlight_file(rows, np.zeros(90), "new.txt", zero_based=True)
    run("predict out new.txt -o answers.csv")
    assert written().label.tolist() == lesson.fit().predict(rows).tolist()


def test_a_refusal_names_its_cause_and_keeps_the_old_file(run):
    learner = make_pipeline(PowerTransformer("box-cox"), Ridge())
    TeachingSet.from_rows(X.abs() + 1, X.flow, learner).save("out")
    Path("answers.csv").write_text("kept")
    (X.abs() + 1).mask(X.index.to_series() == 77, -1, axis=0).to_csv("new.csv", index=False)
    assert "cannot take line 79" in run("predict out new.csv -o answers.csv", 2).output
    X[["flow"]].to_csv("few.csv", index=False)
    assert "lacks: 'depth'" in run("predict out few.csv -o answers.csv", 2).output
    assert Path("answers.csv").read_text() == "kept"
    assert "would replace" in run("predict out new.csv -o ./new.csv", 2).output
    assert "would replace" in run("predict out new.csv -o out/rows.csv", 2).output
    Path("out/model.skops").touch()
    assert "would replace" in run("predict out new.csv -o out/model.skops", 2).output
    assert "written as CSV" in run("predict out new.csv -o answers.xlsx", 2).output
    (X.abs() + 1).to_csv("new.csv", index=False)
    assert "Cannot write" in run("predict out new.csv -o absent/answers.csv", 2).output
