import pytest

import comparisons
import peers
import results

OLD = "| Data | teachset |\n|---|---|\n| banana | old |\n| magic | 99.3 |\n"


@pytest.fixture
def kept(tmp_path, monkeypatch):
    (folder := tmp_path / "abc1234-1").mkdir()
    monkeypatch.setattr(results, "folder", lambda: folder)
    return folder


def page(folder, name):
    path = folder.parent / f"{name}.md"
    path.write_text(f"Above\n\n<!-- table: {name} -->\n\n{OLD}\nBelow\n")
    return path


def test_a_table_holds_only_what_was_measured(kept):
    comparisons.keep("banana", "teachset", [{"agreement": 1.0}])
    comparisons.keep("banana", "teachset", [{"agreement": 99.0}, {"agreement": 98.0}])
    for number, name in enumerate(peers.PEERS):
        comparisons.keep("banana", name, [{"agreement": 96.0 - number}])
    comparisons.keep("banana", "network", [{"agreement": 97.0}])
    comparisons.keep_tables()
    results.write(kept, [path := page(kept, "headline")])
    found = path.read_text()
    assert "| banana | 16 | 98.5 | 96.0 | 97.0 |  |\n" in found
    assert "| magic | 64 |  |  |  |  |\n" in found
    assert "old" not in found
    assert found.endswith("|\n\nBelow\n")


def test_parts_make_one_table(kept):
    results.keep("checks.b", ["Request", "Result"], [("b", 3)])
    results.keep("checks.a", ["Request", "Result"], [("a", 1), ("a", 2)])
    wanted = "| Request | Result |\n|---|---|\n| a | 1 |\n| a | 2 |\n| b | 3 |\n"
    assert results.table(kept, "checks") == wanted


def test_a_run_that_stops_keeps_nothing(kept):
    with pytest.raises(ZeroDivisionError):
        results.keep("checks", ["Result"], ([1 / n] for n in (1, 0)))
    assert not list(kept.iterdir())


def test_no_page_changes_while_a_table_is_missing(kept):
    results.keep("speed", ["Result"], [[1]])
    pages = [page(kept, "speed"), page(kept, "checks")]
    with pytest.raises(SystemExit, match="no table 'checks'"):
        results.write(kept, pages)
    assert all(OLD in path.read_text() for path in pages)


def test_a_trial_is_not_written(tmp_path):
    with pytest.raises(SystemExit, match="Commit the code"):
        results.write(tmp_path / f"abc1234{results.TRIAL}-1", [])
