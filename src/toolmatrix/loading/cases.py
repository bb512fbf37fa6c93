"""Reading case files."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..dialects.conversation import has_legacy_call
from ..values import Case, CaseTurn, Choice, Expected, Json, Message, StandInResult, Tool
from .bfcl import read_bfcl
from .case_checks import Problem, case_problems
from .case_entries import (
    SWITCHES,
    CallEntry,
    CaseEntry,
    EarlierMessage,
    ResultEntry,
    TextPart,
    TurnEntry,
    looks_conditional,
)
from .files import Document, FilePath, Location
from .tool_forms import read_tools


def load_cases(path: FilePath, tools: Sequence[Tool] = ()) -> list[Case]:
    """Read a case file or a BFCL question file. Given `tools`, it refuses cases that do not fit them."""
    document = Document.read(path)
    entries = entries_of(document)
    if not entries:
        raise document.error("no cases found. Expected a list of cases, each with a prompt and expect.")
    first = entries[0][1]
    if isinstance(first, dict) and {"question", "function"} <= first.keys():
        cases = read_bfcl(document, entries)
    else:
        cases = [
            read_case(document, data, at, id_of(document, data, at, number), tools)
            for number, (at, data) in enumerate(entries, 1)
        ]
    names = set()
    for (at, _), case in zip(entries, cases, strict=True):
        if case.name in names:
            raise document.error(f"the case id {case.name!r} is repeated.", at)
        names.add(case.name)
    return cases


def entries_of(document: Document) -> list[tuple[Location, Any]]:
    match document.data:
        case {"cases": list(entries)}:
            return [(("cases", index), entry) for index, entry in enumerate(entries)]
        case list(entries):
            return [((index,), entry) for index, entry in enumerate(entries)]
        case dict(entry):
            return [((), entry)]
    return []


def id_of(document: Document, entry: Any, at: Location, number: int) -> str:
    written = entry.get("id") if isinstance(entry, dict) else None
    return f"case-{number}" if written in (None, "") else str(document.as_typed(written, (*at, "id")))


def read_case(document: Document, data: Any, at: Location, name: str, tools: Sequence[Tool] = ()) -> Case:
    """Read the entry that lies at `at`, or raise an error that names its line."""
    subject = f"case {name!r}"
    takes_any = isinstance(data, dict) and data.get("expect") == "any"
    entry = document.check(CaseEntry, data | {"expect": None} if takes_any else data, at, subject)
    entry.messages = [
        _earlier_message(document, message, (*at, "messages", index), f"{subject}: messages[{index}]")
        for index, message in enumerate(entry.messages)
    ]
    for where, problem in _entry_problems(data, entry):
        raise document.error(f"{subject}: {problem}", (*at, *where))

    expect = None if entry.expect is None else _expected(entry.expect)
    case = Case(
        name,
        "cases",
        _messages(entry),
        expect,
        tool=entry.tool or (expect[0].name if expect else None),
        choice=Choice.parse(entry.tool_choice),
        parallel=entry.parallel_tool_calls,
        tools=None if entry.tools is None else tuple(read_tools(document, entry.tools, (*at, "tools"))),
        turns=tuple(map(_turn, entry.turns or ())),
        results=_results(document, entry.results, (*at, "results"), f"{subject}: results"),
        **{switch: getattr(entry, switch) for switch in SWITCHES},
    )
    for where, problem in case_problems(case, {tool.name: tool for tool in case.tools or tools}):
        if where[0] == "results" and isinstance(entry.results, dict):  # which has names for positions
            where = ("results", case.results[int(where[1])].tool)
        raise document.error(f"{subject}: {problem}", (*at, *where))
    return case


def _earlier_message(document: Document, message: Json, at: Location, subject: str) -> Json:
    """Check a message. One that was copied from a log carries its provider's keys, which are let through."""
    message = document.with_text(EarlierMessage, message, at)
    ours = {key: message[key] for key in EarlierMessage.__annotations__ if key in message}
    document.check(EarlierMessage, ours, at, subject)
    if isinstance(parts := message.get("content"), list):
        return message | {"content": document.with_text(list[TextPart], parts, (*at, "content"))}
    return message


def _messages(entry: CaseEntry) -> tuple[Message, ...]:
    messages = list(entry.messages)
    if entry.system:
        messages.insert(0, {"role": "system", "content": entry.system})
    if entry.prompt:
        messages.append({"role": "user", "content": entry.prompt})
    return tuple(messages)


def _expected(calls: list[CallEntry]) -> tuple[Expected, ...]:
    return tuple(Expected(call.name, call.arguments or {}) for call in calls)


def _turn(turn: TurnEntry) -> CaseTurn:
    says = [turn.says] if isinstance(turn.says, str) else turn.says or []
    return CaseTurn(turn.prompt, _expected(turn.calls or []), tuple(says))


def _results(document: Document, written: Any, at: Location, subject: str) -> tuple[StandInResult, ...]:
    if isinstance(written, dict):
        return tuple(StandInResult(tool, result) for tool, result in written.items())
    entries = document.check(list[ResultEntry], written or [], at, subject)
    return tuple(StandInResult(entry.name, entry.returns, entry.when) for entry in entries)


def _entry_problems(data: Json, entry: CaseEntry) -> Iterator[Problem]:
    """Yield what keeps an entry from being read as a case."""
    if entry.turns is not None:
        yield from _turn_problems(data, entry.turns)
    elif not entry.prompt and not entry.messages:
        yield (), "it needs a prompt, messages or turns."
    elif data.get("expect") is None:
        yield (), "it needs expect: a list of calls, [] for none, or `any` to take any valid reply."
    for index, message in enumerate(entry.messages):
        if has_legacy_call(message):
            yield ("messages", index), f"messages[{index}] has a function_call. Write it as tool_calls."
        if message.get("content") is None and not message.get("tool_calls"):
            yield ("messages", index), f"messages[{index}] has no content."
        if message.get("role") == "tool" and not message.get("tool_call_id"):
            yield ("messages", index), f"messages[{index}] is a tool result with no tool_call_id."
    if isinstance(entry.results, dict):
        for tool, result in entry.results.items():
            if looks_conditional(result):
                fix = f"make `results` a list of entries such as {{name: {tool}, when: ..., returns: ...}}"
                yield ("results", tool), f"for a result that depends on the arguments, {fix}."
    try:
        Choice.parse(entry.tool_choice)
    except ValueError as error:
        yield ("tool_choice",), f"{error}."


def _turn_problems(data: Json, turns: list[TurnEntry]) -> Iterator[Problem]:
    if not turns:
        yield ("turns",), "turns is empty."
    for key in ("prompt", "expect"):
        if data.get(key) is not None:
            yield (key,), f"{key} cannot stand beside turns. Give each turn its own prompt and calls."
    for index, turn in enumerate(map(_turn, turns)):
        if not turn.prompt.strip():
            yield ("turns", index, "prompt"), f"turns[{index}] has an empty prompt."
        left_blank = "says" in data["turns"][index] and turns[index].says is None
        if left_blank or not all(text.strip() for text in turn.says):
            yield ("turns", index, "says"), f"turns[{index}] says an empty text, which every answer holds."
