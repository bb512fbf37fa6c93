"""Decide which calls of a reply may run. Nothing is repaired, and the author's schema has the last word."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

from .jsontext import canonical, dumps, loads_strictly
from .schema import Lowered
from .validators import tool_validator
from .values import Call, CallResult, Choice, Json, Reply, Tool

if TYPE_CHECKING:
    from jsonschema import ValidationError

FAN_OUT = 5
MAX_DETAIL = 600
SCHEMA_MODES = ("empty_arguments", "missing_required", "invalid_enum", "schema_violation")

_KEYWORD_MODES = {"required": "missing_required", "enum": "invalid_enum", "const": "invalid_enum"}
_CALL_MARKUP = re.compile(
    r"<tool_call>|<function=|<invoke name=|\[TOOL_CALLS\]|<\|python_tag\|>|```tool_code"
)
_CALL_JSON = re.compile(r'\{\s*"name"\s*:\s*"([^"]{1,128})"\s*,\s*"(?:arguments|parameters|input|args)"\s*:')


def error_content(kind: str, detail: str, *, retry: bool, next_step: str, **more: Any) -> str:
    """The structured result that tells a model why its call gave no answer."""
    error = {"type": kind, "detail": detail[:MAX_DETAIL], "retryable": retry, "next_step": next_step}
    return dumps({"error": error | more}).decode()


def review(
    reply: Reply, tools: Mapping[str, Tool], sent: Lowered, choice: Choice, max_calls: int | None = None
) -> tuple[tuple[CallResult, ...], tuple[str, ...]]:
    """Mark each call valid or rejected, and name what is wrong with the reply as a whole."""
    if reply.failure:
        return (), ()
    if not reply.tool_calls:
        in_text = ["call_in_text"] if tools and _has_call(reply.text, sent) else []
        return (), (*(["tool_choice_ignored"] if choice.mode == "required" else []), *in_text)

    results, faults = [], []
    for position, call in enumerate(reply.tool_calls):
        if max_calls is None or position < max_calls:
            result = _check(call, tools, sent, choice)
        else:
            mode = "tool_choice_ignored" if max_calls == 1 else "fan_out"
            named = Call(call.id, sent.author_name(call.name) or call.name, call.arguments)
            result = _reject(
                named, mode, f"A reply may hold {max_calls} at most.", "Ask again in a later reply."
            )
        if result.mode in SCHEMA_MODES and _breaks_strict(call, sent):
            faults.append("strict_ignored")
        results.append(result)
    if len(results) >= FAN_OUT:
        faults.append("fan_out")
    if len(results) > 1 and _has_duplicates(results, tools):
        faults.append("duplicate_call")
    return tuple(results), tuple(dict.fromkeys(faults))


def _check(call: Call, tools: Mapping[str, Tool], sent: Lowered, choice: Choice) -> CallResult:
    name = sent.author_name(call.name)
    if name is None:
        return _reject(call, "unknown_tool", f"There is no tool named {call.name!r}.", "Use a listed tool.")
    call = Call(call.id, name, call.arguments)
    if not choice.allows(name):
        allowed = ", ".join(map(sent.wire_name, choice.names))
        step = f"Use only {allowed}." if allowed else "Answer without tools."
        return _reject(call, "tool_choice_ignored", f"{name} may not be called now.", step)
    try:
        parsed = _parse(call)
    except ValueError as error:
        return _reject(call, "invalid_json_arguments", f"The arguments are not valid JSON: {error}.")
    if not isinstance(parsed, dict):
        return _reject(call, "arguments_not_object", "The arguments must be a JSON object.")

    arguments = sent.restore(name, parsed)
    if arguments is not parsed or not call.arguments.strip():
        call = Call(call.id, name, dumps(arguments).decode())
    errors = [_cause(error) for error in islice(tool_validator(tools[name]).iter_errors(arguments), 20)]
    return _reject_arguments(call, arguments, errors) if errors else CallResult(call, "valid", "", arguments)


def _parse(call: Call) -> Any:
    return loads_strictly(call.arguments) if call.arguments.strip() else {}


def _reject_arguments(call: Call, arguments: Json, errors: "list[ValidationError]") -> CallResult:
    errors.sort(key=lambda error: error.validator not in _KEYWORD_MODES)
    first = errors[0]
    mode = _KEYWORD_MODES.get(str(first.validator), "schema_violation")
    path = first.json_path
    if mode == "missing_required":
        absent: Any = first.validator_value
        path += "." + next(name for name in absent if name not in first.instance)  # type: ignore[operator]
        mode = mode if arguments else "empty_arguments"
    detail = "; ".join(f"{error.json_path}: {_shorten(error.message)}" for error in errors[:3])
    return _reject(call, mode, detail, path=path)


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
    """A message starts with the value, which may be long, and ends with the rule."""
    return message if len(message) <= 190 else f"{message[:60]} … {message[-125:]}"


def _reject(
    call: Call, mode: str, detail: str, step: str = "Correct the arguments and call again.", path: str = ""
) -> CallResult:
    content = error_content(mode, detail, retry=True, next_step=f"The call did not run. {step}")
    return CallResult(call, "rejected", content, mode=mode, path=path, detail=detail[:MAX_DETAIL])


def _breaks_strict(call: Call, sent: Lowered) -> bool:
    """Strict answers for the schema as sent, not for constraints that conversion had to take out."""
    tool = next(tool for tool in sent.tools if tool.name == call.name)
    return tool.strict and not tool_validator(tool).is_valid(_parse(call))


def _has_duplicates(results: list[CallResult], tools: Mapping[str, Tool]) -> bool:
    valid = [r for r in results if r.status == "valid" and not tools[r.call.name].allow_repeats]
    return len({(result.call.name, canonical(result.arguments)) for result in valid}) < len(valid)


def _has_call(text: str, sent: Lowered) -> bool:
    return bool(_CALL_MARKUP.search(text)) or any(map(sent.author_name, _CALL_JSON.findall(text)))
