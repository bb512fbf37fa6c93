"""Reading a logged call through its dialect."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from ...dialects import declare, parse_reply, read_request, sse
from ...dialects.conversation import calls_of, content_of, joined_text
from ...dialects.payload import get
from ...values import InputError, Json, LoggedConversation, Message, Reply, Request, Tool
from ...values.jsontext import dumps
from ..schemas import to_json_schema
from . import legacy
from .calls import NO_STATUS, LoggedCall, Place, as_object, first_text
from .forms.rebuilding import chat_response
from .routes import dialect_by_shape, routed_dialect, without_credentials

# An SDK takes these beside the fields of the body, so a library that logs its arguments logs them too.
_NOT_BODY = re.compile(r"headers$|^extra_query$|^api_|_key$|_token$|credentials$|^aws_|^base_url$")
_ROLES = ("system", "developer", "user", "assistant", "tool")
_LEGACY_CALL = re.compile(r'"function_call":\s*\{')
_TIMED_OUT = re.compile(r"(?i)time.?out|timed.out")
_MODEL_IN_URL = re.compile(r"/models/([^/:?]+):")


@dataclass(frozen=True, slots=True)
class Step:
    """A model call in our own values, or with no reply, a whole conversation."""

    place: str  # the file and line, in words
    key: str  # the same in short, and unique among the steps
    call: LoggedCall  # with no credentials, with its response as text, and with its dialect and model told
    request: Request
    reply: Reply | None = None
    reply_id: str = ""  # the provider's id for its response
    partial: bool = False  # the server held earlier messages, which the log does not have


def read_step(place: Place, call: LoggedCall, stored_items: list[Any] | None = None) -> Step:
    """Read a call. `stored_items` stands in for an input that refers to items on the server."""
    body = _without_credentials(call.request)
    stream = call.stream or body.get("stream") is True or "streamGenerate" in call.url
    raw = "" if call.response is None else _body_text(call.response, stream and call.status == 200)
    # A library may log the reply in Chat form, whatever the request was in.
    in_chat_form = call.rebuilt and "choices" in (call.response or ())
    dialect = call.dialect or routed_dialect(call.url) or dialect_by_shape(body, "" if in_chat_form else raw)

    readable = legacy.upgraded_request(body) if dialect == "openai-chat" else body
    request = read_request(dialect, readable | {"input": stored_items} if stored_items else readable)
    messages = [plain_message(message) for message in request.messages]
    tools = _shared_tools(_Declared(dumps(request.tools), request.tools))
    request = replace(request, messages=messages, tools=tools, stream=stream)

    in_url = _MODEL_IN_URL.search(call.url)
    model = call.model or first_text(body, "model") or (in_url[1] if in_url else "")
    told = replace(call, request=body, url=without_credentials(call.url), dialect=dialect, model=model)
    if call.response is None:
        return Step(str(place), place.key, told, request)
    reply = _reply("openai-chat" if in_chat_form else dialect, raw, call)
    if call.rebuilt and reply.failure == "bad_envelope":  # which may be the library's doing
        raise InputError(f"The reply cannot be read as {dialect}.")
    told = replace(told, response=raw, model=model or reply.model_id or "")
    return Step(str(place), place.key, told, request, reply, _reply_id(call.response, raw))


def steps_of(conversation: LoggedConversation) -> Iterator[Step]:
    """Yield a whole conversation's steps as the Chat calls that would have made them."""
    for position in conversation.steps:
        request = conversation.request(position)
        tools = {"tools": declare(request.tools, "openai-chat")} if request.tools else {}
        raw = dumps(chat_response([conversation.messages[position]], finish="")).decode()
        model = conversation.model or ""
        body = {"model": model, "messages": list(request.messages), **tools}
        call = LoggedCall(body, raw, dialect="openai-chat", model=model, rebuilt=True)
        key = f"{conversation.source}/{position}"
        yield Step(key, key, call, request, parse_reply("openai-chat", raw))


def _without_credentials(body: Json) -> Json:
    kept = {key: value for key, value in body.items() if not _NOT_BODY.search(key)}
    for key in ("tools", "mcp_servers"):  # a remote MCP server is declared with the means to sign in to it
        if isinstance(kept.get(key), list):
            kept[key] = [_without_sign_in(entry) for entry in kept[key]]
    return kept


def _without_sign_in(entry: Any) -> Any:
    secrets = ("headers", "authorization", "authorization_token")
    if isinstance(entry, dict) and not entry.keys().isdisjoint(secrets):
        return {key: value for key, value in entry.items() if key not in secrets}
    return entry


def _body_text(response: Any, stream: bool) -> str:
    """Return a body as text. A stream may have been logged as the list of its events."""
    if not (stream and isinstance(response, list)):
        return response if isinstance(response, str) else dumps(response).decode()
    events = "".join(f"data: {dumps(event).decode()}\n\n" for event in response)
    if '"finish_reason":"' in events:
        events += "data: [DONE]\n\n"  # which no SDK passes on
    return events


def _objects_in(raw: str) -> list[Json]:
    """Return a body's events, or the body itself as the only one."""
    data = raw.encode(errors="backslashreplace")
    if sse.is_stream(data, None):
        return [event for event, _ in sse.events(data) if event is not sse.DONE]
    return [as_object(raw, "The response")]


def _reply(dialect: str, raw: str, call: LoggedCall) -> Reply:
    if call.status == NO_STATUS:
        return Reply(
            failure="timeout" if _TIMED_OUT.search(raw) else "unreachable", detail=raw, retryable=True
        )
    if dialect == "openai-chat" and _LEGACY_CALL.search(raw):
        with suppress(InputError):  # the dialect will say what is wrong with it
            events = [legacy.upgraded_reply(event) for event in _objects_in(raw)]
            raw = _body_text(events[0] if raw.lstrip().startswith("{") else events, stream=True)
    return parse_reply(dialect, raw, status=call.status, content_type=call.content_type or None)


def _reply_id(response: Any, raw: str) -> str:
    with suppress(InputError):
        for event in [response] if isinstance(response, dict) else _objects_in(raw):
            for holder in (event, *(event.get(key) for key in ("response", "message", "interaction"))):
                if isinstance(holder, dict) and (found := first_text(holder, "id", "responseId")):
                    return found
    return ""


def plain_message(message: Message) -> Message:
    """Return a message without what its SDK or vendor added, which another vendor would refuse."""
    role = message["role"]
    if role not in _ROLES:
        raise InputError(f"A message's role is not one of {', '.join(_ROLES)}.")
    plain = {"role": role, "content": _plain_content(message)}
    if role == "assistant" and (calls := calls_of(message)):
        if not all(call.name for call in calls):
            raise InputError("A call in the history has no name.")
        return plain | {"content": plain["content"] or None, "tool_calls": [c.to_chat() for c in calls]}
    if role == "tool":
        plain["tool_call_id"] = get(message, "tool_call_id", str)
        if message.get("is_error"):
            plain["is_error"] = True
    return plain


def _plain_content(message: Message) -> str | list[Json]:
    content = message.get("content")
    if isinstance(content, str):
        return content
    parts = content_of(message)
    if message["role"] in ("assistant", "tool"):
        return joined_text(parts)
    if all(part.get("type") == "text" for part in parts):
        return "\n\n".join(get(part, "text", str) for part in parts)
    return [{key: value for key, value in part.items() if key != "cache_control"} for part in parts]


@dataclass(frozen=True)
class _Declared:
    """A tool list that compares by its JSON text, which is much quicker than by its tools' fingerprints."""

    text: bytes
    tools: Sequence[Tool] = field(compare=False)


@lru_cache(maxsize=256)
def _shared_tools(declared: _Declared) -> tuple[Tool, ...]:
    """Return one tuple for all equal lists, since each request of a log repeats its list."""
    return tuple(replace(tool, parameters=to_json_schema(tool.parameters)) for tool in declared.tools)
