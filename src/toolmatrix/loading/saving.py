"""Adding a case to a case file."""

import re
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from textwrap import indent
from typing import Any

from ..values import AUTO, Case, CaseTurn, Choice, Expected, InputError, Json, StandInResult, Tool
from .case_entries import SWITCHES, looks_conditional
from .cases import entries_of, id_of, read_case
from .files import YAML_SUFFIXES, Document, FilePath, Location
from .writing import write_file


def save_case(path: FilePath, case: Case) -> str:
    """Append the case to a YAML file, leaving what is there untouched. Returns the id that it has there.

    A case that the file already holds, under any id, is not added again.
    """
    from . import yamltext

    file = Path(path).expanduser()
    if file.suffix.lower() not in YAML_SUFFIXES:
        raise InputError(f"{path}: cases are saved to a YAML file, so its name should end in .yaml.")
    document = Document.read(file) if file.exists() else Document()
    if not document.encoding.startswith("utf-8"):
        raise InputError(f"{path}: cases are added in UTF-8, so save the file as UTF-8 first.")
    old = document.text
    separator = "\n" if old and not old.endswith("\n") else ""
    document = Document(str(path), old + separator)
    before = entries_of(document)
    by_id = {id_of(document, entry, at, number): (at, entry) for number, (at, entry) in enumerate(before, 1)}

    name = _free_id(case.name, by_id)
    text = yamltext.dumps([{"id": name, **_written(case)}])
    [entry] = yamltext.loads(text)
    content = _content(Document(str(path)), entry, (), name)  # which refuses a case that cannot be read back
    for other_id, (at, other) in by_id.items():
        with suppress(InputError):  # a mistake in another case is no reason to lose this one
            if _content(document, other, at, other_id) == content:
                return other_id

    margin = re.search(r"^( *)-\s", old, re.MULTILINE)
    addition = separator + indent(text, margin[1] if margin else "")
    try:
        after = entries_of(Document(str(path), old + addition))
    except InputError:
        after = []
    if [each for _, each in after] != [*(each for _, each in before), entry]:
        raise InputError(f"{path}: a case can only be added to a list whose entries each start with '- '.")
    _append(file, addition)
    return name


def _free_id(name: str, taken: Container[str]) -> str:
    numbered = (f"{name}-{number}" for number in count(2))
    return next(each for each in chain([name], numbered) if each not in taken)


def _content(document: Document, entry: Any, at: Location, name: str) -> Case:
    """Read an entry as a case with no name, so that two ways of writing it compare equal."""
    return replace(read_case(document, entry, at, name), name="")


def _append(file: Path, text: str) -> None:
    old = file.read_bytes() if file.exists() else b""
    write_file(file, old + (text.replace("\n", "\r\n") if b"\r\n" in old else text).encode())


def _written(case: Case) -> Json:
    entry: Json = {"messages": case.messages}
    match case.messages:
        case [*earlier, {"role": "user", "content": str(prompt)} as last]:
            if prompt and len(last) == 2 and not case.turns:
                entry = {"messages": earlier, "prompt": prompt}
    entry |= {
        "tool_choice": _written_choice(case.choice),
        "tool": None if case.expect and case.expect[0].name == case.tool else case.tool,
        **{switch: getattr(case, switch) for switch in SWITCHES},
        "tools": [written_tool(tool) for tool in case.tools or ()],
        "results": _written_results(case.results),
    }
    entry = {key: value for key, value in entry.items() if value}
    if case.parallel is not None:
        entry["parallel_tool_calls"] = case.parallel
    if case.turns:
        return entry | {"turns": [_written_turn(turn) for turn in case.turns]}
    return entry | {"expect": "any" if case.expect is None else _written_calls(case.expect)}


def _written_calls(calls: Sequence[Expected]) -> list[Json]:
    return [{"name": call.name, "arguments": call.arguments} for call in calls]


def _written_turn(turn: CaseTurn) -> Json:
    entry: Json = {"prompt": turn.prompt, "calls": _written_calls(turn.calls)}
    if turn.says:
        entry["says"] = turn.says
    return entry


def _written_results(results: Sequence[StandInResult]) -> Json | list[Json]:
    """Write the short form, a mapping, where that says the same."""
    plain = {each.tool: each.result for each in results if each.when is None}
    if len(plain) == len(results) and not any(map(looks_conditional, plain.values())):
        return plain
    entries = []
    for each in results:
        condition = {} if each.when is None else {"when": each.when}
        entries.append({"name": each.tool, **condition, "returns": each.result})
    return entries


def _written_choice(choice: Choice) -> str | Sequence[str] | Json | None:
    if not choice.names:
        return None if choice == AUTO else choice.mode
    if choice.mode != "required":
        return choice.names
    if len(choice.names) == 1:
        return choice.names[0]
    return {"allowed_tools": {"mode": "required", "tools": choice.names}}


def written_tool(tool: Tool) -> Json:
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
