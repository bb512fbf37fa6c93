"""Chat bodies, for the forms that log a call in terms of their own."""

import re
from collections.abc import Iterable
from typing import Any

from ....dialects.conversation import content_of
from ....dialects.payload import compact, get
from ....values import InputError, Json, Message
from ..calls import NO_STATUS, first_text, http_status

_SCHEMA_KEYS = ("parameters", "input_schema", "parameters_json_schema")
# OpenAI's SDK says "Error code: 429". Anthropic's opens its message with the number.
_STATUS_IN_ERROR = re.compile(r"""(?:Error code: |^|Error\(['"])([45]\d\d)\b""")
_NO_REPLY = re.compile(r"(?i)time.?out|timed out|connect")  # another error may be the agent's own


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else compact(value)


def chat_call(call_id: Any, name: Any, arguments: Any) -> Json:
    """Make a call. Arguments that the library parsed become text again, as the server sent them."""
    function = {"name": name, "arguments": as_text({} if arguments is None else arguments)}
    return {"id": call_id, "type": "function", "function": function}


def chat_tools(definitions: Iterable[Json]) -> list[Json]:
    """Return the function tools among definitions in any provider's form."""
    tools = []
    for definition in definitions:
        declared = get(definition, "function", dict) or definition
        schemas = [declared[key] for key in _SCHEMA_KEYS if declared.get(key)]
        # A library that is told to leave schemas out still lists the names.
        if first_text(declared, "name") and (schemas or declared.get("description")):
            function = declared | {"parameters": schemas[0] if schemas else None}
            tools.append({"type": "function", "function": function})
    return tools


def chat_options(parameters: Json) -> Json:
    """Return a call's tool choice, whether the library was given it in OpenAI's form or Anthropic's."""
    choice = parameters.get("tool_choice")
    match choice:
        case {"name": name}:
            choice = {"function": {"name": name}}
        case {"type": "auto" | "any" | "none" as mode}:
            choice = mode
    options = {"tool_choice": choice, "parallel_tool_calls": parameters.get("parallel_tool_calls")}
    return {name: value for name, value in options.items() if value is not None}


def chat_response(parts: list[Message], finish: str, **fields: Any) -> Json:
    """Make a response of a reply's messages. Some libraries log its text and each call as one apiece."""
    calls = [call for part in parts for call in get(part, "tool_calls", list)]
    content = [piece for part in parts for piece in content_of(part)]
    message = {"role": "assistant", "content": content, "tool_calls": calls}
    if finish in ("", "stop", "tool_call"):  # libraries map or default this, so it says nothing of the server
        finish = "tool_calls" if calls else "stop"
    return {**fields, "choices": [{"message": message, "finish_reason": finish}]}


def failure(message: str, status: Any = None) -> tuple[Json, int]:
    """Return the response and the status of a call that raised an error."""
    message = message.partition("Traceback (most recent call last)")[0].strip()
    in_message = _STATUS_IN_ERROR.search(message)
    status = status or (in_message and in_message[1])
    if not status and not _NO_REPLY.search(message):
        raise InputError("The call failed, and the log gives no HTTP status.")
    return {"error": {"message": message}}, http_status(status) if status else NO_STATUS
