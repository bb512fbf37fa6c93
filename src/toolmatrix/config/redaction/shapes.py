"""Secrets that are known by their own form, or by the command or statement that they stand in."""

import re
from typing import NamedTuple


class Shape(NamedTuple):
    """Its patterns also fit text that was escaped as JSON.

    What goes is the group "secret" of either pattern. With no such group, it is the value that comes next.
    """

    cues: tuple[str, ...]  # in lower case
    pattern: re.Pattern[str]  # from the cue on
    before: re.Pattern[str] | None  # up to the cue


# A flag follows a space, or starts an item of a list.
FLAG_CUES = frozenset(f"{lead}-{letter}" for lead in " \"'" for letter in "aknpuw")
FLAG = re.compile("--?[A-Za-z]")

_STARTS_A_WORD = r"(?:(?<![\w-])|(?<=\\[bfnrt])|(?<=\\u[0-9a-fA-F]{4})|(?<=%[0-9A-F]{2}))"
# These have a -p of their own, and are often run by another program.
_OTHER_PROGRAMS = "ssh|scp|mkdir|cp|ps|ls|find|docker|netstat"
_SAME_COMMAND = rf"""(?:"[^"]*"|'[^']*'|\\\r?\n|(?! (?:{_OTHER_PROGRAMS})(?: +-|\Z))[^;|&\n])*+"""
_APART = r"""(?: +|\\*["'], ?(?=\\*["']))"""
_ANY_GAP = f"(?:{_APART}|=)?+"
_QUOTE = r"""\\*["']"""
# What follows a flag that has no value, or one that is a port's mapping.
_NO_VALUE = r"""[\\"'`]++(?:[\s,.)\]]|--?\w|$)|[\s<>|&;,.-]|[\\"']*[\d.]+:\d+\b"""
_ONE_WORD = r"""(?P<secret>[^\s"'`\\]+)"""


def _rule(cues: str, pattern: str, before: str = "") -> Shape:
    lead = re.compile(rf"{before}\Z", re.ASCII) if before else None
    return Shape(tuple(cues.split("|")), re.compile(pattern, re.ASCII), lead)


def _key_shape(prefixes: str, rest: str) -> Shape:
    prefix = "|".join(map(re.escape, prefixes.split("|")))
    return _rule(prefixes.lower(), f"{_STARTS_A_WORD}(?P<secret>(?:{prefix}){rest})")


def _program(names: str, between: str = _SAME_COMMAND) -> str:
    """One of these programs and its arguments so far. /var/lib/mysql is a folder, and no program."""
    return rf"""{_STARTS_A_WORD}(?:(?<!/)|(?<=bin/)|(?<=\./))(?i:{names})(?:\.exe)?(?![\w./:-]){between}"""


def _flag(letters: str, before: str, then: str = _ANY_GAP) -> Shape:
    cues = "|".join(cue for cue in FLAG_CUES if cue[-1] in letters.lower())
    value = "" if "<secret>" in then else f"(?!{_NO_VALUE})"
    return _rule(cues, f".-[{letters}]{then}{value}", before)


PRIVATE_KEY = _rule(
    "-----begin", r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END [A-Z ]{0,20}-----|\Z))"
)
_MYSQL = _program(r"mysql[a-z_]*|mariadb[a-z-]*|mycli|mydumper")
_REGISTRIES = "docker|podman|buildah|skopeo|nerdctl|oras|crane|registry|az|acr|oc|cf"
_LOGIN = r"""[\w.@\\-]+"""

_KEYS = (
    _key_shape("sk-|xai-|pplx-|csk-|glpat-|xapp-|pypi-|xoxa-|xoxb-|xoxe-|xoxp-|xoxr-|xoxs-", r"[\w-]{20,}"),
    _key_shape("gho_|ghp_|ghs_|ghu_|ghr_|github_pat_|hf_|gsk_|npm_|whsec_", r"[A-Za-z0-9]{16}\w*"),
    _key_shape("sk_live_|sk_test_|rk_live_|rk_test_", r"[A-Za-z0-9]{16}\w*"),
    _key_shape("AIza|ya29.", r"[\w-]{30,}"),
    _key_shape("SG.", r"[\w-]{22}\.[\w-]{43}"),
    _key_shape("AKIA|ASIA", "[A-Z0-9]{16}"),
    _key_shape("eyJ", r"[\w-]{8,}\.eyJ[\w-]+\.[\w-]*"),
    PRIVATE_KEY,
    _rule("://|/\\", r"""(?:://|/\\+/)(?!git@)(?P<secret>(?:[^\s/?#"\\]|\\+u)+)@"""),
    # A database's password is often pasted into its URL with a / or a # unescaped.
    _rule("://", r"""(?<!http)(?<!https)://(?P<secret>[\w.-]{0,64}:(?!\d*[/?#])[^\s@"\\]{1,256})@"""),
    _rule("jdbc:oracle:", r"""jdbc:oracle:\w+:\w+\\*/(?:\\*")?(?P<secret>[^\s"'\\]{1,128})(?:\\*")?@"""),
    _rule(  # Go's driver for MySQL
        "@tcp(|@unix(|@(",
        "@",
        before=rf"""{_STARTS_A_WORD}(?!user(?:name)?:pass(?:word)?\Z)[\w.-]+:(?P<secret>[^\s"'`\\]{{1,128}})""",
    ),
    # These URLs are keys, and an HTTP client's error quotes them.
    _rule("/services/t", r"/services/T[A-Z0-9]{2,20}/B[A-Z0-9]{2,20}/(?P<secret>[A-Za-z0-9]{20,})"),  # Slack
    _rule("/webhooks/", r"/webhooks/\d{17,20}/(?P<secret>[\w-]{50,})"),  # Discord
    _rule("/bot", r"/bot(?P<secret>\d{6,12}(?::|%3A)[\w-]{30,})"),  # Telegram
    _rule("cookie", r"""(?i)cookie: *(?P<secret>[\w.-]+=[^\s;"'\\]*(?:; ?[\w.-]+=[^\s;"'\\]*)+)"""),
    _rule(
        "?key=|&key=|sig=|auth|signature=",
        r"""(?i:[?&]key|(?<=[?&])(?:sig|auth)|(?<=[?&-])signature)=(?P<secret>[^\s&#"'\\<>]+)""",
    ),
    _rule(  # one plain word is a token only in a header: "bearer instruments" has none
        "bearer",
        r"""(?i)(?:(?<=: )|(?<=["'])|(?!bearer +[a-z]{1,14}\b(?![.~+/=-]\w)))"""
        r"bearer +(?!(?:auth[a-z]*|credentials?)\b)(?P<secret>[\w.~+/=-]{7,}[\w=])",
    ),
)
_COMMANDS = (
    _flag("p", _MYSQL, then=""),
    # After a space comes a database's name, unless the password was put there by mistake.
    _flag(
        "p", _MYSQL, then=rf"""{_APART}(?!(?:{_QUOTE})?(?:[a-z\d_]+|[A-Za-z_]+)(?:[\s"'`;,.)-]|\\+[^u]|$))"""
    ),
    _flag("p", _program("sshpass", between=r"""(?:[\\"', ]+-\w)*[\\"', ]*""")),
    _flag("p", _program(rf"""(?:{_REGISTRIES})[\\"', ]+login""")),
    _flag("p", _program("mongo(?:sh|dump|restore|export|import|stat|top|files)?|cqlsh|cypher-shell|beeline")),
    _flag("p", _program("rabbitmqadmin|twine|useradd|usermod|wsadmin|nxc")),
    _flag("p", _program("7z[az]?|rar|unrar"), then=""),
    _flag("P", _program("sqlcmd|bcp|[iot]sql|mssql-cli|mosquitto_[ps]ub|ipmitool|zip|unzip")),
    _flag("NP", _program("ssh-keygen"), then=_APART),
    _flag("a", _program("(?:redis|valkey|keydb)-(?:cli|benchmark)"), then=_APART),
    _flag("w", _program("ldap[a-z]+|add-generic-password")),
    _flag("kK", _program("openssl"), then=_APART),
    _flag("U", _program("smbclient|rpcclient"), then=rf"{_ANY_GAP}(?:{_QUOTE})?{_LOGIN}%{_ONE_WORD}"),
    _flag("u", _program("lftp"), then=rf"{_ANY_GAP}(?:{_QUOTE})?{_LOGIN},{_ONE_WORD}"),
    _flag("uU", _program("curl"), then=rf"{_ANY_GAP}(?:{_QUOTE})?{_LOGIN}:(?!\$){_ONE_WORD}"),
    _rule(  # of any program, but 1000:1000 and app:app are a user and a group
        " -u|-user",
        rf"(?: -u|-user){_ANY_GAP}(?:{_QUOTE})?(?P<user>{_LOGIN}):(?!\d{{1,5}}\b|\$|(?P=user)\b){_ONE_WORD}",
    ),
    _rule("sqlplus|sqlldr|expdp|impdp", rf"(?i)\w+(?: -\w+)* (?:{_QUOTE})?\w+/(?P<secret>[^\s\"'\\@]+)"),
    _rule("htpasswd", r"htpasswd(?: -\w+)*? -\w*b\w*(?: -\w+)*(?: [^\s;|&>]+){1,2} (?![;|&>])"),
    _rule(
        "sudo -s|-stdin|-token|chpasswd",
        r"sudo -S|-stdin|(?<=--with)-token|chpasswd",
        before=r"""echo (?:-n )?[\\"']*(?:\w+:)?(?P<secret>[^"'\\|\n]*[^\s"'\\|])[\\"']* ?\| ?"""
        r"(?:sudo |[^|;&\n]*-(?:password|with)|passwd -)?",
    ),
    _rule(  # a user and a password in code
        "auth|login(",
        rf"""(?i)(?:auth ?= ?|auth|login)\({_QUOTE}[\w.@+-]+{_QUOTE}, ?(?={_QUOTE})""",
    ),
    # SQL. In lower case these words are also English.
    _rule("identified ", r"IDENTIFIED (?:WITH \S+ )?BY (?:PASSWORD )?+(?!RANDOM )"),
    _rule(
        "identified ", r"(?i)identified (?:with \S+ )?by ", r"(?i)(?:(?:create|alter) user|grant .* to) [^;]*"
    ),
    _rule("password", r"(?i)password for \S+ ?= ?(?:password\()?+", before="(?i)set "),
)
RULES = (*_KEYS, *_COMMANDS)
