"""Beside its cleaned columns, a table has each cell as the file spells it."""

import csv

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teachset.tables import TableOptions, read_table

CELLS = [" a", "b ", "NA", "001", "e\u0301", " ", "p\tq", None, "z"]


def column(path, name, **options):
    return read_table(path, TableOptions(**options), ()).written([name])[name].tolist()


def test_each_format_keeps_the_spelling(tmp_path):
    rows = [("n", "k"), *enumerate(CELLS)]
    (tmp_path / "a.csv").write_text("".join(f"{n},{k or ''}\n" for n, k in rows), "utf-8")
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    lines = ["@relation r", "@attribute n real", "@attribute k string", "@data"]
    lines += [f"{n},\t'{k}'" if k else f"{n},?" for n, k in rows[1:]]
    (tmp_path / "a.arff").write_text("\n".join(lines), "utf-8")
    for name in ["a.csv", "a.xlsx", "a.arff"]:
        assert column(tmp_path / name, "k") == CELLS


def test_quotation_marks_tell_empty_text_from_nothing(tmp_path):
    (tmp_path / "a.csv").write_text('Title\nn,k\n1,""\n2,\n3, " a, ""b"""\n,\n\nSource: us\n')
    written = read_table(tmp_path / "a.csv").written(["k"])["k"]
    assert written.to_dict() == {3: "", 4: None, 5: ' a, "b"', 6: None}


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(*[st.text(' ,"\r\na\t', min_size=1, max_size=5)] * 2), min_size=1, max_size=5
    )
)
def test_any_cells_come_back(tmp_path, rows):
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("p", "q", "n"), *((*row, 1) for row in rows)])
    table = read_table(tmp_path / "a.csv", TableOptions(delimiter=",", keep_rows=True), ())
    assert list(table.written(["p", "q"]).itertuples(index=False)) == rows


@pytest.mark.parametrize(
    "documents",
    [
        ["room 1 is", "room 2 was", "room 3 too", "room 4 not"],
        ["so; be it", "not; so", "it; is", "or; not"],
        ["a|b", "c\td", "e", "f;g", "h|i"],
        ["", "1.50", "NA", " ", "Total"],
        ["short", "long " * 40_000],
    ],
    ids=range(5),
)
@pytest.mark.parametrize("columns", [["text"], ["text", "label"]], ids=["alone", "labelled"])
def test_documents_are_neither_split_nor_skipped(tmp_path, documents, columns):
    table = pd.DataFrame({"text": documents, "label": range(len(documents))})
    table[columns].to_csv(tmp_path / "a.csv", index=False)
    assert [cell or "" for cell in column(tmp_path / "a.csv", "text", documents=True)] == documents
