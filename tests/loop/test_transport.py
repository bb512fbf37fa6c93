"""Connections, certificates and servers with odd habits."""

import json
from dataclasses import replace

import pytest
from canned import Answer, chat, error
from loop.tls import self_signed, use_tls

import toolmatrix as tm
from toolmatrix import dialects
from toolmatrix.loop import connections

CHUNK = {"choices": [{"index": 0, "delta": {"content": "Hi."}, "finish_reason": "stop"}]}
STREAM = f"data: {json.dumps(CHUNK)}\n\ndata: [DONE]\n\n"


async def ask(*models, **options):
    limits = tm.Limits(retries=0)
    return await tm.arun_loop("Hi.", tools=[], handlers={}, models=models, limits=limits, **options)


async def test_a_gemini_stream_is_read_until_it_closes_since_more_may_follow_a_finish_reason():
    chunk = {"candidates": [{"content": {"parts": [{"text": "An error was"}]}, "finishReason": "STOP"}]}
    assert not dialects.stream_is_over("gemini", f"data: {json.dumps(chunk)}\n\n".encode(), 0)
    blocked = {"promptFeedback": {"blockReason": "SAFETY"}}
    assert dialects.stream_is_over("gemini", f"data: {json.dumps(blocked)}\n\n".encode(), 0)


@pytest.mark.parametrize("dialect", [each for each in tm.values.DIALECTS if each != "gemini"])
async def test_a_stream_left_open_after_its_end_is_not_waited_for(canned, monkeypatch, dialect):
    monkeypatch.setattr(connections, "LINGER_SECONDS", 0.02)
    whole = await ask(f"sim/{dialect}", stream=True)
    server = canned(Answer(whole.exchanges[0].raw + ": ping\n\n", content_type="text/event-stream", stall=4))
    turn = await ask(server.model(dialect=dialect), stream=True)
    assert (turn.text, turn.modes) == (whole.text, [])
    assert turn.exchanges[0].latency_ms < 4000  # the server had not hung up yet


async def test_a_pause_after_words_that_sound_final_does_not_end_a_stream(canned, monkeypatch):
    monkeypatch.setattr(connections, "LINGER_SECONDS", 0.01)
    begun = STREAM.replace("Hi.", "[DONE] error").replace('"stop"', "null").removesuffix("data: [DONE]\n\n")
    server = canned(
        Answer(begun, content_type="text/event-stream", headers={"connection": "close"}, stall=0.2)
    )
    with pytest.raises(tm.LoopFailed, match="unfinished_stream"):
        await ask(server.model(), stream=True)


@pytest.mark.parametrize(("name", "opened"), [("llama.cpp", 3), ("other", 1)])
async def test_no_connection_is_reused_after_a_stream_from_llama_cpp(canned, name, opened):
    server = canned(Answer(STREAM, content_type="text/event-stream", headers={"server": name}))
    for alias in "abc":
        await ask(server.model(alias), stream=True)
    assert len(server.peers) == opened


@pytest.mark.parametrize("status", [200, 401])
async def test_an_echoed_key_is_nowhere_in_the_turn(canned, monkeypatch, status):
    monkeypatch.setenv("MY_KEY", "a-very-private-value")
    server = canned(error(status, "x" * 280 + "a-very-private-value"))
    with pytest.raises(tm.LoopFailed) as failed:
        await ask(server.model(api_key_env="MY_KEY"))
    assert "private" not in repr(failed.value) + repr(failed.value.turn)


@pytest.mark.parametrize(
    ("name", "value"), [("HTTPS_PROXY", "ftp://127.0.0.1"), ("SSL_CERT_FILE", "none.pem")]
)
async def test_unusable_settings_in_the_environment_are_bad_input(canned, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(tm.InputError, match="proxy or CA"):
        await ask(tm.Model("m", "openai-chat", "m", canned(chat("Hi.")).url.replace("http:", "https:")))


@pytest.mark.parametrize(
    ("variable", "no_proxy", "text"),
    [
        ("HTTP_PROXY", "", "By proxy."),
        ("all_proxy", "example.com,10.0.0.0/8", "By proxy."),
        ("HTTPS_PROXY", "", "Direct."),
        ("HTTP_PROXY", "example.com, 127.0.0.1", "Direct."),
        ("HTTP_PROXY", "127.0.0.0/8", "Direct."),
        ("HTTP_PROXY", "*", "Direct."),
    ],
)
async def test_which_requests_go_by_the_proxy(canned, monkeypatch, variable, no_proxy, text):
    proxy, target = canned(chat("By proxy.")), canned(chat("Direct."))
    monkeypatch.setenv(variable, f"me:p%40ss@127.0.0.1:{proxy.server_port}")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (await ask(target.model())).text == text
    assert all(seen["proxy-authorization"] == "Basic bWU6cEBzcw==" for seen in proxy.headers)
    assert not any("proxy-authorization" in seen for seen in target.headers)


async def test_a_proxy_that_refuses_a_tunnel_does_not_show_its_password(canned, monkeypatch):
    proxy, target = canned(chat("It takes no CONNECT.")), canned(chat("Direct."))
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:very-private@127.0.0.1:{proxy.server_port}")
    with pytest.raises(tm.LoopFailed, match=r"unreachable.*proxy.*501") as failed:
        await ask(tm.Model("m", "openai-chat", "m", target.url.replace("http:", "https:")))
    assert "private" not in repr(failed.value) + repr(failed.value.turn)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
async def test_a_redirect_is_not_followed(canned, status):
    elsewhere = canned(chat("Hi."))
    with pytest.raises(tm.LoopFailed):
        await ask(canned(error(status, location=f"{elsewhere.url}/chat/completions")).model())
    assert elsewhere.headers == []


async def test_nothing_is_sent_that_the_alias_does_not_name(canned, monkeypatch, write):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-alone")
    monkeypatch.setenv("NETRC", str(write("netrc", "machine localhost login me password private")))
    server = canned(replace(chat("Hi."), headers={"set-cookie": "session=private"}))
    for alias in "ab":
        await ask(tm.Model(alias, "openai-chat", "m", server.url.replace("127.0.0.1", "localhost")))
    assert [{"authorization", "cookie"} & seen.keys() for seen in server.headers] == [set(), set()]


async def test_a_password_in_the_url_goes_in_a_header(canned):
    server = canned(chat("Hi."))
    await ask(tm.Model("m", "openai-chat", "m", server.url.replace("//", "//me:p%40ss@")))
    assert server.headers[0]["authorization"] == "Basic bWU6cEBzcw=="


@pytest.mark.parametrize("trusted", [True, False])
async def test_the_ca_comes_from_the_environment(canned, tmp_path, monkeypatch, trusted):
    server, certificate = canned(chat("Hi.")), self_signed(tmp_path)
    use_tls(server, certificate)
    server.url = server.url.replace("http:", "https:")
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert (await ask(server.model())).text == "Hi."
    else:
        with pytest.raises(tm.LoopFailed, match=r"(?i)unreachable.*certificate"):
            await ask(server.model())


@pytest.mark.parametrize(
    ("typed", "path", "header"),
    [
        ("", "/v1/chat/completions", "authorization"),
        ("/api/v1/", "/api/v1/chat/completions", "authorization"),
        ("/v1beta/openai/", "/v1beta/openai/chat/completions", "authorization"),
        (
            "/openai/deployments/d?api-version=1",
            "/openai/deployments/d/chat/completions?api-version=1",
            "api-key",
        ),
    ],
)
async def test_a_compatible_endpoint_works_from_config_alone(
    canned, tmp_path, monkeypatch, typed, path, header
):
    monkeypatch.setenv("MY_KEY", "a-key")
    server, config = canned(chat("Hi.")), tmp_path / "toolmatrix.yaml"
    fields = {"dialect": "openai-chat", "model": "m", "api_key_env": "MY_KEY", "headers": {"X-Team": "7"}}
    fields["base_url"] = server.url.removesuffix("/v1") + typed
    config.write_text(json.dumps({"models": {"mine": fields}}), encoding="utf-8")
    await ask(tm.load_models(config)["mine"])
    (seen,) = server.headers
    assert (seen["path"], seen["x-team"], seen[header].split()[-1]) == (path, "7", "a-key")
