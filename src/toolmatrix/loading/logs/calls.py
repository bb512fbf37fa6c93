"""A model call as a log has it, before a dialect reads it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ...dialects.payload import MAX_REPLY_DEPTH, Malformed, NotJson, decode
from ...values import InputError, Json

NO_STATUS = 0  # no reply came


class Place(NamedTuple):
    file: Path
    name: str  # a short name for the file, unique among those that are read
    line: int
    part: int = 1  # counts the records that start on one line

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"

    @property
    def key(self) -> str:
        return f"{self.name}:{self.line}" + (f"#{self.part}" if self.part > 1 else "")


@dataclass(frozen=True, slots=True)
class LoggedCall:
    """A request and its response. It has no field for headers, so none gets further than its form."""

    request: Json
    response: Any  # an object, text, or the list of a stream's events; None for a whole conversation
    status: int = 200
    url: str = ""
    content_type: str = ""
    stream: bool = False
    dialect: str = ""  # empty to have it told from the URL or the bodies
    model: str = ""
    provider: str = ""
    id: str = ""  # the line's own, if it has one
    rebuilt: bool = False  # a library's account of the call, which may leave out the tools


@dataclass(frozen=True, slots=True)
class BatchHalf:
    """A line of a batch's input file, or of its output file."""

    custom_id: str
    is_input: bool
    fields: Json


def parse_json(text: str, what: str) -> Any:
    try:
        data = text.encode(errors="backslashreplace")
        return decode(data)
    except NotJson:  # whose own message quotes the text
        raise InputError(f"{what} is not JSON, or was cut short.") from None
    except Malformed:
        raise InputError(f"{what} is nested more than {MAX_REPLY_DEPTH} levels deep.") from None


def parsed(value: Any, what: str) -> Any:
    """Return a value that may have been logged as JSON text."""
    return parse_json(value, what) if isinstance(value, str) else value


def as_object(value: Any, what: str) -> Json:
    data = parsed(value, what)
    if not isinstance(data, dict):
        raise InputError(f"{what} is not a JSON object.")
    return data


def first_text(record: Json, *names: str) -> str:
    """Return the first of these fields that holds text."""
    for name in names:
        if record.get(name) and isinstance(record[name], str):
            return str(record[name])
    return ""


def http_status(value: Any) -> int:
    if isinstance(value, str) and len(value) == 3 and value.isdecimal():
        value = int(value)
    if type(value) is not int or not 100 <= value < 600:
        raise InputError("The status is not an HTTP status code.")
    return value
