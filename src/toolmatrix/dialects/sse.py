"""Server-sent events, read from a whole buffered body."""

import re
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any

from ..values import Json
from .payload import Malformed, NotJson, decode, decode_exactly

DONE: Json = {"[DONE]": True}  # stands for `data: [DONE]`; compare with `is`

# Responses repeats the whole tool list in two of these, and again in its final event, which has the rest.
_EMPTY = (b"ping", b"response.created", b"response.in_progress")
_STREAM_START = re.compile(rb"\s*(?:data|event|id|retry)?:")
_JSON_START = re.compile(rb"\s*[{\[]")


def is_stream(body: bytes, content_type: str | None) -> bool:
    """The body decides where it can, because servers mislabel in both directions."""
    labelled = "event-stream" in (content_type or "").lower()
    return bool(_STREAM_START.match(body)) or (labelled and not _JSON_START.match(body))


def events(body: bytes, decode: Callable[[bytes], Any] = decode) -> Iterator[tuple[Json, int]]:
    """Each event's data, and the offset where it ends. A last event that was cut short is left out."""
    for name, data, end, closed in _frames(body):
        if data == b"[DONE]":
            yield DONE, end
        elif name == b"error":
            yield _error_event(data), end
        elif data and name not in _EMPTY:
            try:
                event = decode(data)
            except NotJson:
                if closed:
                    raise
                return
            if isinstance(event, dict):
                yield event, end
            elif closed:
                raise Malformed("an event is not an object")


def _error_event(data: bytes) -> Json:
    """An event named "error" is one, whatever its data looks like."""
    try:
        error = decode_exactly(data)
    except Malformed:
        error = data.decode(errors="replace")
    return {"type": "error", "error": error.get("error") or error if isinstance(error, dict) else error}


def _frames(body: bytes) -> Iterator[tuple[bytes, bytes, int, bool]]:
    """Name, data, end offset, and whether a blank line closed the event."""
    name, end = b"", 0
    data: list[bytes] = []
    # Only CR and LF end a line. Reading by LF alone is several times faster on long lines.
    for line in body.splitlines(keepends=True) if b"\r" in body else BytesIO(body):
        end += len(line)
        if line.startswith(b"data:"):
            data.append(line[5:])
        elif line.isspace():
            if data:
                yield name, b"".join(data).strip(), end, True
            name, data = b"", []
        elif line.startswith(b"event:"):
            name = line[6:].strip()
        elif line.startswith(b"error:"):  # llama.cpp's own field
            name, data = b"error", [line[6:]]
        elif line.startswith((b"{", b"}", b" ")):  # Gemini breaks off with a bare JSON error
            data.append(line)
    if data:
        yield name, b"".join(data).strip(), end, False
