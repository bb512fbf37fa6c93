from datetime import timedelta
from itertools import product

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from toolmatrix.cases import sample_arguments
from toolmatrix.schema import check_schema, lower, patterns
from toolmatrix.schema.mistakes import find_mistakes
from toolmatrix.schema.validators import argument_errors, tool_validator
from toolmatrix.values import Tool, caching

DRAFTS = [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}]
DRAFTS.append({"$schema": "https://json-schema.org/draft/2020-12/schema"})


def accepts(schema, value, root=()):
    tool = Tool("act", "", {"type": "object", "properties": {"v": schema}, **dict(root)})
    check_schema(tool)
    verdict = not argument_errors(tool, {"v": value})
    assert tool_validator(tool).is_valid({"v": value}) == verdict
    return verdict


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^\d+$", "12", "１２"),
        (r"^[\d-]+$", "1-2", "٣"),
        (r"^\D$", "٣", "3"),
        (r"^\w+$", "cafe", "café"),
        (r"^[^\W_]+$", "ab", "é"),
        (r"\bon\b", "éon", "neon"),
        (r"^\s$", "\ufeff", "\x1c"),
        (r"^[\s\S]+$", "a\n😀", ""),
        (r"^a$", "a", "a\n"),
        (r"^.$", "😀", "\r"),
        (r"(?s)^.$", "\n", ""),
        (r"^[$.]$", "$", "a"),
        (r"^\\d$", r"\d", "1"),
        (r"^[\u{1F600}-\u{1F64F}]$", "😀", "u"),
        (r"^\uD83D\uDE00$", "😀", "x"),
        (r"^\cJ[^]$", "\n\n", "cJ"),
        (r"^(?<x>[ab])\k<x>$", "aa", "ab"),
        (r"^\p{L}+$", "café", "1"),
        (r"^[\w-.]+$", "a-b.c", "a/b"),
        (r"^[\w-\.]+@([\w-]+\.)+[\w-]{2,4}$", "jo-al@example.com", "jo al@example.com"),
        (r"^[+-\d]+$", "-5", "/"),
        (r"^[\w-~]+$", "a-~", "{"),
        (r"^[\s-\w]+$", "a - b", "!"),
        (r"^[\--/\d]+$", ".5", ","),
        (r"^/users/{id}$", "/users/{id}", "/users/"),
        (r"^a{e}$", "a{e}", "zz"),
    ],
)
def test_patterns_are_read_as_ecma_262_reads_them(pattern, good, bad):
    assert accepts({"pattern": pattern}, good) and not accepts({"pattern": pattern}, bad)
    keyed = {"patternProperties": {pattern: {"type": "integer"}}}
    for schema in (
        {"propertyNames": {"pattern": pattern}},
        keyed | {"additionalProperties": False},
        keyed | {"unevaluatedProperties": False},
        {"allOf": [{"$ref": "#/$defs/keyed"}], "unevaluatedProperties": False},
    ):
        root = {"$defs": {"keyed": keyed}}
        assert accepts(schema, {good: 1}, root) and not accepts(schema, {bad: 1}, root)
    assert accepts(keyed, {bad: "text"}) and not accepts(keyed, {good: "text"})


def test_a_key_that_makes_a_pattern_explode_fails(monkeypatch):
    monkeypatch.setattr(patterns, "MATCH_SECONDS", 0.01)
    assert not accepts({"patternProperties": {"^(a|a)+$": True}}, {"a" * 60 + "!": 1})


A, B = ({"properties": {name: {"type": "integer"}}, "required": [name]} for name in "ab")


@pytest.mark.parametrize("rule", [False, {"type": "string"}])
@pytest.mark.parametrize(
    "schema",
    [
        A,
        {"allOf": [A, True]},
        {"anyOf": [A, B]},
        {"oneOf": [A, B]},
        {"not": {"not": A}},
        {"if": A, "then": B, "else": {"properties": {"c": True}}},
        {"properties": {"a": True}, "dependentSchemas": {"a": B}},
        {"additionalProperties": {"type": "integer"}},
        {"anyOf": [A | {"unevaluatedProperties": {"type": "integer"}}, B]},
    ],
)
def test_unevaluated_properties_agrees_with_another_validator(schema, rule):
    schema = schema | {"unevaluatedProperties": rule}
    for items in product([None, 1, "text"], repeat=3):
        value = {key: item for key, item in zip("abc", items, strict=True) if item}
        assert accepts(schema, value) == jsonschema_rs.is_valid(schema, value), value


@pytest.mark.parametrize("closing", ["additionalProperties", "unevaluatedProperties"])
def test_openai_is_not_sent_a_key_pattern_that_it_refuses(closing):
    schema = {"type": "object", "patternProperties": {r"^\p{L}+$": {"type": "integer"}}, closing: False}
    tool = Tool("act", "", {"type": "object", "properties": {"v": schema}})
    sent = lower((tool,), "openai-chat")
    converted = sent.tools[0].parameters["properties"]["v"]
    assert converted.keys() == {"type", "description"} and "p{L}" in converted["description"]
    assert {(finding.rule, finding.level) for finding in sent.findings} == {("pattern", "loss")}
    assert lower((tool,), "anthropic").tools[0].parameters == tool.parameters


@pytest.mark.parametrize("root", DRAFTS)
@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"dependencies": {"a": ["b"]}}, {"a": 1, "b": 1}, {"a": 1}),
        ({"dependencies": {"a": {"required": ["b"]}}}, {"b": 1}, {"a": 1}),
        ({"dependentRequired": {"a": ["b"]}}, {}, {"a": 1}),
        ({"dependentSchemas": {"a": {"required": ["b"]}}}, {}, {"a": 1}),
        ({"format": "email"}, "jo@example.com", "@"),
        ({"format": "email"}, "jo+a@example.com", "Jo <jo@example.com>"),
        ({"format": "idn-email"}, "jö@example.com", "Jo <jo@example.com>"),
        ({"format": "email"}, "jo@example.com", "jo@example.com, al@example.com"),
        ({"format": "uuid"}, "3f2b8c1e-5a47-4d9b-8e21-7c0a94d6b834", "3f2b"),
        ({"format": "date"}, "2024-02-29", "2023-02-29"),
        ({"format": "date"}, 7, "\ud83d"),
        ({"multipleOf": 0.01}, 19.99, 19.999),
        ({"maximum": 10**30}, 10**30, 10**30 + 1),
        ({"uniqueItems": True}, [1, True, "1"], [{"a": 1, "b": 2}, {"b": 2, "a": 1.0}]),
    ],
)
def test_a_rule_holds_under_every_draft(schema, good, bad, root):
    assert accepts(schema, good, root) and not accepts(schema, bad, root)


@given(st.timedeltas())
def test_a_duration_may_be_any_that_pydantic_writes(duration):
    adapter = TypeAdapter(timedelta)
    assert accepts(adapter.json_schema(), adapter.dump_python(duration, mode="json"))


def test_a_duration_is_iso_8601():
    schema = {"format": "duration"}
    for good in ("PT1.5S", "PT0,5H", "P2W", "PT1H1S", "P1Y2M3DT4H5M6S"):
        assert accepts(schema, good), good
    for bad in ("P", "PT", "P1DT", "P1S", "P1D1Y", "P1Y2W", "PT0.5H1M", "PT1.S", "P٣D", "P1D\n", "1:30"):
        assert not accepts(schema, bad), bad
    fixed = {"type": "object", "properties": {"v": schema | {"enum": ["PT1.5S"]}}, "required": ["v"]}
    assert find_mistakes(Tool("wait", "", fixed)) == []


def test_unique_items_never_compares_pairs():
    class Row(dict):
        def __eq__(self, other):
            raise AssertionError

    assert not accepts({"uniqueItems": True}, [Row(n=n % 50) for n in range(51)])


def test_both_validators_agree_on_real_tools(catalogues):
    verdicts = set()
    for tool in (*catalogues["notion"], *catalogues["mongodb"], *catalogues["github"]):
        arguments = sample_arguments(tool)
        for name in arguments:
            for value in (None, "", -1, 1.5, [], {}, [{}], arguments[name]):
                changed = arguments | {name: value}
                verdicts.add((not argument_errors(tool, changed), tool_validator(tool).is_valid(changed)))
    assert verdicts == {(True, True), (False, False)}


def test_thousands_of_shortlists_stay_cached_until_their_bytes_pass_the_limit(monkeypatch):
    monkeypatch.setattr(caching._budget, "_spent", 0)
    tools = [Tool(f"act_{n}") for n in range(3000)]
    first = lower(tuple(tools[:3]), "gemini")
    for at in range(len(tools)):
        lower(tuple(tools[at : at + 3]), "gemini")
    assert lower(tuple(tools[:3]), "gemini") is first
    monkeypatch.setattr(caching, "MAX_BYTES", 10_000)
    lower((Tool("large", "x" * 10_000),), "gemini")
    assert lower(tuple(tools[:3]), "gemini") is not first


def test_a_tuple_elsewhere_does_not_switch_off_what_stands_beside_a_reference():
    root = {"definitions": {"text": {"type": "string"}, "pair": {"items": [{}, {}]}}}
    short = {"$ref": "#/definitions/text", "maxLength": 1}
    assert accepts(short, "a", root) and not accepts(short, "ab", root)
    assert accepts(short, "ab", root | DRAFTS[1])
