"""Scripts, records, outages, caching and the ways to start a simulator."""

import asyncio
import http.client
import json
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit

import aiohttp
import psutil
import pytest
from simulator.bodies import (
    CHAT,
    CLAUDE,
    DIALECTS,
    GEMINI,
    INTERACTIONS,
    LYON,
    RESPONSES,
    VERSION,
    WEATHER,
    answered,
    ask,
    declare,
    post,
    request,
)

from toolmatrix.dialects import parse_reply
from toolmatrix.simulator import Answer, Call, HttpError, Reset, Result, Simulator, Stall

every_dialect = pytest.mark.parametrize("dialect", DIALECTS)
LAST_EVENT = dict(
    zip(
        DIALECTS,
        ['finish_reason":"', "response.completed", "message_delta", "finishReason", "interaction.completed"],
        strict=True,
    )
)


@every_dialect
def test_a_request_is_recorded_in_neutral_form(sim, dialect):
    sim.script = lambda seen: None if seen.results else Answer(calls=[Call("f", '{"a": 1}', "mine")])
    second = ask(sim, dialect, then=answered(dialect, ask(sim, dialect)))
    record = sim.requests[-1]
    assert (record.dialect, record.status, record.response.decode()) == (dialect, 200, second.text)
    assert record.headers["Anthropic-Version"] and second.headers["x-simulated"] == "1"
    seen = record.conversation
    assert (seen.prompt, seen.choice, seen.tools["get_weather"].schema) == (LYON, "auto", WEATHER)
    assert seen.calls == [Call("f", '{"a": 1}', "mine")]
    assert seen.results == {"mine": Result("mine", '{"degrees": 18}')}


@every_dialect
def test_a_cut_stream_stops_inside_the_call(sim, dialect):
    assert LAST_EVENT[dialect] in ask(sim, dialect, stream=True).text
    sim.script = lambda _: Answer(calls=[Call("get_weather", '{"city": "Lyon"}')], cut=True)
    text = ask(sim, dialect, stream=True).text
    assert "get_weather" in text
    assert LAST_EVENT[dialect] not in text
    assert ("Lyon" in text) == (dialect == GEMINI)  # Gemini sends each call whole


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("dialect", "refused", "truncated"),
    [
        (CHAT, '"refusal":"N', '"length"'),
        (RESPONSES, '"refusal":"No"', '"max_output_tokens"'),
        (CLAUDE, '"stop_reason":"refusal"', '"max_tokens"'),
        (GEMINI, '"SAFETY"', '"MAX_TOKENS"'),
        (INTERACTIONS, '"safety"', '"incomplete"'),
    ],
)
def test_endings_are_written_in_each_dialect(sim, stream, dialect, refused, truncated):
    endings = {
        refused: Answer("No", refused=True),
        truncated: Answer("So", truncated=True),
        '"ODD"': Answer(finish="ODD"),
    }
    for words, answer in endings.items():
        sim.script = lambda _, answer=answer: answer
        assert words in ask(sim, dialect, stream=stream).text


def test_interactions_sends_the_code_of_an_error(sim):
    sim.script = lambda _: HttpError(400, "No", code="safety")
    assert ask(sim, INTERACTIONS).json["error"] == {"code": "safety", "message": "No"}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("text", "detail"), [("No", "No"), ("", "The code safety with no message")])
def test_an_interactions_refusal_is_not_worded_as_an_outage(sim, stream, text, detail):
    sim.script = lambda _: Answer(text, refused=True)
    reply = parse_reply(INTERACTIONS, ask(sim, INTERACTIONS, stream=stream).text)
    assert (reply.failure, reply.detail) == ("refusal", detail)


def test_each_vendor_says_when_to_retry_in_its_own_way(sim):
    sim.script = lambda _: HttpError(429, "Wait", retry_after=1.5)
    chat, claude, gemini = (ask(sim, dialect) for dialect in (CHAT, CLAUDE, GEMINI))
    assert (chat.headers["retry-after-ms"], chat.json["error"]["code"]) == ("1500", "rate_limit_exceeded")
    assert (claude.headers["retry-after"], claude.json["error"]["type"]) == ("2", "rate_limit_error")
    assert gemini.json["error"]["details"][1]["retryDelay"] == "1s"


@pytest.mark.parametrize("action", [Reset(), Stall(0.01), Answer("Hi", cut=True)])
def test_the_connection_drops(sim, action):
    sim.script = lambda _: action
    with pytest.raises(ConnectionError):
        ask(sim, CHAT)
    assert sim.requests[-1].status == 0


def test_a_stall_does_not_hold_up_the_exit():
    with Simulator(script=lambda _: Stall()) as sim:
        connection = http.client.HTTPConnection(urlsplit(sim.url).netloc, timeout=0.1)
        path, body = request(CHAT)
        connection.request("POST", path, json.dumps(body))
        with pytest.raises(TimeoutError):
            connection.getresponse()
    connection.close()


def test_a_broken_script_is_not_hidden():
    with pytest.raises(ZeroDivisionError), Simulator(script=lambda _: 1 / 0) as sim:
        assert ask(sim, CHAT).status == 500


def test_a_gemini_stream_without_alt_sse_is_a_json_array(sim):
    path, body = request(GEMINI, stream=True)
    assert (
        post(sim.url, path.removesuffix("?alt=sse"), body).json[-1]["candidates"][0]["finishReason"] == "STOP"
    )


@every_dialect
def test_an_unknown_model(sim, dialect):
    assert ask(sim, dialect, model="nobody").status == 404
    with Simulator(any_model=True) as lenient:
        assert len(ask(lenient, dialect, model="nobody").calls) == 1


@pytest.mark.parametrize(
    ("dialect", "header", "prefix", "status"),
    [
        (RESPONSES, "authorization", "Bearer ", 401),
        (CLAUDE, "authorization", "Bearer ", 401),
        (CLAUDE, "x-api-key", "", 401),
        (GEMINI, "x-goog-api-key", "", 400),
    ],
)
def test_a_required_key(dialect, header, prefix, status):
    with Simulator(key="right") as sim:
        assert ask(sim, dialect).status == status
        assert ask(sim, dialect, headers={**VERSION, header: f"{prefix}wrong"}).status == status
        assert ask(sim, dialect, headers={**VERSION, header: f"{prefix}right"}).status == 200


def test_the_rate_limit_is_per_model():
    with Simulator(rpm=1) as sim:
        responses = [ask(sim, dialect) for dialect in (CHAT, CHAT, CHAT, CLAUDE)]
    assert [response.status for response in responses] == [200, 200, 429, 200]
    assert 0 < int(responses[2].headers["retry-after"]) <= 60


def test_outages_are_seeded_and_of_every_kind():
    def run():
        with Simulator(failure_rate=0.5, stall_seconds=0) as sim:
            for _ in range(100):
                with suppress(ConnectionError):
                    ask(sim, CLAUDE, stream=True)
        return [(r.status, type(r.action), getattr(r.action, "cut", False)) for r in sim.requests]

    outcomes = run()
    assert outcomes == run()
    assert len(set(outcomes)) == 7
    assert 35 < Counter(outcomes)[200, Answer, False] < 65


async def test_300_streams_at_once():
    with Simulator(latency_ms=50) as sim:
        async with aiohttp.ClientSession(sim.url, connector=aiohttp.TCPConnector(limit=0)) as session:

            async def one(path, body):
                async with session.post(path, json=body) as response:
                    return await response.text()

            texts = await asyncio.gather(*(one(*request(CHAT, stream=True)) for _ in range(300)))
    assert all(text.endswith("[DONE]\n\n") for text in texts)
    assert len({record.action.calls[0].id for record in sim.requests}) == 300


def test_a_tool_list_seen_before_is_cached():
    def cached(**fields):
        return ask(sim, RESPONSES, **fields).json["usage"]["input_tokens_details"]["cached_tokens"]

    with Simulator() as sim:
        assert cached() == 0
        assert cached(prompt="Hello", tool_choice="none") > 0
        assert cached(tools=declare(RESPONSES, {"other": WEATHER})) == 0


def test_claude_caches_only_what_is_marked():
    def cached(**fields):
        return ask(sim, CLAUDE, **fields).json["usage"]["cache_read_input_tokens"]

    mark = {"cache_control": {"type": "ephemeral"}}
    tools = declare(CLAUDE, {"get_weather": WEATHER}, **mark)
    with Simulator() as sim:
        assert [cached(), cached(), cached(tools=tools)] == [0, 0, 0]
        only_tools = cached(tools=tools)
        assert 0 < only_tools == cached(**mark) < cached(**mark)
        assert cached(**mark, tool_choice={"type": "any"}) == only_tools


def test_the_shared_simulator_serves_and_goes_with_a_killed_parent():
    code = "from toolmatrix.simulator import *; print(shared_url(), shared_url(), flush=True); input()"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as parent:
        first, second = parent.stdout.readline().split()
        assert first == second
        assert post(first, *request(CHAT)).status == 200
        assert psutil.Process(parent.pid).children()
        parent.kill()
        assert parent.communicate(timeout=30)[1] == ""  # the child shares this pipe, so it has ended too


def test_listing_the_models_is_light():
    code = "import sys, toolmatrix.simulator.models; print('aiohttp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("options", [{"failure_rate": 10}, {"rpm": 0}, {"latency_ms": -1}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match="must be"):
        Simulator(**options)
