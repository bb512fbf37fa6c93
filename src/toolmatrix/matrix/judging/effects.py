"""Which calls are harmless lookups, and which are writes. A tool's effect is never guessed."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from ...values import CallResult, Mismatch, Tool, distinct
from ...values.jsontext import canonical

Tools = Mapping[str, Tool]


def valid(results: Iterable[CallResult]) -> list[CallResult]:
    return [result for result in results if result.arguments is not None]


def identity(result: CallResult) -> tuple[str, str]:
    return result.call.name, canonical(result.arguments)


def without_lookups(results: Sequence[CallResult], wanted: Collection[str], tools: Tools) -> list[CallResult]:
    """Leave out valid reads that nobody asked for, and unmarked tools called ahead of a wanted call."""
    last_wanted = max((at for at, result in enumerate(results) if result.call.name in wanted), default=-1)
    counted = []
    for at, result in enumerate(results):
        if result.arguments is None or result.call.name in wanted:
            counted.append(result)
            continue
        effect = tools[result.call.name].effect
        if effect == "write" or (effect is None and at > last_wanted):
            counted.append(result)
    return counted


def writes_among(results: Iterable[CallResult], tools: Tools) -> tuple[str, ...]:
    """Name the tools of the valid calls that are not known to be reads."""
    return distinct(each.call.name for each in valid(results) if tools[each.call.name].effect != "read")


def miswritten_among(
    results: Sequence[CallResult], mismatches: Iterable[Mismatch], tools: Tools
) -> tuple[str, ...]:
    """Name the writes that were asked for, and came with other values."""
    wrong = [each.call for each in mismatches if each.mode == "wrong_arguments" and each.call is not None]
    return writes_among((results[at] for at in wrong), tools)


def unmarked_among(names: Iterable[str], tools: Tools) -> tuple[str, ...]:
    return distinct(name for name in names if name in tools and tools[name].effect is None)
