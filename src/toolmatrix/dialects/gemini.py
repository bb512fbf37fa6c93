"""Gemini generateContent. A native turn is the list of parts."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any
from urllib.parse import quote

from ..values import Call, Dropped, Json, Message, Model, Reply, Request, Tool, Usage
from .conversation import (
    PLACEHOLDER_SIGNATURE,
    Entry,
    in_order,
    media_after_results,
    native_turn,
    parts_of,
    replace_calls,
    split_system,
    text_and_media,
)
from .facts import Cap, Facts, same_names
from .finishes import deciding
from .media import Media, kind_of, media_at
from .payload import (
    Malformed,
    arguments_object,
    compact,
    count,
    first_choice,
    get,
    object_call,
    objects,
    present,
)
from .transcript import Transcript, read_choice, read_tool

FACTS = Facts(
    vendor="google",
    version="v1beta",  # the -latest models are only there
    route=r"(?:/models/[^/]+)?:(?i:(?:stream)?generateContent)",
    key_header="x-goog-api-key",
    lacks=("parallel_off",),
    strict_per_request=True,
    parameters=same_names("temperature", "seed")
    | {
        "top_p": "topP",
        "stop": "stopSequences",
        "frequency_penalty": "frequencyPenalty",
        "presence_penalty": "presencePenalty",
        "reasoning_effort": "thinkingConfig.thinkingLevel",
    },
    call_name=re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}"),
    state_keys=("thoughtSignature",),
    needs_placeholder_state=True,
    stream_ending=re.compile(rb"blockReason"),  # more may follow a finish reason, so the server must close
    streams_as_list=True,  # without alt=sse
    calls_have_ids=False,
    discarded_finish="MALFORMED_FUNCTION_CALL",
    wait_in_body=True,
)


def path(model: str, stream: bool) -> str:
    name = quote(model if model.startswith(("models/", "tunedModels/")) else f"models/{model}")
    return f"/{name}:streamGenerateContent?alt=sse" if stream else f"/{name}:generateContent"


def cap(model: Model) -> Cap:
    """The API takes each name in two spellings, but not both at once, so this follows the one in params."""
    section = "generation_config" if "generation_config" in model.params else "generationConfig"
    in_snake_case = "max_output_tokens" in get(model.params, section, dict)
    return Cap((section, "max_output_tokens" if in_snake_case else "maxOutputTokens"))


def declare(tools: Sequence[Tool], schema_field: str = "parametersJsonSchema") -> list[Json]:
    declarations = []
    for tool in tools:
        declaration = {"name": tool.name, **present(description=tool.description)}
        # In the older field, a tool with no properties is declared by leaving its schema out.
        if schema_field != "parameters" or tool.parameters.get("properties") or "anyOf" in tool.parameters:
            declaration[schema_field] = tool.parameters
        declarations.append(declaration)
    return [{"functionDeclarations": declarations}] if declarations else []


def declare_in_older_field(tools: Sequence[Tool]) -> list[Json]:
    return declare(tools, "parameters")


def encode(model: Model, request: Request, dropped: list[Dropped]) -> Json:
    def fits_in_a_result(media: Media) -> bool:
        return takes_parts_in_results(model) and bool(media.data) and media.kind != "audio"

    system, entries = split_system(media_after_results(in_order(request.messages), fits_in_a_result), dropped)
    body: Json = {"contents": _contents(entries, dropped)}
    if system:
        body["systemInstruction"] = {"parts": [{"text": system}]}
    mode, names = calling_mode(request, dropped)
    if names or mode != "auto":
        mode = "validated" if mode == "auto" else mode  # AUTO takes no names
        config = present(mode=mode.upper(), allowedFunctionNames=names)
        body["toolConfig"] = {"functionCallingConfig": config}
    return body


def takes_parts_in_results(model: Model) -> bool:
    """Before Gemini 3, the answer is 400 "Multimodal function responses are not supported"."""
    return "gemini-2" not in model.model


def takes(media: Media) -> bool:
    return not media.file_id


def calling_mode(request: Request, dropped: list[Dropped]) -> tuple[str, list[str]]:
    """The mode and the allowed names, for both of Gemini's APIs. Strictness is per request there."""
    choice = request.choice
    if choice.mode == "none":
        return "none", []
    if request.parallel is False:
        dropped.append(Dropped("Gemini has no way to switch parallel calls off.", "parallel_off"))
    if choice.mode == "required":
        return "any", list(choice.names)
    return "validated" if any(tool.strict for tool in request.tools) else choice.mode, list(choice.names)


def _contents(entries: list[Entry], dropped: list[Dropped]) -> list[Json]:
    contents: list[Json] = []
    ids: dict[int, Any] = {}  # those of the last turn's calls, by position: only an id that came is echoed
    for role, run in groupby(entries, lambda entry: entry.role):
        parts: list[Json] = []
        for entry in run:
            if role == "tool":
                parts.append(_response(entry, ids.get(entry.position), dropped))
            elif role == "user":
                parts += map(_part, parts_of(entry.message, dropped, takes))
            elif turn := native_turn(entry.message):
                ids = dict(enumerate(part["functionCall"].get("id") for part in turn if _is_call(part)))
                parts += turn
            else:
                ids = {}
                parts += _rebuilt(entry, dropped)
        if parts:
            contents.append({"role": "model" if role == "assistant" else "user", "parts": parts})
    return contents


def _response(result: Entry, call_id: str | None, dropped: list[Dropped]) -> Json:
    text, media = text_and_media(result.message, dropped, takes)
    fields: Json = {"id": call_id} if call_id else {}
    fields["name"] = result.calls[0].name if result.calls else get(result.message, "name", str)
    fields["response"] = {"error" if result.message.get("is_error") else "output": text}
    if media:
        fields["parts"] = [_part(part) for part in media]
    return {"functionResponse": fields}


def _rebuilt(turn: Entry, dropped: list[Dropped]) -> list[Json]:
    calls: list[Json] = [{"functionCall": _function(call)} for call in turn.calls]
    if calls:
        calls[0]["thoughtSignature"] = PLACEHOLDER_SIGNATURE
    return [_part(part) for part in parts_of(turn.message, dropped)] + calls


def _function(call: Call) -> Json:
    return {"name": call.name, "args": arguments_object(call.arguments)}


def _part(part: str | Media) -> Json:
    if isinstance(part, str):
        return {"text": part}
    if part.data:
        return {"inlineData": {"mimeType": part.media_type, "data": part.data}}
    return {"fileData": {"mimeType": part.media_type, "fileUri": part.url}}


def amend(native: list[Json], calls: Sequence[Call]) -> list[Json]:
    has_ids = any(part["functionCall"].get("id") for part in native if _is_call(part))

    def write(call: Call, old: Json) -> Json:
        return {**old, "functionCall": {**present(id=has_ids and call.id), **_function(call)}}

    return replace_calls(native, calls, _is_call, write)


def _is_call(part: Json) -> bool:
    return part.get("functionCall") is not None


def _call(part: Json) -> Call:
    function = get(part, "functionCall", dict)
    return object_call({**function, "args": {}} if function.get("args") is None else function, "args")


def _parts(body: Json) -> list[Json]:
    return objects(get(first_choice(body, "candidates"), "content", dict), "parts")


def _text(parts: list[Json]) -> str:
    return "".join([get(part, "text", str) for part in parts if not part.get("thought")])


def read(body: Json) -> Reply:
    if body.keys().isdisjoint(("candidates", "promptFeedback", "usageMetadata")):
        raise Malformed("it has no 'candidates'")
    candidate, feedback = first_choice(body, "candidates"), get(body, "promptFeedback", dict)
    parts = [part for part in _parts(body) if part != {"text": ""}]
    calls = [_call(part) for part in parts if _is_call(part)]
    blocked = get(feedback, "blockReason", str)
    return Reply(
        text=_text(parts),
        tool_calls=tuple(calls),
        failure="refusal" if blocked else None,
        detail=get(candidate, "finishMessage", str) or get(feedback, "blockReasonMessage", str),
        finish=get(candidate, "finishReason", str) or blocked or None,
        usage=_usage(body["usageMetadata"]) if body.get("usageMetadata") else None,
        model_id=get(body, "modelVersion", str) or None,
        native=amend(parts, calls),
    )


def _usage(usage: Any) -> Usage:
    thoughts = count(usage, "thoughtsTokenCount")
    given = count(usage, "promptTokenCount") + count(usage, "toolUsePromptTokenCount")
    made = count(usage, "candidatesTokenCount") + thoughts
    return Usage(given, made, count(usage, "cachedContentTokenCount"), thoughts)


def has_content(event: Json) -> bool:
    return any(part.get("text") or _is_call(part) for part in _parts(event))


def assemble(events: list[Json]) -> tuple[Json, bool, tuple[str, ...]]:
    body: Json = {}
    candidate: Json = {}
    streamed: list[Json] = []
    for event in events:
        body.update(present(**event))
        chosen = first_choice(event, "candidates")
        finish = deciding(candidate.get("finishReason"), chosen.get("finishReason"))
        candidate.update(present(**chosen), finishReason=finish)
        streamed += objects(get(chosen, "content", dict), "parts")
    parts: list[Json] = []
    # Only plain text is joined: a signature has to stay on the part that it came with.
    for plain, run in groupby(streamed, _is_plain_text):
        pieces = list(run)
        parts += [{"text": _text(pieces)}] if plain else pieces
    finished = candidate.get("finishReason") or get(body, "promptFeedback", dict).get("blockReason")
    return {**body, "candidates": [{**candidate, "content": {"parts": parts}}]}, bool(finished), ()


def _is_plain_text(part: Json) -> bool:
    return part.keys() == {"text"}


def read_request(body: Json) -> Request:
    """Whether it asks for a stream is in the URL, so `stream` is always false."""
    if "contents" not in body:
        raise Malformed("it has no 'contents'")
    body = _camel(body)
    system = [get(part, "text", str) for part in _each(get(body, "systemInstruction", dict), "parts")]
    config = _camel(get(_camel(get(body, "toolConfig", dict)), "functionCallingConfig", dict))
    declared = [function for tool in _each(body, "tools") for function in _each(tool, "functionDeclarations")]
    return Request(
        _read_contents(Transcript("\n\n".join(system)), _each(body, "contents")),
        tuple(
            read_tool(function, function.get("parametersJsonSchema") or function.get("parameters"))
            for function in declared
        ),
        read_choice(config.get("mode"), get(config, "allowedFunctionNames", list)),
    )


def _camel(holder: Json) -> Json:
    """Requests may spell every field in snake case."""
    return {re.sub(r"_([a-z])", lambda match: match[1].upper(), key): holder[key] for key in holder}


def _each(holder: Json, key: str) -> list[Json]:
    """Requests may give one object in place of a list."""
    return [
        _camel(item)
        for item in ([holder[key]] if isinstance(holder.get(key), dict) else objects(holder, key))
    ]


def _read_contents(transcript: Transcript, contents: list[Json]) -> list[Message]:
    """A call with no id gets one, and its result is found by name and position, as Gemini does."""
    waiting: defaultdict[str, deque[str]] = defaultdict(deque)
    for number, content in enumerate(contents):
        parts = _each(content, "parts")
        if content.get("role") == "model":
            transcript.answer(_text(parts))
            for position, call in enumerate(_call(part) for part in parts if _is_call(part)):
                waiting[call.name].append(call.id or f"call_{number}_{position}")
                transcript.answer(calls=[replace(call, id=waiting[call.name][-1])])
            continue
        for result in (get(part, "functionResponse", dict) for part in parts if "functionResponse" in part):
            ids = waiting[get(result, "name", str)]
            by_position = ids.popleft() if ids else ""
            text, failed = _read_response(result.get("response"))
            given = [_read_part(part) for part in [{"text": text}, *_each(result, "parts")]]
            transcript.result(get(result, "id", str) or by_position, given, failed)
        transcript.say("user", [_read_part(part) for part in parts if "functionResponse" not in part])
    return transcript.messages


def _read_response(response: Any) -> tuple[str, bool]:
    failed = isinstance(response, dict) and response.get("error") is not None
    if isinstance(response, dict) and list(response) in (["output"], ["error"]):
        (response,) = response.values()
    return response if isinstance(response, str) else compact(response), failed


def _read_part(part: Json) -> Json:
    if "text" in part:
        return {"type": "text", "text": part["text"]}
    source = _camel(get(part, "inlineData", dict) or get(part, "fileData", dict))
    media_type, data, url = (get(source, key, str) for key in ("mimeType", "data", "fileUri"))
    kind = kind_of(media_type or "image")
    if kind and data:
        return Media(kind, media_type, data).to_chat()
    if url and (kind == "image" or kind == "document"):
        return media_at(kind, url).to_chat()
    return {"type": next(iter(part), ""), **part}
