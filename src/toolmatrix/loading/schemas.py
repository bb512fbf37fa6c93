"""Gemini's, OpenAPI's and BFCL's ways of writing a schema, turned into JSON Schema."""

import re
from typing import Any

from ..schema.references import follow_pointer
from ..schema.tree import UNIONS, children, has_type, map_children
from ..values import Schema
from ..values.paths import JsonPath
from .files import Document, Location

_TYPES = {
    name.upper(): name for name in ("object", "array", "string", "number", "integer", "boolean", "null")
}
_BFCL_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
# Gemini's API and its Python SDK also take these in snake case.
_SNAKE_CASE = {
    re.sub("[A-Z]", r"_\g<0>", keyword).lower(): keyword
    for keyword in (*_COUNTS, "anyOf", "additionalProperties", "propertyOrdering")
}
_COMBINING = ("allOf", *UNIONS)
_TEXT: Schema = {"type": "string"}
_YAML_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}


def to_json_schema(schema: Schema) -> Schema:
    """Turn a schema into JSON Schema. Anything invalid is left for the schema check to report."""
    return _convert(schema, bfcl=schema.get("type") == "dict")


def with_typed_text(root: Schema, document: Document, root_at: Location) -> Schema:
    """Keep what was typed where a schema can only mean text, such as 1.10 in an enum of strings."""

    def in_schema(node: Schema, at: Location, inherited: list[Schema]) -> Schema:
        typed = _typed_schemas(node, root) or inherited

        def in_child(steps: JsonPath, child: Schema) -> Schema:
            return in_schema(child, (*at, *steps), typed if steps[0] in _COMBINING else [])

        node = map_children(node, in_child)
        for keyword in node.keys() & {"title", "description", "pattern"}:
            node[keyword] = in_value(node[keyword], (*at, keyword), [_TEXT])
        for keyword in node.keys() & {"const", "default", "example"}:
            node[keyword] = in_value(node[keyword], (*at, keyword), typed)
        for keyword, members in (("required", [_TEXT]), ("enum", typed), ("examples", typed)):
            if isinstance(node.get(keyword), list):
                listed = enumerate(node[keyword])
                node[keyword] = [in_value(item, (*at, keyword, index), members) for index, item in listed]
        return node

    def in_value(value: Any, at: Location, typed: list[Schema]) -> Any:
        if isinstance(value, list):
            return [in_part(item, at, index, typed) for index, item in enumerate(value)]
        if isinstance(value, dict):
            return {key: in_part(item, at, key, typed) for key, item in value.items()}
        types = [name for schema in typed for name in _type_names(schema)]
        if "string" not in types or has_type(value, types):
            return value
        if value is not None:
            return document.as_typed(value, at)
        # Authors write null for no value even where the type forbids it, but NULL and ~ can be operators.
        is_member = at[-2] == "enum" and isinstance(at[-1], int)
        words = ("NULL", "Null", "~") if is_member else ("NULL", "Null")
        return document.spelling(at) if document.spelling(at) in words else None

    def in_part(value: Any, at: Location, step: str | int, typed: list[Schema]) -> Any:
        parts = [_part_of(schema, step) for schema in typed]
        return in_value(value, (*at, step), [each for part in parts for each in _typed_schemas(part, root)])

    return in_schema(root, root_at, [])


def _typed_schemas(node: Any, root: Schema) -> list[Schema]:
    """Find the schemas that give a node its types, through unions and references."""
    found, seen, waiting = [], set(), [node]
    while waiting:
        node = waiting.pop()
        if not isinstance(node, dict) or id(node) in seen:
            continue
        seen.add(id(node))
        if "type" in node:
            found.append(node)
            continue
        if str(node.get("$ref")).startswith("#/"):
            waiting.append(follow_pointer(root, node["$ref"])[0])
        for steps, child in children(node):
            if steps[0] in UNIONS and child.keys().isdisjoint({"type", "$ref", *_COMBINING}):
                return []  # this branch takes any type
            if steps[0] in _COMBINING:
                waiting.append(child)
    return found


def _type_names(schema: Schema) -> list[str]:
    declared = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    names = [_BFCL_TYPES.get(str(name), str(name).lower()) for name in declared]
    return [*names, "null"] if schema.get("nullable") else names


def _part_of(schema: Schema, step: str | int) -> Any:
    """Give the schema of an array's item or of an object's property."""
    parts = dict(children(schema))
    if isinstance(step, int):
        return parts.get(("prefixItems", step), parts.get(("items",)))
    return parts.get(("properties", step), parts.get(("additionalProperties",)))


def _convert(node: Schema, bfcl: bool) -> Schema:
    if str(node.get("type")) in _TYPES or "any_of" in node:
        node = _from_gemini(node)
    node = map_children(node, lambda _, child: _convert(child, bfcl))
    for keyword in _COUNTS:
        if isinstance(node.get(keyword), float) and node[keyword].is_integer():
            node[keyword] = int(node[keyword])
    if bfcl:
        _from_bfcl(node)
    _read_yaml_booleans(node)
    if not isinstance(node.get("nullable"), bool):
        return node
    return _allow_null(node) if node.pop("nullable") else node


def _from_gemini(node: Schema) -> Schema:
    node = {_SNAKE_CASE.get(keyword, keyword): value for keyword, value in node.items()}
    if "type" in node:
        node["type"] = _TYPES.get(str(node["type"]), node["type"])
    # Gemini writes 64-bit counts, and every member of an enum, as strings.
    node |= {keyword: _integer(node[keyword]) for keyword in _COUNTS if keyword in node}
    if node.get("type") == "integer" and isinstance(node.get("enum"), list):
        node["enum"] = [_integer(member) for member in node["enum"]]
    if node.get("format") == "enum":
        del node["format"]
    return node


def _integer(value: Any) -> Any:
    return int(value) if isinstance(value, str) and re.fullmatch("-?[0-9]{1,19}", value) else value


def _from_bfcl(node: Schema) -> None:
    node.pop("optional", None)
    if node.get("type") == "any":
        del node["type"]
    elif str(node.get("type")) in _BFCL_TYPES:
        node["type"] = _BFCL_TYPES[node["type"]]
    # BFCL puts the enum of an array's items on the array itself, where no value could meet it.
    is_listed = isinstance(node.get("enum"), list) and isinstance(node.get("items"), dict)
    if node.get("type") == "array" and is_listed and not any(isinstance(one, list) for one in node["enum"]):
        node["items"] = node["items"] | {"enum": node.pop("enum")}


def _read_yaml_booleans(node: Schema) -> None:
    """An unquoted yes or no is read as text, so turn it back where only a boolean makes sense."""
    keywords = ["additionalProperties", "uniqueItems", "nullable", "deprecated", "readOnly", "writeOnly"]
    if node.get("type") == "boolean":
        keywords.append("default")
    for keyword in keywords:
        if isinstance(node.get(keyword), str):
            node[keyword] = _YAML_BOOLEANS.get(node[keyword].lower(), node[keyword])


def _allow_null(node: Schema) -> Schema:
    if node.keys() & {"$ref", "allOf", "oneOf", "anyOf", "const"}:
        outside: Schema = {
            keyword: node.pop(keyword) for keyword in ("description", "$defs") if keyword in node
        }
        branches = node["anyOf"] if list(node) == ["anyOf"] and isinstance(node["anyOf"], list) else [node]
        return {"anyOf": [*branches, {"type": "null"}], **outside}
    if isinstance(node.get("type"), str):
        node["type"] = [node["type"]]
    for keyword, null in (("type", "null"), ("enum", None)):
        if isinstance(node.get(keyword), list) and null not in node[keyword]:
            node[keyword] = [*node[keyword], null]
    return node
