"""Every probe catches a gateway that has its fault, and only accuses one that has."""

import json
import re
from pathlib import Path

import pytest
from audit.faulty_gateway import FaultyGateway, Reply, Route, drop, swap

from toolmatrix.audit.probe import Ended, Link, Upstream
from toolmatrix.audit.replies import ERROR_PROBES
from toolmatrix.audit.running import PROBES
from toolmatrix.audit.schemas import tool_probe
from toolmatrix.loop.blocking import wait_for
from toolmatrix.loop.transport import Transport
from toolmatrix.simulator import Simulator
from toolmatrix.values import Tool

REFUSED = Reply(400, '{"error": {"message": "Not supported."}}')
REPORTS = Path(__file__).parent.parent / "fixtures/bug_reports.jsonl"


def one_result_a_turn(body):
    *before, last = body["contents"]
    body["contents"] = before + [{"role": last["role"], "parts": [part]} for part in last["parts"]]


def results_swapped(body):
    if len(results := [m for m in body["messages"] if m["role"] == "tool"]) == 2:
        results[0]["content"], results[1]["content"] = results[1]["content"], results[0]["content"]


def first_part_only(body):
    for message in body["messages"]:
        if isinstance(message["content"], list):
            del message["content"][1:]


def only_strings(body):
    if isinstance(body.get("tool_choice"), dict):
        del body["tool_choice"]


def only_the_allowed_tools(body):
    allowed = body.pop("tool_choice")["allowed_tools"]
    names = [tool["function"]["name"] for tool in allowed["tools"]]
    body |= {
        "tool_choice": allowed["mode"],
        "tools": [t for t in body["tools"] if t["function"]["name"] in names],
    }


def ends_cleanly(reply):
    chunk = {"choices": [{"index": 0, "delta": {"content": "OK"}, "finish_reason": "stop"}]}
    reply.status, reply.text = 200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
    reply.headers = {"content-type": "text/event-stream"}


def status(number):
    return lambda reply: setattr(reply, "status", number)


def renames_the_wait(reply):
    reply.headers["upstream-retry-after"] = reply.headers.pop("retry-after")


def owns_up(reply):
    reply.headers["x-toolmatrix-dropped"] = "No strict here."


FINISH = r'"finish_reason":"\w+"'
PLAIN = (
    "enum minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern "
    "format default minItems maxItems uniqueItems contains prefixItems required additionalProperties not "
    "minProperties maxProperties propertyNames patternProperties dependentRequired allOf anyOf oneOf "
    "description"
)
KEYWORDS = {name: name for name in PLAIN.split()} | {
    "const": "enum",
    "integer_enum": "enum",
    "if_then": "then",
    "map": "additionalProperties",
    "recursion": "items",
    "schema_uri": "required",
    "no_arguments": "description",
}

# A route with one fault, the failure mode that it earns, and the probes that must find it.
FAULTS = {
    **{
        f"strips-{feature}": (Route("gemini", up=drop(keyword)), "schema_altered", f"schema_{feature}")
        for feature, keyword in KEYWORDS.items()
    },
    "first-type-only": (
        Route(up=swap(r'\["integer", "null"\]', '"integer"')),
        "schema_altered",
        "schema_type_list",
    ),
    "older-gemini-field": (
        Route("gemini", fields={"gemini_parameters": True}),
        "schema_altered",
        "schema_multipleOf schema_free_form_object schema_additionalProperties",
    ),
    "drops-tools": (Route(up=drop("tools")), "schema_altered", "schema_enum"),
    "ref-stripped-not-inlined": (Route("gemini", up=drop("$ref", "$defs")), "schema_altered", "schema_ref"),
    "dangling-ref": (Route("gemini", up=drop("$defs")), "schema_altered", "schema_ref"),
    "bridge-turns-strict-on": (
        Route("openai-responses", up=drop("strict")),
        "schema_altered",
        "strict_unset",
    ),
    "always-strict": (
        Route(request=lambda body: body["tools"][0]["function"].update(strict=True)),
        "schema_altered",
        "strict_unset",
    ),
    "drops-strict": (Route("anthropic", up=drop("strict")), "option_dropped", "strict"),
    "drops-validated": (Route("gemini", up=drop("toolConfig")), "option_dropped", "strict"),
    "named-tool-choice-dropped": (
        Route("gemini", request=only_strings),
        "tool_choice_ignored",
        "choice_named choice_subset choice_subset_required",
    ),
    "drops-choice": (
        Route("anthropic", up=drop("tool_choice")),
        "tool_choice_ignored",
        "choice_none choice_required choice_subset_required",
    ),
    "always-forces": (
        Route(up=lambda b: b.update(tool_choice="required")),
        "tool_choice_ignored",
        "choice_auto",
    ),
    "drops-parallel": (Route("anthropic", up=drop("tool_choice")), "option_dropped", "parallel_off"),
    "never-parallel": (
        Route(up=lambda b: b.update(parallel_tool_calls=False)),
        "option_dropped",
        "parallel_on",
    ),
    "one-id-for-all": (
        Route("gemini", reply=swap(r'"id":"\w+"', '"id":"0"')),
        "invalid_call_id",
        "ids ids_missing",
    ),
    "drops-ids": (Route("gemini", up=drop("id")), "invalid_call_id", "ids"),
    "parallel-results-in-separate-turns": (
        Route("gemini", up=one_result_a_turn),
        "unpaired_call",
        "results_parallel",
    ),
    "swaps-results": (Route(up=results_swapped), "result_dropped", "results_parallel"),
    "shortens-results": (Route(up=swap("(No wind. ){100}", "")), "result_dropped", "results_content"),
    "first-part-only": (Route(request=first_part_only), "result_dropped", "results_content"),
    "blanks-errors": (
        Route(up=swap("The arguments are not valid JSON.", "")),
        "result_dropped",
        "results_after_bad_call",
    ),
    "parses-history": (
        Route(request=lambda body: REFUSED),
        "request_rejected",
        "results_after_bad_call calls",
    ),
    "placeholder-signature": (
        Route("gemini", up=swap(r'(?<="thoughtSignature": ")[^"]+', "skip_thought_signature_validator")),
        "reasoning_state_lost",
        "reasoning_echoed reasoning_standard_fields reasoning_streamed",
    ),
    "drops-encrypted-content": (
        Route("openai-responses", up=drop("encrypted_content")),
        "reasoning_state_lost",
        "reasoning_echoed",
    ),
    "garbles-arguments": (Route(reply=swap("里昂", "??")), "bad_envelope", "calls stream_assembly"),
    "drops-text": (Route(reply=swap("Checking now.", "")), "bad_envelope", "calls stream_assembly"),
    "calls-end-as-stop": (Route(reply=swap(FINISH, '"finish_reason":"stop"')), "bad_envelope", "calls"),
    "block-numbers": (
        Route(reply=swap(r'(?<="tool_calls":\[\{"index":)(\d)', r"1\1")),
        "bad_envelope",
        "stream_indexes",
    ),
    "repairs": (Route(reply=swap(",}", "}")), "invalid_json_arguments", "call_not_repaired"),
    "hides-cuts": (Route("anthropic", reply=ends_cleanly), "unfinished_stream", "stream_cut"),
    "hides-errors": (Route("anthropic", reply=ends_cleanly), "stream_error", "stream_error"),
    "hides-malformed": (
        Route("gemini", down=swap("MALFORMED_FUNCTION_CALL", "STOP")),
        "provider_rejected_call",
        "finish_malformed finish_malformed_streamed",
    ),
    "hides-length": (
        Route("anthropic", down=swap("max_tokens", "tool_use")),
        "truncated",
        "finish_length finish_length_streamed",
    ),
    "hides-refusals": (
        Route("gemini", down=swap("SAFETY", "STOP")),
        "refusal",
        "finish_refusal finish_refusal_streamed",
    ),
    "always-500": (
        Route("anthropic", reply=status(500)),
        "bad_envelope",
        "status_400 status_429 status_overloaded",
    ),
    "renames-retry-after": (Route(reply=renames_the_wait), "bad_envelope", "status_retry_after"),
}
OTHERS = {
    "narrows-tools": Route("anthropic", request=only_the_allowed_tools),
    "silent": Route("gemini", reply=lambda reply: reply.headers.pop("x-toolmatrix-dropped")),
    "owns-up": Route("anthropic", up=drop("strict"), reply=owns_up),
    "unconverted": Route(up=drop("items")),
    "renames": Route(reply=swap(r"files\.read", "files_read")),
    "claude": Route("anthropic"),
}


@pytest.fixture(scope="module")
def play():
    """Plays one probe on one route, and returns how it ended, or None for a pass."""
    gateway = FaultyGateway({name: row[0] for name, row in FAULTS.items()} | OTHERS)
    with gateway.serving(), Simulator(gateway.upstream_port, any_model=True) as simulator:
        upstream, transport = Upstream(simulator), Transport()

        def play(route, probe):
            link = Link(gateway.models[route], transport, upstream, gateway.routes[route].dialect)
            try:
                wait_for((PROBES | ERROR_PROBES).get(probe, probe)(link))
            except Ended as ended:
                return ended
            return None

        yield play
        wait_for(transport.aclose())


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_caught_as_a_loss(play, fault):
    _, mode, probes = FAULTS[fault]
    for probe in probes.split():
        ended = play(fault, probe)
        assert ended, f"{probe} passed"
        judgement = ended.judgement
        assert (judgement.outcome, judgement.modes, judgement.blame) == ("fail", (mode,), "endpoint"), (
            judgement.reason
        )
        assert ended.ability is None


def test_every_probe_can_fail():
    assert {probe for _, _, probes in FAULTS.values() for probe in probes.split()} == {*PROBES, *ERROR_PROBES}


def test_the_reported_gateway_bugs_are_among_the_faults():
    cases = [json.loads(line) for line in REPORTS.read_text(encoding="utf-8").splitlines()]
    reported = [case for case in cases if case["kind"] == "gateway"]
    assert len(reported) == 4
    for case in reported:
        route, mode, _ = FAULTS[case["id"]]
        assert (route.dialect, mode) == (case["dialect"], case["expect"]["failure_mode"])


@pytest.mark.parametrize(
    ("route", "probe"),
    [
        ("narrows-tools", "choice_subset"),
        ("narrows-tools", "choice_subset_required"),
        ("named-tool-choice-dropped", "choice_required"),
        ("older-gemini-field", "schema_ref"),
        ("older-gemini-field", "schema_const"),
        ("older-gemini-field", "schema_type_list"),
        ("older-gemini-field", "schema_description"),
        ("older-gemini-field", "schema_oneOf"),
        ("older-gemini-field", "schema_no_arguments"),
    ],
)
def test_another_way_to_say_the_same_is_no_loss(play, route, probe):
    assert play(route, probe) is None


def test_what_an_upstream_cannot_express_is_a_condition(play):
    ended = play("silent", "parallel_off")
    assert ended.ability == "parallel_off"
    assert ended.judgement.reason.endswith("gemini has no such switch. The gateway did not report it.")


def test_an_option_that_is_refused_openly_is_a_condition(play):
    ended = play("parses-history", "choice_named")
    assert ended.ability == "forced_calls"
    assert "HTTP 400: Not supported." in ended.judgement.reason


def test_a_reported_loss_is_still_a_loss(play):
    ended = play("owns-up", "strict")
    assert ended.ability is None
    assert ended.judgement.reason.endswith("The gateway reported: No strict here.")


def test_a_union_at_the_root_is_the_limit_of_the_upstream(play):
    either = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "email")]
    ended = play("claude", tool_probe(Tool("find", parameters={"type": "object", "anyOf": either})))
    assert ended.ability
    assert "anthropic has no form for it" in ended.judgement.reason


def test_a_tool_that_the_upstream_refuses_as_written_is_no_loss(play):
    tool = Tool("tag", parameters={"type": "object", "properties": {"tags": {"type": "array"}}})
    ended = play("unconverted", tool_probe(tool))
    judgement = ended.judgement
    assert ended.ability
    assert (judgement.modes, judgement.blame) == (("request_rejected",), "schema")
    assert re.search("missing items.*toolmatrix convert", judgement.reason)


def test_a_refusal_that_the_gateway_caused_is_a_loss(play):
    tags = {"type": "array", "items": {"type": "string"}}
    ended = play("unconverted", tool_probe(Tool("tag", parameters={"properties": {"tags": tags}})))
    assert (ended.judgement.modes, ended.judgement.blame, ended.ability) == (
        ("request_rejected",),
        "endpoint",
        None,
    )


def test_a_renamed_tool_must_be_called_by_its_own_name(play):
    probe = tool_probe(Tool("files.read"))
    assert play("claude", probe) is None
    assert play("renames", probe).judgement.modes == ("unknown_tool",)
