"""What changed between two runs, beyond what chance would explain."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..cases import suite_of
from ..cases.abilities import BY_PURPOSE
from ..values import MODES, OUTAGES, InputError
from ..values.wording import counted, listed
from .decision import decide
from .results import Results, load_results
from .summary import simulated_note
from .verdicts import Verdict

RISK = 0.05  # of reporting any regression when nothing has changed
# Fisher's test assumes that the number of trials was fixed beforehand. A run that samples until it has a
# decision stops on a streak, so its rates spread more. In simulation, this level keeps such runs to `RISK`.
LEVEL_IF_SAMPLED = 0.04
CELL = ["model", "cell"]
_VARIANT = [*CELL, "tool"]
_CONTENT = [*_VARIANT, "case_hash"]
POOLED = "all ordinary cases"
STEEP = 0.5  # a fall of the pass rate that must not pass as "no regression", however few the trials

Finding = Literal[
    "regression", "outage", "nothing_shared", "lost_clearance", "steep_fall", "no_power", "none"
]


@dataclass(frozen=True)
class Comparison:
    """In every table, columns that end in _before are the baseline's, and in _after the later run's."""

    baseline: Results
    current: Results
    cells: pd.DataFrame  # a row for each cell rated in both: passed, rated, change, and the corrected p
    not_comparable: pd.DataFrame  # a row for each cell and tool that was left out, with `why`
    new_modes: pd.DataFrame  # a row for each model and failure mode that the baseline never showed
    model_ids: dict[str, tuple[list[str], list[str]]]  # alias: the ids that answered, where they differ
    usage: pd.DataFrame  # a row for each model: a trial's latency_ms, tokens and cost
    changed_tools: list[str]  # the same name with another definition
    lost_clearance: list[str]  # models that were cleared, and whose failures now keep them from it
    hidden_by_outage: list[str]  # models with a cell that met only outages in the later run
    level: float  # the corrected p below which a change counts

    @property
    def regressions(self) -> pd.DataFrame:
        return self.cells[self.cells["change"] == "regression"]

    @property
    def suspects(self) -> pd.DataFrame:
        """The cells that fell steeply, in too few trials to rule out chance."""
        cells = self.cells
        fall = cells["passed_before"] / cells["rated_before"] - cells["passed_after"] / cells["rated_after"]
        return cells[(fall >= STEEP) & (cells["change"] == "")]

    @property
    def powerless(self) -> list[str]:
        """The models for which no cell has the trials to show even a fall to nothing."""
        passing = self.cells[self.cells["passed_before"] > 0]
        able = set()
        for cell in passing.to_dict("records"):
            passed, rated = cell["passed_before"], cell["rated_before"]
            # This is Fisher's p if every later trial failed.
            if comb(rated, passed) / comb(rated + cell["rated_after"], passed) < self.level:
                able.add(cell["model"])
        return sorted(set(passing["model"]) - able)

    @property
    def finding(self) -> Finding:
        """The gravest thing found: a regression, or else something that may hide one."""
        if not self.regressions.empty:
            return "regression"
        if self.hidden_by_outage:
            return "outage"
        if self.cells.empty:
            return "nothing_shared"
        if self.lost_clearance:
            return "lost_clearance"
        if not self.suspects.empty:
            return "steep_fall"
        return "no_power" if self.powerless else "none"

    @property
    def exit_code(self) -> int:
        """1 for a regression, 3 if one may be hidden, and otherwise 0."""
        return {"regression": 1, "none": 0}.get(self.finding, 3)

    @property
    def simulated(self) -> str:
        return simulated_note(
            pd.concat([r.trials[["model", "suite", "simulated"]] for r in (self.baseline, self.current)])
        )

    def __str__(self) -> str:
        return "\n".join(_lines(self))


def load_pair(baseline: str | Path, current: str | Path) -> tuple[Results, Results]:
    """Load the latest run in each folder, or the last two if both name the same one."""
    before, after = load_results(baseline), load_results(current)
    if not Path(baseline).samefile(current):
        return before, after
    if len(after.runs) < 2:
        raise InputError(f"{current} holds only one run. Run again into it, or name another folder.")
    return load_results(current, -2), after


def compare(baseline: Results, current: Results) -> Comparison:
    """Set the trials of the same case with the same tool against each other."""
    old, new = _named(baseline.trials), _named(current.trials)
    old_rated, new_rated = (trials[trials["outcome"] != "error"] for trials in (old, new))
    shared = old_rated[_CONTENT].drop_duplicates().merge(new_rated[_CONTENT].drop_duplicates())
    before, after = old_rated.merge(shared), new_rated.merge(shared)

    cells = _side_by_side(_counts(before), _counts(after)).dropna().reset_index(drop=True)
    cells = cells.astype(dict.fromkeys(cells.columns.difference(CELL), int))
    sampled = any(each.run.settings.get("sequential") for each in (baseline, current))
    level = LEVEL_IF_SAMPLED if sampled else RISK
    not_comparable, hidden_by_outage = _not_comparable(old, new, shared)
    old_ids, new_ids = _model_ids(old), _model_ids(new)
    tools = baseline.run.tools
    return Comparison(
        baseline,
        current,
        cells=_with_changes(cells, level),
        not_comparable=not_comparable,
        new_modes=_new_modes(old_rated, after),
        model_ids={m: (was, new_ids[m]) for m, was in old_ids.items() if new_ids.get(m, was) != was},
        usage=_side_by_side(_usage(before), _usage(after)),
        changed_tools=[name for name, now in current.run.tools.items() if tools.get(name, now) != now],
        lost_clearance=_lost_clearance(baseline, current),
        hidden_by_outage=hidden_by_outage,
        level=level,
    )


def _has_fallen(verdict: Verdict) -> bool:
    """Tell whether it is a no-go, or undecided with unasked writes. A stray failure is no news."""
    wrote = any(note.kind in ("unmarked_write", "unexplained_writes") for note in verdict.notes)
    return verdict.decision == "no-go" or (wrote and not verdict.cleared)


def _lost_clearance(baseline: Results, current: Results) -> list[str]:
    cleared = {verdict.subject for verdict in decide(baseline).verdicts if verdict.cleared}
    return [v.subject for v in decide(current).verdicts if _has_fallen(v) and v.subject in cleared]


def _with_changes(cells: pd.DataFrame, level: float) -> pd.DataFrame:
    """Give each cell a `change` of "regression", "improvement" or "", and the corrected `p`.

    Fisher's exact test in each direction, with Benjamini and Hochberg's correction over the cells.
    """
    from scipy.stats import false_discovery_control, hypergeom  # it takes a second to import

    passed_after, rated_after = cells["passed_after"].to_numpy(), cells["rated_after"].to_numpy()
    passed = cells["passed_before"].to_numpy() + passed_after
    rated = cells["rated_before"].to_numpy() + rated_after
    # The test holds these totals fixed. A cell whose trials all agree cannot show a change, so leaving
    # it out is sound, and spares the others its share of the correction.
    mixed = (passed > 0) & (passed < rated)
    worse, better = np.ones(len(rated)), np.ones(len(rated))
    if mixed.any():
        totals = rated[mixed], passed[mixed], rated_after[mixed]
        seen = passed_after[mixed]
        worse[mixed] = false_discovery_control(hypergeom.cdf(seen, *totals))
        better[mixed] = false_discovery_control(hypergeom.sf(seen - 1, *totals))
    change = np.select([worse < level, better < level], ["regression", "improvement"], "")
    return cells.assign(change=change, p=np.minimum(worse, better))


def _named(trials: pd.DataFrame) -> pd.DataFrame:
    """Name the cell of each trial that was attempted. Keys become plain text, so that two runs merge."""
    trials = trials[(trials["outcome"] != "skip") & (trials["ability"] != BY_PURPOSE)]
    parts = trials[["suite", "case", "stream", "schemas", "source"]].itertuples(index=False)
    # A generated case asks the same question after a tool is edited. A user's edited case does not.
    generated = trials["suite"].map(lambda suite: suite_of(suite).evidence == "wire").astype(bool)
    trials = trials.assign(
        cell=[_cell_name(*each) for each in parts],
        case_hash=trials["case_hash"].mask(generated, ""),
        passed=trials["outcome"] == "pass",
        tokens=trials["input_tokens"] + trials["output_tokens"],
    )
    return trials.astype(dict.fromkeys(_CONTENT, "str")).fillna(dict.fromkeys(_CONTENT, ""))


def _cell_name(suite: str, case: str, stream: bool, schemas: str, source: object) -> str:
    name = f"{suite}/{case}"
    if stream:
        name += ", streamed"
    if schemas == "as-written":
        name += ", as written"
    return f"{name}, from {source}" if isinstance(source, str) else name


def _counts(trials: pd.DataFrame) -> pd.DataFrame:
    """Count each cell, and a model's ordinary cells together: a drop may be spread over many thin ones."""
    ordinary = trials[trials[["source", "injected", "ability"]].isna().all(axis="columns")]
    several = ordinary.groupby("model")["cell"].transform("nunique") > 1
    every = pd.concat([trials, ordinary[several].assign(cell=POOLED)])
    return every.groupby(CELL).agg(passed=("passed", "sum"), rated=("passed", "size"))


def _side_by_side(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    return before.add_suffix("_before").join(after.add_suffix("_after"), how="outer").reset_index()


def _not_comparable(
    old: pd.DataFrame, new: pd.DataFrame, shared: pd.DataFrame
) -> tuple[pd.DataFrame, list[str]]:
    """Tabulate what was left out and why, and name the models that a later outage hides."""
    before, after = (
        trials.assign(rated=trials["outcome"] != "error")
        .groupby(_VARIANT)
        .agg(case=("case_hash", "first"), rated=("rated", "sum"))
        for trials in (old, new)
    )
    both = before.add_suffix("_before").join(after.add_suffix("_after"), how="outer")
    both = both[~both.index.isin(pd.MultiIndex.from_frame(shared[_VARIANT]))]
    causes = {
        "only in the later run": both["rated_before"].isna(),
        "only in the baseline": both["rated_after"].isna(),
        "the case changed": both["case_before"] != both["case_after"],
        "outage in the baseline": both["rated_before"] == 0,
    }
    why = np.select(list(causes.values()), list(causes), "outage in the later run")
    table = both[[]].assign(why=why).reset_index()
    has_other_cause = np.any(list(causes.values()), axis=0)
    return table, sorted(set(table["model"][~has_other_cause]))


def _new_modes(baseline: pd.DataFrame, current: pd.DataFrame) -> pd.DataFrame:
    known = {(model, mode) for model, modes in baseline[["model", "modes"]].to_numpy() for mode in modes}
    found = [
        (model, mode)
        for model, modes in current.loc[~current["passed"], ["model", "modes"]].to_numpy()
        for mode in modes
        if (model, mode) not in known and mode not in OUTAGES
    ]
    return pd.DataFrame(found, columns=["model", "mode"]).value_counts().reset_index(name="trials")


def _model_ids(trials: pd.DataFrame) -> dict[str, list[str]]:
    return {
        str(model): sorted(set(ids))
        for model, ids in trials.dropna(subset="model_id").groupby("model")["model_id"]
    }


def _usage(trials: pd.DataFrame) -> pd.DataFrame:
    """Sum up a trial's usage. Every cell weighs the same, since some get more trials than others."""
    how = {"latency_ms": "median", "tokens": "mean", "cost": "mean"}
    return trials.astype(dict.fromkeys(how, float)).groupby(CELL).agg(how).groupby("model").agg(how)


def _headline(comparison: Comparison) -> str:
    cells = counted(len(comparison.cells), "comparable cell")
    match comparison.finding:
        case "regression":
            return f"{counted(len(comparison.regressions), 'regression')} in {cells}."
        case "none":
            return f"No regression found in {cells}."
        case "outage":
            why = f"an outage in the later run hides results of {listed(comparison.hidden_by_outage)}"
        case "nothing_shared":
            why = "nothing could be compared"
        case "lost_clearance":
            why = f"{listed(comparison.lost_clearance)} is no longer cleared, which may be chance"
        case "steep_fall":
            fallen = counted(len(comparison.suspects), "cell")
            why = f"{fallen} fell steeply, in too few trials to rule out chance"
        case "no_power":
            why = f"the runs have too few trials of {listed(comparison.powerless)} to show any drop"
    return f"Undecided: {why}."


def _rates(cell: Any) -> str:
    before, after = f"{cell.passed_before}/{cell.rated_before}", f"{cell.passed_after}/{cell.rated_after}"
    return f"{cell.model}, {cell.cell}: {before} → {after}"


def _lines(comparison: Comparison) -> Iterator[str]:
    cells = comparison.cells
    yield _headline(comparison)
    changed = cells[cells["change"] != ""].sort_values(
        ["change", "p"], ascending=[False, True], kind="stable"
    )
    sections = {
        "Pass rates that changed": [f"{c.change}: {_rates(c)} (p = {c.p:.1g})" for c in changed.itertuples()],
        "Steep falls, in too few trials": [_rates(cell) for cell in comparison.suspects.itertuples()],
        "New failure modes": [
            f"{model}: {mode}, in {counted(trials, 'trial')}. {MODES[mode].meaning if mode in MODES else ''}"
            for model, mode, trials in comparison.new_modes.to_numpy()
        ],
        "Another model id answered": [
            f"{alias}: {listed(was)} → {listed(now)}" for alias, (was, now) in comparison.model_ids.items()
        ],
        "Tools that changed under the same name": [
            f"{name} needs a new version: give the changed schema a new name"
            for name in comparison.changed_tools
        ],
        "Not comparable": [
            f"{model}, {why}: {listed(rows['cell'].unique().tolist())}{_with_tools(rows)}"
            for (model, why), rows in comparison.not_comparable.groupby(["model", "why"])
        ],
        "Latency and cost of a trial": [_usage_line(row) for row in comparison.usage.itertuples()],
    }
    for title, entries in sections.items():
        if entries:
            yield f"\n{title}"
            yield from (f"  {entry}" for entry in entries)
    if note := comparison.simulated:
        yield f"\n{note}"


def _with_tools(rows: pd.DataFrame) -> str:
    tools = [tool for tool in rows["tool"].unique() if tool]
    return f" (with {listed(tools)})" if tools else ""


def _usage_line(row: Any) -> str:
    text = f"{row.model}: {row.latency_ms_before:,.0f} → {row.latency_ms_after:,.0f} ms"
    text += f", {row.tokens_before:,.0f} → {row.tokens_after:,.0f} tokens"
    return text + (f", ${row.cost_before:.5f} → ${row.cost_after:.5f}" if row.cost_after > 0 else "")
