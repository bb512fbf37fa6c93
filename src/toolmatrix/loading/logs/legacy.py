"""OpenAI's `functions` and `function_call`, rewritten as the tools and calls that replaced them."""

from ...dialects.conversation import has_legacy_call, with_legacy_calls_upgraded
from ...dialects.payload import get, objects
from ...values import Json

_REPLY_CALL_ID = "call_0"


def upgraded_request(body: Json) -> Json:
    upgraded = dict(body)
    if "messages" in body:
        upgraded["messages"] = with_legacy_calls_upgraded(objects(body, "messages"))
    if body.get("functions") and not body.get("tools"):
        upgraded["tools"] = [{"type": "function", "function": each} for each in objects(body, "functions")]
    if choice := body.get("function_call"):
        upgraded["tool_choice"] = {"function": choice} if isinstance(choice, dict) else choice
    return upgraded


def upgraded_reply(body: Json) -> Json:
    """Rewrite a whole response, or one event of a stream."""
    if "choices" not in body:
        return body
    choices = []
    for choice in objects(body, "choices"):
        key = "delta" if "delta" in choice else "message"
        message = get(choice, key, dict)
        if has_legacy_call(message):
            is_start = bool(get(message, "function_call", dict).get("name"))
            choice = choice | {key: _with_tool_call(message, _REPLY_CALL_ID if is_start else None)}
        choices.append(choice)
    return body | {"choices": choices}


def _with_tool_call(message: Json, call_id: str | None) -> Json:
    call = {"index": 0, "id": call_id, "type": "function", "function": message["function_call"]}
    return message | {"function_call": None, "tool_calls": [call]}
