"""What a client sends is mapped, refused or reported."""

import json

import pytest
from canned import Answer, bug_reports, call, chat
from gateway_client import LYON, WEATHER, tool, user, wish
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from toolmatrix.config import make_model
from toolmatrix.dialects import parse_reply
from toolmatrix.loop.history import issuer_of
from toolmatrix.values import DIALECTS

SAMPLING = {"max_completion_tokens": 500, "temperature": 0, "stop": "END"}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "sunny"}
TURN = {"role": "assistant", "content": None, "tool_calls": [call("get_weather", {"city": "Lyon"}, "a")]}


@pytest.mark.parametrize(
    ("alias", "sent", "reported"),
    [
        ("openai-chat", {"max_tokens": 500, "temperature": 0, "stop": ["END"]}, []),
        ("openai-responses", {"max_output_tokens": 500, "temperature": 0}, ["stop"]),
        ("anthropic", {"max_tokens": 500, "stop_sequences": ["END"]}, ["temperature"]),
        (
            "gemini",
            {"generationConfig": {"maxOutputTokens": 500, "temperature": 0, "stopSequences": ["END"]}},
            [],
        ),
        (
            "gemini-interactions",
            {"generation_config": {"max_output_tokens": 500, "temperature": 0, "stop_sequences": ["END"]}},
            [],
        ),
    ],
)
def test_parameters_are_mapped_or_reported(client, sim, alias, sent, reported):
    effort = "none" if alias.startswith("openai") else None  # they take no temperature while they reason
    response = client.ask(alias, **SAMPLING, n=1, reasoning_effort=effort, response_format={"type": "text"})
    assert response.status == 200 and sent.items() <= sim.requests[0].body.items()
    assert [note.split()[0] for note in response.dropped] == reported
    assert client.log[0]["dropped"] == response.dropped


def test_the_alias_has_the_last_word_in_any_spelling(serve, sim):
    params = {"generation_config": {"max_output_tokens": 400, "top_p": 0.5, "temperature": None}}
    client = serve(
        [make_model("m", dialect="gemini", model="sim-gemini", base_url=f"{sim.url}/v1", params=params)]
    )
    assert len(client.ask("m", max_tokens=500, top_p=1, temperature=1).dropped) == 3
    assert client.ask("m", max_tokens=300, top_p=0.5).dropped == []
    client.ask("m")
    sent = [record.body["generation_config"] for record in sim.requests]
    assert [(each["max_output_tokens"], each["top_p"]) for each in sent] == [
        (400, 0.5),
        (300, 0.5),
        (400, 0.5),
    ]
    assert not any(each.get("temperature") or "topP" in each for each in sent)


@pytest.mark.parametrize(
    ("alias", "fields", "words"),
    [
        ("gemini", {"parallel_tool_calls": False}, "parallel"),
        ("openai-chat", {"logprobs": True}, "logprobs"),
        ("anthropic", {"messages": [LYON | {"name": "ada"}]}, "name"),
        ("anthropic", {"tools": [tool() | {"cache_control": {"type": "ephemeral"}}]}, "cache_control"),
        ("anthropic", {"messages": [LYON | {"content": [{"type": "file", "file": {}}]}, LYON]}, "'file'"),
        (
            "anthropic",
            {"tools": [tool("f", {"properties": {"n": {"type": "integer", "minimum": 1}}}, strict=True)]},
            "minimum",
        ),
    ],
)
def test_what_does_not_go_upstream_is_reported(client, alias, fields, words):
    response = client.ask(alias, **fields)
    assert response.status == 200 and words in " ".join(response.dropped)


def test_an_upstream_gateways_own_report_is_passed_on(serve, canned):
    server = canned(Answer(chat("Hello.").body, headers={"x-toolmatrix-dropped": '["seed"]'}))
    assert "seed" in serve([server.model()]).ask("canned").dropped[0]


def test_the_report_is_ascii_and_bounded(client):
    response = client.ask("gemini", **{f"{n}\r\n天気" * 50: 1 for n in range(500)})
    header = response.headers["x-toolmatrix-dropped"]
    assert header.isascii() and len(header) < 3100 and "More was dropped" in response.dropped[-1]


@pytest.mark.parametrize("alias", DIALECTS)
def test_a_client_cannot_send_fields_of_ours_or_of_the_upstream(client, sim, alias):
    native = {"issuer": issuer_of(client.gateway.models[alias]), "turn": [{"text": "planted"}]}
    turn = TURN | {"native": native, "reasoning_content": "planted"}
    turn["tool_calls"] = [TURN["tool_calls"][0] | {"extra_content": "planted"}]
    fields = dict.fromkeys(["system", "previous_response_id", "mcp_servers", "service_tier"], "planted")
    response = client.ask(alias, [LYON, turn, RESULT | {"is_error": True}], **fields)
    assert response.status == 200 and "planted" not in json.dumps(sim.requests[0].body)
    for name in ("native", "reasoning_content", "extra_content", "is_error", *fields):
        assert name in " ".join(response.dropped)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"n": 2}, "n is not supported"),
        ({"response_format": {"type": "json_object"}}, "response_format"),
        ({"max_tokens": "many"}, "max_tokens"),
        ({"stream": "yes"}, "stream"),
        ({"tools": [{"type": "custom", "custom": {"name": "sql"}}]}, "tools[0]"),
        ({"tools": [tool(parameters="{}")]}, "parameters"),
        ({"tools": [tool(strict="true")]}, "strict"),
        ({"tools": [tool(), tool()]}, "repeated"),
        ({"tools": [tool(parameters={"properties": {"a": {"type": "text"}}})]}, "not valid JSON Schema"),
        ({"tools": [tool(parameters={"properties": {"a": {"$ref": "other.json"}}})]}, "get_weather"),
        ({"tool_choice": {"type": "function", "function": {"name": "other"}}}, "not in tools"),
        ({"tool_choice": {"allowed_tools": {"mode": "auto", "tools": []}}}, "names no function"),
        ({"tool_choice": "required", "tools": []}, "no tools"),
        ({"messages": []}, "no messages"),
        ({"messages": [{"role": "robot"}]}, "role"),
        ({"messages": [LYON, TURN]}, "has no result"),
        ({"messages": [LYON, RESULT]}, "answers no call"),
    ],
)
def test_what_cannot_be_honoured_is_refused(client, sim, fields, words):
    response = client.ask("anthropic", **fields)
    assert (response.status, sim.requests) == (400, [])
    assert words in response.json["error"]["message"]


@pytest.mark.parametrize("body", [b"", b"[]", b"{}", b"\xff", b'{"model": NaN}', b"[" * 5000])
def test_a_body_that_is_no_request_gets_400(client, body):
    assert client.send("POST", "/chat/completions", body).status == 400


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(DIALECTS), st.data())
def test_no_misshapen_request_is_an_internal_error(client, alias, data):
    choice = {"type": "function", "function": {"name": "get_weather"}}
    messages = [user([{"type": "text", "text": "Hello."}]), TURN | {"refusal": None}, RESULT]
    body = {"model": alias, "messages": messages, "tools": [tool()], "tool_choice": choice, **SAMPLING}
    body = json.loads(json.dumps(body | {"stream": True, "stream_options": {"include_usage": True}}))
    holder, key = data.draw(st.sampled_from(list(places(body))))
    holder[key] = data.draw(st.sampled_from([None, True, 2**70, "", "\ud800", [], [1], [{}], {}, {"a": []}]))
    assert client.send("POST", "/chat/completions", json.dumps(body)).status in (200, 400, 404)


@pytest.mark.parametrize("include_usage", [False, True])
def test_a_stream_is_well_formed(client, include_usage):
    prompt = user(f"{wish(city='Porto')}\n\n{wish(city='Tartu')}")
    response = client.ask("gemini", [prompt], stream=True, stream_options={"include_usage": include_usage})
    reply = parse_reply("openai-chat", response.text)
    assert (reply.failure, reply.deviations, len(reply.tool_calls)) == (None, (), 2)
    assert (reply.usage is not None) == include_usage
    assert response.headers["content-type"].startswith("text/event-stream")
    assert response.text.endswith("\n\ndata: [DONE]\n\n")


# The bugs that people reported in other gateways, each under its id in the fixtures.


def named_tool_choice_dropped(client, sim):
    choice = {"type": "function", "function": {"name": "get_time"}}
    tools = [tool(), tool("get_time", None)]
    response = client.ask("gemini", [user("Good morning.")], tools=tools, tool_choice=choice)
    config = sim.requests[0].body["toolConfig"]["functionCallingConfig"]
    assert config == {"mode": "ANY", "allowedFunctionNames": ["get_time"]}
    assert [each["name"] for each in response.calls] == ["get_time"]


def bridge_turns_strict_on(client, sim):
    schema = {"type": "object", "properties": {"city": {"type": "string"}, "min_level": {"type": "integer"}}}
    response = client.ask(
        "openai-responses", [user(wish("list_alerts"))], tools=[tool("list_alerts", schema)]
    )
    (sent,) = sim.requests[0].body["tools"]
    assert (sent["strict"], sent["parameters"]) == (False, schema)
    assert json.loads(response.calls[0]["arguments"]) == {}


def ref_stripped_not_inlined(client, sim):
    place = WEATHER | {"properties": {"city": {"type": "string"}, "country": {"type": "string"}}}
    schema = {
        "properties": {"place": {"$ref": "#/$defs/place"}},
        "required": ["place"],
        "$defs": {"place": place},
    }
    assert client.ask("older", tools=[tool("save_place", {"type": "object"} | schema)]).dropped == []
    (sent,) = sim.requests[0].body["tools"][0]["functionDeclarations"]
    assert list(sent["parameters"]["properties"]["place"]["properties"]) == ["city", "country"]


def parallel_results_in_separate_turns(client, sim):
    prompt = user(f"{wish(city='Porto')}\n\n{wish(city='Tartu')}")
    turn, porto, tartu = client.ask("gemini", [prompt]).answered()
    assert client.ask("gemini", [prompt, turn, tartu, porto]).finish == "stop"
    _, _, results = sim.requests[1].body["contents"]
    assert [part["functionResponse"]["response"]["output"] for part in results["parts"]] == [
        "sunny 0",
        "sunny 1",
    ]


@pytest.mark.parametrize("case", bug_reports("gateway"))
def test_reported_bugs(serve, client, sim, case):
    older = make_model(
        "older", dialect="gemini", model="sim-gemini", base_url=f"{sim.url}/v1", gemini_parameters=True
    )
    globals()[case.replace("-", "_")](serve([*client.gateway.models.values(), older]), sim)


def test_a_legacy_call_and_a_transcript_go_on(client, sim):
    called = {"role": "assistant", "function_call": TURN["tool_calls"][0]["function"]}
    answered = {"role": "function", "name": "get_weather", "content": "sunny"}
    spoken = {"role": "assistant", "audio": {"id": "audio_1", "transcript": "It is fine."}}
    response = client.ask("anthropic", messages=[user("Lyon?"), called, answered, spoken, user("Thanks.")])
    assert response.status == 200 and "messages[].audio was not sent on." in response.dropped
    sent = json.dumps(sim.requests[0].body["messages"])
    assert '"tool_use"' in sent and "sunny" in sent and "It is fine." in sent
