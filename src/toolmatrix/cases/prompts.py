"""The wording of generated requests. Each wanted call is one block, with a blank line between blocks."""

import json
import re
import textwrap
from collections.abc import Sequence

from ..values import Expected, Json, Message, Tool
from .arguments import sample_arguments

Ask = tuple[Tool, Json]

_MAX_PURPOSE = 160
_PULL = "answer in words"  # only a prompt that pulls against calling may say this

AT_ONCE = "These requests do not depend on each other, so make all the calls at once, in a single reply."
IN_WORDS = "I may send the request below later. For now, call no tool and answer in words: what would it do?"


def why_not_askable(tool: Tool) -> str | None:
    if not tool.name.isprintable() or "`" in tool.name:
        return "its name cannot be quoted in a prompt"
    if sample_arguments(tool) is None:
        return "no valid arguments were found for its schema; write a case for it in a case file"
    return None


def first_ask(tool: Tool) -> Ask:
    return tool, sample_arguments(tool) or {}


def prompt(asks: Sequence[Ask], preface: str = "") -> tuple[Message, ...]:
    blocks = [_block(tool, arguments) for tool, arguments in asks]
    return ({"role": "user", "content": "\n\n".join(filter(None, [preface, *blocks]))},)


def expected(asks: Sequence[Ask]) -> tuple[Expected, ...]:
    return tuple(Expected(tool.name, arguments) for tool, arguments in asks)


def _block(tool: Tool, arguments: Json) -> str:
    ending = ", using exactly these values:" if arguments else ", with no arguments."
    request = f"{_purpose(tool.description)} Please go ahead with `{tool.name}`{ending}".lstrip()
    lines = [
        f"- {name if re.fullmatch(r'[A-Za-z0-9_]+', name) else _one_line(name)}: {_one_line(value)}"
        for name, value in arguments.items()
    ]
    return "\n".join([request, *lines])


def _purpose(description: str) -> str:
    """The description's first sentence, with nothing left in it that the grammar gives a meaning to."""
    paragraph = re.split(r"\n\s*(?:\n|[-*#]|[A-Z])", description.strip()[:1000])[0]
    printable = "".join(sign if sign.isprintable() else " " for sign in paragraph if sign != "`")
    sentence = re.split(r"(?<!e\.g|i\.e)[.!?](?:\s|$)|。", printable)[0]
    if len(sentence) > _MAX_PURPOSE:
        sentence = re.sub(r"(?<=.{30})(?:[,;:] | \().*", "", sentence)  # its first clause
    sentence = textwrap.shorten(re.sub(r"^\W+", "", sentence), _MAX_PURPOSE, placeholder="").rstrip(":;,. ")
    return f"{sentence}." if sentence and _PULL not in sentence.lower() else ""


def _one_line(value: object) -> str:
    """JSON with accents left readable, and with everything escaped that some reader takes for a line end."""
    text = json.dumps(value, ensure_ascii=False)
    text = text.replace(_PULL, _PULL.replace(" ", r"\u0020"))
    return "".join(sign if sign.isprintable() else json.dumps(sign)[1:-1] for sign in text)
