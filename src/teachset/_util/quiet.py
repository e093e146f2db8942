"""Process-wide settings, held for as long as any call needs them."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning


class SharedContext:
    """Makes a context that saves and restores global state safe for calls that overlap.

    The first caller enters it and the last one leaves it. Otherwise one thread would save, and
    later restore, what another had set.
    """

    def __init__(self, make: Callable[[], AbstractContextManager[object]]) -> None:
        self._make, self._lock, self._stack, self._users = make, threading.Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._stack.enter_context(self._make())
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._stack.close()


@SharedContext
@contextmanager
def expected_warnings() -> Iterator[None]:
    """Silence what is said of bare arrays and of tiny sets. The report measures any harm."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X (does not have valid|has) feature names")
        warnings.filterwarnings("ignore", "The number of unique classes is greater than 50%")
        warnings.filterwarnings("ignore", "Some values in column .* inverse-transformed")
        warnings.filterwarnings("ignore", "self.within_class_std_dev_ has at least 1 zero")
        # scikit-learn 1.8.0 says this of C=inf, which is its own spelling of no penalty.
        warnings.filterwarnings("ignore", "Setting penalty=None will ignore")
        warnings.filterwarnings("ignore", category=LinAlgWarning)
        warnings.filterwarnings("ignore", category=ConvergenceWarning)
        yield


_RECORDING = threading.RLock()


@contextmanager
def recorded_warnings() -> Iterator[list[warnings.WarningMessage]]:
    """Catch every warning, for one thread at a time."""
    with expected_warnings(), _RECORDING, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught
