"""What a wire format provides, and the entry points that pick one by name."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

from ..values import Call, Dialect, Dropped, InputError, Json, Message, Model, Reply, Request, Tool, distinct
from . import anthropic, chat, gemini, interactions, responses
from .conversation import calls_of, native_turn
from .facts import Cap, Facts
from .payload import Malformed, decode_exactly, get, objects


class Format(Protocol):
    """A dialect's module."""

    FACTS: Facts

    def path(self, model: str, stream: bool) -> str:
        """What follows the base URL."""

    def cap(self, model: Model) -> Cap: ...

    def declare(self, tools: Sequence[Tool]) -> list[Json]: ...

    def encode(self, model: Model, request: Request, dropped: list[Dropped]) -> Json:
        """The body without its tools. What has no form in it is added to `dropped`."""

    def amend(self, native: Any, calls: Sequence[Call]) -> Any: ...

    def read(self, body: Json) -> Reply:
        """What a whole reply holds. Raises Malformed."""

    def has_content(self, event: Json) -> bool:
        """Whether a stream event carries text, reasoning or a call."""

    def assemble(self, events: list[Json]) -> tuple[Json, bool, Sequence[str]]:
        """The whole reply that a stream spells out, whether its final event came, and its deviations."""

    def read_request(self, body: Json) -> Request: ...


_FORMATS: dict[Dialect, Format] = {
    "openai-chat": chat,
    "openai-responses": responses,
    "anthropic": anthropic,
    "gemini": gemini,
    "gemini-interactions": interactions,
}
# Targets that are a second way to declare tools in one of those.
_OTHER_TARGETS = {"gemini-parameters": gemini.declare_in_older_field}


def format_of(dialect: str) -> Format:
    if dialect not in _FORMATS:
        raise InputError(f"The dialect {dialect!r} is not supported. Use one of: {', '.join(_FORMATS)}.")
    return _FORMATS[dialect]


def endpoint(model: Model, stream: bool) -> str:
    """The URL to post to. A query in base_url, such as Azure's api-version, stays at the end."""
    base, _, query = model.base_url.partition("?")
    url = base.rstrip("/") + format_of(model.dialect).path(model.model, stream)
    return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


def facts_of(dialect: str) -> Facts:
    return format_of(dialect).FACTS


def dialect_of_path(path: str) -> Dialect | None:
    """The dialect whose route a URL's path ends in."""
    return next((name for name, form in _FORMATS.items() if re.search(f"{form.FACTS.route}$", path)), None)


def auth_headers(dialect: str, key: str | None) -> dict[str, str]:
    facts = facts_of(dialect)
    return {**facts.headers, facts.key_header: facts.key_prefix + key} if key else dict(facts.headers)


def declare(tools: Sequence[Tool], target: str, *, cache: bool = False) -> list[Json]:
    """The value of the body's tools field, for tools that are already lowered to the target."""
    if target in _OTHER_TARGETS:
        return _OTHER_TARGETS[target](tools)
    form = format_of(target)
    declared = form.declare(tools)
    if cache and declared and form.FACTS.cache_mark:
        declared[-1] |= form.FACTS.cache_mark
    return declared


def encode(model: Model, request: Request) -> tuple[Json, tuple[Dropped, ...]]:
    """The request body without "tools", and what the dialect could not express."""
    dropped: list[Dropped] = []
    if not request.tools:  # vendors refuse these options without tools
        if request.choice.mode == "required":
            dropped.append(Dropped("A call cannot be required when no tool is offered."))
        request = Request(request.messages, stream=request.stream)
    form = format_of(model.dialect)
    try:
        body = form.encode(model, _with_legal_names(request, form), dropped)
    except Malformed as error:
        raise InputError(f"The messages are not in OpenAI Chat form: {error}.") from None
    if not form.FACTS.names_speakers and _names_tell_speakers_apart(request.messages):
        dropped.append(Dropped("The names of the speakers were left out. Put them in the messages' text."))
    cap = form.cap(model)
    if tokens := model.output_cap or cap.default:
        holder = body
        for section in cap.place[:-1]:
            holder = holder.setdefault(section, {})
        holder[cap.place[-1]] = tokens
    if model.params:
        body = _merged(body, model.params)
    return body, distinct(dropped)


def _names_tell_speakers_apart(messages: Sequence[Message]) -> bool:
    named = {(each["role"], str(each["name"])) for each in messages if each.get("name")}
    roles = [role for role, _ in named if role in ("user", "assistant")]
    return len(roles) > len(set(roles))


def _with_legal_names(request: Request, form: Format) -> Request:
    """A model may make up a tool name for which its own API then refuses the whole history."""
    is_legal = form.FACTS.call_name.fullmatch
    illegal = set()
    for message in request.messages:
        for call in objects(message, "tool_calls") if "tool_calls" in message else ():
            if not is_legal(name := get(get(call, "function", dict), "name", str)):
                illegal.add(name)
    if not illegal:
        return request
    made_up = illegal - {tool.name for tool in request.tools}
    # The prefix keeps the new name from being that of a real tool.
    names = {name: "unknown_" + re.sub(r"(?a)\W", "_", name[:56]) for name in made_up}
    return replace(request, messages=[_renamed(message, names, form) for message in request.messages])


def _renamed(message: Message, names: dict[str, str], form: Format) -> Message:
    if message.get("role") == "tool" and (name := get(message, "name", str)) and name in names:
        return message | {"name": names[name]}
    calls = calls_of(message)
    if not any(call.name in names for call in calls):
        return message
    calls = [replace(call, name=names.get(call.name, call.name)) for call in calls]
    if turn := native_turn(message):
        message = message | {"native": {"turn": form.amend(turn, calls)}}
    return chat.amend(message, calls)


def cap_place(model: Model) -> tuple[str, ...]:
    """The keys that lead to the output cap in this model's requests."""
    return format_of(model.dialect).cap(model).place


def cap_of(model: Model) -> int | None:
    """The output cap that this model's requests carry, if they carry one."""
    cap = format_of(model.dialect).cap(model)
    tokens = _holder(model.params, cap.place).get(cap.place[-1], model.output_cap or cap.default)
    return tokens if isinstance(tokens, int) else None


def with_cap(model: Model, tokens: int) -> Model:
    """The model with this output cap, even where its `params` set another. A null there still sends none."""
    place = cap_place(model)
    if _holder(model.params, place).get(place[-1]) is None:
        return replace(model, output_cap=tokens)
    return replace(model, output_cap=tokens, params=_merged(model.params, _nested(place, tokens)))


def _holder(params: Json, place: Sequence[str]) -> Json:
    for section in place[:-1]:
        params = get(params, section, dict)
    return params


def _nested(place: Sequence[str], value: Any) -> Json:
    first, *rest = place
    return {first: _nested(rest, value) if rest else value}


def _merged(body: Json, params: Json) -> Json:
    """JSON Merge Patch: objects merge, null removes a field, and anything else replaces it."""
    merged = dict(body)
    for key, value in params.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(body.get(key), dict):
            merged[key] = _merged(body[key], value)
        else:
            merged[key] = value
    return merged


def amend(dialect: str, native: Any, calls: Sequence[Call]) -> Any:
    """A copy of a turn with its calls replaced by position and extra ones appended. Reasoning state stays.

    With None for `native`, it is a turn of just these calls.
    """
    form = format_of(dialect)
    return form.amend(native or form.FACTS.empty_turn, calls)


def carries_state(dialect: str, native: Any) -> bool:
    """Whether a native turn holds reasoning state. A call's own arguments do not count."""
    return _has_any(native, facts_of(dialect).state_keys)


def _has_any(value: Any, keys: tuple[str, ...]) -> bool:
    if isinstance(value, list):
        return any(_has_any(item, keys) for item in value)
    if not isinstance(value, dict):
        return False
    inner = [item for key, item in value.items() if key not in ("input", "args", "arguments")]
    return any(map(value.get, keys)) or _has_any(inner, keys)


def read_request(dialect: str, body: Json | bytes | str) -> Request:
    """A request body's messages in Chat form, its options, and its function tools as they were declared."""
    form = format_of(dialect)
    try:
        data = body.encode(errors="backslashreplace") if isinstance(body, str) else body
        payload = decode_exactly(data) if isinstance(data, bytes) else data
        if not isinstance(payload, dict):
            raise Malformed("it is not an object")
        return form.read_request(payload)
    except (Malformed, RecursionError) as error:  # a body that came parsed has had no depth check
        raise InputError(f"The request cannot be read as {dialect}: {error}.") from None
