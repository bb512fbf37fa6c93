import datetime

import pytest

from toolmatrix.schema import check_schema, lower
from toolmatrix.values import TARGETS, InputError, Tool

TEXT = {"type": "string"}
DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
LATEST = "https://json-schema.org/draft/2020-12/schema"


def holding(value, **root):
    return Tool("act", "Act.", {"type": "object", "properties": {"v": value}, **root})


def chain(length, link):
    definitions = {f"d{n}": link({"$ref": f"#/$defs/d{n + 1}"}) for n in range(length)}
    return holding({"$ref": "#/$defs/d0"}, **{"$defs": definitions | {f"d{length}": TEXT}})


def doubled(times):
    value = TEXT
    for _ in range(times):
        value = {"anyOf": [value, value]}
    return holding(value)


def circular():
    value = {"type": "array"}
    value["items"] = value
    return holding(value)


REFUSED = {
    "type": (holding({"type": "text"}), r"properties\.v\.type: .*'text' is not one of"),
    "required": (holding({"required": True}), r"properties\.v\.required: not valid JSON Schema"),
    "root": (Tool("act", "", {"type": "array"}), 'type must be "object"'),
    "own draft": (holding({"items": [TEXT]}, **{"$schema": LATEST}), r"v\.items: not valid"),
    "unresolved": (holding({"$ref": "#/$defs/gone"}), r"v\.\$ref: .*does not resolve"),
    "no schema": (holding({"$ref": "#/type"}), "does not resolve"),
    "bad target": (holding({"$ref": "#/parts/a"}, parts={"a": {"type": 5}}), r"parts\.a\.type: not valid"),
    "worse target": (holding({"$ref": "#/parts/a"}, parts={"a": {"properties": [{}]}}), "not valid"),
    "remote": (holding({"$ref": "https://schemas.invalid/a.json"}), "never fetched"),
    "file": (holding({"$ref": "other.json#/a"}), "never fetched"),
    "dynamic": (holding({"$dynamicRef": "#a"}), "Use \\$ref"),
    "self": (holding({"$ref": "#/properties/v"}), "leads back here"),
    "in place": (holding({"anyOf": [TEXT, {"not": {"$ref": "#/properties/v"}}]}), "leads back here"),
    "pattern": (holding({"pattern": "("}), r"v\.pattern: the pattern does not compile"),
    "repeats": (holding({"pattern": "((a{1000}){1000}){1000}"}), "repeats"),
    "key pattern": (holding({"patternProperties": {"(": TEXT}}), "the pattern does not compile"),
    "exponential": (chain(30, lambda ref: {"properties": {"a": ref, "b": ref}}), "expand to more than 2 MB"),
    "long chain": (chain(5000, lambda ref: {"items": ref}), "more than 64 levels"),
    "heavy target": (
        holding({"anyOf": [{"$ref": "#/$defs/a"}] * 500}, **{"$defs": {"a": {"enum": list(range(5000))}}}),
        "expand to more than 2 MB",
    ),
    "shared values": (doubled(28), "more than 200,000 values"),
    "circular value": (circular(), "more than 64 levels"),
    "date": (holding({"default": datetime.date(2026, 1, 1)}), r"v\.default: .* is not a JSON value"),
    "cut emoji": (holding({"description": "\ud83d"}), "half of a surrogate pair"),
    "nan": (holding({"maximum": float("nan")}), "is not a JSON value"),
    "key": (holding({"properties": {1: TEXT}}), "every key must be a string"),
}

ACCEPTED = {
    "tuple with no draft named": holding({"type": "array", "items": [TEXT, TEXT]}),
    "draft-04": holding({"minimum": 0, "exclusiveMinimum": True}, **{"$schema": DRAFT_4}),
    "unicode class": holding({"pattern": r"^(?<word>\p{L}+)\Z"}, **{"$schema": DRAFT_7}),
    "unknown draft": holding(TEXT, **{"$schema": "https://schemas.invalid/own"}),
    "keywords as names": holding({"properties": {"$ref": TEXT, "pattern": TEXT, "type": TEXT}}),
    "keywords as data": holding({"default": {"$ref": "#/gone"}, "enum": [{"pattern": "("}]}),
    "recursion": holding({"type": "array", "items": {"$ref": "#"}}),
    "escaped pointer": holding({"$ref": "#/$defs/a~1b%20c"}, **{"$defs": {"a/b c": TEXT}}),
    "anchor": holding({"$ref": "#word"}, **{"$defs": {"a": TEXT | {"$anchor": "word"}}}),
    "bundled": holding(
        {"$ref": "word"}, **{"$id": "https://schemas.invalid/root", "$defs": {"a": TEXT | {"$id": "word"}}}
    ),
    "urn": holding({"$ref": "urn:own#/$defs/a"}, **{"$id": "urn:own", "$defs": {"a": TEXT}}),
    "boolean target": holding({"$ref": "#/$defs/a"}, **{"$defs": {"a": True}}),
    "components": holding(
        {"$ref": "#/components/a"}, components={"a": {"items": {"$ref": "#/components/a"}}}
    ),
    "huge number": holding({"type": "integer", "maximum": 10**30}),
    "deepest chain": chain(30, lambda ref: {"type": "object", "properties": {"a": ref}, "required": ["a"]}),
}


@pytest.mark.parametrize(("tool", "message"), REFUSED.values(), ids=REFUSED)
def test_a_bad_schema_is_refused_with_its_tool_path_and_cause(tool, message):
    with pytest.raises(InputError, match=rf"^tool 'act': \$\.parameters.*{message}"):
        check_schema(tool)


@pytest.mark.parametrize("tool", ACCEPTED.values(), ids=ACCEPTED)
def test_an_unusual_schema_loads_and_converts(tool, rejection):
    check_schema(tool)
    for target in TARGETS:
        sent = lower((tool,), target, strict=True).tools
        check_schema(sent[0])
        assert rejection(sent, target) is None, target
