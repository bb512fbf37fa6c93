"""Gemini Interactions. A native turn is the list of steps."""

import re
from collections.abc import Sequence
from typing import Any

from ..values import Call, Choice, Dropped, Json, Model, Reply, Request, Tool, Usage
from . import gemini
from .conversation import (
    PLACEHOLDER_SIGNATURE,
    Entry,
    as_parts,
    content_of,
    in_order,
    joined_text,
    media_after_results,
    native_turn,
    parts_of,
    replace_calls,
    split_system,
    text_and_media,
)
from .errors import classify, error_in, with_error
from .facts import Cap, Facts, same_names
from .media import Media, media_at
from .payload import (
    Malformed,
    Streamed,
    arguments_object,
    compact,
    count,
    get,
    index_of,
    object_call,
    objects,
    present,
)
from .transcript import Transcript, read_choice, read_switch, read_tool

FACTS = Facts(
    vendor="google",
    route="/interactions",
    key_header="x-goog-api-key",
    lacks=("parallel_off",),
    strict_per_request=True,
    parameters=same_names("temperature", "top_p", "seed")
    | {"stop": "stop_sequences", "reasoning_effort": "thinking_level"},
    call_name=gemini.FACTS.call_name,
    state_keys=("signature",),
    needs_placeholder_state=True,
    server_holds_history=True,
    stream_ending=re.compile(rb"interaction\.completed"),
    wait_in_body=True,
)
_USER_CONTENT = ("text", "image", "audio", "video", "document")


def path(model: str, stream: bool) -> str:
    return "/interactions"


def cap(model: Model) -> Cap:
    return Cap(("generation_config", "max_output_tokens"))


def declare(tools: Sequence[Tool]) -> list[Json]:
    return [
        {
            "type": "function",
            **present(name=tool.name, description=tool.description, parameters=tool.parameters),
        }
        for tool in tools
    ]


def encode(model: Model, request: Request, dropped: list[Dropped]) -> Json:
    takes_parts = gemini.takes_parts_in_results(model)
    # Vertex AI is reported to take a result that is a bare string, and to show the model nothing of it.
    needs_parts = takes_parts and "aiplatform." in model.base_url
    entries = media_after_results(
        in_order(request.messages), lambda media: takes_parts and media.kind == "image"
    )
    system, said = split_system(entries, dropped)
    config: Json = {}
    mode, names = gemini.calling_mode(request, dropped)
    if names or mode != "auto":
        config["tool_choice"] = {"allowed_tools": {"mode": mode, "tools": names}} if names else mode
    return {
        "model": model.model,
        "input": [step for entry in said for step in _steps(entry, needs_parts, dropped)],
        "generation_config": config,
        "store": False,
        **present(system_instruction=system, stream=request.stream),
    }


def _steps(entry: Entry, needs_parts: bool, dropped: list[Dropped]) -> list[Json]:
    role, message, calls, _ = entry
    if role == "tool":
        return [_result_step(entry, needs_parts, dropped)]
    if native := native_turn(message):
        return list(native)
    steps: list[Json] = [{"type": "thought", "signature": PLACEHOLDER_SIGNATURE}] if calls else []
    if parts := parts_of(message, dropped, gemini.takes if role == "user" else None):
        kind = "user_input" if role == "user" else "model_output"
        steps.append({"type": kind, "content": [_part(part) for part in parts]})
    return steps + [_call_step(call, {}) for call in calls]


def _result_step(result: Entry, needs_parts: bool, dropped: list[Dropped]) -> Json:
    text, media = text_and_media(result.message, dropped, gemini.takes)
    step: Json = {
        "type": "function_result",
        "call_id": get(result.message, "tool_call_id", str),
        "result": text,
    }
    if media or (needs_parts and text.strip()):
        step["result"] = [_part(part) for part in as_parts(text, media)]
    if result.calls:
        step["name"] = result.calls[0].name
    if result.message.get("is_error"):
        step["is_error"] = True
    return step


def _part(part: str | Media) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if (text := part.text) is not None:  # a document here cannot be plain text
        return _part(text)
    return {"type": part.kind, "mime_type": part.media_type, **present(data=part.data, uri=part.url)}


def amend(native: list[Json], calls: Sequence[Call]) -> list[Json]:
    return replace_calls(native, calls, _is_call, _call_step)


def _is_call(step: Json) -> bool:
    return step.get("type") == "function_call"


def _call_step(call: Call, old: Json) -> Json:
    fields = {"id": call.id or "", "name": call.name, "arguments": arguments_object(call.arguments)}
    return {**old, "type": "function_call", **fields}


def read(body: Json) -> Reply:
    if body.keys().isdisjoint(("steps", "status")):
        raise Malformed("it has no 'steps'")
    # A stored interaction also lists what it was given.
    steps = [
        step for step in objects(body, "steps") if step.get("type") not in ("user_input", "function_result")
    ]
    calls = [object_call(step, "arguments") for step in steps if _is_call(step)]
    outputs = [step for step in steps if step.get("type") == "model_output"]
    reply = Reply(
        text="".join([joined_text(content_of(step)) for step in outputs]),
        tool_calls=tuple(calls),
        finish=get(body, "status", str) or None,
        usage=_usage(body["usage"]) if body.get("usage") else None,
        model_id=get(body, "model", str) or None,
        native=amend(steps, calls),
    )
    # The error may be on the interaction, which a stream wraps in its last event, or on one of its steps.
    for holder in (body, *outputs):
        if error := error_in(holder):
            return with_error(reply, classify(error, 200))
    return reply


def _usage(usage: Any) -> Usage:
    thoughts = count(usage, "total_thought_tokens")
    given = count(usage, "total_input_tokens") + count(usage, "total_tool_use_tokens")
    made = count(usage, "total_output_tokens") + thoughts
    return Usage(given, made, count(usage, "total_cached_tokens"), thoughts)


def has_content(event: Json) -> bool:
    return event.get("event_type") == "step.delta" or _is_call(get(event, "step", dict))


def assemble(events: list[Json]) -> tuple[Json, bool, tuple[str, ...]]:
    body: Json = {}
    started: list[tuple[Json, list[Json]]] = []  # each step, with its deltas
    deltas: dict[int | None, list[Json]] = {}
    finished = False
    for event in events:
        body.update(get(event, "interaction", dict))
        match event.get("event_type"):
            case "step.start":
                started.append((get(event, "step", dict), []))
                deltas[index_of(event)] = started[-1][1]
            case "step.delta":
                if index_of(event) not in deltas:
                    raise Malformed("a delta belongs to no step")
                deltas[index_of(event)].append(get(event, "delta", dict))
            case "interaction.completed":
                finished = True
                break
    steps = [_whole_step(step, pieces) for step, pieces in started]
    return {**body, "steps": steps or body.get("steps")}, finished, ()


def _whole_step(step: Json, deltas: list[Json]) -> Json:
    texts, arguments, summary = [], [], []
    for delta in deltas:
        match delta.get("type"):
            case "text":
                texts.append(get(delta, "text", str))
            case "arguments_delta":
                arguments.append(get(delta, "arguments", str))
            case "thought_summary":
                summary.append(get(delta, "content", dict))
            case kind if kind in ("thought_signature", step.get("type")):  # a server's tool fills in its step
                step.update({key: value for key, value in delta.items() if key != "type"})
    if texts:
        step["content"] = [*content_of(step), {"type": "text", "text": "".join(texts)}]
    if summary:
        step["summary"] = objects(step, "summary") + summary
    if text := "".join(arguments):
        step["arguments"] = Streamed(text) if _is_call(step) else arguments_object(text)
    return step


def read_request(body: Json) -> Request:
    if "input" not in body:
        raise Malformed("it has no 'input'")
    transcript = Transcript(get(body, "system_instruction", str))
    for step in [body["input"]] if isinstance(body["input"], dict) else content_of(body, "input"):
        parts = content_of(step) if step.get("type") == "user_input" else [step]
        for part in parts:  # results are accepted as steps and as the user's content
            if part.get("type") == "function_result":
                transcript.result(get(part, "call_id", str), _read_result(part), part.get("is_error"))
        transcript.say("user", [_read_part(part) for part in parts if part.get("type") in _USER_CONTENT])
        if step.get("type") == "model_output":
            transcript.answer(joined_text(content_of(step)))
        elif _is_call(step):
            transcript.answer(calls=[object_call(step, "arguments")])
    functions = [tool for tool in objects(body, "tools") if tool.get("type") == "function"]
    return Request(
        transcript.messages,
        tuple(read_tool(tool, tool.get("parameters")) for tool in functions),
        _read_choice(get(body, "generation_config", dict).get("tool_choice")),
        stream=bool(read_switch(body, "stream")),
    )


def _read_result(step: Json) -> list[Json]:
    result = step.get("result")
    if isinstance(result, str | list):
        return [_read_part(part) for part in content_of(step, "result")]
    return [{"type": "text", "text": compact(result)}]


def _read_part(part: Json) -> Json:
    match part:
        case {"type": "image" | "document" | "audio" as kind, "data": str(data)}:
            return Media(kind, get(part, "mime_type", str), data).to_chat()
        case {"type": "image" | "document" as kind, "uri": str(url)}:
            return media_at(kind, url).to_chat()
    return part


def _read_choice(value: Any) -> Choice:
    match value:
        case {"allowed_tools": dict(allowed)}:
            return read_choice(allowed.get("mode"), get(allowed, "tools", list))
    return read_choice(value)
