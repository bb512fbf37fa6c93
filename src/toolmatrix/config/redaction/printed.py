"""Lists and objects that were printed into other text, as an error message quotes its arguments."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...values.jsontext import loads_strictly

_START = re.compile(r"""[\[{][\s\[{(]{0,80}["']""")
_TOKEN = re.compile(
    r"""b?(?P<quote>["'])(?P<text>(?:\\.|(?!(?P=quote)).)*+)(?P=quote)|(?P<word>[\w.+-]+)|\S"""
)
_OPENERS = {"[": "[", "(": "[", "{": "{"}
_CLOSERS = {"]": "]", ")": "]", "}": "}"}


def data_in(text: str) -> Iterator[Any]:
    """Each list or object in the spelling of JSON or Python. Its strings keep their escapes."""
    done = 0
    while start := _START.search(text, done):
        as_json, done = _read(text, start.start())
        with suppress(ValueError):
            yield loads_strictly(as_json)


def _read(text: str, start: int) -> tuple[str, int]:
    """JSON for the tokens up to the matching bracket, and where they end."""
    parts, depth = [], 0
    for token in _TOKEN.finditer(text, start):
        if token["quote"]:
            parts.append(json.dumps(token["text"]))
        elif token["word"]:
            parts.append(token[0] if token[0].isdigit() else "null")
        else:
            parts.append(_OPENERS.get(token[0]) or _CLOSERS.get(token[0]) or token[0])
            depth += (token[0] in _OPENERS) - (token[0] in _CLOSERS)
        if depth == 0 or token[0] in "\"'":  # a quote that nothing closes ends the data too
            return "".join(parts), token.end()
    return "", len(text)
