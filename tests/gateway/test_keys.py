import json
import re
import subprocess
import sys
from urllib.parse import urlsplit

import openai
import pytest
from gateway_client import LYON, tool

from toolmatrix.config import Config, GatewayKey, load_config, make_model
from toolmatrix.gateway import Gateway
from toolmatrix.gateway.server import MAX_REQUEST_BYTES
from toolmatrix.simulator import Answer, Call
from toolmatrix.values import DIALECTS, InputError

SCOPES = {
    "all": GatewayKey("ALL"),
    "batch": GatewayKey("BATCH", models=("anthropic",), tools=("get_weather",)),
    "reader": GatewayKey("READER", read_only=True),
    "talker": GatewayKey("TALKER", tools=()),
}


@pytest.fixture
def scoped(serve, monkeypatch):
    for name, scope in SCOPES.items():
        monkeypatch.setenv(scope.key_env, f"{name}-key")
    return serve(gateway_keys=SCOPES, gateway_reads=("get_weather",))


@pytest.mark.parametrize(
    "given", [None, "", "Bearer", "Bearer None", "Bearer all-ke", "Basic all-key", "Bearer é"]
)
@pytest.mark.parametrize(("method", "path"), [("POST", "/chat/completions"), ("GET", "/models")])
def test_a_missing_or_wrong_key_gets_401(scoped, sim, method, path, given):
    body = json.dumps({"model": "gemini", "messages": [LYON]})
    response = scoped.send(method, path, body, headers={} if given is None else {"authorization": given})
    assert (response.status, response.json["error"]["code"], sim.requests) == (401, "invalid_api_key", [])
    assert response.json["error"]["message"].endswith("after Bearer.")


@pytest.mark.parametrize(
    ("key", "alias", "fields", "status"),
    [
        ("batch", "anthropic", {}, 200),
        ("batch", "gemini", {}, 403),
        ("batch", "nothing", {}, 403),
        ("batch", "anthropic", {"tools": [tool(), tool("refund")]}, 403),
        ("batch", "anthropic", {"tool_choice": {"type": "function", "function": {"name": "refund"}}}, 403),
        ("batch", "anthropic", {"functions": [{"name": "refund"}]}, 400),
        ("reader", "gemini", {}, 200),
        ("reader", "gemini", {"tools": [tool("get_time")]}, 403),
        ("reader", "gemini", {"tools": [tool("refund", **{"x-effect": "read"})]}, 403),
        ("talker", "gemini", {}, 403),
        ("talker", "gemini", {"tools": None}, 200),
        ("all", "gemini", {"tools": [tool("refund")]}, 200),
        ("all", "ollama/unlisted", {}, 404),
    ],
)
def test_scopes_are_checked_before_anything_goes_upstream(scoped, sim, key, alias, fields, status):
    assert scoped.ask(alias, key=f"{key}-key", **fields).status == status
    assert len(sim.requests) == (status == 200)
    assert [(record["key"], record["status"]) for record in scoped.gateway.usage] == [(key, status)]


def test_a_call_outside_the_scope_is_logged_and_not_passed_on(scoped, sim):
    sim.script = lambda _: Answer(calls=[Call("refund")])
    response = scoped.ask("anthropic", key="batch-key")
    assert response.status == 502 and "refund" not in response.text
    assert scoped.gateway.usage[0]["tools"] == ["refund"]


@pytest.mark.parametrize(("key", "aliases"), [("all-key", list(DIALECTS)), ("batch-key", ["anthropic"])])
def test_a_key_lists_only_its_aliases(scoped, key, aliases):
    with openai.OpenAI(base_url=scoped.gateway.url, api_key=key, _strict_response_validation=True) as sdk:
        assert [model.id for model in sdk.models.list()] == aliases


def test_the_usage_log(scoped):
    usage = scoped.ask("anthropic", key="batch-key").json["usage"]
    (record,) = scoped.gateway.usage
    assert record.pop("latency_ms") > 0 and record.pop("time").endswith("+00:00")
    assert record == {
        "key": "batch",
        "alias": "anthropic",
        "status": 200,
        "error": None,
        "finish_reason": "tool_calls",
        "tools": ["get_weather"],
        "input_tokens": usage["prompt_tokens"],
        "output_tokens": usage["completion_tokens"],
        "cached_tokens": 0,
        "stream": False,
        "simulated": True,
        "dropped": [],
    }


@pytest.mark.parametrize("chunked", [False, True])
def test_a_request_over_the_size_limit_gets_413(client, chunked):
    body = b" " * (MAX_REQUEST_BYTES + 1)
    response = client.send("POST", "/chat/completions", iter([body]) if chunked else body)
    assert (response.status, response.json["error"]["code"]) == (413, "request_too_large")


def test_what_would_fail_later_stops_it_from_starting(client, sim, monkeypatch):
    monkeypatch.setenv("SAME", "one-value")
    keyed = make_model("m", dialect="gemini", model="m", base_url=f"{sim.url}/v1", api_key_env="UNSET")
    for config, message in [
        (Config(gateway_keys={"k": GatewayKey("UNSET")}), "gateway key 'k' needs .* UNSET"),
        (Config(gateway_keys={"a": GatewayKey("SAME"), "b": GatewayKey("SAME")}), "have the same value"),
        (Config({"m": keyed}), "model 'm' needs .* UNSET"),
    ]:
        with pytest.raises(InputError, match=message):
            Gateway(config)
    port = urlsplit(client.gateway.url).port
    with pytest.raises(InputError, match=rf"cannot listen on 127\.0\.0\.1:{port}"), Gateway(Config(), port):
        pass


def test_reads_come_from_the_config_file(tmp_path):
    (tmp_path / "c.yaml").write_text("gateway_reads: [get_weather]", encoding="utf-8")
    assert load_config(tmp_path / "c.yaml").gateway_reads == ("get_weather",)


@pytest.mark.slow
def test_the_command_with_no_config_makes_a_key_and_serves_curl(tmp_path):
    command = [sys.executable, "-m", "toolmatrix", "gateway", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, encoding="utf-8", **pipes) as process:
        try:
            said = "".join(process.stderr.readline() for _ in range(3))
            key, url = re.search(r"(tm-\S+)\nListening on (http://127\.0\.0\.1\S+)", said).groups()
            for alias in (f"sim/{dialect}" for dialect in DIALECTS):
                body = json.dumps({"model": alias, "messages": [LYON], "tools": [tool()]})
                curl = [
                    "curl",
                    "-s",
                    f"{url}/chat/completions",
                    "-H",
                    f"Authorization: Bearer {key}",
                    "-d",
                    body,
                ]
                (choice,) = json.loads(subprocess.check_output(curl))["choices"]
                assert json.loads(choice["message"]["tool_calls"][0]["function"]["arguments"]) == {
                    "city": "Lyon"
                }
                assert json.loads(process.stdout.readline())["alias"] == alias
        finally:
            process.terminate()
