"""What the dialects share when they write a conversation that is in Chat form."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..values import Call, Choice, Dropped, Json, Message, Request
from .media import Media, media_in
from .payload import Malformed, get, objects, text_call

# Google's stand-in for the signature of a call that it did not make, in base64 as its SDK sends it.
PLACEHOLDER_SIGNATURE = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="
# What the user says, where an API needs a user's turn and the history has none or a blank one.
NO_WORDS = "(no message)"
SYSTEM_ROLES = ("system", "developer")

_TEXT_TYPES = ("text", "input_text", "output_text")

Pairs = list[tuple[Call, Message | None]]
Fits = Callable[[Media], bool]


class Entry(NamedTuple):
    role: str
    message: Message
    calls: Sequence[Call] = ()  # a turn's own; for a result, the one that it answers, if there is one
    position: int = -1  # for a result: that of its call in the turn


_SILENT_USER = Entry("user", {"role": "user", "content": NO_WORDS})


def pair_up(messages: Iterable[Message]) -> Iterator[tuple[Message, Pairs]]:
    """Each message with its calls and their results. A tool message comes alone if it answers nothing.

    A result answers a call of the last assistant turn only, so ids may be used again in later turns.
    """
    turn: Message | None = None  # the last one, if it made calls
    following: list[Message] = []
    for message in messages:
        is_turn = message.get("role") == "assistant"
        if turn and is_turn:
            yield from _paired(turn, following)
            turn = None
        if is_turn and message.get("tool_calls"):
            turn, following = message, []
        elif turn:
            following.append(message)
        else:
            yield message, []
    if turn:
        yield from _paired(turn, following)


def _paired(turn: Message, following: list[Message]) -> list[tuple[Message, Pairs]]:
    pairs: Pairs = []
    waiting: dict[str, deque[int]] = {}  # by id, the positions of the calls that have no result yet
    for position, call in enumerate(calls_of(turn)):
        pairs.append((call, None))
        waiting.setdefault(call.id or "", deque()).append(position)
    paired = [(turn, pairs)]
    for message in following:
        if message.get("role") == "tool" and (positions := waiting.get(get(message, "tool_call_id", str))):
            position = positions.popleft()
            pairs[position] = pairs[position][0], message
        else:
            paired.append((message, []))
    return paired


def in_order(messages: Sequence[Message]) -> Iterator[Entry]:
    """The messages, with each turn's results straight after it and in the order of its calls."""
    for message, pairs in pair_up(messages):
        role = get(message, "role", str)
        if role not in ("user", "assistant", "tool", "system", "developer"):
            raise Malformed(f"a message has the role {role!r}")
        if not pairs:
            yield Entry(role, message)
            continue
        yield Entry(role, message, [call for call, _ in pairs])
        for position, (call, result) in enumerate(pairs):
            if result is not None:
                yield Entry("tool", result, (call,), position)


def media_after_results(entries: Iterable[Entry], fits: Fits) -> Iterator[Entry]:
    """Move the media that a result cannot hold into a user's message, after the last result of its turn."""
    moved: list[Json] = []
    for entry in entries:
        if moved and entry.role != "tool":
            yield Entry("user", {"role": "user", "content": moved})
            moved = []
        if entry.role == "tool" and isinstance(entry.message.get("content"), list):
            kept, leaving = _split_media(content_of(entry.message), fits)
            if leaving:
                name = entry.calls[0].name if entry.calls else "a tool"
                moved += [_text(f"Attached to the result of {name}:"), *leaving]
                content = kept or [_text("The result is attached to the next message.")]
                entry = entry._replace(message=entry.message | {"content": content})
        yield entry
    if moved:
        yield Entry("user", {"role": "user", "content": moved})


def _split_media(parts: list[Json], fits: Fits) -> tuple[list[Json], list[Json]]:
    kept: list[Json] = []
    leaving: list[Json] = []
    for part in parts:
        media = media_in(part)
        (leaving if media and not fits(media) else kept).append(part)
    return kept, leaving


def split_system(entries: Iterable[Entry], dropped: list[Dropped]) -> tuple[str, list[Entry]]:
    """The opening system text, and the rest, which opens with a user who says something.

    A later system message stays in place as the user's: changing the system text would void signed thinking.
    """
    system: list[str] = []
    rest: list[Entry] = []
    for entry in entries:
        if entry.role == "user":
            rest.append(_SILENT_USER if is_blank(entry.message) else entry)
        elif entry.role not in SYSTEM_ROLES:
            rest.append(entry)
        elif not rest:
            system.append(text_of(entry.message, dropped))
        elif not is_blank(entry.message):
            dropped.append(Dropped("A system message inside the conversation was sent as a user message."))
            rest.append(Entry("user", entry.message))
    if not rest or rest[0].role == "assistant":
        rest.insert(0, _SILENT_USER)
    return "\n\n".join(filter(None, system)), rest


def check_message(message: Message) -> None:
    """Raise Malformed unless the fields that the dialects rely on have their types."""
    if not all("type" in part for part in content_of(message)):
        raise Malformed("a part of its content has no type. Give data as JSON text")
    get(message, "tool_call_id", str)
    get(message, "refusal", str)
    get(get(message, "audio", dict), "transcript", str)
    native_turn(message)
    if not all(call.name for call in calls_of(message)):
        raise Malformed("a tool call has no function.name")


def has_legacy_call(message: Message) -> bool:
    return bool(message.get("function_call")) and not message.get("tool_calls")


def with_legacy_calls_upgraded(messages: Iterable[Message]) -> list[Message]:
    """Rewrite `function_call` turns. They had no ids, and a result answered the call just before it."""
    upgraded = []
    call_id = ""
    for position, message in enumerate(messages):
        if has_legacy_call(message):
            call_id = f"call_{position}"
            call = {"id": call_id, "type": "function", "function": message["function_call"]}
            message = message | {"tool_calls": [call]}
            del message["function_call"]
        elif message.get("role") == "function":
            message = {"role": "tool", "tool_call_id": call_id, "content": message.get("content")}
        upgraded.append(message)
    return upgraded


def with_words_as_content(turn: Message) -> Message:
    """Put a turn's refusal and the transcript of its audio in its content, which every server reads."""
    words = get(turn, "refusal", str) or get(get(turn, "audio", dict), "transcript", str)
    if not words:
        return turn
    turn = {key: value for key, value in turn.items() if key != "refusal"}
    if is_blank(turn):
        return turn | {"content": words}
    if words in joined_text(content_of(turn)):
        return turn
    return turn | {"content": [*content_of(turn), _text(f"\n\n{words}")]}


def native_turn(message: Message) -> Any:
    return get(message, "native", dict).get("turn")


def calls_of(message: Message) -> list[Call]:
    """A message's calls. Absent arguments are read as {}."""
    return [
        text_call(call.get("id"), get(call, "function", dict), absent="{}")
        for call in objects(message, "tool_calls")
    ]


def content_of(holder: Json, key: str = "content") -> list[Json]:
    """Content as a list of parts, which a plain string is short for."""
    content = holder.get(key)
    return [_text(content)] if isinstance(content, str) else objects(holder, key)


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def is_blank(message: Message) -> bool:
    """Whether a message's content is white space at most."""
    content = message.get("content")
    if isinstance(content, str):
        return not content or content.isspace()
    parts = content_of(message)
    return all(part.get("type") == "text" for part in parts) and not joined_text(parts).strip()


def parts_of(message: Message, dropped: list[Dropped], fits: Fits | None = None) -> list[str | Media]:
    """A message's texts, without the empty ones, and the media that fit. All else is reported."""
    content = message.get("content")
    if isinstance(content, str):
        return [content] if content else []
    parts: list[str | Media] = []
    for part in content_of(message):
        match part:
            case {"type": "text", "text": str(text)} | {"type": "refusal", "refusal": str(text)}:
                if text:
                    parts.append(text)
            case _ if fits and (media := media_in(part)) and fits(media):
                parts.append(media)
            case _:
                whose = "An assistant" if message["role"] == "assistant" else f"A {message['role']}"
                dropped.append(Dropped(f"{whose} message's {part.get('type')!r} part was left out."))
    return parts


def text_of(message: Message, dropped: list[Dropped]) -> str:
    """The text of a message that can hold no media."""
    return text_and_media(message, dropped, None)[0]


def text_and_media(message: Message, dropped: list[Dropped], fits: Fits | None) -> tuple[str, list[Media]]:
    content = message.get("content")
    if isinstance(content, str):
        return content, []
    parts = parts_of(message, dropped, fits)
    media = [part for part in parts if isinstance(part, Media)]
    return "".join(part for part in parts if isinstance(part, str)), media


def as_parts(text: str, media: list[Media]) -> list[str | Media]:
    return [text, *media] if text.strip() else [*media]


def flagged(text: str, result: Message) -> str:
    """A result's text for a dialect with no error flag, where the text itself has to say so."""
    return f"Error: {text}" if result.get("is_error") and "error" not in text[:40].lower() else text


def joined_text(parts: list[Json]) -> str:
    return "".join([get(part, "text", str) for part in parts if part.get("type") in _TEXT_TYPES])


def unvalidated(request: Request, dropped: list[Dropped]) -> Choice:
    """The choice for a dialect that holds calls to their schema tool by tool."""
    if request.choice.mode != "validated":
        return request.choice
    if not all(tool.strict for tool in request.tools):
        words = "Only Gemini has the validated mode: auto was sent. Mark the tools as strict instead."
        dropped.append(Dropped(words))
    return Choice("auto", request.choice.names)


def replace_calls(
    items: Sequence[Json],
    calls: Sequence[Call],
    is_call: Callable[[Json], bool],
    write: Callable[[Call, Json], Json],
) -> list[Json]:
    """A turn's items with each call rewritten over the item that it replaces."""
    left = iter(calls)
    amended = []
    for item in items:
        if not is_call(item):
            amended.append(item)
        elif call := next(left, None):
            amended.append(write(call, item))
    return amended + [write(call, {}) for call in left]
