"""The nearest value that keeps to a schema's limits, as constrained decoding would give."""

import math
import re
import string
from contextlib import suppress
from typing import Any

import jsonschema_rs

from .values import Json

_ATOM = re.compile(r"(\[(?:\\.|[^\]])*\]|\\.|[^()^$])(?:\{(\d{1,3})[,\d]*\}|([*?])|\+)?")
_BY_FORMAT = {
    "date": "2027-01-15",
    "date-time": "2027-01-15T09:30:00Z",
    "time": "09:30:00Z",
    "duration": "P1D",
    "email": "ada@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
}


def fits_pattern(text: str, pattern: str) -> bool:
    with suppress(re.error):
        return bool(re.search(pattern, text))
    return True


def within(value: Any, node: Json) -> Any:
    match value:
        case str():
            return _text(value, node)
        case int() | float() if not isinstance(value, bool):
            return _number(value, node)
        case list():
            if node.get("uniqueItems"):
                value = [item for at, item in enumerate(value) if item not in value[:at]]
            return value[: int(node.get("maxItems", len(value)))]
    return value


def _text(value: str, node: Json) -> str:
    kind, pattern = node.get("format", ""), node.get("pattern", "")
    if kind in _BY_FORMAT and not _has_format(value, kind):
        value = _BY_FORMAT[kind]
    if not fits_pattern(value, pattern):
        hints = re.findall(r"\S*\w", node.get("description", ""))
        value = next((hint for hint in hints if fits_pattern(hint, pattern)), None) or _example(pattern)
    return value[: int(node.get("maxLength", len(value)))].ljust(int(node.get("minLength", 0)), "x")


def _has_format(value: str, kind: str) -> bool:
    if kind == "duration":  # ISO 8601 allows more than the library does, such as PT1.5S
        return bool(re.fullmatch(r"-?P(?:T?[\d.,]+[YMWDHS])+", value))
    return jsonschema_rs.is_valid({"format": kind}, value, validate_formats=True)


def _example(pattern: str) -> str:
    """Make a text for a pattern. It is right for a plain run of classes and counts, as most are."""
    text = ""
    for atom, count, optional in _ATOM.findall(pattern.replace("(?:", "(").split("|")[0]):
        sign = next((sign for sign in string.printable if fits_pattern(sign, atom)), atom)
        if not optional:
            text += sign * int(count or 1)
    return text


def _number(value: Any, node: Json) -> Any:
    low, high = node.get("exclusiveMinimum", -math.inf), node.get("exclusiveMaximum", math.inf)
    if not low < value < high:
        step = min(1, (high - low) / 2)
        value = low + step if value <= low else high - step
    value = min(max(value, node.get("minimum", -math.inf)), node.get("maximum", math.inf))
    if isinstance(unit := node.get("multipleOf"), int) and unit and value % unit:
        value -= value % unit
        if value <= low or value < node.get("minimum", value):
            value += unit
    return value
