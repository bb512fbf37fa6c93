"""Finding tool definitions in a document, whichever provider's form they are in."""

import json
import logging
import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import Any

from ..schema import check_schema
from ..schema.mistakes import find_mistakes
from ..schema.references import SchemaError
from ..values import InputError, Json, Tool, digest
from ..values.paths import path_text
from ..values.spelling import did_you_mean
from ..values.text import visible
from .files import Document, Location
from .schemas import to_json_schema, with_typed_text

log = logging.getLogger("toolmatrix")

_LISTS = ("tools", "functions", "functionDeclarations", "function_declarations")
# What may lie around such a list: a JSON-RPC answer, a logged or batched request, a promptfoo file.
_ENVELOPES = ("result", "request", "body", "toolConfig", "providers", "config")
_WRAPPERS = ("function", "toolSpec")
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
_OWN_KEYS = ("x-effect", "x-key-fields", "x-allow-repeats", "x-timeout")
_FIELDS = ("name", "description", "strict", "input_examples", *_OWN_KEYS)
_UNUSED_KEYS = (
    *("type", "title", "annotations", "execution", "icons", "_meta", "outputSchema", "output_schema"),
    *("response", "responseJsonSchema", "response_json_schema", "behavior"),
    *("cache_control", "defer_loading", "allowed_callers", "eager_input_streaming"),
)
_KNOWN_KEYS = (*_FIELDS, *_SCHEMA_KEYS, *_UNUSED_KEYS)
_GEMINI_BUILT_INS = (
    *("googlesearch", "googlesearchretrieval", "googlemaps", "codeexecution", "urlcontext", "filesearch"),
    *("computeruse", "retrieval", "enterprisewebsearch", "mcpservers"),
)


def read_tools(document: Document, data: Any, at: Location = ()) -> list[Tool]:
    """Read every function tool in `data`, which lies at `at` in the document."""
    tools: dict[str, Tool] = {}
    for entry, place in _entries(document, data, at, set()):
        tool = _read_tool(document, entry, place)
        first = tools.setdefault(tool.name, tool)
        if first != tool:
            raise document.error(f"{name_clash(first, tool)}.", place)
    return list(tools.values())


def name_clash(first: Tool, second: Tool) -> str:
    """Say how two different tools of one name differ."""
    differing = [name for name in Tool.__dataclass_fields__ if getattr(first, name) != getattr(second, name)]
    return (
        f"the tool name {first.name!r} is repeated with different {' and '.join(differing) or 'parameters'}"
    )


def _entries(document: Document, data: Any, at: Location, seen: set[str]) -> Iterator[tuple[Json, Location]]:
    """Yield each definition with its place. Lists in `seen` are skipped, since saved requests repeat them."""
    holder = next((step for step in reversed(at) if isinstance(step, str)), None)
    if isinstance(data, list):
        for index, item in enumerate(data):
            yield from _entries(document, item, (*at, index), seen)
    elif not isinstance(data, dict):
        if data is not None and at and holder not in _ENVELOPES:
            raise document.error(
                f"{path_text(at, root='')} should be a tool definition, written out in place.", at
            )
    elif inner := _inner_keys(data):
        for key in inner:
            if key in _ENVELOPES:
                yield from _entries(document, data[key], (*at, key), seen)
            elif (content := digest(data[key])) not in seen:
                yield from _entries(document, data[key], (*at, key), seen)
                seen.add(content)
    elif holder in _ENVELOPES or "messages" in data:
        return
    elif built_in := _built_in(data):
        log.warning("%s: left out %r, which is built into its provider.", document.name, built_in)
    elif at or data.keys() & {"name", *_WRAPPERS, *_SCHEMA_KEYS}:
        yield data, at


def _inner_keys(data: Json) -> list[str]:
    if isinstance(data.get("function"), list):  # a BFCL question
        return ["function"]
    if data.keys() & {*_WRAPPERS, *_SCHEMA_KEYS}:
        return []
    return [key for key in data if key in _LISTS or (key in _ENVELOPES and "name" not in data)]


def _built_in(entry: Json) -> str | None:
    if "name" in entry and entry.keys() & _SCHEMA_KEYS:
        return None
    kind = entry.get("type")
    if isinstance(kind, str) and not entry.keys() & _WRAPPERS:
        return None if get_close_matches(kind, ["function", "object", "tool"], cutoff=0.8) else kind
    return next((key for key in entry if key.replace("_", "").lower() in _GEMINI_BUILT_INS), None)


def _read_tool(document: Document, entry: Json, at: Location) -> Tool:
    wrapper = next((key for key in _WRAPPERS if isinstance(entry.get(key), dict)), None)
    inner_at = (*at, wrapper) if wrapper else at
    outer = {key: value for key, value in entry.items() if key != wrapper} if wrapper else {}
    inner = entry[wrapper] if wrapper else entry
    fields = {key: value for key, value in (outer | inner).items() if value is not None}
    subject = (
        f"tool {fields['name']!r}"
        if "name" in fields
        else f"the tool at {path_text(at, root='') or 'the top'}"
    )

    def refuse(key: str, problem: str) -> InputError:
        return document.error(f"{subject}: {problem}", (*(inner_at if key in inner else at), key))

    for key in fields:
        if problem := _misplaced(key, inner, outer, wrapper) or _mistyped(key, fields):
            raise refuse(key, problem)
        if re.search("[\ud800-\udfff]", json.dumps(fields[key], ensure_ascii=False)):
            raise refuse(key, f"{key} holds half of a surrogate pair, as when an emoji is cut in two.")
    known = {key: fields[key] for key in _FIELDS if key in fields}
    checked = document.check(_tool_fields(), known, inner_at, subject)
    schema_key = next((key for key in _SCHEMA_KEYS if key in fields), "parameters")
    schema = fields.get(schema_key, {})
    if wrapper == "toolSpec" and isinstance(schema, dict):
        schema = schema.get("json", schema)
    if not isinstance(schema, dict):
        raise refuse(schema_key, f"{schema_key} should be a JSON Schema object.")
    if stray := next((key for key in _OWN_KEYS if key in schema), None):
        raise refuse(schema_key, f"{stray} belongs beside the name, not inside {schema_key}.")
    inside = ("json",) if schema is not fields.get(schema_key, schema) else ()
    schema_at = (*inner_at, schema_key, *inside)
    if document.is_yaml:  # in JSON a number among strings is a mistake, which the provider would get too
        schema = with_typed_text(schema, document, schema_at)
    tool = Tool(
        name=checked["name"],
        description=checked.get("description", ""),
        parameters=to_json_schema(schema) or {"type": "object", "properties": {}},
        effect=checked.get("x-effect") or _hinted_effect(fields.get("annotations")),
        strict=checked.get("strict", False),
        examples=checked.get("input_examples", ()),
        key_fields=checked.get("x-key-fields", ()),
        allow_repeats=checked.get("x-allow-repeats", False),
        timeout=checked.get("x-timeout"),
    )
    try:
        check_tool(tool)
    except SchemaError as error:
        raise document.error(str(error), (*schema_at, *error.path)) from None
    except InputError as error:
        raise document.error(str(error), (*inner_at, schema_key)) from None
    return tool


def check_tool(tool: Tool) -> None:
    check_schema(tool)
    for mistake in find_mistakes(tool):
        error = SchemaError(mistake.path, mistake.problem, tool.name)
        if mistake.is_fatal:
            raise error
        log.warning("%s", visible(str(error)))
    # A key field that no call can hold would give every write the same key.
    properties = tool.parameters.get("properties")
    for name in tool.key_fields:
        if properties is not None and name not in properties:
            hint = did_you_mean(name, properties)
            raise InputError(
                f"tool {tool.name!r}: the key field {name!r} is not one of its parameters.{hint}"
            )


def _misplaced(key: str, inner: Json, outer: Json, wrapper: str | None) -> str | None:
    """Name a key that sits where its provider would not read it. Taking it anyway would hide a bug."""
    if key in _FIELDS and key in inner and outer.get(key, inner[key]) != inner[key]:
        return f"{key} is given twice, with different values."
    if key in ("required", "properties", "additionalProperties"):
        return f"{key} belongs inside the schema, under parameters."
    if key not in _SCHEMA_KEYS:
        return None
    if key in outer:
        return f"{key} is beside {wrapper!r}, where providers do not read it. Move it inside."
    if wrapper == "function" and key != "parameters":
        return f"an OpenAI function has its schema under 'parameters', not {key!r}. Rename the key."
    other = next((other for other in _SCHEMA_KEYS if other != key and inner.get(other) is not None), None)
    return other and f"it has two schemas, {key} and {other}. Keep one."


def _mistyped(key: str, fields: Json) -> str | None:
    """Name an unknown key that looks like one of ours, or could be the missing schema. Others may stay."""
    if key in _KNOWN_KEYS:
        return None
    if key.lower().startswith("x-"):
        hint = did_you_mean(key.lower(), _OWN_KEYS)
        return f"unknown key {key!r}.{hint}" if hint else None
    near = get_close_matches(key, (*_FIELDS, *_SCHEMA_KEYS, "function", "annotations"), cutoff=0.8)
    if near and near[0] not in fields:
        return f"unknown key {key!r}.{did_you_mean(key, near)}"
    if not fields.keys() & _SCHEMA_KEYS:
        return f"unknown key {key!r}, and no schema. The arguments are described under 'parameters'."
    return None


def _hinted_effect(annotations: Any) -> Any:
    match annotations:
        case {"readOnlyHint": True}:
            return "read"
        case {"readOnlyHint": False} | {"destructiveHint": True}:
            return "write"
    return None


@cache
def _tool_fields() -> Any:
    from typing import Annotated, Literal, Required

    from pydantic import Field
    from typing_extensions import TypedDict

    return TypedDict(  # type: ignore[operator]
        "ToolFields",
        {
            "name": Required[Annotated[str, Field(min_length=1)]],
            "description": str,
            "strict": bool,
            "input_examples": tuple[Json, ...],
            "x-effect": Literal["read", "write"],
            "x-key-fields": tuple[str, ...],
            "x-allow-repeats": bool,
            "x-timeout": Annotated[float, Field(gt=0, allow_inf_nan=False)],
        },
        total=False,
    )
