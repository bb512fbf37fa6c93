"""Case files: reading them, and adding a case to one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from textwrap import indent
from typing import Any, Literal

from ..values import AUTO, Case, Choice, Expected, InputError, Json, Message, Tool
from ..values.spelling import did_you_mean
from .bfcl import read_bfcl
from .files import YAML_SUFFIXES, Document, FilePath, Location
from .forms import read_tools

_MARKERS = ("$any_of", "$optional", "$text")
_SWITCHES = ("strict", "stream", "as_written")


@dataclass
class _Call:
    name: str
    arguments: Json | None = None


@dataclass
class _Entry:
    """A case as it is written in a file."""

    id: Any = None
    system: str | None = None
    messages: list[Json] = field(default_factory=list)
    prompt: str | None = None
    expect: list[_Call] | None = None
    tool_choice: Any = None
    parallel_tool_calls: bool | None = None
    tool: str | None = None
    strict: bool = False
    stream: bool = False
    as_written: bool = False
    tools: list[Any] | None = None


@dataclass
class _Function:
    name: str
    arguments: str


@dataclass
class _EarlierCall:
    id: str
    function: _Function
    type: Literal["function"] = "function"


@dataclass
class _EarlierMessage:
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Json] | None = None
    tool_calls: list[_EarlierCall] | None = None
    tool_call_id: str | None = None


def load_cases(path: FilePath) -> list[Case]:
    """The cases in a YAML, JSON or JSON Lines file of ours, or in a BFCL question file."""
    document = Document.read(path)
    entries = _entries(document)
    if not entries:
        raise document.error("no cases found. Expected a list of cases, each with a prompt and expect.")
    if isinstance(entries[0][1], dict) and {"question", "function"} <= entries[0][1].keys():
        found = read_bfcl(document, entries)
    else:
        found = [_read_case(document, data, at, number) for number, (at, data) in enumerate(entries, 1)]
    cases: dict[str, Case] = {}
    for (at, _), case in zip(entries, found, strict=True):
        if cases.setdefault(case.name, case) is not case:
            raise document.error(f"the case id {case.name!r} is repeated.", at)
    return found


def _entries(document: Document) -> list[tuple[Location, Any]]:
    match document.data:
        case {"cases": list(entries)}:
            return [(("cases", index), entry) for index, entry in enumerate(entries)]
        case list(entries):
            return [((index,), entry) for index, entry in enumerate(entries)]
        case dict(entry):
            return [((), entry)]
    return []


def _read_case(document: Document, data: Any, at: Location, number: int) -> Case:
    name = str(data.get("id", f"case-{number}")) if isinstance(data, dict) else f"case-{number}"
    subject = f"case {name!r}"
    takes_any = isinstance(data, dict) and data.get("expect") == "any"
    entry = document.check(_Entry, data | {"expect": None} if takes_any else data, at, subject)
    for where, problem in _problems(data, entry):
        raise document.error(f"{subject}: {problem}", (*at, *where))
    for index, message in enumerate(entry.messages):
        # Messages copied from a log carry keys of their provider's, which are let through.
        ours = {key: message[key] for key in _EarlierMessage.__annotations__ if key in message}
        document.check(_EarlierMessage, ours, (*at, "messages", index), f"{subject}: messages[{index}]")
    messages: list[Message] = [{"role": "system", "content": entry.system}] if entry.system else []
    messages += entry.messages + ([{"role": "user", "content": entry.prompt}] if entry.prompt else [])
    expect = tuple(Expected(call.name, call.arguments or {}) for call in entry.expect or ())
    return Case(
        name,
        "cases",
        tuple(messages),
        None if entry.expect is None else expect,
        tool=entry.tool or (expect[0].name if expect else None),
        choice=Choice.parse(entry.tool_choice),
        parallel=entry.parallel_tool_calls,
        tools=None if entry.tools is None else tuple(read_tools(document, entry.tools, (*at, "tools"))),
        **{switch: getattr(entry, switch) for switch in _SWITCHES},
    )


def _problems(data: Json, entry: _Entry) -> Iterator[tuple[Location, str]]:
    if "id" in data and entry.id in (None, ""):
        yield ("id",), "the id is empty."
    if not entry.prompt and not entry.messages:
        yield (), "it needs a prompt, or messages."
    if data.get("expect") is None:
        yield (), "it needs expect: a list of calls, [] for none, or `any` to take any valid reply."
    for index, message in enumerate(entry.messages):
        if message.get("content") is None and not message.get("tool_calls"):
            yield ("messages", index), f"messages[{index}] has no content."
        if message.get("role") == "tool" and not message.get("tool_call_id"):
            yield ("messages", index), f"messages[{index}] is a tool result with no tool_call_id."
    try:
        choice = Choice.parse(entry.tool_choice)
    except ValueError as error:
        yield ("tool_choice",), f"{error}."
        return
    for index, call in enumerate(entry.expect or ()):
        if not choice.allows(call.name):
            hint = did_you_mean(choice.names[0], ["auto", "required", call.name]) if choice.names else ""
            yield ("tool_choice",), f"tool_choice rules out the expected call to {call.name!r}.{hint}"
        yield from _marker_problems(call.arguments, ("expect", index, "arguments"))


def _marker_problems(value: Any, at: Location) -> Iterator[tuple[Location, str]]:
    if isinstance(value, dict) and len(value) == 1:
        [(key, inner)] = value.items()
        if key == "$any_of" and not (isinstance(inner, list) and inner):
            yield at, "$any_of takes a list of accepted values."
        # The bar is high because real arguments have such keys too: MongoDB's $set and $expr.
        if key not in _MARKERS and key.startswith("$") and get_close_matches(key.lower(), _MARKERS, 1, 0.75):
            yield at, f"unknown marker {key!r}.{did_you_mean(key.lower(), _MARKERS)}"
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _marker_problems(item, (*at, step))


def save_case(path: FilePath, case: Case) -> str:
    """Append the case to a YAML file, leaving what is there untouched. Returns the id that it got."""
    from . import yamltext

    file = Path(path).expanduser()
    if file.suffix.lower() not in YAML_SUFFIXES:
        raise InputError(f"{path}: cases are saved to a YAML file, so its name should end in .yaml.")
    old = Document.read(file).text if file.exists() else ""
    separator = "\n" if old and not old.endswith("\n") else ""
    before = [entry for _, entry in _entries(Document(str(path), old + separator))]
    taken = {
        str(entry.get("id", f"case-{n}")) for n, entry in enumerate(before, 1) if isinstance(entry, dict)
    }
    name = next(name for n in count(1) if (name := case.name + (f"-{n}" if n > 1 else "")) not in taken)
    entry = yamltext.dumps([{"id": name, **_written(case)}])
    margin = re.search(r"^( *)-\s", old, re.MULTILINE)
    addition = separator + indent(entry, margin[1] if margin else "")
    try:
        after = [entry for _, entry in _entries(Document(str(path), old + addition))]
    except InputError:
        after = []
    if after != before + yamltext.loads(entry):
        raise InputError(f"{path}: a case can only be added to a list whose entries each start with '- '.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        crlf = bool(old) and b"\r\n" in file.read_bytes()
        with file.open("a", encoding="utf-8", newline="\r\n" if crlf else "\n") as stream:
            stream.write(addition)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    return name


def _written(case: Case) -> Json:
    entry: Json = {"messages": case.messages}
    match case.messages:
        case [*earlier, {"role": "user", "content": str(prompt)}] if prompt:
            entry = {"messages": earlier, "prompt": prompt}
    entry |= {
        "tool_choice": _written_choice(case.choice),
        "tool": None if case.expect and case.expect[0].name == case.tool else case.tool,
        **{switch: getattr(case, switch) for switch in _SWITCHES},
        "tools": [_written_tool(tool) for tool in case.tools or ()],
    }
    entry = {key: value for key, value in entry.items() if value}
    if case.parallel is not None:
        entry["parallel_tool_calls"] = case.parallel
    calls = [{"name": call.name, "arguments": call.arguments} for call in case.expect or ()]
    return entry | {"expect": "any" if case.expect is None else calls}


def _written_choice(choice: Choice) -> str | Sequence[str] | Json | None:
    if not choice.names:
        return None if choice == AUTO else choice.mode
    if choice.mode != "required":
        return choice.names
    if len(choice.names) == 1:
        return choice.names[0]
    return {"allowed_tools": {"mode": "required", "tools": choice.names}}


def _written_tool(tool: Tool) -> Json:
    fields = {
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": tool.strict,
        "input_examples": tool.examples,
        "x-effect": tool.effect,
        "x-key-fields": tool.key_fields,
        "x-allow-repeats": tool.allow_repeats,
        "x-timeout": tool.timeout,
    }
    return {key: value for key, value in fields.items() if value}
