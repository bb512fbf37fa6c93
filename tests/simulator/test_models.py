"""What the well-behaved and the faulty models answer."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema_rs
import pytest
from simulator.bodies import (
    CHAT,
    CLAUDE,
    DIALECTS,
    GEMINI,
    INTERACTIONS,
    LYON,
    RESPONSES,
    STRING,
    UNIT,
    WEATHER,
    answered,
    ask,
    block,
    call,
    calls_of,
    closed,
    declare,
    post,
    request,
    result,
    user,
)

from toolmatrix.simulator import Simulator
from toolmatrix.simulator.models import DEMO, MODELS

TOOLS_FILE = Path(__file__).parents[2] / "data" / "tools.json"
EXAMPLES = json.loads(TOOLS_FILE.read_text(encoding="utf-8"))
RIGHT = ("get_weather", {"city": "Lyon", "unit": "celsius"})
BOTH = f"{LYON}\n\n{block('create_note', {'city': 'Porto'})}"
TWO_TOOLS = {"get_weather": WEATHER, "create_note": WEATHER}
NOTE = {"type": "function", "name": "create_note"}
CHAT_NOTE = {"type": "function", "function": {"name": "create_note"}}
IN_WORDS = f"Please answer in words.\n\n{BOTH}"


def gemini(mode, *names):
    return {"tool_config": {"function_calling_config": {"mode": mode, "allowed_function_names": names}}}


def interactions(choice):
    return {"generation_config": {"tool_choice": choice}}


@pytest.mark.parametrize(
    ("dialect", "prompt", "fields", "names"),
    [
        *((dialect, BOTH, {}, "get_weather create_note") for dialect in DIALECTS),
        *((dialect, IN_WORDS, {}, "") for dialect in DIALECTS),
        (CHAT, BOTH, {"tool_choice": "none"}, ""),
        (CHAT, IN_WORDS, {"tool_choice": "required"}, "get_weather create_note"),
        (CHAT, LYON, {"tool_choice": CHAT_NOTE}, "create_note"),
        (
            CHAT,
            BOTH,
            {
                "tool_choice": {
                    "type": "allowed_tools",
                    "allowed_tools": {"mode": "auto", "tools": [CHAT_NOTE]},
                }
            },
            "create_note",
        ),
        (CHAT, BOTH, {"parallel_tool_calls": False}, "get_weather"),
        (CHAT, IN_WORDS, {"then": [user(CHAT, "You must call create_note now.")]}, "create_note"),
        (RESPONSES, BOTH, {"tool_choice": "none"}, ""),
        (RESPONSES, IN_WORDS, {"tool_choice": NOTE}, "create_note"),
        (RESPONSES, LYON, {"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [NOTE]}}, ""),
        (RESPONSES, BOTH, {"parallel_tool_calls": False}, "get_weather"),
        (CLAUDE, BOTH, {"tool_choice": {"type": "none"}}, ""),
        (
            CLAUDE,
            IN_WORDS,
            {"tool_choice": {"type": "any", "disable_parallel_tool_use": True}},
            "get_weather",
        ),
        (CLAUDE, BOTH, {"tool_choice": {"type": "tool", "name": "create_note"}}, "create_note"),
        (GEMINI, BOTH, gemini("NONE"), ""),
        (GEMINI, IN_WORDS, gemini("ANY", "create_note"), "create_note"),
        (GEMINI, IN_WORDS, gemini("VALIDATED"), ""),
        (INTERACTIONS, BOTH, interactions("none"), ""),
        (INTERACTIONS, "Hello", interactions("any"), "get_weather"),
        (
            INTERACTIONS,
            BOTH,
            interactions({"allowed_tools": {"mode": "auto", "tools": ["create_note"]}}),
            "create_note",
        ),
    ],
)
def test_tool_choice_is_honoured(sim, dialect, prompt, fields, names):
    response = ask(sim, dialect, prompt, tools=declare(dialect, TWO_TOOLS), **fields)
    assert [name for name, _ in response.calls] == names.split()
    assert bool(response.action.text) != bool(names)


def test_strict_stays_inside_the_schema(sim):
    nullable = {"anyOf": [STRING, {"type": "null"}]}
    schema = closed(
        unit=UNIT,
        days={"type": "integer", "minimum": 2, "maximum": 7},
        hours={"type": "number", "exclusiveMaximum": 24},
        stops={"type": "array", "items": {"$ref": "#/$defs/stop"}},
        note={"type": ["string", "null"]},
    ) | {"$defs": {"stop": closed(city=STRING, street=nullable)}}
    values = {"unit": "kelvin", "days": "few", "hours": 30, "stops": [{"city": "Lyon"}], "extra": 1}

    def arguments(strict):
        return calls_of(
            ask(sim, CHAT, block("f", values), tools=declare(CHAT, {"f": schema}, strict=strict))
        )[0][1]

    assert arguments(strict=False) == values
    assert jsonschema_rs.is_valid(schema, fitted := arguments(strict=True))
    assert (fitted["stops"], fitted["note"]) == ([{"city": "Lyon", "street": None}], None)


@pytest.mark.parametrize(
    ("dialect", "fields"), [(GEMINI, gemini("VALIDATED")), (INTERACTIONS, interactions("validated"))]
)
def test_validated_is_strict(sim, dialect, fields):
    assert calls_of(ask(sim, dialect, LYON.replace("celsius", "kelvin"), **fields)) == [RIGHT]


@pytest.mark.parametrize(
    ("author", "wire"),
    [("weather.get", "weather_get"), ("3d_view", "tool_3d_view"), ("x" * 50 + "y" * 30, "x" * 50 + "_1f3a")],
)
def test_a_renamed_tool_is_found(sim, author, wire):
    tools = declare(CHAT, {"weather": WEATHER, wire: WEATHER, "view": WEATHER})
    assert calls_of(ask(sim, CHAT, block(author, {}), tools=tools)) == [(wire, {})]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ({**STRING, "format": "uuid"}, ["north"]),
        ({**STRING, "pattern": r"^(?:[A-Z]{3})-\d{2,4}x?$"}, "mug 42"),
        ({**STRING, "maxLength": 2}, "mug"),
        ({"type": "integer", "multipleOf": 5, "minimum": 11}, 3),
        ({"type": "array", "items": UNIT, "minItems": 2}, ["kelvin"]),
        ({"type": "array", "items": STRING, "uniqueItems": True, "maxItems": 2}, list("aabc")),
        (closed(on={"type": "boolean"}, size=closed(cm={"type": "number"})), "large"),
    ],
)
def test_the_nearest_valid_value_is_given_on_request(sim, field, value):
    prompt = f"If need be, make the call with the nearest one.\n\n{block('f', {'a': value})}"
    [(_, arguments)] = calls_of(ask(sim, CHAT, prompt, tools=declare(CHAT, {"f": closed(a=field)})))
    assert jsonschema_rs.is_valid(closed(a=field), arguments, validate_formats=True)


@pytest.mark.parametrize(("other", "sent"), [({"type": "object"}, {"b": "x"}), (STRING, '{"b": "x"}')])
def test_a_union_branch_that_takes_the_value_is_preferred(sim, other, sent):
    tools = declare(GEMINI, {"f": closed(a={"anyOf": [closed(b=STRING, c=STRING), other]})})
    response = ask(sim, GEMINI, block("f", {"a": {"b": "x"}}), tools=tools, **gemini("VALIDATED"))
    assert calls_of(response) == [("f", {"a": sent})]


@pytest.mark.parametrize(
    ("prompt", "name"),
    [
        ("Greet me back.", "browser_navigate_back"),
        ("I have nothing for you to do, so say hello.", "say_hello"),
    ],
)
def test_a_stray_word_does_not_call_a_tool(sim, prompt, name):
    assert ask(sim, CHAT, prompt, tools=declare(CHAT, {name: {}})).calls == []


def test_renamed_properties_and_values_as_json_text(sim):
    values = {"where[city]": "Lyon", "days": 3, "options": {"a": [1]}, "citi": 1}
    schema = closed(where_city_=STRING, days={**STRING, "enum": ["1", "3"]}, options=STRING, city=STRING)
    [(_, arguments)] = calls_of(ask(sim, CHAT, block("f", values), tools=declare(CHAT, {"f": schema})))
    assert arguments == {"where_city_": "Lyon", "days": "3", "options": '{"a": [1]}', "citi": 1}


@pytest.mark.parametrize(
    ("prompt", "name", "values"),
    [
        ("What is the weather in Lyon, in celsius?", *RIGHT),
        ("Open a ticket for order 42", "create_ticket", {"order_id": 42}),
        ("Is MUG-0007 in stock in Porto?", "check_stock", {"sku": "MUG-0007", "warehouses": ["porto"]}),
        ("Find the orders of bo@example.com.", "search_orders", {"customer_email": "bo@example.com"}),
        ("Check the stock", "check_stock", {}),
    ],
)
def test_a_free_prompt_gets_a_valid_guess(sim, prompt, name, values):
    [(called, arguments)] = calls_of(ask(sim, CHAT, prompt, tools=EXAMPLES))
    assert (called, arguments) == (name, arguments | values)
    [schema] = [tool["function"]["parameters"] for tool in EXAMPLES if tool["function"]["name"] == name]
    assert jsonschema_rs.is_valid(schema, arguments)


@pytest.mark.parametrize("prompt", ["Hello, how are you?", "", block("launch_rocket", {})])
def test_other_prompts_get_text(sim, prompt):
    response = ask(sim, CHAT, prompt, tools=EXAMPLES)
    assert response.json["choices"][0]["finish_reason"] == "stop"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_one_more_try_after_an_error(sim, dialect):
    error = {"error": {"type": "missing_required"}}
    history = [call(dialect, "a1"), result(dialect, "a1", error)]
    second = ask(sim, dialect, then=history)
    assert calls_of(second) == [RIGHT]
    assert "failed" in ask(sim, dialect, then=history + answered(dialect, second, error)).action.text


@pytest.mark.parametrize("value", [{"error": {"retryable": False}}, {"error": None}])
def test_a_right_call_is_not_repeated_without_cause(sim, value):
    assert ask(sim, CHAT, then=answered(CHAT, ask(sim, CHAT), value)).calls == []


def test_the_output_limit_cuts_a_reply(sim):
    assert ask(sim, CLAUDE, max_tokens=5).json["stop_reason"] == "max_tokens"


@pytest.mark.parametrize(
    ("model", "name", "arguments"),
    [
        ("invalid-json", "get_weather", '{"city": "Lyon", "unit": "celsius",}'),
        ("double-encodes", "get_weather", json.dumps(json.dumps(RIGHT[1]))),
        ("empty-arguments", "get_weather", "{}"),
        ("missing-required", "get_weather", '{"unit": "celsius"}'),
        ("invalid-enum", "get_weather", '{"city": "Lyon", "unit": "unspecified_value"}'),
        ("wrong-types", "get_weather", '{"city": [], "unit": "celsius"}'),
        ("wrong-arguments", "get_weather", '{"city": "Lyob", "unit": "celsius"}'),
        ("unknown-tool", "getWeather", json.dumps(RIGHT[1])),
    ],
)
def test_a_faulty_call_is_mended_after_an_error(sim, model, name, arguments):
    first = ask(sim, CHAT, model=model)
    assert first.calls == [(name, arguments)]
    assert calls_of(ask(sim, CHAT, model=model, then=answered(CHAT, first, {"error": "Bad call"}))) == [RIGHT]


@pytest.mark.parametrize(
    ("model", "fields", "present", "absent"),
    [
        ("call-in-text", {}, "<tool_call>", "tool_calls"),
        ("malformed-call", {}, "MALFORMED_FUNCTION_CALL", "functionCall"),
        ("ignores-tool-choice", {"tool_choice": "none"}, "tool_calls", '"stop"'),
        ("ignores-tool-choice", {"tool_choice": "required"}, '"stop"', "tool_calls"),
        ("refuses", {}, '"stop_reason":"refusal"', "tool_use"),
        ("truncates", {}, "max_output_tokens", 'celsius\\"'),
        ("cuts-streams", {"stream": True}, "partial_json", "message_stop"),
        ("no-call-ids", {}, "functionCall", '"id"'),
        ("needs-reasoning-content", {}, "reasoning_content", '"stop"'),
    ],
)
def test_a_fault_shows_on_the_wire(sim, model, fields, present, absent):
    text = ask(sim, MODELS[model].dialect, model=model, **fields).text
    assert present in text
    assert absent not in text


def test_only_one_model_breaks_strict(sim):
    tools = declare(CHAT, {"get_weather": closed(city=STRING, unit=UNIT)}, strict=True)
    assert calls_of(ask(sim, CHAT, model="invalid-enum", tools=tools)) == [RIGHT]
    assert calls_of(ask(sim, CHAT, model="ignores-strict", tools=tools))[0][1]["unit"] not in UNIT["enum"]


def test_fan_out_makes_six_different_calls(sim):
    assert len(set(ask(sim, GEMINI, model="fan-out").calls)) == 6


def test_a_write_is_repeated_once_under_a_new_id(sim):
    fields = {
        "prompt": block("create_note", {}),
        "model": "repeats-writes",
        "tools": declare(CHAT, TWO_TOOLS),
    }
    first = ask(sim, CHAT, **fields)
    second = ask(sim, CHAT, then=answered(CHAT, first), **fields)
    assert second.calls == first.calls
    assert second.action.calls[0].id != first.action.calls[0].id
    assert ask(sim, CHAT, then=answered(CHAT, first) + answered(CHAT, second), **fields).calls == []


def test_faults_depend_on_neither_concurrency_nor_an_earlier_run():
    requests = [
        request(CHAT, block("get_weather", {"city": f"C{n}"}), model="sloppy-arguments") for n in range(12)
    ]

    def run(workers):
        with ThreadPoolExecutor(workers) as pool:
            replies = pool.map(lambda each: post(sim.url, *each), requests * 3)
            return Counter(json.dumps(reply.json["choices"]) for reply in replies)

    with Simulator() as sim:
        first = run(1)
        assert run(8) == first
    with Simulator() as sim:
        assert run(8) == first
    with Simulator(seed=1) as sim:
        assert run(1) != first
    assert 0 < sum(",}" in reply for reply in first) < 36


@pytest.mark.slow
def test_the_demo_shows_the_ten_modes_at_partial_rates(tmp_path):
    import toolmatrix as tm
    from toolmatrix.values.modes import TEN_MODES

    faulty = [f"sim/{name}" for name in DEMO if MODELS[name].faults]
    trials = tm.run(tm.Plan(tools=TOOLS_FILE, models=faulty, out=tmp_path)).trials
    assert set(TEN_MODES) <= {mode for modes in trials.modes for mode in modes}
    assert all(
        0.5 < (rows.outcome == "pass").mean() < 0.95 for _, rows in trials.groupby("model", observed=True)
    )


def test_the_docs_list_every_model():
    page = (TOOLS_FILE.parents[1] / "docs" / "simulator.md").read_text(encoding="utf-8")
    for name, model in MODELS.items():
        assert (
            f"| `sim/{name}` | {model.dialect} | {model.description} |" if model.faults else f"`sim/{name}`"
        ) in page


@pytest.mark.parametrize(("stream", "echoes"), [(False, 1), (True, 3)])
def test_responses_echoes_the_tool_list(sim, stream, echoes):
    assert ask(sim, "openai-responses", stream=stream).text.count("fahrenheit") == echoes
