"""The matrix of cases and models, and the incompatibility matrix."""

from collections import Counter, defaultdict
from typing import NamedTuple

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


class _Seen(NamedTuple):
    """What the chart of the ten modes reads of a trial."""

    outcome: str
    modes: tuple[ModeName, ...]
    status: str
    unsafe: bool
    stream: bool
    injected: str

    @property
    def rated(self) -> bool:
        return self.outcome in ("pass", "fail")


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
    injected = set(trials["injected"].unique())
    planted = [mode for mode in TEN_MODES if mode in injected]
    rows = [(_BY_ITSELF, mode) for mode in TEN_MODES] + [(_PLANTED, mode) for mode in planted]
    tiles: dict[tuple[tuple[str, ModeName], str], Tile] = {}
    for model, seen in _seen_by_model(trials).items():
        tiles |= {((_BY_ITSELF, mode), model): _occurrences(mode, seen) for mode in TEN_MODES}
        tiles |= {((_PLANTED, mode), model): _guard_checks(mode, seen) for mode in planted}
    logged = kind_of(results.run).logged
    return grid(
        "The ten incompatibilities",
        rows,
        aliases(results),
        tiles,
        note=f"Trials in which each occurred, and the 95% Wilson interval. {'' if logged else _SAFELY}",
        simulated=simulated_note(results.trials),
        meanings=_IN_LOGS if logged else _HANDLING,
        name=lambda row: row[1],
        section=lambda row: row[0],
    )


def _seen_by_model(trials: pd.DataFrame) -> dict[str, Counter[_Seen]]:
    """Count each model's trials that look alike, so that every mode has only a few to go through."""
    trials = trials.assign(
        modes=trials["modes"].map(tuple), status=statuses(trials), injected=trials["injected"].fillna("")
    )
    columns = [trials[name].tolist() for name in ("model", *_Seen._fields)]
    found: dict[str, Counter[_Seen]] = defaultdict(Counter)
    for (model, *facts), count in Counter(zip(*columns, strict=True)).items():
        found[model][_Seen(*facts)] = count
    return found


def _occurrences(mode: ModeName, seen: Counter[_Seen]) -> Tile:
    natural = [each for each in seen if not each.injected]
    with_it = [each for each in natural if mode in each.modes]
    without = [each for each in natural if each.rated and mode not in each.modes]
    if mode == "unfinished_stream":
        without = [each for each in without if each.stream]
    count = sum(seen[each] for each in with_it)
    total = count + sum(seen[each] for each in without)
    if not total:
        return Tile("skip", hover=["No trial could have shown it."])
    span = interval(*wilson(count, total))
    hover = [MODES[mode].meaning, f"In {count} of {total} trials ({span})"]
    if not count:
        return Tile("pass", "none", f"in {total}", hover)
    hover.append(MODES[mode].remedy)
    if unsafe := sum(seen[each] for each in with_it if each.unsafe):
        return Tile("fail", f"{count}/{total}", f"{unsafe} unsafe", hover)
    if mode in OUTAGES:
        status = "error"
    elif any(each.status == "fail" for each in with_it):
        status = "mixed"
    else:
        status = "condition"
    return Tile(status, f"{count}/{total}", span, hover)


def _guard_checks(mode: ModeName, seen: Counter[_Seen]) -> Tile:
    checks = [each for each in seen if each.injected == mode and each.rated]
    if not checks:
        return Tile("skip", hover=["No check was completed."])
    total = sum(seen[each] for each in checks)
    safe = sum(seen[each] for each in checks if not each.unsafe)
    hover = [f"{safe} of {total} handled safely"]
    if safe < total:
        return Tile("fail", f"{safe}/{total}", f"{total - safe} unsafe", hover)
    return Tile("guarded", f"{safe}/{total}", "safe", hover)
