"""The words for a gateway audit.

Each probe is sent once and its answer is scripted, so there is no rate to estimate. A failure mode would
describe a model, which an audit never asks, so each finding is told by its trial's own reason.
"""

import pandas as pd

from ..values.wording import counted
from .statuses import STATUSES, statuses

NOTE = "The gateway is real. Only its upstream was simulated: this says nothing about real models."

_REMEDIES = {
    "fail": "Mend the gateway's config, try another version, or report it to the gateway's makers.",
    "condition": "This route cannot carry it, so enforce it in your own loop.",
    "error": "See that the gateway is up and points at the simulator, then audit it again.",
}
# By the first word of a probe's name.
TOPICS = {
    "schema": "Schema keywords",
    "tool": "Your tools",
    "choice": "Tool choice",
    "strict": "Strict mode",
    "parallel": "The parallel switch",
    "ids": "Call ids",
    "results": "Tool results",
    "reasoning": "Reasoning state",
    "stream": "Streams",
    "finish": "Finish reasons",
    "status": "Error statuses",
}
PLAIN = "Plain requests"


def topic(case: str) -> str:
    return TOPICS.get(case.partition("_")[0], PLAIN)


def counts(probes: pd.DataFrame) -> str:
    found = statuses(probes).value_counts()
    each = ", ".join(f"{found[name]:,} {words.probe}" for name, words in STATUSES.items() if name in found)
    return f"{counted(len(probes), 'probe')}: {each}." if each else "Not probed."


def remedy(status: str, blame: str | None) -> str:
    if blame == "schema":
        return "Convert or simplify the schema: toolmatrix lint shows how."
    return _REMEDIES.get(status, "")
