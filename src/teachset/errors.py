"""The errors that teachset raises."""

from typing import Any


class TeachingError(ValueError):
    """A request or an input that teachset cannot act on. The base of its other errors.

    Attributes
    ----------
    cause : str
        What is wrong.
    remedies : tuple of str
        What to try, the likeliest first. The message is the cause followed by these.
    """

    def __init__(self, cause: str = "", *remedies: str) -> None:
        super().__init__(" ".join(map(str, [cause, *remedies])))
        self.cause, self.remedies = cause, remedies


class UnsupportedModel(TeachingError):
    """The model is of a kind, or has a setting, that the chosen teacher does not handle."""


class NotTeachable(TeachingError):
    """The model is supported, but no set of the kind asked for teaches it."""


class ToleranceNotMet(TeachingError):
    """No set that was tried came within ``tolerance``.

    Attributes
    ----------
    best : TeachingSet
        The closest set found, with its report.
    """

    def __init__(self, message: str, best: Any, *remedies: str) -> None:
        super().__init__(message, *remedies)
        self.best = best

    def __reduce__(self) -> tuple[Any, ...]:
        # The default drops `best`, and then cannot be unpickled from a worker process.
        return type(self), (self.cause, self.best, *self.remedies)
