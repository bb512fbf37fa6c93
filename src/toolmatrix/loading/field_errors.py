"""pydantic's validation, worded for someone who is editing a file. No value is quoted: it may be a key."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from ..values import Schema
from ..values.spelling import did_you_mean

T = TypeVar("T")

_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")
_WORDING = {
    "missing": "this key is required",
    "string_type": "should be text; put quotes around it",
    **dict.fromkeys(("dict_type", "model_type", "dataclass_type"), "should be a mapping of keys to values"),
    **dict.fromkeys(("list_type", "tuple_type"), "should be a list"),
}


@dataclass
class Misfit(Exception):
    location: tuple[str | int, ...]
    problem: str


def fit(kind: type[T], data: Any) -> T:
    """Validate `data` as a `kind` with no unknown key, or raise Misfit for the likeliest cause."""
    adapter: TypeAdapter[T] = _adapter(kind)  # type: ignore[arg-type]
    try:
        return adapter.validate_python(data, extra="forbid")
    except ValidationError as failure:
        # A mistyped key also shows up as a missing one, and the typo is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] not in _UNKNOWN_KEY)
    location = _within(data, error["loc"])
    if error["type"] in _UNKNOWN_KEY:
        known = [key for node in _nodes_at(adapter, location[:-1]) for key in node.get("properties", ())]
        hint = did_you_mean(str(location[-1]), known) or f" The keys here are {', '.join(known)}."
        raise Misfit(location, f"unknown key.{hint}")
    if error["type"] == "missing":
        location += error["loc"][-1:]
    hint = ""
    if error["type"] == "literal_error":
        choices = [str(choice) for node in _nodes_at(adapter, location) for choice in node.get("enum", ())]
        hint = did_you_mean(str(error["input"]).lower(), choices)
    raise Misfit(location, f"{_problem(error).rstrip('.')}.{hint}")


def needing_text(kind: Any, data: Any) -> list[tuple[tuple[str | int, ...], Any]]:
    """List the numbers and booleans that stand where a `kind` has text, each with its place."""
    try:
        _adapter(kind).validate_python(data)
    except ValidationError as failure:
        errors = [error for error in failure.errors() if error["type"] == "string_type"]
        numbers = [error for error in errors if isinstance(error["input"], int | float)]
        return [(_within(data, error["loc"]), error["input"]) for error in numbers]
    return []


def _problem(error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    return _WORDING.get(error["type"]) or error["msg"].removeprefix("Input ")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _within(data: Any, steps: tuple[str | int, ...]) -> tuple[str | int, ...]:
    """Keep the steps that lead through the data. pydantic adds others, to name the members of a union."""
    location = []
    for step in steps:
        is_key = isinstance(data, dict) and step in data
        is_index = isinstance(data, list) and step in range(len(data))
        if is_key or is_index:
            location.append(step)
            data = data[step]
    return tuple(location)


def _nodes_at(adapter: TypeAdapter[Any], location: tuple[str | int, ...]) -> Iterator[Schema]:
    """Yield each part of the type's schema that may describe the value at `location`."""
    root = adapter.json_schema()

    def walk(node: Any, steps: tuple[str | int, ...]) -> Iterator[Schema]:
        if not isinstance(node, dict):
            return
        if "$ref" in node:
            node = root["$defs"][node["$ref"].rpartition("/")[2]]
        for branch in node.get("anyOf", ()):
            yield from walk(branch, steps)
        if not steps:
            yield node
            return
        named = node.get("properties", {}).get(steps[0])
        yield from walk(named or node.get("items") or node.get("additionalProperties"), steps[1:])

    return walk(root, location)
