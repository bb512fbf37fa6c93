"""What a value's neighbours say about it: a label beside it, or a program before it."""

import re
from functools import lru_cache
from typing import Any

from .names import ANY_KEY, kind_of, without_control, words_of
from .shapes import FLAG

# The last word of a key that holds a name, and that of a key beside it which holds the name's value.
_LABELS = "key k id type path header variable var param parameter property attribute setting option"
_CONTROLS = "selector element locator xpath field label placeholder target"
_VALUES = ("value", "values", "val", "v", "default")
_HOLDERS = {
    **dict.fromkeys(_LABELS.split(), _VALUES),
    **dict.fromkeys(_CONTROLS.split(), (*_VALUES, "text", "input", "keys")),
    "name": (*_VALUES, "text"),  # its "input" is the arguments of a call
}
_PROGRAMS = ("command", "cmd", "program", "executable")
ARGUMENTS = ("args", "argv", "flags", "arguments")  # of the program beside them
NAME_LISTS = ("required", "enum", "propertyOrdering", "fields", "columns")  # two of these are no pair
_ENDS_A_VALUE = re.compile(r"""[\s"'`\\]|[;|&](?!\w+=)|[,.:)\]}]$""")


def names_of_values(data: dict[Any, Any]) -> dict[Any, str]:
    """The keys whose values may be secret, each with the name that says so: its own, or one beside it."""
    names = {key: key for key in data if kind_of(key)}
    for key, label in data.items():
        if isinstance(label, dict | list) and _last_word(key) == "tokens" and kind_of(key[:-1]):
            names.setdefault(key, key if isinstance(label, dict) else ANY_KEY)
        holders = _HOLDERS.get(_last_word(key))
        # A label is no JSON of its own, which the quick look would read as such.
        if not holders or not isinstance(label, str) or '":' in label or "':" in label:
            continue
        if kind_of(name := without_control(label)):
            beside = [other for other in data if _last_word(other) in holders and other not in names]
            # An option of a menu only repeats its label.
            names |= {other: name for other in beside if words_of(str(data[other])) != words_of(name)}
    return names


@lru_cache(maxsize=4096)
def _last_word(key: object) -> str:
    return "".join(words_of(str(key))[-1:])


def is_pair(items: Any) -> bool:
    if not isinstance(items, list | tuple) or len(items) != 2:
        return False
    return isinstance(items[0], str) and items[0].count(" ") <= 1


def program_in(data: dict[Any, Any]) -> str:
    program = next((data[key] for key in _PROGRAMS if key in data), "")
    return " ".join(map(str, program)) if isinstance(program, list) else str(program)


def as_one_word(argument: str) -> str:
    """Mask what would end an argument in text. The length stays, so positions hold."""
    if " " in argument and not FLAG.match(argument):  # a script or a message, which is read by itself
        return "~" * len(argument)
    return _ENDS_A_VALUE.sub("~", argument)
