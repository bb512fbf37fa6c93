"""OpenAI Responses. A native turn is the list of output items."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..values import AUTO, Call, Choice, Dropped, Json, Model, Reply, Request, Tool
from .chat import read_usage
from .conversation import (
    Entry,
    as_parts,
    content_of,
    flagged,
    in_order,
    joined_text,
    native_turn,
    parts_of,
    replace_calls,
    text_and_media,
    text_of,
    unvalidated,
)
from .facts import Cap, Facts
from .finishes import deciding, failure_of
from .media import PDF, Media, media_at
from .payload import Malformed, arguments_text, get, index_of, objects, present, text_call
from .servers import OPENAI_PARAMETERS, server_of
from .transcript import Transcript, read_choice, read_switch, read_tool

FACTS = Facts(
    vendor="openai",
    route="/responses",
    key_header="authorization",
    key_prefix="Bearer ",
    strict_by_default=True,
    parameters=OPENAI_PARAMETERS | {"reasoning_effort": "reasoning.effort", "verbosity": "text.verbosity"},
    state_keys=("encrypted_content",),
    stream_ending=re.compile(rb"\.(?:completed|incomplete|failed)"),
    server_holds_history=True,
    echoes_tools=True,
    arguments_as_text=True,
)
_FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def path(model: str, stream: bool) -> str:
    return "/responses"


def cap(model: Model) -> Cap:
    return Cap(("max_output_tokens",), server_of(model).default_cap)


def declare(tools: Sequence[Tool]) -> list[Json]:
    return [
        {
            "type": "function",
            "name": tool.name,
            **present(description=tool.description),
            "parameters": tool.parameters,
            "strict": tool.strict,  # left out, the server would rewrite the schema as strict
        }
        for tool in tools
    ]


def encode(model: Model, request: Request, dropped: list[Dropped]) -> Json:
    items = [item for entry in in_order(request.messages) for item in _items(entry, dropped)]
    body: Json = {"model": model.model, "input": items, "store": False}
    if (choice := unvalidated(request, dropped)) != AUTO:
        body["tool_choice"] = _choice(choice)
    if request.parallel is not None:
        body["parallel_tool_calls"] = request.parallel
    return body | present(stream=request.stream)


def _choice(choice: Choice) -> str | Json:
    named = [{"type": "function", "name": name} for name in choice.names]
    if not named or choice.mode == "none":
        return choice.mode
    if choice.mode == "required" and len(named) == 1:
        return named[0]
    return {"type": "allowed_tools", "mode": choice.mode, "tools": named}


def _items(entry: Entry, dropped: list[Dropped]) -> list[Json]:
    role, message, calls, _ = entry
    if role == "tool":
        text, media = text_and_media(message, dropped, _takes)
        text = flagged(text, message)
        output = [_part(part) for part in as_parts(text, media)] if media else text
        return [
            {"type": "function_call_output", "call_id": get(message, "tool_call_id", str), "output": output}
        ]
    if role == "user" and not isinstance(message.get("content"), str):
        parts = [_part(part) for part in parts_of(message, dropped, _takes)]
        return [{"role": role, "content": parts or ""}]
    if role != "assistant":
        return [{"role": role, "content": text_of(message, dropped)}]
    if native := native_turn(message):
        return list(native)
    text = text_of(message, dropped)
    said = [{"role": role, "content": text}] if text else []
    return said + [_call_item(call, {}) for call in calls]


def _takes(media: Media) -> bool:
    return media.kind != "audio"


def _part(part: str | Media) -> Json:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    if part.kind == "image":
        return {"type": "input_image", "image_url": part.any_url, "detail": part.detail or "auto"}
    if not part.data:
        return {"type": "input_file", **present(file_id=part.file_id, file_url=part.url)}
    name = part.filename or ("document.pdf" if part.media_type == PDF else "document.txt")  # it needs one
    return {"type": "input_file", "file_data": part.any_url, "filename": name}


def amend(native: list[Json], calls: Sequence[Call]) -> list[Json]:
    return replace_calls(native, calls, _is_call, _call_item)


def _is_call(item: Json) -> bool:
    return item.get("type") == "function_call"


def _call_item(call: Call, old: Json) -> Json:
    fields = {"call_id": call.id or "", "name": call.name, "arguments": arguments_text(call)}
    return {**old, "type": "function_call", **fields}


def read(body: Json) -> Reply:
    if "output" not in body:
        raise Malformed("it has no 'output'")
    items = objects(body, "output")
    called = [item for item in items if _is_call(item)]
    calls = [text_call(item.get("call_id"), item) for item in called]
    parts = [part for item in items if item.get("type") == "message" for part in content_of(item)]
    refusal = "".join([get(part, "refusal", str) for part in parts])
    status, reason = get(body, "status", str), get(get(body, "incomplete_details", dict), "reason", str)
    cut = status == "incomplete" or any(item.get("status") in ("incomplete", "failed") for item in called)
    as_object = any(not isinstance(item.get("arguments"), str | None) for item in called)
    return Reply(
        text=joined_text(parts),
        tool_calls=tuple(calls),
        failure="refusal" if refusal or reason == "content_filter" else "truncated" if cut else None,
        detail=refusal,
        finish=(reason if failure_of(reason) else status or reason) or None,
        deviations=("object_arguments",) if as_object else (),
        usage=read_usage(body.get("usage"), "input_tokens", "output_tokens"),
        model_id=get(body, "model", str) or None,
        native=amend(items, calls),
    )


def has_content(event: Json) -> bool:
    return bool(event.get("delta")) or _is_call(get(event, "item", dict)) or _is_item_done(event)


def _is_item_done(event: Json) -> bool:
    return event.get("type") == "response.output_item.done"


def assemble(events: list[Json]) -> tuple[Json, bool, tuple[str, ...]]:
    final = next((event for event in events if event.get("type") in _FINAL_EVENTS), None)
    body = get(final or (events[0] if events else {}), "response", dict)
    if final:
        body = {**body, "status": deciding(final["type"].removeprefix("response."), body.get("status"))}
    # The final event repeats the items, except on ChatGPT's backend, but it encrypts reasoning anew.
    done = [get(event, "item", dict) for event in events if _is_item_done(event)]
    reasoning = {get(item, "id", str): item for item in done if item.get("id")}
    output = [
        reasoning.get(get(item, "id", str), item) if item.get("type") == "reasoning" else item
        for item in objects(body, "output")
    ]
    if output:
        return {**body, "output": output}, final is not None, ()
    output = list(_streamed_items(events))
    # A call that was announced and never filled in is not a call with no arguments.
    lost = any(_is_call(item) and not item.get("arguments") and item not in done for item in output)
    return {**body, "output": output}, final is not None and not (lost and body["status"] == "completed"), ()


def _streamed_items(events: list[Json]) -> Iterator[Json]:
    """The items as their own events give them, for a stream whose final event is empty or missing."""
    items: dict[int | str, tuple[Json, list[str]]] = {}
    for event in events:
        index, item = index_of(event, "output_index"), get(event, "item", dict)
        key = get(event, "item_id", str) or get(item, "id", str) if index is None else index
        match event.get("type"):
            case "response.output_item.added" | "response.output_item.done":
                items[key] = item, []
            case "response.output_text.delta" | "response.function_call_arguments.delta":
                items.setdefault(key, ({}, []))[1].append(get(event, "delta", str))
            case "response.function_call_arguments.done" if key in items:
                items[key][1][:] = [get(event, "arguments", str)]
    for item, fragments in items.values():
        if not fragments:
            yield item
        elif _is_call(item):
            yield {**item, "arguments": "".join(fragments)}
        elif item.get("type", "message") == "message":
            text = {"type": "output_text", "text": "".join(fragments), "annotations": []}
            yield {**item, "type": "message", "role": "assistant", "content": [text]}


def read_request(body: Json) -> Request:
    if body.keys().isdisjoint(("input", "previous_response_id", "conversation", "prompt")):
        raise Malformed("it has no 'input'")
    text = body.get("input")
    items = [{"role": "user", "content": text}] if isinstance(text, str) else objects(body, "input")
    transcript = Transcript(get(body, "instructions", str))
    answered = {get(item, "call_id", str) for item in items if item.get("type") == "function_call_output"}
    for item in items:
        kind = get(item, "type", str)
        if _is_call(item):
            transcript.answer(calls=[text_call(item.get("call_id"), item)])
        elif kind.endswith("_call") and get(item, "call_id", str) in answered:
            named = {"name": kind.removesuffix("_call"), **item}  # such as a client's tool search
            transcript.answer(calls=[text_call(item.get("call_id"), named)])
        elif kind == "function_call_output":
            output = [_read_part(part) for part in content_of(item, "output")]
            transcript.result(get(item, "call_id", str), output)
        elif item.get("type", "message") == "message":
            transcript.say(get(item, "role", str) or "user", [_read_part(part) for part in content_of(item)])
    # Tools can also be added by an input item, and grouped in a namespace.
    declared = [tool for holder in (body, *items) for tool in objects(holder, "tools")]
    declared += [tool for group in declared for tool in objects(group, "tools")]
    functions = {get(tool, "name", str): tool for tool in declared if tool.get("type") == "function"}
    return Request(
        transcript.messages,
        tuple(read_tool(tool, tool.get("parameters")) for tool in functions.values()),
        _read_choice(body.get("tool_choice")),
        read_switch(body, "parallel_tool_calls"),
        bool(read_switch(body, "stream")),
    )


def _read_part(part: Json) -> Json:
    match part:
        case {"type": "input_text" | "output_text", "text": text}:
            return {"type": "text", "text": text}
        case {"type": "input_image", "image_url": str(url)}:
            return media_at("image", url).to_chat()
        case {"type": "input_file"}:
            file = {key: part[key] for key in ("file_id", "filename") if part.get(key)}
            file |= present(file_data=part.get("file_data") or part.get("file_url"))
            return {"type": "file", "file": file}
    return part


def _read_choice(value: Any) -> Choice:
    match value:
        case {"type": "function", "name": name}:
            return read_choice("required", [name])
        case {"type": "allowed_tools", "mode": mode}:
            return read_choice(mode, [tool["name"] for tool in objects(value, "tools") if "name" in tool])
        case {"type": str()}:  # forces a tool that the server runs, so no call need come
            return AUTO
    return read_choice(value)
