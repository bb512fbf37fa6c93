"""Turn what a handler returned into the text that the model reads: all of the data, or a clear error."""

import json
import math
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from itertools import islice
from types import SimpleNamespace
from typing import Any

from ..values import InputError
from ..values.jsontext import loads_strictly

MAX_ITEMS = 1_000_000  # of one iterator, which may be endless

_ENCODER = json.JSONEncoder(ensure_ascii=False)

# The methods by which other libraries give up their data. Their own text form is often cut short.
_EXPORTS: tuple[tuple[str, dict[str, Any]], ...] = (
    ("model_dump", {"mode": "json"}),  # pydantic
    ("to_dicts", {}),  # a polars frame
    ("to_pylist", {}),  # pyarrow
    ("to_frame", {}),  # a pandas or polars series
    ("to_dict", {}),  # the objects of many SDKs
    ("tolist", {}),  # numpy's arrays and scalars
)


def result_text(result: Any) -> str:
    """Return text as it is, and anything else as JSON. Raises InputError if it has no faithful form."""
    data = plain_data(result)
    text = data if isinstance(result, str | bytes) else _ENCODER.encode(data)
    return str(text).encode(errors="replace").decode()  # a lone surrogate cannot be sent or stored


def result_value(text: str) -> Any:
    """Read a result's text back: as data if it is JSON, and otherwise as the text."""
    try:
        return loads_strictly(text)
    except ValueError:
        return text


def plain_data(value: Any) -> Any:
    """Convert a value to JSON data with nothing left out, or raise InputError."""
    if isinstance(value, Enum):
        return plain_data(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return _plain_number(value)
    if isinstance(value, Mapping):
        return _plain_object(value)
    if isinstance(value, bytes | bytearray):
        return _plain_bytes(value)
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    if isinstance(value, set | frozenset):  # sorted, since its own order changes from process to process
        return sorted(map(plain_data, value), key=json.dumps)
    return plain_data(_exported(value))


def _plain_number(number: float) -> float | str | None:
    """JSON has neither NaN, which marks a missing value in tables, nor infinity."""
    if math.isnan(number):
        return None
    return number if math.isfinite(number) else str(number)


def _plain_object(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    plain = {}
    for key, item in mapping.items():
        name = plain_data(key)
        plain[name if isinstance(name, str) else json.dumps(name)] = plain_data(item)
    if len(plain) < len(mapping):
        raise InputError("two keys of a mapping have the same text")
    return plain


def _plain_bytes(data: bytes | bytearray) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise InputError("it holds bytes that are not UTF-8 text") from None


def _exported(value: Any) -> Any:
    """Take one step from an object towards plain data."""
    kind = type(value)
    if is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in fields(kind)}
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if hasattr(kind, "itertuples"):  # a pandas frame; its other forms drop the index or repeated labels
        return value.to_dict(orient="split")
    for method, options in _EXPORTS:
        if hasattr(kind, method):
            return getattr(value, method)(**options)
    if isinstance(value, Iterable):
        return _limited(list(islice(value, MAX_ITEMS + 1)))
    if any("__str__" in vars(base) for base in kind.__mro__ if base is not object):  # dates, paths, ids
        return str(value)
    raise InputError(f"a value of type {kind.__name__} has no JSON form")


def drained(result: Any) -> Any:
    """Run a generator or other iterator to its end, since that is where its handler does the work."""
    return _limited(list(islice(result, MAX_ITEMS + 1))) if isinstance(result, Iterator) else result


async def drained_async(result: Any) -> Any:
    """As `drained`, for async iterators too."""
    if not isinstance(result, AsyncIterator):
        return drained(result)
    items = []
    async for item in result:
        items.append(item)
        _limited(items)
    return items


def _limited(items: list[Any]) -> list[Any]:
    if len(items) > MAX_ITEMS:
        raise InputError(f"an iterator gave more than {MAX_ITEMS:,} items")
    return items
