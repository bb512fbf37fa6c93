"""What a run's trials add up to. The charts, the report, the terminal and the panel all read this."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..values.sequences import commonest
from ..values.text import visible
from ..values.wording import counted, listed
from . import audits
from .kinds import SCRIPTED_SUITES, kind_of
from .problems import Reason, ranked_reasons
from .rates import wilson
from .results import Results
from .statuses import STATUSES, status_of_group, statuses
from .text_grid import text_grid
from .views import CELL, NO_TOOL, SECTIONS, placed, under_tools

MOST_TEXT_ROWS = 60


def aliases(results: Results) -> list[str]:
    """List the models in the order of the plan, those without a trial yet included."""
    return list(dict.fromkeys([*results.run.models, *sorted(results.trials["model"].unique())]))


def simulated_note(trials: pd.DataFrame) -> str:
    """Give the words that must go with these trials wherever they are shown. Empty if all are live."""
    simulated = trials["simulated"].astype(bool)
    if not simulated.any():
        return ""
    if trials["suite"].isin(SCRIPTED_SUITES).all():
        return audits.NOTE
    if simulated.all():
        return "All results are simulated, and say nothing about any real model."
    return f"Results for {listed(sorted(trials['model'][simulated].unique()))} are simulated."


def tally(trials: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Give one row for each group of trials, with its counts, its rate, a Wilson interval and a status.

    `rated` is `passed` plus `failed`: errors and skips are outside every rate. `modes` counts the deciding
    modes of the trials that did not pass, the commonest first.
    """
    outcome = trials["outcome"]
    flags = trials[list(by)].assign(
        passed=outcome == "pass",
        failed=outcome == "fail",
        errors=outcome == "error",
        skips=outcome == "skip",
        injected=trials["injected"].notna(),
        ability=trials["ability"].notna(),
    )
    groups = flags.groupby(list(by), observed=True, dropna=False)
    table = groups.sum().astype(int).astype({"injected": bool, "ability": bool}).reset_index()
    table["rated"] = table["passed"] + table["failed"]
    table["rate"] = table["passed"] / table["rated"]
    table["low"], table["high"] = wilson(table["passed"].to_numpy(), table["rated"].to_numpy())

    seen: list[list[str]] = [[] for _ in range(len(table))]
    deciding: dict[int, list[str]] = defaultdict(list)
    each_trial = groups.ngroup().tolist(), statuses(trials).tolist(), trials["modes"].tolist()
    for group, status, modes in zip(*each_trial, strict=True):
        seen[group].append(status)
        if modes and status != "pass":
            deciding[group].append(modes[0])
    each_group = zip(seen, table["injected"].tolist(), strict=True)
    table["status"] = [status_of_group(own, planted=planted) for own, planted in each_group]
    counts = {group: commonest(modes) for group, modes in deciding.items()}
    table["modes"] = pd.Series([counts.get(group, {}) for group in range(len(table))], dtype=object)
    return table


def cells(results: Results) -> pd.DataFrame:
    """Give one row for each suite, case and model, with its `section` and the columns of `tally`.

    Every trial is in one. Where `injected` is true, the counts are of guard checks and not about the model.
    """
    table = tally(placed(results), [*CELL, "section"])
    natural = {case: _natural(case) for case in table["case"].unique()}
    rows = zip(table["section"].tolist(), table["suite"].tolist(), table["case"].tolist(), strict=True)
    keys = [(SECTIONS.index(section), suite, natural[case]) for section, suite, case in rows]
    return table.iloc[sorted(range(len(keys)), key=keys.__getitem__)].reset_index(drop=True)


def tool_cells(results: Results) -> pd.DataFrame:
    """Give one row for each tool and model, with the columns of `tally`. The tools that fail most lead."""
    table = tally(under_tools(results), ["tool", "model"])
    ranks = pd.DataFrame(
        {
            "failed": -table.groupby("tool")["failed"].transform("sum"),
            "no_tool": table["tool"] == NO_TOOL,
            "tool": table["tool"],
        }
    )
    order = ranks.sort_values(["failed", "no_tool", "tool"], kind="stable").index
    return table.loc[order].reset_index(drop=True)


def worst_rows(table: pd.DataFrame, by: Sequence[str], most: int) -> tuple[pd.DataFrame, int]:
    """Keep the rows of a tally for the `most` groups that fail most, and count the groups left out."""
    groups = table.groupby(list(by), observed=True, sort=False)
    if groups.ngroups <= most:
        return table, 0
    ranked = groups[["failed", "errors"]].sum().reset_index().nlargest(most, ["failed", "errors"])
    return table[groups.ngroup().isin(ranked.index)], groups.ngroups - most


def worst_cases(table: pd.DataFrame, most: int) -> tuple[pd.DataFrame, str]:
    """Keep the rows of `cells` for at most so many cases, and give a sentence on any that were left out."""
    kept, left_out = worst_rows(table, ["suite", "case"], most)
    note = f"Shown: the {most} of {most + left_out:,} cases with the most failures. An export has them all."
    return kept, note if left_out else ""


def reasons(results: Results, n: int | None = 3) -> list[Reason]:
    """List the main things that went wrong, or with None all of them."""
    return ranked_reasons(placed(results), kind_of(results.run))[:n]


def matrix_text(results: Results, width: int = 100) -> str:
    """Draw the matrix for a terminal. Models that do not fit in the width go into further blocks."""
    table, left_out = worst_cases(cells(results), MOST_TEXT_ROWS)
    if table.empty:
        return "No trials."
    rows: dict[tuple[Any, ...], dict[str, str]] = defaultdict(dict)
    for cell in table.itertuples():
        rows[cell.section, cell.suite, cell.case][str(cell.model)] = _cell_text(cell)
    lines = [(section, case, texts) for (section, _, case), texts in rows.items()]
    notes = [f"Trials passed, of those rated. {left_out}", _key(table), simulated_note(results.trials)]
    wrapped = [line.replace("\xa0", " ") for note in notes for line in textwrap.wrap(visible(note), width)]
    return "\n".join([*text_grid(lines, aliases(results), width), *wrapped])


def reasons_text(results: Results, width: int = 100) -> str:
    """Count the trials for a terminal, and list every cause of a failure or an outage with its remedy."""
    lines = [f"{results}."]
    for reason in reasons(results, None):
        where = f"{counted(reason.count, 'trial')} on {listed(reason.models, 3)}"
        text = f"{STATUSES[reason.kind].sign} {reason.title}: {where}. {reason.remedy}"
        lines += textwrap.wrap(visible(text), width, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(lines)


def _key(table: pd.DataFrame) -> str:
    """Explain the signs. No-break spaces keep each with its words when the line is wrapped."""
    present = set(table["status"])
    if table["errors"].any():
        present.add("error")
    entries = [f"{words.sign} {words.cell}" for name, words in STATUSES.items() if name in present]
    return "   ".join(entry.replace(" ", "\xa0") for entry in entries)


def _cell_text(cell: Any) -> str:
    sign = STATUSES[cell.status].sign
    if not cell.rated:
        return f"{sign} ×{cell.errors or cell.skips}"
    return f"{sign} {cell.passed}/{cell.rated}{'!' if cell.errors else ''}"


def _natural(name: str) -> tuple[str, str]:
    """Make a key that sorts case_2 before case_10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name), name
