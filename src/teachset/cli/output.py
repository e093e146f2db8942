"""What the commands print. Users' text goes through click, which reads no markup in it."""

import json
import math
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import click

from teachset.errors import TeachingError
from teachset.report import Report
from teachset.report.text import printed
from teachset.wording import COMMAND, spelt


class Failure(click.ClickException):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status

    @property
    def exit_code(self) -> int:  # type: ignore[override]
        return self.status


def message(error: TeachingError) -> str:
    """Return the cause and the remedies, with each option spelt as a flag."""
    return " ".join(spelt(text, COMMAND) for text in (error.cause, *error.remedies))


def echo(text: str, err: bool = False) -> None:
    """Print a line. A reader that has left, as ``head`` does, must not cost the result."""
    try:
        click.echo(text, err=err)
    except BrokenPipeError:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), (sys.stderr if err else sys.stdout).fileno())


def say(text: str) -> None:
    """Print a line for people, on standard error when standard output is kept for JSON."""
    echo(spelt(text, COMMAND), err=click.get_current_context().params.get("as_json", False))


def warn(text: str) -> None:
    echo(f"Warning: {spelt(text, COMMAND)}", err=True)


def interrupted() -> int:
    """Answer Ctrl-C, and return the exit status that shells use for it."""
    echo("Interrupted.", err=True)
    return 130


def with_warnings(report: Report, warnings: Iterable[str]) -> Report:
    """Add warnings about the tables. Only the command reads those, so they keep its words."""
    own = [spelt(text, COMMAND) for text in warnings]
    return replace(report, warnings=(*own, *report.warnings))


def print_report(report: Report, as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        echo(f"\n{printed(report, COMMAND)}\n")


def print_json(record: object) -> None:
    """Print a dataclass's fields as one strict JSON object."""
    echo(json.dumps(_plain(record), allow_nan=False, default=str))


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str):
        return spelt(value, COMMAND)
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
