"""Finding a secret in text by the name that stands beside it."""

import re
import string

from . import ordinary
from .names import LONGEST_NAME, is_another_name, is_secret, kind_of, without_control
from .shapes import FLAG, PRIVATE_KEY

Span = tuple[int, int]

# A long value is judged by this many characters first, so that "pin=pin=pin=…" takes linear time.
_FIRST_LOOK = 400

_QUOTE = r"""\\*+["'`]"""
_BREAK = r"(?:\s|\\{1,16}+[nrt])"
_GAP = r"(?:[ \t]|\\{1,16}+t)*+"
_ENTITY = "&(?:quot|apos|#0?3[49]|#x2[27]);"  # a quote in HTML
_NEWLINE = r"(?:\r?\n|(?:\\++r)?\\++n)"
_LINE = r"(?:[^\r\n\\]|\\++[^rn])++"
_ATTRIBUTE = rf"""(?:{_BREAK}++[\w:-]++={_QUOTE}(?!submit|button|checkbox)[^"'<>\\]{{0,200}}+{_QUOTE})"""
_TYPE = (
    r"(?:&(?:'\w+ )?|\w+[\[<])?"
    r"(?i:(?:secret|secure)?str(?:ing)?|bytes|n?(?:var)?char\(\d+\)|int|number|final)"
    r"[\]>?!]*+(?: ?\| ?\w+)?"
    r"|(?<=: )(?:typing\.)?[A-Z][A-Za-z]{1,30}+(?:\[[^=\n]{1,80}\]|\?)?(?= = )"
)
# What may come before a string in code: a letter, as in b"x", a call that only wraps it, or a line break.
_WRAPPER = (
    r"""(?: ?(?:[NLbfru@](?='|\\*+"[^\s,)\]}])"""
    rf"|(?:SecretStr\(|String::from\(|new String\(|\[\]byte\(|Field\((?:default=)?)(?={_QUOTE}))"
    rf"|(?: ?[(\\])??{_NEWLINE}[ \t]++(?={_QUOTE}))?"
)
_ABOUT_SOMEONE = r"(?:whose|with|where|named|(?i:ids?))\b|(?<=for )(?:the )?user(?:name)?:"
_WHOSE = rf"(?: (?:for|of|on|I|we|you)(?: (?!{_ABOUT_SOMEONE})[^\s\\]{{0,60}}[^\s\\.,;]){{1,8}}?)?"
_IS = "(?:is|was|are|(?:will|should) be)(?: now| still)?(?: set to)?"
_NO_LENGTH = r"(?!\d+ (?:char|digit|letter|word|bit|byte|sec|min|hour|day|time))"
# What can stand between a name and its value. The first row that fits counts.
_SIGNS = {
    # YAML's | and >, and a here-document
    "block": (
        rf"(?:{_QUOTE}|{_NEWLINE} *+value)?"
        rf"(?:: +(?:[!&]\S{{1,40}} )?[|>][-+\d]{{0,2}} *+(?:#[^\r\n\\]{{0,200}}+)?(?={_NEWLINE}++ )"
        rf"| ?= ?<<[-~]?[A-Z]++){_NEWLINE}++(?P<indent>[ \t]*+)(?:Bearer{_BREAK}++)?"
    ),
    # name="password" value="x", in XML, YAML or a printed object
    "field": rf"(?:{_QUOTE}{_ATTRIBUTE}{{0,6}}?)?,?{_BREAK}*+(?:{_QUOTE})?(?i:value)(?:{_QUOTE})? ?[:=]",
    "part": rf"\]?(?:{_QUOTE})?(?:{_NEWLINE}Content-[^\r\n\\]{{1,80}}+){{0,3}}{_NEWLINE}{{2}}",  # of a form
    "typed": rf"(?:(?:\??: ?| (?:As )?)(?:{_TYPE})|\[\d*+\]| \{{ get; \w*+;? ?\}}) *+:?={_WRAPPER}",
    "encoded": r"(?i:(?:%22|%5D)?%3[AD](?:%20|\+)?(?:%22)?)",  # inside a URL's parameter
    "line": rf"[*]*+:[* ]*+(?=[\r\n]|\\++[nr]){_BREAK}++(?![\w-]+:)(?:- |```{_BREAK})?",
    "assigned": (
        rf"""(?:[\\"'`*\]]|%5[BbDd]|{_ENTITY})*+{_GAP}"""
        rf"(?:=>|(?::{{1,2}}|\?{{1,2}}|\|\|)=|={{1,3}}+|:(?: (?:!!\w++|&[a-z_-]++)(?= ))?|：|<-(?= ))"
        rf"{_WRAPPER}| provided: "
    ),
    "tag": rf">(?:{_BREAK}*+<value>)?|&gt;|</(?i:key|name)>{_BREAK}*+<(?i:string|data|value)>",
    "element": rf"(?:{_QUOTE})?{_ATTRIBUTE}{{0,6}}+ ?>(?:{_BREAK}*+<value>)?",
    "pair": rf"{_QUOTE}, ?b?(?={_QUOTE})",
    "said": rf"[`*]*+{_WHOSE}(?: {_IS}:?|:|'s){_BREAK}++{_NO_LENGTH}",
    "changed": rf"{_WHOSE}(?: (?:has been )?(?:changed|reset|set))?(?: from \S+)? (?:to|as) ",
    "beside": rf"(?: +(?:->|[-–—→|]))? ++{_NO_LENGTH}|\((?={_QUOTE})",
}
_SIGN = re.compile("|".join(f"(?P<{name}>{sign})" for name, sign in _SIGNS.items()), re.ASCII)
_REST_OF_NAME = re.compile(r"[\w-]{1,40}+", re.ASCII)
_CERTAIN = ("field", "block", "part", "typed", "encoded", "assigned", "tag", "element")
# What must come before the name, for some signs. <label for="password"> holds no password.
_LEADS = {
    "part": re.compile(rf"form-data; ?name=(?:{_QUOTE})?[\w.\[\]-]*\Z"),
    "element": re.compile(
        rf"<(?:[\w:.-]*|(?!input|button|a )[\w:-]+ [^<>]*(?i:name|key)={_QUOTE}[\w./ -]*)\Z"
    ),
}
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_- "
_ESCAPE = re.compile(r"\\(?:[bfnrt]|u[0-9a-fA-F]{4})|%[0-9a-fA-F]{2}")  # no part of the name after it
_CHANGE = re.compile(r"(?i)\b(?:(?:re)?set|chang|updat)")
# These are everyday words too, as in "pass user2 to it" and "delete secret db-1".
_EVERYDAY = re.compile(r"(?i)\b(?:pass|(?<!client )secrets?|(?-i:[Aa]uth)|cookie|authorization|bearer)$")
_SEARCH = re.compile(r"\b(?:[efz]?grep|rg|ag|ack|findstr)(?: -[\w-]+| \d+)* [\w-]+$")  # a path comes next
_MAY_BE_A_VERB = re.compile(r"(?i)(?:^|\b(?:please|to|you|and|then) )\s*(?-i:[Pp]in)$")
_PLACE = re.compile(r" (?:to|on|onto|at|in) (?:the|my|our|your|this|a|board|channel|top)\b")
_MIXED = re.compile(r"(?=.*[a-z])(?=.*[A-Z])[^<]*\d[^<]*|(?=.*\d)[^\W_]{16,}")
_END_OF_CLAUSE = re.compile(r"[.,;!)]*(?:$|[\r\n\"\\]| and )|[.,;!)] ")
_AFTER_A_VALUE = re.compile(" (?:as|is|in|into) ")
_END_OF_WORDING = re.compile(rf"{_END_OF_CLAUSE.pattern}| (?:field|box|for|to|when)\b")
_VALUE_FIRST = re.compile(
    rf"""(?<![^\s"'`(])(?P<secret>[^\s"'`\\]++)(?:{_QUOTE})?{_AFTER_A_VALUE.pattern}"""
    r"(?:(?:the|my|your|our|its) )?(?:[A-Za-z]+ )?\Z"
)

# The forms that a value takes after its name.
_QUOTED = re.compile(
    rf"""(?:[* \t]|\\++t)*+(?:(?P<quote>\\{{0,15}}["'`]|{_ENTITY})|[“‘])"""
    r"""(?P<secret>(?:(?!(?(quote)(?P=quote)|[”’]))(?:\\.|.))*+)"""
)
_BARE = re.compile(
    r"""(?:[* \t]|\\++t)*+(?:(?i:basic|bearer|token) +)?+(?![\[{']|[A-Za-z_.]++[(\[][\\"')])"""
    r"""(?P<secret>\d{3} \d{3}\b|(?:(?![&;,][\w%\[\]]{1,40}=|,&quot;)[^\s"`\\]|\\++[u/])+(?<!['.,;:)\]}*]))"""
)
_TRIPLE_QUOTED = re.compile(
    rf"""(?s) *+(?P<quotes>(?P<quote>\\{{0,15}}["'])(?P=quote){{2}}){_BREAK}*+"""
    rf"(?P<secret>(?:{_BREAK}*+(?!(?P=quotes)).)*+)"
)
_IN_TAG = re.compile(
    rf"{_BREAK}*+(?P<cdata><!\[CDATA\[{_BREAK}*+)?"
    rf"(?P<secret>(?:{_BREAK}*+(?(cdata)(?!\]\]>|<!\[)|(?!<|&lt;/|&gt;)).[\w+/=]*+){{1,500}}+)"
    rf"{_BREAK}*+(?:\]\]>|</|&lt;/)"
)
_WHOLE_LINE = re.compile(rf"(?P<secret>{_LINE})")
_ENCODED = re.compile(r"""(?i)(?!%[57]B)(?P<secret>(?:(?!%2[26]|%2C%22|%7D)[^\s&"'\\<>]){1,500}+)""")
# The forms that may follow each sign. The first that fits counts.
_FORMS = {
    "block": (_WHOLE_LINE,),
    "part": (_WHOLE_LINE,),
    "typed": (_TRIPLE_QUOTED, _QUOTED, re.compile(r" *+(?P<secret>\d++)")),
    "encoded": (_ENCODED,),
    "assigned": (_TRIPLE_QUOTED, _QUOTED, _BARE),
    "tag": (_IN_TAG,),
    "element": (_IN_TAG,),
}
_NEXT_LINE = re.compile(rf"(?:{_NEWLINE}(?P<indent>[ \t]*+))++{_LINE}")
_SMALL_WORDS = r"(?:[a-z]{1,2}|the|and|for|not|too|but|with|never|very|your)\b"
# How a value goes on after its first word, by the end of its name.
_MORE_WORDS = re.compile(r"""(?: +[^\s"`\\]+(?<!['.,;:)\]}]))*""")
_MORE_IN_PROSE = re.compile(rf"(?: (?!{_SMALL_WORDS})[a-z]+\b)*")
_MORE_CODES = re.compile(rf"(?:,?{_BREAK}*+(?:- |and )?(?=[\w-]*\d|\w+-)\w[\w-]{{5,}}+)*")
_PHRASE_NAMES = ("phrase", "mnemonic", "words", "seed")
_PHRASE = re.compile(rf"(?!{_SMALL_WORDS}|\w*[^e]ed )\S+(?: \S+){{2,}}|\S+(?: \S+){{11,}}")

# In JSON or printed data: the rest of a string, and after a key the value, if it is a simple one.
_FIELD = re.compile(
    rf"""(?P<name>[^"'\\]{{0,{LONGEST_NAME}}}+)(?<!: )(?<!{{)(?=["'\\])"""
    r"""(?:(?P<quote>\\*+["']): ?(?:(?P=quote)(?P<text>[^"'\\]*+)(?P=quote)|(?P<word>[\w.-]++)))?"""
)


def value_at(text: str, start: int) -> re.Match[str] | None:
    return _QUOTED.match(text, start) or _BARE.match(text, start)


def may_be_named(text: str, cue_end: int) -> bool:
    """Whether the cue is in a name that has a secret after it, or in a JSON string that may name one."""
    field = _FIELD.match(text, cue_end)
    if not field:
        return bool(named_value_at(text, cue_end))
    end = field.end("name")
    name = text[max(0, end - 2 * LONGEST_NAME) : end].rpartition('"')[2]
    if value := field["text"] or field["word"]:
        return is_secret(name, value) or bool(field["name"] and named_value_at(text, cue_end))
    return bool(
        kind_of(name) or kind_of(without_control(_ESCAPE.sub(" ", name))) or named_value_at(text, cue_end)
    )


def named_value_at(text: str, cue_end: int, choices: frozenset[str] = frozenset()) -> Span | None:
    rest = _REST_OF_NAME.match(text, cue_end)
    end = rest.end() if rest else cue_end
    name = _name_before(text, end)
    if not kind_of(name):
        return None
    sign = _SIGN.match(text, end)
    return (sign and _value_after(text, name, sign, choices)) or _value_before(text, name, end, choices)


def _name_before(text: str, end: int) -> str:
    before = text[max(0, end - LONGEST_NAME) : end]
    start = len(before.rstrip(_NAME_CHARACTERS))
    name = before[start:]
    if start and (escape := _ESCAPE.match(before, start - 1)) and kind_of(before[escape.end() :]):
        name = before[escape.end() :]
    word = name.rpartition(" ")[2]
    return word if FLAG.match(word) else name  # a flag's name is one word


def _value_before(text: str, name: str, end: int, choices: frozenset[str]) -> Span | None:
    """As in "use x as the password"."""
    if not _AFTER_A_VALUE.search(name):
        return None
    found = _VALUE_FIRST.search(text, max(0, end - 200), end - len(name.rpartition(" ")[2]))
    if not found or not _END_OF_WORDING.match(text, end) or ordinary.PROSE.fullmatch(found["secret"]):
        return None
    return found.span("secret") if is_secret(name, found["secret"], choices) else None


def _value_after(text: str, name: str, sign: re.Match[str], choices: frozenset[str]) -> Span | None:
    how = sign.lastgroup or ""
    if how in _LEADS and not _LEADS[how].search(text, max(0, sign.start() - 200), sign.start()):
        return None
    value = _first_form(text, sign, sign.end() + _FIRST_LOOK)
    if not value or len(value[0]) > _FIRST_LOOK // 2:
        if value and not is_secret(name, value["secret"], choices):
            return None
        value = _first_form(text, sign, len(text))
    if not value:
        return None
    first, last = value.span("secret")
    if key := PRIVATE_KEY.pattern.match(text, first):  # it goes on past the first word, and past the line
        return key.span()
    if value.re is _BARE and (more := _continuation(name, sign)) and (rest := more.match(text, last)):
        last = rest.end()
    if is_secret(name, text[first:last], choices) and _is_its_value(name, sign, value, text[first:last]):
        return first, _end_of_block(text, last, sign["indent"])
    return None


def _first_form(text: str, sign: re.Match[str], end: int) -> re.Match[str] | None:
    for form in _FORMS.get(sign.lastgroup or "", (_QUOTED, _BARE)):
        if value := form.match(text, sign.end(), end):
            return value
    return None


def _end_of_block(text: str, end: int, indent: str | None) -> int:
    """A block goes on for as long as its lines are indented like the first."""
    while indent and (line := _NEXT_LINE.match(text, end)) and line["indent"].startswith(indent):
        end = line.end()
    return end


def _continuation(name: str, sign: re.Match[str]) -> re.Pattern[str] | None:
    if name.lower().endswith(_PHRASE_NAMES):
        return _MORE_WORDS if sign.lastgroup in _CERTAIN else _MORE_IN_PROSE
    return _MORE_CODES if name.lower().endswith("codes") else None


def _is_its_value(name: str, sign: re.Match[str], found: re.Match[str], value: str) -> bool:
    """Whether what follows the name is its value, and not just the rest of a sentence or a list."""
    kind, how = kind_of(name), sign.lastgroup
    assert kind
    is_quoted, is_prose = found.re is _QUOTED, bool(ordinary.PROSE.fullmatch(value))
    is_last = bool(_END_OF_CLAUSE.match(found.string, found.end()))
    if how == "element" and is_prose and (kind_of(value) or value.endswith(".")):  # a label or a comment
        return False
    if how in _CERTAIN:  # but "PASS: renders well" is a sentence
        return kind.says != "perhaps" or not is_prose or is_quoted or is_last or "=" in sign[how]
    if value.startswith(("-", "<", "|", "&", " ", ",", ")")):  # the next flag, or the end of a string
        return False
    if FLAG.match(name) and how in ("beside", "pair"):
        return True
    if how == "beside" and _SEARCH.search(name):
        return False
    if how == "beside" and _MAY_BE_A_VERB.search(name) and _PLACE.match(found.string, found.end()):
        return False
    if how == "changed" and not _CHANGE.search(name + sign[how]):  # "send the token to user123"
        return False
    if _EVERYDAY.search(name) and how in ("beside", "changed"):
        return bool(_MIXED.fullmatch(value))
    if how == "pair":
        return not is_another_name(name, value)
    if not is_prose:
        return True

    # The value is made of plain words, so the wording has to be clear.
    if _EVERYDAY.search(name):
        return False
    if is_quoted:
        return kind.says == "password" or how == "said"
    if " " in value:
        return how != "beside" and bool(_PHRASE.fullmatch(value))
    may_be_a_word = kind.says == "password" or (kind.ordinary is ordinary.NOTHING and len(value) >= 12)
    return how == "said" and may_be_a_word and is_last and not ordinary.STATE.fullmatch(value)
