"""One pass over a value. Text that holds JSON is cleaned as data, so that it stays JSON."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, Literal, get_args, get_origin

from ...values.jsontext import dumps, loads_strictly

_EVENT = re.compile(r"(?m)(^data: ?)([^\r\n]+)")
# Fields of our own values that hold our own words, though their type is plain text.
_OURS = frozenset({"suite", "dialect", "ability", "lacks", "deviations", "case_hash", "tool_hash"})


class Walk:
    """Gives a clean copy of a value. A subclass says what to look for, and how to clean plain text."""

    def __init__(self) -> None:
        self._strings: dict[str, str] = {}  # each request repeats the conversation, and each event its keys

    def suspects(self, text: str) -> bool:
        """False only if neither the text nor any JSON in it has anything to remove."""
        raise NotImplementedError

    def clean_text(self, text: str) -> str:
        raise NotImplementedError

    def clean_number(self, number: int) -> int | str:
        return number

    def clean_object(self, data: dict[Any, Any]) -> dict[Any, Any]:
        return {key: self.clean(item) for key, item in data.items()}

    def clean_list(self, items: Sequence[Any]) -> list[Any]:
        return [self.clean(item) for item in items]

    def clean(self, value: Any) -> Any:
        if isinstance(value, str):
            if value not in self._strings:
                self._strings[value] = self._clean_string(value) if self.suspects(value) else value
            return self._strings[value]
        if type(value) is int:
            return self.clean_number(value)
        if not value or isinstance(value, int | float) or not self.suspects(dumps(value).decode()):
            return value
        if isinstance(value, dict):
            return self.clean_object(value)
        if isinstance(value, list | tuple):
            return type(value)(self.clean_list(value))
        if is_dataclass(value) and not isinstance(value, type):
            kind: type = type(value)
            return replace(value, **{name: self.clean(getattr(value, name)) for name in open_fields(kind)})
        return value

    def _clean_string(self, text: str) -> str:
        if text.lstrip().startswith(("{", "[", '"')):
            with suppress(ValueError, RecursionError):
                data = loads_strictly(text)
                clean = self.clean(data)
                return text if clean == data else dumps(clean).decode()
        if not (text.startswith("data:") or "\ndata:" in text):
            return self.clean_text(text)
        # Every third part is an event's data.
        return "".join(
            self.clean(part) if at % 3 == 2 and not part.startswith("data:") else self.clean_text(part)
            for at, part in enumerate(_EVENT.split(text))
        )


@cache
def open_fields(kind: type) -> list[str]:
    """The fields of one of our values that can hold text from outside. A new field is one by default."""
    return [field.name for field in fields(kind) if field.name not in _OURS and not _is_closed(field.type)]


def _is_closed(kind: Any) -> bool:
    """Whether the type has only numbers, or words from a fixed set such as the failure modes."""
    if get_origin(kind) is Literal or kind in (int, float, bool, type(None), ...):
        return True
    return bool(get_args(kind)) and all(map(_is_closed, get_args(kind)))
