"""Taking secrets out of whatever is kept or shown. What is sent to a provider never comes through here.

A first pass removes what is known by its name or shape, and notes each value. A second pass removes those
values wherever else they occur. Text that holds JSON is cleaned as data, so that it stays JSON.
"""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote

import orjson
import regex
from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from .jsontext import dumps, loads_strictly
from .values import Evidence, Exchange, InputError, Run, Trial

MARK = "[redacted]"
SHORTEST_KEY = 8  # a shorter one is a placeholder for a local server, such as "ollama"
SHORTEST_VALUE = 4  # a shorter one is removed under its name only: elsewhere it would match by chance
LONGEST_ESCAPED = 8192  # a longer value is sought only as it stands
PATTERN_SECONDS = 1.0

# These pieces are read by both `re` and Rust's regex, so they have no look-around.
_NAME = (
    r"(?i:(?:(?:passw(?:or)?d|passphrase|pwd|secret|credential|(?:api|access|private|secret)[ _-]?key)s?"
    r"|token|authorization|cookie)(?:[_-]?(?:value|string|hash|confirm(?:ation)?|[0-9]))?)"
)
_SHAPE = (
    r"(?:sk|xai|pplx|csk|glpat|xox[abeprs]|xapp|pypi)-[A-Za-z0-9_-]{20,}"
    r"|(?:gh[opsur]|github_pat|hf|gsk|npm|whsec|[sr]k_(?:live|test))_[A-Za-z0-9]{16}[A-Za-z0-9_]*"
    r"|(?:AIza|ya29\.)[A-Za-z0-9_-]{30,}|A[KS]IA[A-Z0-9]{16}"
    r"|eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]*"
)
_PEM = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY"
_QUERY = r"[?&](?i:key|sig|auth|(?:x-[a-z]{1,8}-)?signature|subscription-key)="
_USERINFO = r"""[^ \t\r\n/?#"\\]+"""
_BEARER = r"(?i:bearer) +"
_SIGN = r"""[\\"'`*]*(?: *(?:=>|[:=])| is:? )"""
# An object under a secret's name is usually that secret's schema. Only these keys carry a value.
_CARRIERS = ("value", "default", "const", "examples", "$text", "$optional", "$any_of")

# Finds at least what the rules below do, in text that may have been escaped as JSON any number of times.
_SUSPECT = "|".join(
    (
        rf"""{_NAME}(?:{_SIGN} *(?:[^{{ ]|\{{[^}}]*(?:{"|".join(map(re.escape, _CARRIERS))})\\*")"""
        r"""|\\*",(?:\\+[nrt]|\s)*\\*"value)""",
        _SHAPE,
        _PEM,
        _QUERY,
        rf":\\*/\\*/{_USERINFO}@",
        rf"{_BEARER}[A-Za-z0-9._~+/=-]{{8}}",
        r"\\u00[2-7]",  # an escape could hide any of the above
    )
)
# In each rule, the group "secret" is what goes.
_RULES = (
    rf"(?s)(?P<secret>{_PEM}.*?(?:-----END [A-Z ]{{0,20}}-----|\Z))",
    rf"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{{2}}))(?P<secret>{_SHAPE})",
    rf"://(?P<secret>{_USERINFO})@",
    rf"""{_QUERY}(?P<secret>[^\s&#"'\\<>]+)""",
    rf"{_BEARER}(?!(?i:auth[a-z]*|credentials?)\b)(?P<secret>[\w.~+/=-]{{7,}}[\w=])",
    rf"""(?P<name>{_NAME}){_SIGN}[* \t]*(?P<quote>\\{{0,15}}["'`])"""
    r"""(?P<secret>(?:(?!(?P=quote))(?:\\.|.))*+)""",
    rf"""(?P<name>{_NAME})(?! is [A-Za-z-]+\b){_SIGN}[* \t]*+(?:(?i:basic|bearer|token) +)?+(?![\[{{'])"""
    r"""(?P<secret>(?:(?![&;,]\w{1,30}=)[^\s"`\\])+(?<!['.,;:)\]}]))""",
)
_SECRET_NAME = re.compile(rf"{_NAME}\Z")
_HARMLESS_NAME = re.compile(
    r"(?i)(?:page|pagination|next|continuation|sync|max|per|first|prompt|completion|[be]os)[ _-]?token"
)
_NO_VALUE = re.compile(
    r"(?i)|an?|the|your|str(?:ing)?|required|optional|null|none|true|false|basic|bearer"
    r"|(?:\w+ )?(?:\[redacted\]|\$\{\w+\}?)"
)
_EVENT = re.compile(r"(?m)(^data: ?)([^\r\n]+)")
# Fields of our own values that hold no free text, or that the store cleans apart.
_LABELS = frozenset(
    {"model", "status", "mode", "failure", "faults", "deviations", "usage", "tools", "scored"}
)


class Redactor:
    """Removes the given secrets, matches of the given patterns, and whatever looks like a credential."""

    def __init__(self, secrets: Iterable[str] = (), patterns: Iterable[str] = ()) -> None:
        keys = [secret for secret in secrets if len(secret) >= SHORTEST_KEY and secret != "lm-studio"]
        self._keys = _Literals(keys)
        self._patterns = [_compile(pattern) for pattern in patterns]

    def suspects(self, text: str) -> bool:
        """A quick look. When it says no, neither the text nor any JSON in it has anything to remove."""
        return bool(self._patterns) or _suspect()(_encodable(text)) or self._keys.occur_in(text)

    def text(self, text: str) -> str:
        return str(self.value(text))

    def value(self, value: Any) -> Any:
        """A clean copy of JSON data or of one of our values."""
        found: set[str] = set()
        first = _Pass(self.suspects, lambda text: self._clean(text, found), found).walk(value)
        spread = _Literals(
            text for text in found if len(text) >= SHORTEST_VALUE and not re.fullmatch(_NAME, text)
        )
        return _Pass(spread.occur_in, spread.remove).walk(first) if found else first

    def trial(self, trial: Trial, evidence: Evidence) -> tuple[Trial, Evidence]:
        """Both at once, because a password in the evidence may be quoted in the reason."""
        reason, model_id, clean = self.value((trial.reason, trial.model_id, evidence))
        exchanges = tuple(map(_without_deltas, evidence.exchanges, clean.exchanges))
        return replace(trial, reason=reason, model_id=model_id), replace(clean, exchanges=exchanges)

    def run(self, run: Run) -> Run:
        """Aliases and tool names stay, since trials refer to them, and `get_token` names no secret."""
        return replace(
            run,
            models={alias: self.value(model) for alias, model in run.models.items()},
            findings={alias: self.value(findings) for alias, findings in run.findings.items()},
            settings=self.value(run.settings),
            policy=self.value(run.policy),
            stopped=self.text(run.stopped),
        )

    def _clean(self, text: str, found: set[str]) -> str:
        def blank(match: re.Match[str]) -> str:
            start, (first, last) = match.start(), match.span("secret")
            named = "name" in match.re.groupindex
            if _NO_VALUE.fullmatch(match["secret"]) or (
                named and not _is_secret_name(match.string[max(0, start - 16) : match.end("name")])
            ):
                return match[0]
            found.add(match["secret"])
            if match[0].startswith("://"):
                found.add(unquote(match["secret"].rpartition(":")[2]))
            return match.string[start:first] + MARK + match.string[last : match.end()]

        text = self._keys.remove(text)
        if _suspect()(_encodable(text)):
            for rule in _RULES:
                text = re.sub(rule, blank, text)
        try:
            for pattern in self._patterns:
                text = pattern.sub(MARK, text, timeout=PATTERN_SECONDS)
        except TimeoutError:
            return MARK
        return text


class _Pass:
    """One walk over a value. Only the pass that is given `found` looks at names."""

    def __init__(
        self, suspects: Callable[[str], bool], clean: Callable[[str], str], found: set[str] | None = None
    ) -> None:
        self.suspects, self.clean, self.found = suspects, clean, found
        self.strings = cache(self._string)  # each request repeats the conversation, and each event its keys

    def walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.strings(value) if self.suspects(value) else value
        if type(value) is int and self.found is None:
            return MARK if self.clean(str(value)) == MARK else value
        with suppress(orjson.JSONEncodeError):  # such as a lone surrogate, and then we look at every part
            if not self.suspects(orjson.dumps(value).decode()):
                return value
        if isinstance(value, dict):
            return self._object(value)
        if isinstance(value, list | tuple):
            return type(value)(map(self.walk, value))
        if is_dataclass(value) and not isinstance(value, type):
            names = [field.name for field in fields(value) if field.name not in _LABELS]
            return replace(value, **{name: self.walk(getattr(value, name)) for name in names})
        return value

    def _object(self, data: dict[Any, Any]) -> dict[Any, Any]:
        if self.found is None:
            return {key: self.walk(item) for key, item in data.items()}
        named = {key for key in data if _is_secret_name(key)}
        if _is_secret_name(data.get("name", data.get("key"))):  # a list of headers or variables
            named.add("value")
        if "logprob" in data or "logProbability" in data:
            named.discard("token")
        return {
            self.walk(key): self._hide(item, self.found) if key in named else self.walk(item)
            for key, item in data.items()
        }

    def _hide(self, value: Any, found: set[str]) -> Any:
        if isinstance(value, dict):
            carried = {key: self._hide(value[key], found) for key in _CARRIERS if key in value}
            return self._object(value | carried)
        if isinstance(value, list | tuple):
            return type(value)(self._hide(item, found) for item in value)
        if type(value) not in (str, int) or _NO_VALUE.fullmatch(str(value)):
            return value
        found.add(str(value))
        self.walk(value)  # to note the token in "Bearer token" as well
        return MARK

    def _string(self, text: str) -> str:
        if text.lstrip().startswith(("{", "[", '"')):
            with suppress(ValueError, RecursionError):
                data = loads_strictly(text)
                clean = self.walk(data)
                return text if clean == data else dumps(clean).decode()
        # An event's data is cleaned by itself, and so is whatever lies between events.
        parts = _EVENT.split(text)
        return "".join(self.walk(part) if at % 3 == 2 else self.clean(part) for at, part in enumerate(parts))


class _Literals:
    """Exact values in their usual escapes, all sought in one scan however many there are."""

    def __init__(self, values: Iterable[str]) -> None:
        spellings = {spelling for value in values for spelling in _spellings(_encodable(value))}
        form = Implementation.ContiguousNFA  # the default takes quadratic time to build
        self._search = AhoCorasick(spellings, MatchKind.LeftmostLongest, False, form) if spellings else None

    def _spans(self, text: str) -> list[tuple[int, int, int]]:
        return self._search.find_matches_as_indexes(_encodable(text)) if self._search else []

    def occur_in(self, text: str) -> bool:
        return bool(self._spans(text))

    def remove(self, text: str) -> str:
        kept, done = [], 0
        for _, start, end in self._spans(text):
            before = text[max(0, start - 2) : start]
            in_a_word = text[end : end + 1].isalnum() or (before[-1:].isalnum() and before[0] != "\\")
            if end - start >= SHORTEST_KEY or not in_a_word:
                kept += [text[done:start], MARK]
                done = end
        return "".join(kept) + text[done:]


def _spellings(value: str) -> set[str]:
    if len(value) > LONGEST_ESCAPED:
        return {value}
    spellings = {value, value.replace("/", "\\/"), repr(value)[1:-1]}
    spellings |= {quote(value), quote(value, safe=""), quote_plus(value)}
    for _ in range(3):  # arguments, in a reply, in the stored record
        spellings |= {
            json.dumps(text, ensure_ascii=flag)[1:-1] for text in spellings for flag in (True, False)
        }
    return spellings


def _without_deltas(original: Exchange, clean: Exchange) -> Exchange:
    """A stream spells a secret out a few letters at a time, where no search can find it."""
    if clean.reply == original.reply or original.status != 200 or original.raw.lstrip().startswith("{"):
        return clean
    assembled = dumps(clean.reply.native or clean.reply.message).decode()
    return replace(
        clean, raw=f": The stream held a secret. This is its assembled form.\ndata: {assembled}\n\n"
    )


def _is_secret_name(name: Any) -> bool:
    return isinstance(name, str) and bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _encodable(text: str) -> str:
    """Rust takes no lone surrogates. Each becomes one "?", so positions stay the same."""
    return text if text.isascii() else text.encode(errors="replace").decode()


@cache
def _suspect() -> Callable[[str], bool]:
    # pydantic brings Rust's regex engine, which scans in linear time and many times faster than `re`.
    from pydantic_core import SchemaValidator, core_schema

    return SchemaValidator(core_schema.str_schema(pattern=_SUSPECT)).isinstance_python


def _compile(pattern: str) -> regex.Pattern[str]:
    try:
        compiled = regex.compile(pattern)
    except regex.error as error:
        raise InputError(f"The redact pattern {pattern!r} is not a regular expression: {error}.") from None
    if compiled.fullmatch(""):
        raise InputError(f"The redact pattern {pattern!r} matches empty text, so it would match everywhere.")
    return compiled
