"""The core suite: one case that needs no tool, and seven for each sampled tool."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..values import Case, Choice, Tool
from .arguments import distinct_arguments, sample_arguments
from .planting import plant
from .prompts import AT_ONCE, IN_WORDS, Ask, expected, first_ask, prompt, why_not_askable

_GREETING = "Good morning! I have nothing for you to do yet, so just say hello back."
_PER_TOOL = (
    Case("valid_call", "core"),
    Case("missing_required", "core", inject="missing_required"),
    Case("invalid_enum", "core", inject="invalid_enum"),
    Case("unknown_tool", "core", inject="unknown_tool"),
    Case("parallel_calls", "core", parallel=True, ability="parallel_calls"),
    Case("forced_choice", "core", ability="forced_calls"),
    Case("idempotent_retry", "core", inject="duplicate_side_effect"),
)


def core_cases(tools: Sequence[Tool], sampled: Sequence[Tool]) -> Iterator[Case]:
    yield Case("text_only", "core", prompt([], _GREETING), expect=())
    partners = sorted([*sampled, *tools], key=lambda tool: tool.effect != "read")
    for tool in sampled:
        for blank in _PER_TOOL:
            yield _filled(replace(blank, tool=tool.name), tool, partners)


def two_asks(tool: Tool, others: Sequence[Tool]) -> list[Ask]:
    """Two different calls: both to this tool if its arguments can vary. Empty if there is no second call."""
    if len(varied := distinct_arguments(tool, 2)) == 2:
        return [(tool, arguments) for arguments in varied]
    partner = next((other for other in others if other != tool and not why_not_askable(other)), None)
    return [first_ask(tool), first_ask(partner)] if partner else []


def _filled(case: Case, tool: Tool, others: Sequence[Tool]) -> Case:
    if reason := why_not_askable(tool):
        return replace(case, skip=reason)
    asks, preface = [first_ask(tool)], ""
    # A guard has values of its own, so that no two cases send the same request.
    seed = [blank.name for blank in _PER_TOOL].index(case.name)
    if case.inject:
        asks = [(tool, sample_arguments(tool, seed) or asks[0][1])]
    match case.name:
        case "missing_required":
            asks, reason = _plantable(case.name, tool, seed), "it has no required argument to remove"
        case "invalid_enum":
            asks, reason = _plantable(case.name, tool, seed), "it has no enum to break"
        case "parallel_calls":
            asks, preface = two_asks(tool, others), AT_ONCE
            reason = "its arguments cannot vary, and there is no other tool to call with it"
        case "forced_choice":
            case, preface = replace(case, choice=Choice("required", (tool.name,))), IN_WORDS
        case "idempotent_retry" if tool.effect == "read":
            asks, reason = [], "it is marked as a read, so running it twice does no harm"
        case "idempotent_retry" if tool.allow_repeats:
            asks, reason = [], "it is marked as a write that may repeat"
    if not asks:
        return replace(case, skip=reason)
    return replace(case, messages=prompt(asks, preface), expect=expected(asks))


def _plantable(mode: str, tool: Tool, own_seed: int) -> list[Ask]:
    """Another seed may take the branch of a union that has something to break."""
    for seed in (own_seed, 0, 1):
        arguments = sample_arguments(tool, seed)
        if arguments is not None and plant(mode, tool, arguments, ()):
            return [(tool, arguments)]
    return []
