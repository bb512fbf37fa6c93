"""A schema's regular expressions. They are written in ECMA-262's dialect, and run here in Python's.

Forms that only Python has, such as \\Z, are left as they are.
"""

import re
import warnings

import regex

from ..values.caching import tool_cache

MATCH_SECONDS = 0.5

_PAIR = r"\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})"  # two halves of one character
_ESCAPE = _PAIR + r"|\\u\{[0-9a-fA-F]+\}|\\c[A-Za-z]|\\k<\w+>|\\[pPN]\{[\w =^&-]+\}|\\."
_CLASS = r"\[(?:\\.|[^\]\\])*+\]"
_COUNT = r"\{(?P<least>\d{1,9})[,\d]*\}|\{,\d+\}"
_TOKEN = re.compile("|".join([_ESCAPE, _CLASS, _COUNT, "."]), re.DOTALL)
_IN_A_CLASS = re.compile(r"(?P<before>-?)(?P<shorthand>\\[dDwWsS])(?P<after>-?)|" + _ESCAPE, re.DOTALL)

# What each shorthand holds. Python's take in the digits and letters of every script.
_SHORTHANDS = {
    r"\d": "0-9",
    r"\D": r"\x00-/:-\U0010ffff",
    r"\w": "A-Za-z0-9_",
    r"\W": r"\x00-/:-@\[-\^`{-\U0010ffff",
    r"\s": r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
    r"\S": (
        r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e"
        r"\u2060-\u2fff\u3001-\ufefe\uff00-\U0010ffff"
    ),
}
_OUTSIDE_A_CLASS = {
    "$": r"\Z",  # Python's also matches before a final newline
    ".": r"[^\n\r\u2028\u2029]",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
    "{": r"\{",  # where it opens no count. The regex library would take {id} for a fuzzy match
    "[]": "(?!)",
    "[^]": "(?s:.)",
    **{shorthand: f"[{members}]" for shorthand, members in _SHORTHANDS.items()},
}
_DOT_TAKES_ALL = re.compile(r"\(\?[a-z]*s[a-z]*[:)]")


def pattern_problem(pattern: str, text: str) -> str | None:
    """Say why a text fails a pattern, if it does. A text that makes the pattern explode fails too."""
    found = matches(pattern, text)
    if found is None:
        return f"the text takes too long to match against {pattern!r}"
    return None if found else f"{text!r} does not match {pattern!r}"


def matches(pattern: str, text: str) -> bool | None:
    """Tell whether a pattern is found in a text. None means that the time ran out."""
    try:
        return bool(compile_pattern(pattern).search(text, timeout=MATCH_SECONDS))
    except TimeoutError:
        return None


@tool_cache(1024)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """Raises the standard library's re.error, so that a caller need not know which engine is used."""
    try:
        return regex.compile(_in_python(pattern))
    except regex.error as error:
        raise re.error(str(error)) from None


def _in_python(pattern: str) -> str:
    """Rewrite a pattern so that it means in Python what it means in JSON Schema."""
    keeps_dot = bool(_DOT_TAKES_ALL.search(pattern))
    tokens = [token[0] for token in _TOKEN.finditer(pattern)]
    return "".join(token if keeps_dot and token == "." else _translated(token) for token in tokens)


def _translated(token: str) -> str:
    if token in _OUTSIDE_A_CLASS:
        return _OUTSIDE_A_CLASS[token]
    if token.startswith("["):
        return _IN_A_CLASS.sub(_class_members, token)
    if token.startswith(r"\k<"):
        return f"(?P={token[3:-1]})"
    return _escape(token)


def _class_members(found: re.Match[str]) -> str:
    """Spell one escape inside a class. A hyphen beside a shorthand is only a hyphen, and makes no range."""
    if not found["shorthand"]:
        return _escape(found[0])
    before, after = re.escape(found["before"]), re.escape(found["after"])
    return before + _SHORTHANDS[found["shorthand"]] + after


def _escape(token: str) -> str:
    """Spell one character as Python does."""
    if pair := re.fullmatch(_PAIR, token):
        code = ord(bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be"))
    elif token.startswith(r"\u{"):
        code = int(token[3:-1], 16)
    elif token.startswith(r"\c") and len(token) == 3:
        code = ord(token[2]) % 32
    else:
        return token
    return rf"\U{code:08x}"


def reads_in_python(pattern: str) -> bool:
    """Say whether the standard library compiles the pattern just as it is."""
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return False
    return True


def repeats_in(pattern: str) -> int:
    """Measure a pattern with the least count of each {n,m} written out."""
    groups = [0]  # the size so far of each group that is open
    last = 0  # the size of what a count would repeat
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
        elif token["least"]:
            groups[-1] += last * max(int(token["least"]) - 1, 0)
        else:
            closes_a_group = token[0] == ")" and len(groups) > 1
            last = groups.pop() if closes_a_group else 1
            groups[-1] += last
    return sum(groups)
