"""Responses repeats the whole tool list in each reply. It is most of the bytes, and the same every time."""

import json
import re
from collections import deque
from typing import Any

from .payload import decode

SHORTEST = 1024  # bytes; a shorter list is quicker to read than to look up
KEPT = 8

_LIST_OF_TOOLS = re.compile(rb'"tools": ?(?=\[)')
_IN_ITS_PLACE = "the tools as they were sent"

_known: deque[bytes] = deque(maxlen=KEPT)  # each of them is a JSON list


def split(body: bytes) -> tuple[bytes, list[bytes]]:
    """Find the first long tool list in a body, and the parts that are left around each copy of it."""
    echo = b""
    parts: list[bytes] = []
    done = 0
    while found := _LIST_OF_TOOLS.search(body, done):
        echo = echo or _list_at(body, found.end())
        if not echo or not body.startswith(echo, found.end()):
            break
        parts.append(body[done : found.end()])
        done = found.end() + len(echo)
    return echo, [*parts, body[done:]]


def decode_without_echo(data: bytes) -> Any:
    """Decode a reply or an event, and spend no time on the tool list that it repeats."""
    if len(data) < SHORTEST:
        return decode(data)
    _, parts = split(data)
    if len(parts) == 2:
        match payload := decode(f'"{_IN_ITS_PLACE}"'.encode().join(parts)):
            case {"tools": tools} | {"response": {"tools": tools}} if tools == _IN_ITS_PLACE:
                return payload
    return decode(data)  # any other list of that name may be part of the answer


def _list_at(body: bytes, start: int) -> bytes:
    for echo in tuple(_known):  # a copy, since another thread may add one
        if body.startswith(echo, start):
            return echo
    try:
        text = body[start:].decode()
        echo = text[: json.JSONDecoder().raw_decode(text)[1]].encode()
    except (ValueError, RecursionError):
        return b""
    if len(echo) < SHORTEST:
        return b""
    _known.appendleft(echo)
    return echo
