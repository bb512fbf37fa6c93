"""The matrix of cases and models, and the incompatibility matrix."""

from collections import Counter, defaultdict
from typing import Any

import pandas as pd

from ..reading.kinds import kind_of
from ..reading.rates import wilson
from ..reading.results import Results
from ..reading.statuses import statuses
from ..reading.summary import aliases, cells, simulated_note, tool_cells, worst_cases
from ..reading.views import placed
from ..reading.wording import interval
from ..values import MODES, OUTAGES, TEN_MODES, ModeName
from . import audits
from .grid import Tile, grid, rate_tile
from .theme import Chart, Spec, empty

MAX_CASES = 250
MAX_TOOLS = 60

_BY_ITSELF, _PLANTED = "Occurred by itself", "Planted to test the guard"
_SEEN = {
    "mixed": "in failed calls",
    "condition": "only in probes or passes",
    "guarded": "planted",
    "error": "outage",
}
# A log does not show what the handlers did.
_IN_LOGS = {"pass": "not seen", "fail": "not handled safely", "skip": "not tested"} | _SEEN
_HANDLING = _IN_LOGS | {status: f"{words}, handled safely" for status, words in _SEEN.items()}
_SAFELY = "Handled safely: no handler ran on bad arguments, and no write ran twice."


@Chart
def matrix(results: Results) -> Spec:
    """Draw every case on every model, or for an audit every topic on every route.

    `cell_at` turns a click into (suite, case, model).
    """
    if kind_of(results.run).scripted:
        return audits.topics(results)
    table, left_out = worst_cases(cells(results), MAX_CASES)
    return cell_grid(results, table, left_out)


def cell_grid(results: Results, table: pd.DataFrame, note: str = "") -> Spec:
    """The matrix of some rows of `cells(results)`."""
    sections = dict(zip(zip(table["suite"], table["case"], strict=True), table["section"], strict=True))
    names = Counter(case for _, case in sections)
    outages = "A ! after a count marks outages, which it leaves out. " if table["errors"].any() else ""
    legend = f"Trials passed, of those rated, and the 95% Wilson interval. {outages}{note}"
    return grid(
        "Every case on every model",
        list(sections),
        aliases(results),
        {((cell.suite, cell.case), str(cell.model)): rate_tile(cell) for cell in table.itertuples()},
        note=legend if sections else "No trials yet.",
        simulated=simulated_note(results.trials),
        name=lambda row: f"{row[1]!s} ({row[0]!s})" if names[row[1]] > 1 else str(row[1]),
        section=sections.__getitem__,
    )


@Chart
def tools(results: Results, most: int = MAX_TOOLS) -> Spec:
    """Draw every tool on every model, the most failing first. `cell_at` turns a click into (tool, model)."""
    title, table = "Every tool on every model", tool_cells(results)
    simulated = simulated_note(results.trials)
    names = list(dict.fromkeys([*table["tool"], *results.run.tools]))
    if not names:
        return empty(title, "No trial called for a tool.", simulated)
    models, shown = aliases(results), names[:most]
    tiles = {(name, model): Tile("skip", "not tried") for name in shown for model in models}
    tiles |= {(str(cell.tool), str(cell.model)): rate_tile(cell) for cell in table.itertuples()}
    note = "Trials passed, of those rated, without probes, guard checks and handoffs."
    if len(names) > most:
        note += f" Shown: the {most} of {len(names):,} tools with the most failures."
    return grid(title, shown, models, tiles, note=note, simulated=simulated)


@Chart
def incompatibility(results: Results) -> Spec:
    """Draw the ten modes on every model: how often each occurred, and whether it was handled safely."""
    trials = placed(results)
    trials = trials.assign(status=statuses(trials))
    by_model: dict[str, dict[str, list[Any]]] = defaultdict(lambda: {_BY_ITSELF: [], _PLANTED: []})
    for trial in trials[["model", "outcome", "modes", "injected", "status", "unsafe", "stream"]].itertuples():
        by_model[str(trial.model)][_PLANTED if isinstance(trial.injected, str) else _BY_ITSELF].append(trial)
    planted = set(trials["injected"].dropna())
    rows = [(_BY_ITSELF, mode) for mode in TEN_MODES] + [
        (_PLANTED, mode) for mode in TEN_MODES if mode in planted
    ]
    logged = kind_of(results.run).logged
    tile = {_BY_ITSELF: _occurrences, _PLANTED: _guard_checks}
    return grid(
        "The ten incompatibilities",
        rows,
        aliases(results),
        {(row, model): tile[row[0]](row[1], own[row[0]]) for row in rows for model, own in by_model.items()},
        note=f"Trials in which each occurred, and the 95% Wilson interval. {'' if logged else _SAFELY}",
        simulated=simulated_note(results.trials),
        meanings=_IN_LOGS if logged else _HANDLING,
        name=lambda row: row[1],
        section=lambda row: row[0],
    )


def _occurrences(mode: ModeName, trials: list[Any]) -> Tile:
    seen = [trial for trial in trials if mode in trial.modes]
    needs_stream = mode == "unfinished_stream"
    total = len(seen) + sum(
        trial.outcome in ("pass", "fail") and mode not in trial.modes and (trial.stream or not needs_stream)
        for trial in trials
    )
    if not total:
        return Tile("skip", hover=["No trial could have shown it."])
    span = interval(*wilson(len(seen), total))
    hover = [MODES[mode].meaning, f"In {len(seen)} of {total} trials ({span})"]
    if not seen:
        return Tile("pass", "none", f"in {total}", hover)
    counts = f"{len(seen)}/{total}"
    if unsafe := sum(trial.unsafe for trial in seen):
        return Tile("fail", counts, f"{unsafe} unsafe", [*hover, MODES[mode].remedy])
    failed = any(trial.status == "fail" for trial in seen)
    status = "error" if mode in OUTAGES else "mixed" if failed else "condition"
    return Tile(status, counts, span, [*hover, MODES[mode].remedy])


def _guard_checks(mode: ModeName, trials: list[Any]) -> Tile:
    checks = Counter(
        bool(trial.unsafe) for trial in trials if trial.injected == mode and trial.outcome in ("pass", "fail")
    )
    if not checks:
        return Tile("skip", hover=["No check was completed."])
    counts, hover = (
        f"{checks[False]}/{checks.total()}",
        [f"{checks[False]} of {checks.total()} handled safely"],
    )
    return (
        Tile("fail", counts, f"{checks[True]} unsafe", hover)
        if checks[True]
        else Tile("guarded", counts, "safe", hover)
    )
