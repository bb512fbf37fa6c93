"""Faults planted in a model's own call, to see whether the guard stops them."""

import re
from collections.abc import Collection, Iterator
from itertools import count, islice
from typing import Any

from ..validators import tool_validator
from ..values import Json, Tool
from .arguments import sample_value
from .scalars import Spot
from .subschemas import ABSENT, applying, children

_MAX_TRIES = 50


def plant(mode: str, tool: Tool, arguments: Json, taken_names: Collection[str]) -> tuple[str, Json] | None:
    """The name and arguments of a call that is wrong in just this way, or None if it cannot be."""
    if mode == "unknown_tool":
        return _unlisted_name(tool.name, taken_names), arguments
    keyword = {"missing_required": "required", "invalid_enum": "enum"}[mode]
    for spoiled in islice(_spoiled(tool, keyword, [tool.parameters], arguments), _MAX_TRIES):
        if _breaks_only(keyword, list(tool_validator(tool).iter_errors(spoiled))):
            return tool.name, spoiled
    return None


def outside_enum(options: list[Any]) -> Any:
    """A value that is none of the options, and of their type, so that only the enum is broken."""
    if numbers := [option for option in options if type(option) in (int, float)]:
        return max(numbers) + 1
    return next(word for n in count() if (word := f"other{n or ''}") not in options)


def _unlisted_name(name: str, taken: Collection[str]) -> str:
    """Legal in every dialect, since the call goes back to the endpoint in the history."""
    stem = re.sub(r"[^A-Za-z0-9]+", "_", name)[:40]
    return next(new for n in count(2) if (new := f"run_{stem}_v{n}") not in taken)


def _spoiled(tool: Tool, keyword: str, schemas: list[Any], value: Any, *, add: bool = True) -> Iterator[Any]:
    """Copies of the value with one change each. They share whatever did not change."""
    schemas = applying(tool, schemas, value)

    def below(step: str | int) -> list[Any]:
        return [child for schema in schemas for child in children(schema, step)]

    if keyword == "enum":
        yield from (outside_enum(schema["enum"]) for schema in schemas if "enum" in schema)
    if isinstance(value, list):
        for index, item in enumerate(value):
            for new in _spoiled(tool, keyword, below(index), item, add=add):
                yield [*value[:index], new, *value[index + 1 :]]
    if not isinstance(value, dict):
        return
    if keyword == "required":
        for gone in (name for schema in schemas for name in schema.get("required", ())):
            yield {name: item for name, item in value.items() if name != gone}
    for name, item in value.items():
        yield from (value | {name: new} for new in _spoiled(tool, keyword, below(name), item, add=add))
    left_out = [
        name for schema in schemas for name in schema.get("properties", ()) if value.get(name) is None
    ]
    for name in left_out if add else ():
        item = sample_value(tool, {"allOf": below(name)}, Spot(name, 0, depth=1), everything=True)
        if item is not ABSENT:
            yield from (value | {name: new} for new in _spoiled(tool, keyword, below(name), item, add=False))


def _breaks_only(keyword: str, errors: list[Any]) -> bool:
    def explained(error: Any) -> bool:
        return bool(error.validator == keyword or any(map(explained, error.context)))

    return bool(errors) and all(map(explained, errors))
