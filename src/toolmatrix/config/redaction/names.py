"""Names that announce a secret, and the values that are ordinary under each."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from . import ordinary

LONGEST_NAME = 48  # characters at a name's end that are looked at
ANY_KEY = "grouped key"  # stands for any name inside a group such as "secrets"

_KEY_OWNERS = (
    "api|access|private|secret|signing|encryption|decryption|account|master|license|licence|client|session"
    "|auth|subscription|shared|ssh|hmac|webhook|app|consumer|admin|deploy|recovery"
)
_TOKEN_OWNERS = "api|access|auth|refresh|session|bearer|secret|security|private|bot"
_PASS_OWNERS = (
    "db|database|mysql|postgres|pg|redis|smtp|mail|email|ftp|proxy|admin|root|user|auth|ssh|wifi|store|key"
    "|require"
)
_CODE_OWNERS = "recovery|backup|verification|mfa|2fa|factor|sms|auth|authorization|authentication|access"
_PHRASE_OWNERS = "seed|recovery|backup|wallet"
_PASSWORD = "(?:pass ?word|passwd|pass ?phrase|passcode)s?"
_SECRET = (
    f"{_PASSWORD}|(?:mnemonic|(?:{_PHRASE_OWNERS}) ?(?:phrase|words)|secret|credential|secure ?string"
    f"|otp seed|(?:{_KEY_OWNERS}) ?key)s?|(?:{_TOKEN_OWNERS}) ?token"
)
_SAME_THING = "(?: ?(?:value|string|hash|confirm|confirmation|again|old|new|current|pem|base|hex|plain))*$"
_CODE = f"(?: code| number)?{_SAME_THING}"
_ABOUT_IT = (
    "id|ids|name|names|type|kind|env|var|url|uri|arn|ref|path|file|header|length|size|count|limit|format"
    "|version|policy|prefix|at|date|expiry|expires|ttl|scope|scopes|provider|field|stdin"
    "|attempts|created|updated|expires in|last|description|hint|status"
)
_OTHER_TOKENS = "page|pagination|next|continuation|sync|max|per|first|prompt|completion|bos|eos"
_OTHER_KEYS = "public|idempotency|cache|partition|object|primary|foreign|sort|row|dedup|routing|file|issue"
_OTHER_PASSES = "boarding|season|day|ski|bus|rail|mountain|render|first|second|last|final|high|low"


def _joined(firsts: str, seconds: str) -> list[str]:
    pairs = [(first, second) for first in firsts.split("|") for second in seconds.split("|")]
    return [gap.join(pair) for pair in pairs for gap in ("", " ", "_", "-")]


# Every name in the table below holds one of these, so a search for them finds all such names.
SHORT_CUES = frozenset(
    {"pass", "pw", "psk", "pin", "otp", "cvv", "cvc", "seed", "auth"}
)  # each ends its word
NAME_CUES = SHORT_CUES | {
    *("password", "passwd", "passphrase", "passcode", "pwd", "mnemonic", "securestring", "secret"),
    *("credential", "key", "token", "jwt", "cookie", "authorization", "bearer"),
    *_joined(f"{_CODE_OWNERS}|time", "code"),
    *_joined(_PHRASE_OWNERS, "phrase|words"),
    *_joined("pass", "phrase"),
    *_joined("security", "code|answer"),
}


class Kind(NamedTuple):
    """`says` is what the name tells by itself. Under "perhaps", many values are no secret."""

    says: Literal["password", "credential", "perhaps"]
    ordinary: re.Pattern[str]


# A name's words, and what kind of name it is. The first row that fits counts.
_NAMES = tuple(
    (re.compile(words), kind)
    for words, kind in (
        (rf"\b(?:(?:{_OTHER_TOKENS}) ?token|(?:{_OTHER_KEYS}) ?key|{_ABOUT_IT})$", None),
        (f"{_PASSWORD}{_SAME_THING}", Kind("password", ordinary.NOTHING)),
        (
            rf"\b(?:(?:{_PASS_OWNERS}) ?pass|pw|psk|security ?answer)$",
            Kind("password", ordinary.NOTHING),
        ),
        (rf"\b(?:{_OTHER_PASSES}) pass$", None),
        (f"pwd{_SAME_THING}", Kind("password", ordinary.FOLDER)),
        ("mnemonic$", Kind("credential", ordinary.MEMORY_AID)),
        ("credentials?$", Kind("credential", ordinary.NO_LOGIN)),
        (f"(?:{_SECRET}){_SAME_THING}", Kind("credential", ordinary.NOTHING)),
        (rf"\bpin{_CODE}", Kind("perhaps", ordinary.NO_PIN)),
        (rf"\b(?:cv[vc]{_CODE}|security ?code$)", Kind("perhaps", ordinary.NO_CARD_CODE)),
        (rf"\b[ht]?otp{_CODE}", Kind("perhaps", ordinary.WORDS)),
        (
            rf"\b(?:{_CODE_OWNERS}|fa|one ?time) ?codes?$",
            Kind("perhaps", ordinary.WORDS),
        ),  # words have no digits
        (rf"(?:{_SECRET})\b", Kind("credential", ordinary.PLAIN)),
        (f"(?:token|jwt|cookie|authorization|bearer){_SAME_THING}", Kind("credential", ordinary.PLAIN)),
        (rf"\bpass{_SAME_THING}", Kind("perhaps", ordinary.OUTCOME)),
        (r"\bauth$", Kind("perhaps", ordinary.WAY_TO_SIGN_IN)),
        (r"\bseed$", Kind("perhaps", ordinary.NO_SEED)),
        (f"^{ANY_KEY}$", Kind("perhaps", ordinary.NOT_RANDOM_IN_A_GROUP)),
        (r"\w key$", Kind("perhaps", ordinary.NOT_RANDOM)),
    )
)
_WORDS = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CUE = re.compile("|".join(sorted(NAME_CUES)))
_CONTROL = re.compile(r"(?i)(?:[\W_]?(?:input|field|text ?box|box)){1,2}\W*$")


def words_of(name: str) -> list[str]:
    """The words of a name in any case style, in lower case."""
    return [word.lower() for word in _WORDS.findall(name)]


def kind_of(name: object) -> Kind | None:
    """None if no value at all would be a secret under this name."""
    return _kind_of(name[-LONGEST_NAME:]) if isinstance(name, str) else None


def names_a_secret(name: str) -> bool:
    """Whether the name is one for a credential, such as api_key or token. "issue_key" says too little."""
    kind = kind_of(name)
    return kind is not None and kind.says != "perhaps"


def without_control(label: str) -> str:
    """What a form's control is for: "Password" for "Password input field"."""
    return _CONTROL.sub("", label[-LONGEST_NAME:])


def is_secret(name: str, value: str, choices: frozenset[str] = frozenset()) -> bool:
    """Whether this value is a secret under this name. `choices` are the values in the tools' enums."""
    kind = kind_of(name)
    if kind is None or kind.ordinary.fullmatch(value) or ordinary.is_placeholder(value):
        return False
    return value not in choices or kind.says == "password"  # a password may equal a choice by chance


def is_another_name(name: str, value: str) -> bool:
    """Whether two texts side by side are rather two names than a name and its value."""
    kind = kind_of(name)
    if kind is None or len(name.split()) > 2:
        return True
    if kind.says == "password" and not (ordinary.BESIDE_PASSWORD.fullmatch(value) or kind_of(value)):
        return False
    return bool(ordinary.NAME.fullmatch(value))


@lru_cache(maxsize=4096)
def _kind_of(name: str) -> Kind | None:
    if not _CUE.search(name.lower()):
        return None
    words = " ".join(words_of(name))
    return next((kind for pattern, kind in _NAMES if pattern.search(words)), None)
