"""What each model takes: time, tokens and money."""

from collections.abc import Callable

import pandas as pd

from ..reading.results import Results
from ..reading.summary import aliases, simulated_note
from ..reading.wording import dollars
from ..values.wording import counted
from .bars import Bar, bars
from .theme import Chart, Spec, empty

_COLUMNS = ["model", "latency_ms", "ttft_ms", "input_tokens", "output_tokens", "cached_tokens", "cost"]


@Chart
def latency(results: Results) -> Spec:
    """Draw each model's median time to answer."""
    note = "Median time of a trial's first answered request. The whisker reaches the 95th percentile."
    timed = results.trials["latency_ms"].notna()
    return _per_model(
        "Latency", results, timed, _latency, {"ticksuffix": " ms"}, note, "No request was timed."
    )


@Chart
def tokens(results: Results) -> Spec:
    """Draw each model's mean tokens in a trial."""
    note = "Mean input and output tokens of a trial, over all its requests, as the endpoint reported them."
    used = results.trials["input_tokens"] + results.trials["output_tokens"] > 0
    return _per_model("Tokens", results, used, _tokens, {}, note, "No endpoint reported its tokens.")


@Chart
def cost(results: Results) -> Spec:
    """Draw what each model's trials cost."""
    note = "What the run cost in US dollars, estimated from tokens. Models with no known price are left out."
    priced = results.trials["cost"] > 0
    return _per_model("Cost", results, priced, _cost, {"tickprefix": "$"}, note, "No price is known.")


def _per_model(
    title: str,
    results: Results,
    wanted: "pd.Series[bool]",
    bar: Callable[[str, pd.DataFrame], Bar],
    axis: Spec,
    note: str,
    otherwise: str,
) -> Spec:
    groups = dict(list(results.trials.loc[wanted, _COLUMNS].groupby("model", observed=True)))
    rows = [bar(model, groups[model]) for model in aliases(results) if model in groups]
    simulated = simulated_note(results.trials)
    if not rows:
        return empty(title, otherwise, simulated)
    return bars(title, rows, axis, note=note, simulated=simulated)


def _latency(model: str, trials: pd.DataFrame) -> Bar:
    median, slow = map(float, trials["latency_ms"].quantile([0.5, 0.95]))
    first = trials["ttft_ms"].dropna()
    hover = [counted(len(trials), "trial")]
    if len(first):
        hover.append(f"First token of a stream: median {first.median():,.0f} ms")
    return Bar(model, median, f"{median:,.0f} ms, 95% within {slow:,.0f} ms", (median, slow), hover=hover)


def _tokens(model: str, trials: pd.DataFrame) -> Bar:
    read, written, cached = (float(trials[f"{kind}_tokens"].mean()) for kind in ("input", "output", "cached"))
    of_which = f" ({cached:,.0f} cached)" if cached else ""
    return Bar(model, read + written, f"{read:,.0f} in{of_which}, {written:,.0f} out")


def _cost(model: str, trials: pd.DataFrame) -> Bar:
    total = float(trials["cost"].sum())
    return Bar(model, total, f"{dollars(total)} for {counted(len(trials), 'trial')}")
