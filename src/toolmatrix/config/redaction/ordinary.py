"""Values that are no secret, though they stand where one could. Each pattern is for a whole value."""

import re

_WORD = r"(?:[A-Z]?[^\W\d_A-Z]{1,12}|[A-Z]{1,8})"
_TICKER = (
    r"\$?(?:[a-z]{1,3}|10*)?[A-Z]{2,12}\d{0,2}(?:\.[A-Za-z]{1,2}|=[XF])?"  # 1INCH, wstETH, USDC.e
    r"|(?:[A-Z]\d){1,2}|\d{4}\.[A-Z]{1,2}|\d{1,2}[A-Z]{3}\d\d(?:-\d+-[CP])?"  # X2Y2, 7203.T, a future's date
    r"|(?:[A-Z]RC|[A-Z]EP|EIP)-?\d{1,4}(?:-[a-z]+)?"  # a standard for coins, such as ERC-20
)
_NUMBER = r"\d{1,3}(?:[.,/-]\d{1,3}){0,2}%?"
_DATE = r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]{5,22})?"
_ADDRESS = "0x[0-9a-fA-F]{40}"  # of a coin
_CAMEL = "[A-Za-z][a-z]{1,12}(?:[A-Z][a-z]{2,12}|I[Dd]){1,5}"
_SNAKE = r"[a-z]{1,14}(?:_(?:[a-z]{1,14}|[a-z]?\d[a-z]{0,2})){1,6}|[a-z]\d(?:_[a-z]{1,14}){1,6}"
_STATES = (
    "wrong|right|(?:in)?correct|(?:in)?valid|empty|blank|weak|strong|short|long|good|bad|fine|ok|okay|safe"
    "|(?:in)?secure|secret|private|public|set|unset|reset|shown|known|given|hidden|stolen|forgotten|lost"
    "|broken|gone|kept|old|new|ready|free|here|there|below|above|unique|random|simple|complex|easy|hard"
    "|common|same|default|stale|success|failure|what|that|mine|yours|unknown|up|out|not|enough|sorry"
    "|.*(?:[^e]ed|ing|ly|ive|ble|al|ous|ful|less|ic|[ao]ry|[ae]nt)"
)


def _text_of(words: str) -> str:
    """Such words, with spaces and punctuation between them."""
    return rf"[(\"'“]?(?>(?:{words})(?:[.,;:!?'’\"”()]*+(?: ++[(\"“]?|\Z)|['’]))++"


NOTHING = re.compile("(?!)")
WORDS = re.compile(f"(?!\\d{{3}}[ -]\\d{{3}}$){_text_of(f'{_WORD}|{_NUMBER}')}|{_SNAKE}|{_DATE}")
# What a token can also be: a coin, a pair of them, or a piece of a language model's text.
PLAIN = re.compile(
    _text_of(f"{_WORD}(?:[-_/]{_WORD})?|(?:{_TICKER})(?:[-_/:](?:{_TICKER})){{0,2}}|{_NUMBER}")
    + rf"|{_DATE}|{_ADDRESS}|\W{{0,3}}{_WORD}?\W{{0,3}}"
)
FOLDER = re.compile(r"(?:~|\.{0,2}/|[A-Z]:\\)[\w ./\\-]*|\.{1,2}")
NOT_RANDOM = re.compile(rf"(?s:.{{0,19}}|\D*|.*[\s/:].*|.*\.[a-z]{{2,4}})|{_ADDRESS}")
_SHORT_KEY = r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d[A-Za-z])[^\W_]{16,19}"
NOT_RANDOM_IN_A_GROUP = re.compile(f"(?!{_SHORT_KEY}$)(?:{NOT_RANDOM.pattern})")
NO_PIN = re.compile(r"(?s)(?!\d{4,12}$).*")
NO_CARD_CODE = re.compile(r"(?s)(?!\d{3,8}$).*")
NO_SEED = re.compile(r"(?s)(?![a-z]{3,8}(?: [a-z]{3,8}){11,23}$).*")
MEMORY_AID = re.compile(r"[A-Z][A-Za-z.]*(?: [A-Za-z.,]+){0,10}")
# The mode of a browser's request, or letters after a person's name.
NO_LOGIN = re.compile(r"include|omit|same-origin|(?:[A-Z]{2,4}|PhD)(?:, (?:[A-Z]{2,4}|PhD))*")
# What can be said of a password, as in "the password is wrong".
STATE = re.compile(f"(?i)(?:{_STATES})!?")
# What a test's result, a count of them or a ticket is called.
OUTCOME = re.compile(
    rf"(?!(?:[a-z]{{8,}}|admin|secret|qwerty|letmein)$)(?:{WORDS.pattern})|(?=[a-z]{{8,}}$)(?:{_STATES})"
    rf"|\d{{1,5}}(?:\.\d+)?|\d(?:st|nd|rd|th)|{_CAMEL}"
    r"|[\w.-]+/[\w./-]+\.[a-z]{1,4}"
)
# The second of two names in a list.
NAME = re.compile(rf"[a-z]{{1,15}}|{_WORD}(?:[-. ]{_WORD})?|{_CAMEL}|{_SNAKE}|password\d")
# Of the single words, those that are likelier as a field or a way to sign in than as a password.
BESIDE_PASSWORD = re.compile(
    rf"(?i).{{0,6}}|.*[-_. \d].*|.*(?:name|(?-i:[a-z][A-Z]).*)|{_STATES}|address|database|confirm|remember"
    "|captcha|certificate|passkey|profile|message|timeout|identifier|telephone|country|company|kerberos"
)
# What follows a secret's name in a sentence, without being its value.
PROSE = re.compile(
    r"(?!.*(?:[a-z][A-Z][A-Za-z]?){3}|[A-Za-z]{21})[^\d!@#$%^&*+]*!?"  # no digit, sign or random letters
    rf"|(?!\d{{3}}).{{0,5}}|{_SNAKE}|{_DATE}|\d+(?:-\d{{1,2}})?-[a-z]+"
    r"|\w+://\S*|[\w.+-]+@[\w-]+\.[a-z.]+|[\w.-]+=[^=].*|.*</.*|[\w./-]+\.[a-z]{2,4}"
    r"|(?i:(?:base|sha|aes|rsa|utf|argon|pbkdf|oauth|[ehr]s|ed|rfc|iso)-?\d{1,5}(?:id|-[a-z]+|-\d)?)"
    r"|(?:src|lib|apps?|tests?|docs?|config|packages)/[a-z\d_./*-]*"
)
WAY_TO_SIGN_IN = re.compile(rf"(?!\w+:\w)(?:{PROSE.pattern})|(?:read|write):[a-z_]+|[a-z_]+:(?:read|write)")

_PLACEHOLDER = re.compile(
    r"(?i:|an?|the|your|user's|it|this|if|is|at|must|should|please|use|enter|api|str(?:ing)?|required|optional"
    r"|field|too|not|cannot|invalid|incorrect|missing|minimum|optional\[\w+|secretstr|(?:var)?char\(\d+|[|>][-+]?"
    r"|null|none|true|false|yes|no|n/a|basic|bearer|your[_-][a-z_-]+|x{3,}|(?:\w+ )?\[redacted\])"
    r"|(?i:example[a-z_-]*(?:key|token)|user(?:name)?:pass(?:word)?)"
    # A blank to fill in, or a mask.
    r"|(?:\w+[ :])?(?:\$?\{\w+\}?|\$[A-Z]+(?:_\w+)?|<[A-Za-z _-]+>?)|\$?\{\{.*|\$\(.*|%s|\$\d|[?*•.…]+"
    # What it is fetched by.
    r"|id=[\w,=/.-]+|(?:os|process\.env|self|this|req|request|args|config|settings)\.[A-Za-z_./]+"
    r"|(?:os\.environ/|process\.env\.)[A-Z\d_]+"
    # The page where it is set. An address with more than words in it may be a key itself.
    r"|<?(?:https?://|www\.)[a-z\d.-]+(?::\d+)?(?:[/#](?:v\d|[a-z]{0,14}(?:[._-][a-z]{1,14})*))*>?"
    # The file that holds it.
    r"|(?:~|\.{1,2})/[\w./-]+|(?:/[a-z_.][a-z\d_.-]*){2,}|[\w./-]+\.(?:pem|json)"
)


def is_placeholder(value: str) -> bool:
    """Whether it only stands where a secret would, as in "password: required" or "${KEY}"."""
    return bool(_PLACEHOLDER.fullmatch(value))
