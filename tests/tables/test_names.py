import pytest

from teachset import TeachingError
from teachset.cli.fitting.matching import match_columns
from teachset.tables import find_column


def test_case_and_spaces_do_not_count():
    assert match_columns(["Body Mass", "id", "X"], ["x ", "body_mass"]) == ["X", "Body Mass"]


def test_an_exact_name_wins_and_a_position_is_the_last_resort():
    assert find_column(["x", "X"], "X") == "X"
    assert find_column(["b", "1"], "1") == "1"
    assert find_column(["a", "b"], "2") == "b"


def test_a_name_that_fits_two_columns_is_refused():
    with pytest.raises(TeachingError, match="could be any of 'Ab', 'AB'"):
        find_column(["Ab", "AB"], "ab")


def test_one_column_does_not_serve_twice():
    with pytest.raises(TeachingError, match="lacks: 'X'"):
        match_columns(["x", "y"], ["X", "x"])


def test_an_unknown_name_lists_the_columns():
    with pytest.raises(TeachingError, match=r"no column 'c'.*'a', 'b'"):
        find_column(["a", "b"], "c")
