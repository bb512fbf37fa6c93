"""What goes wrong upstream is never a clean stop."""

import json
import socket
import time
from urllib.parse import urlsplit

import pytest
from canned import Answer as Body
from canned import chat, error
from gateway_client import LYON, tool

from toolmatrix.config import make_model
from toolmatrix.dialects import parse_reply
from toolmatrix.simulator import Answer, Call, HttpError, Reset, Stall
from toolmatrix.values import DIALECTS

CALL = Call("get_weather", '{"city": "Lyon"}')


@pytest.mark.parametrize("alias", DIALECTS)
@pytest.mark.parametrize(
    ("action", "code"),
    [
        (Answer(calls=[CALL], cut=True), "unfinished_stream"),
        (Answer(calls=[CALL], error="It broke."), "stream_error"),
        (Reset(), "unreachable"),
        (Answer(calls=[CALL, Call("delete_all")]), "unknown_tool"),
    ],
)
def test_an_unusable_reply_is_a_502_with_no_call(client, sim, alias, action, code):
    sim.script = lambda _: action
    response = client.ask(alias, stream=True)
    assert (response.status, response.json["error"]["code"]) == (502, code)
    assert "Lyon" not in response.text and "delete_all" not in response.text
    assert client.log[-1]["finish_reason"] is None


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("text", ["", "Let me look."])
@pytest.mark.parametrize(
    ("alias", "finish"),
    [
        ("gemini", "MALFORMED_FUNCTION_CALL"),
        ("gemini", "UNEXPECTED_TOOL_CALL"),
        ("anthropic", "schema_enforcement_failed"),
    ],
)
def test_a_call_that_the_provider_discarded(client, sim, alias, finish, text, stream):
    sim.script = lambda _: Answer(text, finish=finish)
    response = client.ask(alias, stream=stream)
    assert (response.status, response.json["error"]["code"]) == (502, "provider_rejected_call")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("alias", DIALECTS)
def test_truncation_is_length_and_passes_on_no_call(client, sim, alias, stream):
    sim.script = lambda _: Answer("I will", [CALL], truncated=True)
    reply = parse_reply("openai-chat", client.ask(alias, stream=stream).text)
    assert (reply.finish, reply.text, reply.tool_calls) == ("length", "I will", ())


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("alias", ["openai-chat", "openai-responses", "anthropic", "gemini"])
def test_a_refusal_is_content_filter(client, sim, alias, stream):
    sim.script = lambda _: Answer("I cannot help with that.", refused=True)
    reply = parse_reply("openai-chat", client.ask(alias, stream=stream).text)
    assert (reply.finish, reply.failure) == ("content_filter", "refusal")
    assert reply.detail


@pytest.mark.parametrize("alias", DIALECTS)
@pytest.mark.parametrize("status", [400, 401, 429, 503, 529])
def test_statuses_and_retry_after_are_passed_on(client, sim, alias, status):
    sim.script = lambda _: HttpError(status, "Not now.", retry_after=7 if status == 429 else None)
    response = client.ask(alias, stream=True)
    wait = "8" if alias.startswith("gemini") else "7"  # Gemini rounds a wait down, so one second is added
    assert (response.status, response.headers.get("retry-after")) == (status, wait if status == 429 else None)
    assert response.json["error"].keys() == {"message", "type", "param", "code"}
    assert response.json["error"]["message"].startswith(f"Upstream of {alias}: Not now.")
    assert response.headers["x-simulated"] == "1"
    assert len(sim.requests) == 1


@pytest.mark.parametrize(
    ("answer", "status", "code", "should_retry"),
    [
        (error(200, "It broke."), 502, "upstream_error", None),
        (error(200, "Rate limit reached."), 429, "rate_limited", None),
        (error(400, "Too long.", "context_length_exceeded"), 400, "context_length_exceeded", "false"),
        (error(429, "Your credit balance is too low."), 429, "insufficient_quota", "false"),
        (error(307, location="/elsewhere"), 502, "upstream_error", None),
        (Body("<html>"), 502, "bad_envelope", None),
        (chat("", finish="tool_calls"), 502, "empty_reply", None),
    ],
)
def test_other_failures_get_a_status_that_fits(serve, canned, answer, status, code, should_retry):
    response = serve([canned(answer).model()]).ask("canned")
    assert (response.status, response.json["error"]["code"]) == (status, code)
    assert response.headers.get("x-should-retry") == should_retry
    assert "x-simulated" not in response.headers


@pytest.mark.parametrize("finish", ["stop", "eos", "end"])
def test_a_model_may_have_nothing_to_say(serve, canned, finish):
    response = serve([canned(chat("", finish=finish)).model()]).ask("canned")
    assert (response.finish, response.message["content"]) == ("stop", "")


def test_a_silent_upstream_is_a_504(serve, sim):
    sim.script = lambda _: Stall()
    assert serve(fields={"timeout": 0.05}).ask("anthropic").status == 504


def test_a_client_that_leaves_is_logged(client, sim):
    def wait_until(condition):
        deadline = time.monotonic() + 30
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.01)

    sim.script = lambda _: Stall()
    gateway, body = client.gateway, json.dumps({"model": "gemini", "messages": [LYON]})
    head = f"Host: test\r\nAuthorization: Bearer {gateway.key}\r\nContent-Length: {len(body)}"
    with socket.create_connection(("127.0.0.1", urlsplit(gateway.url).port)) as connection:
        connection.sendall(f"POST /v1/chat/completions HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        wait_until(lambda: sim.requests)
    wait_until(lambda: client.log)
    assert [(record["alias"], record["status"]) for record in client.log] == [("gemini", 499)]


SECRET = "upstream/value-0123"


@pytest.mark.parametrize(
    "answer",
    [
        error(401, f"Incorrect key: {SECRET}"),
        error(200, f"Bad header {SECRET}"),
        Body(f"<html>{SECRET}"),
        chat(f"It is {SECRET}."),
        chat(None, refusal=SECRET),
        chat(None, ("get_weather", {"city": SECRET})),
        chat(None, ("get_weather", json.dumps({"city": SECRET}).replace("/", "\\/"))),
        chat(None, (SECRET, {})),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_an_echoed_upstream_key_reaches_neither_client_nor_log(serve, canned, monkeypatch, answer, stream):
    monkeypatch.setenv("UPSTREAM", SECRET)
    server = canned(answer)
    client = serve(
        [make_model("m", dialect="openai-chat", model="m", base_url=server.url, api_key_env="UPSTREAM")]
    )
    seen = repr((client.ask("m", stream=stream), client.log))
    assert server.headers[0]["authorization"] == f"Bearer {SECRET}"
    assert "value-0123" not in seen and "[redacted]" in seen
    assert client.gateway.key not in repr((server.headers, client.log))


def test_an_argument_that_only_looks_like_a_secret_reaches_the_client(serve, canned):
    arguments = {"password": "hunter2-hunter2"}
    response = serve([canned(chat(None, ("get_weather", arguments))).model()]).ask("canned")
    assert json.loads(response.calls[0]["arguments"]) == arguments


@pytest.mark.parametrize(
    "rest", [b"content-encoding: gzip\r\ncontent-length: 8\r\n\r\nnot gzip", b"content-length: many\r\n\r\n"]
)
def test_broken_http_is_a_400_with_no_traceback(client, caplog, rest):
    head = f"POST /v1/chat/completions HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {client.gateway.key}\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(client.gateway.url).port), timeout=5) as connection:
        connection.sendall(head.encode() + rest)
        assert connection.makefile("rb").read().split()[1] == b"400"
    assert "Traceback" not in caplog.text


@pytest.mark.parametrize(("called", "status"), [("get_weather", 200), ("delete_all", 502)])
def test_a_subset_that_the_upstream_has_no_form_for_still_holds(client, sim, called, status):
    sim.script = lambda _: Answer(calls=[Call(called, CALL.arguments)])
    allowed = {"mode": "auto", "tools": [{"type": "function", "function": {"name": "get_weather"}}]}
    choice = {"type": "allowed_tools", "allowed_tools": allowed}
    response = client.ask("anthropic", tools=[tool(), tool("delete_all")], tool_choice=choice)
    assert response.status == status and "delete_all" not in response.text
