"""The reasons, conditions and advice of a verdict. Each is a value, and `phrases` puts it into words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from ..values import ModeName, Outcome, Row, Run
from ..values.sequences import commonest

ReasonKind = Literal[
    "unsafe",
    "unasked_write",
    "failing",
    "more_failing",
    "wavered",
    "enough",
    "unfinished",
    "outage",
    "between_rates",
    "too_few",
    "still_open",
    "nothing_rated",
    "only_probes",
    "no_tool_tried",
    "requirement_untested",
    "target_is_no_go",
    "log_clears_nobody",
    "probes",
    "finding",
    "agreement",
    "worse_than_baseline",
    "unexplained_writes",
    "no_yardstick",
    "differing_step",
    "too_few_steps",
    "broken_writes",
]
ConditionKind = Literal[
    "untried",
    "lacks",
    "keywords",
    "unconfirmed",
    "needs_conversion",
    "cannot_take",
    "deviation",
    "waived",
    "unmarked_write",
    "miswritten",
    "skipped_reads",
    "limit",
    "explained_writes",
    "small_log",
    "other_routes",
]
AdviceKind = Literal["mark_tools", "mix_up", "add_baseline"]
Steps = Literal["writes", "others", "all"]  # of a log: those with a logged write, the rest, or both
WhyUntried = Literal["skipped", "outage", "other_route", "run_ended", "not_sampled", "not_asked_for"]


@dataclass(frozen=True, slots=True)
class Share:
    count: int = 0
    of: int = 0


@dataclass(frozen=True, slots=True)
class Untried:
    """Why a tool was never tried."""

    why: WhyUntried
    quote: str = ""  # the reason that a skipped case gave


@dataclass(frozen=True, slots=True)
class Note:
    kind: ReasonKind | ConditionKind | AdviceKind
    subject: str = ""  # the case, ability, deviation, alias or place in a log that it is about
    names: tuple[str, ...] = ()  # of tools, or of the cases in a file
    share: Share = Share()  # mostly the trials that failed, of those rated
    other: Share | None = None  # the baseline's, beside `share`
    mode: ModeName | None = None  # the commonest
    required: str | None = None  # the ability that the policy requires, where its probe failed
    untried: Untried | None = None
    steps: Steps = "all"  # the replayed steps that `share` counts
    step: int = 0  # a logged reply's position in its conversation
    quote: str = ""  # a trial's reason, an endpoint's message or a waiver's


def failures_in(rows: Iterable[Row]) -> Share:
    outcomes = [row.outcome for row in rows]
    failed = outcomes.count("fail")
    return Share(failed, failed + outcomes.count("pass"))


def commonest_mode(rows: Sequence[Row], outcome: Outcome) -> ModeName | None:
    """Find the commonest deciding mode."""
    modes = commonest(row.modes[0] for row in rows if row.outcome == outcome and row.modes)
    return next(iter(modes), None)


def unfinished(run: Run, trials: int) -> list[Note]:
    """Say that the run stopped, or that it has had fewer trials than a fixed plan asks for."""
    planned = run.settings.get("planned", 0)
    if run.stopped:
        return [Note("unfinished", quote=run.stopped)]
    if run.settings.get("repeats") and trials < planned:
        return [Note("unfinished", share=Share(trials, planned))]
    return []


def outage_in(rows: Sequence[Row]) -> list[Note]:
    errors = [row for row in rows if row.outcome == "error"]
    if not errors:
        return []
    quoted = next((row for row in errors if row.requests), errors[0])  # one that met the endpoint itself
    share = Share(len(errors), len(rows))
    return [Note("outage", share=share, mode=commonest_mode(errors, "error"), quote=quoted.reason)]
