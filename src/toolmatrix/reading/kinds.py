"""The table of kinds of run: trials that we played, an imported log, and a gateway audit."""

from typing import NamedTuple

from ..values import Run


class Kind(NamedTuple):
    heading: str  # over the verdicts
    evidence: str  # where the trials come from
    counted_in: str = ""  # which trials a verdict counts
    suite: str | None = None  # that all its trials are filed under
    # The trials were read from a log. They may quote customers, show no handlers and clear no model.
    logged: bool = False
    # Each probe was sent once and its answer was scripted. So there are no rates, and no model to describe.
    scripted: bool = False


KINDS = {
    "matrix": Kind(
        "Decision for each model",
        "Live evidence",
        "A decision's own count leaves out outages, skips, probes of an ability, guard checks, waived cases, "
        "and schemas as written where converted ones were sent too.",
    ),
    "import": Kind("Results for each model", "Logged traffic", suite="import", logged=True),
    "audit": Kind(
        "Decision for each route", "Real gateway, simulated upstream", suite="audit", scripted=True
    ),
}

# For code that has trials, and not their run.
SCRIPTED_SUITES = frozenset(kind.suite for kind in KINDS.values() if kind.scripted)


def kind_of(run: Run) -> Kind:
    return KINDS[run.kind]
