"""Turn what a handler returned into the text that the model reads: all of the data, or a clear error."""

import json
import math
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from itertools import islice
from types import SimpleNamespace
from typing import Any

from ..values import InputError, digest
from ..values.jsontext import loads_strictly

Export = Callable[[Any], Any]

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
    ("_asdict", {}),  # named tuples, and SQLAlchemy's rows
    ("getvalue", {}),  # StringIO and BytesIO
    ("as_string", {}),  # an e-mail
)
# By package, the classes whose text is all that there is to them. Another object's may be a mere label.
_WHOLE_AS_TEXT = {
    "builtins": ("complex", "BaseException"),
    "datetime": ("date", "time", "timedelta", "tzinfo"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "ipaddress": ("_IPAddressBase",),
    "pathlib": ("PurePath",),
    "uuid": ("UUID",),
    "bson": ("ObjectId", "Decimal128"),
    "httpx": ("URL",),
    "httpx2": ("URL",),
    "pandas": ("Period", "Interval", "NAType"),
    "pydantic": ("_BaseUrl", "_BaseMultiHostUrl"),
    "yarl": ("URL",),
}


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


def plain_data(value: Any, export: Export | None = None) -> Any:
    """Convert a value to JSON data with nothing left out, or raise InputError."""
    if isinstance(value, Enum):
        return plain_data(value.value, export)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return _plain_number(value)
    if isinstance(value, Mapping):
        return _plain_object(value, export)
    if isinstance(value, bytes | bytearray):
        return _plain_bytes(value)
    if isinstance(value, list | tuple) and not hasattr(value, "_asdict"):
        return [plain_data(item, export) for item in value]
    if isinstance(value, set | frozenset):  # sorted, since its own order changes from process to process
        return sorted((plain_data(item, export) for item in value), key=json.dumps)
    return plain_data((export or _exported)(value), export)


def identifying_data(value: Any) -> Any:
    """As `plain_data`, but values that differ only in what they hide still come out different."""
    return plain_data(value, _with_what_it_hides)


def _with_what_it_hides(value: Any) -> Any:
    if hasattr(value, "get_secret_value"):  # as a hash, since a write's arguments may be shown to the model
        return digest(value.get_secret_value(), length=32)
    if hasattr(type(value), "model_dump") and isinstance(value, Iterable):  # its dump masks and omits fields
        return dict(value)
    return _exported(value)


def _plain_number(number: float) -> float | str | None:
    """JSON has neither NaN, which marks a missing value in tables, nor infinity."""
    if math.isnan(number):
        return None
    return number if math.isfinite(number) else str(number)


def _plain_object(mapping: Mapping[Any, Any], export: Export | None) -> dict[str, Any]:
    plain = {}
    for key, item in mapping.items():
        name = plain_data(key, export)
        plain[name if isinstance(name, str) else json.dumps(name)] = plain_data(item, export)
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
    if any(map(_is_whole_as_text, kind.__mro__)):
        return str(value)
    if hasattr(kind, "keys") and hasattr(kind, "__getitem__"):  # a database's row
        return _by_column(value)
    if isinstance(value, Iterable):
        return _limited(list(islice(value, MAX_ITEMS + 1)))
    raise InputError(f"a value of type {kind.__name__} has no JSON form")


def _is_whole_as_text(kind: type) -> bool:
    return kind.__name__ in _WHOLE_AS_TEXT.get(kind.__module__.partition(".")[0], ())


def _by_column(row: Any) -> dict[Any, Any]:
    columns = dict(row)
    if len(columns) < len(list(row.keys())):
        raise InputError("two columns of a row have the same name")
    return columns


def drained(result: Any) -> Any:
    """Run a generator or other iterator to its end, since that is where its handler does the work."""
    if isinstance(result, Iterator) and not hasattr(result, "getvalue"):
        return _limited(list(islice(result, MAX_ITEMS + 1)))
    return result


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
