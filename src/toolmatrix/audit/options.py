"""Probes of the options that go up with a request: tool_choice, strict and the parallel switch."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..dialects import facts_of
from ..simulator import Conversation
from ..values import Choice, Request
from .probe import WEATHER, Link, Probe, Trip, lost, usable

_TOOLS = (WEATHER, replace(WEATHER, name="get_time"), replace(WEATHER, name="get_population"))
_NAMES = tuple(tool.name for tool in _TOOLS)
_SUBSET = (WEATHER.name, "get_time")


class _Effect(NamedTuple):
    """What a tool_choice comes to, however it was spelt."""

    allowed: frozenset[str]
    required: bool

    def __str__(self) -> str:
        if not self.allowed:
            return "no call"
        which = "any tool" if len(self.allowed) == len(_NAMES) else " or ".join(sorted(self.allowed))
        return f"{'must' if self.required else 'may'} call {which}"


async def _offer(link: Link, request: Request, ability: str) -> Trip:
    """A gateway that openly refuses an option misleads nobody, so that is a condition."""
    trip = await link.send(request)
    if not trip.record:
        raise lost("option_dropped", trip.refusal().judgement.reason, ability)
    return usable(trip)


async def _choice(choice: Choice, ability: str, link: Link) -> None:
    trip = await _offer(link, Request((), _TOOLS, choice), ability)
    wanted, got = _effect(choice.mode, choice.names or _NAMES), _effect_of(trip.arrived)
    if got == wanted:
        return
    change = f'tool_choice asked for "{wanted}", and arrived as "{got}"'
    widened = got == _effect(choice.mode, _NAMES)
    if choice.names == _SUBSET and widened and ability in facts_of(link.dialect).lacks:
        raise lost("option_dropped", f"{change}: {link.dialect} has no subset. {trip.openness}", ability)
    raise lost("tool_choice_ignored", f"{change}. {trip.openness}")


def _effect_of(arrived: Conversation) -> _Effect:
    """Read the choice that arrived. Leaving tools out is as good as naming the others."""
    return _effect(arrived.choice, arrived.allowed or tuple(arrived.tools))


def _effect(mode: str, allowed: tuple[str, ...]) -> _Effect:
    if mode == "none" or not allowed:
        return _Effect(frozenset(), required=False)
    return _Effect(frozenset(allowed), required=mode == "required")


async def _strict(link: Link) -> None:
    trip = await _offer(link, Request((), (replace(WEATHER, strict=True),)), "strict")
    if not any(map(trip.arrived.is_strict, trip.arrived.tools)):
        form = "the mode VALIDATED" if facts_of(link.dialect).strict_per_request else "strict on the tool"
        raise lost(
            "option_dropped", f"strict was dropped, though {link.dialect} takes {form}. {trip.openness}"
        )


async def _strict_unset(link: Link) -> None:
    trip = await link.ask(Request((), (WEATHER,)))
    if any(map(trip.arrived.is_strict, trip.arrived.tools)):
        raise lost("schema_altered", f"A tool that is not strict arrived as strict. {trip.openness}")
    declared = trip.record.body.get("tools", ()) if trip.record else ()
    if facts_of(link.dialect).strict_by_default and any(tool.get("strict") is None for tool in declared):
        reason = "The tool arrived with no strict flag, which Responses takes as strict where it can."
        raise lost("schema_altered", f"{reason} {trip.openness}")


async def _parallel_off(link: Link) -> None:
    trip = await _offer(link, Request((), (WEATHER,), parallel=False), "parallel_off")
    if not trip.arrived.parallel:
        return
    change = "parallel_tool_calls: false was dropped"
    if "parallel_off" in facts_of(link.dialect).lacks:
        reason = f"{change}: {link.dialect} has no such switch. {trip.openness}"
        raise lost("option_dropped", reason, "parallel_off")
    raise lost("option_dropped", f"{change}. {trip.openness}")


async def _parallel_on(link: Link) -> None:
    trip = await _offer(link, Request((), (WEATHER,), parallel=True), "parallel_calls")
    if not trip.arrived.parallel:
        raise lost("option_dropped", f"parallel_tool_calls: true arrived as false. {trip.openness}")


PROBES: dict[str, Probe] = {
    "choice_auto": partial(_choice, Choice(), "auto_choice"),
    "choice_none": partial(_choice, Choice("none"), "none_choice"),
    "choice_required": partial(_choice, Choice("required"), "required_choice"),
    "choice_named": partial(_choice, Choice("required", ("get_time",)), "forced_calls"),
    "choice_subset": partial(_choice, Choice("auto", _SUBSET), "allowed_subset"),
    "choice_subset_required": partial(_choice, Choice("required", _SUBSET), "allowed_subset"),
    "strict": _strict,
    "strict_unset": _strict_unset,
    "parallel_off": _parallel_off,
    "parallel_on": _parallel_on,
}
