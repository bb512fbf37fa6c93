"""A case as it is written in a file. These classes give its keys and their types."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ..values import Json

SWITCHES = ("strict", "stream", "as_written")


@dataclass
class CallEntry:
    name: str
    arguments: Json | None = None


@dataclass
class TurnEntry:
    prompt: str
    calls: list[CallEntry] | None = None
    says: str | list[str] | None = None


@dataclass
class ResultEntry:
    name: str
    returns: Any
    when: Json | None = None


@dataclass
class CaseEntry:
    id: Any = None
    system: str | None = None
    messages: list[Json] = field(default_factory=list)
    prompt: str | None = None
    expect: list[CallEntry] | None = None
    turns: list[TurnEntry] | None = None
    results: Any = None  # a mapping from tool to result, or a list of ResultEntry
    tool_choice: Any = None
    parallel_tool_calls: bool | None = None
    tool: str | None = None
    strict: bool = False
    stream: bool = False
    as_written: bool = False
    tools: list[Any] | None = None


@dataclass
class _Function:
    name: str
    arguments: str


@dataclass
class _EarlierCall:
    id: str
    function: _Function
    type: Literal["function"] = "function"


@dataclass
class TextPart:
    text: str = ""


@dataclass
class EarlierMessage:
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Json] | None = None
    tool_calls: list[_EarlierCall] | None = None
    tool_call_id: str | None = None


def looks_conditional(result: Any) -> bool:
    """Tell whether a plain result reads as if its author meant it to depend on the arguments."""
    items = result if isinstance(result, list) else [result]
    for item in items:
        keys = {key.lstrip("$") for key in item} if isinstance(item, dict) else set()
        if "when" in keys and keys & {"returns", "return", "result", "then"}:
            return True
    return False
