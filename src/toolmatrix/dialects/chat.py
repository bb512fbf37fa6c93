"""OpenAI Chat Completions, and the many servers that imitate it. A native turn is the assistant message."""

import re
from collections.abc import Sequence
from typing import Any

from ..values import AUTO, Call, Choice, Dropped, Json, Message, Model, ModeName, Reply, Request, Tool, Usage
from . import chat_stream
from .conversation import (
    PLACEHOLDER_SIGNATURE,
    SYSTEM_ROLES,
    calls_of,
    content_of,
    flagged,
    in_order,
    is_blank,
    joined_text,
    media_after_results,
    native_turn,
    replace_calls,
    text_of,
    unvalidated,
)
from .facts import Cap, Facts, same_names
from .finishes import known_failure_of
from .payload import (
    Malformed,
    arguments_text,
    count,
    first_choice,
    get,
    has_broken_arguments,
    objects,
    present,
    text_call,
)
from .servers import OPENAI_PARAMETERS, Server, server_of
from .transcript import read_choice, read_switch, read_tool

assemble, has_content = chat_stream.assemble, chat_stream.has_content

FACTS = Facts(
    vendor="openai",
    route="/chat/completions",
    key_header="authorization",
    key_prefix="Bearer ",
    parameters=OPENAI_PARAMETERS
    | same_names("stop", "seed", "frequency_penalty", "presence_penalty", "logit_bias")
    | same_names("reasoning_effort", "verbosity", "response_format"),
    names_speakers=True,
    takes_any_id_characters=True,
    empty_turn={"role": "assistant", "content": None},
    state_keys=(*chat_stream.REASONING_STATE, "thinking"),
    stream_ending=re.compile(rb"\[DONE\]"),
    arguments_as_text=True,
)


def path(model: str, stream: bool) -> str:
    return "/chat/completions"


def cap(model: Model) -> Cap:
    server = server_of(model)
    for name in ("max_completion_tokens", "max_tokens"):
        if name in model.params:
            return Cap((name,), server.default_cap)
    return Cap((server.chat_cap_name,), server.default_cap)


def declare(tools: Sequence[Tool]) -> list[Json]:
    return [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                **present(description=tool.description, parameters=tool.parameters, strict=tool.strict),
            },
        }
        for tool in tools
    ]


def encode(model: Model, request: Request, dropped: list[Dropped]) -> Json:
    server = server_of(model)
    body: Json = {"model": model.model, "messages": _messages(model, server, request.messages, dropped)}
    if (choice := unvalidated(request, dropped)) != AUTO:
        body["tool_choice"] = _choice(choice)
    if request.parallel is not None:
        body["parallel_tool_calls"] = request.parallel
    if request.stream:
        body["stream"] = True
        if server.takes_stream_options:
            body["stream_options"] = {"include_usage": True}
    return body


def _choice(choice: Choice) -> str | Json:
    named = [{"type": "function", "function": {"name": name}} for name in choice.names]
    if not named or choice.mode == "none":
        return choice.mode
    if choice.mode == "required" and len(named) == 1:
        return named[0]
    return {"type": "allowed_tools", "allowed_tools": {"mode": choice.mode, "tools": named}}


def _messages(
    model: Model, server: Server, messages: Sequence[Message], dropped: list[Dropped]
) -> list[Json]:
    sent: list[Json] = []
    for role, message, calls, _ in media_after_results(in_order(messages), lambda media: False):
        if role == "assistant":
            wire = native_turn(message) or _rebuilt(_without_our_keys(message), calls, server)
            if _says_nothing(wire):
                continue
            if model.abilities.needs_reasoning_content and wire.get("reasoning_content") is None:
                wire = {**wire, "reasoning_content": " "}
        else:
            wire = _without_our_keys(message)
        if role == "tool" and (message.get("is_error") or not message.get("content")):
            wire["content"] = flagged(text_of(message, dropped), message)
        elif role in SYSTEM_ROLES and not server.has_developer_role:
            wire["role"] = "system"
        elif role == "user" and not server.takes_user_after_result and sent and sent[-1]["role"] == "tool":
            sent.append({"role": "assistant", "content": "OK"})
        sent.append(wire)
    return sent


def _says_nothing(turn: Json) -> bool:
    """Whether an assistant's turn is empty. Mistral and Moonshot refuse one."""
    return "tool_calls" not in turn and is_blank(turn) and not (turn.get("refusal") or turn.get("audio"))


def _without_our_keys(message: Message) -> Json:
    copy = dict(message)
    copy.pop("native", None)
    copy.pop("is_error", None)
    return copy


def _rebuilt(message: Message, calls: Sequence[Call], server: Server) -> Json:
    turn = amend(message, calls)
    if server.needs_thought_signature and "tool_calls" in turn:
        signature = {"google": {"thought_signature": PLACEHOLDER_SIGNATURE}}
        turn["tool_calls"][0].setdefault("extra_content", signature)
    return turn


def amend(native: Json, calls: Sequence[Call]) -> Json:
    turn = dict(native)
    items = replace_calls(turn.pop("tool_calls", None) or [], calls, lambda item: True, _call_item)
    if items:  # an empty list is refused, and so is a turn with neither calls nor content
        return {**turn, "tool_calls": items}
    return {**turn, "content": turn.get("content") or ""}


def _call_item(call: Call, old: Json) -> Json:
    function = {"name": call.name, "arguments": arguments_text(call)}
    return {**old, "id": call.id or "", "type": "function", "function": function}


def read(body: Json) -> Reply:
    if "choices" not in body:
        raise Malformed("it has no 'choices'")
    choice = first_choice(body, "choices")
    message = get(choice, "message", dict)
    items = [item for item in objects(message, "tool_calls") if item.get("function") or "custom" not in item]
    functions = [get(item, "function", dict) for item in items]
    calls = [text_call(item.get("id"), function) for item, function in zip(items, functions, strict=True)]
    as_object = any(not isinstance(function.get("arguments"), str | None) for function in functions)
    refusal = get(message, "refusal", str)
    turn = {
        "role": "assistant",
        "content": message.get("content"),
        **_state(message),
        "tool_calls": [_state(item) for item in items],
    }
    return Reply(
        text=joined_text(content_of(message)),
        tool_calls=tuple(calls),
        failure="refusal" if refusal else _upstream_failure(choice, calls),
        detail=refusal,
        finish=get(choice, "finish_reason", str) or None,
        deviations=("object_arguments",) if as_object else (),
        usage=read_usage(body.get("usage"), "prompt_tokens", "completion_tokens"),
        model_id=get(body, "model", str) or None,
        native=amend(turn, calls),
    )


def _upstream_failure(choice: Json, calls: list[Call]) -> ModeName | None:
    """OpenRouter reports "tool_calls" even for a reply that was cut, with the real reason beside it."""
    failure = known_failure_of(choice.get("native_finish_reason"))
    if failure == "truncated" and calls and all(map(has_broken_arguments, calls)):
        return None  # none of them can run, and validation asks the model for them again
    return failure


def _state(holder: Json) -> Json:
    """Only these fields go back: servers refuse many of the others that they send."""
    return {key: holder[key] for key in chat_stream.REASONING_STATE if holder.get(key) is not None}


def read_usage(usage: Any, input_key: str, output_key: str) -> Usage | None:
    """Chat and Responses count alike, under different names."""
    if not usage:
        return None
    given, made = count(usage, input_key), count(usage, output_key)
    unlisted = max(count(usage, "total_tokens") - given - made, 0)  # Gemini's and xAI's reasoning
    cached = count(usage, f"{input_key}_details", "cached_tokens") or max(
        count(usage, key) for key in ("prompt_cache_hit_tokens", "cached_tokens", "num_cached_tokens")
    )
    reasoning = count(usage, f"{output_key}_details", "reasoning_tokens") or count(usage, "reasoning_tokens")
    written = count(usage, f"{input_key}_details", "cache_write_tokens")
    return Usage(given, made + unlisted, cached, reasoning or unlisted, written)


def read_request(body: Json) -> Request:
    if "messages" not in body:
        raise Malformed("it has no 'messages'")
    functions = [get(tool, "function", dict) for tool in objects(body, "tools") if "function" in tool]
    return Request(
        [_read_message(message) for message in objects(body, "messages")],
        tuple(read_tool(function, function.get("parameters")) for function in functions),
        _read_choice(body.get("tool_choice")),
        read_switch(body, "parallel_tool_calls"),
        bool(read_switch(body, "stream")),
    )


def _read_message(message: Json) -> Message:
    """A message as it came, once the fields that others rely on have their types."""
    if not get(message, "role", str):
        raise Malformed("a message has no role")
    content_of(message)
    get(message, "tool_call_id", str)
    read = _without_our_keys(message)
    if calls := calls_of(message):
        pairs = zip(message["tool_calls"], calls, strict=True)
        read["tool_calls"] = [{**item, **call.to_chat()} for item, call in pairs]
    return read


def _read_choice(value: Any) -> Choice:
    match value:
        case {"function": {"name": name}}:
            return read_choice("required", [name])
        case {"allowed_tools": dict(allowed)}:
            names = [get(tool, "function", dict).get("name") for tool in objects(allowed, "tools")]
            return read_choice(allowed.get("mode"), names)
    return read_choice(value)
