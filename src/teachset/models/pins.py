"""Settings of a learner that are fixed for a tiny set."""

from collections.abc import Mapping
from typing import Any

Pins = Mapping[str, tuple[Any, str]]
"""Each setting's value, and the reason."""


def values_of(pins: Pins) -> dict[str, Any]:
    return {name: value for name, (value, _) in pins.items()}


def described(pins: Pins) -> dict[str, str]:
    return {name: f"{_shown(value)}, because {why}" for name, (value, why) in pins.items()}


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_shown(item)}" for key, item in value.items()) + "}"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
