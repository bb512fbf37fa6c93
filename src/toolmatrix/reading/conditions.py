"""The limits within which a model can be used, and advice that changes no decision."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..cases.abilities import BY_PURPOSE, ability_named
from ..matrix.stopping import may_be_a_blip
from ..values import Json, Row
from .counting import Counted
from .notes import ConditionKind, Note, Share, Untried, failures_in
from .verdicts import Coverage


def conditions(cells: Sequence[Counted], findings: Sequence[Json], required: Sequence[str]) -> Iterator[Note]:
    rated = failures_in(row for each in cells for row in each.rated_rows)
    nothing_works = rated.of > 0 and rated.count == rated.of
    if not nothing_works:  # when every call fails, a failed probe says nothing about its ability
        yield from _abilities([each for each in cells if not (each.cell.waiver or each.twin)], required)
    yield from _schemas([each for each in cells if each.twin], findings)
    for waiver in dict.fromkeys(each.cell.waiver for each in cells if each.cell.waiver):
        yield Note("waived", waiver.case, quote=waiver.reason)


def untried(coverage: Coverage) -> Iterator[Note]:
    by_reason: dict[Untried, list[str]] = defaultdict(list)
    for tool, why in coverage.untried.items():
        by_reason[why].append(tool)
    for why, tools in by_reason.items():
        yield Note("untried", names=tuple(tools), untried=why)


def deviations(rows: Sequence[Row]) -> Iterator[Note]:
    for name in sorted({name for row in rows for name in row.deviations}):
        yield Note("deviation", name)


def unasked_writes(rows: Sequence[Row]) -> Iterator[Note]:
    """Name the unasked calls that did not make a no-go by themselves."""
    yield from _naming("unmarked_write", [row.unasked for row in rows])


def doubtful_writes(rows: Sequence[Row]) -> Iterator[Note]:
    """Name the writes that came with other values, or without the reads that the log made first."""
    yield from _naming("miswritten", [() if row.ability else row.miswritten for row in rows])
    yield from _naming("skipped_reads", [row.skipped for row in rows])


def advice(rows: Sequence[Row]) -> Iterator[Note]:
    if unmarked := sorted({name for row in rows for name in row.unmarked}):
        yield Note("mark_tools", names=tuple(unmarked))
    by_purpose = (row for row in rows if row.ability == BY_PURPOSE and row.outcome == "fail")
    for tool, other in sorted({(row.tool, row.confused_with) for row in by_purpose if row.confused_with}):
        yield Note("mix_up", tool or "", (other,))


def _naming(kind: ConditionKind, tools_per_trial: Sequence[Sequence[str]]) -> Iterator[Note]:
    """Name the tools, with the share of trials that had any."""
    if found := [tools for tools in tools_per_trial if tools]:
        names = tuple(sorted({name for tools in found for name in tools}))
        yield Note(kind, names=names, share=Share(len(found), len(tools_per_trial)))


def _abilities(cells: Sequence[Counted], required: Sequence[str]) -> Iterator[Note]:
    probes: dict[str, list[Row]] = defaultdict(list)
    for row in (row for each in cells for row in each.rows):
        if row.ability and row.ability != BY_PURPOSE and row.ability not in required:
            probes[row.ability].append(row)
    unclear, features = [], []
    for name, rows in probes.items():
        failures, ability = failures_in(rows), ability_named(name)
        # Stored runs may hold probes that failed for another reason.
        lacking = any(row.outcome == "fail" and not ability.signs.isdisjoint(row.modes) for row in rows)
        failed_only_once = failures.count == 1 and failures.of > 1
        if failed_only_once and any(map(may_be_a_blip, rows)):
            continue
        if lacking and ability.feature:
            features.append(ability.feature)
        elif lacking:
            yield Note("lacks", name, share=failures)
        elif failures.count == failures.of and any(row.modes for row in rows if row.outcome != "error"):
            unclear.append(name)
    if features:
        yield Note("keywords", names=tuple(features))
    if unclear:
        yield Note("unconfirmed", names=tuple(unclear))


def _schemas(as_written: Sequence[Counted], findings: Sequence[Json]) -> Iterator[Note]:
    """Say what the schemas need. Trials of both forms, if there are any, count for more than lint."""
    if as_written:
        needed = any(map(_conversion_helps, as_written))
    else:
        needed = any(finding["level"] in ("converted", "loss") for finding in findings)
    if needed:
        yield Note("needs_conversion")
    if tools := sorted({f["tool"] or "this many tools" for f in findings if f["level"] == "impossible"}):
        yield Note("cannot_take", names=tuple(tools))


def _conversion_helps(written: Counted) -> bool:
    working = {(row.case, row.tool or "") for row in written.twin or () if row.outcome == "pass"}
    for key, member in written.cell.members.items():
        never_passed = member.count.failed and not member.count.passed
        if key in working and (never_passed or member.state == "bad"):
            return True
    converted = failures_in(written.twin or ())
    converted_works = converted.of - converted.count > written.cell.bad_rate * converted.of
    return written.cell.together_state == "bad" and converted_works
