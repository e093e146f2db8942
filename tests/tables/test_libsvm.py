import pytest
from hypothesis import given
from hypothesis import strategies as st

from teachset import TeachingError
from teachset.tables import read_table

TEXT = "# two classes\n+1 1:0.1 3:2\n\n-1\n-1 2:-4e-1 # a remark\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "data").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "data")

    return read


@pytest.mark.parametrize(("end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_absent_features_are_zero(read, end, encoding):
    table = read(TEXT.replace("\n", end), encoding)
    assert table.frame.to_numpy().tolist() == [[0.1, 0, 2, 1], [0, 0, 0, -1], [0, -0.4, 0, -1]]
    assert table.lines.tolist() == [2, 4, 5]


def test_features_may_count_from_zero(read):
    table = read("1 0:5 1:6\n2 1:7\n")
    assert table.frame.to_numpy().tolist() == [[5, 6, 1], [0, 7, 2]]
    assert "from 0" in table.detected[0]


@pytest.mark.parametrize("line", ["1 2:1 1:1", "1 1:", "1 3", "one 1:1", "1 1:inf", "1 1:1,5"])
def test_a_bad_line_is_named(read, line):
    with pytest.raises(TeachingError, match="line 6 "):
        read(f"{TEXT}{line}\n1 1:1\n")


@pytest.mark.parametrize(
    "text", ["1,3 1:0.5 2:1\n2 1:1\n", "2 1:1\n0,1,2 2:1\n", " 1:1 2:2\n0,1 1:3\n"]
)
def test_multi_label_data_is_refused_by_name(read, text):
    with pytest.raises(TeachingError, match="multi-label"):
        read(text)


def test_a_huge_index_is_refused_before_the_table_is_made(read):
    with pytest.raises(TeachingError, match="above the limit"):
        read("1 2000000000:1\n")


@given(st.integers(0, len(TEXT)), st.text("1:-. \nx", max_size=3), st.booleans())
def test_a_cut_or_altered_file_never_crashes(read, at, inserted, cut):
    try:
        table = read(TEXT[:at] + inserted + ("" if cut else TEXT[at:]))
    except TeachingError:
        return
    assert len(table.frame) == len(table.lines) > 0
