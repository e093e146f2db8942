"""Tables as people save them give the clean result, and doubtful ones are refused by line."""

import codecs
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teachset import TeachingError, limits
from teachset.cli.output import message
from teachset.tables import TableOptions, read_table

HEADER = "länge,mass,kind"
ROWS = ["1.5,1200,Île", "-0.25,30,Île", "3,4500,b", "4.125,7,b", "2.5,80,b"]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
VALUES = {
    "länge": [1.5, -0.25, 3.0, 4.125, 2.5],
    "mass": [1200, 30, 4500, 7, 80],
    "kind": ["Île", "Île", "b", "b", "b"],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, needed=None, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, TableOptions(**options), needed)

    return read


SAME = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "decomposed accents": CLEAN.replace("Î", "I\u0302", 1).replace("ä", "a\u0308"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned by spaces": CLEAN.replace(",", "   "),
    "spaces, then a tab": "\n".join(
        '{}   {}\t"{}"'.format(*row.split(",")) for row in CLEAN.split()
    ),
    "stray spaces": CLEAN.replace(",", " , "),
    "quoted": "\n".join('"' + row.replace(",", '","') + '"' for row in CLEAN.split()),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("4500", "4.500"),
    "thousands spaces": GERMAN.replace("1200", "1\u202f200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "exponent": CLEAN.replace("1200", "1.2E+03"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "brackets": CLEAN.replace("-0.25", "(0.25)"),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Results\n\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "title with commas": "Results, spring, lab 4\n" + GERMAN,
    "details": "# Exported: today\nYear,2024\n" + CLEAN,
    "comment header": "# " + CLEAN,
    "group names": "Sizes,,Other\n" + CLEAN,
    "units": CLEAN.replace("\n", "\nm2,kg,\n", 1),
    "units in cells": "\n".join([HEADER, *(row.replace(",", " mm,", 1) for row in ROWS)]),
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the rows": HEADER + "\n" + ",\n".join(ROWS) + ",",
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "row labels": "\n".join(["," + HEADER, *(f"{i},{row}" for i, row in enumerate(ROWS))]),
    "footer": CLEAN + "\nSource: the lab\n",
    "padded footer": CLEAN + "Source: the lab,,\n",
    "one-word footer": CLEAN + "End\n",
    "summaries": CLEAN + "2.175,1163.4,mean\n1.6,1900,SD\n",
    "extremes": CLEAN + "-0.25,7,Min\n4.125,4500,Max\n2.5,80,Median:\n",
    "totals, with a rate averaged": CLEAN + "2.18,5817,Grand total\n",
    "totals with decimal commas": GERMAN + "10,88;5.817;Summe\n",
    "totals": CLEAN + "Total,5817,\n",
    "unlabelled totals": CLEAN + "10.875,5817,\n",
    "fence": "```csv\n" + CLEAN + "```\n",
}


@pytest.mark.parametrize("name", SAME)
def test_a_variant_reads_as_the_clean_table(read, name):
    table = read(SAME[name])
    assert table.frame.to_dict("list") == VALUES
    assert table.has_header


def test_what_was_detected_is_said_and_lines_are_the_files(read):
    table = read(("Results\n\n" + GERMAN + "Total;5817;\n").encode("cp1252"))
    assert table.lines.tolist() == [4, 5, 6, 7, 8]
    said = "; ".join(table.detected)
    for words in ["1252", "semicolons", "line 1, above", "header on line 3", "line 9", "decimal c"]:
        assert words in said


@pytest.mark.parametrize("clean", [CLEAN, GERMAN])
@pytest.mark.parametrize("title", ["", "Results\n"])
def test_no_header(read, clean, title):
    table = read(title + clean.partition("\n")[2])
    assert not table.has_header
    assert table.frame.to_dict("list") == dict(
        zip(["x1", "x2", "x3"], VALUES.values(), strict=True)
    )


REFUSED = {
    "short row": (CLEAN.replace("3,4500,b", "3,b"), "line 4 has 2 fields where 3"),
    "short first row": (CLEAN.replace("1.5,1200,Île", "1.5,Île"), "line 2 has 2 fields"),
    "short first row, no header": ("1,2\n3,4,5\n6,7,8\n9,1,2\n", "line 1 has 2 fields"),
    "long row": (CLEAN.replace("4500", "4,500"), "line 4 has 4 fields"),
    "cut off": ("kind,a,b\nred fox,1,2\nred fox,3,4\nowl,3,5\nred f", "line 5 has 1 field "),
    "short row, trailing separators": ("a,b,c,\n1,2,3,\n4,5,\n6,7,8,\n", "line 3 has 3 fields"),
    "every row long": ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2 has '2' in column 3"),
    "every row short": ("a,b,c\n1,2\n3,4\n5,6\n", "line 2 has 2 fields where 3"),
    "word": (CLEAN.replace("4500", "heavy"), "line 4, column 'mass': 'heavy'.*--text"),
    "word in the first row": ("a,k\nlow,p\n2,p\n3,q\n4,q\n", "line 2, column 'a': 'low'"),
    "mostly one word": ("a,b\n1,x\n2,x\n3,x\n4,x\n5,0.5\n6,0.7\n", "line 2, column 'b': 'x'"),
    "dash": (CLEAN.replace("4500", "-"), "line 4, column 'mass': '-'"),
    "infinity": (CLEAN.replace("4500", "inf"), "line 4, column 'mass': 'inf'"),
    "overflow": (CLEAN.replace("4500", "1e999"), "line 4.*too large"),
    "underscore": (CLEAN.replace("4500", "4_500"), "line 4, column 'mass'"),
    "power": (CLEAN.replace("4500", "10²"), "line 4, column 'mass'"),
    "second header": (CLEAN + CLEAN, "line 7, column 'länge'"),
    "both marks": ("a;b\n1,5;1\n2.5;2\n3,5;3\n", "line 3, column 'a': '2.5'"),
    "1,234": ('a,b\n7,1\n"1,234",2\n', "line 3, column 'a'.*1234 or 1.234.*--decimal"),
    "1.234": ("a;b\n7;1\n1.234;2\n", "line 3, column 'a'.*1.234 or 1234.*--decimal"),
    "open quote": (CLEAN.replace("3,4500", '3,"4500'), "line 4 cannot be split"),
    "twin names": (CLEAN.replace("mass", "kind"), "names two columns 'kind'"),
    "slip": ("a,k\n" + "1,yes\n2,no\n" * 3 + "3,Yes\n", "line 8, column 'k': 'Yes'.*'yes'"),
    "header or data": ("400,410,y\n1,2,0\n3,4,1\n", "line 1 could be.*--no-header"),
    "header of two positions": ("0,1\n0.5,2\n1.5,4\n", "line 1 could be"),
    "cut off in a name": ("who,a\nAnn Lee,1\nBo Li,2\nCy Y", "line 4 has 1 field "),
    "header of numbers": ("400,410,y\n" + "1,2,p\n3,4,q\n" * 3, "line 1 could be.*--header"),
    "empty": ("", "no rows"),
    "header only": (HEADER, "no data rows"),
    "binary": (bytes(range(256)), "not text|NUL"),
    "utf-16 unmarked": ("a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_doubtful_table_is_refused_with_the_place(read, name):
    content, words = REFUSED[name]
    with pytest.raises(TeachingError) as caught:
        read(content)
    assert re.search(f"table.csv: .*({words})", message(caught.value))
    assert "--" not in str(caught.value).rpartition(".csv")[2]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (REFUSED["1,234"][0], {"decimal": "."}, {"a": [7, 1234], "b": [1, 2]}),
        (REFUSED["1,234"][0], {"decimal": ","}, {"a": [7, 1.234], "b": [1, 2]}),
        ("a,b\n1.234,1\n", {}, {"a": [1.234], "b": [1]}),
        ("a,b\n2,1\n3,2\nmore,3\n", {"text_columns": ("A",)}, {"a": ["2", "3", "more"]}),
        ("400,410,y\n1,2,0\n3,4,1\n", {"header": True}, {"400": [1, 3], "y": [0, 1]}),
        ("p,q\nr,s\n", {"header": False}, {"x1": ["p", "r"]}),
        ("0,1,y\n5,6,0\n7,8,1\n", {}, {"0": [5, 7], "1": [6, 8]}),
        ("p,q\nr,s\na,b\n1,2\n", {"skip_rows": 2}, {"a": [1], "b": [2]}),
        ("a:b\n1:2\n", {"delimiter": ":"}, {"a": [1], "b": [2]}),
        ("я,b\n1,2\n".encode("cp1251"), {"encoding": "cp1251"}, {"я": [1]}),
        ("ÄÖÜ,b\nÄÖÜ,2\n", {}, {"ÄÖÜ": ["ÄÖÜ"]}),
        ("a,k\n1,NA\n2,EU\n3,None\n", {}, {"k": ["NA", "EU", "None"]}),
        ("a,k\n1,a\n2,A\n3,a\n4,A\n", {}, {"k": ["a", "A", "a", "A"]}),
        ("a,k\n1,mean\n2,low\n3,low\n4,mean\n", {}, {"a": [1, 2, 3, 4]}),
        ("a,k,b\n1,2;3;4;5,6\n7,8;9;1;2,3\n", {}, {"k": ["2;3;4;5", "8;9;1;2"], "b": [6, 3]}),
        ("1,2;3;4;5;6,7\n2,8;9;1;2;3,3\n3,p,4\n4,q;r,5\n", {}, {"x3": [7, 3, 4, 5]}),
        ('1,"2;3;4;5",p\n6,"7;8;9;1",q\n2,"3;4;5;6",p\n', {}, {"x1": [1, 6, 2]}),
        ("1.5,2;3;4;5,p\n6.5,7;8;9;1,q\n2.5,3;4;5;6,p\n", {}, {"x1": [1.5, 6.5, 2.5]}),
        ("p;48.8,2.3;7\nq;51.5,0.1;8\np;52.5,13.4;9\n", {}, {"x3": [7, 8, 9]}),
        ("a\tb\n1 200\tp q\n3 400\tr s\n", {}, {"a": [1200, 3400], "b": ["p q", "r s"]}),
        ('1.5  2\t"p q"\n?  4\t"r"\n5  6\t"s"\n', {}, {"x2": [2, 4, 6], "x3": ["p q", "r", "s"]}),
        (
            SAME["totals with decimal commas"],
            {"keep_rows": True},
            {"mass": [*VALUES["mass"], 5817]},
        ),
        (
            "a,b,c\n1,2,3\n4,5,6\nEnd,,\n",
            {"keep_rows": True, "text_columns": "a"},
            {"a": ["1", "4", "End"]},
        ),
        ('a,k\n1,"two\nlines, ""quoted"""\n', {}, {"k": ['two\nlines, "quoted"']}),
        ('a,b\n"$1,200.50",5%\n-$3,7.5%\n', {}, {"a": [1200.5, -3], "b": [5, 7.5]}),
    ],
)
def test_flags_and_plain_cases(read, content, options, expected):
    assert read(content, **options).frame[list(expected)].to_dict("list") == expected


@pytest.mark.parametrize("word", ["Max", "SD", "Total", "mean", "Min"])
def test_a_last_row_with_a_summarys_word_is_data_unless_its_numbers_are_that_summary(read, word):
    table = read(f"who,a,b\nAnn,1,20\nBo,9,31\nCy,4,47\n{word},9,20\n")
    assert table.frame["who"].tolist() == ["Ann", "Bo", "Cy", word]
    assert "kept line 5, whose numbers are no summary" in table.detected


def test_a_row_with_a_class_is_data_even_if_it_holds_the_extremes(read):
    assert len(read("who,a,k\nAnn,1,p\nBo,9,q\nCy,4,p\nMax,9,q\n").frame) == 4
    assert len(read("who,a,k\nAnn,1,p\nMax,2,q\nCy,4,p\nMax,3,q\nMean,2.5,\n").frame) == 4
    assert len(read("who,k\nAnn,p\nBo,q\nCy,r\nMax,s\n").frame) == 4


def test_codes_are_text_but_a_slip_among_numbers_is_not(read):
    codes = [f"{'PC ' * (i % 5 == 0)}{17000 + 37 * i}" for i in range(40)]
    assert read("a,b\n" + "".join(f"{code},1\n" for code in codes)).frame["a"].tolist() == codes
    with pytest.raises(TeachingError, match="line 2, column 'a': 'PC 17000'"):
        read("a,b\nPC 17000,1\n" + "".join(f"{17001 + i},1\n" for i in range(40)))


def test_missing_values_keep_their_rows(read):
    table = read("k,a,b\np,NA,\np,1,n/a\n,?,2\nq,3,4\n")
    assert table.frame.isna().to_numpy().tolist() == [
        [False, True, True],
        [False, False, True],
        [True, True, False],
        [False, False, False],
    ]


def test_a_column_that_is_not_used_is_not_refused(read):
    content = REFUSED["word"][0]
    assert read(content, drop_columns=("mass",)).names == ["länge", "kind"]
    assert read(content, needed=["LÄNGE"]).frame["mass"][2] == "heavy"


def test_classes_keep_their_spelling(read):
    table = read("code,flag,id,n\n007,TRUE,9007199254740993,1.0\n7,FALSE,9007199254740992,2.0\n")
    assert table.frame["code"].tolist() == [7, 7]
    assert table.frame["flag"].tolist() == [True, False]
    assert table.classes("code").tolist() == ["007", "7"]
    assert table.classes("flag").tolist() == ["TRUE", "FALSE"]
    assert table.classes("id").nunique() == 2
    assert table.classes("n").dtype == np.int64


def test_types_come_from_every_row(read):
    whole = "a;b\n" + "1;2\n" * 30_000
    table = read(whole + "2,5;3\n")
    assert len(table.frame) == 30_001
    assert table.frame["a"].iloc[-1] == 2.5
    with pytest.raises(TeachingError, match="line 30002 has 3 fields"):
        read(whole + "1;2;3\n" + "1;2\n")


@pytest.mark.parametrize(
    ("limit", "value"),
    [("MAX_FILE_BYTES", 20), ("MAX_ROWS", 4), ("MAX_COLUMNS", 2), ("MAX_CELLS", 14)],
)
def test_limits(read, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(TeachingError, match=f"limit of {value}"):
        read(CLEAN)


@given(
    rows=st.lists(
        st.tuples(
            st.floats(allow_nan=False, allow_infinity=False),
            st.integers(-(2**52), 2**52),
            st.sampled_from(["é", "a,b", 'say "x"', "p;q", "=1+1", "NA", "two\nlines"]),
        ),
        min_size=1,
        max_size=12,
    ),
    dialect=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_write_then_read_is_bit_for_bit(read, rows, dialect, encoding):
    frame = pd.DataFrame([*rows, (0.5, 1, "é")], columns=["x", "n", "text"])
    text = frame.to_csv(index=False, sep=dialect[0], decimal=dialect[1])
    found = read(text.encode(encoding)).frame
    assert found["x"].to_numpy().tobytes() == frame["x"].to_numpy().tobytes()
    assert found[["n", "text"]].to_dict("list") == frame[["n", "text"]].to_dict("list")


@given(
    st.lists(st.text(',;"\n\n 1.-ae#', max_size=12), max_size=8),
    st.sampled_from([None, True, False]),
)
def test_any_text_gives_a_table_or_a_clear_error(read, pieces, header):
    try:
        table = read("\n".join(pieces), header=header)
    except TeachingError:
        return
    assert len(table.frame) == len(table.lines) > 0


@pytest.mark.parametrize(
    "cells",
    [
        [" $1,200.50 ", " $-   ", " $(1,008.75)"],
        ["$   1,200.50", "$    -", "$  ( 1,008.75 )"],
        ["$1,200.50", "$0.00", "($1,008.75)"],
        ["£1,200.50", "£\u2013", "-£1,008.75"],
        ["R$ 1.200,50", "R$ -", "-R$ 1.008,75"],
        ["1.200,50 €", "-   €", "(1.008,75) €"],
        ["1 200,50 ₽", "- ₽", "1 008,75- ₽"],
    ],
)
def test_accounting_cells_are_numbers(read, cells):
    table = read("n;sum\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells * 2)))
    assert table.frame["sum"].tolist() == [1200.5, 0, -1008.75] * 2


@pytest.mark.parametrize("stray", ["tbd", "€7.50", "-"])
def test_one_stray_cell_does_not_turn_amounts_into_text(read, stray):
    text = "n,sum\n" + "".join(f"{n},${n}.50\n" for n in range(30)) + f"30,{stray}\n"
    with pytest.raises(TeachingError, match=f"line 32, column 'sum': '{stray}' is not written"):
        read(text)
    assert read(text, text_columns=("sum",)).frame["sum"][30] == stray


ANSWERS = "".join(
    f"{100 + n},{['Yes', 'No'][n % 2]},{['Town', 'Farm'][n > 3]}\n" for n in range(24)
)


@pytest.mark.parametrize(
    "second",
    [
        ",Response,Response\n",
        ",Response,\n",
        ",5 years,Response\n",
        "Number,Response,Choose one\n",
        ",One answer,Choose one\n",
        'Response ID,Cycled in 2024?,Home\n"{""ImportId"":""_id""}","{""ImportId"":""Q1""}",\n',
    ],
)
def test_a_surveys_further_header_rows_are_no_cases(read, second):
    table = read(f"id,cycles,home\n{second}{ANSWERS}")
    pd.testing.assert_frame_equal(table.frame, read(f"id,cycles,home\n{ANSWERS}").frame)
    assert "skipped line 2, a further row of the header" in table.detected


def test_a_questions_options_are_named_from_the_second_row(read):
    rows = "".join(f"{n},Yes,{'Bus' * (n % 2)},{'Car' * (n > 2)}\n" for n in range(8))
    table = read(f"id,Cycles?,Travel,\n,Response,Bus,Car\n{rows}")
    assert table.names == ["id", "Cycles?", "Travel", "Travel: Car"]
    assert table.lines[0] == 3


@pytest.mark.parametrize(
    ("first", "last", "options"),
    [
        (",Maybe,Town", "", {}),
        ("99,Maybe,City", "", {}),
        ("99,Response,Town", "", {}),
        ("NA,NA,NA", "", {}),
        (",Maybe,Town\n98,Response,Town", "", {}),
        (",Response,Town", "200,Response,Farm\n", {}),
        (",Response,Response", "", {"keep_rows": True}),
    ],
)
def test_an_unusual_first_case_is_kept(read, first, last, options):
    assert read(f"id,cycles,home\n{first}\n{ANSWERS}{last}", **options).lines[0] == 2


@pytest.mark.parametrize("second", [",1,1,Response", ",54,2,Response"])
def test_a_row_that_could_be_a_surveys_header_or_a_case_is_refused(read, second):
    rows = "".join(f"{100 + n},{n % 3},{n % 4},{['Yes', 'No'][n % 2]}\n" for n in range(8))
    text = f"id,Age,Cars,Happy?\n{second}\n{rows}"
    with pytest.raises(TeachingError, match="line 2 could be a survey's") as error:
        read(text)
    assert "--keep-rows" in message(error.value)
    assert read(text, keep_rows=True).frame["Happy?"].tolist() == ["Response", *["Yes", "No"] * 4]


@pytest.mark.parametrize(
    ("first_name", "footer"), [("", ""), ("note", ""), ("note", "Source: lab")]
)
def test_an_empty_first_column_does_not_make_a_case_doubtful(read, first_name, footer):
    rows = "".join(f",{n},{n % 4},{['Response', 'None yet'][n > 0]}\n" for n in range(8))
    table = read(f"{first_name},dose,age,outcome\n{rows}{footer}")
    assert table.frame.dose.tolist() == list(range(8))


def test_a_few_rows_cannot_show_that_the_first_is_no_case(read):
    assert len(read("colour,size\nblue,S\n" + "red,M\n" * 4, header=True).frame) == 5


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize("above", ["My trial", "# made 2024", "Exported by,Ann", "Inputs,,Output"])
def test_a_label_may_be_named_response(read, above, header):
    table = read(f"{above}\ndose,age,Response\n1,30,up\n2,40,down\n3,50,up\n", header=header)
    assert table.names == ["dose", "age", "Response"]
    assert len(table.frame) == 3


@pytest.mark.parametrize("label", ["Response", "Open-Ended Response"])
def test_a_title_is_no_surveys_first_row(read, label):
    table = read(f"Exported by,Ann\n,dose,age,{label}\n0,1,30,up\n1,2,40,down\n2,3,50,up\n")
    assert table.names == ["dose", "age", label]


@pytest.mark.parametrize(
    "cells",
    [
        ["€ 78,-", "€ 58,50", "€ -3,-"],
        ["78,\u2013 €", "58,50 €", "3,00- €"],
        ["78.-", "58.50", "3-"],
        ["$78", "$58.50", "$3.0-"],
    ],
)
def test_a_dash_for_no_cents_is_no_sign(read, cells):
    table = read("price;n\n" + "".join(f"{cell};{n}\n" for n, cell in enumerate(cells)))
    assert table.frame.price.tolist() == [78, 58.5, -3]


@pytest.mark.parametrize(
    "cell",
    [
        *("¥100-", "¥1,000-", "¥1 000-", "₹1,00,000-", "€ 1.234-", "100- €"),
        *("500- kr", "1.200- CHF", "1 234\u00a0567- €"),
    ],
)
def test_a_dash_that_may_close_a_price_is_not_read_as_a_sign(read, cell):
    assert read(f'price,n\n"{cell}",1\n"{cell}",2\n').frame.price.tolist() == [cell] * 2


@pytest.mark.parametrize(
    "head", ["id,Age,Cars,Happy?\n,,1,Response", "id,Cars,,Happy?\n,1,2,Response"]
)
def test_a_surveys_option_may_be_named_by_a_number(read, head):
    rows = "".join(f"{100 + n},{n % 3},{n % 4},{['Yes', 'No'][n % 2]}\n" for n in range(8))
    assert read(f"{head}\n{rows}").frame["Happy?"].tolist() == ["Yes", "No"] * 4


@pytest.mark.parametrize(
    ("cell", "wanted"), [("3.25- kg", -3.25), ("3.250-%", -3.25), ("$1,234.567-", -1234.567)]
)
def test_a_dash_after_a_percentage_or_a_fraction_is_a_sign(read, cell, wanted):
    table = read(f'x,n\n"{cell}",1.5\n"{cell.replace("-", "")}",2.5\n')
    assert table.frame.x.tolist() == [wanted, -wanted]
