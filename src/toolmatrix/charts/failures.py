"""Which failures occur where, and whether a setting makes a difference."""

from collections import Counter, defaultdict
from typing import Any, Literal

from ..reading.kinds import kind_of
from ..reading.problems import problems
from ..reading.rates import wilson
from ..reading.results import Results
from ..reading.statuses import STATUSES
from ..reading.summary import aliases, simulated_note, tally
from ..reading.views import CELL, placed
from ..reading.wording import interval, percent
from ..values import MODES, InputError
from ..values.wording import counted
from . import audits
from .bars import RATE_AXIS, Bar, bars
from .theme import COLOURS, SKY, Chart, Spec, empty

_KINDS = ("fail", "condition", "advice", "error")
_FILLS = COLOURS | {"fail": COLOURS["mixed"], "error": "#a9b1ba"}  # a whisker would not show on dark ones


@Chart
def failure_modes(results: Results, by: Literal["provider", "model"] = "provider") -> Spec:
    """Draw how often each mode decided a trial. For an audit, draw the probes that did not get through."""
    if by not in ("provider", "model"):
        raise InputError(f"by must be 'provider' or 'model', not {by!r}.")
    if kind_of(results.run).scripted:
        return audits.findings(results)
    title, trials = f"Failure modes by {by}", placed(results)
    simulated, found = simulated_note(trials), problems(trials)
    if found.empty:
        return empty(title, "No trial failed.", simulated)
    columns = trials[by], trials["injected"].notna(), trials["outcome"]
    totals = Counter(zip(*(column.tolist() for column in columns), strict=True))
    seen: dict[tuple[str, bool, bool, str], list[str]] = defaultdict(list)
    for group, planted, kind, mode in zip(
        found[by], found["injected"].notna(), found["kind"], found["mode"], strict=True
    ):
        seen[group, planted, kind == "error", mode].append(kind)
    order = sorted(seen, key=lambda key: (*key[:3], -len(seen[key]), key[3]))
    rows = []
    for group, planted, outage, mode in order:
        outcomes = ("pass", "fail", "error") if outage else ("pass", "fail")
        among = sum(totals[group, planted, outcome] for outcome in outcomes)
        rows.append(_mode_bar(group, mode, seen[group, planted, outage, mode], among, planted=planted))
    fills = {bar.colour for bar in rows}
    return bars(
        title,
        rows,
        {"tickformat": ".0%"},
        note="Share of trials that each mode decided, and the 95% Wilson interval. No bar means none.",
        simulated=simulated,
        key={
            f"{STATUSES[kind].sign} {STATUSES[kind].trial}": _FILLS[kind]
            for kind in _KINDS
            if _FILLS[kind] in fills
        },
    )


def _mode_bar(group: str, mode: str, kinds: list[str], among: int, *, planted: bool) -> Bar:
    count, kind = len(kinds), min(kinds, key=_KINDS.index)
    low, high = map(float, wilson(count, among))
    text = f"{STATUSES[kind].sign} {count} of {among} ({interval(low, high)})"
    name = f"{mode} (guard check)" if planted else mode
    hover = [MODES[mode].meaning, MODES[mode].remedy]
    return Bar(name, count / among, text, (low, high), _FILLS[kind], group or "(no provider)", hover)


@Chart
def streaming(results: Results) -> Spec:
    """Draw pass rates streamed and unstreamed, on the cases that ran both ways."""
    sides = {False: "unstreamed", True: "streamed"}
    return _both_ways("Streamed against unstreamed", results, "stream", sides)


@Chart
def conversion(results: Results) -> Spec:
    """Draw pass rates with schemas converted and as written, on the cases that ran both ways."""
    sides = {"converted": "converted", "as-written": "as written"}
    return _both_ways("Converted schemas against schemas as written", results, "schemas", sides)


def _both_ways(title: str, results: Results, setting: str, sides: dict[Any, str]) -> Spec:
    """Draw a bar for each side. Only cases that ran both ways count, so that only the setting differs."""
    trials = results.trials[results.trials["injected"].isna()]
    paired = trials[trials.groupby(CELL, observed=True)[setting].transform("nunique") == 2]
    simulated = simulated_note(trials)
    if paired.empty:
        return empty(title, f"No case ran both ways. Set {setting} to both.", simulated)
    found = {
        (row.model, getattr(row, setting)): row for row in tally(paired, ["model", setting]).itertuples()
    }
    rows = [
        _rate_bar(found[model, side], words, colour)
        for model in aliases(results)
        for (side, words), colour in zip(sides.items(), (COLOURS["pass"], SKY), strict=True)
        if (model, side) in found
    ]
    note = (
        "Pass rate on the cases that ran both ways, with a 95% Wilson interval. Planted faults are left out."
    )
    return bars(title, rows, RATE_AXIS, note=note, simulated=simulated)


def _rate_bar(row: Any, name: str, colour: str) -> Bar:
    errors = f", {counted(row.errors, 'error')}" if row.errors else ""
    if not row.rated:
        return Bar(name, 0, f"none rated{errors}", section=row.model)
    text = f"{row.passed} of {row.rated}, {percent(row.rate)} ({interval(row.low, row.high)}){errors}"
    hover = [f"{mode} × {count}" for mode, count in row.modes.items()]
    return Bar(name, row.rate, text, (row.low, row.high), colour, row.model, hover)
