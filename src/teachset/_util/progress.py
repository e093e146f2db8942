"""The steps of a long call, and a bar that draws them in a terminal or a notebook."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from teachset.errors import TeachingError


@dataclass(frozen=True)
class Progress:
    """One step of a long call: ``done`` of ``total`` units of the work named by ``stage``."""

    stage: str
    done: int
    total: int


Callback = Callable[[Progress], None]

_SECONDS_A_FRAME = 0.1


def silent(*step: object) -> None:
    """Take a report of progress, and do nothing with it."""


def progress_bar(stage: str, *, always: bool = False) -> AbstractContextManager[Callback]:
    """Open a bar for the length of a context, whose value draws each step that it is given.

    A pipe or a file on standard error gets nothing, or with ``always`` a few plain lines.
    """
    if _in_notebook():
        return _notebook_bar(stage)
    if sys.stderr is not None and sys.stderr.isatty():
        return _terminal_bar(stage, alone=not always)
    return nullcontext(_log_lines() if always and sys.stderr is not None else lambda step: None)


@contextmanager
def reporter(progress: Any, stage: str) -> Iterator[Callable[[str, int, int], None]]:
    """Turn a user's ``progress`` argument into a function of each step."""
    if progress is True:
        with progress_bar(stage, always=True) as show:
            yield lambda *step: show(Progress(*step))
    elif progress is None or progress is False:
        yield silent
    elif callable(progress):
        yield lambda *step: progress(Progress(*step))
    else:
        raise TeachingError(
            f"progress must be True or a function of one Progress; got {progress!r}."
        )


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def _terminal_bar(stage: str, alone: bool) -> Iterator[Callback]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(file=sys.stderr),
        transient=True,
        redirect_stdout=False,
        # Bars of calls that overlap would each put back the stream that the other had set.
        redirect_stderr=alone,
    ) as bar:
        task = bar.add_task(stage, total=None)

        def show(step: Progress) -> None:
            # A task that reaches its total stops its clock, and more stages may follow.
            done = min(step.done, 0.999 * step.total)
            bar.update(task, description=step.stage, completed=done, total=step.total)

        yield show


@contextmanager
def _notebook_bar(stage: str) -> Iterator[Callback]:
    """Draw with the browser's own element, since rich's bar would need ipywidgets."""
    from IPython.display import display

    def frame(name: str, attributes: str = "") -> dict[str, str]:
        bar = f"<progress{attributes}></progress> {html.escape(name)}"
        return {"text/html": bar, "text/plain": name}

    handle, drawn = display(frame(stage), raw=True, display_id=True), time.monotonic()

    def show(step: Progress) -> None:
        nonlocal drawn, stage
        if step.stage != stage or time.monotonic() - drawn >= _SECONDS_A_FRAME:
            drawn, stage = time.monotonic(), step.stage
            handle.update(frame(stage, f' value="{step.done}" max="{step.total}"'), raw=True)

    try:
        yield show
    finally:
        handle.update({"text/html": "", "text/plain": ""}, raw=True)


def _log_lines() -> Callback:
    """Return a callback that prints one line for each quarter of a stage."""
    last = None

    def show(step: Progress) -> None:
        nonlocal last
        if (reached := (step.stage, 4 * step.done // max(step.total, 1))) != last:
            last = reached
            with suppress(OSError):  # A reader that has gone is no reason to lose the work.
                print(f"{step.stage}: {step.done:,} of {step.total:,}", file=sys.stderr, flush=True)

    return show
