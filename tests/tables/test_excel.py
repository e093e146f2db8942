import sys

import openpyxl
import pytest

from teachset import TeachingError
from teachset.tables import TableOptions, read_table

ROWS = [["a", "b", "kind"], [1.234, 2, "p"], [0.1, 4, "q"], [5, 6, "p"]]
VALUES = {"a": [1.234, 0.1, 5], "b": [2, 4, 6], "kind": ["p", "q", "p"]}


@pytest.fixture
def save(tmp_path):
    def save(merged=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_the_table_is_found_past_notes_a_title_and_a_margin(save):
    rows = [["Results"], [], *([None, *row] for row in ROWS)]
    table = read_table(save(Notes=[["Read me"]], Data=rows))
    assert table.frame.to_dict("list") == VALUES
    assert table.lines.tolist() == [4, 5, 6]
    assert "'Data'" in table.detected[0]


def test_merged_cells_are_filled_but_a_merged_title_stays_a_title(save):
    rows = [
        ["Results"],
        ["a", "b", "kind"],
        [1, 2, "p"],
        [3, 4],
        [5, None, "q"],
        [7, 8],
        [None, 9, "p"],
    ]
    table = read_table(save(["A1:C1", "C3:C4", "A5:B5", "C5:C6", "A6:A7"], Data=rows))
    assert table.frame.to_dict("list") == {
        "a": [1, 3, 5, 7, 7],
        "b": [2, 4, 5, 8, 9],
        "kind": list("ppqqp"),
    }
    assert "merged cells filled" in table.detected


def test_a_header_of_two_rows_with_merged_names(save):
    rows = [["Sizes", None, "kind"], ["a", "b"], *ROWS[1:]]
    assert read_table(save(["A1:B1", "C1:C2"], Data=rows)).frame.to_dict("list") == VALUES


def test_a_sheet_is_chosen_by_name(save):
    path = save(One=ROWS, Two=[["z"], [9]])
    assert read_table(path, TableOptions(sheet="two")).frame.to_dict("list") == {"z": [9]}
    with pytest.raises(TeachingError, match=r"no sheet 'three'.*'One', 'Two'"):
        read_table(path, TableOptions(sheet="three"))


def test_stored_numbers_have_no_locale_and_say_nothing_of_the_texts(save):
    path = save(Data=[["a", "b"], [1.234, "1.500"], [2.5, 3]])
    with pytest.raises(TeachingError, match=r"line 2, column 'b'.*decimal="):
        read_table(path)
    frame = read_table(path, TableOptions(decimal=",")).frame
    assert frame.to_dict("list") == {"a": [1.234, 2.5], "b": [1500, 3]}


def test_an_error_cell_is_refused(save):
    with pytest.raises(TeachingError, match="line 5, column 'a': '#DIV/0!'"):
        read_table(save(Data=[*ROWS, ["#DIV/0!", 1, "p"]]))


def test_a_damaged_workbook_is_refused(save):
    path = save(Data=ROWS)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(TeachingError, match="not an Excel workbook"):
        read_table(path)


def test_the_missing_extra_is_named(save, monkeypatch):
    path = save(Data=ROWS)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(TeachingError, match="'excel' extra"):
        read_table(path)
