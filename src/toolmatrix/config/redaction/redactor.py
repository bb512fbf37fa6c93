"""Cleaning takes two passes. The first removes what is known by its value, shape or name, and notes it.

The second removes those values wherever else they occur, and what shortening has left of them.
"""

import json
import re
from base64 import b64encode
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import Any
from urllib.parse import unquote

from ...values import digest
from ...values.text import CUT
from .names import ANY_KEY, NAME_CUES, is_another_name, is_secret, kind_of
from .neighbours import ARGUMENTS, NAME_LISTS, as_one_word, is_pair, names_of_values, program_in
from .own_words import OWN_WORDS
from .printed import data_in
from .rules import may_hold_secret, secrets_in
from .search import MARK, SHORTEST_KEY, SHORTEST_VALUE, Literals, Patterns, Remnants, blanked
from .shapes import FLAG
from .walk import Walk

# An object under a secret's name is usually that secret's schema. Only these keys carry a value.
_CARRIERS = (
    *("value", "stringValue", "string_value", "old", "new", "current"),
    *("default", "const", "examples", "$text", "$optional", "$any_of"),
)
_TOKEN_KINDS = ("access", "refresh")
# Default passwords that are also the names of accounts and databases.
_ACCOUNTS = ("postgres", "mysql", "admin", "root", "guest")
_RENAMED = re.compile(rf"(?s)[0-9a-f]{{6}} .*{re.escape(MARK)}.*")
_PLACEHOLDER_KEYS = ("lm-studio", "not-needed", "sk-no-key-required")  # from local servers' manuals
_ONE_WORD = re.compile("[A-Za-z][a-z]{0,11}")


@dataclass(frozen=True)
class ToolFacts:
    """What a tool list tells about the conversations that it is part of."""

    names: frozenset[str] = frozenset()  # of the tools
    choices: frozenset[str] = frozenset()  # the values in their enums, which are no secrets
    secrets: frozenset[str] = frozenset()  # those in the list itself, which a model may repeat
    search: Literals = field(default_factory=lambda: Literals(()))  # for `secrets`


_NO_TOOLS = ToolFacts()


class Redactor:
    """Removes the given keys, matches of the given patterns, and whatever looks like a credential.

    `config.redactor_for` makes one for some models. `private` values may or may not be keys, so they are
    removed from what is kept, but never from a live reply.
    """

    def __init__(
        self, keys: Iterable[str] = (), patterns: Iterable[str] = (), *, private: Iterable[str] = ()
    ) -> None:
        keys = [key for key in keys if _is_real(key)]
        self._keys = Literals(key for key in keys if not _ONE_WORD.fullmatch(key))
        given = [*keys, *filter(_is_real, private)]
        self._given = Literals([*given, *(form for key in given for form in _in_base64(key))])
        self._patterns = Patterns(patterns)
        self._cached_name = lru_cache(4096)(self._clean_name)

    def without_keys(self, text: str) -> str:
        """Replace the exact keys and nothing else. It is the only change that a live reply may get."""
        return self._keys.remove(text, set())

    def text(self, text: str) -> str:
        """A clean copy of any text."""
        return str(self.value(text))

    def value(self, value: Any, tools: ToolFacts = _NO_TOOLS) -> Any:
        """A clean copy of JSON data or of one of our values."""
        first = _FirstPass(self, tools)
        clean = first.clean(value)
        if not (first.found or first.removed or tools.secrets):
            return clean
        return _SecondPass(first.found | tools.secrets, first.removed, tools).clean(clean)

    def tool_list(self, text: str) -> tuple[str, ToolFacts]:
        """Clean the JSON of a request's tools, and gather what cleaning a conversation about them needs."""
        nodes = list(_objects_in(json.loads(text or "[]")))
        names = frozenset(node["name"] for node in nodes if isinstance(node.get("name"), str))
        enums = [node["enum"] for node in nodes if isinstance(node.get("enum"), list)]
        public = ToolFacts(names, frozenset(str(choice) for enum in enums for choice in enum))
        first = _FirstPass(self, public)
        first.clean(text)
        # A description such as "password: Login password" must not take its words out of every trial.
        secrets = frozenset(v for v in _spreadable(first.found, public) if not _ONE_WORD.fullmatch(v))
        return self.value(text, public), ToolFacts(names, public.choices, secrets, Literals(secrets))

    def name(self, name: str) -> str:
        """Clean the name of a model, tool or case. One that changes gets a hash, so that names stay apart.

        A case called "password: wrong" holds no secret, so only keys, shapes and patterns count.
        """
        return self._cached_name(name)

    def option(self, text: str) -> str:
        """Clean a setting, a path or a hash. The user's patterns do not apply: results depend on these."""
        text = self._given.remove(text, set())
        return blanked(text, secrets_in(text, by_name=False), set())

    def suspects(self, text: str, tools: ToolFacts = _NO_TOOLS) -> bool:
        """A quick look. When it says no, neither the text nor any JSON in it has anything to remove."""
        if self._patterns:  # they may be anchored, so only a look at each string can tell
            return True
        return may_hold_secret(text) or self._given.occur_in(text) or tools.search.occur_in(text)

    def _clean_name(self, name: str) -> str:
        if _RENAMED.fullmatch(name):
            return name
        return kept_apart(name, self._patterns.remove(self.option(name), set()))


def kept_apart(original: str, clean: str) -> str:
    """The clean text, with a hash of the original if they differ."""
    if clean == original or _RENAMED.fullmatch(clean):
        return clean
    return f"{digest(original, 6)} {clean}"


class _FirstPass(Walk):
    def __init__(self, redactor: Redactor, tools: ToolFacts) -> None:
        super().__init__()
        self._redactor, self._tools = redactor, tools
        self.found: set[str] = set()  # by their shape or name, in one place of perhaps several
        self.removed: set[str] = set()  # keys and the patterns' matches, which are found wherever they are

    def suspects(self, text: str) -> bool:
        return self._redactor.suspects(text)

    def clean_text(self, text: str) -> str:
        if text in self._tools.names:
            return self._redactor.name(text)
        for data in data_in(text):
            self.clean(data)  # the second pass removes what this finds
        text = self._redactor._given.remove(text, self.removed)
        text = blanked(text, secrets_in(text, self._tools.choices), self.found)
        return self._redactor._patterns.remove(text, self.removed)

    def clean_object(self, data: dict[Any, Any]) -> dict[Any, Any]:
        names = names_of_values(data)
        if "logprob" in data or "logProbability" in data:
            names.pop("token", None)
        clean: dict[Any, Any] = {}
        for key, item in data.items():
            new_key = self.clean(key)
            if new_key in clean:  # two keys that held secrets must not become one
                new_key = f"{new_key} {len(clean) + 1}"
            if key in names:
                clean[new_key] = self._hide(names[key], item)
            elif key in NAME_LISTS and isinstance(item, list):
                clean[new_key] = super().clean_list(item)
            elif isinstance(item, list) and ((program := program_in(data)) or len(item) > 2):
                clean[new_key] = self.clean_list(self._as_line(item, program))
            elif key in ARGUMENTS and isinstance(item, str) and (program := program_in(data)):
                clean[new_key] = self.clean(self._after_program(item, program))
            else:
                clean[new_key] = self.clean(item)
        return clean

    def clean_list(self, items: Sequence[Any]) -> list[Any]:
        if is_pair(items) and not is_another_name(items[0], str(items[1])):
            return self._pair(*items)
        if len(items) > 1 and all(map(is_pair, items)):
            return [type(pair)(self._pair(*pair)) for pair in items]
        is_command = any(isinstance(item, str) and FLAG.match(item) for item in items)
        return super().clean_list(self._as_line(items) if is_command else items)

    def _pair(self, name: str, value: Any) -> list[Any]:
        if kind_of(name) and str(value) not in self._tools.names:
            return [self.clean(name), self._hide(name, value)]
        return super().clean_list(self._as_line([name, value]))

    def _as_line(self, items: Sequence[Any], program: str = "") -> list[Any]:
        """Read a list as one line of text, so that a flag or a name tells about the items after it."""
        words = [str(item) if type(item) in (str, int) else "" for item in items]
        starts = list(accumulate((len(word) + 1 for word in words), initial=len(program) + 1))
        clean = list(items)
        for first, last in secrets_in(" ".join([program, *map(as_one_word, words)]), self._tools.choices):
            at = bisect_right(starts, first) - 1
            is_open = at >= 0 and clean[at] is items[at]  # a second secret in an item is found as text
            if is_open and last < starts[at + 1] and words[at] not in self._tools.names:
                clean[at] = blanked(words[at], [(first - starts[at], last - starts[at])], self.found)
        return clean

    def _after_program(self, arguments: str, program: str) -> str:
        if arguments.lstrip().startswith(("{", "[")):  # JSON is read as data
            return arguments
        start = len(program) + 1
        spans = secrets_in(f"{program} {arguments}", self._tools.choices)
        inside = [(first - start, last - start) for first, last in spans if first >= start]
        return blanked(arguments, inside, self.found)

    def _hide(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            carried = {key: self._hide(name, value[key]) for key in _CARRIERS if key in value}
            carried |= {key: self._hide("token", value[key]) for key in _TOKEN_KINDS if key in value}
            return self.clean_object(value | self._keys_among(name, value) | carried)
        if isinstance(value, list | tuple):
            return type(value)(self._hide(name, item) for item in value)
        clean = self.clean(value)  # which also notes the token in "Bearer token"
        if type(value) not in (str, int) or not is_secret(name, str(value), self._tools.choices):
            return clean
        self.found.add(str(value))
        return MARK

    def _keys_among(self, name: str, data: dict[Any, Any]) -> dict[Any, Any]:
        """Hide what looks like a key in an object such as "secrets", whatever it is called there."""
        if name.lower().endswith("passwords") and "type" not in data:  # by user, and no schema
            return {key: self._hide(name, item) for key, item in data.items()}
        if not name.lower().endswith(("secrets", "credentials", "keys", "tokens")):
            return {}
        return {key: self._hide(ANY_KEY, item) for key, item in data.items() if isinstance(item, str)}


class _SecondPass(Walk):
    def __init__(self, found: set[str], removed: set[str], tools: ToolFacts) -> None:
        super().__init__()
        values = _spreadable(found, tools)
        self._whole, self._remnants, self._tools = Literals(values), Remnants(values | removed), tools

    def suspects(self, text: str) -> bool:
        return CUT in text or "\\u2026" in text or self._whole.occur_in(text)

    def clean_text(self, text: str) -> str:
        if _is_public(text, self._tools):
            return text
        return self._whole.remove(self._remnants.remove(text), set())

    def clean_number(self, number: int) -> int | str:
        return MARK if self._whole.remove(str(number), set()) == MARK else number


def _spreadable(found: set[str], tools: ToolFacts) -> set[str]:
    """The values that are worth seeking elsewhere. Of a URL's `user:password`, the password is one too."""
    passwords = {unquote(value.partition(":")[2]) for value in found if value.count(":") == 1}
    values = (found | passwords).difference(_ACCOUNTS)
    return {value for value in values if len(value) >= SHORTEST_VALUE and not _is_public(value, tools)}


def _is_public(text: str, tools: ToolFacts) -> bool:
    return text in OWN_WORDS or text in tools.names or text in tools.choices or text.lower() in NAME_CUES


def _is_real(key: str) -> bool:
    return len(key) >= SHORTEST_KEY and key not in _PLACEHOLDER_KEYS


def _in_base64(key: str) -> Iterator[str]:
    """The letters that the key alone decides, for each of the three places where it can start in a block."""
    data = key.encode(errors="replace")
    for start in range(3):
        blocks = data[start : len(data) - (len(data) - start) % 3]
        if len(blocks) >= SHORTEST_KEY:
            yield b64encode(blocks).decode()


def _objects_in(data: Any) -> Iterator[dict[str, Any]]:
    waiting = [data]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node
