"""What the commands that build a set share: waiting for the work, and saving what it made."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import teachset
from teachset._util.progress import Callback, progress_bar
from teachset.cli.output import Failure, echo, interrupted, message
from teachset.errors import TeachingError

if TYPE_CHECKING:
    from teachset.teaching_set import TeachingSet

T = TypeVar("T")


def wait_for(stage: str, work: Callable[[Callback], T]) -> T:
    """Run work on another thread, since LIBSVM is deaf to Ctrl-C. It may draw on the bar."""
    try:
        with progress_bar(stage) as bar, ThreadPool(1) as pool:
            return pool.apply(work, (bar,))
    except KeyboardInterrupt:
        # A normal exit would unload BLAS under the running fit. Nothing has been written yet.
        os._exit(interrupted())


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send joblib's work to a Dask scheduler, if one is named."""
    if address is None:
        yield
        return
    import joblib

    try:
        import distributed
    except ImportError as error:
        raise TeachingError(
            "--scheduler needs Dask. Install teachset with its 'dask' extra."
        ) from error
    try:
        client = distributed.Client(address)
    except (OSError, ValueError) as error:
        raise TeachingError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client, joblib.parallel_config(backend="dask"):
        yield


def save(lesson: TeachingSet, output: Path, model: Any = None) -> list[str]:
    """Save the set, and any model with it. Return the names of the files beyond the set's own."""
    from teachset.store.models import save_model
    from teachset.teaching_set import save_folder

    extras = {} if model is None else {"model.skops": partial(save_model, model)}
    with progress_bar("writing the folder"):
        save_folder(lesson, output, extras)
    return list(extras)


def add_page(lesson: TeachingSet, output: Path, model: Any, X: Any) -> list[str]:
    """Write the page. The set is saved by now, so a failure costs only a warning."""
    from teachset.teaching_set import save_folder

    def page(path: Path) -> None:
        teachset.write_report(path, lesson, model, X)

    try:
        with progress_bar("drawing the page"):
            save_folder(lesson, output, {"report.html": page})
    except Exception as error:  # Drawing calls the user's model, which can raise anything.
        why = message(error) if isinstance(error, TeachingError) else repr(error)
        echo(f"Warning: The set is saved, but report.html could not be written: {why}", err=True)
        return []
    return ["report.html"]


def check_met(lesson: TeachingSet, output: Path) -> None:
    if lesson.report.met is False:
        raise Failure(
            f"The set in {output} is not within the tolerance on the rows that it was measured "
            "on. A lower --tolerance leaves more room.",
            1,
        )
