"""A scalar that YAML could take for a number, a boolean or a date, where only text makes sense."""

import pytest

from toolmatrix.config import load_config
from toolmatrix.loading import load_cases, load_tools, save_case
from toolmatrix.loading.files import check
from toolmatrix.matrix.policy import Policy
from toolmatrix.values import InputError
from toolmatrix.widgets.aliases import AliasFile

each_scalar = pytest.mark.parametrize(
    "text", ["1.10", "189", "-0", "1e3", "5.", "007", "no", "True", "false", "12:30", "2027-01-02"]
)

CASES = """
cases:
  - id: @
    system: @
    messages:
      - {role: user, content: @}
      - role: assistant
        tool_calls: [{id: @, function: {name: @, arguments: "{}"}}]
      - {role: tool, tool_call_id: @, content: [{type: text, text: @}]}
    results: [{name: @, returns: 1.50}]
    turns:
      - {prompt: @, says: @, calls: [{name: @, arguments: {amount: 1.50}}]}
      - {prompt: @, says: [a, @]}
"""

TOOLS = """
- name: @
  description: @
  x-key-fields: [@]
  parameters:
    type: object
    required: [@]
    properties:
      @: {type: string, description: @, enum: [@, latest], default: @, examples: [@]}
      more: {type: array, items: {type: [string, "null"], enum: [@, null]}}
      amount: {type: number, enum: [1.50], default: 1.50}
      optional: {anyOf: [{type: string}, {type: "null"}], default: @}
      many: {type: array, items: {type: string}, default: [@], examples: [[@]]}
      wrapped: {allOf: [{type: string}], enum: [@]}
      titled: {type: string, oneOf: [{const: @, title: @}, {const: latest}]}
      referred: {$ref: "#/$defs/text", default: @}
      nested: {type: object, properties: {v: {$ref: "#/$defs/text"}}, default: {v: @}}
      labels: {type: object, additionalProperties: {type: string}, example: {v: @}}
    $defs: {text: {type: string}}
"""

CONFIG = """
models:
  @:
    dialect: gemini
    model: @
    provider: @
    headers: {X-Version: @}
    params: {temperature: 0.50}
gateway_keys:
  @: {key_env: KEY, models: [@], tools: [@]}
gateway_reads: [@]
redact: [@]
policy:
  good: 0.90
  cases: {@: {}}
  waivers: [{case: @, model: @, reason: @}]
"""


def bare_and_quoted(write, template, text):
    return write("a.yaml", template.replace("@", text)), write("b.yaml", template.replace("@", f'"{text}"'))


@each_scalar
def test_in_a_case(write, text):
    bare, quoted = bare_and_quoted(write, CASES, text)
    [case] = load_cases(bare)
    assert [case] == load_cases(quoted)
    assert (case.name, case.turns[0].says, case.turns[0].calls[0].arguments) == (
        text,
        (text,),
        {"amount": 1.5},
    )
    assert save_case(bare, case) == text and len(load_cases(bare)) == 1


@each_scalar
def test_in_a_tool(write, text):
    bare, quoted = bare_and_quoted(write, TOOLS, text)
    [tool] = load_tools(bare)
    assert [tool] == load_tools(quoted)
    assert tool.parameters["properties"]["amount"]["enum"] == [1.5]


@each_scalar
def test_in_the_config_and_after_the_panel_edits_it(write, text):
    bare, quoted = bare_and_quoted(write, CONFIG, text)
    for path in (bare, quoted):
        AliasFile(path).correct(text, {"rpm": 5})
    got, wanted = load_config(bare), load_config(quoted)
    assert (got.models, got.gateway_keys) == (wanted.models, wanted.gateway_keys)
    assert (got.models[text].model, got.models[text].params) == (text, {"temperature": 0.5})
    assert got.gateway_reads == got.redact == (text,)
    policy = check(Policy, got.policy, bare, ("policy",))
    assert (policy.good, policy.waiver(text, text).reason, list(policy.cases)) == (0.9, text, [text])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "- {id: 1.1, prompt: a, expect: []}\n- {id: 1.10, prompt: b, expect: []}"),
        ("a.yaml", "{id: 1.1, prompt: a, expect: []}\n---\n{id: 1.10, prompt: b, expect: []}"),
        ("a.jsonl", '{"id": 1.1, "prompt": "a", "expect": []}\n{"id": 1.10, "prompt": "b", "expect": []}'),
    ],
)
def test_ids_that_are_equal_as_numbers_stay_apart(write, name, text):
    assert [case.name for case in load_cases(write(name, text))] == ["1.1", "1.10"]


def test_one_anchor_may_serve_as_text_and_as_numbers(write):
    text = "models: {m: {model: gemini/id, headers: &both {v: 1.10}, params: *both}}"
    model = load_config(write("a.yaml", text)).models["m"]
    assert (model.headers, model.params) == ({"v": "1.10"}, {"v": 1.1})


def test_a_number_among_strings_is_still_a_mistake_in_json(write):
    schema = {"type": "object", "properties": {"v": {"type": "string", "enum": [1]}}, "required": ["v"]}
    with pytest.raises(InputError, match="No value can meet"):
        load_tools(write("a.json", {"name": "act", "parameters": schema}))


@pytest.mark.parametrize(
    ("schema", "keyword", "value"),
    [
        ("{type: string, enum: [NULL, NOT NULL, ~]}", "enum", ["NULL", "NOT NULL", "~"]),
        ("{type: string, default: NULL}", "default", "NULL"),
        ("{type: string, title: NULL}", "title", "NULL"),
        ("{type: string, default: null}", "default", None),
        ("{type: string, default: ~}", "default", None),
        ("{type: string, nullable: true, enum: [a, NULL]}", "enum", ["a", None]),
        ("{anyOf: [{type: string}, {type: number}], default: 3.10}", "default", 3.1),
        ("{anyOf: [{type: string}, {const: 5}], default: 5}", "default", 5),
        (
            "{type: array, prefixItems: [{type: number}], items: {type: string}, default: [1, 2]}",
            "default",
            [1, "2"],
        ),
    ],
)
def test_a_value_is_text_only_where_it_can_mean_nothing_else(write, schema, keyword, value):
    text = "- {name: a, parameters: {type: object, properties: {v: @}}}".replace("@", schema)
    [tool] = load_tools(write("a.yaml", text))
    assert tool.parameters["properties"]["v"][keyword] == value
