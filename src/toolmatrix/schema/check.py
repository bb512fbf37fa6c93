"""Refuse a schema that is invalid, or that no later step could work through in bounded time."""

import math
import re
from functools import cache
from typing import Any

import jsonschema_rs

from ..values import Schema, Tool
from ..values.jsontext import MAX_DEPTH, dumps
from ..values.paths import JsonPath
from .patterns import compile_pattern, repeats_in
from .references import Outline, SchemaError, applied, check_level, outline_of
from .tree import IN_PLACE, map_children, types_of, walk

MAX_VALUES = 200_000  # JSON values in one schema
MAX_BYTES = 2_000_000  # of JSON, once references are written out
LEAST_BYTES = 40  # that a subschema counts for, since each one costs time
MAX_PATTERN = 10_000  # characters
MAX_REPEATS = 100_000  # compiling a pattern writes out its counted repeats

_LATEST = "https://json-schema.org/draft/2020-12/schema"
_DRAFT_7 = "http://json-schema.org/draft-07/schema"
_DRAFTS = {
    _LATEST,
    "https://json-schema.org/draft/2019-09/schema",
    _DRAFT_7,
    "http://json-schema.org/draft-06/schema",
    "http://json-schema.org/draft-04/schema",
}
_SURROGATE = re.compile("[\ud800-\udfff]")


def check_schema(tool: Tool) -> None:
    """Raise SchemaError, naming the tool and the path, unless its schema can be used."""
    try:
        _check_values(tool.parameters, (), MAX_VALUES)
        _check_draft(tool.parameters, draft_of(tool.parameters), ())
        if "object" not in (types_of(tool.parameters) or ["object"]):
            raise SchemaError(("type",), 'arguments are an object, so the type must be "object"')
        outline = outline_of(tool)
        _check_references(outline)
        for node in outline.nodes:
            _check_keywords(node, outline.path(node))
    except SchemaError as error:
        raise SchemaError(error.path, error.problem, tool.name) from None


def _check_values(value: Any, path: JsonPath, left: int) -> int:
    """Check that a container holds only JSON, and return how many more values may follow.

    They are counted on the way, since shared or circular Python values can be far larger than they look.
    """
    if len(path) >= MAX_DEPTH:
        raise SchemaError(path[:6], f"the schema is nested more than {MAX_DEPTH} levels deep")
    left -= len(value)
    if left < 0:
        raise SchemaError((), f"the schema holds more than {MAX_VALUES:,} values")
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
        raise SchemaError(path, "every key must be a string")
    for step, item in value.items() if isinstance(value, dict) else enumerate(value):
        text = f"{step}{item if isinstance(item, str) else ''}"
        if not text.isascii() and _SURROGATE.search(text):
            raise SchemaError(path, f"the text at {step!a} holds half of a surrogate pair")
        if isinstance(item, dict | list):
            left = _check_values(item, (*path, step), left)
        elif not (isinstance(item, str | int | None) or (isinstance(item, float) and math.isfinite(item))):
            raise SchemaError((*path, step), f"{item!r:.60} is not a JSON value")
    return left


def draft_of(schema: Schema) -> str:
    """Give the address of the draft that a schema is read under."""
    named = str(schema.get("$schema")).removesuffix("#")
    if named in _DRAFTS:
        return named
    # A schema that names no draft is often written for draft-07, with its tuples as a list under "items".
    return _DRAFT_7 if any(isinstance(node.get("items"), list) for _, node in walk(schema)) else _LATEST


def is_guessed_draft_7(schema: Schema) -> bool:
    """Tell whether draft-07 is only our guess. It skips what stands beside a $ref, which the author meant."""
    return draft_of(schema) == _DRAFT_7 and "draft-07" not in str(schema.get("$schema"))


def _check_draft(schema: Schema, draft: str, path: JsonPath) -> None:
    if "draft-03" in str(schema.get("$schema")):
        raise SchemaError(("$schema",), "draft-03 is too old. Use draft-04 or later")
    found = next(_meta_validator(draft).iter_errors(schema), None)
    if found is None:
        return
    problem = found.message
    if found.instance_path[-1:] == ["type"] and isinstance(found.instance, str):
        problem = f"{found.instance!r} is not one of string, number, integer, boolean, array, object and null"
    raise SchemaError((*path, *found.instance_path), f"not valid JSON Schema: {problem[-300:]}")


@cache
def _meta_validator(draft: str) -> jsonschema_rs.Validator:
    """Use jsonschema-rs, since jsonschema takes several milliseconds a tool. The drafts are built into it."""
    meta: Any = {"$schema": draft, "$ref": draft}
    return jsonschema_rs.validator_for(meta, validate_formats=False, offline=True)


def _check_references(outline: Outline) -> None:
    if not outline.targets:
        _check_size(outline, max(len(dumps(outline.schema)), LEAST_BYTES * len(outline.nodes)))
        return
    draft = draft_of(outline.schema)
    for target in outline.strays:
        _check_draft(target, draft, outline.path(target))
    if endless := outline.cycles(lambda node, steps: steps[0] in IN_PLACE):
        raise SchemaError(min(endless, key=str), "the reference leads back here without reaching any value")
    measured: dict[int, tuple[int, int]] = {}

    def measure(node: Schema, level: int) -> tuple[int, int]:
        """Count the bytes that the node stands for, and its levels."""
        path = outline.path(node)
        check_level(path, level + measured.get(id(node), (0, 0))[1])
        if id(node) not in measured:
            below = [child for _, child in applied(node)]
            if "$ref" in node and (*path, "$ref") not in outline.recursive:
                below.append(outline.targets[node["$ref"]])
            parts = [measure(child, level + 1) for child in below]
            own = max(len(dumps(map_children(node, lambda steps, child: {}))), LEAST_BYTES)
            size = own + sum(size for size, _ in parts)
            measured[id(node)] = size, max((levels + 1 for _, levels in parts), default=0)
        return measured[id(node)]

    _check_size(outline, max(measure(node, 0)[0] for node in outline.nodes))


def _check_size(outline: Outline, size: int) -> None:
    if size > MAX_BYTES:
        cause = "its references expand" if outline.targets else "the schema runs"
        raise SchemaError((), f"{cause} to more than {MAX_BYTES // 10**6} MB")


def _check_keywords(node: Schema, path: JsonPath) -> None:
    for keyword in node.keys() & {"$dynamicRef", "$recursiveRef"}:
        raise SchemaError((*path, keyword), "dynamic references are not supported. Use $ref")
    if "pattern" in node:
        _check_pattern(node["pattern"], (*path, "pattern"))
    for pattern in node.get("patternProperties", ()):
        _check_pattern(pattern, (*path, "patternProperties", pattern))


def _check_pattern(pattern: str, path: JsonPath) -> None:
    if len(pattern) > MAX_PATTERN or repeats_in(pattern) > MAX_REPEATS:
        raise SchemaError(path, f"a pattern may have {MAX_PATTERN:,} characters and {MAX_REPEATS:,} repeats")
    try:
        compile_pattern(pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise SchemaError(path, f"the pattern does not compile: {error}") from None
