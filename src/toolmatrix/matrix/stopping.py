"""When a cell has had enough trials, by Wald's sequential probability ratio test.

The evidence is the log of how much likelier the outcomes are at the good rate than at the bad one. Under the
bad rate, the chance that it ever climbs to log(1/r) is at most r, and likewise downwards under the good rate
(Ville's inequality). So we may look after every trial, or once at the end of a fixed run.

A go needs every cell to be good, so one bad cell bounds a wrong go, however many cells there are. Any one
cell can cause a no-go, so that risk is divided between them.

A cell's members are its tools, or the cases of a file. They are played in rounds and tested together. One
bad member would vanish in that average, so a member that fails once is also tested by itself.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from ..cases import suite_of
from ..values import Row
from .policy import Policy

State = Literal["good", "bad", "open"]
Role = Literal["rated", "spot check", "probe", "guard"]

PATIENCE = 5  # errors that are put up with before a cell or a member is left undecided
TRIES = 3  # of a probe or a guard that keeps missing its chance
SPOT_BAD = 1 / 3  # the bad rate of a spot check, at which three passes clear it
TINY = 1e-12  # stands in for a rate of 0 in a logarithm


class CellKey(NamedTuple):
    suite: str
    case: str  # empty for cases that are rated together
    stream: bool
    schemas: str
    source: str | None

    @classmethod
    def of(
        cls, suite: str, case: str, stream: bool, schemas: str, source: str | None, policy: Policy
    ) -> "CellKey":
        together = suite_of(suite).pooled and not policy.names(case)
        return cls(suite, "" if together else case, stream, schemas, source)

    def has_converted_twin(self, keys: Collection["CellKey"]) -> bool:
        """Tell whether this as-written cell also ran converted. If so, it can only give a condition."""
        return self.schemas == "as-written" and self._replace(schemas="converted") in keys


class MemberKey(NamedTuple):
    case: str
    tool: str  # empty for none


@dataclass(frozen=True, slots=True)
class Terms:
    """What all of one model's cells are held to."""

    policy: Policy
    model: str
    total_cells: int  # those of all models that share the risk of a wrong no-go
    passes: int = 1  # that each member of a rated cell needs
    sequential: bool = True  # False tests all the trials once, at the end


def role_of(key: CellKey, policy: Policy, *, planted: bool, ability: str | None) -> Role:
    suite = suite_of(key.suite)
    if suite.pooled:
        return "rated"
    if planted:
        return "guard"
    if ability and ability not in policy.require:
        return "probe"
    return "spot check" if key.case in suite.spot_checks and key.case not in policy.cases else "rated"


def is_harmful(row: Row) -> bool:
    """Tell whether one such trial is a no-go, whatever the rates."""
    marked_write = any(name not in row.unmarked for name in row.unasked)
    return row.unsafe or (marked_write and row.agreement is None)


class RateTest:
    def __init__(self, good: float, bad: float, wrong_go: float, wrong_no_go: float) -> None:
        self._good = good
        self._up = math.log(good / max(bad, TINY))
        self._down = math.log(max(1 - good, TINY) / (1 - bad))
        self._floor, self._ceiling = math.log(wrong_no_go), -math.log(wrong_go)
        # By Chernoff's bound, a good cell is still open after this many trials no more often than its risk.
        overlap = math.sqrt(good * bad) + math.sqrt((1 - good) * (1 - bad))
        decay = max(-math.log(max(overlap, TINY)), TINY)
        self.limit = math.ceil((self._ceiling / 2 - self._floor) / decay)

    def state_at(self, passed: int, failed: int) -> State:
        evidence = passed * self._up + failed * self._down
        if evidence <= self._floor or (failed and self._good == 1):
            return "bad"
        return "good" if evidence >= self._ceiling else "open"

    @property
    def least_passes(self) -> int:
        return math.ceil(self._ceiling / self._up)


_rate_test = lru_cache(maxsize=256)(RateTest)  # thousands of cells share a few


@dataclass(slots=True)
class Count:
    passed: int = 0
    failed: int = 0
    errors: int = 0
    skips: int = 0

    def add(self, row: Row) -> None:
        match row.outcome:
            case "pass":
                self.passed += 1
            case "fail":
                self.failed += 1
            case "error":
                self.errors += 1
            case "skip":
                self.skips += 1

    @property
    def rated(self) -> int:
        return self.passed + self.failed

    def is_hopeless(self, patience: int = PATIENCE) -> bool:
        return self.errors + self.skips >= patience + 2 * self.rated


@dataclass(slots=True)
class Member:
    key: MemberKey
    rows: list[Row] = field(default_factory=list)  # in the order drawn, up to the first that has not ended
    early: dict[int, Row] = field(default_factory=dict)  # ended ahead of their turn
    count: Count = field(default_factory=Count)
    state: State = "open"
    excused: bool = False  # it does not apply, or asks for an option that cannot be had
    settled: bool = False  # no later trial changes its state


class Cell:
    """The evidence on one model and case. Sampling and the final decision both go by this class."""

    def __init__(
        self, key: CellKey, members: Iterable[MemberKey], terms: Terms, *, planted: bool, ability: str | None
    ) -> None:
        policy = terms.policy
        self.key, self.ability, self._terms = key, ability, terms
        self.waiver = policy.waiver(terms.model, key.case)
        self.role: Role = "probe" if self.waiver else role_of(key, policy, planted=planted, ability=ability)
        self.members = {each: Member(each) for each in sorted(members)}
        self._order = list(self.members.values())
        self.together = Count()
        self.position = 0  # in the rounds, of the next trial to count together
        self.together_state: State = "open"

        good, bad = policy.rates(key.case)
        self.bad_rate = min(bad, SPOT_BAD) if self.role == "spot check" else bad
        risk, size = policy.wrong_no_go / max(terms.total_cells, 1), len(self._order)
        if size > 1:  # half for the members together, and half shared out among them
            risk /= 2
        self.joint_test = _rate_test(good, self.bad_rate, policy.wrong_go, risk)
        self.member_test = _rate_test(good, self.bad_rate, policy.wrong_go, risk / size)
        self.passes = terms.passes if self.role == "rated" else 1  # for each member
        if self.role == "spot check" and terms.sequential:
            self.passes = math.ceil(self.joint_test.least_passes / size)

    @property
    def is_tested(self) -> bool:
        """Whether it is judged by its pass rate."""
        return self.role in ("rated", "spot check")

    @property
    def is_binding(self) -> bool:
        """Whether it is a no-go if it is bad."""
        return self.role != "probe"

    @property
    def state(self) -> State:
        states = {member.state for member in self._order if not member.excused}
        if "bad" in states or self.together_state == "bad":
            return "bad"
        if "open" in states:
            return "open"
        if self.role == "rated" and states:
            return self.together_state
        # A spot check costs much or tells little, so a member's own trials are enough to clear it.
        enough = sum(member.count.passed for member in self._order) >= self.joint_test.least_passes
        return "open" if self.role == "spot check" and states and not enough else "good"

    @property
    def wants_rounds(self) -> bool:
        """Whether the test of all members together is still worth another trial."""
        if self.role != "rated" or self.together_state != "open":
            return False
        if self.together.is_hopeless(PATIENCE + len(self._order) - 1):  # one outage may spoil a whole round
            return False
        applies = not all(member.excused for member in self._order)
        return applies and self.together.rated < self.joint_test.limit + self.passes * len(self._order)

    def at(self, position: int) -> tuple[Member, int]:
        """Give the member and the repeat at a position in the rounds."""
        repeat, place = divmod(position, len(self._order))
        return self._order[place], repeat

    def is_spent(self, member: Member) -> bool:
        """Tell whether a member that is still open is worth no more trials."""
        count = member.count
        if not self.is_tested:
            return count.errors >= PATIENCE or count.skips >= TRIES
        return count.is_hopeless() or count.rated >= self.member_test.limit

    def add(self, key: MemberKey, row: Row) -> None:
        """Count trials in the order drawn, because a failure may well come back sooner than a pass."""
        member = self.members[key]
        member.early[row.repeat if self._terms.sequential else len(member.rows)] = row
        while len(member.rows) in member.early:
            member.rows.append(member.early.pop(len(member.rows)))
            self._count_alone(member, member.rows[-1])
        if not self._terms.sequential:
            if self.is_tested and not member.excused:
                self.together.add(row)
                self._test_together(may_clear=True)
            return
        while self.wants_rounds:
            member, repeat = self.at(self.position)
            if not member.excused and repeat >= len(member.rows):
                return
            self.position += 1
            if not member.excused:
                self.together.add(member.rows[repeat])
            # The first rounds are played in any case, so all of them count.
            self._test_together(may_clear=self.position >= self.passes * len(self._order))

    def _test_together(self, *, may_clear: bool) -> None:
        state = self.joint_test.state_at(self.together.passed, self.together.failed)
        self.together_state = "open" if state == "good" and not may_clear else state

    def _count_alone(self, member: Member, row: Row) -> None:
        if member.settled:
            return
        if self._is_excuse(row):
            member.excused = member.settled = True
            return
        count = member.count
        count.add(row)
        if self._is_outright(member, row):
            member.state, member.settled = "bad", True
        elif not self.is_tested:
            member.state = _state_of_one_question(member)
        elif count.failed:
            member.state = self.member_test.state_at(count.passed, count.failed)
            member.settled = self._terms.sequential and member.state != "open"
        else:
            member.state = "good" if count.passed >= self.passes else "open"

    def _is_excuse(self, row: Row) -> bool:
        if row.outcome == "skip":
            return not row.requests
        lacking = row.outcome == "fail" and row.ability and row.ability not in self._terms.policy.require
        return bool(lacking) and self.is_tested

    def _is_outright(self, member: Member, row: Row) -> bool:
        """Tell whether asking again would give the same answer."""
        if row.outcome != "fail":
            return False
        if "result_dropped" in row.modes:
            return sum("result_dropped" in each.modes for each in member.rows) > 1
        return any(mode in ("forced_call_refused", "option_dropped") for mode in row.modes[:1])


def may_be_a_blip(row: Row) -> bool:
    """Tell whether it is a plain refusal. A gateway may pass an outage on as one, so it must come twice."""
    return row.outcome == "fail" and list(row.modes[:1]) == ["request_rejected"] and not row.unsafe


def _state_of_one_question(member: Member) -> State:
    count = member.count
    if count.failed > 1 or (count.failed and not any(map(may_be_a_blip, member.rows))):
        return "bad"
    return "good" if count.passed else "open"
