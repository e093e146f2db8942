import pytest
from click.testing import CliRunner

import teachset
from teachset.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def no_page(monkeypatch):
    """Drawing the page takes most of a small run's time, so most tests do without."""
    stub = {"write_report": lambda path, *rest: path.write_text("")}
    for name, value in stub.items():
        monkeypatch.setitem(vars(teachset), name, value)
