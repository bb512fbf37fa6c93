"""Finding secrets in text, by their shape or by the name before them.

Every rule starts with one of a few literal cues. One scan finds the cues, and a rule is tried only there.
"""

import re
from collections.abc import Iterator

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from . import ordinary
from .named import Span, may_be_named, named_value_at, value_at
from .names import NAME_CUES, SHORT_CUES
from .shapes import FLAG_CUES, RULES

LONGEST_COMMAND = 1000  # characters before a flag in which its program is sought


def _fields(name: str, opener: str = "") -> frozenset[str]:
    """A key and the start of its value, in JSON at any usual depth or in Python. No opener means a string."""
    quotes = ("'", *("\\" * count + '"' for count in (0, 1, 3, 7, 15)))
    return frozenset(f"{name}{quote}:{gap}{opener or quote}" for quote in quotes for gap in ("", " "))


_TOKEN_GROUPS = _fields("tokens", "{") | _fields("tokens", "[")
_COUNTS = re.compile(r"""(?:(?:[\\"' ]++\w++[\\"']++:)? ?\d++,?)*+[\]}]""")
_ESCAPES = frozenset(f"\\u00{digit}" for digit in "234567")  # one of these could hide any cue
# A flag that is an item of a list may have its program anywhere.
_NEED_A_FULL_LOOK = _ESCAPES | {cue for cue in FLAG_CUES if not cue.startswith(" ")}
_NEED_A_FULL_LOOK |= _fields("args") | _fields("argv") | _fields("flags")
# These are in many records. As the longer match, each hides the cue inside it. Each must end where its word
# does, or "tokens" would hide both cues of tokenSecret.
_HARMLESS = (
    *('tokens"', "tokens\\", "tokens_", "tokensdetails", "tokencount", "token_offset", "token_count"),
    *('token_id"', "token_id\\", '"key"', '"key\\"', "issue_key", "cache_key", "object_key"),
    *("passenger", "pping"),
)
_RULE_CUES = {cue for rule in RULES for cue in rule.cues}
_CUES = (*_HARMLESS, *{*NAME_CUES, *_NEED_A_FULL_LOOK, *_TOKEN_GROUPS, *_RULE_CUES})
# The cue of a rule can hide that of a name, as in -password and HTPASSWD.
_IN_NAMES = FLAG_CUES | {cue for cue in _CUES if cue.endswith(tuple(NAME_CUES))}
_ENDS_A_WORD = re.compile(r"(?![a-z])[A-Za-z_-]{0,20}+\d?(?![\w+/])")  # and is not in the middle of Base64
_RULES_AT = {cue: [rule for rule in RULES if cue in rule.cues] for cue in _CUES}
_SCANNER = BytesAhoCorasick([cue.encode() for cue in _CUES], MatchKind.LeftmostLongest, Implementation.DFA)


def may_hold_secret(text: str) -> bool:
    """A quick look. False only if nothing would be found in the text, or in any JSON that it holds."""
    for cue, start, end in _cues_in(text):
        if cue in _NEED_A_FULL_LOOK or (_RULES_AT[cue] and _shape_at(text, cue, start)):
            return True
        if _is_in_name(text, cue, end) and may_be_named(text, end):
            return True
        if cue in _TOKEN_GROUPS and not _COUNTS.match(text, end):
            return True
    return False


def has_secret_shape(text: str) -> bool:
    """Whether the text holds a well-known form of credential."""
    return any(secrets_in(text, by_name=False))


def secrets_in(text: str, choices: frozenset[str] = frozenset(), *, by_name: bool = True) -> Iterator[Span]:
    """Where each secret starts and ends, in order. `choices` are the values in the tools' enums."""
    done = 0
    for cue, start, end in _cues_in(text):
        if start < done:
            continue
        span = _shape_at(text, cue, start)
        if not span and by_name and _is_in_name(text, cue, end):
            span = named_value_at(text, end, choices)
        if span and span[0] >= done:
            yield span
            done = span[1]


def _cues_in(text: str) -> list[tuple[str, int, int]]:
    folded = text.encode("ascii", "replace").lower()  # one byte for each character, so positions hold
    matches, first = _SCANNER.find_matches_as_indexes(folded), len(_HARMLESS)
    return [(_CUES[number], start, end) for number, start, end in matches if number >= first]


def _is_in_name(text: str, cue: str, end: int) -> bool:
    return bool(_ENDS_A_WORD.match(text, end)) if cue in SHORT_CUES else cue in _IN_NAMES


def _shape_at(text: str, cue: str, start: int) -> Span | None:
    for rule in _RULES_AT[cue]:
        found = rule.pattern.match(text, start)
        if not found:
            continue
        before = rule.before and rule.before.search(text, max(0, start - LONGEST_COMMAND), start)
        if rule.before and not before:
            continue
        holders = [each for each in (found, before) if each and "secret" in each.re.groupindex]
        value = holders[0] if holders else value_at(text, found.end())
        if value and not ordinary.is_placeholder(value["secret"]):
            return value.span("secret")
    return None
