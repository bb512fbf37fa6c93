"""The generated suites, and the sample of tools that they are made for."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from ..values import Case, InputError, Tool, digest
from ..values.spelling import did_you_mean
from .core import core_cases
from .incompatibility import incompatibility_cases
from .keywords import FEATURES, keyword_cases
from .planting import plant
from .prompts import first_ask, why_not_askable

_MAKERS = {"core": core_cases, "incompatibility": incompatibility_cases, "keywords": keyword_cases}
SUITES = tuple(_MAKERS)

# What it means when a probe of each ability fails, worded to follow a model's name.
ABILITIES = {
    "forced_calls": "cannot be forced to call a tool",
    "parallel_calls": "does not make two calls in one reply",
    "fan_out": "does not make six calls in one reply",
    "required_choice": "cannot be required to make a call",
    "none_choice": "cannot be kept from calling tools",
    "allowed_subset": "cannot be limited to some of the tools",
    "parallel_off": "cannot be limited to one call in a reply",
    "strict": "does not enforce strict schemas",
    "streaming": "does not stream long arguments intact",
    "any_request": "cannot be sent every case's messages and options as they are written",
    **{f"keyword:{feature}": f"does not honour the schema feature {feature}" for feature in FEATURES},
}


def make_cases(suite: str, tools: Sequence[Tool], sampled: Sequence[Tool]) -> list[Case]:
    if suite not in _MAKERS:
        raise InputError(f"There is no generated suite {suite!r}.{did_you_mean(suite, SUITES)}")
    return list(_MAKERS[suite](tools, sampled))


def sample_tools(tools: Sequence[Tool], size: int | None) -> tuple[Tool, ...]:
    """A mix that lets every case apply, in catalogue order. None takes them all."""
    if size is None or size >= len(tools):
        return tuple(tools)
    # Drawn by name, so that adding a tool to the catalogue leaves most of the sample, and so of a baseline.
    drawn = sorted(tools, key=lambda tool: digest(tool.name))

    def usable() -> Iterator[Tool]:
        return (tool for tool in drawn if not why_not_askable(tool))

    mix = chain(
        islice((tool for tool in usable() if tool.effect == "write" and not tool.allow_repeats), 1),
        islice((tool for tool in usable() if plant("invalid_enum", *first_ask(tool), ())), 1),
        islice((tool for tool in usable() if tool.effect == "read"), 1),
        islice(usable(), size),
        drawn,
    )
    chosen = set(list(dict.fromkeys(mix))[:size])
    return tuple(tool for tool in tools if tool in chosen)
