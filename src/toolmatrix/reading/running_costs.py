"""What the logged work would cost on a candidate and on the baseline, and how long each takes to answer.

The baseline plays only some of the candidate's steps, and steps differ much in size. So both are measured on
the steps that both played, and both are scaled by one factor: the candidate's tokens in 1,000 conversations,
over its tokens on those steps. The former are its mean on each kind of step, times the log's count.
"""

from dataclasses import dataclass

import pandas as pd

from ..cases import REPLAY
from ..values.wording import counted
from .results import Results
from .views import STEP
from .wording import dollars

CONVERSATIONS = 1000


@dataclass(frozen=True, slots=True)
class RunningCost:
    model: str
    tokens: float | None  # in 1,000 conversations; None if the endpoint reported none
    dollars: float | None  # likewise; None if no price is known
    latency_ms: float | None  # the median

    @property
    def cost_in_words(self) -> str:
        if self.dollars is not None:
            return dollars(self.dollars)
        if self.tokens is None:
            return "not reported"
        rounded = float(f"{self.tokens:.3g}")
        return f"{rounded:,.0f} tokens, no price"

    @property
    def latency_in_words(self) -> str:
        return "not timed" if self.latency_ms is None else f"{self.latency_ms:,.0f} ms"


@dataclass(frozen=True, slots=True)
class RunningCosts:
    candidate: RunningCost
    baseline: RunningCost | None
    steps: int  # that they were measured on
    steps_per_conversation: float

    @property
    def method(self) -> str:
        alike = ", the same for both" if self.baseline else ""
        return (
            f"Cost and time are from {counted(self.steps, 'played step')}{alike}. Cost is an "
            f"estimate, scaled to the log's mix of {self.steps_per_conversation:.1f} steps a conversation."
        )

    def __str__(self) -> str:
        sides = [each for each in (self.baseline, self.candidate) if each]
        lines = [f"{each.model}: {each.cost_in_words}; median {each.latency_in_words}" for each in sides]
        return "\n  ".join([f"For {CONVERSATIONS:,} conversations", *lines, self.method])


def running_costs(results: Results, model: str) -> RunningCosts | None:
    """Estimate a candidate's running cost beside the baseline's. None if it answered no replayed step."""
    log, baseline = results.run.settings.get("log"), results.run.settings.get("baseline")
    trials = results.trials
    trials = trials.assign(tokens=trials["input_tokens"] + trials["output_tokens"])
    # A refused request has no usage, and its time is not that of an answer.
    answered = trials[(trials["suite"] == REPLAY) & (trials["agreement"].notna() | (trials["tokens"] > 0))]
    own = answered[answered["model"] == model]
    if not log or own.empty:
        return None
    theirs = answered[(answered["model"] == baseline) & (baseline != model)].merge(own[STEP])
    shared = own if theirs.empty else own.merge(theirs[STEP])

    means = own.groupby("case")["tokens"].mean()
    in_log = sum(count * means.get(kind, own["tokens"].mean()) for kind, count in log["steps"].items())
    if shared["tokens"].sum():
        scale = in_log / shared["tokens"].sum()
    else:
        scale = sum(log["steps"].values()) / len(shared)
    scale *= CONVERSATIONS / log["conversations"]
    return RunningCosts(
        _scaled(model, shared, scale),
        None if theirs.empty else _scaled(str(baseline), theirs, scale),
        len(shared),
        sum(log["steps"].values()) / log["conversations"],
    )


def _scaled(model: str, trials: pd.DataFrame, scale: float) -> RunningCost:
    tokens, timed = float(trials["tokens"].sum()), trials["latency_ms"].dropna()
    priced = tokens and trials["cost"].notna().all()
    return RunningCost(
        model,
        tokens * scale if tokens else None,
        float(trials["cost"].sum()) * scale if priced else None,
        float(timed.median()) if len(timed) else None,
    )
