"""Whole conversations, against simulated vendors that refuse a history without its reasoning state."""

import asyncio
import json
import re

import aiohttp
import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from canned import call, chat
from gateway_client import LYON, tool, user, wish

from toolmatrix.config import GatewayKey, make_model
from toolmatrix.dialects.conversation import PLACEHOLDER_SIGNATURE
from toolmatrix.gateway import memory
from toolmatrix.simulator import Answer, Call
from toolmatrix.values import DIALECTS

WITH_STATE = [dialect for dialect in DIALECTS if dialect != "openai-chat"]
SIGNS_TEXT = [dialect for dialect in WITH_STATE if dialect != "gemini"]
TWO_CITIES = user(f"{wish(city='Porto')}\n\n{wish(city='Tartu')}")
BROKEN = '{"city": "Lyon",}'


def states(record):
    """For each assistant turn that arrived, whether it had the model's own reasoning state."""
    turns = [turn for turn in record.conversation.turns if turn.role == "assistant"]
    return [turn.state not in ("", PLACEHOLDER_SIGNATURE) for turn in turns]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("alias", DIALECTS)
def test_the_stock_sdk_runs_a_two_request_loop(client, sim, alias, stream):
    def ask():
        request = {"model": alias, "messages": messages, "tools": [tool(strict=True)]}
        if not stream:
            return sdk.chat.completions.create(**request)
        with sdk.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
            return events.get_final_completion()

    gateway, messages = client.gateway, [TWO_CITIES]
    with openai.OpenAI(base_url=gateway.url, api_key=gateway.key, _strict_response_validation=True) as sdk:
        first = ask()
        messages.append(first.choices[0].message)
        calls = first.choices[0].message.tool_calls
        messages += [{"role": "tool", "tool_call_id": c.id, "content": f"{n} C"} for n, c in enumerate(calls)]
        last = ask()

    assert [json.loads(call.function.arguments) for call in calls] == [{"city": "Porto"}, {"city": "Tartu"}]
    assert [reply.choices[0].finish_reason for reply in (first, last)] == ["tool_calls", "stop"]
    assert re.findall(r"\d C", last.choices[0].message.content) == ["0 C", "1 C"]
    assert (last.model, last.usage.total_tokens > 0) == (alias, True)
    assert states(sim.requests[-1]) == [alias in WITH_STATE]
    assert [record["dropped"] for record in client.log] == [[], []]


@pytest.mark.parametrize("alias", WITH_STATE)
def test_state_goes_back_over_several_turns_for_a_client_that_respells_them(client, sim, alias):
    messages = [LYON]
    for follow_up in ([], [user(wish(city="Porto"))], [], []):
        response = client.ask(alias, messages)
        assert (response.status, response.dropped) == (200, [])
        turn, *results = response.answered()
        turn["content"] = [{"type": "text", "text": turn["content"] or ""}]
        for function in (each["function"] for each in turn.get("tool_calls", [])):
            function["arguments"] = json.dumps(json.loads(function["arguments"]), indent=1)
        messages += [turn, *results, *follow_up]
    assert states(sim.requests[-1]) == [True, alias in SIGNS_TEXT, True]


@pytest.mark.parametrize("name", ["needs-reasoning-content", "short-ids-only", "no-call-ids"])
def test_servers_with_demands_of_their_own(serve, sim, name):
    dialect = "gemini" if name == "no-call-ids" else "openai-chat"
    client = serve([make_model("m", dialect=dialect, model=f"sim-{name}", base_url=f"{sim.url}/v1")])
    messages = [TWO_CITIES, *client.ask("m", [TWO_CITIES]).answered()]
    second = client.ask("m", messages)
    assert re.findall(r"sunny \d", second.message["content"]) == ["sunny 0", "sunny 1"]
    assert client.ask("m", [*messages, second.message, LYON]).finish == "tool_calls"


@pytest.mark.parametrize("alias", DIALECTS)
@pytest.mark.parametrize("loss", ["restart", "eviction", "other model"])
def test_a_forgotten_turn_is_rebuilt_and_later_turns_keep_their_state(
    client, serve, sim, monkeypatch, alias, loss
):
    with monkeypatch.context() as patch:
        if loss == "eviction":
            patch.setattr(memory, "MAX_BYTES", 0)
        source = DIALECTS[DIALECTS.index(alias) - 1] if loss == "other model" else alias
        messages = [LYON, *(serve() if loss == "restart" else client).ask(source).answered()]
    second = client.ask(alias, messages)
    assert "sunny 0" in second.message["content"]
    assert "without reasoning state" in second.dropped[0]
    messages += [second.message, user(wish(city="Porto"))]
    messages += client.ask(alias, messages).answered()
    assert client.ask(alias, messages).finish == "stop"
    assert states(sim.requests[-1]) == [False, alias in SIGNS_TEXT, alias in WITH_STATE]


@pytest.mark.parametrize("alias", WITH_STATE)
@pytest.mark.parametrize("change", ["system", "tools", "prompt"])
def test_only_claude_loses_its_state_when_the_prefix_changes(client, sim, alias, change):
    start = {"system": [{"role": "system", "content": "It is noon."}, LYON], "prompt": [user("Lyon?")]}
    tools = [tool(), tool("get_time")] if change == "tools" else [tool()]
    second = client.ask(alias, [*start.get(change, [LYON]), *client.ask(alias).answered()], tools=tools)
    assert second.finish == "stop"
    assert states(sim.requests[-1]) == [alias != "anthropic"]


def test_a_turn_that_the_client_edited_goes_upstream_as_edited(client, sim):
    turn, result = client.ask("gemini").answered()
    turn["tool_calls"][0]["function"]["arguments"] = '{"city": "Nice"}'
    client.ask("gemini", [LYON, turn, result])
    assert json.loads(sim.requests[-1].conversation.calls[0].arguments) == {"city": "Nice"}


def test_state_is_private_to_a_key(serve, sim, monkeypatch):
    monkeypatch.setenv("A", "key-of-a")
    monkeypatch.setenv("B", "key-of-b")
    client = serve(gateway_keys={"a": GatewayKey("A"), "b": GatewayKey("B")})
    messages = [LYON, *client.ask("gemini", key="key-of-a").answered()]
    for key in ("key-of-b", "key-of-a"):
        assert client.ask("gemini", messages, key=key).finish == "stop"
    assert [states(record) for record in sim.requests[1:]] == [[False], [True]]


def test_an_upstream_that_repeats_its_ids_mixes_up_no_conversations(serve, canned):
    def reply(request):
        call = ("get_weather", {"city": "Lyon"}, "call_0")
        return chat(None, call, call, reasoning_content=f"thought {len(server.requests)}")

    server = canned(reply)
    client = serve([server.model()])
    one, other = client.ask("canned"), client.ask("canned")
    ids = [call["id"] for response in (one, other) for call in response.message["tool_calls"]]
    assert len(set(ids)) == 4 and all(re.fullmatch("[A-Za-z0-9]{9}", each) for each in ids)

    messages = [LYON, *one.answered()]
    client.ask("canned", messages + client.ask("canned", messages).answered())
    sent = server.requests[-1]["messages"]
    assert [m["reasoning_content"] for m in sent if m["role"] == "assistant"] == ["thought 1", "thought 3"]
    asked = [call["id"] for message in sent for call in message.get("tool_calls", [])]
    assert len(set(asked)) == 4 and asked == [m["tool_call_id"] for m in sent if m["role"] == "tool"]


def test_a_turn_that_is_echoed_twice_still_has_unique_ids(client):
    turn = client.ask("openai-responses").answered()
    assert client.ask("openai-responses", [LYON, *turn, LYON, *turn]).finish == "stop"


def test_the_memory_forgets_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setattr(memory, "MAX_BYTES", 25_000)
    store = memory.Memory()
    for address in "abac":
        store.get(address)
        store.add(address, bytes(10_000))
    assert [bool(store.get(address)) for address in "abc"] == [True, False, True]


@pytest.mark.parametrize("alias", DIALECTS)
def test_a_history_with_a_rejected_malformed_call(client, sim, alias):
    turn = {"role": "assistant", "content": None, "tool_calls": [call("get_weather", BROKEN, "call.1")]}
    result = {"role": "tool", "tool_call_id": "call.1", "content": '{"error": "invalid_json"}'}
    response = client.ask(alias, [LYON, turn, result])
    assert response.status == 200
    assert "invalid_json" in sim.requests[0].conversation.turns[-1].results[0].content
    assert "malformed arguments" in response.dropped[0]


@pytest.mark.parametrize("alias", ["openai-chat", "openai-responses"])
def test_malformed_arguments_reach_the_client_as_they_came(client, sim, alias):
    sim.script = lambda asked: None if asked.calls else Answer(calls=[Call("get_weather", BROKEN)])
    first = client.ask(alias)
    assert (first.finish, first.calls[0]["arguments"]) == ("tool_calls", BROKEN)
    assert client.ask(alias, [LYON, *first.answered("error")]).finish == "tool_calls"
    assert sim.requests[-1].conversation.calls[0].arguments == "{}"
    assert states(sim.requests[-1]) == [alias in WITH_STATE]


@pytest.mark.parametrize("alias", DIALECTS)
def test_names_that_the_upstream_refuses_come_back_as_the_client_wrote_them(client, alias):
    schema = {"type": "object", "properties": {"$filter by": {"type": "string"}}, "required": ["$filter by"]}
    options = {"tools": [tool("files/list all", schema)]}
    choice = {"type": "function", "function": {"name": "files/list all"}}
    first = client.ask(alias, tool_choice=choice, **options)
    assert first.calls[0]["name"] == "files/list all"
    assert list(json.loads(first.calls[0]["arguments"])) == ["$filter by"]
    assert client.ask(alias, [LYON, *first.answered()], **options).finish == "stop"


async def test_256_streams_are_open_at_once(serve):
    """The upstream answers none of them until it has them all."""
    everyone = asyncio.Barrier(256)

    async def upstream(request):
        prompt = (await request.json())["messages"][0]["content"]
        await everyone.wait()
        return web.Response(text=chat(prompt).body)

    async def stream(number):
        body = {"model": "m", "messages": [user(f"number {number}.")], "stream": True}
        async with session.post(f"{gateway.url}/chat/completions", json=body) as response:
            text = await response.text()
        return f"number {number}." in text and text.endswith("data: [DONE]\n\n")

    async with RawTestServer(upstream) as server:
        gateway = serve(
            [make_model("m", dialect="openai-chat", model="m", base_url=f"{server.make_url('/v1')}")]
        ).gateway
        headers, connector = {"authorization": f"Bearer {gateway.key}"}, aiohttp.TCPConnector(limit=0)
        async with (
            aiohttp.ClientSession(headers=headers, connector=connector) as session,
            asyncio.timeout(60),
        ):
            assert all(await asyncio.gather(*map(stream, range(256))))
