"""The table of suites, and the sample of tools that generated cases are made for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal

from ..values import Case, InputError, Tool, digest
from ..values.spelling import did_you_mean
from .core import core_cases
from .handoffs import HANDOFF, PARALLEL, REASONING, handoff_cases
from .incompatibility import incompatibility_cases
from .keywords import keyword_cases
from .planting import plant
from .prompts import first_ask, why_not_askable

Tools = Sequence[Tool]


@dataclass(frozen=True, slots=True)
class Suite:
    about: str
    make: Callable[[Tools, Tools], Iterable[Case]] | None = None  # from all the tools and the sampled ones
    evidence: Literal["wire", "behaviour"] = "wire"
    default: bool = False
    uses_catalogue: bool = True
    paired: bool = False  # every ordered pair of aliases plays it
    pooled: bool = False  # its cases are rated together, unless the policy names one
    spot_checks: tuple[str, ...] = ()  # cases that look for a plain defect, so a few passes clear them
    section: str = ""  # of the matrix, if it has one to itself
    tests_keywords: bool = False  # its schemas are our own, and are only ever sent as written
    quotes_logs: bool = False  # its trials may hold the words of the user's customers


REPLAY = "replay"

SUITES = {
    "core": Suite(
        "Calls to every tool, their results, and the loop's guards.",
        core_cases,
        default=True,
        spot_checks=("text_only", "long_list"),
    ),
    "incompatibility": Suite(
        "Tool choice, parallel calls, strict mode and streams.", incompatibility_cases, default=True
    ),
    "keywords": Suite(
        "Which JSON Schema features get through.",
        keyword_cases,
        uses_catalogue=False,
        section="Schema keywords",
        tests_keywords=True,
    ),
    HANDOFF: Suite(
        "A conversation begun on one model and continued on another.",
        handoff_cases,
        paired=True,
        spot_checks=(PARALLEL, REASONING),
    ),
    REPLAY: Suite(
        "The steps of your logged conversations.",
        evidence="behaviour",
        uses_catalogue=False,
        section="Logged steps",
        quotes_logs=True,
    ),
}

_OWN_CASES = Suite("Your own cases.", evidence="behaviour", pooled=True)


def suite_of(name: str) -> Suite:
    """Look a suite up. Users may file their own cases under any other name."""
    return SUITES.get(name, _OWN_CASES)


def make_cases(suite: str, tools: Tools, sampled: Tools) -> list[Case]:
    make = suite_of(suite).make
    if make is None:
        raise InputError(f"There is no generated suite {suite!r}.{did_you_mean(suite, SUITES)}")
    return list(make(tools, sampled))


def sample_tools(tools: Sequence[Tool], size: int | None) -> tuple[Tool, ...]:
    """Pick a mix that lets every case apply, in catalogue order. A size of None takes them all."""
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
