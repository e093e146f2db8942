"""Dataclasses to JSON and back, checked against their own type annotations."""

import dataclasses
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from teachset.store.values import Json, decode, encode


def written(value: Any, kind: Any) -> Json:
    """Encode ``value``, which is of type ``kind``, with no tags where the type says enough."""
    origin, arguments = get_origin(kind), get_args(kind)
    if dataclasses.is_dataclass(kind):
        fields = get_type_hints(kind).items()
        return {name: written(getattr(value, name), hint) for name, hint in fields}
    if origin in (tuple, list):
        return [written(item, arguments[0]) for item in value]
    if origin in (Mapping, dict):
        return {key: written(item, arguments[1]) for key, item in value.items()}
    return encode(value)


def read(data: Json, kind: Any, where: str) -> Any:
    """Decode a value of type ``kind``, or raise a ValueError that names ``where``.

    Keys that a record's type lacks are passed over, and absent ones take their defaults.
    """
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is object:
        return data
    if type(data) is dict and (dataclasses.is_dataclass(kind) or is_typeddict(kind)):
        hints = get_type_hints(kind)
        if missing := set(getattr(kind, "__required_keys__", ())) - data.keys():
            raise KeyError(min(missing))
        known = [name for name in hints if name in data]
        return kind(**{name: read(data[name], hints[name], f"{where}.{name}") for name in known})
    if type(data) is list and origin in (tuple, list):
        return origin(read(item, arguments[0], f"an entry of {where}") for item in data)
    if type(data) is dict and origin in (Mapping, dict):
        return {key: read(item, arguments[1], f"{where}.{key}") for key, item in data.items()}
    value = decode(data)
    if not _is_a(value, kind):
        raise ValueError(f"{where} cannot be {data!r:.80}")
    return value


def _is_a(value: Any, kind: Any) -> bool:
    if get_origin(kind) in (Union, UnionType):
        return any(_is_a(value, option) for option in get_args(kind))
    if get_origin(kind) is Literal:
        return type(value) is str and value in get_args(kind)
    if kind is int:
        return type(value) is int and value >= 0  # Every whole number in a record is a count.
    if kind is float:
        return type(value) in (int, float)
    return kind is Any or (kind in (str, bool, NoneType) and type(value) is kind)
