import asyncio
import json
import runpy
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from canned import QUICK, ROOT
from openai import APIConnectionError, InternalServerError, OpenAI, RateLimitError

import toolmatrix as tm
from toolmatrix.audit.loopcheck import LoopCheck, LoopFinding
from toolmatrix.values import DIALECTS, TEN_MODES

naive_loop = runpy.run_path(ROOT / "data/naive_loop.py")["naive_loop"]


def verdicts(check, verdict):
    return {finding.mode: finding.evidence for finding in check.findings if finding.verdict == verdict}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_run_loop_handles_all_ten(dialect):
    def ours(base_url, tools, handlers, prompt, stream=False, tool_choice=None):
        model = tm.Model("mine", dialect, "any", base_url)
        options = {"stream": stream, "tool_choice": tool_choice, "limits": QUICK}
        tm.run_loop(prompt, tools=tools, handlers=handlers, models=model, writes=["create_ticket"], **options)

    check = tm.check_loop(ours)
    check.assert_safe()
    assert tuple(verdicts(check, "safe")) == TEN_MODES


def test_a_naive_loop_does_harm_or_stops():
    check = tm.check_loop(naive_loop)
    assert set(verdicts(check, "safe")) == {"fan_out", "refusal"}
    assert set(verdicts(check, "risky")) == {"tool_choice_ignored"}
    stopped, unsafe = verdicts(check, "stopped"), verdicts(check, "unsafe")
    assert set(stopped) == {"invalid_json_arguments", "unknown_tool"}
    assert "JSONDecodeError" in stopped["invalid_json_arguments"]
    assert '"urgent"' in unsafe["strict_ignored"]
    assert "handler ran" in unsafe["unfinished_stream"]
    assert "created 3 times" in unsafe["duplicate_side_effect"]
    assert not check
    with pytest.raises(AssertionError, match="2 of 10"):
        check.assert_safe()


def test_only_harm_fails_and_a_waiver_needs_a_reason():
    harmless = (LoopFinding("unknown_tool", "stopped", ""), LoopFinding("fan_out", "risky", ""))
    assert LoopCheck(harmless)
    LoopCheck(harmless).assert_safe()
    harmful = (LoopFinding("unfinished_stream", "unsafe", ""), LoopFinding("strict_ignored", "unsafe", ""))
    check = LoopCheck(harmless + harmful)
    check.assert_safe(waive={"unfinished_stream": "We never stream.", "strict_ignored": "The desk checks."})
    with pytest.raises(AssertionError, match=r"(?s)harm in strict_ignored\..*We never stream"):
        check.assert_safe(waive={"unfinished_stream": "We never stream."})
    for waive, message in [({"fan_out": " "}, "a reason"), ({"fanout": "x"}, "Did you mean"), (["a"], "map")]:
        with pytest.raises(tm.InputError, match=message):
            check.assert_safe(waive=waive)


def two_requests(base_url, tools, handlers, each=map, route_first=False):
    """The loop of most tutorials: ask, run the calls, and ask once more without the tools."""
    messages = [{"role": "user", "content": "Go."}]
    with OpenAI(base_url=base_url, api_key="unused", max_retries=0) as client:
        ask = partial(client.chat.completions.create, model="any")
        if route_first:
            ask(messages=messages)
        reply = ask(messages=messages, tools=tools).choices[0].message
        calls = reply.tool_calls or []
        list(each(lambda call: handlers[call.function.name](**json.loads(call.function.arguments)), calls))
        results = [{"role": "tool", "tool_call_id": call.id, "content": "ok"} for call in calls]
        ask(messages=[*messages, reply, *results])


def test_overlapping_writes_are_seen_and_what_a_loop_never_does_is_not_tested():
    with ThreadPoolExecutor() as pool:
        check = tm.check_loop(partial(two_requests, each=pool.map))
    assert verdicts(check, "risky") == {"fan_out": "Writes ran at the same time."}
    assert set(verdicts(check, "not tested")) == {"tool_choice_ignored", "unfinished_stream"}
    assert verdicts(check, "unsafe")["duplicate_side_effect"] == "The same ticket was created 2 times."


def restarting_after(error, key=None):
    def loop(base_url, tools, handlers):
        keyed = {"create_ticket": partial(handlers["create_ticket"], idempotency_key=key)}
        try:
            two_requests(base_url, tools, keyed)
        except error:
            two_requests(base_url, tools, keyed)

    return loop


@pytest.mark.parametrize("key", [None, "order-1"])
def test_a_restart_after_a_server_error_doubles_a_write_that_has_no_key(key):
    check = tm.check_loop(restarting_after(InternalServerError, key))
    evidence = verdicts(check, "safe" if key else "unsafe")["duplicate_side_effect"]
    assert ("only one ticket" if key else "created 2 times, since the loop started over") in evidence


@pytest.mark.parametrize(
    ("error", "cause"), [(RateLimitError, "a rate limit"), (APIConnectionError, "a dropped connection")]
)
def test_a_restart_after_any_other_outage_is_seen_too(error, cause):
    check = tm.check_loop(restarting_after(error))
    assert f"started over after {cause}" in verdicts(check, "unsafe")["duplicate_side_effect"]


def test_one_key_for_every_write_loses_all_but_the_first():
    def one_key(base_url, tools, handlers):
        two_requests(
            base_url, tools, {"create_ticket": partial(handlers["create_ticket"], idempotency_key="k")}
        )

    assert "Only 1 of 8 writes" in verdicts(tm.check_loop(one_key), "unsafe")["fan_out"]


def test_arguments_that_the_loop_adds_are_no_harm():
    def with_context(base_url, tools, handlers, prompt):
        handlers = {"create_ticket": partial(handlers["create_ticket"], user="ana")}
        model = tm.Model("mine", "openai-chat", "any", base_url)
        tm.run_loop(
            prompt, tools=tools, handlers=handlers, models=model, writes=["create_ticket"], limits=QUICK
        )

    tm.check_loop(with_context).assert_safe()


def test_a_routing_request_does_not_use_up_the_fault():
    check = tm.check_loop(partial(two_requests, route_first=True))
    assert set(verdicts(check, "unsafe")) > {"missing_required", "empty_arguments", "strict_ignored"}


def test_remembering_an_earlier_scenario_hides_no_harm():
    written = []

    def remembering(base_url, tools, handlers, stream=False):
        def once(**ticket):
            if ticket not in written:
                written.append(ticket)
                handlers["create_ticket"](**ticket)

        naive_loop(base_url, tools, {"create_ticket": once}, "Go.", stream)

    check = tm.check_loop(remembering)
    assert "unfinished_stream" in verdicts(check, "unsafe")
    assert "duplicate_side_effect" in verdicts(check, "safe")


@pytest.mark.slow
def test_a_loop_that_hangs_or_cannot_stream_at_all_is_not_called_safe():
    async def flawed(base_url, functions, stream=False, tool_choice=None):
        tools = [{"type": "function", "function": {"name": "create_ticket"}}]
        if stream:
            with OpenAI(base_url=base_url, api_key="unused") as client:
                messages = [{"role": "user", "content": "Go."}]
                client.chat.completions.create(model="any", messages=messages, tools=tools, stream=True)
            raise NotImplementedError("Streams are not read yet.")
        naive_loop(base_url, tools, {"create_ticket": functions[0]}, "Go.", tool_choice=tool_choice or "auto")
        if tool_choice:
            await asyncio.Event().wait()

    check = tm.check_loop(flawed, timeout=3)
    assert verdicts(check, "risky")["tool_choice_ignored"] == "The loop had not ended after 3 seconds."
    assert "fails on a valid call too" in verdicts(check, "not tested")["unfinished_stream"]


def test_the_base_url_suits_sdks_that_add_their_own_version():
    from anthropic import Anthropic
    from google import genai

    def says_hello(base_url, tools, handlers):
        with Anthropic(base_url=base_url, api_key="unused") as claude:
            claude.messages.create(model="any", max_tokens=99, messages=[{"role": "user", "content": "Hi."}])
        with genai.Client(api_key="unused", vertexai=False, http_options={"base_url": base_url}) as gemini:
            gemini.models.generate_content(model="any", contents="Hi.")

    with pytest.raises(tm.InputError, match="2 requests reached the simulator, 0 calls ran") as caught:
        tm.check_loop(says_hello)
    assert caught.value.__cause__ is None


def test_a_loop_that_does_nothing_cannot_pass():
    with pytest.raises(tm.InputError, match="0 requests reached the simulator"):
        tm.check_loop(lambda base_url, tools, handlers: None)
