"""What is refused in a request's options, history and reasoning state."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from simulator.bodies import (
    CHAT,
    CLAUDE,
    DIALECTS,
    GEMINI,
    INTERACTIONS,
    RESPONSES,
    VERSION,
    WEATHER,
    answered,
    ask,
    assert_refused,
    call,
    declare,
    post,
    request,
    result,
    user,
)

from toolmatrix.simulator import Answer, Call

REASONING = [RESPONSES, CLAUDE, GEMINI, INTERACTIONS]
BUDGET = {"type": "enabled", "budget_tokens": 1024}
OLD = {"anthropic-version": "2023-06-01"}


def calling(mode, *names):
    return {"toolConfig": {"functionCallingConfig": {"mode": mode, "allowedFunctionNames": names}}}


def pair(dialect, id="a1"):
    return [call(dialect, id), result(dialect, id)]


def edited(value, old, new):
    text = json.dumps(value)
    assert old in text
    return json.loads(text.replace(old, new))


REFUSED = [
    (CHAT, {"tools": None, "tool_choice": "auto"}, "only allowed when 'tools' are specified"),
    (CHAT, {"tools": None, "parallel_tool_calls": False}, "only allowed when 'tools' are specified"),
    (CHAT, {"tool_choice": "any"}, "Supported values"),
    (CHAT, {"tool_choice": {"type": "function", "function": {"name": "other"}}}, "not found"),
    (CHAT, {"reasoning_effort": "low"}, "Function tools with reasoning_effort are not supported"),
    (CHAT, {"reasoning_effort": "low", "tools": None, "top_p": 0.5}, "'top_p' is not supported"),
    (CHAT, {"then": pair(CHAT, "x" * 41)}, "maximum length of 40"),
    (CHAT, {"then": edited(pair(CHAT), '"{}"', "{}")}, "expected a string"),
    (CHAT, {"then": [{"role": "model", "content": "Hi"}]}, "Invalid value: 'model'"),
    (CHAT, {"model": "short-ids-only", "then": pair(CHAT)}, "with a length of 9"),
    (CHAT, {"model": "needs-reasoning-content", "then": pair(CHAT)}, "`reasoning_content`"),
    (RESPONSES, {"temperature": 0}, "'temperature' is not supported"),
    (RESPONSES, {"tools": None, "tool_choice": "required"}, "must be specified with 'tools'"),
    (RESPONSES, {"previous_response_id": "resp_1"}, "not found"),
    (RESPONSES, {"then": pair(RESPONSES, "x" * 65)}, "maximum length of 64"),
    (RESPONSES, {"then": edited(pair(RESPONSES), '"name"', '"id": "a1", "name"')}, "begins with 'fc'"),
    (RESPONSES, {"then": edited(pair(RESPONSES), '"{}"', "{}")}, "expected a string"),
    (RESPONSES, {"then": pair(RESPONSES) * 2}, "Duplicate function_call_output"),
    (RESPONSES, {"then": [{"type": "reasoning", "id": "rs_1"}]}, "without its required following item"),
    (RESPONSES, {"then": [result(CHAT, "a1")]}, "Invalid value: 'tool'"),
    (CLAUDE, {"headers": {}}, "header is required"),
    (CLAUDE, {"headers": {"anthropic-version": "1"}}, "not a valid version"),
    (CLAUDE, {"max_tokens": None}, "max_tokens: Field required"),
    (CLAUDE, {"temperature": 1}, "`temperature`"),
    (CLAUDE, {"temperature": 0, "headers": OLD}, "`temperature`"),
    (CLAUDE, {"thinking": BUDGET, "max_tokens": 1024}, "budget_tokens"),
    (CLAUDE, {"thinking": BUDGET, "tool_choice": {"type": "any"}}, "forces tool use"),
    (CLAUDE, {"thinking": BUDGET, "then": pair(CLAUDE)}, "must start with a thinking block"),
    (CLAUDE, {"tools": None, "tool_choice": {"type": "any"}}, "while providing tools"),
    (CLAUDE, {"tool_choice": {"type": "tool", "name": "other"}}, "not found"),
    (CLAUDE, {"tool_choice": {"type": "none", "disable_parallel_tool_use": True}}, "Extra inputs"),
    (
        CLAUDE,
        {"model": "refuses-forced-calls", "tool_choice": {"type": "any"}},
        "not supported for this model",
    ),
    (CLAUDE, {"then": pair(CLAUDE, "f.0:1")}, "should match pattern"),
    (CLAUDE, {"then": pair(CLAUDE) * 2}, "ids must be unique"),
    (CLAUDE, {"then": edited(pair(CLAUDE), "{}", '"{}"')}, "valid dictionary"),
    (CLAUDE, {"then": [{"role": "assistant", "content": "Well,"}]}, "prefill"),
    (
        CLAUDE,
        {"then": [{"role": "assistant", "content": [{"type": "thinking"}]}]},
        "signature: Field required",
    ),
    (CLAUDE, {"then": [result(CHAT, "a1")]}, "Unexpected role"),
    (GEMINI, calling("AUTO", "get_weather"), "only when function calling mode is ANY"),
    (GEMINI, calling("ANY", "other"), "subset"),
    (GEMINI, {**calling("ANY"), "tools": None}, "without function_declarations"),
    (GEMINI, {"then": edited(pair(GEMINI), '"f"', '""')}, "Name cannot be empty"),
    (GEMINI, {"then": edited(pair(GEMINI), '{"degrees": 18}', '"18"')}, "function_response.response"),
    (GEMINI, {"then": edited(pair(GEMINI), '"get_weather"', '"f", "args": "{}"')}, "function_call.args"),
    (GEMINI, {"then": edited(pair(GEMINI), '"model"', '"assistant"')}, "valid role"),
    (
        GEMINI,
        {"then": [call(GEMINI, "a0"), *pair(GEMINI), result(GEMINI, "a0")]},
        "number of function response",
    ),
    (INTERACTIONS, {"then": edited(pair(INTERACTIONS), "{}", '"{}"')}, "function_call.arguments"),
    (CHAT, {"then": [call(CHAT, "a1")]}, "must be followed by tool messages"),
    (RESPONSES, {"then": [call(RESPONSES, "a1")]}, "No tool output found for function call a1"),
    (CLAUDE, {"then": [call(CLAUDE, "a1")]}, "without `tool_result` blocks immediately after"),
    (GEMINI, {"then": [call(GEMINI, "a1")]}, "number of function response parts"),
    (INTERACTIONS, {"then": [call(INTERACTIONS, "a1")]}, "number of function response parts"),
    (CHAT, {"then": [result(CHAT, "a1")]}, "must be a response to"),
    (RESPONSES, {"then": [result(RESPONSES, "a1")]}, "No tool call found"),
    (CLAUDE, {"then": [result(CLAUDE, "a1")]}, "unexpected `tool_use_id`"),
    (GEMINI, {"then": [result(GEMINI, "a1")]}, "immediately after a function call turn"),
    (INTERACTIONS, {"then": [result(INTERACTIONS, "a1")]}, "immediately after a function call turn"),
]
ACCEPTED = [
    *((dialect, {"then": pair(dialect)}) for dialect in DIALECTS),
    (CHAT, {"temperature": 0, "reasoning_effort": "none"}),
    (CHAT, {"model": "short-ids-only", "then": pair(CHAT, "abcDEF123")}),
    (RESPONSES, {"temperature": 0, "reasoning": {"effort": "none"}}),
    (CLAUDE, {"temperature": 1, "headers": OLD}),
    (GEMINI, {"generationConfig": {"temperature": 0}}),
    (
        GEMINI,
        {
            "then": edited(
                pair(GEMINI),
                "skip_thought_signature_validator",
                "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=",
            )
        },
    ),
    (
        GEMINI,
        {"then": [*edited(pair(GEMINI), "skip_thought_signature_validator", ""), user(GEMINI, "Thanks")]},
    ),
]


@pytest.mark.parametrize(("dialect", "fields", "words"), REFUSED)
def test_a_request_is_refused(sim, dialect, fields, words):
    assert_refused(ask(sim, dialect, **fields), words)


@pytest.mark.parametrize(("dialect", "fields"), ACCEPTED)
def test_a_request_is_accepted(sim, dialect, fields):
    assert ask(sim, dialect, **fields).status == 200


@pytest.mark.parametrize("dialect", [CHAT, CLAUDE, GEMINI, INTERACTIONS])
def test_nothing_may_come_between_a_call_and_its_result(sim, dialect):
    assert (
        ask(sim, dialect, then=[call(dialect, "a1"), user(dialect, "Wait"), result(dialect, "a1")]).status
        == 400
    )


def history_and_state(sim, dialect):
    history = answered(dialect, ask(sim, dialect))
    assert ask(sim, dialect, then=history).status == 200
    return history, sim.requests[-1].conversation.turns[1].state


@pytest.mark.parametrize("dialect", REASONING)
def test_reasoning_state_must_come_back(sim, dialect):
    history, _ = history_and_state(sim, dialect)
    if dialect == GEMINI:
        del history[0]["parts"][0]["thoughtSignature"]
    else:
        del (history[0]["content"] if dialect == CLAUDE else history)[0]
    words = {RESPONSES: "required 'reasoning' item", CLAUDE: "thinking block"}
    assert_refused(ask(sim, dialect, then=history), words.get(dialect, "missing a thought_signature"))


@pytest.mark.parametrize("dialect", REASONING)
def test_altered_or_foreign_reasoning_state_is_refused(sim, dialect):
    history, state = history_and_state(sim, dialect)
    _, foreign = history_and_state(sim, RESPONSES if dialect == CLAUDE else CLAUDE)
    words = {RESPONSES: "could not be verified", CLAUDE: "Invalid `signature`"}.get(dialect, "Corrupted")
    for other in (state[::-1], foreign, "é"):
        assert_refused(ask(sim, dialect, then=edited(history, state, other)), words)


@pytest.mark.parametrize("dialect", REASONING)
def test_reasoning_state_is_not_bound_to_the_call(sim, dialect):
    history, _ = history_and_state(sim, dialect)
    assert ask(sim, dialect, then=edited(history, "Lyon", "Porto")).status == 200


def test_gemini_wants_the_signature_on_the_first_call(sim):
    sim.script = lambda _: Answer(calls=[Call("get_weather")] * 2)
    content = ask(sim, GEMINI).json["candidates"][0]["content"]
    history = [content, {"role": "user", "parts": result(GEMINI, "a1")["parts"] * 2}]
    assert ask(sim, GEMINI, then=history).status == 200
    content["parts"].reverse()
    assert_refused(ask(sim, GEMINI, then=history), "missing a thought_signature")


def test_claude_signs_the_text_of_its_thinking(sim):
    history, _ = history_and_state(sim, CLAUDE)
    assert_refused(ask(sim, CLAUDE, then=edited(history, "Working", "Playing")), "Invalid `signature`")


@pytest.mark.parametrize(
    "change", [{"system": "Be brief."}, {"prompt": "Hi"}, {"tools": declare(CLAUDE, {"f": WEATHER})}]
)
def test_claude_binds_thinking_to_the_prefix(sim, change):
    history, _ = history_and_state(sim, CLAUDE)
    assert_refused(ask(sim, CLAUDE, then=history, **change), "bound to a different conversation")
    assert ask(sim, CLAUDE, then=history, model="refuses", **change).status == 200
    drop = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    beta = {**VERSION, "anthropic-beta": "thinking-binding-controls-2026-08-01"}
    assert ask(sim, CLAUDE, then=history, thinking=drop, headers=beta, **change).status == 200


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"{}", b"[" * 5000])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_body_that_is_no_request_gets_400(sim, dialect, body):
    assert_refused(post(sim.url, request(dialect)[0], body), "Invalid request")


def places(value):
    for key in (
        list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from places(value[key])


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(DIALECTS), st.booleans(), st.sampled_from([None, 7, "x", [], [7], {}, True]), st.data()
)
def test_a_value_of_the_wrong_type_is_never_a_server_error(sim, dialect, later, junk, data):
    path, body = json.loads(json.dumps(request(dialect, then=pair(dialect) if later else ())))
    parent, key = data.draw(st.sampled_from(list(places(body))))
    parent[key] = junk
    assert post(sim.url, path, body).status in (200, 400, 404)
