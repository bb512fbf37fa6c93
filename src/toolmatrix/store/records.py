"""Our values as JSON and back. Fields go by name, so one that is added with a default needs no new format."""

import json
from dataclasses import asdict, fields, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin

import orjson


def pack(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # integers past 64 bits, lone surrogates, a path among the settings
        return json.dumps(value, default=_plain, separators=(",", ":")).encode()


def _plain(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)


def revive(kind: Any, data: Any) -> Any:
    """The value of type `kind` that JSON data stands for."""
    if data is None:
        return None
    if isinstance(kind, type) and is_dataclass(kind):
        known = [field for field in fields(kind) if field.name in data]
        return kind(**{field.name: revive(field.type, data[field.name]) for field in known})
    if get_origin(kind) is tuple:
        return tuple(revive(get_args(kind)[0], item) for item in data)
    return revive(get_args(kind)[0], data) if isinstance(kind, UnionType) else data
