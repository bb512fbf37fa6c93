"""What is refused in a tool list, and the nearest thing that is not."""

import pytest
from simulator.bodies import (
    CHAT,
    CLAUDE,
    GEMINI,
    INTERACTIONS,
    RESPONSES,
    STRING,
    WEATHER,
    ask,
    assert_refused,
    closed,
    declare,
)

MODES = {
    "chat": (CHAT, {}),
    "responses": (RESPONSES, {}),
    "chat-strict": (CHAT, {"strict": True}),
    "responses-strict": (RESPONSES, {"strict": True}),
    "claude": (CLAUDE, {}),
    "claude-strict": (CLAUDE, {"strict": True}),
    "gemini": (GEMINI, {}),
    "parameters": (GEMINI, {"field": "parameters"}),
    "interactions": (INTERACTIONS, {}),
}


def send(sim, mode, tools):
    dialect, extra = MODES[mode]
    return ask(sim, dialect, "Hello", tools=declare(dialect, tools, **extra))


def strings(count, prefix="p"):
    return {f"{prefix}{n}": STRING for n in range(count)}


def nested(levels):
    return closed(a=nested(levels - 1)) if levels else STRING


def bare(**properties):
    return {"type": "object", "properties": properties}


LIST = {"type": "array", "items": STRING}
REF = {"$ref": "#/$defs/node"}
RECURSIVE = {**closed(a=REF), "$defs": {"node": closed(more={"type": "array", "items": REF})}}
EITHER = {**WEATHER, "anyOf": [{"required": ["city"]}, {"required": ["unit"]}]}
NULLABLE = {"type": ["string", "null"]}

REFUSED = [
    ("chat", EITHER, "at the top level"),
    ("chat", bare(a={"type": "array"}), "array schema missing items"),
    ("responses", bare(a={"type": "array"}), "array schema missing items"),
    ("responses", bare(a={**STRING, "pattern": r"\p{L}"}), "is not a 'regex'"),
    ("responses-strict", {**EITHER, **closed(city=STRING)}, "top level"),
    ("responses-strict", {**closed(a=STRING), "required": []}, "Missing 'a'"),
    ("chat-strict", closed(a=bare()), "'additionalProperties' is required"),
    ("chat-strict", closed(a={"oneOf": [STRING]}), "'oneOf' is not permitted"),
    ("chat-strict", closed(a={**LIST, "uniqueItems": True}), "'uniqueItems' is not permitted"),
    ("chat-strict", {**RECURSIVE, **closed(a={**REF, "title": "A"})}, "$ref cannot have keywords"),
    ("chat-strict", closed(a={"type": "array", "items": {}}), "must have a 'type' key"),
    ("chat-strict", closed(a={**STRING, "format": "uri"}), "not a valid format"),
    ("chat-strict", closed(a={**STRING, "pattern": "^(?!x)"}), "lookaround"),
    ("chat-strict", nested(11), "10 levels"),
    ("chat-strict", closed(**strings(5001)), "5000 object properties"),
    ("chat-strict", closed(a={"enum": list(range(1001))}), "1000 enum values"),
    ("chat-strict", closed(a={"const": "x" * 120_000}), "120000 characters"),
    ("chat-strict", closed(a={"enum": [f"{n:060}" for n in range(251)]}), "15000 characters"),
    ("claude", {"properties": {}}, "type: Field required"),
    ("claude", LIST, "Input should be 'object'"),
    ("claude", EITHER, "at the top level"),
    ("claude", bare(a={"type": "array", "items": [STRING]}), "draft 2020-12"),
    ("claude", bare(**{"where[city]": STRING}), "Property keys"),
    ("claude-strict", WEATHER, "explicitly set to false"),
    ("claude-strict", closed(a={**STRING, "minLength": 1}), "'minLength' is not supported"),
    ("claude-strict", closed(a={**LIST, "minItems": 2}), "other than 0 or 1"),
    ("claude-strict", closed(a={**STRING, "format": "regex"}), "format 'regex'"),
    ("claude-strict", closed(a={"enum": [[1]]}), "'enum' and 'const'"),
    ("claude-strict", closed(a=True), "'properties' is not supported"),
    ("claude-strict", closed(a={**STRING, "anyOf": [STRING]}), "'anyOf' cannot be combined"),
    ("claude-strict", closed(a={"allOf": [STRING, {"anyOf": [STRING]}]}), "'allOf' branches"),
    ("claude-strict", closed(a={"$ref": "other.json"}), "external references"),
    ("claude-strict", closed(a={**STRING, "pattern": r"\bx"}), "regex feature"),
    ("claude-strict", RECURSIVE, "Circular reference"),
    ("claude-strict", {**closed(**strings(25)), "required": []}, "optional parameters (25)"),
    ("claude-strict", closed(**dict.fromkeys(strings(17), NULLABLE)), "union types (17"),
    ("parameters", closed(a=STRING), 'Unknown name "additionalProperties"'),
    ("parameters", bare(a={"anyOf": [{**LIST, "items": {"const": "x"}}]}), 'Unknown name "const"'),
    ("parameters", bare(a=NULLABLE), "cannot start list"),
    ("parameters", bare(a={"type": "integer", "enum": [1]}), "TYPE_STRING"),
    ("parameters", bare(a={**STRING, "enum": [""]}), "cannot be empty"),
    ("parameters", bare(a={"type": "ARRAY"}), "items: missing field"),
    ("parameters", bare(a=bare()), "should be non-empty"),
    ("parameters", bare(a=True), "Invalid value"),
    ("parameters", bare(**{"a-b": STRING}), "Invalid parameter name"),
]
ACCEPTED = [
    ("responses", EITHER),
    ("chat", bare(type=STRING, oneOf=STRING, pattern={**STRING, "default": {"type": "array"}})),
    ("chat-strict", RECURSIVE),
    ("chat-strict", nested(10)),
    ("chat-strict", closed(a={**STRING, "minLength": 1, "default": "x"})),
    ("claude", bare(a={"type": "array"})),
    ("claude-strict", {**closed(a=REF, b=REF), "$defs": {"node": closed(c=STRING)}}),
    ("claude-strict", {**closed(**strings(24)), "required": []}),
    ("claude-strict", closed(**dict.fromkeys(strings(16), NULLABLE))),
    ("parameters", bare()),
    ("parameters", bare(a={"type": "STRING", "nullable": True, "min_length": 1})),
    ("gemini", {**RECURSIVE, "not": {}}),
    ("interactions", {**RECURSIVE, "not": {}}),
]


@pytest.mark.parametrize(("mode", "schema", "words"), REFUSED)
def test_a_schema_is_refused(sim, mode, schema, words):
    assert_refused(send(sim, mode, {"f": schema}), words)


@pytest.mark.parametrize(("mode", "schema"), ACCEPTED)
def test_a_schema_is_accepted(sim, mode, schema):
    assert send(sim, mode, {"f": schema}).status == 200


@pytest.mark.parametrize(
    ("mode", "good", "bad", "words"),
    [
        ("chat", "a-b", "a.b", "does not match pattern"),
        ("chat", "a" * 64, "a" * 65, "string too long"),
        ("responses", "a-b", "a.b", "does not match pattern"),
        ("claude", "a" * 128, "a" * 129, "should match pattern"),
        ("gemini", "a.b:c", "1a", "Invalid function name"),
    ],
)
def test_tool_names(sim, mode, good, bad, words):
    assert send(sim, mode, {good: WEATHER}).status == 200
    assert_refused(send(sim, mode, {bad: WEATHER}), words)


@pytest.mark.parametrize(("mode", "limit"), [("chat", 128), ("claude-strict", 20), ("gemini", 512)])
def test_tool_counts(sim, mode, limit):
    assert send(sim, mode, dict.fromkeys(strings(limit), closed(a=STRING))).status == 200
    assert_refused(send(sim, mode, dict.fromkeys(strings(limit + 1), closed(a=STRING))), str(limit))


def test_claude_wants_unique_names(sim):
    assert_refused(ask(sim, CLAUDE, tools=declare(CLAUDE, {"f": WEATHER}) * 2), "must be unique")


@pytest.mark.parametrize(
    ("extra", "words"), [({"parameters": WEATHER}, "must not be set"), ({"strict": True}, "strict")]
)
def test_gemini_declarations(sim, extra, words):
    assert_refused(ask(sim, GEMINI, tools=declare(GEMINI, {"f": WEATHER}, **extra)), words)
