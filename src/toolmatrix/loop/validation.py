"""Decide which calls of a reply may run. Nothing is repaired, and the author's schema has the last word."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from ..dialects.markup import has_call_markup, names_called_in
from ..schema import Lowered
from ..schema.validators import argument_errors, tool_validator
from ..values import Call, CallResult, Choice, Json, ModeName, Reply, Tool, distinct
from ..values.jsontext import canonical, dumps, loads_strictly
from ..values.paths import path_text
from ..values.text import shorten

if TYPE_CHECKING:
    from jsonschema import ValidationError

FAN_OUT = 5
MAX_DETAIL = 600
SCHEMA_MODES = ("empty_arguments", "missing_required", "invalid_enum", "schema_violation")

_KEYWORD_MODES: dict[str, ModeName] = {
    "required": "missing_required",
    "enum": "invalid_enum",
    "const": "invalid_enum",
}


def error_content(kind: str, detail: str, *, retry: bool, next_step: str, **more: Any) -> str:
    """The structured result that tells a model why its call gave no answer."""
    error = {"type": kind, "detail": shorten(detail, MAX_DETAIL), "retryable": retry, "next_step": next_step}
    return dumps({"error": error | more}).decode()


def review(
    reply: Reply, tools: Mapping[str, Tool], sent: Lowered, choice: Choice, max_calls: int | None = None
) -> tuple[tuple[CallResult, ...], tuple[ModeName, ...]]:
    """Mark each call valid or rejected, and name what is wrong with the reply as a whole."""
    if reply.failure:
        return (), ()
    if not reply.tool_calls:
        return (), _faults_of_words(reply, tools, sent, choice)

    results = []
    faults: list[ModeName] = []
    for position, call in enumerate(reply.tool_calls):
        if max_calls is None or position < max_calls:
            result = _check(call, tools, sent, choice)
        else:
            result = _one_too_many(call, sent, max_calls)
        if result.mode in SCHEMA_MODES and _breaks_strict(call, sent):
            faults.append("strict_ignored")
        results.append(result)
    if len(results) >= FAN_OUT:
        faults.append("fan_out")
    if len(results) > 1 and _has_duplicates(results, tools):
        faults.append("duplicate_call")
    return tuple(results), distinct(faults)


def _faults_of_words(
    reply: Reply, tools: Mapping[str, Tool], sent: Lowered, choice: Choice
) -> tuple[ModeName, ...]:
    """What is wrong with a reply that has no call."""
    faults: list[ModeName] = []
    if choice.mode == "required":
        faults.append("tool_choice_ignored")
    if tools and _has_call(reply, sent):
        faults.append("call_in_text")
    return tuple(faults)


def _one_too_many(call: Call, sent: Lowered, max_calls: int) -> CallResult:
    mode: ModeName = "tool_choice_ignored" if max_calls == 1 else "fan_out"
    named = Call(call.id, sent.author_name(call.name) or call.name, call.arguments)
    return reject(named, mode, f"A reply may hold {max_calls} at most.", "Ask again in a later reply.")


def _check(call: Call, tools: Mapping[str, Tool], sent: Lowered, choice: Choice) -> CallResult:
    name = sent.author_name(call.name)
    if name is None:
        return reject(call, "unknown_tool", f"There is no tool named {call.name!r}.", "Use a listed tool.")
    call = Call(call.id, name, call.arguments)
    if not choice.allows(name):
        allowed = ", ".join(map(sent.wire_name, choice.names))
        step = f"Use only {allowed}." if allowed else "Answer without tools."
        return reject(call, "tool_choice_ignored", f"{sent.wire_name(name)} may not be called now.", step)
    try:
        parsed = _parse(call)
    except ValueError as error:
        return reject(call, "invalid_json_arguments", f"The arguments are not valid JSON: {error}.")
    if not isinstance(parsed, dict):
        return reject(call, "arguments_not_object", "The arguments must be a JSON object.")

    arguments = sent.restore(name, parsed)
    if arguments is not parsed or not call.arguments.strip():
        call = Call(call.id, name, dumps(arguments).decode())
    try:
        errors = [_cause(error) for error in argument_errors(tools[name], arguments)]
    except (ArithmeticError, RecursionError, re.error) as error:
        return reject(call, "schema_violation", f"The arguments could not be checked: {error}.")
    if not errors:
        return CallResult(call, "valid", "", arguments)
    return _reject_arguments(call, arguments, errors, sent)


def _parse(call: Call) -> Any:
    return loads_strictly(call.arguments) if call.arguments.strip() else {}


def _reject_arguments(
    call: Call, arguments: Json, errors: "list[ValidationError]", sent: Lowered
) -> CallResult:
    """Reject a call. The record gets the author's names for properties, and the model those that it saw."""
    errors = sorted(errors, key=lambda error: error.validator not in _KEYWORD_MODES)[:3]
    mode = _KEYWORD_MODES.get(str(errors[0].validator), "schema_violation")
    steps = (*errors[0].absolute_path, *_missing(errors[0])[:1])
    if mode == "missing_required" and not arguments:
        mode = "empty_arguments"
    detail = _described(errors, {})
    # Conversion renames only the properties that are there, so the missing ones are put in first.
    for error in errors:
        for name in _missing(error):
            cast(Json, error.instance)[name] = None
    told = _described(errors, dict(_renames(arguments, sent.to_wire(call.name, arguments))))
    return replace(
        reject(call, mode, told), path=path_text(steps), steps=steps, detail=shorten(detail, MAX_DETAIL)
    )


def _described(errors: "list[ValidationError]", renames: Mapping[Any, str]) -> str:
    """Say where each error is and what is wrong there, with some properties under other names."""
    parts = []
    for error in errors:
        path = tuple(renames.get(step, step) for step in error.absolute_path)
        message = _shorten(error.message)
        for ours, theirs in renames.items():
            message = message.replace(repr(ours), repr(theirs))
        parts.append(f"{path_text(path)}: {message}")
    return "; ".join(parts)


def _missing(error: Any) -> list[str]:
    required = error.validator_value if error.validator == "required" else ()
    return [name for name in required if name not in error.instance]


def _renames(ours: Any, theirs: Any) -> Iterator[tuple[str, str]]:
    """Each property's two names. Conversion keeps the order of keys, and adds any of its own at the end."""
    if ours is not theirs and isinstance(ours, dict) and isinstance(theirs, dict):
        yield from ((old, new) for old, new in zip(ours, theirs, strict=False) if old != new)
        ours, theirs = list(ours.values()), list(theirs.values())
    if ours is not theirs and isinstance(ours, list) and isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=False):
            yield from _renames(*pair)


def _cause(error: "ValidationError") -> "ValidationError":
    """Look through a union to the one branch of the right type, as in an optional enum."""
    if not error.context:
        return error
    other_type = {e.relative_schema_path[0] for e in error.context if e.validator == "type" and not e.path}
    fitting = [
        e for e in error.context if e.relative_schema_path and e.relative_schema_path[0] not in other_type
    ]
    return _cause(fitting[0]) if len({e.relative_schema_path[0] for e in fitting}) == 1 else error


def _shorten(message: str) -> str:
    """Cut the middle out of a message, which starts with a value of any length and ends with the rule."""
    return shorten(message, 190, tail=125)


def reject(
    call: Call, mode: ModeName, detail: str, step: str = "Correct the arguments and call again."
) -> CallResult:
    content = error_content(mode, detail, retry=True, next_step=f"The call did not run. {step}")
    return CallResult(call, "rejected", content, mode=mode, detail=shorten(detail, MAX_DETAIL))


def _breaks_strict(call: Call, sent: Lowered) -> bool:
    """Whether a strict tool's call breaks the schema as it was sent, which is all that strict promises."""
    tool = next(tool for tool in sent.tools if tool.name == call.name)
    return tool.strict and not tool_validator(tool).is_valid(_parse(call))


def _has_duplicates(results: list[CallResult], tools: Mapping[str, Tool]) -> bool:
    valid = [r for r in results if r.status == "valid" and not tools[r.call.name].allow_repeats]
    return len({(result.call.name, canonical(result.arguments)) for result in valid}) < len(valid)


def _has_call(reply: Reply, sent: Lowered) -> bool:
    """Whether the model wrote a call that its server did not turn into one."""
    if reply.call_in_reasoning or has_call_markup(reply.text):
        return True
    return any(map(sent.author_name, names_called_in(reply.text)))
