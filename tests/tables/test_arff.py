import pytest

from teachset import TeachingError
from teachset.tables import read_table

HEAD = """% A remark, with commas
@RELATION tanks

@ATTRIBUTE\t'water depth'\tREAL
@attribute date integer [0, 9]
@attribute 'last date' date "yyyy-MM-dd"
@attribute name string
@attribute grade {1, 2, 'très bon'}
@data
"""
ROWS = """1.234, 2.5, 2024-01-31, 'a, b', 2
% Another
?, 3, 2024-02-01, c, 'très bon'
{1 4, 2 2024-02-02, 3 d}
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "data").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "data")

    return read


def test_each_kind_of_attribute_in_dense_and_sparse_rows(read):
    table = read(HEAD + ROWS)
    assert table.frame.fillna(-1).to_dict("list") == {
        "water depth": [1.234, -1, 0],
        "date": [2.5, 3, 4],
        "last date": ["2024-01-31", "2024-02-01", "2024-02-02"],
        "name": ["a, b", "c", "d"],
        "grade": ["2", "très bon", "1"],
    }
    assert table.lines.tolist() == [10, 12, 13]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEAD + ROWS + "1, 2, 50%\n", "ARFF.*line 14"),
        (HEAD + ROWS + "1, 2, ?, e, 2, 7\n", "ARFF.*line 14"),
        (HEAD + ROWS + "1, 2, ?, e, 3\n", "ARFF.*3 not found.*line 14"),
        (HEAD + ROWS + "1, two, ?, e, 2\n", "line 14, column 'date': 'two'"),
        (HEAD.replace("string", "relational") + ROWS, "ARFF.*line 7"),
        (HEAD.replace("@RELATION tanks", "") + ROWS, "ARFF.*line 4"),
        (HEAD.replace("string", "{}") + ROWS, "ARFF.*line 7"),
        (HEAD, "no data rows"),
    ],
    ids=range(8),
)
def test_damage_is_named_by_line(read, text, words):
    with pytest.raises(TeachingError, match=words):
        read(text)


@pytest.mark.parametrize(
    ("attribute", "rows", "wanted"),
    [
        ('d date "yyyy.MM"', "2020.10,a\n2021.01,b", {"d": ["2020.10", "2021.01"]}),
        ("d DATE dd-MM-yyyy", "01-02-2020,a\n?,b", {"d": ["01-02-2020", ""]}),
        ("'due date year' {1,2} % real", "1,a\n2,b", {"due date year": ["1", "2"]}),
        ("x {'no date yet' , set}", "set,a\n'no date yet',b", {"x": ["set", "no date yet"]}),
        ("x {'p}%', %q};", "'p}%',a\n'%q',b", {"x": ["p}%", "%q"]}),
        ("x{p, q} % {was r}", "q,a\np,b", {"x": ["q", "p"]}),
        ("'it\\'s' numeric%cm", "1\ta\n2 b", {"it's": [1, 2]}),
        ("it's\tinteger", "1,a % one, 'or two\n{0\t2, 1 b} % sparse", {"it's": [1, 2]}),
        ('"a b" string', "'1 % 2'\t,\ta\n50%,b", {"a b": ["1 % 2", "50%"]}),
    ],
)
def test_what_weka_takes(read, attribute, rows, wanted):
    frame = read(
        f"@relation a b\n@attribute {attribute}\n@attribute c {{a,b}}\n@data\n{rows}"
    ).frame
    assert frame.fillna("").to_dict("list") == wanted | {"c": ["a", "b"]}
