"""Lint is conversion with the new schemas thrown away, so the two cannot disagree."""

from collections.abc import Iterable, Sequence

from ..values import TARGETS, Finding, Target, Tool
from .advice import advise
from .lowering import lower

# The status of a tool whose worst finding has this level, from best to worst.
STATUSES = {
    "advice": "as written",
    "converted": "converted",
    "loss": "converted with a loss",
    "impossible": "impossible",
}
_RANKS = {level: rank for rank, level in enumerate(STATUSES)}


def lint(
    tools: Iterable[Tool], targets: Iterable[Target] = TARGETS, *, strict: bool = False
) -> list[Finding]:
    """What each target does not take as written, then design advice, whose target is empty."""
    catalogue = tuple(tools)
    found = [finding for target in targets for finding in lower(catalogue, target, strict=strict).findings]
    return [*found, *advise(catalogue)]


def statuses(
    tools: Sequence[Tool], targets: Sequence[Target], findings: Iterable[Finding]
) -> dict[str, dict[str, str]]:
    """For each tool's name and each target, one of the values of STATUSES."""
    worst: dict[tuple[str, str], str] = {}
    for finding in sorted(findings, key=lambda finding: _RANKS[finding.level]):
        worst[finding.tool, finding.target] = finding.level
    return {
        tool.name: {target: STATUSES[worst.get((tool.name, target), "advice")] for target in targets}
        for tool in tools
    }
