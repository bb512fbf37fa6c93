"""An audit in words: for each alias, what was lost and what its upstream cannot express."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..reading.wording import counted, one_line, visible

if TYPE_CHECKING:
    from pandas import DataFrame

    from ..reading.results import Results

_HEADINGS = {"lost": "✗ Lost", "limit": "◇ Limits, which are no loss", "error": "! Not rated"}


def audit_findings(results: "Results") -> str:
    trials = results.trials.sort_values("case")
    trials["kind"] = trials["outcome"].replace("fail", "lost").mask(trials["ability"].notna(), "limit")
    if results.run.stopped:  # it is said in full at the end
        trials["reason"] = trials["reason"].replace(results.run.stopped, "The audit stopped here.")
    blocks = ["\n".join(_route(alias, trials[trials["model"] == alias])) for alias in results.run.models]
    ending = results.run.stopped or "The upstreams were simulated: this says nothing about any real model."
    return visible("\n\n".join([*blocks, ending]))


def _route(alias: str, trials: "DataFrame") -> Iterator[str]:
    if trials.empty:
        yield f"{alias}: not probed"
        return
    count = trials["kind"].value_counts().to_dict()
    names = {
        "pass": "intact",
        "lost": "lost",
        "limit": "limited",
        "skip": "do not apply",
        "error": "not rated",
    }
    counts = ", ".join(f"{count[kind]} {name}" for kind, name in names.items() if kind in count)
    yield f"{alias} → {trials['provider'].mode()[0]}: {counted(len(trials), 'probe')}, {counts}"
    for kind, heading in _HEADINGS.items():
        found = trials[trials["kind"] == kind]
        yield from [f"  {heading}"] * (not found.empty)
        for case, reason in zip(found["case"], found["reason"], strict=True):
            yield f"    {one_line(case, 80)}: {one_line(reason, 400)}"
