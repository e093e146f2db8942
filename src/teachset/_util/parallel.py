"""Work spread over cores or a cluster, with one BLAS thread for each worker."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from typing import Any, TypeVar

import sklearn
from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky import ProcessPoolExecutor
from joblib.parallel import (
    DEFAULT_MP_CONTEXT,
    MultiprocessingBackend,
    ThreadingBackend,
    get_active_backend,
)
from threadpoolctl import ThreadpoolController

from teachset._util.quiet import SharedContext
from teachset.errors import TeachingError
from teachset.wording import Words

T = TypeVar("T")
Mapper = Callable[..., Iterable[Any]]
"""Works like `map` with one sequence."""


@cache
def _blas() -> Any:
    # Finding the libraries takes milliseconds, so it is done once, after scipy has loaded its own.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


@SharedContext
def one_blas_thread() -> AbstractContextManager[Any]:
    return _blas().limit(limits=1)


def n_workers(n_jobs: int | None) -> int:
    """Count workers as joblib does. None means as many as BLAS may use, or the back end has."""
    if n_jobs is not None:
        return _effective(n_jobs)
    return max(_effective(None), *(pool["num_threads"] for pool in _blas().info()), 1)


def run(
    function: Callable[[Any], T], items: Sequence[Any], n_jobs: int | None, *, threads: bool = False
) -> Iterator[T]:
    """Yield ``function`` of each item, in order, through joblib's active back end.

    With ``threads``, the work releases the interpreter lock, and by default uses every core.
    An error of ``function`` is raised as it is, and one of the back end as a `TeachingError`.
    """
    if threads:
        n_jobs = n_workers(n_jobs)
    if _effective(n_jobs) == 1 or len(items) <= 1:
        yield from map(function, items)
        return
    if threads and isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend):
        with thread_map(_effective(n_jobs)) as mapper:
            yield from mapper(function, items)
        return
    for result in _spread(partial(_in_worker, sklearn.get_config(), function), items, n_jobs):
        if isinstance(result, _Raised):
            raise result.error from RuntimeError(f"In a worker:\n{result.trace}")
        yield result


@contextmanager
def thread_map(n_threads: int) -> Iterator[Mapper]:
    """Yield a `map` over threads. joblib's own would poll for results, every 10 ms."""
    with one_blas_thread():
        if n_threads == 1:
            yield map
        else:
            pool = ThreadPoolExecutor(n_threads)
            try:
                yield lambda function, items: pool.map(
                    partial(_configured, sklearn.get_config(), function), items
                )
            finally:
                pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue


@dataclass(frozen=True)
class _Raised:
    """The work's own error, sent back as a result so that it is not taken for the back end's."""

    error: Exception
    trace: str
    """Pickling drops the error's own traceback."""


def _configured(config: dict[str, Any], function: Callable[[Any], T], item: Any) -> T:
    """Call ``function`` under scikit-learn's configuration, which no other thread inherits."""
    with sklearn.config_context(**config):
        return function(item)


def _in_worker(config: dict[str, Any], function: Callable[[Any], T], item: Any) -> T | _Raised:
    try:
        with one_blas_thread():
            return _configured(config, function, item)
    except Exception as error:
        return _Raised(error, traceback.format_exc())


def _spread(task: Callable[[Any], T], items: Sequence[Any], n_jobs: int | None) -> Iterator[T]:
    backend = get_active_backend()[0]
    with _blaming_the_back_end():
        if _name(backend) == "dask":
            from teachset._util.cluster import on_cluster

            yield from on_cluster(task, items, backend)
        elif isinstance(backend, MultiprocessingBackend):
            yield from _in_processes(task, items, min(effective_n_jobs(n_jobs), len(items)))
        elif backend.supports_return_generator:
            yield from Parallel(n_jobs, return_as="generator")(map(delayed(task), items))
        else:
            yield from Parallel(n_jobs)(map(delayed(task), items))


def _in_processes(task: Callable[[Any], T], items: Sequence[Any], n_workers: int) -> Iterator[T]:
    """Run tasks in the multiprocessing back end's kind of process, and notice if one dies.

    That back end's own pool waits for ever for a killed worker, and the standard library's can
    hang on a task that cannot be pickled.
    """
    pool = ProcessPoolExecutor(n_workers, context=DEFAULT_MP_CONTEXT or get_context())
    try:
        futures = [pool.submit(task, item) for item in items]
        yield from (future.result() for future in futures)
    finally:
        pool.shutdown(kill_workers=True)


def _effective(n_jobs: int | None) -> int:
    if n_jobs == 1:
        return 1
    with _blaming_the_back_end():
        return effective_n_jobs(n_jobs)


@contextmanager
def _blaming_the_back_end() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise TeachingError(
            f"The parallel back end, {_name(get_active_backend()[0])}, failed "
            f"({type(error).__name__}: {' '.join(str(error).split())}).",
            "Check that its workers have enough memory, and can import teachset and the model's "
            "classes.",
            Words("Or work in one process, with {one_job}."),
        ) from error


def _name(backend: Any) -> str:
    return type(backend).__name__.removesuffix("Backend").removesuffix("Distributed").lower()
