"""The decision as a value. The terminal, the panel, the report, JUnit and `recommend` all show this one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..values import Row
from ..values.wording import counted
from .notes import Note, Share, Untried
from .phrases import in_words
from .wording import one_line

Word = Literal["go", "go with conditions", "no-go", "undecided"]
Standing = Literal[
    "go",
    "go with conditions",
    "clean",
    "doubtful",
    "unrated",
    "no-go",
    "logged failures",
    "logged passes",
    "logged outages",
]


class Look(NamedTuple):
    decision: Word
    tone: str  # a colour of the report's
    badge: str
    meaning: str


# A standing splits "undecided" by what has been seen so far. They are in the order in which to show them.
STANDINGS: dict[Standing, Look] = {
    "go": Look("go", "go", "✓ Go", "Passed what was tested."),
    "go with conditions": Look(
        "go with conditions",
        "go",
        "◇ Go with conditions",
        "Passed what was tested, within the limits listed.",
    ),
    "clean": Look("undecided", "pass", "? Undecided", "No rated call failed, but that is not yet enough."),
    "doubtful": Look(
        "undecided",
        "mixed",
        "? Undecided",
        "Something failed or differed, but there is not enough evidence to rule.",
    ),
    "unrated": Look("undecided", "error", "? Undecided", "No pass rate could be measured."),
    "no-go": Look("no-go", "fail", "✗ No-go", "Cannot be used as it is."),
    "logged failures": Look("undecided", "mixed", "◐ Failures", "Some requests failed a check."),
    "logged passes": Look("undecided", "pass", "✓ Well formed", "Every rated request passed."),
    "logged outages": Look("undecided", "error", "! Not rated", "No request could be rated."),
}


@dataclass(frozen=True, slots=True)
class Coverage:
    """What evidence a verdict has, and how much."""

    tried: tuple[str, ...] = ()  # tools
    untried: Mapping[str, Untried] = field(default_factory=dict)  # by tool
    wire: bool = False  # whether generated cases were rated
    cases: int = 0  # of the user's own
    steps: int = 0  # of the user's logs
    conversations: int = 0

    @property
    def behaviour(self) -> bool:
        return bool(self.cases or self.steps)

    def sentence(self, *, cleared: bool) -> str:
        tools = f"{len(self.tried):,} of {counted(len(self.tried) + len(self.untried), 'tool')} tried"
        if not self.behaviour:
            start = "Compatible with these tools" if cleared else "Wire evidence only"
            return f"{start} ({tools}); behaviour not tested."
        sources = []
        if self.steps:
            sources.append(
                f"{counted(self.steps, 'step')} of {counted(self.conversations, 'logged conversation')}"
            )
        if self.cases:
            sources.append(f"{self.cases:,} of your cases")
        kinds = "Wire tested, and behaviour" if self.wire else "Behaviour tested"
        return f"{kinds} on {' and '.join(sources)} ({tools})."


@dataclass(frozen=True, slots=True)
class Replayed:
    """Agreement with the log, in telling steps. The baseline's is None where it was not needed or named."""

    baseline: str | None
    writes: Share
    others: Share
    baseline_writes: Share | None
    baseline_others: Share | None
    differences: tuple[Row, ...]  # the worst first
    usable: Share  # of all rated steps, those with no refusal and no invalid call
    baseline_usable: Share


@dataclass(frozen=True, slots=True)
class Verdict:
    model: str
    source: str | None  # if set, the verdict is on failing over from this alias to `model`
    standing: Standing
    reason_notes: tuple[Note, ...] = ()
    condition_notes: tuple[Note, ...] = ()
    advice_notes: tuple[Note, ...] = ()
    coverage: Coverage | None = None  # None for a failover direction, an audited route and an import
    passed: Share = field(default_factory=Share)  # of the trials that make its pass rate
    replayed: Replayed | None = None

    @property
    def decision(self) -> Word:
        return STANDINGS[self.standing].decision

    @property
    def cleared(self) -> bool:
        return self.decision in ("go", "go with conditions")

    @property
    def subject(self) -> str:
        return self.model if self.source is None else f"{self.source} → {self.model}"

    @property
    def scope(self) -> str:
        """What the decision covers, in words. It goes wherever the decision is shown."""
        return self.coverage.sentence(cleared=self.cleared) if self.coverage else ""

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.reason_notes, *self.condition_notes, *self.advice_notes)

    @property
    def reasons(self) -> tuple[str, ...]:
        return tuple(map(in_words, self.reason_notes))

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(map(in_words, self.condition_notes))

    @property
    def advice(self) -> tuple[str, ...]:
        return tuple(map(in_words, self.advice_notes))

    def __str__(self) -> str:
        lines = [self.scope, *self.reasons]
        lines += [f"Condition: {condition}" for condition in self.conditions]
        lines += [f"Advice: {advice}" for advice in self.advice]
        shown = [one_line(line, 3000) for line in lines if line]
        return "\n  ".join([f"{self.subject}: {self.decision}", *shown])


@dataclass(frozen=True, slots=True)
class Decision:
    verdicts: list[Verdict]
    complete: bool = True  # the run finished, and rated something

    @property
    def outcome(self) -> Literal["go", "no-go", "undecided"]:
        """The worst of the verdicts. With none at all, it is undecided."""
        found = {verdict.decision for verdict in self.verdicts}
        if "no-go" in found:
            return "no-go"
        return "undecided" if "undecided" in found or not found else "go"

    @property
    def exit_code(self) -> int:
        """What a gate exits with: 1 for any no-go, 3 for any undecided, and otherwise 0."""
        return {"go": 0, "no-go": 1, "undecided": 3}[self.outcome]

    def exit_status(self, *, gate: bool) -> int:
        """Give the exit code of a run. Without a gate, it only tells whether the run could be made."""
        if gate:
            return self.exit_code
        return 0 if self.complete else 3

    def __str__(self) -> str:
        return "\n".join(map(str, self.verdicts))
