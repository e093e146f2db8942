"""What the commands print. Users' text goes through click, which reads no markup in it."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

import click

from teachset.report import Progress, Report

# The library's remedies name arguments. These are the same remedies as flags.
_FLAGS = {
    r"teacher=(\w+)\(\)": lambda match: f"--teacher {match[1].lower()}",
    r"learner=SVC\(kernel='linear'\)": "--learner svc --kernel linear",
    r"learner=(SV[CR])\(C=10\)": lambda match: f"--learner {match[1].lower()}",
    r"learner=KernelRidge\(kernel='rbf'\)": "--learner kernel-ridge",
    r"Exact\((paired|weighted)=True\)": r"--\1",
    r"Exact\(boundary_only=True\)": "--boundary-only",
    r"\b([Pp]ass) X_eval\b": r"\1 --eval-data",
    r"Pass X to measure on": "Pass --data to measure on",
    r"\b([Pp]ass) X\b": r"\1 DATA",
    r"leave teacher=None": "leave out --teacher",
    r"\b(size|tolerance)=(?=\d)": r"--\1 ",
    r", or take that set from this error's `best`": "",
}


class Failure(click.ClickException):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status

    @property
    def exit_code(self) -> int:  # type: ignore[override]
        return self.status


def in_flags(message: str) -> str:
    for pattern, flags in _FLAGS.items():
        message = re.sub(pattern, flags, message)  # type: ignore[call-overload]
    return message


def say(text: str) -> None:
    """A line for people: on standard error when standard output is kept for JSON."""
    click.echo(text, err=click.get_current_context().params.get("as_json", False))


def interrupted() -> int:
    """Answer Ctrl-C, and return the exit status that shells use for it."""
    click.echo("Interrupted.", err=True)
    return 130


def print_report(report: Report, as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        click.echo(f"\n{replace(report, notes=tuple(map(in_flags, report.notes)))}\n")


def print_json(record: Any) -> None:
    """A dataclass's fields as one strict JSON object."""
    plain = {field.name: _plain(getattr(record, field.name)) for field in fields(record)}
    click.echo(json.dumps(plain, allow_nan=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def progress_bar(stage: str) -> Iterator[Callable[[Progress], None]]:
    """A callback that draws a bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda step: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(stage, total=None)

        def show(step: Progress) -> None:
            # A task that reaches its total stops its clock, and more stages may follow.
            done = min(step.done, 0.999 * step.total)
            bar.update(task, description=step.stage, completed=done, total=step.total)

        yield show
