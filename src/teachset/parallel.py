"""Work spread over cores or a cluster, with one BLAS thread for each worker."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
Mapper = Callable[..., Iterable[Any]]
"""Works like `map` with one sequence."""

_ATTEMPTS = 3


@cache
def _blas() -> Any:
    # Finding the libraries takes milliseconds, so it is done once, after scipy has loaded its own.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


def one_blas_thread() -> AbstractContextManager[Any]:
    return _blas().limit(limits=1)


def n_workers(n_jobs: int | None) -> int:
    """``n_jobs`` as joblib reads it. With None: as many as BLAS may use, or the back end has."""
    if n_jobs is not None:
        return effective_n_jobs(n_jobs)
    return max(effective_n_jobs(None), *(pool["num_threads"] for pool in _blas().info()), 1)


class _Shared:
    """What all tasks need. Dask sends an argument to its workers once if it reports a size."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __sizeof__(self) -> int:
        return 1 << 20


def _call(shared: _Shared, item: Any) -> Any:
    return shared.function(item)


def run(
    function: Callable[[Any], T], items: Sequence[Any], n_jobs: int | None, *, threads: bool = False
) -> Iterator[T]:
    """Yield ``function`` of each item, in order, through joblib's active back end.

    With ``threads``, the work releases the interpreter lock, and by default uses every core.
    """
    if threads:
        n_jobs = n_workers(n_jobs)
    if effective_n_jobs(n_jobs) == 1 or len(items) == 1:
        yield from map(function, items)
        return
    if threads and isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend):
        with thread_map(effective_n_jobs(n_jobs)) as mapper:
            yield from mapper(function, items)
        return
    done = 0
    for attempt in range(_ATTEMPTS):
        shared = _Shared(function)
        pool = Parallel(n_jobs, return_as="generator")
        try:
            with one_blas_thread():
                for result in pool(delayed(_call)(shared, item) for item in items[done:]):
                    done += 1
                    yield result
            return
        except CancelledError:
            # A Dask worker that dies takes the data sent to it along, which cancels its tasks.
            if attempt == _ATTEMPTS - 1:
                raise


@contextmanager
def thread_map(n_threads: int) -> Iterator[Mapper]:
    """A `map` over threads. joblib's own would poll for results, every 10 ms."""
    with one_blas_thread():
        if n_threads == 1:
            yield map
        else:
            pool = ThreadPoolExecutor(n_threads)
            try:
                yield pool.map
            finally:
                pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue
