"""The markup in which open models write a call. It shows when a server fails to turn it into one."""

import re
from collections.abc import Iterator
from typing import Any

# A tag counts only with a call's beginning after it, since models also talk about their tags.
_THEN_A_CALL = r"\s*(?:[{\[]|<[^/]|```|[\w.-]{1,128}\s*(?:[({]|<arg_key|</\w*tool_call>)|\Z)"

# Each pattern opens with a mark of punctuation, which lets a search pass quickly over prose.
_MARKUP = {
    "The commonest tag, where it opens a line": r"<(?<![^\n]<)tool_call>",
    "Hermes, Qwen, GLM, Granite, Hunyuan, Nemotron, Seed, MiniMax, LongCat, Phi": (
        r"<(?:\w{1,12}[:_])?(?i:(?:tool|function)_?calls?)>" + _THEN_A_CALL
    ),
    "Qwen Coder, Llama 3.1, Functionary": r"<function=[\w.-]",
    "Claude, MiniMax": r"<(?:\w{1,12}:)?invoke name=",
    "DeepSeek, Step": r"<[\uff5c|]\s?(?:tool[\u2581_]calls?[\u2581_]begin|DSML)\s?[\uff5c|]",
    "Kimi, Granite, LFM, Gemma 4, Phi, Command": (
        r"<\|(?:tool_calls?(?:_section_begin|_begin|_start)?|START_ACTION)\|?>"
    ),
    "Llama, InternLM, Apertus": r"<\|(?:python_tag|python_start|action_start|tools_prefix)\|>",
    "Mistral": r"\[TOOL_CALLS\]|\[ARGS\]\{",
    "gpt-oss": r"=(?<=to=)(?:functions\.\w|[\w.-]{1,128}\s*(?:<\||(?:json\s*)?\{))",
    "Gemma": r"```tool_(?:code|call)|<start_function_call>",
    "Phi-4 mini": r"\[(?<=functools\[)\s*\{",
    "LM Studio's prompt for any other model": r"\[TOOL_REQUEST\]",
}
_ANY_MARKUP = re.compile("|".join(_MARKUP.values()))

# Plain JSON and Python are a call only if they name a tool. A name with a description is a definition.
_NAME_IN_JSON = re.compile(
    r"""["'](?:name|tool|tool_name|function|function_name|action)["']\s*:\s*"""
    r"""["'](?:functions\.)?(?P<name>[^"']{1,128})["'](?!\s*,\s*["']description)"""
)
_ARGUMENTS_IN_JSON = re.compile(r"""["'](?:\w{1,8}_)?(?:arguments|parameters|params|input|args)["']\s*:""")
_PYTHON_ARGUMENTS = re.compile(r"""\(\s*+(?:\w++ ?=|[{)"'])""")
_NAME_THEN_ARGUMENTS = re.compile(
    r"(?:^|(?<=[^\d\s][.:!] )|(?<=[\[>]))[ \t`]*+"  # it opens a line, a sentence or a list
    r"(?:\w{1,40} = |print\(|call:)?(?:functions\.|default_api\.)?(?P<name>[\w.-]{1,128}+)"
    rf"""(?={_PYTHON_ARGUMENTS.pattern}|(?:\s|\nAction Input: )?\{{\s*+(?:["'}}]|\w++:))""",
    re.MULTILINE,
)

# What shows that a model only talks about a call. It is sought this many characters around the call.
_NEARBY = 300
_NEW_THOUGHT = re.compile(r"(?<!e\.g)[.!?]\s|\b(?:now|will|let me)\b|'ll\b", re.IGNORECASE)
_REPORT_OR_EXAMPLE = re.compile(
    r"\b(?:called|ran|made|used|sent|invoked|executed|tried|calls? (?:was|were)|def|import"
    r"|examples?|e\.g|such as|like this|usage|syntax|signature|would(?! like)|you (?:can|could))\b",
    re.IGNORECASE,
)
_SENTENCE_GOES_ON = re.compile(r"""\((?:"[^"\n]*"|'[^'\n]*'|[^)\n])*+\)[^\w\n\]<#]{1,4}\w++(?!\()""")
_ASKS_FOR_LEAVE = re.compile(r"(?:proceed|go ahead|confirm)[^\n.]*\?\s*\Z|[Pp]lease confirm[^\n\"']*\Z")
_REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_details", "thinking", "summary")


def has_call_markup(text: str) -> bool:
    return bool(_ANY_MARKUP.search(text))


def names_called_in(text: str) -> list[str]:
    """The names in whatever has the shape of a call in JSON or Python, and is not just talk of one."""
    has_arguments = "{" in text or ("(" in text and _PYTHON_ARGUMENTS.search(text))  # quick on prose
    if not has_arguments or _ASKS_FOR_LEAVE.search(text[-_NEARBY:]):
        return []
    calls = list(_NAME_THEN_ARGUMENTS.finditer(text))
    if _ARGUMENTS_IN_JSON.search(text):
        calls += _NAME_IN_JSON.finditer(text)
    return [call["name"] for call in calls if not _is_talk(text, *call.span())]


def _is_talk(text: str, start: int, end: int) -> bool:
    """Whether the words around a call's name make it a report, an example or the subject of a sentence."""
    sentence = _NEW_THOUGHT.split(text[max(start - _NEARBY, 0) : start])[-1]
    lead_in = sentence.partition("{")[0]  # the arguments may come before the name
    return bool(_REPORT_OR_EXAMPLE.search(lead_in) or _SENTENCE_GOES_ON.match(text, end, end + _NEARBY))


def reasoning_has_call(native: Any) -> bool:
    """Whether the readable reasoning of a turn, in any dialect, holds call markup."""
    return any(map(has_call_markup, _reasoning_texts(native, inside=False)))


def _reasoning_texts(value: Any, *, inside: bool) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _reasoning_texts(item, inside=inside)
    elif isinstance(value, dict):
        inside = inside or value.get("type") == "reasoning" or value.get("thought") is True
        for key, item in value.items():
            if key in _REASONING_KEYS or key in ("text", "content"):
                yield from _reasoning_texts(item, inside=inside or key in _REASONING_KEYS)
    elif inside and isinstance(value, str):
        yield value
