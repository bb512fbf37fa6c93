"""Turn what a handler returned into the text that the model reads: all of the data, or a clear error."""

import json
import math
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from decimal import MAX_PREC, Context, Decimal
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
    ("multi_items", {}),  # a query or headers in which a name is repeated
    ("getvalue", {}),  # StringIO and BytesIO
    ("as_string", {}),  # an e-mail
)
# By package, the classes whose text is all that there is to them. Another object's may be a mere label.
_WHOLE_AS_TEXT = {
    "builtins": ("complex", "BaseException"),
    "collections": ("UserString",),
    "datetime": ("date", "time", "timedelta", "tzinfo"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "ipaddress": ("_IPAddressBase",),
    "pathlib": ("PurePath",),
    "subprocess": ("CompletedProcess",),
    "uuid": ("UUID",),
    "bson": ("ObjectId", "Decimal128"),
    "bs4": ("Tag",),
    "dateutil": ("relativedelta",),
    "httpx": ("URL",),
    "httpx2": ("URL",),
    "numpy": ("dtype", "longdouble", "datetime64", "timedelta64"),
    "packaging": ("Version",),
    "pandas": ("Period", "Interval", "NAType", "ExtensionDtype"),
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
    if isinstance(value, Enum):  # a value such as auto()'s 1 would tell the reader nothing
        tells = isinstance(value, int | float) or isinstance(value.value, str)
        return plain_data(value.value, export) if tells else value.name or str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return _plain_number(value)
    if isinstance(value, Mapping) and not _repeats_keys(value):
        return _plain_object(value, export)
    if isinstance(value, bytes | bytearray):
        return _plain_bytes(value)
    if isinstance(value, list | tuple) and not hasattr(value, "_asdict"):
        return [plain_data(item, export) for item in value]
    if isinstance(value, set | frozenset):  # sorted, since its own order changes from process to process
        return sorted((plain_data(item, export) for item in value), key=json.dumps)
    return plain_data((export or _exported)(value), export)


def identifying_data(value: Any) -> Any:
    """As `plain_data`, but values come out alike only if they mean the same, and nothing is used up."""
    return plain_data(value, _identifying)


def copied_data(value: Any) -> Any:
    """As `plain_data`, for a value that somebody else has yet to read."""
    return plain_data(value, _copied)


def _identifying(value: Any) -> Any:
    if hasattr(value, "get_secret_value"):  # as a hash, since a write's arguments may be shown to the model
        return digest(value.get_secret_value(), length=32)
    if isinstance(value, Decimal):
        return str(value.normalize(Context(prec=MAX_PREC)))
    is_model = hasattr(type(value), "model_dump") and isinstance(value, Iterable)
    data = dict(value) if is_model else _copied(value)  # a model's dump masks some fields, and omits others
    return {type(value).__name__: data} if isinstance(data, dict) else data


def _copied(value: Any) -> Any:
    if _is_read_once(value):
        raise InputError(f"a value of type {type(value).__name__} can be read only once")
    return _exported(value)


def _is_read_once(value: Any) -> bool:
    return isinstance(value, Iterator) and not hasattr(value, "getvalue")


def _repeats_keys(mapping: Any) -> bool:
    return hasattr(mapping, "multi_items") and len(mapping.multi_items()) > len(mapping)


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
    if any(map(_is_whole_as_text, kind.__mro__)):
        return str(value)
    if is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in fields(kind)}
    if hasattr(kind, "__attrs_attrs__"):
        return {field.name: getattr(value, field.name) for field in kind.__attrs_attrs__}
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if hasattr(kind, "itertuples"):  # a pandas frame; its other forms drop the index or repeated labels
        return value.to_dict(orient="split")
    if kind.__name__ == "ndarray" and value.dtype.kind in "Mm":  # as a list, its times would be bare numbers
        return value.astype(str)
    for method, options in _EXPORTS:
        if hasattr(kind, method):
            return getattr(value, method)(**options)
    if hasattr(kind, "keys") and hasattr(kind, "__getitem__"):  # a database's row
        return _by_column(value)
    if isinstance(value, Iterable) and not _has_more_than_items(value):
        return _limited(list(islice(value, MAX_ITEMS + 1)))
    raise InputError(f"a value of type {kind.__name__} has no JSON form")


def _has_more_than_items(value: Iterable[Any]) -> bool:
    """Tell whether it holds data beside its items, as a page of results holds a total."""
    if isinstance(value, Iterator | Sequence):
        return False
    public = (item for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("_"))
    return any(isinstance(item, str | int | float) for item in public)


def _is_whole_as_text(kind: type) -> bool:
    return kind.__name__ in _WHOLE_AS_TEXT.get(kind.__module__.partition(".")[0], ())


def _by_column(row: Any) -> dict[Any, Any]:
    columns = dict(row)
    if len(columns) < len(list(row.keys())):
        raise InputError("two columns of a row have the same name")
    return columns


def drained(result: Any) -> Any:
    """Run a generator or other iterator to its end, since that is where its handler does the work."""
    if _is_read_once(result):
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
