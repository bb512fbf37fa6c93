"""Steps that the generated suites share."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..values import Case, Tool, distinct
from .arguments import distinct_arguments
from .prompts import Ask, asking, first_ask, why_not_askable
from .shortlists import size_of

NONE_ASKABLE = "no sampled tool can be asked for"
NO_SECOND_CALL = "the tools do not allow two different calls"


def varied(make: Callable[[int], Case]) -> Case:
    """Make a case from seed 0, and let it make the others that later repeats will play."""
    return replace(make(0), vary=make)


def easiest_first(tools: Sequence[Tool]) -> list[Tool]:
    """Sort the tools that can be asked for. A model makes a small read with the least hesitation."""
    askable = [tool for tool in tools if not why_not_askable(tool)]
    return sorted(askable, key=lambda tool: (tool.effect != "read", not first_ask(tool)[1], size_of(tool)))


def asking_alone(
    case: Case, asks: Sequence[Ask], preface: str = "", closing: str = "", *, style: int = 0
) -> Case:
    """Ask for these calls and offer no other tool, for a case that tests something besides the choice."""
    offered = distinct(tool for tool, _ in asks)
    return asking(replace(case, tools=offered), asks, preface, closing, style=style)


def two_asks(tool: Tool, others: Sequence[Tool]) -> list[Ask]:
    """Find two different calls, both to this tool if its arguments can vary. Empty if there is only one."""
    if len(different := distinct_arguments(tool, 2)) == 2:
        return [(tool, arguments) for arguments in different]
    partner = next((other for other in others if other != tool and not why_not_askable(other)), None)
    return [first_ask(tool), first_ask(partner)] if partner else []
