"""dlib's ``reduce``: a two-class Gaussian expansion with fewer vectors, and free weights.

It gives a model, not a training set. It cannot be interrupted, so it runs in a process of its own.
"""

import math
import pickle
import signal
import subprocess
import sys
from time import perf_counter
from typing import Any

import numpy as np


def reduce(model: Any, X: Any, size: int, X_test: Any, limit: float) -> dict[str, Any] | None:
    """The reduced model's ``scores`` on ``X_test``, and its costs. None after ``limit`` seconds."""
    request = state(model), X, size, X_test, model.decision_function(X_test[:200]), limit
    child = subprocess.run(
        [sys.executable, __file__], input=pickle.dumps(request), stdout=subprocess.PIPE
    )
    if child.returncode == -signal.SIGALRM:
        return None
    child.check_returncode()
    return pickle.loads(child.stdout)


def state(model: Any) -> bytes:
    """A fitted SVC as dlib pickles its own, since Python can build one in no other way."""
    vectors = model.support_vectors_
    width = vectors.shape[1]
    # A normaliser that does nothing: the means, the inverse deviations, and an empty matrix.
    parts = [_column(np.zeros(width)), _column(np.ones(width)), _whole(0), _whole(0)]
    parts += [_column(model.dual_coef_[0]), _real(-model.intercept_[0]), _real(model.gamma)]
    return b"".join([*parts, _whole(-len(vectors)), _whole(-1), *map(_column, vectors)])


def _whole(value: int) -> bytes:
    length = max(1, (abs(value).bit_length() + 7) // 8)
    return bytes([length | 0x80 * (value < 0)]) + abs(value).to_bytes(length, "little")


def _real(value: float) -> bytes:
    fraction, exponent = math.frexp(value)
    return _whole(int(fraction * 2**53)) + _whole(exponent - 53)


def _column(values: Any) -> bytes:
    return b"".join([_whole(-len(values)), _whole(-1), *map(_real, values)])


def _serve() -> None:
    import dlib

    pickled, X, size, X_test, wanted, limit = pickle.load(sys.stdin.buffer)
    # The class is not exported, so take it from a model of a few rows.
    few = np.arange(12.0).reshape(12, 1)
    kind = type(dlib.auto_train_rbf_classifier(few, np.sign(few[:, 0] - 5.5), 0.01, False))
    target = kind.__new__(kind)
    target.__setstate__((pickled,))
    X, X_test = np.ascontiguousarray(X), np.ascontiguousarray(X_test)
    np.testing.assert_allclose(target.batch_predict(X_test[: len(wanted)]), wanted, atol=1e-8)

    signal.setitimer(signal.ITIMER_REAL, limit)
    start = perf_counter()
    reduced = dlib.reduce(target, X, size)
    found = {"seconds": perf_counter() - start}
    signal.setitimer(signal.ITIMER_REAL, 0)
    found |= {"rows": len(reduced.alpha), "scores": np.array(reduced.batch_predict(X_test))}
    pickle.dump(found, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
