"""A tool as its author defined it, and what lint can say about one."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

Json = dict[str, Any]
Schema = Json
Level = Literal["advice", "converted", "loss", "impossible", "mistake"]


def digest(value: Any, length: int = 16) -> str:
    """Make a short content hash that ignores key order."""
    text = json.dumps(value, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


@dataclass(frozen=True, eq=False)
class Tool:
    """Tools compare and hash by content, so work on one can be cached. Never edit a schema in place."""

    name: str
    description: str = ""
    parameters: Schema = field(default_factory=lambda: {"type": "object", "properties": {}})
    effect: Literal["read", "write"] | None = None  # None is unknown, and is never guessed
    strict: bool = False
    examples: tuple[Json, ...] = ()  # whole argument objects, as in Anthropic's input_examples
    key_fields: tuple[str, ...] = ()  # the arguments that identify a write; all of them when empty
    allow_repeats: bool = False  # the same write may run twice in one operation
    timeout: float | None = None  # seconds; None takes the loop's limit

    @cached_property
    def fingerprint(self) -> str:
        return digest([getattr(self, name) for name in self.__dataclass_fields__])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tool) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)


class ToolList(tuple[Tool, ...]):
    """Tools that are a cache's key in every request. A plain tuple would hash each tool every time."""

    @cached_property
    def _hash(self) -> int:
        return super().__hash__()

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return ToolList, (tuple(self),)  # text hashes differently in another process


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that a target does not take as written, a mistake in a schema, or design advice."""

    tool: str  # empty for a limit on the whole request
    target: str  # empty for a mistake and for design advice, which hold for every target
    level: Level
    rule: str
    path: str
    problem: str
    action: str  # what conversion does about it, if anything
    fix: str
    source: str
    date: str
    message: str = field(init=False)  # the problem and the action. A field, so that it is stored and exported

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", f"{self.problem} {self.action}".rstrip())
