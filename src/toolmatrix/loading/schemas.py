"""Gemini's, OpenAPI's and BFCL's ways of writing a schema, turned into JSON Schema."""

import re
from typing import Any

from ..schema.tree import map_children
from ..values import Schema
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
_TEXT_TYPES = ("string", "STRING", ["string"], ["string", "null"], ["null", "string"])
_YAML_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}


def to_json_schema(schema: Schema) -> Schema:
    """Turn a schema into JSON Schema. Anything invalid is left for the schema check to report."""
    return _convert(schema, bfcl=schema.get("type") == "dict")


def with_typed_text(node: Schema, document: Document, at: Location) -> Schema:
    """Keep what was typed where a schema can only mean text, such as 1.10 in an enum of strings."""
    node = map_children(node, lambda steps, child: with_typed_text(child, document, (*at, *steps)))
    keywords = ["title", "description", "pattern"]
    if isinstance(node.get("required"), list):
        keywords.append("required")
    if node.get("type") in _TEXT_TYPES:
        keywords += ["enum", "const", "default", "examples", "example"]
    for keyword in node.keys() & keywords:
        value, place = node[keyword], (*at, keyword)
        if isinstance(value, list):
            node[keyword] = [document.as_typed(item, (*place, index)) for index, item in enumerate(value)]
        else:
            node[keyword] = document.as_typed(value, place)
    return node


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
