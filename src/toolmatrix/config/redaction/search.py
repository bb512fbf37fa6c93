"""Finding what we were told to look for: exact values, what a cut left of them, and the user's patterns."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from urllib.parse import quote, quote_plus

import regex
from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from ...values import InputError
from ...values.text import CUT
from .named import Span
from .own_words import OWN_WORDS

MARK = "[redacted]"
SHORTEST_KEY = 8  # a shorter one is a placeholder for a local server, such as "ollama"
SHORTEST_VALUE = 4  # a shorter one would match by chance
LONGEST_ESCAPED = 8192  # a longer value is sought only as it stands
LONGEST_REMNANT = 2000  # no text is cut to more than this
LONGEST_CACHED = 1000
PATTERN_SECONDS = 1.0


def blanked(text: str, spans: Iterable[Span], removed: set[str]) -> str:
    """The text with a mark in place of each span. What stood there is added to `removed`."""
    kept, done = [], 0
    for start, end in spans:
        kept += [text[done:start], MARK]
        removed.add(text[start:end])
        done = end
    return "".join(kept) + text[done:]


class Patterns:
    """The user's own. They may be anchored, so each is tried on every string by itself."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._compiled = [_compile(pattern) for pattern in patterns]
        self._cached = lru_cache(4096)(self._apply)  # most strings are in every trial

    def __bool__(self) -> bool:
        return bool(self._compiled)

    def remove(self, text: str, removed: set[str]) -> str:
        if not self._compiled:
            return text
        clean, matches = self._cached(text) if len(text) <= LONGEST_CACHED else self._apply(text)
        removed |= matches
        return clean

    def _apply(self, text: str) -> tuple[str, set[str]]:
        matches: set[str] = set()
        try:
            for pattern in self._compiled:
                text = blanked(text, _matches(pattern, text), matches)
        except TimeoutError:
            return MARK, matches
        return text, matches


def _matches(pattern: regex.Pattern[str], text: str) -> Iterator[Span]:
    for found in pattern.finditer(text, timeout=PATTERN_SECONDS):
        if found[0] and found[0] not in OWN_WORDS and found[0] != MARK.strip("[]"):
            yield found.span()


def _compile(pattern: str) -> regex.Pattern[str]:
    try:
        compiled = regex.compile(pattern)
    except regex.error as error:
        raise InputError(f"The redact pattern {pattern!r} is not a regular expression: {error}.") from None
    if compiled.fullmatch(""):
        raise InputError(f"The redact pattern {pattern!r} matches empty text, so it would match everywhere.")
    return compiled


class Literals:
    """Exact values in their usual escapes, all sought in one scan however many there are."""

    def __init__(self, values: Iterable[str]) -> None:
        spellings = {spelling for value in values for spelling in _spellings(value)}
        form = Implementation.ContiguousNFA  # the default takes quadratic time to build
        self._search = AhoCorasick(spellings, MatchKind.LeftmostLongest, False, form) if spellings else None

    def occur_in(self, text: str) -> bool:
        return bool(self._search and self._search.find_matches_as_indexes(_encodable(text)))

    def remove(self, text: str, removed: set[str]) -> str:
        return blanked(text, self._spans(text), removed)

    def _spans(self, text: str) -> Iterator[Span]:
        """A short value counts only as a whole word. The letter of an escape is no part of one."""
        for _, start, end in self._search.find_matches_as_indexes(_encodable(text)) if self._search else ():
            before = text[max(0, start - 2) : start]
            in_a_word = text[end : end + 1].isalnum() or (before[-1:].isalnum() and before[0] != "\\")
            if end - start >= SHORTEST_KEY or not in_a_word:
                yield start, end


class Remnants:
    """What shortening left of exact values: a start just before the mark of a cut, or an end just after."""

    def __init__(self, values: Iterable[str]) -> None:
        self._values = values

    @cached_property
    def _forwards(self) -> list[str]:
        return sorted({spelling for value in self._values for spelling in _spellings(value)})

    @cached_property
    def _backwards(self) -> list[str]:
        return sorted(spelling[::-1] for spelling in self._forwards)

    def remove(self, text: str) -> str:
        parts = text.split(CUT)
        for at in range(1, len(parts)):
            if length := _overlap(parts[at - 1], self._forwards):
                parts[at - 1] = parts[at - 1][:-length] + MARK
            if length := _overlap(parts[at][::-1], self._backwards):
                parts[at] = MARK + parts[at][length:]
        return CUT.join(parts)


def _overlap(text: str, values: list[str]) -> int:
    """The length of the longest end of the text that is the start of one of the sorted values."""
    for length in range(min(len(text), LONGEST_REMNANT), SHORTEST_VALUE - 1, -1):
        end = text[-length:].rstrip(" ")
        at = bisect_left(values, end)
        if len(end) >= SHORTEST_VALUE and at < len(values) and values[at].startswith(end):
            return length
    return 0


def _spellings(value: str) -> set[str]:
    value = _encodable(value)
    if len(value) > LONGEST_ESCAPED:
        return {value, json.dumps(value)[1:-1]}
    spellings = {value, value.replace("/", "\\/"), repr(value)[1:-1]}
    spellings |= {quote(value), quote(value, safe=""), quote_plus(value)}
    for _ in range(3):  # arguments, in a reply, in the stored record
        spellings |= {
            json.dumps(text, ensure_ascii=flag)[1:-1] for text in spellings for flag in (True, False)
        }
    return spellings


def _encodable(text: str) -> str:
    """The search takes no lone surrogates. Each becomes one "?", so positions stay the same."""
    return text if text.isascii() else text.encode(errors="replace").decode()
