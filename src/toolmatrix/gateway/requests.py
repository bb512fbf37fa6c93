"""A client's body as a Request. Only standard fields go on, and each one that does not is reported."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from ..dialects.conversation import with_legacy_calls_upgraded, with_words_as_content
from ..dialects.payload import arguments_object
from ..loop import history
from ..schema import check_schema
from ..values import InputError, Json, Message, Model, Request
from ..values.caching import tool_cache
from ..values.jsontext import loads_strictly

_FUNCTION_FIELDS = {
    "name": str,
    "description": str,
    "parameters": dict,
    "strict": bool,
    "input_examples": list,
}
_MESSAGE_FIELDS = ("role", "content", "name", "refusal", "tool_calls", "tool_call_id")
_PART_FIELDS = ("type", "text", "refusal", "image_url", "input_audio", "file")

_check_once = tool_cache(1024)(check_schema)


def read_body(data: bytes) -> Json:
    try:
        body = loads_strictly(data.decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"The body is not valid JSON: {error}.") from None
    if not isinstance(body, dict) or not isinstance(body.get("model"), str):
        raise InputError("The body must be a JSON object that names a model.")
    return body


def checked(request: Request, body: Json, model: Model, dropped: list[str]) -> Request:
    """Check a request against the body it was read from, and add what cannot go on to `dropped`."""
    for position, entry in enumerate(body.get("tools") or ()):
        _check_declaration(entry, f"tools[{position}]", dropped)
    names = Counter(tool.name for tool in request.tools)
    for tool in request.tools:
        if names[tool.name] > 1:
            raise InputError(f"The tool name {tool.name!r} is repeated.")
        _check_once(tool)
        if tool.strict and model.abilities.strict is False:
            dropped.append(f"{model.alias} has no strict mode.")
    if unknown := [name for name in request.choice.names if name not in names]:
        raise InputError(f"tool_choice names {unknown[0]!r}, which is not in tools.")
    if isinstance(body.get("tool_choice"), dict) and not request.choice.names:
        raise InputError("tool_choice names no function.")
    if request.choice.mode == "required" and not names:
        raise InputError("tool_choice requires a call, but there are no tools.")

    history.read_messages(request.messages)
    pairs = zip(request.messages, body["messages"], strict=True)
    whole = with_legacy_calls_upgraded(given | read for read, given in pairs)
    messages = [_standard(message, model, dropped) for message in whole]
    for mode, detail in history.problems(messages):
        if mode != "invalid_call_id":  # repeated ids are mapped onto new ones
            raise InputError(detail)
    return replace(request, messages=messages)


def _check_declaration(entry: Json, path: str, dropped: list[str]) -> None:
    if entry.get("type", "function") != "function" or "function" not in entry:
        raise InputError(f'{path} is not supported: a tool must be {{"type": "function", "function": ...}}.')
    function = entry["function"]
    for key, kind in _FUNCTION_FIELDS.items():
        if not isinstance(function.get(key), kind | None):
            raise InputError(f"{path}.function.{key} has the wrong type.")
    _report_others(entry, ("type", "function"), "tools[]", dropped)
    _report_others(function, _FUNCTION_FIELDS, "tools[].function", dropped)


def _standard(message: Message, model: Model, dropped: list[str]) -> Message:
    role, is_chat = message["role"], model.dialect == "openai-chat"
    _report_others(message, _MESSAGE_FIELDS, "messages[]", dropped)
    content = with_words_as_content(message).get("content")
    if isinstance(content, list):
        content = [_standard_part(part, is_chat, dropped) for part in content]
    kept = {"role": role, "content": content}
    if role == "tool":
        kept["tool_call_id"] = message.get("tool_call_id") or ""
    elif message.get("name") and is_chat:
        kept["name"] = message["name"]
    elif message.get("name"):
        dropped.append(f"messages[].name has no form in {model.dialect}.")
    if calls := history.calls_of(message):
        if role != "assistant":
            raise InputError(f"A {role} message cannot hold tool_calls.")
        kept["tool_calls"] = [call.to_chat() for call in calls]
        for call, given in zip(calls, message["tool_calls"], strict=True):
            _report_others(given, ("id", "type", "function", "index"), "messages[].tool_calls[]", dropped)
            if not arguments_object(call.arguments) and "".join(call.arguments.split()) not in ("", "{}"):
                dropped.append(
                    f"The malformed arguments of an earlier call to {call.name} were sent as {{}}."
                )
    return kept


def _standard_part(part: Json, is_chat: bool, dropped: list[str]) -> Json:
    _report_others(part, _PART_FIELDS, "messages[].content[]", dropped)
    match part:
        case {"image_url": {"detail": "low" | "high"}} if not is_chat:
            dropped.append("An image's detail was not sent on.")
    return {key: value for key, value in part.items() if key in _PART_FIELDS}


def _report_others(holder: Json, known: Collection[str], path: str, dropped: list[str]) -> None:
    """Report the fields that are not sent on. An x- field, such as x-effect, is meant for no provider."""
    others = [key for key, value in holder.items() if value and key not in known and not key.startswith("x-")]
    dropped += [f"{path}.{key} was not sent on." for key in others]
