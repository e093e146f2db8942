"""Parquet, JSON lines and gzip give the table that a CSV file does."""

import gzip
import json
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from teachset import TeachingError, limits
from teachset.tables import TableOptions, read_table

FRAME = pd.DataFrame(
    {
        "länge": [1.234, np.nan, 0.1 + 0.2, -1e-300],
        "count": [3, 0, -7, 2**40],
        "code": [10**17 + 1, 10**17 + 2, 10**17 + 1, 10**17 + 2],
        "ok": [True, False, False, True],
        "day": ["2024-01-31", "2024-02-01", None, "2024-02-01"],
        "kind": ["Île", "a, b", "=1", "Île"],
    }
)


def as_lines(frame):
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return "".join(json.dumps(record) + "\n" for record in records)


WRITERS = {
    "jsonl": lambda path: path.write_text(as_lines(FRAME)),
    "jsonl, from Windows": lambda path: path.write_text(as_lines(FRAME), "utf-16", newline="\r\n"),
    "pandas": FRAME.to_parquet,
    "pandas, with row labels": FRAME.set_axis([9, 4, 5, 1]).to_parquet,
    "pandas, with an index": FRAME.set_index("länge").to_parquet,
    "pandas' own types": FRAME.convert_dtypes().astype({"kind": "category"}).to_parquet,
    "dates": FRAME.assign(day=pd.to_datetime(FRAME.day)).to_parquet,
    "polars": pl.from_pandas(FRAME).with_columns(pl.col("day").str.to_date()).write_parquet,
    "csv": lambda path: FRAME.to_csv(path, index=False),
}


@pytest.fixture
def read(tmp_path):
    def read(content, needed=None, **options):
        path = tmp_path / "data"
        content(path) if callable(content) else path.write_bytes(content)
        return read_table(path, TableOptions(**options), needed)

    return read


@pytest.mark.parametrize("packed", [False, True], ids=["plain", "gzip"])
@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_table(read, tmp_path, name, packed):
    table = read(WRITERS[name])
    if packed:
        table = read(gzip.compress((tmp_path / "data").read_bytes()))
    pd.testing.assert_frame_equal(table.frame, FRAME.astype({"code": float}), check_exact=True)
    assert table.classes("code").tolist() == list(map(str, FRAME.code))
    written = table.written(["count", "day"]).to_numpy().tolist()
    assert written[1:3] == [["0", "2024-02-01"], ["-7", None]]


def test_json_fields_come_in_any_order_and_may_be_absent_or_nested(read):
    text = b'{"a": 1, "b": {"c": "2.5"}}\n\n{"b": {"c": 3}, "a": NaN}\n{"b": null, "a": 4}\n'
    table = read(text)
    assert table.frame.fillna(-1).to_dict("list") == {"a": [1, -1, 4], "b.c": [2.5, 3, -1]}
    assert table.lines.tolist() == [1, 3, 4]


def test_parquets_types_are_believed(read):
    cells = {
        "zip": ["02134", "10001"],
        "price": [Decimal("1.234"), None],
        "when": [{"day": date(2024, 1, 31), "hour": 3}, None],
    }
    found = read(pd.DataFrame(cells).to_parquet).frame.fillna({"price": -1, "when.hour": -1})
    assert found.iloc[0].tolist() == ["02134", 1.234, "2024-01-31", 3]
    assert found.iloc[1, [1, 3]].tolist() == [-1, -1]
    assert read(FRAME.to_parquet, text_columns=("count",)).frame["count"][0] == "3"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"a": 1}\n{"a": 2,\n', "line 2 is not valid JSON"),
        (b'{"a": 1}\n[2]\n', "line 2 is not a JSON object"),
        (b'[\n  {\n "a": 1}]\n', "line 1 is not valid JSON.*lines=True"),
        (b'{"a": 1, "a": 2}\n', "line 1 has two fields 'a'"),
        (b'{"a": 1}\n{"a": 2}\n{"a": "two"}\n', "line 3, column 'a': 'two'"),
        (b'{"a": 1}\n{"a": 2}\n{"a": Infinity}\n', "line 3, column 'a': 'Infinity'"),
        (b'{"a": 1, "b": [1, 2]}\n', "line 1, column 'b'.* is a list"),
        (pd.DataFrame({"a": [1, 2, np.inf]}).to_parquet, "line 3, column 'a': 'inf'"),
        (pd.DataFrame({"a": [[1], [2]]}).to_parquet, "line 1, column 'a'.* is a list"),
        (FRAME[:0].to_parquet, "no data rows"),
        (FRAME.to_parquet()[:-20], "not a Parquet file"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-9], "gzip data are damaged"),
    ],
    ids=range(12),
)
def test_damage_is_named(read, content, words):
    with pytest.raises(TeachingError, match=words):
        read(content)


def test_a_list_can_be_dropped_or_passed_over(read):
    text = b'{"a": 1, "b": [1, 2]}\n'
    assert read(text, drop_columns=("b",)).names == ["a"]
    assert list(read(text, needed=["a"]).doubts) == ["b"]


def test_limits_hold_for_what_is_unpacked(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr(gzip, "decompress", None)
    with pytest.raises(TeachingError, match="above the limit of 1,000"):
        read(gzip.compress(b"1,2\n" * 10_000))
    monkeypatch.undo()
    monkeypatch.setattr(limits, "MAX_CELLS", 20)
    for name in "jsonl", "pandas":
        with pytest.raises(TeachingError, match="4 x 6 cells"):
            read(WRITERS[name])


def test_parquet_names_its_extra(read, monkeypatch):
    content = FRAME.to_parquet()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(TeachingError, match="'parquet' extra"):
        read(content)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (rb'{"a": 1, "b": "hi \ud83d"}', "line 1 has '.ud83d', half of a character"),
        (FRAME.to_json().encode(), "in one object.*lines=True"),
        (b'// rows\n{"a": 1, "b": "x"}\n', "line 1 is not valid JSON"),
        (b'```json\n{"a": 1, "b": "x"}\n```\n', "line 1 is not valid JSON"),
    ],
)
def test_what_is_nearly_json_lines_is_named(read, text, words):
    with pytest.raises(TeachingError, match=words):
        read(text)


def test_a_false_field_beside_a_dotted_one_is_kept(read):
    assert read(b'{"a": false, "a.b": 1}\n' * 2).names == ["a", "a.b"]


def test_each_copy_of_a_text_in_parquet_counts_towards_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(TeachingError, match="above the limit"):
        read(pd.DataFrame({"text": ["x" * 1000] * 200}).to_parquet)


def test_a_date_beyond_the_calendar_is_refused(read):
    days = pl.DataFrame({"day": pl.Series([2**31 - 1, 0], dtype=pl.Int32).cast(pl.Date)})
    with pytest.raises(TeachingError, match="Parquet"):
        read(days.write_parquet)
