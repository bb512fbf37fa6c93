"""Gemini Interactions. Nothing is stored, so a client has to send the whole history."""

from collections.abc import Iterator
from typing import Any

from .. import signatures
from ..values import Call, Catalogue, Conversation, HttpError, Json, Result, Tool, Turn, to_json
from . import google
from .common import (
    Event,
    Reply,
    Request,
    arguments_value,
    deltas,
    event,
    merged,
    neighbours,
    refuse,
    text_of,
    unpaired,
    with_id,
)

ROUTES: tuple[str, ...] = ("interactions",)
SERVICE = google.SERVICE
ID_PREFIX = "fc_"
# https://ai.google.dev/gemini-api/docs/api-errors
_CODES = {
    400: "invalid_request",
    401: "authentication",
    402: "payment_required",
    403: "permission_denied",
    404: "not_found",
    429: "rate_limit_exceeded",
}
_MODES = {"auto": "auto", "any": "required", "none": "none", "validated": "validated"}


def read_tools(tools: list[Json]) -> list[Tool]:
    return [
        Tool(tool["name"], tool.get("description") or "", tool.get("parameters") or {})
        for tool in tools
        if tool["type"] == "function"
    ]


def _steps(body: Json) -> list[Json]:
    given = body["input"]
    if isinstance(given, str):
        return [{"type": "text", "text": given}]
    return [given] if isinstance(given, dict) else list(given)


def read(body: Json, tools: Catalogue) -> Conversation:
    config = body.get("generation_config") or {}
    choice = config.get("tool_choice") or "auto"
    subset = {"mode": choice} if isinstance(choice, str) else choice["allowed_tools"]
    return Conversation(
        "gemini-interactions",
        body["model"],
        tools,
        merged(filter(None, map(_read_step, _steps(body)))),
        system=body.get("system_instruction") or "",
        choice=_MODES[subset.get("mode", "auto")],
        allowed=tuple(subset.get("tools", ())),
        stream=bool(body.get("stream")),
        max_tokens=config.get("max_output_tokens"),
        reasoning=True,
    )


def _read_step(step: Json) -> Turn | None:
    match step["type"]:
        case "text":
            return Turn("user", step["text"])
        case "user_input":
            return Turn("user", text_of(step.get("content")))
        case "model_output":
            return Turn("assistant", text_of(step.get("content")))
        case "thought":
            return Turn("assistant", state=step.get("signature") or "")
        case "function_call":
            return Turn("assistant", calls=(Call(step["name"], to_json(step["arguments"]), step["id"]),))
        case "function_result":
            result = Result(step["call_id"], text_of(step["result"]), bool(step.get("is_error")))
            return Turn("tool", results=(result,))
    return None


def check_tools(tools: list[Json]) -> None:
    """No limit on names, counts or schemas is confirmed for this API."""


def check(request: Request) -> None:
    conversation = request.conversation
    if request.body.get("previous_interaction_id"):
        raise HttpError(404, "Requested entity was not found.")
    for step in _steps(request.body):
        if step["type"] == "function_call" and not isinstance(step["arguments"], dict):
            refuse("Invalid value at 'input.function_call.arguments' (google.protobuf.Struct)")
        if step["type"] == "thought" and step.get("signature") and request.verify_signatures:
            google.check_signature(step["signature"])
    for before, after in neighbours(conversation.turns):
        unanswered, unasked = unpaired(before, after)
        if unanswered:
            refuse("Please ensure that the number of function response parts equals the number of calls.")
        if unasked:
            refuse("Please ensure that function response turn comes immediately after a function call turn.")
    if call := signatures.call_without_its_state(conversation):
        refuse(f"Function call `{call.name}` is missing a thought_signature.")


def _write_steps(reply: Reply) -> list[Json]:
    answer, steps = reply.answer, list[Json]()
    if answer.reasoning:
        steps.append({"type": "thought", "signature": google.sign(reply)})
    if answer.text and not answer.refused:
        steps.append({"type": "model_output", "content": [{"type": "text", "text": answer.text}]})
    for call in answer.calls:
        arguments = arguments_value(call, answer)
        steps.append(
            {"type": "function_call", **with_id("id", call), "name": call.name, "arguments": arguments}
        )
    return steps


def write(reply: Reply) -> Json:
    usage = reply.usage
    errors = {"errors": [{"code": "safety", "message": reply.answer.text}]} if reply.answer.refused else {}
    return {
        "id": f"v1_{reply.nonce.hex()}",
        "object": "interaction",
        "model": reply.model,
        "status": reply.finish(
            text="completed", calls="requires_action", refused="failed", truncated="incomplete"
        ),
        "steps": _write_steps(reply),
        **errors,
        "usage": {
            "total_input_tokens": usage.input,
            "total_output_tokens": usage.output - usage.reasoning,
            "total_thought_tokens": usage.reasoning,
            "total_cached_tokens": usage.cached,
            "total_tool_use_tokens": 0,
            "total_tokens": usage.input + usage.output,
        },
    }


def _emit(kind: str, **fields: Any) -> Event:
    return event({"event_type": kind, **fields}, kind)


def _step_events(index: int, step: Json, calls: Iterator[Call]) -> Iterator[Event]:
    def delta(kind: str, **fields: str) -> Event:
        return _emit("step.delta", index=index, delta={"type": kind, **fields})

    is_call = step["type"] == "function_call"
    yield _emit(
        "step.start", index=index, step={**step, "arguments": {}} if is_call else {"type": step["type"]}
    )
    if is_call:
        yield from deltas(next(calls).arguments, lambda piece: delta("arguments_delta", arguments=piece))
    elif step["type"] == "thought":
        yield delta("thought_signature", signature=step["signature"])
    else:
        yield from deltas(step["content"][0]["text"], lambda piece: delta("text", text=piece))
    yield _emit("step.stop", index=index)


def events(reply: Reply) -> Iterator[Event]:
    interaction, calls = write(reply), iter(reply.answer.calls)
    head = {key: interaction[key] for key in ("id", "object", "model")}
    yield _emit("interaction.created", interaction={**head, "status": "in_progress"})
    yield _emit("interaction.status_update", interaction_id=head["id"], status="in_progress")
    for index, step in enumerate(interaction.pop("steps")):
        yield from _step_events(index, step, calls)
    yield _emit("interaction.completed", interaction=interaction)
    yield b"event: done\ndata: [DONE]\n\n"


def error(problem: HttpError) -> Json:
    code = _CODES.get(problem.status, "internal" if problem.status >= 500 else "invalid_request")
    if problem.status == 429 and "PerDay" in (problem.code or ""):  # a quota's id, as the other API gives it
        code = "quota_exceeded"
    elif problem.code:
        code = problem.code
    # The wait is only in the message, and is rounded down.
    wait = "" if problem.retry_after is None else f" Please retry in {int(problem.retry_after)}s."
    return {"error": {"code": code, "message": problem.message + wait}}


def error_event(problem: HttpError) -> Event:
    return _emit("error", **error(problem))
