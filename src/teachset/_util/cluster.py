"""Tasks on a Dask cluster. joblib's own back end waits for ever for one that ends in error."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, TypeVar

import cloudpickle
import distributed

T = TypeVar("T")

_ATTEMPTS = 3
_BATCHES_A_WORKER = 8


def on_cluster(function: Callable[[Any], T], items: Sequence[Any], backend: Any) -> Iterator[T]:
    """Yield ``function`` of each item, in order, from the client of joblib's Dask back end."""
    client, content = backend.client, cloudpickle.dumps(function)
    size = max(1, len(items) // (_BATCHES_A_WORKER * max(1, backend.effective_n_jobs(-1))))
    waiting = [cloudpickle.dumps(items[i : i + size]) for i in range(0, len(items), size)]
    failures = 0
    while waiting:
        futures = []
        try:
            shared = client.scatter(content, hash=False)
            options = {**backend.submit_kwargs, "pure": False}
            futures = [client.submit(_batch, shared, batch, **options) for batch in waiting]
            for future in futures:
                results = pickle.loads(_result(future, backend))
                waiting, failures = waiting[1:], 0
                yield from results
        except CancelledError as error:
            # A worker that dies takes the data sent to it along, which cancels its tasks.
            failures += 1
            if failures == _ATTEMPTS:
                raise RuntimeError(f"one task was lost {_ATTEMPTS} times: {error}") from error
        finally:
            with suppress(Exception):  # The client itself may be what failed.
                client.cancel(futures)


def _batch(function: bytes, items: bytes) -> bytes:
    # Unpickled by the task, so that a failure is its error, and not a message that Dask drops.
    return cloudpickle.dumps(list(map(pickle.loads(function), pickle.loads(items))))


def _result(future: Any, backend: Any) -> bytes:
    with backend.retrieval_context():
        while not future.done():
            try:
                distributed.wait(future, timeout=1)
            except TimeoutError:
                backend.effective_n_jobs(-1)  # Raises if no worker is left, and none arrives.
        return future.result()
