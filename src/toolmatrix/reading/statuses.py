"""What became of a trial, or of a group of them: the one rule, and the one table of words."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import pandas as pd

from ..cases.abilities import BY_PURPOSE
from ..values import Outcome

Status = Literal["pass", "mixed", "fail", "condition", "advice", "guarded", "error", "skip"]


class Words(NamedTuple):
    sign: str  # it goes wherever the status has a colour
    cell: str  # for a group of trials
    trial: str
    probe: str  # in a gateway audit


STATUSES: dict[str, Words] = {
    "pass": Words("✓", "all passed", "passed", "intact"),
    "mixed": Words("◐", "some failed", "failed", "partly lost"),
    "fail": Words("✗", "all failed", "failed", "lost"),
    "condition": Words("◇", "ability missing or unreliable", "ability missing", "limited"),
    "advice": Words("○", "tools mixed up, which is only advice", "tools mixed up", "mixed up"),
    "guarded": Words("◆", "planted fault caught", "fault caught", "caught"),
    "error": Words("!", "outage, not rated", "outage", "not rated"),
    "skip": Words("–", "skipped", "skipped", "skipped"),
}

AGREEMENTS = {
    "same": "as the log",
    "equivalent": "as good as the log",
    "other_route": "another route",
    "missing_write": "write left out",
    "other_write": "another write",
}


def status_of(outcome: Outcome, ability: str | None, unsafe: bool, unasked: Sequence[str]) -> Status:
    """Give a trial its outcome, except that a probe which failed and did no harm is no plain failure."""
    if outcome != "fail" or not ability or unsafe or unasked:
        return outcome
    return "advice" if ability == BY_PURPOSE else "condition"


def statuses(trials: pd.DataFrame) -> "pd.Series[str]":
    columns = trials["outcome"], trials["ability"].fillna(""), trials["unsafe"], trials["unasked"]
    return pd.Series(map(status_of, *(column.tolist() for column in columns)), trials.index, dtype="str")


def status_of_group(seen: Collection[str], *, planted: bool) -> Status:
    """Sum up trials, given the statuses that occur among them."""
    if "fail" in seen:
        return "mixed" if "pass" in seen else "fail"
    if "condition" in seen:
        return "condition"
    if "advice" in seen:
        return "advice"
    if "pass" in seen:
        return "guarded" if planted else "pass"
    return "error" if "error" in seen else "skip"
